"""A log that invocations append to, for traces and printf."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any, Generic, TypeVar

import numpy as np

from nirshade.debug.probe import Probe, Run, element
from nirshade.debug.words import from_words, to_words
from nirshade.nir.expr import Expr
from nirshade.nir.flow import when
from nirshade.nir.types import Type

CAPACITY = 1 << 21  # words; pages that are never written cost nothing
Site = TypeVar("Site")


class Events(Generic[Site]):
    """The first word counts those that are taken. An event is its site's number, then its values.

    With one writer it needs no atomics, so its addresses are uniform, which makes for much less code.
    """

    def __init__(self, p: Probe, has_one_writer: bool = False) -> None:
        self.p = p
        self.has_one_writer = has_one_writer
        self.log = p.buffer("Events", lambda run: np.zeros(CAPACITY, np.uint32))
        self.sites: list[tuple[Site, list[Type], int]] = []

    def record(self, site: Site, values: list[Expr]) -> None:
        p = self.p
        taken = element(self.log, p.constant(0))
        start, words = p.load(taken), [p.constant(len(self.sites)), *to_words(*values)]
        with when(start < CAPACITY):  # so that the count cannot wrap
            if self.has_one_writer:
                p.b.store(taken, (start + len(words)).value)
            else:
                start = p.atomic("iadd", taken, p.constant(len(words)))
            for i, word in enumerate(words, 1):
                p.b.store(element(self.log, start + i), word.value)
        self.sites.append((site, [value.type for value in values], len(words)))

    def is_full(self, run: Run) -> bool:
        return bool(run.arrays[self.log.name][0] >= CAPACITY)

    def read(self, run: Run) -> Iterator[tuple[Site, list[Any]]]:
        log = run.arrays[self.log.name]
        words, at = log[1 : 1 + int(log[0])].tolist(), 0
        while at < len(words):
            site, kinds, length = self.sites[words[at]]
            if at + length <= len(words):
                own = iter(words[at + 1 : at + length])
                yield site, [from_words(type, own) for type in kinds]
            at += length

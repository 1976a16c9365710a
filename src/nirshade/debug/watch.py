"""Instruments for every run within a `with` block, so that the code under test need not ask for them."""

from __future__ import annotations

from collections.abc import Collection
from typing import Self

from nirshade.debug.coverage import Coverage
from nirshade.debug.instruments import kinds_of
from nirshade.runtime import WATCHES


class Watch:
    """While it is entered, in any thread, `sanitize` is the default of every run, and `coverage` counts them all."""

    def __init__(self, sanitize: bool | str | Collection[str] = False, coverage: bool = False) -> None:
        self.sanitize = kinds_of(sanitize)
        self.covers = coverage
        self.coverage = Coverage()

    def __enter__(self) -> Self:
        WATCHES.append(self)
        return self

    def __exit__(self, *error: object) -> None:
        WATCHES.remove(self)

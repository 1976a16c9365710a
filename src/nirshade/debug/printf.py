"""Makes `debugPrintfEXT` print, when the run is over, in the order of the invocations."""

from __future__ import annotations

import re
import sys
from typing import Any

import numpy as np

from nirshade.debug.events import Events
from nirshade.debug.probe import Probe, Run
from nirshade.errors import printable
from nirshade.nir import intrinsics
from nirshade.nir.ir import String

# As in C, but that "v3" before the letter makes it a vector.
_SPECIFIER = re.compile(r"%%|%([-+ #0]*\d{0,3}(?:\.\d{0,3})?)(?:v[234])?(?:l?([diouxXaAeEfFgG])l?)")


class Printf:
    def __init__(self, p: Probe) -> None:
        self.events = Events[str](p)
        for instr in p.sweep():
            if instr.op is intrinsics.DEBUG_PRINTF and isinstance(instr.srcs[0], String):
                values = [p.expr(src) for src in instr.srcs[1:] if src.type.components]
                self.events.record(instr.srcs[0].text, [p.number, *values])

    def print(self, run: Run) -> None:
        for text, (_, *values) in sorted(self.events.read(run), key=lambda event: int(event[1][0])):
            print(printable(formatted(text, values)).removesuffix("\n"))
        if self.events.is_full(run):
            print("nirshade: warning: debugPrintfEXT filled its log, and later messages are lost", file=sys.stderr)


def formatted(text: str, values: list[Any]) -> str:
    """A specifier that has no value stays as it is."""
    left = iter(values)

    def fill(match: re.Match[str]) -> str:
        value = next(left, None) if match[2] else None
        if value is None:
            return match[0] if match[2] else "%"
        return ", ".join(_number(match[1], match[2], part) for part in np.ravel(value))

    return _SPECIFIER.sub(fill, text)


def _number(options: str, letter: str, value: Any) -> str:
    if letter in "aA":
        digits = re.sub(r"\.?0*p", "p", float(value).hex())
        return digits.upper() if letter == "A" else digits
    if letter in "diouxX":  # which show the bits of anything else
        value = value.view(f"{'i' if letter in 'di' else 'u'}{value.itemsize}")
    return f"%{options}{letter}" % (value.item(),)

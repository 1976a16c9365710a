"""Finds what is the same for a whole dispatch, so that each thread computes it once.

Such instructions go to the top of the function, and the kernel runs them before its first work item. They are safe to
run even where the shader would not have. A loop may not be, since it might never end, so a construct stays where it
is, and runs only the first time that it is reached.
"""

from __future__ import annotations

from typing import Final

from nirshade.cpu.fixed import Fixed
from nirshade.nir.ir import Construct, Function, Instr, Loop, Region
from nirshade.nir.walk import flattened

_WORTH_A_BRANCH: Final = 12  # instructions


class Preamble:
    """`instrs` are the first of the function's. `once` has the constructs whose results never change."""

    def __init__(self) -> None:
        self.instrs: list[Instr] = []
        self.once: set[Construct] = set()


def opt_preamble(function: Function) -> Preamble:
    finder = _Finder()
    finder.visit(function.body)
    function.body.instrs[:0] = finder.preamble.instrs
    return finder.preamble


class _Finder:
    def __init__(self) -> None:
        self.preamble = Preamble()
        self.fixed = Fixed()
        self.hoisted = Fixed()  # which lacks what follows from the results of constructs

    def visit(self, region: Region) -> None:
        old, region.instrs = region.instrs, []
        for instr in old:
            is_fixed = self.fixed.takes(instr)
            if isinstance(instr, Construct):
                if not is_fixed:
                    for inner in instr.regions:
                        self.visit(inner)
                elif isinstance(instr, Loop) or len(flattened([instr])) > _WORTH_A_BRANCH:
                    self.preamble.once.add(instr)
            elif is_fixed and self.hoisted.takes(instr):
                self.preamble.instrs.append(instr)
                continue
            region.instrs.append(instr)

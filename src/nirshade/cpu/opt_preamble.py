"""Finds what is the same for a whole dispatch, so that each thread computes it once.

Such instructions go to the top of the function, and the kernel runs them before its first work item. They are safe to
run even where the shader would not have. A loop may not be, since it might never end, so a construct stays where it
is, and runs only the first time that it is reached.
"""

from __future__ import annotations

from typing import Final

from nirshade.cpu import ops
from nirshade.nir.ir import Construct, Function, Instr, Jump, Label, Loop, Region, Value
from nirshade.nir.walk import instructions, labels

_PURE: Final = (ops.LOAD_INPUT, ops.LOAD_CONSTANT, ops.LOAD_RARELY, ops.LOAD_PAIR, ops.BASE, ops.ANY_LANE)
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


def _is_pure(instr: Instr) -> bool:
    return instr.op.kind == "alu" or instr.op in _PURE


class _Finder:
    def __init__(self) -> None:
        self.preamble = Preamble()
        self.hoisted: set[Value] = set()
        self.fixed: set[Value] = set()  # those, and what follows from the results of constructs that run once

    def visit(self, region: Region) -> None:
        old, region.instrs = region.instrs, []
        for instr in old:
            if isinstance(instr, Construct):
                is_fixed = self.is_fixed(instr)
                for inner in [] if is_fixed else instr.regions:
                    self.visit(inner)
                if is_fixed:
                    self.fixed.update(instr.merge.phis)
                    size = sum([len(instructions(inner)) for inner in instr.regions])
                    if isinstance(instr, Loop) or size > _WORTH_A_BRANCH:
                        self.preamble.once.add(instr)
            elif _is_pure(instr) and _are_among(instr.srcs, self.fixed):
                self.fixed.add(instr)
                if _are_among(instr.srcs, self.hoisted):
                    self.hoisted.add(instr)
                    self.preamble.instrs.append(instr)
                    continue
            region.instrs.append(instr)

    def is_fixed(self, construct: Construct) -> bool:
        """Whether it only computes, from fixed values, and never jumps out of itself."""
        return self._is_closed(construct, set(), set())

    def _is_closed(self, instr: Instr, inside: set[Value], targets: set[Label]) -> bool:
        srcs = instr.srcs
        if isinstance(instr, Construct):
            srcs = srcs + [src for label in labels(instr) for phi in label.phis for src in phi.srcs]
        if not _are_among([src for src in srcs if src not in inside], self.fixed):
            return False
        inside.add(instr)
        if not isinstance(instr, Construct):
            return instr.target in targets if isinstance(instr, Jump) else _is_pure(instr)
        targets.update(labels(instr))
        inside.update([phi for label in labels(instr) for phi in label.phis])
        for region in instr.regions:
            for inner in region.instrs:
                if not self._is_closed(inner, inside, targets):
                    return False
        return True


def _are_among(values: list[Value], known: set[Value]) -> bool:
    for value in values:
        if isinstance(value, Instr) and value not in known:
            return False
    return True

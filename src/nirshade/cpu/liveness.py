"""Finds what has to outlive a barrier, while the other gangs of the workgroup have their turn."""

from __future__ import annotations

from typing import Final

from nirshade.cpu import ops
from nirshade.cpu.divergence import Divergence
from nirshade.nir.ir import Construct, Function, Instr, Loop, Region, Value

_FREE: Final = (ops.LANE, ops.GANG, ops.WORK_ITEM, ops.BASE, ops.LOAD_INPUT)
_MAX_DEPTH: Final = 4


class Liveness:
    """A `recomputed` value is made again at each use and never kept.

    Those are the ones that cost nothing, and bounds checks of affine indices, which a use mostly settles in scalars.
    """

    def __init__(self, function: Function, divergence: Divergence, parts: dict[Instr, Instr]) -> None:
        """What passes in or out of one of the `parts` is treated as if it crossed a barrier."""
        self.parts = parts
        self._part_ends = set(parts.values())
        self.divergence = divergence
        self.recomputed: dict[Value, int] = {}  # with the depth of the expression
        self.crosses_barrier: set[Value] = set()
        self.has_barrier: set[Construct] = set()
        self.used: set[Value] = set()
        self._epoch = 0
        self._epochs: dict[Value, int] = {}
        self.has_any_barrier = self._find_barriers(function.body)
        self._visit(function.body)

    def _find_barriers(self, region: Region) -> bool:
        found = False
        for instr in region.instrs:
            if isinstance(instr, Construct) and any([self._find_barriers(inner) for inner in instr.regions]):
                self.has_barrier.add(instr)
            found |= instr.op is ops.BARRIER or instr in self.has_barrier
        return found

    def _use(self, value: Value) -> None:
        self.used.add(value)
        if value in self.recomputed:
            assert isinstance(value, Instr)
            for src in value.srcs:
                self._use(src)
        elif self._epochs.get(value, self._epoch) != self._epoch:
            self.crosses_barrier.add(value)

    def _depth(self, instr: Instr) -> int:
        """0 if it is not to be recomputed."""
        if instr.op in _FREE:
            return 1
        if instr.op.name == "ult" and not self.divergence.is_scalar(instr):
            return int(self.divergence.is_scalar(instr.srcs[0]) and self.divergence.is_uniform(instr.srcs[1]))
        deepest = max([self.recomputed.get(src, 0) for src in instr.srcs]) if instr.op.name == "band" else 0
        return deepest + 1 if 0 < deepest < _MAX_DEPTH else 0

    def _visit(self, region: Region) -> None:
        self._epochs.update(dict.fromkeys(region.phis, self._epoch))
        for instr in region.instrs:
            depth = self._depth(instr)
            self._epoch += instr in self.parts
            if depth:
                self.recomputed[instr] = depth
            elif isinstance(instr, Construct):
                self._visit_construct(instr)
            else:
                for src in instr.srcs:
                    self._use(src)
                self._epochs[instr] = self._epoch
            self._epoch += instr.op is ops.BARRIER or instr in self._part_ends

    def _visit_construct(self, construct: Construct) -> None:
        for src in construct.srcs + [src for region in construct.regions for phi in region.phis for src in phi.srcs]:
            self._use(src)
        # In a loop, the barrier of one trip comes before everything in the next.
        self._epoch += isinstance(construct, Loop) and construct in self.has_barrier
        for region in construct.regions:
            self._visit(region)
        self._epochs.update(dict.fromkeys(construct.merge.phis, self._epoch))

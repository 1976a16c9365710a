"""Which values are the same for a whole dispatch."""

from __future__ import annotations

from typing import Final

from nirshade.cpu import ops
from nirshade.nir.ir import Construct, Instr, Jump, Label, Loop, Value
from nirshade.nir.walk import labels

_PURE: Final = (*ops.CONSTANT_LOADS, ops.LOAD_INPUT, ops.BASE, ops.ANY_LANE, ops.STORE_TABLE)


class Fixed:
    """Shown instructions in order, it keeps in `values` those that follow from its own values and the `outer` ones."""

    def __init__(self, outer: set[Value] | None = None) -> None:
        self.outer = outer or set()
        self.values: set[Value] = set()

    def has(self, value: Value) -> bool:
        return not isinstance(value, Instr) or value in self.values or value in self.outer

    def takes(self, instr: Instr, with_loops: bool = True) -> bool:
        """A construct is taken, with its contents, if it only computes and never jumps out of itself."""
        inside: set[Value] = set()
        is_fixed = self._is_closed(instr, inside, set())
        is_fixed = is_fixed and (with_loops or not any([isinstance(value, Loop) for value in inside]))
        if is_fixed:
            self.values |= inside
        return is_fixed

    def _is_closed(self, instr: Instr, inside: set[Value], targets: set[Label]) -> bool:
        srcs = instr.srcs
        if isinstance(instr, Construct):
            srcs = srcs + [src for label in labels(instr) for phi in label.phis for src in phi.srcs]
        for src in srcs:
            if src not in inside and not self.has(src):
                return False
        inside.add(instr)
        if not isinstance(instr, Construct):
            return instr.target in targets if isinstance(instr, Jump) else instr.op.kind == "alu" or instr.op in _PURE
        targets.update(labels(instr))
        inside.update([phi for label in labels(instr) for phi in label.phis])
        for region in instr.regions:
            for inner in region.instrs:
                if not self._is_closed(inner, inside, targets):
                    return False
        return True

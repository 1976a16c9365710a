"""Value numbering: an instruction that repeats a visible one is replaced by it."""

from __future__ import annotations

from nirshade.nir import intrinsics, modes
from nirshade.nir.builder import Builder
from nirshade.nir.ir import VOLATILE, Instr, Region, Shader, Value, Variable, deref_root
from nirshade.nir.op import CAN_REORDER, COMMUTATIVE
from nirshade.nir.walk import Sweep


def opt_cse(shader: Shader) -> bool:
    return any([Sweep(NumberingBuilder(shader)).run(function) for function in shader.functions])


def can_reorder(instr: Instr) -> bool:
    if instr.op is not intrinsics.LOAD_DEREF:
        return bool(instr.op.properties & CAN_REORDER)
    pointer = instr.srcs[0]
    if not pointer.mode.read_only or instr.flags & VOLATILE:
        return False
    root = deref_root(pointer)
    if pointer.mode is modes.SYSTEM_VALUE and isinstance(root, Variable):  # a demote or a reported hit changes these
        is_changing = root.qualifiers.text("builtin") in ("HelperInvocation", "RayTmaxKHR")
        return "volatile" not in root.qualifiers and not is_changing
    return True


class NumberingBuilder(Builder):
    def __init__(self, shader: Shader) -> None:
        super().__init__(shader)
        self._numbered: dict[object, Instr] = {}
        self._marks: list[int] = []

    def enter(self, region: Region) -> None:
        super().enter(region)
        self._marks.append(len(self._numbered))

    def leave(self) -> None:
        super().leave()
        mark = self._marks.pop()
        while len(self._numbered) > mark:
            self._numbered.popitem()

    def insert(self, instr: Instr) -> Value:
        if can_reorder(instr):
            srcs = instr.srcs
            if instr.op.properties & COMMUTATIVE and id(srcs[0]) > id(srcs[1]):
                srcs = [srcs[1], srcs[0], *srcs[2:]]
            earlier = self._numbered.setdefault((instr.op, instr.type, instr.indices, instr.flags, *srcs), instr)
            if earlier is not instr:
                return earlier
        self.region.instrs.append(instr)
        return instr

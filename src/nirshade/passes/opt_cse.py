"""Value numbering: an instruction that repeats a visible one is replaced by it."""

from __future__ import annotations

from nirshade.nir import intrinsics, modes, structure
from nirshade.nir.builder import Builder
from nirshade.nir.ir import (
    EXACT,
    MEDIUMP,
    NON_UNIFORM,
    VOLATILE,
    Instr,
    Region,
    Shader,
    Value,
    Variable,
    deref_index,
    deref_path,
    deref_root,
)
from nirshade.nir.op import CAN_REORDER, CAN_SPECULATE, COMMUTATIVE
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


def can_speculate(instr: Instr) -> bool:
    """A buffer may be unbound or short where the shader does not read it, but inputs and push constants are there."""
    if instr.op is structure.DEREF_ARRAY:
        return deref_index(instr) >= 0
    if instr.op is not intrinsics.LOAD_DEREF:
        return bool(instr.op.properties & CAN_SPECULATE)
    root, path = deref_path(instr.srcs[0])
    is_there = root.mode.storage_class in ("Input", "PushConstant") and isinstance(root, Variable)
    return is_there and can_reorder(instr) and all([deref_index(deref) >= 0 for deref in path])


def is_plain_access(instr: Instr) -> bool:
    """Whether a load or store is neither volatile nor coherent, and says nothing of its address."""
    return not instr.flags & ~(EXACT | MEDIUMP | NON_UNIFORM)


def value_key(instr: Instr) -> object:
    op, srcs = instr.op, instr.srcs
    if len(srcs) < 2:
        return (op, instr.type, instr.indices, instr.flags, srcs[0] if srcs else None)
    first, second = srcs[0], srcs[1]
    if op.properties & COMMUTATIVE and id(first) > id(second):
        first, second = second, first
    return (op, instr.type, instr.indices, instr.flags, first, second, tuple(srcs[2:]) if len(srcs) > 2 else None)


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
        if not mark:
            self._numbered.clear()
        while len(self._numbered) > mark:
            self._numbered.popitem()

    def insert(self, instr: Instr) -> Value:
        return self.number(instr)

    def number(self, instr: Instr) -> Value:
        if can_reorder(instr):
            earlier = self._numbered.setdefault(value_key(instr), instr)
            if earlier is not instr:
                return earlier
        self.region.instrs.append(instr)
        return instr

"""Where a value can get to, through operations, phis and the shader's own variables, in whatever order they run."""

from __future__ import annotations

from collections.abc import Iterable

from nirshade.cpu.launch import is_subgroup_op
from nirshade.cpu.lower_derivatives import DERIVATIVES
from nirshade.debug.flatten import is_declaration
from nirshade.debug.paths import ACCESSES
from nirshade.nir import modes, types
from nirshade.nir.ir import Construct, Instr, Jump, Value, Variable, deref_root
from nirshade.nir.walk import labels

_FOLLOWED = (modes.FUNCTION_TEMP, modes.SHADER_TEMP, modes.MEM_SHARED, modes.SHADER_OUT)


def is_followed(pointer: Value) -> bool:
    return pointer.mode in _FOLLOWED and isinstance(deref_root(pointer), Variable)


def is_computation(instr: Instr) -> bool:
    is_across_lanes = instr.op.name in DERIVATIVES or is_subgroup_op(instr)
    return instr.type is not types.VOID and (instr.op.kind == "alu" or is_across_lanes)


def flows(instr: Instr) -> list[tuple[Value, Value]]:
    """Pairs of a source and what it goes into. A variable stands for all that it ever holds."""
    if isinstance(instr, Construct):
        return [(src, phi) for label in labels(instr) for phi in label.phis for src in phi.srcs]
    if isinstance(instr, Jump):
        return list(zip(instr.srcs, instr.target.phis, strict=True)) if instr.target else []
    if instr.op in ACCESSES and is_followed(instr.srcs[0]) and not is_declaration(instr):
        variable = deref_root(instr.srcs[0])
        return [(instr.srcs[1], variable) if instr.type is types.VOID else (variable, instr)]
    return [(src, instr) for src in instr.srcs] if is_computation(instr) else []


def reach(starts: Iterable[Value], pairs: Iterable[tuple[Value, Value]]) -> set[Value]:
    onward: dict[Value, list[Value]] = {}
    for source, target in pairs:
        onward.setdefault(source, []).append(target)
    found, pending = set(), list(starts)
    while pending:
        value = pending.pop()
        if value not in found:
            found.add(value)
            pending += onward.get(value, [])
    return found

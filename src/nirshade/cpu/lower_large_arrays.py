"""Keeps large arrays from being handled an element at a time.

A local that only ever holds one constant becomes constant data that all invocations share, and a copy of a large
array becomes a loop.
"""

from __future__ import annotations

from typing import Final

from nirshade.nir import modes, types
from nirshade.nir.builder import Builder
from nirshade.nir.expr import Expr
from nirshade.nir.flow import count
from nirshade.nir.intrinsics import LOAD_DEREF, STORE_DEREF
from nirshade.nir.ir import Constant, Instr, Shader, Value, Variable, deref_root, made_by
from nirshade.nir.types import ArrayType, StructType, Type
from nirshade.nir.walk import rewrite, with_phis

_LARGE: Final = 64  # scalars


def scalar_count(type: Type) -> int:
    if isinstance(type, StructType):
        return sum(scalar_count(member.type) for member in type.members)
    return type.count * scalar_count(type.child(0)) if type.count else type.components


def lower_large_arrays(shader: Shader) -> bool:
    return _share_constants(shader) | rewrite(shader, _loop_over_copy)


def _share_constants(shader: Shader) -> bool:
    function = shader.entry_points[0].function
    instrs = with_phis(function.body)
    stored: dict[Value, set[Value | None]] = {variable: set() for variable in function.locals}
    for instr in instrs:
        for src in instr.srcs if instr.op is not LOAD_DEREF and instr.op.kind != "deref" else []:
            if deref_root(src) in stored:
                stored[deref_root(src)].add(instr.srcs[1] if instr.op is STORE_DEREF and src in stored else None)
    shared: set[Value] = set()
    for variable in function.locals:
        values = list(stored[variable])
        # A read before the store would be undefined, so it may as well see the constant too.
        if len(values) == 1 and isinstance(values[0], Constant):
            variable.initializer = values[0]
            shared.add(variable)
            shader.variables.append(variable)
    function.locals = [variable for variable in function.locals if variable not in shared]
    for pointer in [*shared, *[instr for instr in instrs if instr.op.kind == "deref" and deref_root(instr) in shared]]:
        pointer.type = types.pointer(modes.MEM_CONSTANT, pointer.pointee)
    return rewrite(shader, lambda b, instr: instr if instr.op is STORE_DEREF and instr.srcs[0] in shared else None)


def _loop_over_copy(b: Builder, instr: Instr) -> Value | None:
    if instr.op is not STORE_DEREF or scalar_count(instr.srcs[1].type) <= _LARGE:
        return None
    target, value = instr.srcs
    load = made_by(value, LOAD_DEREF)
    if isinstance(value, Constant):
        b.shader.variables.append(Variable("", modes.MEM_CONSTANT, value.type, initializer=value))
        _copy(b, target, b.shader.variables[-1])
    elif load is not None and _is_fresh(b, load):
        _copy(b, target, load.srcs[0])
    else:
        return None
    return instr


def _is_fresh(b: Builder, load: Instr) -> bool:
    """Whether loading again here would give the same."""
    if load.srcs[0].mode.read_only:
        return True
    earlier = next((instr for instr in reversed(b.region.instrs) if instr.op.kind not in ("alu", "deref")), None)
    return earlier is load


def _copy(b: Builder, target: Value, source: Value) -> None:
    type = target.pointee
    if scalar_count(type) <= _LARGE:
        b.store(target, b.load(source))
    elif not isinstance(type, ArrayType):
        for i in range(type.count):
            _copy(b, b.deref_child(target, i), b.deref_child(source, i))
    else:
        with count(Expr(b, b.uint(0)), type.count) as index:
            _copy(b, b.deref_array(target, index.value), b.deref_array(source, index.value))

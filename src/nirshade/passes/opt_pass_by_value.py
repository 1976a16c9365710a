"""Turns a pointer parameter into a value, where every caller passes a copy that it made for that call alone.

glslang passes all of GLSL's `in` parameters that way, which would keep them in memory wherever a call stays.
"""

from __future__ import annotations

from nirshade.nir import modes
from nirshade.nir.builder import Builder
from nirshade.nir.intrinsics import STORE_DEREF
from nirshade.nir.ir import Call, Construct, Function, Instr, Param, Region, Shader, Value, Variable
from nirshade.nir.types import ArrayType, StructType, Type
from nirshade.nir.walk import Sweep, calls_by_callee


def opt_pass_by_value(shader: Shader) -> bool:
    copies: dict[Value, Value] = {}  # each such variable, and what it holds at the call
    for function in shader.functions:
        uses: dict[Value, list[tuple[Instr, Region]]] = {variable: [] for variable in function.locals}
        _find_uses(function.body, uses)
        for variable, found in uses.items():
            if len(found) == 2 and found[0][1] is found[1][1] and _is_small(variable.pointee):
                store, call = found[0][0], found[1][0]
                if store.op is STORE_DEREF and store.srcs[0] is variable and isinstance(call, Call):
                    copies[variable] = store.srcs[1]
    changed: dict[Function, list[int]] = {}
    for function, calls in calls_by_callee(shader.functions).items():
        for i in range(len(function.params)):
            if all([call.srcs[i] in copies for call in calls]):
                changed.setdefault(function, []).append(i)
                for call in calls:
                    call.srcs[i] = copies[call.srcs[i]]
    for function, places in changed.items():
        _take_values(shader, function, places)
    return bool(changed)


def _is_small(type: Type) -> bool:
    """An array that is indexed would only be copied once more."""
    if isinstance(type, StructType):
        return all([_is_small(member.type) for member in type.members])
    return (type.count > 0 and not isinstance(type, ArrayType)) or type.components == 1


def _find_uses(region: Region, uses: dict[Value, list[tuple[Instr, Region]]]) -> None:
    for instr in [*region.phis, *region.instrs]:
        for src in instr.srcs:
            if src in uses:
                uses[src].append((instr, region))
        if isinstance(instr, Construct):
            for inner in instr.regions:
                _find_uses(inner, uses)


def _take_values(shader: Shader, function: Function, places: list[int]) -> None:
    start, sweep = Builder(shader), Sweep(Builder(shader))
    for i in places:
        old = function.params[i]
        qualifiers = old.qualifiers.only("mediump")
        local = Variable(old.name, modes.FUNCTION_TEMP, old.pointee, qualifiers)
        function.locals.append(local)
        function.params[i] = Param(old.name, old.pointee, qualifiers)
        start.store(local, function.params[i])
        sweep.replace(old, local)
    sweep.run(function)
    function.body.instrs[:0] = start.region.instrs

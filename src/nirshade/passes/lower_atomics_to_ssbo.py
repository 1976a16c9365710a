"""Gathers OpenGL's atomic counters in one storage buffer for each binding. Calls must have been inlined."""

from __future__ import annotations

from nirshade.nir import modes, types
from nirshade.nir.builder import Builder
from nirshade.nir.ir import Instr, Shader, Value, Variable, deref_path
from nirshade.nir.qualifiers import Qualifiers
from nirshade.nir.types import Member
from nirshade.nir.walk import rewrite
from nirshade.passes.opt_dce import opt_dce


def lower_atomics_to_ssbo(shader: Shader) -> bool:
    groups: dict[int, list[Variable]] = {}
    for variable in shader.variables:
        if variable.mode is modes.ATOMIC_COUNTER:
            groups.setdefault(variable.qualifiers.number("binding"), []).append(variable)
    places: dict[Value, tuple[Variable, int]] = {}
    for binding, counters in groups.items():
        members = [Member(counter.name, counter.pointee, counter.qualifiers.only("offset")) for counter in counters]
        block = types.struct(f"gl_AtomicCounterBlock_{binding}", members, Qualifiers({"block": None}))
        shader.variables.append(Variable("", modes.MEM_SSBO, block))
        places.update({counter: (shader.variables[-1], i) for i, counter in enumerate(counters)})

    def lower(b: Builder, instr: Instr) -> Value | None:
        root, path = deref_path(instr.srcs[0]) if instr.op.kind == "intrinsic" and instr.srcs else (instr, [])
        if root in places:
            instr.srcs[0] = b.deref_follower(b.deref_child(places[root][0], places[root][1]), path)
        return None

    if places:
        rewrite(shader, lower)
        opt_dce(shader)
        shader.remove_variables(set(places))
    return bool(places)

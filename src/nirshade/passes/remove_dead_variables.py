"""Removes variables that are no part of the interface and that nothing reads, with the stores to them."""

from __future__ import annotations

from nirshade.nir.builder import Builder
from nirshade.nir.intrinsics import STORE_DEREF
from nirshade.nir.ir import VOLATILE, Instr, Shader, Value, deref_root
from nirshade.nir.walk import rewrite, with_phis


def remove_dead_variables(shader: Shader) -> bool:
    dead: set[Value] = {variable for variable in shader.variables if not variable.mode.is_interface}
    dead -= {variable for variable in shader.variables if "aliased" in variable.qualifiers}  # another may read it
    for function in shader.functions:
        dead.update(function.locals)
    for function in shader.functions if dead else []:
        for instr in with_phis(function.body):
            for src in instr.srcs[1 if _only_writes(instr) else 0 :]:
                if src.type.depth:
                    dead.discard(deref_root(src))
    if not dead:
        return False

    def remove_access(b: Builder, instr: Instr) -> Value | None:
        return instr if _only_writes(instr) and deref_root(instr.srcs[0]) in dead else None

    rewrite(shader, remove_access)
    shader.remove_variables(dead)
    for function in shader.functions:
        function.locals = [variable for variable in function.locals if variable not in dead]
    return True


def _only_writes(instr: Instr) -> bool:
    return instr.op.kind == "deref" or (instr.op is STORE_DEREF and not instr.flags & VOLATILE)

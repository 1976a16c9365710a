"""Makes a private global that only one entry point's own function uses into a local, so that it can become SSA."""

from __future__ import annotations

from nirshade.nir import modes, types
from nirshade.nir.ir import Call, Function, Instr, Shader, Value, Variable, deref_root
from nirshade.nir.walk import with_phis


def lower_global_vars_to_local(shader: Shader) -> bool:
    users: dict[Value, set[Function]] = {v: set() for v in shader.variables if v.mode is modes.SHADER_TEMP}
    derefs: list[Instr] = []
    owners = {entry.function for entry in shader.entry_points}
    for function in shader.functions if users else []:
        for instr in with_phis(function.body):
            if isinstance(instr, Call):
                owners.discard(instr.callee)
            for src in instr.srcs:
                root = deref_root(src)
                if root in users:
                    users[root].add(function)
                    if instr.op.kind == "deref":
                        derefs.append(instr)
                    elif instr.op.kind != "intrinsic":  # what takes the pointer has the mode in its type
                        del users[root]
    moved: set[Value] = set()
    for variable, functions in users.items():
        if len(functions) == 1 and functions <= owners:
            assert isinstance(variable, Variable)
            functions.pop().locals.append(variable)
            moved.add(variable)
    for pointer in [*moved, *[deref for deref in derefs if deref_root(deref) in moved]]:
        pointer.type = types.pointer(modes.FUNCTION_TEMP, pointer.pointee)
    shader.remove_variables(moved)
    return bool(moved)

"""Makes the constant that is all that a local variable is ever given into its initializer, and shares such tables.

glslang copies a constant array into a fresh variable wherever it is indexed, in a loop too.
"""

from __future__ import annotations

from nirshade.nir.builder import Builder
from nirshade.nir.intrinsics import LOAD_DEREF, STORE_DEREF
from nirshade.nir.ir import Constant, Function, Instr, Shader, Value, Variable, deref_root
from nirshade.nir.walk import Sweep, remove_instrs, with_phis


def opt_constant_arrays(shader: Shader) -> bool:
    return any([_run(shader, function) for function in shader.functions if function.locals])


def _run(shader: Shader, function: Function) -> bool:
    writes: dict[Value, list[Instr]] = {variable: [] for variable in function.locals}
    for instr in with_phis(function.body):
        if instr.op.kind != "deref" and instr.op is not LOAD_DEREF:
            for src in instr.srcs:
                if src.type.depth and deref_root(src) in writes:
                    writes[deref_root(src)].append(instr)
    tables: dict[Value, Variable] = {}
    stores: set[Instr] = set()
    sweep = Sweep(Builder(shader))
    for variable in function.locals:
        found = writes[variable]
        if all([store.op is STORE_DEREF and store.srcs[0] is variable and not store.flags for store in found]):
            values = {store.srcs[1] for store in found} | ({variable.initializer} if variable.initializer else set())
            value = values.pop() if len(values) == 1 else None
            if isinstance(value, Constant):
                variable.initializer = value
                stores.update(found)
                if tables.setdefault(value, variable) is not variable:
                    sweep.replace(variable, tables[value])
    remove_instrs(function.body, stores)
    function.locals = [variable for variable in function.locals if variable not in sweep.replacements]
    return (sweep.progress and sweep.run(function)) or bool(stores)

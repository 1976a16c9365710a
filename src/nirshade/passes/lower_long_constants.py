"""Cuts a table into rows, if its initializer has more elements than one SPIR-V instruction can list."""

from __future__ import annotations

from nirshade.hints import Final
from nirshade.nir import structure, types
from nirshade.nir.builder import Builder
from nirshade.nir.expr import Expr
from nirshade.nir.ir import Constant, Instr, Shader, Value, Variable
from nirshade.nir.walk import rewrite, with_phis

_MAX_PARTS: Final = 0xFFFF - 3  # after the opcode, the type and the id
_ROW: Final = 256


def long_constants(shader: Shader) -> list[Variable]:
    variables = shader.variables + [local for function in shader.functions for local in function.locals]
    return [one for one in variables if one.initializer is not None and one.pointee.count > _MAX_PARTS]


def lower_long_constants(shader: Shader) -> bool:
    tables: set[Value] = {table for table in long_constants(shader) if not table.mode.is_interface}
    for function in shader.functions if tables else []:
        for instr in with_phis(function.body):
            if instr.op is not structure.DEREF_ARRAY:  # it is used whole
                tables.difference_update(instr.srcs)
    tables = {table for table in tables if isinstance(table, Variable) and _cut(shader, table)}

    def lower(b: Builder, instr: Instr) -> Value | None:
        if instr.op is not structure.DEREF_ARRAY or instr.srcs[0] not in tables:
            return None
        index = Expr(b, instr.srcs[1]).to(types.UINT)
        return b.deref_array(b.deref_array(instr.srcs[0], (index / _ROW).value), (index % _ROW).value)

    return bool(tables) and rewrite(shader, lower)


def _cut(shader: Shader, table: Variable) -> bool:
    whole, element = table.initializer, table.pointee.child(0)
    if not isinstance(whole, Constant) or whole.is_zero:
        return False
    parts, row = [*whole.parts, *[shader.zero(element)] * (-len(whole.parts) % _ROW)], types.array(element, _ROW)
    rows = [shader.composite(row, parts[first : first + _ROW]) for first in range(0, len(parts), _ROW)]
    table.initializer = shader.composite(types.array(row, len(rows)), rows)
    table.type = types.pointer(table.mode, table.initializer.type)
    return True

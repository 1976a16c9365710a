"""Splits local structs into their members, and small arrays with only constant indices into their elements.

Each part can then become a value of its own, even beside one that must stay in memory, and phis stay small.
"""

from __future__ import annotations

from nirshade.hints import Final
from nirshade.nir import modes, types
from nirshade.nir.builder import Builder
from nirshade.nir.intrinsics import LOAD_DEREF, STORE_DEREF
from nirshade.nir.ir import Constant, Function, Instr, Shader, Value, Variable, deref_index
from nirshade.nir.types import ArrayType, StructType
from nirshade.nir.walk import Sweep, with_phis

_MAX_ELEMENTS: Final = 64


def split_vars(shader: Shader) -> bool:
    progress = False
    for function in shader.functions:
        while _split_one_level(shader, function):
            progress = True
    return progress


def _is_candidate(variable: Variable) -> bool:
    type = variable.pointee
    is_small = isinstance(type, ArrayType) and type.count <= _MAX_ELEMENTS and not types.has_spec_length(type)
    can_split_initializer = variable.initializer is None or isinstance(variable.initializer, Constant)
    return (is_small or isinstance(type, StructType)) and can_split_initializer


def _split_one_level(shader: Shader, function: Function) -> bool:
    chosen: set[Value] = {variable for variable in function.locals if _is_candidate(variable)}
    for instr in with_phis(function.body) if chosen else []:
        for i, src in enumerate(instr.srcs):
            if src in chosen:
                is_whole = instr.op is LOAD_DEREF or instr.op is STORE_DEREF
                if i or not (is_whole or (instr.op.kind == "deref" and deref_index(instr) >= 0)):
                    chosen.remove(src)
    if not chosen:
        return False
    parts: dict[Value, list[Variable]] = {
        variable: _parts(variable) for variable in function.locals if variable in chosen
    }
    function.locals = [part for variable in function.locals for part in parts.get(variable, [variable])]
    _Split(Builder(shader), parts).run(function)
    return True


def _parts(variable: Variable) -> list[Variable]:
    type, initial, parts = variable.pointee, variable.initializer, []
    for i in range(type.count):
        if isinstance(type, StructType):
            suffix, qualifiers = type.members[i].name, type.members[i].qualifiers.only("mediump")
        else:
            suffix, qualifiers = str(i), variable.qualifiers
        name = variable.name and f"{variable.name}_{suffix}"
        part = initial.parts[i] if isinstance(initial, Constant) else None
        parts.append(Variable(name, modes.FUNCTION_TEMP, type.child(i), qualifiers, part))
    return parts


class _Split(Sweep):
    def __init__(self, b: Builder, parts: dict[Value, list[Variable]]) -> None:
        super().__init__(b)
        self.parts = parts

    def visit(self, instr: Instr) -> None:
        b = self.b
        parts = self.parts.get(instr.srcs[0]) if instr.srcs else None
        if parts is None:
            b.insert(instr)
        elif instr.op is LOAD_DEREF:
            self.replace(instr, b.composite(instr.type, [b.load(part, instr.flags) for part in parts]))
        elif instr.op is STORE_DEREF:
            for i, part in enumerate(parts):
                b.store(part, b.extract(instr.srcs[1], i), instr.flags)
        else:
            self.replace(instr, parts[deref_index(instr)])

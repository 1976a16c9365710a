"""Splits a uniform struct that holds samplers into a variable for each member. Calls must have been inlined.

The member `shadow` of `lights[4]` becomes the array `lights.shadow[4]`.
"""

from __future__ import annotations

from nirshade.nir import modes, structure, types
from nirshade.nir.builder import Builder
from nirshade.nir.ir import Instr, Shader, Value, Variable, deref_path
from nirshade.nir.types import ArrayType, ImageType, StructType, Type
from nirshade.nir.walk import rewrite
from nirshade.passes.opt_dce import opt_dce


def _split(name: str, type: Type, counts: list[int], members: tuple[int, ...]) -> dict[tuple[int, ...], Variable]:
    """By the members that lead to each."""
    element = types.without_arrays(type)
    if not type.is_opaque or not isinstance(element, StructType):
        for count in reversed(counts):
            type = types.array(type, count)
        is_image = isinstance(element, ImageType) and element.kind == "image"
        return {members: Variable(name, modes.IMAGE if is_image else modes.UNIFORM, type)}
    if isinstance(type, ArrayType):
        return _split(name, type.element, [*counts, type.count], members)
    parts: dict[tuple[int, ...], Variable] = {}
    for i, member in enumerate(element.members):
        parts.update(_split(f"{name}.{member.name}", member.type, counts, (*members, i)))
    return parts


def lower_samplers(shader: Shader) -> bool:
    parts: dict[Value, dict[tuple[int, ...], Variable]] = {
        variable: _split(variable.name, variable.pointee, [], ())
        for variable in shader.variables
        if variable.pointee.is_opaque and isinstance(types.without_arrays(variable.pointee), StructType)
    }

    def lower(b: Builder, instr: Instr) -> Value | None:
        root, path = deref_path(instr)
        members = tuple([deref.indices[0] for deref in path if deref.op is structure.DEREF_STRUCT])
        if instr.op is not structure.DEREF_STRUCT or root not in parts or members not in parts[root]:
            return None
        pointer: Value = parts[root][members]
        for deref in path:
            pointer = b.deref_array(pointer, deref.srcs[1]) if deref.op is structure.DEREF_ARRAY else pointer
        return pointer

    if parts:
        rewrite(shader, lower)
        opt_dce(shader)
        shader.remove_variables(set(parts))
        shader.variables += [variable for split in parts.values() for variable in split.values()]
    return bool(parts)

"""Reshapes the resources that OpenGL allows and Vulkan does not: structs that hold samplers, arrays of arrays, and
counters that are passed to functions. Calls are inlined first, so that every use starts from a variable.
"""

from __future__ import annotations

from nirshade.errors import InvalidIRError
from nirshade.glsl.layout import Packer
from nirshade.glsl.to_nir.variables import is_nested_resource, relayout
from nirshade.glsl.typenames import element_count
from nirshade.nir import intrinsics, modes, structure, types
from nirshade.nir.builder import Builder
from nirshade.nir.expr import Expr
from nirshade.nir.ir import Instr, Shader, Value, Variable, deref_path
from nirshade.nir.qualifiers import Qualifiers
from nirshade.nir.types import Member
from nirshade.nir.walk import rewrite
from nirshade.passes.inline_functions import inline_functions
from nirshade.passes.lower_samplers import lower_samplers
from nirshade.passes.opt_dce import opt_dce
from nirshade.passes.simplify import Simplifier


def lower_for_vulkan(shader: Shader) -> None:
    inline_functions(shader, always=True)
    if len(shader.functions) > 1:
        raise InvalidIRError("these resources need every call inlined, which would pass the limits on size")
    before = list(shader.variables)
    lower_samplers(shader)
    for whole in [variable for variable in before if variable not in shader.variables]:
        _bind_parts(shader, whole, [part for part in shader.variables if part.name.startswith(f"{whole.name}.")])
    for variable in [variable for variable in shader.variables if is_nested_resource(variable)]:
        _flatten(shader, variable)
    opt_dce(shader)
    shader.entry_points[0].interface = [variable for variable in shader.variables if variable.mode.is_interface]


def _bind_parts(shader: Shader, whole: Variable, parts: list[Variable]) -> None:
    """Each sampler takes the next binding from the struct's own on, and then one block takes all the plain data."""
    samplers, data = [p for p in parts if p.pointee.is_opaque], [p for p in parts if not p.pointee.is_opaque]
    first, own = whole.qualifiers.number("binding"), whole.qualifiers.items
    for i, sampler in enumerate(samplers):
        sampler.qualifiers = Qualifiers({**own, "binding": first + i})
    if not data:
        return
    members = [Member(part.name, part.pointee) for part in data]
    type = Packer("std140").place(types.struct(whole.name, members, Qualifiers({"block": None}))).type
    block = Variable("", modes.MEM_UBO, type, Qualifiers({**own, "binding": first + len(samplers)}))
    places: dict[Value, int] = {part: i for i, part in enumerate(data)}

    def load(b: Builder, instr: Instr) -> Value | None:
        root, path = deref_path(instr.srcs[0]) if instr.op is intrinsics.LOAD_DEREF else (instr, [])
        if root not in places:
            return None
        pointer = b.deref_child(block, places[root])
        return relayout(b, b.load(b.deref_follower(pointer, path), instr.flags), instr.type)

    rewrite(shader, load)
    shader.remove_variables(set(places))
    shader.variables.append(block)


def _flatten(shader: Shader, variable: Variable) -> None:
    whole, element = variable.pointee, types.without_arrays(variable.pointee)
    count = element_count(whole) if whole.count else 0
    flat = Variable(variable.name, variable.mode, types.array(element, count), variable.qualifiers)

    def select(b: Builder, instr: Instr) -> Value | None:
        root, path = deref_path(instr)
        if root is not variable or instr.op is not structure.DEREF_ARRAY or instr.pointee is not element:
            return None
        index = Expr(b, b.uint(0))
        for deref in path:
            if types.has_spec_length(deref.srcs[0].pointee):
                raise InvalidIRError(f"{variable.name} cannot be flattened, since a specialization constant sizes it")
            index = index + Expr(b, deref.srcs[1]).to(types.UINT) * element_count(deref.pointee)
        return b.emit(structure.DEREF_ARRAY, instr.type, [flat, index.value], (), instr.flags)

    rewrite(shader, select, Simplifier)
    shader.variables[shader.variables.index(variable)] = flat

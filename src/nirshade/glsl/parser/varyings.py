"""The rules for inputs and outputs, and the layouts that describe a whole stage."""

from __future__ import annotations

from nirshade.glsl import ir
from nirshade.glsl.builtins.variables import limit
from nirshade.glsl.language import STAGE_NAMES
from nirshade.glsl.log import note
from nirshade.glsl.parser import predeclared
from nirshade.glsl.parser.qualifiers import AUXILIARIES, INTERPOLATIONS, Qualified, allow_only, place
from nirshade.glsl.parser.state import Parser
from nirshade.glsl.tokens import Token
from nirshade.glsl.typenames import component_count, has_scalar, is_numeric, is_unsized, leaves, scalar_of, type_name
from nirshade.hints import Final
from nirshade.nir import types
from nirshade.nir.layout import round_up
from nirshade.nir.types import ArrayType, MatrixType, StructType, Type

_SEPARATE: Final = "410 es310 ARB_separate_shader_objects KHR_vulkan_glsl"
_ATTRIBUTE_LOCATIONS: Final = "330 es300 ARB_explicit_attrib_location KHR_vulkan_glsl"
_MOST: Final = {"vertices": "PatchVertices", "max_vertices": "GeometryOutputVertices", "invocations": "PatchVertices"}
_ONLY_ON: Final = {
    "patch": [("tesc", "shader_out"), ("tese", "shader_in")],
    "perprimitiveEXT": [("mesh", "shader_out"), ("frag", "shader_in")],
    "pervertexEXT": [("frag", "shader_in")],
}


def describe(p: Parser, mode: str) -> str:
    return f"a {STAGE_NAMES[p.unit.stage]} shader's {mode.removeprefix('shader_')}put"


def faces_api(p: Parser, mode: str) -> bool:
    """Whether it is a vertex attribute or a colour, and not passed between two stages."""
    return (p.unit.stage, mode) in (("vert", "shader_in"), ("frag", "shader_out"))


def check_qualifiers(p: Parser, q: Qualified, mode: str) -> None:
    for word in q.flags(INTERPOLATIONS, AUXILIARIES):
        if faces_api(p, mode) or (word in _ONLY_ON and (p.unit.stage, mode) not in _ONLY_ON[word]):
            p.error(q.words[word], f"{describe(p, mode)} cannot be '{word}'")
        elif q.storage == "varying" and word != "centroid":
            p.error(q.words[word], f"'{word}' goes with 'in' or 'out', not with 'varying'")
    if "invariant" in q.words:
        check_invariant(p, q.words["invariant"], mode)


def check_invariant(p: Parser, token: Token, mode: str) -> None:
    is_allowed = mode == "shader_out" and (p.unit.stage != "frag" or p.language.has("130 es"))
    if not is_allowed and not (mode == "shader_in" and p.unit.stage != "vert" and not p.language.has("es300")):
        p.error(token, "only an output can be invariant")


def check_type(p: Parser, name: Token, type: Type, mode: str, own: ir.QualifierMap, is_member: bool) -> None:
    """`type` is that of one vertex."""
    element, what = types.without_arrays(type), describe(p, mode)
    is_attribute, is_color = faces_api(p, mode) and mode == "shader_in", faces_api(p, mode) and mode == "shader_out"
    is_struct = isinstance(element, StructType)
    has_integers = has_scalar(type, "int") or has_scalar(type, "uint")
    is_wide = has_scalar(type, "", 64)
    is_nested = isinstance(type, ArrayType) and type.element.depth > 0
    if (
        not is_numeric(type)
        or has_scalar(type, "bool")
        or has_scalar(type, "", 8)
        or (is_struct and faces_api(p, mode))
        or (is_color and (is_wide or isinstance(element, MatrixType)))
        or (p.language.is_es and not is_member and (is_nested or (is_struct and type.depth > 1)))
    ):
        p.error(name, f"{what} cannot be {type_name(type)}")
    elif is_struct or (is_attribute and element is not type):
        p.require(name, "150 KHR_vulkan_glsl" + " es300" * is_struct, f"{type_name(type)} as {what}")
    elif has_integers:
        p.require(name, "130 es300", f"{type} as {what}")
    elif is_attribute and is_wide:
        p.require(name, "410 ARB_vertex_attrib_64bit float64_types", f"{type} as {what}")
    is_interpolated = p.unit.stage == "frag" and mode == "shader_in"
    is_interpolated |= p.language.is_es and p.language.version == 300 and (p.unit.stage, mode) == ("vert", "shader_out")
    if is_interpolated and (has_integers or is_wide) and not own.keys() & {"flat", "pervertexEXT"}:
        p.error(name, f"'{name.text}' must be flat, since {type} cannot be interpolated")
    if "location_frac" in own:
        _check_component(p, name, element, own, is_member)


def _check_component(p: Parser, name: Token, element: Type, own: ir.QualifierMap, is_member: bool) -> None:
    first, width = own["location_frac"], 2 if element.bit_size == 64 else 1
    assert isinstance(first, int)
    if "location" not in own and not is_member:
        p.error(name, "a component needs a location")
    elif not element.components or first % width or first + element.components * width > 4:
        p.error(name, f"{element} cannot start at component {first}")


def check_location(p: Parser, q: Qualified, mode: str) -> None:
    if "location" in q.layout:
        gate = _ATTRIBUTE_LOCATIONS if faces_api(p, mode) else _SEPARATE
        p.require(q.places["location"], gate, f"a location on {describe(p, mode)}")
    if "index" in q.layout and ("location" not in q.layout or q.layout["index"] not in (0, 1)):
        p.error(q.places["index"], "an index must be 0 or 1, and needs a location")


def vertex_type(p: Parser, variable: ir.Variable) -> Type:
    """Sizes an array that has an element for each vertex, and gives the element. Any other type stays as it is."""
    type = variable.type
    if not predeclared.is_per_vertex(p.unit.stage, variable):
        return type
    if not isinstance(type, ArrayType):
        raise p.error(variable.loc, f"{describe(p, variable.mode)} must be an array, with an element for each vertex")
    _size_for_vertices(p, variable, variable.loc)
    if type.count and not predeclared.size_of(p.unit, variable) and p.unit.stage != "mesh":
        for other in p.unit.variables:
            is_alike = other.mode == variable.mode and predeclared.is_per_vertex(p.unit.stage, other)
            if is_alike and other.type.count not in (0, type.count):
                p.error(variable.loc, "this size differs from an earlier one", note(other.loc, "which is here"))
    return type.element


def _size_for_vertices(p: Parser, variable: ir.Variable, loc: Token) -> None:
    type, count = variable.type, predeclared.size_of(p.unit, variable)
    if count and isinstance(type, ArrayType):
        if type.count not in (0, count) or variable.lengths.get(ir.OUTER, 0) > count:
            size = type.count or variable.lengths[ir.OUTER]
            p.error(loc, f"'{variable.label}' has {size} elements, but there are {count} vertices")
        variable.type = types.array(type.element, count)


def declare_defaults(p: Parser, q: Qualified, token: Token) -> None:
    """`layout(...) in;` and its kin."""
    if not q.storage and [name for _, name, _ in q.ids] == ["primitive_culling"]:
        place(p, q, "layout", "default")
        p.unit.declare(token, predeclared.FLAG_CAPABILITIES["EXT_ray_flags_primitive_culling"])
        return
    if q.storage not in ("in", "out", "uniform", "buffer", "shared"):
        raise p.unexpected("a type")
    allow_only(p, q, "a default", ("layout", q.storage))
    place(p, q, q.storage, "default")
    if q.layout.get("packing") == "std430" and q.storage == "uniform":
        p.require(q.places["packing"], "EXT_scalar_block_layout", "std430 for uniforms")
    note_feedback(p, q, q.layout.get("xfb_buffer", p.defaults["out"].get("xfb_buffer", 0)))
    for key, value in q.layout.items():
        if key in ("packing", "matrices", "stream", "xfb_buffer"):
            p.defaults[q.storage][key] = value
        elif key != "xfb_stride":
            set_stage_layout(p, q.places[key], key, value)
    if q.layout.keys() & {"vertices", "input_primitive", "max_vertices", "max_primitives"}:
        for variable in p.unit.variables:
            if variable.mode in ir.VARYING_MODES and predeclared.is_per_vertex(p.unit.stage, variable):
                _size_for_vertices(p, variable, token)


def set_stage_layout(p: Parser, token: Token, key: str, value: int | str | None) -> None:
    unit = p.unit
    if unit.layout.get(key, value) != value:
        p.error(token, f"'{token.text}' contradicts an earlier layout", note(unit.layout_places[key], "which is here"))
    if isinstance(value, int) and (key in _MOST or key[:-1] == "local_size_"):
        least = int(key != "max_vertices")
        most = limit(_MOST[key]) if key in _MOST else limit("ComputeWorkGroupSize", "xyz".index(key[-1]))
        if not least <= value <= most:
            raise p.error(token, f"'{key}' must be from {least} to {most}, not {value}")
    unit.declare(token, key, value)
    if key.startswith("local_size"):
        predeclared.workgroup_extent(p, token, key[len("local_size_")])


def note_feedback(p: Parser, q: Qualified, buffer: int | str | None) -> None:
    if "stream" in q.layout and q.layout["stream"] not in range(4):
        p.error(q.places["stream"], "a stream must be from 0 to 3")
    if "xfb_buffer" in q.layout and buffer not in range(limit("TransformFeedbackBuffers")):
        p.error(
            q.places["xfb_buffer"], f"there are only {limit('TransformFeedbackBuffers')} transform feedback buffers"
        )
    if "xfb_stride" in q.layout:
        set_stage_layout(p, q.places["xfb_stride"], f"xfb_stride{buffer}", q.layout["xfb_stride"])


def output_defaults(p: Parser, q: Qualified) -> ir.QualifierMap:
    """The layout of an output, with the stream and the buffer that it inherits."""
    own = p.defaults["out"] | q.layout
    note_feedback(p, q, own.get("xfb_buffer", 0))
    return own | ({"invariant": None} if p.is_all_invariant else {})


def feedback_alignment(type: Type) -> int:
    return max([scalar_of(leaf).bit_size // 8 for leaf in leaves(type)] + [2])


def feedback_size(type: Type) -> int:
    if isinstance(type, ArrayType):
        return type.count * feedback_size(type.element)
    size = component_count(type) * scalar_of(type).bit_size // 8
    for member in type.members if isinstance(type, StructType) else []:
        size = round_up(size, feedback_alignment(member.type)) + feedback_size(member.type)
    return round_up(size, feedback_alignment(type))


def check_feedback_offset(p: Parser, name: Token, type: Type, offset: int | str | None) -> None:
    if is_unsized(type):
        p.error(name, "an array that has no size cannot have an xfb_offset")
    elif isinstance(offset, int) and offset % feedback_alignment(type):
        p.error(name, f"the xfb_offset of {type} must be a multiple of {feedback_alignment(type)}")

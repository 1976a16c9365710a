"""Declares and redeclares variables."""

from __future__ import annotations

from nirshade.glsl import ir
from nirshade.glsl.builtins.variables import PER_VERTEX, limit
from nirshade.glsl.language import WORKGROUP_STAGES
from nirshade.glsl.log import Rejected, note
from nirshade.glsl.parser import predeclared, varyings
from nirshade.glsl.parser.constructors import aggregate, completed
from nirshade.glsl.parser.expressions import parse_assignment, undeclared
from nirshade.glsl.parser.keywords import PACK420
from nirshade.glsl.parser.operators import check_whole, store
from nirshade.glsl.parser.qualifiers import (
    AUXILIARIES,
    INTERPOLATIONS,
    MEMORY,
    PAYLOADS,
    PRECISIONS,
    Qualified,
    allow_only,
)
from nirshade.glsl.parser.specifiers import precision_of
from nirshade.glsl.parser.state import Parser, Symbol
from nirshade.glsl.parser.values import coerce
from nirshade.glsl.tokens import Token
from nirshade.glsl.typenames import (
    ATOMIC_UINT,
    RAY_QUERY,
    element_count,
    is_block,
    is_numeric,
    is_storage_image,
    is_unsized,
    leaves,
    type_name,
)
from nirshade.hints import Final
from nirshade.nir import types
from nirshade.nir.formats import FORMATS
from nirshade.nir.types import ArrayType, ImageType, ReferenceType, Type

_MODES: Final = {**predeclared.MODES, "": "auto", "attribute": "shader_in", "shared": "shader_shared"}
KEPT: Final = (*INTERPOLATIONS, *AUXILIARIES, *MEMORY, "invariant", "precise", "const", "nonuniformEXT")
_ANYWHERE: Final = (*PRECISIONS, "precise", "nonuniformEXT", "layout")
_OLD_IN_OUT: Final = "130 es300 ARB_explicit_attrib_location ARB_separate_shader_objects ARB_fragment_coord_conventions"
_STORAGE_GATES: Final = {
    "attribute": "vert",
    "varying": "vert frag",
    "shared": WORKGROUP_STAGES,
    "in": f"vert tesc tese geom frag & {_OLD_IN_OUT}",
    "out": f"vert tesc tese geom frag mesh & {_OLD_IN_OUT}",
}
_ONLY_ONE: Final = ("ray_payload_in", "ray_hit_attrib", "callable_data_in", "task_payload", "shader_record")
# The layouts that only a redeclaration of one built-in can have.
_BUILTIN_LAYOUTS: Final = {
    "origin_upper_left": "gl_FragCoord",
    "pixel_center_integer": "gl_FragCoord",
    "depth": "gl_FragDepth",
}
_REDECLARABLE: Final = {
    **dict.fromkeys(PER_VERTEX, "410 es310 ARB_separate_shader_objects"),
    **dict.fromkeys([name for name in PER_VERTEX if "Color" in name] + ["gl_Color", "gl_SecondaryColor"], "130"),
    **dict.fromkeys(["gl_TexCoord", "gl_ClipDistance", "gl_CullDistance", "gl_SampleMask", "gl_SampleMaskIn"], ""),
    "gl_FragCoord": "150 ARB_fragment_coord_conventions",
    "gl_FragDepth": "420 ARB_conservative_depth EXT_conservative_depth",
    "gl_FragStencilRefARB": "",
    **{f"gl_Primitive{shape}IndicesEXT": "" for shape in ("Point", "Line", "Triangle")},
}


def mode_of(p: Parser, q: Qualified, name: Token) -> str:
    storage, stage = q.storage, p.unit.stage
    token = q.words.get(storage, name)
    if storage and not p.is_global:
        raise p.error(token, f"a local variable cannot be '{storage}'")
    if storage in ("inout", "buffer"):
        raise p.error(token, f"'{storage}' is only for {'parameters' if storage == 'inout' else 'blocks'}")
    if storage in PAYLOADS:
        p.require(token, PAYLOADS[storage][1], f"a variable that is '{storage}'")
        return PAYLOADS[storage][0]
    if storage in _STORAGE_GATES:
        p.require(token, _STORAGE_GATES[storage], f"a variable that is '{storage}'")
    return _MODES.get(storage) or ("shader_out" if stage == "vert" else "shader_in")


def declare_variable(p: Parser, q: Qualified, name: Token, type: Type) -> None:
    """Also reads the initializer, which still sees what the name hid."""
    mode = mode_of(p, q, name)
    if type is types.VOID:
        raise p.error(name, f"variable '{name.text}' cannot be void")
    if _redeclare(p, q, name, type, mode):
        return
    variable = ir.Variable(name, name.text, type, mode)
    if q.words or type.is_opaque or p.scopes[-1].precisions:
        _qualify(p, q, variable)
    value = None
    try:
        if p.accept("="):
            value = _initial_value(p, variable)
        elif "const" in q.words:
            p.error(name, f"constant '{name.text}' needs a value")
    except Rejected:
        if "const" not in q.words and not is_unsized(type):
            p.declare(name, Symbol(name, variable))
        raise
    if is_unsized(variable.type) and not (
        mode in ir.VARYING_MODES and predeclared.is_per_vertex(p.unit.stage, variable)
    ):
        is_descriptors = mode == "uniform" and type.is_opaque and p.language.has("EXT_nonuniform_qualifier")
        if is_unsized(type.child(0)) or (p.language.is_es and not is_descriptors):
            p.error(name, f"array '{name.text}' needs a size")
    p.declare(name, Symbol(name, variable))
    _place_variable(p, variable, value)


def _place_variable(p: Parser, variable: ir.Variable, value: ir.Rvalue | None) -> None:
    own, is_const = variable.qualifiers, "const" in variable.qualifiers
    if value is not None and ("constant_id" in own or (is_const and value.constness == ir.SPECIALIZED)):
        variable.mode, variable.initializer = "spec_constant", value
        p.unit.variables.append(variable)
        return
    if value is not None and value.constant is not None and (is_const or p.is_global):
        variable.initializer, value = ir.Constant(value.loc, value.constant), None
        if is_const and variable.type.components:  # every use of it is folded
            return
    if p.is_global:
        p.unit.variables.append(variable)
    else:
        p.body.append(variable)
    if value is not None:
        p.body.append(store(p, variable.loc, ir.VarRef(variable.loc, variable), value))
        if is_const and value.constness:
            own["derived"] = None


def _initial_value(p: Parser, variable: ir.Variable) -> ir.Rvalue:
    name, own = variable.loc, variable.qualifiers
    is_null = p.token.text == "{" and p.peek().text == "}"
    if variable.mode not in ("auto", "uniform", "shader_shared" * is_null) or variable.type.is_opaque:
        raise p.error(name, f"'{name.text}' cannot have an initializer")
    value = _parse_initializer(p, variable.type)
    check_whole(p, value)
    variable.type = completed(variable.type, value.type)
    value = coerce(p, value, variable.type, f"the value of '{name.text}'")
    if variable.mode == "uniform":
        p.require(name, "opengl & 120", "a uniform's initializer")
    if variable.mode == "uniform" or "constant_id" in own:
        is_known = value.constant is not None
    elif "const" in own:
        is_known = bool(value.constness) or (not p.is_global and p.language.has(PACK420))
    else:
        is_known = bool(value.constness) or not p.is_global
        is_known |= p.language.has("desktop EXT_shader_non_constant_global_initializers")
    if not is_known:
        raise p.error(value.loc, f"the value of '{name.text}' must be a constant expression")
    return value


def _parse_initializer(p: Parser, type: Type) -> ir.Rvalue:
    if p.token.text != "{":
        return parse_assignment(p)
    brace = p.advance()
    if p.token.text == "}" and p.language.has("EXT_null_initializer"):
        p.advance()
        if is_unsized(type) or not is_numeric(type):
            raise p.error(brace, f"there is no null {type_name(type)}")
        return ir.Constant(brace, p.unit.constants.zero(type))
    p.require(brace, PACK420, "an initializer list")
    if not type.count and not isinstance(type, ArrayType):
        raise p.error(brace, f"{type} cannot have an initializer list")
    p.nest()
    parts: list[ir.Rvalue] = []
    marks: list[int] = []
    while not parts or (p.accept(",") and p.token.text != "}"):
        parts.append(_parse_initializer(p, type.child(max(0, min(len(parts), type.count - 1)))))
        marks.append(len(p.body))
    p.expect("}")
    p.nesting -= 1
    for i in range(len(parts) - 2, -1, -1):
        parts[i] = p.as_of(marks[i], parts[i])
    return aggregate(p, brace, type, parts)


def _qualify(p: Parser, q: Qualified, variable: ir.Variable) -> None:
    name, type, mode = variable.loc, variable.type, variable.mode
    own = variable.qualifiers = q.layout | q.flags(KEPT) | q.spirv | precision_of(p, q, type, name)
    for key in _BUILTIN_LAYOUTS.keys() & own.keys():
        p.error(q.places[key], f"'{q.places[key].text}' is only for {_BUILTIN_LAYOUTS[key]}")
    if mode in ir.VARYING_MODES:
        allow_only(p, q, "an input or output", _ANYWHERE, INTERPOLATIONS, AUXILIARIES, ("invariant", q.storage))
        varyings.check_qualifiers(p, q, mode)
        varyings.check_location(p, q, mode)
        if q.layout and q.storage == "attribute":
            p.require(q.words["layout"], "130", "a layout on an attribute")
        varyings.check_type(p, name, varyings.vertex_type(p, variable), mode, own, False)
        if mode == "shader_out":
            own.update(varyings.output_defaults(p, q))
        if "xfb_offset" in own:
            varyings.check_feedback_offset(p, name, type, own["xfb_offset"])
    elif mode == "uniform":
        is_image = is_storage_image(types.without_arrays(type))
        allow_only(p, q, "this uniform", _ANYWHERE, ("uniform", "nonprivate"), MEMORY if is_image else ())
        _check_uniform(p, q, variable)
    else:
        element = types.without_arrays(type)
        has_access = mode == "shader_shared" or isinstance(element, ReferenceType)
        allow_only(p, q, "this variable", _ANYWHERE, (q.storage or "const",), MEMORY if has_access else ())
        check_company(p, variable)
        if type.is_opaque and (element is not RAY_QUERY or mode != "auto"):
            p.error(name, f"'{name.text}' must be a uniform, since it is {type_name(type)}")
        if "constant_id" in own:
            _check_constant_id(p, variable)


def check_company(p: Parser, variable: ir.Variable) -> None:
    """Whether a shared variable, a payload or a shader record can stand beside the earlier ones."""
    mode, location = variable.mode, variable.number("location", -1)
    if mode == "auto":
        return
    for other in p.unit.variables:
        problem = ""
        if other.mode == mode and mode in _ONLY_ONE:
            problem = "a shader can have only one variable of this kind"
        elif other.mode == mode == "shader_shared" and is_block(other.type) != is_block(variable.type):
            problem = "if one shared variable is in a block, all must be"
        elif (
            other.mode.removesuffix("_in") == mode.removesuffix("_in")
            and location >= 0
            and other.number("location", -1) == location
        ):
            problem = f"location {location} is used twice"
        if problem:
            raise p.error(variable.loc, problem, note(other.loc, "the other is here"))


def _check_constant_id(p: Parser, variable: ir.Variable) -> None:
    if variable.type.components != 1 or not p.is_global:
        raise p.error(variable.loc, "only a global scalar can have a constant_id")
    id = variable.number("constant_id")
    first = p.constant_ids.setdefault(id, variable.loc)
    if first is not variable.loc:
        p.error(variable.loc, f"constant_id {id} is used twice", note(first, "the first is here"))


def _check_uniform(p: Parser, q: Qualified, variable: ir.Variable) -> None:
    name, type, own = variable.loc, variable.type, variable.qualifiers
    element = types.without_arrays(type)
    is_subpass = isinstance(element, ImageType) and element.dim.name == "Subpass"
    applies = {
        "binding": type.is_opaque,
        "descriptor_set": type.is_opaque,
        "offset": element is ATOMIC_UINT,
        "format": is_storage_image(element),
        "input_attachment_index": is_subpass,
    }
    for key in [key for key in q.layout if not applies.get(key, True)]:
        p.error(q.places[key], f"layout qualifier '{q.places[key].text}' cannot be on {type_name(type)}")
    if "location" in own:
        p.require(q.places["location"], "430 es310 ARB_explicit_uniform_location", "a location on a uniform")
    if element is RAY_QUERY:
        p.error(name, "a ray query cannot be a uniform")
    elif p.language.is_vulkan and (not element.is_opaque or element.depth or element is ATOMIC_UINT):
        p.error(name, f"in Vulkan a uniform {type_name(type)} must be in a block; only images and samplers stand alone")
    elif is_subpass and "input_attachment_index" not in own:
        p.error(name, "a subpass input needs an input_attachment_index")
    elif element is ATOMIC_UINT:
        _place_counter(p, variable)
    elif element.depth and ATOMIC_UINT in leaves(element):
        p.error(name, "a struct cannot hold an atomic counter")
    elif isinstance(element, ImageType) and is_storage_image(element):
        _check_format(p, name, element, own)


def _check_format(p: Parser, name: Token, image: ImageType, own: ir.QualifierMap) -> None:
    format = str(own.get("format", ""))
    if not format:
        if "writeonly" not in own or p.language.is_es:
            gate = "EXT_shader_image_load_formatted"
            p.require(name, gate, "an image with no format" + " that is not writeonly" * (not p.language.is_es))
    elif FORMATS[format].base != image.texel.base:
        p.error(name, f"the format {format} does not suit {image}")
    elif p.language.is_es and not format.startswith("r32") and not own.keys() & {"readonly", "writeonly"}:
        p.error(name, f"in GLSL ES an image of format {format} must be readonly or writeonly")


def _place_counter(p: Parser, variable: ir.Variable) -> None:
    binding = variable.number("binding", -1)
    if not 0 <= binding < limit("AtomicCounterBindings"):
        p.error(variable.loc, f"an atomic counter needs a binding that is less than {limit('AtomicCounterBindings')}")
    offset = variable.qualifiers["offset"] = variable.number("offset", p.counter_offsets.get(binding, 0))
    if offset % 4:
        p.error(variable.loc, "an atomic counter's offset must be a multiple of 4")
    p.counter_offsets[binding] = offset + 4 * element_count(variable.type)


def _redeclare(p: Parser, q: Qualified, name: Token, type: Type, mode: str) -> bool:
    """An array may be declared again to give its size, and some built-ins to give qualifiers."""
    text, symbol = name.text, p.symbols.get(name.text)
    if text in _REDECLARABLE and p.is_global:
        p.require(name, _REDECLARABLE[text], f"redeclaring '{text}'")
        old = predeclared.variable(p, name, text)
        assert old is not None
        if old.mode != mode or completed(old.type, type) not in (type, completed(type, old.type)):
            raise p.error(name, f"'{text}' is {old.mode.removeprefix('shader_')} {old.type}, and must stay so")
        _requalify_builtin(p, q, name, old)
    elif symbol is None or symbol.variable is None or symbol.member >= 0 or symbol.depth != len(p.scopes) - 1:
        return False
    else:
        old = symbol.variable
        is_open = isinstance(old.type, ArrayType) and not old.type.count and not text.startswith("gl_")
        if not is_open or not isinstance(type, ArrayType) or type.element is not old.type.child(0) or old.mode != mode:
            return False
    resize(p, name, old, type)
    if p.accept("="):
        value = _initial_value(p, old)
        resize(p, name, old, old.type)
        p.body.append(store(p, name, ir.VarRef(name, old), value))
    return True


def resize(p: Parser, name: Token, variable: ir.Variable, type: Type) -> None:
    if isinstance(type, ArrayType) and type.count:
        if type.count < variable.lengths.get(ir.OUTER, 0):
            p.error(name, f"'{name.text}' was indexed with {variable.lengths[ir.OUTER] - 1}, which is past this size")
        predeclared.check_length(p, name, name.text, type.count)
        variable.type = type


def _requalify_builtin(p: Parser, q: Qualified, name: Token, old: ir.Variable) -> None:
    text = name.text
    if text in _BUILTIN_LAYOUTS.values():
        keys = [key for key, owner in _BUILTIN_LAYOUTS.items() if owner == text]
        first = p.unit.layout_places.get(text)
        if old.is_used and first is None:
            p.error(name, f"'{text}' must be redeclared before it is used")
        spelled = ",".join([str(q.layout[key] or key) for key in keys if key in q.layout])
        varyings.set_stage_layout(p, name, text, spelled)
    for key in q.layout:
        if _BUILTIN_LAYOUTS.get(key, text if key.startswith("xfb") or key == "stream" else "") != text:
            p.error(q.places[key], f"'{q.places[key].text}' cannot be on {text}")
    if old.mode == "shader_out" and text in PER_VERTEX and "" in p.per_vertex:
        p.error(name, f"'{text}' cannot be redeclared after gl_PerVertex")
    varyings.check_qualifiers(p, q, old.mode)
    old.qualifiers |= q.flags(KEPT) | {key: value for key, value in q.layout.items() if key not in _BUILTIN_LAYOUTS}


def requalify(p: Parser, q: Qualified) -> None:
    """`invariant a, b;` or `precise a, b;`"""
    allow_only(p, q, "a variable that is declared already", ("invariant", "precise"))
    while True:
        name = p.name()
        symbol = p.symbols.get(name.text)
        variable = symbol.variable if symbol is not None else predeclared.variable(p, name, name.text)
        if variable is None:
            raise undeclared(p, name, list(p.symbols))
        if (symbol is not None and symbol.depth != len(p.scopes) - 1) or ("invariant" in q.words and not p.is_global):
            p.error(name, f"'{name.text}' can only be qualified in the scope that declares it")
        elif variable.is_used:
            p.error(name, f"'{name.text}' must be qualified before it is used")
        if "invariant" in q.words:
            is_varying = name.text not in ("gl_FrontFacing", "gl_SampleID")
            varyings.check_invariant(p, name, variable.mode if is_varying else "")
        variable.qualifiers |= q.flags(KEPT)
        if not p.accept(","):
            break
    p.expect(";")

"""Interface blocks."""

from __future__ import annotations

from nirshade.glsl import ir
from nirshade.glsl.language import WORKGROUP_STAGES
from nirshade.glsl.layout import Packer
from nirshade.glsl.log import note
from nirshade.glsl.parser import predeclared, varyings
from nirshade.glsl.parser.constructors import completed
from nirshade.glsl.parser.expressions import parse_dimensions
from nirshade.glsl.parser.qualifiers import (
    AUXILIARIES,
    ENHANCED,
    INTERPOLATIONS,
    MEMORY,
    PAYLOADS,
    PRECISIONS,
    UNIFORM_BLOCKS,
    Qualified,
    allow_only,
    place,
)
from nirshade.glsl.parser.specifiers import Field, parse_fields, precision_of
from nirshade.glsl.parser.state import Parser, Symbol
from nirshade.glsl.parser.variables import KEPT, check_company
from nirshade.glsl.tokens import Token
from nirshade.glsl.typenames import is_unsized, leaves, type_name, with_element
from nirshade.hints import Final
from nirshade.nir import types
from nirshade.nir.builtins import location_count
from nirshade.nir.layout import round_up
from nirshade.nir.qualifiers import Qualifiers
from nirshade.nir.types import ArrayType, Member, ReferenceType, Type

_VARYING_BLOCKS: Final = "150 es320 EXT_shader_io_blocks"
_OF_VARIABLES: Final = ("patch", "perprimitiveEXT", "pervertexEXT")
_OF_THE_TYPE: Final = ("packing", "matrices", "align", "buffer_reference", "buffer_reference_align", "shaderrecordext")
# By storage: the mode, and the gate.
_KINDS: Final = {
    "uniform": ("uniform", UNIFORM_BLOCKS),
    "buffer": ("shader_storage", ""),
    "in": ("shader_in", f"tesc tese geom frag & {_VARYING_BLOCKS}"),
    "out": ("shader_out", f"vert tesc tese geom mesh & {_VARYING_BLOCKS}"),
    "shared": ("shader_shared", f"{WORKGROUP_STAGES} & EXT_shared_memory_block"),
    **{storage: kind for storage, kind in PAYLOADS.items() if kind[0] != "task_payload"},
}


def parse_block(p: Parser, q: Qualified) -> None:
    name = p.name("the block's name")
    if q.storage not in _KINDS or not p.is_global:
        raise p.error(name, "a block must be global, and one of uniform, buffer, in and out")
    mode, gate = _KINDS[q.storage]
    p.require(name, gate, f"a block that is '{q.storage}'")
    place(p, q, mode if q.storage in PAYLOADS else q.storage, "block")
    if mode == "shader_shared":
        p.require_spirv(name, (1, 4), "a shared block")
    reference = declare_reference(p, name) if "buffer_reference" in q.layout else None
    fields = parse_fields(p, True)
    instance = p.name("the instance's name or ';'") if p.token.text != ";" and p.token.kind == name.kind else None
    shape = parse_dimensions(p, predeclared.PER_VERTEX) if instance else predeclared.PER_VERTEX
    p.expect(";")
    extra = (*INTERPOLATIONS, *AUXILIARIES, "invariant", "precise") if mode in ir.VARYING_MODES else ()
    has_access = q.storage in ("buffer", "shared") or (q.storage == "uniform" and not p.language.is_opengl)
    allowed = ("layout", q.storage, *(MEMORY if has_access else extra))
    allow_only(p, q, f"a block that is '{q.storage}'", allowed)
    for field in fields:
        allow_only(p, field.qualified, "a member of this block", allowed, PRECISIONS, ("precise",))
        place(p, field.qualified, q.storage, "member")
    if name.text in [row[2] for row in predeclared.ARRAYS.values()] and mode in ir.VARYING_MODES:
        _redeclare_per_vertex(p, q, name, fields, instance, shape)
        return

    mode = "shader_record" if "shaderrecordext" in q.layout else mode
    variable = ir.Variable(instance or name, instance.text if instance else "", shape, mode)
    members = [_member_qualifiers(p, q, field, field is fields[-1]) for field in fields]
    if mode in ir.VARYING_MODES:
        own = _varying_block(p, q, variable, fields, members)
    elif mode in ir.PAYLOAD_MODES:
        own, variable.qualifiers = {}, q.layout
    else:
        own = _resource_block(p, q, variable, fields, members)
    variable.qualifiers |= q.spirv
    made = [Member(field.name.text, field.type, Qualifiers(m)) for field, m in zip(fields, members, strict=True)]
    variable.type = with_element(variable.type, types.struct(name.text, made, Qualifiers(own | {"block": None})))
    if reference is None:
        _claim_name(p, name, q.storage)
    else:
        p.unit.referents[reference] = types.without_arrays(variable.type)
        if instance is None:
            return
    if mode not in ir.VARYING_MODES + ir.RESOURCE_MODES:
        check_company(p, variable)
    p.unit.variables.append(variable)
    if instance is not None:
        p.declare(instance, Symbol(instance, variable))
    for i, field in enumerate(fields if instance is None else []):
        p.declare(field.name, Symbol(field.name, variable, i))


def declare_reference(p: Parser, name: Token) -> Type:
    """A block that is declared ahead has no members until its definition."""
    reference, symbol = types.reference(name.text), p.symbols.get(name.text)
    is_defined = p.unit.referents.setdefault(reference, types.struct(name.text, [], Qualifiers({"block": None}))).count
    if symbol is None or not isinstance(symbol.type, ReferenceType) or (is_defined and p.token.text == "{"):
        p.declare(name, Symbol(name, type=reference))
    return reference


def _claim_name(p: Parser, name: Token, storage: str) -> None:
    """Blocks of different storage may share a name, but nothing else that is global may have it."""
    text = name.text
    first = p.block_names.get(text, {}).get(storage)
    first = p.symbols[text].loc if text in p.symbols else p.functions[text][0].loc if text in p.functions else first
    if first is not None:
        p.error(name, f"'{text}' is already declared", note(first, "the first one is here"))
    elif text.startswith("gl_"):
        p.error(name, "names that start with gl_ are reserved")
    p.block_names.setdefault(text, {})[storage] = name


def _member_qualifiers(p: Parser, q: Qualified, field: Field, is_last: bool) -> ir.QualifierMap:
    name, type, own = field.name, field.type, field.qualified
    if type.is_opaque or any([isinstance(leaf, types.CooperativeMatrixType) for leaf in leaves(type)]):
        raise p.error(name, f"a block cannot hold {type_name(type)}")
    if name.text.startswith("gl_"):
        p.error(name, "names that start with gl_ are reserved")
    may_be_open = is_last or _is_sized_by_use(p, q) if q.storage == "buffer" else not p.language.is_es
    if is_unsized(type) and (is_unsized(type.child(0)) or not may_be_open):
        p.error(name, f"member '{name.text}' needs a size; only the last in a buffer can go without")
    inherited = q.flags(
        AUXILIARIES, MEMORY, ("invariant", "precise"), () if own.flags(INTERPOLATIONS) else INTERPOLATIONS
    )
    return inherited | own.flags(KEPT) | own.layout | own.spirv | precision_of(p, own, type, name)


def _is_sized_by_use(p: Parser, q: Qualified) -> bool:
    """glslang lets constant indices size any array in a buffer."""
    return p.language.is_vulkan and not p.language.is_es and "buffer_reference" not in q.layout


def _resource_block(
    p: Parser, q: Qualified, variable: ir.Variable, fields: list[Field], members: list[ir.QualifierMap]
) -> ir.QualifierMap:
    """Gives the qualifiers of its type. OpenGL's shared and packed layouts are laid out as the default ones."""
    layout, is_push = p.defaults[q.storage] | q.layout, "push_constant" in q.layout
    default = "std140" if q.storage == "uniform" and not is_push else "std430"
    given = (q.layout if is_push else layout).get("packing", "shared" if p.language.is_opengl else default)
    packing = default if given in ("shared", "packed") else str(given)
    if q.layout.get("packing") == "std430" and default != "std430":
        p.require(q.places["packing"], "EXT_scalar_block_layout", "std430 for a uniform block")
    is_bound = not is_push and variable.mode in ir.RESOURCE_MODES
    for key in [
        key for key in q.layout if key == "location" or (not is_bound and key in ("binding", "descriptor_set"))
    ]:
        p.error(q.places[key], f"this block cannot have a {q.places[key].text}")
    if isinstance(variable.type, ArrayType):
        if is_push or is_unsized(variable.type.element):
            p.error(variable.loc, "this block cannot be such an array")
        elif not variable.type.count:
            p.require(variable.loc, "vulkan & desktop EXT_nonuniform_qualifier", "an array of blocks with no size")
    variable.qualifiers = q.flags(MEMORY) | {k: v for k, v in q.layout.items() if k not in _OF_THE_TYPE}
    packer, end = Packer(packing), 0
    spans: list[tuple[int, int]] = []  # Vulkan lets members come in any order
    for field, own in zip(fields, members, strict=True):
        if own.pop("matrices", layout.get("matrices")) == "row_major":
            own["row_major"] = None
        if "align" in q.layout:
            own.setdefault("align", q.layout["align"])
        member = Member("", field.type, Qualifiers(own))
        placed, offset = packer.place_member(member, end, False)
        asked = member.qualifiers.number("offset", offset)
        if "location" in own:
            p.error(field.name, "a member of this block cannot have a location")
        if "offset" in own:
            p.require(field.name, f"{ENHANCED} vulkan", "a member's offset")
        if given != packing and own.keys() & {"offset", "align"}:
            p.error(field.name, "offset and align need the std140 or std430 layout")
        elif member.qualifiers.number("align", 1).bit_count() != 1:
            p.error(field.name, "align must be a power of two")
        elif asked % placed.alignment:
            p.error(field.name, f"the offset of '{field.name.text}' must be a multiple of {placed.alignment}")
        elif asked < end and (p.language.is_opengl or any([a < offset + placed.size and offset < b for a, b in spans])):
            p.error(field.name, f"the offset {asked} is inside or before an earlier member")
        end = offset + placed.size
        spans.append((offset, end))
        if end >= 1 << 32:
            raise p.error(field.name, "the block is larger than the limit of 4 GB")
    if "buffer_reference" not in q.layout:
        return {"packing": packing}
    alignment = q.layout.get("buffer_reference_align", 16)
    if not isinstance(alignment, int) or alignment.bit_count() != 1:
        raise p.error(q.places["buffer_reference_align"], "buffer_reference_align must be a power of two")
    return {"packing": packing, "buffer_reference_align": alignment}


def _varying_block(
    p: Parser, q: Qualified, variable: ir.Variable, fields: list[Field], members: list[ir.QualifierMap]
) -> ir.QualifierMap:
    mode = variable.mode
    variable.qualifiers = (varyings.output_defaults(p, q) if mode == "shader_out" else q.layout) | q.flags(
        _OF_VARIABLES
    )
    varyings.check_qualifiers(p, q, mode)
    varyings.check_location(p, q, mode)
    shape = varyings.vertex_type(p, variable)
    located = [field for field, own in zip(fields, members, strict=True) if "location" in own]
    if located:
        p.require(located[0].name, f"{ENHANCED} es KHR_vulkan_glsl", "a location on a member")
        if isinstance(shape, ArrayType):
            p.error(located[0].name, "a member of an array of blocks cannot have a location")
        elif len(located) < len(fields) and "location" not in q.layout:
            p.error(variable.loc, "a block with no location needs one on every member, or on none")
    location = variable.number("location") if located else 0
    for field, own in zip(fields, members, strict=True) if located else []:  # SPIR-V wants them on all or on none
        variable.qualifiers.pop("location", None)
        location = int(own.setdefault("location", location) or 0) + location_count(field.type)
    if is_unsized(shape) and (p.language.is_es or is_unsized(shape.child(0))):
        p.error(variable.loc, "this array of blocks needs a size")
    for field, own in zip(fields, members, strict=True):
        varyings.check_qualifiers(p, field.qualified, mode)
        varyings.check_type(p, field.name, field.type, mode, own, True)
    _place_feedback(p, variable.qualifiers, fields, members)
    return {}


def _place_feedback(p: Parser, block: ir.QualifierMap, fields: list[Field], members: list[ir.QualifierMap]) -> None:
    """An offset on the block captures every member, each after the one before."""
    offset = block.pop("xfb_offset", None)
    for field in fields if offset is not None else []:
        varyings.check_feedback_offset(p, field.name, field.type, offset)
    for field, own in zip(fields, members, strict=True):
        varyings.note_feedback(p, field.qualified, block.get("xfb_buffer", 0))
        own.pop("xfb_stride", None)
        for key in ("xfb_buffer", "stream"):
            if own.pop(key, block.get(key, 0)) != block.get(key, 0):
                p.error(field.name, f"a member's {key} must be that of its block")
        if "xfb_offset" in own:
            varyings.check_feedback_offset(p, field.name, field.type, own["xfb_offset"])
        if isinstance(offset, int):
            start = own.setdefault("xfb_offset", round_up(offset, varyings.feedback_alignment(field.type)))
            offset = int(start or 0) + varyings.feedback_size(field.type)


def _redeclare_per_vertex(
    p: Parser, q: Qualified, name: Token, fields: list[Field], instance: Token | None, shape: Type
) -> None:
    mode, stage = _KINDS[q.storage][0], p.unit.stage
    arrays = [
        key for key, row in predeclared.ARRAYS.items() if (row[0], row[2]) == (mode, name.text) and stage in row[1]
    ]
    wanted = "".join(arrays)
    is_here = bool(wanted) or (name.text == "gl_PerVertex" and stage in "vert tese geom")
    known_members = predeclared.members_of(wanted)
    is_array = isinstance(shape, ArrayType) and not isinstance(shape.element, ArrayType)
    if not is_here or (instance.text if instance else "") != wanted or is_array != bool(wanted):
        problem = f"its instance must be {wanted}[]" if wanted else "it has no instance name"
        raise p.error(instance or name, f"{name.text} cannot be redeclared so: {problem if is_here else 'not here'}")
    earlier = [v for v in p.unit.variables if v.mode == mode and v.name.rpartition(".")[2] in known_members]
    if wanted in p.per_vertex or earlier:
        notes = [note(variable.loc, "that is here") for variable in earlier[:1]]
        raise p.error(name, f"{name.text} can be redeclared only once, and before any other mention of it", *notes)
    array = predeclared.variable(p, name, wanted)
    if array is not None:
        array.type = completed(shape, array.type)
        varyings.vertex_type(p, array)
    block = varyings.output_defaults(p, q) if mode == "shader_out" else {}
    members = [field.qualified.flags(KEPT) | field.qualified.layout for field in fields]
    _place_feedback(p, block, fields, members)
    for field, own in zip(fields, members, strict=True):
        text = field.name.text
        known = predeclared.parse_type(known_members[text][0]) if text in known_members else types.VOID
        if completed(known, field.type) is not field.type:
            raise p.error(field.name, f"{name.text} has no member '{field.type} {text}'")
        predeclared.check_length(p, field.name, text, field.type.count)
        if array is not None:
            member = predeclared.vertex_member(p, array, field.name, False).variable
        else:
            member = predeclared.use(p, field.name, text).variable
            is_standard = known_members[text][1] and not (p.language.is_es and "Distance" in text)
            p.require(field.name, "" if is_standard else known_members[text][2], f"'{text}'")
        member.type = field.type if array is None else types.array(field.type, array.type.count)
        member.qualifiers |= block | own
        member.is_used = False
    p.per_vertex[wanted] = [field.name.text for field in fields]

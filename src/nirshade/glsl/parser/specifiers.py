"""Type specifiers, struct definitions among them, and precision."""

from __future__ import annotations

from nirshade.glsl import ir
from nirshade.glsl.log import Rejected
from nirshade.glsl.parser.expressions import parse_dimensions, parse_type_name
from nirshade.glsl.parser.qualifiers import PRECISIONS, Qualified, allow_only, parse_qualifiers
from nirshade.glsl.parser.state import Parser, Symbol
from nirshade.glsl.tokens import END, NAME, Token
from nirshade.glsl.typenames import ATOMIC_UINT, is_unsized, named_type, scalar_of, type_name
from nirshade.hints import Final
from nirshade.nir import types
from nirshade.nir.qualifiers import Qualifiers
from nirshade.nir.types import Member, Type

_NO_PRECISION: Final = types.VOID


class Field:
    """A member of a struct or block, as written."""

    def __init__(self, name: Token, type: Type, qualified: Qualified) -> None:
        self.name = name
        self.type = type
        self.qualified = qualified


def parse_specifier(p: Parser) -> Type:
    type = _parse_struct(p) if p.token.text == "struct" else parse_type_name(p)
    if p.token.text == "[":
        p.require(p.token, "120 es", "an array's size after its type")
    return parse_dimensions(p, type)


def parse_fields(p: Parser, is_block: bool) -> list[Field]:
    opening = p.expect("{")
    p.nest()
    fields: list[Field] = []
    names: set[str] = set()
    errors = len(p.log.errors)
    while not p.accept("}"):
        start = p.position
        try:
            _parse_field_list(p, fields, names, is_block)
        except Rejected:
            while p.token.text not in (";", "}") and p.token.kind != END:
                p.advance()
            p.suspects.update([token.text for token in p.tokens[start : p.position] if token.kind == NAME])
            if not p.accept(";") and p.token.kind == END:
                raise
    p.nesting -= 1
    if not fields:
        raise p.error(opening, "at least one member is needed") if len(p.log.errors) == errors else Rejected()
    return fields


def _parse_field_list(p: Parser, fields: list[Field], names: set[str], is_block: bool) -> None:
    q = parse_qualifiers(p)
    if p.token.text == "struct" and (is_block or p.language.version != 110):
        p.error(p.token, f"a struct cannot be defined inside a {'block' if is_block else 'struct'}")
    base = parse_specifier(p)
    while True:
        name = p.name("a member's name")
        type = parse_dimensions(p, base)
        if type is types.VOID or name.text in names:
            raise p.error(name, f"member '{name.text}' {'cannot be void' if type is types.VOID else 'is repeated'}")
        names.add(name.text)
        fields.append(Field(name, type, q))
        if not p.accept(","):
            break
    p.expect(";")


def _parse_struct(p: Parser) -> Type:
    p.advance()
    name = p.name("the struct's name") if p.token.text != "{" else None
    members: list[Member] = []
    for field in parse_fields(p, False):
        allow_only(p, field.qualified, "a struct's member", PRECISIONS, ("precise",))
        if is_unsized(field.type):
            p.error(field.name, f"member '{field.name.text}' needs a size")
        if field.name.text.startswith("gl_"):
            p.error(field.name, "names that start with gl_ are reserved")
        own = precision_of(p, field.qualified, field.type, field.name) | field.qualified.flags(("precise",))
        members.append(Member(field.name.text, field.type, Qualifiers(own)))
    # NIR's structs are the same if they look the same, but each definition in GLSL is a new type.
    p.structs += 1
    own = {} if p.is_global and name is not None else {"definition": p.structs}
    type = types.struct(name.text if name else "anonymous", members, Qualifiers(own))
    if name is not None:
        p.declare(name, Symbol(name, type=type))
    return type


def _precision_class(type: Type) -> Type:
    """The type whose default precision applies."""
    element = types.without_arrays(type)
    scalar = scalar_of(element)
    if scalar.bit_size == 32:
        return types.INT if scalar.is_integer else scalar
    return element if element.is_opaque and not element.depth else _NO_PRECISION


def set_default_precisions(p: Parser) -> None:
    if p.language.is_es:
        defaults = {named_type(name)[0]: "lowp" for name in ("sampler2D", "samplerCube")}
        defaults |= {ATOMIC_UINT: "highp", types.INT: "mediump" if p.unit.stage == "frag" else "highp"}
        p.scopes[0].precisions = defaults | ({} if p.unit.stage == "frag" else {types.FLOAT: "highp"})


def parse_default_precision(p: Parser) -> None:
    p.advance()
    if p.token.text not in PRECISIONS:
        raise p.unexpected("highp, mediump or lowp")
    precision, token = p.advance().text, p.token
    type = parse_specifier(p)
    if _precision_class(type) is not type or type is _NO_PRECISION:
        raise p.error(token, f"a default precision is for float, int or an opaque type, not {type_name(type)}")
    p.scopes[-1].precisions = p.scopes[-1].precisions | {type: precision}
    p.expect(";")


def _is_separate(type: Type) -> bool:
    """Vulkan's textures and samplers need no precision."""
    return type.name in ("sampler", "samplerShadow") or (isinstance(type, types.ImageType) and type.kind == "texture")


def precision_of(p: Parser, q: Qualified, type: Type, name: Token) -> ir.QualifierMap:
    """Precision means nothing in OpenGL's desktop GLSL. Elsewhere lowp and mediump are both NIR's mediump."""
    if not q.precision and not p.scopes[-1].precisions and not p.language.is_es:
        return {}
    kind = _precision_class(type)
    if kind is _NO_PRECISION:
        if q.precision and scalar_of(types.without_arrays(type)).bit_size < 8:
            p.error(q.words[q.precision], f"{type_name(type)} cannot have a precision")
        return {}
    precision = q.precision or p.scopes[-1].precisions.get(kind)
    if precision is None and p.language.is_es and not _is_separate(kind):
        p.error(name, f"{type_name(kind)} has no default precision here; add 'precision highp {type_name(kind)};'")
        p.scopes[0].precisions[kind] = p.scopes[-1].precisions[kind] = "highp"
    if kind is ATOMIC_UINT and precision not in (None, "highp"):
        p.error(name, "an atomic counter must be highp")
    is_relaxed = precision in ("mediump", "lowp") and p.language.has("es vulkan")
    p.has_mediump |= is_relaxed
    return {"mediump": None} if is_relaxed else {}

"""Buffer references: converting one, and the arithmetic of GL_EXT_buffer_reference2."""

from __future__ import annotations

from nirshade.glsl import ir
from nirshade.glsl.layout import Packer
from nirshade.glsl.parser.state import Parser
from nirshade.glsl.parser.values import convert, expression, number
from nirshade.glsl.tokens import Token
from nirshade.glsl.typenames import is_unsized, type_name
from nirshade.nir import types
from nirshade.nir.layout import round_up
from nirshade.nir.types import ReferenceType, StructType, Type


def _cast(loc: Token, type: Type, value: ir.Rvalue) -> ir.Rvalue:
    """A round trip is left out, so that the usual macro for the size of a block gives a constant."""
    if isinstance(value, ir.Expression) and value.op == "deref_cast":
        inner = value.sources[0]
        value = inner if inner.type is type or not type.components else value
    if value.type is type:
        return value
    return ir.Expression(loc, type, "deref_cast", [value], min(value.constness, ir.DERIVED))


def construct(p: Parser, loc: Token, type: Type, arguments: list[ir.Rvalue]) -> ir.Rvalue:
    """A reference or an acceleration structure from an address, or an address from a reference."""
    given = [argument.type for argument in arguments]
    others = [one for one in [type, *given] if not isinstance(one, ReferenceType) and not one.is_opaque]
    is_source = len(given) == 1 and not given[0].is_opaque and (bool(others) or not type.is_opaque)
    if not is_source or others not in ([], [types.UINT64], [types.UINT.resized(2)]):
        raise p.error(loc, f"{type} cannot be made from {', '.join([type_name(one) for one in given]) or 'nothing'}")
    if others and others[0].count and not type.is_opaque:
        p.require(loc, "EXT_buffer_reference_uvec2", "converting between a reference and uvec2")
    return _cast(loc, type, arguments[0])


def _stride(p: Parser, loc: Token, type: Type) -> ir.Rvalue:
    block = p.unit.referents[type]
    if not isinstance(block, StructType) or not block.members or is_unsized(block.members[-1].type):
        raise p.error(loc, f"{type} has no size, so there is no arithmetic on its references")
    packer, end = Packer(block.qualifiers.text("packing")), 0
    for member in block.members:
        placed, offset = packer.place_member(member, end, False)
        end = offset + placed.size
    return number(p, loc, types.INT64, round_up(end, block.qualifiers.number("buffer_reference_align")))


def arithmetic(p: Parser, loc: Token, op: str, left: ir.Rvalue, right: ir.Rvalue) -> ir.Rvalue | None:
    """None if the operator cannot take them."""
    if op == "+" and not isinstance(left.type, ReferenceType):
        left, right = right, left
    is_offset = op in ("+", "-") and right.type.is_integer and not right.type.count
    if not isinstance(left.type, ReferenceType) or not (is_offset or (op == "-" and right.type is left.type)):
        return None
    p.require(loc, "EXT_buffer_reference2", "arithmetic on a reference")
    address, stride = _cast(loc, types.UINT64, left), _stride(p, loc, left.type)
    if not is_offset:
        distance = expression(p, loc, types.UINT64, "-", [address, _cast(loc, types.UINT64, right)])
        return expression(p, loc, types.INT64, "/", [convert(p, distance, types.INT64), stride])
    distance = convert(p, expression(p, loc, types.INT64, "*", [convert(p, right, types.INT64), stride]), types.UINT64)
    return _cast(loc, left.type, expression(p, loc, types.UINT64, op, [address, distance]))

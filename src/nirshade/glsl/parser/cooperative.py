"""The typing rules of GL_KHR_cooperative_matrix."""

from __future__ import annotations

from nirshade.glsl import ir
from nirshade.glsl.parser.state import Parser
from nirshade.glsl.parser.values import coerce, conversion_cost, convert, expression
from nirshade.glsl.tokens import Token
from nirshade.glsl.typenames import type_name
from nirshade.nir import types
from nirshade.nir.types import ArrayType, CooperativeMatrixType


def construct(p: Parser, loc: Token, type: CooperativeMatrixType, arguments: list[ir.Rvalue]) -> ir.Rvalue:
    given = arguments[0].type
    if len(arguments) == 1 and given.components == 1:
        return expression(p, loc, type, "construct", [convert(p, arguments[0], type.element)])
    if len(arguments) > 1 or not isinstance(given, CooperativeMatrixType) or given.shape != type.shape:
        raise p.error(loc, f"{type} is made from one scalar, or from a matrix of the same scope, size and use")
    return expression(p, loc, type, "convert", arguments)


def arithmetic(p: Parser, loc: Token, op: str, left: ir.Rvalue, right: ir.Rvalue) -> ir.Rvalue | None:
    """None if the operator cannot take them."""
    if left.type is right.type:
        return expression(p, loc, left.type, op, [left, right]) if op in ("+", "-", "*", "/") else None
    matrix, scale = (left, right) if isinstance(left.type, CooperativeMatrixType) else (right, left)
    if op != "*" or conversion_cost(p.language, scale.type, matrix.type.child(0)) < 0:
        return None
    return expression(p, loc, matrix.type, op, [matrix, convert(p, scale, matrix.type.child(0))])


def check_call(p: Parser, name: Token, arguments: list[ir.Rvalue]) -> None:
    """Also converts the integers."""
    is_product = name.text == "coopMatMulAdd"
    shapes = [_shape(p, argument) for argument in arguments[: 3 if is_product else 1]]
    for i in range(3 if is_product else 2, len(arguments)):
        type = types.INT if i == len(arguments) - 1 else types.UINT
        arguments[i] = coerce(p, arguments[i], type, f"argument {i + 1} of {name.text}")
    if is_product:
        a, b, c = shapes
        if [shape[3] for shape in shapes] != [(0, -1), (1, -1), (2, -1)]:
            raise p.error(name, "coopMatMulAdd takes matrices whose uses are A, B and accumulator")
        pairs = [(a[0], b[0]), (a[0], c[0]), (a[1], c[1]), (a[2], b[1]), (b[2], c[2])]
        if any([one[0] != other[0] and one[1] < 0 and other[1] < 0 for one, other in pairs]):
            raise p.error(name, "the scopes and sizes of these matrices do not fit together")
        return
    array = arguments[1]
    is_memory = ir.storage(array) in ("shader_storage", "shader_shared")
    if not is_memory or not isinstance(array.type, ArrayType) or array.type.element.bit_size < 8:
        raise p.error(array.loc, f"{name.text} needs an array of numbers or vectors, in a buffer or shared")


def _shape(p: Parser, value: ir.Rvalue) -> tuple[tuple[int, int], ...]:
    if not isinstance(value.type, CooperativeMatrixType):
        raise p.error(value.loc, f"expected a cooperative matrix, not {type_name(value.type)}")
    return value.type.shape

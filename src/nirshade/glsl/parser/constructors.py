"""Constructors of scalars, vectors, matrices, arrays, structs and combined samplers."""

from __future__ import annotations

from nirshade.glsl import ir
from nirshade.glsl.parser.operators import WHOLE_ARRAYS, check_whole
from nirshade.glsl.parser.state import Parser
from nirshade.glsl.parser.values import child, coerce, convert, expression, number, span, swizzle
from nirshade.glsl.tokens import Token
from nirshade.glsl.typenames import SAMPLER_SHADOW, component_count, scalar_of, type_name, with_scalar
from nirshade.nir import types
from nirshade.nir.types import ArrayType, CooperativeMatrixType, ImageType, MatrixType, ReferenceType, StructType, Type


def construct(p: Parser, loc: Token, type: Type, arguments: list[ir.Rvalue]) -> ir.Rvalue:
    if isinstance(type, ImageType) and type.kind == "sampler" and p.language.has("vulkan"):
        return _combine(p, loc, type, arguments)
    is_from_reference = type.components > 0 and bool(arguments) and isinstance(arguments[0].type, ReferenceType)
    if is_from_reference or isinstance(type, ReferenceType) or type is types.ACCELERATION_STRUCTURE:
        from nirshade.glsl.parser import references  # here, as most shaders start faster without it

        return references.construct(p, loc, type, arguments)
    if type.is_opaque or type is types.VOID:
        raise p.error(loc, f"{type_name(type)} cannot be constructed")
    if not arguments:
        raise p.error(loc, f"the constructor of {type} needs arguments")
    if isinstance(type, ArrayType):
        p.require(loc, WHOLE_ARRAYS, "an array constructor")
    if isinstance(type, CooperativeMatrixType):
        from nirshade.glsl.parser import cooperative

        return cooperative.construct(p, loc, type, arguments)
    if type.depth:
        return aggregate(p, loc, type, arguments)
    scalar, wanted, given = scalar_of(type), component_count(type), 0
    for argument in arguments:
        if not component_count(argument.type):
            raise p.error(argument.loc, f"{type} cannot be made from {type_name(argument.type)}")
        if given >= wanted:
            raise p.error(argument.loc, f"too many arguments: {type} has only {wanted} component{'s' * (wanted > 1)}")
        given += component_count(argument.type)
    first = arguments[0]
    if first.type is type and (type.components or p.language.version != 110):
        return expression(p, loc, type, "convert", [first])  # which is no lvalue
    if isinstance(type, MatrixType) and any([isinstance(argument.type, MatrixType) for argument in arguments]):
        p.require(loc, "120 es", "making a matrix from a matrix")
        if len(arguments) > 1:
            raise p.error(loc, "a matrix that is made from a matrix takes no other argument")
        return _resize_matrix(p, loc, type, p.hold(convert(p, first, with_scalar(first.type, scalar))))
    if given == 1 and wanted > 1:
        value = convert(p, first, scalar)
        if isinstance(type, MatrixType):
            return _diagonal(p, loc, type, p.hold(value), [])
        return swizzle(p, loc, value, (0,) * wanted)
    if given < wanted:
        raise p.error(loc, f"too few arguments: {type} has {wanted} components, not {given}")
    return _gather(p, loc, type, arguments)


def _gather(p: Parser, loc: Token, type: Type, arguments: list[ir.Rvalue]) -> ir.Rvalue:
    """Takes components from the arguments in order."""
    pieces: list[ir.Rvalue] = []
    for argument in arguments:
        if isinstance(argument.type, MatrixType):
            held = p.hold(argument)
            pieces += [child(p, loc, held, i) for i in range(argument.type.count)]
        else:
            pieces.append(argument)
    pieces.reverse()
    column = type.column if isinstance(type, MatrixType) else type
    columns: list[ir.Rvalue] = []
    for remaining in range(component_count(type), 0, -column.components):
        parts: list[ir.Rvalue] = []
        room = column.components
        while room:
            piece = pieces.pop()
            size = piece.type.components
            if size > room and remaining > column.components:
                piece = p.hold(piece)
                pieces.append(span(p, piece, room, size))
            piece = span(p, piece, 0, min(size, room))
            parts.append(convert(p, piece, column.resized(piece.type.components)))
            room -= piece.type.components
        columns.append(expression(p, loc, column, "construct" if len(parts) > 1 else "convert", parts))
    return expression(p, loc, type, "construct", columns) if isinstance(type, MatrixType) else columns[0]


def _diagonal(p: Parser, loc: Token, type: MatrixType, value: ir.Rvalue, starts: list[ir.Rvalue]) -> ir.Rvalue:
    """The first columns begin with `starts`."""
    zero, rows = number(p, loc, value.type, 0), type.column.components
    columns: list[ir.Rvalue] = []
    for i in range(type.count):
        parts = starts[i : i + 1]
        parts += [value if row == i else zero for row in range(parts[0].type.components if parts else 0, rows)]
        columns.append(expression(p, loc, type.column, "construct", parts) if len(parts) > 1 else parts[0])
    return expression(p, loc, type, "construct", columns)


def _resize_matrix(p: Parser, loc: Token, type: MatrixType, source: ir.Rvalue) -> ir.Rvalue:
    rows = min(type.column.components, source.type.child(0).components)
    starts = [span(p, child(p, loc, source, i), 0, rows) for i in range(min(type.count, source.type.count))]
    return _diagonal(p, loc, type, number(p, loc, type.column.scalar, 1), starts)


def completed(type: Type, model: Type) -> Type:
    """Fills in the sizes that an array leaves open, from those of a value."""
    if isinstance(type, ArrayType) and isinstance(model, ArrayType):
        sized = type if type.count else model
        return types.array(completed(type.element, model.element), sized.count, 0, sized.spec)
    return type


def aggregate(p: Parser, loc: Token, type: Type, parts: list[ir.Rvalue]) -> ir.Rvalue:
    """One part for each child, as in an initializer list."""
    if isinstance(type, ArrayType):
        type = types.array(completed(type.element, parts[0].type), type.count or len(parts), 0, type.spec)
    if types.has_spec_length(type):
        raise p.error(loc, "an array whose size is a specialization constant cannot be given its elements")
    if len(parts) != type.count:
        raise p.error(loc, f"{type} needs {type.count} value{'s' * (type.count != 1)}, not {len(parts)}")
    converted = []
    for i, part in enumerate(parts):
        check_whole(p, part)
        what = f"member '{type.members[i].name}'" if isinstance(type, StructType) else f"an element of {type}"
        converted.append(coerce(p, part, type.child(i), what))
    return expression(p, loc, type, "construct", converted)


def _combine(p: Parser, loc: Token, type: ImageType, arguments: list[ir.Rvalue]) -> ir.Rvalue:
    texture = types.image("texture", type.texel, type.dim, type.is_array, type.is_multisample)
    if [argument.type for argument in arguments] not in ([texture, types.SAMPLER], [texture, SAMPLER_SHADOW]):
        raise p.error(loc, f"{type} is made from a {texture} and a sampler")
    return expression(p, loc, type, "combine", arguments)

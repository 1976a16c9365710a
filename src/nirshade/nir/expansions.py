"""The expansions of opcodes.py that are too long for a row. Most follow the formulas of GLSL.std.450."""

from __future__ import annotations

from nirshade.hints import Final
from nirshade.nir import scalars, types
from nirshade.nir.expr import Expr, fold, matrix, vec

MANTISSA_BITS: Final = {16: 10, 32: 23, 64: 52}
EXPONENT_BIAS: Final = {16: 15, 32: 127, 64: 1023}


def dot(a: Expr, b: Expr) -> Expr:
    return fold("fadd", (a * b).parts())


def length(a: Expr) -> Expr:
    return dot(a, a).op("fsqrt") if a.type.count else a.abs()


def cross(a: Expr, b: Expr) -> Expr:
    return vec([a[i] * b[j] - b[i] * a[j] for i, j in ((1, 2), (2, 0), (0, 1))])


def refract(incident: Expr, normal: Expr, ratio: Expr) -> Expr:
    eta, cosine = ratio.to(incident.type.scalar), dot(normal, incident)
    one = eta.like(1)
    k = one - eta * eta * (one - cosine * cosine)
    return (k < 0).select(0, eta * incident - (eta * cosine + k.op("fsqrt")) * normal)


def smoothstep(low: Expr, high: Expr, x: Expr) -> Expr:
    t = ((x - low) / (high - low)).clamp(0, 1)
    return t * t * (t.like(3) - t * 2)


def copy_sign(magnitude: Expr, sign: Expr) -> Expr:
    """`magnitude` must not be negative."""
    return (magnitude.view("uint") | (sign.view("uint") & (1 << (sign.type.bit_size - 1)))).view("float")


def modf(a: Expr) -> list[Expr]:
    whole = a.op("ftrunc")
    return [copy_sign(a.eq(whole).select(0, (a - whole).abs()), a), whole]


def power_of_two(exponent: Expr, size: int) -> Expr:
    """For an exponent that a normal float of that size can have."""
    return ((exponent + EXPONENT_BIAS[size]).to(types.vector("int", size)) << MANTISSA_BITS[size]).view("float")


def ldexp(a: Expr, exponent: Expr) -> Expr:
    size = a.type.bit_size
    if size < 64:  # a double holds the product exactly, so there is one rounding
        return (a.to(types.DOUBLE) * power_of_two(exponent.to(types.INT64).clamp(-400, 400), 64)).to(a.type.scalar)
    total = exponent.to(types.INT64).clamp(-3000, 3000)
    last = total.clamp(-1000, 1000)  # the largest step comes last, so that only it can round
    middle = (total - last).clamp(-1000, 1000)
    return a * power_of_two(total - last - middle, 64) * power_of_two(middle, 64) * power_of_two(last, 64)


def frexp(a: Expr) -> list[Expr]:
    size = a.type.bit_size
    mantissa, bias = MANTISSA_BITS[size], EXPONENT_BIAS[size]
    is_subnormal = a.abs() < 2.0 ** (1 - bias)
    bits = is_subnormal.select(a * 2.0**mantissa, a).view("uint")
    field = ((bits >> mantissa) & (2 * bias + 1)).to(types.INT)
    exponent = field - is_subnormal.select(field.like(bias - 1 + mantissa), bias - 1)
    fraction = ((bits & ~((2 * bias + 1) << mantissa)) | ((bias - 1) << mantissa)).view("float")
    is_special = a.eq(0) | field.eq(2 * bias + 1)
    return [is_special.select(a, fraction), is_special.select(0, exponent)]


def quantize_to_half(a: Expr) -> Expr:
    # SPIR-V flushes what would be a subnormal half.
    return (a.abs() < 2.0**-14).select(copy_sign(a.like(0), a), a.to(types.HALF).to(a.type.scalar))


def imod(a: Expr, b: Expr) -> Expr:
    remainder = a.op("irem", b)
    return (remainder.ne(0) & ((remainder ^ b) < 0)).select(remainder + b, remainder)


def find_msb(a: Expr) -> Expr:
    return a.constant(types.INT, a.type.bit_size - 1) - a.op("uclz").to(types.INT)


def bitfield_extract(a: Expr, offset: Expr, count: Expr) -> Expr:
    unused = offset.constant(types.UINT, a.type.bit_size) - count.to(types.UINT)
    return count.eq(0).select(0, (a << (unused - offset.to(types.UINT))) >> unused)


def bitfield_insert(base: Expr, field: Expr, offset: Expr, count: Expr) -> Expr:
    ones = base.like(-1) >> (offset.constant(types.UINT, base.type.bit_size) - count.to(types.UINT))
    mask = count.eq(0).select(0, ones << offset)
    return (base & ~mask) | ((field << offset) & mask)


def vector_extract(a: Expr, index: Expr) -> Expr:
    result = a.constant(a.type.scalar, 0)
    for i, part in enumerate(a.parts()):
        result = index.eq(i).select(part, result)
    return result


def vector_insert(a: Expr, value: Expr, index: Expr) -> Expr:
    return vec([index.eq(i).select(value, part) for i, part in enumerate(a.parts())])


def to_normalized(a: Expr, bits: int, is_signed: bool) -> Expr:
    """The integer that stands for a float in a UNORM or SNORM field. NaN gives 0."""
    clamped = a.eq(a).select(a.clamp(-1, 1), 0) if is_signed else a.clamp(0, 1)
    return (clamped * ((1 << (bits - is_signed)) - 1)).op("fround_even").op("f2i32_in_range")


def from_normalized(a: Expr, bits: int, is_signed: bool) -> Expr:
    whole = a.to(types.INT).to(types.FLOAT)
    if bits == 8 and not is_signed:  # for all 256 values this rounds as the division does
        return whole * 3 * (1 / 765)
    quotient = whole / ((1 << (bits - is_signed)) - 1)
    return quotient.max(-1) if is_signed else quotient


def pack_normalized(a: Expr, is_signed: bool) -> Expr:
    bits = 32 // a.type.components
    return to_normalized(a, bits, is_signed).to(types.vector("uint", bits)).bitcast(types.UINT)


def unpack_normalized(a: Expr, count: int, is_signed: bool) -> Expr:
    fields = a.bitcast(types.vector("int" if is_signed else "uint", 32 // count, count))
    return from_normalized(fields, 32 // count, is_signed)


def matrix_times_vector(m: Expr, v: Expr) -> Expr:
    return fold("fadd", [column * v[i] for i, column in enumerate(m.parts())])


def transpose(m: Expr) -> Expr:
    columns = m.parts()
    return matrix([vec([column[row] for column in columns]) for row in range(columns[0].type.components)])


def _minor(cells: list[list[Expr]], column: int, row: int) -> list[list[Expr]]:
    return [line[:row] + line[row + 1 :] for i, line in enumerate(cells) if i != column]


def _determinant(cells: list[list[Expr]]) -> Expr:
    if len(cells) == 1:
        return cells[0][0]
    return fold("fadd", [cell * _cofactor(cells, 0, row) for row, cell in enumerate(cells[0])])


def _cofactor(cells: list[list[Expr]], column: int, row: int) -> Expr:
    minor = _determinant(_minor(cells, column, row))
    return -minor if (column + row) % 2 else minor


def determinant(m: Expr) -> Expr:
    return _determinant([column.parts() for column in m.parts()])


def inverse(m: Expr) -> Expr:
    cells = [column.parts() for column in m.parts()]
    whole, span = _determinant(cells), range(len(cells))
    return matrix([vec([_cofactor(cells, row, column) for row in span]) / whole for column in span])


def integer_dot(a: Expr, b: Expr) -> Expr:
    """Wide enough to be exact, or else to wrap as the widest result would. A scalar stands for its four bytes."""
    a, b = [v if v.type.count else v.bitcast(types.vector(v.type.base, 8, 4)) for v in (a, b)]
    wide = types.vector(a.type.base, 32 if a.type.bit_size == 8 else 64)
    return fold("iadd", (a.to(wide) * b.to(wide)).parts())


def integer_dot_saturated(a: Expr, b: Expr, start: Expr) -> Expr:
    """Only the last addition saturates: SPIR-V leaves any other overflow undefined."""
    product = integer_dot(a, b).to(start.type)
    low, high = scalars.integer_range(start.type.base, start.type.bit_size)
    if low:
        return start.clamp(start.like(low) - product.min(0), start.like(high) - product.max(0)) + product
    return start.min(~product) + product

"""Bounds on a value, from the few instructions that lead to it. They hold for every component of a vector.

Nothing is remembered, so a builder can ask at any time, and nothing is assumed of an operation that drivers may
approximate, beyond its sign.
"""

from __future__ import annotations

import math

from nirshade.hints import Final
from nirshade.nir import scalars, structure
from nirshade.nir.intrinsics import LOAD_DEREF
from nirshade.nir.ir import Constant, Instr, Shader, Value, Variable

_DEPTH: Final = 5
_MOVES: Final = (structure.EXTRACT, structure.SWIZZLE, structure.VEC, structure.INSERT)
_BOUNDED: Final = {*"iadd isub imul imin imax umin umax iclamp uclamp iand ior ixor ushr ishr udiv umod imod".split()}
_ANY_FLOAT: Final = (-math.inf, math.inf, False)


def is_always(shader: Shader, comparison: str, a: Value, b: Value) -> bool:
    """Whether ilt, ige, ult, uge, flt, fge or fgeu is sure to be true. False means only that it is not known."""
    if comparison[0] == "f":
        a_low, a_high, a_is_number = float_range(shader, a)
        b_low, b_high, b_is_number = float_range(shader, b)
        is_ordered = comparison == "fgeu" or (a_is_number and b_is_number)
        return is_ordered and (a_high < b_low if comparison == "flt" else a_low >= b_high)
    base = "int" if comparison[0] == "i" else "uint"
    low, high = integer_range(shader, a, base)
    other_low, other_high = integer_range(shader, b, base)
    return high < other_low if comparison[1] == "l" else low >= other_high


def _choices(instr: Instr) -> list[Value]:
    """The values that it picks its components from, if it does only that."""
    if instr.op.name == "bcsel":
        return instr.srcs[1:]
    return instr.srcs if instr.op in _MOVES and instr.srcs[0].type.components else []


def integer_range(shader: Shader, value: Value, base: str, depth: int = _DEPTH) -> tuple[int, int]:
    """The least and greatest that it can be, with its bits read as an int or a uint."""
    size = value.type.bit_size
    if isinstance(value, Constant) and not value.parts:
        number = scalars.signed(value.bits, size) if base == "int" else value.bits
        return number, number
    if isinstance(value, Constant):
        numbers = [scalars.signed(part.bits, size) if base == "int" else part.bits for part in value.parts]
        return min(numbers), max(numbers)
    least, most = scalars.integer_range(base, size)
    exact = _unwrapped(shader, value, base, depth - 1) if depth and isinstance(value, Instr) else None
    if exact is not None:
        wraps = (exact[0] - least) >> size
        if wraps == (exact[1] - least) >> size:
            return exact[0] - (wraps << size), exact[1] - (wraps << size)
    return least, most


def _unwrapped(shader: Shader, instr: Instr, base: str, depth: int) -> tuple[int, int] | None:
    """Bounds that hold modulo two to the bit size."""
    name, srcs = instr.op.name, instr.srcs
    if instr.op is LOAD_DEREF:
        return _local_id_range(shader, srcs[0])
    if instr.op.kind != "alu" or not srcs:
        return None
    ranges = [integer_range(shader, src, base, depth) for src in _choices(instr)]
    if ranges:
        return min([low for low, _ in ranges]), max([high for _, high in ranges])
    if not srcs[0].type.is_integer:
        return None
    if name == "bitcast":
        return integer_range(shader, srcs[0], base, depth) if srcs[0].type.bit_size == instr.type.bit_size else None
    if name.startswith(("i2i", "u2u")):
        return integer_range(shader, srcs[0], instr.op.sources[0].base, depth)
    if name == "bit_count":
        return 0, srcs[0].type.bit_size
    if name not in _BOUNDED:
        return None
    base = base if name in ("iadd", "isub", "imul") else instr.op.sources[0].base
    (a, b), (c, d) = integer_range(shader, srcs[0], base, depth), integer_range(shader, srcs[1], base, depth)
    if name == "iadd":
        return a + c, b + d
    if name == "isub":
        return a - d, b - c
    if name == "imul":
        return min(a * c, a * d, b * c, b * d), max(a * c, a * d, b * c, b * d)
    if name.endswith("min"):
        return min(a, c), min(b, d)
    if name.endswith("max"):
        return max(a, c), max(b, d)
    if name.endswith("clamp"):  # which is undefined if its bounds cross
        e, f = integer_range(shader, srcs[2], base, depth)
        return (min(max(a, c), e), min(max(b, d), f)) if d <= e else None
    if name == "iand":
        return 0, min(b, d)
    if name == "ior" or name == "ixor":
        return 0, (1 << max(b, d).bit_length()) - 1
    if name.endswith("shr"):
        is_defined = c >= 0 and d < instr.type.bit_size
        return (min(a >> c, a >> d), max(b >> c, b >> d)) if is_defined else None
    if c <= 0:  # a division by zero may give anything
        return None
    return (a // d, b // c) if name == "udiv" else (0, d - 1)


def _local_id_range(shader: Shader, pointer: Value) -> tuple[int, int] | None:
    builtin = pointer.qualifiers.text("builtin") if isinstance(pointer, Variable) else ""
    if builtin not in ("LocalInvocationId", "LocalInvocationIndex") or len(shader.entry_points) != 1:
        return None
    size = [extent.bits for extent in shader.entry_points[0].workgroup_size if isinstance(extent, Constant)]
    return (0, (max(size) if builtin == "LocalInvocationId" else math.prod(size)) - 1) if len(size) == 3 else None


def float_range(shader: Shader, value: Value, depth: int = _DEPTH) -> tuple[float, float, bool]:
    """The least and greatest that it can be unless it is NaN, and whether it is sure not to be NaN."""
    if isinstance(value, Constant):
        numbers = [float(part.number) for part in value.components]
        is_plain = all([not number or abs(number) > 1e-4 for number in numbers])  # no NaN, and nothing to flush
        return (min(numbers), max(numbers), True) if is_plain else _ANY_FLOAT
    if not depth or not isinstance(value, Instr) or value.op.kind != "alu":
        return _ANY_FLOAT
    name, srcs = value.op.name, value.srcs
    ranges = [float_range(shader, src, depth - 1) for src in _choices(value)]
    if ranges:
        return min([r[0] for r in ranges]), max([r[1] for r in ranges]), all([r[2] for r in ranges])
    if name in ("fsqrt", "flength", "fdistance") or (name in ("fmul", "fdot") and srcs[0] is srcs[1]):
        return 0.0, math.inf, False
    if name in ("u2f32", "i2f32"):
        least, most = integer_range(shader, srcs[0], value.op.sources[0].base, depth - 1)
        is_exact = least >= -1 << 24 and most <= 1 << 24
        return (float(least), float(most), True) if is_exact else (-math.inf if least < 0 else 0.0, math.inf, True)
    if name == "fneg" or name == "fabs":
        low, high, is_number = float_range(shader, srcs[0], depth - 1)
        return (-high, -low, is_number) if name == "fneg" else (max(0.0, low, -high), max(-low, high), is_number)
    if name not in ("fmin", "fmax", "fclamp"):
        return _ANY_FLOAT
    ranges = [float_range(shader, src, depth - 1) for src in srcs]
    if name == "fclamp":
        is_defined = ranges[1][1] <= ranges[2][0] and ranges[1][2] and ranges[2][2]
        return _least(_greatest(ranges[0], ranges[1]), ranges[2]) if is_defined else _ANY_FLOAT
    return _least(ranges[0], ranges[1]) if name == "fmin" else _greatest(ranges[0], ranges[1])


def _least(a: tuple[float, float, bool], b: tuple[float, float, bool]) -> tuple[float, float, bool]:
    """A side that may be NaN gives way to the other, and so sets no bound."""
    return min(a[0], b[0]), min([side[1] for side in (a, b) if side[2]], default=max(a[1], b[1])), a[2] or b[2]


def _greatest(a: tuple[float, float, bool], b: tuple[float, float, bool]) -> tuple[float, float, bool]:
    low, high, is_number = _least((-a[1], -a[0], a[2]), (-b[1], -b[0], b[2]))
    return -high, -low, is_number

"""Approximations of the transcendental functions for 32-bit floats, as NIR, so that they run in every lane at once.

The coefficients are minimax fits on the reduced range, lowest power first. All are well within Vulkan's precision
table; docs/support.md has the bounds that the tests hold them to.
"""

from __future__ import annotations

import math
from collections.abc import Callable
from typing import Final

from nirshade.nir import types
from nirshade.nir.expansions import copy_sign
from nirshade.nir.expr import Expr
from nirshade.nir.ir import Constant

_LOG2_E: Final = 1 / math.log(2)
_LARGEST: Final = (2 - 2**-23) * 2.0**127
_EXP2: Final = (1, 0.693147182, 0.240226477, 0.0555033237, 0.00961843692, 0.00133988739, 0.00015353359)
# (log(1 + f) - f) / f^2
_LOG: Final = (
    -0.499999881, 0.333333254, -0.250015825, 0.200019762, -0.166090786,
    0.141817793, -0.132429734, 0.129046872, -0.0762211233,
)  # fmt: skip
# In x^2. The odd functions are x + x^3 times theirs.
_SIN: Final = (-0.166666582, 0.00833304971, -0.000198083115, 2.60279103e-06)
_TANH: Final = (-0.333332837, 0.133314908, -0.0537435003, 0.0206505898, -0.00571704749)
_ATAN: Final = (
    -0.333331674, 0.199941367, -0.142142087, 0.106789403, -0.0758057833, 0.0435535461, -0.0165811908, 0.00297459238,
)  # fmt: skip
_SINH: Final = tuple(1 / math.factorial(n) for n in (3, 5, 7, 9))


def _leading_parts(number: float, count: int) -> list[float]:
    """Parts that add up to the number. All but the last are so short that multiplying them by a count is exact."""
    parts = []
    for _ in range(count - 1):
        fraction, exponent = math.frexp(number)
        parts.append(math.ldexp(round(fraction * 2048), exponent - 11))
        number -= parts[-1]
    return [*parts, number]


def _nearest(x: Expr, bias: int = 0) -> tuple[Expr, Expr]:
    """The nearest whole number, and an integer whose low 22 bits are that plus the bias. The addition rounds."""
    shifted = x + (1.5 * 2**23 + bias)
    return shifted - (1.5 * 2**23 + bias), shifted.view("int")


def _reduce(x: Expr, periods: Expr, period: float, parts: int) -> Expr:
    """Takes that many periods away without losing the low bits (Cody and Waite)."""
    for part in _leading_parts(period, parts):
        x -= periods * part
    return x


def _polynomial(x: Expr, coefficients: tuple[float, ...]) -> Expr:
    result = x.like(coefficients[-1])
    for coefficient in coefficients[-2::-1]:
        result = result * x + coefficient
    return result


def _odd(x: Expr, coefficients: tuple[float, ...]) -> Expr:
    return x * (x * x) * _polynomial(x * x, coefficients) + x


def _limit(x: Expr, low: float, high: float) -> Expr:
    """A clamp that lets NaN through."""
    x = (x < low).select(low, x)
    return (x > high).select(high, x)


def _scaled_exp2(fraction: Expr, exponent: Expr) -> Expr:
    """In two steps, to reach infinity and the subnormals. So the exponent must have twice the bias.

    At -254 both factors are zero. That spares pow(0, y) and its like an underflow, which many CPUs take slowly.
    """
    half = exponent >> 1 << 23
    return _polynomial(fraction, _EXP2) * half.view("float") * ((exponent << 23) - half).view("float")


def exp2(x: Expr) -> Expr:
    x = _limit(x, -254, 160)
    whole, exponent = _nearest(x, 254)
    return _scaled_exp2(x - whole, exponent)


def exp(x: Expr) -> Expr:
    x = _limit(x, -176, 110)
    whole, exponent = _nearest(x * _LOG2_E, 254)
    return _scaled_exp2(_reduce(x, whole, math.log(2), 2) * _LOG2_E, exponent)


def _logarithm(x: Expr, per_doubling: float, per_e: float) -> Expr:
    is_subnormal = x < 2.0**-126
    # Measured from the bits of sqrt(1/2), the exponent rounds so that the mantissa is near 1.
    shifted = is_subnormal.select(x * 2.0**24, x).view("int") - 0x3F3504F3
    exponent = (shifted >> 23).to(types.FLOAT) - is_subnormal.select(x.like(24), 0)
    f = ((shifted & 0x7FFFFF) + 0x3F3504F3).view("float") - 1
    result = (f * f * _polynomial(f, _LOG) + f) * per_e + exponent * per_doubling
    beyond = x - _LARGEST  # below any logarithm, unless x is infinite or NaN
    result = x.eq(0).select(-math.inf, (result > beyond).select(result, beyond))
    return (result.view("int") | (x < 0).select(-1, shifted.like(0))).view("float")


def log2(x: Expr) -> Expr:
    return _logarithm(x, 1, _LOG2_E)


def log(x: Expr) -> Expr:
    return _logarithm(x, math.log(2), 1)


def power(x: Expr, y: Expr) -> Expr:
    number = y.value.number if isinstance(y.value, Constant) else 0
    if number in range(1, 65):
        result = x
        for bit in f"{int(number):b}"[1:]:
            result = result * result * x if bit == "1" else result * result
        return result
    if number in (0.25, 0.5):
        return power(x.op("fsqrt"), y.like(2 * number))
    if number in (1.5, 2.5, 3.5):
        return power(x, y.like(number - 0.5)) * x.op("fsqrt")
    return y.eq(0).select(1, exp2(y * log2(x)))


def _sine(x: Expr, half_turns: float) -> Expr:
    """Of x plus that many times pi."""
    whole, count = _nearest(x * (1 / math.pi) + half_turns)
    value = _odd(_reduce(x, whole - half_turns, math.pi, 3), _SIN)
    # Far out the reduction is lost, but the result must still be a sine.
    return (_limit(value, -1, 1).view("int") ^ count << 31).view("float")


def atan2(y: Expr, x: Expr) -> Expr:
    across, up = x.abs(), y.abs()
    is_steep = up > across
    ratio = is_steep.select(across, up) / is_steep.select(up, across)
    angle = _odd(across.eq(up).select(across.eq(0).select(0, x.like(1)), ratio), _ATAN)  # 0/0 and inf/inf
    angle = is_steep.select(x.like(math.pi / 2) - angle, angle)
    return copy_sign((x.view("int") < 0).select(x.like(math.pi) - angle, angle), y)


def _cosine_from(sine: Expr) -> Expr:
    one = sine.like(1)
    return ((one - sine) * (one + sine)).op("fsqrt")


def _half_exp_and_inverse(x: Expr) -> tuple[Expr, Expr]:
    root = exp(x.abs() * 0.5)  # e^x / 2 can be finite where e^x is not
    return root * 0.5 * root, x.like(0.5) / root / root


def sinh(x: Expr) -> Expr:
    large, small = _half_exp_and_inverse(x)
    return (x.abs() < 1).select(_odd(x, _SINH), copy_sign(large - small, x))


def cosh(x: Expr) -> Expr:
    large, small = _half_exp_and_inverse(x)
    return large + small


def tanh(x: Expr) -> Expr:
    far = x.like(1) - x.like(2) / (exp(x.abs() * 2) + 1)
    return (x.abs() < 0.625).select(_odd(x, _TANH), copy_sign(far, x))


def _log1p(x: Expr) -> Expr:
    total = x + 1
    return total.eq(1).select(x, log(total) * x.eq(math.inf).select(1, x / (total - 1)))


def asinh(x: Expr) -> Expr:
    size = x.abs()
    near = _log1p(size + x * x / ((x * x + 1).op("fsqrt") + 1))
    return copy_sign((size > 4096).select(log(size) + math.log(2), near).abs(), x)


def acosh(x: Expr) -> Expr:
    above = x - 1
    near = _log1p(above + (above * (x + 1)).op("fsqrt"))
    return (x > 4096).select(log(x) + math.log(2), (x < 1).select(math.nan, near))


APPROXIMATIONS: Final[dict[str, Callable[..., Expr]]] = {
    "fexp2": exp2,
    "fexp": exp,
    "flog2": log2,
    "flog": log,
    "fpow": power,
    "fsin": lambda x: _sine(x, 0),
    "fcos": lambda x: _sine(x, 0.5),
    "ftan": lambda x: _sine(x, 0) / _sine(x, 0.5),
    "fatan2": atan2,
    "fatan": lambda x: atan2(x, x.like(1)),
    "fasin": lambda x: atan2(x, _cosine_from(x)),
    "facos": lambda x: atan2(_cosine_from(x), x),
    "fsinh": sinh,
    "fcosh": cosh,
    "ftanh": tanh,
    "fasinh": asinh,
    "facosh": acosh,
    "fatanh": lambda x: copy_sign((_log1p(x.abs() * 2 / (x.like(1) - x.abs())) * 0.5).abs(), x),
}

"""Conversions of 16-bit floats that a CPU may lack. LLVM would call a runtime library that may not be loaded."""

from __future__ import annotations

from nirshade.nir import types
from nirshade.nir.expr import Expr

_REBIAS = (127 - 15) << 23


def half_to_float(half: Expr) -> Expr:
    bits = half.view("uint").to(types.UINT)
    magnitude = bits & 0x7FFF
    subnormal = (magnitude.view("int").to(types.FLOAT) * 2.0**-24).view("uint")
    normal = (magnitude << 13) + (magnitude >= 0x7C00).select(bits.like(2 * _REBIAS), _REBIAS)
    return ((magnitude < 0x400).select(subnormal, normal) | (bits & 0x8000) << 16).view("float")


def float_to_half(number: Expr) -> Expr:
    size = number.abs()
    bits = size.view("uint")
    subnormal = (size * 2.0**24).op("fround_even").op("f2i32_in_range").view("uint")
    normal = (bits - _REBIAS + 0xFFF + (bits >> 13 & 1)) >> 13  # to nearest, ties to even
    magnitude = number.ne(number).select(0x7E00, (size < 2.0**-14).select(subnormal, normal.min(0x7C00)))
    return (magnitude | number.view("uint") >> 16 & 0x8000).to(types.vector("uint", 16)).view("float")


def double_to_half(number: Expr) -> Expr:
    """Through a float that is rounded to odd, so that rounding twice does no harm."""
    nearest = number.to(types.FLOAT)
    back, bits = nearest.to(types.DOUBLE), nearest.view("uint")
    truncated = (back.abs() > number.abs()).select(bits - 1, bits)
    return back.op("fneo", number).select(truncated | 1, bits).view("float").to(types.HALF)

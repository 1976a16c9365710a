"""Between a scalar's bits, which is how constants hold it, and the Python number that they stand for."""

from __future__ import annotations

import math
import struct

from nirshade.hints import Final

_FLOAT_CODES: Final = {16: "<e", 32: "<f", 64: "<d"}


def signed(bits: int, size: int) -> int:
    return bits - (1 << size) if bits >> (size - 1) else bits


def decode(bits: int, base: str, size: int) -> int | float:
    if base == "float":
        number: float = struct.unpack(_FLOAT_CODES[size], bits.to_bytes(size // 8, "little"))[0]
        return number
    return signed(bits, size) if base == "int" else bits


def encode(number: int | float, base: str, size: int) -> int:
    """Integers wrap, and floats round to nearest even."""
    if base != "float":
        return int(number) & ((1 << size) - 1)
    try:
        wide = ratio_to_double(number, 1, size) if isinstance(number, int) else number
        packed = struct.pack(_FLOAT_CODES[size], wide)
    except OverflowError:
        packed = struct.pack(_FLOAT_CODES[size], math.inf if number > 0 else -math.inf)
    return int.from_bytes(packed, "little")


def ratio_to_double(numerator: int, denominator: int, size: int) -> float:
    """A double that rounds to the same `size`-bit float as the exact ratio; the denominator is a power of two."""
    excess = abs(numerator).bit_length() - 53
    if size < 64 and excess > 0:
        # Rounding to odd first keeps the second rounding from seeing a tie that was not there.
        kept = numerator >> excess
        numerator = (kept | (kept << excess != numerator)) << excess
    return numerator / denominator


def integer_range(base: str, size: int) -> tuple[int, int]:
    """The least and the greatest value."""
    return (-(1 << (size - 1)), (1 << (size - 1)) - 1) if base == "int" else (0, (1 << size) - 1)

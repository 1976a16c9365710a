"""What all kinds of bound resource have in common."""

from __future__ import annotations

from typing import Any, TypeAlias

import numpy as np

from nirshade.cpu.abi import Slot
from nirshade.errors import ResourceError

Array: TypeAlias = "np.ndarray[Any, Any]"


class Bound:
    """One descriptor: what the code depends on, the words that the kernel reads, and the memory that they point to."""

    def __init__(self, slot: Slot, array: Array | None = None, words: list[int] | None = None) -> None:
        self.slot = slot
        self.array = array
        self.start = array.ctypes.data if array is not None else 0
        self.end = self.start + (array.nbytes if array is not None else 0)
        self.words = [self.start, *(words or [0])]

    @property
    def starts(self) -> list[int]:
        """Of each array that it points to."""
        return [] if self.array is None else [self.start]

    def overlaps(self, other: Bound) -> bool:
        return self.start < other.end and other.start < self.end


def view(value: Any, name: str, wanted: str) -> Array:
    """Any object with the buffer protocol as an array, without a copy."""
    if isinstance(value, np.ndarray):
        return value
    if isinstance(value, np.void):
        return np.asarray(value)
    try:
        return np.asarray(memoryview(value))
    except (TypeError, ValueError):
        raise ResourceError(f"{name} needs {wanted}, not {type(value).__name__}") from None


def check_memory(array: Array, name: str, is_written: bool, alignment: int) -> None:
    if not array.flags.c_contiguous:
        raise ResourceError(f"{name} needs a C-contiguous array; numpy.ascontiguousarray makes a copy that is")
    if is_written and not array.flags.writeable:
        raise ResourceError(f"{name} is read-only, but the shader writes to it; it needs a writable array")
    if array.dtype.hasobject:
        raise ResourceError(f"{name} holds Python objects; it needs numbers")
    if array.size and array.ctypes.data % alignment:
        raise ResourceError(f"{name} is misaligned; it needs an address that is a multiple of {alignment}")

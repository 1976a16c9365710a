"""Carries values out of a shader as 32-bit words, and shows them."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any

import numpy as np

from nirshade.cpu.lower_large_arrays import scalar_count
from nirshade.graphics import varyings
from nirshade.nir import structure, types
from nirshade.nir.expr import Expr
from nirshade.nir.types import ReferenceType, StructType, Type
from nirshade.runtime.dtypes import field_names, scalar_dtype

LARGEST = 64  # scalars in a value that is worth recording


def is_small(type: Type) -> bool:
    return 0 < scalar_count(type) <= LARGEST or isinstance(type, ReferenceType)


def vectors_of(value: Expr) -> list[Expr]:
    """The scalars and vectors in it, at any depth."""
    if isinstance(value.type, ReferenceType):
        return [Expr(value.b, value.b.emit(structure.DEREF_CAST, types.UINT64, [value.value]))]
    return [value] if value.type.components else [leaf for part in value.parts() for leaf in vectors_of(part)]


def to_words(*values: Expr) -> list[Expr]:
    """Their bits, whatever their types."""
    vectors = [vector for value in values for vector in vectors_of(value)]
    bits = [vector.to(types.UINT) if vector.type.base == "bool" else vector.view("uint") for vector in vectors]
    return [word for vector in bits for word in varyings.to_words(vector)]


def from_words(type: Type, words: Iterator[int]) -> Any:
    """A NumPy scalar or array, a dict for a struct, or a list for an array of those."""
    type = types.UINT64 if isinstance(type, ReferenceType) else type
    if isinstance(type, StructType):
        return {name: from_words(type.child(i), words) for i, name in enumerate(field_names(type))}
    if type.count:
        parts = [from_words(type.child(0), words) for _ in range(type.count)]
        return parts if isinstance(types.without_arrays(type), StructType) else np.array(parts)
    if type.base == "bool":
        return np.bool_(next(words))
    bits = next(words) | (next(words) << 32 if type.bit_size == 64 else 0)
    return np.frombuffer(bits.to_bytes(8, "little"), scalar_dtype(type))[0]


def show(value: Any) -> str:
    if isinstance(value, dict):
        return "{" + ", ".join(f"{name}: {show(part)}" for name, part in value.items()) + "}"
    if isinstance(value, (list, tuple, np.ndarray)):
        return "(" + ", ".join(map(show, value)) + ")"
    if value is Ellipsis:
        return "..."
    return str(value).lower() if isinstance(value, np.bool_) else str(value)

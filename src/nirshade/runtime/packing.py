"""Lays plain Python values out as a block's bytes."""

from __future__ import annotations

import contextlib
import struct
from collections.abc import Callable, Mapping
from typing import Any

import numpy as np

from nirshade.errors import ResourceError
from nirshade.nir import types
from nirshade.nir.layout import Layout
from nirshade.nir.types import ReferenceType, StructType, Type
from nirshade.runtime.dtypes import field_names, scalar_dtype

Refer = Callable[[Type, Any, str], int]
_FORMATS = {type: struct.Struct(f"{type.components}{scalar_dtype(type).char}") for type in types.VECTORS.values()}


def pack(
    layout: Layout, value: Any, name: str, optional: frozenset[int] = frozenset(), refer: Refer | None = None
) -> np.ndarray[Any, Any]:
    """The `optional` members, by number, are zero if they are not given.

    `refer` gets the type, the value and the name of each reference that is given as an array, and returns its address.
    """
    writer = _Writer(layout.size, refer)
    writer.write(layout, 0, value, name, optional)
    return np.frombuffer(writer.data, np.uint8)


def _items(value: Any, name: str, layout: Layout) -> list[Any]:
    if (
        isinstance(value, (str, Mapping))
        or not hasattr(value, "__len__")
        or len(value) != (layout.type.count or len(value))
    ):
        raise ResourceError(
            f"{name} is {layout.type}, so it needs {layout.type.count or 'a list of'} values, not {value!r}"
        )
    return list(value)


class _Writer:
    def __init__(self, size: int, refer: Refer | None) -> None:
        self.data = bytearray(size)
        self.refer = refer

    def write(self, layout: Layout, offset: int, value: Any, name: str, optional: frozenset[int] = frozenset()) -> None:
        type = layout.type
        if type.components:
            self.vector(layout, offset, value, name)
        elif isinstance(type, ReferenceType):
            if self.refer is not None and not isinstance(value, (int, np.integer)):
                value = 0 if value is None else self.refer(type, value, name)
            self.numbers(layout, offset, value, name)
        elif isinstance(type, StructType):
            members = field_names(type)
            given = self.members(layout, members, value, name)
            for i, member in enumerate(members):
                if member in given:
                    self.write(layout.child(i), offset + layout.offset(i), given[member], f"{name}.{member}")
                elif i not in optional:
                    raise ResourceError(f"{name}.{member} is missing; it is {type.child(i)}")
        elif isinstance(types.without_arrays(type), (StructType, ReferenceType)):
            for i, item in enumerate(_items(value, name, layout)):
                self.reserve(offset + layout.stride * (i + 1))
                self.write(layout.child(0), offset + layout.offset(i), item, f"{name}[{i}]")
        else:
            self.numbers(layout, offset, value, name)

    def reserve(self, size: int) -> None:
        self.data.extend(bytes(max(size - len(self.data), 0)))

    def members(self, layout: Layout, members: list[str], value: Any, name: str) -> Mapping[str, Any]:
        if getattr(getattr(value, "dtype", None), "names", None):
            value = {field: value[field] for field in value.dtype.names}
        if not isinstance(value, Mapping):
            return (
                {members[0]: value}
                if len(members) == 1
                else dict(zip(members, _items(value, name, layout), strict=True))
            )
        for key in value:
            if key not in members:
                raise ResourceError(f"{name} has no member {key!r}; it has {', '.join(members)}")
        return value

    def vector(self, layout: Layout, offset: int, value: Any, name: str) -> None:
        """Python's own numbers need no NumPy, which is several times slower at this. It has the last word."""
        if layout.size == _FORMATS[layout.type].size and isinstance(value, (int, float, tuple, list)):
            with contextlib.suppress(struct.error, OverflowError, TypeError):
                parts = value if isinstance(value, (tuple, list)) else (value,)
                return _FORMATS[layout.type].pack_into(self.data, offset, *parts)
        return self.numbers(layout, offset, value, name)

    def numbers(self, layout: Layout, offset: int, value: Any, name: str) -> None:
        """Scalars, vectors, matrices as lists of columns, and arrays of these, nested or flat."""
        type, shape, strides = layout.type, [], []
        while layout.children:
            shape.append(layout.type.count or -1)
            strides.append(layout.stride)
            layout = layout.child(0)
        dtype = scalar_dtype(layout.type)
        try:
            given = np.asarray(value)
            is_number = given.dtype.kind in "biuf"
            if given.dtype.kind == "f" and dtype.kind != "f":  # NumPy rounds a list that needs both int64 and uint64
                given = np.asarray(value, object)
            numbers = given.reshape(shape)
            with np.errstate(all="ignore"):
                converted = numbers.astype(dtype)
        except (TypeError, ValueError, OverflowError):
            raise ResourceError(f"{name} is {type}, which cannot be {value!r}") from None
        is_shaped = given.ndim <= 1 or given.shape == numbers.shape
        if not is_number or not is_shaped or (dtype.kind != "f" and (converted != numbers).any()):
            raise ResourceError(f"{name} is {type}, which cannot be {value!r}")
        if shape and shape[0] < 0:
            self.reserve(offset + strides[0] * len(numbers))
        if numbers.size:
            np.ndarray(numbers.shape, dtype, self.data, offset, strides)[...] = converted

"""Between Python's values and the arrays that a wrapped function reads and writes.

An array's last axes hold one value, and those before them are the batch, which is broadcast.
"""

from __future__ import annotations

import functools
from collections.abc import Callable, Mapping
from typing import Any

import numpy as np

from nirshade.errors import UsageError
from nirshade.nir import types
from nirshade.nir.layout import Layout, round_up
from nirshade.nir.types import ArrayType, Member, ReferenceType, StructType, Type
from nirshade.runtime.bound import Array
from nirshade.runtime.dtypes import DType, field_names, layout_dtype, value_shape

# For choosing an overload: the kinds of dtype that each kind of parameter takes, best first.
_CONVERTS = {"f": "fbiu", "i": "iub", "u": "uib", "b": "b", "V": "V"}


@functools.cache
def plain_type(type: Type, widens: bool = False) -> Type:
    """Without explicit offsets and strides, so that it lies in memory as NumPy would have it. Maybe with doubles."""
    if isinstance(type, StructType):
        return types.struct(type.name, [Member(m.name, plain_type(m.type, widens)) for m in type.members])
    if isinstance(type, ArrayType):
        return types.array(plain_type(type.element, widens), type.count)
    if isinstance(type, types.MatrixType):
        return types.matrix(plain_type(type.column, widens), type.count)
    return type.rebased("float", 64) if widens and type.base == "float" else type


@functools.cache
def stored_dtype(type: Type) -> DType:
    layout = Layout(type)
    return layout_dtype(layout, 0, round_up(layout.size, layout.alignment))


def batch_shape(array: Array, type: Type) -> tuple[int, ...]:
    return tuple(array.shape[: array.ndim - len(value_shape(type)[0])])


def mismatch(type: Type, value: Any) -> tuple[int, int] | None:
    """How badly a value suits a type, or None if not at all. A type that takes more of its axes suits it better."""
    if type.is_opaque:
        return None if isinstance(value, (int, float, Mapping)) else (0, 0)
    shape, item = value_shape(type)
    try:
        value = with_addresses(type, value, "", lambda *_: 0)
        given = to_array(type, value, "") if isinstance(item, StructType) else np.asarray(value)
    except ValueError:
        return None
    kind, own = given.dtype.kind, "u" if isinstance(item, ReferenceType) else item.base[:1] or "V"
    if not _ends_in(given, shape) or kind not in _CONVERTS[own]:
        return None
    is_exact = kind == "V" or (hasattr(value, "dtype") and given.dtype == stored_dtype(item))
    return -len(shape), 0 if is_exact else 1 + (item.bit_size not in (1, 32)) + 2 * _CONVERTS[own].index(kind)


def _ends_in(array: Array, shape: tuple[int, ...]) -> bool:
    return bool(array.shape[max(array.ndim - len(shape), 0) :] == shape)


@functools.cache
def _has_references(type: Type) -> bool:
    item = types.without_arrays(type)
    members = item.members if isinstance(item, StructType) else []
    return isinstance(item, ReferenceType) or any(_has_references(member.type) for member in members)


def with_addresses(type: Type, value: Any, name: str, refer: Callable[[Type, Any, str], int]) -> Any:
    """As in a dispatch, an array for a reference is what it refers to. `refer` is as for `pack`."""
    if not _has_references(type):
        return value
    item = types.without_arrays(type)
    if isinstance(value, (list, tuple)):
        return [with_addresses(item, one, f"{name}[{i}]", refer) for i, one in enumerate(value)]
    if isinstance(item, StructType):
        if not isinstance(value, Mapping):
            return value
        members = {key: item.child(i) for i, key in enumerate(field_names(item))}
        return {
            key: with_addresses(members[key], one, f"{name}.{key}", refer) if key in members else one
            for key, one in value.items()
        }
    if value is None or isinstance(value, (int, np.integer)):
        return int(value or 0)
    if getattr(value, "dtype", None) == np.uint64:
        raise UsageError(
            f"{name} is a reference, so an array of uint64 could be addresses or what it refers to; "
            "give the first as a list, and the second as a structured array or as bytes"
        )
    return refer(item, value, name)


def to_array(type: Type, value: Any, name: str) -> Array:
    """A struct is a dict or a structured array, whose members are broadcast together, or a list of dicts."""
    shape, item = value_shape(type)
    array = _records(item, value, name) if isinstance(item, StructType) else _numbers(item, value, name)
    if not _ends_in(array, shape):
        wanted = ", ".join(map(str, shape))
        raise UsageError(f"{name} is {type}, so it needs the shape (..., {wanted}), not {array.shape}")
    return array


def _numbers(scalar: Type, value: Any, name: str) -> Array:
    try:
        given = np.asarray(value)
    except ValueError:
        given = np.asarray(None)
    if given.dtype.kind not in "biuf":
        raise UsageError(f"{name} needs numbers in a regular shape, not {type(value).__name__}")
    with np.errstate(all="ignore"):
        array = (given != 0 if scalar.base == "bool" else given).astype(stored_dtype(scalar), "C", copy=False)
    if scalar.base != "float" and array is not given and (array != given).any():
        raise UsageError(f"{name} is made of {scalar}, which cannot be {given[array != given].flat[0]}")
    return np.asarray(array)


def _records(struct: StructType, value: Any, name: str) -> Array:
    names = field_names(struct)
    if isinstance(value, (list, tuple)) and value:
        items = [_records(struct, item, f"{name}[{i}]") for i, item in enumerate(value)]
        inner = common_shape({f"{name}[{i}]": item.shape for i, item in enumerate(items)})
        stacked = np.stack([np.broadcast_to(item, inner) for item in items], dtype=stored_dtype(struct))
        return np.moveaxis(stacked, 0, -1) if isinstance(value[0], Mapping) else stacked
    given = list(value) if isinstance(value, Mapping) else getattr(getattr(value, "dtype", None), "names", None)
    if given is None or not set(names) <= set(given) or (isinstance(value, Mapping) and len(given) > len(names)):
        raise UsageError(f"{name} is {struct}, so it needs a dict or a structured array with {', '.join(names)}")
    members = {key: to_array(struct.child(i), value[key], f"{name}.{key}") for i, key in enumerate(names)}
    shapes = {f"{name}.{key}": batch_shape(members[key], struct.child(i)) for i, key in enumerate(names)}
    records = np.zeros(common_shape(shapes), stored_dtype(struct))
    for key, member in members.items():
        records[key] = member
    return records


def common_shape(shapes: dict[str, tuple[int, ...]]) -> tuple[int, ...]:
    try:
        return np.broadcast_shapes(*shapes.values())
    except ValueError:
        listed = ", ".join(f"{name} has {shape}" for name, shape in shapes.items() if shape)
        raise UsageError(f"the batches cannot be broadcast together: {listed}") from None


def as_bytes(array: Array) -> Array:
    return np.require(array, requirements=["C", "A"]).reshape(-1).view(np.uint8)


def _shown_dtype(type: Type) -> DType:
    item = value_shape(type)[1]
    if isinstance(item, StructType):
        fields = zip(field_names(item), item.members, strict=True)
        return np.dtype([(name, _shown_dtype(member.type), value_shape(member.type)[0]) for name, member in fields])
    return np.dtype(bool) if item.base == "bool" else stored_dtype(item)


def to_result(type: Type, array: Array) -> Any:
    """Booleans become NumPy's, and one scalar stops being an array."""
    return array.astype(_shown_dtype(type), copy=False)[()]

"""Checks what is given for a uniform, storage or push block."""

from __future__ import annotations

import math
from collections.abc import Mapping
from typing import Any

from nirshade.cpu.abi import HUGE, Slot
from nirshade.errors import ResourceError
from nirshade.nir import modes
from nirshade.nir.types import Type
from nirshade.runtime.bound import Array, Bound, check_memory, view
from nirshade.runtime.dtypes import block_mismatch, value_shape
from nirshade.runtime.interface import Resource
from nirshade.runtime.packing import pack

_SMALL, _HUGE = Slot(1), Slot(1, is_huge=True)


class Packed(Bound):
    """Made from plain values. `referred` has the arrays that were given for its references."""

    referred: list[Bound]


def bind_buffer(resource: Resource, value: Any) -> Bound:
    if isinstance(value, (Mapping, list, tuple, int, float)) or resource.variable.mode is modes.UNIFORM:
        return _pack(resource, value)
    array = view(value, resource.label, "an array, bytes or plain values")
    check_memory(array, resource.label, resource.is_written, resource.layout.alignment)
    _check_dtype(resource, array)
    _check_size(resource, array)
    return Bound(_HUGE if array.nbytes >= HUGE else _SMALL, array, [array.nbytes])


def bind_referent(referent: Resource, target: Any, name: str) -> Bound:
    """An array that is given as the value of a reference."""
    array = view(target, name, "an array, an address or None")
    check_memory(array, name, referent.is_written, referent.layout.alignment)
    is_one_of_many = array.dtype.names and referent.layout.last_array()[0] is None
    _check_dtype(referent, array.reshape(-1)[:1] if is_one_of_many else array)
    return Bound(_SMALL, array)


def _pack(resource: Resource, value: Any) -> Bound:
    if resource.is_written:
        message = f"{resource.label} is written by the shader, so it needs an array, not {type(value).__name__}"
        raise ResourceError(message)
    referred: list[Bound] = []

    def refer(reference: Type, target: Any, name: str) -> int:
        referred.append(bind_referent(resource.referents[reference], target, name))
        return referred[-1].start

    array = pack(resource.layout, value, resource.name, resource.unused_members, refer)
    _check_size(resource, array)
    packed = Packed(_HUGE if array.nbytes >= HUGE else _SMALL, array, [array.nbytes])
    packed.referred = referred
    return packed


def _check_size(resource: Resource, array: Array) -> None:
    if array.nbytes < resource.least_bytes:
        raise ResourceError(f"{resource.label} needs at least {resource.least_bytes} bytes, not {array.nbytes}")


def _check_dtype(resource: Resource, array: Array) -> None:
    dtype = array.dtype
    if dtype.names is not None:
        key = (dtype, array.size == 1)
        if key not in resource.accepted_records:
            problems = [block_mismatch(dtype, array.size, alias.layout) for alias in [resource, *resource.aliases]]
            if all(problems):
                raise ResourceError(
                    f"{resource.label} does not have the block's layout: {problems[0]}; see Shader.dtype"
                )
            resource.accepted_records.add(key)
    elif dtype not in resource.scalars and dtype.kind != "V" and dtype.char != "B":
        wanted = " or ".join(sorted(scalar.name for scalar in resource.scalars))
        given = dtype.name if dtype.isnative else f"byte-swapped {dtype.name}"
        raise ResourceError(f"{resource.label} needs an array of {wanted}, a structured array or bytes, not {given}")
    elif array.ndim > 1 and dtype in resource.scalars and not resource.aliases:
        _check_padding(resource, array)


def _check_padding(resource: Resource, array: Array) -> None:
    """An array shaped (n, 3) is meant as n of vec3, which std140 and std430 lay 16 bytes apart."""
    items = resource.layout.last_array()[0]
    if items is None or len(resource.layout.children) > 1:
        return
    shape, scalar = value_shape(items.type.child(0))
    size = array.itemsize * math.prod(shape)
    if shape and scalar.components and array.shape[-len(shape) :] == shape and size != items.stride:
        raise ResourceError(
            f"{resource.label} has {items.stride} bytes for each {items.type.child(0)}, but an array shaped "
            f"{array.shape} has {size}; pad its last axis, or see Shader.dtype"
        )

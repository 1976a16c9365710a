"""Checks what is given for a uniform, storage or push block."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

from nirshade.cpu.abi import HUGE, Slot
from nirshade.errors import ResourceError
from nirshade.nir import modes
from nirshade.runtime.bound import Array, Bound, check_memory, view
from nirshade.runtime.dtypes import block_mismatch
from nirshade.runtime.interface import Resource
from nirshade.runtime.packing import pack

_SMALL, _HUGE = Slot(1), Slot(1, is_huge=True)


def bind_buffer(resource: Resource, value: Any) -> Bound:
    name, layout = resource.label, resource.layout
    if isinstance(value, (Mapping, list, tuple, int, float)) or resource.variable.mode is modes.UNIFORM:
        if resource.is_written:
            raise ResourceError(f"{name} is written by the shader, so it needs an array, not {type(value).__name__}")
        array = pack(layout, value, resource.name, resource.unused_members)
    else:
        array = view(value, name, "an array, bytes or plain values")
        check_memory(array, name, resource.is_written, layout.alignment)
        _check_dtype(resource, array)
    if array.nbytes < resource.least_bytes:
        raise ResourceError(f"{name} needs at least {resource.least_bytes} bytes, not {array.nbytes}")
    return Bound(_HUGE if array.nbytes >= HUGE else _SMALL, array, [array.nbytes])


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

"""Checks what is given for a texture, storage image or sampler."""

from __future__ import annotations

import itertools
from typing import Any

import numpy as np

from nirshade.cpu.abi import HUGE, MAX_LEVELS, Slot
from nirshade.errors import ResourceError
from nirshade.nir.formats import FORMATS
from nirshade.nir.types import ImageType
from nirshade.runtime.bound import Array, Bound, check_memory, view
from nirshade.runtime.interface import Resource
from nirshade.runtime.texture import Sampler, Texture

_MAX_EXTENT = 1 << 29
# By the kind of number that the shader sees and the dtype: how the bits are read.
_ENCODINGS = {
    "float": {
        "float16": "float",
        "float32": "float",
        "uint8": "unorm",
        "uint16": "unorm",
        "int8": "snorm",
        "int16": "snorm",
    },
    "uint": dict.fromkeys(["uint8", "uint16", "uint32"], "uint"),
    "int": dict.fromkeys(["int8", "int16", "int32"], "int"),
}


def bind_sampler(resource: Resource, value: Any) -> Bound:
    if not isinstance(value, Sampler):
        raise ResourceError(f"{resource.label} needs a nirshade.Sampler, not {type(value).__name__}")
    return Bound(Slot(1, sampler=value.state))


def bind_image(resource: Resource, image: ImageType, value: Any) -> Bound:
    name, is_storage = resource.label, image.kind == "image"
    if isinstance(value, Texture) and not is_storage:
        texture = value
    else:
        texture = Texture(view(value, name, "an array" if is_storage else "a nirshade.Texture or an array"))
    levels = texture.levels
    extents = [_extents(name, image, level) for level in levels]
    encoding, bits = _format(name, image, levels[0], extents[0]["channels"])
    for number, (level, extent) in enumerate(zip(levels, extents, strict=True)):
        halved = {
            axis: max(size >> number, 1) if axis in ("width", "height", "depth") else size
            for axis, size in extents[0].items()
        }
        if extent != halved or level.dtype != levels[0].dtype:
            raise ResourceError(
                f"level {number} of {name} needs the shape {tuple(halved.values())} and the dtype {levels[0].dtype}"
            )

    array = np.concatenate([level.ravel() for level in levels]) if len(levels) > 1 else levels[0]
    if not is_storage:  # it is only read, so a copy does no harm
        array = np.require(array, requirements=["C", "A"])
    check_memory(array, name, resource.is_written, array.itemsize)
    sizes = [extents[0].get(axis, 1) for axis in ("width", "height", "depth", "layers", "faces", "samples")]
    words = [*sizes[:3], sizes[3] * sizes[4], sizes[5], len(levels)]
    if len(levels) > 1:
        starts = [0, *itertools.accumulate(level.size // extents[0]["channels"] for level in levels[:-1])]
        words += starts + [0] * (MAX_LEVELS - len(starts))
    state = None if is_storage else texture.state
    slot = Slot(1, array.nbytes >= HUGE, encoding=encoding, bits=bits, has_levels=len(levels) > 1, sampler=state)
    return Bound(slot, array, words)


def _extents(name: str, image: ImageType, array: Array) -> dict[str, int]:
    axes = ["layers"] * image.is_array + ["faces"] * (image.dim.name == "Cube")
    axes += ["depth", "height", "width"][3 - image.dim.sizes :] + ["samples"] * image.is_multisample + ["channels"]
    shape = (*array.shape, 1) if array.ndim == len(axes) - 1 else array.shape  # one channel needs no axis
    extents = dict(zip(axes, shape, strict=False))
    is_cube = extents.get("faces", 6) == 6 and ("faces" not in extents or extents.get("height") == extents.get("width"))
    if len(shape) != len(axes) or not is_cube or not array.size or shape[-1] > 4 or max(shape) > _MAX_EXTENT:
        cube = ", with 6 square faces" * ("faces" in axes)
        raise ResourceError(
            f"{name} needs the shape ({', '.join(axes)}){cube}, with 1 to 4 channels, not {array.shape}"
        )
    return extents


def _format(name: str, image: ImageType, array: Array, channels: int) -> tuple[str, tuple[int, ...]]:
    given = array.dtype.name if array.dtype.isnative else f"byte-swapped {array.dtype.name}"
    if image.format and image.kind == "image":
        format = FORMATS[image.format]
        kind = {"unorm": "uint", "snorm": "int"}.get(format.encoding, format.encoding)
        wanted = ("uint32", 1) if format.is_packed else (f"{kind}{format.bits[0]}", len(format.bits))
        if (given, channels) != wanted:
            raise ResourceError(
                f"{name} is {format.name}, so it needs {wanted[1]} channels of {wanted[0]}, not {channels} of {given}"
            )
        return format.encoding, format.bits
    encodings = (
        {f"{image.texel.base}64": image.texel.base}
        if image.texel.bit_size == 64 and image.texel.is_integer
        else _ENCODINGS[image.texel.base]
    )
    if given not in encodings:
        raise ResourceError(f"{name} needs an array of {', '.join(encodings)}, not {given}")
    return encodings[given], (array.itemsize * 8,) * channels

"""Checks what is given for a texture, storage image or sampler."""

from __future__ import annotations

from typing import Any

from nirshade.cpu import abi
from nirshade.cpu.abi import Look, Slot
from nirshade.errors import ResourceError
from nirshade.nir.formats import FORMATS
from nirshade.nir.types import ImageType
from nirshade.runtime.bound import Array, Bound, check_memory, view
from nirshade.runtime.dtypes import texel_dtype
from nirshade.runtime.interface import Resource
from nirshade.runtime.texture import Sampler, Texture

_MAX_EXTENT = 1 << 29
_HALVED = ("width", "height", "depth")  # from one mip level to the next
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


class _BoundLevels(Bound):
    """Each mip level stays in its own array."""

    def __init__(self, slot: Slot, levels: list[Array], words: list[int]) -> None:
        self.levels = [Bound(slot, level) for level in levels]
        super().__init__(slot, levels[0], words + [level.start for level in self.levels])

    @property
    def starts(self) -> list[int]:
        return [level.start for level in self.levels]

    def overlaps(self, other: Bound) -> bool:
        return any(other.overlaps(level) for level in self.levels)


def complete_words(bound: Bound, slot: Slot) -> list[int]:
    """Of an image or sampler, as one of the slot's descriptors."""
    words = bound.words + [0] * (abi.descriptor_words(slot) - len(bound.words))
    words[abi.LOOK] = slot.looks.index(bound.slot.looks[0])
    return words


def bind_sampler(resource: Resource, value: Any) -> Bound:
    if not isinstance(value, Sampler):
        raise ResourceError(f"{resource.label} needs a nirshade.Sampler, not {type(value).__name__}")
    return Bound(Slot(1, looks=(Look(sampler=value.state),)), None, [0] * abi.LOOK + value.words)


def bind_image(resource: Resource, image: ImageType, value: Any) -> Bound:
    name, is_storage = resource.label, image.kind == "image" and image.dim.name != "Subpass"
    wanted = "an array" if is_storage else "a nirshade.Texture or an array"
    texture = value if isinstance(value, Texture) else Texture(view(value, name, wanted))
    extents = _extents(name, image, texture.levels[0])
    encoding, bits = _format(name, image, texture.levels[0], extents["channels"])
    if texture.srgb and (encoding != "unorm" or bits[0] % 8):
        raise ResourceError(
            f"{name} is given an sRGB texture, which needs uint8 or uint16 that the shader sees as floats"
        )
    if is_storage and texture.swizzle != "rgba":
        raise ResourceError(f"{name} is a storage image, which cannot have a swizzle")
    if texture.mipmaps and (image.is_multisample or image.dim.name in ("2DRect", "Buffer", "Subpass")):
        raise ResourceError(f"{name} cannot have mip levels")
    levels = texture.levels_along(tuple(i for i, axis in enumerate(extents) if axis in _HALVED))
    for number, level in enumerate(levels[1:], 1):
        shape = tuple([max(size >> number, 1) if axis in _HALVED else size for axis, size in extents.items()])
        if shape not in (level.shape, (*level.shape, 1)) or level.dtype != levels[0].dtype:
            raise ResourceError(f"level {number} of {name} needs the shape {shape} and the dtype {levels[0].dtype}")
    if not is_storage:  # it is only read, so a copy does no harm
        levels = [level if level.flags.c_contiguous and level.flags.aligned else level.copy() for level in levels]
    for level in levels if is_storage else []:
        check_memory(level, name, resource.is_written, level.itemsize)

    sizes = [extents.get(axis, 1) for axis in (*_HALVED, "layers", "faces", "samples")]
    words = [*sizes[:3], sizes[3] * sizes[4], sizes[5], len(levels), 0, *texture.words]
    look = Look("srgb" if texture.srgb else encoding, bits, len(levels) > 1, texture.swizzle, texture.state)
    slot = Slot(1, levels[0].nbytes >= abi.HUGE, looks=(look,))
    return _BoundLevels(slot, levels, words) if look.has_levels else Bound(slot, levels[0], words)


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
        wanted = texel_dtype(format).name, 1 if format.is_packed else len(format.bits)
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

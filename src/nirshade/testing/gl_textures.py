"""The textures that piglit's commands make, with OpenGL's parameters."""

from __future__ import annotations

from typing import Any, Final

import numpy as np

from nirshade.nir.formats import FORMATS
from nirshade.nir.types import ImageType
from nirshade.runtime.bound import Array
from nirshade.runtime.dtypes import texel_dtype
from nirshade.runtime.texture import Texture
from nirshade.testing.framebuffer import encoded
from nirshade.testing.script import Failure, Unsupported
from nirshade.testing.values import dtype_of, integers, numbers

RGBW: Final = np.array([(1, 0, 0, 1), (0, 1, 0, 1), (0, 0, 1, 1), (1, 1, 1, 1)], float)
YMCK: Final = np.array([(1, 1, 0, 1), (1, 0, 1, 1), (0, 1, 1, 1), (0, 0, 0, 1)], float)
_COMPARISONS: Final = {"lequal": "less_or_equal", "gequal": "greater_or_equal", "notequal": "not_equal"}
_DEPTH_MODES: Final = {"luminance": "rrr1", "intensity": "rrrr", "red": "r001"}
_UNSIZED: Final = {"rgba": "rgba8", "compressed_rgba": "rgba8"}
_MAX_TEXELS: Final = 1 << 26


def checked_shape(text: str, count: int) -> list[int]:
    """From the width and so on."""
    sizes = integers(text, count)
    if min(sizes) < 1 or np.prod(sizes, dtype=float) > _MAX_TEXELS:
        raise Failure(f"a texture must have 1 to {_MAX_TEXELS} texels")
    return sizes[::-1]


def quadrants(shape: list[int], colours: Array) -> Array:
    y, x = np.indices(shape)
    return np.asarray(colours[2 * (y >= shape[0] // 2) + (x >= shape[1] // 2)])


def in_format(colours: Array, name: str) -> Array:
    name = name.lower().removeprefix("gl_") or "rgba8"
    format = FORMATS.get(_UNSIZED.get(name, name))
    if format is None:
        raise Unsupported(f"the texture format {name} is not supported")
    dtype = np.float32 if format.is_packed else texel_dtype(format)
    return np.ascontiguousarray(encoded(colours, dtype, "norm" in format.encoding)[..., : len(format.bits)])


class GlTexture:
    def __init__(self, levels: list[Array], **parameters: str) -> None:
        self.levels = levels
        self.parameters = {"min": "nearest", "mag": "nearest"} | {f"wrap_{axis}": "clamp_to_edge" for axis in "str"}
        self.parameters |= parameters

    def sampled(self) -> Texture:
        own = self.parameters
        base, last = (
            integers(own.get(name, default), 1)[0] for name, default in (("base_level", "0"), ("max_level", "99"))
        )
        minify, _, between = own["min"].partition("_mipmap_")
        # With a result of one component, "alpha" would hide it.
        mode = "intensity" if own.get("depth_mode") == "alpha" else own.get("depth_mode", "")
        channels = dict(
            zip(
                ["red", "green", "blue", "alpha", "zero", "one"],
                _DEPTH_MODES.get(mode, "rgba") + "01",
                strict=True,
            )
        )
        options: dict[str, Any] = {
            "wrap": [own[f"wrap_{axis}"] for axis in "str"],
            "compare": _COMPARISONS.get(own.get("compare_func", "lequal"), own.get("compare_func")),
            "border": numbers(own.get("border_color", "0 0 0 0"), float, 4).tolist(),
            "swizzle": "".join(channels.get(own.get(f"swizzle_{name[0]}", name), "?") for name in list(channels)[:4]),
        }
        options |= {name: numbers(own[name], float, 1)[0] for name in ("lod_bias", "min_lod", "max_lod") if name in own}
        levels = self.levels[base : last + 1] if between else self.levels[base : base + 1]
        return Texture(levels, own["mag"], mip_filter=between or "none", min_filter=minify, **options)


def incomplete(type: ImageType) -> Texture:
    """What a unit with no texture gives: opaque black."""
    shape = (1,) * type.is_array + (6,) * (type.dim.name == "Cube") + (1,) * (type.dim.sizes + type.is_multisample)
    return Texture(np.zeros((*shape, 1), dtype_of(type.texel)), "nearest")

"""Textures and samplers, as callers describe them."""

from __future__ import annotations

import math
import os
import struct
from collections.abc import Collection, Sequence
from typing import Any, TypeVar

import numpy as np
from numpy.typing import NDArray

from nirshade.cpu.abi import COMPARISONS, FILTERS, MAX_LEVELS, WRAPS, SamplerState
from nirshade.errors import UsageError
from nirshade.runtime.pictures import build_levels, read_picture, rgba

Choice = TypeVar("Choice")


def checked_choice(option: str, value: Choice, allowed: Collection[object]) -> Choice:
    if not isinstance(value, (str, type(None))) or value not in allowed:
        raise UsageError(f"{option} must be one of {', '.join(map(str, allowed))}, not {value!r}")
    return value


def _words(options: str, numbers: Any, count: int) -> list[int]:
    """The bits of doubles."""
    try:
        if not any(map(math.isnan, numbers)):
            return list(struct.unpack(f"{count}Q", struct.pack(f"{count}d", *numbers)))
    except (TypeError, OverflowError, struct.error):
        pass
    raise UsageError(f"{options} must be {count} numbers, not {numbers!r}")


class Sampler:
    """How a texture is filtered and wrapped.

    `filter` is "linear" or "nearest", and is the default for `min_filter`, `mag_filter` and `mip_filter`. The last can
    also be "none", for level 0 alone. `wrap` is "repeat", "mirrored_repeat", "clamp_to_edge", "clamp_to_border" or
    "mirror_clamp_to_edge", or one of these for each axis. `border` is an RGBA colour as the shader sees it.

    Under a shadow sampler a texel gives 1 if `reference compare texel` holds: "never", "less", "equal",
    "less_or_equal", "greater", "not_equal", "greater_or_equal" or "always". The level of detail has `lod_bias` added,
    and is then clamped between `min_lod` and `max_lod`.
    """

    def __init__(
        self,
        filter: str = "linear",
        wrap: str | Sequence[str] = "repeat",
        mip_filter: str | None = None,
        *,
        min_filter: str | None = None,
        mag_filter: str | None = None,
        compare: str | None = None,
        border: Sequence[float] = (0, 0, 0, 0),
        lod_bias: float = 0,
        min_lod: float = 0,
        max_lod: float = math.inf,
    ) -> None:
        checked_choice("filter", filter, FILTERS)
        modes: list[Any] = list(wrap) if isinstance(wrap, Sequence) and not isinstance(wrap, str) and wrap else [wrap]
        wraps = [checked_choice("wrap", mode, WRAPS) for mode in modes]
        self.words = _words("lod_bias, min_lod and max_lod", (lod_bias, min_lod, max_lod), 3)
        self.words += _words("border", border, 4)
        if min_lod > max_lod:
            raise UsageError(f"min_lod, {min_lod}, is above max_lod, {max_lod}")
        self.state = SamplerState(
            checked_choice("min_filter", min_filter or filter, FILTERS),
            checked_choice("mag_filter", mag_filter or filter, FILTERS),
            checked_choice("mip_filter", mip_filter or filter, (*FILTERS, "none")),
            tuple((wraps + wraps[-1:] * 2)[:3]),
            checked_choice("compare", compare or "less_or_equal", COMPARISONS),
            bool(lod_bias != 0 or min_lod > 0 or max_lod < MAX_LEVELS),
        )


class Texture(Sampler):
    """Pixels with a sampler, whose options are `Sampler`'s.

    `pixels` is an array, a list of arrays for the mip levels, largest first, a Pillow image, or the path of an image
    file. An array is shaped `([layers,] [faces,] [depth,] [height,] width, [samples,] channels)`; the shader's type
    says which axes are there. Under a float sampler, unsigned integers are UNORM and signed ones SNORM. The arrays are
    read at each dispatch, so changes to them show.

    `srgb` decodes red, green and blue before filtering. `swizzle` picks each channel from "rgba01". `mipmaps` builds
    the other levels from the first, once, when the texture is first used.
    """

    def __init__(
        self,
        pixels: Any,
        filter: str = "linear",
        wrap: str | Sequence[str] = "repeat",
        mip_filter: str | None = None,
        *,
        swizzle: str = "rgba",
        srgb: bool = False,
        mipmaps: bool = False,
        **sampler: Any,
    ) -> None:
        super().__init__(filter, wrap, mip_filter, **sampler)
        if not isinstance(swizzle, str) or len(swizzle) != 4 or swizzle.strip("rgba01"):
            raise UsageError(f"swizzle must be four of r, g, b, a, 0 and 1, not {swizzle!r}")
        if isinstance(pixels, (str, os.PathLike)):
            pixels = read_picture(pixels)
        elif hasattr(pixels, "getbands"):  # as an array, a Pillow image would give its palette's indices, or its inks
            pixels = rgba(pixels)
        has_levels = isinstance(pixels, (list, tuple)) and all(isinstance(level, np.ndarray) for level in pixels)
        try:
            self.levels: list[NDArray[Any]] = list(pixels) if has_levels else [np.asarray(pixels)]
        except ValueError as error:
            raise UsageError(f"a texture needs an array: {error}") from None
        if not 0 < len(self.levels) <= MAX_LEVELS:
            raise UsageError(f"a texture has 1 to {MAX_LEVELS} levels, not {len(self.levels)}")
        if mipmaps and len(self.levels) > 1:
            raise UsageError(f"mipmaps=True builds the levels from one array, but {len(self.levels)} are given")
        self.swizzle = swizzle
        self.srgb = srgb
        self.mipmaps = mipmaps
        self._built: dict[tuple[int, ...], list[NDArray[Any]]] = {}

    def arrays(self) -> list[NDArray[Any]]:
        """Those that it was given, and those that it has built."""
        return self.levels + [level for levels in list(self._built.values()) for level in levels]

    def levels_along(self, axes: tuple[int, ...]) -> list[NDArray[Any]]:
        """Every mip level. Only the shader's type can tell which axes shrink: depth does, and layers do not."""
        if self.mipmaps and axes not in self._built:
            first = self.levels[0]
            with_channels = first if first.ndim > axes[-1] + 1 else first[..., None]
            self._built.setdefault(axes, build_levels(with_channels, axes, self.srgb))  # another thread may use its own
        return self._built[axes] if self.mipmaps else self.levels

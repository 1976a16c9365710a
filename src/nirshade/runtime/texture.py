"""Textures and samplers, as callers describe them."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from nirshade.cpu.abi import FILTERS, MAX_LEVELS, WRAPS, SamplerState
from nirshade.errors import UsageError


class Sampler:
    """How a texture is filtered and wrapped.

    `filter` is "linear" or "nearest", and so is `mip_filter`, which defaults to the same. `wrap` is "repeat",
    "mirrored_repeat", "clamp_to_edge", "clamp_to_border" (transparent black) or "mirror_clamp_to_edge", or one of
    these for each axis.
    """

    def __init__(
        self, filter: str = "linear", wrap: str | Sequence[str] = "repeat", mip_filter: str | None = None
    ) -> None:
        wraps = [wrap] if isinstance(wrap, str) else list(wrap)
        for option, values, allowed in (
            ("filter", [filter, mip_filter or filter], FILTERS),
            ("wrap", wraps or [""], WRAPS),
        ):
            for value in values:
                if value not in allowed:
                    raise UsageError(f"{option} must be one of {', '.join(allowed)}, not {value!r}")
        self.state = SamplerState(filter, mip_filter or filter, tuple((wraps + wraps[-1:] * 2)[:3]))


class Texture(Sampler):
    """Pixels with a sampler. `pixels` is one array, or a list of arrays for the mip levels, largest first.

    An array is shaped `([layers,] [faces,] [depth,] [height,] width, [samples,] channels)`; the shader's type says
    which axes are there. Under a float sampler, unsigned integers are UNORM and signed ones SNORM. The arrays are read
    at each dispatch, so changes to them show.
    """

    def __init__(
        self,
        pixels: Any,
        filter: str = "linear",
        wrap: str | Sequence[str] = "repeat",
        mip_filter: str | None = None,
    ) -> None:
        super().__init__(filter, wrap, mip_filter)
        has_levels = isinstance(pixels, (list, tuple)) and all(isinstance(level, np.ndarray) for level in pixels)
        self.levels: list[NDArray[Any]] = list(pixels) if has_levels else [np.asarray(pixels)]
        if not 0 < len(self.levels) <= MAX_LEVELS:
            raise UsageError(f"a texture has 1 to {MAX_LEVELS} levels, not {len(self.levels)}")

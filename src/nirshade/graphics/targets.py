"""Checks the arrays that are drawn into."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np

from nirshade.errors import ResourceError
from nirshade.graphics.parameters import MAX_EXTENT
from nirshade.graphics.raster import SAMPLE_POSITIONS
from nirshade.runtime.bound import Array, check_memory
from nirshade.runtime.texture import Texture


def pixels_of(target: Any, name: str) -> Array:
    array = target.levels[0] if isinstance(target, Texture) else target
    if not isinstance(array, np.ndarray):
        raise ResourceError(f"{name} needs a NumPy array, not {type(target).__name__}")
    return array


class Targets:
    """`size` is (width, height), or None if there is nothing to draw into."""

    def __init__(self, color: Any, depth: Any) -> None:
        listed = color if isinstance(color, Sequence) else [] if color is None else [color]
        self.colors = {location: target for location, target in enumerate(listed) if target is not None}
        self.depth = depth
        self.dtypes: dict[int, np.dtype[Any]] = {}
        self._extents: dict[str, tuple[int, ...]] = {}
        for location, target in self.colors.items():
            array = self._add(f"colour target {location}", target, 2, "(height, width, [samples,] channels)", True)
            self.dtypes[location] = array.dtype
        self.depth_steps = 0
        if depth is not None:
            array = self._add("the depth target", depth, 1, "(height, width[, samples])", False)
            if array.dtype not in (np.float32, np.uint16):
                raise ResourceError(f"the depth target needs an array of float32 or uint16, not {array.dtype}")
            self.depth_steps = 0xFFFF if array.dtype == np.uint16 else 0
        if len(set(self._extents.values())) > 1:
            listed = ", ".join(f"{name} has {extents}" for name, extents in self._extents.items())
            raise ResourceError(f"the targets must agree in (height, width, samples), but {listed}")
        height, width, self.samples = next(iter(self._extents.values()), (0, 0, 1))
        self.size = (width, height) if self._extents else None

    def _add(self, name: str, target: Any, trailing: int, wanted: str, is_written: bool) -> Array:
        array = pixels_of(target, name)
        channels = array.shape[-1] if array.ndim > 4 - trailing else 1
        if not 2 <= array.ndim <= 4 or not array.size or channels > 4 or (trailing == 1 and channels > 1):
            raise ResourceError(f"{name} needs the shape {wanted}, not {array.shape}")
        samples = array.shape[2] if array.ndim > 1 + trailing else 1
        if samples not in SAMPLE_POSITIONS or max(array.shape) > MAX_EXTENT:
            counts = ", ".join(map(str, SAMPLE_POSITIONS))
            raise ResourceError(
                f"{name} can be up to {MAX_EXTENT} pixels each way, with {counts} samples, not {array.shape}"
            )
        check_memory(array, name, is_written, array.itemsize)
        self._extents[name] = (*array.shape[:2], samples)
        return array

    def limits(self, location: int) -> tuple[int, int] | None:
        return {"u": (0, 1), "i": (-1, 1)}.get(self.dtypes[location].kind)

    def resources(self) -> dict[str, Any]:
        named = {f"gl_Color{location}": target for location, target in self.colors.items()} | {"gl_Depth": self.depth}
        return {name: _one_sample(target) for name, target in named.items()} if self.samples == 1 else named


def _one_sample(target: Any) -> Any:
    """The kernel's images then have no axis for samples."""
    if isinstance(target, Texture) and target.levels[0].ndim == 4:
        return Texture(target.levels[0][:, :, 0], srgb=target.srgb)
    return target[:, :, 0] if getattr(target, "ndim", 0) == 4 else target

"""A script's targets, and the probes of their pixels."""

from __future__ import annotations

import re
from typing import Any, Final

import numpy as np

import nirshade
from nirshade.runtime.bound import Array
from nirshade.testing.script import Failure
from nirshade.testing.values import numbers, show

_CHANNELS: Final = {"depth": 1, "rgb": 3, "rgba": 4}


def encoded(colours: Any, dtype: Any, is_normalized: bool = True) -> Array:
    dtype = np.dtype(dtype)
    if dtype.kind == "f" or not is_normalized:
        return np.asarray(colours).astype(dtype)
    limits = np.iinfo(dtype)
    return np.asarray(np.rint(np.clip(colours, -(limits.min < 0), 1) * limits.max), dtype)


class Tolerance:
    """For each of four components, an absolute error or a percentage of the expected value."""

    def __init__(self, text: str) -> None:
        self.is_relative = "%" in text
        self.amounts = np.resize(numbers(text.replace("%", " "), float, 1, 4), 4)

    def admits(self, actual: Array, expected: Array) -> Array:
        amounts = self.amounts[: expected.shape[-1]]
        with np.errstate(invalid="ignore"):
            errors = abs(actual.astype(float) - expected)
        allowed = abs(amounts / 100 * expected) if self.is_relative else amounts
        return np.asarray((errors <= allowed) | (actual == expected))


class Framebuffer:
    """`colours` are shaped (height, width, [samples,] channels)."""

    def __init__(self, colours: list[Array], is_normalized: bool = True, has_depth: bool = True) -> None:
        self.colours = colours
        self.is_normalized = is_normalized
        self.height, self.width = colours[0].shape[:2]
        self.depth = np.ones(colours[0].shape[:-1], np.float32) if has_depth else None

    def clear(self, colour: Array | None, depth: float | None) -> None:
        for target in self.colours if colour is not None else []:
            target[...] = encoded(colour, target.dtype, self.is_normalized)[: target.shape[-1]]
        if depth is not None and self.depth is not None:
            self.depth[...] = depth

    def pixels(self) -> Array:
        return nirshade.resolve(self.colours[0]) if self.colours[0].ndim == 4 else self.colours[0]

    def _depths(self) -> Array:
        if self.depth is None:
            raise Failure("the framebuffer has no depth to probe")
        return self.depth[..., None]

    def probe(self, words: str, tolerance: Tolerance) -> None:
        """The whole command, such as "relative probe rect rgb (0, 0, 1, 1) (0, 1, 0)"."""
        start = re.match(r"[a-z ]*(rgba?|depth)", words)
        assert start is not None
        kinds, values = start[0].split(), numbers(words[start.end() :])
        places, channels = 0 if "all" in kinds else 4 if "rect" in kinds else 2, _CHANNELS[start[1]]
        if len(values) < places + channels:
            raise Failure(f"there should be {places + channels} numbers, not {len(values)}")
        size, place = np.array([self.width, self.height] * 2), values[:places]
        if "relative" in kinds:
            place = place.astype(np.float32) * size[:places].astype(np.float32)
            place = np.minimum(place, size[:2] - 1) if places == 2 else place
        place = np.nan_to_num(place, nan=-1).clip(-1, 1 << 20).astype(int)
        x, y, width, height = (0, 0, *size[:2]) if "all" in kinds else (*place, 1, 1)[:4]
        if min(x, y, width - 1, height - 1) < 0 or x + width > self.width or y + height > self.height:
            raise Failure(f"the probe is empty, or is outside the framebuffer of {self.width}x{self.height}")
        source = self._depths() if "depth" in kinds else self.pixels()
        self._compare(source[y : y + height, x : x + width], x, y, values[places : places + channels], tolerance)

    def _compare(self, pixels: Array, left: int, top: int, expected: Array, tolerance: Tolerance) -> None:
        if (pixels == pixels[:1, :1]).all():  # as is usual, and then much quicker
            pixels = pixels[:1, :1]
        actual = np.zeros((*pixels.shape[:2], 4))
        actual[..., 3] = 1
        scale = np.iinfo(pixels.dtype).max if self.is_normalized and pixels.dtype.kind != "f" else 1
        actual[..., : pixels.shape[-1]] = pixels / scale
        actual = actual[..., : len(expected)]
        wrong = np.argwhere(~tolerance.admits(actual, expected).all(axis=-1))
        if len(wrong):
            y, x = wrong[0]
            raise Failure(f"pixel ({left + x}, {top + y}): expected {show(expected)}, but got {show(actual[y, x])}")

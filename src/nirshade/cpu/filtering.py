"""Wrapping, comparing and filtering in one level, by the Vulkan specification's chapter "Image Operations"."""

from __future__ import annotations

import itertools
from collections.abc import Callable
from typing import Final

from nirshade.cpu import abi
from nirshade.cpu.cube import Face, cross_edge
from nirshade.cpu.descriptors import Descriptor
from nirshade.cpu.ops import in_any_lane
from nirshade.cpu.texels import Texels
from nirshade.nir import types
from nirshade.nir.expr import Expr, fold
from nirshade.nir.flow import branch
from nirshade.nir.types import ImageType, Type

_FAR: Final = 2.0**30  # texels
# The operation, and whether the texel is its first source.
_COMPARISONS: Final = {
    "less": ("flt", False),
    "equal": ("feq", False),
    "less_or_equal": ("fge", True),
    "greater": ("flt", True),
    "not_equal": ("fneu", False),
    "greater_or_equal": ("fge", False),
}


def to_int(whole: Expr) -> Expr:
    """Out of range it gives any number."""
    return whole.op("f2i32_in_range")


def to_float(number: Expr) -> Expr:
    return number.view("int").to(types.FLOAT)


class Sampler:
    def __init__(self, descriptor: Descriptor, state: abi.SamplerState) -> None:
        self.descriptor = descriptor
        self.state = state

    def number(self, word: int, type: Type = types.FLOAT) -> Expr:
        return self.descriptor.word(word, types.UINT64).view("float").to(type)


class Point:
    """Where to sample, after projection. `coords` lie within a layer or a cube's face; `given` are before that."""

    def __init__(self, image: ImageType, sources: dict[str, Expr]) -> None:
        coord = sources["coord"].to(types.FLOAT)
        self.reference = sources["comparator"].to(types.FLOAT) if "comparator" in sources else None
        if "projector" in sources:
            projector = sources["projector"].to(types.FLOAT)
            coord, self.reference = coord / projector, self.reference and self.reference / projector
        self.given = coord.parts()[: image.dim.coordinates]
        self.layer = coord.parts()[image.dim.coordinates :]  # if it has one
        self.face = Face(self.given) if image.dim.name == "Cube" else None
        self.coords = self.face.coords if self.face else self.given


def _interpolate(corners: list[Expr], weights: list[Expr]) -> Expr:
    for weight in weights:
        corners = [low + (high - low) * weight for low, high in zip(corners[::2], corners[1::2], strict=True)]
    return corners[0]


class Footprint:
    """The texels around a point, x fastest: two along each axis if it `is_linear`, and else one.

    Whatever the coordinates are, each index ends with a clamp or a check as an integer.
    """

    def __init__(self, texels: Texels, sampler: Sampler, point: Point, is_linear: bool, offset: Expr | None) -> None:
        self.texels = texels
        self.sampler = sampler
        self.point = point
        self.is_linear = is_linear
        self.wraps = ("clamp_to_edge",) * 2 if point.face else sampler.state.wrap[: len(point.coords)]
        self.weights: list[Expr] = []
        self.firsts = [self._first(axis, offset and offset[axis].to(types.INT)) for axis in range(len(self.wraps))]
        self.layer = self._layer()
        self.meets_edge = self._meets_edge(2) if point.face and is_linear else None  # of a cube's face
        if is_linear and texels.can_read_pairs() and self.wraps[0] != "mirrored_repeat":
            is_apart = texels.sizes[0] < 2  # whether some lane's two columns are not neighbours
            if point.face or not self.wraps[0].startswith("clamp"):
                is_apart |= self.meets_edge or self._meets_edge(1)
            self.words = branch(is_apart, lambda: self._read_each(is_rare=True), self._read_pairs)
        else:
            self.words = self._read_each(is_rare=False)

    def _first(self, axis: int, offset: Expr | None) -> Expr:
        """The first index along an axis, before wrapping. Under the modes that repeat it is from -1 to the period."""
        coord, size, mode = self.point.coords[axis], to_float(self.texels.sizes[axis]), self.wraps[axis]
        is_normalized, repeats = self.texels.image.dim.name != "2DRect", mode.endswith("repeat")
        if repeats and is_normalized:
            coord = coord.op("ffract") if mode == "repeat" else (coord * 0.5).op("ffract") * 2
        position = (coord * size if is_normalized else coord) - (0.5 if self.is_linear else 0)
        if not (repeats and is_normalized) and not self.point.face:
            position = position.clamp(-_FAR, _FAR)
        floor = position.op("ffloor")
        self.weights += [position - floor] * self.is_linear
        if repeats and (offset or not is_normalized):
            floor, period = floor + to_float(offset) if offset else floor, size if mode == "repeat" else size * 2
            return to_int(floor - ((floor + 0.5) / period).op("ffloor") * period).view("uint")
        return (to_int(floor) + offset if offset else to_int(floor)).view("uint")

    def _layer(self) -> list[Expr]:
        """If the image has any. A cube's faces count."""
        face, count = self.point.face, self.texels.sizes[-1]
        nearest = [to_int(part.clamp(0, _FAR).op("fround_even")).view("uint") for part in self.point.layer]
        if face:
            return [nearest[0].min(count / 6 - 1) * 6 + face.number if nearest else face.number]
        return [layer.min(count - 1) for layer in nearest]

    def _unwrapped(self, axis: int) -> list[Expr]:
        return [self.firsts[axis] + tap for tap in range(1 + self.is_linear)]

    def _wrapped(self, axis: int) -> list[Expr]:
        size, mode = self.texels.sizes[axis], self.wraps[axis]
        if not mode.endswith("repeat"):
            indices = [index.view("int") for index in self._unwrapped(axis)]
            lows = [index.max(~index if mode == "mirror_clamp_to_edge" else 0) for index in indices]
            return [index.view("uint").min(size - 1) for index in lows]
        period = size if mode == "repeat" else size * 2
        first = self.firsts[axis].min(period - 1)  # as unsigned, -1 is too large, and so becomes the last
        indices = [first, (first + 1).eq(period).select(0, first + 1)][: 1 + self.is_linear]
        return indices if mode == "repeat" else [index.min(period - 1 - index) for index in indices]

    def _taps(self, along: Callable[[int], list[Expr]]) -> list[list[Expr]]:
        return [list(reversed(tap)) for tap in itertools.product(*map(along, reversed(range(len(self.wraps)))))]

    def _meets_edge(self, axes: int) -> Expr:
        """In any lane, along the first axes."""
        return in_any_lane(fold("bor", [self.firsts[axis] >= self.texels.sizes[axis] - 1 for axis in range(axes)]))

    def _read_pairs(self) -> list[Expr]:
        texels, first, words = self.texels, self.firsts[0].view("int"), []
        is_clamped = self.wraps[0].startswith("clamp") and not self.point.face
        x = (first.max(0) if is_clamped else first).view("uint").min(texels.sizes[0] - 2)
        for tap in self._taps(lambda axis: self._wrapped(axis) if axis else [x]):
            left, right = texels.read_pair(texels.locate_inside(tap + self.layer))
            if is_clamped:
                left, right = (first > x.view("int")).select(right, left), (first < 0).select(left, right)
            words += [left, right]
        return words

    def _read_each(self, is_rare: bool) -> list[Expr]:
        texels, face = self.texels, self.point.face
        if face and self.meets_edge:
            square, layer = self._taps(self._unwrapped), self.layer[0]

            def cross() -> list[Expr]:
                moved = [cross_edge(x, y, face.number, texels.sizes[0]) for x, y in square]
                return [index for x, y, number in moved for index in (x, y, layer - face.number + number)]

            def stay() -> list[Expr]:
                return [index for tap in self._taps(self._wrapped) for index in (*tap, layer)]

            indices = cross() if is_rare else branch(self.meets_edge, cross, stay)
            taps = [indices[first : first + 3] for first in range(0, 12, 3)]
        else:
            taps = [tap + self.layer for tap in self._taps(self._wrapped)]
        return [texels.read(texels.locate_inside(tap), is_rare) for tap in taps]

    def _outside(self, combine: str, axes: list[int]) -> list[Expr]:
        """For each texel, of whether it is beyond the edge along each of the axes."""
        taps, sizes = self._taps(self._unwrapped), self.texels.sizes
        return [fold(combine, [tap[axis] >= sizes[axis] for axis in axes]) for tap in taps]

    def values(self, channel: int) -> list[Expr]:
        """Of each texel, after the border and the depth comparison."""
        values = [self.texels.decode(words, channel) for words in self.words]
        if "clamp_to_border" in self.wraps:
            border = self._in_range(self.sampler.number(abi.BORDER + channel, values[0].type))
            outside = self._outside("bor", [axis for axis, mode in enumerate(self.wraps) if mode == "clamp_to_border"])
            values = [is_outside.select(border, value) for is_outside, value in zip(outside, values, strict=True)]
        if self.point.reference:
            values = [self._compare(self._in_range(self.point.reference), value.to(types.FLOAT)) for value in values]
        return self._fill_corner(values)

    def _in_range(self, number: Expr) -> Expr:
        view = self.texels.view
        return number.clamp(-1 if view.encoding == "snorm" else 0, 1) if view.is_normalized else number

    def _compare(self, reference: Expr, depth: Expr) -> Expr:
        compare = self.sampler.state.compare
        if compare not in _COMPARISONS:
            return depth.like(int(compare == "always"))
        name, is_swapped = _COMPARISONS[compare]
        return (depth.op(name, reference) if is_swapped else reference.op(name, depth)).to(types.FLOAT)

    def _fill_corner(self, values: list[Expr]) -> list[Expr]:
        """Only three texels meet at a cube's corner, and the fourth is their mean."""
        if not self.meets_edge or values[0].type.is_integer:
            return values

        def fill() -> list[Expr]:
            pairs = list(zip(self._outside("band", [0, 1]), values, strict=True))
            mean = fold("fadd", [is_beyond.select(0, value) for is_beyond, value in pairs]) * (1 / 3)
            return [is_beyond.select(mean, value) for is_beyond, value in pairs]

        return branch(self.meets_edge, fill, lambda: values)

    def filtered(self, channel: int) -> Expr:
        texels = self.texels
        if texels.encoding != "unorm" or not self.is_linear or "clamp_to_border" in self.wraps or self.point.reference:
            return _interpolate(self.values(channel), self.weights)
        whole = self._fill_corner([to_float(texels.channel(words, channel)) for words in self.words])
        return _interpolate(whole, self.weights) * (1 / ((1 << texels.bits[channel]) - 1))  # scaled only once

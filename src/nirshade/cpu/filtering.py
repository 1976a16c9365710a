"""Wrapping, comparing and filtering in one level, by the Vulkan specification's chapter "Image Operations"."""

from __future__ import annotations

import itertools
from typing import Final

from nirshade.cpu import abi
from nirshade.cpu.branches import branch, in_any_lane
from nirshade.cpu.cube import Face, cross_edge
from nirshade.cpu.descriptors import Descriptor
from nirshade.cpu.texels import Texels
from nirshade.nir import types
from nirshade.nir.expr import Expr, fold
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
        self.has_border = not point.face and "clamp_to_border" in sampler.state.wrap[: len(point.coords)]
        self.weights: list[Expr] = []
        self.beyond_corner: list[Expr] = []  # of a cube
        axes = [self._indices(axis, offset and offset[axis].to(types.INT)) for axis in range(len(point.coords))]
        taps = [list(reversed(tap)) for tap in itertools.product(*reversed(axes))]
        layer = [to_int(part.clamp(0, _FAR).op("fround_even")).view("uint") for part in point.layer]
        if point.face:
            taps = self._on_faces(taps, point.face.number)
            for tap in taps if layer else []:
                tap[2] += layer[0].min(texels.sizes[2] / 6 - 1) * 6
        elif layer:
            taps = [[*tap, layer[0].min(texels.sizes[-1] - 1)] for tap in taps]
        self.addresses = [texels.locate(tap) if self.has_border else texels.locate_inside(tap) for tap in taps]
        self.words = [texels.read(address) for address in self.addresses]

    def _indices(self, axis: int, offset: Expr | None) -> list[Expr]:
        """Along one axis. Only a border or a cube's edge leaves them outside the size."""
        coord, size, mode = self.point.coords[axis], self.texels.sizes[axis], self.sampler.state.wrap[axis]
        if self.point.face:
            mode = "clamp_to_border" if self.is_linear else "clamp_to_edge"
        is_normalized, repeats = self.texels.image.dim.name != "2DRect", mode.endswith("repeat")
        if repeats and is_normalized:
            coord = coord.op("ffract") if mode == "repeat" else (coord * 0.5).op("ffract") * 2
        position = (coord * to_float(size) if is_normalized else coord) - (0.5 if self.is_linear else 0)
        if not (repeats and is_normalized):
            position = position.clamp(-_FAR, _FAR)
        floor = position.op("ffloor")
        self.weights += [position - floor] * self.is_linear
        if not repeats:
            first = to_int(floor) + offset if offset else to_int(floor)
            indices = [first, first + 1][: 1 + self.is_linear]
            if mode == "mirror_clamp_to_edge":
                indices = [index.max(~index) for index in indices]
            return [
                (i if mode == "clamp_to_border" else i.clamp(0, size.view("int") - 1)).view("uint") for i in indices
            ]
        period = size if mode == "repeat" else size * 2
        if offset or not is_normalized:
            floor = floor + to_float(offset) if offset else floor
            floor -= ((floor + 0.5) / to_float(period)).op("ffloor") * to_float(period)
        first = to_int(floor).view("uint").min(period - 1)  # as unsigned, -1 is too large, and so becomes the last
        indices = [first, (first + 1).eq(period).select(0, first + 1)][: 1 + self.is_linear]
        return indices if mode == "repeat" else [index.min(period - 1 - index) for index in indices]

    def _on_faces(self, taps: list[list[Expr]], face: Expr) -> list[list[Expr]]:
        if not self.is_linear:
            return [[*taps[0], face]]
        size = self.texels.sizes[0]
        self.beyond_corner = [(x >= size) & (y >= size) for x, y in taps]
        moved = branch(
            in_any_lane(fold("umax", taps[0] + taps[3]) >= size),
            lambda: [index for x, y in taps for index in cross_edge(x, y, face, size)],
            lambda: [index for x, y in taps for index in (x, y, face)],
        )
        return [moved[first : first + 3] for first in range(0, 12, 3)]

    def values(self, channel: int) -> list[Expr]:
        """Of each texel, after the border and the depth comparison."""
        values = [self.texels.decode(words, channel) for words in self.words]
        if self.has_border:
            border = self._in_range(self.sampler.number(abi.BORDER + channel, values[0].type))
            values = [address.ok.select(value, border) for address, value in zip(self.addresses, values, strict=True)]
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
        if not self.beyond_corner or values[0].type.is_integer:
            return values
        pairs = list(zip(self.beyond_corner, values, strict=True))
        mean = fold("fadd", [is_beyond.select(0, value) for is_beyond, value in pairs]) * (1 / 3)
        return [is_beyond.select(mean, value) for is_beyond, value in pairs]

    def filtered(self, channel: int) -> Expr:
        texels = self.texels
        if texels.encoding != "unorm" or not self.is_linear or self.has_border or self.point.reference:
            return _interpolate(self.values(channel), self.weights)
        whole = self._fill_corner([to_float(texels.channel(words, channel)) for words in self.words])
        return _interpolate(whole, self.weights) * (1 / ((1 << texels.bits[channel]) - 1))  # scaled only once

"""Filtering and wrapping, by the rules of the Vulkan specification's chapter "Image Operations"."""

from __future__ import annotations

import itertools

from nirshade.cpu import abi
from nirshade.cpu.abi import SamplerState
from nirshade.cpu.descriptors import Descriptor
from nirshade.cpu.ops import Address
from nirshade.cpu.texels import Texels
from nirshade.nir import types
from nirshade.nir.expansions import dot, vector_extract
from nirshade.nir.expr import Expr, fold, vec
from nirshade.nir.types import ImageType, Type


def _interpolate(corners: list[Expr], weights: list[Expr]) -> Expr:
    for weight in weights:
        corners = [low + (high - low) * weight for low, high in zip(corners[::2], corners[1::2], strict=True)]
    return corners[0]


def _to_int(whole: Expr) -> Expr:
    return whole.op("f2i32_in_range")


def _to_float(number: Expr) -> Expr:
    return number.view("int").to(types.FLOAT)


def _wrap(index: Expr, size: Expr, mode: str) -> Expr:
    """Only clamp_to_border leaves an index outside the size."""
    last = size - 1
    if mode == "repeat":
        return index % size
    if mode == "mirrored_repeat":
        place = index % (size * 2)
        return place.min(size + last - place)
    if mode == "mirror_clamp_to_edge":
        index = (index < 0).select(~index, index)
    return index if mode == "clamp_to_border" else index.clamp(0, last)


class Sampling:
    def __init__(self, descriptor: Descriptor, image: ImageType, state: SamplerState, sources: dict[str, Expr]) -> None:
        self.descriptor = descriptor
        self.image = image
        self.state = state
        self.sources = sources
        coord = sources["coord"].to(types.FLOAT)
        self.coords = (coord / sources["projector"].to(types.FLOAT) if "projector" in sources else coord).parts()
        self.axes = image.dim.coordinates
        self.has_border = "clamp_to_border" in state.wrap[: self.axes]

    def taps(self, texels: Texels, axis: int, is_linear: bool, offset: Expr | None) -> tuple[list[Expr], Expr]:
        """The one or two indices to read along an axis, and the weight of the second."""
        coord, size, mode = self.coords[axis], texels.sizes[axis].view("int"), self.state.wrap[axis]
        is_normalized = self.image.dim.name != "2DRect"
        repeats_early = mode == "repeat" and offset is None and is_normalized  # which saves a division
        if repeats_early:
            coord = coord.op("ffract")
        position = (coord * _to_float(size) if is_normalized else coord) - (0.5 if is_linear else 0)
        if not repeats_early:
            position = position.clamp(-(2.0**30), 2.0**30)
        floor = position.op("ffloor")
        first = _to_int(floor) if offset is None else _to_int(floor) + offset[axis].to(types.INT)
        if not repeats_early:
            return [_wrap(first + tap, size, mode) for tap in range(1 + is_linear)], position - floor
        # As unsigned, -1 and whatever a NaN gives are both too large.
        indices = [first.view("uint").min(texels.sizes[axis] - 1)]
        if is_linear:
            second = first.view("uint") + 1
            indices.append((second < texels.sizes[axis]).select(second, 0))
        return indices, position - floor

    def footprint(self, texels: Texels, is_linear: bool, offset: Expr | None) -> tuple[list[Address], list[Expr]]:
        """The texels to read, x fastest, and the weight along each axis."""
        taps = [self.taps(texels, axis, is_linear, offset) for axis in range(self.axes)]
        layer = []
        if self.image.is_array:
            nearest = self.coords[-1].clamp(0, 2.0**30).op("fround_even")
            layer = [_to_int(nearest).view("uint").min(texels.sizes[-1] - 1)]
        locate = texels.locate if self.has_border else texels.locate_inside
        corners = itertools.product(*[indices for indices, _ in reversed(taps)])
        return [locate([*reversed(corner), *layer]) for corner in corners], [weight for _, weight in taps]

    def sample_level(self, level: Expr | None, type: Type) -> Expr:
        texels = Texels(self.descriptor, self.image, level)
        is_linear = self.state.filter == "linear" and not type.is_integer
        addresses, weights = self.footprint(texels, is_linear, self.sources.get("offset"))
        if not is_linear:
            return texels.load(addresses[0], type)
        if (
            self.has_border or texels.encoding == "snorm"
        ):  # the border's alpha and the clamp to -1 come before filtering
            colors = [texels.load(address, types.FLOAT.resized(4)) for address in addresses]
            return _interpolate(colors, weights).to(type.scalar)
        # A channel at a time, which needs few registers. UNORM ones are filtered as whole numbers, and scaled once.
        words, channels = [texels.read(address) for address in addresses], []
        for index, bits in enumerate(texels.bits):
            corners = [texels.channel(texel, index) for texel in words]
            if texels.encoding == "unorm":
                channels.append(
                    _interpolate([_to_float(corner) for corner in corners], weights) * (1 / ((1 << bits) - 1))
                )
            else:
                channels.append(_interpolate(corners, weights))
        return texels.color(channels, type, texels.start.ok)

    def lod(self) -> Expr:
        sources = self.sources
        if "lod" in sources:
            lod = sources["lod"].to(types.FLOAT)
        else:
            size = _to_float(vec(Texels(self.descriptor, self.image).sizes[: self.axes]))
            steps = [sources[name].to(types.FLOAT) * size for name in ("ddx", "ddy")]
            lod = fold("fmax", [dot(step, step) for step in steps]).op("flog2") * 0.5
        if "min_lod" in sources:
            lod = lod.max(sources["min_lod"].to(types.FLOAT))
        return lod.clamp(0, _to_float(self.descriptor.word(abi.LEVELS) - 1))

    def sample(self, type: Type) -> Expr:
        if not self.descriptor.slot.has_levels:
            return self.sample_level(None, type)
        lod = self.lod()
        if self.state.mip_filter == "nearest" or type.is_integer:
            return self.sample_level(_to_int((lod + 0.5).op("fceil") - 1), type)
        finer, wide = lod.op("ffloor"), type.rebased("float", 32)
        levels = [self.sample_level(_to_int(level), wide) for level in (finer, lod.op("fceil"))]
        return _interpolate(levels, [lod - finer]).to(type.scalar)

    def gather(self, type: Type) -> Expr:
        texels, sources = Texels(self.descriptor, self.image), self.sources
        if "tg4_offsets" in sources:
            addresses = [self.footprint(texels, True, offset)[0][0] for offset in sources["tg4_offsets"].parts()]
        else:
            square = self.footprint(texels, True, sources.get("offset"))[0]
            addresses = [square[corner] for corner in (2, 3, 1, 0)]
        component = sources.get("component") or self.coords[0].constant(types.UINT, 0)
        return vec([vector_extract(texels.load(address, type), component) for address in addresses])

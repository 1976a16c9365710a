"""The level of detail, and the operations that take a sampler, by Vulkan's chapter "Image Operations"."""

from __future__ import annotations

from nirshade.cpu import abi
from nirshade.cpu.filtering import Footprint, Point, Sampler, to_float, to_int
from nirshade.cpu.ops import in_any_lane
from nirshade.cpu.texels import Texels, View
from nirshade.nir import types
from nirshade.nir.expansions import dot, vector_extract
from nirshade.nir.expr import Expr, vec
from nirshade.nir.flow import branch, repeat
from nirshade.nir.ir import Constant


def _rough_log2(x: Expr) -> Expr:
    """Within 0.0002, and exact at the powers of two. Vulkan allows a level of detail much more."""
    bits = x.view("uint")
    fraction = (bits & 0x7FFFFF | 0x3F800000).view("float") - 1
    bulge = (fraction * -0.08212744 + 0.23905425) * fraction - 0.43872473
    return (fraction * fraction - fraction) * bulge + (to_float(bits >> 23) - 127 + fraction)


def needs_lod(look: abi.Look, state: abi.SamplerState) -> bool:
    return state.min_filter != state.mag_filter or (look.has_levels and state.mip_filter != "none")


class Sampling:
    """With neither `lod` nor `ddx` among the sources, the level of detail starts from 0."""

    def __init__(self, view: View, sampler: Sampler, point: Point, sources: dict[str, Expr]) -> None:
        self.view = view
        self.sampler = sampler
        self.state = sampler.state
        self.point = point
        self.sources = sources
        self.is_integer = view.image.texel.is_integer  # and so never filtered
        self.channels = range(1 if point.reference else len(view.bits))
        self.has_levels = view.look.has_levels and self.state.mip_filter != "none"

    def _biased_lod(self, is_exact: bool = False) -> Expr:
        sources, lod = self.sources, self.point.coords[0].like(0)
        if "ddx" in sources:
            steps = [sources[name].to(types.FLOAT) for name in ("ddx", "ddy")]
            if self.point.face:
                steps = [vec(self.point.face.gradient(step.parts())) for step in steps]
            if self.view.image.dim.name != "2DRect":
                size = to_float(vec(Texels(self.view).sizes[: len(self.point.coords)]))
                steps = [step * size for step in steps]
            across, down = [dot(step, step) for step in steps]
            square = (across > down).select(across, down)
            lod = (square.op("flog2") if is_exact else _rough_log2(square)) * 0.5
        for name in ("lod", "bias"):
            if name in sources:
                lod += sources[name].to(types.FLOAT)
        return lod + self.sampler.number(abi.LOD_BIAS) if self.state.adjusts_lod else lod

    def _clamped(self, lod: Expr) -> Expr:
        """Not negative, and not NaN."""
        if "min_lod" in self.sources:
            lod = lod.max(self.sources["min_lod"].to(types.FLOAT))
        if self.state.adjusts_lod:
            lod = lod.clamp(self.sampler.number(abi.MIN_LOD), self.sampler.number(abi.MAX_LOD))
        return lod.max(0)

    def _level(self, lod: Expr, may_blend: bool = True) -> Expr:
        """A fraction means a blend of two."""
        if not self.has_levels or (isinstance(lod.value, Constant) and lod.value.is_zero):
            return lod.like(0)
        last = to_float(self.view.descriptor.word(abi.LEVELS) - 1)
        level = (lod < last).select(lod, last)
        return level if may_blend and self.state.mip_filter == "linear" else (level + 0.5).op("fceil") - 1

    def query_lod(self) -> Expr:
        lod = self._biased_lod(is_exact=True)
        return vec([self._level(self._clamped(lod)), lod])

    def sample(self) -> list[Expr]:
        state, lod = self.state, self._clamped(self._biased_lod())
        if state.min_filter == state.mag_filter or self.is_integer:
            channels = self._minified(lod)
        else:
            channels = branch(
                lod > 0, lambda: self._minified(lod), lambda: self._filter(Texels(self.view), state.mag_filter)
            )
        return self.view.color(channels, self.view.descriptor.ok)

    def _filter(self, texels: Texels, filter: str) -> list[Expr]:
        is_linear = filter == "linear" and not self.is_integer
        footprint = Footprint(texels, self.sampler, self.point, is_linear, self.sources.get("offset"))
        return [footprint.filtered(channel) for channel in self.channels]

    def _minified(self, lod: Expr) -> list[Expr]:
        """Goes through the levels that some lane needs, which are seldom more than two.

        So a level's address and size are uniform, the levels can lie anywhere, and there is one copy of the filter.
        """
        level = self._level(lod, not self.is_integer)
        if isinstance(level.value, Constant):
            return self._filter(Texels(self.view), self.state.min_filter)

        def add_level(state: list[Expr]) -> tuple[list[Expr], Expr]:
            number, sums = state[0], state[1:]
            weight = level.like(1) - (level - to_float(number)).abs()
            sums = branch(in_any_lane(weight > 0), lambda: self._add(sums, number, weight), lambda: sums)
            return [number + 1, *sums], in_any_lane(level > to_float(number))

        zero = level.constant(self.view.image.texel if self.is_integer else types.FLOAT, 0)
        return repeat([level.constant(types.UINT, 0), *[zero] * len(self.channels)], add_level)[1:]

    def _add(self, sums: list[Expr], level: Expr, weight: Expr) -> list[Expr]:
        own = level.min(self.view.descriptor.word(abi.LEVELS) - 1)  # another lane's texture may have more
        pairs = zip(sums, self._filter(Texels(self.view, own, is_sure=True), self.state.min_filter), strict=True)
        if self.is_integer:
            return [(weight > 0).select(value.to(total.type), total) for total, value in pairs]
        if self.view.is_normalized:
            return [total + value * weight.max(0) for total, value in pairs]
        return [(weight > 0).select(total + value * weight, total) for total, value in pairs]  # it may be infinite

    def gather(self) -> list[Expr]:
        sources, view = self.sources, self.view
        has_lod = "lod" in sources or "bias" in sources
        texels = Texels(view, to_int(self._level(self._clamped(self._biased_lod()), False)) if has_lod else None)
        if "tg4_offsets" in sources:
            picks = [(offset, 0) for offset in sources["tg4_offsets"].parts()]
            taps = [(Footprint(texels, self.sampler, self.point, True, offset), tap) for offset, tap in picks]
        else:
            square = Footprint(texels, self.sampler, self.point, True, sources.get("offset"))
            taps = [(square, tap) for tap in (2, 3, 1, 0)]
        values = {square: [square.values(channel) for channel in self.channels] for square in dict(taps)}
        colors = [view.color([each[tap] for each in values[square]], texels.start.ok) for square, tap in taps]
        return [
            vector_extract(vec(color), sources["component"]) if "component" in sources else color[0] for color in colors
        ]

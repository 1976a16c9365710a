"""The depth test and the writes to the targets, in the raster kernel."""

from __future__ import annotations

from collections.abc import Callable
from typing import Final, NamedTuple

from nirshade.graphics.blend import Blend, blend
from nirshade.graphics.raster import Raster
from nirshade.nir import types
from nirshade.nir.expr import Expr, vec

COMPARISONS: Final[dict[str, Callable[[Expr, Expr], Expr]]] = {
    "never": lambda a, b: a.constant(types.BOOL, 0),
    "less": Expr.__lt__,
    "equal": Expr.eq,
    "less_or_equal": Expr.__le__,
    "greater": Expr.__gt__,
    "not_equal": Expr.ne,
    "greater_or_equal": Expr.__ge__,
    "always": lambda a, b: a.constant(types.BOOL, 1),
}


class ColorState(NamedTuple):
    location: int
    limits: tuple[int, int] | None  # of a normalized format, to which colours are clamped before blending
    blend: Blend | None
    mask: str  # the channels that are written


class DepthState(NamedTuple):
    test: str
    writes: bool
    steps: int  # of a normalized format, or 0


def has_sample(coverage: Expr, sample: Expr) -> Expr:
    return (coverage >> sample & 1).ne(0)


class DepthTarget:
    def __init__(self, raster: Raster, state: DepthState) -> None:
        self.raster = raster
        self.state = state
        self.image = raster.k.image("gl_Depth", types.FLOAT, raster.samples)

    def passes(self, depth: Expr, sample: Expr) -> Expr:
        pair = [depth, self.image.load(self.raster.x, self.raster.y, sample)[0]]
        if self.state.steps:  # as they would be stored
            pair = [(value * self.state.steps).op("fround_even") for value in pair]
        return COMPARISONS[self.state.test](*pair)

    def write(self, depth: Expr, sample: Expr) -> None:
        if self.state.writes:
            self.image.store(self.raster.x, self.raster.y, sample, vec([depth] * 4))


class ColorTarget:
    def __init__(self, raster: Raster, state: ColorState, colour: Expr, second: Expr | None) -> None:
        """`second` is the other colour of dual-source blending."""
        self.raster = raster
        self.state = state
        self.image = raster.k.image(f"gl_Color{state.location}", colour.type.scalar, raster.samples)
        self.colour = colour
        self.second = second or colour.like(0)

    def write(self, sample: Expr) -> None:
        r, state, result = self.raster, self.state, self.colour
        old = self.image.load(r.x, r.y, sample)
        if state.blend and result.type.base == "float":
            colours = {"src": result, "src1": self.second, "constant": vec([r.k[f"blend_{c}"] for c in "rgba"])}
            colours = {
                name: colour.clamp(*state.limits) if state.limits else colour for name, colour in colours.items()
            }
            result = blend(state.blend, colours | {"dst": old}, state.limits == (-1, 1))
        self.image.store(r.x, r.y, sample, vec([(result if c in state.mask else old)[i] for i, c in enumerate("rgba")]))

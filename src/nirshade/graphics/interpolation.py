"""The values of a primitive's planes and varyings at a point within each lane's pixel."""

from __future__ import annotations

from typing import TypeAlias

from nirshade.graphics import varyings
from nirshade.graphics.raster import Raster
from nirshade.graphics.varyings import Leaf, Word
from nirshade.nir import types
from nirshade.nir.expr import Expr, vec

Offset: TypeAlias = list[Expr]  # x and y from the pixel's top left corner


class Interpolator:
    def __init__(self, raster: Raster, record: tuple[Word, ...], corners: int, provoking: int) -> None:
        self.raster = raster
        self.k = raster.k
        self.places = {word: i for i, word in enumerate(record)}
        self.corners = corners
        self.provoking = provoking
        self.shaded = self.k.array("gl_Shaded", types.UINT)
        self.centre = [self.k.constant(0.5)] * 2

    def at_sample(self, sample: Expr) -> Offset:
        return [offset.to(types.FLOAT) * (1 / 16) for offset in self.raster.sample_position(sample)]

    def centroid(self, coverage: Expr) -> Offset:
        """The centre of a pixel that is covered wholly or not at all, and else its first covered sample."""
        if self.raster.samples == 1:
            return self.centre
        is_whole = coverage.eq(0) | coverage.eq((1 << self.raster.samples) - 1)
        return [is_whole.select(0.5, offset) for offset in self.at_sample(coverage.op("find_lsb"))]

    def plane(self, name: str, at: Offset) -> Expr:
        r = self.raster
        x, y = (
            (pixel - r[side]).to(types.FLOAT) + at[i] for i, (pixel, side) in enumerate([(r.x, "left"), (r.y, "top")])
        )
        return r[f"{name}0"] + r[f"{name}y"] * y + r[f"{name}x"] * x

    def word(self, vertex: int, word: Word) -> Expr:
        return self.k.load(self.shaded, self.raster[f"vertex{vertex}"] * 4 + self.places[word])

    def weights(self, at: Offset, has_perspective: bool) -> list[Expr]:
        """Of all vertices but the first."""
        planes = [self.plane(name, at) for name in "uv"[: self.corners - 1]]
        if has_perspective:
            w = self.k.constant(1.0) / self.plane("q", at)
            return [plane * w for plane in planes]
        return [plane * self.word(i + 1, varyings.POSITION[3]).view("float") for i, plane in enumerate(planes)]

    def blend(self, word: Word, weights: list[Expr]) -> Expr:
        """By differences, so that a value that all vertices share comes out exactly."""
        result = first = self.word(0, word).view("float")
        for i, weight in enumerate(weights):
            result = result + weight * (self.word(i + 1, word).view("float") - first)
        return result

    def input(self, leaf: Leaf, at: Offset) -> Expr:
        if "flat" in leaf.qualifiers or leaf.type.base != "float" or leaf.type.bit_size == 64:
            return varyings.from_words([self.word(self.provoking, word) for word in leaf.words], leaf.type)
        weights = self.weights(at, "noperspective" not in leaf.qualifiers)
        return vec([self.blend(word, weights) for word in leaf.words]).to(leaf.type.scalar)

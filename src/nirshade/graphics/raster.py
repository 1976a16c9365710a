"""The loops of the raster kernel, which find the samples that each primitive covers.

A workgroup is one gang, and owns one tile of the target. It goes through the batch in order, so blending needs no
locks, and tests a gang's worth of boxes at a time, so nothing needs sorting into bins.
"""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from typing import Final

from nirshade.cpu import ops
from nirshade.graphics.batch import CAPACITY, Batch
from nirshade.graphics.kernel import KernelBuilder
from nirshade.graphics.parameters import SUBPIXEL_BITS, SUBPIXELS
from nirshade.nir import types
from nirshade.nir.expr import Expr, fold
from nirshade.nir.flow import count, forever, leave_if, when

# Vulkan's standard sample locations, as a hex digit each for x and y, in sixteenths of a pixel.
SAMPLE_POSITIONS: Final = {
    1: "88",
    2: "cc 44",
    4: "62 e6 2a ae",
    8: "95 7b d9 53 3d 17 bf f1",
    16: "99 75 5a c7 36 ad db b3 6e 81 42 2c 08 f4 ef 10",
}
_WIDE: Final = 4  # blocks, from which it pays to work out where a row starts and ends
_MOSTLY_INSIDE: Final = 32  # lanes, which only large primitives get
_FAR: Final = 1 << 30  # from an edge: further than any block reaches, and still in 32 bits with that added


def block_size(lanes: int) -> tuple[int, int]:
    """The pixels of a gang: near to square, which wastes the fewest lanes at edges and in divergent code."""
    height = 4 if lanes >= 16 else 2
    return lanes // height, height


class Raster:
    """Within `blocks`, `x` and `y` are each lane's pixel, and `coverage` has a bit for each covered sample."""

    def __init__(self, k: KernelBuilder, lanes: int, edges: int, samples: int, has_linear_quads: bool) -> None:
        self.k = k
        self.batch = Batch(k)
        self.edges = range(edges)
        self.samples = samples
        self.width, self.height = block_size(lanes)
        self.lane = ops.lane(k.b, lanes).view("int")
        self.lanes = lanes
        # Subgroup operations need a quad in four lanes in a row. Otherwise rows of pixels make for better accesses.
        k.entry.modes.append(("DerivativeGroupLinearKHR" if has_linear_quads else "DerivativeGroupQuadsKHR", ()))
        self.quad_steps = (1, 2 if has_linear_quads else self.width)
        lane, across = self.lane.view("uint"), self.width // 2
        if has_linear_quads:
            place = [(lane >> 2) % across * 2 + (lane & 1), (lane >> 2) / across * 2 + (lane >> 1 & 1)]
        else:
            place = [lane % self.width, lane / self.width]
        self.dx, self.dy = (offset.view("int") for offset in place)
        self.primitive = self.x = self.y = self.coverage = self.lane

    def __getitem__(self, field: str) -> Expr:
        return self.batch.get(field, self.primitive)

    def sample_position(self, sample: Expr) -> list[Expr]:
        """In sixteenths of a pixel."""
        digits = SAMPLE_POSITIONS[self.samples].split()[::-1]
        tables = [self.k.constant(int("".join(pair[axis] for pair in digits), 16), types.UINT64) for axis in (0, 1)]
        return [(table >> (sample & self.samples - 1) * 4 & 15).to(types.INT) for table in tables]

    @contextmanager
    def each_sample(self) -> Iterator[Expr]:
        if self.samples == 1:
            yield self.k.constant(0)
        else:
            with count(self.k.constant(0), self.samples) as sample:
                yield sample

    def in_quad(self, condition: Expr) -> Expr:
        """Whether it holds for any pixel of the lane's quad."""
        for step in self.quad_steps:
            condition |= ops.emit(self.k.b, ops.READ_LANE, types.BOOL, condition, self.lane.view("uint") ^ step)
        return condition

    @contextmanager
    def blocks(self) -> Iterator[None]:
        k = self.k
        tile_x, tile_y, _ = k.id("WorkgroupId")
        left = (k["left"] & -self.width) + tile_x * k["tile_width"]
        top = (k["top"] & -self.height) + tile_y * k["tile_height"]
        right, bottom = left + k["tile_width"], top + k["tile_height"]
        with self._primitives(left, top, right, bottom):
            box = [self[side] for side in ("left", "top", "right", "bottom")]
            first, last = box[0].max(left) & -self.width, box[2].min(right)
            edges = [(self[f"a{i}"], self[f"b{i}"], self[f"c{i}"]) for i in self.edges]
            steps = [self.dx * a + self.dy * b for a, b, _ in edges]
            wide = [(a.to(types.INT64), b.to(types.INT64), c.to(types.INT64)) for a, b, c in edges]
            with count(box[1].max(top) & -self.height, box[3].min(bottom), self.height) as y:
                self.y = y + self.dy
                with count(*self._span(edges, y, first, last), self.width) as x:
                    self.x = x + self.dx
                    self.coverage = self._cover(wide, steps, box, x, y)
                    yield

    @contextmanager
    def _primitives(self, left: Expr, top: Expr, right: Expr, bottom: Expr) -> Iterator[None]:
        k = self.k
        with count(k.constant(0), k["batch_size"], self.lanes) as first:
            self.primitive = first + self.lane
            touches = (self["left"] < right) & (self["right"] > left) & (self["top"] < bottom) & (self["bottom"] > top)
            waiting = k.local(ops.emit(k.b, ops.BALLOT, types.UINT64, touches & (self.primitive < k["batch_size"])))
            with forever(k.b) as loop:
                lanes = waiting.get()
                leave_if(lanes.eq(0), loop)
                waiting.set(lanes & (lanes - 1))
                self.primitive = (first + lanes.op("find_lsb").view("int")).view("uint") & CAPACITY - 1
                yield

    def _span(self, edges: list[tuple[Expr, Expr, Expr]], y: Expr, first: Expr, last: Expr) -> tuple[Expr, Expr]:
        """Leaves out the blocks of a row that lie wholly outside an edge."""
        start, stop = self.k.local(first), self.k.local(last)
        with when(last - first > _WIDE * self.width):
            low, high = first.to(types.DOUBLE), last.to(types.DOUBLE)
            for a, b, c in edges:
                best_row = (b > 0).select(y + self.height, y).to(types.DOUBLE)
                crossing = -(b.to(types.DOUBLE) * best_row + c / SUBPIXELS) / a.to(types.DOUBLE)
                low = (a >= 0).select(low.max(crossing - 1), low)  # infinite, with the right sign, if it is level
                high = (a < 0).select(high.min(crossing + 1), high)
            start.set(low.min(high).max(first.to(types.DOUBLE)).op("f2i32_in_range") & -self.width)
            stop.set((low < high).select(high.op("f2i32_in_range"), 0))
        return start.get(), stop.get()

    def _cover(
        self, edges: list[tuple[Expr, Expr, Expr]], steps: list[Expr], box: list[Expr], x: Expr, y: Expr
    ) -> Expr:
        """From pixel to pixel an edge function moves by multiples of SUBPIXELS, so the lanes drop its low bits."""
        coverage = self.k.local(self.k.constant(0))
        with self.each_sample() as sample:
            within = [(offset << SUBPIXEL_BITS - 4).to(types.INT64) for offset in self.sample_position(sample)]
            at_origin = [(a * within[0] + b * within[1] + c) >> SUBPIXEL_BITS for a, b, c in edges]
            at_block = [
                origin + b * y.to(types.INT64) + a * x.to(types.INT64)
                for origin, (a, b, _) in zip(at_origin, edges, strict=True)
            ]
            covered = self.k.local(self.k.constant(1))
            with when(self._meets_edge(edges, at_block, box, x, y)) if self.lanes >= _MOSTLY_INSIDE else nullcontext():
                signs = [(self.y - box[1]) | (box[3] - 1 - self.y), self.x - box[0], box[2] - 1 - self.x]
                signs += [at.clamp(-_FAR, _FAR).to(types.INT) + step for at, step in zip(at_block, steps, strict=True)]
                covered.set((~fold("ior", signs)).view("uint").op("ushr", 31).view("int"))
            coverage.set(coverage.get() | covered.get() << sample)
        return coverage.get()

    def _meets_edge(
        self, edges: list[tuple[Expr, Expr, Expr]], at_block: list[Expr], box: list[Expr], x: Expr, y: Expr
    ) -> Expr:
        """Whether the block's worst corner is outside some edge, or the box."""
        sides = (y - box[1]) | (box[3] - self.height - y) | (x - box[0]) | (box[2] - self.width - x)
        worst = [(a * (self.width - 1)).min(0) + (b * (self.height - 1)).min(0) for a, b, _ in edges]
        return fold("ior", [sides.to(types.INT64), *map(Expr.__add__, at_block, worst)]) < 0

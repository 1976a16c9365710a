"""The setup kernel: from shaded vertices to each primitive's edges, box and planes. It depends on no shader.

Triangles are not cut by clipping. An edge is the cross product of two homogeneous corners (Olano and Greer, "Triangle
scan conversion using 2D homogeneous coordinates"), which holds behind the eye too, and the near and far planes are
tested at each sample. A corner near the screen is snapped to subpixels first, so its edges are exact.
"""

from __future__ import annotations

import math
from typing import Final, NamedTuple

from nirshade.graphics import batch
from nirshade.graphics.batch import Batch
from nirshade.graphics.kernel import UVEC4, KernelBuilder
from nirshade.graphics.parameters import MAX_EXTENT, SUBPIXEL_BITS, SUBPIXELS
from nirshade.graphics.varyings import CULLED, POINT_SIZE, Word
from nirshade.nir import types
from nirshade.nir.expr import Expr, fold, vec
from nirshade.nir.flow import when
from nirshade.nir.ir import EXACT, Shader

GANG: Final = 64  # primitives are set up in multiples of this, so that no store is partial
MAX_WIDTH: Final = 4096  # pixels, of a point or line
_GUARD: Final = 2.0 * MAX_EXTENT * SUBPIXELS  # how far from the origin a corner can be snapped


class SetupState(NamedTuple):
    corners: int
    header: tuple[Word, ...]  # the words of a record that follow the position, as far as setup reads them


class _Vertex:
    """`window` has x and y in subpixels times w, and then w. `z` is the depth from 0 to 1 times w."""

    def __init__(self, k: KernelBuilder, start: Expr, position: Expr, header: dict[Word, Expr]) -> None:
        self.start = start
        self.header = header
        self.x, self.y, z, self.w = position.parts()
        self.z = z * k["z_weight"] + self.w * (z.like(1) - k["z_weight"])
        self.window = vec(
            [self.x * k["scale_x"] + self.w * k["centre_x"], self.y * k["scale_y"] + self.w * k["centre_y"], self.w]
        )
        self.q = z.like(1) / self.w
        self.screen = vec(
            [self.x * self.q * k["scale_x"] + k["centre_x"], self.y * self.q * k["scale_y"] + k["centre_y"]]
        )
        self.is_near_screen = (self.w > 0) & fold("band", (self.screen.abs() < _GUARD).parts())


def _snap(point: Expr) -> Expr:
    return vec([*point.op("fround_even").parts(), point[0].like(1)]).to(types.DOUBLE)


def _dot(a: Expr, b: Expr) -> Expr:
    return fold("fadd", (a * b).parts())


def setup_kernel(state: SetupState) -> Shader:
    setup = _Setup(state)
    (setup.point, setup.line, setup.triangle)[state.corners - 1]()
    return setup.k.finish()


class _Setup:
    def __init__(self, state: SetupState) -> None:
        k = self.k = KernelBuilder(None, (GANG, 1, 1))
        k.b.flags = EXACT  # a fused product would round the edge that two triangles share in two ways
        self.index = k.id("GlobalInvocationId")[0]
        self.batch = Batch(k)
        counted = (self.index + k["batch_start"]).view("uint")
        instance = counted / k["primitives"].view("uint")
        number = (counted - instance * k["primitives"].view("uint")).view("int")
        corners = k.load(k.array("gl_Corners", types.INT.resized(state.corners)), number)
        shaded = k.array("gl_Shaded", UVEC4)
        self.vertices = []
        for corner in corners.parts():
            start = (instance.view("int") * k["vertices"] + corner) * k["record_size"]
            header = dict(zip(state.header, k.load(shaded, start + 1).parts(), strict=False))
            self.vertices.append(_Vertex(k, start, k.load(shaded, start).view("float"), header))
        self.put("number", number >> k["halves_quads"])
        for i, vertex in enumerate(self.vertices):
            self.put(f"vertex{i}", vertex.start)
        beyond = [[v.z < 0 for v in self.vertices], [v.z > v.w for v in self.vertices]]
        clips = k["clips_depth"].ne(0)
        self.is_seen = ~(clips & fold("bor", [fold("band", plane) for plane in beyond]))
        self.flags = (clips & fold("bor", beyond[0] + beyond[1])).to(types.INT) * batch.CROSSES_DEPTH_PLANE
        if CULLED in state.header:
            self.is_seen &= fold("iand", [vertex.header[CULLED] for vertex in self.vertices]).eq(0)

    def put(self, field: str, value: Expr) -> None:
        self.batch.set(field, self.index, value)

    def triangle(self) -> None:
        k, vertices = self.k, self.vertices
        beyond = [vec([v.x, -v.x, v.y, -v.y]) > v.w for v in vertices]
        self.is_seen &= ~fold("bor", fold("band", beyond).parts())
        corners = [v.is_near_screen.select(_snap(v.screen), v.window.to(types.DOUBLE)) for v in vertices]
        edges, area = self.edges(corners)
        is_front = area.to(types.FLOAT) * k["front_sign"] > 0
        self.is_seen &= (k["culled"] >> is_front.to(types.INT) & 1).eq(0)
        self.put("flags", self.flags | is_front.to(types.INT) * batch.FACES_FRONT)

        is_exact = fold("band", [vertex.is_near_screen for vertex in vertices])
        whole = [k.local(edge) for edge in edges]
        with when(~is_exact):
            for i, edge in enumerate(edges):
                a, b, c = edge.abs().parts()
                scaled = edge * (a.like(2 * _GUARD) / a.max(b).max(c / _GUARD / 16))
                stays = vertices[i].is_near_screen & vertices[(i + 1) % 3].is_near_screen
                whole[i].set(stays.select(edge, scaled.op("fround_even")))
        self.put_edges([edge.get() for edge in whole])
        origin = self.put_box(corners, is_exact)

        # The edge that faces a corner is zero at the other two, so it is that corner's weight.
        scale = area.like(1) / area.abs()
        weights = [
            edges[(i + 1) % 3] * (scale * vertex.is_near_screen.select(vertex.q, 1).to(types.DOUBLE))
            for i, vertex in enumerate(vertices)
        ]
        self.put_planes(weights, origin)

    def line(self) -> None:
        k, (first, second) = self.k, (vertex.window.to(types.DOUBLE) for vertex in self.vertices)
        start, end = first[0].like(0), first[0].like(1)
        for axis, sign in ((0, 1), (0, -1), (1, 1), (1, -1)):  # cut it to where there is room to snap its corners
            before, after = (point[2] * (0.75 * _GUARD) + point[axis] * sign for point in (first, second))
            crossing = before / (before - after)
            start, end = (before < 0).select(start.max(crossing), start), (after < 0).select(end.min(crossing), end)
            self.is_seen &= (before >= 0) | (after >= 0)
        self.is_seen &= start < end
        ends = [first + (second - first) * share for share in (start, end)]
        q = [start.like(1) / point[2] for point in ends]
        p0, p1 = (vec(point.parts()[:2]) * scale for point, scale in zip(ends, q, strict=True))
        step = p1 - p0
        is_wide, zero = step[0].abs() >= step[1].abs(), start.like(0)
        along = k["has_square_lines"].ne(0).select(step, is_wide.select(vec([step[0], zero]), vec([zero, step[1]])))
        side = vec([-along[1], along[0]]) * (
            k["line_width"].to(types.DOUBLE) * (SUBPIXELS / 2) / _dot(along, along).op("fsqrt")
        )
        origin = self.put_quadrilateral([p0 - side, p1 - side, p1 + side, p0 + side])

        share = vec([*along.parts(), -_dot(along, p0)]) / _dot(along, step)
        near, far = (vec([zero, zero, zero.like(1)]) - share) * q[0], share * q[1]
        weight = near * start + far * end
        self.put_planes([near + far - weight, weight], origin)

    def point(self) -> None:
        k, (vertex,) = self.k, self.vertices
        size = vertex.header[POINT_SIZE].view("float") if POINT_SIZE in vertex.header else k.constant(1.0)
        size = (size.clamp(1, MAX_WIDTH) * SUBPIXELS).to(types.DOUBLE)
        self.is_seen &= (vertex.w > 0) & fold("band", (vertex.screen.abs() < 0.75 * _GUARD).parts())
        low = vertex.screen.to(types.DOUBLE) - size * 0.5
        zero, one = size.like(0), size.like(1)
        origin = self.put_quadrilateral([low, low + vec([size, zero]), low + size, low + vec([zero, size])])
        q = vec([zero, zero, vertex.q.to(types.DOUBLE)])
        planes = [q * vertex.z.to(types.DOUBLE), q, vec([one, zero, -low[0]]) / size, vec([zero, one, -low[1]]) / size]
        for name, plane in zip(batch.PLANES, planes, strict=True):
            self.put_plane(name, plane, origin)

    def edges(self, corners: list[Expr]) -> tuple[list[Expr], Expr]:
        """Each from a corner to the next, and positive inside; and twice the signed area of the first three."""
        edges = [a.op("fcross", b) for a, b in zip(corners, corners[1:] + corners[:1], strict=True)]
        area = _dot(edges[0], corners[2])
        self.is_seen &= (area.abs() > 0) & (area.abs() < math.inf)
        return [edge * (area < 0).select(area.like(-1), 1) for edge in edges], area

    def put_quadrilateral(self, points: list[Expr]) -> Expr:
        corners = [_snap(point) for point in points]
        self.put_edges(self.edges(corners)[0])
        self.put("flags", self.flags | batch.FACES_FRONT)
        return self.put_box(corners, self.k.constant(True))

    def put_edges(self, edges: list[Expr]) -> None:
        for i, edge in enumerate(edges):
            a, b, c = edge.parts()
            is_top_or_left = (a > 0) | (a.eq(0) & (b > 0))
            self.put(f"a{i}", a.op("f2i32_in_range"))
            self.put(f"b{i}", b.op("f2i32_in_range"))
            self.put(f"c{i}", is_top_or_left.select(c, c - 1))

    def put_box(self, corners: list[Expr], is_exact: Expr) -> Expr:
        """The pixels with a sample within the corners' extent. Returns its top left corner, in subpixels."""
        k, box = self.k, []
        for axis, (first, last) in enumerate([("left", "right"), ("top", "bottom")]):
            places = [corner[axis].op("f2i32_in_range") for corner in corners]
            low = (fold("imin", places) - k["sample_reach"] + (SUBPIXELS // 2 - 1)) >> SUBPIXEL_BITS
            high = (fold("imax", places) + k["sample_reach"] + SUBPIXELS // 2) >> SUBPIXEL_BITS
            low, high = is_exact.select(low.max(k[first]), k[first]), is_exact.select(high.min(k[last]), k[last])
            self.is_seen &= low < high
            box.append(low)
            self.put(first, low)
            self.put(last, self.is_seen.select(high, 0))
        return vec([*box, k.constant(1)]).to(types.DOUBLE) * vec(
            [k.constant(n, types.DOUBLE) for n in (SUBPIXELS, SUBPIXELS, 1)]
        )

    def put_planes(self, weights: list[Expr], origin: Expr) -> None:
        """From each vertex's weight over w."""
        depths = [weight * vertex.z.to(types.DOUBLE) for weight, vertex in zip(weights, self.vertices, strict=True)]
        for name, plane in zip(batch.PLANES, [fold("fadd", depths), fold("fadd", weights), *weights[1:]], strict=False):
            self.put_plane(name, plane, origin)

    def put_plane(self, name: str, plane: Expr, origin: Expr) -> None:
        self.put(f"{name}0", _dot(plane, origin))
        self.put(f"{name}x", plane[0].to(types.FLOAT) * SUBPIXELS)
        self.put(f"{name}y", plane[1].to(types.FLOAT) * SUBPIXELS)

"""Works out which vertices to shade, and which of them make each primitive."""

from __future__ import annotations

from typing import Any, Final, NamedTuple

import numpy as np

from nirshade.errors import ResourceError, UsageError
from nirshade.runtime.bound import Array

NO_GEOMETRY: Final = "geometry and tessellation shaders compile, but do not run"
_START: Final = 1  # as a corner: the first vertex since the last restart


class Topology(NamedTuple):
    """From vertex `first` on, each `step`th completes the primitives of one of `shapes`, which take turns.

    A corner counts back from that vertex. The provoking one is first under Vulkan's rules, and last under OpenGL's.
    """

    first: int
    step: int
    shapes: list[list[tuple[int, ...]]]
    opengl_shapes: list[list[tuple[int, ...]]] | None = None


TOPOLOGIES: Final = {
    "points": Topology(0, 1, [[(0,)]]),
    "lines": Topology(1, 2, [[(-1, 0)]]),
    "line_strip": Topology(1, 1, [[(-1, 0)]]),
    "line_loop": Topology(1, 1, [[(-1, 0)]]),
    "triangles": Topology(2, 3, [[(-2, -1, 0)]]),
    "triangle_strip": Topology(2, 1, [[(-2, -1, 0)], [(-2, 0, -1)]], [[(-2, -1, 0)], [(-1, -2, 0)]]),
    "triangle_fan": Topology(2, 1, [[(-1, 0, _START)]], [[(_START, -1, 0)]]),
    "quads": Topology(3, 4, [[(-3, -2, -1), (-3, -1, 0)]], [[(-3, -2, 0), (-2, -1, 0)]]),
    "quad_strip": Topology(3, 2, [[(-3, -2, 0), (-3, 0, -1)]], [[(-3, -2, 0), (-1, -3, 0)]]),
}


class Assembly:
    """`vertices` are those to shade, by number. `corners` has a row for each primitive, of places among them."""

    def __init__(self, name: str, vertices: range | Array, corners: Array) -> None:
        self.halves_quads = len(TOPOLOGIES[name].shapes[0]) == 2
        self.vertices = vertices
        self.corners = np.ascontiguousarray(corners, np.int32)


def assemble(name: str, vertices: range, is_opengl: bool) -> Assembly:
    return Assembly(name, vertices, _primitives(name, np.arange(len(vertices), dtype=np.int32), None, is_opengl))


def assemble_indexed(name: str, given: Any, base: int, restarts: bool, is_opengl: bool, is_strict: bool) -> Assembly:
    """If `is_strict`, a vertex that no primitive has is not shaded, since that would show."""
    try:
        indices = np.ravel(given)
    except ValueError as error:
        raise ResourceError(f"indices need an array: {error}") from None
    if indices.dtype.kind not in "iu" and indices.size:
        raise ResourceError(f"indices must be integers, not {indices.dtype}")
    is_cut = indices == np.array(-1).astype(indices.dtype) if restarts else None
    corners = _primitives(name, indices, is_cut, is_opengl)
    low, high = (int(corners.min()), int(corners.max())) if corners.size else (0, -1)
    if corners.size and not (min(low, low + base) >= 0 and max(high, high + base) < 1 << 31):
        raise ResourceError(f"vertices are numbered from 0 to 2**31 - 1, not from {low + base} to {high + base}")
    if is_strict or high - low > corners.size:
        unique, places = np.unique(corners, return_inverse=True)
        return Assembly(name, (unique.astype(np.int64) + base).astype(np.int32), places.reshape(corners.shape))
    return Assembly(name, range(low + base, high + base + 1), corners - low if low else corners)


def _primitives(name: str, stream: Array, is_cut: Array | None, is_opengl: bool) -> Array:
    if name not in TOPOLOGIES:
        why = f"; {NO_GEOMETRY}" * ("patch" in str(name) or "adjac" in str(name))
        raise UsageError(f"topology must be one of {', '.join(TOPOLOGIES)}, not {name!r}{why}")
    topology = TOPOLOGIES[name]
    shapes = np.array((is_opengl and topology.opengl_shapes) or topology.shapes)
    count = shapes.shape[-1]
    if is_cut is None and topology.step == count == topology.first + 1:
        return stream[: len(stream) // count * count].reshape(-1, count)
    place = np.arange(len(stream))
    start = np.zeros_like(place) if is_cut is None else np.maximum.accumulate(np.where(is_cut, place + 1, 0))
    turn, rest = np.divmod(place - start - topology.first, topology.step)
    ends = np.flatnonzero((turn >= 0) & (rest == 0))
    offsets = shapes[turn[ends] % len(shapes)]
    corners = np.where(offsets == _START, start[ends, None, None], ends[:, None, None] + offsets).reshape(-1, count)
    if name == "line_loop":
        is_last = np.diff(ends, append=-1) != 1
        closing = np.stack([ends[is_last], start[ends[is_last]]], axis=1)
        corners = np.insert(corners, np.flatnonzero(is_last) + 1, closing, axis=0)
    return stream[corners]

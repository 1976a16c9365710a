"""The geometry of cube maps: which face a direction meets and where, and what lies beyond a face's edge."""

from __future__ import annotations

from typing import Final

from nirshade.nir import types
from nirshade.nir.expr import Expr

# Vulkan's table "Cube map face and coordinate selection": each face's major axis, s and t, as signed axes from 1 to 3.
_FACES: Final = ((1, -3, -2), (-1, 3, -2), (2, 1, 3), (-2, 1, -3), (3, 1, -2), (-3, -1, -2))


def _neighbor(face: int, axis: int, side: int) -> tuple[int, int]:
    """The face beyond an edge, and three flags: we enter by a column, by its last one or last row, and in reverse."""
    major, across, along = _FACES[face][0], _FACES[face][1 + axis] * side, _FACES[face][2 - axis]
    neighbor = [row[0] for row in _FACES].index(across)
    _, s, t = _FACES[neighbor]
    return neighbor, (abs(s) == abs(major)) | (major in (s, t)) << 1 | (-along in (s, t)) << 2


# For the left, right, top and bottom edges: the neighbours, then the flags, with four bits to a face.
_EDGES: Final = [
    [sum([_neighbor(face, axis, side)[part] << 4 * face for face in range(6)]) for axis in (0, 1) for side in (-1, 1)]
    for part in (0, 1)
]


class Face:
    """Where a direction meets the cube. Of equal components z wins, then y."""

    def __init__(self, direction: list[Expr]) -> None:
        x, y, z = [part.abs() for part in direction]
        self.is_z = (z >= x) & (z >= y)
        self.is_y = y >= x
        self.is_negative = self._pick(*direction) < 0
        first = self._pick(*[x.constant(types.UINT, number) for number in (0, 2, 4)])
        self.number = self.is_negative.select(first + 1, first)
        major, s, t = self._turn(direction)
        self.scale = major.like(0.5) / major
        self.centered = [s * self.scale, t * self.scale]
        self.coords = [(part + 0.5).clamp(0, 1) for part in self.centered]

    def _pick(self, x: Expr, y: Expr, z: Expr) -> Expr:
        return self.is_z.select(z, self.is_y.select(y, x))

    def _turn(self, vector: list[Expr]) -> list[Expr]:
        """Its components along the face's major axis, s and t."""
        x, y, z = vector
        sign = self.is_negative.select(x.like(-1), 1)
        return [self._pick(x, y, z) * sign, self._pick(-z * sign, x, x * sign), self._pick(-y, z * sign, -y)]

    def gradient(self, step: list[Expr]) -> list[Expr]:
        """How s and t change with the direction, by the quotient rule."""
        major, s, t = self._turn(step)
        return [
            (part - major * centered * 2) * self.scale for part, centered in zip((s, t), self.centered, strict=True)
        ]


def cross_edge(x: Expr, y: Expr, face: Expr, size: Expr) -> list[Expr]:
    """The x, y and face of a texel that may be one beyond an edge. Beyond a corner it gives one of the three there."""
    last, leaves_x, leaves_y = size - 1, x >= size, y >= size
    is_before = leaves_x.select(x, y).view("int") < 0
    neighbor, flags = [
        leaves_x.select(is_before.select(x.like(left), right), is_before.select(x.like(top), bottom)) >> face * 4 & 7
        for left, right, top, bottom in _EDGES
    ]
    along = leaves_x.select(y, x).view("int").max(0).view("uint").min(last)
    along = (flags & 4).ne(0).select(last - along, along)
    across, is_column = (flags & 2).ne(0).select(last, 0), (flags & 1).ne(0)
    moved = [is_column.select(across, along), is_column.select(along, across), neighbor]
    return [(leaves_x | leaves_y).select(new, old) for new, old in zip(moved, (x, y, face), strict=True)]

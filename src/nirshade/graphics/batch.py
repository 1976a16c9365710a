"""What the setup kernel tells the raster kernel of each primitive: one array for each field."""

from __future__ import annotations

from typing import Final

from nirshade.graphics.kernel import KernelBuilder
from nirshade.nir import types
from nirshade.nir.expr import Expr
from nirshade.nir.layout import Layout
from nirshade.nir.types import Member, Type

CAPACITY: Final = 1 << 15  # primitives, which bounds the memory and keeps it in cache
_LENGTH: Final = CAPACITY + 80  # room for a last gang, and the arrays start in different cache sets

# The bits of the field `flags`.
FACES_FRONT: Final = 1
CROSSES_DEPTH_PLANE: Final = 2

# Each plane is a value at the top left corner of the box, and its steps for a pixel along x and y. `q` is 1 / w, and
# `u` and `v` are q times the weights of the second and third vertex, or a point's coordinates.
PLANES: Final = ("z", "q", "u", "v")
FIELDS: Final[dict[str, Type]] = {
    # A subpixel is inside if a * x + b * y + c >= 0 for every edge.
    **{f"c{edge}": types.DOUBLE for edge in range(4)},
    **{f"{name}{edge}": types.INT for name in "ab" for edge in range(4)},
    **dict.fromkeys(["left", "top", "right", "bottom", "flags", "number"], types.INT),
    **{f"vertex{i}": types.INT for i in range(3)},  # where its record starts, in fours of words
    **{f"{plane}{part}": types.FLOAT for plane in PLANES for part in ("0", "x", "y")},
}
# With a scalar last, no array can be cut short, so no access needs a check against the buffer's size.
_MEMBERS: Final = {name: types.array(type, _LENGTH) for name, type in FIELDS.items()} | {"end": types.INT}
BYTES: Final = Layout(types.struct("", [Member(name, type) for name, type in _MEMBERS.items()])).size


def edge_count(corners: int) -> int:
    """Points and lines are drawn as quadrilaterals."""
    return 3 if corners == 3 else 4


class Batch:
    def __init__(self, k: KernelBuilder) -> None:
        self.k = k
        self.buffer = k.buffer("gl_Batch", _MEMBERS)

    def get(self, field: str, index: Expr) -> Expr:
        return self.k.load(self.k.b.deref_child(self.buffer, list(FIELDS).index(field)), index)

    def set(self, field: str, index: Expr, value: Expr) -> None:
        self.k.store(self.k.b.deref_child(self.buffer, list(FIELDS).index(field)), index, value.to(FIELDS[field]))

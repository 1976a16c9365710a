"""The numbers that the kernels of a draw read as they run, so that changing one compiles nothing."""

from __future__ import annotations

import struct
from typing import Final, NamedTuple

from nirshade.nir import types

SUBPIXEL_BITS: Final = 8
SUBPIXELS: Final = 1 << SUBPIXEL_BITS
MAX_EXTENT: Final = 1 << 14  # pixels, which keeps every edge function exact


class Parameters(NamedTuple):
    # The vertex kernel's: how many vertices an instance has, and the numbers of the first of each.
    vertices: int = 0
    first_vertex: int = 0
    base_vertex: int = 0
    first_instance: int = 0
    base_instance: int = 0
    record_size: int = 0  # of a shaded vertex, in fours of words
    # A batch is `batch_size` primitives from `batch_start` on, counted over instances that have `primitives` each.
    primitives: int = 0
    halves_quads: int = 0  # 1 if each pair of primitives is one quad
    batch_start: int = 0
    batch_size: int = 0
    # The viewport: x and y in subpixels, then depth.
    scale_x: float = 0.0
    scale_y: float = 0.0
    centre_x: float = 0.0
    centre_y: float = 0.0
    near: float = 0.0
    depth_span: float = 0.0
    z_weight: float = 0.0  # a depth from 0 to 1 is z * z_weight + w * (1 - z_weight), over w
    # The pixels that may be drawn, and the height of the whole target.
    left: int = 0
    top: int = 0
    right: int = 0
    bottom: int = 0
    height: int = 0
    tile_width: int = 0
    tile_height: int = 0
    front_sign: float = 0.0  # of the determinant of a triangle that faces the front
    culled: int = 0  # bit 0 for the back, and bit 1 for the front
    clips_depth: int = 0
    sample_reach: int = 0  # subpixels from a pixel's centre to its furthest sample
    line_width: float = 0.0
    has_square_lines: int = 0  # as opposed to parallelograms, whose ends follow the minor axis
    blend_r: float = 0.0
    blend_g: float = 0.0
    blend_b: float = 0.0
    blend_a: float = 0.0


TYPES: Final = {
    name: types.FLOAT if isinstance(default, float) else types.INT
    for name, default in Parameters._field_defaults.items()
}
PACKING: Final = struct.Struct("".join(type.base[0] for type in TYPES.values()))

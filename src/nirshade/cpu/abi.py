"""What the runtime and a compiled kernel agree on: what the code is specialised to, and where its inputs are."""

from __future__ import annotations

from typing import Final, NamedTuple

from nirshade.nir import modes
from nirshade.nir.ir import Shader, Variable
from nirshade.nir.types import ArrayType, Type

WRAPS: Final = ("repeat", "mirrored_repeat", "clamp_to_edge", "clamp_to_border", "mirror_clamp_to_edge")
FILTERS: Final = ("nearest", "linear")
COMPARISONS: Final = ("never", "less", "equal", "less_or_equal", "greater", "not_equal", "greater_or_equal", "always")
MAX_LEVELS: Final = 32
HUGE: Final = 1 << 31  # bytes, from which offsets need 64 bits


class SamplerState(NamedTuple):
    """The discrete part of a sampler. Its numbers are inputs of the kernel."""

    min_filter: str = "nearest"
    mag_filter: str = "nearest"
    mip_filter: str = "nearest"  # or "none"
    wrap: tuple[str, ...] = ("repeat",) * 3  # for each axis
    compare: str = "less_or_equal"
    adjusts_lod: bool = False  # whether LOD_BIAS, MIN_LOD and MAX_LOD matter


class Look(NamedTuple):
    """All that the code depends on of one image or sampler."""

    encoding: str = ""  # of a texel, with `bits`, as in formats.Format, or "srgb"
    bits: tuple[int, ...] = ()
    has_levels: bool = False
    swizzle: str = "rgba"
    sampler: SamplerState = SamplerState()


class Slot(NamedTuple):
    """All that the code depends on of what is bound to one variable. With no descriptors it reads as zeros."""

    descriptors: int = 0
    is_huge: bool = False
    is_constant: bool = False  # nothing writes to it during the dispatch, through any binding
    is_aliased: bool = False  # another binding shares its memory, and one of them is written
    looks: tuple[Look, ...] = ()  # the different ones among its images or samplers


class Variant(NamedTuple):
    """`slots` follow `resources`. With `by_rows` a gang is a stretch of a row of the whole grid, not of a workgroup."""

    slots: tuple[Slot, ...]
    lanes: int
    by_rows: bool
    isa: str
    optimize: bool


# The kernel's input is an array of 64-bit words: the numbers of workgroups, then each slot's descriptors.
HEADER_WORDS: Final = 3
ADDRESS: Final = 0
SIZE: Final = 1  # of a buffer, in bytes
EXTENT: Final = 1  # of an image: width, height, depth
LAYERS: Final = 4  # counting faces
SAMPLES: Final = 5
LEVELS: Final = 6
LOOK: Final = 7  # a place in the slot's `looks`
LOD_BIAS: Final = 8  # this and the rest of the sampler are doubles
MIN_LOD: Final = 9
MAX_LOD: Final = 10
BORDER: Final = 11  # red, green, blue, alpha
LEVEL_ADDRESSES: Final = 15  # if any image in the slot has levels

# The words of the control block, which all threads of a dispatch share. A work item is a workgroup, or with `by_rows`
# one gang. Items are numbered along x, then y, then z, and a thread claims CHUNK of them at a time.
NEXT_ITEM: Final = 0
ITEMS: Final = 1
CHUNK: Final = 2
ITEMS_X: Final = 3
ITEMS_Y: Final = 4
CANCELLED: Final = 5

_RESOURCE_MODES: Final = (modes.MEM_UBO, modes.MEM_SSBO, modes.MEM_PUSH_CONST, modes.UNIFORM, modes.IMAGE)


def resources(shader: Shader) -> list[Variable]:
    """No pass adds, removes or reorders these, so a place in this list means the same in every form of a shader."""
    return [variable for variable in shader.variables if variable.mode in _RESOURCE_MODES]


def descriptor_words(slot: Slot) -> int:
    return LEVEL_ADDRESSES + MAX_LEVELS * any([look.has_levels for look in slot.looks]) if slot.looks else SIZE + 1


class Footprint(NamedTuple):
    """The bytes that each thread needs for private arrays, shared variables, values across barriers, and counts."""

    scratch: int
    shared: int
    context: int
    counters: int


def is_descriptor_array(variable: Variable) -> bool:
    """As opposed to one resource, which may be an OpenGL uniform that is an array of plain data."""
    return isinstance(variable.pointee, ArrayType) and (
        variable.mode is not modes.UNIFORM or variable.pointee.is_opaque
    )


def descriptor_count(type: Type) -> int:
    """0 if the shader leaves it open."""
    return type.count * descriptor_count(type.element) if isinstance(type, ArrayType) else 1

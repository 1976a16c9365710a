"""How NIR and SPIR-V correspond, where the reader and the writer both need to know and no NIR table says it."""

from __future__ import annotations

from nirshade.hints import Final
from nirshade.nir import access, ir, types

MAGIC: Final = 0x07230203
GLSL_SET: Final = "GLSL.std.450"

# Pairs of an instruction flag and what SPIR-V has for it.
FLAG_DECORATIONS: Final = (
    (ir.EXACT, "NoContraction"),
    (ir.MEDIUMP, "RelaxedPrecision"),
    (ir.NON_UNIFORM, "NonUniform"),
    (ir.NO_SIGNED_WRAP, "NoSignedWrap"),
    (ir.NO_UNSIGNED_WRAP, "NoUnsignedWrap"),
)
ROUNDING_MODES: Final = ((ir.ROUND_TO_EVEN, 0), (ir.ROUND_TO_ZERO, 1))
MEMORY_ACCESS_BITS: Final = ((ir.VOLATILE, 0x1), (ir.NON_TEMPORAL, 0x4), (access.NON_PRIVATE, 0x20))
IMAGE_OPERAND_BITS: Final = (
    (access.NON_PRIVATE, 0x400),
    (ir.VOLATILE, 0x800),
    (ir.SIGN_EXTEND, 0x1000),
    (ir.ZERO_EXTEND, 0x2000),
    (ir.NON_TEMPORAL, 0x4000),
)
# The memory operands that take a word: a literal alignment, and the scope of a store or of a load.
ALIGNED: Final = 0x2
MAKE_AVAILABLE: Final = 0x8
MAKE_VISIBLE: Final = 0x10
PHYSICAL_ADDRESSING: Final = 5348

SIMPLE_TYPES: Final = {
    "TypeVoid": types.VOID,
    "TypeBool": types.BOOL,
    "TypeSampler": types.SAMPLER,
    "TypeAccelerationStructureKHR": types.ACCELERATION_STRUCTURE,
    "TypeRayQueryKHR": types.RAY_QUERY,
}

# The image operands that take ids, in their order: the bit, the tex sources, and whether they must be constant.
IMAGE_OPERANDS: Final = (
    (0x1, ("bias",), False),
    (0x2, ("lod",), False),
    (0x4, ("ddx", "ddy"), False),
    (0x8, ("offset",), True),
    (0x10, ("offset",), False),
    (0x20, ("tg4_offsets",), True),
    (0x40, ("ms_index",), False),
    (0x80, ("min_lod",), False),
    (0x100, ("available",), False),  # these two are scopes, which NIR has as flags
    (0x200, ("visible",), False),
    (0x10000, ("tg4_offsets",), False),
)

# The texture operation, or else the image intrinsic, that answers each query.
IMAGE_QUERIES: Final = {
    "ImageQuerySize": ("txs", "image_deref_size"),
    "ImageQuerySizeLod": ("txs", "image_deref_size"),
    "ImageQueryLevels": ("query_levels", "image_deref_levels"),
    "ImageQuerySamples": ("texture_samples", "image_deref_samples"),
}


def to_flags(mask: int, pairs: tuple[tuple[int, int], ...]) -> int:
    return sum([flag for flag, bit in pairs if mask & bit])


def to_mask(flags: int, pairs: tuple[tuple[int, int], ...]) -> int:
    return sum([bit for flag, bit in pairs if flags & flag])

"""The intrinsics: operations on memory, on the pipeline and across invocations."""

from __future__ import annotations

from nirshade.hints import Final
from nirshade.nir.op import CAN_ELIMINATE, CAN_REORDER, PURE, Index, Op, define


class AtomicOp:
    """`alu` combines the old value with the data, of which there are `operands`."""

    __slots__ = ("alu", "name", "operands", "spirv")

    def __init__(self, name: str, spirv: str, operands: int = 1, alu: str = "") -> None:
        self.name = name
        self.spirv = spirv
        self.operands = operands
        self.alu = alu


ATOMIC_OPS: Final = (
    AtomicOp("iadd", "AtomicIAdd", alu="iadd"),
    AtomicOp("isub", "AtomicISub", alu="isub"),
    AtomicOp("imin", "AtomicSMin", alu="imin"),
    AtomicOp("umin", "AtomicUMin", alu="umin"),
    AtomicOp("imax", "AtomicSMax", alu="imax"),
    AtomicOp("umax", "AtomicUMax", alu="umax"),
    AtomicOp("iand", "AtomicAnd", alu="iand"),
    AtomicOp("ior", "AtomicOr", alu="ior"),
    AtomicOp("ixor", "AtomicXor", alu="ixor"),
    AtomicOp("fadd", "AtomicFAddEXT", alu="fadd"),
    AtomicOp("fmin", "AtomicFMinEXT", alu="fmin"),
    AtomicOp("fmax", "AtomicFMaxEXT", alu="fmax"),
    AtomicOp("inc", "AtomicIIncrement", 0, "iadd"),
    AtomicOp("dec", "AtomicIDecrement", 0, "isub"),
    AtomicOp("xchg", "AtomicExchange"),
    AtomicOp("cmpxchg", "AtomicCompareExchange", 2),
    AtomicOp("load", "AtomicLoad", 0),
    AtomicOp("store", "AtomicStore"),
)

# The ALU operation that combines two invocations' values, and its SPIR-V name after "GroupNonUniform".
REDUCTIONS: Final = {
    "iadd": "IAdd",
    "fadd": "FAdd",
    "imul": "IMul",
    "fmul": "FMul",
    "imin": "SMin",
    "umin": "UMin",
    "fmin": "FMin",
    "imax": "SMax",
    "umax": "UMax",
    "fmax": "FMax",
    "iand": "BitwiseAnd",
    "ior": "BitwiseOr",
    "ixor": "BitwiseXor",
    "band": "LogicalAnd",
    "bor": "LogicalOr",
    "bne": "LogicalXor",
}

# Scopes, semantics and scan kinds have SPIR-V's numbers.
SCOPES: Final = ("cross_device", "device", "workgroup", "subgroup", "invocation", "queue_family", "shader_call")
SCOPE_WORKGROUP: Final = SCOPES.index("workgroup")
SCOPE_SUBGROUP: Final = SCOPES.index("subgroup")
EXECUTION_SCOPE: Final = Index("execution_scope", SCOPES)
MEMORY_SCOPE: Final = Index("memory_scope", SCOPES)
SEMANTICS: Final = Index("memory_semantics")
ATOMIC_OP: Final = Index("atomic_op", tuple([op.name for op in ATOMIC_OPS]))
REDUCTION_OP: Final = Index("reduction_op", tuple(REDUCTIONS))
SCAN: Final = Index("scan", ("reduce", "inclusive", "exclusive"))


def _row(name: str, signature: str, properties: int = 0, spirv: str = "", *indices: Index) -> Op:
    """With a SPIR-V name, the instruction's operands there are the indices and then the sources."""
    return define("intrinsic", name, signature, properties, spirv, indices)


def _subgroup(name: str, signature: str, spirv: str, *indices: Index) -> Op:
    # The result depends on which invocations are active, so it cannot be reused elsewhere.
    return _row(name, signature, CAN_ELIMINATE, spirv and f"GroupNonUniform{spirv}", EXECUTION_SCOPE, *indices)


LOAD_DEREF: Final = _row("load_deref", "* -> *", CAN_ELIMINATE)
STORE_DEREF: Final = _row("store_deref", "* *")
ARRAY_LENGTH: Final = _row("deref_buffer_array_length", "* -> u32x1", PURE, "", Index("member"))

# After the place come the operands: the data, or the value to compare with and then the data.
_ATOMIC: Final = (ATOMIC_OP, MEMORY_SCOPE, SEMANTICS)
_UNEQUAL: Final = Index("unequal_semantics")
DEREF_ATOMIC: Final = _row("deref_atomic", "* ... -> *", 0, "", *_ATOMIC)
DEREF_ATOMIC_SWAP: Final = _row("deref_atomic_swap", "* * * -> *", 0, "", *_ATOMIC, _UNEQUAL)

# The image comes first, then the coordinate and the sample, which is undefined unless it is multisampled.
IMAGE_LOAD: Final = _row("image_deref_load", "* i? i?x1 i?x1 -> *", CAN_ELIMINATE)  # lod
IMAGE_SPARSE_LOAD: Final = _row("image_deref_sparse_load", "* i? i?x1 i?x1 -> *", CAN_ELIMINATE)
IMAGE_STORE: Final = _row("image_deref_store", "* i? i?x1 * i?x1")  # texel, lod
IMAGE_ATOMIC: Final = _row("image_deref_atomic", "* i? i?x1 ... -> *", 0, "", *_ATOMIC)
IMAGE_ATOMIC_SWAP: Final = _row("image_deref_atomic_swap", "* i? i?x1 * * -> *", 0, "", *_ATOMIC, _UNEQUAL)
IMAGE_SIZE: Final = _row("image_deref_size", "* i?x1 -> i?", CAN_ELIMINATE | CAN_REORDER)  # lod
IMAGE_SAMPLES: Final = _row("image_deref_samples", "* -> i?x1", CAN_ELIMINATE | CAN_REORDER)
IMAGE_LEVELS: Final = _row("image_deref_levels", "* -> i?x1", CAN_ELIMINATE | CAN_REORDER)
_row("is_sparse_texels_resident", "i?x1 -> bx1", PURE, "ImageSparseTexelsResident")

ATOMICS: Final = (DEREF_ATOMIC, DEREF_ATOMIC_SWAP, IMAGE_ATOMIC, IMAGE_ATOMIC_SWAP)

BARRIER: Final = _row("barrier", "", 0, "ControlBarrier", EXECUTION_SCOPE, MEMORY_SCOPE, SEMANTICS)
MEMORY_BARRIER: Final = _row("memory_barrier", "", 0, "MemoryBarrier", MEMORY_SCOPE, SEMANTICS)

# The ways to end an invocation, with their SPIR-V names. Drivers may run OpKill as a demote, so it is kept apart.
TERMINATORS: Final = {
    "kill": "Kill",
    "terminate_invocation": "TerminateInvocation",
    "ignore_ray_intersection": "IgnoreIntersectionKHR",
    "terminate_ray": "TerminateRayKHR",
    "launch_mesh_workgroups": "EmitMeshTasksEXT",  # takes three counts, and maybe the payload
}
ENDING: Final = Index("spelling", tuple(TERMINATORS))
# Always followed by `unreachable`. What the invocation has stored, to a payload too, still counts.
TERMINATE: Final = _row("terminate", "...", 0, "", ENDING)
_row("demote", "", 0, "DemoteToHelperInvocation")
_row("is_helper_invocation", "-> bx1", CAN_ELIMINATE, "IsHelperInvocationEXT")
for _name, _spirv in (("ddx", "DPdx"), ("ddy", "DPdy"), ("fwidth", "Fwidth")):
    _row(_name, "f -> f", CAN_ELIMINATE | CAN_REORDER, _spirv)
    _row(f"{_name}_fine", "f -> f", CAN_ELIMINATE | CAN_REORDER, f"{_spirv}Fine")
    _row(f"{_name}_coarse", "f -> f", CAN_ELIMINATE | CAN_REORDER, f"{_spirv}Coarse")
_row("interp_deref_at_centroid", "* -> f", CAN_ELIMINATE | CAN_REORDER, "GLSL.InterpolateAtCentroid")
_row("interp_deref_at_sample", "* i32x1 -> f", CAN_ELIMINATE | CAN_REORDER, "GLSL.InterpolateAtSample")
_row("interp_deref_at_offset", "* f?x2 -> f", CAN_ELIMINATE | CAN_REORDER, "GLSL.InterpolateAtOffset")

_row("emit_vertex", "", 0, "EmitVertex")
_row("end_primitive", "", 0, "EndPrimitive")
_row("emit_stream_vertex", "u?x1", 0, "EmitStreamVertex")
_row("end_stream_primitive", "u?x1", 0, "EndStreamPrimitive")

DEBUG_PRINTF: Final = _row("printf", "* ...", 0, "NonSemantic.DebugPrintf:1")

_subgroup("elect", "-> bx1", "Elect")
_subgroup("vote_all", "bx1 -> bx1", "All")
_subgroup("vote_any", "bx1 -> bx1", "Any")
_subgroup("vote_eq", "* -> bx1", "AllEqual")
_subgroup("ballot", "bx1 -> u32x4", "Ballot")
_subgroup("inverse_ballot", "u32x4 -> bx1", "InverseBallot")
_subgroup("ballot_bitfield_extract", "u32x4 u?x1 -> bx1", "BallotBitExtract")
_subgroup("ballot_bit_count", "u32x4 -> u?x1", "BallotBitCount", SCAN)
_subgroup("ballot_find_lsb", "u32x4 -> u?x1", "BallotFindLSB")
_subgroup("ballot_find_msb", "u32x4 -> u?x1", "BallotFindMSB")
SUBGROUP_MOVES: Final = (
    _subgroup("read_first_invocation", "* -> *", "BroadcastFirst"),
    _subgroup("read_invocation", "* u?x1 -> *", "Broadcast"),
    _subgroup("shuffle", "* u?x1 -> *", "Shuffle"),
    _subgroup("shuffle_xor", "* u?x1 -> *", "ShuffleXor"),
    _subgroup("shuffle_up", "* u?x1 -> *", "ShuffleUp"),
    _subgroup("shuffle_down", "* u?x1 -> *", "ShuffleDown"),
    _subgroup("quad_broadcast", "* u?x1 -> *", "QuadBroadcast"),
    _subgroup("quad_swap", "* u?x1 -> *", "QuadSwap"),  # 0 is horizontal, 1 vertical, 2 diagonal
    _subgroup("rotate", "* u?x1 ... -> *", "RotateKHR"),  # maybe a cluster size
)
# In the order of SCAN. A reduction may have a cluster size as its second source.
SCANS: Final = (
    _subgroup("reduce", "* ... -> *", "", REDUCTION_OP),
    _subgroup("inclusive_scan", "* -> *", "", REDUCTION_OP),
    _subgroup("exclusive_scan", "* -> *", "", REDUCTION_OP),
)

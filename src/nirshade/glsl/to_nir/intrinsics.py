"""Lowers the built-in functions that stay calls in GLSL IR: those with side effects or with out parameters."""

from __future__ import annotations

from nirshade.errors import InvalidIRError
from nirshade.glsl import ir
from nirshade.glsl.operations import alu_op, pair_type
from nirshade.glsl.to_nir.rvalues import Rvalues
from nirshade.glsl.typenames import ATOMIC_FORMATS
from nirshade.hints import Final
from nirshade.nir import intrinsics, texture, types
from nirshade.nir.expr import Expr
from nirshade.nir.intrinsics import SCOPE_SUBGROUP, SCOPE_WORKGROUP
from nirshade.nir.ir import VOLATILE, Constant, Value
from nirshade.nir.op import OPS
from nirshade.nir.types import Type

# SPIR-V's scopes and memory semantics.
_DEVICE: Final = 1
_INVOCATION: Final = 4
_QUEUE_FAMILY: Final = 5
_ORDERED: Final = 0x8
_BUFFERS: Final = 0x40
_SHARED: Final = 0x100
_COUNTERS: Final = 0x400
_IMAGES: Final = 0x800
_OUTPUTS: Final = 0x1000
_VOLATILE: Final = 0x8000
_ALL: Final = _BUFFERS | _SHARED | _IMAGES

# The intrinsic, its indices, and maybe a constant last source.
_DIRECT: Final[dict[str, tuple[str, tuple[int, ...], int | None]]] = {
    "EmitVertex": ("emit_vertex", (), None),
    "EndPrimitive": ("end_primitive", (), None),
    "EmitStreamVertex": ("emit_stream_vertex", (), None),
    "EndStreamPrimitive": ("end_stream_primitive", (), None),
    "helperInvocationEXT": ("is_helper_invocation", (), None),
    "debugPrintfEXT": ("printf", (), None),
    "barrier": ("barrier", (SCOPE_WORKGROUP, SCOPE_WORKGROUP, _ORDERED | _SHARED), None),
    "subgroupBarrier": ("barrier", (SCOPE_SUBGROUP, SCOPE_SUBGROUP, _ORDERED | _ALL), None),
    "groupMemoryBarrier": ("memory_barrier", (SCOPE_WORKGROUP, _ORDERED | _ALL), None),
    **{
        f"{stem}{what}": ("memory_barrier", (scope, _ORDERED | memory), None)
        for stem, scope in (("memoryBarrier", _DEVICE), ("subgroupMemoryBarrier", SCOPE_SUBGROUP))
        for what, memory in (("", _ALL), ("Buffer", _BUFFERS), ("Shared", _SHARED), ("Image", _IMAGES))
    },
    "memoryBarrierAtomicCounter": ("memory_barrier", (_DEVICE, _ORDERED | _BUFFERS), None),
    **{
        f"subgroup{op.spirv.removeprefix('GroupNonUniform')}": (op.name, (SCOPE_SUBGROUP,), None)
        for op in OPS.values()
        if op.spirv.startswith("GroupNonUniform")
    },
    **{
        f"subgroupBallot{scan}BitCount": ("ballot_bit_count", (SCOPE_SUBGROUP, i), None)
        for i, scan in enumerate(("", "Inclusive", "Exclusive"))
    },
    **{
        f"subgroupQuadSwap{direction}": ("quad_swap", (SCOPE_SUBGROUP,), i)
        for i, direction in enumerate(("Horizontal", "Vertical", "Diagonal"))
    },
    **dict.fromkeys(["subgroupRotate", "subgroupClusteredRotate"], ("rotate", (SCOPE_SUBGROUP,), None)),
    "anyInvocation": ("vote_any", (SCOPE_SUBGROUP,), None),
    "allInvocations": ("vote_all", (SCOPE_SUBGROUP,), None),
    "allInvocationsEqual": ("vote_eq", (SCOPE_SUBGROUP,), None),
}
# How the name of an atomic or a reduction ends, and its operation on floats, ints, uints and bools.
_COMBINERS: Final = {
    "Add": "fadd iadd iadd -",
    "Subtract": "- isub isub -",
    "Mul": "fmul imul imul -",
    "Min": "fmin imin umin -",
    "Max": "fmax imax umax -",
    "And": "- iand iand band",
    "Or": "- ior ior bor",
    "Xor": "- ixor ixor bne",
    "Exchange": "xchg xchg xchg -",
    "CompSwap": "- cmpxchg cmpxchg -",
    "Increment": "- inc inc -",
    "Decrement": "- dec dec -",
    "Counter": "- load load -",
    "Load": "load load load -",
    "Store": "store store store -",
}
_FOREIGN: Final = tuple(
    """rayQuery traceRay executeCallable reportIntersection ignoreIntersection terminateRay SetMeshOutputs EmitMeshTasks
    coopMat clockRealtime assume expect""".split()
)
# Which part of the pair is the result, and which goes to each out parameter.
_PAIRS: Final = {
    **dict.fromkeys(["modf", "frexp", "uaddCarry", "usubBorrow"], (0, [1])),
    **dict.fromkeys(["umulExtended", "imulExtended"], (0, [1, 0])),
}


def lower_intrinsic(r: Rvalues, call: ir.Call) -> tuple[Value, list[Value]]:
    """Gives the result, and a value for each out parameter."""
    b, name, type = r.b, call.callee.name.removesuffix("ARB"), call.callee.result
    arguments = [arg for param, arg in zip(call.callee.params, call.arguments, strict=True) if param.mode != "out"]
    if name.startswith(_FOREIGN) or "spirv_instruction" in call.callee.qualifiers:
        from nirshade.glsl.to_nir.foreign import lower_foreign  # here, since most shaders start faster without it

        return lower_foreign(r, call)
    if name.startswith(("image", "sparseImage", "subpass")):
        return _image(r, name, type, r.pointer(arguments[0]), [r.value(argument) for argument in arguments[1:]])
    if name.startswith("atomic"):
        old = _atomic(r, name, type, [r.pointer(arguments[0])], [r.value(argument) for argument in arguments[1:]])
        return (Expr(b, old) - 1).value if name.endswith("Decrement") else old, []
    if name.startswith("interpolateAt"):
        return _interpolate(r, f"interp_deref_at_{name[13:].lower()}", arguments[0], arguments[1:]), []
    srcs = [r.value(argument) for argument in arguments]
    if name in _PAIRS:
        second = call.callee.params[-1].type
        parts = b.parts(b.emit(alu_op(name, srcs), pair_type(srcs[0].type, second), srcs))
        return parts[_PAIRS[name][0]], [parts[i] for i in _PAIRS[name][1]]
    if name == "barrier" and r.shared.unit.stage == "tesc":
        memory = (SCOPE_WORKGROUP, _ORDERED | _OUTPUTS) if r.shared.has_vulkan_model else (_INVOCATION, 0)
        return b.emit(intrinsics.BARRIER, type, [], (SCOPE_WORKGROUP, *memory)), []
    if name.endswith("Barrier") and srcs:
        barrier = intrinsics.BARRIER if name == "controlBarrier" else intrinsics.MEMORY_BARRIER
        return b.emit(barrier, type, [], _order(srcs, len(srcs) - 2)), []
    if name in _DIRECT:
        op, indices, last = _DIRECT[name]
        if name == "memoryBarrierAtomicCounter" and r.shared.unit.is_opengl:
            indices = (_DEVICE, _ORDERED | _COUNTERS)
        elif name.startswith("memoryBarrier") and r.shared.has_vulkan_model:
            indices = (_QUEUE_FAMILY, indices[1])
        return b.emit(OPS[op], type, srcs if last is None else [*srcs, b.uint(last)], indices), []
    scan = intrinsics.SCANS[1 if "Inclusive" in name else 2 if "Exclusive" in name else 0]
    return b.emit(scan, type, srcs, (SCOPE_SUBGROUP, intrinsics.REDUCTION_OP.words.index(_combiner(name, type)))), []


def _combiner(name: str, type: Type) -> str:
    for ending, ops in _COMBINERS.items():
        if name.endswith(ending):
            return ops.split()[("float", "int", "uint", "bool").index(type.base)]
    raise InvalidIRError(f"{name} is not an intrinsic")


def _order(srcs: list[Value], scopes: int) -> tuple[int, ...]:
    """After its scopes, GLSL has each of SPIR-V's semantics as two arguments."""
    numbers = [src.bits for src in srcs if isinstance(src, Constant)]
    if len(numbers) < len(srcs):
        raise InvalidIRError("a scope and its semantics must be constants")
    return (*numbers[:scopes], *[numbers[i] | numbers[i + 1] for i in range(scopes, len(numbers), 2)])


def _atomic(r: Rvalues, name: str, type: Type, place: list[Value], rest: list[Value]) -> Value:
    op = _combiner(name, rest[0].type if type is types.VOID else type)
    number, is_swap = intrinsics.ATOMIC_OP.words.index(op), op == "cmpxchg"
    count = intrinsics.ATOMIC_OPS[number].operands
    default = (_QUEUE_FAMILY if r.shared.has_vulkan_model else _DEVICE, *[0] * (1 + is_swap))
    scope, *semantics = _order(rest[count:], 1) or default
    volatile = _VOLATILE if r.accesses.get(place[0], 0) & VOLATILE else 0
    intrinsic = OPS[f"{'image_' * (len(place) > 1)}deref_atomic{'_swap' * is_swap}"]
    return r.b.emit(intrinsic, type, place + rest[:count], (number, scope, *[one | volatile for one in semantics]))


def _interpolate(r: Rvalues, op: str, interpolant: ir.Rvalue, rest: list[ir.Rvalue]) -> Value:
    """A whole vector is interpolated, and then the components are picked."""
    if isinstance(interpolant, ir.Swizzle):
        whole = _interpolate(r, op, interpolant.base, rest)
        return r.b.swizzle(whole, interpolant.picks) if whole.type.count else r.b.splat(whole, len(interpolant.picks))
    if isinstance(interpolant, ir.ArrayRef) and interpolant.base.type.components:
        srcs = [_interpolate(r, op, interpolant.base, rest), r.value(interpolant.index)]
        return r.b.emit(OPS["vector_extract"], interpolant.type, srcs)
    return r.b.emit(OPS[op], interpolant.type, [r.pointer(interpolant), *[r.value(argument) for argument in rest]])


def _image(r: Rvalues, name: str, type: Type, deref: Value, rest: list[Value]) -> tuple[Value, list[Value]]:
    b, image = r.b, texture.image_of(deref)
    lod, flags = b.shader.zero(types.INT), r.accesses.get(deref, 0)
    if name == "imageSize":
        return b.emit(intrinsics.IMAGE_SIZE, type, [deref, lod]), []
    if name == "imageSamples":
        return b.emit(intrinsics.IMAGE_SAMPLES, type, [deref]), []
    coord = b.shader.zero(types.INT.resized(2)) if name == "subpassLoad" else rest.pop(0)
    place = [deref, coord, rest.pop(0) if image.is_multisample else b.shader.undef(types.INT)]
    if name == "imageStore":
        return b.emit(intrinsics.IMAGE_STORE, type, [*place, rest[0], lod], (), flags), []
    if name == "sparseImageLoad":
        code, texel = b.parts(
            b.emit(intrinsics.IMAGE_SPARSE_LOAD, pair_type(type, image.texel.resized(4)), [*place, lod], (), flags)
        )
        return code, [texel]
    if "Atomic" in name:
        is_wrong = image.format != "" and image.format not in ATOMIC_FORMATS  # a parameter's is known only now
        if is_wrong and not r.shared.unit.is_opengl:
            raise InvalidIRError(f"{name} needs an image whose format is r32i, r32ui or r32f, not {image.format}")
        return _atomic(r, name, type, place, rest), []
    return b.emit(intrinsics.IMAGE_LOAD, type, [*place, lod], (), flags), []

"""Lowers the built-in functions that stay calls in GLSL IR: those with side effects or with out parameters."""

from __future__ import annotations

from typing import Final

from nirshade.errors import InvalidIRError
from nirshade.glsl import ir
from nirshade.glsl.operations import alu_op, pair_type
from nirshade.glsl.to_nir.rvalues import Rvalues
from nirshade.nir import intrinsics, texture, types
from nirshade.nir.expr import Expr
from nirshade.nir.intrinsics import SCOPE_SUBGROUP, SCOPE_WORKGROUP
from nirshade.nir.ir import Value
from nirshade.nir.op import OPS
from nirshade.nir.types import Type

# SPIR-V's scopes and memory semantics.
_DEVICE: Final = 1
_INVOCATION: Final = 4
_ORDERED: Final = 0x8
_BUFFERS: Final = 0x40
_SHARED: Final = 0x100
_COUNTERS: Final = 0x400
_IMAGES: Final = 0x800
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
}
# Which part of the pair is the result, and which goes to each out parameter.
_PAIRS: Final = {
    **dict.fromkeys(["modf", "frexp", "uaddCarry", "usubBorrow"], (0, [1])),
    **dict.fromkeys(["umulExtended", "imulExtended"], (0, [1, 0])),
}


def lower_intrinsic(r: Rvalues, call: ir.Call) -> tuple[Value, list[Value]]:
    """Gives the result, and a value for each out parameter."""
    b, name, type = r.b, call.callee.name.removesuffix("ARB"), call.callee.result
    arguments = [arg for param, arg in zip(call.callee.params, call.arguments, strict=True) if param.mode != "out"]
    if name.startswith(("image", "sparseImage", "subpass")):
        return _image(r, name, type, r.pointer(arguments[0]), [r.value(argument) for argument in arguments[1:]])
    if name.startswith("atomic"):
        old = _atomic(r, name, type, [r.pointer(arguments[0]), *[r.value(argument) for argument in arguments[1:]]], "")
        return (Expr(b, old) - 1).value if name.endswith("Decrement") else old, []
    if name.startswith("interpolateAt"):
        return _interpolate(r, f"interp_deref_at_{name[13:].lower()}", arguments[0], arguments[1:]), []
    srcs = [r.value(argument) for argument in arguments]
    if name in _PAIRS:
        second = call.callee.params[-1].type
        parts = b.parts(b.emit(alu_op(name, srcs), pair_type(srcs[0].type, second), srcs))
        return parts[_PAIRS[name][0]], [parts[i] for i in _PAIRS[name][1]]
    if name == "barrier" and r.shared.unit.stage == "tesc":
        return b.emit(intrinsics.BARRIER, type, [], (SCOPE_WORKGROUP, _INVOCATION, 0)), []
    if name in _DIRECT:
        op, indices, last = _DIRECT[name]
        if name == "memoryBarrierAtomicCounter" and r.shared.unit.is_opengl:
            indices = (_DEVICE, _ORDERED | _COUNTERS)
        return b.emit(OPS[op], type, srcs if last is None else [*srcs, b.uint(last)], indices), []
    scan = intrinsics.SCANS[1 if "Inclusive" in name else 2 if "Exclusive" in name else 0]
    return b.emit(scan, type, srcs, (SCOPE_SUBGROUP, intrinsics.REDUCTION_OP.words.index(_combiner(name, type)))), []


def _combiner(name: str, type: Type) -> str:
    for ending, ops in _COMBINERS.items():
        if name.endswith(ending):
            return ops.split()[("float", "int", "uint", "bool").index(type.base)]
    raise InvalidIRError(f"{name} is not an intrinsic")


def _atomic(r: Rvalues, name: str, type: Type, srcs: list[Value], prefix: str) -> Value:
    op = _combiner(name, type)
    indices = (intrinsics.ATOMIC_OP.words.index(op), _DEVICE, 0)
    if op == "cmpxchg":
        return r.b.emit(OPS[f"{prefix}deref_atomic_swap"], type, srcs, (*indices, 0))
    return r.b.emit(OPS[f"{prefix}deref_atomic"], type, srcs, indices)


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
    lod = b.shader.zero(types.INT)
    if name == "imageSize":
        return b.emit(intrinsics.IMAGE_SIZE, type, [deref, lod]), []
    if name == "imageSamples":
        return b.emit(intrinsics.IMAGE_SAMPLES, type, [deref]), []
    coord = b.shader.zero(types.INT.resized(2)) if name == "subpassLoad" else rest.pop(0)
    place = [deref, coord, rest.pop(0) if image.is_multisample else b.shader.undef(types.INT)]
    if name == "imageStore":
        return b.emit(intrinsics.IMAGE_STORE, type, [*place, rest[0], lod]), []
    if name == "sparseImageLoad":
        code, texel = b.parts(
            b.emit(intrinsics.IMAGE_SPARSE_LOAD, pair_type(type, image.texel.resized(4)), [*place, lod])
        )
        return code, [texel]
    if name.endswith("Load"):
        return b.emit(intrinsics.IMAGE_LOAD, type, [*place, lod]), []
    return _atomic(r, name, type, place + rest, "image_"), []

"""Atomics. One thread runs a whole workgroup, so those on shared memory need no locked instruction."""

from __future__ import annotations

from typing import Final

from nirshade.cpu.access import Access
from nirshade.cpu.gang import Gang
from nirshade.cpu.llvm_text import overload
from nirshade.nir import intrinsics
from nirshade.nir.ir import Instr

# LLVM's name in atomicrmw; the instruction or intrinsic that does the same to values; the vector reduction, if exact.
OPERATIONS: Final = {
    "iadd": ("add", "add", "add"),
    "isub": ("sub", "sub", "add"),
    "iand": ("and", "and", "and"),
    "ior": ("or", "or", "or"),
    "ixor": ("xor", "xor", "xor"),
    "imin": ("min", "llvm.smin", "smin"),
    "imax": ("max", "llvm.smax", "smax"),
    "umin": ("umin", "llvm.umin", "umin"),
    "umax": ("umax", "llvm.umax", "umax"),
    "fadd": ("fadd", "fadd", ""),
    "fmin": ("fmin", "llvm.minnum", ""),
    "fmax": ("fmax", "llvm.maxnum", ""),
    "": ("xchg", "", ""),
}
# These soon change nothing, and a look to find that out takes the cache line from no other core.
_SETTLING: Final = frozenset(["iand", "ior", "imin", "imax", "umin", "umax"])


def emit_atomic(gang: Gang, instr: Instr) -> list[str]:
    code, atomic = gang.code, intrinsics.ATOMIC_OPS[instr.indices[0]]
    access = Access(gang, instr, instr.srcs[3].type if atomic.operands else instr.type, 1)
    element, vector = access.element, access.vector
    operands = [gang.vector(src) for src in instr.srcs[3:]] or [f"splat ({element} 1)"] * bool(atomic.alu)
    is_used, reduction = instr in gang.liveness.used, OPERATIONS[atomic.alu][2]
    if access.is_uniform and reduction and (not is_used or atomic.alu == "iadd"):
        return [_combined(access, atomic, operands[0], is_used)]
    spilled = [access.spill(vector, operand) for operand in operands]
    results = access.spill(vector, "zeroinitializer") if is_used else ""
    with access.each_lane() as (lane, pointer):
        old = _apply(
            access, atomic, pointer, [code.load(element, access.element_pointer(element, at, lane)) for at in spilled]
        )
        if is_used:
            code.store(element, old, access.element_pointer(element, results, lane))
    return [code.load(vector, results) if is_used else "zeroinitializer"]


def _apply(access: Access, atomic: intrinsics.AtomicOp, pointer: str, operands: list[str]) -> str:
    code, element, ordering = access.code, access.element, f"seq_cst, align {access.size}"
    name, plain, _ = OPERATIONS[atomic.alu]
    if atomic.name == "load":
        return code.op(f"load atomic {element}, ptr {pointer} {ordering}")
    if access.is_private:
        old, new = code.load(element, pointer), operands[-1]
        if atomic.name == "cmpxchg":
            new = code.op(
                f"select i1 {code.op(f'icmp eq {element} {old}, {operands[0]}')}, {element} {new}, {element} {old}"
            )
        elif plain:
            new = _new_value(access, plain, old, new)
        code.store(element, new, pointer)
        return old
    if atomic.name == "cmpxchg":
        pair = code.op(f"cmpxchg ptr {pointer}, {element} {operands[0]}, {element} {operands[1]} seq_cst {ordering}")
        return code.op(f"extractvalue {{{element}, i1}} {pair}, 0")
    change = f"atomicrmw {name} ptr {pointer}, {element} {operands[0]} {ordering}"
    if atomic.alu not in _SETTLING:
        return code.op(change)
    seen, done = code.alloca(element, ""), code.label()
    old = code.op(f"load atomic {element}, ptr {pointer} {ordering}")
    code.store(element, old, seen)
    code.go_on_if(code.op(f"icmp ne {element} {old}, {_new_value(access, plain, old, operands[0])}"), done)
    code.store(element, code.op(change), seen)
    code.fall_into(done)
    return code.load(element, seen)


def _new_value(access: Access, plain: str, old: str, operand: str) -> str:
    code, element = access.code, access.element
    if plain.startswith("llvm."):
        return code.call(element, f"{plain}.{overload(element)}", [(element, old), (element, operand)])
    return code.op(f"{plain} {element} {old}, {operand}")


def _combined(access: Access, atomic: intrinsics.AtomicOp, data: str, is_used: bool) -> str:
    """When all lanes go to one address, as to a counter, one atomic does for all."""
    gang, code, element, vector = access.gang, access.code, access.element, access.vector
    reduction, sign = OPERATIONS[atomic.alu][2], 1 << access.size * 8 - 1
    identity = {"and": -1, "umin": -1, "smin": sign - 1, "smax": -sign}.get(reduction, 0)
    data = gang.blend(gang.active(), vector, data, f"splat ({element} {identity})")
    total = code.call(element, f"llvm.vector.reduce.{reduction}.{overload(vector)}", [(vector, data)])
    old = _apply(access, atomic, access.uniform_pointer("%sink"), [total])
    if not is_used:
        return "zeroinitializer"
    sums, lanes = data, gang.lanes
    for step in range(lanes.bit_length() - 1):
        picks = [lane - (1 << step) if lane >= 1 << step else lanes for lane in range(lanes)]
        sums = code.op(f"add {vector} {sums}, {code.shuffle(element, lanes, sums, 'zeroinitializer', picks)}")
    seen = code.op(f"add {vector} {code.splat(element, old, lanes)}, {code.op(f'sub {vector} {sums}, {data}')}")
    return code.op(f"select i1 {gang.get(access.ok)}, {vector} {seen}, {vector} zeroinitializer")

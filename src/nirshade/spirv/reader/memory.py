"""Pointers, loads, stores and atomics."""

from __future__ import annotations

from nirshade.nir import access, intrinsics, modes, structure, types
from nirshade.nir.expr import Expr
from nirshade.nir.ir import NON_UNIFORM, Instr, Value
from nirshade.nir.types import StructType
from nirshade.spirv.common import ALIGNED, MAKE_AVAILABLE, MAKE_VISIBLE, MEMORY_ACCESS_BITS, to_flags
from nirshade.spirv.reader.annotations import qualifiers
from nirshade.spirv.reader.state import Handler, Reader, handles, register


def mark_non_uniform(r: Reader, id: int) -> None:
    """Moves NonUniform from a pointer, image or sampler to the derefs that it came from."""
    if r.flags.get(id, 0) & NON_UNIFORM:
        for pointer in (r.values[id], r.samplers.get(id)):
            if isinstance(pointer, Instr):
                pointer.flags |= NON_UNIFORM


def access_flags(r: Reader, w: list[int], place: int) -> int:
    """From the memory operands that start there, if any."""
    if len(w) <= place:
        return 0
    mask, rest = w[place], w[place + 1 :]
    flags = to_flags(mask, MEMORY_ACCESS_BITS) | (access.aligned_to(rest.pop(0)) if mask & ALIGNED else 0)
    return flags | (access.COHERENT_IN[r.integer(rest[0])] if mask & (MAKE_AVAILABLE | MAKE_VISIBLE) else 0)


def _follow(r: Reader, w: list[int], pointer: Value, indices: list[int]) -> None:
    for id in indices:
        if isinstance(pointer.pointee, StructType):
            pointer = r.b.deref_child(pointer, r.integer(id))
        else:
            pointer = r.b.deref_array(pointer, r.value(id))
    if pointer.mode is modes.MEM_GLOBAL:
        r.derefs[w[1]] = pointer, r.type(w[0])
    else:
        r.define(w[1], pointer)
        mark_non_uniform(r, w[1])


@handles("AccessChain", "InBoundsAccessChain")
def _access_chain(r: Reader, w: list[int]) -> None:
    _follow(r, w, r.pointer(w[2]), w[3:])


@handles("PtrAccessChain")
def _pointer_access_chain(r: Reader, w: list[int]) -> None:
    base, given = r.pointer(w[2]), r.derefs[w[2]][1] if w[2] in r.derefs else r.value(w[2]).type
    strides = [qualifiers(r.decorations.get(id)).number("ArrayStride") for id, type in r.types.items() if type is given]
    element = r.b.emit(structure.DEREF_PTR_AS_ARRAY, base.type, [base, r.value(w[3])], (max(strides, default=0),))
    _follow(r, w, element, w[4:])


@handles("ConvertUToPtr")
def _to_address(r: Reader, w: list[int]) -> None:
    r.result(w, structure.DEREF_CAST, [Expr(r.b, r.value(w[2])).view("uint").to(types.UINT64).value])


@handles("ConvertPtrToU")
def _from_address(r: Reader, w: list[int]) -> None:
    address = r.b.emit(structure.DEREF_CAST, types.UINT64, [r.value(w[2])])
    r.define(w[1], Expr(r.b, address).to(r.type(w[0])).value)


@handles("Load")
def _load(r: Reader, w: list[int]) -> None:
    pointer = r.pointer(w[2])
    if pointer.pointee.is_opaque:
        r.define(w[1], pointer)
        mark_non_uniform(r, w[1])
    else:
        r.result(w, intrinsics.LOAD_DEREF, [pointer], (), access_flags(r, w, 3))


@handles("Store")
def _store(r: Reader, w: list[int]) -> None:
    r.b.store(r.pointer(w[0]), r.value(w[1]), access_flags(r, w, 2))


@handles("CopyMemory")
def _copy_memory(r: Reader, w: list[int]) -> None:
    """A second set of memory operands is for the source."""
    second = 3 + (w[2] & (ALIGNED | MAKE_AVAILABLE | MAKE_VISIBLE)).bit_count() if len(w) > 2 else 2
    value = r.b.load(r.pointer(w[1]), access_flags(r, w, second if len(w) > second else 2))
    r.b.store(r.pointer(w[0]), value, access_flags(r, w, 2))


@handles("ArrayLength")
def _array_length(r: Reader, w: list[int]) -> None:
    r.result(w, intrinsics.ARRAY_LENGTH, [r.value(w[2])], (w[3],))


def _atomic(number: int) -> Handler:
    atomic = intrinsics.ATOMIC_OPS[number]
    is_swap, is_store = atomic.operands == 2, atomic.name == "store"

    def read(r: Reader, w: list[int]) -> None:
        pointer, *rest = w if is_store else w[2:]
        indices = (number, *[r.integer(id) for id in rest[: 2 + is_swap]])
        operands = r.operands(rest[2 + is_swap :])[::-1]  # SPIR-V has the comparator last
        if pointer in r.texels:
            op, place = intrinsics.IMAGE_ATOMIC_SWAP if is_swap else intrinsics.IMAGE_ATOMIC, r.texels[pointer]
        else:
            op, place = intrinsics.DEREF_ATOMIC_SWAP if is_swap else intrinsics.DEREF_ATOMIC, [r.pointer(pointer)]
        if is_store:
            r.b.emit(op, types.VOID, place + operands, indices)
        else:
            r.result(w, op, place + operands, indices)

    return read


for _number, _row in enumerate(intrinsics.ATOMIC_OPS):
    register(_row.spirv, _atomic(_number))

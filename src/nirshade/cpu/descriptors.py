"""Finds, in the kernel's input, what is bound to a resource variable or to one element of an array of them."""

from __future__ import annotations

from typing import Final

from nirshade.cpu import abi, ops
from nirshade.cpu.abi import Slot
from nirshade.errors import CompileError
from nirshade.nir import types
from nirshade.nir.builder import Builder
from nirshade.nir.expr import Expr
from nirshade.nir.ir import Constant, Instr, Shader, Value, Variable, deref_path
from nirshade.nir.types import ArrayType, Type

_MAX_DEPTH: Final = 8
_FEW_REGIONS: Final = 4  # which are each tried, since a search costs loads that cannot leave a loop


def upper_bound(value: Value, depth: int = 0) -> int:
    """The most that an integer can be, read as unsigned."""
    most = (1 << value.type.bit_size) - 1
    if isinstance(value, Constant):
        return value.bits
    if not isinstance(value, Instr) or depth > _MAX_DEPTH:
        return most
    if value.op is ops.LANE or value.op is ops.GANG:
        return value.indices[0] - 1
    name = value.op.name
    if (
        name not in ("iadd", "imul", "iand", "umin", "umod", "udiv", "ushr", "bitcast")
        or not value.srcs[0].type.is_integer
    ):
        return most
    if value.srcs[0].type.count:
        return most
    a, b = upper_bound(value.srcs[0], depth + 1), upper_bound(value.srcs[-1], depth + 1)
    if name in ("udiv", "ushr") and isinstance(value.srcs[1], Constant):
        return a // max(b, 1) if name == "udiv" else a >> b % value.type.bit_size
    bound = {"iadd": a + b, "imul": a * b, "iand": min(a, b), "umin": min(a, b), "umod": max(b - 1, 0)}.get(name, a)
    return min(bound, most)


def checked_index(index: Expr, count: Expr | int, type: Type) -> tuple[Expr, Expr]:
    """An index of any integer type as the given unsigned one, and whether it is below the count."""
    if index.type.bit_size < 32:
        index = index.to(types.INT)
    wide = types.UINT64 if index.type.bit_size == 64 else type
    unsigned = index.view("uint").to(wide)
    if isinstance(count, int) and upper_bound(unsigned.value) < count:
        return unsigned.to(type), index.constant(types.BOOL, 1)
    return unsigned.to(type), unsigned < (count if isinstance(count, int) else count.to(wide))


class Descriptor:
    """Out of range of its array, it reads as all zeros, which is an empty resource."""

    def __init__(self, b: Builder, slot: Slot, start: int, index: Expr, ok: Expr) -> None:
        self.b = b
        self.slot = slot
        self.ok = ok
        self.offset_type = types.UINT64 if slot.is_huge else types.UINT
        self._start = index * abi.descriptor_words(slot) + start

    def word(self, number: Expr | int, type: Type = types.UINT) -> Expr:
        place = self._start + number
        if isinstance(place.value, Constant) and isinstance(self.ok.value, Constant) and self.ok.value.bits:
            return ops.emit(self.b, ops.LOAD_INPUT, type, indices=(place.value.bits,))
        return ops.Address.of(self.b, "input").plus(place * 8, self.ok).load(type)

    def address(self) -> ops.Address:
        zero = ops.constant(self.b, self.offset_type, 0)
        return ops.Address(self.word(abi.ADDRESS, types.UINT64), zero, self.ok, self.slot.is_constant)


class Descriptors:
    """If the shader follows references, two more slots come after those of its resources: the regions of memory that
    it may read, and those that it may write. Each has a power of two of them, disjoint and in order of address.
    """

    def __init__(self, shader: Shader, slots: tuple[Slot, ...]) -> None:
        self.slots: dict[Value, tuple[Slot, int]] = {}
        start = abi.HEADER_WORDS
        placed = []
        for slot in slots:
            placed.append((slot, start))
            start += slot.descriptors * abi.descriptor_words(slot)
        self.slots.update(zip(abi.resources(shader), placed, strict=False))
        self.regions = placed[len(self.slots) :]

    def room_at(self, address: Expr, is_written: bool) -> Expr:
        """The bytes from an address to the end of the region that it is in, or 0 if it is in none."""
        b, (slot, start) = address.b, self.regions[is_written]
        ok = ops.constant(b, types.BOOL, 1)
        candidates = [ops.constant(b, types.UINT, i) for i in range(min(slot.descriptors, _FEW_REGIONS))]
        if slot.descriptors > _FEW_REGIONS:
            index = candidates[0]
            for power in reversed(range(slot.descriptors.bit_length() - 1)):
                probe = Descriptor(b, slot, start, index + (1 << power), ok)
                index = (address >= probe.word(abi.ADDRESS, types.UINT64)).select(index + (1 << power), index)
            candidates = [index]
        room = address.like(0)
        for index in candidates:
            region = Descriptor(b, slot, start, index, ok)
            offset, size = address - region.word(abi.ADDRESS, types.UINT64), region.word(abi.SIZE, types.UINT64)
            room = (offset < size).select(size - offset, room)
        return room if slot.is_huge else room.to(types.UINT)

    def find(self, b: Builder, pointer: Value) -> tuple[Descriptor, Type, list[Instr]]:
        """The descriptor, the type of what it describes, and the derefs that lead on from there."""
        variable, path = deref_path(pointer)
        if not isinstance(variable, Variable):
            raise CompileError("the CPU back end does not support variable pointers")
        if variable not in self.slots:
            raise CompileError(f"nothing can be bound to the {variable.mode.name} {variable.name}")
        slot, start = self.slots[variable]
        type = variable.pointee
        index, ok = ops.constant(b, types.UINT, 0), ops.constant(b, types.BOOL, slot.descriptors > 0)
        while isinstance(type, ArrayType) and abi.is_descriptor_array(variable):
            if not path:
                raise CompileError(f"the CPU back end cannot load all of {variable.name} at once")
            inner = abi.descriptor_count(type.element)
            count = type.count or slot.descriptors // inner
            part, is_inside = checked_index(Expr(b, path.pop(0).srcs[1]), count, types.UINT)
            index, ok, type = index + part * inner, ok & is_inside, type.element
        return Descriptor(b, slot, start, index, ok), type, path

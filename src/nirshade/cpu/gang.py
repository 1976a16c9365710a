"""The state of code generation for a gang: where each NIR value is, and which lanes are active."""

from __future__ import annotations

from collections.abc import Callable

from nirshade.cpu.divergence import Divergence
from nirshade.cpu.liveness import Liveness
from nirshade.cpu.llvm_text import Code, constant_vector, literal, scalar_type
from nirshade.cpu.shapes import AFFINE
from nirshade.cpu.target import Target
from nirshade.nir import types
from nirshade.nir.ir import Constant, Instr, Undef, Value
from nirshade.nir.layout import round_up
from nirshade.nir.types import Type


class Cell:
    """A mutable place: a local that LLVM keeps in a register, or a part of the gang's context if it spans a barrier."""

    def __init__(self, gang: Gang, type: str, size: int, spans_barrier: bool) -> None:
        self.gang = gang
        self.type = type
        self.local = "" if spans_barrier else gang.code.alloca(type)
        self.align = min(size, 64)
        self.offset = gang.reserve(size, self.align) if spans_barrier else 0

    def pointer(self) -> str:
        code = self.gang.code
        return self.local or code.offset(code.load("ptr", self.gang.context), self.offset)

    def get(self) -> str:
        return self.gang.code.load(self.type, self.pointer(), 0 if self.local else self.align)

    def set(self, value: str) -> None:
        self.gang.code.store(self.type, value, self.pointer(), 0 if self.local else self.align)


class Gang:
    """A uniform or affine value is held as a scalar, and any other as a vector.

    Without mask registers a varying boolean is a 32-bit lane of all ones or all zeros, as the hardware's comparisons
    give it. LLVM would keep a vector of i1 packed between blocks, and unpack it for every use.
    """

    def __init__(
        self,
        code: Code,
        target: Target,
        divergence: Divergence,
        liveness: Liveness,
        emit: Callable[[Gang, Instr], list[str]],
    ) -> None:
        self.code = code
        self.target = target
        self.divergence = divergence
        self.liveness = liveness
        self.lanes = divergence.transfer.lanes
        self.mask_element = "i1" if target.has_mask_registers else "i32"
        self.bools = f"<{self.lanes} x i1>"
        self.mask_type = self.vector_type(types.BOOL)
        self.all_lanes = f"splat ({self.mask_element} -1)"
        self.context = code.alloca("ptr")
        self.context_size = 0
        self.mask = self.cell(types.BOOL, False, False)
        self.is_full = True  # whether every lane is certain to be active here
        self.number = code.alloca("i32")
        self.work_item = [code.alloca("i32") for _ in range(3)]
        self.emit = emit
        self._names: dict[Value, list[str]] = {}
        self._homes: dict[Value, list[Cell]] = {}

    def reserve(self, size: int, align: int) -> int:
        start = round_up(self.context_size, align)
        self.context_size = start + size
        return start

    def element_type(self, type: Type) -> str:
        return self.mask_element if type.base == "bool" else scalar_type(type)

    def vector_type(self, type: Type) -> str:
        return f"<{self.lanes} x {self.element_type(type)}>"

    def type_of(self, value: Value) -> str:
        return scalar_type(value.type) if self.divergence.is_scalar(value) else self.vector_type(value.type)

    def cell(self, type: Type, is_scalar: bool, spans_barrier: bool) -> Cell:
        size = type.bit_size // 8 or 4
        if is_scalar:
            return Cell(self, scalar_type(type), size, spans_barrier)
        return Cell(self, self.vector_type(type), size * self.lanes, spans_barrier)

    def define(self, value: Value, names: list[str]) -> None:
        """One name for each component."""
        self._names[value] = names
        if value in self.liveness.crosses_barrier:
            self._homes[value] = [self.cell(value.type, self.divergence.is_scalar(value), True) for _ in names]
            for home, name in zip(self._homes[value], names, strict=True):
                home.set(name)

    def get(self, value: Value, component: int = 0) -> str:
        """As it is held: lane 0's value if that is all there is, or else the vector."""
        if isinstance(value, (Constant, Undef)):
            return literal(scalar_type(value.type), value.bits if isinstance(value, Constant) else 0)
        if value in self.liveness.recomputed:
            assert isinstance(value, Instr)
            return self.emit(self, value)[0]
        name = self._homes[value][component].get() if value in self._homes else self._names[value][component]
        run = self.divergence.transfer.run
        is_copied = value in self.divergence.by_column and not self.divergence.is_scalar(value)
        if not is_copied or 32 * run < self.target.vector_bits:  # within a register the copying would cost
            return name
        # Told at each use that the rows are copies of the first, LLVM computes only that one.
        picks = [lane % run for lane in range(self.lanes)]
        return self.code.shuffle(self.element_type(value.type.scalar), self.lanes, name, "poison", picks)

    def vector(self, value: Value) -> str:
        name, shape = self.get(value), self.divergence.shape(value)
        if shape.kind > AFFINE:
            return name
        element = scalar_type(value.type)
        if value.type.base == "bool":
            return self.code.op(
                f"select i1 {name}, {self.mask_type} {self.all_lanes}, {self.mask_type} zeroinitializer"
            )
        spread = self.code.splat(element, name, self.lanes)
        if not shape.offsets:
            return spread
        return self.code.op(f"add {self.vector_type(value.type)} {spread}, {constant_vector(element, shape.offsets)}")

    def held_as(self, value: Value, is_scalar: bool) -> str:
        return self.get(value) if is_scalar else self.vector(value)

    def to_bools(self, mask: str) -> str:
        return mask if self.mask_element == "i1" else self.code.op(f"icmp slt {self.mask_type} {mask}, zeroinitializer")

    def to_mask(self, bools: str) -> str:
        return bools if self.mask_element == "i1" else self.code.op(f"sext {self.bools} {bools} to {self.mask_type}")

    def active(self) -> str:
        return self.all_lanes if self.is_full else self.mask.get()

    def both(self, mask: str, other: str) -> str:
        return other if mask == self.all_lanes else self.code.op(f"and {self.mask_type} {mask}, {other}")

    def invert(self, mask: str) -> str:
        return self.code.op(f"xor {self.mask_type} {mask}, {self.all_lanes}")

    def blend(self, mask: str, type: str, then: str, otherwise: str) -> str:
        return self.code.op(f"select {self.bools} {self.to_bools(mask)}, {type} {then}, {type} {otherwise}")

    def bits(self, mask: str) -> str:
        """As an integer with one bit to a lane."""
        return self.code.op(f"bitcast {self.bools} {self.to_bools(mask)} to i{self.lanes}")

    def wide_bits(self, mask: str) -> str:
        return self.bits(mask) if self.lanes == 64 else self.code.op(f"zext i{self.lanes} {self.bits(mask)} to i64")

    def any(self, mask: str) -> str:
        return self._test(mask, "or", "ne", 0)

    def all(self, mask: str) -> str:
        return self._test(mask, "and", "eq", -1)

    def _test(self, mask: str, combine: str, compare: str, against: int) -> str:
        code, count = self.code, self.lanes
        if self.mask_element == "i1":
            return code.op(f"icmp {compare} i{count} {self.bits(mask)}, {against}")
        while count * 32 > self.target.vector_bits:  # down to one register, or LLVM packs the halves instead
            half = count // 2
            low, high = (code.shuffle("i32", count, mask, "poison", list(range(at, at + half))) for at in (0, half))
            mask, count = code.op(f"{combine} <{half} x i32> {low}, {high}"), half
        signs = code.op(f"icmp slt <{count} x i32> {mask}, zeroinitializer")
        return code.op(f"icmp {compare} i{count} {code.op(f'bitcast <{count} x i1> {signs} to i{count}')}, {against}")

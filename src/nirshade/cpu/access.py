"""What loads, stores and atomics have in common: the address, its bounds check, and whether the lanes lie together."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Final

from nirshade.cpu import ops
from nirshade.cpu.gang import Gang
from nirshade.cpu.llvm_text import constant_vector, literal, scalar_type
from nirshade.cpu.shapes import AFFINE, LIKELY
from nirshade.nir.ir import Constant, Instr, Value
from nirshade.nir.types import Type

_SHORTEST_RUN: Final = 4
_WIDEST_STRIDE: Final = 8  # elements to a lane; further apart, loading the gaps costs more than a gather


class Plan:
    """Lanes go in runs of `run`. A run covers `span` elements, and its lane i starts at element `places[i]` of them."""

    def __init__(self, run: int, places: list[int], span: int) -> None:
        self.run = run
        self.places = places
        self.span = span


class Access:
    """An access to `count` consecutive scalars in each lane."""

    def __init__(self, gang: Gang, instr: Instr, scalar: Type, count: int) -> None:
        self.gang = gang
        self.code = gang.code
        self.base, self.offset, self.ok = instr.srcs[:3]
        self.element = scalar_type(scalar)
        self.size = scalar.bit_size // 8
        self.count = count
        self.spills = 0
        self.vector = gang.vector_type(scalar)
        self.index = scalar_type(self.offset.type)
        self.space = ops.space_of(self.base)
        self.is_private = self.space in ("shared", "scratch", "counters")  # no other thread can see it
        self.has_one_base = gang.divergence.is_uniform(self.base)
        self.is_uniform = all(gang.divergence.is_uniform(src) for src in instr.srcs[:3])
        # Gather instructions before AVX-512's, or of less than a register, are slower than a load for each lane.
        fills_register = gang.target.has_mask_registers and 32 * gang.lanes >= gang.target.vector_bits
        self.can_gather = fills_register and self.has_one_base and self.size >= 4
        self.suits_gather = self.can_gather and count == 1  # a record loads sooner whole

    def base_pointer(self) -> str:
        return f"%{self.space}" if self.space else self.code.op(f"inttoptr i64 {self.gang.get(self.base)} to ptr")

    def uniform_pointer(self, fallback: str) -> str:
        pointer = self.code.offset(self.base_pointer(), self.gang.get(self.offset), self.index)
        return self.code.op(f"select i1 {self.gang.get(self.ok)}, ptr {pointer}, ptr {fallback}")

    def plan(self) -> Plan | None:
        shape, lanes = self.gang.divergence.shape(self.offset), self.gang.lanes
        if shape.kind > LIKELY or not self.has_one_base:
            return None
        offsets = self.gang.divergence.transfer.offsets(shape)
        run = lanes if shape.kind <= AFFINE else self.gang.divergence.transfer.run
        while run >= _SHORTEST_RUN:
            patterns = {
                tuple([offset - min(offsets[i : i + run]) for offset in offsets[i : i + run]])
                for i in range(0, lanes, run)
            }
            pattern = patterns.pop()
            span = max(pattern) // self.size + self.count
            if not patterns and span <= run * _WIDEST_STRIDE and not any(offset % self.size for offset in pattern):
                is_sparse = span > run * self.count and run > _SHORTEST_RUN and shape.kind <= AFFINE
                if not (is_sparse and self._is_dense(offsets, run // 2)):
                    return Plan(run, [offset // self.size for offset in pattern], span)
            run = run // 2 if shape.kind <= AFFINE else 0
        return None

    def _is_dense(self, offsets: tuple[int, ...], run: int) -> bool:
        """Whether shorter runs have no gaps, as the rows of a narrow workgroup do."""
        while run >= _SHORTEST_RUN:
            if max(offsets[:run]) - min(offsets[:run]) < run * self.count * self.size:
                return True
            run //= 2
        return False

    def run_starts(self, plan: Plan) -> tuple[list[str], str]:
        """The address of each run's span, and whether the plan holds with every lane in bounds."""
        gang, code, shape = self.gang, self.code, self.gang.divergence.shape(self.offset)
        base, holds = self.base_pointer(), self.all_true(self.ok)
        lowest, firsts = plan.places.index(0), range(0, gang.lanes, plan.run)
        if shape.kind <= AFFINE:
            lane_0, offsets = gang.get(self.offset), gang.divergence.transfer.offsets(shape)
            starts = [code.op(f"add {self.index} {lane_0}, {offsets[first + lowest]}") for first in firsts]
        else:
            actual, type = gang.get(self.offset), gang.type_of(self.offset)
            if not shape.is_sure:
                picks = [lane - lane % plan.run + lowest for lane in range(gang.lanes)]
                steps = constant_vector(self.index, [place * self.size for place in plan.places] * len(firsts))
                spread = code.shuffle(self.index, gang.lanes, actual, "poison", picks)
                agrees = code.op(f"icmp eq {type} {actual}, {code.op(f'add {type} {spread}, {steps}')}")
                holds = code.both(holds, gang.all(gang.to_mask(agrees)))
            starts = [code.op(f"extractelement {type} {actual}, i32 {first + lowest}") for first in firsts]
        return [code.offset(base, start, self.index) for start in starts], holds

    def lane_starts(self) -> tuple[list[str], str]:
        """Each lane's address, which must be affine, and whether all are in bounds."""
        gang, code = self.gang, self.code
        first = code.offset(self.base_pointer(), gang.get(self.offset), self.index)
        offsets = gang.divergence.transfer.offsets(gang.divergence.shape(self.offset))
        return [code.offset(first, offset) for offset in offsets], self.all_true(self.ok)

    def lane_pointers(self, base: str, offsets: str) -> Iterator[str]:
        """Through memory, since loads are more plentiful than the instructions that take a vector apart.

        Use each before asking for the next, or they will not fit in registers.
        """
        code, size = self.gang.code, self.offset.type.bit_size // 8
        place = code.temporary(self.gang.vector_type(self.offset.type), "offsets")
        code.do(f"store volatile {self.gang.vector_type(self.offset.type)} {offsets}, ptr {place}")
        for lane in range(self.gang.lanes):
            yield code.offset(base, code.load(self.index, code.offset(place, lane * size)), self.index)

    def pointer_vector(self, component: int = 0) -> tuple[str, str]:
        """Every lane's address, after the type of that."""
        base, offsets = self.code.offset(self.base_pointer(), component * self.size), self.gang.vector(self.offset)
        pointers = self.code.op(f"getelementptr i8, ptr {base}, {self.gang.vector_type(self.offset.type)} {offsets}")
        return f"<{self.gang.lanes} x ptr>", pointers

    def is_records(self, plan: Plan) -> bool:
        """Whether each lane has enough of its own to be worth an access of its own."""
        return self.size == 4 and self.count > 2 and len(set(plan.places)) == plan.run

    def record_pointers(self, plan: Plan, starts: list[str]) -> list[str]:
        return [self.code.offset(start, place * self.size) for start in starts for place in plan.places]

    @contextmanager
    def fast_path(self, holds: str, slow: Callable[[], object], is_likely: bool = True) -> Iterator[None]:
        """What the body writes runs if the condition holds, and otherwise what `slow` writes."""
        code = self.code
        if holds == "true":
            yield
            return
        otherwise, done = code.label(), code.label()
        code.go_on_if(holds, otherwise, is_likely)
        yield
        code.goto(done)
        code.start(otherwise)
        slow()
        code.fall_into(done)

    def all_true(self, condition: Value) -> str:
        gang, code = self.gang, self.code
        if isinstance(condition, Constant):
            return "true" if condition.bits else "false"
        if gang.divergence.is_uniform(condition):
            return gang.get(condition)
        if condition not in gang.liveness.recomputed:
            return gang.all(gang.get(condition))
        assert isinstance(condition, Instr)
        left, right = condition.srcs
        if condition.op.name == "band":
            return code.both(self.all_true(left), self.all_true(right))
        # The lowest lane is below the limit, with room for the others.
        offsets, type = gang.divergence.shape(left).offsets, scalar_type(left.type)
        lowest = code.op(f"add {type} {gang.get(left)}, {min(offsets)}")
        reach = literal(type, max(offsets) - min(offsets))
        room = code.call(type, f"llvm.usub.sat.{type}", [(type, gang.get(right)), (type, reach)])
        return code.op(f"icmp ult {type} {lowest}, {room}")

    def spill(self, type: str, vector: str) -> str:
        self.spills += 1
        place = self.code.temporary(type, self.spills)
        self.code.store(type, vector, place)
        return place

    def element_pointer(self, element: str, place: str, lane: str) -> str:
        return self.code.op(f"getelementptr {element}, ptr {place}, i64 {lane}")

    @contextmanager
    def each_lane(self) -> Iterator[tuple[str, str]]:
        """A loop over the lanes that are active and in bounds, lowest first. Gives the lane and its address."""
        gang, code = self.gang, self.code
        offsets = self.spill(gang.vector_type(self.offset.type), gang.vector(self.offset))
        bases = gang.vector_type(self.base.type)
        base = self.base_pointer() if self.has_one_base else self.spill(bases, gang.vector(self.base))
        left = code.alloca("i64")
        code.store("i64", gang.wide_bits(gang.both(gang.active(), gang.vector(self.ok))), left)
        head, done = code.label(), code.label()
        code.fall_into(head)
        bits = code.load("i64", left)
        code.go_on_if(code.op(f"icmp ne i64 {bits}, 0"), done)
        code.store("i64", code.op(f"and i64 {bits}, {code.op(f'sub i64 {bits}, 1')}"), left)
        lane = code.call("i64", "llvm.cttz.i64", [("i64", bits), ("i1", "true")])
        if not self.has_one_base:
            base = code.load("ptr", self.element_pointer("i64", base, lane))
        yield (
            lane,
            code.offset(base, code.load(self.index, self.element_pointer(self.index, offsets, lane)), self.index),
        )
        code.goto(head)
        code.start(done)

"""The intrinsics that are left when a shader has been lowered for the CPU, beside scalar ALU primitives.

A gang is the invocations that run together, one to a lane.
"""

from __future__ import annotations

from typing import Final

from nirshade.nir import intrinsics, types
from nirshade.nir.builder import Builder
from nirshade.nir.expr import Expr
from nirshade.nir.ir import Value, made_by
from nirshade.nir.op import CAN_ELIMINATE, CAN_REORDER, PURE, Index, Op
from nirshade.nir.types import Type


def _row(name: str, signature: str, properties: int, *indices: Index) -> Op:
    return Op("intrinsic", name, signature, properties, "", indices)  # not in OPS: no front end may make these


SPACE: Final = Index("space", ("input", "constant", "shared", "scratch", "counters"))

LANE: Final = _row("load_lane", "-> u32x1", PURE, Index("count"))
GANG: Final = _row("load_gang", "-> u32x1", PURE, Index("count"))  # within the work item
WORK_ITEM: Final = _row("load_work_item", "-> u32x1", PURE, Index("axis"))
BASE: Final[Op] = _row("load_base_ptr", "-> u64x1", PURE, SPACE)

# Each starts with a base address, a byte offset, and whether that is in bounds. If not, it reads 0 or does nothing.
LOAD: Final = _row("load_memory", "u64x1 u?x1 bx1 -> *", CAN_ELIMINATE)
LOAD_CONSTANT: Final[Op] = _row("load_constant_memory", "u64x1 u?x1 bx1 -> *", CAN_ELIMINATE | CAN_REORDER)
# Two more of constant memory. One has small code rather than fast. The other must be in bounds unless it is uniform.
LOAD_RARELY: Final[Op] = _row("load_memory_rarely", "u64x1 u?x1 bx1 -> *", CAN_ELIMINATE | CAN_REORDER)
LOAD_PAIR: Final[Op] = _row("load_pair", "u64x1 u?x1 bx1 -> u?x2", CAN_ELIMINATE | CAN_REORDER)
CONSTANT_LOADS: Final[tuple[Op, ...]] = (LOAD_CONSTANT, LOAD_RARELY, LOAD_PAIR)
LOAD_INPUT: Final[Op] = _row("load_kernel_input", "-> u?x1", PURE, Index("word"))
STORE: Final = _row("store_memory", "u64x1 u?x1 bx1 * ...", 0)  # consecutive scalars
STORE_TABLE: Final[Op] = _row("store_table", "u64x1 u?x1 bx1 *", 0)  # that is the same whenever it is repeated
ATOMIC: Final = _row("memory_atomic", "u64x1 u?x1 bx1 ... -> *", 0, intrinsics.ATOMIC_OP)
FENCE: Final = _row("fence", "", 0)
BARRIER: Final = _row("gang_barrier", "", 0)

# ALU instructions compute in every lane, active or not, so these are enough for all subgroup operations.
BALLOT: Final = _row("ballot_lanes", "bx1 -> u64x1", CAN_ELIMINATE)
ANY_LANE: Final[Op] = _row("any_lane", "bx1 -> bx1", CAN_ELIMINATE)  # cheaper than a ballot
SET_INACTIVE: Final = _row("set_inactive", "* * -> *", CAN_ELIMINATE)
READ_LANE: Final = _row("read_lane", "* u32x1 -> *", CAN_ELIMINATE)  # the lane must exist


def emit(b: Builder, op: Op, type: Type, *srcs: Expr, indices: tuple[int, ...] = ()) -> Expr:
    return Expr(b, b.emit(op, type, [src.value for src in srcs], indices))


def constant(b: Builder, type: Type, number: int | float) -> Expr:
    return Expr(b, b.shader.constant(type, number))


def lane(b: Builder, lanes: int) -> Expr:
    return emit(b, LANE, types.UINT, indices=(lanes,))


def in_any_lane(condition: Expr) -> Expr:
    """It is uniform, so a branch on it needs no masks."""
    return emit(condition.b, ANY_LANE, types.BOOL, condition)


def space_of(base: Value) -> str:
    """The kernel's own memory that a base address points to, or "" for a resource."""
    instr = made_by(base, BASE)
    return SPACE.words[instr.indices[0]] if instr else ""


class Address:
    def __init__(self, base: Expr, offset: Expr, ok: Expr, is_constant: bool = False) -> None:
        self.base = base
        self.offset = offset
        self.ok = ok
        self.is_constant = is_constant

    @staticmethod
    def of(b: Builder, space: str, offset: int = 0) -> Address:
        base = emit(b, BASE, types.UINT64, indices=(SPACE.words.index(space),))
        return Address(
            base, constant(b, types.UINT, offset), constant(b, types.BOOL, 1), space in ("input", "constant")
        )

    def plus(self, offset: Expr | int, ok: Expr | None = None) -> Address:
        return Address(self.base, self.offset + offset, self.ok if ok is None else self.ok & ok, self.is_constant)

    def load(self, type: Type) -> Expr:
        return emit(self.base.b, LOAD_CONSTANT if self.is_constant else LOAD, type, self.base, self.offset, self.ok)

    def store(self, scalars: list[Expr]) -> None:
        emit(self.base.b, STORE, types.VOID, self.base, self.offset, self.ok, *scalars)

    def atomic(self, atomic_op: int, type: Type, operands: list[Value]) -> Value:
        srcs = [self.base.value, self.offset.value, self.ok.value, *operands]
        return self.base.b.emit(ATOMIC, type, srcs, (atomic_op,))

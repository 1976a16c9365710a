"""Builds the subgroup operations from ballots and lane reads. In a shader that has any, a gang is one subgroup."""

from __future__ import annotations

import math
from collections.abc import Callable
from typing import Final

from nirshade.cpu import ops
from nirshade.cpu.launch import is_subgroup_op
from nirshade.errors import CompileError
from nirshade.nir import intrinsics, scalars, types
from nirshade.nir.builder import Builder
from nirshade.nir.expr import Expr, fold, vec
from nirshade.nir.intrinsics import SCOPE_SUBGROUP
from nirshade.nir.ir import Constant, Instr, Shader, Value
from nirshade.nir.op import OPS
from nirshade.nir.typecheck import check_instr
from nirshade.nir.types import Type
from nirshade.nir.walk import rewrite
from nirshade.passes.simplify import Simplifier

# The instructions of the older extensions pass through NIR as foreign ones, but mean the same.
_OLDER_NAMES: Final = {
    "OpSubgroupBallotKHR": "ballot",
    "OpSubgroupFirstInvocationKHR": "read_first_invocation",
    "OpSubgroupReadInvocationKHR": "read_invocation",
    "OpSubgroupAllKHR": "vote_all",
    "OpSubgroupAnyKHR": "vote_any",
    "OpSubgroupAllEqualKHR": "vote_eq",
}


def lower_subgroups(shader: Shader, lanes: int) -> bool:
    def lower(b: Builder, instr: Instr) -> Value | None:
        name = _OLDER_NAMES.get(instr.op.name, instr.op.name)
        if name not in LOWERINGS or not is_subgroup_op(instr):
            return None
        if instr.op.kind == "foreign":  # whose operands no reader has checked
            check_instr(Instr(OPS[name], instr.type, instr.srcs, (SCOPE_SUBGROUP,)))
        result = LOWERINGS[name](_Subgroup(b, instr, lanes), *[Expr(b, src) for src in instr.srcs])
        return result.to(instr.type.scalar).value

    return rewrite(shader, lower, Simplifier)


def ballot_vector(bits: Expr) -> Expr:
    low = bits.to(types.UINT)
    return vec([low, (bits >> 32).to(types.UINT), low.like(0), low.like(0)])


def _identity(name: str, type: Type) -> int | float:
    if name[1:] not in ("min", "max"):
        return {"mul": 1, "and": -1, "add": -0.0 if name == "fadd" else 0}.get(name[1:], 0)
    low, high = (
        (-math.inf, math.inf)
        if name[0] == "f"
        else scalars.integer_range("int" if name[0] == "i" else "uint", type.bit_size)
    )
    return high if name[1:] == "min" else low


class _Subgroup:
    def __init__(self, b: Builder, instr: Instr, lanes: int) -> None:
        self.b = b
        self.instr = instr
        self.lanes = lanes
        self.lane = ops.lane(b, lanes)

    def ballot(self, condition: Expr) -> Expr:
        return ops.emit(self.b, ops.BALLOT, types.UINT64, condition)

    def first(self) -> Expr:
        return self.ballot(ops.constant(self.b, types.BOOL, 1)).op("find_lsb").view("uint")

    def read(self, value: Expr, lane: Expr) -> Expr:
        existing = lane.to(types.UINT) & (self.lanes - 1)
        return vec([ops.emit(self.b, ops.READ_LANE, part.type, part, existing) for part in value.parts()])

    def bits(self, ballot: Expr) -> Expr:
        low, high = (ballot[i].view("uint").to(types.UINT64) for i in range(2))
        return (low | high << 32) & ((1 << self.lanes) - 1)

    def bit(self, ballot: Expr, lane: Expr) -> Expr:
        return (self.bits(ballot) >> lane & 1).ne(0)

    def bit_count(self, ballot: Expr) -> Expr:
        bits, scan = self.bits(ballot), intrinsics.SCAN.words[self.instr.indices[1]]
        if scan != "reduce":
            bits &= (bits.like(2 if scan == "inclusive" else 1) << self.lane) - 1
        return bits.op("bit_count")

    def all_equal(self, value: Expr) -> Expr:
        return self.ballot(fold("bor", value.ne(self.read(value, self.first())).parts())).eq(0)

    def cluster_size(self, size: Expr | None) -> int:
        if size is None:
            return self.lanes
        if not isinstance(size.value, Constant) or size.value.bits.bit_count() != 1:
            raise CompileError("a cluster size must be a constant power of two")
        return min(size.value.bits, self.lanes)

    def rotate(self, value: Expr, delta: Expr, cluster: Expr | None = None) -> Expr:
        within = self.cluster_size(cluster) - 1
        return self.read(value, self.lane & ~within | (self.lane + delta.to(types.UINT)) & within)

    def prepare(self, value: Expr) -> tuple[str, Expr, Expr]:
        name = intrinsics.REDUCTION_OP.words[self.instr.indices[1]]
        identity = value.constant(value.type.scalar, _identity(name, value.type))
        filled = vec([ops.emit(self.b, ops.SET_INACTIVE, part.type, part, identity) for part in value.parts()])
        return name, identity, filled

    def reduce(self, value: Expr, cluster: Expr | None = None) -> Expr:
        name, _, total = self.prepare(value)
        size = self.cluster_size(cluster)
        for step in range(size.bit_length() - 1):
            total = total.op(name, self.read(total, self.lane ^ (1 << step)))
        return self.read(total, self.lane.like(0)) if size == self.lanes else total

    def scan(self, value: Expr, is_exclusive: bool) -> Expr:
        name, identity, total = self.prepare(value)

        def from_below(distance: int) -> Expr:
            return (self.lane >= distance).select(self.read(total, self.lane - distance), identity)

        for step in range(self.lanes.bit_length() - 1):
            total = from_below(1 << step).op(name, total)
        if not is_exclusive:
            return total
        # SPIR-V's identity for a sum is +0. The -0 used so far is the one that changes no value.
        return from_below(1) + 0.0 if name == "fadd" else from_below(1)


LOWERINGS: Final[dict[str, Callable[..., Expr]]] = {
    "elect": lambda s: s.lane.eq(s.first()),
    "vote_all": lambda s, condition: s.ballot(~condition).eq(0),
    "vote_any": lambda s, condition: s.ballot(condition).ne(0),
    "vote_eq": _Subgroup.all_equal,
    "ballot": lambda s, condition: ballot_vector(s.ballot(condition)),
    "inverse_ballot": lambda s, ballot: s.bit(ballot, s.lane),
    "ballot_bitfield_extract": _Subgroup.bit,
    "ballot_bit_count": _Subgroup.bit_count,
    "ballot_find_lsb": lambda s, ballot: s.bits(ballot).op("find_lsb"),
    "ballot_find_msb": lambda s, ballot: s.bits(ballot).op("ufind_msb"),
    "read_first_invocation": lambda s, value: s.read(value, s.first()),
    "read_invocation": lambda s, value, lane: s.read(value, s.read(lane, s.first())),
    "shuffle": _Subgroup.read,
    "shuffle_xor": lambda s, value, mask: s.read(value, s.lane ^ mask.to(types.UINT)),
    "shuffle_up": lambda s, value, delta: s.read(value, s.lane - delta.to(types.UINT)),
    "shuffle_down": lambda s, value, delta: s.read(value, s.lane + delta.to(types.UINT)),
    "quad_broadcast": lambda s, value, index: s.read(value, s.lane & ~3 | index.to(types.UINT) & 3),
    "quad_swap": lambda s, value, direction: s.read(value, s.lane ^ (direction.to(types.UINT) + 1)),
    "rotate": _Subgroup.rotate,
    "reduce": _Subgroup.reduce,
    "inclusive_scan": lambda s, value: s.scan(value, False),
    "exclusive_scan": lambda s, value: s.scan(value, True),
}

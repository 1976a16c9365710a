"""Derives a compute shader's system values from the lane, gang and work item, and switches off the spare lanes."""

from __future__ import annotations

from collections.abc import Callable
from typing import Final

from nirshade.cpu import ops
from nirshade.cpu.launch import Launch
from nirshade.cpu.lower_subgroups import ballot_vector
from nirshade.errors import CompileError
from nirshade.nir import intrinsics, modes, structure, types
from nirshade.nir.builder import Builder
from nirshade.nir.expr import Expr, vec
from nirshade.nir.ir import Instr, Region, Shader, Value, Variable, deref_path
from nirshade.nir.op import OPS
from nirshade.nir.walk import rewrite
from nirshade.passes.simplify import Simplifier

_OTHER_THREADS: Final = 0x40 | 0x800  # the memory semantics for buffers and images


def lower_compute_system_values(shader: Shader, launch: Launch, lanes: int, by_rows: bool) -> None:
    """The entry point must have one return."""

    def lower(b: Builder, instr: Instr) -> Value | None:
        if instr.op is intrinsics.BARRIER or instr.op is intrinsics.MEMORY_BARRIER:
            if instr.indices[-1] & _OTHER_THREADS and instr.indices[-2] < intrinsics.SCOPE_WORKGROUP:
                b.emit(ops.FENCE, types.VOID, [])
            is_wait = instr.op is intrinsics.BARRIER and instr.indices[0] <= intrinsics.SCOPE_WORKGROUP
            if is_wait and launch.gangs(lanes, by_rows) > 1:
                b.emit(ops.BARRIER, types.VOID, [])
            return instr
        if instr.op is not intrinsics.LOAD_DEREF or instr.srcs[0].mode is not modes.SYSTEM_VALUE:
            return None
        variable, path = deref_path(instr.srcs[0])
        assert isinstance(variable, Variable)
        value = _Ids(b, launch, lanes, by_rows).system_value(variable.qualifiers.text("builtin"))
        if value.type.components != variable.pointee.components:
            raise CompileError(f"the built-in {variable.qualifiers.text('builtin')} cannot be {variable.pointee}")
        value = value.to(variable.pointee.scalar)
        return b.emit(OPS["vector_extract"], instr.type, [value.value, path[0].srcs[1]]) if path else value.value

    rewrite(shader, lower, Simplifier)
    if launch.size[0] % lanes if by_rows else launch.invocations % lanes:
        _guard(shader, launch, lanes, by_rows)


def _guard(shader: Shader, launch: Launch, lanes: int, by_rows: bool) -> None:
    function, b = shader.entry_points[0].function, Builder(shader)
    body, function.body = function.body.instrs[:-1], Region()
    b.enter(function.body)
    ids = _Ids(b, launch, lanes, by_rows)
    is_real = ids.global_id()[0] < ids.groups()[0] * launch.size[0] if by_rows else ids.index() < launch.invocations
    node = b.push_if(is_real.value)
    b.region.instrs += body
    b.pop_if(node)
    b.jump(structure.RETURN)


class _Ids:
    """Where a gang cannot span two rows or workgroups, the formulas say so, which makes those ids uniform."""

    def __init__(self, b: Builder, launch: Launch, lanes: int, by_rows: bool) -> None:
        self.b = b
        self.size = launch.size
        self.lanes = lanes
        self.by_rows = by_rows
        self.gangs = launch.gangs(lanes, by_rows)
        self.lane = ops.lane(b, lanes)
        self.gang = ops.emit(b, ops.GANG, types.UINT, indices=(self.gangs,)) if self.gangs > 1 else self.lane.like(0)
        self.item = [ops.emit(b, ops.WORK_ITEM, types.UINT, indices=(axis,)) for axis in range(3)]

    def groups(self) -> list[Expr]:
        return [ops.emit(self.b, ops.LOAD_INPUT, types.UINT, indices=(axis,)) for axis in range(3)]

    def split_row(self, gang: Expr) -> tuple[Expr, Expr]:
        """Divides a gang's positions by the workgroup's width."""
        width, lanes = self.size[0], self.lanes
        if width % lanes == 0:
            return gang / (width // lanes), gang % (width // lanes) * lanes + self.lane
        position = gang * lanes + self.lane
        return position / width, position % width

    def local_id(self) -> list[Expr]:
        _, height, depth = self.size
        if self.by_rows:
            return [self.split_row(self.item[0])[1], self.item[1] % height, self.item[2] % depth]
        zero = self.lane.like(0)
        if height == depth == 1:
            return [self.index(), zero, zero]
        row, x = self.split_row(self.gang)
        return [x, row, zero] if depth == 1 else [x, row % height, row / height]

    def index(self) -> Expr:
        if not self.by_rows:
            return self.gang * self.lanes + self.lane
        x, y, z = self.local_id()
        return (z * self.size[1] + y) * self.size[0] + x

    def workgroup_id(self) -> list[Expr]:
        if not self.by_rows:
            return self.item
        return [self.split_row(self.item[0])[0], self.item[1] / self.size[1], self.item[2] / self.size[2]]

    def global_id(self) -> list[Expr]:
        if self.by_rows:
            return [self.item[0] * self.lanes + self.lane, self.item[1], self.item[2]]
        return [group * size + local for group, size, local in zip(self.item, self.size, self.local_id(), strict=True)]

    def system_value(self, builtin: str) -> Expr:
        vectors: dict[str, Callable[[], list[Expr]]] = {
            "GlobalInvocationId": self.global_id,
            "LocalInvocationId": self.local_id,
            "WorkgroupId": self.workgroup_id,
            "NumWorkgroups": self.groups,
            "WorkgroupSize": lambda: [self.lane.like(extent) for extent in self.size],
            "LocalInvocationIndex": lambda: [self.index()],
            "SubgroupSize": lambda: [self.lane.like(self.lanes)],
            "NumSubgroups": lambda: [self.lane.like(self.gangs)],
            "SubgroupId": lambda: [self.gang],
            "SubgroupLocalInvocationId": lambda: [self.lane],
            "DeviceIndex": lambda: [self.lane.like(0)],
        }
        if builtin in vectors:
            return vec(vectors[builtin]())
        if not (builtin.startswith("Subgroup") and builtin.endswith("Mask")):
            raise CompileError(f"the built-in {builtin} has no value in a compute shader")
        own = ops.constant(self.b, types.UINT64, 1) << self.lane
        below, up_to = own - 1, own * 2 - 1
        masks = {"Eq": own, "Lt": below, "Le": up_to, "Ge": ~below, "Gt": ~up_to}
        return ballot_vector(masks[builtin[8:10]] & ((1 << self.lanes) - 1))

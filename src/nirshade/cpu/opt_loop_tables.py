"""Looks up what depends only on a loop's trip, such as a filter's weights, instead of computing it in every gang.

A loop of its own fills the table. That one is the same for the whole dispatch, so opt_preamble has it run only once.
"""

from __future__ import annotations

from typing import Final

from nirshade.cpu import ops
from nirshade.cpu.fixed import Fixed
from nirshade.cpu.lower_explicit_io import Memory
from nirshade.nir import types
from nirshade.nir.builder import Builder
from nirshade.nir.clone import Cloner
from nirshade.nir.expr import Expr
from nirshade.nir.flow import repeat
from nirshade.nir.ir import Construct, Instr, Loop, Phi, Region, Shader, Value
from nirshade.nir.layout import round_up
from nirshade.nir.types import Type
from nirshade.nir.walk import Sweep, flattened
from nirshade.passes.loop_analysis import passed_on, trip_count

_MAX_TRIPS: Final = 512
_SPARE_TRIPS: Final = 2  # since a fused multiply-add can make a float count differently than the folder did
_MAX_BYTES: Final = 1 << 15
_COLUMN: Final = 8  # bytes
_DEAR: Final = 3  # instructions, from which a load is the better way to get a value
_WORTHWHILE: Final = 12  # instructions saved in each trip
_MAX_DEPTH: Final = 8  # of loops, which keeps the time linear


def opt_loop_tables(shader: Shader, memory: Memory, lanes: int) -> bool:
    return _Tabulate(shader, memory, lanes).run(shader.functions[0])


class _Slice:
    """The part of a loop that follows from fixed values and its `counters`. It can all run before the loop does.

    `costs` has what depends on a counter, and `wanted` has the dear values that the rest of the loop uses.
    """

    def __init__(self, loop: Loop, fixed: Fixed, counters: list[Phi]) -> None:
        self.counters = counters
        self.known = Fixed(fixed.values)
        self.known.values.update(counters)
        self.costs: dict[Value, int] = dict.fromkeys(counters, 0)
        self.wanted: dict[Value, None] = {}
        self.saved = 0
        self.body = self.visit(loop.body)
        self.passed = {phi: value for phi, value in passed_on(loop).items() if self.known.has(value)}
        self.known.values.update(self.passed)
        self.costs.update({phi: self.costs.get(value, 0) for phi, value in self.passed.items()})
        self.tail = self.visit(loop.continue_list)

    def visit(self, region: Region) -> list[Instr]:
        taken: list[Instr] = []
        for instr in region.instrs:
            # A loop that the shader would have skipped might never end.
            if self.known.takes(instr, with_loops=False):
                taken.append(instr)
                self.account(instr)
                continue
            for src in instr.srcs:
                if self.costs.get(src, 0) >= _DEAR:
                    self.wanted[src] = None
            if isinstance(instr, Construct):
                taken += [found for inner in instr.regions for found in self.visit(inner)]
        return taken

    def account(self, instr: Instr) -> None:
        contents = flattened([instr])
        costs = [self.costs[src] for inner in contents for src in inner.srcs if src in self.costs]
        if costs:
            self.saved += len(contents)
            for result in instr.merge.phis if isinstance(instr, Construct) else [instr]:
                self.costs[result] = min(len(contents) + sum(costs), _DEAR)


def _stored_type(value: Value) -> Type:
    return types.UINT if value.type is types.BOOL else value.type


class _Tabulate(Sweep):
    def __init__(self, shader: Shader, memory: Memory, lanes: int) -> None:
        super().__init__(Builder(shader))
        self.memory = memory
        self.lanes = lanes
        self.fixed = Fixed()
        self.places: dict[Value, tuple[Value, int]] = {}  # the offsets of the trip's row, and of the value's column
        self.depth = 0

    def visit(self, instr: Instr) -> None:
        super().visit(instr)
        if not self.fixed.takes(instr):
            self.look_up(instr)

    def visit_construct(self, construct: Construct) -> None:
        if not self.fixed.takes(construct) and isinstance(construct, Loop) and self.depth < _MAX_DEPTH:
            self.tabulate(construct)
        self.depth += isinstance(construct, Loop)
        super().visit_construct(construct)
        self.depth -= isinstance(construct, Loop)
        for phi in construct.merge.phis:
            self.look_up(phi)

    def address(self, row: Value, column: int) -> ops.Address:
        return ops.Address.of(self.b, "scratch", column).plus(Expr(self.b, row))

    def look_up(self, value: Value) -> None:
        if value in self.places:
            self.replace(value, self.address(*self.places[value]).load(_stored_type(value)).to(value.type).value)

    def tabulate(self, loop: Loop) -> None:
        steps = dict(zip(loop.body.phis, loop.continue_list.jump.srcs, strict=False))
        counters = [phi for phi in steps if self.fixed.has(phi.srcs[0])]
        part = _Slice(loop, self.fixed, counters)
        while not all([part.known.has(steps[phi]) for phi in part.counters]):
            part = _Slice(loop, self.fixed, [phi for phi in part.counters if part.known.has(steps[phi])])
        if part.saved - 2 * len(part.wanted) < _WORTHWHILE or not part.wanted:
            return
        stride = _COLUMN * len(part.wanted)
        trips = trip_count(self.b.shader, loop, min(_MAX_TRIPS, _MAX_BYTES // stride))
        if not trips:
            return
        last, start = (trips + _SPARE_TRIPS - 1) * stride, round_up(self.memory.sizes["scratch"], _COLUMN)
        self.memory.sizes["scratch"] = start + (last + stride) // self.lanes + 1
        row = Phi(types.UINT, self.b.uint(0))
        self.places.update({value: (row, start * self.lanes + _COLUMN * i) for i, value in enumerate(part.wanted)})
        self.fill(part, [steps[phi] for phi in part.counters], stride, last)

        loop.body.phis.append(row)
        self.b.enter(loop.continue_list)
        back = loop.continue_list.instrs.pop()
        back.srcs.append((Expr(self.b, row) + stride).min(last).value)
        loop.continue_list.instrs.append(back)
        self.b.leave()

    def fill(self, part: _Slice, steps: list[Value], stride: int, last: int) -> None:
        b = self.b

        def trip(values: list[Expr]) -> tuple[list[Expr], Expr]:
            row, cloner = values[0], Cloner(b)
            cloner.values.update(zip(part.counters, [value.value for value in values[1:]], strict=True))
            cloner.copy_all(part.body)
            cloner.values.update(zip(part.passed, cloner.map(list(part.passed.values())), strict=True))
            cloner.copy_all(part.tail)
            for value in part.wanted:
                at, entry = self.address(row.value, self.places[value][1]), Expr(b, cloner.values[value])
                ops.emit(b, ops.STORE_TABLE, types.VOID, at.base, at.offset, at.ok, entry.to(_stored_type(value)))
            return [row + stride, *[Expr(b, step) for step in cloner.map(steps)]], row < last

        repeat([ops.constant(b, types.UINT, 0), *[Expr(b, phi.srcs[0]) for phi in part.counters]], trip)

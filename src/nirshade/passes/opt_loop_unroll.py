"""Unrolls small innermost loops whose number of trips is known. opt_dead_cf then straightens the copies."""

from __future__ import annotations

from typing import Final

from nirshade.nir import intrinsics, structure
from nirshade.nir.builder import Builder
from nirshade.nir.clone import Cloner
from nirshade.nir.evaluate import evaluate
from nirshade.nir.ir import Constant, Construct, If, Instr, Jump, Loop, Phi, Shader, Value
from nirshade.nir.texture import uses_image
from nirshade.nir.walk import Sweep, instructions

DONT_UNROLL: Final = 2  # in SPIR-V's loop control
_MAX_TRIPS: Final = 32
_MAX_COST: Final = 320
_TEXEL_COST: Final = 60


def opt_loop_unroll(shader: Shader) -> bool:
    return any([_Unroll(Builder(shader)).run(function) for function in shader.functions])


def _cost(instr: Instr) -> int:
    if isinstance(instr, Loop) or instr.op is intrinsics.BARRIER:
        return _MAX_COST
    if uses_image(instr):
        return _TEXEL_COST
    return 0 if isinstance(instr, (Jump, Construct)) else instr.type.components or 1


class _Simulation:
    """The values of one trip through a loop, as far as they follow from constants."""

    def __init__(self, shader: Shader, loop: Loop, start: list[Value | None]) -> None:
        self.shader = shader
        self.known: dict[Value, Value | None] = dict(zip(loop.body.phis, start, strict=True))
        self.budget = 100  # instructions to evaluate, which bounds the time and the recursion

    def value(self, value: Value) -> Value | None:
        if isinstance(value, Constant):
            return value
        if value not in self.known and isinstance(value, Instr) and value.op.kind == "alu" and self.budget > 0:
            self.budget -= 1
            srcs = [self.value(src) or src for src in value.srcs]
            self.known[value] = evaluate(self.shader, Instr(value.op, value.type, srcs, value.indices, value.flags))
        return self.known.get(value)


def _trip_count(shader: Shader, loop: Loop, most: int) -> int:
    """How many times the body starts before a conditional break is sure to be taken, or 0."""
    exits = [
        (node.srcs[0], side == 0)
        for node in loop.body.instrs
        if isinstance(node, If)
        for side, region in enumerate(node.regions)
        if region.jump.target is loop.merge
    ]
    start: list[Value | None] = [phi.srcs[0] if isinstance(phi.srcs[0], Constant) else None for phi in loop.body.phis]
    for trip in range(1, most + 2):
        simulation = _Simulation(shader, loop, start)
        for condition, when in exits:
            outcome = simulation.value(condition)
            if isinstance(outcome, Constant) and bool(outcome.bits) == when:
                return trip
        for phi, src in zip(loop.continue_list.phis, loop.body.jump.srcs, strict=True):
            simulation.known[phi] = simulation.value(src)
        start = [simulation.value(src) for src in loop.continue_list.jump.srcs]
        if not any(start):
            break
    return 0


class _Unroll(Sweep):
    def visit_construct(self, construct: Construct) -> None:
        super().visit_construct(construct)
        if not isinstance(construct, Loop) or (construct.indices and construct.indices[0] & DONT_UNROLL):
            return
        body, tail = construct.regions
        contents = instructions(body) + instructions(tail)
        continues = [instr for instr in contents if isinstance(instr, Jump) and instr.target is tail]
        if continues == [body.jump] and tail.jump.op is structure.REPEAT:
            most = min(_MAX_TRIPS, _MAX_COST // max(1, sum([_cost(instr) for instr in contents])))
            trips = _trip_count(self.b.shader, construct, most) if most > 1 else 0
            if trips:
                self.unroll(construct, trips)

    def unroll(self, loop: Loop, trips: int) -> None:
        b, (body, tail) = self.b, loop.regions
        b.region.instrs.pop()
        block = b.add_block()
        block.merge = loop.merge
        b.enter(block.regions[0])
        values = [phi.srcs[0] for phi in body.phis]
        for _ in range(trips):
            cloner = Cloner(b)
            for region in (body, tail):
                phis: list[Phi] = region.phis
                cloner.values.update(zip(phis, values, strict=True))
                cloner.copy_all(region.instrs[:-1])
                values = cloner.map(region.jump.srcs)
        b.jump(structure.UNREACHABLE)
        b.leave()
        self.progress = True

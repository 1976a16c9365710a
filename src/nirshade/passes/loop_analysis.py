"""How often a loop goes round."""

from __future__ import annotations

from nirshade.hints import Final
from nirshade.nir import structure
from nirshade.nir.evaluate import evaluate
from nirshade.nir.ir import Constant, Construct, If, Instr, Jump, Loop, Phi, Shader, Value
from nirshade.nir.walk import instructions, with_phis
from nirshade.passes.opt_cse import can_reorder

# For each comparison, whether it means that its first source is less than its second, or that it is not.
_MEANS_LESS: Final = {"ilt": True, "ult": True, "ige": False, "uge": False}
_FEW_TRIPS: Final = 64
_BUDGET: Final = 100  # instructions to evaluate in a trip, which bounds the time and the recursion


def continues(loop: Loop) -> list[Jump]:
    return [jump for jump in instructions(loop.body) if isinstance(jump, Jump) and jump.target is loop.continue_list]


def _exits(loop: Loop) -> list[tuple[Value, bool]]:
    """The conditions that every trip tests, each with the value for which the loop is left."""
    found: list[tuple[Value, bool]] = []
    early = set(continues(loop)) - {loop.body.jump}
    for node in loop.body.instrs:
        if isinstance(node, Construct):
            if early and any([not early.isdisjoint(instructions(region)) for region in node.regions]):
                break
            for side, region in enumerate(node.regions if isinstance(node, If) else []):
                if region.jump.target is loop.merge:
                    found.append((node.srcs[0], side == 0))
    return found


def passed_on(loop: Loop) -> dict[Value, Value]:
    """The value of each phi of the continue list that has only one."""
    jumps = continues(loop)
    choices = [(phi, {jump.srcs[i] for jump in jumps}) for i, phi in enumerate(loop.continue_list.phis)]
    return {phi: values.pop() for phi, values in choices if len(values) == 1}


class _Simulation:
    """The values of one trip through a loop, as far as they follow from constants."""

    def __init__(self, shader: Shader, loop: Loop, start: list[Value | None], same: dict[Value, Value]) -> None:
        self.shader = shader
        self.same = same
        self.known: dict[Value, Value | None] = dict(zip(loop.body.phis, start, strict=True))
        self.budget = _BUDGET

    def value(self, value: Value) -> Value | None:
        value = self.same.get(value, value)
        if isinstance(value, Constant):
            return value
        if value not in self.known and isinstance(value, Instr) and value.op.kind == "alu" and self.budget > 0:
            self.budget -= 1
            srcs = [self.value(src) or src for src in value.srcs]
            self.known[value] = evaluate(self.shader, Instr(value.op, value.type, srcs, value.indices, value.flags))
        return self.known.get(value)


def trip_count(shader: Shader, loop: Loop, most: int) -> int:
    """How many times the body starts before a conditional break is sure to be taken, or 0."""
    exits, same, repeat, phis = _exits(loop), passed_on(loop), loop.continue_list.jump, loop.body.phis
    start: list[Value | None] = [phi.srcs[0] if isinstance(phi.srcs[0], Constant) else None for phi in phis]
    for trip in range(1, most + 2 if repeat.op is structure.REPEAT else 0):
        simulation = _Simulation(shader, loop, start, same)
        outcomes = [(simulation.value(condition), when) for condition, when in exits]
        if any([isinstance(outcome, Constant) and bool(outcome.bits) == when for outcome, when in outcomes]):
            return trip
        if not any([outcome for outcome, _ in outcomes]):
            break
        if trip == 1:  # a constant that turns up late is not worth waiting for
            exits = [exit for exit, (outcome, _) in zip(exits, outcomes, strict=True) if outcome]
            deciding = _behind([condition for condition, _ in exits], same | dict(zip(phis, repeat.srcs, strict=True)))
            start = [old if phi in deciding else None for phi, old in zip(phis, start, strict=True)]
        start = [old and simulation.value(src) for old, src in zip(start, repeat.srcs, strict=True)]
    return 0


def _behind(pending: list[Value], sources: dict[Value, Value]) -> set[Value]:
    """The values that these are computed from, through the phis that have `sources`."""
    found: set[Value] = set()
    while pending:
        value = pending.pop()
        if isinstance(value, Instr) and value not in found and len(found) < _BUDGET:
            found.add(value)
            pending += [sources[value]] if value in sources else value.srcs if value.op.kind == "alu" else []
    return found


def is_finite(shader: Shader, loop: Loop) -> bool:
    """Whether it is sure to stop, as one that counts by ones towards a fixed bound is."""
    repeat, same = loop.continue_list.jump, passed_on(loop)
    inside: set[Value] = {*with_phis(loop.body), *loop.body.phis}
    steps = {phi: _step(phi, same.get(src, src), same) for phi, src in zip(loop.body.phis, repeat.srcs, strict=False)}
    for condition, when in _exits(loop):
        if isinstance(condition, Instr) and _MEANS_LESS.get(condition.op.name) == (not when):
            low, high = condition.srcs
            if isinstance(low, Phi) and steps.get(low) == 1 and _is_invariant(high, inside, 6):
                return True
            if isinstance(high, Phi) and steps.get(high) == -1 and _is_invariant(low, inside, 6):
                return True
    return trip_count(shader, loop, _FEW_TRIPS) > 0


def _step(phi: Phi, following: Value, same: dict[Value, Value]) -> int:
    if not isinstance(following, Instr) or following.op.name not in ("iadd", "isub"):
        return 0
    old, step = following.srcs
    if same.get(old, old) is not phi or not isinstance(step, Constant) or step.parts:
        return 0
    number = -1 if step.bits + 1 == 1 << step.type.bit_size else step.bits
    return number if following.op.name == "iadd" else -number


def _is_invariant(value: Value, inside: set[Value], depth: int) -> bool:
    if value not in inside:
        return True
    is_pure = depth > 0 and isinstance(value, Instr) and can_reorder(value)
    return is_pure and isinstance(value, Instr) and all([_is_invariant(src, inside, depth - 1) for src in value.srcs])

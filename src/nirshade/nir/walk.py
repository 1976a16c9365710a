"""Ways to look at a function, and `rewrite`, the sweep that most passes are a callback for."""

from __future__ import annotations

from collections.abc import Callable

from nirshade import limits
from nirshade.errors import InvalidIRError
from nirshade.hints import TypeAlias
from nirshade.nir.builder import Builder
from nirshade.nir.ir import (
    EXACT,
    MEDIUMP,
    Call,
    Construct,
    Function,
    Instr,
    Jump,
    Label,
    Region,
    Shader,
    Value,
    Variable,
)

Lowering: TypeAlias = Callable[[Builder, Instr], "Value | None"]


def instructions(region: Region) -> list[Instr]:
    """Every instruction but the phis, in the order of the text: a construct comes before its contents."""
    return flattened(region.instrs)


def flattened(instrs: list[Instr]) -> list[Instr]:
    found: list[Instr] = []
    _collect(instrs, found)
    return found


def _collect(instrs: list[Instr], found: list[Instr]) -> None:
    for instr in instrs:
        found.append(instr)
        if isinstance(instr, Construct):
            for inner in instr.regions:
                _collect(inner.instrs, found)


def labels(construct: Construct) -> list[Label]:
    return [*construct.regions, construct.merge]


def with_phis(region: Region) -> list[Instr]:
    """Every instruction, in no useful order."""
    found = instructions(region)
    return found + [phi for node in found if isinstance(node, Construct) for at in labels(node) for phi in at.phis]


def jumps_by_target(region: Region) -> dict[Label, list[Jump]]:
    found: dict[Label, list[Jump]] = {}
    for instr in instructions(region):
        if isinstance(instr, Jump) and instr.target is not None:
            found.setdefault(instr.target, []).append(instr)
    return found


def keep_phis(label: Label, jumps: list[Jump], kept: list[int]) -> None:
    """Drops all of a label's phis but those at the given places, and their sources in the jumps to it."""
    label.phis = [label.phis[i] for i in kept]
    for jump in jumps:
        jump.srcs = [jump.srcs[i] for i in kept]


def remove_instrs(region: Region, gone: set[Instr]) -> None:
    region.instrs = [instr for instr in region.instrs if instr not in gone]
    for instr in region.instrs:
        if isinstance(instr, Construct):
            for inner in instr.regions:
                remove_instrs(inner, gone)


def sole_users(region: Region) -> dict[Value, Instr]:
    """For each instruction that only one other uses, and that one in the same region, its user."""
    users: dict[Value, Instr | None] = {}
    _find_users(region, users)
    return {value: user for value, user in users.items() if user is not None}


def _find_users(region: Region, users: dict[Value, Instr | None]) -> None:
    own: set[Value] = set(region.instrs)
    for phi in region.phis:
        users.update(dict.fromkeys(phi.srcs))
    for instr in region.instrs:
        for src in instr.srcs:
            users[src] = instr if src in own and users.get(src, instr) is instr else None
        if isinstance(instr, Construct):
            for inner in instr.regions:
                _find_users(inner, users)


def calls_by_callee(callers: list[Function]) -> dict[Function, list[Call]]:
    found: dict[Function, list[Call]] = {}
    for function in callers:
        for instr in instructions(function.body):
            if isinstance(instr, Call):
                found.setdefault(instr.callee, []).append(instr)
    return found


def call_order(roots: list[Function]) -> list[Function]:
    """The functions that the roots reach, themselves included, with each after all that it calls."""
    heights: dict[Function, int] = {}
    for root in roots:
        _visit_calls(root, [], heights)
    return list(heights)


def _visit_calls(function: Function, callers: list[Function], heights: dict[Function, int]) -> int:
    if function in callers:
        raise InvalidIRError(f"function {function.name or '(unnamed)'} is recursive")
    if len(callers) + heights.get(function, 0) > limits.CALL_DEPTH:
        raise InvalidIRError(f"calls nest deeper than the limit of {limits.CALL_DEPTH}")
    if function not in heights:
        callees = [instr.callee for instr in instructions(function.body) if isinstance(instr, Call)]
        chain = [*callers, function]
        heights[function] = 1 + max([_visit_calls(callee, chain, heights) for callee in callees], default=0)
    return heights[function]


def used_variables(roots: list[Function]) -> set[Variable]:
    """Those that the functions, or any that they call, mention."""
    return {
        src
        for function in call_order(roots)
        for instr in with_phis(function.body)
        for src in instr.srcs
        if isinstance(src, Variable)
    }


class Sweep:
    """Rebuilds a function in order. An instruction's sources are up to date by the time that it is visited.

    `visit` puts the instruction, or whatever takes its place, into the builder; subclasses override it or its parts.
    """

    def __init__(self, b: Builder) -> None:
        self.b = b
        self.replacements: dict[Value, Value] = {}
        self.progress = False

    def run(self, function: Function) -> bool:
        self.visit_region(function.body)
        return self.progress

    def replace(self, old: Value, new: Value) -> None:
        self.replacements[old] = new
        self.progress = True

    def update_sources(self, instr: Instr) -> None:
        replacements, srcs = self.replacements, instr.srcs
        if replacements:
            for i, src in enumerate(srcs):
                if src in replacements:
                    srcs[i] = replacements[src]

    def visit_region(self, region: Region) -> None:
        for phi in region.phis:
            self.update_sources(phi)
        old, region.instrs = region.instrs, []
        self.b.enter(region)
        self.visit_all(old)
        self.b.leave()

    def visit_all(self, instrs: list[Instr]) -> None:
        b = self.b
        for instr in instrs:
            self.update_sources(instr)
            b.loc = instr.loc
            b.flags = instr.flags & (EXACT | MEDIUMP)
            if isinstance(instr, Construct):
                self.visit_construct(instr)
            elif isinstance(instr, Jump):
                self.visit_jump(instr)
            else:
                self.visit(instr)

    def visit_construct(self, construct: Construct) -> None:
        self.b.region.instrs.append(construct)
        for region in construct.regions:
            self.visit_region(region)

    def visit_jump(self, jump: Jump) -> None:
        self.b.region.instrs.append(jump)

    def visit(self, instr: Instr) -> None:
        result = self.b.insert(instr)
        if result is not instr:
            self.replace(instr, result)


class _Rewrite(Sweep):
    def __init__(self, b: Builder, lower: Lowering) -> None:
        super().__init__(b)
        self.lower = lower

    def visit(self, instr: Instr) -> None:
        result = self.lower(self.b, instr)
        if result is None:
            super().visit(instr)
        else:
            self.replace(instr, result)


def rewrite(shader: Shader, lower: Lowering, builder: Callable[[Shader], Builder] = Builder) -> bool:
    """Offers every instruction but control flow to `lower`, with a builder placed just before it.

    `lower` returns None to keep the instruction. Otherwise it goes, and what `lower` returned stands for it; if
    nothing uses it, that may be the instruction itself.
    """
    progress = False
    for function in shader.functions:
        progress |= _Rewrite(builder(shader), lower).run(function)
    return progress

"""Computes once, ahead of a construct, what is computed both inside it and after it, or on both sides of an if.

No path does more work than before, so loads can move too. Nothing moves that depends on which invocations are active.
"""

from __future__ import annotations

from nirshade.hints import Final
from nirshade.nir import intrinsics
from nirshade.nir.builder import Builder
from nirshade.nir.ir import Call, Construct, Function, If, Instr, Jump, Label, Region, Shader
from nirshade.nir.op import CAN_SPECULATE
from nirshade.nir.walk import Sweep, labels
from nirshade.passes.opt_cse import can_reorder, value_key

_MAX_LEVELS: Final = 8  # that an instruction moves out


def opt_gcm(shader: Shader) -> bool:
    return any([_Hoist(Builder(shader)).run(function) for function in shader.functions])


def _can_move(instr: Instr) -> bool:
    op = instr.op
    is_plain = op.kind == "alu" or op.kind == "deref" or op is intrinsics.LOAD_DEREF or op.properties & CAN_SPECULATE
    return bool(is_plain) and can_reorder(instr)


class _Hoist(Sweep):
    def __init__(self, b: Builder) -> None:
        super().__init__(b)
        self.numbered: dict[object, Instr] = {}
        self.homes: dict[Instr, Region] = {}  # of those, and of the constructs
        self.owners: dict[Label | None, Construct] = {}
        self.open: dict[Region, None] = {}
        self.starts: dict[Construct, int] = {}
        self.last_left: dict[Region, int] = {}  # how many constructs had started when a jump last left it
        self.ahead: dict[Instr, list[Instr]] = {}  # what goes just before each construct

    def run(self, function: Function) -> bool:
        if super().run(function):
            self.place(function.body)
        return self.progress

    def place(self, region: Region) -> None:
        old, region.instrs = region.instrs, []
        for node in old:
            for instr in [*self.ahead.get(node, []), node]:
                if self.homes.get(instr, region) is region:
                    region.instrs.append(instr)
            if isinstance(node, Construct):
                for inner in node.regions:
                    self.place(inner)

    def visit_region(self, region: Region) -> None:
        self.open[region] = None
        super().visit_region(region)
        self.open.popitem()

    def visit_construct(self, construct: Construct) -> None:
        self.homes[construct] = self.b.region
        self.starts[construct] = len(self.starts)
        self.owners.update(dict.fromkeys(labels(construct), construct))
        super().visit_construct(construct)

    def visit_jump(self, jump: Jump) -> None:
        super().visit_jump(jump)
        self.leave_as_far_as(self.owners.get(jump.target))

    def leave_as_far_as(self, construct: Construct | None) -> None:
        for region in reversed(self.open):
            self.last_left[region] = len(self.starts)
            if construct is not None and self.owners.get(region) is construct:
                break

    def visit(self, instr: Instr) -> None:
        if _can_move(instr):
            key = value_key(instr)
            earlier = self.numbered.get(key)
            if earlier is not None and (self.homes[earlier] in self.open or self.hoist(earlier)):
                self.replace(instr, earlier)
                return
            self.numbered[key], self.homes[instr] = instr, self.b.region
        elif isinstance(instr, Call) or instr.op.kind == "foreign":  # which might end the invocation
            self.leave_as_far_as(None)
        self.b.region.instrs.append(instr)

    def hoist(self, earlier: Instr) -> bool:
        here, region = self.b.region, self.homes[earlier]
        for level in range(_MAX_LEVELS):
            construct = self.owners[region]
            region = self.homes[construct]
            if region in self.open:
                is_other_side = not level and isinstance(construct, If) and here is construct.regions[1]
                if not (region is here or is_other_side) or self.last_left.get(region, 0) > self.starts[construct]:
                    return False
                self.homes[earlier] = region
                self.ahead.setdefault(construct, []).append(earlier)
                return True
        return False

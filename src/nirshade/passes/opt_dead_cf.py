"""Removes control flow that decides nothing, and flattens what is left.

That is: ifs and switches on constants, loops that never repeat, code that no jump reaches, and the nesting of an if
whose one side jumps away. A continue list that only the end of the body reaches joins the body.
"""

from __future__ import annotations

from collections.abc import Sequence

from nirshade.hints import Final
from nirshade.nir import structure
from nirshade.nir.builder import Builder
from nirshade.nir.ir import (
    Constant,
    Construct,
    Function,
    If,
    Instr,
    Jump,
    Label,
    Loop,
    Phi,
    Shader,
    Switch,
    Undef,
    Value,
)
from nirshade.nir.walk import Sweep, jumps_by_target

_MAX_NESTED_EXITS: Final = 4


def opt_dead_cf(shader: Shader) -> bool:
    return any([_DeadControlFlow(shader, function).run(function) for function in shader.functions])


class _DeadControlFlow(Sweep):
    def __init__(self, shader: Shader, function: Function) -> None:
        super().__init__(Builder(shader))
        self.jumps = jumps_by_target(function.body)  # as they were at the start, so some may be gone
        self.reached: set[Label | None] = set()

    def run(self, function: Function) -> bool:
        return any(isinstance(instr, Construct) for instr in function.body.instrs) and super().run(function)

    def is_closed(self) -> bool:
        instrs = self.b.region.instrs
        return bool(instrs) and isinstance(instrs[-1], Jump)

    def visit(self, instr: Instr) -> None:
        if not self.is_closed():
            self.b.region.instrs.append(instr)

    def visit_jump(self, jump: Jump) -> None:
        if self.is_closed():
            self.progress |= jump.op is not structure.UNREACHABLE
        else:
            self.reached.add(jump.target)
            self.b.region.instrs.append(jump)

    def visit_construct(self, construct: Construct) -> None:
        if self.is_closed():
            return
        if isinstance(construct, If):
            is_gone = self.simplify_if(construct)
        elif isinstance(construct, Loop):
            is_gone = self.simplify_loop(construct)
        else:
            assert isinstance(construct, Switch)
            is_gone = self.simplify_switch(construct)
        if not is_gone:
            self.keep(construct)

    def keep(self, construct: Construct) -> None:
        super().visit_construct(construct)
        if construct.merge not in self.reached:
            construct.merge.phis = []
            self.b.jump(structure.UNREACHABLE)

    def bind(self, phis: list[Phi], values: Sequence[Value]) -> None:
        for phi, value in zip(phis, values, strict=True):
            self.replace(phi, self.replacements.get(value, value))

    def splice(self, instrs: list[Instr], label: Label) -> None:
        """Puts a region's instructions here. If its jump goes to `label`, what follows here takes the label's place."""
        self.progress = True
        jump = instrs[-1]
        assert isinstance(jump, Jump)
        if jump.target is label:
            self.visit_all(instrs[:-1])
            self.bind(label.phis, jump.srcs)
        else:
            self.visit_all(instrs)

    def simplify_if(self, node: If) -> bool:
        condition = node.srcs[0]
        if isinstance(condition, (Constant, Undef)):
            self.splice(node.regions[0 if isinstance(condition, Constant) and condition.bits else 1].instrs, node.merge)
            return True
        staying = [region for region in node.regions if region.jump.target is node.merge]
        if len(staying) == 2 or (staying and len(staying[0].instrs) == 1 and not node.merge.phis):
            return False
        # If both sides jump away, the one that goes on with a loop comes out, or else the longer.
        staying = staying or [
            max(node.regions, key=lambda side: (side.jump.op is structure.CONTINUE, len(side.instrs)))
        ]
        rest, results = staying[0].instrs, node.merge
        node.merge = Label()
        staying[0].instrs = [Jump(structure.BREAK, node.merge, [], node.loc)]
        self.keep(node)
        self.splice(rest, results)
        return True

    def leaves_only_at_end(self, node: Construct) -> bool:
        return all(jump is node.regions[0].jump for jump in self.jumps.get(node.merge, []))

    def simplify_loop(self, loop: Loop) -> bool:
        body, tail = loop.regions
        continues = self.jumps.get(tail, [])
        if not continues:  # it runs once, and is only a block for its breaks to leave
            self.bind(body.phis, [phi.srcs[0] for phi in body.phis])
            block = Switch(self.b.uint(0), [[]], 0)
            block.regions[0].instrs, block.merge, block.loc = body.instrs, loop.merge, loop.loc
            self.progress = True
            self.visit_construct(block)
            return True
        repeat = tail.jump
        if repeat.op is not structure.REPEAT:
            return False
        if continues == [body.jump] and len(tail.instrs) > 1:
            jump = body.jump
            body.instrs[-1:] = [Instr(structure.MOV, value.type, [value]) for value in jump.srcs]
            for phi, copy in zip(tail.phis, body.instrs[len(body.instrs) - len(tail.phis) :], strict=True):
                self.replace(phi, copy)
            body.instrs += [*tail.instrs[:-1], jump]
            tail.phis = [Phi(phi.type, None, phi.flags) for phi in body.phis]
            jump.srcs, repeat.srcs = repeat.srcs, list(tail.phis)
            tail.instrs = [repeat]
            self.progress = True
        return False

    def simplify_switch(self, switch: Switch) -> bool:
        selector, regions = switch.srcs[0], switch.regions
        if not isinstance(selector, Constant) and len(regions) > 1:
            return False
        first = switch.default
        if isinstance(selector, Constant):
            first = next((i for i, values in enumerate(switch.cases) if selector.bits in values), first)
        last = first
        while regions[last].jump.op is structure.FALLTHROUGH:
            last += 1
        if len(regions) > 1 or regions[0].phis:
            self.join_cases(switch, first, last)
        elif self.leaves_only_at_end(switch) or self.nest_early_exits(switch):
            self.splice(regions[0].instrs, switch.merge)
            return True
        return False

    def nest_early_exits(self, block: Switch) -> bool:
        """Turns `if (c) break; rest; break;`, which a few early returns leave, into an if with the rest as its else."""
        region, jumps = block.regions[0], self.jumps[block.merge]
        guards = [
            (place, node)
            for place, node in enumerate(region.instrs)
            if isinstance(node, If) and not node.merge.phis
            for leaving, staying in (node.regions, node.regions[::-1])
            if leaving.jump.target is block.merge
            and staying.instrs == [staying.jump]
            and staying.jump.target is node.merge
        ]
        if region.jump.target is not block.merge or len(jumps) != len(guards) + 1 or len(guards) > _MAX_NESTED_EXITS:
            return False
        for place, node in reversed(guards):
            node.merge.phis = [Phi(phi.type, None, phi.flags) for phi in block.merge.phis]
            for side in node.regions:
                if side.jump.target is node.merge:
                    side.instrs = region.instrs[place + 1 :]
                side.jump.target = node.merge
            region.instrs[place + 1 :] = [Jump(structure.BREAK, block.merge, list(node.merge.phis))]
        return True

    def join_cases(self, switch: Switch, first: int, last: int) -> None:
        """Keeps only the cases that run, as the one default."""
        joined: list[Instr] = []
        values = [phi.srcs[0] for phi in switch.regions[first].phis]
        for region in switch.regions[first : last + 1]:
            for phi, value in zip(region.phis, values, strict=True):
                joined.append(Instr(structure.MOV, phi.type, [value]))
                self.replace(phi, joined[-1])
            joined += region.instrs[:-1]
            values = region.jump.srcs
        only = switch.regions[last]
        only.instrs, only.phis = [*joined, only.jump], []
        switch.regions, switch.cases, switch.default, switch.srcs = [only], [[]], 0, [self.b.uint(0)]
        self.progress = True

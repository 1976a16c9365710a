"""Makes every break and continue one that SPIR-V has.

There a break leaves the innermost loop, or a switch within it, and a continue goes to the innermost loop. A jump that
wants to go further leaves one level with a flag set, and an if after that level sends it on.
"""

from __future__ import annotations

from nirshade.nir import structure, types
from nirshade.nir.builder import Builder
from nirshade.nir.ir import Construct, If, Jump, Label, Loop, Phi, Region, Shader, Value
from nirshade.nir.walk import Sweep, labels


def lower_multilevel_breaks(shader: Shader) -> bool:
    return any([_LowerBreaks(Builder(shader)).run(function) for function in shader.functions])


def has_multilevel_breaks(shader: Shader) -> bool:
    return any(_goes_too_far(function.body, None, None) for function in shader.functions)


def _goes_too_far(region: Region, loop: Loop | None, innermost: Construct | None) -> bool:
    for node in region.instrs:
        if isinstance(node, Construct):
            for inner in node.regions:
                target = inner.jump.target
                around, level = node if isinstance(node, Loop) else loop, innermost if isinstance(node, If) else node
                near = [None, node.merge, *node.regions, level and level.merge, *(labels(around) if around else [])]
                if target not in near or _goes_too_far(inner, around, level):
                    return True
    return False


class _LowerBreaks(Sweep):
    def __init__(self, b: Builder) -> None:
        super().__init__(b)
        self.levels: list[Construct] = []  # the loops and switches around here
        self.owners: dict[Label, Construct] = {}
        self.breaks: dict[Construct, list[Jump]] = {}  # the jumps that will go to each one's merge

    def visit_jump(self, jump: Jump) -> None:
        super().visit_jump(jump)
        owner = self.owners.get(jump.target) if jump.target else None
        if owner is None:
            return
        level = self.levels[-1]
        if isinstance(owner, Loop):
            level = [node for node in self.levels if isinstance(node, Loop)][-1]
        if level is not owner or jump.op is structure.BREAK:
            self.breaks[level].append(jump)

    def visit_construct(self, construct: Construct) -> None:
        if isinstance(construct, If):
            super().visit_construct(construct)
            return
        self.owners[construct.merge] = construct
        if isinstance(construct, Loop):
            self.owners[construct.continue_list] = construct
        self.breaks[construct] = []
        self.levels.append(construct)
        super().visit_construct(construct)
        self.levels.pop()
        self.relay(construct.merge, self.breaks[construct])

    def relay(self, merge: Label, jumps: list[Jump]) -> None:
        b = self.b
        onward: dict[Label, tuple[Jump, int]] = {}  # a jump to each far target, and where its phis start here
        for jump in jumps:
            if jump.target is not merge and jump.target is not None and jump.target not in onward:
                onward[jump.target] = (Jump(jump.op, jump.target, [], jump.loc), len(merge.phis))
                merge.phis += [Phi(types.BOOL), *[Phi(phi.type, None, phi.flags) for phi in jump.target.phis]]
        if not onward:
            return
        self.progress = True
        for jump in jumps:
            srcs: list[Value] = [b.shader.undef(phi.type) for phi in merge.phis]
            for target, (_, flag) in onward.items():
                srcs[flag] = b.shader.constant(types.BOOL, target is jump.target)
            start = onward[jump.target][1] + 1 if jump.target in onward else 0
            srcs[start : start + len(jump.srcs)] = jump.srcs
            jump.op, jump.target, jump.srcs = structure.BREAK, merge, srcs
        for target, (jump, flag) in onward.items():
            jump.srcs = list(merge.phis[flag + 1 : flag + 1 + len(target.phis)])
            node = b.push_if(merge.phis[flag])
            self.visit_jump(jump)
            b.pop_if(node)

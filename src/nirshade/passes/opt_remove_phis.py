"""Removes phis that can only ever have one value, where that value is visible in their place, and twins."""

from __future__ import annotations

from nirshade.nir.builder import Builder
from nirshade.nir.ir import Construct, Function, If, Instr, Label, Loop, Phi, Shader, Undef, Value
from nirshade.nir.types import BOOL
from nirshade.nir.walk import Sweep, jumps_by_target, keep_phis


def opt_remove_phis(shader: Shader) -> bool:
    return any([_RemovePhis(shader, function).run(function) for function in shader.functions])


class _RemovePhis(Sweep):
    def __init__(self, shader: Shader, function: Function) -> None:
        super().__init__(Builder(shader))
        self.jumps = jumps_by_target(function.body)
        # A value that reaches a jump, and that came before the construct did, is visible all around the construct.
        self.order: dict[Value, int] = {}

    def run(self, function: Function) -> bool:
        return any([label.phis for label in self.jumps]) and super().run(function)

    def visit(self, instr: Instr) -> None:
        self.order[instr] = len(self.order)
        self.b.region.instrs.append(instr)

    def visit_construct(self, construct: Construct) -> None:
        start = outside = len(self.order)
        self.b.region.instrs.append(construct)
        for region in construct.regions:
            for phi in region.phis:
                self.update_sources(phi)
            self.prune(region, outside)
            if isinstance(construct, Loop):
                outside = len(self.order)  # the continue list sees the body's phis
            self.visit_region(region)
        self.prune(construct.merge, start, construct.srcs[0] if isinstance(construct, If) else None)

    def prune(self, label: Label, outside: int, condition: Value | None = None) -> None:
        jumps, kept = self.jumps.get(label, []), []
        twins: dict[tuple[object, ...], Value] = {}
        if condition is not None and label.phis:
            twins[0, self.b.shader.scalar(BOOL, 1), self.b.shader.scalar(BOOL, 0)] = condition
        for place, phi in enumerate(label.phis):
            sources = phi.srcs + [jump.srcs[place] for jump in jumps]
            only, twin = self.only_value(phi, sources), twins.setdefault((phi.flags, *sources), phi)
            if only is not None and self.order.get(only, -1) < outside:
                self.replace(phi, only)
            elif twin is not phi and twin not in self.replacements:
                self.replace(phi, twin)
            else:
                kept.append(place)
                self.order[phi] = len(self.order)
        if len(kept) < len(label.phis):
            keep_phis(label, jumps, kept)

    def only_value(self, phi: Phi, sources: list[Value]) -> Value | None:
        distinct = {source for source in sources if source is not phi}
        # What a back edge brings is not visible before the loop, so an undefined start cannot stand for it.
        defined = [source for source in distinct if not isinstance(source, Undef)]
        if not defined:
            return self.b.shader.undef(phi.type)
        return defined[0] if len(defined) == 1 and not (phi.srcs and isinstance(phi.srcs[0], Undef)) else None

"""What the stages of a linked pipeline know of one another."""

from __future__ import annotations

from nirshade.nir.ir import Shader
from nirshade.passes.opt_varyings import Plan, apply_plan, plan_varyings
from nirshade.source import Source


class Link:
    """The plans are made when a stage first needs its optimised form, so that linking only to draw costs nothing."""

    def __init__(self, sources: list[Source]) -> None:
        self.sources = sources
        self.plans: list[Plan] = []

    def apply(self, place: int, shader: Shader) -> None:
        self.plans = self.plans or plan_varyings([source.read() for source in self.sources])
        apply_plan(shader, self.plans[place])

"""How many SPIR-V instructions some NIR comes to, and how many a copy of it would once its constants had folded."""

from __future__ import annotations

from nirshade.nir.clone import Cloner
from nirshade.nir.intrinsics import LOAD_DEREF, STORE_DEREF
from nirshade.nir.ir import Constant, Construct, If, Instr, Jump, Loop, Shader, Switch, Value
from nirshade.nir.walk import labels
from nirshade.passes.simplify import Simplifier


def code_size(instrs: list[Instr]) -> int:
    size = 0
    for instr in instrs:
        if isinstance(instr, Construct):
            size += 2 + isinstance(instr, Loop) + sum([len(label.phis) for label in labels(instr)])
            size += sum([code_size(region.instrs) + 2 for region in instr.regions if len(region.instrs) > 1])
        elif instr.op is LOAD_DEREF or instr.op is STORE_DEREF:
            size += 1 + isinstance(instr.srcs[0], Instr)  # with its access chain
        elif instr.op.kind != "deref" and not isinstance(instr, Jump):
            size += 1
    return size


class Trial(Cloner):
    """Copies code only to measure it, and leaves out the branches not taken. What it builds need not be valid."""

    def __init__(self, shader: Shader) -> None:
        super().__init__(Simplifier(shader))

    def measure(self, instrs: list[Instr]) -> list[Instr]:
        """What one more copy adds to the earlier ones."""
        mark = len(self.b.region.instrs)
        self.copy_all(instrs)
        return self.b.region.instrs[mark:]

    def copy_construct(self, old: Construct, srcs: list[Value]) -> None:
        selector = srcs[0] if srcs else None
        if not isinstance(selector, Constant) or len(old.regions) == 1:
            super().copy_construct(old, srcs)
            return
        taken = old.regions[not selector.bits] if isinstance(old, If) else old.regions[0]
        if isinstance(old, Switch):
            taken = old.regions[next((i for i, case in enumerate(old.cases) if selector.bits in case), old.default)]
        self.copy_all(taken.instrs[:-1])
        if taken.jump.target is old.merge:
            self.values.update(zip(old.merge.phis, self.map(taken.jump.srcs), strict=True))

"""Turns an if whose sides only compute a few values into `bcsel`s."""

from __future__ import annotations

from typing import Final

from nirshade.nir.builder import Builder
from nirshade.nir.ir import Construct, If, Region, Shader
from nirshade.nir.op import CAN_SPECULATE
from nirshade.nir.walk import Sweep
from nirshade.passes.opt_constant_folding import is_storage_only

DONT_FLATTEN: Final = 2  # in SPIR-V's selection control


def opt_peephole_select(shader: Shader, limit: int = 4) -> bool:
    """`limit` is the most instructions that one side may have."""
    return any(
        [_Select(shader, limit).run(function) for function in shader.functions if _has_constructs(function.body)]
    )


def _has_constructs(region: Region) -> bool:
    return any(isinstance(instr, Construct) for instr in region.instrs)


class _Select(Sweep):
    def __init__(self, shader: Shader, limit: int) -> None:
        super().__init__(Builder(shader))
        self.limit = limit

    def visit_construct(self, construct: Construct) -> None:
        super().visit_construct(construct)
        if not isinstance(construct, If) or not self.is_worthwhile(construct):
            return
        b = self.b
        then, otherwise = construct.regions
        b.region.instrs[-1:] = then.instrs[:-1] + otherwise.instrs[:-1]
        b.loc = construct.loc
        self.progress = True
        for i, phi in enumerate(construct.merge.phis):
            b.flags = phi.flags
            condition = construct.srcs[0]
            if b.shader.spirv_version < (1, 4):  # which is when one condition could first select whole vectors
                condition = b.splat(condition, phi.type.components)
            self.replace(phi, b.bcsel(condition, then.jump.srcs[i], otherwise.jump.srcs[i]))

    def is_worthwhile(self, node: If) -> bool:
        if node.indices and node.indices[0] & DONT_FLATTEN:
            return False
        for region in node.regions:
            if region.jump.target is not node.merge or len(region.instrs) > self.limit + 1:
                return False
            if not all(instr.op.properties & CAN_SPECULATE for instr in region.instrs[:-1]):
                return False
        return all(phi.type.components and not is_storage_only(self.b.shader, phi.type) for phi in node.merge.phis)

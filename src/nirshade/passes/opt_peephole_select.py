"""Turns an if whose sides only compute a few values into `bcsel`s, and an if that holds only another into one."""

from __future__ import annotations

from nirshade.hints import Final
from nirshade.nir import structure
from nirshade.nir.builder import Builder
from nirshade.nir.ir import Construct, If, Instr, Jump, Region, Shader, Value
from nirshade.nir.walk import Sweep
from nirshade.passes.opt_constant_folding import is_storage_only
from nirshade.passes.opt_cse import can_speculate

DONT_FLATTEN: Final = 2  # in SPIR-V's selection control
_FREE: Final = (structure.EXTRACT, structure.SWIZZLE, structure.VEC, structure.BITCAST)


def opt_peephole_select(shader: Shader, limit: int = 4) -> bool:
    """`limit` is the most instructions that one side may have, besides those that only move data."""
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
        if not isinstance(construct, If) or (construct.indices and construct.indices[0] & DONT_FLATTEN):
            return
        if not self.is_worthwhile(construct):
            self.collapse(construct)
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

    def is_cheap(self, instrs: list[Instr]) -> bool:
        if len(instrs) > 3 * self.limit or not all([can_speculate(instr) for instr in instrs]):
            return False
        return sum([instr.op.kind != "deref" and instr.op not in _FREE for instr in instrs]) <= self.limit

    def is_worthwhile(self, node: If) -> bool:
        for region in node.regions:
            if region.jump.target is not node.merge or not self.is_cheap(region.instrs[:-1]):
                return False
        return all(phi.type.components and not is_storage_only(self.b.shader, phi.type) for phi in node.merge.phis)

    def collapse(self, outer: If) -> None:
        """`if (a) { if (b) { ... } }` becomes `if (a && b) { ... }`, if skipping either gives the same values."""
        b, (then, otherwise) = self.b, outer.regions
        inner = then.instrs[-2] if len(then.instrs) > 1 else None
        if not isinstance(inner, If) or inner.indices or then.jump.target is not outer.merge:
            return
        taken, skipped = inner.regions
        is_bare = _only_leaves(otherwise, outer) and _only_leaves(skipped, inner)
        if not is_bare or not self.is_cheap(then.instrs[:-2]):
            return
        if _passed_through(then.jump, inner, skipped) != otherwise.jump.srcs:
            return
        if taken.jump.target is inner.merge:
            taken.jump.srcs, taken.jump.target = _passed_through(then.jump, inner, taken), outer.merge
        b.region.instrs[-1:] = then.instrs[:-2]
        b.loc, b.flags = outer.loc, 0
        outer.srcs[0], then.instrs = b.alu("band", outer.srcs[0], inner.srcs[0]), taken.instrs
        b.region.instrs.append(outer)
        self.progress = True


def _only_leaves(region: Region, node: If) -> bool:
    return len(region.instrs) == 1 and region.jump.target is node.merge


def _passed_through(jump: Jump, node: If, side: Region) -> list[Value]:
    """What a jump after an if carries, when that side of the if was taken."""
    values: dict[Value, Value] = dict(zip(node.merge.phis, side.jump.srcs, strict=True))
    return [values.get(src, src) for src in jump.srcs]

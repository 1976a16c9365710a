"""Folding, copy propagation, algebraic rules and value numbering in one sweep, by a builder that does them all.

Whatever a rewrite builds goes through the same builder, so one sweep gets as far as repeating the four passes would.
Lowering passes use the builder too, and so never leave a mess behind. The sweep adds what the ifs around an instruction
tell about their conditions.
"""

from __future__ import annotations

from nirshade.nir import structure, types
from nirshade.nir.intrinsics import LOAD_DEREF
from nirshade.nir.ir import EXACT, Constant, Construct, If, Instr, Jump, Region, Shader, Value, deref_index
from nirshade.nir.walk import Sweep
from nirshade.passes.opt_algebraic import apply_rules
from nirshade.passes.opt_constant_folding import fold_constants, is_storage_only
from nirshade.passes.opt_copy_prop import propagate_copies
from nirshade.passes.opt_cse import NumberingBuilder, can_reorder, is_plain_access


def simplify(shader: Shader) -> bool:
    return any([_Simplify(shader).run(function) for function in shader.functions])


class Simplifier(NumberingBuilder):
    def insert(self, instr: Instr) -> Value:
        if instr.op.kind == "alu":
            outer = self.flags
            self.flags |= instr.flags & EXACT
            simpler = fold_constants(self, instr) or propagate_copies(self, instr) or apply_rules(self, instr)
            self.flags = outer
            if simpler is not None:
                return simpler
        return self.number(instr)


class Resimplify(Sweep):
    """A sweep over code that is simple already, where only the users of what it replaces need another look."""

    def __init__(self, shader: Shader) -> None:
        self.simplifier = Simplifier(shader)
        super().__init__(self.simplifier)
        self.fresh: set[Value] = set()

    def replace(self, old: Value, new: Value) -> None:
        super().replace(old, new)
        self.fresh.add(new)

    def visit(self, instr: Instr) -> None:
        result = self.simplifier.number(instr) if self.fresh.isdisjoint(instr.srcs) else self.b.insert(instr)
        if result is not instr:
            self.replace(instr, result)


class _Simplify(Sweep):
    def __init__(self, shader: Shader) -> None:
        super().__init__(Simplifier(shader))
        self.truths: dict[Value, Value] = {}

    def update_sources(self, instr: Instr) -> None:
        super().update_sources(instr)
        if self.truths and not isinstance(instr, Jump):  # a phi of the condition is better than one of constants
            for i, src in enumerate(instr.srcs):
                if src in self.truths:
                    instr.srcs[i], self.progress = self.truths[src], True

    def assume(self, condition: Value, truth: bool, depth: int = 4) -> None:
        if not isinstance(condition, Constant):
            self.truths.setdefault(condition, self.b.shader.scalar(types.BOOL, int(truth)))
        if depth and isinstance(condition, Instr) and condition.op.name in ("bnot", "band" if truth else "bor"):
            for src in condition.srcs:
                self.assume(src, truth != (condition.op.name == "bnot"), depth - 1)

    def forget(self, mark: int) -> None:
        while len(self.truths) > mark:
            self.truths.popitem()

    def visit_region(self, region: Region) -> None:
        mark = len(self.truths)
        super().visit_region(region)
        self.forget(mark)

    def visit_construct(self, construct: Construct) -> None:
        if not isinstance(construct, If):
            super().visit_construct(construct)
            return
        self.b.region.instrs.append(construct)
        mark, (then, otherwise) = len(self.truths), construct.regions
        for region in construct.regions:
            self.assume(construct.srcs[0], region is then)
            self.visit_region(region)
            self.forget(mark)
        if (then.jump.target is construct.merge) != (otherwise.jump.target is construct.merge):
            self.assume(construct.srcs[0], then.jump.target is construct.merge)

    def visit(self, instr: Instr) -> None:
        pointer = instr.srcs[0] if instr.op is LOAD_DEREF else None
        if isinstance(pointer, Instr) and pointer.op is structure.DEREF_ARRAY and pointer.srcs[0].pointee.components:
            # Constant vectors are loaded whole, so that all their components share a load. opt_shrink undoes the rest.
            is_fixed = deref_index(pointer) >= 0 and can_reorder(instr) and is_plain_access(instr)
            if is_fixed and not is_storage_only(self.b.shader, instr.type):
                self.replace(instr, self.b.extract(self.b.load(pointer.srcs[0], instr.flags), deref_index(pointer)))
                return
        result = self.b.insert(instr)
        if result is not instr:
            self.replace(instr, result)

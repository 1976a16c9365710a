"""Folding, copy propagation, algebraic rules and value numbering in one sweep, by a builder that does them all.

Whatever a rewrite builds goes through the same builder, so one sweep gets as far as repeating the four passes would.
Lowering passes use the builder too, and so never leave a mess behind.
"""

from __future__ import annotations

from nirshade.nir.ir import EXACT, Instr, Shader, Value
from nirshade.nir.walk import Sweep
from nirshade.passes.opt_algebraic import apply_rules
from nirshade.passes.opt_constant_folding import fold_constants
from nirshade.passes.opt_copy_prop import propagate_copies
from nirshade.passes.opt_cse import NumberingBuilder


def simplify(shader: Shader) -> bool:
    return any([Sweep(Simplifier(shader)).run(function) for function in shader.functions])


class Simplifier(NumberingBuilder):
    def insert(self, instr: Instr) -> Value:
        if instr.op.kind == "alu":
            outer = self.flags
            self.flags |= instr.flags & EXACT
            simpler = fold_constants(self, instr) or propagate_copies(self, instr) or apply_rules(self, instr)
            self.flags = outer
            if simpler is not None:
                return simpler
        return super().insert(instr)

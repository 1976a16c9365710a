"""Reduces all arithmetic to the scalar primitives that emit_alu.py has instructions for."""

from __future__ import annotations

from nirshade.cpu import halves
from nirshade.cpu.transcendentals import APPROXIMATIONS
from nirshade.nir import structure, types
from nirshade.nir.expand import expand, operands, per_child
from nirshade.nir.expr import Expr
from nirshade.nir.ir import EXACT, NON_UNIFORM, Instr, Shader, Value
from nirshade.nir.op import OPS, AluOp
from nirshade.nir.walk import Sweep
from nirshade.passes.opt_constant_folding import fold_constants
from nirshade.passes.simplify import Simplifier


def lower_alu(shader: Shader, converts_halves: bool) -> None:
    """Phis must be scalar already. Vectors are then only built to be taken apart, which copy propagation sees."""
    for function in shader.functions:
        Sweep(_Lowering(shader, converts_halves)).run(function)


class _Lowering(Simplifier):
    def __init__(self, shader: Shader, converts_halves: bool) -> None:
        super().__init__(shader)
        self.converts_halves = converts_halves

    def insert(self, instr: Instr) -> Value:
        instr.flags &= ~NON_UNIFORM
        if instr.op.kind != "alu" or instr.op is structure.SWIZZLE:
            return super().insert(instr)
        outer = self.flags
        self.flags |= instr.flags & EXACT
        lowered = fold_constants(self, instr) or expand(self, instr) or self.lower(instr)
        self.flags = outer
        return lowered or super().insert(instr)

    def lower(self, instr: Instr) -> Value | None:
        op, type = instr.op, instr.type
        if not isinstance(op, AluOp) and op is not structure.BITCAST:
            return None
        if type.components != 1:
            return per_child(self, instr)
        if op is structure.BITCAST or op.name == "bcsel":
            return None
        if type is types.HALF or instr.srcs[0].type is types.HALF:
            return self.lower_half(instr)
        if op.name not in APPROXIMATIONS or type is types.DOUBLE:  # a double goes to the C library
            return None
        if instr.flags & EXACT:
            wide = [src.to(types.DOUBLE) for src in operands(self, instr)]
            return wide[0].op(op.name, *wide[1:]).to(type).value
        return APPROXIMATIONS[op.name](*operands(self, instr)).value

    def lower_half(self, instr: Instr) -> Value | None:
        """Computes in a wider type, which gives the same result after rounding back."""
        name, srcs = instr.op.name, operands(self, instr)
        if name == "f2f32":
            return None if self.converts_halves else halves.half_to_float(srcs[0]).value
        if name == "f2f16" and srcs[0].type is types.FLOAT:
            return None if self.converts_halves else halves.float_to_half(srcs[0]).value
        if name == "f2f16" and srcs[0].type is types.DOUBLE:
            return halves.double_to_half(srcs[0]).value
        wide = types.DOUBLE if name == "ffma" else types.FLOAT
        if name.endswith("2f16"):
            return srcs[0].to(types.FLOAT).to(types.HALF).value
        values = [src.to(types.FLOAT).to(wide).value for src in srcs]
        if instr.type is not types.HALF:
            return self.emit(instr.op, instr.type, values)
        return Expr(self, self.emit(OPS[name], wide, values)).to(types.HALF).value

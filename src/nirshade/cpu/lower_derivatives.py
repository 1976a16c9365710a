"""Turns derivatives into differences between the lanes of a quad."""

from __future__ import annotations

from typing import Final

from nirshade.cpu import ops
from nirshade.cpu.launch import Launch
from nirshade.errors import CompileError
from nirshade.nir.builder import Builder
from nirshade.nir.expr import Expr, vec
from nirshade.nir.ir import Instr, Shader, Value
from nirshade.nir.walk import rewrite
from nirshade.passes.simplify import Simplifier

# By name: the axes, and whether the whole quad shares one result.
DERIVATIVES: Final = {
    stem + suffix: (axes, suffix == "_coarse")
    for stem, axes in (("ddx", (0,)), ("ddy", (1,)), ("fwidth", (0, 1)))
    for suffix in ("", "_fine", "_coarse")
}


def lower_derivatives(shader: Shader, launch: Launch, lanes: int) -> bool:
    steps = (1, launch.quad_height)

    def difference(value: Expr, axis: int, is_coarse: bool) -> Expr:
        first = ops.lane(value.b, lanes) & ~(sum(steps) if is_coarse else steps[axis])
        low, high = (ops.emit(value.b, ops.READ_LANE, value.type, value, at) for at in (first, first + steps[axis]))
        return high - low

    def lower(b: Builder, instr: Instr) -> Value | None:
        if instr.op.name not in DERIVATIVES:
            return None
        if not 0 < launch.quad_height < lanes or launch.quad_height.bit_count() != 1:
            raise CompileError(f"{instr.op} needs whole quads of invocations in each subgroup of {lanes}")
        axes, is_coarse = DERIVATIVES[instr.op.name]
        slopes = [vec([difference(part, at, is_coarse) for part in Expr(b, instr.srcs[0]).parts()]) for at in axes]
        return (slopes[0] if len(axes) == 1 else slopes[0].abs() + slopes[1].abs()).value

    return rewrite(shader, lower, Simplifier)

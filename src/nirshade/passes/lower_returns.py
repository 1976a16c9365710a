"""Leaves a function with one return, at its end, which inlining and the CPU back end need."""

from __future__ import annotations

from nirshade.nir import structure, types
from nirshade.nir.builder import Builder
from nirshade.nir.ir import Function, Jump, Phi, Shader
from nirshade.nir.walk import instructions


def lower_returns(shader: Shader) -> bool:
    return any([lower_function_returns(shader, function) for function in shader.functions])


def lower_function_returns(shader: Shader, function: Function) -> bool:
    body = function.body
    returns = [instr for instr in instructions(body) if isinstance(instr, Jump) and instr.op is structure.RETURN]
    if returns == [body.jump]:
        return False
    b = Builder(shader)
    old, body.instrs = body.instrs, []
    b.enter(body)
    block = b.add_block()
    block.regions[0].instrs = old
    if function.result is not types.VOID:
        block.merge.phis = [Phi(function.result)]
    for jump in returns:
        jump.op, jump.target = structure.BREAK, block.merge
    b.jump(structure.RETURN, None, list(block.merge.phis))
    return True

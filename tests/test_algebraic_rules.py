"""Each rewrite rule fires on its own pattern, and keeps the value on edge cases."""

import itertools
import math

import pytest
from test_alu import edge_values

from nirshade.nir import types
from nirshade.nir.builder import Builder
from nirshade.nir.evaluate import evaluate
from nirshade.nir.ir import EXACT, Constant, Instr, Param, Shader
from nirshade.passes.algebraic_rules import RULES
from nirshade.passes.opt_algebraic import Node, apply_rules

CONSTANTS = {"float": [0.25, -8.0], "int": [16, 1], "uint": [16, 1]}


def build(b, node, type, variables, which):
    if node.name:
        fresh = b.shader.constant(type, CONSTANTS[type.base][which]) if node.is_constant else Param(node.name, type)
        return variables.setdefault(node.name, fresh)
    if node.op is None:
        return b.shader.constant(type, node.number)
    if node.op.name == "bcsel":
        return b.bcsel(
            *[build(b, source, type if i else types.BOOL, variables, which) for i, source in enumerate(node.sources)]
        )
    operands = [types.vector(source.base, 1 if source.base == "bool" else 32) for source in node.op.sources]
    return b.alu(
        node.op.name, *[build(b, source, operands[i], variables, which) for i, source in enumerate(node.sources)]
    )


def value_of(shader, value, inputs):
    if not isinstance(value, Instr):
        return inputs.get(value, value)
    srcs = [value_of(shader, src, inputs) for src in value.srcs]
    return evaluate(shader, Instr(value.op, value.type, srcs)) if all(srcs) else None


@pytest.mark.parametrize("which", range(2))
@pytest.mark.parametrize("pattern", [pattern for pattern, _ in RULES], ids=str)
def test_rule(pattern, which):
    b, node, variables = Builder(Shader()), Node(pattern), {}
    before = build(b, node, types.BOOL if "has_result_type" in str(pattern) else types.UINT, variables, which)
    after = apply_rules(b, before)
    assert after is not None
    assert after.type is before.type
    params = [value for value in variables.values() if not isinstance(value, Constant)]
    for bits in itertools.product(*[edge_values(param.type) for param in params]):
        inputs = {param: b.shader.scalar(param.type, value) for param, value in zip(params, bits, strict=True)}
        old, new = (value_of(b.shader, value, inputs) for value in (before, after))
        if old is None or new is None:  # NaN, which is not folded
            assert all(value is None or math.isnan(value.number) for value in (old, new))
        else:
            assert old is new or (node.is_inexact and old.number == new.number)
    if node.is_inexact:
        before.flags = EXACT
        assert apply_rules(b, before) is None

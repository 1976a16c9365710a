"""Computes an ALU instruction whose sources are constants, at its declared width."""

from __future__ import annotations

import math

from nirshade.errors import InvalidIRError
from nirshade.nir import scalars, structure
from nirshade.nir.builder import Builder
from nirshade.nir.expand import expand, per_child
from nirshade.nir.ir import Constant, Instr, Shader, SpecConstant, Value
from nirshade.nir.op import AluOp


def evaluate(shader: Shader, instr: Instr) -> Constant | None:
    """None if a source is not constant, or if the result is one that is left to the machine."""
    constants: list[Constant] = []
    for src in instr.srcs:
        if not isinstance(src, Constant):
            return None
        constants.append(src)
    op, type = instr.op, instr.type
    if op.kind != "alu":
        return None
    if op is structure.EXTRACT:
        part = constants[0]
        for index in instr.indices:
            if index >= len(part.parts):  # an array whose length is yet to be specialised
                return None
            part = part.parts[index]
        return part
    if op is structure.VEC:
        return shader.composite(type, [part for constant in constants for part in constant.components])
    if op is structure.COMPOSITE:
        return shader.composite(type, constants)

    evaluator = _Evaluator(shader)
    result = expand(evaluator, instr) or (per_child(evaluator, instr) if type.count else None)
    if result is not None:
        return result if isinstance(result, Constant) else None
    if op is structure.BITCAST:
        return shader.scalar(type, constants[0].bits)
    if op.name == "bcsel":  # by bits, so that a NaN keeps its payload
        return constants[1] if constants[0].bits else constants[2]
    assert isinstance(op, AluOp)
    bits = primitive_bits(op, instr, [constant.bits for constant in constants])
    return None if bits is None else shader.scalar(type, bits)


def primitive_bits(op: AluOp, instr: Instr, sources: list[int]) -> int | None:
    """One component of a primitive, from the bits of its sources."""
    assert op.value is not None
    numbers: list[object] = [
        scalars.decode(bits, operand.base, src.type.bit_size)
        for bits, operand, src in zip(sources, op.sources, instr.srcs, strict=True)
    ]
    if op.sized:
        numbers.append(instr.type.bit_size)
    try:
        number = op.value(*numbers)
    except (ValueError, OverflowError):
        return None
    if isinstance(number, float) and math.isnan(number):  # its sign and payload are the machine's choice
        return None
    return scalars.encode(number, instr.type.base, instr.type.bit_size)


def default_value(shader: Shader, value: Value, known: dict[Value, Constant] | None = None) -> Constant:
    """What a constant or specialization constant is when nothing is specialised. `known` remembers answers."""
    if isinstance(value, Constant):
        return value
    if not isinstance(value, SpecConstant):
        return shader.zero(value.type)
    known = {} if known is None else known
    if value not in known:
        srcs: list[Value] = [default_value(shader, src, known) for src in value.srcs]
        op = structure.MOV if value.op is structure.SPEC_CONSTANT else value.op
        result = evaluate(shader, Instr(op, value.type, srcs, value.indices))
        if result is None:
            raise InvalidIRError(f"the specialization constant operation {op} has no value")
        known[value] = result
    return known[value]


class _Evaluator(Builder):
    def insert(self, instr: Instr) -> Value:
        return evaluate(self.shader, instr) or instr

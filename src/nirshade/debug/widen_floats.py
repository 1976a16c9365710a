"""Computes in doubles wherever a shader would in floats or halves.

What has a fixed size keeps it: resources, texels, and the operands of packing and of bit casts.
"""

from __future__ import annotations

import re

import numpy as np

from nirshade.debug.arguments import plain_type
from nirshade.nir import intrinsics, modes, structure, texture, types
from nirshade.nir.builder import Builder
from nirshade.nir.expr import Expr
from nirshade.nir.ir import Constant, Instr, Shader, Undef, Value
from nirshade.nir.op import OPS
from nirshade.nir.types import PointerType, Type
from nirshade.nir.walk import rewrite, with_phis
from nirshade.runtime.dtypes import scalar_dtype

_OWN = (modes.FUNCTION_TEMP, modes.SHADER_TEMP, modes.MEM_SHARED)
_LITERAL = re.compile(r"(?<![\w.])(?:\d+\.\d*|\.\d+|\d+(?=[eE]))(?:[eE][-+]?\d+)?")
_CONVERSION = re.compile(r"[fiu]2f\d+")


def _widened(type: Type) -> Type:
    if isinstance(type, PointerType):
        return types.pointer(type.mode, plain_type(type.pointee, True)) if type.mode in _OWN else type
    return plain_type(type, True)


def _has_fixed_size(instr: Instr) -> bool:
    if instr.op in (intrinsics.LOAD_DEREF, intrinsics.STORE_DEREF, *intrinsics.ATOMICS):
        return instr.srcs[0].mode not in _OWN
    return (
        texture.uses_image(instr)
        or instr.op is structure.BITCAST
        or "pack" in instr.op.name
        or "quantize" in instr.op.name
    )


def convert(b: Builder, value: Value, type: Type) -> Value:
    """Between types of one shape."""
    if value.type is type:
        return value
    if type.components:
        return Expr(b, value).to(type.scalar).value
    return b.composite(type, [convert(b, part, type.child(i)) for i, part in enumerate(b.parts(value))])


def widen_floats(shader: Shader) -> None:
    """Specialization constants must have been frozen."""
    written = [float(text) for source in shader.sources.values() for text in sorted(_LITERAL.findall(source), key=len)]
    with np.errstate(over="ignore"):
        literals = {float(np.float32(number)): number for number in written if 0 < np.float32(number) < np.inf}

    def constant(old: Constant) -> Constant:
        """The front end has rounded it. It gets back the digits of the source, or else the fewest that round to it."""
        type = _widened(old.type)
        if old.is_zero or type is old.type:
            return old if type is old.type else shader.zero(type)
        if old.parts:
            return shader.composite(type, list(map(constant, old.parts)))
        size = literals.get(abs(old.number), float(str(scalar_dtype(old.type).type(abs(old.number)))))
        return shader.constant(type, -size if old.number < 0 else size)

    def value(old: Value) -> Value:
        if isinstance(old, Undef):
            return shader.undef(_widened(old.type))
        return constant(old) if isinstance(old, Constant) else old

    instrs = [instr for function in shader.functions for instr in with_phis(function.body)]
    fixed = {instr: [src.type for src in instr.srcs] for instr in instrs if _has_fixed_size(instr)}
    for variable in [*shader.variables, *[local for function in shader.functions for local in function.locals]]:
        if variable.mode in _OWN:
            variable.type = _widened(variable.type)
            variable.initializer = variable.initializer and value(variable.initializer)
    for function in shader.functions:
        function.result = _widened(function.result)
        for param in function.params:
            param.type = _widened(param.type)
    for instr in [instr for instr in instrs if instr not in fixed]:
        instr.type, instr.srcs = _widened(instr.type), list(map(value, instr.srcs))
        if _CONVERSION.fullmatch(instr.op.name):
            instr.op = structure.MOV if instr.op.name[0] == "f" else OPS[f"{instr.op.name[:3]}64"]

    def lower(b: Builder, instr: Instr) -> Value | None:
        if instr not in fixed:
            return None
        srcs = [convert(b, src, type) for src, type in zip(instr.srcs, fixed[instr], strict=True)]
        return convert(b, b.emit(instr.op, instr.type, srcs, instr.indices, instr.flags), _widened(instr.type))

    rewrite(shader, lower)

"""Makes all that is undefined zero, as WebGL does. Shaders that were written there often depend on it."""

from __future__ import annotations

from nirshade.nir import modes
from nirshade.nir.builder import Builder
from nirshade.nir.ir import Shader, Undef
from nirshade.nir.walk import with_phis


def lower_undef_to_zero(shader: Shader) -> bool:
    """Declarations must store an undef and `out` parameters be writeonly, as in GLSL that is lowered for debugging."""
    for variable in shader.variables:
        if variable.mode is modes.SHADER_TEMP:
            variable.initializer = variable.initializer or shader.zero(variable.pointee)
    for function in shader.functions:
        for instr in with_phis(function.body):
            instr.srcs = [shader.zero(src.type) if isinstance(src, Undef) else src for src in instr.srcs]
        b = Builder(shader)
        for param in function.params:
            if "writeonly" in param.qualifiers:
                b.store(param, shader.zero(param.pointee))
        function.body.instrs[:0] = b.region.instrs
    return True

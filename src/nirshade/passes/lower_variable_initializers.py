"""Turns the initializers of local variables into stores at the start of their function."""

from __future__ import annotations

from nirshade.nir.builder import Builder
from nirshade.nir.ir import Shader


def lower_variable_initializers(shader: Shader) -> bool:
    progress = False
    for function in shader.functions:
        b = Builder(shader)
        for variable in function.locals:
            if variable.initializer is not None:
                b.store(variable, variable.initializer)
                variable.initializer, progress = None, True
        function.body.instrs[:0] = b.region.instrs
    return progress

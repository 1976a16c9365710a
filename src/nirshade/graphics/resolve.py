"""The kernel that averages each pixel's samples."""

from __future__ import annotations

import functools

from nirshade.compiling import compiling
from nirshade.graphics.kernel import KernelBuilder
from nirshade.nir import types
from nirshade.nir.expr import fold
from nirshade.nir.ir import Shader
from nirshade.runtime.program import Program


def _kernel(samples: int) -> Shader:
    k = KernelBuilder(None)
    x, y, _ = k.id("GlobalInvocationId")
    source = k.image("gl_Samples", types.FLOAT, samples)
    total = fold("fadd", [source.load(x, y, sample) for sample in range(samples)])
    k.image("gl_Resolved", types.FLOAT, 1).store(x, y, 0, total * (1 / samples))
    return k.finish()


@functools.cache
def resolve_program(samples: int) -> Program:
    with compiling:
        return Program(lambda: _kernel(samples), f"resolve {samples}", True)

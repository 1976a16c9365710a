"""Short ways to write a compute shader and run it."""

import numpy as np
import pytest
from references import check_valid, glslc

import nirshade
from nirshade.cpu.target import ISAS, can_run

every_isa = pytest.mark.parametrize(
    "isa", [pytest.param(isa, marks=pytest.mark.skipif(not can_run(isa), reason=f"no {isa} here")) for isa in ISAS]
)
RUNNABLE_ISAS = [isa for isa in ISAS if can_run(isa)]

EXTENSIONS = "".join(
    f"#extension GL_{name} : require\n"
    for name in [
        "EXT_shader_explicit_arithmetic_types",
        "EXT_shader_atomic_int64",
        "EXT_shader_atomic_float",
        "EXT_scalar_block_layout",
        "EXT_nonuniform_qualifier",
        "EXT_samplerless_texture_functions",
        *[
            f"KHR_shader_subgroup_{part}"
            for part in "vote ballot arithmetic shuffle shuffle_relative clustered quad".split()
        ],
    ]
)


def compute_module(body, declarations="layout(binding = 0) buffer Data { uint v[]; };", size=(1,)):
    """`body` is that of main, where `i` is the global invocation's x."""
    sizes = ", ".join(f"local_size_{axis} = {extent}" for axis, extent in zip("xyz", size, strict=False))
    return glslc(
        f"{EXTENSIONS}layout({sizes}) in;\n{declarations}\nvoid main() {{ uint i = gl_GlobalInvocationID.x;\n{body}\n}}"
    )


def compute(*arguments, optimize=True, **options):
    return nirshade.compile(compute_module(*arguments, **options), optimize=optimize)


def round_trip(module):
    """Checks both forms of a module through NIR text and back to SPIR-V. Returns the optimised shader."""
    for optimize in (False, True):
        shader = nirshade.compile(module, optimize=optimize)
        text = shader.to_nir()
        parsed = nirshade.compile(text, language="nir", optimize=False)
        assert parsed.to_nir() == text
        assert parsed.to_spirv(debug=True) == check_valid(shader.to_spirv(debug=True))
        assert nirshade.compile(shader.to_spirv()).reflect() == shader.reflect()
    return shader


def uints(*numbers):
    return np.array(numbers, np.uint32)


def buffers(*members):
    return "".join(
        f"layout(binding = {i}, scalar) buffer B{i} {{ {member}[]; }};\n" for i, member in enumerate(members)
    )

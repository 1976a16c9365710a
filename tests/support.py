"""Short ways to write a compute shader and run it."""

import numpy as np
import pytest
from references import check_valid, glslc

import nirshade
from nirshade.cpu.target import ISAS, can_run, find_target
from nirshade.runtime import program

if not can_run("avx512"):
    # Its LLVM IR is a path of its own, with masks and gathers. LLVM can make do with the host's instructions for that.
    stand_in = find_target("host")._replace(vector_bits=512, has_mask_registers=True)
    program.find_target = lambda isa: stand_in if isa == "avx512" else find_target(isa)
    program.can_run = lambda isa: isa == "avx512" or can_run(isa)

RUNNABLE_ISAS = [isa for isa in ISAS if program.can_run(isa)]
every_isa = pytest.mark.parametrize("isa", RUNNABLE_ISAS)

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

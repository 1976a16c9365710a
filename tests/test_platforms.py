"""Code for machines that the tests do not run on."""

import re

import numpy as np
import pytest

import nirshade
from nirshade.cpu import jit
from nirshade.cpu.target import Target
from nirshade.graphics import pipeline
from nirshade.runtime import program

ELF, MACH_O, COFF = b"\x7fELF", b"\xcf\xfa\xed\xfe", b"\x64\x86"
TARGETS = [
    (Target("aarch64-unknown-linux-gnu", "generic", "+neon", 128, False, True), ELF),
    (Target("arm64-apple-darwin23.0.0", "apple-m1", "", 128, False, True), MACH_O),
    (Target("x86_64-apple-darwin23.0.0", "x86-64-v3", "", 256, False, True), MACH_O),
    (Target("x86_64-pc-windows-msvc", "x86-64-v3", "", 256, False, True), COFF),
]
COMPUTE = """#version 450
#extension GL_EXT_shader_explicit_arithmetic_types : require
layout(local_size_x = 64) in; buffer B { float v[]; }; buffer C { uint count; }; shared float tile[6400];
void main() {
    uint i = gl_GlobalInvocationID.x;
    tile[i] = floor(v[i * i]);
    barrier();
    precise float x = fma(sin(tile[i ^ 3]), v[0], v[1]);
    for (uint k = 0; k < v[i]; k++) v[i] += float(float16_t(x)) + float(int64_t(x) / int64_t(k)) + atomicAdd(count, k);
}"""
VERTEX = "#version 450\nin vec2 p; out vec2 uv; void main() { gl_Position = vec4(uv = p, 0, 1); }"
FRAGMENT = "#version 450\nuniform sampler2D t; in vec2 uv; out vec4 c; void main() { c = texture(t, uv); }"
# What a process is sure to have. A compiler's own runtime library, with __chkstk and its kin, need not be loaded.
C_LIBRARY = {"memset", "memcpy", "bzero", "sin"}


@pytest.mark.parametrize(("target", "magic"), TARGETS, ids=[target.triple for target, _ in TARGETS])
def test_compute_and_draw_kernels_compile(target, magic, monkeypatch):
    called, kernels = set(), []

    def compile_only(self, variant):
        modules, _ = self.llvm(variant)
        machine, module = jit.target_machine(target), jit.optimize(modules[0], target)
        called.update(re.findall(r"^\s+(?:callq|bl)\s+_*(\w[\w.]*)", machine.emit_assembly(module), re.M))
        kernels.append(jit.compile_kernel(modules, target))

    monkeypatch.setattr(program, "find_target", lambda _: target)
    monkeypatch.setattr(program.Program, "_kernel", compile_only)
    monkeypatch.setattr(pipeline, "find_target", lambda _: target)
    monkeypatch.setattr(pipeline, "_setup_program", pipeline._setup_program.__wrapped__)  # which all draws share
    nirshade.compile(COMPUTE, stage="comp").dispatch(1, {"v": np.zeros(64, "f4"), "count": np.zeros(1, "u4")})
    shaders = nirshade.compile(VERTEX, stage="vert"), nirshade.compile(FRAGMENT, stage="frag")
    pixels = np.zeros((8, 8, 4), "u1")
    nirshade.draw(*shaders, {"p": np.zeros((3, 2))}, {"t": pixels.copy()}, pixels, np.ones((8, 8), "f4"), blend="alpha")
    assert len(kernels) == 4
    assert all(object_file.startswith(magic) for kernel in kernels for object_file in kernel)
    assert {"sin"} <= {name for name in called if not name.startswith(("nirshade.", "gather."))} <= C_LIBRARY

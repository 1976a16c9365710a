import os
import subprocess

import pytest
from references import check_valid, lacking, piglit_files

import nirshade

PROGRAM = """((declare (uniform) sampler2D s) (declare (uniform) sampler2DMS ms) (declare (shader_out) vec4 c)
(function main (signature void (parameters) ((assign ({}) (var_ref c) {})))))"""
WORDS = {
    "S": "(var_ref s)",
    "M": "(var_ref ms)",
    "P": "(constant vec2 (0.5 0x1p-3))",
    "I": "(constant ivec2 (1 2))",
    "F": "(constant float (1.0))",
    "N": "(constant int (1))",
}


def read(form, mask="xyzw"):
    text = "".join(WORDS.get(letter, letter) for letter in form)
    return nirshade.compile(PROGRAM.format(mask, text), language="glsl-ir", stage="frag")


@pytest.mark.parametrize(
    "dialects",
    [
        ["(tex vec4 S P 0 I 1 () ())", "(tex vec4 S P I 1 ())"],
        ["(txb vec4 S P 0 0 F () () F)", "(txb vec4 S P 0 F () F)"],
        ["(txl vec4 S P 0 0 1 () F)", "(txl vec4 S P 0 1 () F)"],
        ["(txd vec4 S P 0 0 1 () () (P P))", "(txd vec4 S P 0 1 () (P P))"],
        ["(txf vec4 S I 0 0 N)", "(txf vec4 S I 0 N)"],
        ["(txf_ms vec4 M I 0 0 N)", "(txf_ms vec4 M I 0 N)", "(txf_ms vec4 M I N)"],
        ["(tg4 vec4 S P 0 0 N)"],
        ["(swiz xyxy (lod vec2 S P 0 1 ()))", "(swiz xyxy (lod vec2 S P))"],
        [f"(swiz xxxx (expression float i2f ({name} int M)))" for name in ("texture_samples", "samples")],
    ],
)
def test_texture_dialects_mean_the_same(dialects):
    shaders = [read(form) for form in dialects]
    check_valid(shaders[0].to_spirv())
    assert len({shader.to_nir() for shader in shaders}) == 1
    assert len({shader.to_glsl_ir() for shader in shaders}) == 1


@pytest.mark.parametrize(
    ("form", "message"),
    [
        ("(txf_ms vec4 M)", r"expected \(txf_ms type sampler coord"),
        ("(var_ref nope)", "expected a variable that is declared"),
        ("(constant vec4 (1 2))", "expected a list of 4 values"),
        ("(constant Light@0x55 ())", "leave out structs"),
        ("(expression vec4 frob P)", "expected an operator"),
        ("(tex vec4 S I 0 1 ())", "the coord of tex"),
    ],
)
def test_malformed_forms_are_located(form, message):
    with pytest.raises(nirshade.CompileError, match=message) as caught:
        read(form)
    assert caught.value.diagnostics[0].line == 2


def test_floats_keep_their_bits():
    source = "out vec4 c; void main() { c = vec4(0.1, 1e-42, uintBitsToFloat(0x7fc00123u), -1.0 / 0.0); }"
    shader = nirshade.compile(source, stage="frag")
    assert nirshade.compile(shader.to_glsl_ir(), language="glsl-ir").to_spirv() == shader.to_spirv()


SCRIPT = """[require]
GLSL >= 4.30
[vertex shader passthrough]
[fragment shader]
#version 430
out vec4 c; uniform sampler2D s; uniform mat2 m; uniform int n; const float T[2] = float[](1.0, 2.0);
layout(binding = 0) uniform atomic_uint counter;
vec2 f(vec2 a, out float b) { b = a.x; return m * a; }
void main() {
    float b; vec2 v = f(gl_FragCoord.xy, b);
    for (int i = 0; i < n; i++) { if (v.x > 1.0) discard; v[i] += T[i]; }
    uint high, low, carry; umulExtended(uint(n), 3u, high, low); b += float(uaddCarry(high, low, carry) + carry);
    c = texture(s, v) * smoothstep(0.0, 1.0, b) + mod(b, 3.0) + float(atomicCounterIncrement(counter));
}
[test]
draw rect -1 -1 2 2
"""


def test_reads_what_mesa_dumps(tmp_path):
    runner = next((name for name in piglit_files() if name.endswith("bin/shader_runner")), None)
    (tmp_path / "a.shader_test").write_text(SCRIPT)
    environment = os.environ | {"MESA_GLSL": "dump", "PIGLIT_PLATFORM": "surfaceless_egl"}
    command = [runner or lacking("piglit"), tmp_path / "a.shader_test", "-auto", "-fbo"]
    done = subprocess.run(command, env=environment, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True)
    dumps = [part.partition("\n(\n")[2] for part in f"\n{done.stdout}".split("\n)\n\n)") if "discard" in part]
    dumps = [dump for dump in dumps if "(declare" in dump] or lacking("Mesa's EGL driver")
    for dump in dumps:
        shader = nirshade.compile(f"({dump}))", language="glsl-ir", stage="frag")
        check_valid(shader.to_spirv())
        assert all(word in shader.to_nir() for word in ("tex ", "terminate", "deref_atomic", "FRAG_RESULT_DATA0"))

"""What a driver is told beside the code: execution modes, capabilities and decorations."""

import re

import pytest
from references import check_valid, disassemble

import nirshade

EXTENSIONS = """#extension GL_ARB_shader_stencil_export : require
#extension GL_EXT_control_flow_attributes2 : require
#extension GL_EXT_nonuniform_qualifier : require
"""
TEXTURES = "layout(binding = 0) uniform sampler2D t[]; struct S { int i[2]; };"


def listing(declarations, body, stage="frag", **options):
    varyings = "layout(location = 0) flat in int k; layout(location = 0) out vec4 o;" * (stage == "frag")
    source = f"#version 460\n{EXTENSIONS}{varyings}{declarations} void main() {{ {body} }}"
    return disassemble(check_valid(nirshade.compile(source, stage=stage, **options).to_spirv()))


@pytest.mark.parametrize(
    ("declarations", "body", "expected"),
    [
        ("", "gl_FragStencilRefARB = k;", "StencilRefReplacingEXT"),
        ("", "if (k > 0) discard; o = vec4(gl_HelperInvocation);", "gl_HelperInvocation Volatile"),
        ("layout(binding = 0) volatile buffer B { float f; };", "o.x = f;", "0 Coherent"),
        ("layout(binding = 0) uniform samplerBuffer t[];", "o = texelFetch(t[k], 0);", "TexelBufferArrayDynamic"),
        (TEXTURES, "nonuniformEXT S s = S(int[](k, 1)); o = texture(t[s.i[0]], o.xy);", "ImageArrayNonUniform"),
        (TEXTURES, "o = texture(t[nonuniformEXT(S(int[](k, 1))).i[0]], o.xy);", "ImageArrayNonUniform"),
        (TEXTURES, "o = texture(t[nonuniformEXT(ivec2(k, 1))[k]], o.xy);", "ImageArrayNonUniform"),
    ],
)
def test_what_glslc_declares_is_declared(declarations, body, expected):
    assert expected in listing(declarations, body, target_env="vulkan1.3")


def test_a_volatile_shared_variable_is_read_each_time():
    declarations = "volatile shared uint flag; layout(binding = 0) buffer B { uint result; };"
    text = listing(declarations, "flag = 1; result = flag * flag;", "comp")
    assert len(re.findall("OpLoad %uint %flag", text)) == 2


def test_only_opengl_has_a_mode_for_integer_pixel_centers():
    source = "#version 450\nlayout(pixel_center_integer) in vec4 gl_FragCoord; out vec4 o;"
    source += "void main() { o = gl_FragCoord; }"
    shader = nirshade.compile(source, stage="frag")
    check_valid(shader.to_spirv())
    assert nirshade.compile(shader.to_glsl_ir(), language="glsl-ir").to_nir() == shader.to_nir()
    assert nirshade.render(shader, (1, 1))[0, 0, :2].tolist() == [0, 0]
    assert "PixelCenterInteger" in nirshade.compile(source, stage="frag", target_env="opengl").reflect().execution_modes


@pytest.mark.parametrize(
    ("factor", "is_relaxed"),
    [("3.0", True), ("LOW", True), ("HIGH", False), ("(HIGH + 1.0)", False), ("PAIR[1].y", False)],
)
def test_a_constant_has_the_precision_of_its_declaration(factor, is_relaxed):
    source = f"""#version 310 es
    const highp float HIGH = 1e5; const highp vec2 PAIR[] = vec2[](vec2(1), vec2(HIGH)); precision mediump float;
    const float LOW = 3.0; in float x; out highp float o; void main() {{ o = x * {factor}; }}"""
    shader = nirshade.compile(source, stage="frag")
    assert nirshade.compile(shader.to_glsl_ir(), language="glsl-ir").to_nir() == shader.to_nir()
    (product,) = [line for line in shader.to_nir().splitlines() if "fmul" in line]
    assert ("!mediump" in product) == is_relaxed


@pytest.mark.parametrize(
    ("declarations", "body", "message"),
    [
        ("", "[[dont_unroll, peel_count(2)]] while (o.x < k) o++;", "contradicts"),
        ("", "[[iteration_multiple(0)]] while (o.x < k) o++;", "at least 1"),
        (
            "layout(binding = 0, rgba8ui) uniform uimage1D image; void f(uimage1D i) { imageAtomicAdd(i, 0, 1u); }",
            "f(image);",
            "not rgba8ui",
        ),
    ],
)
def test_what_spirv_cannot_say_is_refused(declarations, body, message):
    with pytest.raises(nirshade.CompileError, match=message):
        listing(declarations, body, target_env="vulkan1.3")

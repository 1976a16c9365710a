"""What linking does to the varyings between stages."""

import pickle

import numpy as np
import pytest
from references import check_valid, disassemble, glslc

import nirshade
from nirshade.rewriting import rule

VERTEX = """
layout(location = 0) in vec2 position;
layout(location = 0) out vec2 uv;
layout(location = 1) out vec3 unread;
layout(location = 2) out vec4 tint;
layout(location = 3) out float gated;
layout(constant_id = 0) const float GAIN = 1.0;
layout(location = 4) out float gain;
void main() {
    unread = normalize(vec3(position, 1)); uv = position * 0.5 + 0.5 + unread.z - unread.z;
    tint = vec4(0.25, 0.5, 0, 1); gated = sin(position.x); gain = GAIN;
    gl_Position = vec4(position, 0, 1);
}"""
FRAGMENT = """
layout(location = 0) in vec2 uv;
layout(location = 2) in vec3 tint;
layout(location = 3) in float gated;
layout(location = 4) in float gain;
layout(location = 0) out vec4 color;
layout(location = 1) out vec4 spare;
void main() { color = vec4(uv * tint.xy * gain, tint.z > 0.5 ? gated : 0.0, 1); }"""


def linked(spirv=False, **sources):
    texts = {stage: f"#version 450\n{text}" for stage, text in sources.items()}
    stages = nirshade.link(*[nirshade.compile(glslc(t, s) if spirv else t, stage=s) for s, t in texts.items()])
    nirshade.link(*[nirshade.compile(check_valid(stage.to_spirv())) for stage in stages])  # they still fit
    return stages


def names(variables):
    return [variable.name for variable in sorted(variables, key=lambda variable: variable.location)]


def picture(vertex, fragment):
    target = np.zeros((4, 4, 4), np.float32)
    corners = np.array([[-1, -1], [3, -1], [-1, 3]], np.float32)
    nirshade.draw(vertex, fragment, attributes={"position": corners}, color=[target])
    return target


@pytest.mark.parametrize("spirv", [False, True])
def test_unused_and_constant_varyings_go(spirv):
    vertex, fragment = linked(spirv, vert=VERTEX, frag=FRAGMENT)
    assert names(vertex.reflect().outputs) == names(fragment.reflect().inputs) == ["uv", "gain"]
    assert names(fragment.reflect().outputs) == ["color", "spare"]
    assert "Sin" not in disassemble(vertex.to_spirv())
    assert pickle.loads(pickle.dumps(fragment)).to_spirv() == fragment.to_spirv()
    assert names(vertex.specialize({"GAIN": 2.0}).reflect().outputs) == ["uv", "gain"]

    expected = picture(
        *[nirshade.compile(f"#version 450\n{t}", stage=s) for t, s in ((VERTEX, "vert"), (FRAGMENT, "frag"))]
    )
    assert expected[3, 3, 1] == pytest.approx(0.875 * 0.5)
    np.testing.assert_allclose(
        picture(*[nirshade.compile(one.to_spirv()) for one in (vertex, fragment)]), expected, 1e-6
    )
    np.testing.assert_allclose(picture(vertex.apply(rule(("fsin", "a"), "a")), fragment), expected, 1e-6)


def test_nothing_goes_without_optimising():
    vertex = nirshade.compile(f"#version 450\n{VERTEX}", stage="vert")
    fragment = nirshade.compile(f"#version 450\n{FRAGMENT}", stage="frag", optimize=False)
    assert len(nirshade.link(vertex, fragment)[0].reflect().outputs) == 5


def test_what_has_another_meaning_stays():
    vertex, fragment = linked(
        vert="""layout(location = 0, xfb_buffer = 0, xfb_offset = 0) out vec4 captured;
            layout(location = 1) out float each_sample; layout(location = 2) out float moved;
            layout(location = 3, component = 0) out float left; layout(location = 3, component = 1) out float right;
            layout(location = 4) out Block { float used; float unused; } block;
            layout(location = 6) out float either;
            void main() {
                captured = vec4(1); each_sample = moved = 2.0;
                left = right = block.used = block.unused = gl_VertexIndex;
                if (gl_VertexIndex > 0) either = 1.0; else either = 2.0;
                gl_PointSize = 3.0;
            }""",
        frag="""layout(location = 1) sample in float each_sample; layout(location = 2) in float moved;
            layout(location = 3, component = 1) in float right; layout(location = 6) in float either;
            layout(location = 4) in Block { float used; float unused; } block; layout(location = 0) out float o;
            void main() { o = each_sample + interpolateAtCentroid(moved) + right + block.used + either; }""",
    )
    kept = set(names(vertex.reflect().outputs))
    assert {"captured", "each_sample", "moved", "right", "either"} <= kept
    assert "left" not in kept
    assert len(fragment.reflect().inputs) == len(kept) - 1
    assert "PointSize" in disassemble(vertex.to_spirv())


def test_it_carries_through_tessellation():
    stages = linked(
        vert="""layout(location = 0) out float a; layout(location = 1) out float b; layout(location = 2) out float c;
            void main() { a = 2.0; b = c = gl_VertexIndex; }""",
        tesc="""layout(vertices = 3) out;
            layout(location = 0) in float a[]; layout(location = 1) in float b[]; layout(location = 2) in float c[];
            layout(location = 0) out float a1[]; layout(location = 1) out float b1[];
            layout(location = 2) out float c1[];
            #define ME gl_InvocationID
            void main() { a1[ME] = a[0] * 2.0; b1[ME] = b[ME]; c1[ME] = c[ME];
                barrier(); gl_TessLevelOuter[ME] = c1[1]; }""",
        tese="""layout(triangles) in; layout(location = 0) in float a1[]; layout(location = 1) in float b1[];
            layout(location = 0) out float a2; layout(location = 1) out float b2;
            void main() { a2 = a1[1] + 1.0; b2 = b1[2]; }""",
        frag="layout(location = 0) in float a2; layout(location = 0) out float o; void main() { o = a2; }",
    )
    assert [names(stage.reflect().outputs) for stage in stages] == [["c"], ["c1"], [], ["o"]]
    assert "OpStore %o %float_5" in disassemble(stages[-1].to_spirv())


def test_a_constant_old_colour_is_still_clamped():
    vertex = "#version 110\nvoid main() { gl_Position = gl_Vertex; gl_FrontColor = vec4(-2, 0.5, 3, 1); }"
    fragment = "#version 110\nvoid main() { gl_FragColor = gl_Color * 0.5; }"
    stages = nirshade.link(nirshade.compile(vertex, stage="vert"), nirshade.compile(fragment, stage="frag"))
    target, corners = np.zeros((1, 1, 4), np.float32), np.float32([(-1, -1), (3, -1), (-1, 3)])
    nirshade.draw(*[nirshade.compile(stage.to_spirv()) for stage in stages], {"gl_Vertex": corners}, color=[target])
    np.testing.assert_allclose(target[0, 0], [0, 0.25, 0.5, 0.5], atol=1e-6)

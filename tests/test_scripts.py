"""`nirshade test`, on scripts of our own and on a sample of piglit's."""

import os
import random
import re
from pathlib import Path

import pytest
from references import piglit_files

from nirshade.cli import main
from nirshade.testing.runner import run_script

PIGLIT = """[require]
GLSL >= 1.30

[vertex shader]
in vec2 corner; in vec4 tint; out vec4 colour;
void main() { gl_Position = vec4(corner, 0, 1); colour = tint; }

[fragment shader]
struct Gain { float by[2]; }; uniform Gain gain; uniform sampler2D map; in vec4 colour;
void main() { gl_FragColor = colour * gain.by[1] * texture(map, gl_FragCoord.xy / 250.0); }

[vertex data]
corner/float/2  tint/float/vec4
-1 -1  1 0.5 0.5 1  # a comment
 3 -1  1 0.5 0.5 1
-1  3  1 0.5 0.5 1

[test]
texture rgbw 2 (8, 8)
uniform int map 2
uniform float gain.by[1] 0x3f000000
draw arrays GL_TRIANGLES 0 3
relative probe rect rgba (0, 0, 0.4, 0.4) (0.5, 0, 0, 0.5)
probe rgb 200 10 0 0.25 0
"""
VKRUNNER = """[compute shader]
#version 450
layout(push_constant) uniform Push { float gain; };
layout(set = 1, binding = 2, row_major) uniform In { mat2 m; };
layout(binding = 0) buffer Out { vec2 columns[]; };
void main() { columns[gl_WorkGroupID.x] = gain * m[gl_WorkGroupID.x]; }

[vertex shader passthrough]

[fragment shader]
#version 450
layout(location = 0) out vec4 colour;
void main() { colour = vec4(1, 0, 0, 0.5); }

[test]
ubo layout std140 row_major
ubo 1:2 subdata mat2 0 1 2 \\
    3 4
push float 0 0.1
ssbo 0 16
compute 2 1 1
tolerance 0.1%
probe ssbo vec2 0 0 ~= 0.1 0.2 0.3 0.4
tolerance 0.01
blendEnable true
clear color 0 1 0 1
clear
draw rect ortho 0 0 10 10
probe rect rgb (0, 0, 10, 10) (0.5, 0.5, 0)
probe rgba (10, 10) (0, 1, 0, 1)
"""


def outcome(tmp_path, text, **options):
    (path := tmp_path / "a.shader_test").write_bytes(text.encode())
    result = run_script(path, **options)
    return result.status, result.message.removeprefix(f"{path}:")


@pytest.mark.parametrize("text", [PIGLIT, VKRUNNER, "\ufeff" + PIGLIT.replace("\n", "\r\n")])
@pytest.mark.parametrize("via_spirv", [False, True])
def test_scripts_pass(tmp_path, text, via_spirv):
    assert outcome(tmp_path, text, via_spirv=via_spirv) == ("pass", "")


@pytest.mark.parametrize(
    ("text", "old", "new", "status", "message"),
    [
        (PIGLIT, "0 0.25 0", "0 1 0", "fail", "24: pixel (200, 10): expected 0 1 0, but got 0 0.25098 0"),
        (PIGLIT, "200 10", "200 250", "fail", "24: the probe is empty, or is outside"),
        (PIGLIT, "* gain.by", "* gian.by", "fail", "10:39: error: 'gian'"),
        (PIGLIT, "gain.by[1] 0x", "gain.by[2] 0x", "fail", "21: the program has no uniform gain.by[2]"),
        (PIGLIT, "0x3f000000", "half", "fail", "21: 'half' is not a list"),
        (PIGLIT, "TRIANGLES 0 3", "TRIANGLES 1 3", "fail", "22: the vertex input 'corner'"),
        (PIGLIT, "uniform int map 2", "link error", "fail", "20: the shaders were linked without an error"),
        (PIGLIT, "uniform int map 2", "juggle 3", "skip", "20: the command 'juggle 3' is not supported"),
        (PIGLIT, "1.30\n", "1.30\nGL_XYZ_juggling", "skip", "3: the requirement 'GL_XYZ_juggling' is not met"),
        (PIGLIT, "[vertex data]", "[vertex program]", "skip", "12: the section [vertex program] is not supported"),
        (PIGLIT, "[test]", " [test]", "fail", "18: [test] must start its line"),
        (PIGLIT, "map 2", "map[3] 2", "fail", "20: the program has no uniform map[3]"),
        (PIGLIT, "corner/float/2", "corner/float/0", "fail", "13: corner/float/0 must have 1 to 4 components"),
        (PIGLIT, "corner/float/2", "corner/real/2", "skip", "13: the type real is not known"),
        (PIGLIT, "arrays GL_TRIANGLES", "instanced rect nan 1 1", "fail", "22: 'nan' is not a list"),
        (VKRUNNER, "rgba (10, 10) (0, 1, 0, 1)", "depth 10 10 0", "fail", "30: the framebuffer has no depth"),
        (VKRUNNER, "[test]", "[require]\nsubgroup_size 8\n[test]", "pass", ""),
        (VKRUNNER, VKRUNNER, "[test]", "fail", " there is no shader and no command"),
        (VKRUNNER, "0.3 0.4", "0.3 0.5", "fail", "23: buffer 0 at offset 8: expected ~= 0.3 0.5, but got 0.3 0.4"),
        (VKRUNNER, "vec2 0 0", "vec2 0 8", "fail", "23: the probe is past the end of buffer 0"),
        (VKRUNNER, "ssbo 0 16", "", "fail", "21: buffer 'Out'"),
    ],
    ids=lambda value: value[:20],
)
def test_failures_and_skips(tmp_path, text, old, new, status, message):
    actual = outcome(tmp_path, text.replace(old, new))
    assert (actual[0], actual[1][: len(message)]) == (status, message)


def test_a_typo_is_not_the_link_error_that_a_script_expects(tmp_path):
    script = "[require]\nGLSL >= 1.10\n[vertex shader]\nvoid f(); void main() {{ {} }}\n[test]\nlink error\n"
    assert outcome(tmp_path, script.format("f();"))[0] == "pass"
    assert outcome(tmp_path, script.format("f()"))[0] == "fail"


def test_the_command(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    Path("my tests/deep").mkdir(parents=True)
    for name, text in (("a", PIGLIT), ("deep/b", PIGLIT + "juggle"), ("c", "")):
        Path(f"my tests/{name}.shader_test").write_text(text)
    assert main(["test", "./my tests/a.shader_test", "my tests/deep"]) == 0
    assert capsys.readouterr().out == "1 passed, 0 failed, 1 skipped\n"
    assert main(["test", "--verbose", "./my tests"]) == 1
    lines = [
        f"{word} ./my tests/{name}.shader_test" for word, name in (("PASS", "a"), ("FAIL", "c"), ("SKIP", "deep/b"))
    ]
    assert capsys.readouterr().out.splitlines() == lines


def test_a_folder_is_searched_for_files_in_any_case(tmp_path, capsys):
    (tmp_path / "old.shader_test").mkdir()
    (tmp_path / "old.shader_test/A.SHADER_TEST").write_text("[test]\nclear\nprobe all rgba 0 0 0 0\n")
    assert main(["test", str(tmp_path)]) == 0
    assert capsys.readouterr().out == "1 passed, 0 failed, 0 skipped\n"


@pytest.mark.long
@pytest.mark.parametrize("part", range(4))
def test_piglit(part):
    """Every other script goes through SPIR-V. PIGLIT_SAMPLE asks for more of them."""
    wanted = re.compile(r"/spec/(glsl-|arb_(gpu_shader|shader_|compute|arrays|texture_query)).*\.shader_test$")
    paths = sorted(path for path in piglit_files() if wanted.search(path) and "/vs_in/" not in path)
    sample = random.Random(0).sample(paths, int(os.environ.get("PIGLIT_SAMPLE", 480)))[part::4]
    outcomes = [run_script(path, via_spirv=i % 2 == 1, timeout=60) for i, path in enumerate(sample)]
    failed = [one.message for one in outcomes if one.status == "fail"]
    assert len(failed) <= 0.02 * len(sample), failed
    assert sum(one.status == "pass" for one in outcomes) >= 0.55 * len(sample)  # most others need a geometry shader

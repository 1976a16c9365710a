"""Traces, printf and coverage; instruments in draws and commands; the pytest plugin and the image comparison."""

import os
import re
import shlex
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from PIL import Image
from references import glslc
from support import uints
from test_docs import ROOT, folder, snippets  # noqa: F401

import nirshade
from nirshade.cli import main
from nirshade.testing.images import assert_images_match

COLLATZ = """#version 450
layout(local_size_x = 4, local_size_y = 2) in;
layout(binding = 0) buffer Data { uint v[]; };
uint next(uint n) {
    if (n % 2 == 0)
        return n / 2;
    return 3 * n + 1;
}
uint never(uint n) {
    return n > 1 ? 1 : 0;
}
void main() {
    uint i = gl_GlobalInvocationID.x + 8 * gl_GlobalInvocationID.y;
    uint n = v[i];
    while (n > 4)
        n = next(n);
    v[i] = n;
}"""
VERTEX = """#version 450
layout(location = 0) in vec2 corner;
layout(location = 0) out float shade;
layout(binding = 0) buffer Shades { float shades[]; };
void main() {
    shade = shades[gl_VertexIndex + gl_InstanceIndex];
    gl_Position = vec4(corner, 0, 1);
}"""
FRAGMENT = """#version 450
#extension GL_EXT_debug_printf : enable
layout(location = 0) in float shade;
layout(location = 0) out vec4 colour;
void main() {
    colour = vec4(sqrt(2.0 - gl_FragCoord.x - gl_FragCoord.y));
    if (gl_FragCoord.y > 1.0 && gl_FragCoord.x > 1.0) discard;
    colour = vec4(sqrt(shade), dFdx(colour.x) > 0.0, 0, 1);
    if (gl_FragCoord.y < 1.0) debugPrintfEXT("%.1v2f", gl_FragCoord.xy);
}"""
SCRIPT = """[compute shader]
#version 450
layout(local_size_x = 2) in;
layout(binding = 0) buffer Data { uint v[]; };
void main() {
    if (v[0] == 0)
        v[gl_LocalInvocationIndex + 1] = 7;
}

[test]
ssbo 0 8
compute 1 1 1
probe ssbo uint 0 4 == 7
"""


@pytest.mark.parametrize("language", ["glsl", "spirv"])
def test_a_trace_has_each_line_that_ran(language):
    shader = nirshade.compile(COLLATZ if language == "glsl" else glslc(COLLATZ, "comp", "-g"), stage="comp")
    trace = shader.dispatch((2, 1), {"v": np.arange(16, dtype=np.uint32) - 8 & 15}, trace=(5, 1))
    assert trace.history("return") == [16, 8, 4]
    assert trace.history("v[13]") == [4]
    lines = [step.line for step in trace.steps if step.line not in (4, 12, 18)]
    assert lines == [13, 14, 15, 16, 5, 7, 16, 15, 16, 5, 6, 16, 15, 16, 5, 6, 16, 15, 17]
    assert re.search(r"main > next\n(.*\n)+? +7 \|     return 3 \* n \+ 1; +// return = 16\n", str(trace))
    with pytest.raises(nirshade.UsageError, match=r"no invocation \(8, 0\) to trace among the 8 by 2 by 1"):
        shader.dispatch((2, 1), {"v": uints(0)}, trace=(8, 0))


def test_a_trace_has_values_of_every_kind():
    library = """#version 450
    #extension GL_EXT_shader_explicit_arithmetic_types : enable
    struct S { mat2 m; bool b; };
    void f(int n) { S s = S(mat2(n), true); int64_t l = -int64_t(n) << 40; \
        f16vec2 h = f16vec2(n, 0.5); int8_t b = int8_t(-n); }"""
    values = nirshade.compile(library).function("f").trace([1, 2], at=1).steps[0].values
    assert (values["s"]["m"].tolist(), values["s"]["b"], values["l"]) == ([[2, 0], [0, 2]], True, -2 << 40)
    assert (values["h"].tolist(), values["h"].dtype, values["b"]) == ([2, 0.5], np.float16, -2)


def test_a_call_initializes_only_the_globals_that_it_needs():
    library = "uniform float a, b; float x = a, y = b, z = x + 1.0;\nfloat f() { return z; }"
    steps = nirshade.compile(library).function("f").trace(a=2).steps
    assert [step.values for step in steps] == [{"x": 2, "z": 3}, {"return": 3}]


def test_a_long_trace_is_cut_short(monkeypatch):
    monkeypatch.setattr("nirshade.debug.events.CAPACITY", 100)
    trace = nirshade.compile("#version 450\nvoid f(int n) { while (n > 0) n--; }").function("f").trace(1000)
    assert trace.is_cut_short
    assert trace.history("n") == list(range(1000, 967, -1))


@pytest.mark.parametrize("language", ["glsl", "spirv"])
def test_printf(language, capsys):
    text = r"""#version 450
    #extension GL_EXT_debug_printf : enable
    layout(local_size_x = 2) in;
    void main() {
        int i = int(gl_GlobalInvocationID.x);
        if (i % 50 == 1) debugPrintfEXT("%3d%% %x %1.2v2f %u %a", i, -i, vec2(i, 0.5), true, 1.5);
        if (i == 1) debugPrintfEXT("then %f\n");
    }"""
    nirshade.compile(text if language == "glsl" else glslc(text), stage="comp").dispatch(40)
    expected = "  1% ffffffff 1.00, 0.50 1 0x1.8p+0\nthen %f\n 51% ffffffcd 51.00, 0.50 1 0x1.8p+0\n"
    assert capsys.readouterr().out == expected


def test_coverage_counts_lines_and_branches_of_includes():
    lines = COLLATZ.split("\n")
    Path("steps.glsl").write_text("\n".join(lines[3:11]))
    Path("a.comp").write_text("\n".join([*lines[:3], '#include "steps.glsl"', *lines[11:]]))
    shader = nirshade.load("a.comp")
    with nirshade.Watch(coverage=True) as watch:
        shader.dispatch(1, {"v": uints(16, *[0] * 15)})
        shader.function("next")([2, 4, 6])
    shader.function("never")(1)
    coverage = watch.coverage
    assert coverage.lines("steps.glsl") == {1: 5, 2: 5, 3: 5, 4: 0, 6: 0, 7: 0}
    assert coverage.lines("a.comp") == {6: 8, 7: 8, 8: 10, 9: 2, 10: 8}
    assert list(coverage.branches("steps.glsl").values())[:2] == [5, 0]
    assert re.search(r"steps.glsl +3/6 +50% +1/\d .*2\*, 4-7", str(coverage))
    record = coverage.to_lcov().split("end_of_record\n")[0]
    assert re.fullmatch(
        r"TN:\nSF:/.*a.comp\nBRDA:8,\d+,0,8\nBRDA:8,\d+,1,2\nBRF:2\nBRH:2\n(DA:.*\n){5}LF:5\nLH:5\n", record
    )


def test_draws(capsys):
    shaders = nirshade.compile(VERTEX, stage="vert"), nirshade.compile(FRAGMENT, stage="frag")
    corners, target = {"corner": np.array([(-1, -1), (3, -1), (-1, 3)], np.float32)}, np.zeros((2, 3, 4), np.float32)

    def draw(shades, **options):
        return nirshade.draw(*shaders, corners, {"shades": np.array(shades, np.float32)}, [target], **options)

    assert draw([4, 4, 4], sanitize=True) is None  # though it overwrites and discards NaNs, and has helpers
    assert capsys.readouterr().out == "0.5, 0.5\n1.5, 0.5\n2.5, 0.5\n"
    assert target[..., 0].tolist() == [[2, 2, 2], [2, 0, 0]]
    assert [step.line for step in draw([4, 4, 4], trace=(1, 1)).steps] == [6, 7]
    assert draw([4, 4, 4], trace=(0, 1)).history("colour")[-1].tolist() == [2, 0, 0, 1]
    assert draw([1, 2, 3, 4], trace_vertex=(2, 1), instances=2).history("shade") == [4]
    with pytest.raises(nirshade.SanitizerError) as caught:
        draw([-1, -1, -1], sanitize=True, instances=2)
    overrun, nan = caught.value.findings
    assert (overrun.kind, overrun.who) == ("out-of-bounds", "vertex (2, 1)")
    assert (nan.kind, nan.who, nan.count, nan.locations[0].line) == ("nan", "pixel (0, 0)", 8, 8)


def test_render_and_its_command(capsys):
    Path("toy.glsl").write_text("void mainImage(out vec4 c, vec2 p) {\n    float k;\n    c = vec4(p, k + iTime, 1);\n}")
    with nirshade.Watch(coverage=True) as watch:
        assert nirshade.render("toy.glsl", (4, 2), time=2, trace=(3, 0)).history("c")[0].tolist() == [3.5, 0.5, 2, 1]
    assert {file: watch.coverage.lines(file) for file in watch.coverage.files} == {
        os.path.realpath("toy.glsl"): {1: 8, 3: 8}
    }
    assert main(["render", "toy.glsl", "-s", "4x2", "--trace", "1,1", "--sanitize"]) == 1
    printed = capsys.readouterr()
    assert "// c = (1.5, 1.5, 0.0, 1.0)" in printed.out
    assert "uninitialized: k has not been written" in printed.err
    assert not Path("toy.png").exists()


def test_the_run_and_test_commands(capsys):
    Path("a.comp").write_text(COLLATZ)
    Path("a.shader_test").write_text(SCRIPT)
    assert main(["run", "a.comp", "--zeros", "v=uint32:12", "--trace", "3,1,0", "--sanitize"]) == 0
    assert "// v[11] = 0" in capsys.readouterr().out
    assert main(["run", "a.comp", "--zeros", "v=uint32:11", "--sanitize", "-o", "v=v.npy"]) == 1
    assert "a.comp:17:10: error: out-of-bounds: write at index 11" in capsys.readouterr().err
    assert not Path("v.npy").exists()
    assert (main(["test", "a.shader_test"]), main(["test", "a.shader_test", "--sanitize"])) == (0, 1)
    assert "a.shader_test:7:" in capsys.readouterr().err


def run_pytest(*arguments):
    plugins = ["-p", "nirshade.testing.plugin", "-p", "xdist.plugin"]
    command = [sys.executable, "-m", "pytest", *plugins, "-rs", *arguments]
    return subprocess.run(
        command, env=os.environ | {"PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1"}, capture_output=True, text=True
    )


def test_the_plugin():
    Path("a.shader_test").write_text(SCRIPT)
    Path("b.shader_test").write_text(SCRIPT + "levitate\n")
    Path("c.shader_test").write_text(SCRIPT.replace("ssbo 0 8", "ssbo 0 12").replace("== 7", "== 8"))
    output = run_pytest("--shader-lcov=shaders.info", "-n", "2").stdout
    assert "1 failed, 1 passed, 1 skipped" in output
    assert "c.shader_test:13:" in output
    assert re.search(r"a.shader_test +2/2 100% +1/2  50%  6\*", output)
    assert Path("shaders.info").read_text().count("DA:7,2\n") == 2
    assert "out-of-bounds: write at index 2" in run_pytest("--shader-sanitize", "a.shader_test").stdout


def test_the_plugin_loads_nothing_unless_it_is_used():
    Path("test_other.py").write_text("import sys\ndef test(): assert not {'numpy', 'nirshade.shader'} & {*sys.modules}")
    assert run_pytest().returncode == 0


def test_image_comparison():
    expected = np.full((3, 5, 3), 100, np.uint8)
    Image.fromarray(expected).save("expected.png")
    actual = np.dstack([expected + 1, np.full((3, 5), 255, np.uint8)])
    assert_images_match(actual, "expected.png")
    assert_images_match(np.full((3, 5), 0.4), expected, 0.01)
    actual[2, 1, 0] = 110
    assert_images_match(actual, expected, outliers=1)
    assert not Path("image-diffs").exists()
    with pytest.raises(AssertionError, match=r"1 of 15 pixels .* column 1 of row 2"):
        assert_images_match(actual, expected)
    (saved,) = Path("image-diffs").glob("*test_image_comparison.png")
    assert np.argwhere((np.asarray(Image.open(saved)) == (255, 0, 0)).all(axis=2)).tolist() == [[2, 15]]
    with pytest.raises(AssertionError, match="1 of 2 pixels"):
        assert_images_match([[np.nan, np.nan]], [[np.nan, 0.0]], 1e9, diff="nan.png")
    assert_images_match(Image.new("RGB", (1, 1), "red").convert("P"), [[(1.0, 0.0, 0.0)]])
    with pytest.raises(AssertionError, match="is 5x3, not 3x5"):
        assert_images_match(actual, np.zeros((5, 3)))


def test_the_guide(capsys):
    names = {}
    for block in snippets("docs/debugging.md", "python"):
        exec(block, names)
    for line in "".join(snippets("docs/debugging.md", "sh")).splitlines():
        assert main(shlex.split(line)[1:]) == ("--sanitize" in line)

    def blurred(text):
        """The last digits depend on the CPU, as does which side of a race runs first."""
        return re.sub(r"\d\.\d{5,}", lambda number: f"{float(number[0]):.3f}", text)

    printed = blurred("".join(capsys.readouterr()))
    for block in snippets("docs/debugging.md", "text"):
        assert "race:" in block or blurred(block) in printed
    assert re.search(r"smooth.comp:1[23]:\d+: error: race: .*\n(.*\n){2}.*smooth.comp:1[23]:\d+: note: that", printed)


def test_the_testing_page(capsys):
    exec("\n".join(snippets("docs/testing.md", "python")), {})
    assert capsys.readouterr().out == snippets("docs/testing.md", "text")[0]

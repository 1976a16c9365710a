"""render, Shadertoy's conventions, and the command."""

import io

import numpy as np
import pytest
from PIL import Image
from references import glslc

import nirshade
from nirshade.cli import main


def toy(body, before=""):
    return f"{before}\nvoid mainImage(out vec4 colour, in vec2 pixel) {{ {body} }}"


def rendered(source, **options):
    return nirshade.render(source, (4, 2), dtype=np.float32, **options)


def test_the_top_row_is_first_and_y_runs_up():
    picture = rendered(toy("colour = vec4(pixel, dFdy(pixel.y), 0);"))
    assert picture.shape == (2, 4, 4)
    assert picture[0, 3].tolist() == [3.5, 1.5, 1, 1]


def test_uniforms_and_old_spellings():
    body = "colour.rgb = vec3(iGlobalTime + iChannelTime[2], iFrame + iMouse.y, iResolution.x * iTimeDelta);"
    frames = rendered(toy(body), time=2, frames=2, frame_rate=4, mouse=(0, 100))
    assert frames[:, 0, 0].tolist() == [[4, 108, 1, 1], [4.5, 109, 1, 1]]


def test_what_is_not_initialised_is_zero():
    body = "for (int i; i < 3; i++) { float d; d += 1.; colour += d + total; total += .25; }"
    assert rendered(toy(body, "float total;"))[0, 0, 0] == 3.75


def test_channels(tmp_path):
    pixels = np.arange(24, dtype=np.uint8).reshape(2, 4, 3)
    Image.fromarray(pixels).save(tmp_path / "a b.png")
    copy = toy("colour = texture2D(iChannel0, pixel / iChannelResolution[0].xy) + texture(iChannel3, pixel);")
    first = nirshade.render(copy, (4, 2), channels=[tmp_path / "a b.png"])
    assert np.array_equal(first[..., :3], pixels)
    assert np.array_equal(nirshade.render(copy, (4, 2), channels=[first]), first)
    assert np.array_equal(nirshade.render(copy, (4, 2), {"iChannel0": pixels})[::-1], first)
    faces = np.arange(6, dtype=np.float32).reshape(6, 1, 1, 1)
    assert rendered(toy("colour = textureCube(iChannel1, vec3(0, -1, 0));"), channels=[None, faces])[0, 0, 0] == 3


def test_a_shader_may_bring_its_own_version_and_uniforms():
    before = "#version 300 es\nprecision highp float;\nuniform vec2 iResolution; uniform float gain;"
    assert rendered(toy("colour = vec4(iResolution.x * gain);", before), resources={"gain": 2})[0, 0, 0] == 8


def test_errors_have_the_files_own_lines(tmp_path):
    (path := tmp_path / "toy.glsl").write_text(toy("colour = oops;", "// one\r\n// two"), "utf-8-sig")
    with pytest.raises(nirshade.CompileError) as caught:
        nirshade.render(path)
    first = caught.value.diagnostics[0]
    assert (first.file, first.line, first.source_line[first.column - 1 :][:4]) == (str(path), 3, "oops")


def test_a_changed_include_shows(tmp_path):
    (tmp_path / "toy.glsl").write_text(toy("colour.r = RED;", '#include "common.glsl"'))
    for red in (1, 2):
        (tmp_path / "common.glsl").write_text(f"#define RED {red}.0\n")
        assert rendered(tmp_path / "toy.glsl")[0, 0, 0] == red


def test_shaders_with_a_main():
    source = """#version 450
        layout(location = 1) in vec2 uv; layout(location = 0) out vec4 colour;
        layout(binding = 0) uniform Toy { float iTime; };
        void main() { colour = vec4(uv, gl_FragCoord.y, iTime); }"""
    for shader in (source, nirshade.compile(glslc(source, "frag"))):
        assert rendered(shader, time=7)[0, 3].tolist() == [0.875, 0.25, 0.5, 7]
    old = "varying vec2 uv; uniform vec2 u_resolution; void main() { gl_FragColor = vec4(uv, u_resolution); }"
    assert rendered(old)[0, 3].tolist() == [0.875, 0.75, 4, 2]


def test_a_picture_shows_itself_and_is_still_an_array():
    picture = nirshade.render(toy("colour = vec4(pixel.x / 4.);"), (4, 2))
    assert np.array_equal(Image.open(io.BytesIO(picture._repr_png_())), picture)
    assert picture[0, 0]._repr_png_() is None
    assert isinstance(picture.max(), np.uint8)


def test_the_command(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "fade.frag.glsl").write_text(toy("colour = vec4(iTime * gain);", "uniform float gain;"))
    common = ["render", "fade.frag.glsl", "--size", "4x2", "--set", "gain=0.2"]
    assert main([*common, "--time", "1"]) == 0
    assert Image.open("fade.png").getpixel((3, 1)) == (51, 51, 51, 255)
    assert main([*common, "--frames", "3", "--fps", "1"]) == 0
    assert Image.open("fade.gif").n_frames == 3
    assert main([*common, "-t", "10", "-o", "wide.npy"]) == 0
    assert np.load("wide.npy")[0, 0, 0] == 2
    assert main([*common, "--frames", "2", "-o", "fade.jpg"]) == 1
    assert main(["render", "fade.frag.glsl", "-o", "fade.png"]) == 1
    assert "'gain' is missing" in capsys.readouterr().err
    assert Image.open("fade.png").size == (4, 2)
    with pytest.raises(SystemExit, match="2"):
        main([*common, "--channel", "fade.png"])


@pytest.mark.parametrize(
    ("source", "expected"),
    [
        ("#version 330\n// #version 450\nout vec4 c; void main() { int set = 1; c = gl_FragCoord; }", [3.5, 1.5, 0, 1]),
        ("void main() { gl_FragColor = gl_TexCoord[0]; }", [0.875, 0.75, 0, 1]),
        (
            """#version 450
            layout(location = 0) in Block { vec2 uv; } block; layout(location = 0, component = 3) in float late;
            flat in int number; in float many[2]; out vec4 c;
            void main() { c = vec4(block.uv, late + number, many[1]); }""",
            [0.875, 0.25, 0.875, 0.875],
        ),
    ],
)
def test_any_float_input_gets_the_place(source, expected):
    assert rendered(source)[0, 3].tolist() == expected


def test_main_may_be_in_an_include(tmp_path):
    (tmp_path / "body.glsl").write_text("void main() { gl_FragColor = vec4(GREY); }")
    (tmp_path / "grey.frag").write_text('#define GREY 0.5\n#include "body.glsl"\n')
    assert rendered(tmp_path / "grey.frag")[0, 0].tolist() == [0.5] * 4


def test_a_toy_may_have_been_loaded_already():
    shader = nirshade.compile(toy("colour = vec4(iTime * GAIN);"), defines={"GAIN": 2.0})
    assert rendered(shader, time=3)[0, 0, 0] == 6
    with pytest.raises(nirshade.UsageError, match="compiled already"):
        rendered(shader, defines={"GAIN": 3.0})


def test_a_frame_of_a_gif_does_not_show_through_the_next():
    frames = (np.eye(2, dtype=np.uint8)[:, None, :, None] * np.full(4, 255, np.uint8)).view(nirshade.Picture)
    gif = Image.open(io.BytesIO(frames.encode("GIF")))
    gif.seek(1)
    assert np.asarray(gif.convert("RGBA"))[0, :, 3].tolist() == [0, 255]
    with pytest.raises(nirshade.UsageError, match=r"a picture is shaped .* not \(1, 2, 2\)"):
        frames[0, ..., :2].encode("PNG")

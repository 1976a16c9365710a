"""Files and arrays as people really have them, through every way in."""

import os
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from PIL import Image
from test_texture_binding import write_png

import nirshade
from nirshade.cli import glslc, main

SHADER = """#version 450
#include "tint.glsl" // COMMENT
layout(location = 0) out vec4 colour; /* COMMENT */
#define HALF(x) \\
    (x * 0.5)
void main() {
    colour = HALF(TINT); // COMMENT
}
"""
TINT = "// COMMENT\n#define TINT vec4(0.4, 0.8, 1.2, 2.0)\n"
TOY = "// COMMENT\nvoid mainImage(out vec4 c, vec2 p) {\n    c = vec4(0.2, 0.4, 0.6, 1.0);\n}\n"
SCRIPT = """# COMMENT
[vertex shader passthrough]
[fragment shader]
#version 450
layout(location = 0) out vec4 c;
void main() { c = vec4(0, 1, 0, 1); }
[test]
draw rect -1 -1 2 2
probe all rgba 0 1 0 1
"""
SPELLINGS = {
    "bom": lambda text: text.encode("utf-8-sig"),
    "crlf": lambda text: text.replace("\n", "\r\n").encode(),
    "cr": lambda text: text.replace("\n", "\r").encode(),
    "tabs": lambda text: text.replace("    ", "\t").replace(" 450", "\t450").encode(),
    "no final newline": lambda text: text.rstrip().encode(),
    "any script": lambda text: text.replace("COMMENT", "色 цвет لون 🎨 \u2028 \x85 \x0c x").encode(),
    "latin-1": lambda text: text.replace("COMMENT", "café\xa0\x85 é").encode("latin-1"),
    "gbk": lambda text: text.replace("COMMENT", "颜色").encode("gbk"),
}
LFS = b"version https://git-lfs.github.com/spec/v1\noid sha256:" + b"4d" * 32 + b"\nsize 12345\n"
MISTAKES = {
    "empty": b"",
    "Git LFS": LFS,
    "UTF-16": SHADER.encode("utf-16"),
    "UTF-16 text": SHADER.encode("utf-16-be"),
    "SPIR-V assembly": b"; SPIR-V\n; Version: 1.0\n    OpCapability Shader\n    OpMemoryModel Logical GLSL450\n",
    "HLSL": b"float4 main(float2 uv : TEXCOORD0) : SV_Target { return float4(uv, 0, 1); }\n",
    "is HLSL": b"// Doubles.\nRWStructuredBuffer<float> v;\n[numthreads(64, 1, 1)]\nvoid main() { v[0] *= 2; }\n",
    "this is HLSL": b"float4 main(float2 uv : TEXCOORD0) : COLOR { return 1; }\n",
    "WGSL": b"@fragment fn main() -> @location(0) vec4f { return vec4f(1); }\n",
}


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("plain.frag").write_text(SHADER)
    Path("tint.glsl").write_text(TINT)


def check_every_way_in(path):
    module = nirshade.load("plain.frag", target_env="vulkan1.0").to_spirv()
    assert nirshade.load(path).to_spirv() == nirshade.load(os.fsencode(path)).to_spirv() == module
    assert nirshade.compile(path.read_bytes(), language="glsl", file=path).to_spirv() == module
    assert nirshade.compile_many([path])[0].spirv == module
    assert nirshade.render(path, (1, 1)).tolist() == [[[51, 102, 153, 255]]]
    assert main(["check", str(path), "-Werror"]) == main(["compile", str(path), "-o", "ours"]) == 0
    assert glslc.main(["-O", str(path), "-o", "theirs"]) == 0
    assert Path("ours").read_bytes() == Path("theirs").read_bytes() == module
    assert main(["dump", "-g", str(path), "-o", "with lines.nir"]) == glslc.main(["-g", "-MD", str(path)]) == 0
    assert nirshade.load("with lines.nir").reflect() == nirshade.load("a.spv").reflect()


@pytest.mark.parametrize("spelling", SPELLINGS)
def test_any_spelling_gives_the_same(spelling):
    spell, shader = SPELLINGS[spelling], nirshade.load("plain.frag")
    os.mkdir("d")
    texts = {"s.frag": SHADER, "tint.glsl": TINT, "toy.glsl": TOY, "s.shader_test": SCRIPT}
    for name, text in (texts | {"s.nir": shader.to_nir(), "s.frag.ir": shader.to_glsl_ir()}).items():
        Path("d", name).write_bytes(spell(text))
    check_every_way_in(Path("d/s.frag"))
    assert nirshade.load("d/s.nir").to_spirv() == nirshade.load("d/s.frag.ir").to_spirv() == shader.to_spirv()
    assert nirshade.render("d/toy.glsl", (1, 1)).tolist() == [[[51, 102, 153, 255]]]
    assert nirshade.render(spell(TOY).decode(errors="replace"), (1, 1)).tolist() == [[[51, 102, 153, 255]]]
    assert main(["test", "d/s.shader_test"]) == 0


@pytest.mark.parametrize(
    "name",
    ["S.FRAG", "blur.frag.glsl", "Blur.Frag.GLSL", "a.vert.b.frag", "dégradé 色 #1 (it's $new).frag"]
    + [os.fsdecode(b"caf\xe9.frag")] * (sys.platform == "linux"),
)
def test_any_name_gives_the_same(name):
    Path(name).write_text(SHADER)
    check_every_way_in(Path(name))


def test_byte_swapped_spirv():
    module = nirshade.load("plain.frag").to_spirv()
    np.frombuffer(module, "u4").byteswap().tofile("BIG.SPV")
    assert nirshade.load("BIG.SPV").to_spirv() == nirshade.compile(module).to_spirv()


@pytest.mark.parametrize("cause", MISTAKES)
def test_a_file_of_another_kind_is_named(cause, capsys):
    for name in ("x.frag", "x.glsl", "x.spv", "x.nir", "x.frag.ir"):
        Path(name).write_bytes(MISTAKES[cause])
        assert cause in str(nirshade.compile_many([name])[0].error)
        for command in ["compile", "dump", "reflect", "run", "render", "check"]:
            assert main([command, name, *["-o", "out"] * (command == "compile")]) == 1
            assert cause in capsys.readouterr().err
    assert glslc.main(["x.frag"]) == 1
    assert cause in capsys.readouterr().err


@pytest.mark.parametrize("cause", ["Git LFS", "UTF-16", "HLSL"])
def test_an_include_of_another_kind_is_named(cause):
    Path("tint.glsl").write_bytes(MISTAKES[cause])
    with pytest.raises(nirshade.CompileError, match=f"^tint.glsl.*{cause}"):
        nirshade.load("plain.frag")


@pytest.mark.parametrize("cause", ["empty", "Git LFS"])
def test_data_that_is_not_there_is_named(cause, capsys):
    for name in ("x.png", "x.npy", "x.shader_test"):
        Path(name).write_bytes(MISTAKES[cause])
        assert main(["test", name] if "test" in name else ["render", "plain.frag", "-c", name]) == 1
        assert cause in capsys.readouterr().err


def test_the_wrong_function_is_named():
    module = nirshade.load("plain.frag").to_spirv()
    for source, options, message in [
        ("shaders/plain.frag", {}, "a file's name"),
        (Path("plain.frag"), {}, "`load` takes a path"),
        (SHADER.encode(), {}, "this is GLSL text"),
        (module, {"language": "glsl"}, "binary SPIR-V"),
        (module.decode("cp437").encode("utf-16"), {}, "converted to UTF-16"),
    ]:
        with pytest.raises(nirshade.Error, match=message):
            nirshade.compile(source, **options)


def test_glsl_that_mentions_hlsl_keeps_its_own_error():
    shared = "#version 450\n#ifdef HLSL\ncbuffer C : register(b0) {};\n#endif\n"
    for text in (shared, "// was cbuffer C : register(b0)\n", "const int COLOR = 1, y = true ? 0 : COLOR;"):
        with pytest.raises(nirshade.CompileError, match=r"^[^\n]*'x' is not declared"):
            nirshade.compile(text + "void main() { x; } // : SV_Target", stage="frag")


def test_spirv_that_carries_its_source_keeps_its_own_error():
    with pytest.raises(nirshade.CompileError, match="there is no vert"):
        nirshade.compile(nirshade.load("plain.frag").to_spirv(debug=True), stage="vert")


def test_a_long_blank_start_is_not_an_empty_file():
    with pytest.raises(nirshade.CompileError, match="'x' is not declared"):
        nirshade.compile(" " * 100_000 + "void main() { x; }", stage="frag")


def test_output_that_the_console_cannot_spell():
    Path("s.comp").write_text("#version 450\nvoid main() { int x = 1; } // 色", "utf-8")
    command = [sys.executable, "-m", "nirshade", "run", "s.comp", "--trace", "0"]
    done = subprocess.run(command, capture_output=True, env=os.environ | {"PYTHONIOENCODING": "cp1252"})
    assert (done.returncode, done.stderr) == (0, b"")


FETCH = """#version 450
uniform sampler2D t; layout(binding = 1) buffer B { vec4 seen; };
void main() { seen = texelFetch(t, ivec2(0), 0); }"""


@pytest.mark.parametrize("mode", ["P", "PA", "1", "L", "LA", "CMYK", "RGB"])
def test_a_pillow_image_gives_its_colours(mode):
    image, seen = Image.new("RGB", (2, 2), (204, 153, 255)).convert(mode), np.zeros(4, "f4")
    nirshade.compile(FETCH, stage="comp").dispatch(1, {"t": nirshade.Texture(image), "B": seen})
    assert np.rint(seen * 255).tolist() == list(image.convert("RGBA").getpixel((0, 0)))


def test_a_pillow_image_is_a_channel_as_its_file_is():
    image = Image.fromarray(np.array([[10], [200]], "u1"))
    toy = "void mainImage(out vec4 c, vec2 p) { c = texelFetch(iChannel0, ivec2(p), 0); }"
    assert nirshade.render(toy, (1, 2), channels=[image])[:, 0, 2].tolist() == [10, 200]


def test_the_commands_read_16_bit_and_big_endian_files():
    Path("fetch.comp").write_text(FETCH)
    Image.fromarray(np.array([[0x1234]], "u2")).save("deep.png")
    np.save("big.npy", np.asfortranarray(np.full((2, 2), 0x1234, ">u2")))
    for name in ("deep.png", "big.npy"):
        assert main(["run", "fetch.comp", "-i", f"t={name}", "--zeros", "B=float32:4", "-o", "B=seen.npy"]) == 0
        assert round(np.load("seen.npy")[0] * 0xFFFF) == 0x1234


def test_16_bit_colour_keeps_its_low_bytes_as_a_texture():
    Path("fetch.comp").write_text(FETCH)
    write_png(Path("deep.png"), 2, [258, 40001, 7])
    assert main(["run", "fetch.comp", "-i", "t=deep.png", "--zeros", "B=float32:4", "-o", "B=seen.npy"]) == 0
    assert np.rint(np.load("seen.npy") * 0xFFFF).tolist() == [258, 40001, 7, 0xFFFF]


def misaligned(array):
    odd = np.ndarray(array.shape, array.dtype, bytearray(array.nbytes + 1), 1)
    odd[...] = array
    return odd


LAYOUTS = {
    "fortran": np.asfortranarray,
    "strided": lambda array: np.repeat(array, 2, axis=0)[::2],
    "reversed": lambda array: array[::-1].copy()[::-1],
    "misaligned": misaligned,
    "big-endian": lambda array: array.astype(array.dtype.newbyteorder()),
    "wide": lambda array: array.astype(f"{array.dtype.kind}8") if array.dtype.names is None else array,
}
COMPUTE = """#version 450
struct Pair { float a; uint b; };
layout(binding = 0) buffer A { float read[]; }; layout(binding = 1) buffer B { vec4 written[]; };
layout(binding = 2) uniform U { vec4 block[2]; }; layout(binding = 3) buffer R { Pair records[]; };
layout(binding = 4, rgba32f) uniform image2D image; layout(binding = 5) uniform sampler2D sampled;
layout(binding = 6) uniform sampler2D mipped; uniform mat2 loose; layout(push_constant) uniform P { mat2 member; };
vec2 twice(vec2 x) { return 2 * x; }
void main() {
    written[0] = vec4(read[1], block[0].y, records[1].a + records[1].b, loose[0][1] + 8 * member[0][1]);
    written[1] = imageLoad(image, ivec2(1, 0)) + texelFetch(sampled, ivec2(1, 0), 0) + texelFetch(mipped, ivec2(0), 1);
}"""
VERTEX = """#version 450
layout(location = 0) in vec2 corner; layout(location = 1) in vec4 tint; layout(location = 0) out vec4 v;
void main() { gl_Position = vec4(corner, 0.5, 1); v = tint * corner.x; }"""
FRAGMENT = "#version 450\nlayout(location = 0) in vec4 v; layout(location = 0) out vec4 c; void main() { c = v; }"


def counting(*shape):
    return np.arange(np.prod(shape), dtype="f4").reshape(shape)


@pytest.fixture(scope="module")
def calls():
    """For each entry point: its arrays, and a function of them that gives the result."""
    compute, vertex = nirshade.compile(COMPUTE, stage="comp"), nirshade.compile(VERTEX, stage="vert")
    fragment = nirshade.compile(FRAGMENT, stage="frag")
    toy = "void mainImage(out vec4 c, vec2 p) { c = texelFetch(iChannel0, ivec2(p), 0); }"

    def dispatch(mipped, **arrays):
        compute.dispatch(1, arrays | {"mipped": nirshade.Texture(mipped, mipmaps=True)})
        return arrays["written"]

    def draw(corner, tint, indices, colour, depth):
        nirshade.draw(vertex, fragment, {0: corner}, {}, colour, depth, indices, instance_attributes={1: tint})
        return np.dstack([colour, depth])

    buffers = {"read": counting(2, 2), "written": counting(2, 4), "U": counting(2, 4)}
    buffers["records"] = np.array([(1, 2), (3, 4)], [("a", "f4"), ("b", "u4")])
    images = {name: counting(2, 4, 4) for name in ("image", "sampled", "mipped")}
    mesh = {"corner": np.array([(-1, -1), (1, -1), (-1, 1), (1, 1)], "f4"), "tint": counting(2, 4)}
    mesh["indices"] = np.array([(0, 1, 2), (2, 1, 3)], "u2")
    return [
        (buffers | images | {"loose": counting(2, 2), "member": counting(2, 2)}, dispatch),
        (mesh | {"colour": counting(2, 3, 4), "depth": counting(2, 3) / 4}, draw),
        ({"x": counting(3, 2)}, compute.function("twice")),
        (
            {"iChannel0": counting(2, 3, 4)},
            lambda iChannel0: nirshade.render(toy, (3, 2), channels=[iChannel0], dtype="f4"),
        ),
        ({"resolve": counting(2, 3, 4, 4)}, lambda resolve: nirshade.resolve(resolve)),
    ]


@pytest.mark.parametrize("layout", LAYOUTS)
def test_an_odd_array_works_or_is_refused_by_name(layout, calls):
    for arrays, call in calls:
        expected = call(**{name: array.copy() for name, array in arrays.items()})
        for name in arrays:
            given = {other: array.copy() for other, array in arrays.items()}
            try:
                result = call(**given | {name: LAYOUTS[layout](given[name])})
            except nirshade.UsageError as error:
                refusal = str(error)
            else:
                refusal = name
                assert np.array_equal(result, expected), name
            assert name in refusal


@pytest.mark.parametrize(
    ("shader", "options", "message"),
    [
        (TOY.encode(), {}, "not bytes"),
        (TOY, {"frames": 1 << 62}, "cannot make"),
        (TOY, {"channels": [[[1, 2], [3]]]}, "needs an array"),
        (TOY.replace("vec4(0.2,", "texture(iChannel0, p) * vec4(0.2,"), {"channels": [np.float32(1)]}, "iChannel0"),
    ],
)
def test_what_render_cannot_take_is_named(shader, options, message):
    with pytest.raises(nirshade.UsageError, match=message):
        nirshade.render(shader, (2, 2), **options)

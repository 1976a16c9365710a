"""What Texture and Sampler make of their arguments, and the cases that lavapipe cannot be asked about."""

import struct
import zlib

import numpy as np
import pytest
from PIL import Image
from support import RUNNABLE_ISAS, buffers, compute

import nirshade
from nirshade import Sampler, Texture
from nirshade.cli.arrays import read_array
from nirshade.cpu import compiler
from nirshade.cpu.abi import WRAPS


def sampling(call, declarations="uniform sampler2D tex;"):
    """Gives a function from points, which the call sees as `p`, and resources to results."""
    shader = compute(f"vec4 p = v[i]; v[i] = vec4({call});", f"{buffers('vec4 v')} layout(binding = 1) {declarations}")

    def run(points, isa="host", **resources):
        data = np.zeros((len(points), 4), "f4")
        data[:, : len(points[0])] = points
        shader.dispatch(len(data), {"v": data, **resources}, isa=isa)
        return data

    return run


def numbered_levels(shape, fixed=()):
    """Each level holds its own number."""
    count = max(shape).bit_length()
    return [np.full((*fixed, *[max(size >> level, 1) for size in shape], 1), level, "f4") for level in range(count)]


def from_srgb(x):
    return np.where(x <= 0.04045, x / 12.92, ((x + 0.055) / 1.055) ** 2.4)


def test_gradients_in_any_direction():
    steps = np.random.default_rng(0).normal(0, 0.1, (64, 4))
    lods = sampling("textureGrad(tex, vec2(0.5), p.xy, p.zw)")(steps, tex=Texture(numbered_levels((16, 64))))
    lengths = np.linalg.norm(steps.reshape(-1, 2, 2) * [64, 16], axis=2)
    np.testing.assert_allclose(lods[:, 0], np.log2(lengths.max(axis=1)).clip(0, 6), atol=2e-4)


def test_gradients_on_each_face_of_a_cube():
    directions, step = np.random.default_rng(0).normal(0, 1, (64, 3)), np.array([0.1, -0.2, 0.15])
    run = sampling("textureGrad(tex, p.xyz, vec3(0), vec3(0.1, -0.2, 0.15))", "uniform samplerCube tex;")
    here, near = (at / np.abs(at).max(axis=1, keepdims=True) for at in (directions, directions + step * 1e-6))
    expected = np.log2(np.linalg.norm(near - here, axis=1) * 1e6 * 32).clip(0, 6)
    np.testing.assert_allclose(run(directions, tex=Texture(numbered_levels((64, 64), [6])))[:, 0], expected, atol=1e-3)


def test_without_derivatives_the_level_is_0():
    assert sampling("texture(tex, p.xy)")([[0.1, 0.2], [9, 7]], tex=Texture(numbered_levels((4, 4))))[:, 0].max() == 0


@pytest.mark.parametrize("wrap", ["mirrored_repeat", "clamp_to_edge"])
def test_a_rectangle_counts_in_texels(wrap):
    random = np.random.default_rng(0)
    points, texture = random.uniform(-9, 9, (64, 2)), Texture(random.random((3, 5, 1), "f4"), wrap=wrap)
    call = "textureOffset(tex, {0}, ivec2(1, -2)).x, textureProj(tex, vec3({0} * 2, 2)).x, textureGather(tex, {0}).yz"
    shader = nirshade.compile(
        f"""#version 450
        layout(local_size_x = 64) in; buffer Data {{ vec4 v[]; }}; uniform sampler2DRect tex;
        void main() {{ uint i = gl_LocalInvocationIndex; v[i] = vec4({call.format("v[i].xy")}); }}""",
        stage="comp",
    )
    data = np.hstack([points, points]).astype("f4")
    shader.dispatch(1, {"v": data, "tex": texture})
    np.testing.assert_allclose(data, sampling(call.format("p.xy"))(points / [5, 3], tex=texture), atol=1e-5)


def test_the_elements_of_arrays_may_differ():
    declarations = "uniform texture2D maps[]; layout(binding = 2) uniform sampler how[2];"
    run = sampling("textureLod(sampler2D(maps[nonuniformEXT(int(p.x))], how[int(p.y)]), vec2(0.6), 1.25)", declarations)
    maps = [Texture(numbered_levels((8, 8))), np.array([[0, 255]], "u1"), Texture(numbered_levels((2, 2)), lod_bias=-1)]
    maps.append(Texture(np.array([[[1, 2], [3, 4]]], "f2"), "nearest", swizzle="grrr"))
    points = [[index, sampler] for sampler in (0, 1) for index in range(5)]
    np.testing.assert_allclose(run(points, maps=maps)[:5, 0], [1.25, 0.7, 0.25, 4, 0], rtol=1e-6)
    given = run(points, maps=maps, how=[Sampler("nearest"), Sampler(max_lod=0.5)])
    np.testing.assert_allclose(given[:, 0], [1, 1, 1, 4, 0, 0.5, 0.7, 0.5, 3.4, 0], rtol=1e-6)


def test_numbers_and_pixels_change_without_compiling(monkeypatch):
    run, levels = sampling("textureLod(tex, p.xy, 1)"), numbered_levels((8, 8))
    run([[0, 0]], tex=Texture(levels, "nearest", "clamp_to_border", lod_bias=0.1))
    monkeypatch.setattr(compiler, "generate", None)
    texture = Texture(levels, "nearest", "clamp_to_border", min_lod=2, border=(7, 0, 0, 0))
    levels[2][:] = 5
    assert run([[0.5, 0.5], [2, 2]], tex=texture)[:, 0].tolist() == [5, 7]


def test_a_shader_can_write_one_level_from_another():
    declarations = "layout(binding = 0) uniform sampler2D tex; layout(binding = 1, r32f) uniform image2D smaller;"
    levels = [np.array([[1, 2], [3, 6]], "f4"), np.zeros((1, 1), "f4")]
    shader = compute("imageStore(smaller, ivec2(0), textureLod(tex, vec2(0.5), 0));", declarations)
    shader.dispatch(1, {"tex": Texture(levels), "smaller": levels[1]})
    assert levels[1] == 3


def test_an_infinite_texel_does_not_reach_the_lanes_at_another_level():
    levels = [np.full((2, 2), np.inf, "f4"), np.ones((1, 1), "f4")]
    lods = [[0, 0, 0], [0, 0, 1]] * 8
    assert sampling("textureLod(tex, p.xy, p.z)")(lods, tex=Texture(levels, "nearest"))[:2, 0].tolist() == [np.inf, 1]


@pytest.mark.parametrize(
    ("type", "shape", "wrap"),
    [("2D", (3, 5), wrap) for wrap in WRAPS] + [("3D", (2, 1, 3), "repeat"), ("CubeArray", (2, 6, 3, 3), "repeat")],
)
def test_wild_coordinates_stay_inside_the_texture(type, shape, wrap):
    """The texels are 0, and all around them is 1. A weight can be NaN, so gathers are checked too."""
    random, size = np.random.default_rng(0), np.prod(shape) * 4
    surroundings = np.full((3, size), 255, "u1")
    surroundings[1] = 0
    points = random.choice([np.nan, np.inf, -np.inf, 3e38, -3e38, -1e-30, 2e9, -4e8, 1, 0, 0.5], (512, 4))
    at = {"2D": "p.xy", "3D": "p.xyz"}.get(type, "p")
    gather = {"2D": "+ textureGatherOffset(tex, p.xy, ivec2(p.zw))", "3D": ""}.get(type, "+ textureGather(tex, p)")
    run = sampling(f"max(textureLod(tex, {at}, p.w), 0) {gather}", f"uniform sampler{type} tex;")
    first = surroundings[1].reshape(*shape, 4)
    isa = RUNNABLE_ISAS[WRAPS.index(wrap) % len(RUNNABLE_ISAS)]
    assert not run(points, isa, tex=Texture(first, wrap=wrap, mipmaps=True)).any()


def test_every_srgb_value_decodes_and_encodes():
    declarations = (
        "layout(binding = 1, rgba8) uniform image2D source; layout(binding = 2) writeonly uniform image2D copy;"
    )
    body = "v[i] = imageLoad(source, ivec2(i, 0)); imageStore(copy, ivec2(i, 0), v[i]);"
    ramp, light = np.arange(256, dtype="u1").repeat(4).reshape(1, 256, 4), np.zeros((256, 4), "f4")
    copy = np.zeros_like(ramp)
    resources = {"v": light, "source": Texture(ramp, srgb=True), "copy": Texture(copy, srgb=True)}
    compute(body, buffers("vec4 v") + declarations).dispatch(256, resources)
    np.testing.assert_allclose(light[:, 0], from_srgb(np.arange(256) / 255), rtol=1e-4)
    assert light[:, 3].tolist() == (np.arange(256, dtype="f4") / 255).tolist()
    assert (light[255] == 1).all()
    assert (copy == ramp).all()


def test_built_levels():
    pixels = np.random.default_rng(0).random((5, 7, 11), "f4")
    for type, sizes in (("3D", [2, 1, 1]), ("2DArray", [2, 1, 5])):
        run = sampling("textureSize(tex, 2), texelFetch(tex, ivec3(0), 3).x", f"uniform sampler{type} tex;")
        mean = pixels.mean() if type == "3D" else pixels[0].mean()
        np.testing.assert_allclose(run([[0]], tex=Texture(pixels, mipmaps=True))[0], [*sizes, mean], rtol=1e-5)
    stripes = np.array([[[0] * 4, [255] * 4]], "u1")
    assert Texture(stripes, srgb=True, mipmaps=True).levels_along((0, 1))[1].tolist() == [[[188, 188, 188, 128]]]


def write_png(path, color_type, samples):
    """One pixel of 16-bit samples, which Pillow cannot write."""
    header, row = struct.pack(">2I5B", 1, 1, 16, color_type, 0, 0, 0), struct.pack(f">x{len(samples)}H", *samples)
    chunks = [b"IHDR" + header, b"IDAT" + zlib.compress(row), b"IEND"]
    framed = [struct.pack(">I", len(chunk) - 4) + chunk + struct.pack(">I", zlib.crc32(chunk)) for chunk in chunks]
    path.write_bytes(b"\x89PNG\r\n\x1a\n" + b"".join(framed))


@pytest.mark.parametrize(
    ("color_type", "samples", "expected"),
    [
        (0, [40001], [40001, 40001, 40001, 65535]),
        (4, [40001, 515], [40001, 40001, 40001, 515]),
        (2, [258, 40001, 7], [258, 40001, 7, 65535]),
        (6, [258, 40001, 7, 515], [258, 40001, 7, 515]),
    ],
)
def test_16_bit_files(color_type, samples, expected, tmp_path):
    write_png(tmp_path / "deep.png", color_type, samples)
    (pixels,) = Texture(tmp_path / "deep.png").levels
    assert (pixels.dtype, pixels.tolist()) == (np.uint16, [[expected]])
    assert read_array(str(tmp_path / "deep.png")).tolist() == (pixels >> 8 * bool(color_type)).tolist()


@pytest.mark.parametrize(
    ("name", "mode", "color", "options", "expected"),
    [
        ("a.png", "P", (10, 20, 30), {"transparency": 0}, [10, 20, 30, 0]),
        ("a.png", "1", 1, {}, [255, 255, 255, 255]),
        ("a.png", "L", 77, {}, [77, 77, 77, 255]),
        ("a.png", "LA", (77, 9), {}, [77, 77, 77, 9]),
        ("a.tiff", "CMYK", (255, 0, 55, 0), {}, [0, 255, 200, 255]),
        ("a.tiff", "F", 2.5, {}, [2.5, 2.5, 2.5, 1]),
        ("a.pgm", "I", 40001, {}, [40001, 40001, 40001, 65535]),
    ],
)
def test_other_files(name, mode, color, options, expected, tmp_path):
    Image.new(mode, (1, 1), color).save(tmp_path / name, **options)
    assert Texture(str(tmp_path / name)).levels[0].tolist() == [[expected]]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"pixels": __file__}, "cannot be read as a picture"),
        ({"mag_filter": "none"}, "mag_filter must be one of nearest, linear, not 'none'"),
        ({"compare": "lequal"}, "compare must be one of never"),
        ({"wrap": 3}, "wrap must be one of"),
        ({"border": (1, 1, 1)}, "border must be 4 numbers"),
        ({"lod_bias": np.nan}, "must be 3 numbers"),
        ({"min_lod": 2, "max_lod": 1}, "is above max_lod"),
        ({"swizzle": "rxgb"}, "swizzle must be four of"),
        ({"pixels": numbered_levels((2, 2)), "mipmaps": True}, "from one array"),
        ({"srgb": True}, "sRGB texture, which needs uint8"),
    ],
)
def test_wrong_arguments(options, message):
    with pytest.raises(nirshade.UsageError, match=message):
        sampling("texture(tex, p.xy)")([[0]], tex=Texture(**{"pixels": np.zeros((2, 2), "f4"), **options}))

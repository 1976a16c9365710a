"""Each texture operation on each dimension, beside lavapipe, from GLSL and from glslang's SPIR-V."""

import re

import numpy as np
import pytest
from references import glslc, vulkan
from support import RUNNABLE_ISAS
from texture_calls import FLOAT_TYPES, INPUTS, assert_agree, calls, random_points, random_texture
from vulkan_device import for_nirshade
from vulkan_images import Sampled

import nirshade
from nirshade.cpu.abi import COMPARISONS, WRAPS

POINTS = 256


def source_of(expressions, textures):
    """Calls each expression on each texture."""
    declarations = [f"layout(binding = {2 + i}) uniform {type} tex{i};" for i, type in enumerate(textures)]
    each = [re.sub(r"\btex\b", f"tex{i}", call) for i in range(len(textures)) for call in expressions]
    return (
        f"""#version 460
        layout(local_size_x = 64) in;
        layout(binding = 0) readonly buffer Points {{ vec4 points[][2]; }};
        layout(binding = 1) buffer Results {{ vec4 results[][{POINTS}]; }};
        {" ".join(declarations)}
        void main() {{
            uint i = gl_GlobalInvocationID.x; vec4 a = points[i][0], b = points[i][1]; {INPUTS}
            {" ".join(f"results[{row}][i] = vec4({call});" for row, call in enumerate(each))}
        }}""",
        each,
    )


def compare(expressions, textures, tolerance=1e-4, from_glsl=False, isa="host", points=None):
    source, labels = source_of(expressions, [f"{texture.prefix}sampler{texture.dim}" for texture in textures])
    points = random_points(np.random.default_rng(1), POINTS) if points is None else points
    resources = [points, np.zeros((len(labels), POINTS, 4), "f4"), *textures]
    expected = vulkan().run(glslc(source), [POINTS // 64], resources)[1]
    for shader in [nirshade.compile(glslc(source)), nirshade.compile(source, stage="comp")][: 1 + from_glsl]:
        resources[1][:] = 0
        shader.dispatch(POINTS // 64, for_nirshade(resources), isa=isa)
        assert_agree(resources[1], expected, labels, tolerance)


@pytest.fixture
def random():
    return np.random.default_rng(0)


@pytest.mark.parametrize("type", FLOAT_TYPES)
def test_every_operation(type, random):
    compare(calls(type), [random_texture(random, type)], from_glsl=True)


@pytest.mark.parametrize("dim", ["1DArray", "2D", "Cube"])
def test_every_operation_on_integers(dim, random):
    type, dtype = (f"isampler{dim}", "i2") if "Array" in dim else (f"usampler{dim}", "u4")
    expressions = [call for call in calls(type) if "Proj" not in call and not ("Gather" in call and "Cube" in dim)]
    compare(expressions, [random_texture(random, type, dtype, 2, filter="nearest", wrap="clamp_to_edge")], 0)


@pytest.mark.parametrize(
    ("type", "shape", "coord", "size"),
    [
        ("samplerBuffer", (9, 4), "int(b.w * 9)", "textureSize(tex), 0, 0, 0"),
        (
            "sampler2DMS",
            (3, 5, 4, 4),
            "ivec2(fract(p) * vec3(5, 3, 1)), i % 4",
            "textureSize(tex), 0, textureSamples(tex)",
        ),
        (
            "isampler2DMSArray",
            (2, 3, 5, 4, 2),
            "ivec3(fract(p) * vec3(5, 3, 2)), level",
            "textureSize(tex), textureSamples(tex)",
        ),
    ],
)
def test_buffer_and_multisample_textures(type, shape, coord, size, random):
    texture = Sampled(type, random.integers(-100, 100, shape, "i1"))
    compare([f"texelFetch(tex, {coord.replace('i %', 'int(i) %')})", f"vec4({size})"], [texture], from_glsl=True)


@pytest.mark.parametrize("filter", ["nearest", "linear"])
@pytest.mark.parametrize("wrap", WRAPS)
def test_wrapping(wrap, filter, random):
    """The sizes are odd, and each axis takes its turn. Texels of one word have their own way to be loaded."""
    options = {"filter": filter, "border": (0.25, -1, 3, 0.5)}
    textures = [
        Sampled("sampler2D", random.random(shape, "f4"), wrap=wraps, **options)
        for wraps, shape in (([wrap, "clamp_to_edge"], (5, 3, 1)), (["repeat", wrap], (5, 3, 2)), (wrap, (3, 1, 1)))
    ]
    expressions = ["textureLod(tex, p.xy, 0)", "textureLodOffset(tex, p.xy, 0, ivec2(-8, 7))"]
    expressions += ["textureGather(tex, p.xy, 1)"] * (filter == "linear")
    compare(expressions, textures, isa=RUNNABLE_ISAS[WRAPS.index(wrap) % len(RUNNABLE_ISAS)])


@pytest.mark.parametrize(
    ("dtype", "channels", "options"),
    [
        ("u1", 4, {}),
        ("u1", 4, {"srgb": True, "swizzle": "bgra"}),
        ("u1", 1, {"swizzle": "1r0a"}),
        ("i1", 4, {"filter": "nearest"}),
        ("u2", 2, {}),
        ("f2", 4, {"swizzle": "arrg"}),
    ],
)
def test_formats_and_swizzles(dtype, channels, options, random):
    wrap = ["repeat", "clamp_to_border"]
    texture = random_texture(random, "sampler2D", dtype, channels, wrap=wrap, border=(0.2, 2, -3, 0.6), **options)
    expressions = ["textureLod(tex, p.xy, lod)", "textureGather(tex, p.xy, 1)", "texelFetch(tex, ivec2(level), 1)"]
    compare(expressions, [texture], 0.012)  # lavapipe's weights have 8 bits


@pytest.mark.parametrize("isa", RUNNABLE_ISAS)
def test_lanes_that_all_stay_clear_of_the_edges(isa, random):
    """They take the quick way to their texels: scattered, side by side, or all the same."""
    points = random_points(random, POINTS)
    points[:, :3] = random.uniform(0.26, 0.74, (POINTS, 3))
    places = ["p", "vec3((i % 64 + 1.3) / 128, 0.4, 0.6)", "vec3(0.3)"]
    textures = [
        Sampled("sampler3D", random.integers(0, 120, (2, 3, 128, channels)).astype(dtype))
        for dtype, channels in (("f4", 1), ("f2", 1), ("i1", 1))
    ]
    compare([f"textureLod(tex, {place}, 0)" for place in places], textures, 1e-3, isa=isa, points=points)


def test_level_of_detail(random):
    samplers = [
        {"min_filter": "nearest"},
        {"mag_filter": "nearest", "mip_filter": "nearest"},
        {"mip_filter": "none", "mag_filter": "nearest"},
        {"lod_bias": -0.75, "max_lod": 1.6},
        {"min_lod": 0.3, "filter": "nearest", "min_filter": "linear"},
    ]
    compare(["textureLod(tex, p.xy, lod)"], [random_texture(random, "sampler2D", **options) for options in samplers])


def test_comparisons(random):
    """The depths and the references are often equal. Under UNORM the reference is clamped."""
    points = random_points(random, POINTS)
    points[:, 5] = random.choice([-1, 0, 0.5, 1, 2], POINTS)
    depths = random.integers(0, 2, (4, 4, 1))
    textures = [
        Sampled("sampler2DShadow", pixels, compare=name, wrap=["repeat", "clamp_to_border"], border=(1, 0, 0, 0))
        for name, pixels in zip(COMPARISONS, [depths.astype("f4"), (depths * 65535).astype("u2")] * 4, strict=True)
    ]
    compare(["textureLod(tex, vec3(p.xy, ref), 0)"], textures, points=points)


@pytest.mark.parametrize("size", [1, 2, 5])
def test_cube_edges_and_corners(size, random):
    points = random_points(random, POINTS)
    points[:, :3] = random.choice([-1, 1], (POINTS, 3)) * random.uniform(0.7, 1, (POINTS, 3))
    points[np.arange(0, POINTS, 2), random.integers(0, 3, POINTS // 2)] *= random.random(POINTS // 2)
    texture = Sampled("samplerCube", random.random((6, size, size, size % 4), "f4"), wrap="clamp_to_border")
    compare(["textureLod(tex, p, 0)", "textureGather(tex, p)"], [texture], points=points)

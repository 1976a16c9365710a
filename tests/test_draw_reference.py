"""Random primitives, drawn beside lavapipe."""

import numpy as np
import pytest
from beside_lavapipe import blank, compare, draw_both, random_vertices, shaders

import nirshade
from nirshade import Blend

MODES = shaders(
    "c0 = v0; c1 = v1; c2 = v2; c3 = vec4(gl_FragCoord.xy / 64, gl_FragCoord.z, gl_FrontFacing ? gl_FragCoord.w : 0);",
    ("", "noperspective", "flat"),
    vertex="gl_PointSize = 1; gl_Position.x += gl_InstanceIndex * position.w / 8;",
    targets=4,
)
PLAIN = shaders("c0 = v0;")


@pytest.fixture
def random():
    return np.random.default_rng(0)


def four_targets():
    return [blank(4) for _ in range(4)]


@pytest.mark.parametrize(
    "state",
    [
        {"from_glsl": True},
        {"cull": "back", "instances": 2},
        {"cull": "front", "front_face": "cw", "topology": "triangle_strip"},
        {"topology": "triangle_fan", "scissor": (5, 3, 30, 22)},
        {"viewport": (8, 40, 24, -40, 0.9, 0.2), "cull": "back", "share": 0.002},
    ],
    ids=str,
)
def test_triangles(state, random):
    compare(MODES, random_vertices(random, 36), four_targets(), blank(fill=1), **state)


def test_the_top_left_rule(random):
    """Every vertex is at the centre of a pixel, and each triangle adds its own colour."""
    position, value = random_vertices(random, 150, ws=[1])
    position[:, :2] = (random.integers(-4, 4, (150, 2)) * 4 + 0.5) / [24, 20]
    compare(PLAIN, [position, value], [blank(4)], blend=Blend("one", "one"))


@pytest.mark.parametrize("topology", ["triangles", "triangle_strip", "triangle_fan", "line_strip"])
def test_indices(topology, random):
    indices, restarts = random.integers(0, 20, 45).astype("u4"), topology != "triangles"
    indices[[7, 8, 10, 20, 24]] = 0xFFFFFFFF if restarts else 3
    state = {"topology": topology, "indices": indices, "primitive_restart": restarts, "cull": "back"}
    if "line" in topology:
        state |= {"share": 0.03, "tolerance": 0.05}
    compare(MODES, random_vertices(random, 20), four_targets(), **state)


@pytest.mark.parametrize("depth_clamp", [False, True])
@pytest.mark.parametrize("seed", range(2))
def test_clipping(seed, depth_clamp):
    """Some vertices are behind the eye. Lavapipe rounds those that clipping makes, which can move an edge a little."""
    random = np.random.default_rng(seed)
    attributes = random_vertices(random, 24, 2.5, (-0.5, 1.5), (0.5, 1, 1, 2, 3, -1))
    sources = shaders("c0 = v0; c1 = v1;", ("", "flat"), targets=2)
    compare(sources, attributes, [blank(4), blank(4)], blank(fill=1), depth_clamp=depth_clamp, share=0.003)


def test_noperspective_inputs_stay_linear_when_clipped(random):
    """Lavapipe's do not, so this has its own reference."""
    body, vertex = "c0 = vec4((v0.xy + 1) * vec2(24, 20) - gl_FragCoord.xy, 0, 1);", "v0 = position / position.w;"
    attributes = random_vertices(random, 24, 3, (-0.5, 1.5))
    _, ((errors,),) = draw_both(shaders(body, ["noperspective"], vertex=vertex), attributes, [blank(4)])
    assert errors[..., 3].mean() > 0.5
    assert np.abs(errors[..., :2]).max() < 1e-3


@pytest.mark.parametrize("depth_clamp", [False, True])
def test_depth_clamp_comes_after_the_shader(depth_clamp, random):
    sources, viewport = shaders("c0 = gl_FragCoord; gl_FragDepth = v0.x;"), (0, 0, 48, 40, 0.6, 0.3)
    attributes = random_vertices(random, 24, 1, (-1, 2))
    compare(sources, attributes, [blank(4)], blank(fill=1), depth_clamp=depth_clamp, viewport=viewport, share=0.003)


def test_clip_and_cull_distances(random):
    distances = (
        "gl_ClipDistance[0] = value.x - 0.3; gl_ClipDistance[1] = position.y; gl_CullDistance[0] = value.z - 0.7;"
    )
    compare(shaders("c0 = v0;", vertex=distances), random_vertices(random, 60), [blank(4)], share=0.002)


@pytest.mark.parametrize("width", [1, 3])
def test_lines(width, random):
    """Vulkan lets lines differ a little, in their ends and in where they take their values."""
    state = {"topology": "lines", "line_width": width, "share": 0.02, "tolerance": 0.05}
    compare(MODES, random_vertices(random, 24, 1.2, (-0.1, 1.1), [1]), four_targets(), **state)


def test_points(random):
    sources = shaders("c0 = vec4(v0.xy, gl_PointCoord);", vertex="gl_PointSize = 1 + floor(value.w * 12) / 2;")
    compare(
        sources,
        random_vertices(random, 80, 1, (-0.1, 1.1)),
        [blank(4)],
        blank(fill=1),
        topology="points",
        tolerance=0.005,
    )


@pytest.mark.parametrize(
    ("test", "dtype", "writes"),
    [
        ("greater", "f4", True),
        ("less_or_equal", "u2", True),
        ("not_equal", "f4", False),
        ("greater_or_equal", "u2", False),
    ],
)
def test_depth(test, dtype, writes, random):
    depth = (random.integers(0, 4, blank().shape) * (0.25 if dtype == "f4" else 16383)).astype(dtype)
    compare(PLAIN, random_vertices(random, 36), [blank(4)], depth, depth_test=test, depth_write=writes)


@pytest.mark.parametrize(
    "body",
    [
        "if (v0.x < 0.4) discard; c0 = v0; gl_FragDepth = v0.y * 1.5 - 0.25;",
        "if (v0.x < 0.4) demote; c0 = vec4(dFdxFine(v0.x), dFdyFine(v0.y), fwidthFine(v0.z), 1);",
    ],
    ids=["discard", "demote"],
)
def test_killed_fragments(body, random):
    sources = shaders(body, declarations="#extension GL_EXT_demote_to_helper_invocation : require")
    compare(sources, random_vertices(random, 24), [blank(4)], blank(fill=1))


def test_blending(random):
    """Each target has its own format, equation and mask. Lavapipe rounds 8-bit products, so few layers overlap."""
    blends = [
        Blend("src_alpha", "one_minus_src_alpha"),
        Blend("dst_color", "constant_alpha", "reverse_subtract", "one_minus_dst_alpha", "src_color", "add"),
        Blend("src_alpha_saturate", "one_minus_constant_color", "subtract", op_alpha="max"),
        Blend("one", "one", "min"),
        Blend("one_minus_src_color", "dst_alpha"),
        None,
    ]
    pixels = random.random(blank(4).shape, "f4")
    color = [
        nirshade.Texture((pixels * 255).astype("u1"), srgb=True),
        pixels,
        (pixels * 65535).astype("u2"),
        (pixels * 255).astype("u1"),
        pixels[..., :2].copy(),
        pixels.astype("f2"),
    ]
    sources = shaders("c0 = c1 = c2 = c3 = c4 = c5 = v0 * 1.4 - 0.2;", targets=6)
    state = {"blend": blends, "blend_constant": (0.2, 0.4, 0.6, 0.8), "color_mask": ["rgba"] * 3 + ["rba", "rgba", "g"]}
    compare(sources, random_vertices(random, 12), color, **state)


def test_dual_source_blending(random):
    sources = shaders("c0 = v0; second = v0.wzyx;", declarations="layout(location = 0, index = 1) out vec4 second;")
    compare(sources, random_vertices(random, 24), [blank(4)], blend=Blend("src1_color", "one_minus_src1_alpha"))

"""Drawing at 4 samples, beside lavapipe, from GLSL and from glslang's SPIR-V."""

import numpy as np
import pytest
from beside_lavapipe import assert_same_pictures, assignments, blank, compare, random_vertices, shaders

import nirshade

# What each target gets, the qualifiers of the inputs, and what else the shader does.
CASES = {
    "by pixel": (
        [
            "v0",
            "vec4(gl_SampleMaskIn[0], gl_FragCoord.xyz)",
            "interpolateAtSample(v1, int(gl_FragCoord.x) % 4)",
            "vec4(interpolateAtOffset(v0.xy, vec2(0.25, -0.375)), interpolateAtOffset(v1, vec2(0)).zw)",
        ],
        ["", "centroid"],
        "",
    ),
    "by sample": (
        ["v0", "v1", "vec4(gl_SampleID, gl_SampleMaskIn[0], gl_SamplePosition)", "gl_FragCoord.xyzz"],
        ["sample", "noperspective sample"],
        "",
    ),
    "mask and depth by pixel": (["v0"], [""], "gl_SampleMask[0] = int(gl_FragCoord.x) ^ 5; gl_FragDepth = v0.y;"),
    "mask, depth and discard by sample": (
        ["v0"],
        ["sample"],
        "if (v0.x < 0.4) discard; gl_SampleMask[0] = int(gl_FragCoord.x); gl_FragDepth = v0.y;",
    ),
}


@pytest.fixture
def random():
    return np.random.default_rng(0)


@pytest.mark.parametrize("name", CASES)
def test_fragment_shaders(name, random):
    colors, qualifiers, rest = CASES[name]
    sources = shaders(rest + assignments(colors), qualifiers, targets=len(colors))
    compare(sources, random_vertices(random, 24), [blank(4, 4) for _ in colors], blank(4, fill=1), from_glsl=True)


@pytest.mark.parametrize(
    "state",
    [
        {"blend": nirshade.Blend("src_alpha", "one_minus_src_alpha"), "cull": "back"},
        {"topology": "points", "tolerance": 0.005},
        {"topology": "lines", "line_width": 2, "tolerance": 0.05, "share": 0.01},
    ],
    ids=str,
)
def test_state(state, random):
    sources = shaders("c0 = v0;", vertex="gl_PointSize = 1 + floor(value.w * 12) / 2;")
    compare(sources, random_vertices(random, 24), [blank(4, 4)], **state)


def test_centroids(random):
    """In a pixel that is partly covered, any covered sample will do."""
    body = """c0 = gl_SampleMaskIn[0] == 15 ? vec4(v0.xy, interpolateAtCentroid(v1).zw) : vec4(0);
        for (int s = 0; s < 4; s++) if ((gl_SampleMaskIn[0] >> s & 1) != 0)
            c0 += vec4(distance(v0, interpolateAtSample(v1, s)) + distance(v0, interpolateAtCentroid(v1)) < 1e-5);"""
    compare(shaders(body, ["centroid", ""]), random_vertices(random, 24), [blank(4, 4)], from_glsl=True)


def test_sample_shading(random):
    sources = shaders("c0 = vec4(gl_SampleMaskIn[0], gl_FragCoord.xyz);")
    compare(sources, random_vertices(random, 24), [blank(4, 4)], sample_shading=True)


def test_alpha_to_coverage(random):
    """Which samples a fraction covers is left open, so only the two ends are compared."""
    sources = shaders("c0 = vec4(v0.xyz, v0.w > 0.5);")
    compare(sources, random_vertices(random, 24), [blank(4, 4)], blank(4, fill=1), alpha_to_coverage=True)


@pytest.mark.parametrize("dtype", ["u1", "f4"])
def test_resolve(dtype, random):
    reference, (ours,) = compare(shaders("c0 = v0;"), random_vertices(random, 24), [blank(4, 4, dtype=dtype)])
    assert_same_pictures([nirshade.resolve(ours)], [reference.resolved()])

"""The texture operations that only a fragment shader has, beside lavapipe, from GLSL and from glslang's SPIR-V."""

import numpy as np
import pytest
from beside_lavapipe import HEIGHT, WIDTH, assignments, blank, compare, draw_both, random_vertices, shaders
from texture_calls import FLOAT_TYPES, assert_agree, calls, random_texture
from vulkan_images import InputAttachment

SCREEN = np.array([[-1, -1, 0, 1], [3, -1, 0, 1], [-1, 3, 0, 1]], "f4")
# Each band of 8 rows has its own scale. Lavapipe's logarithm is rough, but exact at these powers of two.
INPUTS = """vec2 at = gl_FragCoord.xy; float band = floor(at.y / 8);
    vec3 p = vec3(at * vec2(1, 0.3), 0.1 * at.y) * exp2(band - 5) + vec3(-0.71, 0.13, 0.37);
    float q = 2, layer = band - 0.8, ref = fract(at.x * 0.13), lod = floor(at.x / 8) * 0.7 - 1.6;"""
# Over five faces, with gradients of all sizes.
DIRECTIONS = "p = vec3((at - vec2(24.2, 20.1)) * vec2(0.3, 0.2), band < 2 ? 1.3 : -0.9);"


@pytest.fixture
def random():
    return np.random.default_rng(0)


@pytest.mark.parametrize("type", FLOAT_TYPES)
def test_implicit_level_of_detail(type, random):
    place = "p." + "xyz"[: 3 if "Cube" in type else int(type[7])]
    expressions = [*calls(type, is_implicit=True), f"textureQueryLod(tex, {place}).xyxy"]
    body = INPUTS + DIRECTIONS * ("Cube" in type) + assignments(expressions)
    sources = shaders(body, declarations=f"layout(binding = 0) uniform {type} tex;", targets=len(expressions))
    color, texture = [blank(4) for _ in expressions], random_texture(random, type)
    reference, results = draw_both(sources, [SCREEN, SCREEN], color, resources=[texture], from_glsl=True)
    for ours in results:
        assert_agree(ours, reference.results(), expressions, 0.05 if "Cube" in type else 1e-3)


@pytest.mark.parametrize(
    "options",
    [
        {"lod_bias": 0.6, "min_lod": 0.25, "max_lod": 2.3},
        {"mip_filter": "nearest", "mag_filter": "nearest", "lod_bias": 0.35},
        {"min_filter": "nearest", "levels": 1, "lod_bias": -0.2},
    ],
    ids=str,
)
def test_sampler_state(options, random):
    body = "c0 = texture(tex, p.xy, lod); c1 = textureClampARB(tex, p.xy, lod); c2 = textureQueryLod(tex, p.xy).xyxy;"
    declarations = "#extension GL_ARB_sparse_texture_clamp : require\nlayout(binding = 0) uniform sampler2D tex;"
    sources, texture = (
        shaders(INPUTS + body, (), declarations, targets=3),
        random_texture(random, "sampler2D", **options),
    )
    compare(sources, [SCREEN, SCREEN], [blank(4) for _ in range(3)], resources=[texture])


def test_helpers_give_the_level_of_detail_at_the_edges_of_triangles(random):
    sources = shaders("c0 = texture(tex, v0.xy * 6);", declarations="layout(binding = 0) uniform sampler2D tex;")
    compare(
        sources,
        random_vertices(random, 24),
        [blank(4)],
        resources=[random_texture(random, "sampler2D")],
        tolerance=0.05,
    )


@pytest.mark.parametrize(("suffix", "samples", "sample"), [("", (), ""), ("MS", (4,), ", 3 - gl_SampleID")])
def test_input_attachments(suffix, samples, sample, random):
    declarations = f"layout(binding = 0, input_attachment_index = 0) uniform subpassInput{suffix} earlier;"
    sources = shaders(f"c0 = subpassLoad(earlier{sample});", declarations=declarations)
    earlier = InputAttachment(random.integers(0, 256, (HEIGHT, WIDTH, *samples, 4), "u1"), dim=f"2D{suffix}")
    compare(sources, random_vertices(random, 12), [blank(*samples, 4)], resources=[earlier], from_glsl=True)

"""The rasteriser's rules, and what draw makes of its arguments. test_draw_lavapipe.py compares whole pictures."""

import functools
import gc
import weakref

import numpy as np
import pytest
from support import every_isa, uints

import nirshade
from nirshade.graphics import batch

WHOLE = np.array([(-1, -1), (3, -1), (-1, 3)], np.float32)


@functools.cache
def vertex(body="", declarations="", **options):
    return nirshade.compile(
        f"#version 460\n{declarations} in vec4 position; void main() {{ gl_Position = position; {body} }}",
        stage="vert",
        **options,
    )


@functools.cache
def fragment(body="colour = vec4(1);", declarations="", **options):
    return nirshade.compile(
        f"#version 460\n{declarations} layout(location = 0) out vec4 colour; void main() {{ {body} }}",
        stage="frag",
        **options,
    )


def drawn(positions, shaders=(), size=(8, 8), attributes=None, **options):
    target = np.zeros((*size[::-1], 4), np.float32)
    attributes = {"position": positions, **(attributes or {})}
    nirshade.draw(*shaders or (vertex(), fragment()), attributes, color=[target], **options)
    return target


def grid_indices(rows, columns):
    at = np.arange(rows * columns).reshape(rows, columns)
    return np.stack([at[:-1, :-1], at[1:, :-1], at[1:, 1:], at[:-1, :-1], at[1:, 1:], at[:-1, 1:]], -1)


@every_isa
@pytest.mark.parametrize("seed", range(3))
def test_a_mesh_covers_each_pixel_once(seed, isa):
    """Its corners lie on pixel centres, far off the screen, and behind the eye."""
    random = np.random.default_rng(seed)
    steps = np.array([-1e7, -3e4, *np.arange(-40, 41, 8), 3e4, 1e7])
    x, y = np.meshgrid(steps, steps) + random.integers(-2, 3, (2, len(steps), len(steps))) + 0.5
    w = 1 + y / 100 * (seed > 0)  # a floor that passes under the eye
    positions = np.stack([x / 32, y / 32, 0 * x, w], -1).reshape(-1, 4)
    counts = drawn(positions, size=(64, 64), indices=grid_indices(*x.shape), blend="add", isa=isa)
    assert (counts == 1).all()


def test_the_top_left_rule():
    corners = (np.array([(1, 2), (5, 2), (1, 6), (5, 6)]) + 0.5) / 4 - 1
    expected = np.zeros((8, 8))
    expected[2:6, 1:5] = 1
    assert np.array_equal(drawn(corners, topology="triangle_strip", blend="add")[..., 0], expected)


def test_primitives_keep_their_order_across_batches_and_instances():
    shaders = (
        vertex("number = gl_InstanceIndex;", "flat out int number;"),
        fragment("colour = vec4(number, gl_PrimitiveID, 1, 1);", "flat in int number;"),
    )
    count = batch.CAPACITY // 2 + 5
    draw = functools.partial(drawn, np.tile(WHOLE, (count, 1)), shaders, (4, 4), instances=range(7, 10))
    assert (draw() == [9, count - 1, 1, 1]).all()
    assert (draw(blend="add")[..., ::2] == [24 * count, 3 * count]).all()


@pytest.mark.parametrize(
    ("topology", "convention", "expected"),
    [
        ("triangle_strip", "vulkan", {0, 1, 5}),
        ("triangle_strip", "opengl", {2, 3, 7}),
        ("triangle_fan", "vulkan", {1, 2, 6}),
        ("line_loop", "vulkan", {0, 1, 2, 3, 5, 6, 7}),
        ("line_strip", "opengl", {1, 2, 3, 6, 7}),
        ("quads", "opengl", {3}),
    ],
)
def test_provoking_vertices_and_restarts(topology, convention, expected):
    shaders = (
        vertex("number = gl_VertexIndex;", "flat out int number;"),
        fragment("seen[number] = 1;", "flat in int number; buffer Seen { uint seen[]; };"),
    )
    positions, seen = np.random.default_rng(5).uniform(-1, 1, (8, 2)), np.zeros(8, np.uint32)
    options = {"indices": np.uint8([0, 1, 2, 3, 255, 5, 6, 7]), "primitive_restart": True, "convention": convention}
    drawn(positions, shaders, (64, 64), topology=topology, resources={"seen": seen}, **options)
    assert set(np.flatnonzero(seen)) == expected


def test_conventions():
    body = "colour = vec4(gl_FragCoord.yz, gl_FrontFacing, 1);"
    positions = np.c_[WHOLE, [0.5] * 3]
    assert drawn(positions, (vertex(), fragment(body)))[1, 0].tolist() == [1.5, 0.5, 0, 1]
    assert drawn(positions, (vertex(), fragment(body)), convention="opengl")[1, 0].tolist() == [1.5, 0.75, 1, 1]
    flipped = fragment(body, "layout(origin_upper_left, pixel_center_integer) in vec4 gl_FragCoord;")
    assert drawn(positions, (vertex(), flipped), convention="opengl")[1, 0, 0] == 6
    strict = vertex(target_env="opengl"), fragment(body, target_env="opengl")
    assert drawn(positions, strict, viewport=(0, 0, 8, 8, 0.5, 1))[1, 0].tolist() == [1.5, 0.875, 1, 1]
    assert not drawn(positions, cull="back").any()
    assert drawn(positions, cull="back", viewport=(0, 8, 8, -8)).all()


@every_isa
def test_helpers_give_derivatives_and_write_nothing(isa):
    shader = fragment(
        """vec2 squared = gl_FragCoord.xy * gl_FragCoord.xy;
           if (gl_FragCoord.x > 3) demote;
           atomicAdd(count, 1);
           colour = vec4(dFdxFine(squared.x), dFdyCoarse(squared.y), helperInvocationEXT(), 1);""",
        "#extension GL_EXT_demote_to_helper_invocation : require\nbuffer Count { uint count; };",
    )
    count = uints(0)
    pixels = drawn(WHOLE, (vertex(), shader), resources={"count": count}, scissor=(1, 3, 5, 1), isa=isa)
    assert count == 2
    assert pixels[3, 1:3].tolist() == [[2, 6, 0, 1], [6, 6, 0, 1]]
    assert pixels[..., 3].sum() == 2


def test_quad_operations():
    shader = fragment(
        "colour = vec4(subgroupQuadSwapDiagonal(gl_FragCoord.xy), subgroupQuadBroadcast(gl_FragCoord.xy, 1));",
        "#extension GL_KHR_shader_subgroup_quad : require\n",
    )
    assert drawn(WHOLE, (vertex(), shader))[2, 7].tolist() == [6.5, 3.5, 7.5, 2.5]


@pytest.mark.parametrize(("early", "runs", "kept"), [("", 64, 32), ("layout(early_fragment_tests) in;", 32, 0)])
def test_when_depth_is_tested(early, runs, kept):
    shader = fragment("atomicAdd(count, 1); discard;", f"{early} buffer Count {{ uint count; }};")
    count, depth = uints(0), np.repeat(np.float32([0, 1]), 32).reshape(8, 8)
    assert not drawn(np.c_[WHOLE, [0.5] * 3], (vertex(), shader), resources={"count": count}, depth=depth).any()
    assert (count, (depth == 1).sum()) == (runs, kept)


def test_depth_alone_and_in_16_bits():
    depth = np.full((8, 8), 0xFFFF, np.uint16)
    positions = np.c_[WHOLE, [0.3] * 3]
    nirshade.draw(vertex(), None, {"position": positions}, depth=depth)
    assert (depth == round(0.3 * 0xFFFF)).all()
    assert drawn(positions, depth=depth, depth_test="equal").all()
    assert not drawn(positions, (vertex(), fragment("gl_FragDepth = 0.4; colour = vec4(1);")), depth=depth).any()


def test_clip_and_cull_distances():
    shader = vertex("gl_ClipDistance[0] = position.x; gl_CullDistance[0] = side;", "in float side;")
    assert drawn(WHOLE, (shader, fragment()), attributes={"side": [-1, -1, 0]})[0, :, 0].tolist() == [0] * 4 + [1] * 4
    assert not drawn(WHOLE, (shader, fragment()), attributes={"side": -1}).any()


def test_attributes_of_every_shape():
    shaders = (
        vertex(
            "seen = vec4(tint.ga, model[1].x, float(big - 9007199254740992l) + small.w);",
            """#extension GL_ARB_gpu_shader_int64 : require
            layout(location = 9) in vec4 tint; in mat2 model; in int64_t big; in ivec4 small; flat out vec4 seen;""",
        ),
        fragment("colour = seen;", "flat in vec4 seen;"),
    )
    attributes = {9: np.uint8([0, 51, 0]), "big": [2**53 + 1] * 3, "small": np.int8([[1, 2]] * 3)}
    each = np.array([([[1, 2], [3, 4]],), ([[5, 6], [7, 8]],)], [("model", ">f8", (2, 2))])
    pixels = drawn(WHOLE, shaders, attributes=attributes, instance_attributes=each, instances=2)
    assert np.allclose(pixels, [0.2, 1, 7, 2])


def test_only_indexed_vertices_have_effects():
    shader, seen = vertex("seen[gl_VertexIndex] = 1;", "buffer Seen { uint seen[]; };"), np.zeros(6, np.uint32)
    drawn(np.zeros((6, 2)), (shader, fragment()), indices=[0, 2, 4], base_vertex=1, resources={"seen": seen})
    assert seen.tolist() == [0, 1, 0, 1, 0, 1]


def test_stages_share_resources_and_are_linked_by_name():
    push = "layout(push_constant) uniform Push {{ layout(offset = {}) float {}; }} push; uniform float gain;"
    shaders = (
        vertex("a = push.one; b = gain;", f"{push.format(0, 'one')} out float a, b;"),
        fragment("colour = vec4(a, b, push.two, gain);", f"{push.format(4, 'two')} in float b, a;"),
    )
    assert (drawn(WHOLE, shaders, resources={"push": {"one": 1, "two": 2}, "gain": 3}) == [1, 3, 2, 3]).all()


def test_opengl_initial_values_counters_and_structs_of_samplers():
    shader = fragment(
        "atomicCounterIncrement(counts[1]); colour = gain * lights[1].power * texture(lights[1].map, vec2(0));",
        """uniform float gain = 2.0; layout(binding = 1, offset = 4) uniform atomic_uint counts[2];
           uniform struct { float power; sampler2D map; } lights[2];""",
        target_env="opengl",
    )
    counts, maps = uints(0, 0, 0), [np.full((1, 1, 4), value, np.float32) for value in (1, 5)]
    resources = {"counts": counts, "lights.power": [0, 3], "lights.map": maps}
    assert (drawn(WHOLE, (vertex(target_env="opengl"), shader), resources=resources) == 30).all()
    assert counts.tolist() == [0, 0, 64]


def test_resolve():
    samples = np.uint8([[[[0, 255], [255, 255], [255, 0], [0, 255]]]])
    assert nirshade.resolve(samples).tolist() == [[[128, 191]]]
    assert nirshade.resolve(samples, srgb=True)[0, 0, 0] == 188
    assert nirshade.resolve(samples.astype(np.uint32)).tolist() == [[[0, 255]]]


@pytest.mark.parametrize("topology", ["triangles", "lines", "points"])
def test_wild_positions_stay_within_the_target(topology):
    wild = [np.nan, np.inf, -np.inf, 0, 1e38, -1e38, 1e-40, *[0.5, -0.5, 1] * 6]
    positions = np.random.default_rng(0).choice(wild, (3000, 4)).astype(np.float32)
    memory = np.zeros((3, 13, 11, 4), np.float32)
    nirshade.draw(vertex(), fragment(), {"position": positions}, color=memory[1], topology=topology, timeout=30)
    assert memory[1].any()
    assert not memory[::2].any()


def test_timeout():
    with pytest.raises(nirshade.ShaderTimeoutError):
        drawn(WHOLE, (vertex(), fragment("while (gl_FragCoord.x > 0) colour += 1;")), timeout=0.05)


def test_shaders_are_not_kept_alive():
    shader = fragment.__wrapped__()
    drawn(WHOLE, (vertex(), shader))
    reference = weakref.ref(shader)
    del shader
    gc.collect()
    assert reference() is None


GEOMETRY = "#version 450\nlayout(points) in; layout(points, max_vertices = 1) out; void main() {}"


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"attributes": {}}, "input 'position' .* is missing"),
        ({"attributes": {"position": WHOLE, "normal": WHOLE}}, "no input 'normal'"),
        ({"attributes": {"position": np.zeros((3, 5))}}, r"needs the shape \(count, 4\)"),
        ({"attributes": {"position": (0, 0)}}, "give vertices or indices"),
        ({"indices": [0, 1, 3]}, "has 3 values, but vertex 3 is drawn"),
        ({"indices": [0, 1, -1]}, "numbered from 0"),
        ({"indices": [0.0, 1.0, 2.0]}, "must be integers"),
        ({"resources": {"gain": 1}}, "no resource 'gain'"),
        ({"color": [np.zeros((8, 8, 4))]}, "colour target 0 .*float64"),
        ({"color": [np.zeros((8, 8, 4), np.uint8)[::-1]]}, "colour target 0 needs a C-contiguous"),
        ({"color": [np.zeros((8, 8, 3, 4), np.uint8)]}, "1, 2, 4, 8, 16 samples"),
        ({"depth": np.zeros((8, 9), np.float32)}, "must agree"),
        ({"color": []}, "viewport must be given"),
        ({"viewport": (0, 0, np.nan, 1)}, "viewport must be"),
        ({"blend": nirshade.Blend("one", "alpha")}, "dst must be one of"),
        ({"topology": "patches"}, "do not run"),
        ({"fragment": GEOMETRY}, "do not run"),
        ({"instances": -1}, "instances must be a count"),
    ],
)
def test_refusals(changes, message):
    target = np.zeros((8, 8, 4), np.float32)
    arguments = {"vertex": vertex(), "fragment": fragment(), "attributes": {"position": WHOLE}, "color": [target]}
    if "fragment" in changes:
        changes = {"fragment": nirshade.compile(changes["fragment"], stage="geom")}
    with pytest.raises(nirshade.UsageError, match=message):
        nirshade.draw(**arguments | changes)
    assert not target.any()


def test_blend_factors_are_clamped_to_a_signed_format():
    target = np.full((1, 1, 4), 40, np.int8)
    shaders, state = (vertex(), fragment("colour = vec4(-1);")), nirshade.Blend("zero", "one_minus_src_alpha")
    nirshade.draw(*shaders, {"position": WHOLE}, color=target, blend=state)
    assert target.tolist() == [[[40] * 4]]


def test_an_srgb_target_may_have_an_axis_for_its_one_sample():
    pixels = np.zeros((2, 2, 1, 4), np.uint8)
    target = nirshade.Texture(pixels, srgb=True)
    nirshade.draw(vertex(), fragment("colour = vec4(0.5);"), {"position": WHOLE}, color=[target])
    assert pixels[1, 1, 0].tolist() == [188, 188, 188, 128]

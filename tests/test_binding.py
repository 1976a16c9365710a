"""What dispatch takes as resources, and what it refuses before anything runs."""

import array
import functools
import weakref

import numpy as np
import pytest
from support import buffers, compute

import nirshade

PARTICLE = {"names": ["position", "mass"], "formats": ["3f4", "f4"], "offsets": [0, 16], "itemsize": 32}


@functools.cache
def simulation(optimize=True):
    declarations = """
        struct Particle { vec3 position; vec2 mass; };
        layout(binding = 0) buffer Particles { Particle particles[]; } state;
        layout(binding = 1) uniform Params { float dt; bool on; mat2 turn; int steps[2]; float spare; } params;
        layout(push_constant) uniform Push { uvec2 origin; };
        layout(binding = 2) readonly buffer Forces { float forces[]; };
        layout(binding = 3) buffer Spare { float never[]; };
        layout(binding = 4, rgba8) uniform image2D picture;
        layout(binding = 5) uniform sampler2D tex;"""
    body = """float dead = never[0];
        state.particles[i].position = vec3(params.dt * forces[i], params.on ? params.turn[1][0] : 0,
        params.steps[1] + origin.y);
        imageStore(picture, ivec2(0), textureLod(tex, vec2(0), 0));"""
    return compute(body, declarations, (2,), optimize=optimize)


PARAMS = {"dt": 0.5, "on": True, "turn": [[1, 2], [3, 4]], "steps": [5, 6]}


def resources(**changes):
    given = {
        "particles": np.zeros(2, simulation().dtype("Particle")),
        "params": PARAMS,
        "origin": (0, 10),
        "forces": np.array([2, 4], "f4"),
        "picture": np.zeros((1, 1, 4), "u1"),
        "tex": np.ones((1, 1, 4), "f4"),
    }
    return {name: value for name, value in {**given, **changes}.items() if value is not None}


def packed_params():
    record = np.zeros((), simulation().dtype("Params"))
    record["dt"], record["on"], record["steps"] = 0.5, 1, [5, 6]
    record["turn"]["value"] = PARAMS["turn"]
    return record


@pytest.mark.parametrize(
    "changes",
    [
        dict,
        lambda: {"params": None, **PARAMS},
        lambda: {"params": None, "Params": {**PARAMS, "turn": np.arange(1, 5), "spare": 1}},
        lambda: {"params": packed_params()},
        lambda: {"params": packed_params().tobytes()},
        lambda: {"origin": None, "Push": np.array([0, 10], "u4")},
        lambda: {"origin": None, "push_constants": {"origin": [0, 10]}},
        lambda: {"forces": [2, 4]},
        lambda: {"forces": array.array("f", [2, 4])},
        lambda: {"forces": np.array([2, 4], "f4").tobytes()},
        lambda: {"particles": np.zeros(16, "f4")},
        lambda: {"particles": bytearray(64)},
        lambda: {"particles": np.zeros(2, [("p", "3f4"), ("pad", "u4"), ("m", "2f4"), ("more", "V8")])},
        lambda: {"tex": nirshade.Texture(np.full((4, 4, 4), 255, "u1")[::2, ::2])},
    ],
)
@pytest.mark.parametrize("optimize", [True, False])
def test_ways_to_give_a_resource(changes, optimize):
    given = resources(**changes())
    simulation(optimize).dispatch(1, {**given, (7, 7): "a binding that the shader lacks"})
    assert np.frombuffer(given["particles"], "f4").reshape(2, 8)[:, :3].tolist() == [[1, 3, 16], [2, 3, 16]]
    assert given["picture"].tolist() == [[[255] * 4]]


def read_only(array):
    array.flags.writeable = False
    return array


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        (
            {"forces": None},
            r"buffer 'Forces' or 'forces' \(set 0, binding 2\) is missing; it needs an array of float32",
        ),
        ({"forces": np.zeros(2)}, "'forces'.* needs an array of float32, .* not float64"),
        ({"forces": np.zeros(2, ">f4")}, "not byte-swapped float32"),
        ({"forces": np.zeros(4, "f4")[::2]}, "C-contiguous"),
        ({"forces": np.zeros(9, "u1")[1:].view("f4")}, "misaligned"),
        ({"forces": "text"}, "not str"),
        ({"forces": None, "force": [1]}, "no resource 'force'; did you mean 'forces'"),
        ({"Forces": [1]}, "given twice"),
        ({"particles": read_only(np.zeros(16, "f4"))}, "'particles'.* is read-only"),
        ({"particles": bytes(64)}, "read-only"),
        ({"particles": [1, 2]}, "needs an array, not list"),
        ({"particles": np.zeros(2, [("position", "3f4"), ("mass", "2f4")])}, "20 bytes, and the array's stride is 32"),
        (
            {"particles": np.zeros(2, [("position", "3f4"), ("mass", "2f4"), ("pad", "3f4")])},
            "mass is at offset 12, not 16",
        ),
        ({"particles": np.zeros(2, [("p", "4f4"), ("m", "2i4"), ("pad", "2f4")])}, "no float32 at offset 16"),
        ({"params": {**PARAMS, "td": 1}}, "no member 'td'"),
        ({"params": {"dt": 1}}, "params.on is missing"),
        ({"params": {**PARAMS, "steps": [1.5, 2]}}, r"params.steps is int\[2\]"),
        ({"params": {**PARAMS, "turn": [1, 2]}}, "params.turn is mat2"),
        ({"params": np.zeros(2, "f4")}, "at least 84 bytes, not 8"),
        ({"origin": (-1, 0)}, "origin is uvec2"),
        ({"picture": np.zeros((1, 1, 4), "f4")}, "is rgba8, so it needs 4 channels of uint8"),
        ({"picture": np.zeros(4, "u1")}, r"needs the shape \(height, width, channels\)"),
        ({"picture": read_only(np.zeros((1, 1, 4), "u1"))}, "'picture'.* is read-only"),
        ({"tex": np.zeros((1, 1, 4))}, "'tex'.* not float64"),
        ({"tex": np.zeros((0, 1, 4), "f4")}, "needs the shape"),
        ({"tex": nirshade.Texture([np.zeros((4, 4, 4), "f4")] * 2)}, r"level 1 .* \(2, 2, 4\)"),
    ],
)
def test_wrong_resources(changes, message):
    given = resources(**changes)
    with pytest.raises(nirshade.ResourceError, match=message):
        simulation().dispatch(1, given)
    assert not np.any(given["picture"])


def test_blocks_at_one_binding_share_what_is_bound():
    declarations = "layout(binding = 0) buffer A { uint words[]; }; layout(binding = 0) buffer B { float numbers[]; };"
    data = np.array([1, 0], "f4")
    compute("words[1] = floatBitsToUint(numbers[0] * 2);", declarations).dispatch(1, {"words": data})
    assert data.tolist() == [1, 2]


def test_a_texture_and_its_sampler_at_one_binding():
    declarations = "layout(binding = 1) uniform texture2D map; layout(binding = 1) uniform sampler how;"
    shader = compute("v[0] = textureLod(sampler2D(map, how), vec2(0.5), 0).x;", buffers("float v") + declarations)
    pixels, result = np.array([[2, 4]], "f4"), np.zeros(1, "f4")
    for given, expected in [({"map": pixels}, 3), ({(0, 1): nirshade.Texture(pixels, "nearest")}, 4)]:
        shader.dispatch(1, {"v": result, **given})
        assert result[0] == expected


def test_restrict_forbids_aliasing():
    shader = compute("a[0] = b[0];", buffers("uint a", "uint b").replace("buffer", "restrict buffer"))
    data = np.arange(4, dtype="u4")
    shader.dispatch(1, {"a": data[:2], "b": data[2:]})
    assert data[0] == 2
    with pytest.raises(nirshade.ResourceError, match="restrict"):
        shader.dispatch(1, {"a": data, "b": data[2:]})


def test_a_block_with_a_header_takes_one_record():
    shader = compute(
        "items[i] = vec2(count, items.length());",
        "layout(binding = 0) buffer List { uint count; vec2 items[]; };",
        (4,),
    )
    record = np.zeros((), shader.dtype("List", 3))
    record["count"] = 7
    shader.dispatch(1, {"List": record})
    assert record["items"].tolist() == [[7, 3]] * 3
    with pytest.raises(nirshade.ResourceError, match="bind one array to all of it"):
        shader.dispatch(1, {"items": np.zeros(6, "f4")})


def test_a_repeated_dispatch_sees_what_has_changed():
    declarations = (
        buffers("float sum")
        + "layout(binding = 1) uniform U { float gain; }; layout(binding = 2) uniform sampler2D map;"
    )
    shader = compute("sum[0] = gain * texelFetch(map, ivec2(1, 0), 0).x + textureSize(map, 0).x;", declarations)
    total, pixels = np.zeros(1, np.float32), np.arange(8, dtype=np.float32).reshape(2, 4)
    texture = nirshade.Texture(pixels)

    def run(gain, map):
        shader.dispatch(1, {"sum": total, "gain": gain, "map": map})
        return total[0]

    assert [run(gain, texture) for gain in (1, 2, np.float32(3), np.array(4.0))] == [5, 6, 7, 8]
    texture.levels[0] = pixels.reshape(4, 2)
    assert run(1, texture) == 3
    for value in (10, 20):  # a strided array is copied, each time
        pixels[0, 2] = value
        assert run(1, pixels[:, ::2]) == value + 2
    total.flags.writeable = False
    with pytest.raises(nirshade.ResourceError, match="read-only"):
        run(1, texture)


def test_arrays_are_not_kept_alive():
    shader, data = compute("v[0] = 1;"), np.zeros(1, np.uint32)
    shader.dispatch(1, {"v": data})
    reference = weakref.ref(data)
    del data
    assert reference() is None


def test_rows_of_three_are_not_misread_as_padded_vectors():
    source = "#version 450\nlayout(binding = 0) buffer B { vec3 p[]; }; void main() { p[1] = vec3(1, 2, 3); }"
    shader, padded = nirshade.compile(source, stage="comp"), np.zeros((2, 4), np.float32)
    with pytest.raises(nirshade.ResourceError, match=r"16 bytes for each vec3, but an array shaped \(4, 3\) has 12"):
        shader.dispatch(1, {"p": np.zeros((4, 3), np.float32)})
    with pytest.raises(nirshade.ResourceError, match="resources must be a mapping"):
        shader.dispatch(1, [padded])
    shader.dispatch(1, {"p": padded})
    assert padded[1].tolist() == [1, 2, 3, 0]

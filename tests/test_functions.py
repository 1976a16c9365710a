"""`Shader.function`"""

import pickle

import numpy as np
import pytest
from references import glslc

import nirshade

LIBRARY = """#version 450
struct Ray { vec3 origin; float steps[2]; bool hit; };
layout(binding = 0) uniform Scene { vec3 sun; float unused; } scene;
layout(binding = 1) uniform sampler2D image;
layout(binding = 2) buffer Log { uint calls; };
layout(location = 0) in vec2 uv;
layout(location = 1) in vec2 other;
layout(location = 0) out vec4 colour;
layout(constant_id = 0) const int POWER = 2;
const float PI = 3.14159265358979;
float gain = 3.0;
float twice = scene.sun.x * 2.0;
float later(float x);
float unfinished(float x) { return later(x); }
float size(float x) { return abs(x); }
float size(vec3 v) { return length(v); }
int size(int n) { return n * POWER; }
vec2 turn(mat3x2 m, vec3 v) { return m * v; }
bool split(float x, out int whole, inout vec2 sum) { x += 1.0; whole = int(x); sum += x; return x > 2.0; }
Ray advance(Ray ray, float t[2]) { ray.origin += t[0]; ray.steps[1] = t[1]; ray.hit = !ray.hit; return ray; }
float farthest(Ray rays[2]) { return max(rays[0].origin.x, rays[1].origin.x); }
float lit(vec3 normal) { return gain * dot(normal, scene.sun) + twice; }
vec4 look(float shift) { return texture(image, uv + shift) + fwidth(shift); }
vec4 fetch(sampler2D from, ivec2 at) { return texelFetch(from, at, 0); }
void tally(uint n) { atomicAdd(calls, n); }
float cut(float x) { if (x < 0.0) discard; return x; }
vec2 cutTwice(float x) { float y = cut(x); tally(1); return vec2(y); }
float cancel(float x) { return (1.0 - cos(x)) / (x * x) * PI + uintBitsToFloat(floatBitsToUint(x) & 0u); }
"""
SHADER = (
    LIBRARY
    + """void main() {
    int whole; vec2 sum = other; Ray ray = Ray(vec3(0), float[](1, 2), split(uv.x, whole, sum));
    float a = size(1.0) + size(vec3(1)) + size(1) + farthest(Ray[](advance(ray, ray.steps), ray)) + lit(vec3(1));
    colour = look(a + cancel(a)) + fetch(image, ivec2(0)) + vec4(turn(mat3x2(1), vec3(1)), cutTwice(a));
}"""
)
PIXELS = np.arange(16, dtype=np.float32).reshape(2, 2, 4)


@pytest.fixture(scope="module", params=["library", "spirv"])
def shader(request):
    return nirshade.compile(LIBRARY if request.param == "library" else glslc(SHADER, "frag"))


def test_broadcasting(shader):
    random = np.random.default_rng(0)
    m, v = random.random((5, 1, 3, 2)), random.random((7, 3))
    result = shader.function("turn")(m, v[::-1])
    assert (result.shape, result.dtype) == ((5, 7, 2), np.float32)
    assert np.allclose(result, np.einsum("ijcr,jc->ijr", np.broadcast_to(m, (5, 7, 3, 2)), v[::-1]))
    assert shader.function("turn")(v=np.zeros((0, 3)), m=m[0]).shape == (0, 2)


def test_overloads(shader):
    size = shader.function("size")
    assert [(x, x.dtype) for x in (size(-1.5), size(-4), size([3, 4, 12]))] == [(1.5, "f4"), (-8, "i4"), (13, "f4")]
    assert size([1.0, -2.0]).tolist() == [1, 2]
    assert shader.function("size(float)")([3, -4, 12]).tolist() == [3, 4, 12]
    many = np.random.default_rng(0).random((1 << 15, 3))
    assert np.array_equal(size(many), size(many.astype(np.float32)))


def test_out_parameters(shader):
    total = np.array([10, 20], np.float32)
    is_large, whole, sums = shader.function("split")([0.5, 2.5], total)
    assert (is_large.tolist(), whole.tolist(), sums.tolist()) == ([False, True], [1, 3], [[11.5, 21.5], [13.5, 23.5]])
    assert is_large.dtype == bool
    assert total.tolist() == [10, 20]


def test_structs_and_arrays(shader):
    advance = shader.function("advance")
    rays = advance({"origin": np.eye(3), "steps": [1, 2], "hit": [True, False, True]}, [0.5, 7])
    assert np.array_equal(rays["origin"], np.eye(3) + 0.5)
    assert (rays["steps"].tolist(), rays["hit"].tolist()) == ([[1, 7]] * 3, [False, True, False])
    assert advance(rays, [0, 0])["hit"].tolist() == [True, False, True]
    pair = [{"origin": origin, "steps": [0, 0], "hit": False} for origin in (np.eye(3), [0.5, 0, 0])]
    assert shader.function("farthest")(pair).tolist() == [1, 0.5, 0.5]


def test_uniforms_inputs_globals_and_textures(shader):
    lit = shader.function("lit", scene={"sun": [1, 2, 3]})
    assert lit([0, 1, 0]) == 3 * 2 + 2
    assert lit([0, 1, 0], gain=[1, 10]).tolist() == [4, 22]
    texture = nirshade.Texture(PIXELS, "nearest")
    looked = shader.function("look")(0.5, uv=[[-0.25, -0.25], [0.25, 0.25]], resources={(0, 1): texture})
    assert np.array_equal(looked, PIXELS[[0, 1], [0, 1]])
    assert np.array_equal(shader.function("fetch")(texture, [[1, 0], [0, 1]]), PIXELS[[0, 1], [1, 0]])


def test_discarded_elements_are_masked(shader):
    calls = np.zeros(1, np.uint32)
    assert shader.function("cutTwice")([1, -1, 2], calls=calls).tolist() == [[1, 1], [None, None], [2, 2]]
    assert calls[0] == 2


def test_doubles_tell_rounding_from_a_bug(shader):
    x = np.array([1e-4, 1.0])
    wide = shader.function("cancel")(x, precision="f64")
    assert wide.dtype == np.float64
    assert np.allclose(wide, (1 - np.cos(x)) / x**2 * np.pi, 1e-7)
    assert abs(shader.function("cancel")(x)[0] - np.pi / 2) > 1
    assert shader.function("lit", precision="f64")([0, 0.1, 0], sun=[0, 1, 0]) == 0.1 * 3


def test_doubles_keep_the_digits_of_the_source():
    assert nirshade.compile(LIBRARY).function("cancel")(1.0, precision="f64") == pytest.approx(
        (1 - np.cos(1)) * np.pi, 1e-14
    )


def test_a_library_can_be_specialized():
    assert nirshade.compile(LIBRARY).specialize({"POWER": 5}).function("size")(2) == 10


def test_shadertoys_uniforms_are_declared():
    toy = nirshade.compile("void mainImage(out vec4 c, vec2 p) {\nc = vec4(p / iResolution.xy, iTime, 1); }")
    main = toy.function("mainImage", iTime=3, iResolution=[2, 8, 1])
    assert main([1, 2]).tolist() == [0.5, 0.25, 3, 1]
    assert [step.line for step in main.trace([1, 2]).steps] == [1, 2]


def test_a_function_can_be_pickled():
    assert pickle.loads(pickle.dumps(nirshade.compile(LIBRARY).function("lit", sun=[1, 2, 3])))([0, 1, 0]) == 8


def test_an_unwritten_result_is_reported_at_the_functions_end():
    with pytest.raises(nirshade.SanitizerError, match=r"<glsl>:2:\d+: error: uninitialized: b.y has not been written"):
        nirshade.compile("void f(float a, out vec2 b) {\nb.x = a; }").function("f")(1, sanitize=True)


def test_main_gives_the_outputs():
    text = "#version 450\nin vec2 uv; out vec4 colour; void main() { colour.xy = uv * gl_FragCoord.xy; }"
    outputs = nirshade.compile(text, stage="frag").function("main")(uv=[[1, 2], [3, 4]], gl_FragCoord=[2, 3, 0, 1])
    assert {name: value.tolist() for name, value in outputs.items()} == {"colour": [[2, 6, 0, 0], [6, 12, 0, 0]]}


def test_the_sanitizer_names_the_element():
    x = np.ones((3, 40))
    x[2, 17] = 0
    with pytest.raises(nirshade.SanitizerError, match="the division") as caught:
        nirshade.compile(LIBRARY).function("cancel")(x, sanitize=True)
    (finding,) = caught.value.findings
    assert (finding.invocation, finding.details["operands"], finding.locations[0].line) == ((2, 17), [0, 0], 28)
    assert np.isnan(caught.value.result).sum() == 1


@pytest.mark.parametrize(
    ("name", "arguments", "named", "message"),
    [
        ("sise", [], {}, "did you mean 'size'"),
        ("unfinished", [1], {}, "no function 'unfinished' that can run"),
        ("size(vec2)", [], {}, "there is float size"),
        ("size", ["1"], {}, "do not fit"),
        ("turn", [np.eye(3)], {}, r"do not fit vec2 turn\(mat3x2 m, vec3 v\)"),
        ("turn", [np.ones((2, 3)), [1, 2, 3]], {}, r"m is mat3x2, so it needs the shape \(..., 3, 2\)"),
        ("turn", [np.ones((4, 3, 2)), np.ones((5, 3))], {}, r"m has \(4,\), v has \(5,\)"),
        ("tally", [-1], {}, "cannot be -1"),
        ("advance", [{"origin": [0, 0, 0]}, [1, 2]], {}, "with origin, steps, hit"),
        ("look", [0], {"image": PIXELS}, "needs the input uv"),
        ("lit", [[1, 0, 0]], {}, "'scene'.* is missing"),
        ("lit", [[1, 0, 0]], {"scnee": {}}, "did you mean 'scene'"),
        ("cut", [1], {"precision": "f16"}, "precision must be"),
    ],
)
def test_bad_calls(name, arguments, named, message):
    with pytest.raises(nirshade.UsageError, match=message):
        nirshade.compile(LIBRARY).function(name)(*arguments, **named)


def test_a_library_can_do_nothing_else():
    library = nirshade.compile(LIBRARY)
    for use in (library.to_spirv, library.reflect, lambda: library.dispatch(1)):
        with pytest.raises(nirshade.CompileError, match=r"no 'void main\(\)'"):
            use()


REFERRING = """#version 460
#extension GL_EXT_buffer_reference : require
#extension GL_EXT_ray_query : require
layout(buffer_reference) buffer Floats { float v[]; };
layout(binding = 0) uniform accelerationStructureEXT world;
struct Cursor { Floats floats; int at; };
struct Map { sampler2D image; float gain; };
Floats current;
float take(Floats floats, int at) { return floats.v[at]; }
float take(Cursor cursor) { return cursor.floats.v[cursor.at]; }
void clear() { current.v[0] = 0.0; }
bool step(rayQueryEXT query) { return rayQueryProceedEXT(query); }
float gain(Map map) { return map.gain; }
"""


def test_an_array_for_a_reference_is_what_it_refers_to():
    shader, a, b = nirshade.compile(REFERRING), np.float32([1, 2, 3]), np.float32([4, 5, 6])
    take = shader.function("take")
    assert take(a, [2, 0, 3]).tolist() == [3, 1, 0]
    assert take([a, None, nirshade.address(b)], 1, references=[b]).tolist() == [2, 0, 5]
    assert take({"floats": b, "at": [0, 2]}, sanitize=True).tolist() == [4, 6]
    shader.function("clear")(current=a)
    assert a.tolist() == [0, 2, 3]


@pytest.mark.parametrize(
    ("name", "arguments", "named", "message"),
    [
        ("take(Floats, int)", [np.ones(3), 0], {}, "needs an array of float32"),
        ("take(Floats, int)", [np.uint64([8]), 0], {}, "floats is a reference, so an array of uint64 could be"),
        ("clear", [], {"current": bytes(4)}, "current is read-only"),
        ("clear", [], {"resources": [1]}, "resources must be a mapping"),
        ("step", [0], {}, "query of step is rayQueryEXT, which cannot be passed"),
        ("gain", [{"image": PIXELS, "gain": 1}], {}, "map of gain is Map, which cannot be passed"),
    ],
)
def test_what_cannot_be_passed(name, arguments, named, message):
    with pytest.raises(nirshade.UsageError, match=message):
        nirshade.compile(REFERRING).function(name)(*arguments, **named)

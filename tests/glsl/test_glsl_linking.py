import pytest
from references import check_valid

import nirshade


def stage(name, text, **options):
    return nirshade.compile(f"#version 450\n{text}", file=f"s.{name}", **options)


def refusal(action):
    with pytest.raises(nirshade.CompileError) as caught:
        action()
    (error,) = caught.value.diagnostics
    return error.message, error.file, error.notes[0].file


def test_sources_of_one_stage_share_globals_and_functions():
    sources = [
        "uniform float k; out float c; float f(); void main() { c = f() + k; }",
        "uniform float k; float f() { return k; }",
    ]
    shader = nirshade.compile(sources, stage="frag")
    check_valid(shader.to_spirv())
    assert [member.name for member in shader.reflect().resources[0].members] == ["k"]
    wrong = [sources[0], "uniform int k; float f() { return 1.0; }"]
    assert refusal(lambda: nirshade.compile(wrong, stage="frag", file=["a", "b"]))[1:] == ("b", "a")


def test_stages_agree_on_what_was_left_open():
    vertex = stage(
        "vert", "uniform sampler2D a, b; out vec2 x; out mat2 y; out float z; void main() {}", optimize=False
    )
    fragment = stage("frag", "uniform sampler2D c, b; in float z; in vec2 x; out float o; void main() { o = z + x.x; }")
    first, second = (shader.reflect() for shader in nirshade.link(vertex, fragment))
    made, taken = ({v.name: v.location for v in side} for side in (first.outputs, second.inputs))
    assert taken.items() < made.items()
    assert len(set(made.values())) == 3
    assert {(r.name, r.binding) for r in first.resources + second.resources} == {("a", 0), ("b", 1), ("c", 2)}


@pytest.mark.parametrize(
    ("declaration", "message"),
    [
        ("in vec2 color;", "input 'color' is vec2, but the vertex shader's output is vec3"),
        ("layout(location = 1) in vec2 color;", "the vertex shader has no output at location 1"),
        ("in vec2 colour;\n#define color colour\n", "the vertex shader has no output 'colour'; did you mean 'color'?"),
    ],
)
def test_mismatches_point_at_both_sides(declaration, message):
    vertex = stage("vert", "layout(location = 0) out vec3 color; void main() {}")
    fragment = stage("frag", f"{declaration} out vec2 o; void main() {{ o = color; }}")
    assert refusal(lambda: nirshade.link(vertex, fragment)) == (message, "s.frag", "s.vert")


def test_a_varying_that_is_matched_by_name_takes_the_component_too():
    vertex = stage("vert", "layout(location = 1, component = 2) out float a; void main() { a = gl_VertexIndex; }")
    vertex, fragment = nirshade.link(vertex, stage("frag", "in float a; out float o; void main() { o = a; }"))
    assert [one[:4] for one in vertex.reflect().outputs + fragment.reflect().inputs] == [("a", "float", 1, 2)] * 2


@pytest.mark.parametrize(
    ("outputs", "inputs", "message"),
    [
        ("out float a; layout(location = 1) out float b;", "layout(location = 1) in float a;", "share location 1"),
        ("layout(location = 0) out vec2 a;", "layout(location = 0, component = 3) in float a;", "0, component 3"),
        ("out B { layout(location = 3) float a; layout(location = 1) float b; };", "in B { float a, b; };", "members"),
    ],
)
def test_varyings_that_cannot_meet_are_refused(outputs, inputs, message):
    vertex = stage("vert", f"{outputs} void main() {{}}")
    with pytest.raises(nirshade.CompileError, match=message):
        nirshade.link(vertex, stage("frag", f"{inputs} out float o; void main() {{ o = a; }}"))


def test_a_later_stage_keeps_every_binding_of_a_struct_of_samplers():
    vertex = stage("vert", "uniform sampler2D t; void main() {}")
    fragment = stage("frag", "struct S { sampler2D a, b; }; layout(binding = 0) uniform S s; void main() {}")
    found = {one.name: one.binding for shader in nirshade.link(vertex, fragment) for one in shader.reflect().resources}
    assert found == {"s.a": 0, "s.b": 1, "t": 2}


def test_spirv_links_by_location():
    vertex = nirshade.compile(stage("vert", "layout(location = 3) out vec3 n; void main() {}").to_spirv())
    _, fragment = nirshade.link(vertex, stage("frag", "in vec3 n; out vec3 o; void main() { o = n; }"))
    assert fragment.reflect().inputs[0].location == 3


@pytest.mark.parametrize("declaration", ["uniform float u;", "uniform sampler2D t;", "in vec2 uv;"])
def test_vulkan_targets_refuse_the_opengl_dialect(declaration):
    source = f"#version 450\n{declaration}\nvoid main() {{}}"
    check_valid(nirshade.compile(source, stage="frag").to_spirv(), "vulkan1.0")
    with pytest.raises(nirshade.CompileError, match=":2:"):
        nirshade.compile(source, stage="frag", target_env="vulkan1.0")


def test_frag_color_is_location_0_under_vulkan_as_in_glslc():
    source = "#version 410\nvoid main() { gl_FragColor = vec4(1); }"
    shader = nirshade.compile(source, stage="frag", target_env="vulkan1.0")
    assert [(output.name, output.location) for output in shader.reflect().outputs] == [("gl_FragColor", 0)]
    with pytest.raises(nirshade.CompileError, match="gl_FragColor"):
        nirshade.compile(source.replace("410", "420"), stage="frag", target_env="vulkan1.0")

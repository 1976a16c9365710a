"""Resources that only OpenGL allows are reshaped, so that Vulkan accepts the SPIR-V and it means the same."""

import numpy as np
import pytest
from references import assemble, check_valid

import nirshade

both_forms = pytest.mark.parametrize("optimize", [False, True])
LIGHTS = """#version 450
struct Shade { bool is_on; sampler2D maps[2]; };
struct Light { vec2 scale; Shade shade; sampler2D cookie; };
uniform Light lights[2];
uniform sampler2D last;
buffer Out { float results[]; };
float at(sampler2D map) { return texelFetch(map, ivec2(0), 0).x; }
float lit(Light one, uint i) { return one.shade.is_on ? at(one.shade.maps[i]) * one.scale.y : at(one.cookie); }
void main() { uint i = gl_WorkGroupID.x; results[i] = lit(lights[i / 2], i % 2) + at(last); }
"""


def flat(value):
    return nirshade.Texture(np.full((1, 1, 4), value, np.float32))


@both_forms
def test_a_struct_that_holds_samplers(optimize):
    shader = nirshade.compile(LIGHTS, stage="comp", optimize=optimize)
    places = {one.name: (one.binding, one.array) for one in shader.reflect().resources}
    assert places == {
        "lights.shade.maps": (0, [4]),
        "lights.cookie": (1, [2]),
        "lights": (2, None),
        "last": (3, None),
        "Out": (4, None),
    }
    for form in (shader, nirshade.compile(check_valid(shader.to_spirv()))):
        results = np.zeros(4, np.float32)
        textures = {"lights.shade.maps": [flat(n) for n in (1, 2, 3, 4)], "lights.cookie": [flat(5), flat(6)]}
        data = {"lights.scale": [(0, 10), (0, 20)], "lights.shade.is_on": [True, False]}
        form.dispatch(4, {**textures, **data, "last": flat(100), "results": results})
        assert results.tolist() == [110, 120, 106, 106]


@both_forms
def test_arrays_of_arrays_of_resources(optimize):
    source = """#version 450
    layout(binding = 0) uniform sampler2D maps[2][3]; layout(binding = 1) buffer Cell { float v; } cells[3][2];
    float at(sampler2D row[3], uint i) { return texelFetch(row[i], ivec2(0), 0).x; }
    void main() { uvec3 i = gl_WorkGroupID; cells[i.x][i.y].v = at(maps[i.y], i.x); }"""
    shader = nirshade.compile(source, stage="comp", target_env="vulkan1.2", optimize=optimize)
    cells = np.zeros((6, 1), np.float32)
    nirshade.compile(check_valid(shader.to_spirv())).dispatch(
        (3, 2), {"maps": [*map(flat, range(6))], "cells": [*cells]}
    )
    assert cells.ravel().tolist() == [0, 3, 1, 4, 2, 5]


@both_forms
def test_a_counter_as_a_parameter(optimize):
    source = """#version 450
    layout(binding = 0) uniform atomic_uint counts[2];
    void bump(atomic_uint counter) { atomicCounterIncrement(counter); }
    void main() { bump(counts[1]); }"""
    module = check_valid(nirshade.compile(source, stage="comp", optimize=optimize).to_spirv())
    counts = np.zeros(2, np.uint32)
    nirshade.compile(module).dispatch(5, {(0, 0): counts})
    assert counts.tolist() == [0, 5]


@pytest.mark.parametrize("target", ["vulkan1.2", "vulkan1.3"])
def test_a_texel_buffer_has_no_sampler_from_spirv_1_6(target):
    source = """#version 450
    layout(binding = 0) uniform usamplerBuffer texels[2]; layout(binding = 1) buffer Out { uint result; };
    uint last(usamplerBuffer one) { return texelFetch(one, textureSize(one) - 1).x; }
    void main() { result = last(texels[1]); }"""
    shader = nirshade.compile(source, stage="comp", target_env=target, optimize=False)
    check_valid(shader.to_spirv(), target)
    assert shader.reflect().resources[0].kind == "uniform_texel_buffer"


@pytest.mark.parametrize("use", ["float a[c{0}]; b = a[0];", "b = c{0};"])
def test_a_long_chain_of_specialization_constants_in_glsl(use):
    def chain(length):
        links = "".join(f"const int c{i + 1} = c{i} + 1;" for i in range(length))
        source = (
            f"layout(constant_id = 0) const int c0 = 1; {links} out float b; void main() {{ {use.format(length)} }}"
        )
        return nirshade.compile(source, stage="frag").to_spirv()

    check_valid(chain(1000))
    with pytest.raises(nirshade.CompileError, match="chain longer than the limit of 1023"):
        chain(15_000)


def test_a_long_chain_of_specialization_constants_in_spirv():
    links = "".join(f"%c{i + 1} = OpSpecConstantOp %int IAdd %c{i} %c0\n" for i in range(15_000))
    head = "OpCapability Shader\nOpMemoryModel Logical GLSL450\nOpDecorate %c0 SpecId 0\n%int = OpTypeInt 32 1\n"
    with pytest.raises(nirshade.CompileError, match="chain longer than the limit of 1023"):
        nirshade.compile(assemble(f"{head}%c0 = OpSpecConstant %int 1\n{links}%array = OpTypeArray %int %c15000"))


@pytest.mark.parametrize("sampler", ["both[i]", "nonuniformEXT(sampler2D(images[i], plain))"])
def test_a_sampler_is_chosen_before_the_later_arguments_run(sampler):
    source = f"""#version 450
    #extension GL_EXT_nonuniform_qualifier : require
    uniform sampler2D both[2]; uniform texture2D images[2]; uniform sampler plain; buffer B {{ float result; }};
    void main() {{ int i = 0; result = textureLod({sampler}, vec2(i++), 0).x; }}"""
    textures, result = [flat(1), flat(2)], np.zeros(1, np.float32)
    resources = {"both": textures} if sampler == "both[i]" else {"images": textures, "plain": nirshade.Sampler()}
    nirshade.compile(source, stage="comp").dispatch(1, {"B": result, **resources})
    assert result[0] == 1


def test_a_parameter_never_writes_the_uniform_that_it_stands_for():
    source = "#version 450\nstruct S { sampler2D t; float k; }; float f(S s) { s.k *= 2.0; return s.k; }"
    with pytest.raises(nirshade.CompileError, match="'s' holds a sampler or image, so copy the member"):
        nirshade.check(source, stage="frag")

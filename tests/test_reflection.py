import json

import numpy as np
import pytest
from references import glslc, tool
from spirv_cross import differences

import nirshade

SOURCE = """#version 460
#extension GL_EXT_nonuniform_qualifier : require
struct Light { vec3 position; float range; mat3 frame; vec2 cone[2]; };
struct Particle { vec3 position; vec2 velocity; uint age; };
layout(constant_id = 3) const float GAIN = 0.5;
layout(constant_id = 7) const bool SHINY = true;
layout(location = 1) in vec2 uv; layout(location = 2) flat in ivec3 ids[2]; layout(location = 0) out vec4 color;
layout(set = 1, binding = 2) uniform Scene { layout(row_major) mat3x2 warp; Light lights[3]; float weights[2][2];
} scene;
layout(binding = 0) readonly buffer Particles { uint count; Particle particles[]; };
layout(binding = 1) uniform sampler2DArray layers[4];
layout(binding = 2, rg16f) uniform image3D volume;
layout(binding = 3) uniform texture2D maps[];
layout(binding = 4) uniform sampler how;
layout(binding = 5) uniform samplerBuffer table;
layout(binding = 6, input_attachment_index = 1) uniform subpassInput below;
layout(push_constant) uniform Push { layout(offset = 8) uvec2 origin; uint taps[3]; } push;
vec4 never() { return subpassLoad(below); }
void main() {
    vec4 unused = texelFetch(table, 0);
    color = texture(sampler2D(maps[nonuniformEXT(ids[1].x)], how), uv)
    * scene.lights[count].range * GAIN + gl_FragCoord;
    if (SHINY) color += texture(layers[1], vec3(uv, 0));
    if (false) color += imageLoad(volume, ids[0]);
}"""


@pytest.fixture
def shader():
    return nirshade.compile(glslc(SOURCE, "frag"))


def test_agrees_with_spirv_cross(shader):
    theirs = json.loads(tool("spirv-cross", "-", "--reflect", input=glslc(SOURCE, "frag")))
    assert differences(json.loads(shader.reflect().to_json()), theirs) == []


def test_is_the_same_without_optimisation(shader):
    assert nirshade.compile(glslc(SOURCE, "frag"), optimize=False).reflect().to_json() == shader.reflect().to_json()


def test_says_what_is_really_used(shader):
    reflection = shader.reflect()
    assert {resource.name for resource in reflection.resources if not resource.used} == {"volume", "table", "below"}
    assert "layers" in {
        resource.name for resource in shader.specialize({"SHINY": False}).reflect().resources if not resource.used
    }
    assert reflection.builtins == ["FragCoord"]


def test_json(shader):
    data = json.loads(shader.reflect().to_json())
    assert (data["version"], data["stage"]) == (1, "frag")
    (push,) = data["push_constants"]
    assert (push["size"], push["used"]) == (28, False)
    assert [(member["name"], member["offset"], member["type"]) for member in push["members"]] == [
        ("origin", 8, "uvec2"),
        ("taps", 16, "uint[3]"),
    ]
    assert data["spec_constants"] == [
        {"name": "GAIN", "id": 3, "type": "float", "default": 0.5},
        {"name": "SHINY", "id": 7, "type": "bool", "default": True},
    ]


def test_dtypes(shader):
    particle = np.dtype(
        {
            "names": ["position", "velocity", "age"],
            "formats": ["3f4", "2f4", "u4"],
            "offsets": [0, 16, 24],
            "itemsize": 32,
        }
    )
    assert shader.dtype("Particle") == shader.dtype("particles") == shader.dtype("Particles.particles") == particle
    assert shader.dtype("Particles", 5).itemsize == 16 + 5 * 32
    scene = np.zeros((), shader.dtype("scene"))
    scene["warp"]["value"][1, 2] = 1  # row 1, column 2
    scene["lights"][1]["frame"]["value"][2, 1] = 2
    scene["weights"] = [[0, 0], [0, 3]]
    assert np.flatnonzero(np.frombuffer(scene.tobytes(), "f4")).tolist() == [
        6,
        (32 + 96 + 16 + 36) // 4,
        (32 + 288 + 48) // 4,
    ]
    with pytest.raises(nirshade.UsageError, match="Light, Particle"):
        shader.dtype("Partical")

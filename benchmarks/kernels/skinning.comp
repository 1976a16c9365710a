// bench: {"groups": [4096, 1, 1], "resources": [["buffer", "float32", [64, 16], "rand"], ["buffer", "float32", [262144, 8], "rand"], ["buffer", "uint32", [262144, 4], 64], ["buffer", "float32", [262144, 4], "zero"]], "tolerance": 1e-4}
#version 450
layout(local_size_x = 64) in;
struct V { vec4 position, weights; };
layout(binding = 0) readonly buffer A { mat4 bones[]; };
layout(binding = 1) readonly buffer B { V vertices[]; };
layout(binding = 2) readonly buffer C { uvec4 joints[]; };
layout(binding = 3) writeonly buffer D { vec4 moved[]; };
void main() {
    uint i = gl_GlobalInvocationID.x; V v = vertices[i]; mat4 m = mat4(0);
    for (int k = 0; k < 4; k++) m += bones[joints[i][k]] * v.weights[k];
    moved[i] = m * v.position;
}

// bench: {"groups": [32768, 4, 1], "resources": [["buffer", "float32", [131072], "rand"]], "tolerance": 1e-4}
#version 450
layout(local_size_x = 1) in;
layout(binding = 0) buffer Data { float x[]; };
void main() {
    uint i = gl_WorkGroupID.y * gl_NumWorkGroups.x + gl_WorkGroupID.x;
    x[i] = 1.0 / (1.0 + exp(-x[i]));
}

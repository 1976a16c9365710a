// bench: {"groups": [4096, 1, 1], "resources": [["buffer", "uint32", [262144], 4000000000]], "tolerance": 0}
#version 450
layout(local_size_x = 64) in;
layout(binding = 0) buffer Data { uint state[]; };
void main() {
    uint h = state[gl_GlobalInvocationID.x];
    for (uint round = 0; round < 100; round++) {
        h = h * 747796405u + round;
        h = ((h >> ((h >> 28) + 4)) ^ h) * 277803737u;
        h ^= h >> 22;
    }
    state[gl_GlobalInvocationID.x] = h;
}

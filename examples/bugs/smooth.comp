// Averages each value with its neighbours, in rings of 64. It has a bug, which docs/debugging.md finds.
#version 450
layout(local_size_x = 64) in;
layout(binding = 0) buffer Values { float values[]; };
shared float ring[64];

void main() {
    uint i = gl_LocalInvocationIndex;
    ring[i] = values[gl_GlobalInvocationID.x];
    barrier();
    for (int pass = 0; pass < 4; pass++) {
        float mean = (ring[(i + 63) % 64] + ring[i] + ring[(i + 1) % 64]) / 3.0;
        ring[i] = mean;
        barrier();
    }
    values[gl_GlobalInvocationID.x] = ring[i];
}

// Counts brightnesses from 0 to 1. It has a bug, which docs/debugging.md finds.
#version 450
layout(local_size_x = 4) in;
layout(binding = 0) readonly buffer Pixels { float pixels[]; };
layout(binding = 1) buffer Bins { uint bins[8]; };

void count(float brightness) {
    uint bin = uint(brightness * 8.0);
    atomicAdd(bins[bin], 1);
}

void main() {
    count(pixels[gl_GlobalInvocationID.x]);
}

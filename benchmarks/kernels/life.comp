// bench: {"groups": [128, 128, 1], "resources": [["buffer", "uint32", [1024, 1024], 2], ["buffer", "uint32", [1024, 1024], "zero"]], "tolerance": 0}
#version 450
layout(local_size_x = 8, local_size_y = 8) in;
layout(binding = 0) readonly buffer A { uint cells[]; };
layout(binding = 1) writeonly buffer B { uint next[]; };
void main() {
    ivec2 size = ivec2(gl_NumWorkGroups.xy * gl_WorkGroupSize.xy), p = ivec2(gl_GlobalInvocationID.xy);
    uint n = 0;
    for (int y = -1; y <= 1; y++) for (int x = -1; x <= 1; x++) {
        ivec2 q = (p + ivec2(x, y) + size) % size;
        if (x != 0 || y != 0) n += cells[q.y * size.x + q.x];
    }
    next[p.y * size.x + p.x] = uint(n == 3 || (n == 2 && cells[p.y * size.x + p.x] == 1));
}

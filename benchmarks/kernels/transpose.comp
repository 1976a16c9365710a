// bench: {"groups": [128, 128, 1], "resources": [["buffer", "float32", [1048576], "rand"], ["buffer", "float32", [1048576], "zero"]], "tolerance": 0}
#version 450
layout(local_size_x = 8, local_size_y = 8) in;
layout(binding = 0) readonly buffer In { float source[]; };
layout(binding = 1) writeonly buffer Out { float target[]; };
shared float tile[8][9];
void main() {
    uvec2 me = gl_LocalInvocationID.xy, corner = gl_WorkGroupID.xy * 8;
    uint width = gl_NumWorkGroups.x * 8;
    tile[me.y][me.x] = source[(corner.y + me.y) * width + corner.x + me.x];
    barrier();
    target[(corner.x + me.y) * width + corner.y + me.x] = tile[me.x][me.y];
}

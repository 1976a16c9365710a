// bench: {"groups": [2048, 1, 1], "resources": [["buffer", "uint32", [524288], 100]], "tolerance": 0}
#version 450
layout(local_size_x = 256) in;
layout(binding = 0) buffer Data { uint values[]; };
shared uint sums[256];
void main() {
    uint me = gl_LocalInvocationID.x;
    sums[me] = values[gl_GlobalInvocationID.x];
    for (uint reach = 1; reach < 256; reach *= 2) {
        barrier();
        uint below = me >= reach ? sums[me - reach] : 0;
        barrier();
        sums[me] += below;
    }
    values[gl_GlobalInvocationID.x] = sums[me];
}

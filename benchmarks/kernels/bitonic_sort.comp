// bench: {"groups": [512, 1, 1], "resources": [["buffer", "uint32", [131072], 1000000]], "tolerance": 0}
#version 450
layout(local_size_x = 256) in;
layout(binding = 0) buffer Data { uint keys[]; };
shared uint tile[256];
void main() {
    uint me = gl_LocalInvocationID.x;
    tile[me] = keys[gl_GlobalInvocationID.x];
    for (uint size = 2; size <= 256; size *= 2) {
        for (uint step = size / 2; step > 0; step /= 2) {
            barrier();
            uint other = me ^ step;
            if (other > me && (tile[me] > tile[other]) == ((me & size) == 0)) {
                uint kept = tile[me];
                tile[me] = tile[other];
                tile[other] = kept;
            }
        }
    }
    barrier();
    keys[gl_GlobalInvocationID.x] = tile[me];
}

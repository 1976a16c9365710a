// bench: {"groups": [1024, 1, 1], "resources": [["buffer", "uint32", [1048576], 1000000]], "tolerance": 0}
#version 450
layout(local_size_x = 64) in;
layout(binding = 0) buffer Data { uint keys[]; };
void main() {
    uint own[16], first = gl_GlobalInvocationID.x * 16;
    for (int n = 0; n < 16; n++) {
        uint key = keys[first + n];
        int place = n;
        for (; place > 0 && own[place - 1] > key; place--) own[place] = own[place - 1];
        own[place] = key;
    }
    for (int n = 0; n < 16; n++) keys[first + n] = own[n];
}

// bench: {"groups": [2048, 1, 1], "resources": [["buffer", "uint32", [65536], 1000000], ["buffer", "uint32", [262144], 1000000], ["buffer", "uint32", [262144], "zero"]], "tolerance": 0}
#version 450
layout(local_size_x = 128) in;
layout(binding = 0) readonly buffer A { uint table[]; };
layout(binding = 1) readonly buffer B { uint keys[]; };
layout(binding = 2) writeonly buffer C { uint found[]; };
void main() {
    uint key = keys[gl_GlobalInvocationID.x], low = 0, high = table.length();
    while (low < high) { uint mid = (low + high) / 2; if (table[mid] < key) low = mid + 1; else high = mid; }
    found[gl_GlobalInvocationID.x] = low;
}

// bench: {"groups": [4096, 1, 1], "resources": [["buffer", "float32", [65536, 4], "rand"], ["buffer", "uint32", [1048576], 65536], ["buffer", "float32", [1048576], "zero"]], "tolerance": 1e-4}
#version 450
layout(local_size_x = 256) in;
layout(binding = 0) readonly buffer A { vec4 table[]; };
layout(binding = 1) readonly buffer B { uint at[]; };
layout(binding = 2) writeonly buffer C { float result[]; };
void main() { uint i = gl_GlobalInvocationID.x; result[i] = length(table[at[i]]); }

// bench: {"groups": [32, 1, 1], "resources": [["buffer", "float32", [2048, 1000], "rand"], ["buffer", "float32", [1000], "rand"], ["buffer", "float32", [2048], "zero"]], "tolerance": 1e-3}
#version 450
layout(local_size_x = 64) in;
layout(binding = 0) readonly buffer A { float m[]; };
layout(binding = 1) readonly buffer B { float v[]; };
layout(binding = 2) writeonly buffer C { float r[]; };
void main() { uint i = gl_GlobalInvocationID.x, n = v.length(); float s = 0; for (uint k = 0; k < n; k++) s += m[i * n + k] * v[k]; r[i] = s; }

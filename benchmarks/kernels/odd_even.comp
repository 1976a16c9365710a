// bench: {"groups": [4096, 1, 1], "resources": [["buffer", "float32", [2097152], "rand"]], "tolerance": 1e-6}
#version 450
layout(local_size_x = 256) in;
layout(binding = 0) buffer A { float x[]; };
void main() { uint t = gl_GlobalInvocationID.x, j = uint(x.length()) >> 15, i = 2 * t - (t & (j - 1)); float a = x[i], b = x[i + j]; if ((a > b) == ((i & 1024) == 0)) { x[i] = b; x[i + j] = a; } }

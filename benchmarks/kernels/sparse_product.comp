// bench: {"groups": [2048, 1, 1], "resources": [["buffer", "uint32", [1572864], 131072], ["buffer", "float32", [131072], "rand"], ["buffer", "float32", [131072], "zero"]], "tolerance": 1e-5}
#version 450
layout(local_size_x = 64) in;
layout(binding = 0) readonly buffer Columns { uint columns[]; };
layout(binding = 1) readonly buffer X { float x[]; };
layout(binding = 2) writeonly buffer Y { float y[]; };
void main() {
    uint row = gl_GlobalInvocationID.x, first = row * 12, count = 6 + columns[first] % 7;
    float sum = 0;
    for (uint k = first; k < first + count; k++) sum += x[columns[k]];
    y[row] = sum;
}

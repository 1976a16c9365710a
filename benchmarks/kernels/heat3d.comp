// bench: {"groups": [32, 32, 16], "resources": [["buffer", "float32", [64, 128, 128], "rand"], ["buffer", "float32", [64, 128, 128], "zero"]], "tolerance": 1e-4}
#version 450
layout(local_size_x = 4, local_size_y = 4, local_size_z = 4) in;
layout(binding = 0) readonly buffer A { float u[]; };
layout(binding = 1) writeonly buffer B { float v[]; };
const ivec3 N = ivec3(128, 128, 64);
float at(ivec3 p) { return any(lessThan(p, ivec3(0))) || any(greaterThanEqual(p, N)) ? 0.0 : u[(p.z * N.y + p.y) * N.x + p.x]; }
void main() {
    ivec3 p = ivec3(gl_GlobalInvocationID); ivec2 e = ivec2(1, 0);
    v[(p.z * N.y + p.y) * N.x + p.x] = 0.4 * at(p) + 0.1 * (at(p + e.xyy) + at(p - e.xyy) + at(p + e.yxy) + at(p - e.yxy) + at(p + e.yyx) + at(p - e.yyx));
}

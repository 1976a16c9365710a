// bench: {"groups": [64, 64, 1], "resources": [["buffer", "float32", [1048576], "rand"], ["buffer", "float32", [1048576], "zero"]], "tolerance": 1e-5}
#version 450
layout(local_size_x = 16, local_size_y = 16) in;
layout(binding = 0) readonly buffer Old { float heat[]; };
layout(binding = 1) writeonly buffer New { float next[]; };
float at(ivec2 p) { p = clamp(p, 0, 1023); return heat[p.y * 1024 + p.x]; }
void main() {
    ivec2 p = ivec2(gl_GlobalInvocationID.xy);
    float around = at(p + ivec2(1, 0)) + at(p - ivec2(1, 0)) + at(p + ivec2(0, 1)) + at(p - ivec2(0, 1));
    next[p.y * 1024 + p.x] = mix(at(p), 0.25 * around, 0.3);
}

// bench: {"groups": [1024, 1, 1], "resources": [["buffer", "float32", [524288, 2], "rand"], ["buffer", "float32", [524288, 2], "zero"]], "tolerance": 1e-2}
#version 450
layout(local_size_x = 256) in;
layout(binding = 0) readonly buffer A { vec2 signal[]; };
layout(binding = 1) writeonly buffer B { vec2 spectrum[]; };
shared vec2 s[512];
void main() {
    uint t = gl_LocalInvocationID.x, base = gl_WorkGroupID.x * 512;
    for (uint k = t; k < 512; k += 256) s[bitfieldReverse(k) >> 23] = signal[base + k];
    barrier();
    for (uint span = 1; span < 512; span *= 2) {
        uint j = t & (span - 1), i = (t - j) * 2 + j;
        float a = -3.14159265 * j / span;
        vec2 w = vec2(cos(a), sin(a)), u = s[i], v = s[i + span];
        v = vec2(v.x * w.x - v.y * w.y, v.x * w.y + v.y * w.x);
        s[i] = u + v; s[i + span] = u - v;
        barrier();
    }
    for (uint k = t; k < 512; k += 256) spectrum[base + k] = s[k];
}

// bench: {"groups": [1024, 1, 1], "resources": [["buffer", "uint32", [65536, 16], 1000000], ["buffer", "uint32", [65536], "zero"]], "tolerance": 0}
#version 450
layout(local_size_x = 64) in;
layout(binding = 0) readonly buffer A { uint words[]; };
layout(binding = 1) writeonly buffer B { uint digest[]; };
uint rotl(uint x, uint n) { return x << n | x >> (32 - n); }
void main() {
    uint i = gl_GlobalInvocationID.x, w[16], a = 0x67452301u, b = 0xefcdab89u, c = 0x98badcfeu, d = 0x10325476u, e = 0xc3d2e1f0u;
    for (int k = 0; k < 16; k++) w[k] = words[i * 16 + k];
    for (int k = 0; k < 80; k++) {
        if (k >= 16) w[k & 15] = rotl(w[(k - 3) & 15] ^ w[(k - 8) & 15] ^ w[(k - 14) & 15] ^ w[k & 15], 1);
        uint f = k < 20 ? (b & c | ~b & d) : k < 40 || k >= 60 ? b ^ c ^ d : (b & c | b & d | c & d);
        uint t = rotl(a, 5) + f + e + 0x5a827999u + w[k & 15];
        e = d; d = c; c = rotl(b, 30); b = a; a = t;
    }
    digest[i] = a ^ b ^ c ^ d ^ e;
}

#version 460
#extension GL_EXT_shared_memory_block : require
#extension GL_EXT_null_initializer : require
#extension GL_EXT_shader_explicit_arithmetic_types : require
// expect: WorkgroupMemoryExplicitLayout8BitAccessKHR Aliased OpStore
layout(local_size_x = 4) in;
shared Words { uint words[4]; };
layout(std140) shared Padded { layout(offset = 16) float padded[2]; };
shared Bytes { uint8_t bytes[16]; };
layout(binding = 0) buffer Out { uint results[]; };
struct Pair { uint first; vec2 rest[2]; };

void main() {
    uint i = gl_LocalInvocationIndex;
    Pair pair = {};
    words[i] = 0x04030201u * (i + 1) + pair.first;
    barrier();
    results[i] = bytes[15 - i];
}

#version 460
#extension GL_KHR_cooperative_matrix : require
#extension GL_KHR_memory_scope_semantics : require
#extension GL_EXT_buffer_reference : require
#extension GL_EXT_shader_explicit_arithmetic_types : require
// expect: OpCooperativeMatrixMulAddKHR OpCooperativeMatrixLengthKHR MatrixASignedComponentsKHR OpMatrixTimesScalar
layout(local_size_x = 32) in;
layout(constant_id = 0) const uint SIZE = 16;
#define TILE(type, use) coopmat<type, gl_ScopeSubgroup, SIZE, SIZE, gl_MatrixUse##use>
layout(buffer_reference) buffer Bytes { int8_t bytes[]; };
layout(binding = 0) writeonly buffer Product { float16_t product[]; };
layout(push_constant) uniform Push { Bytes weights; uint steps; };
shared uvec4 staged[64];

TILE(float16_t, Accumulator) halved(TILE(int, Accumulator) sum) { return TILE(float16_t, Accumulator)(sum) * 0.5hf; }

void main() {
    TILE(int, Accumulator) sums[2] = { TILE(int, Accumulator)(0), TILE(int, Accumulator)(steps) };
    for (uint i = 0; i < steps; i++) {
        TILE(int8_t, A) a;
        TILE(uint8_t, B) b;
        coopMatLoad(a, weights.bytes, i * SIZE, SIZE, gl_CooperativeMatrixLayoutRowMajor);
        coopMatLoad(b, staged, 0, 1, gl_CooperativeMatrixLayoutColumnMajor);
        sums[1] = coopMatMulAdd(-a, b + TILE(uint8_t, B)(TILE(int, B)(3)), sums[1] - sums[0]);
    }
    TILE(float16_t, Accumulator) result = halved(sums[1]);
    for (int i = 0; i < result.length(); i++) result[i] = max(result[i], halved(sums[0])[0]);
    coopMatStore(result, product, 0, SIZE, gl_CooperativeMatrixLayoutRowMajor);
}

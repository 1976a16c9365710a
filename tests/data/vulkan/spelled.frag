#version 460
#extension GL_EXT_spirv_intrinsics : require
// expect: OpReadClockKHR Modf StencilRefReplacingEXT FragStencilRefEXT UserSemantic Volatile
#define GL_OWN_CLOCK 1
spirv_execution_mode(5027);
spirv_decorate(extensions = ["SPV_EXT_shader_stencil_export"], capabilities = [5013], 11, 5014) out int gl_Stencil;
layout(location = 0)
spirv_decorate_string(extensions = ["SPV_GOOGLE_hlsl_functionality1"], 5635, "A (tint); x") out vec2 color;
spirv_instruction(extensions = ["SPV_KHR_shader_clock"], capabilities = [5055], id = 5056) uvec2 now(uint scope);
spirv_instruction(set = "GLSL.std.450", id = 35) float split(float whole, spirv_by_reference float part);
spirv_instruction(id = 61) int peek(spirv_by_reference int place, spirv_literal int access);
spirv_instruction(capabilities = [10], id = 0) void unused();

void main() {
    float part = 1.0;
    int count = 3;
    color = vec2(split(now(3).x, part), part);
    gl_Stencil = peek(count, 1);
}

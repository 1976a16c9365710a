#version 460
#extension GL_EXT_fragment_shader_barycentric : require
#extension GL_EXT_fragment_shading_rate : require
#extension GL_EXT_mesh_shader : require
// expect: PerVertexKHR BaryCoordKHR BaryCoordNoPerspKHR ShadingRateKHR PerPrimitiveEXT
layout(location = 0) pervertexEXT in vec3 tint[];
layout(location = 1) pervertexEXT in Corner { int id; } corners[3];
layout(location = 2) perprimitiveEXT flat in uint material;
layout(location = 0) out vec3 color;

void main() {
    color = mat3(tint[0], tint[1], tint[corners[2].id]) * gl_BaryCoordEXT + gl_BaryCoordNoPerspEXT * material;
    color /= gl_ShadingRateEXT + tint.length();
}

#version 460
#extension GL_EXT_buffer_reference2 : require
#extension GL_EXT_buffer_reference_uvec2 : require
#extension GL_EXT_scalar_block_layout : require
#extension GL_EXT_shader_explicit_arithmetic_types : require
// expect: PhysicalStorageBuffer64 OpTypeForwardPointer OpConvertUToPtr Aligned
layout(constant_id = 0) const int CHILDREN = 2;
layout(buffer_reference) buffer Node;
struct Vertex { vec3 position; f16vec2 uv; bool is_seam; };
layout(buffer_reference, scalar, buffer_reference_align = 4) readonly buffer Vertices { Vertex all[]; };
layout(buffer_reference, std430, buffer_reference_align = 32) buffer Node {
    layout(row_major) mat3x4 frame;
    Vertices vertices;
    uint visits;
    Node children[CHILDREN];
};
layout(push_constant) uniform Push { float scale; Node root; uvec2 spare; uint64_t last; };

Node descend(inout Node node, int side) { return node = node.children[side]; }

void main() {
    Node node = scale > 0.0 ? root + gl_InstanceIndex : Node(spare);
    for (int level = 0; uint64_t(node) != last && node.visits < 9; level++) {
        node.visits += atomicAdd(descend(node, gl_VertexIndex >> level & 1).visits, 1);
    }
    Vertex vertex = Node(last).vertices.all[gl_VertexIndex];
    gl_Position = node.frame * vertex.position * float(vertex.is_seam) + float(node - root);
}

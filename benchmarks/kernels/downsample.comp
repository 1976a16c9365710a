// bench: {"groups": [64, 64, 1], "resources": [["image", "uint8", [1024, 1024, 4], 256], ["image", "uint8", [512, 512, 4], "zero"]], "tolerance": 1e-2}
#version 450
layout(local_size_x = 8, local_size_y = 8) in;
layout(binding = 0, rgba8) readonly uniform image2D a;
layout(binding = 1, rgba8) writeonly uniform image2D b;
void main() {
    ivec2 p = ivec2(gl_GlobalInvocationID.xy);
    imageStore(b, p, 0.25 * (imageLoad(a, 2*p) + imageLoad(a, 2*p + ivec2(1,0)) + imageLoad(a, 2*p + ivec2(0,1)) + imageLoad(a, 2*p + 1)));
}

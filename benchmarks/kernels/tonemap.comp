// bench: {"groups": [80, 45, 1], "resources": [["image", "float32", [720, 1280, 4], "rand"], ["image", "uint8", [720, 1280, 4], "zero"]], "tolerance": 1e-2}
#version 450
layout(local_size_x = 16, local_size_y = 16) in;
layout(binding = 0, rgba32f) readonly uniform image2D hdr;
layout(binding = 1, rgba8) writeonly uniform image2D ldr;
void main() {
    ivec2 p = ivec2(gl_GlobalInvocationID.xy);
    if (any(greaterThanEqual(p, imageSize(ldr)))) return;
    vec3 c = imageLoad(hdr, p).rgb * 3.0;
    imageStore(ldr, p, vec4(pow(c * (2.51 * c + 0.03) / (c * (2.43 * c + 0.59) + 0.14), vec3(1 / 2.2)), 1));
}

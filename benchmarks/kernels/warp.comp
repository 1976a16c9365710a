// bench: {"groups": [64, 64, 1], "resources": [["texture", "uint8", [512, 512, 4], 256], ["image", "uint8", [1024, 1024, 4], "zero"]], "tolerance": 0.012}
#version 450
layout(local_size_x = 16, local_size_y = 16) in;
layout(binding = 0) uniform sampler2D source;
layout(binding = 1, rgba8) uniform writeonly image2D target;
void main() {
    vec2 p = vec2(gl_GlobalInvocationID.xy) / 1024.0;
    vec4 sum = vec4(0);
    for (int tap = 0; tap < 4; tap++) sum += textureLod(source, mat2(0.9, 0.3, -0.3, 0.9) * p * (1.0 + 0.01 * tap), 0);
    imageStore(target, ivec2(gl_GlobalInvocationID.xy), sum / 4);
}

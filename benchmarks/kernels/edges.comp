// bench: {"groups": [128, 128, 1], "resources": [["image", "uint8", [1024, 1024, 4], 256], ["image", "uint8", [1024, 1024, 4], "zero"]], "tolerance": 0.005}
#version 450
layout(local_size_x = 8, local_size_y = 8) in;
layout(binding = 0, rgba8) uniform readonly image2D source;
layout(binding = 1, rgba8) uniform writeonly image2D target;
void main() {
    ivec2 p = ivec2(gl_GlobalInvocationID.xy), last = imageSize(source) - 1;
    vec2 slope = vec2(0);
    for (int y = -1; y <= 1; y++) {
        for (int x = -1; x <= 1; x++) {
            float grey = dot(imageLoad(source, clamp(p + ivec2(x, y), ivec2(0), last)).rgb, vec3(0.3, 0.6, 0.1));
            slope += grey * vec2(x * (2 - abs(y)), y * (2 - abs(x)));
        }
    }
    imageStore(target, p, vec4(vec3(length(slope) * 0.4), 1));
}

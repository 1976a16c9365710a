#version 450
// A box blur.
layout(local_size_x = 8, local_size_y = 8) in;
layout(binding = 0) uniform sampler2D source;
layout(binding = 1, rgba8) uniform writeonly image2D target;
layout(push_constant) uniform Settings { int radius; };

void main() {
    vec2 centre = vec2(gl_GlobalInvocationID.xy) + 0.5, size = vec2(imageSize(target));
    vec4 sum = vec4(0.0);
    for (int y = -radius; y <= radius; y++)
        for (int x = -radius; x <= radius; x++)
            sum += textureLod(source, (centre + vec2(x, y)) / size, 0.0);
    imageStore(target, ivec2(gl_GlobalInvocationID.xy), sum / pow(2.0 * radius + 1.0, 2.0));
}

#version 450
layout(local_size_x = 8, local_size_y = 8) in;
layout(binding = 0, rgba8) uniform writeonly image2D picture;
layout(push_constant) uniform View { vec2 centre; float width; } view;

const int STEPS = 256;

// How many steps the orbit of c takes to escape, smoothed, or 0 if it never does.
float escapeTime(vec2 c) {
    vec2 z = c;
    for (int n = 1; n < STEPS; n++) {
        if (dot(z, z) > 256.0) return float(n) + 4.0 - log2(log2(dot(z, z)));
        z = vec2(z.x * z.x - z.y * z.y, 2.0 * z.x * z.y) + c;
    }
    return 0.0;
}

void main() {
    ivec2 pixel = ivec2(gl_GlobalInvocationID.xy), size = imageSize(picture);
    float time = escapeTime(view.centre + (vec2(pixel) - 0.5 * vec2(size)) * view.width / float(size.x));
    vec3 color = time > 0.0 ? 0.5 - 0.5 * cos(0.14 * time + vec3(0.0, 0.5, 1.0)) : vec3(0.0);
    imageStore(picture, pixel, vec4(color, 1.0));
}

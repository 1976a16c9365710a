// bench: {"groups": [64, 64, 1], "resources": [["image", "float32", [512, 512, 4], "zero"]], "tolerance": 0.01}
#version 450
layout(local_size_x = 8, local_size_y = 8) in;
layout(binding = 0, rgba32f) uniform writeonly image2D target;
void main() {
    vec2 p = vec2(gl_GlobalInvocationID.xy) / 90.0;
    float density = 0.0, weight = 0.5;
    for (int octave = 0; octave < 40 && density < 0.9; octave++) {
        p = mat2(0.8, 0.6, -0.6, 0.8) * p * 1.05 + 0.2 * sin(p.yx);
        density += weight * pow(abs(sin(p.x) * cos(p.y)) + 0.01, 1.5);
        weight *= 0.85;
    }
    imageStore(target, ivec2(gl_GlobalInvocationID.xy), vec4(smoothstep(0.0, 1.5, vec3(density)), 1));
}

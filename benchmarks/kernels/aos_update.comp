// bench: {"groups": [2048, 1, 1], "resources": [["buffer", "float32", [524288, 12], "rand"]], "tolerance": 1e-4}
#version 450
layout(local_size_x = 256) in;
struct Boid { vec4 position; vec4 velocity; vec3 colour; float age; };
layout(binding = 0) buffer Data { Boid boids[]; };
void main() {
    uint i = gl_GlobalInvocationID.x;
    Boid b = boids[i];
    b.velocity.xyz = normalize(b.velocity.xyz + 0.1 * (vec3(0.5) - b.position.xyz));
    b.position.xyz = fract(b.position.xyz + 0.01 * b.velocity.xyz);
    b.age += 0.25;
    if (b.age > 1.0) { b.age = 0.0; b.colour = b.position.zyx; }
    boids[i] = b;
}

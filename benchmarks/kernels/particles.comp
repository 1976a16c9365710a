// bench: {"groups": [4096, 1, 1], "resources": [["buffer", "float32", [4194304], "rand"]], "tolerance": 1e-5}
#version 450
layout(local_size_x = 128) in;
struct Particle { vec3 position; float age; vec3 velocity; float drag; };
layout(binding = 0) buffer Particles { Particle particles[]; };
void main() {
    Particle p = particles[gl_GlobalInvocationID.x];
    p.velocity += (vec3(0, -9.8, 0) - p.drag * p.velocity) * 0.01;
    p.position += p.velocity * 0.01;
    if (p.position.y < 0.1) p.velocity.y = abs(p.velocity.y);
    p.age += 0.01;
    particles[gl_GlobalInvocationID.x] = p;
}

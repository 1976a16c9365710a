// bench: {"groups": [4096, 1, 1], "resources": [["buffer", "float32", [2097152], "rand"], ["buffer", "float32", [1048576], "zero"]], "tolerance": 1e-3}
#version 450
layout(local_size_x = 256) in;
layout(binding = 0) readonly buffer In { vec2 contracts[]; };
layout(binding = 1) writeonly buffer Out { float prices[]; };
float normal(float x) { return 0.5 + 0.5 * tanh(0.7978846 * (x + 0.044715 * x * x * x)); }
void main() {
    vec2 contract = contracts[gl_GlobalInvocationID.x] + 0.5;
    float spread = 0.3 * sqrt(contract.y), d = (log(contract.x) + 0.065 * contract.y) / spread;
    prices[gl_GlobalInvocationID.x] = contract.x * normal(d) - exp(-0.02 * contract.y) * normal(d - spread);
}

"""What the sanitizers cost, and a function call beside the same function wrapped in a compute shader."""

import functools
import os
import sys

import numpy as np
import references
import vulkan_device
from measure import in_turn, row
from running import Kernel, sources

import nirshade
from nirshade.cpu.target import can_run

COUNT = 1 << 20
GGX = """#version 450
vec3 specular(vec3 light, vec3 view, vec3 normal, float roughness) {
    vec3 halfway = normalize(light + view);
    float a2 = roughness * roughness, nh = max(dot(normal, halfway), 0.0);
    float nl = max(dot(normal, light), 0.0), nv = max(dot(normal, view), 0.01), d = nh * nh * (a2 - 1.0) + 1.0;
    float shadowing = 0.5 / (nl * sqrt(nv * nv * (1.0 - a2) + a2) + nv * sqrt(nl * nl * (1.0 - a2) + a2));
    vec3 fresnel = mix(vec3(0.95, 0.64, 0.54), vec3(1), pow(max(1.0 - dot(view, halfway), 0.0), 5.0));
    return fresnel * (a2 / (3.14159265 * d * d) * shadowing * nl);
}
"""
WRAPPER = """layout(local_size_x = 256) in;
layout(binding = 0) readonly buffer In { float directions[]; };
layout(binding = 1) writeonly buffer Out { float colours[]; };
vec3 at(uint i) { return vec3(directions[3 * i], directions[3 * i + 1], directions[3 * i + 2]); }
void main() {
    uint i = gl_GlobalInvocationID.x, n = gl_NumWorkGroups.x * 256;
    vec3 colour = specular(at(i), at(n + i), at(2 * n + i), 0.4);
    for (int k = 0; k < 3; k++) colours[3 * i + k] = colour[k];
}"""


def sanitizers(options):
    pairs = {}
    for name, source in sources(options).items():
        kernel = Kernel(source)
        dispatch = functools.partial(nirshade.compile(source, stage="comp").dispatch, kernel.groups, kernel.bound)
        pairs[name] = in_turn(dispatch, functools.partial(dispatch, sanitize=True), 7)
    return [row("Compute kernels with every sanitizer, warm", "nirshade without them", pairs)]


def function_call(options):
    os.environ["LP_NATIVE_VECTOR_WIDTH"] = "512" if can_run("avx512") else "256"
    directions = np.random.default_rng(0).standard_normal((3, COUNT, 3), np.float32)
    directions /= np.linalg.norm(directions, axis=-1, keepdims=True)
    job = vulkan_device.Job(vulkan_device.device(), [COUNT // 256], [directions, np.zeros((COUNT, 3), np.float32)])
    job.compile(references.glslc(GGX + WRAPPER, "comp", "-O"))
    call = functools.partial(nirshade.compile(GGX).function("specular"), *directions, 0.4)
    times = in_turn(job.run, call, 15)
    if not np.allclose(call(), job.results()[1], 1e-3, 1e-3):
        sys.exit("the results differ")
    return [row("A lighting function of a million inputs, warm", "lavapipe, in a compute shader", {"ggx": times})]

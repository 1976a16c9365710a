"""Times the sanitizers against plain runs, and a function call against the same function on lavapipe.

usage: debugging.py [KERNEL.comp...]   (all of benchmarks/kernels by default; run.py describes their first line)
"""

import json
import os
import statistics
import sys
from pathlib import Path

import numpy as np
from run import WRAPPERS, make_array, milliseconds, references, vulkan_device

import nirshade
from nirshade.cpu.target import can_run

ROUNDS = 7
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


def best(*works):
    """Milliseconds for each, when warm."""
    return map(min, zip(*[[milliseconds(work) for work in works] for _ in range(ROUNDS + 1)], strict=True))


def sanitized(path):
    header, random = json.loads(path.read_text().splitlines()[0].partition("bench:")[2]), np.random.default_rng(0)
    bound = vulkan_device.for_nirshade([WRAPPERS[row[0]](make_array(random, *row[1:])) for row in header["resources"]])
    shader = nirshade.load(path)
    return best(*[lambda on=on: shader.dispatch(header["groups"], bound, sanitize=on) for on in (False, True)])


def called():
    directions = np.random.default_rng(0).standard_normal((3, COUNT, 3), np.float32)
    directions /= np.linalg.norm(directions, axis=-1, keepdims=True)
    job = vulkan_device.Job(vulkan_device.device(), [COUNT // 256], [directions, np.zeros((COUNT, 3), np.float32)])
    job.compile(references.glslc(GGX + WRAPPER, "comp", "-O"))
    specular = nirshade.compile(GGX).function("specular")
    times = best(job.run, lambda: specular(*directions, 0.4))
    if not np.allclose(specular(*directions, 0.4), job.results()[1], 1e-3, 1e-3):
        sys.exit("the results differ")
    return times


def main(paths):
    references.use_installed_tools()
    if can_run("avx512"):
        os.environ.setdefault("LP_NATIVE_VECTOR_WIDTH", "512")  # lavapipe's fastest, though not its default
    print("| kernel | plain, ms | sanitized, ms | ratio |\n|---|--:|--:|--:|")
    ratios = []
    for path in paths:
        plain, checked = sanitized(path)
        ratios.append(checked / plain)
        print(f"| {path.stem} | {plain:.2f} | {checked:.1f} | {checked / plain:.1f} |")
    print(f"| geometric mean | | | {statistics.geometric_mean(ratios):.1f} |")
    print("A function of {:,} inputs: lavapipe {:.1f} ms, nirshade {:.1f} ms".format(COUNT, *called()))


if __name__ == "__main__":
    main([Path(name) for name in sys.argv[1:]] or sorted(Path(__file__).with_name("kernels").glob("*.comp")))

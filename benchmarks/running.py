"""Compute kernels beside lavapipe. Both get the SPIR-V that `glslc -O` makes.

A kernel's first line is `// bench: JSON`, with "groups", "tolerance", and "resources" as [kind, dtype, shape, fill] by
binding. A fill is "zero", "rand", or a bound for random integers.
"""

import json
import os
import statistics
import sys
import tempfile
from pathlib import Path

import numpy as np
import references
import vulkan_device
from measure import in_turn, row, seconds

import nirshade
from nirshade.cpu.target import can_run

WRAPPERS = {"buffer": np.asarray, "image": vulkan_device.StorageImage, "texture": nirshade.Texture}
ONE_WORKGROUP = """// bench: {"groups": [1, 1, 1], "tolerance": 0, "resources": [%s, %s]}
#version 450
layout(local_size_x = 64) in;
layout(binding = 0) buffer A { float a[]; };
layout(binding = 1) buffer B { float b[]; };
void main() { a[gl_GlobalInvocationID.x] += b[gl_GlobalInvocationID.x]; }
""" % (('["buffer", "float32", [64], "rand"]',) * 2)


def make_array(random, dtype, shape, fill):
    if fill == "zero":
        return np.full(shape, 0, dtype)  # touches its pages, as copying them into the peer's buffers does
    return random.random(shape, dtype) if fill == "rand" else random.integers(0, fill, shape, dtype)


class Kernel:
    """Making one runs it once on each side, and checks that they agree."""

    def __init__(self, source, isa="host"):
        self.header, self.isa = json.loads(source.splitlines()[0].partition("bench:")[2]), isa
        self.module, random = references.glslc(source, "comp", "-O"), np.random.default_rng(0)
        arrays = [make_array(random, *one[1:]) for one in self.header["resources"]]
        resources = [WRAPPERS[one[0]](array) for one, array in zip(self.header["resources"], arrays, strict=True)]
        self.job = vulkan_device.Job(vulkan_device.device(), self.header["groups"], resources)
        self.bound, self.groups = vulkan_device.for_nirshade(resources), tuple(self.header["groups"])
        self.first = seconds(lambda: self.job.compile(self.module), self.job.run), seconds(self.start)
        tolerance = self.header["tolerance"]
        for ours, theirs in zip(arrays, self.job.results(), strict=True):
            close = np.isclose(ours.astype("f8"), theirs, tolerance, tolerance * (255 if ours.dtype == np.uint8 else 1))
            if close.mean() < (0.999 if tolerance else 1):  # a rounding can flip a branch
                sys.exit(f"the results differ:\n{source}")

    def start(self):
        self.shader = nirshade.compile(self.module)
        self.dispatch()

    def dispatch(self):
        self.shader.dispatch(self.groups, self.bound, isa=self.isa)


def sources(options):
    return {path.stem: path.read_text() for path in sorted(Path(options.kernels).glob("*.comp"))}


def warm(options, isa):
    os.environ["LP_NATIVE_VECTOR_WIDTH"] = "512" if isa == "host" and can_run("avx512") else "256"
    kernels = ((name, Kernel(source, isa)) for name, source in sources(options).items())
    return {name: in_turn(kernel.job.run, kernel.dispatch, 15) for name, kernel in kernels}


def kernels(options):
    return [row("Compute kernels, warm", "lavapipe, at its widest vectors", warm(options, "host"))]


def avx2(options):
    return [row("The same, held to AVX2", "lavapipe, likewise", warm(options, "avx2"))] if can_run("avx2") else []


def first_run(options):
    Kernel(ONE_WORKGROUP)  # so that neither side's imports are timed
    cold, cached = {}, {}
    for name, source in sources(options).items():
        with tempfile.TemporaryDirectory() as os.environ["NIRSHADE_CACHE"]:
            kernel = Kernel(source)
            cold[name], cached[name] = kernel.first, (kernel.first[0], seconds(kernel.start))
    beside = "lavapipe's pipeline and first run"
    return [
        row("SPIR-V to a first result, nothing cached, mypyc", beside, cold),
        row("The same, cached", beside, cached),
    ]


def one_workgroup(options):
    kernel = Kernel(ONE_WORKGROUP)
    times = in_turn(kernel.job.run, kernel.dispatch, 2000, statistics.median)
    return [row("A repeated dispatch of one workgroup", "lavapipe's submit and wait", {"add": times})]

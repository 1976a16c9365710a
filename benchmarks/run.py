"""Times compute kernels on nirshade and on lavapipe in turn, checks that they agree, and prints a Markdown table.

usage: run.py [KERNEL.comp...]   (all of benchmarks/kernels by default; needs `make test` to have set things up)

A kernel's first line is `// bench: JSON`, with "groups", "tolerance", and "resources" as [kind, dtype, shape, fill] by
binding. A fill is "zero", "rand", or a bound for random integers.
"""

import json
import os
import statistics
import sys
import time
from pathlib import Path

import numpy as np

sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))

import references
import vulkan_device

import nirshade
from nirshade.cpu.target import can_run

ROUNDS = 15
WRAPPERS = {"buffer": np.asarray, "image": vulkan_device.StorageImage, "texture": nirshade.Texture}


def make_array(random, dtype, shape, fill):
    if fill == "zero":
        return np.zeros(shape, dtype)
    return random.random(shape, dtype) if fill == "rand" else random.integers(0, fill, shape, dtype)


def milliseconds(*steps):
    start = time.perf_counter()
    for step in steps:
        step()
    return (time.perf_counter() - start) * 1e3


def measure(path):
    """Milliseconds on lavapipe and on nirshade: the best warm run, then the first with nothing cached."""
    source = path.read_text()
    header = json.loads(source.splitlines()[0].partition("bench:")[2])
    module, random = references.glslc(source, "comp", "-O"), np.random.default_rng(0)
    arrays = [make_array(random, *row[1:]) for row in header["resources"]]
    resources = [WRAPPERS[row[0]](array) for row, array in zip(header["resources"], arrays, strict=True)]
    job, shaders = vulkan_device.Job(vulkan_device.device(), header["groups"], resources), []
    bound = vulkan_device.for_nirshade(resources)

    def dispatch():
        shaders[0].dispatch(header["groups"], bound)

    first = (
        milliseconds(lambda: job.compile(module), job.run),
        milliseconds(lambda: shaders.append(nirshade.compile(module)), dispatch),
    )
    for ours, theirs in zip(arrays, job.results(), strict=True):
        tolerance = header["tolerance"]
        close = np.isclose(ours.astype("f8"), theirs, tolerance, tolerance * (255 if ours.dtype == np.uint8 else 1))
        if close.mean() < (0.999 if tolerance else 1):  # a rounding can flip a branch
            sys.exit(f"{path.stem}: the results differ")
    warm = [(milliseconds(job.run), milliseconds(dispatch)) for _ in range(ROUNDS)]
    return *map(min, zip(*warm, strict=True)), *first


def main(paths):
    references.use_installed_tools()
    os.environ |= {"MESA_SHADER_CACHE_DISABLE": "true", "NIRSHADE_CACHE": "off"}
    if can_run("avx512"):
        os.environ.setdefault("LP_NATIVE_VECTOR_WIDTH", "512")  # lavapipe's fastest, though not its default
    measure(paths[0])  # so that neither side's imports are timed
    print(vulkan_device.device().name)
    print(
        "| kernel | lavapipe, ms | nirshade, ms | ratio | first run: lavapipe, "
        "ms | nirshade, ms |\n|---|--:|--:|--:|--:|--:|"
    )
    ratios = []
    for path in paths:
        theirs, ours, their_first, our_first = measure(path)
        ratios.append(theirs / ours)
        print(
            f"| {path.stem} | {theirs:.1f} | {ours:.2f} | {theirs / ours:.1f} | {their_first:.0f} | {our_first:.0f} |"
        )
    print(f"| geometric mean | | | {statistics.geometric_mean(ratios):.1f} | | |")


if __name__ == "__main__":
    main([Path(name) for name in sys.argv[1:]] or sorted(Path(__file__).with_name("kernels").glob("*.comp")))

"""Draws the same thing with nirshade and with lavapipe."""

import copy
import functools

import numpy as np
from references import glslc, vulkan
from vulkan_device import for_nirshade
from vulkan_draw import Drawing

import nirshade

WIDTH, HEIGHT = 48, 40
compiled = functools.cache(nirshade.compile)  # so that tests with the same shaders share kernels
VERTEX = """#version 460
    layout(location = 0) in vec4 position; layout(location = 1) in vec4 value;
    {outputs}
    void main() {{ gl_Position = position; {body} }}"""


def shaders(body, qualifiers=("",), declarations="", vertex="", targets=1):
    """The fragment shader gets one attribute as v0, v1... with each qualifier, and has the outputs c0, c1..."""

    def declare(direction):
        return " ".join(f"layout(location = {i}) {word} {direction} vec4 v{i};" for i, word in enumerate(qualifiers))

    copies = " ".join(f"v{i} = value;" for i in range(len(qualifiers)))
    outputs = " ".join(f"layout(location = {i}) out vec4 c{i};" for i in range(targets))
    return (
        VERTEX.format(outputs=declare("out"), body=f"{copies} {vertex}"),
        f"#version 460\n{declarations}\n{declare('in')} {outputs}\nvoid main() {{ {body} }}",
    )


def assignments(colors):
    return " ".join(f"c{i} = vec4({color});" for i, color in enumerate(colors))


def random_vertices(random, count, reach=1.0, depths=(0.05, 0.95), ws=(0.5, 1, 2, 4)):
    """Positions and values. They lie on the subpixel grid, so that no rounding can move an edge."""
    xy = np.rint(random.uniform(-reach, reach, (count, 2)) * [WIDTH, HEIGHT] * 128) / [WIDTH, HEIGHT] / 128
    position = np.column_stack([xy, random.uniform(*depths, count), np.ones(count)]) * random.choice(ws, (count, 1))
    return [position.astype("f4"), random.random((count, 4), "f4")]


def blank(*trailing, fill=0, dtype="f4"):
    return np.full((HEIGHT, WIDTH, *trailing), fill, dtype)


def draw_both(sources, attributes, color, depth=None, resources=(), from_glsl=False, **state):
    """Lavapipe's drawing, and nirshade's targets: from glslang's SPIR-V, then if asked from the GLSL."""
    modules = [glslc(source, stage) for source, stage in zip(sources, ("vert", "frag"), strict=True)]
    reference = Drawing(vulkan(), *modules, attributes, resources, color, depth, **state).run()
    results = []
    for inputs in [modules, sources][: 1 + from_glsl]:
        pair = [compiled(given, stage=stage) for given, stage in zip(inputs, ("vert", "frag"), strict=True)]
        own, own_depth = copy.deepcopy((color, depth))
        nirshade.draw(*pair, dict(enumerate(attributes)), for_nirshade(resources), own, own_depth, **state)
        results.append([getattr(target, "levels", [target])[0] for target in [*own, own_depth] if target is not None])
    return reference, results


def assert_same_pictures(ours, theirs, tolerance=1e-3, share=0.0):
    """`share` of the pixels may differ by more than the tolerance, which counts steps in a target of integers."""
    for number, (mine, reference) in enumerate(zip(ours, theirs, strict=True)):
        assert len(np.unique(reference)) > 1, f"target {number} is blank"
        close = np.isclose(mine.astype("f8"), reference, 0, tolerance if mine.dtype.kind == "f" else 1)
        wrong = np.argwhere(~close.reshape(HEIGHT, WIDTH, -1).all(axis=2))
        assert len(wrong) <= share * WIDTH * HEIGHT, (
            f"{len(wrong)} pixels of target {number} differ, first at row and column {wrong[0]}: "
            f"{mine[*wrong[0]].tolist()} against {reference[*wrong[0]].tolist()}"
        )


def compare(*arguments, tolerance=1e-3, share=0.0, **options):
    reference, results = draw_both(*arguments, **options)
    for ours in results:
        assert_same_pictures(ours, reference.results(), tolerance, share)
    return reference, results[0]

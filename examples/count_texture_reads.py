"""A pass that has a shader count how often it reads each texture: python examples/count_texture_reads.py"""

import numpy as np

import nirshade
from nirshade.rewriting import (
    Builder,
    Instr,
    Module,
    Value,
    Variable,
    add_buffer,
    atomic_add,
    deref_root,
    each,
    element,
    walk,
)

QUERIES = ("txs", "lod", "query_levels", "texture_samples")


def texture_of(instr: Instr) -> Value | None:
    return None if instr.op.name in QUERIES else deref_root(instr.srcs[0])


def textures(module: Module) -> list[Variable]:
    read = {texture_of(instr) for instr in walk(module, "tex")}
    return [variable for variable in module.variables if variable in read]


def count_texture_reads(module: Module) -> None:
    """Adds a buffer, texture_reads, with a count for each of `textures`. Inline first, so that none is a parameter."""
    places: dict[Value | None, int] = {variable: i for i, variable in enumerate(textures(module))}
    counts = add_buffer(module, "texture_reads")

    @each("tex")
    def count(b: Builder, instr: Instr) -> None:
        if texture_of(instr) in places:
            atomic_add(element(b, counts, places[texture_of(instr)]), 1)

    count(module)


BLUR = """#version 450
layout(local_size_x = 8) in;
layout(binding = 0) uniform sampler2D picture;
layout(binding = 1) uniform sampler2D mask;
layout(binding = 2) buffer Result { vec4 result[]; };
vec4 read(sampler2D source, int x) { return texelFetch(source, ivec2(x, 0), 0); }
void main() {
    int x = int(gl_GlobalInvocationID.x);
    if (read(mask, x).r > 0.5)
        for (int i = max(x - 1, 0); i <= min(x + 1, textureSize(picture, 0).x - 1); i++) result[x] += read(picture, i);
}
"""

if __name__ == "__main__":
    shader = nirshade.compile(BLUR, stage="comp").apply("inline_functions")
    names = [variable.name for variable in textures(shader.module())]
    picture, mask = np.ones((1, 8, 4), np.float32), np.zeros((1, 8, 4), np.float32)
    mask[0, :3] = 1
    reads = np.zeros(len(names), np.uint32)
    resources = {"picture": nirshade.Texture(picture), "mask": nirshade.Texture(mask), "result": np.zeros_like(picture)}
    shader.apply(count_texture_reads).dispatch(1, {**resources, "texture_reads": reads})
    for name, number in zip(names, reads, strict=True):
        print(f"{name}: {number} reads")

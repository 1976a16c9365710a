"""The vertex kernel: fetches attributes, runs the vertex shader, and writes a record of words for each vertex."""

from __future__ import annotations

from collections.abc import Callable
from typing import Final, NamedTuple

from nirshade.graphics import varyings
from nirshade.graphics.kernel import UVEC4, KernelBuilder
from nirshade.graphics.varyings import CULLED, Leaf, Word
from nirshade.nir import modes, types
from nirshade.nir.expr import Expr, fold, vec
from nirshade.nir.ir import Shader

_CLAMPED: Final = ("gl_FrontColor", "gl_FrontSecondaryColor")


class Attribute(NamedTuple):
    """For one input variable. `rate` is "vertex", "instance" or "draw", and each leaf has `components` given."""

    rate: str
    components: int


class VertexState(NamedTuple):
    attributes: tuple[Attribute, ...]
    record: tuple[Word, ...]
    has_list: bool  # of the vertices to shade, which are otherwise consecutive


def vertex_kernel(shader: Shader, state: VertexState) -> Shader:
    inputs, outputs = (varyings.used_leaves(shader, mode) for mode in (modes.SHADER_IN, modes.SHADER_OUT))
    system = [leaf for leaf in varyings.used_leaves(shader, modes.SYSTEM_VALUE) if leaf.builtin in _SYSTEM_VALUES]
    varyings.make_private(shader, inputs + outputs + system)
    k = KernelBuilder(shader)
    x, y, _ = k.id("GlobalInvocationId")
    vertex = k.load(k.array("gl_VertexList", types.INT), x) if state.has_list else x + k["first_vertex"]
    instance = y + k["first_instance"]
    for leaf in system:
        k.b.store(leaf.variable, _SYSTEM_VALUES[leaf.builtin](k, vertex, instance).to(leaf.type).value)
    rows = {"vertex": vertex, "instance": instance, "draw": k.constant(0)}
    variables = dict.fromkeys(leaf.variable for leaf in inputs)
    for number, (variable, attribute) in enumerate(zip(variables, state.attributes, strict=True)):
        _fetch(k, number, varyings.leaves(variable), attribute.components, rows[attribute.rate])
    varyings.clear(k.b, outputs)
    k.b.region.instrs += k.body

    words, zero = _output_words(k, outputs), k.constant(0, types.UINT)
    record = [words.get(word, zero) for word in state.record] + [zero] * (-len(state.record) % 4)
    shaded, start = k.array("gl_Shaded", UVEC4), (y * k["vertices"] + x) * (len(record) // 4)
    for i in range(len(record) // 4):
        k.store(shaded, start + i, vec(record[4 * i : 4 * i + 4]))
    return k.finish()


def _fetch(k: KernelBuilder, number: int, leaves: list[Leaf], components: int, row: Expr) -> None:
    array = k.array(f"gl_Attribute{number}", leaves[0].type.resized(components))
    for i, leaf in enumerate(leaves):
        given = k.load(array, row * len(leaves) + i).parts()
        rest = [given[0].like(int(axis == 3)) for axis in range(components, 4)]
        k.b.store(leaf.pointer(k.b), vec((given + rest)[: leaf.type.components]).value)


def _output_words(k: KernelBuilder, outputs: list[Leaf]) -> dict[Word, Expr]:
    words: dict[Word, Expr] = {}
    for leaf in outputs:
        value = k.load(leaf.pointer(k.b))
        value = value.clamp(0, 1) if leaf.variable.name in _CLAMPED else value
        words.update(zip(leaf.words, varyings.to_words(value), strict=True))
    distances = [(i, word.view("float")) for (name, i), word in words.items() if name == "CullDistance"]
    if distances:
        words[CULLED] = fold("ior", [(distance < 0).to(types.UINT) << i for i, distance in distances])
    return words


_SYSTEM_VALUES: Final[dict[str, Callable[[KernelBuilder, Expr, Expr], Expr]]] = {
    "VertexId": lambda k, vertex, instance: vertex,
    "VertexIndex": lambda k, vertex, instance: vertex,
    "InstanceId": lambda k, vertex, instance: instance - k["base_instance"],
    "InstanceIndex": lambda k, vertex, instance: instance,
    "BaseVertex": lambda k, vertex, instance: k["base_vertex"],
    "BaseInstance": lambda k, vertex, instance: k["base_instance"],
    "DrawIndex": lambda k, vertex, instance: k.constant(0),
    "ViewIndex": lambda k, vertex, instance: k.constant(0),
}

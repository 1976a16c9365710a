"""A stage's inputs and outputs, taken apart into the 32-bit words that pass from one kernel to the next."""

from __future__ import annotations

from collections.abc import Iterator
from typing import NamedTuple, TypeAlias

from nirshade.nir import modes, types
from nirshade.nir.builder import Builder
from nirshade.nir.builtins import location_count
from nirshade.nir.expr import Expr, vec
from nirshade.nir.ir import Shader, Value, Variable
from nirshade.nir.types import StructType, Type
from nirshade.nir.walk import used_variables
from nirshade.passes.lower_global_vars_to_local import lower_global_vars_to_local

# A word's place: a built-in's name and an index, or "" and four times the location plus the component.
Word: TypeAlias = tuple[str, int]
POSITION = tuple(("Position", i) for i in range(4))
POINT_SIZE = ("PointSize", 0)
CULLED = ("Culled", 0)  # a bit for each cull distance that is negative


class Leaf(NamedTuple):
    """A scalar or vector within a variable, with its own qualifiers and those of all that holds it."""

    variable: Variable
    path: tuple[int, ...]
    type: Type
    builtin: str
    first: int
    qualifiers: frozenset[str]

    @property
    def words(self) -> list[Word]:
        return [(self.builtin, self.first + i) for i in range(self.type.components * (1 + self.type.bit_size // 64))]

    def pointer(self, b: Builder, root: Value | None = None) -> Value:
        pointer = root or self.variable
        for index in self.path:
            pointer = b.deref_child(pointer, index)
        return pointer


def leaves(variable: Variable) -> list[Leaf]:
    own = variable.qualifiers
    first = 4 * own.number("location") + own.number("location_frac")
    return list(_leaves(Leaf(variable, (), variable.pointee, own.text("builtin"), first, frozenset(own.items))))


def _leaves(whole: Leaf) -> Iterator[Leaf]:
    type, first = whole.type, whole.first
    if type.components:
        yield whole
        return
    for i in range(type.count):
        part = whole._replace(path=(*whole.path, i), type=type.child(i), first=first)
        if isinstance(type, StructType):
            own = type.members[i].qualifiers
            first = 0 if "builtin" in own else 4 * own.number("location", first // 4) + own.number("location_frac")
            part = part._replace(builtin=own.text("builtin"), first=first, qualifiers=whole.qualifiers | {*own.items})
        yield from _leaves(part)
        first += part.type.components if part.builtin else 4 * location_count(part.type)


def outer_shape(type: Type) -> tuple[list[int], Type]:
    """The lengths of its arrays and its matrix's columns, and the scalar or vector within them."""
    shape = []
    while not type.components:
        shape.append(type.count)
        type = type.child(0)
    return shape, type


def used_leaves(shader: Shader, *wanted: modes.Mode) -> list[Leaf]:
    used = used_variables([shader.entry_points[0].function])
    chosen = [v for v in shader.variables if v.mode in wanted and (v in used or v.initializer is not None)]
    return [leaf for variable in chosen for leaf in leaves(variable)]


def make_private(shader: Shader, parts: list[Leaf]) -> None:
    """Turns inputs and outputs into plain variables, for the kernel to fill and to read."""
    for leaf in parts:
        leaf.variable.type = types.pointer(modes.SHADER_TEMP, leaf.variable.pointee)
    lower_global_vars_to_local(shader)


def clear(b: Builder, outputs: list[Leaf]) -> None:
    """So that what a shader leaves unwritten does not depend on the invocation before it."""
    for variable in dict.fromkeys(leaf.variable for leaf in outputs):
        b.store(variable, variable.initializer or b.shader.zero(variable.pointee))


def to_words(value: Expr) -> list[Expr]:
    """Of a scalar or vector of numbers. Narrow ones are widened by value, and wide ones have the low word first."""
    if value.type.bit_size == 64:
        return [(part.view("uint") >> shift).to(types.UINT) for part in value.parts() for shift in (0, 32)]
    return value.to(types.vector(value.type.base, 32)).view("uint").parts()


def from_words(words: list[Expr], type: Type) -> Expr:
    if type.bit_size == 64:
        wide = [word.to(types.UINT64) for word in words]
        return vec([low | high << 32 for low, high in zip(wide[::2], wide[1::2], strict=True)]).view(type.base)
    return vec(words).view(type.base).to(type.scalar)

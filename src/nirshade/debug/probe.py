"""What the instruments build with: a sweep over the shader's own instructions, hidden buffers, and reports."""

from __future__ import annotations

import functools
import math
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any, TypeAlias

import numpy as np

from nirshade.cpu import abi
from nirshade.debug.findings import Finding
from nirshade.debug.flatten import Flattened, is_declaration, regions
from nirshade.debug.grid import Grid
from nirshade.debug.words import from_words, to_words
from nirshade.nir import intrinsics, modes, structure, types
from nirshade.nir.builder import Builder
from nirshade.nir.evaluate import default_value
from nirshade.nir.expr import Expr
from nirshade.nir.flow import Local, when
from nirshade.nir.ir import Construct, Instr, Region, Shader, Value, Variable
from nirshade.nir.qualifiers import Qualifiers
from nirshade.nir.types import Member, Type

HIDDEN = Qualifiers({"instrument": None})
_DEVICE = intrinsics.MEMORY_SCOPE.words.index("device")


class Run:
    """One run of an instrumented shader.

    `given` has what the caller bound, by `resource_key`, and `arrays` the hidden buffers, by name.
    """

    def __init__(self, grid: Grid, traced: int, given: dict[str, Any]) -> None:
        self.grid = grid
        self.traced = traced
        self.given = given
        self.arrays: dict[str, Any] = {}
        self.regions: list[tuple[int, int, int]] = []  # that buffer references can reach

    def sign(self, finding: Finding, number: int, count: int) -> Finding:
        finding.invocation, finding.who, finding.count = self.grid.coordinates(number), self.grid.name(number), count
        return finding


Describe: TypeAlias = Callable[..., Finding]


def resource_key(variable: Variable) -> str:
    """The same in every reading of a shader, and after any pass."""
    return repr((variable.name, variable.type, variable.qualifiers.key))


def hidden_buffer(shader: Shader, name: str, element: Type, outer: Sequence[int] = ()) -> Variable:
    """An array that no shader can name. `outer` has the lengths of an array of such buffers, outermost first."""
    type: Type = types.struct("", [Member(name, types.array(element, 0))], Qualifiers({"block": None}))
    for length in reversed(outer):
        type = types.array(type, length)
    shader.variables.append(Variable(name, modes.MEM_SSBO, type, HIDDEN))
    return shader.variables[-1]


def element(array: Value, index: Expr) -> Value:
    """A pointer into an array, or into a hidden buffer."""
    b = index.b
    return b.deref_array(array if isinstance(array.pointee, types.ArrayType) else b.deref_child(array, 0), index.value)


class Probe(Flattened):
    """`makers` give each hidden buffer for a run, and `readers` find in them afterwards what went wrong."""

    def __init__(self, shader: Shader, file: str) -> None:
        super().__init__(shader, file)
        self.b = Builder(shader)
        entry = shader.entry_points[0]
        self.stage = entry.stage
        self.group = tuple(default_value(shader, extent).bits for extent in entry.workgroup_size)
        self.group_size = math.prod(self.group)
        self.resources = {resource_key(variable): variable for variable in abi.resources(shader)}
        self.makers: dict[str, Callable[[Run], Any]] = {}
        self.readers: list[Callable[[Run], Iterator[Finding]]] = [self._read_reports]
        self.inside: dict[Instr, Expr] = {}  # whether an access is in bounds, where it may not be
        self.laid: dict[Instr, Expr] = {}  # where an access through a reference falls, as references.py counts
        self.place = self.places[self.function.body.jump]
        self._pending: Instr | None = None
        self._prologue = Region()
        self._settings: list[Callable[[Run], int]] = []
        self._slots: list[tuple[int, list[Type], Describe]] = []
        self._words = 0
        self._log = self.buffer("Findings", lambda run: np.zeros(self._words, np.uint32))
        self._values = self.buffer("Settings", lambda run: np.array([one(run) for one in self._settings], np.uint32))

    def sweep(self, region: Region | None = None) -> Iterator[Instr]:
        """The shader's own instructions. What is built goes before each, or after it once `keep` has been called."""
        region = region or self.function.body
        old, region.instrs = region.instrs, []
        self.b.enter(region)
        for instr in old:
            self._pending = instr
            if instr in self.places and instr.op is not structure.UNREACHABLE:
                self.place = self.places[instr]
                yield instr
            self.keep()
            for inner in instr.regions if isinstance(instr, Construct) else ():
                yield from self.sweep(inner)
        self.b.leave()

    def keep(self) -> None:
        self.b.region.instrs += [self._pending] if self._pending else []
        self._pending = None

    @contextmanager
    def at_start(self, region: Region | None = None) -> Iterator[None]:
        """Builds at the start of a region, or else before all of the shader."""
        scratch = Region() if region else self._prologue
        self.b.enter(scratch)
        yield
        self.b.leave()
        if region:
            region.instrs[:0] = scratch.instrs

    def finish(self, keeps_declarations: bool) -> None:
        """Declarations go unless a plain run has them too, so that a variable holds what it would there."""
        for region in [] if keeps_declarations else regions(self.function.body):
            region.instrs = [instr for instr in region.instrs if not is_declaration(instr)]
        self.function.body.instrs[:0] = self._prologue.instrs

    def expr(self, value: Value) -> Expr:
        return Expr(self.b, value)

    def constant(self, number: int, type: Type = types.UINT) -> Expr:
        return self.expr(self.shader.constant(type, number))

    def load(self, pointer: Value, flags: int = 0) -> Expr:
        return self.expr(self.b.load(pointer, flags))

    def atomic(self, name: str, pointer: Value, data: Expr) -> Expr:
        indices = (intrinsics.ATOMIC_OP.words.index(name), _DEVICE, 0)
        return self.expr(self.b.emit(intrinsics.DEREF_ATOMIC, data.type, [pointer, data.value], indices))

    def local(self, initial: int = 0) -> Local:
        with self.at_start():
            return Local(self.function, self.constant(initial))

    def variable(self, mode: modes.Mode, type: Type) -> Variable:
        """The back end starts each workgroup's shared memory as zeros, which the instruments count on."""
        made = Variable("", mode, type, HIDDEN)
        (self.function.locals if mode is modes.FUNCTION_TEMP else self.shader.variables).append(made)
        return made

    def buffer(
        self, name: str, make: Callable[[Run], Any], type: Type = types.UINT, outer: Sequence[int] = ()
    ) -> Variable:
        name = f"gl_{self.stage.name}{name}{len(self.makers)}"
        self.makers[name] = make
        return hidden_buffer(self.shader, name, type, outer)

    def setting(self, find: Callable[[Run], int]) -> Expr:
        """A number that is known only when the shader runs."""
        self._settings.append(find)
        with self.at_start():
            return self.load(element(self._values, self.constant(len(self._settings) - 1)))

    def system_value(self, builtin: str, type: Type = types.UINT) -> Expr:
        inputs = [variable for variable in self.shader.variables if variable.mode is modes.SYSTEM_VALUE]
        found = [variable for variable in inputs if variable.qualifiers.text("builtin") == builtin]
        if not found:
            found = [Variable("", modes.SYSTEM_VALUE, type, Qualifiers({"builtin": builtin}))]
            self.shader.variables += found
            self.shader.entry_points[0].interface += found
        with self.at_start():
            return self.load(found[0]).to(types.UINT)

    @functools.cached_property
    def local_number(self) -> Expr:
        return self.system_value("LocalInvocationIndex") if self.group_size > 1 else self.constant(0)

    @functools.cached_property
    def number(self) -> Expr:
        """Of the invocation, as Grid counts them."""
        with self.at_start():
            width = self.setting(lambda run: run.grid.extent[0] if run.grid.extent else 1)
            if self.stage is modes.FRAGMENT:
                x, y, *_ = self.system_value("FragCoord", types.FLOAT.resized(4)).parts()
                return y * width + x
            if self.stage is modes.VERTEX:
                return self.system_value("InstanceIndex") * width + self.system_value("VertexIndex")
            x, y, z = self.system_value("WorkgroupId", types.UINT.resized(3)).parts()
            across, down, _ = self.system_value("NumWorkgroups", types.UINT.resized(3)).parts()
            return ((z * down + y) * across + x) * self.group_size + self.local_number

    def report(self, condition: Expr, values: list[Expr], describe: Describe) -> None:
        """Counts the times that the condition holds. `describe` gets the run, and the values of the first time."""
        start = self._words
        with (
            when(condition),
            when(self.atomic("iadd", element(self._log, self.constant(start)), self.constant(1)).eq(0)),
        ):
            words = to_words(self.number, *values)
            for i, word in enumerate(words, start + 1):
                self.b.store(element(self._log, self.constant(i)), word.value)
        self._slots.append((start, [value.type for value in values], describe))
        self._words += 1 + len(words)

    def _read_reports(self, run: Run) -> Iterator[Finding]:
        log = run.arrays[self._log.name]
        for start, kinds, describe in self._slots if log.any() else ():
            if log[start]:
                words = map(int, log[start + 2 :])
                finding = describe(run, *[from_words(type, words) for type in kinds])
                yield run.sign(finding, int(log[start + 1]), int(log[start]))

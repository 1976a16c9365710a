"""Follows a taint through a shader, component by component, as MemorySanitizer does.

A value's shadow has its shape, with a uint for each scalar: 0 if that is clean, and otherwise a code for where the
taint began. A variable's shadow is a variable. Only what a taint can reach has a shadow at all.
"""

from __future__ import annotations

import functools
from collections.abc import Callable, Iterable

from nirshade.debug.findings import Place
from nirshade.debug.flows import flows, is_computation, is_followed, reach
from nirshade.debug.paths import ACCESSES, DEREF_ATOMICS, Path
from nirshade.debug.probe import Probe
from nirshade.debug.words import vectors_of
from nirshade.nir import intrinsics, modes, structure, types
from nirshade.nir.expr import Expr, fold
from nirshade.nir.flow import Local
from nirshade.nir.ir import Constant, Construct, Instr, Jump, Phi, Value, Variable, deref_path, deref_root
from nirshade.nir.op import OPS, AluOp
from nirshade.nir.types import Member, StructType, Type
from nirshade.nir.walk import labels

_MIXING = ("fnormalize", "fcross", "freflect", "frefract", "ffaceforward")
# These only pick, and the source at this place says what.
_SELECTORS = {OPS["bcsel"]: 0, OPS["vector_extract"]: 1, OPS["vector_insert"]: 2}


@functools.cache
def shadow_type(type: Type) -> Type:
    if type.components or isinstance(type, types.ReferenceType):
        return types.UINT.resized(type.components or 1)
    if isinstance(type, StructType):
        return types.struct("", [Member("", shadow_type(member.type)) for member in type.members])
    return types.array(shadow_type(type.child(0)), type.count)


def only_moves(instr: Instr) -> bool:
    is_shaping = instr.op.kind == "alu" and not isinstance(instr.op, AluOp) and instr.op is not structure.BITCAST
    return is_shaping or instr.op in _SELECTORS or instr.op in intrinsics.SUBGROUP_MOVES


def is_componentwise(instr: Instr) -> bool:
    width = instr.type.components
    return width > 0 and instr.op.name not in _MIXING and all(src.type.components in (1, width) for src in instr.srcs)


def worst(shadow: Expr) -> Expr:
    return fold("umax", [scalar for vector in vectors_of(shadow) for scalar in vector.parts()])


def by_vector(build: Callable[..., Expr], *values: Expr) -> Expr:
    """A shadow, from each vector of the values, which have one shape."""
    first = values[0]
    if first.type.components:
        return build(*values)
    parts = [by_vector(build, *children).value for children in zip(*[value.parts() for value in values], strict=True)]
    return Expr(first.b, first.b.composite(shadow_type(first.type), parts))


class Shadows:
    """A subclass says where its taint starts, how operations pass it on, and what to do when it arrives."""

    def __init__(self, p: Probe) -> None:
        self.p = p
        self.tainted: set[Value] = set()
        self.shadows: dict[Value, Value] = {}
        self.writers: dict[Value, tuple[Local, list[Place]]] = {}  # for each output, the last store of a taint

    def carries(self, instr: Instr) -> bool:
        return True

    def outside(self, value: Value) -> Expr:
        """The shadow of a tainted constant or undef."""
        raise NotImplementedError

    def compute(self, instr: Instr) -> Expr:
        raise NotImplementedError

    def arrive(self, shadow: Expr, what: str, places: list[Place], which: Expr) -> None:
        """The taint, if it is one, reaches `what`, at the one of the places that `which` says."""
        raise NotImplementedError

    def loaded(self, instr: Instr, shadow: Expr) -> Expr:
        return shadow

    def stored(self, instr: Instr, shadow: Expr) -> Expr:
        return shadow

    def hand_on(self, shadow: Expr) -> Expr:
        """For another invocation to take."""
        return shadow

    def inspect(self, instr: Instr) -> None:
        """Before any instruction."""

    def run(self, seeds: Iterable[Value]) -> None:
        p = self.p
        self.tainted = reach(seeds, [flow for instr in p.places if self._passes_on(instr) for flow in flows(instr)])
        for variable in [*p.shader.variables, *p.function.locals]:
            if variable in self.tainted:
                is_shared, type = variable.mode is modes.MEM_SHARED, shadow_type(variable.pointee)
                shadow = self.shadows[variable] = p.variable(variable.mode if is_shared else modes.FUNCTION_TEMP, type)
                shadow.initializer = None if is_shared else p.shader.zero(type)
        for instr in p.sweep() if self.tainted else ():
            self.inspect(instr)
            if isinstance(instr, (Construct, Jump)):
                self._control(instr)
            elif instr.op in ACCESSES or instr.op in intrinsics.ATOMICS or instr.op is intrinsics.IMAGE_STORE:
                self._access(instr)
            elif instr in self.tainted:
                p.keep()
                self.shadows[instr] = (self.move(instr) if only_moves(instr) else self.compute(instr)).value

    def _passes_on(self, instr: Instr) -> bool:
        return not is_computation(instr) or only_moves(instr) or self.carries(instr)

    def of(self, value: Value) -> Expr:
        if value in self.shadows:
            return self.p.expr(self.shadows[value])
        return self.outside(value) if value in self.tainted else self.filled(value.type, 0)

    def filled(self, type: Type, code: int) -> Expr:
        def build(type: Type) -> Constant:
            if type.components:
                return self.p.shader.constant(type, code)
            if isinstance(type, StructType):
                return self.p.shader.composite(type, [build(member.type) for member in type.members])
            return self.p.shader.composite(type, [build(type.child(0))] * type.count)

        return self.p.expr(build(shadow_type(type)))

    def inherited(self, instr: Instr) -> Expr:
        """The worst taint among the sources: for each component if they do not mix, and otherwise one for all."""
        p, shadows = self.p, [self.of(src) for src in instr.srcs if src in self.tainted]
        if instr.op in intrinsics.SCANS and shadows:
            indices = (intrinsics.SCOPE_SUBGROUP, intrinsics.REDUCTION_OP.words.index("umax"))
            return p.expr(
                p.b.emit(instr.op, shadows[0].type, [self.hand_on(shadows[0]).value, *instr.srcs[1:]], indices)
            )
        return fold("umax", (shadows if is_componentwise(instr) else list(map(worst, shadows))) or [p.constant(0)])

    def move(self, instr: Instr) -> Expr:
        if instr.op is structure.COPY_LOGICAL:
            return self.of(instr.srcs[0])
        if instr.op in intrinsics.SUBGROUP_MOVES:
            srcs = [self.hand_on(self.of(instr.srcs[0])).value, *instr.srcs[1:]]
        else:
            srcs = [src if i == _SELECTORS.get(instr.op) else self.of(src).value for i, src in enumerate(instr.srcs)]
        return self.p.expr(self.p.b.emit(instr.op, shadow_type(instr.type), srcs, instr.indices))

    def check(self, value: Value, what: str) -> None:
        if value in self.tainted:
            self.arrive(worst(self.of(value)), what, [self.p.place], self.p.constant(0))

    def _control(self, instr: Construct | Jump) -> None:
        p = self.p
        if isinstance(instr, Construct):
            for label in labels(instr):
                for phi in [phi for phi in label.phis if phi in self.tainted]:
                    label.phis.append(Phi(shadow_type(phi.type), self.of(phi.srcs[0]).value if phi.srcs else None))
                    self.shadows[phi] = label.phis[-1]
        elif instr.target:
            pairs = zip(instr.srcs, instr.target.phis, strict=False)
            instr.srcs += [self.of(src).value for src, phi in pairs if phi in self.tainted]
        else:  # an output may be written many times, and only the last counts
            for output, (last, places) in self.writers.items():
                name = output.name if isinstance(output, Variable) and output.name else Path(output).text()
                self.arrive(worst(p.load(self.shadows[output])), f"the output {name}".rstrip(), places, last.get())

    def pointer(self, pointer: Value) -> Value:
        b, (variable, derefs) = self.p.b, deref_path(pointer)
        shadow = self.shadows[variable]
        return b.deref_follower(shadow, derefs)

    def _access(self, instr: Instr) -> None:
        p, (pointer, *rest) = self.p, instr.srcs
        variable = deref_root(pointer)
        if instr.op is not intrinsics.STORE_DEREF or not is_followed(pointer):
            for value in rest if instr.op in ACCESSES else rest[2:]:
                self.check(value, self.destination(pointer))
        if variable not in self.shadows:
            return
        if instr.type is not types.VOID:
            self.shadows[instr] = self.loaded(instr, p.load(self.pointer(pointer))).value
        if instr.op in DEREF_ATOMICS and intrinsics.ATOMIC_OPS[instr.indices[0]].name in ("xchg", "store"):
            p.b.store(self.pointer(pointer), self.stored(instr, self.filled(rest[0].type, 0)).value)
        elif instr.op is intrinsics.STORE_DEREF:
            shadow = self.of(rest[0])
            p.b.store(self.pointer(pointer), self.stored(instr, shadow).value)
            if pointer.mode is modes.SHADER_OUT and rest[0] in self.tainted:
                last, places = self.writers.get(variable) or self.writers.setdefault(variable, (p.local(), []))
                last.set(worst(shadow).ne(0).select(len(places), last.get()))
                places.append(p.place)

    def destination(self, pointer: Value) -> str:
        name = Path(pointer).text()
        return "the result" if name.startswith("gl_Result") else name

"""Reports a value that nothing has written, once it reaches an output, a buffer, an address or a branch.

Copying such a value is no fault: a vector or a struct may be filled in bit by bit, and some of it never be needed.
"""

from __future__ import annotations

from typing import Any

from nirshade.debug.findings import Finding, Place
from nirshade.debug.flatten import is_declaration
from nirshade.debug.paths import Path, step_name
from nirshade.debug.probe import Probe, Run
from nirshade.debug.shadows import Shadows, by_vector
from nirshade.debug.words import is_small
from nirshade.nir import intrinsics, modes, structure, texture, types
from nirshade.nir.expr import Expr, vec
from nirshade.nir.ir import Construct, If, Instr, Region, Undef, Value, deref_root, made_by
from nirshade.nir.types import Type
from nirshade.nir.walk import with_phis

_UNREAD = 1  # the code of what has never been written, until a read gives it a code of its own
# A defined operand of this value settles the result, whatever the other is.
_ABSORBING = {"band": 0, "bor": 1, "iand": 0, "imul": 0}


def check_uninitialized(p: Probe) -> None:
    early: set[Value] = set()
    _find_early_reads(p.function.body, set(), early)
    declared = {instr.srcs[0] for instr in p.places if is_declaration(instr)}
    shared = [v for v in p.shader.variables if v.mode is modes.MEM_SHARED and v.initializer is None]
    undefs = {src for instr in with_phis(p.function.body) for src in instr.srcs if isinstance(src, Undef)}
    _Uninitialized(p).run([*(early & declared), *early.intersection(shared), *undefs])


def _find_early_reads(region: Region, written: set[Value], early: set[Value]) -> set[Value]:
    """Finds the variables that may be read before all of them is written. Returns those that the region writes."""
    own: set[Value] = set()
    for instr in region.instrs:
        now: set[Value] = set()
        if isinstance(instr, Construct):
            sides = [_find_early_reads(inner, written, early) for inner in instr.regions]
            now = sides[0] & sides[1] if isinstance(instr, If) else now
        elif instr.op is intrinsics.STORE_DEREF:
            now = now if is_declaration(instr) else {instr.srcs[0]}
        elif instr.op.kind == "intrinsic" and instr.srcs and deref_root(instr.srcs[0]) not in written:
            early.add(deref_root(instr.srcs[0]))
        own |= now - written
        written |= now
    written -= own
    return own


def _suffixes(type: Type) -> list[str]:
    """The way to each scalar."""
    steps = [(step_name(type, i), _suffixes(type.child(i))) for i in range(type.count)]
    return [step + rest for step, rests in steps for rest in rests] or [""]


class _Uninitialized(Shadows):
    """Shared memory starts as zeros, so its shadow has the codes of "clean" and "never written" swapped."""

    def __init__(self, p: Probe) -> None:
        super().__init__(p)
        self.origins: list[tuple[Place, str] | None] = [None, None]
        # To write some components of a vector, a front end reads the others and writes them back.
        self.rewrites: set[Value] = set()
        for instr in p.places:
            merged = made_by(instr.srcs[1], structure.SWIZZLE) if instr.op is intrinsics.STORE_DEREF else None
            load = merged and made_by(merged.srcs[0], intrinsics.LOAD_DEREF)
            if merged and load and len(merged.srcs) == 2 and load.srcs[0] is instr.srcs[0]:
                self.rewrites.add(load)

    def outside(self, value: Value) -> Expr:
        return self.filled(value.type, _UNREAD)

    def stored(self, instr: Instr, shadow: Expr) -> Expr:
        return by_vector(lambda part: part ^ _UNREAD, shadow) if instr.srcs[0].mode is modes.MEM_SHARED else shadow

    def loaded(self, instr: Instr, shadow: Expr) -> Expr:
        p, name = self.p, Path(instr.srcs[0]).text()
        if instr.srcs[0].mode is modes.MEM_SHARED:
            shadow = self.stored(instr, shadow)
            if instr in p.inside:  # that has been reported as what it is
                shadow = by_vector(lambda part: p.inside[instr].select(part, 0), shadow)
        if instr in self.rewrites or not is_small(instr.type):
            return shadow
        codes = iter(range(len(self.origins), 1 << 32))
        self.origins += [(p.place, name + suffix) for suffix in _suffixes(instr.type)]

        def named(part: Expr) -> Expr:
            return part.eq(_UNREAD).select(vec([p.constant(next(codes)) for _ in range(part.type.components)]), part)

        return by_vector(named, shadow)

    def move(self, instr: Instr) -> Expr:
        shadow = super().move(instr)
        if instr.op.name == "bcsel" and instr.srcs[0] in self.tainted:
            return by_vector(lambda part: part.max(self.of(instr.srcs[0])), shadow)
        return shadow

    def compute(self, instr: Instr) -> Expr:
        p, shadow = self.p, self.inherited(instr)
        if instr.op.name in _ABSORBING:
            for src in instr.srcs:
                shadow = (p.expr(src).eq(_ABSORBING[instr.op.name]) & self.of(src).eq(0)).select(0, shadow)
        return by_vector(lambda part: part.max(shadow), self.filled(instr.type, 0))

    def inspect(self, instr: Instr) -> None:
        if isinstance(instr, Construct) and instr.srcs:
            self.check(instr.srcs[0], "a branch")
        elif instr.op is structure.DEREF_ARRAY or instr.op.name in ("vector_extract", "vector_insert"):
            self.check(instr.srcs[-1], "an index")
        elif instr.op is structure.DEREF_CAST and isinstance(instr.type, types.PointerType):
            self.check(instr.srcs[0], "an address")
        elif texture.uses_image(instr):
            has_sample = texture.image_of(instr.srcs[0]).is_multisample
            for src in instr.srcs[1:] if instr.op.kind == "tex" else instr.srcs[1 : 2 + has_sample]:
                if not isinstance(src.type, types.PointerType):
                    self.check(src, f"a coordinate of {Path(instr.srcs[0]).text()}")

    def arrive(self, shadow: Expr, what: str, places: list[Place], which: Expr) -> None:
        origins = self.origins
        if not places[0].function and not places[0].line:  # a called function's wrapper, so its end stands in
            places = [place for place in self.p.places.values() if place.line and not place.caller][-1:] or places

        def describe(run: Run, code: Any, which: Any) -> Finding:
            origin, place = origins[code], places[which]
            name = origin[1] if origin and not origin[1].startswith("<") else "a value"
            finding = Finding(
                "uninitialized", f"{name} has not been written, and reaches {what}", [place], subject=name
            )
            if origin and (origin[0].file, origin[0].line) != (place.file, place.line):
                finding.locations.append(origin[0])
                finding.notes.append(f"{name} is read here")
            return finding

        self.p.report(shadow.ne(0), [shadow, which], describe)

"""Reports two accesses to the same shared or buffer memory that nothing orders, if one of them writes.

Beside each cell of memory lie the stamps (see ordering.py) of the accesses that a later one could race with. For
plain writes that is the last. For the kinds that may overlap among themselves it is the last and one more, chosen so
that any later invocation is unordered with one of the two if it is with any. So whichever access runs second finds
the first, and stamps need no atomics: they are plain loads and stores, which become vector ones.
"""

from __future__ import annotations

import math
from collections.abc import Iterator
from contextlib import nullcontext
from typing import Any, TypeAlias

import numpy as np

from nirshade.cpu import abi
from nirshade.debug.accesses import Access, first_guesses, joined
from nirshade.debug.check_bounds import memory_of
from nirshade.debug.findings import Finding
from nirshade.debug.flatten import is_hidden
from nirshade.debug.ordering import Clocks, Stamps
from nirshade.debug.paths import ACCESSES, access_kind
from nirshade.debug.probe import Probe, Run, element, resource_key
from nirshade.debug.references import laid_size
from nirshade.debug.words import to_words
from nirshade.nir import intrinsics, modes, types
from nirshade.nir.expr import Expr, fold
from nirshade.nir.flow import Local, count, when
from nirshade.nir.ir import VOLATILE, Instr, Value, Variable, deref_root
from nirshade.nir.layout import Layout
from nirshade.nir.walk import with_phis
from nirshade.runtime.dtypes import scalar_dtype

# Buffers that share memory: each one's key, that of the first in memory, and the bytes between.
Aliases: TypeAlias = tuple[tuple[str, str, int], ...]

_CONFLICTS = {
    "write": ("write", "read", "atomic write", "atomic read"),
    "read": ("write", "atomic write"),
    "atomic write": ("write", "read"),
    "atomic read": ("write",),
}
_UNROLLED = 2  # cells
_REFERRED = Variable("", modes.MEM_GLOBAL, types.UINT)  # stands for all that references reach


def find_aliases(buffers: dict[str, Any]) -> Aliases:
    """From what is bound to each."""
    arrays = {key: memory for key, value in buffers.items() if (memory := memory_of(value)) is not None}
    found, leader, origin, end = [], "", 0, 0
    for start, key in sorted((array.ctypes.data, key) for key, array in arrays.items()):
        if start < end:
            found.append((key, leader, start - origin))
        else:
            leader, origin = key, start
        end = max(end, start + arrays[key].nbytes)
    return tuple(found)


class _Memory:
    """A variable, or several buffers that overlap.

    A cell is as large as it can be while every access starts at the start of one. Then two accesses that meet in a
    cell do meet in its first byte.
    """

    def __init__(self, p: Probe, variable: Variable, accesses: list[Access], stamps: Stamps, parts: Aliases) -> None:
        self.stamps = stamps
        starts = [start for access in accesses for start, _ in access.ranges] + [one.alignment for one in accesses]
        strides = [stride for access in accesses for _, stride in access.terms]
        self.cell = math.gcd(*starts, *strides) or max(end for access in accesses for _, end in access.ranges)
        kinds = {access.kind for access in accesses}
        self.tables = {
            kind: [self._table(p, variable, parts) for _ in range(1 if kind == "write" else 2)]
            for kind in _CONFLICTS
            if kind in kinds and kinds.intersection(_CONFLICTS[kind])
        }

    def _table(self, p: Probe, variable: Variable, parts: Aliases) -> Variable:
        type, cell = self.stamps.type, self.cell
        if variable.mode is modes.MEM_SHARED:
            return p.variable(modes.MEM_SHARED, types.array(type, -(-Layout(variable.pointee).size // cell)))

        if variable.mode is modes.MEM_GLOBAL:
            return p.buffer("Stamps", lambda run: np.zeros(-(-laid_size(run) // cell), np.uint64), type)

        def table(*pieces: tuple[Any, int]) -> Any:
            ends = [start + memory.nbytes for value, start in pieces if (memory := memory_of(value)) is not None]
            return np.zeros(-(-max(ends, default=0) // cell), scalar_dtype(type))

        def make(run: Run) -> Any:
            given = run.given.get(parts[0][0])
            if outer:
                return [table((one, 0)) for one in given] if isinstance(given, (list, tuple)) else []
            return table(*[(run.given.get(key), start) for key, _, start in parts])

        outer, inner = [], variable.pointee
        while abi.is_descriptor_array(variable) and isinstance(inner, types.ArrayType):
            outer.append(inner.count)
            inner = inner.element
        return p.buffer("Stamps", make, type, outer)


def check_races(p: Probe, aliases: Aliases) -> None:
    homes: dict[Value, tuple[Variable, int]] = {
        p.resources[key]: (p.resources[first], at) for key, first, at in aliases if {key, first} <= p.resources.keys()
    }
    homes |= dict.fromkeys([deref_root(instr.srcs[0]) for instr in p.laid], (_REFERRED, 0))
    tracked = [modes.MEM_SSBO, modes.MEM_UBO] + [modes.MEM_SHARED] * (p.group_size > 1)
    by_home: dict[Variable, list[Instr]] = {}
    for instr in p.places:
        variable = deref_root(instr.srcs[0]) if instr.op in ACCESSES else None
        if isinstance(variable, Variable) and variable.mode in tracked and not is_hidden(variable):
            homes.setdefault(variable, (variable, 0))
        if variable in homes:
            by_home.setdefault(homes[variable][0], []).append(instr)
    by_home = {home: instrs for home, instrs in by_home.items() if any("write" in access_kind(i) for i in instrs)}
    users: dict[Value, list[Instr]] = {}
    for instr in with_phis(p.function.body):
        for src in instr.srcs:
            users.setdefault(src, []).append(instr)
    accesses = {
        instr: Access(p, instr, site, homes[deref_root(instr.srcs[0])][1], users.get(instr, []))
        for site, instr in enumerate([instr for instrs in by_home.values() for instr in instrs], 1)
    }
    for guess in first_guesses(p).intersection(accesses):
        accesses[guess].kind = "atomic read"
    acquires = {instr for instr, access in accesses.items() if instr in users and "atomic" in access.kind}
    clocks = Clocks(p, bool(acquires) or any(i in users and i.op in intrinsics.ATOMICS for i in p.places))
    memories: dict[Instr, _Memory] = {}
    for home, instrs in by_home.items():
        first = resource_key(home)
        parts = ((first, first, 0), *[alias for alias in aliases if alias[1] == first])
        stamps = Stamps(clocks, len(accesses), home.mode is modes.MEM_SHARED)
        memories |= dict.fromkeys(instrs, _Memory(p, home, [accesses[instr] for instr in instrs], stamps, parts))
    sites = list(accesses.values())
    for instr in p.sweep():
        clocks.advance(instr)
        if instr in accesses:
            _Check(p, accesses[instr], memories[instr], sites).run(clocks, instr in acquires)
        elif instr.op in intrinsics.ATOMICS:  # a lock may be a texel
            clocks.exchange(p.constant(0), True, instr in users)


class _Check:
    def __init__(self, p: Probe, access: Access, memory: _Memory, sites: list[Access]) -> None:
        self.p = p
        self.access = access
        self.memory = memory
        self.stamps = memory.stamps
        self.sites = sites

    def run(self, clocks: Clocks, acquires: bool) -> None:
        p, access, cell = self.p, self.access, self.memory.cell
        terms = [p.expr(index).to(types.UINT) * (stride // cell) for index, stride in access.terms]
        base = (access.laid / cell).to(types.UINT) if access.laid else fold("iadd", [p.constant(0), *terms])
        spans = joined([(start // cell, -(-end // cell)) for start, end in access.ranges])
        if "atomic" in access.kind:
            clocks.exchange(base + spans[0][0], "write" in access.kind, acquires)
        if access.kind not in self.memory.tables:
            return
        with when(p.inside[access.instr]) if access.instr in p.inside else nullcontext():
            self.mine = self.stamps.now(access.site)
            self.rival = Local(p.function, self.mine.like(0))
            if access.kind == "write":
                self.write(base, spans)
            else:
                for index in self.cells(base, spans):
                    self.compare(index)
                    self.overlap(index)
            self.report()

    def cells(self, base: Expr, spans: list[tuple[int, int]]) -> Iterator[Expr]:
        for start, end in spans:
            if end - start <= _UNROLLED:
                yield from [base + i for i in range(start, end)]
            else:
                with count(self.p.constant(start), end) as i:
                    yield base + i

    def pointer(self, table: Value, index: Expr) -> Value:
        for descriptor in self.access.descriptor:
            table = self.p.b.deref_array(table, descriptor)
        return element(table, index)

    def stamp(self, table: Variable, index: Expr) -> Expr:
        return self.p.load(self.pointer(table, index), VOLATILE)

    def suspect(self, stamp: Expr) -> None:
        self.rival.set(self.stamps.is_unordered(stamp).select(stamp, self.rival.get()))

    def compare(self, index: Expr) -> None:
        for kind in _CONFLICTS[self.access.kind]:
            for table in self.memory.tables.get(kind, []) if kind != self.access.kind else []:
                self.suspect(self.stamp(table, index))

    def write(self, base: Expr, spans: list[tuple[int, int]]) -> None:
        """Writes of the same value do no harm. Lanes that write at once find out afterwards whose value stayed.

        Another thread's value is in memory before its stamp is, so the stamp is read first.
        """
        p, (table,), (pointer, value) = self.p, self.memory.tables["write"], self.access.instr.srcs
        for is_written in (False, True):
            for index in self.cells(base, spans):
                if is_written:
                    p.b.store(self.pointer(table, index), self.mine.value, VOLATILE)
                self.suspect(self.stamp(table, index))
            with when(self.rival.get().ne(0)):
                words = zip(to_words(p.load(pointer, VOLATILE)), to_words(p.expr(value)), strict=True)
                differs = fold("bor", [there.ne(own) for there, own in words])
                self.rival.set(differs.select(self.rival.get(), 0))
            if not is_written:
                earlier = self.rival.get()
                self.rival.set(0)
                p.b.store(pointer, value, VOLATILE)
        self.rival.set(earlier.ne(0).select(earlier, self.rival.get()))
        for index in self.cells(base, spans):
            self.compare(index)

    def overlap(self, index: Expr) -> None:
        """The second stamp is one that the last has displaced, and from another workgroup if any was."""
        p, stamps, (last, second) = self.p, self.stamps, self.memory.tables[self.access.kind]
        old = self.stamp(last, index)
        p.b.store(self.pointer(last, index), self.mine.value, VOLATILE)
        has_lost = self.stamp(last, index).ne(self.mine)
        is_foreign = stamps.is_foreign(old)
        is_kept = has_lost | stamps.is_unordered(old)
        with when(is_kept):
            displaced = (has_lost & ~is_foreign).select(self.mine, old)
            with (
                nullcontext() if stamps.is_shared else when(is_foreign | ~stamps.is_foreign(self.stamp(second, index)))
            ):
                p.b.store(self.pointer(second, index), displaced.value, VOLATILE)

    def report(self) -> None:
        p, access, stamps, sites = self.p, self.access, self.stamps, self.sites

        def describe(run: Run, stamp: Any, finder: Any, *indices: Any) -> Finding:
            site, number = stamps.decode(int(stamp), int(finder))
            other, who = sites[site - 1], run.grid.name(number)
            message = f"this {access.verb} of {access.path.text(indices)} is not ordered with the {other.verb} by {who}"
            places, details = [access.place, other.place], {"other": run.grid.coordinates(number)}
            subject = access.path.text().partition("[")[0]
            return Finding("race", message, places, [f"that {other.verb} is here"], details, subject)

        indices = [p.expr(index) for index in access.path.indices(access.instr.srcs[0])]
        p.report(self.rival.get().ne(0), [self.rival.get(), p.number, *indices], describe)

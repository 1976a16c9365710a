"""Removes a store that is overwritten before anything can see it, and joins the stores to a vector's components."""

from __future__ import annotations

from nirshade.hints import Final
from nirshade.nir import modes, structure
from nirshade.nir.builder import Builder
from nirshade.nir.intrinsics import LOAD_DEREF, STORE_DEREF
from nirshade.nir.ir import Construct, Function, If, Instr, Jump, Region, Shader, deref_index
from nirshade.nir.types import PointerType
from nirshade.nir.walk import remove_instrs
from nirshade.passes.aliasing import Place, Places, contains, has_effect, may_alias
from nirshade.passes.opt_constant_folding import is_storage_only

_MAX_PENDING: Final = 32


def opt_dead_write_vars(shader: Shader) -> bool:
    return any([_DeadWrites(shader).run(function) for function in shader.functions])


class _Store:
    """A later store in `region` comes after it on every path, and that is None once it may have been read.

    Unless `is_direct`, it stands in an if there.
    """

    __slots__ = ("instr", "is_direct", "place", "region")

    def __init__(self, instr: Instr, place: Place, region: Region) -> None:
        self.instr = instr
        self.place = place
        self.region: Region | None = region
        self.is_direct = True


class _DeadWrites:
    def __init__(self, shader: Shader) -> None:
        self.b = Builder(shader)
        self.places = Places()
        self.pending: list[_Store] = []  # the latest stores, since the last effect or exit
        self.dead: set[Instr] = set()

    def run(self, function: Function) -> bool:
        self.visit_region(function.body, None)
        if self.dead:
            remove_instrs(function.body, self.dead)
        return bool(self.dead)

    def visit_region(self, region: Region, parent: Construct | None) -> None:
        old, region.instrs = region.instrs, []
        self.b.enter(region)
        for instr in old:
            place = self.places.of_access(instr)
            if place is not None and instr.op is STORE_DEREF:
                self.store(instr, place)
                continue
            region.instrs.append(instr)
            if place is not None:
                for store in self.pending:
                    if may_alias(store.place, place):
                        store.region = None
            elif isinstance(instr, Construct):
                for inner in instr.regions:
                    self.visit_region(inner, instr)
                    for store in self.pending:
                        if store.region is inner:
                            store.region, store.is_direct = region, False
            elif isinstance(instr, Jump):
                if not isinstance(parent, If) or instr.target is not parent.merge:
                    self.pending = []
            elif self.pending and (has_effect(instr) or _reads_memory(instr)):
                self.pending = []
        self.b.leave()

    def store(self, instr: Instr, place: Place) -> None:
        joined = self.join(instr, place)
        if joined is not None:
            instr, place = joined, Place(place.root, place.path[:-1])
        region, kept = self.b.region, []
        for earlier in self.pending[-_MAX_PENDING:]:
            if earlier.region is region and contains(place, earlier.place):
                self.dead.add(earlier.instr)
            else:
                kept.append(earlier)
        self.pending = [*kept, _Store(instr, place, region)]
        region.instrs.append(instr)

    def join(self, store: Instr, place: Place) -> Instr | None:
        """A store to the whole vector, if this one is to a component and the pending ones give all the others."""
        b, (pointer, value) = self.b, store.srcs
        if not isinstance(pointer, Instr) or not pointer.srcs[0].pointee.components or deref_index(pointer) < 0:
            return None
        vector, type = Place(place.root, place.path[:-1]), pointer.srcs[0].pointee
        # Out of range, a store to part of a buffer's vector might have been kept where one to all of it is dropped.
        if pointer.mode is modes.MEM_SSBO or is_storage_only(b.shader, type):
            return None
        parts = {deref_index(pointer): value}
        b.loc = store.loc
        for earlier in reversed(self.pending):
            if not may_alias(earlier.place, vector):
                continue
            index = earlier.place.path[-1] if earlier.place.path else None
            if not earlier.is_direct or earlier.region is not b.region or not contains(vector, earlier.place):
                return None
            if earlier.place.key == vector.key:
                whole = earlier.instr.srcs[1]
                for i, part in parts.items():
                    whole = b.emit(structure.INSERT, type, [whole, part], (i,))
                break
            if not isinstance(index, int) or index >= type.count:
                return None
            parts.setdefault(index, earlier.instr.srcs[1])
            if len(parts) == type.count:
                whole = b.vec([parts[i] for i in range(type.count)])
                break
        else:
            return None
        return Instr(STORE_DEREF, store.type, [pointer.srcs[0], whole], (), store.flags, store.loc)


def _reads_memory(instr: Instr) -> bool:
    """A texel buffer or an address can show what was stored to a buffer."""
    if instr.op.kind == "deref" or instr.op.kind == "alu":
        return False
    if instr.op is LOAD_DEREF:
        return not instr.srcs[0].mode.read_only
    return instr.op.kind != "tex" and any([isinstance(src.type, PointerType) for src in instr.srcs])

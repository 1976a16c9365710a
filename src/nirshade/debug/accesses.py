"""Which bytes an access touches, and in what way, as far as races go."""

from __future__ import annotations

from collections.abc import Iterator

from nirshade.debug.flows import flows, reach
from nirshade.debug.paths import Path, access_kind
from nirshade.debug.probe import Probe
from nirshade.errors import CompileError
from nirshade.nir import intrinsics, modes, structure, types
from nirshade.nir.ir import VOLATILE, Constant, Instr, Value, Variable, deref_path
from nirshade.nir.layout import Layout

_PICKS = (structure.SWIZZLE, structure.EXTRACT)


def _scalars(layout: Layout, offset: int) -> Iterator[tuple[int, int]]:
    if not layout.children:
        yield offset, offset + layout.size
    for i in range(layout.type.count):
        yield from _scalars(layout.child(i), offset + layout.offset(i))


def joined(ranges: list[tuple[int, int]]) -> list[tuple[int, int]]:
    found: list[tuple[int, int]] = []
    for start, end in sorted(ranges):
        found.append((found.pop()[0] if found and found[-1][1] >= start else start, end))
    return found


class Access:
    """It touches `ranges` of bytes, counted from the sum of its `terms`, each an index and its stride.

    Through a reference they count from `laid`, of which only the `alignment` is known.
    """

    def __init__(self, p: Probe, instr: Instr, site: int, start: int, users: list[Instr]) -> None:
        self.instr = instr
        self.site = site
        self.place = p.places[instr]
        self.path = Path(instr.srcs[0])
        variable, derefs = deref_path(instr.srcs[0])
        declared = [variable.qualifiers] if isinstance(variable, Variable) else []
        declared += [
            parent.members[deref.indices[0]].qualifiers
            for deref in derefs
            if deref.op is structure.DEREF_STRUCT and isinstance(parent := deref.srcs[0].pointee, types.StructType)
        ]
        self.descriptor: list[Value] = []
        self.terms: list[tuple[Value, int]] = []
        self.laid = p.laid.get(instr)
        layout = Layout(instr.srcs[0].pointee)
        if not self.laid:
            layout, start = self._follow(variable, derefs, start)
        self.alignment = min(end - first for first, end in _scalars(layout, 0)) if self.laid else 0
        scalars = list(_scalars(layout, start))
        if layout.type.components and users and all(user.op in _PICKS and len(user.srcs) == 1 for user in users):
            scalars = [scalars[i] for user in users for i in user.indices]  # `v.xyz` loads w too, but does not read it
        self.ranges = joined(scalars)
        self.verb = self.kind = access_kind(instr)
        is_volatile = instr.flags & VOLATILE or any("volatile" in qualifiers for qualifiers in declared)
        if self.kind == "read" and is_volatile:  # which is how GLSL watches a flag that an atomic sets
            self.kind = "atomic read"

    def _follow(self, variable: Value, derefs: list[Instr], start: int) -> tuple[Layout, int]:
        type = variable.pointee
        while variable.mode is not modes.MEM_SHARED and isinstance(type, types.ArrayType):
            self.descriptor.append(derefs.pop(0).srcs[1])
            type = type.element
        layout = Layout(type)
        for deref in derefs:
            if deref.op is structure.DEREF_PTR_AS_ARRAY:
                raise CompileError("the race sanitizer does not support variable pointers")
            if deref.op is structure.DEREF_STRUCT:
                start += layout.offset(deref.indices[0])
            elif isinstance(deref.srcs[1], Constant):
                start += deref.srcs[1].bits * layout.stride
            else:
                self.terms.append((deref.srcs[1], layout.stride))
            layout = layout.child(deref.indices[0] if deref.op is structure.DEREF_STRUCT else 0)
        return layout, start


def first_guesses(p: Probe) -> set[Instr]:
    """The plain reads that a compare-and-swap of the same memory checks. If one is stale, the swap just fails."""
    swaps = [instr for instr in p.places if instr.op is intrinsics.DEREF_ATOMIC_SWAP]
    pairs = [pair for instr in p.places for pair in flows(instr)] if swaps else []
    sources = reach([swap.srcs[1] for swap in swaps], [(target, source) for source, target in pairs])
    swapped = {Path(swap.srcs[0]).text() for swap in swaps}
    loads = [instr for instr in p.places if instr.op is intrinsics.LOAD_DEREF and instr in sources]
    return {load for load in loads if Path(load.srcs[0]).text() in swapped}

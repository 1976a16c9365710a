"""Finds which array an access through a buffer reference falls in.

Laid end to end, those arrays are one more buffer as far as races go.
"""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

import numpy as np

from nirshade.debug.findings import Finding
from nirshade.debug.paths import Path, access_kind
from nirshade.debug.probe import Probe, Run, element
from nirshade.nir import modes, structure, types
from nirshade.nir.expr import Expr
from nirshade.nir.flow import Local, count
from nirshade.nir.ir import Instr, deref_root
from nirshade.nir.layout import Layout, round_up
from nirshade.runtime.bind_buffer import bind_buffer
from nirshade.runtime.interface import Interface
from nirshade.runtime.references import Reachable

_ALIGNMENT = 16


def find_regions(interface: Interface, given: Mapping[Any, Any]) -> list[tuple[int, int, int]]:
    """The start and the end of each, and where it would start if they were laid end to end."""
    values = interface.assign(given)
    blocks = [one for one in values if one.is_used and not one.is_array and not one.type.is_opaque]
    bound = {one: [bind_buffer(one, values[one])] for one in blocks}
    reachable = Reachable(values, bound, interface.listed_references(given))
    words, regions, laid = reachable.words[: 2 * reachable.slots[0].descriptors], [], 0
    for start, size in zip(words[::2], words[1::2], strict=True):
        if size:
            regions.append((start, start + size, round_up(laid, _ALIGNMENT) + start % _ALIGNMENT))
            laid = regions[-1][2] + size
    return regions


def laid_size(run: Run) -> int:
    return max([laid + end - start for start, end, laid in run.regions], default=0)


def check_references(p: Probe, is_reported: bool) -> None:
    """Fills `p.laid`, and adds to `p.inside`."""
    table = p.buffer("Regions", lambda run: np.array(run.regions, np.uint64), types.UINT64.resized(3))
    length = p.setting(lambda run: len(run.regions))
    for instr in p.sweep():
        is_access = instr.op.kind == "intrinsic" and instr.srcs and isinstance(instr.srcs[0].type, types.PointerType)
        if not is_access or instr.srcs[0].mode is not modes.MEM_GLOBAL:
            continue
        pointer, zero = instr.srcs[0], p.constant(0, types.UINT64.resized(3))
        base, address = (
            p.expr(p.b.emit(structure.DEREF_CAST, types.UINT64, [at])) for at in (deref_root(pointer), pointer)
        )
        home, origin = Local(p.function, zero), Local(p.function, zero)
        with count(p.constant(0), length) as i:
            region = p.load(element(table, i))
            for found, at, size in ((home, address, Layout(pointer.pointee).size), (origin, base, 1)):
                found.set(((at >= region[0]) & (at < region[1]) & (region[1] - at >= size)).select(region, found.get()))
        is_inside, earlier = home.get()[1].ne(0), p.inside.get(instr)
        if is_reported:
            _report(p, instr, ~is_inside & earlier if earlier else ~is_inside, address, origin.get())
        p.inside[instr] = is_inside & earlier if earlier else is_inside
        p.laid[instr] = address - home.get()[0] + home.get()[2]


def _report(p: Probe, instr: Instr, is_outside: Expr, address: Expr, origin: Expr) -> None:
    place, what = p.place, f"{access_kind(instr)} of {Path(instr.srcs[0]).text()}"

    def describe(run: Run, address: Any, origin: Any) -> Finding:
        index, size = int(address) - int(origin[0]), int(origin[1] - origin[0])
        where = f"byte {index} of an array of {size} bytes" if size else f"{index:#x}, where no array has been passed"
        return Finding("out-of-bounds", f"{what} at {where}", [place], [], {"index": index, "size": size}, what)

    p.report(is_outside, [address, origin], describe)

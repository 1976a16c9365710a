"""Loads two texels that lie side by side, with one load for each lane."""

from __future__ import annotations

from nirshade.cpu.access import Access
from nirshade.cpu.emit_load import emit_load, load_runs
from nirshade.cpu.gang import Gang
from nirshade.nir.ir import Instr


def emit_pair(gang: Gang, instr: Instr) -> list[str]:
    """Unlike other loads it has its gather in line, since a texture is as often turned or scaled as not."""
    code, access = gang.code, Access(gang, instr, instr.type.scalar, 2)
    if access.is_uniform:
        return emit_load(gang, instr)
    plan = access.plan()
    if plan is None or len(set(plan.places)) < plan.run:
        return _gather(access)
    starts, holds = access.run_starts(plan)
    results = [code.alloca(access.vector, "") for _ in range(2)]

    def keep(parts: list[str]) -> None:
        for result, part in zip(results, parts, strict=True):
            code.store(access.vector, part, result)

    with access.fast_path(holds, lambda: keep(_gather(access)), is_likely=False):
        keep(load_runs(access, plan, starts))
    return [code.load(access.vector, result) for result in results]


def _gather(access: Access) -> list[str]:
    gang, code, lanes = access.gang, access.code, access.gang.lanes
    place = access.spill(gang.vector_type(access.offset.type), gang.vector(access.offset))
    base, pair, step, pairs = access.base_pointer(), f"i{16 * access.size}", access.offset.type.bit_size // 8, "poison"
    # Within each eight, in the order that lets one shuffle of two registers pick all the left texels.
    is_mixed = lanes >= 8 and access.size == 4 and gang.target.vector_bits == 256
    order = [lane & ~6 | lane >> 1 & 2 | lane << 1 & 4 if is_mixed else lane for lane in range(lanes)]
    for i, lane in enumerate(order):
        # Volatile, or LLVM would load every offset before any texel, and run out of registers.
        offset = code.op(f"load volatile {access.index}, ptr {code.offset(place, lane * step)}")
        texels = code.op(f"load volatile {pair}, ptr {code.offset(base, offset, access.index)}, align 1")
        pairs = code.op(f"insertelement <{lanes} x {pair}> {pairs}, {pair} {texels}, i32 {i}")
    both = code.op(f"bitcast <{lanes} x {pair}> {pairs} to <{2 * lanes} x {access.element}>")
    return [code.shuffle(access.element, 2 * lanes, both, "poison", [2 * i + side for i in order]) for side in (0, 1)]

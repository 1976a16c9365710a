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
    pair, pairs = f"i{16 * access.size}", "poison"
    loaded = [code.load(pair, at, 1) for at in access.lane_pointers(access.base_pointer(), gang.vector(access.offset))]
    # Within each eight, in the order that lets one shuffle of two registers pick all the left texels.
    is_mixed = lanes >= 8 and access.size == 4 and gang.target.vector_bits == 256
    order = [lane & ~6 | lane >> 1 & 2 | lane << 1 & 4 if is_mixed else lane for lane in range(lanes)]
    for i, lane in enumerate(order):
        pairs = code.op(f"insertelement <{lanes} x {pair}> {pairs}, {pair} {loaded[lane]}, i32 {i}")
    both = code.op(f"bitcast <{lanes} x {pair}> {pairs} to <{2 * lanes} x {access.element}>")
    return [code.shuffle(access.element, 2 * lanes, both, "poison", [2 * i + side for i in order]) for side in (0, 1)]

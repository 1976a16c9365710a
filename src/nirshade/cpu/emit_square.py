"""Loads the 2x2 texels that a linear filter reads, with one address and two loads for each lane."""

from __future__ import annotations

from nirshade.cpu.access import Access
from nirshade.cpu.emit_load import load_runs
from nirshade.cpu.gang import Gang
from nirshade.nir.ir import Instr


def emit_square(gang: Gang, instr: Instr) -> list[str]:
    code, access, pitch = gang.code, Access(gang, instr, instr.type.scalar, 2), gang.get(instr.srcs[3])
    if access.is_uniform:
        first = access.uniform_pointer("@zeros")
        rows = [first, code.offset(first, pitch, access.index)]
        return [code.load(access.element, code.offset(row, side * access.size), 1) for row in rows for side in (0, 1)]
    plan = access.plan()
    if plan is None or len(set(plan.places)) < plan.run:
        return _gather(access, pitch)
    starts, holds = access.run_starts(plan)
    below = [code.offset(start, pitch, access.index) for start in starts]
    results = [code.alloca(access.vector, "") for _ in range(4)]

    def keep(parts: list[str]) -> None:
        for result, part in zip(results, parts, strict=True):
            code.store(access.vector, part, result)

    with access.fast_path(holds, lambda: keep(_gather(access, pitch)), is_likely=False):
        keep(load_runs(access, plan, starts) + load_runs(access, plan, below))
    return [code.load(access.vector, result) for result in results]


def _gather(access: Access, pitch: str) -> list[str]:
    gang, code, lanes = access.gang, access.code, access.gang.lanes
    place = access.spill(gang.vector_type(access.offset.type), gang.vector(access.offset))
    top, pair, step = access.base_pointer(), f"i{16 * access.size}", access.offset.type.bit_size // 8
    bases, rows = [top, code.offset(top, pitch, access.index)], ["poison", "poison"]
    # Within each eight, in the order that lets one shuffle of two registers pick all the left texels.
    is_mixed = lanes >= 8 and access.size == 4 and gang.target.vector_bits == 256
    order = [lane & ~6 | lane >> 1 & 2 | lane << 1 & 4 if is_mixed else lane for lane in range(lanes)]
    for i, lane in enumerate(order):
        # Volatile, or LLVM would load every offset before any texel, and run out of registers.
        offset = code.op(f"load volatile {access.index}, ptr {code.offset(place, lane * step)}")
        for row, base in enumerate(bases):
            texels = code.op(f"load volatile {pair}, ptr {code.offset(base, offset, access.index)}, align 1")
            rows[row] = code.op(f"insertelement <{lanes} x {pair}> {rows[row]}, {pair} {texels}, i32 {i}")
    rows = [code.op(f"bitcast <{lanes} x {pair}> {row} to <{2 * lanes} x {access.element}>") for row in rows]
    return [
        code.shuffle(access.element, 2 * lanes, row, "poison", [2 * i + side for i in order])
        for row in rows
        for side in (0, 1)
    ]

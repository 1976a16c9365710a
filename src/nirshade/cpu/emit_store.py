"""Stores: one scalar if the address is uniform, vectors if the lanes fill a stretch of memory, and else a scatter."""

from __future__ import annotations

from nirshade.cpu.access import Access, Plan
from nirshade.cpu.gang import Gang
from nirshade.cpu.llvm_text import overload
from nirshade.cpu.transpose import columns_to_rows
from nirshade.nir.ir import Instr, Value


def emit_store(gang: Gang, instr: Instr) -> list[str]:
    code, values = gang.code, instr.srcs[3:]
    access = Access(gang, instr, values[0].type, len(values))
    if access.is_uniform:
        pointer = access.uniform_pointer("%sink")
        for i, value in enumerate(values):
            code.store(access.element, _from_last_lane(access, value), code.offset(pointer, i * access.size), 1)
        return []
    plan = access.plan()
    if plan and not access.is_records(plan) and sorted(plan.places) == list(range(0, plan.span, access.count)):
        starts, holds = access.run_starts(plan)
        with access.fast_path(holds, lambda: (_masked_scatter if access.suits_gather else _scatter)(access, values)):
            _store_runs(access, plan, starts, values)
    elif plan or (access.has_one_base and gang.divergence.is_scalar(access.offset)):
        starts, holds = access.run_starts(plan) if plan else access.lane_starts()
        holds = holds if gang.is_full else code.both(holds, gang.all(gang.active()))
        with access.fast_path(holds, lambda: _scatter(access, values)):
            _store_lanes(access, access.record_pointers(plan, starts) if plan else starts, values)
    else:
        _scatter(access, values)
    return []


def _store_lanes(access: Access, pointers: list[str], values: list[Value]) -> None:
    gang, code, element = access.gang, access.code, access.element
    columns = [gang.vector(value) for value in values]
    if access.count == 1:
        rows = [code.op(f"extractelement {access.vector} {columns[0]}, i32 {lane}") for lane in range(gang.lanes)]
    else:
        rows = columns_to_rows(code, element, gang.lanes, columns, gang.target.vector_bits // 128)
    for pointer, row in zip(pointers, rows, strict=True):
        code.store(f"<{access.count} x {element}>" if access.count > 1 else element, row, pointer, 1)


def _from_last_lane(access: Access, value: Value) -> str:
    """The last active lane wins, as it does in a scatter."""
    gang, code = access.gang, access.code
    if gang.divergence.is_uniform(value):
        return gang.get(value)
    type = f"i{gang.lanes}"
    above = code.call(type, f"llvm.ctlz.{type}", [(type, gang.bits(gang.active())), ("i1", "true")])
    lane = code.op(f"sub {type} {gang.lanes - 1}, {above}")
    return code.op(f"extractelement {access.vector} {gang.vector(value)}, {type} {lane}")


def _store_runs(access: Access, plan: Plan, starts: list[str], values: list[Value]) -> None:
    gang, code, element = access.gang, access.code, access.element
    whole, length = code.concatenate(element, gang.lanes, [gang.vector(value) for value in values])
    type, bools = f"<{plan.span} x {element}>", f"<{plan.span} x i1>"
    in_order = sorted(range(plan.run), key=plan.places.__getitem__)
    runs = []
    for first, start in zip(range(0, gang.lanes, plan.run), starts, strict=True):
        lanes = [first + lane for lane in in_order for _ in values]
        picks = [i % access.count * gang.lanes + lane for i, lane in enumerate(lanes)]
        runs.append((start, lanes, code.shuffle(element, length, whole, "poison", picks)))

    mask, partial, done = gang.active(), code.label(), code.label()
    # Without mask registers a masked store is slow, so it is worth a branch to avoid.
    if gang.is_full or not (access.is_private or gang.target.has_mask_registers):
        if not gang.is_full:
            code.go_on_if(gang.all(mask), partial)
        for start, _, data in runs:
            code.store(type, data, start, 1)
        if gang.is_full:
            return
        code.goto(done)
        code.start(partial)
    for start, lanes, data in runs:
        chosen = code.shuffle(gang.mask_element, gang.lanes, mask, "poison", lanes)
        if gang.mask_element != "i1":
            chosen = code.op(f"icmp slt <{plan.span} x i32> {chosen}, zeroinitializer")
        if access.is_private:  # volatile, or LLVM makes a masked store of it after all
            old = code.load(type if gang.target.has_mask_registers else f"volatile {type}", start, 1)
            code.store(type, code.op(f"select {bools} {chosen}, {type} {data}, {type} {old}"), start, 1)
        else:
            code.call(
                "void",
                f"llvm.masked.store.{overload(type)}.p0",
                [(type, data), ("ptr", start), ("i32", "1"), (bools, chosen)],
            )
    code.fall_into(done)


def _masked_scatter(access: Access, values: list[Value]) -> None:
    """Quicker to compile than the loop below, but no quicker to run when few lanes are active."""
    gang, vector, pointers = access.gang, access.vector, access.pointer_vector()
    mask = gang.both(gang.active(), gang.vector(access.ok))
    arguments = [(vector, gang.vector(values[0])), pointers, ("i32", "1"), (gang.bools, mask)]
    gang.code.call("void", f"llvm.masked.scatter.{overload(vector)}.{overload(pointers[0])}", arguments)


def _scatter(access: Access, values: list[Value]) -> None:
    code = access.code
    spilled = [access.spill(access.vector, access.gang.vector(value)) for value in values]
    with access.each_lane() as (lane, pointer):
        for i, place in enumerate(spilled):
            value = code.load(access.element, access.element_pointer(access.element, place, lane))
            code.store(access.element, value, code.offset(pointer, i * access.size), 1)

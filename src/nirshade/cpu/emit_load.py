"""Loads: one scalar if the address is uniform, vectors and shuffles if the lanes lie together, and else a gather."""

from __future__ import annotations

from collections.abc import Iterable

from nirshade.cpu import ops
from nirshade.cpu.access import Access, Plan
from nirshade.cpu.gang import Gang
from nirshade.cpu.llvm_text import Code, overload
from nirshade.cpu.transpose import rows_to_columns
from nirshade.nir.ir import Constant, Instr


def emit_load(gang: Gang, instr: Instr) -> list[str]:
    code, access = gang.code, Access(gang, instr, instr.type.scalar, instr.type.components)
    if access.is_uniform:
        pointer = access.uniform_pointer("@zeros")
        return [code.load(access.element, code.offset(pointer, i * access.size), 1) for i in range(access.count)]
    if instr.op is ops.LOAD_RARELY:
        return _small_gather(access)
    plan = access.plan()
    if plan is None and not (access.has_one_base and gang.divergence.is_scalar(access.offset)):
        return _masked_gather(access) if access.suits_gather else _gather(code, access, _gather_arguments(access))
    starts, holds = access.run_starts(plan) if plan else access.lane_starts()
    results = [code.alloca(access.vector, "") for _ in range(access.count)]

    def keep(parts: list[str]) -> None:
        for result, part in zip(results, parts, strict=True):
            code.store(access.vector, part, result)

    with access.fast_path(holds, lambda: keep(_small_gather(access))):
        keep(load_runs(access, plan, starts) if plan else _load_lanes(code, access, starts))
    return [code.load(access.vector, result) for result in results]


def _load_lanes(code: Code, access: Access, pointers: Iterable[str]) -> list[str]:
    element, count = access.element, access.count
    type = f"<{count} x {element}>" if count > 1 else element
    if count > 1:
        rows = [code.load(type, pointer, 1) for pointer in pointers]
        return rows_to_columns(code, element, count, rows, access.gang.target.vector_bits // 128)
    vector = "poison"
    for lane, pointer in enumerate(pointers):
        vector = code.op(f"insertelement {access.vector} {vector}, {element} {code.load(type, pointer, 1)}, i32 {lane}")
    return [vector]


def load_runs(access: Access, plan: Plan, starts: list[str]) -> list[str]:
    code, element = access.code, access.element
    if access.is_records(plan):
        return _load_lanes(code, access, access.record_pointers(plan, starts))
    # Whole registers. The last is moved back to end with the span, since nothing beyond that may be read.
    width = min(1 << plan.span.bit_length() - 1, access.gang.target.vector_bits // 8 // access.size)
    firsts = [min(first, plan.span - width) for first in range(0, plan.span, width)]
    pieces = [
        code.load(f"<{width} x {element}>", code.offset(start, first * access.size), 1)
        for start in starts
        for first in firsts
    ]
    whole, length = code.concatenate(element, width, pieces)

    def pick(run: int, place: int) -> int:
        return (run * len(firsts) + place // width) * width + place - firsts[place // width]

    return [
        code.shuffle(
            element,
            length,
            whole,
            "poison",
            [pick(run, place + i) for run in range(len(starts)) for place in plan.places],
        )
        for i in range(access.count)
    ]


def _gather_arguments(access: Access) -> list[tuple[str, str]]:
    gang = access.gang
    bases = gang.vector_type(access.base.type)
    base = ("ptr", access.base_pointer()) if access.has_one_base else (bases, gang.vector(access.base))
    is_sure = isinstance(access.ok, Constant) and access.ok.bits
    ok = [] if is_sure else [(gang.mask_type, gang.vector(access.ok))]
    return [base, (gang.vector_type(access.offset.type), gang.vector(access.offset)), *ok]


def _masked_gather(access: Access) -> list[str]:
    gang, vector = access.gang, access.vector
    rest = [("i32", "1"), (gang.bools, gang.vector(access.ok)), (vector, "zeroinitializer")]
    return [
        gang.code.call(vector, f"llvm.masked.gather.{overload(vector)}.{overload(pointers[0])}", [pointers, *rest])
        for pointers in map(access.pointer_vector, range(access.count))
    ]


def _small_gather(access: Access) -> list[str]:
    """For a fallback, where small code matters more than fast code."""
    is_rare = access.gang.divergence.is_scalar(access.offset)  # an affine address falls back only at a buffer's end
    return _masked_gather(access) if access.suits_gather or (access.can_gather and is_rare) else _call_gather(access)


def _call_gather(access: Access) -> list[str]:
    """Out of line, since a load for each lane is large."""
    gang, arguments = access.gang, _gather_arguments(access)
    outer, result = gang.code, f"[{access.count} x {access.vector}]"
    name = f"gather.{access.count}.{access.element}.{access.index}.{len(arguments)}.{access.has_one_base}"
    if name not in outer.helpers:
        code = gang.code = Code(outer.vector_bits)
        parameters = [(type, f"%a{i}") for i, (type, _) in enumerate(arguments)]
        for i, vector in enumerate(_gather(code, access, parameters)):
            code.store(access.vector, vector, code.op(f"getelementptr {result}, ptr %out, i32 0, i32 {i}"))
        code.do("ret void")
        listed = ", ".join([f"{type} {parameter}" for type, parameter in parameters])
        outer.helpers[name] = code.module(f"void @{name}(ptr noalias %out, {listed})")
        gang.code = outer
    out = outer.temporary(result, "gathered")
    outer.call("void", name, [("ptr", out), *arguments])
    return [
        outer.load(access.vector, outer.op(f"getelementptr {result}, ptr {out}, i32 0, i32 {i}"))
        for i in range(access.count)
    ]


def _gather(code: Code, access: Access, arguments: list[tuple[str, str]]) -> list[str]:
    """Without branches: a lane that is out of bounds reads somewhere safe, and then has its result zeroed."""
    gang = access.gang
    (base_type, base), (offset_type, offsets), *checked = arguments
    ok, pointers_type = checked[0][1] if checked else "", f"<{gang.lanes} x ptr>"
    each: Iterable[str]
    if base_type != "ptr":
        bases = code.op(f"inttoptr {base_type} {base} to {pointers_type}")
        pointers = code.op(f"getelementptr i8, {pointers_type} {bases}, {offset_type} {offsets}")
        pointers = gang.blend(ok, pointers_type, pointers, "splat (ptr @zeros)") if ok else pointers
        each = [code.op(f"extractelement {pointers_type} {pointers}, i32 {lane}") for lane in range(gang.lanes)]
    else:
        if ok:  # if any lane is in bounds, so is offset 0
            base = code.op(f"select i1 {gang.any(ok)}, ptr {base}, ptr @zeros")
            offsets = gang.blend(ok, offset_type, offsets, "zeroinitializer")
        each = access.lane_pointers(base, offsets)
    parts = _load_lanes(code, access, each)
    return [gang.blend(ok, access.vector, part, "zeroinitializer") for part in parts] if ok else parts

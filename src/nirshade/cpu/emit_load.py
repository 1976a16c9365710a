"""Loads: one scalar if the address is uniform, vectors and shuffles if the lanes lie together, and else a gather."""

from __future__ import annotations

from nirshade.cpu.access import Access, Plan
from nirshade.cpu.gang import Gang
from nirshade.cpu.llvm_text import Code, overload
from nirshade.nir.ir import Constant, Instr


def emit_load(gang: Gang, instr: Instr) -> list[str]:
    code, access = gang.code, Access(gang, instr, instr.type.scalar, instr.type.components)
    if access.is_uniform:
        pointer = access.uniform_pointer("@zeros")
        return [code.load(access.element, code.offset(pointer, i * access.size), 1) for i in range(access.count)]
    plan = access.plan()
    if plan is None:
        return _gather(code, access, _gather_arguments(access))
    starts, holds = access.run_starts(plan)
    if holds == "true":
        return _load_runs(access, plan, starts)
    slow, done = code.label(), code.label()
    code.go_on_if(holds, slow, is_likely=True)
    together, fast = _load_runs(access, plan, starts), code.block
    code.goto(done)
    code.start(slow)
    apart = _call_gather(access)
    code.fall_into(done)
    return [
        code.op(f"phi {access.vector} [{a}, %{fast}], [{b}, %{slow}]") for a, b in zip(together, apart, strict=True)
    ]


def _load_runs(access: Access, plan: Plan, starts: list[str]) -> list[str]:
    code, element = access.code, access.element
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
    base = ("ptr", access.base_pointer()) if access.has_one_base else (gang.type_of(access.base), gang.get(access.base))
    is_sure = isinstance(access.ok, Constant) and access.ok.bits
    ok = [] if is_sure else [(gang.mask_type, gang.vector(access.ok))]
    return [base, (gang.vector_type(access.offset.type), gang.vector(access.offset)), *ok]


def _call_gather(access: Access) -> list[str]:
    """Out of line, since it is large and only the fallback."""
    gang, arguments = access.gang, _gather_arguments(access)
    outer, result = gang.code, f"[{access.count} x {access.vector}]"
    name = f"gather.{access.count}.{access.element}.{access.index}.{len(arguments)}"
    if name not in outer.declarations:
        code = gang.code = Code(outer.declarations)
        parameters = [(type, f"%a{i}") for i, (type, _) in enumerate(arguments)]
        for i, vector in enumerate(_gather(code, access, parameters)):
            code.store(access.vector, vector, code.op(f"getelementptr {result}, ptr %out, i32 0, i32 {i}"))
        code.do("ret void")
        listed = ", ".join([f"{type} {parameter}" for type, parameter in parameters])
        outer.declarations[name] = code.text(f"internal void @{name}(ptr noalias %out, {listed}) noinline #0")
        gang.code = outer
    out = outer.alloca(result, "")
    outer.call("void", name, [("ptr", out), *arguments])
    return [
        outer.load(access.vector, outer.op(f"getelementptr {result}, ptr {out}, i32 0, i32 {i}"))
        for i in range(access.count)
    ]


def _gather(code: Code, access: Access, arguments: list[tuple[str, str]]) -> list[str]:
    """Without branches: a lane that is out of bounds reads somewhere safe, and then has its result zeroed."""
    gang, element, count = access.gang, access.element, access.count
    (base_type, base), (offset_type, offsets), *checked = arguments
    ok, pointers_type = checked[0][1] if checked else "", f"<{gang.lanes} x ptr>"
    if base_type != "ptr":
        bases = code.op(f"inttoptr {base_type} {base} to {pointers_type}")
        pointers = code.op(f"getelementptr i8, {pointers_type} {bases}, {offset_type} {offsets}")
        pointers = gang.blend(ok, pointers_type, pointers, "splat (ptr @zeros)") if ok else pointers
    else:
        if ok:  # if any lane is in bounds, so is offset 0
            base = code.op(f"select i1 {gang.any(ok)}, ptr {base}, ptr @zeros")
            offsets = gang.blend(ok, offset_type, offsets, "zeroinitializer")
        pointers = code.op(f"getelementptr i8, ptr {base}, {offset_type} {offsets}")
    if count == 1:
        arguments = [
            (pointers_type, pointers),
            ("i32", "1"),
            (gang.bools, "splat (i1 true)"),
            (access.vector, "poison"),
        ]
        parts = [
            code.call(
                access.vector, f"llvm.masked.gather.{overload(access.vector)}.{overload(pointers_type)}", arguments
            )
        ]
    else:  # one short vector for each lane, then a transposition
        rows = []
        for lane in range(gang.lanes):
            if base_type == "ptr":
                pointer = code.offset(
                    base, code.op(f"extractelement {offset_type} {offsets}, i32 {lane}"), access.index
                )
            else:
                pointer = code.op(f"extractelement {pointers_type} {pointers}, i32 {lane}")
            row = code.load(f"<{count} x {element}>", pointer, 1)
            rows.append(code.shuffle(element, 3, row, "poison", [0, 1, 2, 2]) if count == 3 else row)
        width = 4 if count == 3 else count
        whole, length = code.concatenate(element, width, rows)
        parts = [code.shuffle(element, length, whole, "poison", list(range(i, length, width))) for i in range(count)]
    return [gang.blend(ok, access.vector, part, "zeroinitializer") for part in parts] if ok else parts

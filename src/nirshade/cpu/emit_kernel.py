"""The function that each thread calls: it claims work items until there are none, and runs each one's gangs.

A barrier ends a gang's turn. The gang notes where to resume, and when all have had their turn they all get another.
This is a plain loop around a switch, so it costs a few instructions, and holds for barriers anywhere in the shader.
"""

from __future__ import annotations

from typing import Final

from nirshade.cpu import abi
from nirshade.cpu.divergence import Divergence
from nirshade.cpu.emit_control import ControlEmitter, cost
from nirshade.cpu.emit_instr import emit_instr
from nirshade.cpu.gang import Gang
from nirshade.cpu.helpers import CLAIM, CONVENTION, POLL
from nirshade.cpu.liveness import Liveness
from nirshade.cpu.llvm_text import Code
from nirshade.cpu.lower_explicit_io import Memory
from nirshade.cpu.opt_defer_counters import TABLE_BYTES
from nirshade.cpu.opt_preamble import Preamble, opt_preamble
from nirshade.cpu.outlining import plan_parts
from nirshade.cpu.shapes import Transfer
from nirshade.cpu.target import Target
from nirshade.nir.ir import Function
from nirshade.nir.layout import round_up
from nirshade.nir.walk import instructions

_PARAMETERS: Final = (
    "ptr noalias %input, ptr %control, ptr %callback, "
    "ptr noalias %scratch, ptr noalias %shared, ptr noalias %contexts, ptr noalias %counters"  # as in abi.Footprint
)


def emit_kernel(
    function: Function, hoists: bool, memory: Memory, target: Target, transfer: Transfer, gangs: int
) -> tuple[list[str], abi.Footprint]:
    """The kernel's module, and then its helpers'."""
    code = Code(target.vector_bits)
    code.helpers.update({"nirshade.claim": CLAIM, "nirshade.poll": POLL})
    parts = plan_parts(function)
    preamble = opt_preamble(function) if hoists and not parts else Preamble()
    divergence = Divergence(function, transfer)
    del function.body.instrs[: len(preamble.instrs)]
    gang = Gang(code, target, divergence, Liveness(function, divergence, parts), emit_instr)
    code.entry += [
        "%sink = alloca [4 x i64]",
        "store [4 x i64] zeroinitializer, ptr %sink",
        "%constant = getelementptr i8, ptr @constants, i64 0",
    ]
    stop, done, paused = code.label(), code.label(), code.label()
    control = ControlEmitter(gang, done, paused, stop, preamble.once)

    for instr in preamble.instrs:
        gang.define(instr, emit_instr(gang, instr))
    items = _WorkItems(gang, stop)
    control.spend(cost(instructions(function.body)) * gangs + memory.sizes["shared"] // 32)
    if memory.sizes["shared"]:  # undefined in Vulkan, but zero keeps results from depending on which thread ran what
        arguments = [("ptr", "%shared"), ("i8", "0"), ("i64", str(memory.sizes["shared"])), ("i1", "false")]
        code.call("void", "llvm.memset.p0.i64", arguments)
    _run_gangs(control, function, gangs, done)
    items.advance()
    code.start(stop)
    for table, word in enumerate(memory.counters):
        _hand_in_counts(code, table, word)
    code.do("ret void")

    data = "".join([f"\\{byte:02x}" for byte in memory.constants])
    constants = f'@constants = private constant [{len(memory.constants)} x i8] c"{data}", align 64'
    modules = [code.module(f"void @kernel({_PARAMETERS})", constants), *code.helpers.values()]
    scratch, context = memory.sizes["scratch"] * gang.lanes, round_up(gang.context_size, 64) * gangs
    return modules, abi.Footprint(scratch, memory.sizes["shared"], context, len(memory.counters) * TABLE_BYTES)


def _hand_in_counts(code: Code, table: int, word: int) -> None:
    """Only a count that was in bounds can be other than zero."""
    buffer, counts = code.load("ptr", code.offset("%input", 8 * word)), code.offset("%counters", table * TABLE_BYTES)
    place, top, following = code.alloca("i64"), code.label(), code.label()
    code.fall_into(top)
    offset = code.load("i64", place)
    count = code.load("i32", code.offset(counts, offset))
    code.go_on_if(code.op(f"icmp ne i32 {count}, 0"), following)
    code.op(f"atomicrmw add ptr {code.offset(buffer, offset)}, i32 {count} monotonic")
    code.fall_into(following)
    code.store("i64", code.op(f"add i64 {offset}, 4"), place)
    code.go_on_if(code.op(f"icmp eq i64 {offset}, {TABLE_BYTES - 4}"), top)


class _WorkItems:
    """The two outer loops: over chunks, and over the items of one. Only the first of a chunk takes divisions."""

    def __init__(self, gang: Gang, stop: str) -> None:
        self.code = code = gang.code
        self.place = gang.work_item
        self.claim, self.next = code.label(), code.label()
        self.left = code.alloca("i64")
        self.counts = [code.load("i64", code.offset("%control", 8 * i)) for i in (abi.ITEMS_X, abi.ITEMS_Y)]
        claimed = code.alloca("[3 x i64]", "")
        code.fall_into(self.claim)
        count = code.call("i64", "nirshade.claim", [("ptr", "%control"), ("ptr", claimed)], CONVENTION)
        code.go_on_if(code.op(f"icmp ne i64 {count}, 0"), stop)
        code.store("i64", count, self.left)
        for axis, cell in enumerate(self.place):
            code.store("i32", code.op(f"trunc i64 {code.load('i64', code.offset(claimed, 8 * axis))} to i32"), cell)
        code.fall_into(self.next)

    def advance(self) -> None:
        code = self.code
        left = code.op(f"sub i64 {code.load('i64', self.left)}, 1")
        code.store("i64", left, self.left)
        code.go_on_if(code.op(f"icmp ne i64 {left}, 0"), self.claim, is_likely=True)
        for axis, cell in enumerate(self.place):
            following = code.op(f"add i32 {code.load('i32', cell)}, 1")
            code.store("i32", following, cell)
            if axis < 2:
                carry = code.label()
                code.branch(
                    code.op(f"icmp ne i32 {following}, {code.op(f'trunc i64 {self.counts[axis]} to i32')}"),
                    self.next,
                    carry,
                    is_likely=True,
                )
                code.start(carry)
                code.store("i32", "0", cell)
        code.goto(self.next)


def _run_gangs(control: ControlEmitter, function: Function, gangs: int, done: str) -> None:
    gang, code = control.gang, control.code
    has_barriers = gang.liveness.has_any_barrier
    is_first_round, is_unfinished = code.alloca("i1"), code.alloca("i1")
    round, turn, begin, dispatch, following, finished = (code.label() for _ in range(6))
    code.store("i1", "true", is_first_round)
    code.fall_into(round)
    code.store("i32", "0", gang.number)
    code.store("i1", "false", is_unfinished)
    code.store("ptr", "%contexts", gang.context)
    code.fall_into(turn)
    code.branch(code.load("i1", is_first_round), begin, dispatch)

    code.start(begin)
    gang.mask.set(gang.all_lanes)
    control.region(function.body)
    code.start(done)
    if has_barriers:
        control.resume.set("0")
    code.goto(following)
    code.start(control.paused)
    code.store("i1", "true", is_unfinished)
    code.goto(following)
    code.start(dispatch)
    cases = " ".join([f"i32 {i + 1}, label %{label}" for i, label in enumerate(control.resume_points)])
    code.do(f"switch i32 {control.resume.get()}, label %{following} [{cases}]")

    code.start(following)
    number = code.op(f"add i32 {code.load('i32', gang.number)}, 1")
    code.store("i32", number, gang.number)
    code.store("ptr", code.offset(code.load("ptr", gang.context), round_up(gang.context_size, 64)), gang.context)
    code.go_on_if(code.op(f"icmp eq i32 {number}, {gangs}") if gangs > 1 else "true", turn)
    if has_barriers:
        code.store("i1", "false", is_first_round)
        code.branch(code.load("i1", is_unfinished), round, finished)
        code.start(finished)

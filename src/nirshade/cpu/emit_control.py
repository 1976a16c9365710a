"""Control flow: real branches where the lanes agree, and masks where they may not.

In a masked construct the regions run one after another, each for the lanes that have arrived at it. A jump adds the
active lanes to those waiting at its label, and the code goes on with the next region. Nothing that touches memory
ever runs with no lane active, so a uniform access needs no mask.
"""

from __future__ import annotations

from typing import Final

from nirshade.cpu import ops
from nirshade.cpu.gang import Cell, Gang
from nirshade.cpu.helpers import CONVENTION, POLL_AFTER
from nirshade.cpu.llvm_text import literal, scalar_type
from nirshade.cpu.outlining import call_part, start_part
from nirshade.nir import types
from nirshade.nir.ir import Constant, Construct, If, Instr, Jump, Label, Loop, Phi, Region, Switch, Undef, Value
from nirshade.nir.walk import instructions, labels

_CHEAP: Final = 6  # ALU instructions that cost less than a branch around them
# The first polls come sooner, so that a run that was expected to be short gets its helpers in time.
_FIRST_POLL: Final = 1 << 19
_MEMORY_COST: Final = 10


def cost(instrs: list[Instr]) -> int:
    return sum(
        [1 if instr.op.kind == "alu" else _MEMORY_COST if instr.op.kind == "intrinsic" else 2 for instr in instrs]
    )


class ControlEmitter:
    def __init__(self, gang: Gang, done: str, paused: str, stop: str, once: set[Construct]) -> None:
        """A gang goes to `done` at its end, to `paused` at a barrier, and to `stop` if the dispatch is cancelled."""
        self.gang = gang
        self.code = gang.code
        self.divergence = gang.divergence
        self.paused = paused
        self.stop = stop
        self.once = once
        self.next_regions = [done]  # where to go when no lane is active any more
        self.resume_points: list[str] = []
        self.resume = Cell(gang, "i32", 4, True)  # 1 + the place in resume_points, or 0 when done
        self.fuel = self.code.alloca("i32", str(_FIRST_POLL))
        self.refill = self.code.alloca("i32", str(_FIRST_POLL))
        self.blocks: dict[Label, str] = {}
        self.waiting: dict[Label, Cell] = {}
        self.cells: dict[Phi, Cell] = {}
        self.presets: dict[Phi, Value | None] = {}
        self.is_left: set[Construct] = set()  # those that some lanes can jump out of, while others go on
        for jump, crossed in self.divergence.crossed.items():
            if jump.target is not None and self.divergence.owners[jump.target] in self.divergence.masked:
                self.is_left.update(crossed)

    def spend(self, amount: int) -> None:
        """Polls for Ctrl-C and the timeout now and then, by a count in a register."""
        code = self.code
        left = code.op(f"sub i32 {code.load('i32', self.fuel)}, {min(amount, POLL_AFTER)}")
        code.store("i32", left, self.fuel)
        poll, done = code.label(), code.label()
        code.branch(code.op(f"icmp sgt i32 {left}, 0"), done, poll, is_likely=True)
        code.start(poll)
        stops = code.call(
            "i1", "nirshade.poll", [("ptr", "%control"), ("ptr", "%callback"), ("ptr", self.refill)], CONVENTION
        )
        code.store("i32", code.load("i32", self.refill), self.fuel)
        code.branch(stops, self.stop, done)
        code.start(done)

    def region(self, region: Region) -> None:
        gang, outer = self.gang, self.code
        last: Instr | None = None
        for instr in region.instrs:
            if instr in gang.liveness.parts:
                last = gang.liveness.parts[instr]
                self.code = gang.code = start_part(outer)
            if isinstance(instr, Jump):
                self.jump(instr)
            elif isinstance(instr, Construct):
                self.construct(instr)
            elif instr.op is ops.BARRIER:
                self.barrier()
            elif instr not in gang.liveness.recomputed:
                gang.define(instr, gang.emit(gang, instr))
            if instr is last:
                call_part(outer, self.code)
                self.code = gang.code = outer

    def barrier(self) -> None:
        gang, code = self.gang, self.code
        saved = None if gang.is_full else gang.cell(types.BOOL, False, True)
        if saved:
            saved.set(gang.active())
        self.resume_points.append(code.label())
        self.resume.set(str(len(self.resume_points)))
        code.goto(self.paused)
        code.start(self.resume_points[-1])
        gang.mask.set(saved.get() if saved else gang.all_lanes)

    def assign(self, phis: list[Phi], values: list[Value], mask: str = "") -> None:
        """With a mask, the other lanes keep what they have."""
        gang = self.gang
        pairs = [(phi, value) for phi, value in zip(phis, values, strict=True) if not self.is_preset(phi, value)]
        names = [gang.held_as(value, self.divergence.is_scalar(phi)) for phi, value in pairs]
        for (phi, _), name in zip(pairs, names, strict=True):
            cell = self.cells[phi]
            cell.set(gang.blend(mask, cell.type, name, cell.get()) if mask else name)

    def is_preset(self, phi: Phi, value: Value) -> bool:
        return phi in self.presets and (value is self.presets[phi] or isinstance(value, Undef))

    def preset(self, node: Construct) -> None:
        """A lane comes to a loop's merge once. So a result can start as a constant that some break would give it."""
        jumps = self.divergence.jumps.get(node.merge, [])
        for i, phi in enumerate(node.merge.phis):
            constants = [jump.srcs[i] for jump in jumps if isinstance(jump.srcs[i], Constant)]
            self.assign([phi], constants[:1] or [Undef(phi.type)])
            self.presets[phi] = constants[0] if constants else None

    def arrive(self, label: Label) -> None:
        for phi in label.phis:
            self.gang.define(phi, [self.cells[phi].get()])

    def jump(self, jump: Jump) -> None:
        gang, target = self.gang, jump.target
        if target is None:
            self.code.goto(self.next_regions[-1])
        elif target in self.blocks:
            self.assign(target.phis, jump.srcs)
            self.code.goto(self.blocks[target])
        else:
            active, divergence = gang.active(), self.divergence
            is_entered = bool(target.phis and target.phis[0].srcs)
            is_first = jump is divergence.jumps[target][0] and not is_entered and not divergence.is_repeated(jump)
            self.assign(target.phis, jump.srcs, "" if is_first else active)
            if target in self.waiting:
                self.waiting[target].set(self.code.op(f"or {gang.mask_type} {self.waiting[target].get()}, {active}"))
            self.code.goto(self.next_regions[-1])

    def construct(self, node: Construct) -> None:
        gang, is_masked = self.gang, node in self.divergence.masked
        spans_barrier, was_full = is_masked and node in gang.liveness.has_barrier, gang.is_full
        for label in labels(node):
            for phi in label.phis:
                self.cells[phi] = gang.cell(phi.type, self.divergence.is_scalar(phi), spans_barrier)
                if phi.srcs:
                    self.assign([phi], phi.srcs)
                elif is_masked:  # or LLVM would keep the last trip's value alive all around an outer loop
                    self.cells[phi].set("zeroinitializer")
        if is_masked:
            self.masked(node, spans_barrier)
        else:
            self.blocks.update({label: self.code.label() for label in labels(node)})
            if node in self.once:
                has_run = self.code.alloca("i1", "false")
                self.code.go_on_if(
                    self.code.op(f"xor i1 {self.code.load('i1', has_run)}, true"), self.blocks[node.merge]
                )
                self.code.store("i1", "true", has_run)
            self.scalar(node, was_full)
        gang.is_full = was_full and node not in self.is_left
        self.arrive(node.merge)

    def scalar(self, node: Construct, is_full: bool) -> None:
        gang, code = self.gang, self.code
        targets = [self.blocks[region] for region in node.regions]
        if isinstance(node, If):
            code.branch(gang.get(node.srcs[0]), targets[0], targets[1])
        elif isinstance(node, Switch):
            type = scalar_type(node.srcs[0].type)
            cases = [
                f"{type} {literal(type, value)}, label %{targets[i]}"
                for i, case in enumerate(node.cases)
                for value in case
            ]
            code.do(f"switch {type} {gang.get(node.srcs[0])}, label %{targets[node.default]} [{' '.join(cases)}]")
        else:
            code.goto(targets[0])
        for region, target in zip(node.regions, targets, strict=True):
            code.start(target)
            # A region that a jump leads to runs after others, in which lanes may have left.
            gang.is_full = is_full and not (node in self.is_left and region in self.divergence.jumps)
            self.enter(node, region)
        code.start(self.blocks[node.merge])

    def enter(self, node: Construct, region: Region) -> None:
        self.arrive(region)
        if isinstance(node, Loop) and region is node.continue_list:
            self.spend(cost(instructions(node.body) + instructions(region)))
        self.region(region)

    def masked(self, node: Construct, spans_barrier: bool) -> None:
        gang, code = self.gang, self.code
        entered = gang.cell(types.BOOL, False, spans_barrier)
        entered.set(gang.active())
        if node in self.is_left:
            self.wait_at(node.merge, "zeroinitializer", spans_barrier)
        if isinstance(node, Loop):
            self.preset(node)
            self.masked_loop(node, spans_barrier)
        else:
            for region, mask in zip(node.regions, self.entry_masks(node), strict=True):
                self.wait_at(region, mask, spans_barrier)
            gang.is_full = gang.is_full and len(node.regions) == 1
            for region in node.regions:
                self.masked_region(node, region, code.label())
                gang.is_full = False
        if node in self.is_left:
            gang.mask.set(self.waiting[node.merge].get())
            code.go_on_if(gang.any(gang.mask.get()), self.next_regions[-1])
        else:
            gang.mask.set(entered.get())

    def wait_at(self, label: Label, mask: str, spans_barrier: bool) -> None:
        self.waiting[label] = self.gang.cell(types.BOOL, False, spans_barrier)
        self.waiting[label].set(mask)

    def entry_masks(self, node: Construct) -> list[str]:
        gang, code = self.gang, self.code
        active, selector = gang.active(), gang.vector(node.srcs[0])
        if not isinstance(node, Switch):
            return [gang.both(active, selector), gang.both(active, gang.invert(selector))]
        element, type = scalar_type(node.srcs[0].type), gang.vector_type(node.srcs[0].type)
        masks, others = [], active
        for i, case in enumerate(node.cases):
            mask = "zeroinitializer"
            for value in case if i != node.default else []:
                matches = gang.to_mask(
                    code.op(f"icmp eq {type} {selector}, splat ({element} {literal(element, value)})")
                )
                mask = code.op(f"or {gang.mask_type} {mask}, {matches}")
            masks.append(gang.both(active, mask))
            others = gang.both(others, gang.invert(mask))
        masks[node.default] = others
        return masks

    def masked_region(self, node: Construct, region: Region, end: str) -> None:
        """Runs it for the lanes that wait at it, and starts the block `end`."""
        gang = self.gang
        gang.mask.set(self.waiting[region].get())
        is_cheap = len(region.instrs) <= _CHEAP + 1 and all(instr.op.kind == "alu" for instr in region.instrs[:-1])
        if len(node.regions) > 1 and (isinstance(node, Loop) or not is_cheap):
            self.code.go_on_if(gang.any(gang.mask.get()), end)
        self.next_regions.append(end)
        self.enter(node, region)
        self.code.start(self.next_regions.pop())

    def masked_loop(self, loop: Loop, spans_barrier: bool) -> None:
        gang, code, (body, tail) = self.gang, self.code, loop.regions
        top, after_body, end = code.label(), code.label(), code.label()
        is_straight = self.divergence.jumps.get(tail) == [body.jump]  # no lane ever waits for the continue list
        self.blocks[body] = top
        if is_straight:
            self.blocks[tail] = after_body
        code.fall_into(top)
        gang.is_full = False
        if not is_straight:
            self.wait_at(tail, "zeroinitializer", spans_barrier)
        self.next_regions.append(end if is_straight else after_body)
        self.enter(loop, body)
        self.next_regions[-1] = end
        code.start(after_body)
        if is_straight:
            self.enter(loop, tail)
            code.start(end)
        else:
            self.masked_region(loop, tail, end)
        self.next_regions.pop()

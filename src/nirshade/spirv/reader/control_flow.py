"""Turns a function's blocks into NIR's ifs, loops and switches, by following the merge instructions.

Each OpPhi first becomes a variable that its predecessors store to, as in Mesa. repair_ssa makes them phis again.
"""

from __future__ import annotations

from nirshade import limits
from nirshade.errors import InvalidIRError
from nirshade.hints import Final
from nirshade.nir import intrinsics, structure, types
from nirshade.nir.ir import Construct, If, Label, Loop, Region, Switch, Value, Variable
from nirshade.nir.op import Op
from nirshade.passes.repair_ssa import repair_ssa, temporary
from nirshade.spirv.reader.binary import Instruction
from nirshade.spirv.reader.blocks import BRANCH, BRANCH_CONDITIONAL, LOOP_MERGE, SWITCH, Block, split_blocks
from nirshade.spirv.reader.extended import pass_through
from nirshade.spirv.reader.state import HANDLERS, Reader

NOWHERE: Final = -1
_ENDINGS: Final = list(intrinsics.TERMINATORS.values())


def read_body(r: Reader, instructions: list[Instruction]) -> None:
    blocks = split_blocks(r, instructions)
    structurizer = _Structurizer(r, blocks)
    r.b.enter(r.function.body)
    structurizer.walk(next(iter(blocks)), _Scope({}, NOWHERE))
    r.b.leave()
    if len(blocks) > 1:
        repair_ssa(r.shader, r.function, structurizer.temporaries)


class _Scope:
    """`exits` has the jump that a branch to each label means here. A branch to `end` ends the region in the usual way.

    NIR cannot break out of a continue list. There `stop` is the loop's merge and a flag to set instead, which the top
    of the loop tests.
    """

    def __init__(self, exits: dict[int, tuple[Op, Label]], end: int, stop: tuple[int, Variable] | None = None) -> None:
        self.exits = exits
        self.end = end
        self.stop = stop


class _Structurizer:
    def __init__(self, r: Reader, blocks: dict[int, Block]) -> None:
        self.r = r
        self.b = r.b
        self.blocks = blocks
        self.phi_variables: dict[int, Variable] = {}
        self.phi_operands: dict[int, dict[int, int]] = {}
        self.temporaries: list[Variable] = []
        self.jump_counts: dict[Label, int] = {}
        self.depth = 0

    def block(self, id: int) -> Block:
        if id not in self.blocks:
            raise InvalidIRError(f"undefined id %{id}: no block has that label")
        return self.blocks[id]

    def jump(self, op: Op, target: Label) -> None:
        self.jump_counts[target] = self.jump_counts.get(target, 0) + 1
        self.b.jump(op, target)

    def walk(self, id: int, scope: _Scope) -> bool:
        """Reads on from a label to the end of the region. True if it got to `scope.end`; else it has jumped away."""
        while id != NOWHERE:
            if id == scope.end:
                return True
            if id in scope.exits:
                self.jump(*scope.exits[id])
                return False
            block = self.block(id)
            if block.merge is not None and block.merge.opcode == LOOP_MERGE:
                id = self.loop(block, block.merge)
            else:
                id = self.read(block, scope)
        return False

    def fill(self, region: Region, id: int, scope: _Scope, op: Op, target: Label) -> None:
        self.enter(region)
        if self.walk(id, scope):
            self.jump(op, target)
        self.leave()

    def enter(self, region: Region) -> None:
        self.depth += 1
        if self.depth > limits.NESTING:
            raise InvalidIRError(f"control flow nests deeper than the limit of {limits.NESTING}")
        self.b.enter(region)

    def leave(self) -> None:
        self.depth -= 1
        self.b.leave()

    def after(self, construct: Construct, id: int) -> int:
        """Where to go on from a finished construct."""
        if construct.merge in self.jump_counts:
            return id
        self.b.jump(structure.UNREACHABLE)
        return NOWHERE

    def phi_variable(self, phi: Instruction) -> Variable:
        w = phi.words
        if w[1] not in self.phi_variables:
            self.r.current = phi
            type = self.r.type(w[0])
            if type.is_opaque:
                raise InvalidIRError("unsupported: a phi chooses between images or samplers")
            self.temporaries.append(temporary(type, self.r.flags.get(w[1], 0)))
            self.phi_variables[w[1]] = self.temporaries[-1]
            self.phi_operands[w[1]] = dict(zip(w[3::2], w[2::2], strict=True))
        return self.phi_variables[w[1]]

    def successors(self, block: Block) -> list[int]:
        opcode, w = block.terminator.opcode, block.terminator.words
        if opcode == SWITCH:  # the selector may not be read yet, so tell 64-bit literals by where the labels are
            is_narrow = len(w) % 2 == 0 and all(id in self.blocks for id in w[3::2])
            selector = self.r.values.get(w[0])
            is_wide = selector.type.bit_size == 64 if selector else not is_narrow
            return [w[1], *(w[4::3] if is_wide else w[3::2])]
        return w[:1] if opcode == BRANCH else w[1:3] if opcode == BRANCH_CONDITIONAL else []

    def read(self, block: Block, scope: _Scope) -> int:
        """Reads one block and the selection that it heads, if any. Returns the label to go on from."""
        r, b = self.r, self.b
        if block.is_read:
            raise InvalidIRError(f"the control flow is not structured: block %{block.id} is reached in two ways")
        block.is_read, b.loc = True, None
        for phi in block.phis:
            r.define(phi.words[1], b.load(self.phi_variable(phi)))
        for instruction in block.body:
            r.run(instruction, HANDLERS, pass_through)
        r.current = block.terminator
        for id in dict.fromkeys(self.successors(block)):
            for phi in self.block(id).phis:
                variable = self.phi_variable(phi)
                r.current = phi
                b.store(variable, r.value(self.phi_operands[phi.words[1]][block.id]))
        r.current, w = block.terminator, block.terminator.words
        selection = block.merge if block.merge is not None and block.merge.opcode != LOOP_MERGE else None
        if block.terminator.opcode == BRANCH:
            return w[0]
        if block.terminator.opcode == BRANCH_CONDITIONAL:
            return self.conditional(r.value(w[0]), w[1], w[2], selection, scope)
        if block.terminator.opcode == SWITCH:
            if selection is None:
                raise InvalidIRError("the control flow is not structured: a switch has no merge block")
            return self.switch(block, selection, scope)
        self.finish(r.opcode_name, w)
        return NOWHERE

    def finish(self, name: str, w: list[int]) -> None:
        if name in _ENDINGS:
            self.b.emit(intrinsics.TERMINATE, types.VOID, self.r.operands(w), (_ENDINGS.index(name),))
        if not name.startswith("Return"):
            self.b.jump(structure.UNREACHABLE)
            return
        results, wanted = self.r.operands(w), self.r.function.result
        if [result.type for result in results] != [wanted] * (wanted is not types.VOID):
            raise InvalidIRError(f"this function must return {wanted}")
        self.b.jump(structure.RETURN, None, results)

    def conditional(
        self, condition: Value, then: int, otherwise: int, selection: Instruction | None, scope: _Scope
    ) -> int:
        b = self.b
        if condition.type is not types.BOOL:
            raise InvalidIRError(f"a condition must be bool, not {condition.type}")
        if scope.stop is not None and scope.stop[0] in (then, otherwise):
            merge, flag = scope.stop
            b.store(flag, condition if then == merge else b.alu("bnot", condition))
            return otherwise if then == merge else then
        if selection is not None:
            end = selection.words[0]
            if then == otherwise:  # the merge must stay, since the blocks may branch to it
                condition, otherwise = b.shader.constant(types.BOOL, 1), end
        elif then == otherwise:
            return then
        elif (then in scope.exits) != (otherwise in scope.exits):
            end = otherwise if then in scope.exits else then  # a conditional jump: what follows need not nest
        else:
            end = scope.end
        node = If(condition)
        node.indices = _hints(selection.words[1:]) if selection else ()
        b.add_construct(node)
        for region, id in zip(node.regions, (then, otherwise), strict=True):
            self.fill(region, id, _Scope(scope.exits, end), structure.BREAK, node.merge)
        return self.after(node, end)

    def loop(self, header: Block, merge: Instruction) -> int:
        b, merge_id, continue_id = self.b, merge.words[0], merge.words[1]
        loop, outer = Loop(), b.region
        loop.indices = _hints(merge.words[2:])
        b.add_construct(loop)
        leaves: tuple[Op, Label] = (structure.BREAK, loop.merge)
        continues: tuple[Op, Label] = (structure.CONTINUE, loop.continue_list)

        self.enter(loop.body)
        scope = _Scope({merge_id: leaves, continue_id: continues}, NOWHERE)
        self.walk(self.read(header, scope), scope)
        is_pending = continue_id != header.id and loop.continue_list in self.jump_counts
        if is_pending and self.jump_counts[loop.continue_list] == 1 and loop.body.jump.target is loop.continue_list:
            loop.body.instrs.pop()
            self.walk(continue_id, _Scope({merge_id: leaves, header.id: continues}, NOWHERE))
            is_pending = False
        self.leave()

        flag = temporary(types.BOOL, 0)
        scope = _Scope({}, header.id, (merge_id, flag))
        self.fill(loop.continue_list, continue_id if is_pending else header.id, scope, structure.REPEAT, loop.body)
        if loop.continue_list.jump.op is structure.RETURN:
            raise InvalidIRError("a continue construct cannot return")
        if any(flag in instr.srcs for instr in loop.continue_list.instrs):
            self.test_at_top(outer, loop, flag)
        return self.after(loop, merge_id)

    def test_at_top(self, outer: Region, loop: Loop, flag: Variable) -> None:
        b = self.b
        self.temporaries.append(flag)
        outer.instrs.pop()
        b.store(flag, b.shader.constant(types.BOOL, 0))
        outer.instrs.append(loop)
        body, loop.body.instrs = loop.body.instrs, []
        b.enter(loop.body)
        node = b.push_if(b.load(flag))
        self.jump(structure.BREAK, loop.merge)
        b.pop_if(node)
        b.leave()
        loop.body.instrs += body

    def switch(self, header: Block, selection: Instruction, scope: _Scope) -> int:
        w, merge_id = header.terminator.words, selection.words[0]
        selector = self.r.value(w[0])
        size = selector.type.bit_size
        if not selector.type.is_integer or selector.type.count:
            raise InvalidIRError(f"a switch cannot select by {selector.type}")
        step = 3 if size == 64 else 2
        cases: dict[int, list[int]] = {w[1]: []}
        for i in range(2, len(w), step):
            literal = w[i] | w[i + 1] << 32 if size == 64 else w[i] & ((1 << size) - 1)
            cases.setdefault(w[i + step - 1], []).append(literal)
        if len({literal for values in cases.values() for literal in values}) != (len(w) - 2) // step:
            raise InvalidIRError("a switch has the same case twice")

        stops = {merge_id, *scope.exits}
        falls_to = {id: self.fallthrough(id, cases, stops) for id in cases}
        order: list[int] = []
        fallen_into = set(falls_to.values())
        for id in [id for id in cases if id not in fallen_into]:
            while id != NOWHERE and len(order) <= len(cases):
                order.append(id)
                id = falls_to[id]
        if sorted(order) != sorted(cases):
            raise InvalidIRError("the control flow is not structured: cases fall into one another")

        node = Switch(selector, [cases[id] for id in order], order.index(w[1]))
        node.indices = _hints(selection.words[1:])
        self.b.add_construct(node)
        exits = {**scope.exits, merge_id: (structure.BREAK, node.merge)}
        for i, id in enumerate(order):
            following = node.regions[min(i + 1, len(order) - 1)]
            self.fill(node.regions[i], id, _Scope(exits, falls_to[id]), structure.FALLTHROUGH, following)
        return self.after(node, merge_id)

    def fallthrough(self, start: int, cases: dict[int, list[int]], stops: set[int]) -> int:
        """The other case that this one branches to, if any."""
        seen, pending = {start}, [] if start in stops else [start]
        while pending:
            for id in self.successors(self.block(pending.pop())):
                if id not in seen and id not in stops:
                    if id in cases:
                        return id
                    seen.add(id)
                    pending.append(id)
        return NOWHERE


def _hints(control: list[int]) -> tuple[int, ...]:
    return tuple(control) if control[0] else ()

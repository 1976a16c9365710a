"""Writes a function, turning its constructs into blocks with merge instructions."""

from __future__ import annotations

from nirshade.nir import intrinsics, structure
from nirshade.nir.ir import Construct, Function, If, Instr, Jump, Label, Loop, Region, Switch
from nirshade.spirv.writer.code import Block, Code
from nirshade.spirv.writer.instructions import write_instr
from nirshade.spirv.writer.module import Module, literal_words, put


def write_function(module: Module, function: Function, debug: bool, out: list[int]) -> None:
    result, id = module.type(function.result), module.function(function)
    params = [module.type(param.type) for param in function.params]
    put(
        out,
        "Function",
        [result, id, function.hints, module.declare(module.declarations, "TypeFunction", [result, *params])],
    )
    module.describe(id, function.name, function.qualifiers)
    for param, type in zip(function.params, params, strict=True):
        module.ids[param] = module.new_id()
        put(out, "FunctionParameter", [type, module.ids[param]])
        module.describe(module.ids[param], param.name, param.qualifiers)
    code = Code(module, debug)
    code.start(Block(module.new_id()))
    for variable in function.locals:
        module.declare_variable(code.block.words, variable)
    _Flattener(code).region(function.body)
    for block in code.blocks:
        put(out, "Label", [block.id])
        out += block.phis
        out += block.words
    put(out, "FunctionEnd", [])


class _Flattener:
    def __init__(self, code: Code) -> None:
        self.code = code
        self.module = code.module
        self.label_ids: dict[Label, int] = {}
        self.edges: dict[Label, list[tuple[int, list[int]]]] = {}  # each predecessor, and its value for each phi
        self.plain: Block | None = None  # the latest block that stands for no label
        self.loops: list[tuple[Loop, Block]] = []  # those around here, with their headers
        self.continue_places: dict[Loop, int] = {}  # where in its header's words each names its continue target
        self.open_loop: Loop | None = None  # the loop whose header is the current block

    def label(self, label: Label) -> int:
        return self.label_ids.get(label) or self.label_ids.setdefault(label, self.module.new_id())

    def edge(self, target: Label | None, values: list[int]) -> int:
        """Notes that the current block is about to branch to a label, and returns the label's id."""
        assert target is not None
        self.edges.setdefault(target, []).append((self.code.block.id, values))
        return self.label(target)

    def take(self, jump: Jump) -> int:
        return self.edge(jump.target, self.code.ids(jump.srcs))

    def enter_from_above(self, region: Region) -> int:
        return self.edge(region, self.code.ids([phi.srcs[0] for phi in region.phis]))

    def branch(self, name: str, operands: list[int]) -> None:
        loop, self.open_loop = self.open_loop, None
        if loop is not None:
            self.continue_places[loop] = len(self.code.block.words) + 2
            self.code.put("LoopMerge", [self.label(loop.merge), self.label(loop.continue_list), *(loop.indices or [0])])
        self.code.put(name, operands)

    def leave_header(self) -> None:
        """A loop header has to end in a plain branch, so anything else needs a block of its own."""
        if self.open_loop is not None:
            following = Block(self.module.new_id())
            self.branch("Branch", [following.id])
            self.code.start(following)
            self.plain = following

    def continues_here(self, jump: Instr) -> Loop | None:
        """If this is a loop's only continue, makes the current block its continue target, which saves a block."""
        if not self.loops or jump is not self.loops[-1][0].body.jump or jump.op is not structure.CONTINUE:
            return None
        (loop, header), block = self.loops[-1], self.code.block
        tail = loop.continue_list
        if loop.body.jump.target is not tail or tail in self.edges or block not in (header, self.plain):
            return None
        if block is not header:
            header.words[self.continue_places[loop]] = block.id
        self.label_ids[tail] = block.id
        self.module.ids.update(zip(tail.phis, self.code.ids(jump.srcs), strict=True))
        return loop

    def start(self, label: Label) -> None:
        """Starts the block of a label that no later branch goes to."""
        module, edges = self.module, self.edges.get(label, [])
        self.code.start(Block(self.label(label)))
        for i, phi in enumerate(label.phis):
            incoming = {values[i] for _, values in edges}
            if len(incoming) > 1:
                module.ids[phi] = module.new_id()
                self.write_phi(self.code.block, label, i)
            else:
                module.ids[phi] = incoming.pop() if incoming else module.value(module.shader.undef(phi.type))

    def write_phi(self, block: Block, label: Label, place: int) -> None:
        phi = label.phis[place]
        pairs = [id for parent, values in self.edges[label] for id in (values[place], parent)]
        put(block.phis, "Phi", [self.module.type(phi.type), self.module.ids[phi], *pairs])
        self.module.decorate_flags(self.module.ids[phi], phi.flags)

    def region(self, region: Region, loop: Loop | None = None) -> None:
        """`loop` is given if this is its continue list."""
        code, instrs = self.code, region.instrs
        mark = len(code.in_scope)
        for i, instr in enumerate(instrs):
            code.locate(instr.loc)
            if isinstance(instr, If):
                if self.conditional(instr, instrs[i + 1]):
                    break
            elif isinstance(instr, Loop):
                self.loop(instr)
            elif isinstance(instr, Switch):
                self.switch(instr)
            elif isinstance(instr, Jump):
                self.jump(instr, loop)
            elif instr.op is intrinsics.TERMINATE:
                self.leave_header()
                write_instr(code, instr)
                break
            else:
                write_instr(code, instr)
        while len(code.in_scope) > mark:
            code.in_scope.popitem()

    def jump(self, jump: Jump, loop: Loop | None) -> None:
        joined = self.continues_here(jump) if self.open_loop is None else None
        if joined is not None:
            self.region(joined.continue_list, joined)
        elif jump.target is not None:
            self.branch("Branch", [self.take(jump)])
        elif loop is not None:  # a loop needs its back edge even if nothing gets that far
            self.branch("Branch", [self.edge(loop.body, self.code.ids(list(loop.body.phis)))])
        else:
            self.leave_header()
            name = "Unreachable" if jump.op is structure.UNREACHABLE else "ReturnValue" if jump.srcs else "Return"
            self.code.put(name, self.code.ids(jump.srcs))

    def conditional(self, node: If, following: Instr) -> bool:
        """Returns whether it has also written the instruction that follows."""
        code = self.code
        jumps = [region.jump if len(region.instrs) == 1 and region.jump.target else None for region in node.regions]
        away = [jump for jump in jumps if jump is not None and jump.target is not node.merge]
        if all(jumps) and len(away) == 1 and not node.merge.phis and not node.indices:
            # Only a conditional jump, which needs no merge.
            taken, rest = self.take(away[0]), Block(self.module.new_id())
            is_last = isinstance(following, Jump) and following.target not in (None, away[0].target)
            other = self.take_last(following, away[0]) if is_last and isinstance(following, Jump) else rest.id
            targets = [taken, other] if away[0] is jumps[0] else [other, taken]
            self.branch("BranchConditional", [code.id(node.srcs[0]), *targets])
            if not is_last:
                code.start(rest)
                self.plain = rest
            return is_last

        self.leave_header()
        skipped = next((jump for jump in reversed(jumps) if jump is not None and jump.target is node.merge), None)
        targets = [self.take(region.jump) if region.jump is skipped else self.label(region) for region in node.regions]
        self.select(node, "BranchConditional", targets)
        for region in node.regions:
            if region.jump is not skipped:
                self.start(region)
                self.region(region)
        self.start(node.merge)
        return False

    def take_last(self, jump: Jump, other: Jump) -> int:
        """One side of a conditional branch, which as in a do-while may go straight back to the top of its loop."""
        tail = jump.target
        is_empty = jump.op is structure.CONTINUE and isinstance(tail, Region) and tail.instrs[0].op is structure.REPEAT
        joined = self.continues_here(jump) if is_empty and other.target is self.loops[-1][0].merge else None
        return self.take(jump if joined is None else joined.continue_list.jump)

    def select(self, node: Construct, name: str, operands: list[int]) -> None:
        selector = self.code.id(node.srcs[0])
        self.code.put("SelectionMerge", [self.label(node.merge), *(node.indices or [0])])
        self.code.put(name, [selector, *operands])

    def switch(self, node: Switch) -> None:
        self.leave_header()
        regions = node.regions
        # One case that only breaks can go straight to the merge. Two would be the same edge, with different values.
        skipped = next(
            (
                region
                for i, region in enumerate(regions)
                if len(region.instrs) == 1
                and region.jump.target is node.merge
                and not region.phis
                and not (i and regions[i - 1].jump.target is region)
            ),
            None,
        )
        targets = [self.take(region.jump) if region is skipped else self.enter_from_above(region) for region in regions]
        operands = [targets[node.default]]
        for target, values in zip(targets, node.cases, strict=True):
            for value in values:
                operands += [*literal_words(node.srcs[0].type, value), target]
        self.select(node, "Switch", operands)
        for region in regions:
            if region is not skipped:
                self.start(region)
                self.region(region)
        self.start(node.merge)

    def loop(self, loop: Loop) -> None:
        code, body = self.code, loop.body
        self.branch("Branch", [self.enter_from_above(body)])
        header = Block(self.label(body))
        code.start(header)
        for phi in body.phis:
            self.module.ids[phi] = self.module.new_id()
        self.open_loop = loop
        self.loops.append((loop, header))
        self.region(body)
        self.loops.pop()
        if len(self.edges[body]) == 1:  # no back edge yet
            self.start(loop.continue_list)
            self.region(loop.continue_list, loop)
        for place in range(len(body.phis)):
            self.write_phi(header, body, place)
        self.start(loop.merge)

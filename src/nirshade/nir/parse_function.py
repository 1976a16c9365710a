"""Reads the body of one function in NIR text."""

from __future__ import annotations

from nirshade import limits
from nirshade.nir import structure, types
from nirshade.nir.ir import Construct, Function, If, Instr, Jump, Label, Location, Loop, Phi, Region, Switch, Value
from nirshade.nir.op import OPS
from nirshade.nir.parse_terms import TermParser
from nirshade.nir.printer import natural_target
from nirshade.nir.types import Type


class FunctionParser:
    """The text lists a phi's values by the block that they come from, and in memory the jumps carry them.

    A block may come later in the text, so the values are handed over at the end.
    """

    def __init__(self, terms: TermParser, function: Function) -> None:
        self.terms = terms
        self.tokens = terms.tokens
        self.function = function
        self.values: dict[str, Value] = {}
        self.path: list[Construct] = []
        self.loc: Location | None = None
        self.block = ""
        self.block_ends: dict[str, Instr] = {}  # the jump or construct that ends each block
        self.phis: list[tuple[Label, Phi, list[tuple[str, str | Value]]]] = []

    def parse(self) -> None:
        tokens = self.tokens
        if self.function.body.instrs:
            raise tokens.error("this function already has a body")
        tokens.expect("{")
        tokens.need_line()
        while tokens.accept("decl_var"):
            self.function.locals.append(self.terms.variable())
            tokens.need_line()
        self.region(self.function.body)
        tokens.expect("}")
        for label, phi, incoming in self.phis:
            self.connect(label, phi, incoming)

    def connect(self, label: Label, phi: Phi, incoming: list[tuple[str, str | Value]]) -> None:
        line = self.terms.lines[phi]
        for block, source in incoming:
            end = self.block_ends.get(block)
            value = self.values.get(source) if isinstance(source, str) else source
            if value is None:
                raise self.tokens.error(f"unknown value '{source}'", line)
            if isinstance(end, Jump) and end.target is label and len(end.srcs) == label.phis.index(phi):
                end.srcs.append(value)
            elif isinstance(end, Construct) and label in end.regions:
                phi.srcs.append(value)
            else:
                raise self.tokens.error(f"block {block} does not lead here, or another phi has no value for it", line)

    def source(self) -> Value:
        return self.terms.find(self.values, "value") if self.tokens.peek().startswith("%") else self.terms.inline()

    def region(self, region: Region) -> None:
        tokens = self.tokens
        label: Label | None = region if self.path else None
        self.block = ""
        while tokens.peek() != "}" and tokens.peek() != "case":
            if region.instrs and isinstance(region.instrs[-1], Jump):
                raise tokens.expected("'}' after a jump", tokens.take())
            word = tokens.peek()
            if tokens.accept("block"):
                self.block = tokens.identifier()
                tokens.expect(":")
            elif tokens.accept("line"):
                self.loc = (
                    None if tokens.accept("none") else Location(tokens.string(), tokens.integer(), tokens.integer())
                )
            elif word in ("if", "loop", "switch"):
                label = self.construct(region).merge
            elif word in ("break", "continue", "fallthrough", "return", "unreachable"):
                self.add(region, self.jump())
            elif not self.definition(region, label):
                label = None
            tokens.need_line()
        if not region.instrs or not isinstance(region.instrs[-1], Jump):
            self.add(region, self.natural_jump(region))

    def add(self, region: Region, instr: Instr) -> None:
        instr.loc = self.loc
        region.instrs.append(instr)
        self.terms.lines[instr] = self.tokens.line
        if isinstance(instr, (Jump, Construct)) and self.block:
            self.block_ends[self.block] = instr
            self.block = ""

    def definition(self, region: Region, label: Label | None) -> bool:
        """Reads an instruction, and says whether a phi could still follow it."""
        tokens, terms = self.tokens, self.terms
        if tokens.peek().startswith("@") or tokens.peek() in ("call", "foreign"):
            self.add(region, terms.operation(types.VOID, self.source))
            return False
        type, name = terms.type(), tokens.take()
        if not name.startswith("%") or name in self.values:
            raise tokens.expected("a new value, such as %1", name)
        tokens.expect("=")
        value = self.phi(type, label) if tokens.accept("phi") else self.outside_value(type)
        if value is None:
            instr = self.values[name] = terms.operation(type, self.source)
            self.add(region, instr)
            return False
        if value.type is not type:
            raise tokens.error(f"this is {value.type}, not {type}")
        self.values[name] = value
        return True

    def outside_value(self, type: Type) -> Value | None:
        tokens = self.tokens
        if tokens.accept("load_const"):
            if type.components != 1 and tokens.words[tokens.at + 1 : tokens.at + 3] != ["zero", ")"]:
                return self.terms.literal(type)
            tokens.expect("(")
            constant = self.terms.literal(type)
            tokens.expect(")")
            return constant
        if tokens.accept("deref_var"):
            tokens.expect("&")
            return self.terms.find(self.terms.variables, "variable")
        if tokens.accept("load_param"):
            return self.function.params[tokens.integer(0, len(self.function.params) - 1)]
        return self.terms.shader.undef(type) if tokens.accept("undefined") else None

    def phi(self, type: Type, label: Label | None) -> Phi:
        tokens = self.tokens
        if label is None:
            raise tokens.error("a phi must come first in a construct's region, or first after a construct")
        incoming: list[tuple[str, str | Value]] = []
        while tokens.peek() not in ("", "!"):
            block = tokens.identifier()
            tokens.expect(":")
            incoming.append((block, tokens.take() if tokens.peek().startswith("%") else self.terms.inline()))
            tokens.accept(",")
        phi = Phi(type, None, self.terms.flags())
        label.phis.append(phi)
        self.phis.append((label, phi, incoming))
        self.terms.lines[phi] = tokens.line
        return phi

    def construct(self, parent: Region) -> Construct:
        tokens = self.tokens
        keyword = tokens.take()
        if len(self.path) >= limits.NESTING:
            raise tokens.error(f"control flow nests deeper than the limit of {limits.NESTING}")
        node = Loop() if keyword == "loop" else If(self.source()) if keyword == "if" else Switch(self.source(), [], -1)
        node.indices = self.terms.indices(node.op)
        self.add(parent, node)
        tokens.expect("{")
        tokens.need_line()
        self.path.append(node)
        if isinstance(node, Switch):
            self.cases(node)
        else:
            self.region(node.regions[0])
            tokens.expect("}")
            if tokens.accept("else" if isinstance(node, If) else "continue"):
                tokens.expect("{")
                tokens.need_line()
                self.region(node.regions[1])
                tokens.expect("}")
            else:
                self.add(node.regions[1], self.natural_jump(node.regions[1]))
        self.path.pop()
        return node

    def cases(self, switch: Switch) -> None:
        tokens = self.tokens
        while not tokens.accept("}"):
            tokens.expect("case")
            values = []
            while not tokens.accept(":"):
                if tokens.accept("default"):
                    switch.default = len(switch.cases)
                else:
                    values.append(tokens.integer(0, (1 << switch.srcs[0].type.bit_size) - 1))
            region = Region()
            if switch.regions and switch.regions[-1].jump.op is structure.FALLTHROUGH:
                switch.regions[-1].jump.target = region
            switch.cases.append(values)
            switch.regions.append(region)
            tokens.need_line()
            self.region(region)

    def jump(self) -> Jump:
        tokens = self.tokens
        op = OPS[tokens.take()]
        if op is not structure.BREAK and op is not structure.CONTINUE:
            return Jump(op, None, [self.source()] if tokens.peek() else [])
        outer = [
            node for node in self.path if isinstance(node, Loop) or (op is structure.BREAK and isinstance(node, Switch))
        ]
        if not outer:
            raise tokens.error(f"there is nothing to {op} here")
        node = outer[-tokens.integer(1, len(outer)) if tokens.peek() else -1]
        return Jump(op, node.merge if op is structure.BREAK else node.regions[1], [])

    def natural_jump(self, region: Region) -> Jump:
        if not self.path:
            return Jump(structure.RETURN, None, [])
        node = self.path[-1]
        target = natural_target(node, region)
        if target is None:
            raise self.tokens.error("a case must end in a jump, such as break or fallthrough")
        op = (
            structure.BREAK
            if isinstance(node, If)
            else structure.CONTINUE
            if region is node.regions[0]
            else structure.REPEAT
        )
        return Jump(op, target, [])

"""What each statement reads and writes, and the checks and analyses that follow values through a function."""

from __future__ import annotations

from nirshade.glsl import ir
from nirshade.glsl.log import Log, note


def written(node: ir.Node) -> list[ir.Rvalue]:
    if isinstance(node, ir.Assign):
        return [node.lhs]
    if not isinstance(node, ir.Call):
        return []
    pairs = zip(node.callee.params, node.arguments, strict=True)
    places = [argument for param, argument in pairs if param.mode in ("out", "inout")]
    return places if node.result is None else [*places, node.result]


def read(node: ir.Node) -> list[ir.Rvalue]:
    """Of a place that is only written, that is its indices."""
    unread: list[ir.Rvalue] = written(node)
    if isinstance(node, ir.Call):
        both = [arg for param, arg in zip(node.callee.params, node.arguments, strict=True) if param.mode == "inout"]
        unread = [place for place in unread if place not in both]
    found = [node.rhs] if isinstance(node, ir.Assign) else [v for v in node.operands() if v not in unread]
    for place in unread:
        while isinstance(place, ir.Selection):
            found += place.operands()[1:]
            place = place.base
        found += place.operands()  # the reference that it is reached through
    return found


def _variables(places: list[ir.Rvalue]) -> list[ir.Variable]:
    return [variable for place in places if (variable := ir.root(place)) is not None]


def check_writeonly(body: list[ir.Node], log: Log) -> None:
    """As in glslang, the target of a compound assignment may be writeonly. It is one node in both its places."""
    nodes = ir.statements(body)
    targets = {node.lhs for node in nodes if isinstance(node, ir.Assign)}
    calls = [node for node in nodes if isinstance(node, ir.Call) and node.callee.is_builtin]
    targets |= {array for call in calls if call.callee.name == "coopMatStore" for array in call.arguments[1:2]}
    pending = [value for node in nodes for value in read(node)]
    while pending:
        value = pending.pop()
        if value in targets:
            continue
        if isinstance(value, ir.RecordRef) and "writeonly" in value.field.qualifiers:
            log.error(value.loc, f"'{value.field.name}' is writeonly, so it cannot be read")
        elif not isinstance(value, ir.Expression) or value.op != "unsized_array_length":
            pending += value.operands()


def is_precise(place: ir.Rvalue) -> bool:
    while isinstance(place, ir.Selection):
        if isinstance(place, ir.RecordRef) and "precise" in place.field.qualifiers:
            return True
        place = place.base
    return isinstance(place, ir.VarRef) and "precise" in place.variable.qualifiers


def precise_statements(signature: ir.Signature) -> set[ir.Node]:
    """Those whose values reach something that is `precise`."""
    writers: dict[ir.Variable, list[ir.Node]] = {}
    pending: list[ir.Node] = []
    for node in ir.statements(signature.body or []):
        places = written(node)
        for variable in [node] if isinstance(node, ir.Variable) else _variables(places):
            if variable.mode != "shader_storage":
                writers.setdefault(variable, []).append(node)
        if any([is_precise(place) for place in places]) or (
            isinstance(node, ir.Jump) and "precise" in signature.qualifiers
        ):
            pending.append(node)
    found = set(pending)
    while pending:
        for reference in [ref for value in read(pending.pop()) for ref in ir.references(value)]:
            new = [node for node in writers.pop(reference.variable, []) if node not in found]
            found.update(new)
            pending += new
    return found


class UninitializedReads:
    """Warns where a local variable is read and no part of it can have been written on any path to there."""

    def __init__(self, log: Log) -> None:
        self.log = log
        self.unwritten: set[ir.Variable] = set()
        self.later: set[ir.Variable] = set()  # written further on in a loop, so only its first turn is certain
        self.is_first_turn = True
        self.reported: set[ir.Variable] = set()

    def check(self, signature: ir.Signature) -> None:
        self.unwritten = {param for param in signature.params if param.mode == "out"}
        self._body(signature.body or [])

    def _body(self, body: list[ir.Node]) -> list[ir.Variable]:
        """Gives the variables that it was the first to write."""
        first: list[ir.Variable] = []
        for node in body:
            for reference in [ref for value in read(node) for ref in ir.references(value)]:
                self._read(reference)
            if isinstance(node, ir.Variable) and node.mode == "auto" and not (node.initializer or node.type.is_opaque):
                self.unwritten.add(node)
            writes = self._construct(node) if node.bodies() else _variables(written(node))
            first += [variable for variable in writes if variable in self.unwritten]
            self.unwritten.difference_update(writes)
            if isinstance(node, ir.Jump) and node.kind != "demote":
                break
        return first

    def _construct(self, node: ir.Node) -> list[ir.Variable]:
        if isinstance(node, ir.Loop):
            inner = ir.statements(node.body + node.step)
            added = {variable for statement in inner for variable in _variables(written(statement))} - self.later
            was_first_turn = self.is_first_turn
            self.later |= added
            self.is_first_turn &= not any([isinstance(s, ir.Jump) and s.kind == "continue" for s in inner])
            self._body(node.body + node.step)
            self.later -= added
            self.is_first_turn = was_first_turn
            return [variable for statement in inner for variable in _variables(written(statement))]
        was_first_turn, self.is_first_turn = self.is_first_turn, not self.later
        writes: list[ir.Variable] = []
        for body in node.bodies():
            own = self._body(body)
            writes += own
            self.unwritten.update(own if isinstance(node, ir.If) else [])
        self.unwritten.update(writes)
        self.is_first_turn = was_first_turn
        return writes

    def _read(self, reference: ir.VarRef) -> None:
        variable = reference.variable
        is_certain = variable in self.unwritten and (self.is_first_turn or variable not in self.later)
        if is_certain and variable not in self.reported:
            self.reported.add(variable)
            message = f"'{variable.name}' is read before it is given a value"
            self.log.warn(reference.loc, message, note(variable.loc, "it is declared here"))

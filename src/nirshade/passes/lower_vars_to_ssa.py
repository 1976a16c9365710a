"""Turns local variables into values and phis, where every access names the part that it means.

The sweep keeps each variable's current value. A label gets a phi for each variable that its construct stores to and
that arrives with different values; opt_dce removes those that nothing reads.
"""

from __future__ import annotations

from collections.abc import Callable

from nirshade.hints import Final
from nirshade.nir import structure
from nirshade.nir.builder import Builder
from nirshade.nir.intrinsics import LOAD_DEREF, STORE_DEREF
from nirshade.nir.ir import (
    MEDIUMP,
    VOLATILE,
    Construct,
    Function,
    Instr,
    Jump,
    Label,
    Loop,
    Phi,
    Region,
    Shader,
    Value,
    Variable,
    deref_index,
    deref_path,
    deref_root,
)
from nirshade.nir.op import OPS
from nirshade.nir.walk import Sweep, labels, with_phis

_MAX_ELEMENTS: Final = 64  # of an array that is stored to in parts; as a value, each such store would copy it


def lower_vars_to_ssa(shader: Shader, builder: Callable[[Shader], Builder] = Builder) -> bool:
    return any([promote(builder(shader), function, promotable(function)) for function in shader.functions])


def promotable(function: Function) -> set[Value]:
    found: set[Value] = set(function.locals)
    for instr in with_phis(function.body) if found else []:
        op = instr.op
        for i, src in enumerate(instr.srcs):
            if src.type.depth and deref_root(src) in found:
                if op is structure.DEREF_STRUCT or op is LOAD_DEREF or op is STORE_DEREF:
                    is_plain = not instr.flags & VOLATILE
                elif op is structure.DEREF_ARRAY:
                    parent = src.pointee
                    is_plain = parent.components > 0 or (deref_index(instr) >= 0 and parent.count <= _MAX_ELEMENTS)
                else:
                    is_plain = False
                if i or not is_plain:
                    found.discard(deref_root(src))
    return found


def promote(b: Builder, function: Function, variables: set[Value]) -> bool:
    if variables:
        _Promote(b, function, variables).run(function)
        function.locals = [variable for variable in function.locals if variable not in variables]
    return bool(variables)


class _Promote(Sweep):
    def __init__(self, b: Builder, function: Function, variables: set[Value]) -> None:
        super().__init__(b)
        self.current: dict[Value, Value] = {
            variable: variable.initializer or b.shader.undef(variable.pointee)
            for variable in function.locals
            if variable in variables
        }
        self.stored: dict[Label, list[Value]] = {}  # by each label of a construct, the variables stored within it
        self.arrivals: dict[Label, list[tuple[Jump, list[Value]]]] = {}
        self.find_stores(function.body)

    def find_stores(self, region: Region) -> dict[Value, None]:
        found: dict[Value, None] = {}
        for instr in region.instrs:
            if instr.op is STORE_DEREF:
                root = deref_root(instr.srcs[0])
                if root in self.current:
                    found[root] = None
            elif isinstance(instr, Construct):
                inside: dict[Value, None] = {}
                for inner in instr.regions:
                    inside.update(self.find_stores(inner))
                variables = list(inside)
                for label in labels(instr):
                    self.stored[label] = variables
                found.update(inside)
        return found

    def visit(self, instr: Instr) -> None:
        op = instr.op
        if (op is LOAD_DEREF or op is STORE_DEREF or op.kind == "deref") and deref_root(instr.srcs[0]) in self.current:
            if op is LOAD_DEREF:
                self.replace(instr, self.load(instr.srcs[0]))
            elif op is STORE_DEREF:
                self.store(instr.srcs[0], instr.srcs[1])
        else:
            super().visit(instr)

    def load(self, pointer: Value) -> Value:
        root, derefs = deref_path(pointer)
        path = [deref_index(deref) for deref in derefs]
        if path and path[-1] < 0:
            vector = self.b.extract(self.current[root], *path[:-1])
            return self.b.emit(OPS["vector_extract"], pointer.pointee, [vector, derefs[-1].srcs[1]])
        return self.b.extract(self.current[root], *path)

    def store(self, pointer: Value, value: Value) -> None:
        root, derefs = deref_path(pointer)
        path = [deref_index(deref) for deref in derefs]
        if path and path[-1] < 0:
            vector = self.load(derefs[-1].srcs[0])
            value = self.b.emit(OPS["vector_insert"], vector.type, [vector, value, derefs[-1].srcs[1]])
            path.pop()
        if path:
            value = self.b.emit(structure.INSERT, root.pointee, [self.current[root], value], tuple(path))
        self.current[root] = value

    def visit_jump(self, jump: Jump) -> None:
        if jump.target is not None:
            values = [self.current[variable] for variable in self.stored[jump.target]]
            self.arrivals.setdefault(jump.target, []).append((jump, values))
        super().visit_jump(jump)

    def visit_construct(self, construct: Construct) -> None:
        self.b.region.instrs.append(construct)
        before = [self.current[variable] for variable in self.stored[construct.merge]]
        if isinstance(construct, Loop):
            variables = self.stored[construct.body]
            header: list[Value] = [
                self.add_phi(construct.body, variable, value) for variable, value in zip(variables, before, strict=True)
            ]
            self.visit_region(construct.body)
            self.join(construct.continue_list, header, False)
            self.visit_region(construct.continue_list)
            for jump, values in self.arrivals.get(construct.body, []):
                jump.srcs += values
        else:
            for region in construct.regions:
                self.join(region, before, True)
                self.visit_region(region)
        self.join(construct.merge, before, False)

    def join(self, label: Label, visible: list[Value], is_entered: bool) -> None:
        """Sets the current values at a label, given those that are visible there without a phi."""
        arrivals = self.arrivals.get(label, [])
        for i, variable in enumerate(self.stored[label]):
            self.current[variable] = visible[i]
            if any(values[i] is not visible[i] for _, values in arrivals):
                self.add_phi(label, variable, visible[i] if is_entered else None)
                for jump, values in arrivals:
                    jump.srcs.append(values[i])

    def add_phi(self, label: Label, variable: Value, initial: Value | None) -> Phi:
        assert isinstance(variable, Variable)
        phi = self.current[variable] = Phi(variable.pointee, initial, MEDIUMP * ("mediump" in variable.qualifiers))
        label.phis.append(phi)
        return phi

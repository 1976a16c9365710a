"""Replaces a load by what was last stored or loaded there, and drops a store of what is there already.

What is known is scoped like the values themselves, and stamped with the time. Writes go into a log, and a fact holds
if nothing logged since may alias it. So no state is copied or merged at a construct, and the sweep stays linear.
"""

from __future__ import annotations

from nirshade.hints import Final
from nirshade.nir import structure, types
from nirshade.nir.intrinsics import LOAD_DEREF, STORE_DEREF
from nirshade.nir.ir import (
    Constant,
    Construct,
    Function,
    Instr,
    Loop,
    Region,
    Shader,
    Value,
    deref_index,
    deref_path,
    made_by,
)
from nirshade.nir.walk import instructions
from nirshade.passes.aliasing import Path, Place, Places, has_effect, locals_given, may_alias
from nirshade.passes.opt_constant_folding import is_storage_only
from nirshade.passes.opt_cse import can_reorder
from nirshade.passes.simplify import Resimplify

_MAX_WRITES: Final = 64  # that a fact is checked against before it is given up


def opt_copy_prop_vars(shader: Shader) -> bool:
    return any([_Forward(shader).run(function) for function in shader.functions])


class _Forward(Resimplify):
    def __init__(self, shader: Shader) -> None:
        super().__init__(shader)
        self.places = Places()
        self.time = 0
        self.facts: dict[tuple[Value, Path], tuple[Value, int]] = {}
        self.undo: list[tuple[tuple[Value, Path], tuple[Value, int] | None]] = []
        self.log: dict[object, list[tuple[Place | None, int]]] = {}  # by group; None is a write to all of it
        self.all_lost = 0  # when something last may have written any variable at all

    def run(self, function: Function) -> bool:
        for variable in function.locals:
            place = self.places.of_pointer(variable)
            if place is not None and variable.initializer is not None:
                self.learn(place, variable.initializer)
        return super().run(function)

    def visit_region(self, region: Region) -> None:
        mark = len(self.undo)
        super().visit_region(region)
        while len(self.undo) > mark:
            key, fact = self.undo.pop()
            if fact is None:
                del self.facts[key]
            else:
                self.facts[key] = fact

    def visit_construct(self, construct: Construct) -> None:
        if isinstance(construct, Loop) and self.facts:  # its writes come before all of its trips but the first
            places = Places()  # of pointers whose sources are yet to be updated
            for region in construct.regions:
                for instr in instructions(region):
                    if has_effect(instr):
                        self.note_writes(instr, places.of_access(instr))
        super().visit_construct(construct)

    def learn(self, place: Place, value: Value) -> None:
        self.time += 1
        self.undo.append((place.key, self.facts.get(place.key)))
        self.facts[place.key] = (value, self.time)

    def note_writes(self, instr: Instr, place: Place | None) -> None:
        self.time += 1
        if place is not None:
            self.log.setdefault(place.group, []).append((place, self.time))
            return
        given = locals_given(instr)
        if given is None:
            self.all_lost = self.time
        for group in [None, *(given or [])]:
            self.log[group] = [(None, self.time)]

    def recall(self, place: Place, steps: int) -> Value | None:
        """The value of what the first steps of the path lead to, if the place itself has not been written since."""
        fact = self.facts.get((place.root, place.path[:steps]))
        if fact is None or fact[1] < self.all_lost:
            return None
        writes = self.log.get(place.group, [])
        for age in range(len(writes)):
            written, time = writes[-1 - age]
            if time < fact[1]:
                break
            if written is None or age == _MAX_WRITES or may_alias(written, place):
                return None
        return fact[0]

    def visit(self, instr: Instr) -> None:
        place = self.places.of_access(instr)
        if place is None:
            if has_effect(instr) or (instr.op is LOAD_DEREF and not instr.srcs[0].mode.read_only):
                self.note_writes(instr, None)
            super().visit(instr)
        elif instr.op is STORE_DEREF:
            if self.recall(place, len(place.path)) is instr.srcs[1]:
                self.progress = True
                return
            self.note_writes(instr, place)
            self.learn(place, instr.srcs[1])
            self.b.region.instrs.append(instr)
        else:
            value = self.forward(instr, place)
            if value is None:
                self.learn(place, instr)
                self.b.region.instrs.append(instr)
            else:
                self.replace(instr, value)

    def forward(self, load: Instr, place: Place) -> Value | None:
        derefs = deref_path(load.srcs[0])[1]
        for steps in range(len(derefs), -1, -1):
            value = self.recall(place, steps)
            if value is not None and (steps == len(derefs) or not is_storage_only(self.b.shader, load.type)):
                return self.part(value, derefs[steps:])
        return None

    def part(self, value: Value, derefs: list[Instr]) -> Value | None:
        for deref in derefs:
            copy = made_by(value, structure.COPY_LOGICAL)
            if copy is not None and not derefs[-1].pointee.depth:  # what is wanted has no layout to differ in
                value = copy.srcs[0]
            load, listed = made_by(value, LOAD_DEREF), made_by(value, structure.COMPOSITE)
            if deref_index(deref) >= 0:
                value = self.b.extract(value, deref_index(deref))
            elif load is not None and can_reorder(load) and load.type.depth:
                value = self.b.load(self.b.deref_array(load.srcs[0], deref.srcs[1]), load.flags)
            elif listed and len(listed.srcs) > 1 and not types.has_spec_length(value.type) and _are_copies(listed.srcs):
                value = self.element(listed.srcs, deref.srcs[1])
            else:
                return None
        return value

    def element(self, copies: list[Value], index: Value) -> Value:
        """Builds what `_are_copies` found, with the index in place of each copy's number."""
        first = copies[0]
        if len(set(copies)) == 1:
            return first
        if not isinstance(first, Instr):
            return index
        srcs = [self.element(_sources(copies, i), index) for i in range(len(first.srcs))]
        return self.b.emit(first.op, first.type, srcs, first.indices, first.flags)


def _sources(instrs: list[Value], place: int) -> list[Value]:
    return [instr.srcs[place] for instr in instrs if isinstance(instr, Instr)]


def _are_copies(values: list[Value], depth: int = 8) -> bool:
    """Whether value k is the same load from element k of constant memory for each k, or is put together from such.

    That is how DXC and Slang hand a patch to a tessellation shader.
    """
    first = values[0]
    if len(set(values)) == 1:
        return True
    if not isinstance(first, Instr) or not depth:
        return False
    is_move = first.op.kind == "deref" or first.op is structure.COMPOSITE or first.op is LOAD_DEREF
    shape = (first.op, first.type, first.indices, first.flags)
    if not is_move or not can_reorder(first):
        return False
    if not all([isinstance(one, Instr) and (one.op, one.type, one.indices, one.flags) == shape for one in values]):
        return False
    if first.op is structure.DEREF_ARRAY and len(set(_sources(values, 0))) == 1:
        numbers = [index.bits if isinstance(index, Constant) else -1 for index in _sources(values, 1)]
        return numbers == list(range(len(values))) and not first.srcs[0].pointee.is_opaque and _is_varying(first)
    return all([_are_copies(_sources(values, i), depth - 1) for i in range(len(first.srcs))])


def _is_varying(deref: Instr) -> bool:
    """An array of blocks may need a uniform index, where the copy of it did not."""
    return deref.mode.storage_class == "Input" or isinstance(deref.srcs[0], Instr)

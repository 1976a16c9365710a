"""Inlines every call, and notes for each instruction the line and the calls that it stands for.

The instruments then see one function, in which a call stack is a constant and every pointer leads to a variable.
"""

from __future__ import annotations

import functools
import re
from collections import Counter

from nirshade.cpu.lower_large_arrays import lower_large_arrays
from nirshade.debug.findings import Place
from nirshade.debug.words import is_small
from nirshade.glsl.tokens import Token
from nirshade.nir import intrinsics, modes, structure, types
from nirshade.nir.ir import (
    Call,
    Construct,
    Function,
    Instr,
    Jump,
    Location,
    Param,
    Region,
    Shader,
    Undef,
    Value,
    Variable,
)
from nirshade.nir.op import Op
from nirshade.nir.walk import call_order, instructions, with_phis
from nirshade.passes.inline_functions import inline_functions
from nirshade.passes.lower_returns import lower_returns
from nirshade.passes.lower_variable_initializers import lower_variable_initializers

# These mark the calls while they are inlined, and then become movs that nothing uses.
_ENTER, _LEAVE, _RESULT = (Op("alu", name, "*", 0, "", None) for name in ("enter", "leave", "result"))


def function_name(function: Function) -> str:
    """Without the types that glslang appends."""
    return function.name.partition("(")[0]


def is_hidden(variable: Value) -> bool:
    """Whether it is one that debug/ has added."""
    return isinstance(variable, Variable) and "instrument" in variable.qualifiers


def is_declaration(instr: Instr) -> bool:
    """Whether it starts the life of a variable, by storing an undef to all of it."""
    is_store = instr.op is intrinsics.STORE_DEREF
    return is_store and isinstance(instr.srcs[0], Variable) and isinstance(instr.srcs[1], Undef)


def regions(region: Region) -> list[Region]:
    """Itself and all within it."""
    return [region, *[inner for node in instructions(region) if isinstance(node, Construct) for inner in node.regions]]


def drop_borrowed_lines(shader: Shader) -> None:
    """A jump that stands for no statement has whatever location was current, which may be on the path not taken."""
    instrs = [instr for function in shader.functions for instr in instructions(function.body)]
    users = Counter(instr.loc for instr in instrs)
    for instr in instrs:
        if isinstance(instr, Jump) and instr.op is not structure.RETURN and users[instr.loc] > 1:
            instr.loc = None


class Flattened:
    """`places` has every instruction of the shader's own, and `results` those that stand for a returned value."""

    def __init__(self, shader: Shader, file: str) -> None:
        self.shader = shader
        self.file = file
        self.places: dict[Instr, Place] = {}
        self.results: set[Instr] = set()
        self.function = shader.entry_points[0].function
        functions = call_order([self.function])
        for function in functions:
            self._mark(function, functions)
        private = [variable for variable in shader.variables if variable.mode is modes.SHADER_TEMP]
        self._declare(self.function, private)
        inline_functions(shader, always=True)
        lower_returns(shader)
        self._split_copies()
        self._locate(functions)

    def _declare(self, function: Function, variables: list[Variable]) -> None:
        """Not the copy of a large parameter, whose store has to follow the caller's load to become a loop."""
        stores = [instr for instr in instructions(function.body) if instr.op is intrinsics.STORE_DEREF]
        copies = [store for store in stores if isinstance(store.srcs[1], Param) and not is_small(store.srcs[1].type)]
        declared = {store.srcs[0] for store in [*filter(is_declaration, stores), *copies]}
        function.body.instrs[:0] = [
            Instr(intrinsics.STORE_DEREF, types.VOID, [variable, self.shader.undef(variable.pointee)])
            for variable in variables
            if variable.initializer is None and variable not in declared
        ]

    def _mark(self, function: Function, functions: list[Function]) -> None:
        self._declare(function, function.locals)
        for region in regions(function.body):
            old, region.instrs = region.instrs, []
            for instr in old:
                if isinstance(instr, Call):
                    number = self.shader.constant(types.UINT, functions.index(instr.callee))
                    enter = Instr(_ENTER, types.UINT, [number], (number.bits,), 0, instr.loc)
                    region.instrs += [enter, instr, Instr(_LEAVE, types.UINT, [number])]
                    for argument, param in zip(instr.srcs, instr.callee.params, strict=True):
                        if isinstance(argument, Variable) and argument.name == "param":  # as glslang calls them all
                            argument.name = param.name
                    continue
                if instr.op is structure.RETURN and instr.loc:
                    value = instr.srcs[0] if instr.srcs else self.shader.undef(types.UINT)
                    region.instrs.append(Instr(_RESULT, value.type, [value], (), 0, instr.loc))
                    instr.loc = None
                region.instrs.append(instr)

    def _split_copies(self) -> None:
        """A copy of a large array becomes a loop now, or it would be checked an element at a time in straight code."""
        lower_variable_initializers(self.shader)
        if lower_large_arrays(self.shader):
            used = {src for instr in with_phis(self.function.body) for src in instr.srcs}
            for region in regions(self.function.body):
                region.instrs = [one for one in region.instrs if one.op is not intrinsics.LOAD_DEREF or one in used]

    def _locate(self, functions: list[Function]) -> None:
        """A callee's code lies between its marks, in the order of the text."""
        frames: list[tuple[str, Place | None]] = [(function_name(self.function), None)]
        for instr in instructions(self.function.body):
            if instr.op is _LEAVE:
                frames.pop()
            place = self.places[instr] = self._place(instr.loc, *frames[-1])
            if instr.op is _ENTER:
                is_wrapper = not place.function and not place.line and not place.caller
                frames.append((function_name(functions[instr.indices[0]]), None if is_wrapper else place))
            elif instr.op is _RESULT and not isinstance(instr.srcs[0], Undef):
                self.results.add(instr)
            if instr.op in (_ENTER, _LEAVE, _RESULT):
                instr.op, instr.indices = structure.MOV, ()

    def _place(self, loc: Location | None, function: str, caller: Place | None) -> Place:
        if loc is None or not loc.line:
            return Place(self.file, None, None, function, caller, "")
        if isinstance(loc, Token):
            return Place(loc.file, loc.line, loc.column, function, caller, loc.source.text.rstrip())
        text = "".join(_lines(self.shader.sources.get(loc.file, ""))[loc.line - 1 : loc.line])
        return Place(loc.file, loc.line, loc.column or None, function, caller, text.rstrip())


@functools.lru_cache(16)
def _lines(source: str) -> list[str]:
    """glslang starts the text that it embeds with its options."""
    return re.sub(r"\A(// OpModuleProcessed .*\n)+#line 1\n", "", source).split("\n")

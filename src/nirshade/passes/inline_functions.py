"""Replaces calls by copies of their callees, and drops the functions that no entry point reaches any more."""

from __future__ import annotations

from typing import Final

from nirshade import limits
from nirshade.nir import intrinsics, modes, structure
from nirshade.nir.builder import Builder
from nirshade.nir.clone import Cloner
from nirshade.nir.ir import Call, Construct, Function, Instr, Loop, Region, Shader, Variable
from nirshade.nir.walk import Sweep, call_order, instructions
from nirshade.passes.lower_returns import lower_function_returns

DONT_INLINE: Final = 2  # in SPIR-V's function control


def inline_functions(shader: Shader, always: bool = False) -> bool:
    """A call stays if the result would pass the limits on size or nesting.

    Unless `always`, it also stays if the callee asks for that, or if SPIR-V could not express the result.
    """
    roots = [entry.function for entry in shader.entry_points]
    callees: dict[Function, _Callee] = {}
    progress = False
    for function in call_order(roots):
        progress |= _Inliner(shader, function, callees, always).run(function)
    reached = set(call_order(roots))
    progress |= len(reached) < len(shader.functions)
    shader.functions = [function for function in shader.functions if function in reached]
    return progress


def _depth(region: Region) -> int:
    inner = [_depth(part) for instr in region.instrs if isinstance(instr, Construct) for part in instr.regions]
    return 1 + max(inner) if inner else 0


class _Callee:
    def __init__(self, function: Function) -> None:
        instrs = instructions(function.body)
        self.size = len(instrs)
        self.depth = _depth(function.body) + 1
        self.may_stop = any(instr.op is intrinsics.TERMINATE or instr.op is structure.UNREACHABLE for instr in instrs)


class _Inliner(Sweep):
    def __init__(self, shader: Shader, function: Function, callees: dict[Function, _Callee], always: bool) -> None:
        super().__init__(Builder(shader))
        self.function = function
        self.callees = callees
        self.always = always
        self.added = 0
        self.depth = 0
        self.continue_lists = 0

    def visit_construct(self, construct: Construct) -> None:
        self.b.region.instrs.append(construct)
        self.depth += 1
        for region in construct.regions:
            is_continue_list = isinstance(construct, Loop) and region is construct.continue_list
            self.continue_lists += is_continue_list
            self.visit_region(region)
            self.continue_lists -= is_continue_list
        self.depth -= 1

    def visit(self, instr: Instr) -> None:
        if isinstance(instr, Call) and self.should_inline(instr.callee):
            self.inline(instr)
        else:
            self.b.insert(instr)

    def should_inline(self, function: Function) -> bool:
        if function not in self.callees:
            self.callees[function] = _Callee(function)
        callee = self.callees[function]
        if self.added + callee.size > limits.INLINED_INSTRUCTIONS or self.depth + callee.depth > limits.NESTING:
            return False
        # Every path through a continue construct has to reach its back edge.
        return self.always or not (function.hints & DONT_INLINE or (callee.may_stop and self.continue_lists))

    def inline(self, call: Call) -> None:
        b, callee = self.b, call.callee
        lower_function_returns(b.shader, callee)
        cloner = Cloner(b)
        cloner.values.update(zip(callee.params, call.srcs, strict=True))
        for local in callee.locals:
            copy = cloner.values[local] = Variable(local.name, modes.FUNCTION_TEMP, local.pointee, local.qualifiers)
            self.function.locals.append(copy)
            if local.initializer is not None:  # each call starts afresh, in a loop too
                b.store(copy, local.initializer)
        cloner.copy_all(callee.body.instrs[:-1])
        for result in cloner.map(callee.body.jump.srcs):
            self.replace(call, result)
        self.added += self.callees[callee].size
        self.progress = True

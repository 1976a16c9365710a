"""Replaces calls by copies of their callees, and drops the functions that no entry point reaches any more.

A call stays if the result would pass the limits on size or nesting. Unless every call has to go, it also stays if the
callee asks for that, or if SPIR-V could not express the result.
"""

from __future__ import annotations

from collections.abc import Callable

from nirshade import limits
from nirshade.hints import Final
from nirshade.nir import intrinsics, modes, structure
from nirshade.nir.builder import Builder
from nirshade.nir.clone import Cloner
from nirshade.nir.ir import Call, Construct, Function, Instr, Loop, Region, Shader, Variable
from nirshade.nir.walk import Sweep, call_order, calls_by_callee, instructions
from nirshade.passes.lower_returns import lower_function_returns

INLINE: Final = 1  # in SPIR-V's function control
DONT_INLINE: Final = 2


def inline_functions(shader: Shader, always: bool = False) -> bool:
    """Every call, with `always` even those that the callee would keep."""
    sizes: dict[Function, int] = {}  # worked out first, so that a tree of calls that would explode is not begun on
    for function in call_order([entry.function for entry in shader.entry_points]):
        sizes[function] = sum([sizes[i.callee] if isinstance(i, Call) else 1 for i in instructions(function.body)])
    fits = max(sizes.values()) <= limits.INLINED_INSTRUCTIONS
    return inline_chosen(shader, lambda function, calls: fits, always)


def inline_single_calls(shader: Shader) -> bool:
    """The functions that are called from one place, which can only make the code smaller."""
    return inline_chosen(shader, lambda function, calls: False)


def inline_chosen(shader: Shader, choose: Callable[[Function, list[Call]], bool], always: bool = False) -> bool:
    """`choose` is asked about each function with several calls, once its own calls are settled."""
    roots = [entry.function for entry in shader.entry_points]
    order = call_order(roots)
    calls = calls_by_callee(order)
    single = {function for function in order if len(calls.get(function, [])) == 1 and function not in roots}
    plan = _Plan(shader, single, always)
    progress = False
    for function in order:
        if function not in single:
            progress |= _Inliner(plan, function).run(function)
            if function in calls and choose(function, calls[function]):
                plan.chosen.add(function)
    reached = set(call_order(roots)) if progress else set(order)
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
        self.may_stop = any([i.op is intrinsics.TERMINATE or i.op is structure.UNREACHABLE for i in instrs])


class _Plan:
    """The body of a function in `single` is moved to its call, from the top down, so that a chain costs no copies."""

    def __init__(self, shader: Shader, single: set[Function], always: bool) -> None:
        self.shader = shader
        self.single = single
        self.always = always
        self.chosen: set[Function] = set()
        self.callees: dict[Function, _Callee] = {}


class _Inliner(Sweep):
    def __init__(self, plan: _Plan, function: Function) -> None:
        super().__init__(Builder(plan.shader))
        self.plan = plan
        self.function = function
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
            return
        self.b.insert(instr)
        if isinstance(instr, Call) and instr.callee in self.plan.single:
            self.progress |= _Inliner(self.plan, instr.callee).run(instr.callee)

    def should_inline(self, function: Function) -> bool:
        plan = self.plan
        if function not in plan.single and function not in plan.chosen:
            return False
        if function not in plan.callees:
            plan.callees[function] = _Callee(function)
        callee = plan.callees[function]
        if self.added + callee.size > limits.INLINED_INSTRUCTIONS or self.depth + callee.depth > limits.NESTING:
            return False
        # Every path through a continue construct has to reach its back edge.
        return plan.always or not (function.hints & DONT_INLINE or (callee.may_stop and self.continue_lists))

    def inline(self, call: Call) -> None:
        b, callee, cloner = self.b, call.callee, Cloner(self.b)
        is_moved = callee in self.plan.single
        lower_function_returns(b.shader, callee)
        values = self.replacements if is_moved else cloner.values
        values.update(zip(callee.params, call.srcs, strict=True))
        for local in callee.locals:
            copy = values[local] = Variable(local.name, modes.FUNCTION_TEMP, local.pointee, local.qualifiers)
            self.function.locals.append(copy)
            if local.initializer is not None:  # each call starts afresh, in a loop too
                b.store(copy, local.initializer)
        if is_moved:
            self.visit_all(callee.body.instrs[:-1])
        else:
            cloner.copy_all(callee.body.instrs[:-1])
            self.added += self.plan.callees[callee].size
        for result in callee.body.jump.srcs:
            self.replace(call, values.get(result, result))
        self.progress = True

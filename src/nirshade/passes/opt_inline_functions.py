"""Inlines a function that has several calls where its copies would come to little more code than it does.

The copies are measured with their constant arguments folded and their common parts shared. Drivers inline the rest.
"""

from __future__ import annotations

from nirshade.hints import Final
from nirshade.nir.builder import non_uniform
from nirshade.nir.ir import Call, Function, Instr, Shader, Value
from nirshade.nir.types import PointerType
from nirshade.nir.walk import Sweep
from nirshade.passes.cost import Trial, code_size
from nirshade.passes.inline_functions import INLINE, inline_chosen
from nirshade.passes.simplify import Simplifier

_SLACK: Final = 12  # instructions, for what the callers can then simplify
_FRAME: Final = 4  # a function's first, last, label and return
_BY_POINTER: Final = 3  # a variable, and the accesses that would have become values
_MAX_TRIAL: Final = 20_000  # instructions to copy in measuring one function


def opt_inline_functions(shader: Shader) -> bool:
    return inline_chosen(shader, lambda function, calls: _is_worthwhile(shader, function, calls))


def _cannot_be_passed(argument: Value) -> bool:
    """Plain SPIR-V passes a pointer only to a handle, or to a whole variable that is not in a buffer."""
    if not isinstance(argument.type, PointerType):
        return False
    if argument.pointee.is_opaque:
        return bool(non_uniform(argument))  # which the callee would not know
    return isinstance(argument, Instr) or argument.mode.is_interface


def _is_worthwhile(shader: Shader, function: Function, calls: list[Call]) -> bool:
    if any([_cannot_be_passed(argument) for call in calls for argument in call.srcs]):
        return True
    per_call = 1 + _BY_POINTER * sum([isinstance(param.type, PointerType) for param in function.params])
    budget = _FRAME + len(function.params) + per_call * len(calls) + _SLACK
    if function.hints & INLINE or code_size(function.body.instrs) * (len(calls) - 1) <= budget:
        return True
    Sweep(Simplifier(shader)).run(function)  # what was inlined into it may have folded, and must not count for copies
    size = code_size(function.body.instrs)
    if size * len(calls) > _MAX_TRIAL:
        return False
    budget += size
    trial = Trial(shader)
    for call in calls:
        trial.values.update(zip(function.params, call.srcs, strict=True))
        budget -= code_size(trial.measure(function.body.instrs[:-1]))
        if budget < 0:
            return False
    return True

"""Control flow in Python's own notation, as `Expr` is for arithmetic."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from contextlib import contextmanager

from nirshade.nir import modes, structure
from nirshade.nir.builder import Builder
from nirshade.nir.expr import Expr, Operand
from nirshade.nir.ir import Construct, Function, Loop, Phi, Variable


class Local:
    """A variable, for what changes in a loop or a branch. lower_vars_to_ssa makes its phis."""

    def __init__(self, function: Function, initial: Expr) -> None:
        self.initial = initial
        self.variable = Variable("", modes.FUNCTION_TEMP, initial.type)
        function.locals.append(self.variable)
        self.set(initial)

    def get(self) -> Expr:
        return Expr(self.initial.b, self.initial.b.load(self.variable))

    def set(self, value: Operand) -> None:
        self.initial.b.store(self.variable, self.initial.like(value).value)


@contextmanager
def when(condition: Expr) -> Iterator[None]:
    node = condition.b.push_if(condition.value)
    yield
    condition.b.pop_if(node)


def branch(condition: Expr, then: Callable[[], list[Expr]], otherwise: Callable[[], list[Expr]]) -> list[Expr]:
    b = condition.b
    node = b.push_if(condition.value)
    b.push_else(node, *[result.value for result in then()])
    return [Expr(b, phi) for phi in b.pop_if(node, *[result.value for result in otherwise()])]


def leave_if(condition: Expr, construct: Construct) -> None:
    with when(condition):
        condition.b.jump(structure.BREAK, construct.merge)


@contextmanager
def forever(b: Builder) -> Iterator[Loop]:
    loop = Loop()
    b.add_construct(loop)
    b.enter(loop.body)
    yield loop
    b.jump(structure.CONTINUE, loop.continue_list)
    b.leave()
    b.enter(loop.continue_list)
    b.jump(structure.REPEAT, loop.body, list(loop.body.phis))
    b.leave()


@contextmanager
def count(start: Expr, stop: Operand, step: Operand = 1) -> Iterator[Expr]:
    """As `for i in range(start, stop, step)` does."""
    b, index = start.b, Expr(start.b, Phi(start.type, start.value))
    with forever(b) as loop:
        assert isinstance(index.value, Phi)
        loop.body.phis = [index.value]
        leave_if(index >= stop, loop)
        yield index
    repeat = loop.continue_list.instrs.pop()
    b.enter(loop.continue_list)
    repeat.srcs = [(index + step).value]
    b.region.instrs.append(repeat)
    b.leave()


def repeat(initial: list[Expr], step: Callable[[list[Expr]], tuple[list[Expr], Expr]]) -> list[Expr]:
    """`step` gives the next values, and whether to go round again."""
    with forever(initial[0].b) as loop:
        loop.body.phis = [Phi(value.type, value.value) for value in initial]
        values, goes_on = step([Expr(initial[0].b, phi) for phi in loop.body.phis])
        with when(~goes_on):
            goes_on.b.jump(structure.BREAK, loop.merge, [value.value for value in values])
    loop.continue_list.phis, loop.merge.phis = ([Phi(value.type) for value in initial] for _ in range(2))
    loop.body.jump.srcs, loop.continue_list.jump.srcs = [value.value for value in values], list(loop.continue_list.phis)
    return [Expr(goes_on.b, phi) for phi in loop.merge.phis]

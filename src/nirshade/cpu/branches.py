"""Control flow for lowering passes that compute with `Expr`."""

from __future__ import annotations

from collections.abc import Callable

from nirshade.cpu import ops
from nirshade.nir import structure, types
from nirshade.nir.expr import Expr
from nirshade.nir.ir import Loop, Phi


def in_any_lane(condition: Expr) -> Expr:
    """It is uniform, so a branch on it needs no masks."""
    return ops.emit(condition.b, ops.ANY_LANE, types.BOOL, condition)


def branch(condition: Expr, then: Callable[[], list[Expr]], otherwise: Callable[[], list[Expr]]) -> list[Expr]:
    b = condition.b
    node = b.push_if(condition.value)
    b.push_else(node, *[result.value for result in then()])
    return [Expr(b, phi) for phi in b.pop_if(node, *[result.value for result in otherwise()])]


def repeat(initial: list[Expr], step: Callable[[list[Expr]], tuple[list[Expr], Expr]]) -> list[Expr]:
    """`step` gives the next values, and whether to go round again."""
    b, loop = initial[0].b, Loop()
    loop.body.phis = [Phi(value.type, value.value) for value in initial]
    loop.continue_list.phis = [Phi(value.type) for value in initial]
    loop.merge.phis = [Phi(value.type) for value in initial]
    b.add_construct(loop)
    b.enter(loop.body)
    values, goes_on = step([Expr(b, phi) for phi in loop.body.phis])
    done = b.push_if((~goes_on).value)
    b.jump(structure.BREAK, loop.merge, [value.value for value in values])
    b.pop_if(done)
    b.jump(structure.CONTINUE, loop.continue_list, [value.value for value in values])
    b.leave()
    b.enter(loop.continue_list)
    b.jump(structure.REPEAT, loop.body, list(loop.continue_list.phis))
    b.leave()
    return [Expr(b, phi) for phi in loop.merge.phis]

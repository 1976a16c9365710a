"""Rewrite rules in the notation of the optimiser's own."""

from __future__ import annotations

from collections.abc import Callable

from nirshade.errors import UsageError
from nirshade.nir.builder import Builder
from nirshade.nir.expr import Expr
from nirshade.nir.ir import Instr, Shader
from nirshade.nir.op import OPS, AluOp
from nirshade.passes.algebraic_rules import Pattern
from nirshade.passes.opt_algebraic import TESTS, Rule
from nirshade.rewriting.callbacks import check_name, each


def rule(
    pattern: Pattern, replacement: Pattern | Callable[..., Expr], *, only_if: Callable[..., bool] | None = None
) -> Callable[[Shader], None]:
    """A pass that rewrites each match of the pattern once, as in `rule(("fpow", "a", 2.0), ("fmul", "a", "a"))`.

    A replacement that is a function, and `only_if`, get an Expr for each of the pattern's variables, by name.
    """
    if not isinstance(pattern, tuple):
        raise UsageError(f"a pattern is a tuple of an operation and its sources, not {pattern!r}")
    names = _variables(pattern)
    for name in () if callable(replacement) else _variables(replacement):
        check_name(name, names, "variable in the pattern called")
    compiled = Rule((pattern, 0 if callable(replacement) else replacement))

    def rewrite(b: Builder, instr: Instr) -> Expr | None:
        bound = compiled.match(b, instr)
        values = {name: Expr(b, value) for name, value in (bound or {}).items()}
        if bound is None or (only_if is not None and not only_if(**values)):
            return None
        return replacement(**values) if callable(replacement) else Expr(b, compiled.build(b, instr.type, bound))

    rewrite.__name__ = f"rule{pattern}"
    return each(str(compiled.pattern.op))(rewrite)


def _variables(pattern: object) -> set[str]:
    """Checks it on the way."""
    if isinstance(pattern, (int, float)):
        return set()
    if isinstance(pattern, str):
        name, _, test = pattern.lstrip("#").rstrip(")").partition("(")
        if not name.isidentifier():
            raise UsageError(f"{pattern!r} is not the name of a variable")
        if test:
            check_name(test, TESTS, "test")
        return {name}
    if not isinstance(pattern, tuple) or not pattern:
        raise UsageError(f"a pattern is made of tuples, names and numbers, not {pattern!r}")
    name = str(pattern[0]).lstrip("~")
    check_name(name, [op.name for op in OPS.values() if isinstance(op, AluOp)], "arithmetic operation")
    if len(pattern) - 1 != len(OPS[name].sources):
        raise UsageError(f"{name} takes {len(OPS[name].sources)} sources, not {len(pattern) - 1}")
    return set().union(*map(_variables, pattern[1:]))

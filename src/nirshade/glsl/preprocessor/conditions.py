"""Evaluates the integer expressions of #if, #elif and #line, after their macros are expanded."""

from __future__ import annotations

import operator
from collections.abc import Callable

from nirshade import limits
from nirshade.glsl.literals import PRECEDENCE, integer_value
from nirshade.glsl.log import Log
from nirshade.glsl.tokens import END, NAME, NUMBER, Token
from nirshade.hints import Final
from nirshade.nir.scalars import signed


def _quotient(a: int, b: int) -> int:
    return abs(a) // abs(b) * (1 if (a < 0) == (b < 0) else -1)


_UNARY: Final[dict[str, Callable[[int], int]]] = {
    "+": operator.pos,
    "-": operator.neg,
    "~": operator.invert,
    "!": operator.not_,
}
_BINARY: Final[dict[str, Callable[[int, int], int]]] = {
    "||": lambda a, b: bool(a or b),
    "&&": lambda a, b: bool(a and b),
    "|": operator.or_,
    "^": operator.xor,
    "&": operator.and_,
    "==": operator.eq,
    "!=": operator.ne,
    "<": operator.lt,
    ">": operator.gt,
    "<=": operator.le,
    ">=": operator.ge,
    "<<": lambda a, b: a << b % 64,
    ">>": lambda a, b: a >> b % 64,
    "+": operator.add,
    "-": operator.sub,
    "*": operator.mul,
    "/": _quotient,
    "%": lambda a, b: a - b * _quotient(a, b),
}


class Condition:
    """In GLSL ES a name that is no macro is an error, and elsewhere it is 0."""

    def __init__(self, tokens: list[Token], last: Token, log: Log, is_es: bool) -> None:
        self.rest = [last.just_after().respelled(END, ""), *tokens[::-1]]
        self.log = log
        self.is_es = is_es

    def value(self, least: int = 1, is_live: bool = True, depth: int = 0) -> int:
        """An operand that `&&` or `||` skips is not live, and may divide by zero."""
        left = self._operand(is_live, depth)
        while self.rest[-1].text in _BINARY and PRECEDENCE[self.rest[-1].text] >= least:
            token = self.rest.pop()
            is_skipped = token.text == ("||" if left else "&&")
            right = self.value(PRECEDENCE[token.text] + 1, is_live and not is_skipped, depth + 1)
            if token.text in ("/", "%") and not right:
                if is_live:
                    raise self.log.fatal(token, "division by zero in a preprocessor expression")
                right = 1
            left = signed(int(_BINARY[token.text](left, right)) % (1 << 64), 64)
        return left

    def _operand(self, is_live: bool, depth: int) -> int:
        token = self.rest.pop()
        if depth > limits.EXPRESSION_NESTING:
            raise self.log.fatal(token, f"the expression nests deeper than the limit of {limits.EXPRESSION_NESTING}")
        if token.text in _UNARY:
            return int(_UNARY[token.text](self._operand(is_live, depth + 1)))
        if token.text == "(":
            value = self.value(1, is_live, depth + 1)
            if self.rest[-1].text != ")":
                raise self.log.fatal(self.rest[-1], "expected ')' in the preprocessor expression")
            self.rest.pop()
            return value
        if token.kind == NAME:
            if self.is_es and is_live:
                self.log.error(token, f"'{token.text}' is not a macro, and in GLSL ES does not default to 0")
            return 0
        number = integer_value(token.text.rstrip("uU")) if token.kind == NUMBER else None
        if number is None:
            found = f", not '{token.text}'" if token.text else ""
            raise self.log.fatal(token, f"expected an integer in the preprocessor expression{found}")
        return number

    def finish(self) -> None:
        if self.rest[-1].kind != END:
            raise self.log.fatal(self.rest[-1], f"unexpected '{self.rest[-1].text}' after the preprocessor expression")

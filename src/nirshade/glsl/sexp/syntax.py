"""Reads text as nested lists of words."""

from __future__ import annotations

import re

from nirshade import limits
from nirshade.errors import CompileError
from nirshade.glsl.log import Log
from nirshade.glsl.tokens import NAME, SourceLine, Token, start_of
from nirshade.hints import Final

_WORD: Final = re.compile(r';.*|[()]|"(?:[^"\\]|\\.)*+"|[^\s();]+')


class Item:
    """A word, or with `items` a list whose token is its opening bracket."""

    __slots__ = ("items", "token")

    def __init__(self, token: Token, items: list[Item] | None = None) -> None:
        self.token = token
        self.items = items

    @property
    def head(self) -> str:
        return self.items[0].token.text if self.items else ""


class Syntax:
    def __init__(self, log: Log) -> None:
        self.log = log

    def parse(self, text: str, file: str) -> list[Item]:
        stack: list[tuple[Token, list[Item]]] = [(start_of(file), [])]
        for number, line in enumerate(text.removeprefix("\ufeff").split("\n"), 1):
            source = SourceLine(line)
            for match in _WORD.finditer(line):
                token = Token(NAME, match[0], file, number, match.start() + 1, source)
                if token.text == "(":
                    stack.append((token, []))
                    if len(stack) > 2 * limits.NESTING:
                        raise self.log.fatal(token, f"lists nest deeper than the limit of {2 * limits.NESTING}")
                elif token.text == ")":
                    if len(stack) == 1:
                        raise self.log.fatal(token, "this ')' closes nothing")
                    opening, items = stack.pop()
                    stack[-1][1].append(Item(opening, items))
                elif token.text[0] != ";":
                    stack[-1][1].append(Item(token))
        if len(stack) > 1:
            raise self.log.fatal(stack[-1][0], "expected a ')' to close this '('")
        return stack[0][1]

    def expected(self, item: Item, what: str) -> CompileError:
        found = f"'{item.token.text}'" if item.items is None else f"({item.head}{' ...' * (len(item.items) > 1)})"
        return self.log.fatal(item.token, f"expected {what}, not {found}")

    def word(self, item: Item, what: str) -> str:
        if item.items is not None:
            raise self.expected(item, what)
        return item.token.text

    def items(self, item: Item, what: str, *counts: int) -> list[Item]:
        if item.items is None or (counts and len(item.items) not in counts):
            raise self.expected(item, what)
        return item.items

    def integer(self, item: Item, what: str, least: int = 0) -> int:
        text = self.word(item, what)
        if (
            not text.removeprefix("-").isdecimal()
            or len(text) > 20
            or not least <= int(text) < (1 << 64 if least else 1 << 31)
        ):
            raise self.expected(item, what)
        return int(text)

"""Cuts text into tokens, a line at a time, so that what a conditional skips is never cut."""

from __future__ import annotations

import re

from nirshade.hints import Final
from nirshade.nir.ir import Location

NAME: Final = 0
NUMBER: Final = 1
SYMBOL: Final = 2
STRING: Final = 3
END: Final = 4

# No string starts at an escaped quote, or a line of those would be scanned once for each.
_TOKEN: Final = re.compile(
    r"(\s*)([A-Za-z_]\w*|0[xX]\w*|(?:\d+\.?\d*|\.\d+)(?:[eE][+-]\d)?\w*"
    r'|<<=?|>>=?|[-+*/%<>=!&|^]=|\+\+|--|&&|\|\||\^\^|##|(?<!\\)"(?:[^"\\]|\\.)*+"|\S)',
    re.ASCII,
)
_COMMENT: Final = re.compile(r'/(?:\\\n)*(?:/(?:.*\\\n)*.*|\*(?s:.*?)(\*(?:\\\n)*/|\Z))|"(?<!\\")(?:[^"\\\n]|\\.)*+"')
_CONDITIONAL: Final = re.compile(r"\s*#\s*(?:if|el|endif)")
_NO_PIECES: Final[list[str]] = []
_KINDS: Final = {
    **dict.fromkeys("abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ_", NAME),
    **dict.fromkeys("0123456789", NUMBER),
}


class SourceLine:
    """What a diagnostic shows of a token's surroundings."""

    __slots__ = ("included_at", "text")

    def __init__(self, text: str, included_at: Token | None = None) -> None:
        self.text = text
        self.included_at = included_at


class Token(Location):
    """One that a macro made is located where the macro is used: `use` is its name there, and `spelling` is the token
    in its definition.
    """

    __slots__ = ("is_frozen", "is_spaced", "kind", "source", "spelling", "text", "use")

    def __init__(
        self, kind: int, text: str, file: str, line: int, column: int, source: SourceLine, is_spaced: bool = True
    ) -> None:
        self.kind = kind
        self.text = text
        self.file = file
        self.line = line
        self.column = column
        self.source = source
        self.is_spaced = is_spaced
        self.is_frozen = False  # named a macro while that was being expanded, so it never will be
        self.use: Token | None = None
        self.spelling: Token | None = None

    def respelled(self, kind: int, text: str) -> Token:
        token = Token(kind, text, self.file, self.line, self.column, self.source, self.is_spaced)
        token.use, token.spelling = self.use, self.spelling
        return token

    def just_after(self) -> Token:
        """The place where something is missing."""
        token = self.respelled(SYMBOL, " ")
        token.column += 0 if self.use else len(self.text)
        return token


def start_of(file: str) -> Token:
    """A place for what concerns a whole file."""
    return Token(END, "", file, 1, 1, SourceLine(""))


def kind_of(text: str) -> int:
    kind = _KINDS.get(text[0], SYMBOL)
    if kind == SYMBOL and len(text) > 1:
        return NUMBER if text[0] == "." else STRING if text[0] == '"' else SYMBOL
    return kind


def is_one_token(text: str) -> bool:
    return _TOKEN.fullmatch(text) is not None


def has_more_tokens(text: str, count: int) -> bool:
    """It makes none of them."""
    return len(text) > count and _TOKEN.subn("", text.rstrip(), count + 1)[1] > count


def spell(tokens: list[Token]) -> str:
    return "".join([" " * token.is_spaced + token.text for token in tokens]).lstrip()


class Lexer:
    """`file` and `line_shift` are what `#line` changes. `open_comment` is where one starts that never ends."""

    def __init__(self, text: str, path: str, included_at: Token | None = None) -> None:
        text = text.removeprefix("\ufeff").replace("\r\n", "\n").replace("\r", "\n")
        self.path = path
        self.file = path
        self.included_at = included_at
        self.line_shift = 1
        self.position = 0
        self.kinds: dict[str, int] = {}  # of the words so far
        self.originals = text.split("\n")
        self.open_comment: Token | None = None
        self.lines = _COMMENT.sub(self._blank, text).split("\n")

    def _blank(self, match: re.Match[str]) -> str:
        """A comment becomes spaces and continued lines, so that every token keeps its line and column."""
        comment = match[0]
        if comment[0] == '"':
            return comment
        if match[1] == "":
            before = match.string[: match.start()].split("\n")
            source = SourceLine(self.originals[len(before) - 1], self.included_at)
            self.open_comment = Token(SYMBOL, "/*", self.file, len(before), len(before[-1]) + 1, source)
        return " \\\n" * comment.count("\n") + " " * (len(comment) - comment.rfind("\n") - 1)

    def next_line(self, is_skipping: bool) -> list[Token] | None:
        """The next line that has tokens, with those that backslashes join to it. None at the end.

        While it `is_skipping`, only the conditional directives count.
        """
        lines = self.lines
        while self.position < len(lines):
            first = self.position
            text, pieces = lines[first], _NO_PIECES
            if text.endswith("\\"):
                while lines[self.position].endswith("\\") and self.position + 1 < len(lines):
                    self.position += 1
                pieces = [line[:-1] for line in lines[first : self.position]]
                text = "".join(pieces) + lines[self.position]
            self.position += 1
            if not is_skipping or ("#" in text and _CONDITIONAL.match(text)):
                text = text.rstrip(" \t\f\v")
                if text:
                    return self._cut(text, first, pieces)
        return None

    def _cut(self, text: str, index: int, pieces: list[str]) -> list[Token]:
        tokens: list[Token] = []
        file, first, column, kinds = self.file, index, 1, self.kinds
        source = SourceLine(self.originals[index], self.included_at)
        found: list[tuple[str, str]] = _TOKEN.findall(text)
        for space, word in found:
            if space:
                column += len(space)
            while pieces and index - first < len(pieces) and column > len(pieces[index - first]):
                column -= len(pieces[index - first])
                index += 1
                source = SourceLine(self.originals[index], self.included_at)
            if word not in kinds:
                kinds[word] = kind_of(word)
            tokens.append(Token(kinds[word], word, file, index + self.line_shift, column, source, space != ""))
            column += len(word)
        tokens[0].is_spaced = True
        return tokens

    def end(self) -> Token:
        source = SourceLine(self.originals[-1], self.included_at)
        return Token(END, "", self.file, len(self.lines) - 1 + self.line_shift, len(source.text) + 1, source)

"""The words of NIR text, a line at a time."""

from __future__ import annotations

import json
import re

from nirshade.errors import CompileError, Diagnostic
from nirshade.hints import Final

_TOKEN: Final = re.compile(r'//.*|(?<!\\)"(?:[^"\\]|\\.)*+"(?:@\d+)?|[\w.@%$+-]+|\S')


class Tokens:
    """`peek` and `take` give "" at the end of the line, and `next_line` moves on."""

    def __init__(self, text: str, file: str) -> None:
        self.file = file
        self.lines = text.split("\n")
        self.line = 0
        self.words: list[str] = []
        self.at = 0

    def next_line(self) -> bool:
        if self.at < len(self.words):
            raise self.expected("the end of the line", self.take())
        self.words, self.at = [], 0
        while not self.words and self.line < len(self.lines):
            self.words = _TOKEN.findall(self.lines[self.line])
            self.line += 1
            if self.words and self.words[-1].startswith("//"):
                self.words.pop()
        return bool(self.words)

    def need_line(self) -> None:
        if not self.next_line():
            raise self.error("the text ends inside braces")

    def peek(self) -> str:
        return self.words[self.at] if self.at < len(self.words) else ""

    def take(self) -> str:
        word = self.peek()
        self.at += 1
        return word

    def accept(self, word: str) -> bool:
        if self.peek() != word:
            return False
        self.at += 1
        return True

    def expect(self, word: str) -> None:
        if not self.accept(word):
            raise self.expected(f"'{word}'", self.take())

    def more(self, close: str) -> bool:
        """Whether a list that `close` ends goes on. Takes the comma or the closer."""
        if self.accept(close):
            return False
        self.accept(",")
        if not self.peek():
            self.expect(close)
        return True

    def integer(self, low: int = 0, high: int = 0xFFFFFFFF) -> int:
        word = self.take()
        try:
            number = int(word, 0)
        except ValueError:
            raise self.expected("an integer", word) from None
        if not low <= number <= high:
            raise self.expected(f"an integer from {low} to {high}", word)
        return number

    def identifier(self) -> str:
        word = self.take()
        if not word.isidentifier():
            raise self.expected("a name", word)
        return word

    def string(self) -> str:
        return self.unquote(self.take())

    def unquote(self, word: str) -> str:
        try:
            text = json.loads(word) if word.startswith('"') else None
        except ValueError:
            text = None
        if not isinstance(text, str) or "\0" in text or text.encode(errors="replace").decode() != text:
            raise self.expected("a string", word)
        return text

    def name(self) -> tuple[str, str]:
        """A declaration's name as the text spells it, and as the shader has it."""
        word = self.take()
        stem = word if word.endswith('"') else word.rpartition("@")[0] if "@" in word else word
        if stem.startswith('"'):
            return word, self.unquote(stem)
        if not word or (stem and not stem.isidentifier()):
            raise self.expected("a name", word)
        return word, stem

    def expected(self, what: str, word: str) -> CompileError:
        return self.error(f"expected {what}, not {repr(word) if word else 'the end of the line'}")

    def error(self, message: str, line: int = 0) -> CompileError:
        """At the word last taken, or at the start of another line."""
        text = self.lines[(line or self.line) - 1]
        starts = [match.start() for match in _TOKEN.finditer(text)] + [len(text.rstrip())]
        column = starts[0 if line else min(max(self.at - 1, 0), len(starts) - 1)] + 1
        return CompileError(Diagnostic(message, self.file, line or self.line, column))

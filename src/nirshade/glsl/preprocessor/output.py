"""Writes preprocessed tokens as text that compiles to the same shader, with the same lines."""

from __future__ import annotations

from nirshade.glsl.preprocessor.directives import Preprocessor
from nirshade.glsl.tokens import Token, spell
from nirshade.hints import Final

_GAP: Final = 8  # blank lines, past which a #line is shorter


def preprocessed_text(preprocessor: Preprocessor, file: str) -> str:
    writer = _Writer(file, not preprocessor.language.has("330 es"))
    start = 0
    for directive in preprocessor.directives:
        writer.write(preprocessor.tokens[start : directive.position])
        start = directive.position
        writer.start_line(directive.tokens[0], directive.tokens[0].text == "version")
        writer.pieces.append(f"#{spell(directive.tokens)}")
        writer.previous = None
    writer.write(preprocessor.tokens[start:-1])
    return "".join(writer.pieces) + "\n"


class _Writer:
    def __init__(self, file: str, numbers_own_line: bool) -> None:
        self.pieces: list[str] = []
        self.file = file
        self.line = 1
        self.numbers_own_line = numbers_own_line
        self.previous: Token | None = None
        self.has_named_file = False

    def start_line(self, token: Token, must_be_first: bool = False) -> None:
        gap = token.line - self.line
        if token.file == self.file and (must_be_first or bool(self.pieces) <= gap <= _GAP):
            self.pieces.append("\n" * gap)
        else:
            name = f' "{token.file}"' if token.file != self.file and '"' not in token.file else ""
            self.pieces.append("\n" * bool(self.pieces))
            if name and not self.has_named_file:
                self.pieces.append("#extension GL_GOOGLE_cpp_style_line_directive : enable\n")
                self.has_named_file = True
            self.pieces.append(f"#line {max(0, token.line - self.numbers_own_line)}{name}\n")
        self.file, self.line = token.file, token.line

    def write(self, tokens: list[Token]) -> None:
        for token in tokens:
            previous = self.previous
            if previous is None or token.file != self.file or token.line > self.line or token.line < self.line - _GAP:
                self.start_line(token)
                self.pieces.append(" " * (token.column - 1))
            elif token.is_spaced or token.use is not previous.use or token.column < previous.column:
                self.pieces.append(" ")
            elif token.use is None and token.column != previous.column + len(previous.text):
                self.pieces.append(" ")  # an empty macro stood between them, and they must not run together
            self.pieces.append(token.text)
            self.previous = token

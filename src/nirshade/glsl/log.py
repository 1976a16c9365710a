"""Collects errors and warnings, each with the chain of macros and includes that led to its place."""

from __future__ import annotations

from collections.abc import Iterable

from nirshade import limits
from nirshade.errors import CompileError, Diagnostic, InvalidIRError
from nirshade.glsl.tokens import Token
from nirshade.hints import Final

_CHAIN: Final = 8  # macros that are shown of a longer chain
_NAMES: Final = 4000  # past which comparing a word with each takes too long


class Rejected(Exception):
    """Unwinds to where the parser can carry on. The cause is in the log already."""


class Log:
    def __init__(self) -> None:
        self.errors: list[Diagnostic] = []
        self.warnings: list[Diagnostic] = []

    def error(self, token: Token, message: str, *notes: Diagnostic) -> Rejected:
        """Raise the result to give up on the construct at hand, or drop it to carry on."""
        last = self.errors[-1] if self.errors else None
        if last is None or (last.file, last.line, last.column) != (token.file, token.line, token.column):
            self.errors.append(_explained(token, message, "error", list(notes)))
        if len(self.errors) >= limits.ERRORS:
            self.errors[-1].notes.append(Diagnostic(f"stopping after {limits.ERRORS} errors", severity="note"))
            self.check()
        return Rejected()

    def fatal(self, token: Token, message: str, *notes: Diagnostic) -> CompileError:
        """For an error after which all others would be its echoes."""
        return CompileError(*self.errors, _explained(token, message, "error", list(notes)), *self.warnings)

    def warn(self, token: Token, message: str, *notes: Diagnostic) -> None:
        self.warnings.append(_explained(token, message, "warning", list(notes)))

    def check(self) -> None:
        if self.errors:
            raise CompileError(*self.errors, *self.warnings)


def note(token: Token | None, message: str, severity: str = "note") -> Diagnostic:
    if token is None or not token.line:
        return Diagnostic(message, None if token is None else token.file, severity=severity)
    outermost = token
    while outermost.use is not None:
        outermost = outermost.use
    text, length = token.source.text, len(outermost.text) or 1
    return Diagnostic(message, token.file, token.line, token.column, severity=severity, source_line=text, length=length)


def error_at(token: Token, error: InvalidIRError) -> CompileError:
    return CompileError(note(token, str(error), "error"))


def _explained(token: Token, message: str, severity: str, notes: list[Diagnostic]) -> Diagnostic:
    diagnostic = note(token, message, severity)
    made = token
    while made.use is not None and len(diagnostic.notes) < _CHAIN:
        diagnostic.notes.append(note(made.spelling, f"in the expansion of macro '{made.use.text}'"))
        made = made.use
    include = token.source.included_at
    while include is not None:
        diagnostic.notes.append(note(include, "in the file included from here"))
        include = include.source.included_at
    diagnostic.notes += notes
    return diagnostic


def suggestion(word: str, known: Iterable[str]) -> str:
    """The end of a message about a word that may be misspelt."""
    import difflib

    by_lower = {name.lower(): name for name in sorted(known) if name != word}
    close = difflib.get_close_matches(word.lower()[:100], by_lower if len(by_lower) < _NAMES else [], 1, 0.72)
    return f"; did you mean '{by_lower[close[0]]}'?" if close else ""


def listing(words: list[str], last: str = "or") -> str:
    return f"{', '.join(words[:-1])} {last} {words[-1]}" if len(words) > 1 else "".join(words)

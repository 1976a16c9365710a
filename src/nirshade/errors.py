"""The errors that nirshade raises on purpose. Any other exception is a bug in it."""

from __future__ import annotations

from nirshade.hints import Any


class Error(Exception):
    """The base of all of them."""


_COLORS = {"error": "1;31", "warning": "1;35", "note": "1;36"}
_EXCERPT = 160  # columns of a long source line that are shown


class Diagnostic:
    """One message about a shader. Text is located by `line` and `column`, from 1, and SPIR-V by `word`, from 0.

    `severity` is "error", "warning" or "note". The message is about `length` characters of `source_line`, and `notes`
    point at other places that explain it.
    """

    def __init__(
        self,
        message: str,
        file: str | None = None,
        line: int | None = None,
        column: int | None = None,
        word: int | None = None,
        *,
        severity: str = "error",
        source_line: str | None = None,
        length: int = 1,
        notes: list[Diagnostic] | None = None,
    ) -> None:
        self.message = message
        self.file = file
        self.line = line
        self.column = column
        self.word = word
        self.severity = severity
        self.source_line = source_line
        self.length = length
        self.notes = notes or []

    def render(self, color: bool = False) -> str:
        """`file:line:column: severity: message`, then the source line with a caret, then the notes."""

        def paint(text: str, style: str) -> str:
            return f"\x1b[{style}m{text}\x1b[0m" if color and text else text

        place = ":".join(str(part) for part in (self.file, self.line, self.column) if part is not None)
        offset = "" if self.word is None else f" (at word {self.word})"
        label = paint(f"{self.severity}:", _COLORS[self.severity])
        lines = [f"{paint(f'{place}: ' if place else '', '1')}{label} {printable(self.message)}{offset}"]
        if self.source_line and self.column:
            start = max(0, self.column - _EXCERPT // 2) if len(self.source_line) > _EXCERPT else 0
            shown = printable(self.source_line[start : start + _EXCERPT].rstrip())
            indent = "".join(c if c == "\t" else " " for c in shown[: self.column - 1 - start])
            caret = "^" + "~" * (min(self.length, len(shown) - len(indent)) - 1)
            lines += [f"{self.line:5} | {shown}", f"{'':{len(f'{self.line:5}')}} | {indent}{paint(caret, '1;32')}"]
        return "\n".join(lines + [note.render(color) for note in self.notes])

    def as_dict(self) -> dict[str, object]:
        """Plain values, for JSON."""
        fields = {name: getattr(self, name) for name in ("severity", "message", "file", "line", "column", "length")}
        return fields | {"notes": [note.as_dict() for note in self.notes]}

    def __str__(self) -> str:
        return self.render()

    def __repr__(self) -> str:
        return f"<Diagnostic {self.render().splitlines()[0]}>"


def printable(text: str) -> str:
    """A shader's text must not steer the terminal that shows it."""
    return "".join(c if c.isprintable() or c in "\t\n" else "?" for c in text)


class CompileError(Error):
    """The input is not a valid shader, or needs something that nirshade lacks. `diagnostics` has errors first."""

    def __init__(self, *diagnostics: Diagnostic | str) -> None:
        self.diagnostics = [Diagnostic(item) if isinstance(item, str) else item for item in diagnostics]
        super().__init__(*self.diagnostics)

    def __str__(self) -> str:
        return "\n".join(map(str, self.diagnostics))


class UsageError(Error, ValueError):
    """An argument makes no sense for this shader."""


class ResourceError(UsageError):
    """A resource is missing, or is not what the shader declares. Nothing has run."""


class ShaderTimeoutError(Error, TimeoutError):
    """A shader was stopped at its timeout. What it wrote until then stays written."""


class SanitizerError(Error):
    """A shader ran to its end, but did something that is undefined or that makes its results worthless.

    `result` is what the call would have returned.
    """

    def __init__(self, findings: list[Any], result: Any = None) -> None:
        super().__init__(findings, result)
        self.findings = findings
        self.result = result

    def __str__(self) -> str:
        return "\n".join(map(str, self.findings))


class InvalidIRError(Error):
    """NIR breaks one of its rules. The readers turn this into a located CompileError."""

    def __init__(self, message: str, culprit: object = None) -> None:
        super().__init__(message)
        self.culprit = culprit

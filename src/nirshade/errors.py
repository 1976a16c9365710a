"""The errors that nirshade raises on purpose. Any other exception is a bug in it."""

from __future__ import annotations


class Error(Exception):
    """The base of all of them."""


class Diagnostic:
    """One message about a shader. Text is located by `line` and `column`, from 1, and SPIR-V by `word`, from 0."""

    def __init__(
        self,
        message: str,
        file: str | None = None,
        line: int | None = None,
        column: int | None = None,
        word: int | None = None,
    ) -> None:
        self.message = message
        self.file = file
        self.line = line
        self.column = column
        self.word = word

    def __str__(self) -> str:
        place = ":".join(str(part) for part in (self.file, self.line, self.column) if part is not None)
        offset = "" if self.word is None else f" (at word {self.word})"
        return f"{place}{': ' if place else ''}error: {self.message}{offset}"

    def __repr__(self) -> str:
        return f"<Diagnostic {self}>"


class CompileError(Error):
    """The input is not a valid shader, or needs something that nirshade lacks."""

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


class InvalidIRError(Error):
    """NIR breaks one of its rules. The readers turn this into a located CompileError."""

    def __init__(self, message: str, culprit: object = None) -> None:
        super().__init__(message)
        self.culprit = culprit

"""Splits a `.shader_test` script into its sections, and has the two ways in which one can end early."""

from __future__ import annotations

import re
from typing import Final, NamedTuple

from nirshade.errors import Error
from nirshade.files import read_text
from nirshade.mistakes import misfit

STAGES: Final = {
    "vertex": "vert",
    "tessellation control": "tesc",
    "tessellation evaluation": "tese",
    "geometry": "geom",
    "fragment": "frag",
    "compute": "comp",
}
_HEADER: Final = re.compile(r"^\[([a-zA-Z][\w ]*)\][ \t]*(?:#.*)?$\n?", re.M)
_VERSION: Final = re.compile(r"\A\s*(#[ \t]*version.*)")


class ScriptError(Error):
    """`line` is the script's, or 0 for the command that is running."""

    def __init__(self, message: str, line: int = 0) -> None:
        super().__init__(message)
        self.line = line


class Failure(ScriptError):
    """A probe or a shader is not as the script says, or the script makes no sense."""


class Unsupported(ScriptError):
    """The script needs something that nirshade lacks."""


class Line(NamedTuple):
    number: int
    text: str


class Section(NamedTuple):
    name: str
    line: int  # of its header
    text: str

    def lines(self) -> list[Line]:
        """Without comments and blank lines. A backslash joins a line to the next."""
        found, start, pending = [], 0, ""
        for number, line in enumerate(self.text.split("\n"), self.line + 1):
            start, line = start if pending else number, pending + line.partition("#")[0].strip()
            pending = line[:-1] + " " if line.endswith("\\") else ""
            if line and not pending:
                found.append(Line(start, " ".join(line.split())))
        return found

    def source(self) -> str:
        """Moved down so that its lines have the script's numbers, unless the shader could tell."""
        if "__LINE__" in self.text:
            return self.text
        version = _VERSION.match(self.text)  # which GLSL ES wants on the first line
        if version:
            return version[1] + "\n" * self.line + self.text.replace(version[1], "", 1)
        return "\n" * self.line + self.text


class Script:
    def __init__(self, path: str) -> None:
        self.path = path
        whole = read_text(path)
        preamble, *parts = _HEADER.split(whole)
        self.sections: list[Section] = []
        line = preamble.count("\n") + 1
        for name, text in zip(parts[::2], parts[1::2], strict=True):
            self.sections.append(Section(name, line, text))
            line += 1 + text.count("\n")
        if not self.sections:
            raise Failure(misfit(whole, "script") or "there is no section, such as [test]", 1)
        indented = re.search(r"^[ \t]+\[test\]\s*$", whole, re.M)
        if indented and "test" not in parts[::2]:  # its commands would be taken for data or a comment, and so pass
            raise Failure("[test] must start its line", whole.count("\n", 0, indented.start()) + 1)

    def lines(self, name: str) -> list[Line]:
        return [line for section in self.sections if section.name == name for line in section.lines()]

    @property
    def is_piglit(self) -> bool:
        """piglit insists on a version of GL or GLSL, and VkRunner knows of none."""
        return any(re.match(r"GL(SL)?\b", line.text) for line in self.lines("require"))

"""Where the commands' results and messages go."""

from __future__ import annotations

import os
import sys

from nirshade.errors import CompileError, Diagnostic
from nirshade.files import write_whole


def write_output(path: str, data: bytes) -> None:
    if path == "-":
        sys.stdout.flush()
        sys.stdout.buffer.write(data)
    else:
        write_whole(path, data)


def report(diagnostics: list[Diagnostic]) -> None:
    color = sys.stderr.isatty() and not os.environ.get("NO_COLOR") and os.environ.get("TERM") != "dumb"
    for diagnostic in diagnostics:
        print(diagnostic.render(color), file=sys.stderr)


def report_failure(error: Exception, about: str = "nirshade") -> None:
    if isinstance(error, CompileError):
        report(error.diagnostics)
    elif isinstance(error, OSError):
        print(f"{error.filename or about}: error: {error.strerror or error}", file=sys.stderr)
    else:
        print(f"{about}: error: {error}", file=sys.stderr)


def is_among(path: str, files: list[str]) -> bool:
    """Whether writing to the path would replace one of the files, under whatever name."""
    return os.path.isfile(path) and any(os.path.isfile(name) and os.path.samefile(path, name) for name in files)

"""`nirshade check`"""

from __future__ import annotations

import argparse
import json
import sys

import nirshade
from nirshade.cli.common import add_source_arguments, source_options
from nirshade.cli.output import report
from nirshade.files import read_bytes
from nirshade.limits import FILE_BYTES


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("files", nargs="+", metavar="FILE", help="GLSL, or - for standard input")
    add_source_arguments(parser)
    parser.add_argument("--json", action="store_true", help="print a list of the messages on standard output")
    parser.add_argument("-Werror", dest="is_strict", action="store_true", help="fail on a warning too")


def run(options: argparse.Namespace) -> int:
    diagnostics = [diagnostic for name in options.files for diagnostic in _check(name, options)]
    if options.json:
        print(json.dumps([diagnostic.as_dict() for diagnostic in diagnostics], indent=2))
    else:
        report(diagnostics)
    return int(any(options.is_strict or diagnostic.severity == "error" for diagnostic in diagnostics))


def _check(name: str, options: argparse.Namespace) -> list[nirshade.Diagnostic]:
    language = "glsl-ir" if name.lower().endswith(".ir") else "glsl"
    try:
        if name == "-":
            return nirshade.check(sys.stdin.buffer.read(FILE_BYTES + 1), file="<stdin>", **source_options(options))
        return nirshade.check(read_bytes(name), file=name, language=language, **source_options(options))
    except nirshade.CompileError as error:
        return error.diagnostics
    except OSError as error:
        return [nirshade.Diagnostic(error.strerror or str(error), name)]

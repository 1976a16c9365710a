"""`nirshade test`"""

from __future__ import annotations

import argparse
import collections
import errno
import os
import sys
from pathlib import Path

from nirshade.cli.common import add_sanitize_arguments, positive, progress
from nirshade.errors import printable
from nirshade.testing.runner import run_scripts


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("paths", nargs="+", metavar="FILE_OR_FOLDER", help="a script, or a folder to search for them")
    parser.add_argument("-v", "--verbose", action="store_true", help="print PASS, FAIL or SKIP and the path of each")
    parser.add_argument("-j", "--jobs", type=positive, metavar="N", help="processes; the default is one for each core")
    parser.add_argument("--timeout", type=float, default=60, metavar="SECONDS", help="for each draw or dispatch")
    parser.add_argument("--via-spirv", action="store_true", help="send each shader through optimised SPIR-V first")
    add_sanitize_arguments(parser)


def _scripts(path: str) -> list[str]:
    if not os.path.isdir(path):
        return [path]
    files = [file for file in Path(path).rglob("*") if file.suffix.lower() == ".shader_test" and not file.is_dir()]
    found = sorted(os.path.join(path, file.relative_to(path)) for file in files)
    if not found:
        raise FileNotFoundError(errno.ENOENT, "it has no .shader_test file", path)
    return found


def run(options: argparse.Namespace) -> int:
    paths = [script for path in options.paths for script in _scripts(path)]
    outcomes = run_scripts(
        paths, options.jobs, timeout=options.timeout, via_spirv=options.via_spirv, sanitize=options.sanitize
    )
    counts = collections.Counter[str]()
    for outcome in outcomes if options.verbose else progress(outcomes, len(paths), "Testing"):
        counts[outcome.status] += 1
        if options.verbose:
            print(outcome.status.upper(), outcome.path, flush=True)
        if outcome.message:
            print("skipped: " * (outcome.status == "skip") + printable(outcome.message), file=sys.stderr)
    print(
        f"{counts['pass']} passed, {counts['fail']} failed, {counts['skip']} skipped",
        file=sys.stderr if options.verbose else sys.stdout,
    )
    return int(counts["fail"] > 0)

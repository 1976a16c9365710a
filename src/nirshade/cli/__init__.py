"""The `nirshade` command. Each subcommand is a module with `add_arguments` and `run`, over the public interface."""

from __future__ import annotations

import io
import os
import sys
from collections.abc import Sequence

import nirshade
from nirshade.cli.output import report, report_failure

COMMANDS = {
    "compile": "compile shaders to optimised SPIR-V",
    "check": "report the errors and warnings of GLSL sources",
    "dump": "print a shader as NIR or GLSL IR",
    "reflect": "print a shader's interface as JSON",
    "run": "run a compute shader on .npy and image files",
    "render": "render a fragment shader to a picture or an animation",
    "test": "run .shader_test scripts",
}


def main(arguments: Sequence[str] | None = None) -> int:
    """Returns 0, or 1 for bad input. Bad usage exits with 2."""
    import argparse  # not at the top, since nirshade-glslc starts faster without it
    import importlib

    arguments = sys.argv[1:] if arguments is None else arguments
    parser = argparse.ArgumentParser(prog="nirshade", description="A shader compiler after Mesa's NIR.")
    parser.add_argument("--version", action="version", version=f"nirshade {nirshade.__version__}")
    subparsers = parser.add_subparsers(required=True, metavar="COMMAND")
    for name, summary in COMMANDS.items():
        subparser = subparsers.add_parser(name, help=summary, description=f"{summary[0].upper()}{summary[1:]}.")
        if name in arguments[:1]:  # only the chosen one is imported
            command = importlib.import_module(f"nirshade.cli.{name}")
            command.add_arguments(subparser)
            subparser.set_defaults(run=command.run, parser=subparser)
    options = parser.parse_args(arguments)
    sys.stdout = sys.stdout or open(os.devnull, "w")  # noqa: SIM115  (if it was closed)
    if isinstance(sys.stdout, io.TextIOWrapper):  # a pipe on Windows cannot spell every comment and path
        sys.stdout.reconfigure(errors="backslashreplace")
    try:
        status = options.run(options) or 0
        sys.stdout.flush()
    except nirshade.SanitizerError as error:
        if getattr(options, "trace", None):
            print(error.result, flush=True)
        report([finding.diagnostic() for finding in error.findings])
    except BrokenPipeError:  # the reader has seen enough, as head does
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
    except (nirshade.Error, OSError) as error:
        report_failure(error)
    except MemoryError:
        print("nirshade: error: there is not enough memory", file=sys.stderr)
    except KeyboardInterrupt:
        return 130
    else:
        return status
    return 1

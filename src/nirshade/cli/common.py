"""The options and the output handling that the commands share."""

from __future__ import annotations

import argparse
import errno
import os
import sys
from collections.abc import Iterable
from typing import Any, TypeVar

import nirshade
from nirshade.cli.output import is_among, report

Item = TypeVar("Item")


def positive(text: str) -> int:
    if not text.isdecimal() or int(text) < 1:
        raise argparse.ArgumentTypeError(f"expected a whole number from 1 up, not {text!r}")
    return int(text)


def progress(items: Iterable[Item], total: int, description: str) -> Iterable[Item]:
    """Shows a bar as they come, if someone is watching."""
    if total < 2 or not sys.stderr.isatty():
        return items
    from rich.console import Console
    from rich.progress import track

    return track(items, description, total, console=Console(stderr=True), transient=True)


def assignment(text: str) -> tuple[str, str]:
    name, equals, value = text.partition("=")
    if not name or not equals:
        raise argparse.ArgumentTypeError(f"expected NAME=VALUE, not {text!r}")
    return name, value


def json_assignment(text: str) -> tuple[str, object]:
    import json

    name, value = assignment(text)
    try:
        return name, json.loads(value)
    except (ValueError, RecursionError):
        raise argparse.ArgumentTypeError(f"{value!r} is not a number, true, false, or a JSON list or object") from None


def add_source_arguments(parser: argparse.ArgumentParser) -> None:
    stages = "vert tesc tese geom frag comp task mesh rgen rint rahit rchit rmiss rcall".split()
    parser.add_argument("--stage", choices=stages, help="the stage of GLSL, or the only one to keep of a module")
    parser.add_argument(
        "-D", dest="defines", action="append", default=[], metavar="NAME[=VALUE]", help="define a macro"
    )
    parser.add_argument("-I", dest="include_dirs", action="append", default=[], metavar="DIR", help="look for includes")
    parser.add_argument(
        "--target-env",
        choices=[*[f"vulkan1.{minor}" for minor in range(5)], "opengl"],
        help="enforce the rules of this API; without it both dialects of GLSL are accepted",
    )


def source_options(options: argparse.Namespace) -> dict[str, Any]:
    defines = {
        name: value if equals else "1" for name, equals, value in [text.partition("=") for text in options.defines]
    }
    return {"defines": defines} | {name: getattr(options, name) for name in ("stage", "include_dirs", "target_env")}


def add_shader_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("file", help="a GLSL, .spv, .nir or .ir file")
    add_source_arguments(parser)
    parser.add_argument(
        "--link", action="append", default=[], metavar="FILE", help="another GLSL source of the same stage"
    )
    parser.add_argument("-e", "--entry-point", metavar="NAME", help="keep only this entry point")
    parser.add_argument("-O0", dest="optimize", action="store_false", help="do not optimise")
    parser.add_argument(
        "--spec",
        type=json_assignment,
        action="append",
        default=[],
        metavar="ID=VALUE",
        help="fix a specialization constant, by id or name",
    )


def add_run_arguments(parser: argparse.ArgumentParser, span: str) -> None:
    parser.add_argument("--timeout", type=float, metavar="SECONDS", help=f"for {span}")
    parser.add_argument("--threads", type=positive, metavar="N", help="the default is all cores")
    add_sanitize_arguments(parser)


def refuse_repeats(options: argparse.Namespace, *assignments: tuple[str, object]) -> None:
    names = [name for name, _ in assignments]
    for name in names:
        if names.count(name) > 1:
            options.parser.error(f"{name} is given twice")


def require_folder(path: str) -> None:
    """For an output, before a run that may be long."""
    if not os.path.isdir(os.path.dirname(path) or "."):
        raise FileNotFoundError(errno.ENOENT, "its folder does not exist", path)


def add_sanitize_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--sanitize", action="store_const", const=True, help="fail at overruns, races, NaNs and unwritten values"
    )
    parser.add_argument("--sanitize-only", dest="sanitize", metavar="KIND[,KIND...]", help="as in race,nan")


def load_shader(options: argparse.Namespace) -> nirshade.Shader:
    files = [options.file, *options.link]
    shader = nirshade.load(files, entry_point=options.entry_point, optimize=options.optimize, **source_options(options))
    options.inputs = files + shader.includes
    report(shader.warnings)
    return shader.specialize(specialization(options)) if options.spec else shader


def specialization(options: argparse.Namespace) -> dict[int | str, Any]:
    return {int(key) if key.isdecimal() else key: value for key, value in options.spec}


def refuse_to_overwrite_shader(options: argparse.Namespace, path: str) -> None:
    """For output that could not take the shader's place, so that naming it can only be a slip."""
    if is_among(path, options.inputs):
        options.parser.error(f"the output {path} is the input")

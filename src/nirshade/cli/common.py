"""The options and the output handling that the commands share."""

from __future__ import annotations

import argparse
import os
import sys

import nirshade
from nirshade.files import write_whole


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


def add_shader_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("file", help="a .spv or .nir file")
    parser.add_argument(
        "--stage", choices=["vert", "tesc", "tese", "geom", "frag", "comp"], help="keep only this stage"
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


def load_shader(options: argparse.Namespace) -> nirshade.Shader:
    shader = nirshade.load(
        options.file, stage=options.stage, entry_point=options.entry_point, optimize=options.optimize
    )
    values = {int(key) if key.isdecimal() else key: value for key, value in options.spec}
    return shader.specialize(values) if values else shader


def write_output(path: str, data: bytes) -> None:
    if path == "-":
        sys.stdout.buffer.write(data)
    else:
        write_whole(path, data)


def refuse_to_overwrite_shader(options: argparse.Namespace, path: str) -> None:
    """For output that could not take the shader's place, so that naming it can only be a slip."""
    if os.path.isfile(path) and os.path.samefile(path, options.file):
        options.parser.error(f"the output {path} is the input")

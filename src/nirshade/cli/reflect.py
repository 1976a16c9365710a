"""`nirshade reflect`"""

from __future__ import annotations

import argparse

from nirshade.cli.common import add_shader_arguments, load_shader, refuse_to_overwrite_shader
from nirshade.cli.output import write_output


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_shader_arguments(parser)
    parser.add_argument("-o", "--output", metavar="FILE", default="-", help="the default is standard output")


def run(options: argparse.Namespace) -> None:
    text = load_shader(options).reflect().to_json()
    refuse_to_overwrite_shader(options, options.output)
    write_output(options.output, text.encode())

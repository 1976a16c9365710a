"""`nirshade compile`"""

from __future__ import annotations

import argparse
import os

from nirshade.cli.common import add_shader_arguments, load_shader, refuse_to_overwrite_shader
from nirshade.cli.output import write_output


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_shader_arguments(parser)
    parser.add_argument(
        "-o", "--output", metavar="FILE", help="- for standard output; the default is the input plus .spv"
    )
    parser.add_argument("-g", dest="debug", action="store_true", help="keep source lines")


def run(options: argparse.Namespace) -> None:
    is_spirv = os.path.splitext(options.file)[1].lower() == ".spv"
    if is_spirv and options.output is None:
        options.parser.error("the input is SPIR-V already, so name the output with -o")
    output = options.output or f"{options.file}.spv"
    module = load_shader(options).to_spirv(options.debug)
    if not is_spirv:
        refuse_to_overwrite_shader(options, output)
    write_output(output, module)

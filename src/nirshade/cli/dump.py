"""`nirshade dump`"""

from __future__ import annotations

import argparse

from nirshade.cli.common import add_shader_arguments, load_shader, refuse_to_overwrite_shader
from nirshade.cli.output import write_output


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_shader_arguments(parser)
    parser.add_argument("-o", "--output", metavar="FILE", default="-", help="the default is standard output")
    parser.add_argument("--after-each-pass", action="store_true", help="also print it as read, and after each change")
    parser.add_argument("--glsl-ir", action="store_true", help="print GLSL IR in place of NIR")
    parser.add_argument("-g", dest="debug", action="store_true", help="show the source lines of GLSL")


def run(options: argparse.Namespace) -> None:
    shader = load_shader(options)
    refuse_to_overwrite_shader(options, options.output)
    if options.glsl_ir:
        text = shader.to_glsl_ir()
    elif options.after_each_pass:
        steps = shader.trace_passes()
        text = "\n".join(f"// ======== {'after ' * bool(i)}{name}\n{nir}" for i, (name, nir) in enumerate(steps))
    else:
        text = shader.to_nir(options.debug)
    write_output(options.output, text.encode())

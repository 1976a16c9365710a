"""`nirshade dump`"""

from __future__ import annotations

import argparse
import runpy

from nirshade import rewriting
from nirshade.cli.common import add_shader_arguments, load_shader, refuse_to_overwrite_shader
from nirshade.cli.output import write_output


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_shader_arguments(parser)
    parser.add_argument("-o", "--output", metavar="FILE", default="-", help="the default is standard output")
    parser.add_argument("-g", dest="debug", action="store_true", help="show the source lines of GLSL")
    parser.add_argument(
        "--passes",
        metavar="PASS,...",
        help=f"run these in place of the optimiser: FILE.py:NAME, or any of {', '.join(rewriting.BUILT_IN)}",
    )
    form = parser.add_mutually_exclusive_group()
    form.add_argument("--after-each-pass", action="store_true", help="also print it as read, and after each change")
    form.add_argument("--diff", action="store_true", help="print what each pass changed")
    form.add_argument("--graphviz", action="store_true", help="print the control flow, for dot to draw")
    form.add_argument("--glsl-ir", action="store_true", help="print GLSL IR in place of NIR")


def _find_pass(options: argparse.Namespace, name: str) -> rewriting.Pass:
    file, _, function = name.rpartition(":")
    if not file:
        if name not in rewriting.BUILT_IN:
            options.parser.error(f"there is no pass {name!r}; choose from {', '.join(rewriting.BUILT_IN)}")
        return name
    options.inputs.append(file)
    found: rewriting.Pass | None = runpy.run_path(file).get(function)
    if not callable(found):
        options.parser.error(f"{file} has no pass {function!r}")
    assert found is not None
    return found


def run(options: argparse.Namespace) -> None:
    if options.glsl_ir and options.passes:
        options.parser.error("passes work on NIR, so --passes cannot go with --glsl-ir")
    shader = load_shader(options)
    passes: list[rewriting.Pass] = ["optimize"] if options.optimize else []
    if options.passes is not None:
        passes = [_find_pass(options, name.strip()) for name in options.passes.split(",") if name.strip()]
    refuse_to_overwrite_shader(options, options.output)
    text = shader.to_glsl_ir() if options.glsl_ir else _show(options, shader.module(), passes, shader.is_glsl)
    write_output(options.output, text.encode(errors="replace"))


def _show(options: argparse.Namespace, module: rewriting.Module, passes: list[rewriting.Pass], is_glsl: bool) -> str:
    debug = options.debug or not is_glsl
    if options.diff:
        return "\n".join(diff for _, diff in rewriting.changes(module, passes))
    if options.after_each_pass:
        steps: list[str] = []

        def show(title: str) -> None:
            steps.append(f"// ======== {title}\n{rewriting.to_text(module, debug)}")

        show("input")
        rewriting.run(module, passes, lambda name, _: show(f"after {name}"))
        return "\n".join(steps)
    rewriting.run(module, passes)
    return rewriting.to_graphviz(module) if options.graphviz else rewriting.to_text(module, debug)

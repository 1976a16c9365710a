"""`nirshade compile`"""

from __future__ import annotations

import argparse
import contextlib
import os
import sys
from collections.abc import Iterator

import nirshade
from nirshade.cli.common import (
    add_shader_arguments,
    load_shader,
    positive,
    progress,
    refuse_to_overwrite_shader,
    source_options,
    specialization,
)
from nirshade.cli.output import report, report_failure, write_output
from nirshade.hints import TYPE_CHECKING

if TYPE_CHECKING:
    from concurrent.futures import Executor


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_shader_arguments(parser)
    parser.add_argument("more", nargs="*", default=[], metavar="file", help="more shaders, each compiled by itself")
    parser.add_argument(
        "-o", "--output", metavar="PATH", help="a file, - for standard output, or a folder; the default is FILE.spv"
    )
    parser.add_argument("-g", dest="debug", action="store_true", help="keep source lines")
    parser.add_argument("-j", "--jobs", type=positive, metavar="N", help="processes; the default is one for each core")
    parser.add_argument("--cluster", metavar="ADDRESS", help="compile on the Dask cluster with this scheduler")


def _is_spirv(file: str) -> bool:
    return os.path.splitext(file)[1].lower() == ".spv"


def _outputs(options: argparse.Namespace, files: list[str]) -> list[str]:
    """In a folder they keep the inputs' own layout, below the folder that those have in common."""
    if options.output is None:
        if any(map(_is_spirv, files)):
            options.parser.error("the input is SPIR-V already, so name the output with -o")
        return [f"{file}.spv" for file in files]
    if len(files) == 1 and not os.path.isdir(options.output) and not options.output.endswith(("/", os.sep)):
        return [options.output]
    if options.output == "-" or (os.path.exists(options.output) and not os.path.isdir(options.output)):
        options.parser.error(f"with several files the output must be a folder, not {options.output}")
    try:
        root = os.path.commonpath([os.path.dirname(os.path.abspath(file)) for file in files])
    except ValueError:
        options.parser.error("the inputs are on different drives, so they have no layout to keep")
    return [
        os.path.join(options.output, os.path.relpath(file, root) + ".spv" * (not _is_spirv(file))) for file in files
    ]


def run(options: argparse.Namespace) -> int:
    files = list(dict.fromkeys([options.file, *options.more]))
    outputs = _outputs(options, files)
    if len(files) > 1 or options.cluster:
        return _run_many(options, files, outputs)
    module = load_shader(options).to_spirv(options.debug)
    if not _is_spirv(options.file):
        refuse_to_overwrite_shader(options, outputs[0])
    _write(options, outputs[0], module)
    return 0


def _write(options: argparse.Namespace, output: str, module: bytes) -> None:
    if options.output not in (None, output):
        os.makedirs(os.path.dirname(output), exist_ok=True)
    write_output(output, module)


@contextlib.contextmanager
def _cluster(address: str) -> Iterator[Executor]:
    try:
        from distributed import Client
    except ImportError:
        raise nirshade.UsageError("--cluster needs Dask; install nirshade[dask]") from None
    try:
        client = Client(address, set_as_default=False)
    except ValueError as error:
        raise nirshade.UsageError(f"{address!r} is not the address of a scheduler: {error}") from None
    with client:
        yield client.get_executor(pure=False)


def _run_many(options: argparse.Namespace, files: list[str], outputs: list[str]) -> int:
    if options.link:
        options.parser.error("--link is for one shader, on this machine")
    inputs = {os.path.realpath(file): file for file in files}
    if len({*map(os.path.realpath, outputs)}) < len(inputs):
        options.parser.error("two of the inputs would have the same output")
    for file, output in zip(files, outputs, strict=True):
        replaced = inputs.get(os.path.realpath(output))
        if replaced and not (replaced == file and _is_spirv(file)):
            options.parser.error(f"the output {output} is an input")
    settings = {name: getattr(options, name) for name in ("entry_point", "optimize", "debug")} | source_options(options)
    failures = 0
    with _cluster(options.cluster) if options.cluster else contextlib.nullcontext() as executor:
        outcomes = nirshade.compile_each(
            files, executor, processes=options.jobs, specialize=specialization(options), **settings
        )
        for outcome, output in zip(progress(outcomes, len(files), "Compiling"), outputs, strict=True):
            report(list(outcome.warnings))
            error = outcome.error
            try:
                if outcome.spirv is not None:
                    _write(options, output, outcome.spirv)
            except OSError as unwritten:
                error = unwritten
            if error:
                failures += 1
                report_failure(error, outcome.file)
    if failures:
        print(f"nirshade: {failures} of {len(files)} shaders failed", file=sys.stderr)
    return int(failures > 0)

"""`nirshade run`"""

from __future__ import annotations

import argparse
import os
import re
import sys
from typing import Any

import numpy as np
from numpy.typing import NDArray

import nirshade
from nirshade.cli.arrays import check_writable, encode_array, read_array
from nirshade.cli.common import (
    add_run_arguments,
    add_shader_arguments,
    assignment,
    json_assignment,
    load_shader,
    refuse_repeats,
    refuse_to_overwrite_shader,
    require_folder,
)
from nirshade.cli.output import write_output
from nirshade.files import is_stream

_TEXTURES = ("combined_image_sampler", "sampled_image", "uniform_texel_buffer")
_GLSL_SCALARS = {"float": "float32", "int": "int32", "uint": "uint32"}  # to which NumPy would give 64 bits


def _counts(text: str) -> tuple[int, ...]:
    if not re.fullmatch(r"\d{1,19}([,x]\d{1,19})*", text, re.ASCII):
        raise argparse.ArgumentTypeError(f"expected numbers such as 16,16,1, not {text!r}")
    return tuple(map(int, re.split("[,x]", text)))


def _zeros(text: str) -> tuple[str, tuple[str, tuple[int, ...]]]:
    name, value = assignment(text)
    dtype, _, shape = value.rpartition(":")
    if not dtype:
        raise argparse.ArgumentTypeError(f"expected NAME=DTYPE:SHAPE, as in out=float32:64,4, not {text!r}")
    return name, (dtype, _counts(shape))


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_shader_arguments(parser)
    parser.add_argument(
        "--groups", type=_counts, default=(1,), metavar="X[,Y[,Z]]", help="workgroups; the default is 1"
    )
    resources = parser.add_argument_group("resources", "NAME is a block, instance, member or variable, or SET.BINDING.")
    for flags, kind, metavar, summary in (
        (("-i", "--input"), assignment, "NAME=FILE", "bind a .npy, .bin or image file, which is not changed"),
        (("--zeros",), _zeros, "NAME=DTYPE:SHAPE", "bind a new array; DTYPE is NumPy's, or a struct of the shader"),
        (("--set",), json_assignment, "NAME=JSON", "give a uniform or push block, or one of its members, a value"),
        (("-o", "--output"), assignment, "NAME=FILE", "save an array afterwards; without any, they are printed"),
    ):
        resources.add_argument(*flags, type=kind, action="append", default=[], metavar=metavar, help=summary)
    parser.add_argument("--filter", default="linear", help="of textures: linear (the default) or nearest")
    parser.add_argument("--wrap", default="repeat", help="of textures: repeat (the default), clamp_to_edge, ...")
    parser.add_argument("--subgroup-size", type=int, default=16, metavar="N")
    add_run_arguments(parser, "the dispatch")
    parser.add_argument("--trace", type=_counts, metavar="X[,Y[,Z]]", help="print what this global invocation runs")


def _key(name: str) -> str | tuple[int, int]:
    numbers = re.fullmatch(r"(\d{1,10})[.:,](\d{1,10})", name, re.ASCII)
    return (int(numbers[1]), int(numbers[2])) if numbers else name


def _new_array(shader: nirshade.Shader, dtype: str, shape: tuple[int, ...]) -> NDArray[Any]:
    dtype = _GLSL_SCALARS.get(dtype, dtype)
    try:
        return np.zeros(shape, np.dtype(dtype) if dtype in np.sctypeDict else shader.dtype(dtype))
    except ValueError as error:
        raise nirshade.UsageError(f"cannot make {shape} of {dtype}: {error}") from None


def run(options: argparse.Namespace) -> None:
    refuse_repeats(options, *options.input, *options.zeros, *options.set)
    shader = load_shader(options)
    sampled = [resource for resource in shader.reflect().resources if resource.kind in _TEXTURES]
    textures = {key for resource in sampled for key in (resource.name, (resource.set, resource.binding))}
    arrays = {name: read_array(path, _key(name) in textures) for name, path in options.input}
    arrays |= {name: _new_array(shader, *description) for name, description in options.zeros}
    files = [os.path.realpath(path) for _, path in options.output if path != "-" and not is_stream(path)]
    if len(set(files)) < len(files):
        options.parser.error("two of the outputs are the same file")
    for name, path in options.output:  # now, since the run may be long
        if name not in arrays:
            options.parser.error(f"--output {name} needs --input or --zeros with the same name")
        refuse_to_overwrite_shader(options, path)
        check_writable(arrays[name], path)
        require_folder(path)

    resources: dict[object, object] = {_key(name): value for name, value in [*options.set, *arrays.items()]}
    for key in textures & resources.keys():
        resources[key] = nirshade.Texture(resources[key], options.filter, options.wrap)
    settings = {name: getattr(options, name) for name in ("timeout", "threads", "subgroup_size", "sanitize", "trace")}
    trace = shader.dispatch(options.groups, resources, **settings)
    if trace:
        print(trace, file=sys.stderr if "-" in dict(options.output).values() else sys.stdout)

    for path, data in [(path, encode_array(arrays[name], path)) for name, path in options.output]:
        write_output(path, data)
    for name, array in [] if options.output else arrays.items():
        print(f"{name} = {array}")

"""`nirshade render`"""

from __future__ import annotations

import argparse
import functools
import os
import re
import sys
from collections.abc import Callable
from typing import Any

import numpy as np

import nirshade
from nirshade.cli.arrays import encode_array, read_array
from nirshade.cli.common import (
    add_run_arguments,
    add_source_arguments,
    assignment,
    json_assignment,
    positive,
    progress,
    refuse_repeats,
    require_folder,
    source_options,
)
from nirshade.cli.output import is_among, write_output
from nirshade.files import is_stream
from nirshade.rendering.picture import FRAME_RATE, image_format


def _pair(text: str) -> tuple[int, int]:
    found = re.fullmatch(r"(\d{1,9})[,x](\d{1,9})", text, re.ASCII)
    if not found:
        raise argparse.ArgumentTypeError(f"expected two numbers, such as 640x360 or 10,20, not {text!r}")
    return int(found[1]), int(found[2])


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("file", help="a fragment shader, or Shadertoy's mainImage")
    add_source_arguments(parser)
    parser.add_argument("-o", "--output", metavar="FILE", help="a picture or .npy; the default is NAME.png, here")
    parser.add_argument("-s", "--size", type=_pair, default=(640, 360), metavar="WxH", help="the default is 640x360")
    parser.add_argument("-t", "--time", type=float, default=0.0, metavar="SECONDS")
    parser.add_argument("--frames", type=positive, metavar="N", help="make an animation: .gif, .png or .webp")
    parser.add_argument("--fps", type=float, default=FRAME_RATE, help=f"the default is {FRAME_RATE:g}")
    parser.add_argument("--mouse", type=_pair, default=(0, 0), metavar="X,Y")
    for flags, kind, metavar, summary in (
        (("-c", "--channel"), str, "FILE", "a picture or .npy for iChannel0, and again for each next one"),
        (("-i", "--input"), assignment, "NAME=FILE", "bind a .npy, .bin or image file"),
        (("--set",), json_assignment, "NAME=JSON", "give a uniform a value"),
    ):
        parser.add_argument(*flags, type=kind, action="append", default=[], metavar=metavar, help=summary)
    add_run_arguments(parser, "each frame")
    parser.add_argument(
        "--trace", type=_pair, metavar="X,Y", help="print what runs at this gl_FragCoord, and write a file only with -o"
    )


def run(options: argparse.Namespace) -> None:
    stem = re.sub(r"(\.frag)?\.\w*$", "", os.path.basename(options.file), flags=re.I)
    path = options.output or stem + (".gif" if options.frames else ".png")
    if is_among(path, [options.file, *options.channel, *[file for _, file in options.input]]):
        options.parser.error(f"the output {path} is an input")
    refuse_repeats(options, *options.input, *options.set)
    require_folder(path)
    is_array = path.lower().endswith(".npy")
    has_no_name = path == "-" or (is_stream(path) and not os.path.splitext(path)[1])
    format = "" if is_array else "PNG" if has_no_name else image_format(path, bool(options.frames))
    compiling = source_options(options)
    if compiling.pop("stage") not in (None, "frag"):
        options.parser.error("only a fragment shader can be rendered")
    render: Callable[..., Any] = functools.partial(
        nirshade.render,
        options.file,
        options.size,
        {name: read_array(file, is_texture=True) for name, file in options.input} | dict(options.set),
        time=options.time,
        frames=options.frames,
        frame_rate=options.fps,
        mouse=options.mouse,
        channels=[read_array(file) if file.lower().endswith(".npy") else file for file in options.channel],
        dtype=np.float32 if is_array else np.uint8,
        progress=lambda frames: progress(frames, len(frames), "Rendering"),
        timeout=options.timeout,
        threads=options.threads,
        sanitize=options.sanitize,
        **compiling,
    )
    if options.trace:
        print(render(trace=options.trace), file=sys.stderr if path == "-" else sys.stdout)
        if not options.output:
            return
    picture = render()
    write_output(path, encode_array(picture, path) if is_array else picture.encode(format))

"""`render`: one fragment shader over a whole picture."""

from __future__ import annotations

import functools
import os
import re
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any

import numpy as np
from numpy.typing import DTypeLike

from nirshade.drawing import draw, only_stage, pipeline_of
from nirshade.errors import SanitizerError, UsageError
from nirshade.files import read_text
from nirshade.graphics.options import numbers
from nirshade.graphics.parameters import MAX_EXTENT
from nirshade.inputs import language_of, source_of
from nirshade.nir import modes
from nirshade.rendering import shadertoy
from nirshade.rendering.picture import FRAME_RATE, Picture
from nirshade.shader import Shader, compile, load

_VULKAN = re.compile(r"#\s*version\s+4[56]0(?!\s+compat)|\b(set\s*=|push_constant)")
_CORNERS = np.array([(-1, -1), (3, -1), (-1, 3)], np.float32)


def render(
    shader: Shader | str | os.PathLike[str],
    size: Sequence[int] = (640, 360),
    resources: Mapping[Any, Any] | None = None,
    *,
    time: float = 0.0,
    frames: int | None = None,
    frame_rate: float = FRAME_RATE,
    mouse: Sequence[float] = (0, 0),
    channels: Sequence[Any] = (),
    dtype: DTypeLike = np.uint8,
    defines: Mapping[str, object] | None = None,
    include_dirs: Sequence[str | os.PathLike[str]] = (),
    target_env: str | None = None,
    optimize: bool = True,
    progress: Callable[[range], Iterable[int]] = iter,
    **options: Any,
) -> Any:
    """Runs a fragment shader for each pixel of a new picture whose `size` is (width, height).

    `shader` is a Shader, a file, or GLSL itself. GLSL with `mainImage` and no `main` is Shadertoy's, and gets its
    uniforms from `time`, `mouse` and `channels`. With `frames` the result is an animation that starts at `time`, and
    `progress` can wrap the frame numbers, as `rich.progress.track` does. The other `options` are `draw`'s. With
    `trace` among them the result is not the picture but that pixel's Trace, in the last frame.
    """
    width, height = map(int, numbers("size", size, (2,), "(width, height)"))
    time, frame_rate = numbers("time and frame_rate", (time, frame_rate), (2,), "numbers")
    if (
        not (0 < width <= MAX_EXTENT and 0 < height <= MAX_EXTENT)
        or frame_rate <= 0
        or (frames or 1) < 1
        or frames == 0
    ):
        raise UsageError(f"the size must be 1 to {MAX_EXTENT} each way, and frames and frame_rate must be positive")
    pointer, resources = numbers("mouse", mouse, (2, 4), "two or four numbers"), dict(resources or {})
    textures = shadertoy.channel_textures(channels)
    textures = [shadertoy.channel_texture(resources.pop(f"iChannel{i}", one)) for i, one in enumerate(textures)]
    if not isinstance(shader, (Shader, str, os.PathLike)):
        raise UsageError(f"render needs a Shader, a path or GLSL text, not {type(shader).__name__}")
    if not isinstance(shader, Shader):
        compiling = {"defines": defines, "include_dirs": include_dirs, "target_env": target_env}
        shader = _fragment_shader(shader, tuple(map(shadertoy.sampler_type, textures)), optimize, compiling)
    vertex = _vertex_shader(only_stage(shader, "frag", "fragment"))
    interface = pipeline_of(vertex, shader).fragment.interface
    try:
        pictures = np.zeros((frames or 1, height, width, 4), dtype)
    except (TypeError, ValueError) as error:
        raise UsageError(f"cannot make {frames or 1} frames of {width}x{height} in {dtype}: {error}") from None
    result = (pictures if frames else pictures[0]).view(Picture)
    result.frame_rate, trace = frame_rate, None
    for i in progress(range(len(pictures))):
        now = time + i / frame_rate
        known = shadertoy.uniforms((width, height), now, round(now * frame_rate), frame_rate, pointer, textures)
        supplied = {  # a shader that declares iResolution itself often makes it a vec2
            name: value[: declared.count] if isinstance(value, tuple) else value
            for name, value in known.items()
            if (declared := interface.unset_type(name, resources))
        }
        try:
            trace = draw(
                vertex, shader, {0: _CORNERS}, supplied | resources, pictures[i], convention="vulkan", **options
            )
        except SanitizerError as error:
            error.result = error.result or result
            raise
    return trace or result


def _fragment_shader(
    given: str | os.PathLike[str], samplers: tuple[str, ...], optimize: bool, options: dict[str, Any]
) -> Shader:
    if isinstance(given, str) and "{" in given and not os.path.exists(given):
        text, file = given.removeprefix("\ufeff"), "<glsl>"
    elif language_of(given) != "glsl":
        return load(given, optimize=optimize, **options)
    else:
        text, file = read_text(given), os.fspath(given)
    # The same text is not compiled again, unless it has includes, which may have changed.
    slot = [] if "include" in text else _recent(text, file, samplers, optimize, repr(options))
    if not slot:
        is_toy = shadertoy.is_toy(text) and ("mainImage" in text or "include" in text)
        if is_toy or not (options["target_env"] or _VULKAN.search(text)):
            options["target_env"] = "opengl"
        source = source_of(shadertoy.complete(text, samplers) if is_toy else text, file=file, stage="frag", **options)
        slot.append(Shader(source.replaced(zeroes_undefined=is_toy), optimize))
    return slot[0]


@functools.lru_cache(maxsize=32)
def _recent(*identity: object) -> list[Shader]:
    return []


def _vertex_shader(fragment: Shader) -> Shader:
    """It gives every input the place in the picture, from 0 to 1, counted from the shader's own origin."""
    shader = fragment._nir(False)
    is_upright = any(name == "OriginLowerLeft" for name, _ in shader.entry_points[0].modes)
    place = f"vec4(0.5 + vec2(0.5, {-0.5 if is_upright else 0.5}) * nirshade_corner, 0.0, 1.0)"
    outputs = []
    for variable in shader.variables:
        if variable.mode is modes.SHADER_IN and variable.pointee.base == "float" and "location" in variable.qualifiers:
            location = variable.qualifiers.number("location")
            is_named = fragment._source.translation and not variable.name.startswith("gl_")
            outputs.append((location, variable.pointee.name, variable.name if is_named else f"output{location}"))
    declarations = "".join(f"layout(location = {location}) out {type} {name};" for location, type, name in outputs)
    assignments = "".join(f"{name} = {type}({place});" for _, type, name in outputs)
    return _compiled_vertex(
        f"#version 450\nlayout(location = 0) in vec2 nirshade_corner; {declarations}"
        f"void main() {{ gl_Position = vec4(nirshade_corner, 0.0, 1.0); {assignments} }}"
    )


@functools.lru_cache(maxsize=32)
def _compiled_vertex(text: str) -> Shader:
    return compile(text, stage="vert", file="<the picture's corners>")

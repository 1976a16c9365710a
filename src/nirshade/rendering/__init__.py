"""`render`: one fragment shader over a whole picture."""

from __future__ import annotations

import os
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import TYPE_CHECKING, Any, overload

import numpy as np
from numpy.typing import DTypeLike

from nirshade.drawing import draw, pipeline_of
from nirshade.errors import SanitizerError, UsageError
from nirshade.graphics.options import numbers
from nirshade.graphics.parameters import MAX_EXTENT
from nirshade.rendering import shadertoy
from nirshade.rendering.picture import FRAME_RATE, Picture
from nirshade.rendering.shaders import fragment_shader, vertex_shader
from nirshade.runtime.interface import checked_resources
from nirshade.shader import Shader

if TYPE_CHECKING:
    from nirshade.debug.trace import Trace

_CORNERS = np.array([(-1, -1), (3, -1), (-1, 3)], np.float32)


@overload
def render(
    shader: Shader | str | os.PathLike[str],
    size: Sequence[int] = ...,
    resources: Mapping[Any, Any] | None = ...,
    *,
    trace: Sequence[int],
    **options: Any,
) -> Trace: ...


@overload
def render(
    shader: Shader | str | os.PathLike[str],
    size: Sequence[int] = ...,
    resources: Mapping[Any, Any] | None = ...,
    *,
    trace: None = None,
    **options: Any,
) -> Picture: ...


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
    trace: Sequence[int] | None = None,
    **options: Any,
) -> Picture | Trace:
    """Runs a fragment shader for each pixel of a new picture whose `size` is (width, height).

    `shader` is a Shader, a file, or GLSL itself. GLSL with `mainImage` and no `main` is Shadertoy's, and gets its
    uniforms from `time`, `mouse` and `channels`. With `frames` the result is an animation that starts at `time`, and
    `progress` can wrap the frame numbers, as `rich.progress.track` does. The other `options` are `draw`'s. With
    `trace`, a pixel's (x, y), the result is not the picture but that pixel's Trace, in the last frame.
    """
    if "convention" in options:
        raise UsageError("a picture has its top row first in any convention; target_env chooses the shader's")
    width, height = map(int, numbers("size", size, (2,), "(width, height)"))
    time, frame_rate = numbers("time and frame_rate", (time, frame_rate), (2,), "numbers")
    if not (0 < width <= MAX_EXTENT and 0 < height <= MAX_EXTENT):
        raise UsageError(f"the size must be 1 to {MAX_EXTENT} each way, not {width}x{height}")
    if frame_rate <= 0 or not (frames is None or (isinstance(frames, (int, np.integer)) and frames > 0)):
        raise UsageError(f"frames and frame_rate must be positive, not {frames!r} and {frame_rate:g}")
    pointer, resources = numbers("mouse", mouse, (2, 4), "two or four numbers"), checked_resources(resources or {})
    textures = shadertoy.channel_textures(channels)
    textures = [shadertoy.channel_texture(resources.pop(f"iChannel{i}", one)) for i, one in enumerate(textures)]
    compiling = {"defines": defines, "include_dirs": include_dirs, "target_env": target_env}
    shader = fragment_shader(shader, tuple(map(shadertoy.sampler_type, textures)), optimize, compiling)
    vertex = vertex_shader(shader)
    interface = pipeline_of(vertex, shader).fragment.interface
    try:
        pictures = np.zeros((frames or 1, height, width, 4), dtype)
    except (TypeError, ValueError) as error:
        raise UsageError(f"cannot make {frames or 1} frames of {width}x{height} in {dtype}: {error}") from None
    result: Picture = (pictures if frames else pictures[0]).view(Picture)
    result.frame_rate, traced = frame_rate, None
    options |= {"convention": "vulkan", "trace": trace}
    for i in progress(range(len(pictures))):
        now = time + i / frame_rate
        known = shadertoy.uniforms((width, height), now, round(now * frame_rate), frame_rate, pointer, textures)
        supplied = {  # a shader that declares iResolution itself often makes it a vec2
            name: value[: declared.count] if isinstance(value, tuple) else value
            for name, value in known.items()
            if (declared := interface.unset_type(name, resources))
        }
        try:
            traced = draw(vertex, shader, {0: _CORNERS}, supplied | resources, pictures[i], **options)
        except SanitizerError as error:
            error.result = error.result or result
            raise
    return traced or result

"""What Shadertoy puts around a shader: its uniforms, its channels and a main."""

from __future__ import annotations

import functools
import os
import re
from collections.abc import Sequence
from typing import Any, Final

import numpy as np

from nirshade.errors import UsageError
from nirshade.glsl.shadertoy import COMMENT, toy_declarations
from nirshade.rendering.picture import Picture
from nirshade.runtime.texture import Texture

CHANNELS: Final = 4
_DIRECTIVE: Final = re.compile(r"^[ \t]*#[ \t]*(version|extension)\b.*", re.M)
_NOTHING: Final = Texture(np.zeros((1, 1, 4), np.uint8), "nearest")
# Desktop GLSL 3.30 has WebGL 2's keywords and functions, and also takes what older drivers let through.
_HEAD: Final = """#version 330
#extension GL_ARB_shading_language_packing : enable
{extensions}
#define HW_PERFORMANCE 1
{declarations}
out vec4 nirshade_colour;
#line 1
"""
_TAIL: Final = """
void main() {
    vec4 colour;
    mainImage(colour, gl_FragCoord.xy);
    nirshade_colour = vec4(colour.rgb, 1.0);
}
"""


def has_main(text: str) -> bool:
    return bool(re.search(r"\bvoid\s+main\s*\(", COMMENT.sub(" ", text)))


def channel_texture(channel: Any) -> Texture:
    """A file, a Pillow image or a Picture has its top row first, so it is turned over, as Shadertoy does by default."""
    if channel is None or isinstance(channel, Texture):
        return channel or _NOTHING
    if isinstance(channel, (str, os.PathLike)):
        return _picture_texture(os.path.abspath(channel), os.stat(channel).st_mtime_ns)
    if hasattr(channel, "getbands"):
        return _upturned(channel)
    if isinstance(channel, Picture):
        return Texture(np.ascontiguousarray(channel[::-1]), wrap="clamp_to_edge")
    return Texture(channel)


@functools.lru_cache(maxsize=CHANNELS)
def _picture_texture(path: str, version: int) -> Texture:
    """Reading one and building its levels takes longer than most frames do."""
    return _upturned(path)


def _upturned(picture: object) -> Texture:
    return Texture(np.ascontiguousarray(Texture(picture).levels[0][::-1]), mipmaps=True)


def channel_textures(channels: Sequence[Any]) -> list[Texture]:
    if not isinstance(channels, (list, tuple)) or len(channels) > CHANNELS:
        raise UsageError(f"channels must be a list of up to {CHANNELS} files, arrays or textures")
    return [channel_texture(channel) for channel in [*channels, *[None] * (CHANNELS - len(channels))]]


def sampler_type(texture: Texture) -> str:
    shape = texture.levels[0].shape
    return "sampler2D" if len(shape) < 4 else "samplerCube" if shape[0] == 6 and shape[1] == shape[2] else "sampler3D"


def complete(text: str, samplers: Sequence[str]) -> str:
    code = COMMENT.sub(" ", text)
    extensions = [
        found[0] for found in _DIRECTIVE.finditer(code) if found[1] == "extension" and "_OES_" not in found[0]
    ]
    head = _HEAD.format(extensions="\n".join(extensions), declarations=toy_declarations(text, samplers))
    return head + _DIRECTIVE.sub(lambda found: "*/" * ("*/" in found[0] and "/*" not in found[0]), text) + _TAIL


def uniforms(
    size: tuple[int, int], time: float, frame: int, rate: float, mouse: list[float], textures: list[Texture]
) -> dict[str, Any]:
    """glslCanvas's names too, as The Book of Shaders has them."""
    shapes = [(*texture.levels[0].shape, 1, 1) for texture in textures]
    return {
        "iResolution": (*size, 1),
        "iTime": time,
        "iGlobalTime": time,
        "iTimeDelta": 1 / rate,
        "iFrameRate": rate,
        "iSampleRate": 44100,
        "iFrame": frame,
        "iMouse": (*mouse, 0, 0),
        "iDate": (2000, 0, 1, time),
        "iChannelTime": [time] * CHANNELS,
        "iChannelResolution": [
            (shape[1], shape[0], 1) if sampler_type(texture) == "sampler2D" else shape[2::-1]
            for shape, texture in zip(shapes, textures, strict=True)
        ],
        **{f"iChannel{i}": texture for i, texture in enumerate(textures)},
        "u_resolution": size,
        "u_time": time,
        "u_mouse": mouse[:2],
    }

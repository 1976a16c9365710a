"""The two shaders of a rendered picture: the caller's fragment shader, and a vertex shader that suits it."""

from __future__ import annotations

import contextlib
import functools
import os
import re
from typing import Any, Final

from nirshade.drawing import Fitted, only_stage
from nirshade.errors import CompileError, UsageError
from nirshade.files import read_text
from nirshade.glsl.shadertoy import COMMENT
from nirshade.graphics.varyings import leaves
from nirshade.inputs import language_of, source_of
from nirshade.nir import modes
from nirshade.rendering import shadertoy
from nirshade.shader import Shader, load, preprocess

_VULKAN: Final = re.compile(r"#\s*version\s+4[56]0(?!\s+compat)|\blayout\s*\([^)]*\b(set\s*=|push_constant)")


def fragment_shader(given: object, samplers: tuple[str, ...], optimize: bool, options: dict[str, Any]) -> Shader:
    """`samplers` are the types of Shadertoy's channels, and `options` are for compiling."""
    if isinstance(given, Shader):
        if any(options.values()):
            raise UsageError("a Shader is compiled already, so give defines, include_dirs and target_env to load")
        translation = given._source.translation
        if translation is None or not given._is_library:
            return given
        (file, text), own = translation.texts[0], translation.options
        options = options | {"defines": dict(own.defines), "include_dirs": own.include_dirs}
        return _compiled(text, file, samplers, given._optimize, options)
    if not isinstance(given, (str, os.PathLike)):
        raise UsageError(f"render needs a Shader, a path or GLSL text, not {type(given).__name__}")
    if isinstance(given, str) and "{" in given and not os.path.exists(given):
        return _compiled(given.removeprefix("\ufeff"), "<glsl>", samplers, optimize, options)
    if language_of(given) != "glsl":
        return load(given, optimize=optimize, **options)
    return _compiled(read_text(given), os.fspath(given), samplers, optimize, options)


def _compiled(text: str, file: str, samplers: tuple[str, ...], optimize: bool, options: dict[str, Any]) -> Shader:
    # The same text is not compiled again, unless it has includes, which may have changed.
    slot = [] if "include" in text else _recent(text, file, samplers, optimize, repr(options))
    if not slot:
        is_toy = _is_toy(text, file, options)
        if is_toy or not (options["target_env"] or _VULKAN.search(COMMENT.sub(" ", text))):
            options = options | {"target_env": "opengl"}
        source = source_of(shadertoy.complete(text, samplers) if is_toy else text, file=file, stage="frag", **options)
        slot.append(Shader(source.replaced(zeroes_undefined=is_toy), optimize))
    return slot[0]


@functools.lru_cache(maxsize=32)
def _recent(*identity: object) -> list[Shader]:
    return []


def _is_toy(text: str, file: str, options: dict[str, Any]) -> bool:
    if shadertoy.has_main(text):
        return False
    if "mainImage" in text or "include" not in text:
        return "mainImage" in text
    with contextlib.suppress(CompileError):  # which compiling it will report
        return not shadertoy.has_main(preprocess(text, file=file, stage="frag", **options)[0])
    return True


def vertex_shader(fragment: Shader) -> Shader:
    """It gives each float input the place in the picture, from 0 to 1, counted from the shader's own origin."""
    shader = only_stage(fragment, "frag", "fragment")._nir(False)
    inputs = [leaf for variable in shader.variables if variable.mode is modes.SHADER_IN for leaf in leaves(variable)]
    floats = [leaf for leaf in inputs if not leaf.builtin and leaf.type.base == "float" and leaf.type.bit_size < 64]
    is_upright = any(name == "OriginLowerLeft" for name, _ in shader.entry_points[0].modes)
    return _corners(tuple({leaf.first: leaf.type.components for leaf in floats}.items()), is_upright)


@functools.lru_cache(maxsize=32)
def _corners(outputs: tuple[tuple[int, int], ...], is_upright: bool) -> Shader:
    """Each output has its first word, as `varyings` counts them, and its number of components."""
    place = f"vec4(0.5 + vec2(0.5, {-0.5 if is_upright else 0.5}) * corner, 0.0, 1.0)"
    declarations = assignments = ""
    for first, count in outputs:
        type = f"vec{count}" if count > 1 else "float"
        declarations += f"layout(location = {first // 4}, component = {first % 4}) out {type} output{first};"
        assignments += f"output{first} = {type}({place});"
    text = (
        f"#version 450\nlayout(location = 0) in vec2 corner; {declarations}"
        f"void main() {{ gl_Position = vec4(corner, 0.0, 1.0); {assignments} }}"
    )
    return Fitted(source_of(text, stage="vert", file="<the picture's corners>"), True)

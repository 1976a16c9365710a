"""nirshade: a shader compiler after Mesa's NIR. Start with `load` or `compile`."""

from __future__ import annotations

from nirshade.errors import (
    CompileError,
    Diagnostic,
    Error,
    ResourceError,
    SanitizerError,
    ShaderTimeoutError,
    UsageError,
)
from nirshade.hints import TYPE_CHECKING

if TYPE_CHECKING:
    from nirshade.batch import Compiled, compile_each, compile_many
    from nirshade.debug.watch import Watch
    from nirshade.drawing import draw, resolve
    from nirshade.graphics.blend import Blend
    from nirshade.reflection import Reflection
    from nirshade.rendering import render
    from nirshade.rendering.picture import Picture
    from nirshade.runtime.references import address
    from nirshade.runtime.texture import Sampler, Texture
    from nirshade.shader import Shader, check, compile, link, load, preprocess

__version__ = "0.2.0"
__all__ = [
    "Blend",
    "CompileError",
    "Compiled",
    "Diagnostic",
    "Error",
    "Picture",
    "Reflection",
    "ResourceError",
    "Sampler",
    "SanitizerError",
    "Shader",
    "ShaderTimeoutError",
    "Texture",
    "UsageError",
    "Watch",
    "address",
    "check",
    "compile",
    "compile_each",
    "compile_many",
    "draw",
    "link",
    "load",
    "preprocess",
    "render",
    "resolve",
]

# Imported on first use, so that `import nirshade` costs next to nothing, and NumPy and LLVM load only to run a shader.
_HOMES = {
    "Compiled": "batch",
    "compile_each": "batch",
    "compile_many": "batch",
    "Watch": "debug.watch",
    "Blend": "graphics.blend",
    "draw": "drawing",
    "resolve": "drawing",
    "render": "rendering",
    "Picture": "rendering.picture",
    "Reflection": "reflection",
    "Sampler": "runtime.texture",
    "Texture": "runtime.texture",
    "Shader": "shader",
    "address": "runtime.references",
    "check": "shader",
    "compile": "shader",
    "link": "shader",
    "load": "shader",
    "preprocess": "shader",
}

if not TYPE_CHECKING:

    def __getattr__(name):
        if name not in _HOMES:
            raise AttributeError(f"module 'nirshade' has no attribute {name!r}")
        from nirshade.compiling import compiling

        with compiling:  # so that another thread's fork does not cut the import in half
            globals()[name] = getattr(__import__(f"nirshade.{_HOMES[name]}", fromlist=[name]), name)
        return globals()[name]

    def __dir__():
        return [*__all__, "__version__"]

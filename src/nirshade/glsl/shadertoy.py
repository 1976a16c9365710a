"""The names that a Shadertoy shader uses without declaring them."""

from __future__ import annotations

import re
from collections.abc import Sequence

from nirshade.hints import Final

_UNIFORMS: Final = {
    "iResolution": "vec3",
    **dict.fromkeys(["iTime", "iGlobalTime", "iTimeDelta", "iFrameRate", "iSampleRate"], "float"),
    "iFrame": "int",
    "iMouse": "vec4",
    "iDate": "vec4",
    "iChannelTime": "float[4]",
    "iChannelResolution": "vec3[4]",
}
_OLD_NAMES: Final = {
    f"texture{kind}{form}{suffix}": f"texture{form}"
    for kind in ("2D", "Cube")
    for form in ("", "Proj", "Lod", "ProjLod", "Grad")
    for suffix in ("", "EXT")
}
COMMENT: Final = re.compile(r"//.*|/\*[\s\S]*?\*/")


def toy_declarations(text: str, samplers: Sequence[str]) -> str:
    """Only what the shader does not declare, so that one exported with its own uniforms works too."""
    code = COMMENT.sub(" ", text)
    own = {
        name
        for line in re.findall(r"\buniform\b[^;]*|#[ \t]*define[ \t]+\w+", code)
        for name in re.findall(r"\w+", line)
    }
    uniforms = _UNIFORMS | {f"iChannel{i}": type for i, type in enumerate(samplers)}
    words = set(re.findall(r"\w+", code)) if "include" not in code else {*uniforms, *_OLD_NAMES}
    declarations = [f"uniform {type} {name};" for name, type in uniforms.items() if name in words - own]
    declarations += [f"#define {old} {new}" for old, new in _OLD_NAMES.items() if old in words - own]
    return "\n".join(declarations)

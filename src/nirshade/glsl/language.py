"""Which GLSL a source is written in, and so which features it has.

A feature is guarded by a gate: words of which one must hold, or several such lists joined by `&`. A word is a least
version (`130`, `es300`), an extension, a stage, a dialect (`vulkan`, `opengl`), or a key of _DESCRIPTIONS. So
`frag & 400 es320 ARB_gpu_shader5` is for fragment shaders of those versions or with that extension.
"""

from __future__ import annotations

from nirshade.glsl.extensions import EXTENSIONS, IMPLIED
from nirshade.glsl.log import listing
from nirshade.hints import Final

DESKTOP_VERSIONS: Final = (110, 120, 130, 140, 150, 330, 400, 410, 420, 430, 440, 450, 460)
ES_VERSIONS: Final = (100, 300, 310, 320)
STAGE_NAMES: Final = {
    "vert": "vertex",
    "tesc": "tessellation control",
    "tese": "tessellation evaluation",
    "geom": "geometry",
    "frag": "fragment",
    "comp": "compute",
    "task": "task",
    "mesh": "mesh",
    "rgen": "ray generation",
    "rint": "ray intersection",
    "rahit": "ray any-hit",
    "rchit": "ray closest-hit",
    "rmiss": "ray miss",
    "rcall": "callable",
}
WORKGROUP_STAGES: Final = "comp task mesh"
RAY_STAGES: Final = "rgen rint rahit rchit rmiss rcall"
_DESCRIPTIONS: Final = {
    "desktop": "desktop GLSL",
    "es": "GLSL ES",
    "es100only": "GLSL ES 1.00",
    "compatibility": "the compatibility profile",
    "legacy": "a version before GLSL 4.20",
    "vulkan": "a Vulkan target",
    "opengl": "an OpenGL target",
    "explicit_types": "GL_EXT_shader_explicit_arithmetic_types",
    "int64_types": "GL_EXT_shader_explicit_arithmetic_types_int64, GL_ARB_gpu_shader_int64",
    **{
        f"{name}_types": f"GL_EXT_shader_explicit_arithmetic_types_{name}"
        for name in ("int8", "int16", "int32", "float16", "float32", "float64")
    },
    **{stage: f"a {name} shader" for stage, name in STAGE_NAMES.items()},
}


class Language:
    """With no target environment it is both `vulkan` and `opengl`, and neither `is_vulkan` nor `is_opengl`."""

    def __init__(self, version: int, profile: str, target_env: str | None) -> None:
        self.version = version
        self.profile = profile
        self.is_es = profile == "es"
        self.is_opengl = target_env == "opengl"
        self.is_vulkan = target_env is not None and not self.is_opengl
        self.stage = ""
        self.enabled: set[str] = set() if self.is_es else {"ARB_texture_rectangle"}  # its specification says so
        self.warned: set[str] = set()
        self.facts: set[str] = set()
        self.answers: dict[str, bool] = {}
        self._derive_facts()

    def _derive_facts(self) -> None:
        version = self.version
        if self.is_es:
            facts = {"es", *[f"es{known}" for known in ES_VERSIONS if known <= version]}
        else:
            facts = {"desktop", *[str(known) for known in DESKTOP_VERSIONS if known <= version]}
        holds = {
            "es100only": version == 100,
            "compatibility": not self.is_es and (version < 140 or self.profile == "compatibility"),
            "legacy": not self.is_es and version < 420,
            "before140": not self.is_es and version < 140,
            "vulkan": not self.is_opengl,
            "opengl": not self.is_vulkan,
            "KHR_vulkan_glsl": self.is_vulkan,
            self.stage: True,
        }
        facts.update([fact for fact, is_true in holds.items() if is_true])
        pending = list(self.enabled)
        while pending:
            facts.add(pending[-1])
            pending += IMPLIED.get(pending.pop(), [])
        self.facts, self.answers = facts, {}

    def set_stage(self, stage: str) -> None:
        self.stage = stage
        self._derive_facts()

    def set_behavior(self, extensions: list[str], behavior: str) -> None:
        self.enabled.difference_update(extensions)
        self.warned.difference_update(extensions)
        self.enabled.update(extensions if behavior != "disable" else [])
        self.warned.update(extensions if behavior == "warn" else [])
        self._derive_facts()

    def has(self, gate: str) -> bool:
        answer = self.answers.get(gate)
        if answer is None:
            answer = self.answers[gate] = not self._unmet(gate, self.facts)
        return answer

    def _unmet(self, gate: str, facts: set[str]) -> list[list[str]]:
        clauses = [clause.split() for clause in gate.split("&")]
        return [words for words in clauses if words and facts.isdisjoint(words)]

    def extensions(self) -> list[str]:
        return [name for gate, names in EXTENSIONS.items() if self.has(gate) for name in names]

    def warned_extension(self, gate: str) -> str:
        """The extension that a feature relies on, if its behaviour is `warn`."""
        unmet = self._unmet(gate, self.facts - self.warned)
        return "".join([word for words in unmet for word in words if word in self.warned][:1])

    def lack(self, gate: str) -> str:
        """What to say after the name of a feature whose gate is shut."""
        words = self._unmet(gate, self.facts)[0]
        known = set(self.extensions())
        helpful = [word for word in words if word in known or (word in _DESCRIPTIONS and word not in _OF_OLD)]
        versions = [word for word in words if word.removeprefix("es").isdigit() and (word[0] == "e") == self.is_es]
        choices = [_describe(word) for word in versions + helpful]
        return f"needs {listing(choices)}" if choices else f"is not available in {self.name}"

    @property
    def name(self) -> str:
        return _describe(f"{'es' * self.is_es}{self.version}")


_OF_OLD: Final = ("desktop", "es", "es100only", "legacy")  # no advice, since nobody goes back to these


def _describe(word: str) -> str:
    if word.removeprefix("es").isdigit():
        return f"GLSL {'ES ' * (word[0] == 'e')}{word[-3]}.{word[-2:]}"
    return _DESCRIPTIONS.get(word, f"GL_{word}")

"""What a GLSL source is compiled for."""

from __future__ import annotations

import os
from collections.abc import Mapping, Sequence

from nirshade.errors import UsageError
from nirshade.hints import Final
from nirshade.nir.modes import STAGES

# Each environment's newest SPIR-V. With none, both dialects are accepted and the result is for Vulkan.
TARGET_ENVS: Final = {
    "vulkan1.0": (1, 0),
    "vulkan1.1": (1, 3),
    "vulkan1.2": (1, 5),
    "vulkan1.3": (1, 6),
    "vulkan1.4": (1, 6),
    "opengl": (1, 0),
}
RESOURCE_KINDS: Final = ("ubo", "ssbo", "texture", "sampler", "image")


class Options:
    """`nirshade.compile` describes these. `binding_bases` has a number for some of RESOURCE_KINDS."""

    def __init__(
        self,
        stage: str | None = None,
        entry_point: str | None = None,
        defines: Mapping[str, object] | None = None,
        include_dirs: Sequence[str | os.PathLike[str]] | None = None,
        target_env: str | None = None,
        spirv_version: tuple[int, int] | None = None,
        version: str | None = None,
        auto_bindings: bool = False,
        auto_locations: bool = False,
        binding_bases: Mapping[str, int] | None = None,
    ) -> None:
        if isinstance(include_dirs, (str, os.PathLike)) or not isinstance(defines or {}, Mapping):
            raise UsageError("include_dirs must be a list of folders, and defines a mapping from names to values")
        check_choice("stage", stage, [known.name for known in STAGES])
        check_choice("target_env", target_env, list(TARGET_ENVS))
        check_choice("spirv_version", spirv_version, [(1, minor) for minor in range(7)])
        for kind in binding_bases or {}:
            check_choice("a key of binding_bases", kind, RESOURCE_KINDS)
        self.stage = stage
        self.entry_point = entry_point
        self.defines = [(name, _macro_text(value)) for name, value in (defines or {}).items()]
        self.include_dirs = tuple([os.fspath(folder) for folder in include_dirs or []])
        self.target_env = target_env
        self.spirv_version = spirv_version
        self.version = version
        self.auto_bindings = auto_bindings
        self.auto_locations = auto_locations
        self.binding_bases = dict(binding_bases or {})

    def __repr__(self) -> str:
        return f"Options({vars(self)})"


def check_choice(name: str, value: object, choices: Sequence[object]) -> None:
    if value is not None and value not in choices:
        raise UsageError(f"{name} must be one of {', '.join(map(str, choices))}, not {value!r}")


def _macro_text(value: object) -> str:
    return "" if value is None else str(int(value) if isinstance(value, bool) else value)

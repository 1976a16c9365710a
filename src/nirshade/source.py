"""A shader's input and options. Passes change NIR in place, so each form is built from a fresh reading of these."""

from __future__ import annotations

from typing import NamedTuple

from nirshade.errors import CompileError, Diagnostic, UsageError
from nirshade.nir import modes
from nirshade.nir.ir import Shader
from nirshade.passes.select_entry_point import select_entry_point
from nirshade.passes.specialize import specialize


class Source(NamedTuple):
    """`specialization` has pairs of a constant's id and its bits."""

    content: str | bytes
    language: str
    file: str
    stage: str | None = None
    entry_point: str | None = None
    specialization: tuple[tuple[int, int], ...] = ()

    def read(self) -> Shader:
        """The shader as written."""
        shader = self._parse()
        if self.stage is not None or self.entry_point is not None:
            self._select(shader)
        specialize(shader, dict(self.specialization))
        return shader

    def _parse(self) -> Shader:
        # Each front end is imported when it is needed, since start-up time is much of a command's time.
        if self.language == "spirv" and isinstance(self.content, bytes):
            from nirshade.spirv.reader import read_spirv

            return read_spirv(self.content, self.file)
        if self.language == "nir" and isinstance(self.content, str):
            from nirshade.nir.parser import parse_shader

            return parse_shader(self.content, self.file)
        if self.language in ("glsl", "glsl-ir"):
            raise CompileError(
                Diagnostic("GLSL input is not supported; compile it to SPIR-V with glslang first", self.file)
            )
        raise UsageError(f"the input must be SPIR-V as bytes, or text with language='nir', not {self.language!r}")

    def _select(self, shader: Shader) -> None:
        if self.stage is not None and self.stage not in [stage.name for stage in modes.STAGES]:
            raise UsageError(
                f"stage must be one of {', '.join(stage.name for stage in modes.STAGES)}, not {self.stage!r}"
            )
        found = [
            entry
            for entry in shader.entry_points
            if self.stage in (None, entry.stage.name) and self.entry_point in (None, entry.name)
        ]
        if len(found) != 1:
            wanted = " ".join(filter(None, [self.stage, "entry point", self.entry_point]))
            listed = ", ".join(f"{entry.name} ({entry.stage.name})" for entry in shader.entry_points)
            raise CompileError(
                Diagnostic(
                    f"there is {'more than one' if found else 'no'} {wanted}; the shader has {listed}", self.file
                )
            )
        select_entry_point(shader, found[0])

"""A shader's input and options. Passes change NIR in place, so each form is built from a fresh reading of these."""

from __future__ import annotations

from nirshade.errors import CompileError, Diagnostic, UsageError
from nirshade.hints import TYPE_CHECKING, Any
from nirshade.nir.ir import Shader

if TYPE_CHECKING:
    from nirshade.glsl.translation import Translation


class Source:
    """`specialization` has pairs of a constant's id and its bits. GLSL and GLSL IR come as a Translation."""

    def __init__(
        self,
        content: str | bytes | Translation,
        language: str,
        file: str,
        stage: str | None = None,
        entry_point: str | None = None,
        specialization: tuple[tuple[int, int], ...] = (),
        zeroes_undefined: bool = False,
    ) -> None:
        self.content = content
        self.language = language
        self.file = file
        self.stage = stage
        self.entry_point = entry_point
        self.specialization = specialization
        self.zeroes_undefined = zeroes_undefined

    def __repr__(self) -> str:
        return f"Source({vars(self)})"

    def replaced(self, **changes: Any) -> Source:
        return Source(**vars(self) | changes)

    @property
    def translation(self) -> Translation | None:
        return None if isinstance(self.content, (str, bytes)) else self.content

    def read(self, for_debugging: bool = False) -> Shader:
        """The shader as written. `for_debugging` keeps more of GLSL: see glsl/to_nir/functions.py."""
        shader = self._parse(for_debugging)
        if self.stage is not None or self.entry_point is not None:
            self._select(shader)
        if self.specialization:
            from nirshade.passes.specialize import specialize

            specialize(shader, dict(self.specialization))
        return shader

    def _parse(self, for_debugging: bool) -> Shader:
        # Each front end is imported when it is needed, since start-up time is much of a command's time.
        if self.language == "spirv" and isinstance(self.content, bytes):
            from nirshade.spirv.reader import read_spirv

            return read_spirv(self.content, self.file)
        if self.language == "nir" and isinstance(self.content, str):
            from nirshade.nir.parser import parse_shader

            return parse_shader(self.content, self.file)
        if self.translation is not None:
            from nirshade.spirv.requirements import declare_requirements

            shader = self.translation.to_nir(for_debugging or self.zeroes_undefined)
            if self.zeroes_undefined and not for_debugging:
                from nirshade.passes.lower_undef_to_zero import lower_undef_to_zero

                lower_undef_to_zero(shader)
            declare_requirements(shader)
            return shader
        raise UsageError(f"language must be glsl, glsl-ir or nir for text, or spirv for bytes, not {self.language!r}")

    def _select(self, shader: Shader) -> None:
        from nirshade.passes.select_entry_point import select_entry_point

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

"""Takes sources through the front end, and keeps what is needed to do so again with the same result."""

from __future__ import annotations

from nirshade.errors import Diagnostic
from nirshade.glsl import ir
from nirshade.glsl.linker import bindings, locations, stage
from nirshade.glsl.log import Log
from nirshade.glsl.options import TARGET_ENVS, Options
from nirshade.glsl.parser.keywords import COMPUTE, TESSELLATION
from nirshade.glsl.parser.state import Parser
from nirshade.glsl.parser.statements import parse_unit
from nirshade.glsl.preprocessor.directives import Preprocessor
from nirshade.glsl.preprocessor.includes import Includes
from nirshade.glsl.to_nir.shader import lower_unit
from nirshade.glsl.tokens import start_of
from nirshade.hints import Final
from nirshade.nir import ir as nir

_STAGE_GATES: Final = {
    "tesc": TESSELLATION,
    "tese": TESSELLATION,
    "geom": "150 es320 EXT_geometry_shader",
    "comp": COMPUTE,
}
_SUBGROUP_WORDS: Final = ("subgroup", "gl_Subgroup", "gl_NumSubgroups", "anyInvocation", "allInvocations")
_ADVICE: Final = "give the file a suffix such as .frag, name the stage in an option, or add #pragma shader_stage(...)"

# What linking with other stages has decided: a variable's mode and label, a qualifier, and its number.
Placement = tuple[str, str, str, int]


class Translation:
    """`texts` has pairs of a file's name and its text, in `language`, which is "glsl" or "glsl-ir"."""

    def __init__(
        self,
        texts: tuple[tuple[str, str], ...],
        language: str,
        options: Options,
        included: dict[str, str] | None = None,
        placements: tuple[Placement, ...] = (),
    ) -> None:
        self.texts = texts
        self.language = language
        self.options = options
        self.includes = Includes(options.include_dirs, included)
        self.placements = placements
        self.warnings: list[Diagnostic] = []
        self.default_stage: str | None = None  # for a source that names none
        self._unit: ir.Unit | None = None

    def _state(self) -> tuple[object, ...]:
        return self.texts, self.language, self.options, self.includes.texts, self.placements

    def __reduce__(self) -> tuple[object, ...]:
        return Translation, self._state()

    def __repr__(self) -> str:
        return repr(self._state())

    def placed(self, placements: list[Placement]) -> Translation:
        return Translation(self.texts, self.language, self.options, self.includes.texts, tuple(placements))

    def preprocess(self, file: str, text: str, log: Log) -> Preprocessor:
        preprocessor = Preprocessor(self.options, self.includes, log)
        preprocessor.run(text, file)
        return preprocessor

    def _parse(self, file: str, text: str, log: Log, earlier: list[ir.Unit]) -> ir.Unit:
        options, source, start = self.options, self.preprocess(file, text, log), start_of(file)
        words = {token.text for token in source.tokens}
        is_library = len(self.texts) == 1 and not options.entry_point and "main" not in words
        if is_library and "mainImage" in words and "#version" not in text:
            from nirshade.glsl.shadertoy import toy_declarations

            source = self.preprocess(file, f"{toy_declarations(text, ['sampler2D'] * 4)}\n#line 1\n{text}", log)
        language = source.language
        default = "frag" if is_library else self.default_stage
        name = source.stage or options.stage or (earlier[0].stage if earlier else default)
        if name is None:
            raise log.fatal(start, f"the stage is not known; {_ADVICE}")
        language.set_stage(name)
        unit = ir.Unit(start, name, language.version, language.is_es)
        unit.is_opengl, unit.entry_point = language.is_opengl, options.entry_point or "main"
        unit.sources = {file: text, **self.includes.texts}
        unit.has_precise = "precise" in words
        has_subgroups = any([word.startswith(_SUBGROUP_WORDS) for word in words])
        is_free = options.target_env in (None, "opengl")
        unit.spirv_version = options.spirv_version or (
            (1, 3) if has_subgroups and is_free else TARGET_ENVS.get(options.target_env or "", (1, 0))
        )
        if earlier:
            unit.constants, unit.spec_lengths = earlier[0].constants, earlier[0].spec_lengths
            earlier[0].has_precise |= unit.has_precise
        p = Parser(source.tokens, language, unit, log)
        p.may_raise_spirv = is_free and options.spirv_version is None
        p.directives = [(directive.position, directive.tokens) for directive in reversed(source.directives)]
        parse_unit(p)
        p.require(source.tokens[0], _STAGE_GATES.get(name, ""), "this stage")
        if "writeonly" in words:
            from nirshade.glsl.flow import check_writeonly

            for signature in unit.signatures:
                check_writeonly(signature.body or [], log)
        return unit

    def _units(self, log: Log) -> list[ir.Unit]:
        units: list[ir.Unit] = []
        for file, text in self.texts:
            if self.language == "glsl":
                units.append(self._parse(file, text, log, units))
            else:
                from nirshade.glsl.sexp.reader import read_unit

                units.append(read_unit(text, file, self.options, log))
        self.includes.is_sealed = True
        log.check()
        return units

    def check(self) -> list[Diagnostic]:
        """The warnings, if there is no error. Nothing is linked, so no main is needed."""
        from nirshade.glsl.flow import UninitializedReads

        log = Log()
        for unit in self._units(log):
            stage.check_calls(unit, log, [])
            stage.check_outputs(unit, log)
            locations.check_locations(unit, log, False)
            for signature in unit.signatures:
                UninitializedReads(log).check(signature)
        log.check()
        return log.warnings

    def link(self, log: Log, may_be_library: bool = False) -> ir.Unit:
        """A new unit, with only the locations and bindings that its sources give."""
        unit = stage.link_stage(self._units(log), log)
        if not (may_be_library and any([signature.body is not None for signature in unit.signatures])):
            stage.require_main(unit, log)
        locations.check_locations(unit, log)
        return unit

    def unit(self) -> ir.Unit:
        if self._unit is None:
            log, options = Log(), self.options
            unit = self.link(log, not options.entry_point)
            labelled = {(variable.mode, variable.label): variable for variable in unit.variables}
            for mode, label, qualifier, number in self.placements:
                labelled[mode, label].qualifiers[qualifier] = number
            is_free = options.target_env in (None, "opengl")
            locations.assign_locations(unit, log, options.auto_locations or is_free)
            bindings.assign_bindings(unit, log, options.binding_bases, options.auto_bindings or is_free, {})
            log.check()
            self._unit, self.warnings = unit, log.warnings
        return self._unit

    @property
    def is_library(self) -> bool:
        """Whether it has functions but no main, so that all it can do is have them called."""
        return self.unit().main() is None

    def to_nir(self, for_debugging: bool = False) -> nir.Shader:
        if not for_debugging:
            stage.require_main(self.unit(), Log())
        shader = lower_unit(self.unit(), self.language != "glsl", for_debugging)
        if self.language != "glsl" and shader.entry_points:
            from nirshade.glsl.sexp.reader import check_lowered

            check_lowered(shader, self.unit())
        return shader

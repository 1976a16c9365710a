"""The public face of the compiler: `load`, `compile`, `check`, `link` and `Shader`.

What is imported late, to start faster, is imported under `compiling`, so that no fork can cut an import in half.
"""

from __future__ import annotations

import os
from collections.abc import Callable, Collection, Mapping, Sequence

from nirshade.compiling import Blaming, compiles, compiling
from nirshade.errors import CompileError, Diagnostic, UsageError
from nirshade.hints import TYPE_CHECKING, Any
from nirshade.inputs import Text, explained, read_files, source_of, translation_of
from nirshade.nir import intrinsics, ir, scalars, structure, types
from nirshade.nir.walk import instructions, used_variables
from nirshade.passes.pipeline import Observer, Pipeline
from nirshade.runtime import WATCHES
from nirshade.source import Source

if TYPE_CHECKING:
    import numpy as np

    from nirshade.debug.dispatch import Programs
    from nirshade.debug.function import Function
    from nirshade.debug.trace import Trace
    from nirshade.linking import Link
    from nirshade.reflection import Reflection
    from nirshade.rewriting import Pass
    from nirshade.runtime.program import Program


def compile(source: Text | Sequence[Text], *, optimize: bool = True, **options: Any) -> Shader:
    """Compiles GLSL from text, or SPIR-V from bytes. Raises CompileError if it is not valid.

    GLSL with functions but no main is a library: it needs no stage, and is only for `function` or, if it has
    Shadertoy's mainImage, for `render`.

    A list of GLSL sources is linked into one stage. The options are:

    - `language`: "glsl", "glsl-ir", "nir" or "spirv".
    - `stage`: "vert", "tesc", "tese", "geom", "frag", "comp", "task", "mesh", "rgen", "rint", "rahit", "rchit",
      "rmiss" or "rcall". GLSL needs it, unless `file` or a pragma tells.
    - `entry_point`: GLSL's function in place of main. With `stage`, it picks one entry point of a module.
    - `file`: the input's name in messages, which is also where its includes are looked for first.
    - `defines`, a mapping of macros to their values, and `include_dirs`.
    - `target_env`: "vulkan1.0" to "vulkan1.4", or "opengl". Without it both dialects are accepted.
    - `spirv_version`, such as (1, 4), and `version`, such as "450core", which overrides `#version`.
    - `auto_bindings` and `auto_locations`, which let a Vulkan target leave those out, and `binding_bases`, a mapping
      from "ubo", "ssbo", "texture", "sampler" or "image" to a number that is added to such bindings.
    """
    return Shader(source_of(source, **options), optimize)


def load(path: str | os.PathLike[str] | Sequence[str | os.PathLike[str]], **options: Any) -> Shader:
    """Like `compile`, for a file or for several of one stage. `.spv`, `.nir` and `.ir` tell the language, and any other
    suffix means GLSL, whose stage is told by one such as `.frag` or `.frag.glsl`.
    """
    names, contents = read_files(path)
    return compile(contents, file=names, **options)


@compiles
def check(source: Text | Sequence[Text], **options: Any) -> list[Diagnostic]:
    """Runs only the GLSL front end, so no main is needed. Returns the warnings, or raises CompileError."""
    options.pop("optimize", None)
    translation = translation_of(source, **options)
    translation.default_stage = "frag"
    file = translation.texts[0][0]
    try:
        if not any(text.strip() for _, text in translation.texts):
            raise CompileError(Diagnostic("there is nothing to check", file))
        return translation.check()
    except CompileError as error:
        raise explained(error, Source(translation, translation.language, file)) from None


@compiles
def preprocess(source: Text, **options: Any) -> tuple[str, list[str]]:
    """GLSL with its macros expanded and its includes in place, and the paths of those includes."""
    from nirshade.glsl.log import Log
    from nirshade.glsl.preprocessor.output import preprocessed_text

    translation, log = translation_of(source, **options), Log()
    text = preprocessed_text(translation.preprocess(*translation.texts[0], log), translation.texts[0][0])
    log.check()
    return text, list(translation.includes.texts)


@compiles
def link(*shaders: Shader) -> tuple[Shader, ...]:
    """Checks that the stages of a pipeline, in order, fit together. Raises CompileError if they do not.

    In the new shaders, the locations and bindings that GLSL left open agree from stage to stage. If all are optimised,
    their SPIR-V also lacks the varyings that are unused or constant, so use it only together.
    """
    from nirshade.glsl.linker.pipeline import link_pipeline
    from nirshade.linking import Link

    if len({shader._link and shader._link[0] for shader in shaders}) > 1:  # some have been fitted to other stages
        shaders = tuple(shader.apply() if shader._link else shader for shader in shaders)
    linked = link_pipeline(
        [shader._source.translation or (shader._source.file, shader._nir(False)) for shader in shaders]
    )
    sources = [
        shader._source if new is None else shader._source.replaced(content=new)
        for shader, new in zip(shaders, linked, strict=True)
    ]
    shared = Link(sources) if all(shader._optimize for shader in shaders) else None
    return tuple(Shader(sources[i], one._optimize, (shared, i) if shared else None) for i, one in enumerate(shaders))


class Shader:
    """A compiled shader. It never changes, and any number of threads can use it. Get one from `load` or `compile`."""

    @compiles
    def __init__(self, source: Source, optimize: bool, link: tuple[Link, int] | None = None) -> None:
        self._source = source
        self._link = link
        self._optimize = optimize
        self._forms: dict[object, Any] = {}
        with Blaming(source.file):
            try:
                self._is_library = source.translation is not None and source.translation.is_library
                self._unused_reading = [] if self._is_library else [source.read()]
            except CompileError as error:
                raise explained(error, source) from None
            self._prints = any(map(_prints, self._unused_reading))

    def __reduce__(self) -> tuple[type[Shader], tuple[object, ...]]:
        return Shader, (self._source, self._optimize, self._link)

    def __repr__(self) -> str:
        return f"<nirshade.Shader {self._source.file}>"

    @property
    def warnings(self) -> list[Diagnostic]:
        """What the GLSL front end had to say. `check` looks further."""
        return list(self._source.translation.warnings) if self._source.translation else []

    @property
    def is_glsl(self) -> bool:
        """Whether it was compiled from GLSL or GLSL IR."""
        return self._source.translation is not None

    @property
    def includes(self) -> list[str]:
        """The paths of the files that its GLSL included."""
        return list(self._source.translation.includes.texts) if self._source.translation else []

    def _read(self) -> ir.Shader:
        """The shader as written, for the caller to keep or change."""
        with compiling:
            return self._unused_reading.pop() if self._unused_reading else self._source.read()

    def _form(self, key: object, build: Callable[[], Any]) -> Any:
        return self._forms[key] if key in self._forms else self._new_form(key, build)

    @compiles
    def _new_form(self, key: object, build: Callable[[], Any]) -> Any:
        with Blaming(self._source.file):
            if key not in self._forms:
                self._forms[key] = build()
            return self._forms[key]

    def _build(self, optimize: bool, observer: Observer | None = None) -> ir.Shader:
        shader = self.module() if optimize else self._read()
        if optimize:
            Pipeline(shader, observer).optimize()
        return shader

    def _nir(self, optimize: bool) -> ir.Shader:
        shader: ir.Shader = self._form(("nir", optimize), lambda: self._build(optimize))
        return shader

    @compiles
    def module(self) -> ir.Shader:
        """A new copy of its NIR, unoptimised, to look at or change with `nirshade.rewriting`."""
        shader = self._read()
        if self._link is not None:
            self._link[0].apply(self._link[1], shader)
        return shader

    @compiles
    def apply(self, *passes: Pass) -> Shader:
        """A new Shader that these passes have changed, in order. Raises `rewriting.PassError` if one breaks it.

        A pass is a function of a module, or the name of a built-in one. The first gets the shader as written.
        """
        from nirshade.rewriting import run, to_text

        module = self.module()
        run(module, passes)
        return Shader(Source(to_text(module, debug=True), "nir", self._source.file), self._optimize)

    @compiles
    def to_glsl_ir(self) -> str:
        """The linked GLSL IR as S-expressions, which `compile(text, language="glsl-ir")` reads back."""
        from nirshade.glsl.sexp.printer import print_unit

        if self._source.translation is None:
            raise UsageError(f"{self._source.file} has no GLSL IR, since it was not compiled from GLSL")
        return print_unit(self._source.translation.unit())

    @compiles
    def to_nir(self, debug: bool = False) -> str:
        """NIR text, which `compile(text, language="nir")` reads back without loss.

        It has the source lines that SPIR-V or NIR input had. With `debug` it has those of GLSL too.
        """
        from nirshade.nir.printer import print_shader

        return print_shader(self._nir(self._optimize), debug or not self._source.translation)

    @compiles
    def trace_passes(self) -> list[tuple[str, str]]:
        """The NIR text as read, under the name "input", and then after each pass that changed it, under its name."""
        from nirshade.nir.printer import print_shader

        debug = not self._source.translation
        steps = [("input", print_shader(self._nir(False), debug))]
        self._build(self._optimize, lambda name, shader: steps.append((name, print_shader(shader, debug))))
        return steps

    @compiles
    def to_spirv(self, debug: bool = False) -> bytes:
        """A SPIR-V module. With `debug` it keeps the source lines and text that the input had."""
        with Blaming(self._source.file):
            from nirshade.passes.lower_long_constants import long_constants, lower_long_constants
            from nirshade.passes.lower_multilevel_breaks import has_multilevel_breaks, lower_multilevel_breaks
            from nirshade.spirv.writer import write_spirv

            shader = self._nir(self._optimize)
            if has_multilevel_breaks(shader) or long_constants(shader):
                del self._forms["nir", self._optimize]  # the NIR text should still show them as they were
                lower_multilevel_breaks(shader)
                lower_long_constants(shader)
            return write_spirv(shader, debug)

    @compiles
    def reflect(self) -> Reflection:
        """The interface of the first entry point. It does not depend on `optimize`."""
        from nirshade.reflection import reflect

        shader = self._nir(True)  # no pass changes the interface, and only now is it known what is really used
        entry = shader.entry_points[0]
        return reflect(shader, entry, used_variables([entry.function]))

    @compiles
    def dtype(self, name: str, length: int = 0) -> np.dtype[Any]:
        """The NumPy dtype of a struct or block, or of an array member's elements, with the shader's own offsets.

        `name` can be a path, such as "Scene.lights". `length` is for a block that ends in a runtime array.
        """
        from nirshade.runtime.dtypes import find_dtype

        return find_dtype(self._nir(self._optimize), name, length)

    @compiles
    def specialize(
        self, values: Mapping[int | str, bool | int | float] | Mapping[int, Any] | Mapping[str, Any]
    ) -> Shader:
        """A new Shader in which these specialization constants, by id or by name, are plain constants."""
        written = self._source.read(for_debugging=True) if self._is_library else self._nir(False)
        specs = [spec for spec in written.spec_constants if spec.op is structure.SPEC_CONSTANT]
        chosen = dict(self._source.specialization)
        for key, value in values.items():
            matching = [spec for spec in specs if key in (spec.name, spec.indices[0])]
            if not matching:
                known = ", ".join(f"{spec.indices[0]} {spec.name}".strip() for spec in specs) or "none"
                raise UsageError(f"there is no specialization constant {key!r}; the shader has {known}")
            chosen[matching[0].indices[0]] = _spec_bits(key, matching[0].type, value)
        return Shader(self._source.replaced(specialization=tuple(sorted(chosen.items()))), self._optimize, self._link)

    def dispatch(
        self,
        groups: int | Sequence[int],
        resources: Mapping[Any, Any] | None = None,
        *,
        timeout: float | None = None,
        threads: int | None = None,
        subgroup_size: int = 16,
        isa: str = "host",
        sanitize: bool | str | Collection[str] | None = None,
        trace: int | Sequence[int] | None = None,
    ) -> Trace | None:
        """Runs a compute shader on the CPU, over that many workgroups, changing the bound arrays in place.

        `resources` has arrays, textures or plain values, by name or by `(set, binding)`. If one is missing or wrong,
        ResourceError is raised before anything runs. After `timeout` seconds ShaderTimeoutError is raised. `threads`
        defaults to all cores, and `isa` can hold the code to "avx512", "avx2" or "sse".

        With `sanitize`, which is True or some kinds of finding, SanitizerError is raised afterwards for what the shader
        did wrong. With `trace`, a global invocation id, the result is each line that this invocation ran.
        """
        resources = {} if resources is None else resources
        if self._needs_instruments(sanitize, trace):
            programs: Programs = self._form("programs", self._make_programs)
            return programs.dispatch(groups, resources, sanitize, trace, timeout, threads, subgroup_size, isa)
        program: Program = self._form("program", self._make_program)
        program.dispatch(groups, resources, timeout, threads, subgroup_size, isa)
        return None

    @compiles
    def function(self, name: str, /, **defaults: Any) -> Function:
        """Any function of the shader, to call over NumPy arrays. "noise(vec3)" picks one overload.

        An argument's last axes hold one value, and the others are broadcast. The call gives the returned value and the
        `out` and `inout` parameters, as a tuple if there are several. Keywords give it the uniforms, textures, inputs
        and globals that it uses, and so does a mapping `resources`. The other keywords are `sanitize`, `timeout`,
        `threads` and `isa`, as for `dispatch`, and `precision="f64"`, which computes in doubles. `defaults` are
        keywords for every call.
        """
        from nirshade.debug.function import Function, Functions

        return Function(self._form("functions", lambda: Functions(self._source, self._optimize)), name, defaults)

    def _needs_instruments(self, sanitize: object, trace: object) -> bool:
        return bool(sanitize or trace is not None or self._prints or WATCHES)

    def _make_programs(self) -> Programs:
        from nirshade.debug.dispatch import Programs

        return Programs(self._source, self._optimize)

    def _make_program(self) -> Program:
        from nirshade.runtime.program import Program

        return Program(self._read, repr(self._source.replaced(file="")), self._optimize)


def _prints(shader: ir.Shader) -> bool:
    may_print = "SPV_KHR_non_semantic_info" in shader.extensions or shader.spirv_version >= (1, 6)
    bodies = [function.body for function in shader.functions] if may_print else []
    return any(instr.op is intrinsics.DEBUG_PRINTF for body in bodies for instr in instructions(body))


def _spec_bits(key: object, type: types.Type, value: Any) -> int:
    low, high = scalars.integer_range(type.base, type.bit_size)
    try:
        if type.base == "float" and not isinstance(value, str):
            return scalars.encode(float(value), "float", type.bit_size)
        if int(value) == value and low <= int(value) <= high:
            return scalars.encode(int(value), type.base, type.bit_size)
    except (TypeError, ValueError, OverflowError):
        pass
    raise UsageError(f"specialization constant {key!r} is {type}, which cannot be {value!r}")

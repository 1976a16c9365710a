"""The public face of the compiler: `load`, `compile` and `Shader`."""

from __future__ import annotations

import _thread
import os
from collections.abc import Callable, Mapping, Sequence
from typing import TYPE_CHECKING, Any

from nirshade.compiling import compiling
from nirshade.errors import UsageError
from nirshade.nir import ir, scalars, structure, types
from nirshade.nir.walk import used_variables
from nirshade.passes.pipeline import Observer, Pipeline
from nirshade.source import Source

if TYPE_CHECKING:
    import numpy as np

    from nirshade.reflection import Reflection
    from nirshade.runtime.program import Program

_LANGUAGES = {".spv": "spirv", ".nir": "nir"}


def compile(
    source: str | bytes | bytearray | memoryview,
    *,
    stage: str | None = None,
    entry_point: str | None = None,
    language: str | None = None,
    optimize: bool = True,
    file: str | None = None,
) -> Shader:
    """Reads SPIR-V from bytes, or NIR from text with `language="nir"`. Raises CompileError if it is not valid.

    `stage` and `entry_point` pick one entry point of a module; without them all are kept. `file` names the input in
    messages.
    """
    content = source if isinstance(source, str) else bytes(memoryview(source))
    language = language or ("glsl" if isinstance(content, str) else "spirv")
    if isinstance(content, bytes) and language != "spirv":
        content = content.decode("utf-8-sig", errors="replace")
    return Shader(Source(content, language, file or f"<{language}>", stage, entry_point), optimize)


def load(path: str | os.PathLike[str], **options: Any) -> Shader:
    """Like `compile`, for a file. Its suffix tells the language: `.spv` or `.nir`."""
    name = os.fspath(path)
    with open(name, "rb") as file:
        content = file.read()
    options["language"] = options.get("language") or _LANGUAGES.get(os.path.splitext(name)[1].lower(), "glsl")
    return compile(content, file=name, **options)


class Shader:
    """A compiled shader. It never changes, and any number of threads can use it. Get one from `load` or `compile`."""

    def __init__(self, source: Source, optimize: bool) -> None:
        self._source = source
        self._optimize = optimize
        self._lock = _thread.RLock()
        self._forms: dict[object, Any] = {}
        with compiling:
            self._unused_reading = [source.read()]

    def __reduce__(self) -> tuple[type[Shader], tuple[Source, bool]]:
        return Shader, (self._source, self._optimize)

    def __repr__(self) -> str:
        return f"<nirshade.Shader {self._source.file}>"

    def _read(self) -> ir.Shader:
        """The shader as written, for the caller to keep or change."""
        with self._lock:
            return self._unused_reading.pop() if self._unused_reading else self._source.read()

    def _form(self, key: object, build: Callable[[], Any]) -> Any:
        if key not in self._forms:
            with self._lock, compiling:
                if key not in self._forms:
                    self._forms[key] = build()
        return self._forms[key]

    def _build(self, optimize: bool, observer: Observer | None = None) -> ir.Shader:
        shader = self._read()
        if optimize:
            Pipeline(shader, observer).optimize()
        return shader

    def _nir(self, optimize: bool) -> ir.Shader:
        shader: ir.Shader = self._form(("nir", optimize), lambda: self._build(optimize))
        return shader

    def to_nir(self) -> str:
        """NIR text, which `compile(text, language="nir")` reads back without loss."""
        from nirshade.nir.printer import print_shader

        with compiling:
            return print_shader(self._nir(self._optimize))

    def trace_passes(self) -> list[tuple[str, str]]:
        """The NIR text as read, under the name "input", and then after each pass that changed it, under its name."""
        from nirshade.nir.printer import print_shader

        with compiling:
            steps = [("input", print_shader(self._nir(False)))]
            self._build(self._optimize, lambda name, shader: steps.append((name, print_shader(shader))))
        return steps

    def to_spirv(self, debug: bool = False) -> bytes:
        """A SPIR-V module. With `debug` it keeps the source lines and text that the input had."""
        from nirshade.passes.lower_multilevel_breaks import has_multilevel_breaks, lower_multilevel_breaks
        from nirshade.spirv.writer import write_spirv

        with compiling:
            shader = self._nir(self._optimize)
            if has_multilevel_breaks(shader):  # on a copy, since the NIR text should still show them
                shader = self._build(self._optimize)
                lower_multilevel_breaks(shader)
            return write_spirv(shader, debug)

    def reflect(self) -> Reflection:
        """The interface of the first entry point. It does not depend on `optimize`."""
        from nirshade.reflection import reflect

        with compiling:
            shader = self._nir(True)  # no pass changes the interface, and only now is it known what is really used
            entry = shader.entry_points[0]
            return reflect(shader, entry, used_variables([entry.function]))

    def dtype(self, name: str, length: int = 0) -> np.dtype[Any]:
        """The NumPy dtype of a struct or block, or of an array member's elements, with the shader's own offsets.

        `name` can be a path, such as "Scene.lights". `length` is for a block that ends in a runtime array.
        """
        from nirshade.runtime.dtypes import find_dtype

        with compiling:
            return find_dtype(self._nir(self._optimize), name, length)

    def specialize(
        self, values: Mapping[int | str, bool | int | float] | Mapping[int, Any] | Mapping[str, Any]
    ) -> Shader:
        """A new Shader in which these specialization constants, by id or by name, are plain constants."""
        specs = [spec for spec in self._nir(False).spec_constants if spec.op is structure.SPEC_CONSTANT]
        chosen = dict(self._source.specialization)
        for key, value in values.items():
            matching = [spec for spec in specs if key in (spec.name, spec.indices[0])]
            if not matching:
                known = ", ".join(f"{spec.indices[0]} {spec.name}".strip() for spec in specs) or "none"
                raise UsageError(f"there is no specialization constant {key!r}; the shader has {known}")
            chosen[matching[0].indices[0]] = _spec_bits(key, matching[0].type, value)
        return Shader(self._source._replace(specialization=tuple(sorted(chosen.items()))), self._optimize)

    def dispatch(
        self,
        groups: int | Sequence[int],
        resources: Mapping[Any, Any] | None = None,
        *,
        timeout: float | None = None,
        threads: int | None = None,
        subgroup_size: int = 16,
        isa: str = "host",
    ) -> None:
        """Runs a compute shader on the CPU, over that many workgroups, changing the bound arrays in place.

        `resources` has arrays, textures or plain values, by name or by `(set, binding)`. If one is missing or wrong,
        ResourceError is raised before anything runs. After `timeout` seconds ShaderTimeoutError is raised. `threads`
        defaults to all cores, and `isa` can hold the code to "avx512", "avx2" or "sse".
        """
        program: Program = self._form("program", self._make_program)
        program.dispatch(groups, resources or {}, timeout, threads, subgroup_size, isa)

    def _make_program(self) -> Program:
        from nirshade.runtime.program import Program

        return Program(self._read, repr(self._source._replace(file="")), self._optimize)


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

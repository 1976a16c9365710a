"""The one way in for dispatch, function, draw and render.

1. `Request.of` says which instruments a run needs.
2. `Instrumented` has the `read` and `identity` to build a Program or a Stage from.
3. A `Session` gives each of them the hidden buffers for one run, and then prints, counts and raises.
"""

from __future__ import annotations

import threading
from collections.abc import Callable, Collection, Mapping
from typing import Any, NamedTuple, TypeAlias, TypeVar

from nirshade.debug.check_barriers import check_barriers
from nirshade.debug.check_bounds import check_bounds, check_divisions
from nirshade.debug.check_nans import check_nans
from nirshade.debug.check_races import Aliases, check_races, find_aliases
from nirshade.debug.check_uninitialized import check_uninitialized
from nirshade.debug.coverage import Counters, Point, survey
from nirshade.debug.findings import KINDS, merged
from nirshade.debug.flatten import drop_borrowed_lines, is_hidden
from nirshade.debug.grid import Grid
from nirshade.debug.printf import Printf
from nirshade.debug.probe import Probe, Run, resource_key
from nirshade.debug.references import check_references, find_regions
from nirshade.debug.trace import Trace, Tracer
from nirshade.errors import SanitizerError, UsageError
from nirshade.nir import intrinsics, modes
from nirshade.nir.ir import Shader
from nirshade.passes.lower_undef_to_zero import lower_undef_to_zero
from nirshade.passes.specialize import specialize
from nirshade.runtime import WATCHES
from nirshade.runtime.interface import Interface
from nirshade.source import Source

Sanitize: TypeAlias = "bool | str | Collection[str] | None"
Result = TypeVar("Result")
_counting = threading.Lock()


def kinds_of(sanitize: Sanitize) -> tuple[str, ...]:
    if not isinstance(sanitize, Collection):
        return KINDS if sanitize else ()
    wanted = sanitize.replace(",", " ").split() if isinstance(sanitize, str) else sanitize
    for kind in wanted:
        if kind not in KINDS:
            raise UsageError(f"there is no sanitizer {kind!r}; they are {', '.join(KINDS)}")
    return tuple(kind for kind in KINDS if kind in wanted)


class Request(NamedTuple):
    """All that the instrumented code depends on. printf needs no asking."""

    sanitize: tuple[str, ...]
    traces: bool
    covers: bool
    aliases: Aliases = ()

    @staticmethod
    def of(sanitize: Sanitize, traces: bool) -> Request:
        """A `sanitize` of None leaves it to the watches."""
        watched = [kind for watch in WATCHES for kind in watch.sanitize]
        return Request(kinds_of(watched if sanitize is None else sanitize), traces, any(w.covers for w in WATCHES))

    def with_aliases(self, interface: Interface, resources: Mapping[Any, Any]) -> Request:
        """Two bindings of the same memory can race with each other."""
        if "race" not in self.sanitize:
            return self
        given = interface.assign(resources)
        buffers = {
            resource_key(resource.variable): given[resource]
            for resource in interface.resources
            if resource.variable.mode in (modes.MEM_SSBO, modes.MEM_UBO) and resource.is_used and resource in given
            if not resource.is_array and not is_hidden(resource.variable)
        }
        return self._replace(aliases=find_aliases(buffers))


class _Instruments:
    """Those of one reading of a shader, which they change."""

    def __init__(self, shader: Shader, source: Source, request: Request, points: list[Point]) -> None:
        specialize(shader, {}, freeze=True)
        p = self.probe = Probe(shader, source.file)
        kinds = request.sanitize
        if {"out-of-bounds", "race", "uninitialized"}.intersection(kinds):
            check_bounds(p, "out-of-bounds" in kinds)
            if shader.referents:
                check_references(p, "out-of-bounds" in kinds)
        for kind, check in (
            ("division-by-zero", check_divisions),
            ("divergent-barrier", check_barriers),
            ("race", lambda p: check_races(p, request.aliases)),
            ("uninitialized", check_uninitialized),
            ("nan", check_nans),
        ):
            if kind in kinds:
                check(p)
        self.tracer = Tracer(p) if request.traces else None
        self.counters = Counters(p, points) if request.covers else None
        self.printf = Printf(p) if any(instr.op is intrinsics.DEBUG_PRINTF for instr in p.places) else None
        p.finish(keeps_declarations=source.zeroes_undefined)
        if source.zeroes_undefined:
            lower_undef_to_zero(shader)


class Instrumented:
    """`shape` must leave the shader with one entry point, and `detail` is the same only for the same `shape`."""

    def __init__(
        self, request: Request, source: Source, shape: Callable[[Shader], Shader] | None = None, detail: str = ""
    ) -> None:
        self._source = source
        self._shape = shape
        self.request = request
        self.identity = repr((source.replaced(file=""), detail, request))

    def read(self) -> Shader:
        """Every reading is instrumented in the same way, so the tables of any one serve for all."""
        shader = self._source.read(for_debugging=True)
        drop_borrowed_lines(shader)
        points = survey(shader) if self.request.covers else []
        shader = self._shape(shader) if self._shape else shader
        self.instruments = _Instruments(shader, self._source, self.request, points)
        return shader


class Session:
    """One dispatch, call or draw."""

    def __init__(self) -> None:
        self._runs: list[tuple[_Instruments, Run]] = []
        self.trace: Trace | None = None

    def hidden(
        self, shader: Instrumented, interface: Interface, given: Mapping[Any, Any], grid: Grid, traced: Any
    ) -> dict[str, Any]:
        """The resources to add to the given ones. `traced` has the coordinates of an invocation in the grid."""
        values, instruments = interface.assign(given), shader.instruments
        number = grid.number(traced) if shader.request.traces else 0
        run = Run(grid, number, {resource_key(resource.variable): value for resource, value in values.items()})
        run.regions = find_regions(interface, given) if instruments.probe.laid else []
        run.arrays = {name: make(run) for name, make in instruments.probe.makers.items()}
        self._runs.append((instruments, run))
        return run.arrays

    def __enter__(self) -> Session:
        return self

    def __exit__(self, *error: object) -> None:
        """What a shader printed and covered still counts if it was stopped."""
        for instruments, run in self._runs:
            if instruments.printf:
                instruments.printf.print(run)
            if instruments.counters:
                counts = instruments.counters.read(run)
                with _counting:
                    for watch in [watch for watch in WATCHES if watch.covers]:
                        watch.coverage.counts.update(counts)
            if instruments.tracer:
                self.trace = instruments.tracer.read(run)

    def checked(self, result: Result) -> Result:
        """Returns it if the sanitizers found nothing."""
        findings = merged(found for one, run in self._runs for read in one.probe.readers for found in read(run))
        if findings:
            raise SanitizerError(findings, result)
        return result

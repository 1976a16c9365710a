"""Dispatches a compute shader with instruments."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from typing import Any

from nirshade.debug.grid import Grid
from nirshade.debug.instruments import Instrumented, Request, Sanitize, Session
from nirshade.debug.trace import Trace
from nirshade.nir.ir import Shader
from nirshade.runtime.interface import checked_resources
from nirshade.runtime.program import Program, select_compute
from nirshade.source import Source


class Programs:
    """One for each set of instruments that a compute shader has been run with.

    `shape` makes that shader of the one as written, and `detail` is the same only for the same way of doing so.
    """

    def __init__(
        self, source: Source, optimize: bool, shape: Callable[[Shader], Shader] = select_compute, detail: str = ""
    ) -> None:
        self._arguments = source, shape, detail
        self._optimize = optimize
        self._built: dict[Request, tuple[Instrumented, Program]] = {}

    def get(self, request: Request, resources: Mapping[Any, Any]) -> tuple[Instrumented, Program]:
        return self._get(request.with_aliases(self._get(request)[1].interface, resources))

    def _get(self, request: Request) -> tuple[Instrumented, Program]:
        if request not in self._built:
            shader = Instrumented(request, *self._arguments)
            self._built.setdefault(request, (shader, Program(shader.read, shader.identity, self._optimize)))
        return self._built[request]

    def dispatch(
        self, groups: Any, resources: Mapping[Any, Any], sanitize: Sanitize, trace: Any, *options: Any
    ) -> Trace | None:
        """`options` are those of `Program.dispatch`."""
        resources = checked_resources(resources)
        shader, program = self.get(Request.of(sanitize, trace is not None), resources)
        grid = Grid("invocation", program.group_counts(groups), tuple(program.launch.size))
        with Session() as session:
            hidden = session.hidden(shader, program.interface, resources, grid, trace)
            program.dispatch(groups, {**resources, **hidden}, *options)
        return session.checked(session.trace)

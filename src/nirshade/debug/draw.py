"""Draws with instruments in both stages."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Any

from nirshade.debug.grid import Grid
from nirshade.debug.instruments import Instrumented, Request, Sanitize, Session
from nirshade.errors import UsageError
from nirshade.graphics.parameters import MAX_EXTENT
from nirshade.graphics.pipeline import Pipeline
from nirshade.graphics.stage import Stage, share_out
from nirshade.source import Source


class Pipelines:
    """One for each set of instruments that a linked pair of shaders, each with its `optimize`, has been drawn with."""

    def __init__(self, shaders: Sequence[tuple[Source, bool]], origin: str | None) -> None:
        self._shaders = shaders
        self._origin = origin
        self._built: dict[tuple[Request, ...], tuple[list[Instrumented], Pipeline]] = {}

    def start(self, sanitize: Sanitize, vertex: Any, pixel: Any) -> Drawing:
        """`vertex` and `pixel` say what to trace."""
        if vertex is not None and pixel is not None:
            raise UsageError("trace a vertex or a pixel, not both")
        requests = tuple(Request.of(sanitize, traced is not None) for traced in (vertex, pixel))
        if requests not in self._built:
            shaders = [
                Instrumented(request, source) for request, (source, _) in zip(requests, self._shaders, strict=True)
            ]
            first, second = (
                Stage(shader.read, shader.identity, optimize)
                for shader, (_, optimize) in zip(shaders, self._shaders, strict=True)
            )
            self._built.setdefault(requests, (shaders, Pipeline(first, second, self._origin)))
        return Drawing(*self._built[requests], (vertex, pixel))


class Drawing(Session):
    def __init__(self, shaders: list[Instrumented], pipeline: Pipeline, traced: tuple[Any, Any]) -> None:
        super().__init__()
        self.pipeline = pipeline
        self._shaders = shaders
        self._traced = traced

    def all_resources(
        self, given: Mapping[Any, Any], counts: list[int], size: tuple[int, int] | None
    ) -> dict[Any, Any]:
        """`counts` are one more than the highest index of a vertex and of an instance."""
        stages, found = [self.pipeline.vertex, self.pipeline.fragment], dict(given)
        vertices = Grid("vertex", tuple(counts[: 1 + (counts[1] > 1)]))
        grids = [vertices, Grid("pixel", size or (MAX_EXTENT, MAX_EXTENT))]
        shares = share_out(given, {}, stages)
        for shader, stage, share, grid, traced in zip(self._shaders, stages, shares, grids, self._traced, strict=True):
            found |= self.hidden(shader, stage.interface, share, grid, traced)
        return found

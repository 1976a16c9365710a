"""The public face of the rasteriser: `draw` and `resolve`."""

from __future__ import annotations

import contextlib
import functools
import operator
import weakref
from collections.abc import Collection, Mapping, Sequence
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from nirshade.compiling import compiling
from nirshade.errors import ResourceError, UsageError
from nirshade.graphics.assembly import NO_GEOMETRY, assemble, assemble_indexed
from nirshade.graphics.attributes import Attributes
from nirshade.graphics.options import Options, span
from nirshade.graphics.pipeline import Pipeline
from nirshade.graphics.resolve import resolve_program
from nirshade.graphics.stage import Stage
from nirshade.graphics.targets import Targets, pixels_of
from nirshade.runtime.interface import checked_resources
from nirshade.runtime.texture import Texture
from nirshade.runtime.threads import Budget
from nirshade.shader import Shader, compile, link

if TYPE_CHECKING:
    from nirshade.debug.draw import Pipelines
    from nirshade.debug.trace import Trace

_pipelines: weakref.WeakKeyDictionary[Shader, weakref.WeakKeyDictionary[Shader, Pipeline]] = weakref.WeakKeyDictionary()
_variants: weakref.WeakKeyDictionary[Pipeline, Pipelines] = weakref.WeakKeyDictionary()


class Fitted(Shader):
    """A vertex shader that was written for the locations that a fragment shader has by itself, so it is not linked."""


def draw(
    vertex: Shader,
    fragment: Shader | None,
    attributes: Mapping[Any, Any] | NDArray[Any] | None = None,
    resources: Mapping[Any, Any] | None = None,
    color: Any = None,
    depth: NDArray[Any] | None = None,
    indices: Any = None,
    instances: int | range = 1,
    topology: str = "triangles",
    *,
    vertices: int | range | None = None,
    instance_attributes: Mapping[Any, Any] | NDArray[Any] | None = None,
    base_vertex: int = 0,
    primitive_restart: bool = False,
    timeout: float | None = None,
    threads: int | None = None,
    isa: str = "host",
    sanitize: bool | str | Collection[str] | None = None,
    trace: Sequence[int] | None = None,
    trace_vertex: int | Sequence[int] | None = None,
    **state: Any,
) -> Trace | None:
    """Draws triangles, lines or points into the arrays of the list `color` and into `depth`, on the CPU.

    `attributes` has an array for each input of the vertex shader, by name or location, and `resources` is as for
    `Shader.dispatch`, for both stages. If anything is missing or wrong, UsageError is raised before anything runs.

    The fixed-function `state` is: `convention` ("vulkan" or "opengl"), `viewport`, `scissor`, `cull`, `front_face`,
    `line_width`, `clip_distances`, `depth_test`, `depth_write`, `depth_clamp`, `blend`, `blend_constant`,
    `color_mask`, `sample_shading` and `alpha_to_coverage`.

    `sanitize` is as for `dispatch`. With `trace`, a pixel's (x, y) as gl_FragCoord has them, or with `trace_vertex`,
    an index or (index, instance), the result is each line that ran for it.
    """
    for name in state.keys() - Options.__dataclass_fields__.keys():
        if name in ("geometry", "tessellation", "tess_control", "tess_evaluation"):
            raise UsageError(NO_GEOMETRY)
        raise TypeError(f"draw() got an unexpected keyword argument {name!r}")
    options, budget, targets = Options(**state), Budget(threads, timeout), Targets(color, depth)
    fragment, traced = fragment or _nothing(), trace_vertex if trace is None else trace
    pipeline, session = pipeline_of(vertex, fragment), None
    if vertex._needs_instruments(sanitize, traced) or fragment._needs_instruments(sanitize, traced):
        session = _instrumented(pipeline, vertex, fragment).start(sanitize, trace_vertex, trace)
        pipeline = session.pipeline
    by_rate = {"vertex": attributes, "instance": instance_attributes}
    arrays = Attributes(pipeline.vertex.declared, pipeline.used, {k: v for k, v in by_rate.items() if v is not None})
    is_opengl, base_vertex = pipeline.is_opengl(options), operator.index(base_vertex)
    if indices is not None:
        if vertices is not None:
            raise UsageError("give vertices or indices, not both; a slice of the indices draws a part")
        is_strict = pipeline.vertex.writes_memory
        assembly = assemble_indexed(topology, indices, base_vertex, primitive_restart, is_opengl, is_strict)
    else:
        count = arrays.count("vertex") if vertices is None else vertices
        if count is None:
            raise UsageError("no attribute tells how many vertices there are, so give vertices or indices")
        assembly = assemble(topology, span("vertices", count), is_opengl)
        base_vertex = 0 if is_opengl else span("vertices", count).start
    instances = span("instances", instances)
    for rate, drawn in (("vertex", assembly.vertices), ("instance", instances)):
        arrays.check_reach(rate, drawn[-1] if len(drawn) else -1)
    resources = checked_resources({} if resources is None else resources)
    if session:
        counts = [int(drawn[-1]) + 1 if len(drawn) else 0 for drawn in (assembly.vertices, instances)]
        resources = session.all_resources(resources, counts, targets.size)
    with session or contextlib.nullcontext():
        pipeline.draw(assembly, instances, base_vertex, arrays, resources, targets, options, budget, isa)
    return session.checked(session.trace) if session else None


def resolve(samples: NDArray[Any] | Texture, *, srgb: bool = False) -> NDArray[Any]:
    """A new image from one shaped `(height, width, samples[, channels])`: the mean of each pixel's samples.

    With `srgb` that is taken in linear light. Integers of 32 bits have no mean, so they give their first sample.
    """
    array = pixels_of(samples, "resolve")
    if array.ndim not in (3, 4) or not array.size:
        raise ResourceError(f"resolve needs the shape (height, width, samples[, channels]), not {array.shape}")
    if not array.dtype.isnative or array.dtype.kind not in "fiu" or array.itemsize > 4:
        raise ResourceError(f"resolve needs numbers of up to 32 bits in this machine's byte order, not {array.dtype}")
    result = array[:, :, 0].copy()
    if array.shape[2] > 1 and (array.dtype.kind == "f" or array.itemsize <= 2):
        images: list[Any] = [np.require(array, requirements=["C", "A"]), result]
        if srgb or getattr(samples, "srgb", False):
            images = [Texture(image, srgb=True) for image in images]
        resources = {"gl_Samples": images[0], "gl_Resolved": images[1]}
        resolve_program(array.shape[2]).dispatch(array.shape[1::-1], resources, None, None, 16, "host")
    return result


@functools.cache
def _nothing() -> Shader:
    return compile("#version 450\nvoid main() {}", stage="frag", file="<no fragment shader>")


def only_stage(shader: Shader, stage: str, role: str) -> Shader:
    if not isinstance(shader, Shader):
        raise UsageError(f"the {role} shader must be a Shader from load or compile, not {type(shader).__name__}")
    stages = [entry.stage.name for entry in shader._nir(False).entry_points]
    if stage not in stages:
        why = f"; {NO_GEOMETRY}" * (stages[0] in ("geom", "tesc", "tese"))
        raise UsageError(f"{shader._source.file} is {' and '.join(stages)}, not a {role} shader{why}")
    return shader if len(stages) == 1 else Shader(shader._source.replaced(stage=stage), shader._optimize)


def _origin(fragment: Shader, stage: Stage) -> str | None:
    """GLSL of no particular dialect follows the draw's convention, unless it declares otherwise."""
    translation = fragment._source.translation
    if translation and translation.options.target_env is None and "OriginUpperLeft" in stage.modes:
        return "upper" if "upper" in str(translation.unit().layout.get("gl_FragCoord")) else None
    return "lower" if "OriginLowerLeft" in stage.modes else "upper"


def _linked(vertex: Shader, fragment: Shader) -> tuple[Shader, ...]:
    stages = only_stage(vertex, "vert", "vertex"), only_stage(fragment, "frag", "fragment")
    return stages if isinstance(vertex, Fitted) else link(*stages)


def _instrumented(plain: Pipeline, vertex: Shader, fragment: Shader) -> Pipelines:
    if plain not in _variants:
        with compiling:
            from nirshade.debug.draw import Pipelines

            stages = [(one._source, one._optimize) for one in _linked(vertex, fragment)]
            _variants[plain] = Pipelines(stages, plain.origin)
    return _variants[plain]


def pipeline_of(vertex: Shader, fragment: Shader) -> Pipeline:
    """It is kept for as long as both shaders are."""
    known = _pipelines.get(vertex) if isinstance(vertex, Shader) and isinstance(fragment, Shader) else None
    if known is None or fragment not in known:
        linked = _linked(vertex, fragment)
        first, second = (Stage(one._source.read, repr(one._source.replaced(file="")), one._optimize) for one in linked)
        known = _pipelines.setdefault(vertex, weakref.WeakKeyDictionary())
        known[fragment] = Pipeline(first, second, _origin(linked[1], second))
    return known[fragment]

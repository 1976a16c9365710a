"""What piglit's and VkRunner's scripts have in common: their shaders, and the commands that draw, clear and probe."""

from __future__ import annotations

import functools
import re
from collections.abc import Callable
from typing import Any, ClassVar, Final, TypeVar

import numpy as np

import nirshade
from nirshade.errors import CompileError, ShaderTimeoutError, UsageError
from nirshade.graphics.assembly import NO_GEOMETRY
from nirshade.graphics.parameters import MAX_EXTENT
from nirshade.nir import modes
from nirshade.nir.ir import Variable
from nirshade.runtime.bound import Array
from nirshade.shader import Shader
from nirshade.testing import vertex_data
from nirshade.testing.framebuffer import Framebuffer, Tolerance
from nirshade.testing.script import STAGES, Failure, Line, Script, ScriptError, Section, Unsupported
from nirshade.testing.values import integers, numbers

Handler = TypeVar("Handler", bound=Callable[..., None])

_TOPOLOGIES: Final = {
    **{name.upper(): name for name in ("points", "lines", "line_strip", "line_loop", "quads", "quad_strip")},
    **{name.upper(): name for name in ("triangles", "triangle_strip", "triangle_fan")},
    "POINT_LIST": "points",
    "LINE_LIST": "lines",
    "TRIANGLE_LIST": "triangles",
    "POLYGON": "triangle_fan",
}


def command(pattern: str) -> Callable[[Handler], Handler]:
    """Makes a method run the lines that match, given the pattern's groups. The first match in a class wins."""

    def mark(handler: Handler) -> Handler:
        handler.pattern = re.compile(pattern)  # type: ignore[attr-defined]
        return handler

    return mark


class Machine:
    """The state of one script as it runs. `options` go to every draw and dispatch."""

    PASSTHROUGH: ClassVar[str]
    OTHER_SECTIONS: ClassVar[tuple[str, ...]] = ("require", "test", "vertex data", "comment")
    framebuffer: Framebuffer  # from the start on

    def __init__(self, script: Script, via_spirv: bool, options: dict[str, Any]) -> None:
        self.script = script
        self.via_spirv = via_spirv
        self.options = options
        self.size = [250, 250]
        self.subgroup_size = 16  # of dispatches, since a draw has no choice
        self.sources: dict[str, list[str] | bytes] = {}
        self.state: dict[str, Any] = {}  # for draws
        self.tolerance = Tolerance("0.01")
        self.clear_colour: Array | None = None
        self.clear_depth: float | None = None

    def require(self, text: str) -> None:
        raise NotImplementedError

    def start(self) -> None:
        """After the requirements, and before the first command."""
        raise NotImplementedError

    def shaders(self, *stages: str) -> list[Shader | None]:
        raise NotImplementedError

    def resources(self, shaders: list[Shader]) -> dict[Any, Any]:
        raise NotImplementedError

    def run(self) -> None:
        """No command runs unless every command is known, so that a script cannot half pass."""
        for line in self.script.lines("require"):
            self.run_line(line, functools.partial(self.require, line.text))
        for section in self.script.sections:
            self.run_line(Line(section.line, ""), functools.partial(self._add_section, section))
        commands = [(line, self._parse(line)) for line in self.script.lines("test")]
        if not commands and not self.sources:
            raise Failure("there is no shader and no command")
        self.start()
        for line, step in commands:
            self.run_line(line, step)
        self.finish()

    def run_line(self, line: Line, step: Callable[[], None] | None = None) -> None:
        try:
            (step or self._parse(line))()
        except ScriptError as error:
            error.line = error.line or line.number
            raise
        except (UsageError, ShaderTimeoutError) as error:
            raise Failure(str(error), line.number) from None

    def checked_size(self) -> list[int]:
        if not all(0 < extent <= MAX_EXTENT for extent in self.size):
            raise Failure(f"the framebuffer must be 1 to {MAX_EXTENT} pixels each way")
        return self.size

    def finish(self) -> None:
        """After the last command."""

    def _parse(self, line: Line) -> Callable[[], None]:
        for owner in type(self).__mro__:
            for handler in vars(owner).values():
                found = hasattr(handler, "pattern") and handler.pattern.fullmatch(line.text.removesuffix(";"))
                if found:
                    return functools.partial(getattr(self, handler.__name__), *found.groups(""))
        raise Unsupported(f"the command '{line.text}' is not supported", line.number)

    def _add_section(self, section: Section) -> None:
        name, _, form = section.name.partition(" shader")
        if name not in STAGES or "shader" not in section.name or form not in ("", " passthrough", " binary"):
            if section.name not in self.OTHER_SECTIONS:
                raise Unsupported(f"the section [{section.name}] is not supported")
        elif form == " binary":
            words = [f"0x{word}" for line in section.lines() for word in line.text.split()]
            self.sources[STAGES[name]] = numbers(" ".join(words), np.uint32).tobytes()
        else:
            texts = self.sources.setdefault(STAGES[name], [])
            if isinstance(texts, bytes):
                raise Failure(f"the {name} shader is both SPIR-V and GLSL")
            texts.append(self.PASSTHROUGH if form else section.source())

    def compile(self, stage: str, sources: list[str] | bytes, **options: Any) -> Shader:
        files = [self.script.path] * len(sources) if isinstance(sources, list) else self.script.path
        language = "glsl" if isinstance(sources, list) else "spirv"
        return nirshade.compile(sources, language=language, stage=stage, file=files, **options)

    def link(self, shaders: dict[str, Shader]) -> dict[str, Shader]:
        stages = [stage for stage in STAGES.values() if stage in shaders]
        if "comp" in stages and len(stages) > 1:
            raise CompileError("a compute shader cannot be linked with other stages")
        linked = nirshade.link(*[shaders[stage] for stage in stages]) if len(stages) > 1 else shaders.values()
        return dict(zip(stages, linked, strict=True))

    def to_run(self, shader: Shader) -> Shader:
        return _through_spirv(shader) if self.via_spirv else shader

    def inputs(self) -> list[Variable]:
        (vertex,) = self.shaders("vert")
        if vertex is None:
            raise Failure("there is no vertex shader")
        return [variable for variable in vertex._nir(False).variables if variable.mode is modes.SHADER_IN]

    def columns(self) -> dict[int, Array]:
        return vertex_data.read_columns(self.script.lines("vertex data"), self.inputs())

    def attribute_defaults(self) -> dict[str, Any]:
        return {}

    def rectangle_columns(self, corners: Array, texture: Array | None) -> dict[int, Array]:
        return {0: corners}

    def depth_target(self) -> Array | None:
        return self.framebuffer.depth

    def draw(self, columns: dict[int, Array], **arguments: Any) -> None:
        if self.sources.keys() & {"geom", "tesc", "tese"}:
            raise Unsupported(NO_GEOMETRY)
        attributes = vertex_data.attributes(self.inputs(), columns, self.attribute_defaults())
        vertex, fragment = self.shaders("vert", "frag")
        assert vertex is not None
        resources = self.resources([shader for shader in (vertex, fragment) if shader])
        targets = self.framebuffer.colours, self.depth_target()
        arguments |= self.state | self.options
        nirshade.draw(
            self.to_run(vertex), fragment and self.to_run(fragment), attributes, resources, *targets, **arguments
        )

    @command(r"draw (instanced )?rect ((?:ortho |patch |tex )*)(.*)")
    def draw_rect(self, instanced: str, flags: str, text: str) -> None:
        if "patch" in flags:
            raise Unsupported(NO_GEOMETRY)
        count, _, text = text.partition(" ") if instanced else ("1", "", text)
        (instances,), values = integers(count, 1), numbers(text, np.float32)
        if len(values) < (8 if "tex" in flags else 4):
            raise Failure("a rectangle needs its x, y, width and height")
        place = values[:4].astype(float)
        if "ortho" in flags:
            place = place * 2 / (self.size * 2) - (1, 1, 0, 0)
        corners = [box[:2] + box[2:4] * [(0, 0), (1, 0), (0, 1), (1, 1)] for box in (place, values[-4:])]
        columns = self.rectangle_columns(corners[0], corners[1] if "tex" in flags else None)
        self.draw(columns, topology="triangle_strip", vertices=4, instances=instances)

    @command(r"draw arrays ((?:indexed |instanced )*)(?:GL_)?(\w+) (.*)")
    def draw_arrays(self, flags: str, topology: str, text: str) -> None:
        if topology not in _TOPOLOGIES:
            raise Unsupported(f"the topology {topology} is not supported")
        first, count, instances = [*integers(text, 2 + ("instanced" in flags)), 1][:3]
        chosen: dict[str, Any] = {"vertices": range(first, first + count)}
        if "indexed" in flags:
            indices = numbers(" ".join(line.text for line in self.script.lines("indices")), np.uint16)
            chosen = {"indices": indices[:count], "base_vertex": first}
        self.draw(self.columns(), topology=_TOPOLOGIES[topology], instances=instances, **chosen)

    @command(r"compute (\d+ \d+ \d+)")
    def compute(self, text: str) -> None:
        (shader,) = self.shaders("comp")
        if shader is None:
            raise Failure("there is no compute shader")
        options: dict[str, Any] = {"subgroup_size": self.subgroup_size} | self.options
        self.to_run(shader).dispatch(integers(text), self.resources([shader]), **options)

    @command(r"clear color (.*)")
    def set_clear_colour(self, text: str) -> None:
        self.clear_colour = np.append(numbers(text, float, 3, 4), 0)[:4]

    @command(r"clear depth (.*)")
    def set_clear_depth(self, text: str) -> None:
        (self.clear_depth,) = numbers(text, float, 1)

    @command(r"clear")
    def clear(self) -> None:
        self.framebuffer.clear(self.clear_colour, self.clear_depth)

    @command(r"tolerance (.*)")
    def set_tolerance(self, text: str) -> None:
        self.tolerance = Tolerance(text)

    @command(r"((?:relative )?probe (?:all |rect )?(?:rgba?|depth)[ (]+[-+.\d].*)")
    def probe(self, text: str) -> None:
        self.framebuffer.probe(text, self.tolerance)


@functools.lru_cache(maxsize=4)
def _through_spirv(shader: Shader) -> Shader:
    return nirshade.compile(shader.to_spirv())

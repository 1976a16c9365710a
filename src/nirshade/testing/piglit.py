"""piglit's scripts: their requirements, their program, and as much of OpenGL's state as they need."""

from __future__ import annotations

import functools
import re
from typing import Any, Final

import numpy as np

from nirshade.compiling import compiling
from nirshade.cpu import abi
from nirshade.errors import CompileError
from nirshade.glsl.extensions import EXTENSIONS
from nirshade.glsl.log import Log
from nirshade.inputs import translation_of
from nirshade.nir import ir as nir
from nirshade.nir import modes, types
from nirshade.nir.ir import Variable
from nirshade.nir.types import ImageType
from nirshade.passes.lower_atomics_to_ssbo import lower_atomics_to_ssbo
from nirshade.passes.lower_samplers import lower_samplers
from nirshade.runtime.bound import Array
from nirshade.shader import Shader
from nirshade.testing.framebuffer import Framebuffer, Tolerance
from nirshade.testing.gl_textures import incomplete
from nirshade.testing.gl_uniforms import Uniforms, key_of
from nirshade.testing.machine import command
from nirshade.testing.piglit_buffers import BufferCommands
from nirshade.testing.piglit_textures import TextureCommands
from nirshade.testing.script import Failure, Script, Unsupported
from nirshade.testing.values import COMPARISONS, dtype_of, integers, named_type, numbers

# What OpenGL does for a stage that a program lacks.
_FIXED_FUNCTION: Final = {
    "vert": """#version 110
        void main() {
            gl_Position = ftransform();
            gl_FrontColor = gl_Color;
            gl_FrontSecondaryColor = gl_SecondaryColor;
            gl_TexCoord[0] = gl_MultiTexCoord0;
        }""",
    "frag": "#version 110\nvoid main() { gl_FragColor = gl_Color; }",
}
_EXTENSIONS: Final = {name for names in EXTENSIONS.values() for name in names}
_LATEST: Final = {False: 4.6, True: 3.2}  # of GL and GLSL alike, by whether it is ES


class Piglit(TextureCommands, BufferCommands):
    PASSTHROUGH = """
        #if __VERSION__ >= 130
        in
        #else
        attribute
        #endif
        vec4 piglit_vertex;
        void main() { gl_Position = piglit_vertex; }"""

    def __init__(self, script: Script, via_spirv: bool, options: dict[str, Any]) -> None:
        super().__init__(script, via_spirv, options)
        self.version = "110"
        self.tolerance = Tolerance(str(3 / 256))
        self.state = {"convention": "opengl", "clip_distances": set()}
        self.linked: dict[str, Shader] = {}
        self.link_error: CompileError | None = None
        self.expects_link_error = False
        self.projection = np.eye(4)
        self.colour = np.ones(4)
        self.tests_depth = False

    def require(self, text: str) -> None:
        version = re.fullmatch(r"(GL|GLSL) ?(ES|CORE|COMPAT|) ?([<>=!]=|[<>]) ?(\d+\.\d+) ?(es)?", text)
        word, _, rest = text.partition(" ")
        if version:
            is_es, number = "ES" in text.upper(), float(version[4])
            is_met = COMPARISONS[version[3]](_LATEST[is_es], number)
            if version[1] == "GLSL" and version[3] == ">=":
                self.version = f"{round(number * 100)}{' es' * (is_es and number > 1)}"
        elif word == "SIZE":
            self.size, is_met = integers(rest, 2), True
        elif word.lstrip("!").startswith("GL_") and not rest:
            is_met = (word.lstrip("!").removeprefix("GL_") in _EXTENSIONS) != word.startswith("!")
        else:
            is_met = word in ("rlimit", "depthbuffer") or bool(re.fullmatch(r"(INT )?GL_MAX_\w+ >=? \d+", text))
        if not is_met:
            raise Unsupported(f"the requirement '{text}' is not met")

    def _versioned(self, text: str) -> str:
        """piglit gives a shader the version that the script requires, if it states none."""
        if re.search(r"#\s*version\b", text):
            return text
        return f"#version {self.version}{text if text.startswith(chr(10) * 2) else chr(10) + text}"

    def start(self) -> None:
        self.window = self.framebuffer = Framebuffer([np.zeros((*self.checked_size()[::-1], 4), np.uint8)])
        if any(isinstance(texts, bytes) for texts in self.sources.values()):
            raise Unsupported("a shader in binary is supported only in VkRunner's scripts")
        sources = {stage: [self._versioned(str(text)) for text in texts] for stage, texts in self.sources.items()}
        try:
            shaders = {stage: self.compile(stage, texts, target_env="opengl") for stage, texts in sources.items()}
            if "vert" not in shaders and shaders.keys() & {"tesc", "tese", "geom"}:
                raise CompileError("OpenGL needs a vertex shader before a tessellation or geometry shader")
            self.linked = self.link(shaders)
        except CompileError as error:
            for stage, texts in sources.items():  # only a fault that the parser lets through is the linker's
                for text in texts:
                    with compiling:
                        translation_of(text, stage=stage, file=self.script.path, target_env="opengl")._units(Log())
            self.link_error = error

    def finish(self) -> None:
        if not self.expects_link_error:
            self.link_success()

    @command("link success")
    def link_success(self) -> None:
        if self.link_error:
            raise self.link_error

    @command("link error")
    def link_failure(self) -> None:
        self.expects_link_error = True
        if not self.link_error:
            raise Failure("the shaders were linked without an error")

    @functools.cached_property
    def program(self) -> dict[str, Shader]:
        self.link_success()
        missing = [] if "comp" in self.linked else [stage for stage in _FIXED_FUNCTION if stage not in self.linked]
        fixed = {stage: self.compile(stage, [_FIXED_FUNCTION[stage]], target_env="opengl") for stage in missing}
        return self.link(self.linked | fixed) if fixed else self.linked

    def shaders(self, *stages: str) -> list[Shader | None]:
        return [self.program.get(stage) for stage in stages]

    @functools.cached_property
    def uniforms(self) -> Uniforms:
        with compiling:
            return Uniforms([variable for one in self.program.values() for variable in _resources(one)])

    @functools.cached_property
    def declared_bindings(self) -> dict[str, int]:
        """Those that the linker chose do not count: OpenGL starts them all at 0."""
        translations = [shader._source.translation for shader in self.program.values()]
        with compiling:
            variables = [v for translation in translations if translation for v in translation.link(Log()).variables]
        return {v.label: v.number("binding") for v in variables if "binding" in v.qualifiers}

    def resources(self, shaders: list[Shader]) -> dict[Any, Any]:
        if (
            "frag" not in self.sources
            and "comp" not in self.sources
            and any(t.parameters.get("enabled") for t in self.textures.values())
        ):
            raise Unsupported("fixed-function texturing is not supported")
        found = {}
        for name, variable in self.uniforms.variables.items():
            is_array = abi.is_descriptor_array(variable)
            values = [
                self._resource(variable, i) for i in range(abi.descriptor_count(variable.pointee) if is_array else 1)
            ]
            if all(value is not None for value in values):
                found[name] = values if is_array else values[0]
        return found

    def _resource(self, variable: Variable, index: int) -> Any:
        name, type = key_of(variable), types.without_arrays(variable.pointee)
        if name in ("gl_DepthRange", "gl_NumSamples"):
            return None
        matrix = re.fullmatch(r"gl_(\w+)Matrix(Inverse)?(Transpose)?", name)
        if matrix:
            value: Array = self.projection if "Projection" in name else np.eye(type.count)
            value = np.linalg.inv(value) if matrix[2] else value
            return np.broadcast_to(value if matrix[3] else value.T, (8,) * (type is not variable.pointee) + value.shape)
        if name.startswith("gl_AtomicCounterBlock_"):
            return self.buffers.get(("atomic counter", int(name.rpartition("_")[2])))
        if variable.mode is not modes.MEM_SSBO and not isinstance(type, ImageType):
            return self.uniforms.value(variable, index)
        unit = self.uniforms.units.get((name, index))
        if unit is None:
            unit = self.declared_bindings[name] + index if name in self.declared_bindings else 0
        if not isinstance(type, ImageType):
            return self.buffers.get(("ssbo", unit if name in self.declared_bindings else index))
        if type.kind == "image":
            return self.images.get(unit)
        return self.textures[unit].sampled() if unit in self.textures else incomplete(type)

    def probe(self, text: str) -> None:
        try:
            super().probe(text)
        except Failure:
            given = {texture.parameters.get("depth_mode", "luminance") for texture in self.textures.values()}
            if given - {"luminance"} and re.search(r"\bshadow[12]D", str(self.sources)):
                raise Unsupported("shadow2D and its kin support no depth_mode but luminance") from None
            raise

    def attribute_defaults(self) -> dict[str, Any]:
        return {"gl_Color": self.colour, "gl_Normal": (0, 0, 1, 1)}

    def rectangle_columns(self, corners: Array, texture: Array | None) -> dict[int, Array]:
        places = {variable.name: variable.qualifiers.number("location") for variable in self.inputs()}
        columns = {places.get("piglit_vertex", places.get("gl_Vertex", 0)): corners}
        if texture is not None:
            columns |= {places[name]: texture for name in ("piglit_texcoord", "gl_MultiTexCoord0") if name in places}
        return columns

    def depth_target(self) -> Array | None:
        return self.framebuffer.depth if self.tests_depth else None

    @command(r"uniform (\w+) (\S+) (.*)")
    def set_uniform(self, type: str, name: str, text: str) -> None:
        self.uniforms.set(name, numbers(text, dtype_of(named_type(type))))

    @command(r"ubo array index (\d+)")
    def set_block_index(self, index: str) -> None:
        self.uniforms.block_index = int(index)

    @command(r"ortho ?(.*)")
    def set_projection(self, text: str) -> None:
        whole = (0, self.framebuffer.width, 0, self.framebuffer.height)
        left, right, bottom, top = numbers(text, float, 4).tolist() if text else whole
        if left == right or bottom == top:
            raise Failure("the projection has no area")
        self.projection = np.diag([2 / (right - left), 2 / (top - bottom), -1, 1])
        self.projection[:2, 3] = (left + right) / (left - right), (bottom + top) / (bottom - top)

    @command(r"color (.*)")
    def set_colour(self, text: str) -> None:
        self.colour = numbers(text, float, 4)

    @command(r"(en|dis)able GL_(?:(DEPTH_TEST)|CLIP_(?:PLANE|DISTANCE)(\d)|(?:VERTEX_)?PROGRAM_POINT_SIZE)")
    def enable(self, verb: str, depth: str, plane: str) -> None:
        if depth:
            self.tests_depth = verb == "en"
        elif plane:
            (set.add if verb == "en" else set.discard)(self.state["clip_distances"], int(plane))

    @command(r"memory barrier GL_[\w |]+")
    def memory_barrier(self) -> None:
        """Every command has finished before the next one starts."""


def _resources(shader: Shader) -> list[Variable]:
    """As they are bound for running."""
    declarations = nir.Shader()
    declarations.variables = list(shader._nir(False).variables)
    lower_samplers(declarations)
    lower_atomics_to_ssbo(declarations)
    return abi.resources(declarations)

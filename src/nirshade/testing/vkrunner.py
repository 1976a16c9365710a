"""The commands and requirements of VkRunner's scripts."""

from __future__ import annotations

import re
from typing import Any, Final

import numpy as np

import nirshade
from nirshade.nir import modes
from nirshade.nir.layout import Layout, round_up
from nirshade.runtime.bound import Array
from nirshade.shader import Shader
from nirshade.testing.framebuffer import Framebuffer
from nirshade.testing.machine import Machine, command
from nirshade.testing.script import STAGES, Failure, Script, Unsupported
from nirshade.testing.values import COMPARISONS, dtype_of, integers, named_type, numbers, shape_of, show
from nirshade.testing.vertex_data import VulkanFormat

_BINDING: Final = r"((?:\d+:)?\d+)"
_MAX_BYTES: Final = 1 << 31
# The pipeline's properties, in lower case and without the prefixes of their values.
_PROPERTIES: Final = {
    **dict.fromkeys(["primitiveRestartEnable", "depthClampEnable", "blendEnable"], "false"),
    **dict.fromkeys(["depthTestEnable", "depthWriteEnable", "rasterizerDiscardEnable"], "false"),
    **dict.fromkeys(["srcColorBlendFactor", "srcAlphaBlendFactor"], "src_alpha"),
    **dict.fromkeys(["dstColorBlendFactor", "dstAlphaBlendFactor"], "one_minus_src_alpha"),
    "colorBlendOp": "add",
    "alphaBlendOp": "add",
    "colorWriteMask": "r|g|b|a",
    "depthCompareOp": "less",
    "cullMode": "none",
    "frontFace": "counter_clockwise",
    "lineWidth": "1",
}
_PREFIXES: Final = r"vk_((blend_factor|blend_op|color_component|compare_op|cull_mode|front_face)_)?|_bit| "


class VkRunner(Machine):
    PASSTHROUGH = "#version 450\nlayout(location = 0) in vec4 position;\nvoid main() { gl_Position = position; }"
    OTHER_SECTIONS = (*Machine.OTHER_SECTIONS, "indices")

    def __init__(self, script: Script, via_spirv: bool, options: dict[str, Any]) -> None:
        super().__init__(script, via_spirv, options)
        self.format = VulkanFormat("B8G8R8A8_UNORM")
        self.has_depth = False
        self.clear_colour, self.clear_depth = np.zeros(4), 1.0
        self.buffers: dict[Any, Array] = {"push_constants": np.zeros(0, np.uint8)}
        self.layouts = {"push": "std430", "ssbo": "std430", "ubo": "std140"}
        self.properties = dict(_PROPERTIES)
        self.entry_points: dict[str, str] = {}
        self.compiled: dict[tuple[str, str | None], Shader] = {}

    def require(self, text: str) -> None:
        """A feature or an extension is taken for granted: a shader that needs one that we lack is refused by name."""
        word, _, rest = text.partition(" ")
        if word == "framebuffer":
            self.format = VulkanFormat(rest)
        elif word == "depthstencil":
            self.has_depth = True
        elif word == "fbsize":
            self.size = integers(rest, 2)
        elif word == "subgroup_size" and "comp" in "".join(section.name for section in self.script.sections):
            (self.subgroup_size,) = integers(rest, 1)
        elif rest and word != "vulkan":
            raise Unsupported(f"the requirement '{text}' is not supported")

    def start(self) -> None:
        colour = np.zeros((*self.checked_size()[::-1], len(self.format.order)), self.format.dtype)
        self.framebuffer = Framebuffer([colour], self.format.is_normalized, self.has_depth)
        for line in self.script.lines("test"):  # a buffer has its final size from the start
            if re.match("(ssbo|ubo|push|uniform) ", line.text):
                self.run_line(line)
        self.buffers = {key: np.zeros_like(buffer) for key, buffer in self.buffers.items()}
        self.layouts = {"push": "std430", "ssbo": "std430", "ubo": "std140"}
        self.set_property("lineWidth", "1")

    def finish(self) -> None:
        self.shaders(*self.sources)

    def shaders(self, *stages: str) -> list[Shader | None]:
        keys = [(stage, self.entry_points.get(stage)) for stage in stages]
        for stage, entry in keys:
            if stage in self.sources and (stage, entry) not in self.compiled:
                options = {"entry_point": entry, "target_env": "vulkan1.3", "auto_locations": True}
                self.compiled[stage, entry] = self.compile(stage, self.sources[stage], **options)
        return [self.compiled.get(key) for key in keys]

    def resources(self, shaders: list[Shader]) -> dict[Any, Any]:
        """A block may be longer than the part of it that the script sets."""
        found = dict(self.buffers)
        del found["push_constants"]
        for variable in [variable for shader in shaders for variable in shader._nir(False).variables]:
            own = variable.qualifiers
            is_push = variable.mode is modes.MEM_PUSH_CONST
            key = "push_constants" if is_push else (own.number("descriptor_set"), own.number("binding"))
            if key in self.buffers and variable.mode in (modes.MEM_PUSH_CONST, modes.MEM_UBO, modes.MEM_SSBO):
                found[key] = self._buffer(key, Layout(variable.pointee).size)
        return found

    def depth_target(self) -> Array | None:
        return self.framebuffer.depth if self._is_on("depthTestEnable") else None

    def _is_on(self, name: str) -> bool:
        return self.properties[name] not in ("false", "0")

    @command(rf"({'|'.join(_PROPERTIES)}) (.*)")
    def set_property(self, name: str, text: str) -> None:
        self.properties[name] = re.sub(_PREFIXES, "", text.lower())
        own = self.properties
        factors = [
            own[name]
            for part in ("Color", "Alpha")
            for name in (f"src{part}BlendFactor", f"dst{part}BlendFactor", f"{part.lower()}BlendOp")
        ]
        self.state = {
            "primitive_restart": self._is_on("primitiveRestartEnable"),
            "depth_clamp": self._is_on("depthClampEnable"),
            "depth_test": own["depthCompareOp"],
            "depth_write": self._is_on("depthWriteEnable"),
            "blend": nirshade.Blend(*factors) if self._is_on("blendEnable") else None,
            "color_mask": own["colorWriteMask"].replace("|", "").replace("0", ""),
            "cull": {"none": None, "front_and_back": "both"}.get(own["cullMode"], own["cullMode"]),
            "front_face": "cw" if own["frontFace"] == "clockwise" else "ccw",
            "line_width": numbers(own["lineWidth"], float, 1)[0],
            "scissor": (0, 0, 0, 0) if self._is_on("rasterizerDiscardEnable") else None,
        }

    @command(rf"({'|'.join(STAGES)}) entrypoint (\w+)")
    def set_entry_point(self, stage: str, name: str) -> None:
        self.entry_points[STAGES[stage]] = name

    @command(r"(push|ssbo|ubo) layout((?: (?:std140|std430|row_major|column_major))*)")
    def set_layout(self, kind: str, words: str) -> None:
        self.layouts[kind] = words if "std" in words else ("std140" if kind == "ubo" else "std430") + words

    def _buffer(self, key: Any, size: int) -> Array:
        if size > _MAX_BYTES:
            raise Failure(f"a buffer of {size} bytes is past the limit of {_MAX_BYTES}")
        old = self.buffers.get(key, np.zeros(0, np.uint8))
        self.buffers[key] = np.append(old, np.zeros(size - len(old), np.uint8)) if size > len(old) else old
        return self.buffers[key]

    def _place(self, kind: str, binding: str, name: str, offset: str, text: str) -> tuple[Array, Array]:
        """The values, and the part of the buffer that they are for, both as (count, columns, rows)."""
        type, layout = named_type(name), self.layouts[kind]
        (columns, rows), dtype = shape_of(type), dtype_of(type)
        values = numbers(text, dtype)
        if not len(values) or len(values) % (columns * rows):
            raise Failure(f"{len(values)} numbers do not make values of {name}")
        values = values.reshape(-1, columns, rows)
        is_transposed = "row_major" in layout and columns > 1
        count, length = (rows, columns) if is_transposed else (columns, rows)
        stride = round_up(dtype.itemsize * (length + (length == 3)), 16 if "std140" in layout else 1)
        end = int(offset) + (len(values) * count - 1) * stride + length * dtype.itemsize
        strides = (count * stride, *((dtype.itemsize, stride) if is_transposed else (stride, dtype.itemsize)))
        return values, np.ndarray(values.shape, dtype, self._buffer(_key(binding), end), int(offset), strides)

    @command(rf"(ssbo|ubo) {_BINDING} subdata (\w+) (\d+) (.*)")
    def set_data(self, kind: str, binding: str, name: str, offset: str, text: str) -> None:
        values, place = self._place(kind, binding, name, offset, text)
        place[...] = values

    @command(rf"uniform ubo {_BINDING} (\w+) (\d+) (.*)")
    def set_uniform(self, binding: str, name: str, offset: str, text: str) -> None:
        self.set_data("ubo", binding, name, offset, text)

    @command(r"(?:push|uniform) (\w+) (\d+) (.*)")
    def push(self, name: str, offset: str, text: str) -> None:
        self.set_data("push", "", name, offset, text)

    @command(rf"(?:ssbo|ubo) {_BINDING} (\d+)")
    def set_size(self, binding: str, size: str) -> None:
        self._buffer(_key(binding), int(size))

    @command(rf"probe ssbo (\w+) {_BINDING} (\d+) ([=!<>~]=|[<>]) (.*)")
    def probe_buffer(self, name: str, binding: str, offset: str, test: str, text: str) -> None:
        size = len(self.buffers.get(_key(binding), ()))
        expected, actual = self._place("ssbo", binding, name, offset, text)
        if len(self.buffers[_key(binding)]) > size:
            raise Failure(f"the probe is past the end of buffer {binding}, which has {size} bytes")
        is_fuzzy = test == "~=" and actual.dtype.kind == "f"
        holds = (self.tolerance.admits if is_fuzzy else COMPARISONS[test.replace("~", "=")])(actual, expected)
        for i in np.flatnonzero(~holds.all(axis=(1, 2)))[:1]:
            place = f"buffer {binding} at offset {int(offset) + i * actual.strides[0]}"
            raise Failure(f"{place}: expected {test} {show(expected[i])}, but got {show(actual[i])}")


def _key(binding: str) -> Any:
    return tuple(map(int, f"0:{binding}".split(":")[-2:])) if binding else "push_constants"

"""piglit's commands that make textures, and bind them as images or as targets."""

from __future__ import annotations

from typing import Any, Final

import numpy as np

from nirshade.runtime.bound import Array
from nirshade.testing.framebuffer import Framebuffer, encoded
from nirshade.testing.gl_textures import RGBW, YMCK, GlTexture, checked_shape, in_format, quadrants
from nirshade.testing.machine import Machine, command
from nirshade.testing.script import Failure
from nirshade.testing.values import integers, numbers

_TEXTURE_PARAMETERS: Final = (
    "min|mag|wrap_[str]|compare_func|depth_mode|lod_bias|m(?:in|ax)_lod|(?:base|max)_level|border_color|swizzle_[rgba]"
)


class TextureCommands(Machine):
    window: Framebuffer

    def __init__(self, *arguments: Any) -> None:
        super().__init__(*arguments)
        self.textures: dict[int, GlTexture] = {}  # by unit
        self.latest: GlTexture | None = None
        self.images: dict[int, Array] = {}

    def _add_texture(self, unit: str, levels: list[Array], **parameters: str) -> None:
        self.latest = self.textures[int(unit)] = GlTexture(levels, **parameters)

    @command(r"texture rgbw (\d+) (\(.*\)) ?(\w*)")
    def rgbw_texture(self, unit: str, size: str, format: str) -> None:
        self._add_texture(unit, [in_format(quadrants(checked_shape(size, 2), RGBW), format)], enabled="yes")

    @command(r"texture rgbw ([13])D (\d+)")
    def rgbw_line_or_volume(self, axes: str, unit: str) -> None:
        self._add_texture(unit, [in_format(RGBW if axes == "1" else np.stack([RGBW, YMCK]).reshape(2, 2, 2, 4), "")])

    @command(r"texture (?:rgbw|junk) ([12])DArray (\d+) (\(.*\))")
    def rgbw_layers(self, axes: str, unit: str, size: str) -> None:
        self._add_texture(unit, [in_format(RGBW[np.indices(checked_shape(size, int(axes) + 1))[0] % 4], "")])

    @command(r"texture storage (\d+) ([123])D(Array)? (\w+) \((\d{1,2}) (.*)\)")
    def empty_texture(self, unit: str, axes: str, layered: str, format: str, levels: str, size: str) -> None:
        shape = checked_shape(size, int(axes) + bool(layered))
        if not int(levels):
            raise Failure("a texture must have at least one level")
        shapes = [
            [max(n >> level, 1) if i or not layered else n for i, n in enumerate(shape)] for level in range(int(levels))
        ]
        self._add_texture(unit, [in_format(np.zeros((*one, 4)), format) for one in shapes], min="nearest_mipmap_linear")

    @command(r"texture miptree (\d+)")
    def miptree(self, unit: str) -> None:
        levels = [in_format(np.tile(RGBW[i], (8 >> i, 8 >> i, 1)), "") for i in range(4)]
        self._add_texture(unit, levels, min="nearest_mipmap_nearest", enabled="yes")

    @command(r"texture checkerboard (\d+) 0 (\(.*?\)) ?(\(.*\))")
    def checkerboard(self, unit: str, size: str, text: str) -> None:
        pixels = quadrants(checked_shape(size, 2), numbers(text, float, 8).reshape(2, 4)[[0, 1, 1, 0]])
        border = {"wrap_s": "clamp_to_border", "wrap_t": "clamp_to_border", "border_color": "1 0 0 1"}
        self._add_texture(unit, [in_format(pixels, "")], enabled="yes", **border)

    @command(r"texture integer (\d+) (\(.*?\)) ?(\(.*\)) (\w+)")
    def integer_texture(self, unit: str, size: str, text: str, format: str) -> None:
        (y, x), (b, a) = np.indices(checked_shape(size, 2)), integers(text, 2)
        red = x + b * y + a if len(in_format(np.zeros(4), format)) == 1 else x
        self._add_texture(unit, [in_format(np.stack(np.broadcast_arrays(red, y, b, a), -1), format)])

    @command(r"texture shadow(1D|2D|Rect)(Array)? (\d+) (\(.*\))")
    def depth_texture(self, kind: str, layered: str, unit: str, size: str) -> None:
        shape = checked_shape(size, (1 if kind == "1D" else 2) + bool(layered))
        ramp = np.broadcast_to(encoded(np.linspace(0, 1, shape[-1])[:, None], np.uint16), (*shape, 1))
        self._add_texture(unit, [ramp.copy()], compare_func="greater", depth_mode="luminance")

    @command(rf"texparameter \w+ ({_TEXTURE_PARAMETERS}) (.*)")
    def set_texture_parameter(self, name: str, value: str) -> None:
        if self.latest is None:
            raise Failure("there is no texture yet")
        self.latest.parameters[name] = value

    def _first_level(self, unit: str) -> Array:
        if int(unit) not in self.textures:
            raise Failure(f"there is no texture {unit}")
        return self.textures[int(unit)].levels[0]

    @command(r"image texture (\d+) ?(\w*)")
    def bind_image(self, unit: str, format: str) -> None:
        pixels, texel = self._first_level(unit), in_format(np.zeros(4), format)
        if pixels.shape[-1] * pixels.itemsize != texel.nbytes:
            raise Failure(f"the texels of texture {unit} do not have the size of {format}")
        self.images[int(unit)] = pixels.view(texel.dtype)

    @command(r"fb tex 2d ([\d ]+)")
    def draw_to_textures(self, units: str) -> None:
        colours = [self._first_level(unit) for unit in units.split()]
        if any(colour.ndim != 3 for colour in colours):
            raise Failure("only a 2D texture can be drawn into")
        self.framebuffer = Framebuffer(colours, colours[0].itemsize < 4, False)

    @command(r"fb ms GL_RGBA8 (\d+ \d+) (\d{1,2})")
    def draw_to_samples(self, size: str, samples: str) -> None:
        count = 1 << max(int(samples) - 1, 0).bit_length()
        self.framebuffer = Framebuffer([np.zeros((*checked_shape(size, 2), count, 4), np.uint8)], True, False)

    @command(r"fb winsys")
    def draw_to_window(self) -> None:
        self.framebuffer = self.window

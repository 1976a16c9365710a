"""Pixels from image files, and mip levels from pixels."""

from __future__ import annotations

import io
import os
from typing import IO, Any

import numpy as np

from nirshade.errors import UsageError
from nirshade.files import read_bytes
from nirshade.mistakes import placeholder
from nirshade.runtime.bound import Array

# Pillow keeps only the high bytes of a 16-bit PNG in colour or with alpha. Decoded in these ways it gives the low ones.
_LOW_BYTES = {
    "RGB;16B": ("RGB;16L", [0, 1, 2]),
    "RGBA;16B": ("RGBA;16L", [0, 1, 2, 3]),
    "LA;16B": ("RGBA", [1, 1, 1, 3]),
}


def read_picture(path: str | os.PathLike[str]) -> Array:
    """(height, width, 4) RGBA, top row first, of uint8 unless the file has 16-bit or floating-point channels."""
    from PIL import Image, UnidentifiedImageError

    data = read_bytes(path)
    try:
        return _decode(io.BytesIO(data))
    except (ValueError, OSError, EOFError, SyntaxError, Image.DecompressionBombError) as error:
        reason = "its format is not known" if isinstance(error, UnidentifiedImageError) else str(error)
        raise UsageError(f"{os.fspath(path)} cannot be read as a picture: {placeholder(data) or reason}") from None


def _decode(file: IO[bytes]) -> Array:
    from PIL import Image

    image: Any = Image.open(file)
    stored_as = image.tile[0][3] if image.format == "PNG" else ""
    if stored_as not in _LOW_BYTES:
        return rgba(image)
    high = np.asarray(image).astype(np.uint16)
    image, (mode, channels) = Image.open(file), _LOW_BYTES[stored_as]
    image.tile = [image.tile[0]._replace(args=mode)]
    return _with_alpha(high << 8 | np.asarray(image)[..., channels], image)


def rgba(image: Any) -> Array:
    """As `read_picture` gives it, from a Pillow image of any mode."""
    if image.mode[0] not in "IF":
        return np.array(image.convert("RGBA"))
    grey = np.asarray(image)  # which converting would clip to 8 bits
    return _with_alpha(np.dstack([grey if image.mode == "F" else grey.clip(0, 0xFFFF).astype(np.uint16)] * 3), image)


def _with_alpha(pixels: Array, image: Any) -> Array:
    if pixels.shape[2] == 4:
        return np.ascontiguousarray(pixels)
    is_shown = (pixels != image.info.get("transparency", np.nan)).any(axis=2)
    return np.dstack([pixels, is_shown * pixels.dtype.type(1 if image.mode == "F" else 0xFFFF)])


def build_levels(pixels: Array, axes: tuple[int, ...], is_srgb: bool) -> list[Array]:
    """Each level averages the one before, along the given axes. The channels must have an axis."""
    is_whole = pixels.dtype.kind != "f"
    light: Array = pixels.astype(np.float64 if is_whole and pixels.itemsize > 2 else np.float32)
    if is_srgb:
        top = np.iinfo(pixels.dtype).max
        x: Array = np.arange(top + 1) / top
        decoded = np.where(x <= 0.04045, x / 12.92, ((x + 0.055) / 1.055) ** 2.4)
        light[..., :3] = decoded[pixels[..., :3]]
    levels = [pixels]
    while any(light.shape[axis] > 1 for axis in axes):
        for axis in axes:
            light = _halve(light.swapaxes(0, axis)).swapaxes(0, axis)
        level = light.copy()
        if is_srgb:
            x = light[..., :3]
            level[..., :3] = np.where(x <= 0.0031308, x * 12.92, 1.055 * x ** (1 / 2.4) - 0.055) * top
        levels.append((np.rint(level) if is_whole else level).astype(pixels.dtype))
    return levels


def _halve(rows: Array) -> Array:
    """A box filter. Of an odd number of rows, each new one covers parts of three."""
    count, half = len(rows), len(rows) // 2
    if count % 2 == 0:
        return np.asarray(rows[::2] * 0.5 + rows[1::2] * 0.5)
    if count == 1:
        return rows
    last = (np.arange(1, half + 1, dtype=rows.dtype) / count).reshape(-1, *[1] * (rows.ndim - 1))
    return np.asarray(rows[:-1:2] * last[::-1] + rows[1::2] * (half / count) + rows[2::2] * last)

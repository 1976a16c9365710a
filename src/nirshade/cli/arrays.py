"""Arrays from and to `.npy` and image files."""

from __future__ import annotations

import io
import os
from typing import Any

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from nirshade import Texture, UsageError


def _suffix(path: str) -> str:
    return os.path.splitext(path)[1].lower()


def read_array(path: str) -> NDArray[Any]:
    """A picture becomes (height, width, 4) RGBA, with 16 bits to a channel if it is 16-bit grey and otherwise 8."""
    if _suffix(path) == ".bin":
        return np.fromfile(path, np.uint8)
    if _suffix(path) == ".npy":
        with open(path, "rb") as file:
            try:
                return np.ascontiguousarray(np.lib.format.read_array(file))
            except (ValueError, OSError, EOFError, SyntaxError) as error:
                raise UsageError(f"{path} cannot be read as a NumPy array: {error}") from None
    pixels = Texture(path).levels[0]
    with Image.open(path) as image:
        is_deep_color = pixels.dtype == np.uint16 and image.mode in ("RGB", "RGBA")
    return (pixels >> 8).astype(np.uint8) if is_deep_color else pixels


def check_writable(array: NDArray[Any], path: str) -> None:
    if _suffix(path) in (".npy", ".bin"):
        return
    if Image.registered_extensions().get(_suffix(path)) not in Image.SAVE:
        raise UsageError(f"{path} must end in .npy, .bin, or the suffix of an image format")
    is_picture = array.ndim == 2 or (array.ndim == 3 and array.shape[2] in (1, 3, 4))
    if not is_picture or not (array.dtype.kind == "f" or array.dtype in (np.uint8, np.uint16)):
        raise UsageError(
            f"{path} needs (height, width, channels) of floats, uint8 or uint16, not {array.shape} of {array.dtype}"
        )


def encode_array(array: NDArray[Any], path: str) -> bytes:
    """A picture has 8 bits to a channel, and floats go from 0 to 1."""
    file = io.BytesIO()
    if _suffix(path) == ".bin":
        return array.tobytes()
    if _suffix(path) == ".npy":
        np.save(file, array)
        return file.getvalue()
    if array.dtype != np.uint8:
        fractions = np.nan_to_num(array.astype(np.float32)) / (1 if array.dtype.kind == "f" else 0xFFFF)
        array = np.rint(fractions.clip(0, 1) * 255).astype(np.uint8)
    image = Image.fromarray(array[..., 0] if array.shape[2:] == (1,) else array)
    format = Image.registered_extensions()[_suffix(path)]
    (image.convert("RGB") if format == "JPEG" else image).save(file, format)
    return file.getvalue()

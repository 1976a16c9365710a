"""Arrays from and to `.npy` and image files."""

from __future__ import annotations

import io
import os
import tokenize
from typing import Any

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from nirshade import Picture, Texture, UsageError
from nirshade.files import is_stream
from nirshade.mistakes import placeholder
from nirshade.rendering.picture import image_format, is_picture


def _suffix(path: str) -> str:
    return os.path.splitext(path)[1].lower()


def _output_suffix(path: str) -> str:
    """A stream whose name tells nothing gets a .npy file."""
    return _suffix(path) or ".npy" * (path == "-" or is_stream(path))


def read_array(path: str, is_texture: bool = False) -> NDArray[Any]:
    """A picture becomes (height, width, 4) RGBA. 16-bit colour is cut to 8 bits, unless it `is_texture`."""
    if _suffix(path) == ".bin":
        return np.fromfile(path, np.uint8)
    if _suffix(path) == ".npy":
        with open(path, "rb") as file:
            try:
                array = np.lib.format.read_array(file)
            except (ValueError, OSError, EOFError, SyntaxError, tokenize.TokenError) as error:
                file.seek(0)
                reason = placeholder(file.read(64)) or error
                raise UsageError(f"{path} cannot be read as a NumPy array: {reason}") from None
        return np.ascontiguousarray(array, None if array.dtype.isnative else array.dtype.newbyteorder("="))
    pixels = Texture(path).levels[0]
    if is_texture or pixels.dtype != np.uint16:
        return pixels
    with Image.open(path) as image:
        return (pixels >> 8).astype(np.uint8) if image.mode in ("RGB", "RGBA") else pixels


def check_writable(array: NDArray[Any], path: str) -> None:
    if _output_suffix(path) in (".npy", ".bin"):
        return
    if Image.registered_extensions().get(_suffix(path)) not in Image.SAVE:
        raise UsageError(f"{path} must end in .npy, .bin, or the suffix of an image format")
    if not is_picture(array.shape) or not (array.dtype.kind == "f" or array.dtype in (np.uint8, np.uint16)):
        raise UsageError(
            f"{path} needs (height, width, channels) of floats, uint8 or uint16, not {array.shape} of {array.dtype}"
        )


def encode_array(array: NDArray[Any], path: str) -> bytes:
    """A picture has 8 bits to a channel, and floats go from 0 to 1."""
    if _suffix(path) == ".bin":
        return array.tobytes()
    if _output_suffix(path) == ".npy":
        file = io.BytesIO()
        np.save(file, array)
        return file.getvalue()
    return array.view(Picture).encode(image_format(path))

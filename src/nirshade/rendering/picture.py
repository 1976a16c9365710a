"""Rendered frames, as arrays that show themselves in Jupyter and can be saved."""

from __future__ import annotations

import io
import os
import struct
from typing import Any

import numpy as np

from nirshade.errors import UsageError
from nirshade.files import write_whole

FRAME_RATE = 30.0


def image_format(path: str | os.PathLike[str], is_animation: bool = False) -> str:
    """Pillow's name for it, by the suffix."""
    from PIL import Image

    format = Image.registered_extensions().get(os.path.splitext(path)[1].lower())
    if format not in (Image.SAVE_ALL if is_animation else Image.SAVE):
        examples = ".gif, .png or .webp" if is_animation else ".png"
        raise UsageError(f"{path} must end in the suffix of a format for it, such as {examples}")
    return str(format)


def is_picture(shape: tuple[int, ...]) -> bool:
    """Grey, RGB or RGBA."""
    return len(shape) == 2 or (len(shape) == 3 and shape[2] in (1, 3, 4))


class Picture(np.ndarray[Any, Any]):
    """An array shaped (height, width, 4), or (frames, height, width, 4) for an animation. Its first row is the top."""

    frame_rate = FRAME_RATE

    def __array_finalize__(self, original: object) -> None:
        self.frame_rate = getattr(original, "frame_rate", FRAME_RATE)

    def encode(self, format: str) -> bytes:
        """With 8 bits to a channel. Floats go from 0 to 1."""
        from PIL import Image

        array = np.asarray(self)
        if array.dtype.kind != "f" and array.dtype.char not in "BH":
            raise UsageError(f"a picture is made of floats, uint8 or uint16, not {array.dtype}")
        if not is_picture(array.shape[array.ndim == 4 :]) or not array.size:
            raise UsageError(f"a picture is shaped ([frames,] height, width, 1, 3 or 4), not {array.shape}")
        if array.dtype != np.uint8:
            fractions = np.nan_to_num(array.astype(np.float32)) / (1 if array.dtype.kind == "f" else 0xFFFF)
            array = np.rint(fractions.clip(0, 1) * 255).astype(np.uint8)
        frames = array if array.ndim == 4 else [array]
        images = [Image.fromarray(frame[..., 0] if frame.shape[2:] == (1,) else frame) for frame in frames]
        if format == "JPEG" or (array.ndim == 4 and (array[..., 3:] == 255).all()):
            images = [image.convert("RGB") for image in images]
        animation = {"save_all": True, "append_images": images[1:], "duration": 1000 / self.frame_rate, "loop": 0}
        if format == "GIF" and images[0].mode == "RGBA":  # or earlier frames would show through
            animation["disposal"] = 2
        file = io.BytesIO()
        try:
            images[0].save(file, format, **(animation if array.ndim == 4 else {}))
        except (OSError, ValueError, KeyError, OverflowError, struct.error) as error:
            raise UsageError(f"the picture cannot be saved as {format}: {error}") from None
        return file.getvalue()

    def save(self, path: str | os.PathLike[str]) -> None:
        """In the format that the suffix names."""
        write_whole(path, self.encode(image_format(path, self.ndim == 4)))

    def _repr_png_(self) -> bytes | None:
        is_shown = self.ndim in (3, 4) and self.size and self.shape[-1] in (3, 4)
        return self.encode("PNG") if is_shown and (self.dtype == np.uint8 or self.dtype.kind == "f") else None

    def __array_wrap__(self, array: Any, context: Any = None, return_scalar: bool = False, /) -> Any:
        """A sum or a mean is a number, as it is for any other array."""
        return array[()] if return_scalar else array.view(Picture)

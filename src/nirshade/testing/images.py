"""Compares two pictures, and draws where they differ."""

from __future__ import annotations

import os
import re
from pathlib import Path
from typing import Any

import numpy as np

from nirshade.errors import UsageError
from nirshade.rendering.picture import Picture
from nirshade.runtime.bound import Array
from nirshade.runtime.texture import Texture

_FOLDER = "image-diffs"
_GAP = 2  # pixels between the panels


def assert_images_match(
    actual: Any,
    expected: Any,
    tolerance: float = 1 / 255,
    *,
    outliers: int = 0,
    diff: str | os.PathLike[str] | None = None,
) -> None:
    """Raises AssertionError if more than `outliers` pixels have a channel that is off by more than `tolerance`.

    Each image is an array, a Pillow image or a file. 8-bit and 16-bit unsigned channels count from 0 to 1, and a
    missing alpha is 1. A NaN matches only a NaN. On failure, `diff` gets a picture of the expected image, the actual
    one, and the pixels that differ, in red. By default that is a PNG in `image-diffs/`, named after the running test.
    """
    __tracebackhide__ = True
    if not tolerance >= 0 or outliers < 0:
        raise UsageError(f"tolerance and outliers cannot be {tolerance!r} and {outliers!r}")
    got, wanted = _rgba(actual), _rgba(expected)
    if got.shape != wanted.shape:
        raise AssertionError(f"the image is {got.shape[1]}x{got.shape[0]}, not {wanted.shape[1]}x{wanted.shape[0]}")
    with np.errstate(invalid="ignore"):
        distances = np.nan_to_num(np.abs(got - wanted), nan=np.inf, posinf=np.inf)
    errors = np.where((got == wanted) | (np.isnan(got) & np.isnan(wanted)), 0, distances).max(axis=2)
    is_wrong = errors > tolerance * (1 + 1e-9)  # so that one step of 8 bits is within 1 / 255
    if is_wrong.sum() <= outliers:
        return
    path = Path(diff or _default_path())
    path.parent.mkdir(parents=True, exist_ok=True)
    _panels(wanted, got, is_wrong).view(Picture).save(path)
    y, x = np.unravel_index(errors.argmax(), errors.shape)
    shown = [", ".join(f"{channel:.4g}" for channel in image[y, x]) for image in (got, wanted)]
    raise AssertionError(
        f"{is_wrong.sum()} of {is_wrong.size} pixels differ by more than {tolerance:.4g}. The worst, in column {x} of "
        f"row {y}, is ({shown[0]}) and should be ({shown[1]}). See {path}"
    )


def _rgba(image: Any) -> Array:
    is_encoded = isinstance(image, (str, os.PathLike)) or hasattr(image, "getbands")
    array = Texture(image).levels[0] if is_encoded else np.asarray(image)
    pixels = array[..., None] if array.ndim == 2 else array
    if pixels.ndim != 3 or not 1 <= pixels.shape[2] <= 4 or not pixels.size or pixels.dtype.kind not in "biuf":
        raise UsageError(f"an image needs numbers shaped (height, width[, channels]), not {array.dtype} {array.shape}")
    is_normalized = pixels.dtype.kind == "u" and pixels.itemsize <= 2
    values = pixels.astype(np.float64) / (np.iinfo(pixels.dtype).max if is_normalized else 1)
    result = np.broadcast_to([0.0, 0.0, 0.0, 1.0], (*values.shape[:2], 4)).copy()
    result[..., : 3 if values.shape[2] == 1 else values.shape[2]] = values  # one channel is grey
    return result


def _panels(wanted: Array, got: Array, is_wrong: Array) -> Array:
    first, second = (np.nan_to_num(image[..., :3]).clip(0, 1) for image in (wanted, got))
    faded = 0.7 + 0.3 * first.mean(axis=2, keepdims=True)
    gap = np.ones((len(got), _GAP, 3))
    return np.hstack([first, gap, second, gap, np.where(is_wrong[..., None], (1.0, 0.0, 0.0), faded)])


def _default_path() -> str:
    test = os.environ.get("PYTEST_CURRENT_TEST", "image").removesuffix(" (call)")
    return os.path.join(_FOLDER, re.sub(r"[^\w-]+", "-", test).strip("-")[-200:] + ".png")

"""The numbers and GLSL types in a script's commands."""

from __future__ import annotations

import operator
import re
from collections.abc import Callable
from typing import Any, Final

import numpy as np

from nirshade.glsl import typenames
from nirshade.nir import types
from nirshade.nir.types import MatrixType, Type
from nirshade.runtime.bound import Array
from nirshade.runtime.dtypes import scalar_dtype
from nirshade.testing.script import Failure, Unsupported

COMPARISONS: Final[dict[str, Callable[[Any, Any], Any]]] = {
    "==": operator.eq,
    "!=": operator.ne,
    "<": operator.lt,
    "<=": operator.le,
    ">": operator.gt,
    ">=": operator.ge,
}


def _number(word: str, dtype: np.dtype[Any]) -> Any:
    """In hexadecimal a float is given by its bits. As in C, an integer may be octal, and wraps."""
    is_bits = word.lower().startswith("0x") and not re.search("[.pP]", word)
    if dtype.kind == "f" and not is_bits:
        return (
            float.fromhex(word)
            if "0x" in word.lower()
            else float(word.removesuffix("f") if word[-3:] != "inf" else word)
        )
    digits = word.rstrip("uUlL")
    whole = int(digits, 8) if re.fullmatch("-?0[0-7]+", digits) else int(re.sub(r"\.0*$", "", digits), 0)
    return np.array(whole % (1 << 8 * dtype.itemsize), f"u{dtype.itemsize}").view(dtype)


def words(text: str) -> list[str]:
    """Brackets and commas only separate them."""
    return re.findall(r"[^\s(),;]+", text)


def numbers(text: str, dtype: Any = float, *counts: int) -> Array:
    """If `counts` are given, there must be as many as one of these."""
    try:
        with np.errstate(over="ignore"):
            values = np.array([_number(word, np.dtype(dtype)) for word in words(text)], dtype)
    except (ValueError, OverflowError):
        raise Failure(f"{text.strip()!r} is not a list of {np.dtype(dtype)} numbers") from None
    if counts and len(values) not in counts:
        raise Failure(f"there should be {' or '.join(map(str, counts))} numbers, not {len(values)}")
    return values


def integers(text: str, *counts: int) -> list[int]:
    return [int(value) for value in numbers(text, np.int64, *counts)]


def named_type(name: str) -> Type:
    type = typenames.named_type(name)[0] if name in typenames.TYPE_NAMES else types.VOID
    if not type.components and not isinstance(type, MatrixType):
        raise Unsupported(f"the type {name} is not known")
    return type


def shape_of(type: Type) -> tuple[int, int]:
    """Columns and rows."""
    return (type.count, type.column.components) if isinstance(type, MatrixType) else (1, type.components)


def dtype_of(type: Type) -> np.dtype[Any]:
    return scalar_dtype(type.column if isinstance(type, MatrixType) else type)


def show(values: Any) -> str:
    return " ".join(f"{value:.6g}" if isinstance(value, float) else str(value) for value in np.ravel(values).tolist())

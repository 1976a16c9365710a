"""Blending: its description, and its arithmetic."""

from __future__ import annotations

from collections.abc import Callable
from typing import Final, NamedTuple

from nirshade.errors import UsageError
from nirshade.nir.expr import Expr, vec


class Blend(NamedTuple):
    """The result is `op` of the shader's colour times `src` and the target's times `dst`.

    The factors and operations have Vulkan's names in lower case, such as "one_minus_src_alpha" and "reverse_subtract".
    Alpha has the same three unless it is given its own.
    """

    src: str
    dst: str
    op: str = "add"
    src_alpha: str | None = None
    dst_alpha: str | None = None
    op_alpha: str | None = None


PRESETS: Final = {
    "alpha": Blend("src_alpha", "one_minus_src_alpha", src_alpha="one"),
    "premultiplied": Blend("one", "one_minus_src_alpha"),
    "add": Blend("one", "one"),
    "multiply": Blend("dst_color", "zero"),
    "min": Blend("one", "one", "min"),
    "max": Blend("one", "one", "max"),
}
# From the source and the destination, and then from each times its factor.
_OPS: Final[dict[str, Callable[[Expr, Expr, Expr, Expr], Expr]]] = {
    "add": lambda s, d, fs, fd: fs + fd,
    "subtract": lambda s, d, fs, fd: fs - fd,
    "reverse_subtract": lambda s, d, fs, fd: fd - fs,
    "min": lambda s, d, fs, fd: s.min(d),
    "max": lambda s, d, fs, fd: s.max(d),
}
_FACTORS: Final = ["zero", "one", "src_alpha_saturate"] + [
    f"{prefix}{colour}_{part}"
    for colour in ("src", "dst", "src1", "constant")
    for part in ("color", "alpha")
    for prefix in ("", "one_minus_")
]


def checked_blend(given: Blend | str | None) -> Blend | None:
    if given is None:
        return None
    if not isinstance(given, Blend):
        if not isinstance(given, str) or given not in PRESETS:
            raise UsageError(f"blend must be a nirshade.Blend or one of {', '.join(PRESETS)}, not {given!r}")
        return PRESETS[given]
    for field, value in given._asdict().items():
        allowed = list(_OPS) if field.startswith("op") else _FACTORS
        if value not in allowed and not (value is None and field.endswith("_alpha")):
            raise UsageError(f"a Blend's {field} must be one of {', '.join(allowed)}, not {value!r}")
    return given


def blend(state: Blend, colours: dict[str, Expr], is_snorm: bool) -> Expr:
    """`colours` has src, dst, src1 and constant. Factors are clamped as they are, which only shows in SNORM."""

    def times(value: Expr, factor: str, channel: int) -> Expr:
        if factor in ("zero", "one") or (factor == "src_alpha_saturate" and channel == 3):
            return value.like(0) if factor == "zero" else value
        if factor == "src_alpha_saturate":
            return value * colours["src"][3].min(value.like(1) - colours["dst"][3])
        colour, part = factor.removeprefix("one_minus_").split("_")
        weight = colours[colour][3 if part == "alpha" else channel]
        weight = value.like(1) - weight if factor.startswith("one_minus_") else weight
        return value * (weight.min(1) if is_snorm else weight)

    channels = []
    for channel, (s, d) in enumerate(zip(colours["src"].parts(), colours["dst"].parts(), strict=True)):
        src, dst, op = [str((channel == 3 and own) or common) for common, own in zip(state[:3], state[3:], strict=True)]
        channels.append(_OPS[op](s, d, times(s, src, channel), times(d, dst, channel)))
    return vec(channels)

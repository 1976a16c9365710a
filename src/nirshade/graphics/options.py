"""The fixed-function state of a draw, checked."""

from __future__ import annotations

import math
import operator
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from typing import Any, Final

import numpy as np

from nirshade.errors import UsageError
from nirshade.graphics.attachments import COMPARISONS, ColorState, DepthState
from nirshade.graphics.blend import Blend, checked_blend
from nirshade.graphics.parameters import MAX_EXTENT, SUBPIXELS, Parameters
from nirshade.graphics.setup import MAX_WIDTH
from nirshade.graphics.targets import Targets
from nirshade.runtime.texture import checked_choice

_CULLED: Final = {None: 0, "back": 1, "front": 2, "both": 3}


def numbers(name: str, given: Any, counts: tuple[int, ...], meaning: str) -> list[float]:
    try:
        values = [float(value) for value in (given if isinstance(given, tuple) else np.ravel(given))]
    except (TypeError, ValueError):
        values = []
    if len(values) not in counts or not sum(map(abs, values)) < 1e30:
        raise UsageError(f"{name} must be {meaning}, not {given!r}")
    return values


def span(name: str, given: Any) -> range:
    try:
        values = given if isinstance(given, range) else range(operator.index(given))
    except TypeError:
        values = range(-1, 0)
    if values.step != 1 or values.start < 0 or not 0 <= values.stop < 1 << 31:
        raise UsageError(f"{name} must be a count or a range, not {given!r}")
    return values


@dataclass(frozen=True)
class Options:
    """docs/drawing.md describes them."""

    convention: str | None = None
    viewport: Sequence[float] | None = None
    scissor: Sequence[int] | None = None
    cull: str | None = None
    front_face: str = "ccw"
    line_width: float = 1.0
    clip_distances: Collection[int] | None = None
    depth_test: str = "less"
    depth_write: bool = True
    depth_clamp: bool = False
    blend: Blend | str | Sequence[Blend | str | None] | None = None
    blend_constant: Sequence[float] = (0.0, 0.0, 0.0, 0.0)
    color_mask: str | Sequence[str] = "rgba"
    sample_shading: bool = False
    alpha_to_coverage: bool = False

    def __post_init__(self) -> None:
        checked_choice("convention", self.convention, (None, "vulkan", "opengl"))
        checked_choice("cull", self.cull, _CULLED)
        checked_choice("front_face", self.front_face, ("ccw", "cw"))
        checked_choice("depth_test", self.depth_test, COMPARISONS)

    def depth_state(self, targets: Targets) -> DepthState | None:
        return (
            None if targets.depth is None else DepthState(self.depth_test, bool(self.depth_write), targets.depth_steps)
        )

    def color_states(self, targets: Targets) -> tuple[ColorState, ...]:
        def for_target(name: str, location: int) -> Any:
            given = getattr(self, name)
            if isinstance(given, (Blend, str)) or not isinstance(given, Sequence):
                return given
            if location >= len(given):
                raise UsageError(f"{name} has nothing for colour target {location}")
            return given[location]

        states = []
        for location in targets.colors:
            mask = for_target("color_mask", location)
            if not isinstance(mask, str) or not set(mask) <= set("rgba"):
                raise UsageError(f"color_mask must be some of the letters rgba, not {mask!r}")
            blend = checked_blend(for_target("blend", location))
            states.append(ColorState(location, targets.limits(location), blend, mask))
        return tuple(states)

    def parameters(self, targets: Targets, is_opengl: bool) -> Parameters:
        if targets.size is None and self.viewport is None:
            raise UsageError("with no target to draw into, the viewport must be given")
        viewport = (0, 0, *(targets.size or ())) if self.viewport is None else self.viewport
        x, y, width, height, *depths = numbers("viewport", viewport, (4, 6), "(x, y, width, height[, near, far])")
        near, far = depths or (0.0, 1.0)
        if width <= 0 or not height or max(abs(x), abs(y), abs(x + width), abs(y + height)) > MAX_EXTENT:
            raise UsageError(
                f"the viewport must have an area, within {MAX_EXTENT} pixels of the origin, not {viewport}"
            )
        boxes = [
            (0, 0, *(targets.size or (MAX_EXTENT, MAX_EXTENT))),
            (x, min(y, y + height), x + width, max(y, y + height)),
        ]
        if self.scissor is not None:
            left, top, across, down = numbers("scissor", self.scissor, (4,), "(x, y, width, height)")
            boxes.append((left, top, left + across, top + down))
        left, top, right, bottom = [
            math.ceil(min(max(pick(box[side] for box in boxes), 0), MAX_EXTENT) - 0.5)
            for side, pick in enumerate([max, max, min, min])
        ]
        blend = numbers("blend_constant", self.blend_constant, (4,), "four numbers")
        (line_width,) = numbers("line_width", (self.line_width,), (1,), "a number")
        return Parameters(
            scale_x=width / 2 * SUBPIXELS,
            scale_y=height / 2 * SUBPIXELS,
            centre_x=(x + width / 2) * SUBPIXELS,
            centre_y=(y + height / 2) * SUBPIXELS,
            near=near,
            depth_span=far - near,
            z_weight=0.5 if is_opengl else 1.0,
            left=left,
            top=top,
            right=right,
            bottom=bottom,
            height=targets.size[1] if targets.size else bottom,
            front_sign=1.0 if is_opengl == (self.front_face == "ccw") else -1.0,
            culled=_CULLED[self.cull],
            clips_depth=not self.depth_clamp,
            sample_reach=SUBPIXELS // 2 if targets.samples > 1 else 0,
            line_width=min(max(line_width, 0), MAX_WIDTH),
            has_square_lines=not is_opengl or targets.samples > 1,
            blend_r=blend[0],
            blend_g=blend[1],
            blend_b=blend[2],
            blend_a=blend[3],
        )

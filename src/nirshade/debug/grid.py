"""Between the one number that an instrumented shader knows an invocation by, and the coordinates that users do."""

from __future__ import annotations

import math
import operator
from typing import Any, Literal, NamedTuple

import numpy as np

from nirshade.errors import UsageError


class Grid(NamedTuple):
    """`extent` counts groups, and `group` is the size of one. In the order "F" the first coordinate runs fastest."""

    noun: str
    extent: tuple[int, ...]
    group: tuple[int, ...] = ()
    order: Literal["F", "C"] = "F"

    def _group(self) -> tuple[int, ...]:
        return self.group or (1,) * len(self.extent)

    def coordinates(self, number: int) -> tuple[int, ...]:
        group, local = divmod(number, math.prod(self.group))
        outer = np.unravel_index(group % math.prod(self.extent), self.extent, self.order)
        inner = np.unravel_index(local, self._group(), self.order)
        return tuple(int(a * size + b) for a, size, b in zip(outer, self._group(), inner, strict=True))

    def name(self, number: int) -> str:
        coordinates = ", ".join(map(str, self.coordinates(number)))
        return f"{self.noun} ({coordinates})" if len(self.extent) > 1 else f"{self.noun} {coordinates or 0}"

    def number(self, wanted: Any) -> int:
        """Coordinates that are left out are 0."""
        sizes = [count * size for count, size in zip(self.extent, self._group(), strict=True)]
        try:
            given = [operator.index(at) for at in (wanted if hasattr(wanted, "__len__") else [wanted])]
        except TypeError:
            given = [-1]
        given += [0] * (len(sizes) - len(given))
        if len(given) != len(sizes) or not all(0 <= at < size for at, size in zip(given, sizes, strict=True)):
            there = " by ".join(map(str, sizes)) or "1"
            raise UsageError(f"there is no {self.noun} {wanted!r} to trace among the {there}")
        if not given:
            return 0
        outer, inner = np.divmod(given, self._group())
        group = int(np.ravel_multi_index(tuple(outer), self.extent, order=self.order))
        return group * math.prod(self.group) + int(np.ravel_multi_index(tuple(inner), self._group(), order=self.order))

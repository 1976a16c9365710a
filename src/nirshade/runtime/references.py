"""The memory that a shader's buffer references can reach: the arrays that the caller passed, and nothing else."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

from nirshade.cpu.abi import HUGE, Slot
from nirshade.nir import modes
from nirshade.runtime.bind_buffer import Packed
from nirshade.runtime.bound import Array, Bound, check_memory, view
from nirshade.runtime.interface import REFERENCES, Resource

_PAST_ALL = (1 << 64) - 1


def address(array: Any) -> int:
    """The address of an array's first byte, for a shader to use as a buffer reference.

    The shader can only reach the array if it is also passed: bound as a buffer, given as the value of a reference, or
    listed under the key "references" of the resources. For an element's address pass a slice, such as `nodes[3:]`.
    """
    return _region(array, "address()").start


def _region(value: Any, name: str) -> Bound:
    array: Array = view(value, name, "an array")
    check_memory(array, name, False, 1)
    return Bound(Slot(), array)


class Reachable:
    """It keeps the arrays alive. `slots` and `words` are as cpu.descriptors.Descriptors describes them."""

    def __init__(
        self, values: Mapping[Resource, Any], bound: Mapping[Resource, list[Bound]], listed: list[Any]
    ) -> None:
        self.regions = [_region(value, f"{REFERENCES}[{i}]") for i, value in enumerate(listed)]
        for resource, value in values.items():
            if resource.variable.mode is modes.MEM_SSBO or resource.variable.mode is modes.MEM_UBO:
                buffers = value if resource.is_array and isinstance(value, (list, tuple)) else [value]
                self.regions += [_region(one, resource.label) for one in buffers if hasattr(one, "__array_interface__")]
        for one in [one for descriptors in bound.values() for one in descriptors]:
            self.regions += one.referred if isinstance(one, Packed) else []
        writable = [one for one in self.regions if one.array is not None and one.array.flags.writeable]
        tables = [_table(self.regions), _table(writable)]
        self.slots = tuple([Slot(len(table), any(size >= HUGE for _, size in table)) for table in tables])
        self.words = [word for table in tables for region in table for word in region]

    def reaches(self, descriptors: list[Bound]) -> bool:
        return any(one.overlaps(region) for one in descriptors for region in self.regions)


def _table(regions: list[Bound]) -> list[tuple[int, int]]:
    """Each start and size. Views that overlap become one region, but arrays that only touch stay apart."""
    spans: list[tuple[int, int]] = []
    for start, end in sorted([(region.start, region.end) for region in regions if region.end > region.start]):
        if spans and start < spans[-1][1]:
            start, end = spans[-1][0], max(end, spans.pop()[1])
        spans.append((start, end))
    padding = (1 << max(len(spans) - 1, 0).bit_length()) - len(spans)
    return [(start, end - start) for start, end in spans] + [(_PAST_ALL, 0)] * padding

"""Binds the same arrays again without checking them again, which is most of the time of a small dispatch."""

from __future__ import annotations

from collections.abc import Hashable, Mapping
from typing import Any, Final, TypeAlias

import numpy as np

from nirshade.cpu import abi
from nirshade.errors import ResourceError
from nirshade.runtime.bind_buffer import Packed, bind_buffer
from nirshade.runtime.binding import Binding
from nirshade.runtime.interface import Interface, Resource, checked_resources
from nirshade.runtime.texture import Sampler, Texture

_REMEMBERED: Final = 16
_PLAIN: Final = (float, int, dict, tuple, list, np.number, range)


def _fingerprint(value: Any, starts: list[int]) -> Hashable:
    """All that binding looks at, with no reference to the arrays. None for plain values, which are packed each time."""
    if isinstance(value, np.ndarray):
        starts.append(value.ctypes.data)
        return starts[-1], value.shape, value.strides, value.dtype, value.flags.writeable
    if isinstance(value, Texture):
        levels = tuple([_fingerprint(level, starts) for level in value.arrays()])
        return value.state, *value.words, value.swizzle, value.srgb, value.mipmaps, levels
    if isinstance(value, Sampler):
        return value.state, *value.words
    if isinstance(value, (list, tuple)) and value and not isinstance(value[0], _PLAIN):
        return tuple([_fingerprint(item, starts) for item in value])
    return None if isinstance(value, _PLAIN) else object()  # which is like nothing else


class _Key:
    """Stands for what is given under a key, to learn which resource that goes to."""

    def __init__(self, key: Hashable) -> None:
        self.key = key


# A resource, the place of its words, and its value: a _Key, a dict of the members that are given, or its default.
_Packing: TypeAlias = tuple[Resource, int, Any]


class Inputs:
    """A Binding's slots and words. `plans` is for the caller to keep what follows from the slots."""

    def __init__(self, slots: tuple[abi.Slot, ...], words: list[int], plans: dict[Any, Any], owners: object) -> None:
        self.slots = slots
        self.words = words
        self.plans = plans
        self.owners = owners  # of memory that the words point to


class Rebinder:
    def __init__(self, interface: Interface) -> None:
        self.interface = interface
        self._known: dict[Hashable, tuple[Inputs, list[_Packing]]] = {}

    def bind(self, given: Mapping[Any, Any]) -> Inputs:
        """The result keeps the arrays alive."""
        starts: list[int] = []
        given = checked_resources(given)
        key = (*given, *[_fingerprint(value, starts) for value in given.values()])
        known = self._known.get(key)
        return (known and self._repack(given, *known)) or self._bind_anew(given, key, starts)

    def _repack(self, given: dict[Any, Any], known: Inputs, packed: list[_Packing]) -> Inputs | None:
        words, owners = list(known.words), list[object]([given])
        for resource, place, route in packed:
            if isinstance(route, _Key):
                route = given[route.key]
            elif isinstance(route, dict):
                route = {member: given[member] for member in route}
            bound = bind_buffer(resource, route)
            if not isinstance(bound, Packed) or bound.slot.is_huge:
                return None
            words[place : place + len(bound.words)] = bound.words
            owners.append(bound)
        return Inputs(known.slots, words, known.plans, owners)

    def _bind_anew(self, given: dict[Any, Any], key: Hashable, starts: list[int]) -> Inputs:
        binding = Binding(self.interface, given)
        try:
            routes = self.interface.assign({name: _Key(name) for name in given})
        except ResourceError:  # one value is given under two names, and next time there could be two
            return Inputs(binding.slots, binding.words, {}, binding)
        packed, is_repeatable, plans = [], not self.interface.referents, dict[Any, Any]()
        for resource, descriptors in binding.bound.items():
            if isinstance(descriptors[0], Packed) and not resource.is_array:
                packed.append((resource, binding.places[resource], routes[resource]))
            else:  # a copy would not be there next time
                is_repeatable &= all(start in starts for bound in descriptors for start in bound.starts)
        if is_repeatable:
            self._known = self._known if len(self._known) < _REMEMBERED else {}
            self._known[key] = Inputs(binding.slots, binding.words, plans, None), packed
        return Inputs(binding.slots, binding.words, plans, binding)

"""Turns the caller's resources into a kernel's input."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

from nirshade import limits
from nirshade.cpu import abi
from nirshade.cpu.abi import Slot
from nirshade.errors import ResourceError
from nirshade.nir import types
from nirshade.nir.types import ImageType
from nirshade.runtime.bind_buffer import bind_buffer
from nirshade.runtime.bind_image import bind_image, bind_sampler, complete_words
from nirshade.runtime.bound import Bound
from nirshade.runtime.interface import Interface, Resource
from nirshade.runtime.references import Reachable

_UNBOUND = Slot()


class Binding:
    """It keeps the arrays alive, so it has to outlive the dispatch."""

    def __init__(self, interface: Interface, given: Mapping[Any, Any]) -> None:
        values = interface.assign(given)
        self.bound: dict[Resource, list[Bound]] = {}
        for resource in interface.resources:
            if resource.is_used and resource in values:
                self.bound[resource] = _bind_all(resource, values[resource])
            elif resource.is_used and resource.type is not types.SAMPLER:  # without one, each texture's own applies
                raise ResourceError(f"{resource.label} is missing; it needs {_wanted(resource)}")
        self.slots = tuple([self._slot(resource) for resource in interface.resources])
        self.words: list[int] = []
        self.places: dict[Resource, int] = {}  # of each one's first word
        for resource, slot in zip(interface.resources, self.slots, strict=True):
            self.places[resource] = len(self.words)
            for bound in self.bound.get(resource, []):
                self.words += complete_words(bound, slot) if slot.looks else bound.words
        if interface.referents:
            self._add_references(interface, Reachable(values, self.bound, interface.listed_references(given)))

    def _add_references(self, interface: Interface, reachable: Reachable) -> None:
        self._reachable = reachable  # which keeps its arrays alive
        slots = [
            slot._replace(is_constant=slot.is_constant and not interface.writes_references, is_aliased=True)
            if reachable.reaches(self.bound.get(resource, []))
            else slot
            for resource, slot in zip(interface.resources, self.slots, strict=True)
        ]
        self.slots = (*slots, *reachable.slots)
        self.words += reachable.words

    def _slot(self, resource: Resource) -> Slot:
        if resource not in self.bound:
            return _UNBOUND
        descriptors = self.bound[resource]
        sharing = [
            other
            for other, theirs in self.bound.items()
            if other is not resource and (other.is_written or resource.is_written)
            if any(a.overlaps(b) or b.overlaps(a) for a in descriptors for b in theirs)
        ]
        for other in sharing:
            if (resource.is_restrict or other.is_restrict) and other not in resource.aliases:
                raise ResourceError(f"{resource.label} shares memory with {other.label}, but one is declared restrict")
        is_huge = any(bound.slot.is_huge for bound in descriptors)
        is_constant = not resource.is_written and not sharing
        looks = tuple(sorted({look for bound in descriptors for look in bound.slot.looks}))
        return Slot(len(descriptors), is_huge, is_constant, bool(sharing), looks)


def _wanted(resource: Resource) -> str:
    if isinstance(resource.type, ImageType):
        one = "an array" if resource.type.kind == "image" else "a nirshade.Texture"
    else:
        scalars = " or ".join(sorted(scalar.name for scalar in resource.scalars))
        one = f"an array of {scalars}" if resource.is_written else f"an array of {scalars}, or plain values"
    return f"a list, each {one}" if resource.is_array else one


def _bind_one(resource: Resource, value: Any) -> Bound:
    if isinstance(resource.type, ImageType):
        return bind_image(resource, resource.type, value)
    if resource.type.is_opaque and resource.type is not types.SAMPLER:
        raise ResourceError(f"{resource.label} is a struct that holds textures, which cannot be bound")
    return bind_sampler(resource, value) if resource.type is types.SAMPLER else bind_buffer(resource, value)


def _bind_all(resource: Resource, value: Any) -> list[Bound]:
    if not resource.is_array:
        return [_bind_one(resource, value)]
    count = abi.descriptor_count(resource.variable.pointee)
    if (
        not isinstance(value, (list, tuple))
        or len(value) != (count or len(value))
        or not 0 < len(value) <= limits.DESCRIPTORS
    ):
        raise ResourceError(
            f"{resource.label} is an array, so it needs a list of {count or f'1 to {limits.DESCRIPTORS}'}"
        )
    return [_bind_one(resource, item) for item in value]

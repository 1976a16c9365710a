"""Checks the arrays that are given for a vertex shader's inputs, and converts them to those inputs' types."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

import numpy as np

from nirshade.errors import ResourceError
from nirshade.graphics.varyings import leaves, outer_shape
from nirshade.graphics.vertex import Attribute
from nirshade.nir.ir import Variable
from nirshade.runtime.bound import Array
from nirshade.runtime.dtypes import scalar_dtype


def _label(variable: Variable) -> str:
    name = f" '{variable.name}'" if variable.name else ""
    return f"the vertex input{name} (location {variable.qualifiers.number('location')})"


class Attributes:
    def __init__(self, declared: list[Variable], used: list[Variable], by_rate: dict[str, Any]) -> None:
        """`by_rate` has what is given for each "vertex" and each "instance"."""
        given: dict[Variable, tuple[str, Any]] = {}
        for rate, values in by_rate.items():
            names = getattr(getattr(values, "dtype", None), "names", None)
            if not names and not isinstance(values, Mapping):
                raise ResourceError(f"attributes must be a mapping or a structured array, not {type(values).__name__}")
            for key in names or values:
                meant = [v for v in declared if key in (v.name, v.qualifiers.number("location"))]
                if not meant and isinstance(key, str) and not names:
                    known = ", ".join(map(_label, declared)) or "none"
                    raise ResourceError(f"the vertex shader has no input {key!r}; it has {known}")
                for variable in meant:
                    if variable in given:
                        raise ResourceError(f"{_label(variable)} is given twice")
                    given[variable] = rate, values[key]
        self.states: list[Attribute] = []
        self.arrays: list[Array] = []
        self.lengths: dict[str, dict[str, int]] = {"vertex": {}, "instance": {}, "draw": {}}
        for variable in used:
            if variable not in given:
                raise ResourceError(f"{_label(variable)} is missing; it needs an array of {variable.pointee}")
            self._add(variable, *given[variable])
        for variable, (rate, value) in given.items():  # one that is not used still tells how many vertices there are
            if not self.lengths[rate] and variable not in used and np.ndim(value) > (variable.pointee.components != 1):
                self.lengths[rate][_label(variable)] = len(value)

    def _add(self, variable: Variable, rate: str, value: Any) -> None:
        parts, label, (shape, type) = leaves(variable), _label(variable), outer_shape(variable.pointee)
        if any(leaf.type is not type for leaf in parts):
            raise ResourceError(f"{label} is a struct, which cannot be given an array")
        try:
            array = np.asarray(value)
        except ValueError as error:
            raise ResourceError(f"{label} needs an array: {error}") from None
        given_shape = array.shape
        if type.components == 1 and array.ndim <= len(shape) + 1:
            array = array[..., None]
        if array.ndim == len(shape) + 1:
            rate, array = "draw", array[None]
        if array.ndim != len(shape) + 2 or list(array.shape[1:-1]) != shape or not 1 <= array.shape[-1] <= 4:
            wanted = ", ".join(map(str, ["count", *shape, *[type.components] * (type.components > 1)]))
            raise ResourceError(f"{label} is {variable.pointee}, so it needs the shape ({wanted}), not {given_shape}")
        self.states.append(Attribute(rate, array.shape[-1]))
        self.arrays.append(_converted(array, scalar_dtype(type), label))
        self.lengths[rate][label] = len(array)

    def count(self, rate: str) -> int | None:
        """What the arrays agree on."""
        lengths = self.lengths[rate]
        if len(set(lengths.values())) > 1:
            listed = ", ".join(f"{label} has {length}" for label, length in lengths.items())
            raise ResourceError(f"the attributes differ in length: {listed}")
        return next(iter(lengths.values()), None)

    def check_reach(self, rate: str, last: int) -> None:
        for label, length in self.lengths[rate].items():
            if last >= length:
                raise ResourceError(f"{label} has {length} values, but {rate} {last} is drawn")


def _converted(array: Array, dtype: np.dtype[Any], label: str) -> Array:
    """As in a texture, integers of 8 and 16 bits are normalized under a float."""
    if array.dtype.kind not in ("fiub" if dtype.kind == "f" else "iub"):
        raise ResourceError(f"{label} needs {'numbers' if dtype.kind == 'f' else 'integers'}, not {array.dtype}")
    if dtype.kind == "f" and array.dtype.kind in "iu" and array.itemsize <= 2:
        array = np.maximum(array / dtype.type(np.iinfo(array.dtype).max), -1)
    with np.errstate(over="ignore"):
        converted = np.require(array, dtype, ["C", "A"])
    if dtype.kind != "f" and converted is not array and (converted != array).any():
        raise ResourceError(f"{label} has values that {dtype} cannot hold")
    return converted

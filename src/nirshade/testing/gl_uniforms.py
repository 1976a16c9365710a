"""An OpenGL program's uniforms, which piglit's commands set by name."""

from __future__ import annotations

import re
from typing import Any, Final

import numpy as np

from nirshade.cpu import abi
from nirshade.nir import modes, types
from nirshade.nir.ir import Variable
from nirshade.nir.layout import Layout
from nirshade.nir.types import ArrayType, StructType
from nirshade.runtime.bound import Array
from nirshade.runtime.dtypes import layout_dtype
from nirshade.runtime.interface import plain_value
from nirshade.runtime.packing import pack
from nirshade.testing.script import Failure
from nirshade.testing.values import shape_of

# As far as it is not zero.
_INITIAL_STATE: Final = {
    **{f"gl_LightSource[0].{part}": (1, 1, 1, 1) for part in ("diffuse", "specular")},
    "gl_LightSource[0].ambient": (0, 0, 0, 1),
    "gl_LightSource[0].position": (0, 0, 1, 0),
    "gl_LightSource[0].constantAttenuation": (1,),
    "gl_LightModel.ambient": (0.2, 0.2, 0.2, 1),
    **{f"gl_{side}Material.ambient": (0.2, 0.2, 0.2, 1) for side in ("Front", "Back")},
    **{f"gl_{side}Material.diffuse": (0.8, 0.8, 0.8, 1) for side in ("Front", "Back")},
    **{f"gl_Fog.{part}": (1,) for part in ("density", "end", "scale")},
    "gl_NormalScale": (1,),
}


def key_of(variable: Variable) -> str:
    return (
        variable.name if variable.mode in (modes.UNIFORM, modes.IMAGE) else types.without_arrays(variable.pointee).name
    )


class Uniforms:
    """`variables` are the resources by name, as they are bound for running. Data starts as its initializer, or 0."""

    def __init__(self, variables: list[Variable]) -> None:
        self.variables = {key_of(variable): variable for variable in variables}
        self.units: dict[tuple[str, int], int] = {}  # of a sampler or image, and its place in its array
        self.data: dict[tuple[str, int], Array] = {}  # likewise, of a loose uniform or a block
        self.block_index = 0
        for variable in variables:
            if variable.initializer is not None:
                initial = pack(Layout(variable.pointee), plain_value(variable.initializer), variable.name)
                self._bytes(variable, 0)[: len(initial)] = initial
        for name, values in _INITIAL_STATE.items():
            if name.partition(".")[0].removesuffix("[0]") in self.variables:
                self.set(name, np.array(values, float))

    def _layout(self, variable: Variable) -> Layout:
        return Layout(variable.pointee if variable.mode is modes.UNIFORM else types.without_arrays(variable.pointee))

    def _bytes(self, variable: Variable, index: int) -> Array:
        key = (key_of(variable), index)
        if key not in self.data:
            self.data[key] = np.zeros(layout_dtype(self._layout(variable)).itemsize, np.uint8)
        return self.data[key]

    def value(self, variable: Variable, index: int) -> Any:
        data = self._bytes(variable, index)
        return (
            np.frombuffer(data.data, layout_dtype(self._layout(variable)))[0]
            if variable.mode is modes.UNIFORM
            else data
        )

    def _find(self, name: str) -> tuple[Variable, list[str]]:
        """The variable, and the members and indices that lead on from it."""
        path = re.findall(r"\w+", name)
        for end in range(1, len(path) + 1):  # a struct that holds samplers has been split, as into "light.shadow"
            split = ".".join(step for step in path[:end] if not step.isdecimal())
            if split in self.variables:
                return self.variables[split], [step for step in path[:end] if step.isdecimal()] + path[end:]
        for variable in self.variables.values():
            block = types.without_arrays(variable.pointee)
            if (
                variable.mode is modes.MEM_UBO
                and isinstance(block, StructType)
                and path[0] in [m.name for m in block.members]
            ):
                return variable, path
        raise Failure(f"the program has no uniform {name}")

    def set(self, name: str, values: Array) -> None:
        variable, path = self._find(name)
        if not len(values):
            raise Failure(f"there is no value for {name}")
        if variable.pointee.is_opaque:
            type, index = variable.pointee, 0
            for step in filter(str.isdecimal, path):
                if int(step) >= type.count:
                    raise Failure(f"the program has no uniform {name}")
                type = type.child(0)
                index += int(step) * abi.descriptor_count(type)
            self.units[variable.name, index] = int(values[0])
            return
        layout, offset, index = self._layout(variable), 0, 0
        if variable.mode is not modes.UNIFORM and isinstance(variable.pointee, ArrayType):
            index = self.block_index
        while path or isinstance(layout.type, ArrayType):
            step, type = path.pop(0) if path else "0", layout.type
            names = [m.name for m in type.members] if isinstance(type, StructType) else []
            child = names.index(step) if step in names else int(step) if step.isdecimal() and not names else type.count
            if child >= type.count:
                raise Failure(f"the program has no uniform {name}")
            layout, offset = layout.child(child), offset + layout.offset(child)
        wanted = int(np.prod(shape_of(layout.type)))
        if not wanted:
            raise Failure(f"{name} is a struct, so its members must be set one by one")
        values = np.append(values, np.zeros(wanted, values.dtype))[:wanted]  # piglit reads what is missing as 0
        packed = pack(layout, values != 0 if layout.type.base == "bool" else values, name)
        self._bytes(variable, index)[offset : offset + len(packed)] = packed

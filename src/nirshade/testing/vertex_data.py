"""The section [vertex data]: a row of column headers, and then a row of numbers for each vertex."""

from __future__ import annotations

import re
from typing import Any, Final

import numpy as np

from nirshade.graphics.varyings import leaves, outer_shape
from nirshade.nir.builtins import location_count
from nirshade.nir.ir import Variable
from nirshade.runtime.bound import Array
from nirshade.testing.script import Failure, Line, Unsupported
from nirshade.testing.values import dtype_of, named_type, numbers, shape_of, words

_GL_TYPES: Final = {
    "half": "f2",
    "float": "f4",
    "double": "f8",
    "byte": "i1",
    "ubyte": "u1",
    "short": "i2",
    "ushort": "u2",
    "int": "i4",
    "uint": "u4",
    "int64_t": "i8",
    "uint64_t": "u8",
}
_NUMBERS: Final = {"SFLOAT": "f", "UNORM": "u", "SNORM": "i", "UINT": "u", "SINT": "i", "USCALED": "u", "SSCALED": "i"}


class VulkanFormat:
    """`order` has the channels as they are written, and all must have the same number of bits."""

    def __init__(self, name: str) -> None:
        found = re.fullmatch(rf"((?:[RGBA](8|16|32|64))(?:[RGBA]\2){{0,3}})_({'|'.join(_NUMBERS)})(_PACK32)?", name)
        if not found:
            raise Unsupported(f"the format {name} is not supported")
        self.order = re.findall("[RGBA]", found[1])
        self.dtype = np.dtype(f"{_NUMBERS[found[3]]}{int(found[2]) // 8}")
        self.is_normalized = "NORM" in name
        self.is_packed = bool(found[4])

    def decode(self, text: str) -> Array:
        rows = numbers(text, np.uint32).byteswap().view(self.dtype) if self.is_packed else numbers(text, self.dtype)
        rows = rows.reshape(-1, len(self.order))[:, [self.order.index(c) for c in "RGBA" if c in self.order]]
        return np.maximum(rows / np.iinfo(self.dtype).max, -1) if self.is_normalized else rows


def read_columns(lines: list[Line], inputs: list[Variable]) -> dict[int, Array]:
    """By location. A header is piglit's NAME/TYPE/COUNT[/COLUMN], or VkRunner's LOCATION/FORMAT."""
    if not lines:
        return {}
    rows, columns, start = [words(line.text) for line in lines[1:]], {}, 0
    for header in lines[0].text.split():
        name, kind, *rest = header.split("/") if "/" in header else (header, "")
        location = _location(name, int(rest[1]) if len(rest) > 1 and rest[1].isdecimal() else 0, inputs, lines[0])
        format = None if rest else VulkanFormat(kind)
        if format:
            count = 1 if format.is_packed else len(format.order)
        elif kind in _GL_TYPES:
            count = int(rest[0]) if rest[0].isdecimal() else shape_of(named_type(rest[0]))[1]
        else:
            raise Unsupported(f"the type {kind} is not known", lines[0].number)
        if not 1 <= count <= 4:
            raise Failure(f"{header} must have 1 to 4 components", lines[0].number)
        for line, row in zip(lines[1:], rows, strict=True):
            if len(row) < start + count:
                raise Failure(f"the row has no value for {header}", line.number)
        text = " ".join(word for row in rows for word in row[start : start + count])
        columns[location] = format.decode(text) if format else numbers(text, _GL_TYPES[kind]).reshape(-1, count)
        start += count
    return columns


def _location(name: str, column: int, inputs: list[Variable], header: Line) -> int:
    if name.isdecimal():
        return int(name)
    stem, *indices = re.findall(r"\w+", name) or [""]
    for variable in inputs:
        if variable.name == stem:
            type, location = variable.pointee, variable.qualifiers.number("location")
            for index in map(int, filter(str.isdecimal, indices)):
                type = type.child(0)
                location += index * location_count(type)
            return location + (column and column * location_count(type.child(0)))
    raise Failure(f"the vertex shader has no input {name}", header.number)


def attributes(inputs: list[Variable], columns: dict[int, Array], defaults: dict[str, Any]) -> dict[Any, Array]:
    """What the columns leave out is constant, and is (0, 0, 0, 1) unless `defaults` has it by name."""
    count = len(next(iter(columns.values()), [0]))
    found: dict[Any, Array] = {}
    for variable in inputs:
        parts, (shape, type) = leaves(variable), outer_shape(variable.pointee)
        values = np.empty((count, len(parts), 8), dtype_of(type))
        values[...] = [*defaults.get(variable.name, (0, 0, 0, 1)), 0, 0, 0, 0]
        for i, leaf in enumerate(parts):
            given = columns.get(leaf.first // 4, values[:, 0, :0])
            values[:, i, : given.shape[1]] = given
        first = parts[0].first % 4 * 32 // max(type.bit_size, 32)
        values = values[..., first : first + type.components].reshape(count, *shape, type.components)
        found[variable.name or variable.qualifiers.number("location")] = (
            values if columns else values[0].squeeze(-1 if type.components == 1 else ())
        )
    return found

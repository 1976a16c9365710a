"""NumPy dtypes for a shader's layouts, and the check of a caller's dtype against one."""

from __future__ import annotations

import functools
from collections.abc import Iterator
from typing import Any, TypeAlias

import numpy as np

from nirshade.errors import UsageError
from nirshade.nir import modes, types
from nirshade.nir.formats import Format
from nirshade.nir.ir import Shader
from nirshade.nir.layout import Layout, round_up
from nirshade.nir.types import ArrayType, MatrixType, ReferenceType, StructType, Type

DType: TypeAlias = "np.dtype[Any]"
_BLOCK_MODES = (modes.MEM_UBO, modes.MEM_SSBO, modes.MEM_PUSH_CONST, modes.SHADER_RECORD)


def scalar_dtype(type: Type) -> DType:
    type = types.UINT64 if isinstance(type, ReferenceType) else type
    return np.dtype("u4" if type.base == "bool" else f"{type.base[0]}{type.bit_size // 8}")


def scalar_dtypes(layout: Layout) -> set[DType]:
    if layout.type.components or isinstance(layout.type, ReferenceType):
        return {scalar_dtype(layout.type)}
    return {dtype for child in layout.children for dtype in scalar_dtypes(child)}


def texel_dtype(format: Format) -> DType:
    """Of each channel, or of the whole texel if it is packed."""
    kind = {"unorm": "uint", "snorm": "int"}.get(format.encoding, format.encoding)
    return np.dtype("uint32" if format.is_packed else f"{kind}{format.bits[0]}")


def value_shape(type: Type) -> tuple[tuple[int, ...], Type]:
    """The shape of one value as NumPy has it, and the scalar or struct that it is made of."""
    if isinstance(type, StructType) or not type.count:
        return (), type
    shape, item = value_shape(type.child(0))
    return (type.count, *shape), item


@functools.cache
def field_names(struct: StructType) -> list[str]:
    """A member whose name is missing or taken goes by its number."""
    names = [member.name for member in struct.members]
    return [name if name and names.index(name) == i else f"_{i}" for i, name in enumerate(names)]


def _record(fields: list[tuple[str, DType, int]], size: int) -> DType:
    size = max([size, *[offset + dtype.itemsize for _, dtype, offset in fields]])
    names, formats, offsets = ([field[i] for field in fields] for i in range(3))
    return np.dtype({"names": names, "formats": formats, "offsets": offsets, "itemsize": size})  # type: ignore[call-overload, no-any-return]


def _repeated(element: DType, count: int, stride: int) -> DType:
    """A NumPy subarray has no stride, so a padded element becomes a record with the one field "value"."""
    if element.itemsize < stride:
        element = _record([("value", element, 0)], stride)
    return np.dtype((element.base, (count, *element.shape)))


def layout_dtype(layout: Layout, length: int = 0, size: int = 0) -> DType:
    """`size` pads a struct, and `length` is that of a runtime array."""
    type = layout.type
    if isinstance(type, StructType):
        return _record(
            [
                (name, layout_dtype(layout.child(i), length), layout.offset(i))
                for i, name in enumerate(field_names(type))
            ],
            size,
        )
    if type.components == 1 or isinstance(type, ReferenceType):
        return scalar_dtype(type)
    child = layout.child(0)
    if isinstance(type, MatrixType) and child.stride > child.alignment:  # row-major, so it is an array of rows
        return _repeated(np.dtype((scalar_dtype(child.type), (type.count,))), child.type.count, child.stride)
    return _repeated(layout_dtype(child, 0, layout.stride), type.count or length, layout.stride)


def _named_layouts(layout: Layout, path: str) -> Iterator[tuple[set[str], Layout, int]]:
    """Each part of a block that has a name: its names, its layout, and its stride if it is an array's element."""
    stride = 0
    while isinstance(layout.type, ArrayType):
        layout, stride = layout.child(0), layout.stride
    parts = path.split(".")
    own = [layout.type.name] if isinstance(layout.type, StructType) else []
    yield {*own, *[".".join(parts[i:]) for i in range(len(parts))]}, layout, stride
    if isinstance(layout.type, StructType):
        for i, name in enumerate(field_names(layout.type)):
            yield from _named_layouts(layout.child(i), f"{path}.{name}")


def find_dtype(shader: Shader, name: str, length: int) -> DType:
    if length < 0:
        raise UsageError(f"length must be a count of elements, not {length}")
    found: dict[DType, None] = {}
    structs = set()
    blocks = [(v.name, types.without_arrays(v.pointee)) for v in shader.variables if v.mode in _BLOCK_MODES]
    for instance, type in [*blocks, *[("", referent) for referent in shader.referents.values()]]:
        block = Layout(type)
        for names, layout, stride in [*_named_layouts(block, type.name), *_named_layouts(block, instance)]:
            if layout is block and type in shader.referents.values():  # so that each of many is aligned
                stride = round_up(block.size, block.alignment)
            if name and name in names:
                dtype = layout_dtype(layout, length, stride)
                found[_repeated(dtype, 1, stride).base if dtype.itemsize < stride else dtype] = None
            if isinstance(layout.type, StructType) and layout.type.name:
                structs.add(layout.type.name)
    if not found:
        raise UsageError(
            f"no block has anything called {name!r}; the structs are {', '.join(sorted(structs)) or 'unnamed'}"
        )
    widest = max(found, key=lambda dtype: dtype.itemsize)
    # The same struct on its own and as an array's element differs only by the padding at its end.
    if not all(dtype == widest or (dtype.names and dtype.fields == widest.fields) for dtype in found):
        raise UsageError(f"{name!r} has more than one layout; name one by its path, as in 'Block.member'")
    return widest


def _scalar_map(dtype: DType) -> np.ndarray[Any, Any]:
    """For each byte of a record, a code for the kind of scalar that starts there, or 0."""
    codes = np.zeros(dtype.itemsize, np.uint16)
    if dtype.subdtype:
        return np.tile(_scalar_map(dtype.base), int(np.prod(dtype.shape)))
    for field, offset, *_ in (dtype.fields or {}).values():
        codes[offset : offset + field.itemsize] |= _scalar_map(field)
    if not dtype.names and dtype.kind != "V":
        codes[0] = ord(dtype.kind) << 8 | dtype.itemsize | 0x80 * (not dtype.isnative)
    return codes


def record_mismatch(given: DType, wanted: DType) -> str:
    """What keeps a record from standing for the wanted one, or "". It may have more fields, in the padding."""
    ours, theirs = dict(wanted.base.fields or ()), dict(given.base.fields or ())
    for name in [name for name in ours if name in theirs]:
        if theirs[name][1] != ours[name][1]:
            return f"its field {name} is at offset {theirs[name][1]}, not {ours[name][1]}"
        inner = record_mismatch(theirs[name][0], ours[name][0])
        if inner:
            return f"in {name}, {inner}"
    expected = np.trim_zeros(_scalar_map(wanted), "b")
    actual = np.zeros_like(expected)
    codes = _scalar_map(given)[: len(expected)]
    actual[: len(codes)] = codes
    wrong = np.flatnonzero((expected != 0) & (expected != actual))
    if not len(wrong):
        return ""
    code = int(expected[wrong[0]])
    return f"it has no {np.dtype(f'{chr(code >> 8)}{code & 0xFF}')} at offset {wrong[0]}"


def block_mismatch(given: DType, count: int, block: Layout) -> str:
    """Structured records may be the elements of an array that is the whole block, or one may be the block itself."""
    array, offset = block.last_array()
    as_elements = ""
    if array is not None and len(block.children) == 1 and offset == 0:
        while isinstance(array.child(0).type, ArrayType) and array.stride != given.itemsize:
            array = array.child(0)
        element = layout_dtype(array.child(0))
        as_elements = record_mismatch(given, element)
        if given.itemsize != array.stride:
            as_elements = f"its records have {given.itemsize} bytes, and the array's stride is {array.stride}"
        if not as_elements or count != 1:
            return as_elements
    if count != 1:
        return f"the block is one record, not {count}"
    length = (
        (given.itemsize - offset) // array.stride if array is not None and array.stride and not array.type.count else 0
    )
    as_block = record_mismatch(given, layout_dtype(block, max(length, 0)))
    return as_block and (as_elements or as_block)

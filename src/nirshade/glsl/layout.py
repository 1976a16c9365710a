"""Places the members of uniform and buffer blocks, by the std140, std430 and scalar rules."""

from __future__ import annotations

from nirshade import limits
from nirshade.errors import InvalidIRError
from nirshade.glsl.ir import QualifierMap
from nirshade.nir import types
from nirshade.nir.layout import round_up
from nirshade.nir.qualifiers import Qualifiers
from nirshade.nir.types import ArrayType, MatrixType, Member, ReferenceType, StructType, Type


class Placed:
    """A type with its offsets and strides filled in. A boolean has become a uint, as it is in memory."""

    __slots__ = ("alignment", "matrix_stride", "size", "type")

    def __init__(self, type: Type, size: int, alignment: int, matrix_stride: int = 0) -> None:
        self.type = type
        self.size = size
        self.alignment = alignment
        self.matrix_stride = matrix_stride


class Packer:
    def __init__(self, packing: str) -> None:
        self.is_scalar = packing == "scalar"
        self.least = 16 if packing == "std140" else 1  # alignment of an array or struct
        self.known: dict[tuple[Type, bool], Placed] = {}

    def place(self, type: Type, is_row_major: bool = False) -> Placed:
        key = (type, is_row_major)
        if key not in self.known:
            self.known[key] = self._place(type, is_row_major)
        return self.known[key]

    def _place(self, type: Type, is_row_major: bool) -> Placed:
        if isinstance(type, StructType):
            return self._place_struct(type, is_row_major)
        if isinstance(type, MatrixType):
            rows = type.column.components
            vector, count = (type.column.resized(type.count), rows) if is_row_major else (type.column, type.count)
            stride, alignment = self._stride(self.place(vector))
            return Placed(type, stride * count, alignment, stride)
        if isinstance(type, ArrayType):
            element = self.place(type.element, is_row_major)
            stride, alignment = self._stride(element)
            size = stride * type.count - (stride - element.size if self.is_scalar and type.count else 0)
            placed = types.array(element.type, type.count, stride, type.spec)
            return Placed(placed, size, alignment, element.matrix_stride)
        if isinstance(type, ReferenceType):
            return Placed(type, 8, 8)
        if not type.components:
            raise InvalidIRError(f"a block cannot hold {type}")
        stored = type.rebased("uint", 32) if type.base == "bool" else type
        size, count = stored.bit_size // 8, stored.components
        return Placed(stored, size * count, size if self.is_scalar else size * (4 if count == 3 else count))

    def _stride(self, element: Placed) -> tuple[int, int]:
        alignment = max(element.alignment, self.least)
        return round_up(element.size, alignment), alignment

    def place_member(self, member: Member, end: int, is_row_major: bool) -> tuple[Placed, int]:
        """Also gives its offset, if those before it reach to `end`."""
        own = member.qualifiers
        placed = self.place(member.type, is_row_major or "row_major" in own)
        return placed, round_up(own.number("offset", end), max(placed.alignment, own.number("align")))

    def _place_struct(self, type: StructType, is_row_major: bool) -> Placed:
        members: list[Member] = []
        end, size, alignment = 0, 0, self.least
        for member in type.members:
            placed, offset = self.place_member(member, end, is_row_major)
            if offset > limits.ARRAY_EXTENT:
                raise InvalidIRError(f"the offset of '{member.name}' is past the limit of {limits.ARRAY_EXTENT}")
            own: QualifierMap = {**member.qualifiers.items, "offset": offset}
            by_rows = own.pop("row_major", False) is None or is_row_major
            own.pop("align", None)
            if placed.matrix_stride:
                own["matrix_stride"] = placed.matrix_stride
                own["row_major" if by_rows else "column_major"] = None
            members.append(Member(member.name, placed.type, Qualifiers(own)))
            end = offset + placed.size
            size, alignment = max(size, end), max(alignment, placed.alignment)
        size = size if self.is_scalar else round_up(size, alignment)
        return Placed(types.struct(type.name, members, type.qualifiers), size, alignment)

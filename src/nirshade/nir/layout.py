"""Where the parts of a type lie in memory."""

from __future__ import annotations

from nirshade.nir.qualifiers import NO_QUALIFIERS, Qualifiers
from nirshade.nir.types import ArrayType, MatrixType, ReferenceType, StructType, Type


class Layout:
    """A type as it lies in memory: by its explicit offsets and strides, or else with each scalar naturally aligned.

    A matrix takes its stride and order from the member that holds it, which is why a Type is not enough. `stride` is
    the distance between children, for all but a struct. `size` has no padding at the end, and a runtime array adds
    nothing to it. A boolean takes four bytes.
    """

    __slots__ = ("alignment", "children", "offsets", "size", "stride", "type")

    def __init__(self, type: Type, member: Qualifiers = NO_QUALIFIERS, component_stride: int = 0) -> None:
        self.type = type
        self.children: list[Layout] = []
        self.offsets: list[int] = []
        self.stride = 0
        self.size: int = 0
        self.alignment: int = 1
        if isinstance(type, StructType):
            self._place_members(type)
        elif type.components == 1:
            self.size = self.alignment = type.bit_size // 8 or 4
        elif isinstance(type, ReferenceType):
            self.size = self.alignment = 8
        elif type.count or isinstance(type, ArrayType):
            self._place_elements(type, member, component_stride)

    def _place_members(self, type: StructType) -> None:
        for member in type.members:
            child = Layout(member.type, member.qualifiers)
            self.children.append(child)
            self.offsets.append(member.qualifiers.number("offset", round_up(self.size, child.alignment)))
            self.size = max(self.size, self.offsets[-1] + child.size)
            self.alignment = max(self.alignment, child.alignment)

    def _place_elements(self, type: Type, member: Qualifiers, stride: int) -> None:
        if isinstance(type, MatrixType) and "row_major" in member:
            child = Layout(type.column, member, member.number("matrix_stride"))
            stride = child.alignment
        else:
            child = Layout(type.child(0), member)
            if isinstance(type, MatrixType):
                stride = member.number("matrix_stride")
            elif isinstance(type, ArrayType):
                stride = type.stride
        self.children = [child]
        self.alignment = child.alignment
        self.stride = stride or round_up(child.size, child.alignment)
        self.size = (type.count - 1) * self.stride + child.size if type.count else 0

    def last_array(self) -> tuple[Layout | None, int]:
        """The array that a block ends in, if it does, and its offset."""
        if not isinstance(self.type, StructType) or not self.offsets:
            return None, 0
        offset = max(self.offsets)
        last = self.children[self.offsets.index(offset)]
        others = [
            start + child.size for start, child in zip(self.offsets, self.children, strict=True) if child is not last
        ]
        return (last, offset) if isinstance(last.type, ArrayType) and max(others, default=0) <= offset else (None, 0)

    def child(self, index: int) -> Layout:
        return self.children[index if self.offsets else 0]

    def offset(self, index: int) -> int:
        return self.offsets[index] if self.offsets else index * self.stride


def round_up(number: int, multiple: int) -> int:
    return (number + multiple - 1) // multiple * multiple

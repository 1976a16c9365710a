"""NIR's types. They are interned, so `is` compares them; make them with the functions here, never the classes."""

from __future__ import annotations

from nirshade import limits
from nirshade.errors import InvalidIRError
from nirshade.hints import Final
from nirshade.nir.modes import Mode
from nirshade.nir.qualifiers import NO_QUALIFIERS, Qualifiers


class Type:
    """A scalar or vector, and the base of the other types, for which `base` is empty and `components` is 0.

    `count` is the number of children: components of a vector, columns, elements or members. A scalar has none.
    """

    __slots__ = ("base", "bit_size", "components", "count", "depth", "is_opaque", "name", "scalars", "weight")

    def __init__(self, name: str, base: str = "", bit_size: int = 0, components: int = 0) -> None:
        self.name = name
        self.base = base  # float, int, uint or bool
        self.bit_size = bit_size
        self.components = components
        self.count = components if components > 1 else 0
        self.scalars = components or 1  # in a value of it; whatever has no parts counts as one
        self.depth = 0
        self.weight = 1  # the types within it, counted as often as a walk would visit them
        self.is_opaque = False  # is or holds a texture, image or sampler, so only pointers to it exist

    def child(self, index: int) -> Type:
        return self.scalar

    @property
    def scalar(self) -> Type:
        return self.resized(1)

    @property
    def is_integer(self) -> bool:
        return self.base == "int" or self.base == "uint"

    def resized(self, components: int) -> Type:
        return vector(self.base, self.bit_size, components)

    def rebased(self, base: str, bit_size: int = 0) -> Type:
        return vector(base, 1 if base == "bool" else bit_size or self.bit_size, self.components)

    def _contain(self, children: list[Type]) -> None:
        self.depth = 1 + max([child.depth for child in children], default=0)
        self.weight = 1 + sum([child.weight for child in children])
        if self.weight > limits.TYPE_MEMBERS:
            raise InvalidIRError(
                f"a type has more than the limit of {limits.TYPE_MEMBERS} members, counting nested ones"
            )
        self.is_opaque = any(child.is_opaque for child in children)
        if self.depth > limits.TYPE_NESTING:
            raise InvalidIRError(f"types nest deeper than the limit of {limits.TYPE_NESTING}")

    def __repr__(self) -> str:
        return self.name


class MatrixType(Type):
    __slots__ = ("column",)

    def __init__(self, column: Type, count: int) -> None:
        shape = str(count) if count == column.components else f"{count}x{column.components}"
        super().__init__(f"{_prefix(column.base, column.bit_size)}mat{shape}")
        self.column = column
        self.count = count
        self.scalars = count * column.scalars

    def child(self, index: int) -> Type:
        return self.column


class ArrayType(Type):
    """`count` is 0 for a runtime array, and `stride` is 0 without an explicit layout.

    If a specialization constant gives the length, `spec` is its place in `Shader.spec_constants` and `count` is its
    default; otherwise `spec` is -1.
    """

    __slots__ = ("element", "spec", "stride")

    def __init__(self, element: Type, count: int, stride: int, spec: int) -> None:
        if max(count, stride) > limits.ARRAY_EXTENT:
            raise InvalidIRError(f"an array's length or stride is past the limit of {limits.ARRAY_EXTENT}")
        stem = without_arrays(element).name
        super().__init__(f"{stem}[{count or ''}]{element.name[len(stem) :]}")
        self.element = element
        self.count = count
        self.stride = stride
        self.spec = spec
        self.scalars = (count or 1) * element.scalars
        self._contain([element])

    def child(self, index: int) -> Type:
        return self.element


class Member:
    __slots__ = ("name", "qualifiers", "type")

    def __init__(self, name: str, type: Type, qualifiers: Qualifiers = NO_QUALIFIERS) -> None:
        self.name = name
        self.type = type
        self.qualifiers = qualifiers


class StructType(Type):
    __slots__ = ("members", "qualifiers")

    def __init__(self, name: str, members: list[Member], qualifiers: Qualifiers) -> None:
        super().__init__(name)
        self.members = members
        self.qualifiers = qualifiers
        self.count = len(members)
        self.scalars = sum([member.type.scalars for member in members]) or 1
        self._contain([member.type for member in members])

    def child(self, index: int) -> Type:
        return self.members[index].type


class PointerType(Type):
    """The type of a variable or deref."""

    __slots__ = ("mode", "pointee")

    def __init__(self, mode: Mode, pointee: Type) -> None:
        super().__init__(f"ptr<{mode.name}, {pointee.name}>")
        self.mode = mode
        self.pointee = pointee
        self._contain([pointee])
        self.is_opaque = False


class ReferenceType(Type):
    """A 64-bit address in global memory. It is plain data, from which `deref_cast` makes a pointer.

    What it refers to is in `Shader.referents` and not here, so that types have no cycles even in a linked list.
    """

    __slots__ = ()


class CooperativeMatrixType(Type):
    """A matrix that is spread over a subgroup. Each invocation holds an unknown number of elements.

    `shape` has the scope, the rows, the columns and the use, each as a pair like an array's `count` and `spec`. Its
    `composite`, and a constant of it, have the one value of all the elements. Other operations on it are foreign.
    """

    __slots__ = ("element", "shape")

    def __init__(self, element: Type, shape: tuple[tuple[int, int], ...]) -> None:
        super().__init__(f"coopmat<{', '.join([element.name, *[str(number) for number, _ in shape]])}>")
        self.element = element
        self.shape = shape
        self._contain([element])

    def child(self, index: int) -> Type:
        return self.element


class Dim:
    """A sampler dimension, with its counts of coordinates and of sizes, both without the layer."""

    __slots__ = ("coordinates", "name", "sizes", "spirv")

    def __init__(self, name: str, spirv: str, coordinates: int, sizes: int) -> None:
        self.name = name
        self.spirv = spirv
        self.coordinates = coordinates
        self.sizes = sizes


DIMS: Final = {
    dim.name: dim
    for dim in (
        Dim("1D", "1D", 1, 1),
        Dim("2D", "2D", 2, 2),
        Dim("3D", "3D", 3, 3),
        Dim("Cube", "Cube", 3, 2),
        Dim("2DRect", "Rect", 2, 2),
        Dim("Buffer", "Buffer", 1, 1),
        Dim("Subpass", "SubpassData", 2, 2),
        Dim("Tile", "TileImageDataEXT", 2, 2),
    )
}
NOT_SHADOW: Final = 0
SHADOW: Final = 1
MAYBE_SHADOW: Final = 2


class ImageType(Type):
    """`kind` is "texture", "sampler" for a texture combined with its sampler, or "image" for a storage image."""

    __slots__ = ("dim", "format", "is_array", "is_multisample", "kind", "shadow", "texel")

    def __init__(
        self, kind: str, texel: Type, dim: Dim, is_array: bool, is_multisample: bool, shadow: int, format: str
    ) -> None:
        suffix = "MS" * is_multisample + "Array" * is_array + "Shadow" * (shadow == SHADOW)
        super().__init__(_prefix(texel.base, texel.bit_size) + kind + dim.name + suffix)
        self.kind = kind
        self.texel = texel
        self.dim = dim
        self.is_array = is_array
        self.is_multisample = is_multisample
        self.shadow = shadow
        self.format = format  # a key of FORMATS, or empty
        self.is_opaque = True

    def as_kind(self, kind: str) -> ImageType:
        return image(kind, self.texel, self.dim, self.is_array, self.is_multisample, self.shadow, self.format)


def _prefix(base: str, bit_size: int) -> str:
    if base == "float" and bit_size != 16:
        return "d" if bit_size == 64 else ""
    return base[0] if bit_size in (1, 32) else f"{base[0]}{bit_size}"


def _numeric(base: str, bit_size: int, components: int) -> Type:
    if components > 1:
        name = f"{_prefix(base, bit_size)}vec{components}"
    elif bit_size in (1, 32):
        name = base
    else:
        name = "double" if (base, bit_size) == ("float", 64) else f"{base}{bit_size}_t"
    return Type(name, base, bit_size, components)


BIT_SIZES: Final = {"bool": (1,), "float": (16, 32, 64), "int": (8, 16, 32, 64), "uint": (8, 16, 32, 64)}
VECTORS: Final = {
    (base, size, n): _numeric(base, size, n) for base, sizes in BIT_SIZES.items() for size in sizes for n in range(1, 5)
}
MATRICES: Final = {
    (column, n): MatrixType(column, n)
    for column in VECTORS.values()
    if column.base == "float" and column.count
    for n in (2, 3, 4)
}
_arrays: Final[dict[object, ArrayType]] = {}
_structs: Final[dict[object, StructType]] = {}
_pointers: Final[dict[object, PointerType]] = {}
_images: Final[dict[object, ImageType]] = {}
_references: Final[dict[object, ReferenceType]] = {}
_cooperative_matrices: Final[dict[object, CooperativeMatrixType]] = {}


def vector(base: str, bit_size: int, components: int = 1) -> Type:
    found = VECTORS.get((base, bit_size, components))
    if found is None:
        raise InvalidIRError(f"there is no type of {components} {bit_size}-bit {base or 'aggregate'} components")
    return found


def matrix(column: Type, count: int) -> MatrixType:
    found = MATRICES.get((column, count))
    if found is None:
        raise InvalidIRError(f"there is no matrix of {count} {column} columns")
    return found


def array(element: Type, count: int, stride: int = 0, spec: int = -1) -> ArrayType:
    key = (element, count, stride, spec)
    return _arrays.get(key) or _arrays.setdefault(key, ArrayType(element, count, stride, spec))


def struct(name: str, members: list[Member], qualifiers: Qualifiers = NO_QUALIFIERS) -> StructType:
    key = (name, tuple([(member.name, member.type, member.qualifiers.key) for member in members]), qualifiers.key)
    return _structs.get(key) or _structs.setdefault(key, StructType(name, members, qualifiers))


def pointer(mode: Mode, pointee: Type) -> PointerType:
    key = (mode, pointee)
    return _pointers.get(key) or _pointers.setdefault(key, PointerType(mode, pointee))


def reference(name: str, number: int = 0) -> ReferenceType:
    """`number` tells apart those of one shader that have the same name."""
    key = (name, number)
    return _references.get(key) or _references.setdefault(key, ReferenceType(name))


def cooperative_matrix(element: Type, shape: tuple[tuple[int, int], ...]) -> CooperativeMatrixType:
    if element.components != 1 or element.base == "bool":
        raise InvalidIRError(f"a cooperative matrix cannot hold {element}")
    key = (element, shape)
    return _cooperative_matrices.get(key) or _cooperative_matrices.setdefault(
        key, CooperativeMatrixType(element, shape)
    )


def image(
    kind: str,
    texel: Type,
    dim: Dim,
    is_array: bool = False,
    is_multisample: bool = False,
    shadow: int = NOT_SHADOW,
    format: str = "",
) -> ImageType:
    if texel.components != 1 or texel.base == "bool":
        raise InvalidIRError(f"an image cannot hold {texel}")
    key = (kind, texel, dim, is_array, is_multisample, shadow, format)
    return _images.get(key) or _images.setdefault(
        key, ImageType(kind, texel, dim, is_array, is_multisample, shadow, format)
    )


def without_arrays(type: Type) -> Type:
    while isinstance(type, ArrayType):
        type = type.element
    return type


def has_spec_length(type: Type) -> bool:
    """Whether the number of children is unknown until the shader is specialised."""
    return isinstance(type, ArrayType) and type.spec >= 0


VOID: Final[Type] = Type("void")
STRING: Final = Type("string")
SAMPLER: Final[Type] = Type("sampler")
SAMPLER.is_opaque = True
ACCELERATION_STRUCTURE: Final[Type] = Type("accelerationStructureEXT")
ACCELERATION_STRUCTURE.is_opaque = True
RAY_QUERY: Final[Type] = Type("rayQueryEXT")  # the state of a variable that only foreign instructions use
BOOL: Final[Type] = vector("bool", 1)
INT: Final = vector("int", 32)
UINT: Final = vector("uint", 32)
INT64: Final = vector("int", 64)
UINT64: Final = vector("uint", 64)
HALF: Final = vector("float", 16)
FLOAT: Final = vector("float", 32)
DOUBLE: Final = vector("float", 64)

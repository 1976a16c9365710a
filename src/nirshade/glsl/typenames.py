"""GLSL's built-in types, which are NIR's but for four, and the questions that its rules ask of a type."""

from __future__ import annotations

from nirshade.hints import Final
from nirshade.nir import types
from nirshade.nir.types import DIMS, ArrayType, CooperativeMatrixType, ImageType, MatrixType, StructType, Type

ATOMIC_UINT: Final = Type("atomic_uint")
ATOMIC_UINT.is_opaque = True
SAMPLER_SHADOW: Final = Type("samplerShadow")
SAMPLER_SHADOW.is_opaque = True
RAY_QUERY: Final = Type("rayQueryEXT")
RAY_QUERY.is_opaque = True

# The scope of each, widest first, as SPIR-V numbers it in the Vulkan memory model.
COHERENCE: Final = {
    "devicecoherent": 1,
    "coherent": 5,
    "queuefamilycoherent": 5,
    "workgroupcoherent": 2,
    "subgroupcoherent": 3,
    "shadercallcoherent": 6,
}
ORDERING: Final = frozenset([*COHERENCE, "nonprivate", "volatile"])
ATOMIC_FORMATS: Final = ("r32i", "r32ui", "r32f")

RAYS: Final = "EXT_ray_tracing EXT_ray_query"
DOUBLES: Final = "400 ARB_gpu_shader_fp64 float64_types"
IMAGES: Final = "420 es310 ARB_shader_image_load_store"
ATOMIC_COUNTERS: Final = "420 es310 ARB_shader_atomic_counters"
VULKAN: Final = "vulkan & 140 es310"

# By base and bit size: the gate for computing with it, and another for merely loading and storing it.
SCALAR_GATES: Final = {
    ("bool", 1): ("", ""),
    ("float", 32): ("", ""),
    ("int", 32): ("", ""),
    ("uint", 32): ("130 es300", ""),
    ("float", 64): (DOUBLES, ""),
    ("float", 16): ("float16_types", "EXT_shader_16bit_storage"),
    **{(base, 8): ("int8_types", "EXT_shader_8bit_storage") for base in ("int", "uint")},
    **{(base, 16): ("int16_types", "EXT_shader_16bit_storage") for base in ("int", "uint")},
    **{(base, 64): ("int64_types", "") for base in ("int", "uint")},
}
# The end of a sampler's or image's name: its dimension, and its gates as a sampler, a shadow sampler and an image.
_ARRAYS: Final = "130 EXT_texture_array"
_CUBE_ARRAYS: Final = "400 es320 ARB_texture_cube_map_array EXT_texture_cube_map_array"
_RECTANGLES: Final = "140 ARB_texture_rectangle"
_BUFFERS: Final = "140 es320 EXT_texture_buffer"
SHAPES: Final[dict[str, tuple[str, str, str | None, str]]] = {
    "1D": ("1D", "desktop", "desktop", "desktop"),
    "2D": ("2D", "", "desktop es300", ""),
    "3D": ("3D", "desktop es300 OES_texture_3D", None, ""),
    "Cube": ("Cube", "", "130 es300", ""),
    "2DRect": ("2DRect", _RECTANGLES, _RECTANGLES, "desktop"),
    "Buffer": ("Buffer", _BUFFERS, None, f"desktop {_BUFFERS}"),
    "1DArray": ("1D", _ARRAYS, _ARRAYS, "desktop"),
    "2DArray": ("2D", f"{_ARRAYS} es300", f"{_ARRAYS} es300", ""),
    "CubeArray": ("Cube", _CUBE_ARRAYS, _CUBE_ARRAYS, f"desktop {_CUBE_ARRAYS}"),
    "2DMS": ("2D", "150 es310 ARB_texture_multisample", None, "desktop"),
    "2DMSArray": ("2D", "150 es320 ARB_texture_multisample OES_texture_storage_multisample_2d_array", None, "desktop"),
}
_TEXELS: Final = {"": types.FLOAT, "i": types.INT, "u": types.UINT}


def _numeric_names() -> dict[str, tuple[Type, str]]:
    named = {type.name: (type, " ".join(SCALAR_GATES[key[:2]]).strip()) for key, type in types.VECTORS.items()}
    for (base, size, count), type in types.VECTORS.items():
        if size == 32 or type.scalar is types.DOUBLE:
            named[f"{base[0]}{size}vec{count}" if count > 1 else f"{base}{size}_t"] = (
                type,
                f"{base.removeprefix('u')}{size}_types",
            )
    for (column, count), type in types.MATRICES.items():
        size, shapes = column.bit_size, [f"{count}x{column.components}", *[str(count)] * (count == column.components)]
        for shape in shapes:
            named[f"f{size}mat{shape}"] = (type, f"float{size}_types")
            if size > 16:
                gate = DOUBLES if size == 64 else "120 es300" * ("x" in shape)
                named[f"{'d' * (size == 64)}mat{shape}"] = (type, gate)
    return named


_NAMED: Final = {
    **_numeric_names(),
    "void": (types.VOID, ""),
    "atomic_uint": (ATOMIC_UINT, ATOMIC_COUNTERS),
    "sampler": (types.SAMPLER, VULKAN),
    "samplerShadow": (SAMPLER_SHADOW, VULKAN),
    "accelerationStructureEXT": (types.ACCELERATION_STRUCTURE, RAYS),
    "rayQueryEXT": (RAY_QUERY, "EXT_ray_query"),
}
# Each name's prefix, kind, shape and shadow. The types are made on demand, since a shader uses few of them.
_IMAGE_NAMES: Final = {
    f"{prefix}{kind}{shape}{shadow}": (prefix, kind, shape, shadow)
    for prefix in _TEXELS
    for kind in ("sampler", "texture", "image", "subpassInput")
    for shape in (("", "MS") if kind == "subpassInput" else SHAPES)
    for shadow in (("", "Shadow") if (prefix, kind) == ("", "sampler") and SHAPES[shape][2] else ("",))
}
TYPE_NAMES: Final = frozenset([*_NAMED, *_IMAGE_NAMES])


def named_type(name: str) -> tuple[Type, str]:
    """The type with one of TYPE_NAMES, and its gate."""
    if name not in _NAMED:
        prefix, kind, shape, shadow = _IMAGE_NAMES[name]
        if kind == "subpassInput":
            kind, dim, gate = "image", "Subpass", VULKAN
        else:
            dim, plain, compared, stored = SHAPES[shape]
            gate = f"{compared if shadow else plain} & {'130 es300' * bool(prefix)} & {VULKAN * (kind == 'texture')}"
            gate = f"{IMAGES} & {stored}" if kind == "image" else gate
        type = types.image(kind, _TEXELS[prefix], DIMS[dim], "Array" in shape, "MS" in shape, len(shadow) and 1)
        _NAMED[name] = (type, gate)
    return _NAMED[name]


def type_name(type: Type) -> str:
    return type.name.replace("imageSubpass", "subpassInput")


def scalar_of(type: Type) -> Type:
    """Of a scalar, vector or matrix. Any other type gives void."""
    return type.column.scalar if isinstance(type, MatrixType) else type.scalar if type.components else types.VOID


def with_scalar(type: Type, scalar: Type) -> Type:
    if isinstance(type, MatrixType):
        return types.matrix(scalar.resized(type.column.components), type.count)
    return scalar.resized(type.components)


def component_count(type: Type) -> int:
    return type.count * type.column.components if isinstance(type, MatrixType) else type.components


def parts_of(type: Type) -> list[Type]:
    """The type itself, and the distinct types of its elements and members at any depth."""
    found: dict[Type, None] = {type: None}
    pending = [type]
    while pending:
        outer = pending.pop()
        inner = [outer.child(i) for i in range(1 if isinstance(outer, ArrayType) else outer.count * (outer.depth > 0))]
        pending += [part for part in inner if part not in found]
        found.update(dict.fromkeys(inner))
    return list(found)


def leaves(type: Type) -> list[Type]:
    """Those of its parts that are neither arrays nor structs."""
    if not type.depth:
        return [type]
    return [part for part in parts_of(type) if not part.depth or isinstance(part, CooperativeMatrixType)]


def has_scalar(type: Type, base: str = "", bit_size: int = 0) -> bool:
    scalars = [scalar_of(leaf) for leaf in leaves(type)]
    return any([base in ("", scalar.base) and bit_size in (0, scalar.bit_size) for scalar in scalars])


def is_numeric(type: Type) -> bool:
    """Whether it holds nothing but scalars, vectors and matrices."""
    return type.components > 0 or all([component_count(leaf) for leaf in leaves(type)])


def is_unsized(type: Type) -> bool:
    return isinstance(type, ArrayType) and (not type.count or is_unsized(type.element))


def is_block(type: Type) -> bool:
    """Whether it is an interface block or an array of them."""
    element = types.without_arrays(type)
    return isinstance(element, StructType) and "block" in element.qualifiers


def is_storage_image(type: Type) -> bool:
    return isinstance(type, ImageType) and type.kind == "image" and type.dim.name != "Subpass"


def with_element(type: Type, element: Type) -> Type:
    """The same arrays around another innermost element."""
    if isinstance(type, ArrayType):
        return types.array(with_element(type.element, element), type.count, type.stride, type.spec)
    return element


def binding_count(type: Type) -> int:
    """Under Vulkan a struct takes one binding for each sampler or array of them, and one more if it has plain data."""
    return _opaque_count(type) + (type.is_opaque and not all([leaf.is_opaque for leaf in leaves(type)])) or 1


def _opaque_count(type: Type) -> int:
    element = types.without_arrays(type)
    if isinstance(element, StructType) and element.is_opaque:
        return sum([_opaque_count(member.type) for member in element.members])
    return int(element.is_opaque)


def element_count(type: Type) -> int:
    return max(1, type.count) * element_count(type.element) if isinstance(type, ArrayType) else 1

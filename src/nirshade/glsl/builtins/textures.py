"""The texture and image functions. A name is a list of features, and those and the sampler give the parameters.

Each parameter is named for what it is to NIR, but for `P`, which may pack the comparator and the projector too.
"""

from __future__ import annotations

from nirshade.glsl import ir
from nirshade.glsl.builtins.functions import NOWHERE, parameter
from nirshade.glsl.typenames import IMAGES, is_storage_image
from nirshade.hints import Final
from nirshade.nir import texture, types
from nirshade.nir.types import ImageType, Type

_MODERN: Final = "130 es300"
_GATHER: Final = "400 es310 ARB_texture_gather ARB_gpu_shader5"
_FULL_GATHER: Final = "400 es310 ARB_gpu_shader5"
_SAMPLES: Final = "450 ARB_shader_texture_image_samples"
_SCOPES: Final = "KHR_memory_scope_semantics"
_OLD: Final = "legacy compatibility es100only"
_IMAGE_ATOMICS: Final = "Add Min Max And Or Xor Exchange CompSwap".split()
_FLOAT_ATOMICS: Final = {
    "Exchange": "450 es",
    **dict.fromkeys(["Add", "Load", "Store"], "EXT_shader_atomic_float"),
    **dict.fromkeys(["Min", "Max"], "EXT_shader_atomic_float2"),
}


class Lookup:
    """`shape` is the only kind of sampler that one of the old names takes."""

    def __init__(self, features: list[str], gate: str, shape: str = "") -> None:
        self.features = frozenset(features)
        self.gate = gate
        self.shape = shape


def _lookups() -> dict[str, Lookup]:
    table: dict[str, Lookup] = {}
    sampled = [[a, b, c] for a in ("", "Proj") for b in ("", "Lod", "Grad") for c in ("", "Offset")]
    for features in [*sampled, ["Fetch"], ["Fetch", "Offset"], ["Gather"], ["Gather", "Offset"], ["Gather", "Offsets"]]:
        stem = ("texel" if "Fetch" in features else "texture") + "".join(features)
        gate = "400 es320 ARB_gpu_shader5 EXT_gpu_shader5" if "Offsets" in features else _GATHER
        table[stem] = Lookup(features, gate if "Gather" in features else _MODERN)
        if "Proj" not in features:
            sparse = f"sparseT{stem[1:]}"
            table[f"{sparse}ARB"] = Lookup([*features, "sparse"], "ARB_sparse_texture2")
            if not {"Lod", "Fetch", "Gather"} & set(features):
                table[f"{stem}ClampARB"] = Lookup([*features, "Clamp"], "ARB_sparse_texture_clamp")
                table[f"{sparse}ClampARB"] = Lookup([*features, "Clamp", "sparse"], "ARB_sparse_texture_clamp")
    for (
        shape
    ) in "1D 2D 3D Cube 2DRect 1DArray 2DArray 1DShadow 2DShadow 2DRectShadow 1DArrayShadow 2DArrayShadow".split():
        stem = f"shadow{shape[:-6]}" if shape.endswith("Shadow") else f"texture{shape}"
        gate = f"{_OLD} & {'EXT_texture_array' * ('Array' in shape)}"
        for proj in ("", "Proj"):
            for suffix, feature, needs in (
                ("", "", ""),
                ("Lod", "Lod", "vert 130 ARB_shader_texture_lod"),
                ("GradARB", "Grad", "ARB_shader_texture_lod"),
                ("LodEXT", "Lod", "EXT_shader_texture_lod"),
                ("GradEXT", "Grad", "EXT_shader_texture_lod"),
            ):
                table[stem + proj + suffix] = Lookup([proj, feature], f"{gate} & {needs}", f"sampler{shape}")
    return table


LOOKUPS: Final = _lookups()
# The operation that answers each query, and its gate.
QUERIES: Final = {
    "textureSize": (texture.TXS, _MODERN),
    "textureQueryLod": (texture.LOD, "frag & 400 ARB_texture_query_lod"),
    "textureQueryLOD": (texture.LOD, "frag & ARB_texture_query_lod"),
    "textureQueryLevels": (texture.QUERY_LEVELS, "430 ARB_texture_query_levels"),
    "textureSamples": (texture.TEXTURE_SAMPLES, _SAMPLES),
}
IMAGE_FUNCTIONS: Final = {
    "imageLoad": IMAGES,
    "imageStore": IMAGES,
    "imageSize": "430 es310 ARB_shader_image_size",
    "imageSamples": _SAMPLES,
    "sparseImageLoadARB": "ARB_sparse_texture2",
    "subpassLoad": "frag & vulkan",
    **{f"imageAtomic{op}": "420 es320 ARB_shader_image_load_store OES_shader_image_atomic" for op in _IMAGE_ATOMICS},
    **dict.fromkeys(["imageAtomicLoad", "imageAtomicStore"], _SCOPES),
}
NAMES: Final = frozenset([*LOOKUPS, *QUERIES, *IMAGE_FUNCTIONS])


def has_levels(image: ImageType) -> bool:
    return image.dim.name not in ("2DRect", "Buffer") and not image.is_multisample


def gate_of(name: str) -> str:
    return LOOKUPS[name].gate if name in LOOKUPS else QUERIES[name][1] if name in QUERIES else IMAGE_FUNCTIONS[name]


def overloads(name: str, image: ImageType) -> list[tuple[ir.Signature, str]]:
    """Those whose first parameter is of this type, with their gates."""
    if name in IMAGE_FUNCTIONS:
        forms = _image_forms(name, image)
    elif image.kind == "image":
        forms = []
    else:
        forms = _query_forms(QUERIES[name][0], image) if name in QUERIES else _lookup_forms(LOOKUPS[name], image)
    found: list[tuple[ir.Signature, str]] = []
    for result, operands, gate in forms:
        params = [parameter(role, type, role.lstrip("&#")) for role, type in [("sampler", image), *operands]]
        if image.kind == "texture" and not (name == "texelFetch" and image.dim.name == "Buffer"):
            gate += " & EXT_samplerless_texture_functions"
        found.append((ir.Signature(NOWHERE, name, result, params, True), f"{gate_of(name)} & {gate}"))
    return found


_Form = tuple[Type, list[tuple[str, Type]], str]


def _query_forms(op: texture.TexOp, image: ImageType) -> list[_Form]:
    if op is texture.TXS:
        return [(types.INT.resized(texture.size_components(image)), [("lod", types.INT)] * has_levels(image), "")]
    if op is texture.LOD:
        coord = types.FLOAT.resized(image.dim.coordinates)
        return (
            [(types.FLOAT.resized(2), [("coord", coord)], "")] if has_levels(image) and image.kind == "sampler" else []
        )
    return (
        [(types.INT, [], "")] if (image.is_multisample if op is texture.TEXTURE_SAMPLES else has_levels(image)) else []
    )


def _exists(lookup: Lookup, image: ImageType) -> bool:
    has, dim, is_shadow = lookup.features, image.dim.name, bool(image.shadow)
    if lookup.shape not in ("", image.name) or ("sparse" in has and dim in ("1D", "Buffer")):
        return False
    if ("Offset" in has or "Offsets" in has) and (dim in ("Cube", "Buffer") or image.is_multisample):
        return False
    if "Fetch" in has:
        return dim != "Cube" and not is_shadow
    if image.kind != "sampler" or dim == "Buffer" or image.is_multisample:
        return False
    if "Gather" in has:
        return dim in ("2D", "2DRect", "Cube")
    if "Proj" in has and (dim == "Cube" or image.is_array):
        return False
    if is_shadow and "Lod" in has and (dim == "Cube" or (dim == "2D" and image.is_array)):
        return False
    if is_shadow and "Grad" in has and dim == "Cube" and image.is_array:
        return False
    return dim != "2DRect" or not ("Lod" in has or "Clamp" in has)


def _lookup_forms(lookup: Lookup, image: ImageType) -> list[_Form]:
    if not _exists(lookup, image):
        return []
    has, is_shadow, is_gather = lookup.features, bool(image.shadow), "Gather" in lookup.features
    count, plane = texture.coord_components(texture.TEX, image), image.dim.coordinates
    texel = types.FLOAT if is_shadow and not is_gather and not lookup.shape else image.texel.resized(4)
    rest: list[tuple[str, Type]] = []
    sizes = [count]
    if is_shadow and (is_gather or count == 4):
        rest.append(("comparator", types.FLOAT))
    elif is_shadow:
        sizes = [4 if "Proj" in has else max(3, count + 1)]
    elif "Proj" in has:
        sizes = sorted({count + 1, 4})
    if "Fetch" in has:
        rest += [("ms_index", types.INT)] * image.is_multisample + [("lod", types.INT)] * has_levels(image)
    offset = types.INT.resized(plane)
    for feature, role, type in (
        ("Lod", "lod", types.FLOAT),
        ("Grad", "ddx", types.FLOAT.resized(plane)),
        ("Grad", "ddy", types.FLOAT.resized(plane)),
        ("Offset", "offset" if is_gather else "#offset", offset),
        ("Offsets", "#tg4_offsets", types.array(offset, 4)),
        ("Clamp", "min_lod", types.FLOAT),
        ("sparse", "&texel", texel),
    ):
        rest += [(role, type)] * (feature in has)
    endings: list[tuple[list[tuple[str, Type]], str]] = [([], "")]
    if is_gather:
        endings = [([], _FULL_GATHER if is_shadow or image.dim.name == "2DRect" else "")]
        endings += [([("#component", types.INT)], _FULL_GATHER)] * (not is_shadow)
    elif not has & {"Lod", "Grad", "Fetch"} and has_levels(image) and not (is_shadow and image.is_array and plane > 1):
        endings.append(([("bias", types.FLOAT)], "frag"))
    scalar, result = types.INT if "Fetch" in has else types.FLOAT, types.INT if "sparse" in has else texel
    return [(result, [("P", scalar.resized(size)), *rest, *last], gate) for size in sizes for last, gate in endings]


def _atomic_forms(op: str, texel: Type, place: list[tuple[str, Type]]) -> list[_Form]:
    gate = "" if texel.is_integer else _FLOAT_ATOMICS.get(op)
    if gate is None:
        return []
    operands = place + [("data", texel)] * {"Load": 0, "CompSwap": 2}.get(op, 1)
    order = [("#order", types.INT)] * (5 if op == "CompSwap" else 3)
    ordered = (types.VOID if op == "Store" else texel, operands + order, f"{gate} & {_SCOPES}")
    return [ordered] if op in ("Load", "Store") else [(texel, operands, gate), ordered]


def _image_forms(name: str, image: ImageType) -> list[_Form]:
    texel, sample = image.texel.resized(4), [("sample", types.INT)] * image.is_multisample
    if name == "subpassLoad" or not is_storage_image(image):
        return [(texel, sample, "")] if name == "subpassLoad" and image.dim.name == "Subpass" else []
    place = [("coord", types.INT.resized(texture.image_coord_components(image))), *sample]
    if name.startswith("imageAtomic"):
        return _atomic_forms(name.removeprefix("imageAtomic"), image.texel, place)
    forms: dict[str, list[_Form]] = {
        "imageLoad": [(texel, place, "")],
        "imageStore": [(types.VOID, [*place, ("data", texel)], "")],
        "imageSize": [(types.INT.resized(texture.size_components(image)), [], "")],
        "imageSamples": [(types.INT, [], "")] if image.is_multisample else [],
        "sparseImageLoadARB": [(types.INT, [*place, ("&texel", texel)], "")] if image.dim.coordinates > 1 else [],
    }
    return forms[name]

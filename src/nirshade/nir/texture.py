"""Texture operations, and the one place that knows how many components their coordinates and results have.

A tex instruction's indices name its sources, as places in SOURCES. The dimension and arrayness are the texture's, it
is a shadow lookup if it has a comparator, and it is sparse if its type is a struct: the residency code, then the texel.
"""

from __future__ import annotations

from nirshade.errors import InvalidIRError
from nirshade.hints import Final
from nirshade.nir.ir import Instr, Value
from nirshade.nir.op import CAN_ELIMINATE, CAN_REORDER, OPS, Op
from nirshade.nir.types import ImageType, StructType, Type

SOURCES: Final = (
    "texture_deref",
    "sampler_deref",
    "coord",
    "projector",
    "comparator",
    "component",
    "bias",
    "lod",
    "ddx",
    "ddy",
    "offset",
    "tg4_offsets",
    "ms_index",
    "min_lod",
)


class TexOp(Op):
    """Besides its texture it `needs` some sources and `allows` others. `is_integer` is about `coord` and `lod`."""

    __slots__ = ("allows", "is_integer", "needs")

    def __init__(self, name: str, needs: str, allows: str = "", is_integer: bool = False) -> None:
        super().__init__("tex", name, "* ... -> *", CAN_ELIMINATE | CAN_REORDER, "", None)
        self.needs = frozenset(["texture_deref", *needs.split()])
        self.allows = self.needs | frozenset(allows.split())
        self.is_integer = is_integer
        OPS[name] = self


TEX: Final = TexOp("tex", "sampler_deref coord", "projector comparator offset min_lod")
TXB: Final = TexOp("txb", "sampler_deref coord bias", "projector comparator offset min_lod")
TXL: Final = TexOp("txl", "sampler_deref coord lod", "projector comparator offset")
TXD: Final = TexOp("txd", "sampler_deref coord ddx ddy", "projector comparator offset min_lod")
TXF: Final = TexOp("txf", "coord", "lod offset", is_integer=True)
TXF_MS: Final = TexOp("txf_ms", "coord ms_index", "offset", is_integer=True)
TXS: Final = TexOp("txs", "", "lod", is_integer=True)
LOD: Final = TexOp("lod", "sampler_deref coord")
TG4: Final = TexOp("tg4", "sampler_deref coord", "component comparator offset tg4_offsets bias lod")
QUERY_LEVELS: Final = TexOp("query_levels", "")
TEXTURE_SAMPLES: Final = TexOp("texture_samples", "")


def uses_image(instr: Instr) -> bool:
    """Whether it is a texture operation or a storage image intrinsic."""
    return instr.op.kind == "tex" or instr.op.name.startswith("image_deref")


def image_of(deref: Value) -> ImageType:
    image = deref.pointee
    if not isinstance(image, ImageType):
        raise InvalidIRError(f"expected a texture or image, not {image}")
    return image


def tex_sources(tex: Instr) -> dict[str, Value]:
    return {SOURCES[kind]: src for kind, src in zip(tex.indices, tex.srcs, strict=True)}


def coord_components(op: TexOp, image: ImageType) -> int:
    if "coord" not in op.needs:
        return 0
    return image.dim.coordinates + (image.is_array and op is not LOD)


def image_coord_components(image: ImageType) -> int:
    """For storage images, where a cube array folds its layer into the face, as 6 * layer + face."""
    return image.dim.coordinates + (image.is_array and image.dim.name != "Cube")


def size_components(image: ImageType) -> int:
    return image.dim.sizes + image.is_array


def result_components(op: TexOp, image: ImageType, is_shadow: bool) -> int:
    """Of the texel alone, if the operation is sparse."""
    if op is TXS:
        return size_components(image)
    if op is LOD:
        return 2
    return 1 if op is QUERY_LEVELS or op is TEXTURE_SAMPLES or (is_shadow and op is not TG4) else 4


def texel_type(instr: Instr) -> Type:
    return instr.type.child(1) if isinstance(instr.type, StructType) and instr.type.count == 2 else instr.type

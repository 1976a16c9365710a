"""Texture and image instructions."""

from __future__ import annotations

import itertools

from nirshade.errors import InvalidIRError
from nirshade.nir import access, intrinsics, texture, types
from nirshade.nir.ir import NON_UNIFORM, Instr, Value
from nirshade.nir.op import OPS
from nirshade.nir.texture import TexOp, image_of
from nirshade.spirv.common import IMAGE_OPERAND_BITS, IMAGE_OPERANDS, IMAGE_QUERIES, to_flags, to_mask
from nirshade.spirv.reader.memory import mark_non_uniform
from nirshade.spirv.reader.state import Reader, handles

_SAMPLES = [
    f"Image{sparse}Sample{projective}{shadow}{lod}Lod"
    for sparse, projective in (("", ""), ("", "Proj"), ("Sparse", ""))
    for shadow, lod in itertools.product(("", "Dref"), ("Implicit", "Explicit"))
]


@handles("SampledImage")
def _sampled_image(r: Reader, w: list[int]) -> None:
    r.define(w[1], r.value(w[2]))
    r.samplers[w[1]] = r.value(w[3])
    mark_non_uniform(r, w[1])


@handles("Image")
def _image(r: Reader, w: list[int]) -> None:
    r.define(w[1], r.value(w[2]))
    mark_non_uniform(r, w[1])


def _image_operands(r: Reader, words: list[int]) -> tuple[dict[str, Value], int]:
    """The sources that they name, and the flags that they set."""
    mask, sources = words[0] if words else 0, {}
    flags = to_flags(mask, IMAGE_OPERAND_BITS)
    mask -= to_mask(flags, IMAGE_OPERAND_BITS)
    place = 1
    for bit, names, _ in IMAGE_OPERANDS:
        if mask & bit:
            mask -= bit
            for name in names:
                if name in ("available", "visible"):
                    flags |= access.COHERENT_IN[r.integer(words[place])]
                else:
                    sources[name] = r.value(words[place])
                place += 1
    if mask:
        raise InvalidIRError(f"unsupported image operands {mask:#x}")
    return sources, flags


def _tex(r: Reader, w: list[int], op: TexOp, sources: dict[str, Value], flags: int = 0) -> None:
    deref = sources["texture_deref"] = r.value(w[2])
    if "sampler_deref" in op.needs:
        sources["sampler_deref"] = r.samplers.get(w[2], deref)
    if "coord" in op.needs:
        coord, count = r.value(w[3]), texture.coord_components(op, image_of(deref))
        sources["coord"] = r.b.trim(coord, count)
        if "Proj" in r.opcode_name:
            sources["projector"] = r.b.extract(r.b.trim(coord, count + 1), count)
    r.define(w[1], r.b.tex(op, r.type(w[0]), sources, flags | r.flags.get(w[1], 0)))


@handles(*_SAMPLES)
def _sample(r: Reader, w: list[int]) -> None:
    is_shadow = "Dref" in r.opcode_name
    sources, flags = _image_operands(r, w[4 + is_shadow :])
    if is_shadow:
        sources["comparator"] = r.value(w[4])
    if "Implicit" in r.opcode_name:
        _tex(r, w, texture.TXB if "bias" in sources else texture.TEX, sources, flags)
    else:
        _tex(r, w, texture.TXD if "ddx" in sources else texture.TXL, sources, flags)


@handles("ImageGather", "ImageDrefGather", "ImageSparseGather", "ImageSparseDrefGather")
def _gather(r: Reader, w: list[int]) -> None:
    sources, flags = _image_operands(r, w[5:])
    sources["comparator" if "Dref" in r.opcode_name else "component"] = r.value(w[4])
    _tex(r, w, texture.TG4, sources, flags)


@handles("ImageFetch", "ImageSparseFetch")
def _fetch(r: Reader, w: list[int]) -> None:
    sources, flags = _image_operands(r, w[4:])
    _tex(r, w, texture.TXF_MS if image_of(r.value(w[2])).is_multisample else texture.TXF, sources, flags)


@handles("ImageQueryLod")
def _query_lod(r: Reader, w: list[int]) -> None:
    _tex(r, w, texture.LOD, {})


@handles(*IMAGE_QUERIES)
def _query(r: Reader, w: list[int]) -> None:
    """The operand's type says whether this is a texture operation or an image intrinsic; the opcode does not."""
    deref, lod = r.value(w[2]), r.operands(w[3:4])
    op = OPS[IMAGE_QUERIES[r.opcode_name][image_of(deref).kind == "image"]]
    if isinstance(op, TexOp):
        _tex(r, w, op, {"lod": lod[0]} if lod else {})
    elif op is intrinsics.IMAGE_SIZE:
        r.result(w, op, [deref, lod[0] if lod else r.shader.constant(types.INT, 0)])
    else:
        r.result(w, op, [deref])


def _texel_place(r: Reader, deref: Value, coord: int, sample: Value | None) -> list[Value]:
    image = image_of(deref)
    if sample is None or not image.is_multisample:
        sample = r.shader.undef(types.INT)
    return [deref, r.b.trim(r.value(coord), texture.image_coord_components(image)), sample]


def _image_access(r: Reader, image: int, coord: int, operands: list[int]) -> tuple[list[Value], Value, int]:
    sources, flags = _image_operands(r, operands)
    place = _texel_place(r, r.value(image), coord, sources.pop("ms_index", None))
    lod = sources.pop("lod", r.shader.constant(types.INT, 0))
    if sources:
        raise InvalidIRError(f"unsupported on a storage image: {', '.join(sources)}")
    return place, lod, flags


@handles("ImageRead", "ImageSparseRead")
def _read(r: Reader, w: list[int]) -> None:
    place, lod, flags = _image_access(r, w[2], w[3], w[4:])
    op = intrinsics.IMAGE_SPARSE_LOAD if "Sparse" in r.opcode_name else intrinsics.IMAGE_LOAD
    r.result(w, op, [*place, lod], (), flags)


@handles("ImageWrite")
def _write(r: Reader, w: list[int]) -> None:
    place, lod, flags = _image_access(r, w[0], w[1], w[3:])
    r.b.emit(intrinsics.IMAGE_STORE, types.VOID, [*place, r.value(w[2]), lod], (), flags)


@handles("ImageTexelPointer")
def _texel_pointer(r: Reader, w: list[int]) -> None:
    deref = r.value(w[2])
    if isinstance(deref, Instr):
        deref.flags |= r.flags.get(w[1], 0) & NON_UNIFORM
    r.texels[w[1]] = _texel_place(r, deref, w[3], r.value(w[4]))

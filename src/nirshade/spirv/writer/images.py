"""Texture operations and image intrinsics."""

from __future__ import annotations

from nirshade.hints import Final
from nirshade.nir import access, intrinsics, texture, types
from nirshade.nir.ir import Constant, Instr, SpecConstant, Value
from nirshade.nir.texture import image_of
from nirshade.nir.types import StructType
from nirshade.spirv import grammar
from nirshade.spirv.common import IMAGE_OPERAND_BITS, IMAGE_OPERANDS, IMAGE_QUERIES, to_mask
from nirshade.spirv.writer.code import Code

QUERIES: Final[dict[str, str]] = {op: name for name, ops in reversed(IMAGE_QUERIES.items()) for op in ops}


def _bare_image(code: Code, deref: Value) -> int:
    image, handle = image_of(deref), code.handle(deref)
    if image.kind != "sampler":
        return handle
    return code.derive(code.in_scope, "Image", image.as_kind("texture"), [handle], deref)


def _sampled_image(code: Code, deref: Value, sampler: Value) -> int:
    if sampler.pointee is not types.SAMPLER:
        return code.handle(deref)
    operands = [_bare_image(code, deref), code.handle(sampler)]
    # Its result may only be used in the same block.
    return code.derive(code.in_block, "SampledImage", image_of(deref).as_kind("sampler"), operands, deref, sampler)


def _image_operands(code: Code, sources: dict[str, Value], flags: int, is_store: bool = False) -> list[int]:
    """Takes the sources that it writes out of the dictionary."""
    if flags & access.COHERENT:
        sources["available" if is_store else "visible"] = code.module.shader.scalar(
            types.UINT, access.coherent_scope(flags)
        )
    mask, ids = to_mask(flags, IMAGE_OPERAND_BITS), []
    for bit, names, is_constant in IMAGE_OPERANDS:
        if names[0] in sources and (not is_constant or isinstance(sources[names[0]], (Constant, SpecConstant))):
            mask |= bit
            ids += [code.id(sources.pop(name)) for name in names]
    return [mask, *ids] if mask else []


def write_query(code: Code, instr: Instr) -> None:
    lod = instr.srcs[1:]
    if instr.op is intrinsics.IMAGE_SIZE and _is_zero(lod[0]):
        lod = []
    name = QUERIES[instr.op.name] + "Lod" * len(lod)
    code.define(instr, name, [_bare_image(code, instr.srcs[0]), *code.ids(lod)])


def write_tex(code: Code, instr: Instr) -> None:
    op, sources = instr.op, texture.tex_sources(instr)
    deref, sampler = sources["texture_deref"], sources.get("sampler_deref")
    coord, projector = sources["coord"], sources.get("projector")
    operands = [_sampled_image(code, deref, sampler) if sampler else _bare_image(code, deref), code.id(coord)]
    if projector is not None:
        longer = code.module.type(coord.type.resized(coord.type.components + 1))
        operands[1] = code.add("CompositeConstruct", longer, [operands[1], code.id(projector)])
    shadow = "Dref" if "comparator" in sources else ""
    if shadow or op is texture.TG4:
        operands.append(
            code.id(sources.get("comparator") or sources.get("component") or code.module.shader.zero(types.INT))
        )
    if op is texture.LOD:
        name = "QueryLod"
    elif op is texture.TG4:
        name = f"{shadow}Gather"
    elif sampler is None:
        name = "Fetch"
    else:
        lod = "Explicit" if op is texture.TXL or op is texture.TXD else "Implicit"
        name = f"Sample{'Proj' if projector else ''}{shadow}{lod}Lod"
    sparse = "Sparse" if isinstance(instr.type, StructType) else ""
    code.define(instr, f"Image{sparse}{name}", operands + _image_operands(code, sources, instr.flags))


def _is_zero(value: Value) -> bool:
    return isinstance(value, Constant) and value.is_zero


def write_image_access(code: Code, instr: Instr) -> None:
    deref, coord, sample, *texel, lod = instr.srcs
    sources = {"ms_index": sample} if image_of(deref).is_multisample else {}
    if not _is_zero(lod):
        sources["lod"] = lod
    operands = [code.handle(deref), *code.ids([coord, *texel])]
    operands += _image_operands(code, sources, instr.flags, bool(texel))
    if texel:
        code.put("ImageWrite", operands)
    else:
        code.define(instr, "ImageSparseRead" if instr.op is intrinsics.IMAGE_SPARSE_LOAD else "ImageRead", operands)


def texel_pointer(code: Code, deref: Value, coord: Value, sample: Value) -> int:
    image, module = image_of(deref), code.module
    operands = [code.id(deref), code.id(coord), code.id(sample) if image.is_multisample else module.uint(0)]
    type = module.pointer_type(grammar.STORAGE_CLASSES["Image"], image.texel)
    return code.add("ImageTexelPointer", type, operands, deref.flags if isinstance(deref, Instr) else 0)

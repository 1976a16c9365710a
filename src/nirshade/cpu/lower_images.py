"""Turns storage image intrinsics and texture operations into memory accesses, for the bound formats and samplers."""

from __future__ import annotations

from nirshade.cpu import abi
from nirshade.cpu.descriptors import Descriptor, Descriptors
from nirshade.cpu.sampling import Sampling
from nirshade.cpu.texels import Texels
from nirshade.errors import CompileError
from nirshade.nir import intrinsics, texture
from nirshade.nir.builder import Builder
from nirshade.nir.expr import Expr
from nirshade.nir.ir import Constant, Instr, Shader, Value
from nirshade.nir.types import ImageType, StructType
from nirshade.nir.walk import rewrite
from nirshade.passes.simplify import Simplifier


def lower_images(shader: Shader, descriptors: Descriptors) -> bool:
    def lower(b: Builder, instr: Instr) -> Value | None:
        if not texture.uses_image(instr):
            return None
        if isinstance(instr.type, StructType):
            raise CompileError("the CPU back end does not support sparse images")
        descriptor, image = descriptors.find(b, instr.srcs[0])[0], texture.image_of(instr.srcs[0])
        if instr.op is texture.QUERY_LEVELS or instr.op is intrinsics.IMAGE_LEVELS:
            return descriptor.word(abi.LEVELS).to(instr.type).value
        if instr.op is texture.TEXTURE_SAMPLES or instr.op is intrinsics.IMAGE_SAMPLES:
            return descriptor.word(abi.SAMPLES).to(instr.type).value
        if instr.op.kind == "tex":
            return _lower_tex(instr, descriptor, image, descriptors).value
        return _lower_image(instr, descriptor, image)

    return rewrite(shader, lower, Simplifier)


def _level(lod: Expr | None) -> Expr | None:
    """None for the first, which every image has."""
    return None if lod is None or (isinstance(lod.value, Constant) and lod.value.is_zero) else lod


def _lower_image(instr: Instr, descriptor: Descriptor, image: ImageType) -> Value:
    op, srcs = instr.op, [Expr(descriptor.b, src) for src in instr.srcs]
    is_atomic = op is intrinsics.IMAGE_ATOMIC or op is intrinsics.IMAGE_ATOMIC_SWAP
    texels = Texels(descriptor, image, None if is_atomic else _level(srcs[-1]))
    if op is intrinsics.IMAGE_SIZE:
        return texels.size().to(instr.type.scalar).value
    address = texels.locate(srcs[1].parts(), srcs[2])
    if is_atomic:
        if texels.bits != (image.texel.bit_size,) and descriptor.slot.descriptors:
            raise CompileError(f"atomics need an image with one {image.texel.bit_size}-bit channel")
        return address.atomic(instr.indices[0], instr.type, instr.srcs[3:])
    if op is intrinsics.IMAGE_LOAD:
        return texels.load(address, instr.type).value
    texels.store(address, srcs[3])
    return instr


def _lower_tex(instr: Instr, descriptor: Descriptor, image: ImageType, descriptors: Descriptors) -> Expr:
    op, b = instr.op, descriptor.b
    sources = {name: Expr(b, src) for name, src in texture.tex_sources(instr).items()}
    if op is texture.TXS:
        return Texels(descriptor, image, _level(sources.get("lod"))).size().to(instr.type.scalar)
    if op is texture.TXF or op is texture.TXF_MS:
        texels, coords = Texels(descriptor, image, _level(sources.get("lod"))), sources["coord"].parts()
        if len(coords) != len(texels.sizes):
            raise CompileError(f"a texel of {image} cannot be fetched")
        for axis, offset in enumerate(sources["offset"].parts() if "offset" in sources else []):
            coords[axis] += offset.to(coords[axis].type)
        return texels.load(texels.locate(coords, sources.get("ms_index")), instr.type)
    if op in (texture.TEX, texture.TXB, texture.LOD):
        raise CompileError(f"{op} needs implicit derivatives, which a compute shader does not have")
    if image.dim.name == "Cube" or "comparator" in sources:
        raise CompileError("the CPU back end cannot sample cube maps or compare depths yet")
    own = descriptors.find(b, sources["sampler_deref"].value)[0].slot.sampler
    state = own or descriptor.slot.sampler or abi.SamplerState("nearest", "nearest", ("repeat",) * 3)
    sampling = Sampling(descriptor, image, state, sources)
    return sampling.gather(instr.type) if op is texture.TG4 else sampling.sample(instr.type)

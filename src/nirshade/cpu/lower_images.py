"""Turns storage image intrinsics and texture operations into memory accesses, for the bound formats and samplers."""

from __future__ import annotations

from collections.abc import Callable

from nirshade.cpu import abi
from nirshade.cpu.abi import Look
from nirshade.cpu.descriptors import Descriptor, Descriptors
from nirshade.cpu.filtering import Point, Sampler
from nirshade.cpu.sampling import Sampling, needs_lod
from nirshade.cpu.texels import Texels, View
from nirshade.errors import CompileError
from nirshade.nir import intrinsics, texture
from nirshade.nir.builder import Builder
from nirshade.nir.expr import Expr, vec
from nirshade.nir.flow import branch
from nirshade.nir.ir import Constant, Instr, Shader, Value
from nirshade.nir.types import ImageType, StructType
from nirshade.nir.walk import rewrite
from nirshade.passes.simplify import Simplifier


def lower_images(shader: Shader, descriptors: Descriptors) -> bool:
    """An implicit level of detail leaves derivatives behind if the invocations are in quads, and is else 0."""
    has_derivatives = any([name.startswith("DerivativeGroup") for name, _ in shader.entry_points[0].modes])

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
        if isinstance(instr.op, texture.TexOp) and not instr.op.is_integer:
            results = _lower_sampling(instr, descriptor, image, descriptors, has_derivatives)
        else:
            access = _lower_fetch if instr.op.kind == "tex" else _lower_image
            results = _for_each_look(descriptor, lambda look: access(instr, View(descriptor, image, look)))
        return vec(results[: instr.type.components]).to(instr.type.scalar).value if results else instr

    return rewrite(shader, lower, Simplifier)


def _looks(descriptor: Descriptor) -> tuple[Look, ...]:
    return descriptor.slot.looks or (Look(),)


def _for_each_look(descriptor: Descriptor, lower: Callable[[Look], list[Expr]], first: int = 0) -> list[Expr]:
    """The elements of an array of descriptors may differ, and then each kind has its own code."""
    looks = _looks(descriptor)
    if first == len(looks) - 1:
        return lower(looks[first])
    is_first = descriptor.word(abi.LOOK).eq(first)
    return branch(is_first, lambda: lower(looks[first]), lambda: _for_each_look(descriptor, lower, first + 1))


def _level(lod: Expr | None) -> Expr | None:
    """None for the first, which every image has."""
    return None if lod is None or (isinstance(lod.value, Constant) and lod.value.is_zero) else lod


def _lower_image(instr: Instr, view: View) -> list[Expr]:
    op, b, texel = instr.op, view.descriptor.b, view.image.texel
    srcs = [Expr(b, src) for src in instr.srcs]
    is_atomic = op is intrinsics.IMAGE_ATOMIC or op is intrinsics.IMAGE_ATOMIC_SWAP
    texels = Texels(view, None if is_atomic else _level(srcs[-1]))
    if op is intrinsics.IMAGE_SIZE:
        return texels.size().parts()
    address = texels.locate(srcs[1].parts(), srcs[2])
    if is_atomic:
        if view.look.bits not in ((texel.bit_size,), ()):
            raise CompileError(f"atomics need an image with one {texel.bit_size}-bit channel")
        result = Expr(b, address.atomic(instr.indices[0], instr.type, instr.srcs[3:]))
        return [result] * instr.type.components
    if op is intrinsics.IMAGE_LOAD:
        return texels.load(address, instr.type).parts()
    texels.store(address, srcs[3])
    return []


def _sources(b: Builder, instr: Instr) -> dict[str, Expr]:
    return {name: Expr(b, src) for name, src in texture.tex_sources(instr).items()}


def _lower_fetch(instr: Instr, view: View) -> list[Expr]:
    sources = _sources(view.descriptor.b, instr)
    texels = Texels(view, _level(sources.get("lod")))
    if instr.op is texture.TXS:
        return texels.size().parts()
    coords = sources["coord"].parts()
    if len(coords) != len(texels.sizes):
        raise CompileError(f"a texel of {view.image} cannot be fetched")
    for axis, offset in enumerate(sources["offset"].parts() if "offset" in sources else []):
        coords[axis] += offset.to(coords[axis].type)
    return texels.load(texels.locate(coords, sources.get("ms_index")), instr.type).parts()


def _derivative(value: Expr, name: str) -> Expr:
    return value.like(0) if isinstance(value.value, Constant) else value.op(f"{name}_coarse")


def _lower_sampling(
    instr: Instr, descriptor: Descriptor, image: ImageType, descriptors: Descriptors, has_derivatives: bool
) -> list[Expr]:
    op, b = instr.op, descriptor.b
    sources = _sources(b, instr)
    point, sampler = Point(image, sources), descriptors.find(b, sources["sampler_deref"].value)[0]
    if sources["sampler_deref"].value is instr.srcs[0] or not sampler.slot.descriptors:
        sampler = descriptor
    is_implicit = op is texture.TEX or "bias" in sources
    is_needed = any([needs_lod(look, other.sampler) for look in _looks(descriptor) for other in _looks(sampler)])
    if has_derivatives and (op is texture.LOD or (is_implicit and is_needed)):
        for name in ("ddx", "ddy"):  # before any branch, which could part the lanes of a quad
            sources[name] = vec([_derivative(part, name) for part in point.given])

    def sample(look: Look, state: abi.SamplerState) -> list[Expr]:
        sampling = Sampling(View(descriptor, image, look), Sampler(sampler, state), point, sources)
        if op is texture.LOD:
            return sampling.query_lod().parts()
        return sampling.gather() if op is texture.TG4 else sampling.sample()

    if sampler is descriptor:
        return _for_each_look(descriptor, lambda look: sample(look, look.sampler))
    return _for_each_look(descriptor, lambda look: _for_each_look(sampler, lambda other: sample(look, other.sampler)))

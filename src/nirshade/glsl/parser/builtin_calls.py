"""What a call of a built-in function becomes: an expression, a texture operation, or a checked intrinsic."""

from __future__ import annotations

from typing import Final

from nirshade.glsl import ir
from nirshade.glsl.builtins import functions, textures
from nirshade.glsl.builtins.variables import limit
from nirshade.glsl.operations import has_operator
from nirshade.glsl.parser import predeclared
from nirshade.glsl.parser.keywords import SHADER5
from nirshade.glsl.parser.operators import check_writable, store
from nirshade.glsl.parser.state import Parser
from nirshade.glsl.parser.values import child, expression, number, span
from nirshade.glsl.tokens import Token
from nirshade.nir import texture, types
from nirshade.nir.types import ImageType, Member

# The operator that each is, and whether its operands are swapped.
_OPERATORS: Final = {
    "lessThan": ("<", False),
    "greaterThan": ("<", True),
    "greaterThanEqual": (">=", False),
    "lessThanEqual": (">=", True),
    "equal": ("==", False),
    "notEqual": ("!=", False),
    "not": ("!", False),
}
_ATOMIC_FORMATS: Final = ("r32i", "r32ui", "r32f")


def inline(p: Parser, name: Token, signature: ir.Signature, arguments: list[ir.Rvalue]) -> ir.Rvalue | None:
    """None if it stays a call."""
    text, type = name.text, signature.result
    for i, param in enumerate(signature.params):
        if "const" in param.qualifiers:
            arguments[i] = _constant(p, arguments[i], f"argument {i + 1} of {text}")
    if text in textures.LOOKUPS or text in textures.QUERIES:
        return _texture(p, name, signature, arguments)
    if text in _OPERATORS:
        op, is_swapped = _OPERATORS[text]
        return expression(p, name, type, op, arguments[::-1] if is_swapped else arguments)
    if text == "mix" and arguments[2].type.base == "bool":
        return expression(p, name, type, "csel", arguments[::-1])
    if has_operator(text) and all([param.mode == "in" for param in signature.params]):
        return expression(p, name, type, text, arguments)
    if "BitsTo" in text or text.startswith(("pack", "unpack")):
        return expression(p, name, type, "bitcast", arguments)
    if text.startswith("noise"):  # GLSL 4.40 defines it so
        return p.snapshot(number(p, name, type, 0))
    if text == "ftransform":
        factors: list[ir.Rvalue] = [
            predeclared.use(p, name, f"gl_{n}") for n in ("ModelViewProjectionMatrix", "Vertex")
        ]
        return expression(p, name, type, "*", factors)
    _check_intrinsic(p, name, arguments)
    return None


def _constant(p: Parser, value: ir.Rvalue, what: str) -> ir.Rvalue:
    if value.constness < ir.SPECIALIZED:
        raise p.error(value.loc, f"{what} must be a constant expression")
    return p.hold(value)


def printf_signature(p: Parser, name: Token, arguments: list[ir.Rvalue]) -> ir.Signature:
    p.require(name, "EXT_debug_printf", "debugPrintfEXT")
    if not arguments or arguments[0].type is not types.STRING or not all([a.type.components for a in arguments[1:]]):
        raise p.error(name, "debugPrintfEXT takes a string, and then scalars and vectors")
    return ir.Signature(name, name.text, types.VOID, [functions.parameter("", a.type) for a in arguments], True)


def _check_intrinsic(p: Parser, name: Token, arguments: list[ir.Rvalue]) -> None:
    text = name.text
    variable = ir.root(arguments[0]) if arguments else None
    if text in textures.IMAGE_FUNCTIONS:
        if variable is not None and text not in ("imageSize", "imageSamples", "subpassLoad"):
            _check_image_access(p, name, variable)
    elif text.startswith("atomic") and not text.startswith("atomicCounter"):
        if variable is None or variable.mode not in ("shader_storage", "shader_shared"):
            raise p.error(arguments[0].loc, f"{text} only works on a buffer or shared variable")
        check_writable(p, arguments[0])
    elif text.startswith("interpolateAt"):
        if isinstance(arguments[0], ir.Swizzle):
            p.require(arguments[0].loc, "440", "a swizzle of the interpolant")
        if variable is None or variable.mode != "shader_in":
            raise p.error(arguments[0].loc, f"{text} only works on an input")
    elif text == "barrier" and p.unit.stage == "tesc":
        if p.signature is None or p.signature.name != p.unit.entry_point or p.constructs or p.returns:
            p.error(name, "here barrier() must be in main, outside all control flow and before any return")
    elif text.startswith("subgroup"):
        if p.unit.spirv_version < (1, 3):
            p.error(name, f"{text} needs SPIR-V 1.3, so a target of vulkan1.1 or later")
        if text.endswith("Broadcast") and p.unit.spirv_version < (1, 5):
            arguments[1] = _constant(p, arguments[1], f"before SPIR-V 1.5, the invocation of {text}")
        size = arguments[-1].constant if "Clustered" in text else None
        if size is not None and size.bits.bit_count() != 1:
            p.error(arguments[-1].loc, "a cluster's size must be a power of two")


def _check_image_access(p: Parser, name: Token, image: ir.Variable) -> None:
    text, format = name.text, image.qualifiers.get("format")
    if text != "imageStore" and "writeonly" in image.qualifiers:
        p.error(name, f"'{image.name}' is writeonly, so {text} cannot read it")
    elif "Load" not in text and "readonly" in image.qualifiers:
        p.error(name, f"'{image.name}' is readonly, so {text} cannot write it")
    elif "Atomic" in text and image.mode == "uniform" and format not in _ATOMIC_FORMATS and not p.language.is_opengl:
        p.error(name, f"{text} needs an image whose format is r32i, r32ui or r32f")


def _texture(p: Parser, name: Token, signature: ir.Signature, arguments: list[ir.Rvalue]) -> ir.Rvalue:
    sources = {param.name: argument for param, argument in zip(signature.params, arguments, strict=True)}
    sampler, texel = sources.pop("sampler"), sources.pop("texel", None)
    image = sampler.type
    assert isinstance(image, ImageType)
    if name.text in textures.QUERIES:
        return ir.Texture(name, signature.result, textures.QUERIES[name.text][0], sampler, sources)
    has = textures.LOOKUPS[name.text].features
    packed, count = sources.pop("P"), texture.coord_components(texture.TEX, image)
    size = packed.type.components
    packed = p.hold(packed) if size > count else packed
    sources["coord"] = span(p, packed, 0, count)
    if "Proj" in has:
        sources["projector"] = child(p, name, packed, size - 1)
    if image.shadow and "comparator" not in sources:
        sources["comparator"] = child(p, name, packed, max(2, count))
    if "Gather" in has:
        op = texture.TG4
        _check_gather(p, sources)
    elif "Fetch" in has:
        op = texture.TXF_MS if image.is_multisample else texture.TXF
    else:
        op = texture.TXL if "Lod" in has else texture.TXD if "Grad" in has else texture.TEX
        op = texture.TXB if "bias" in sources else op
    offset, most = sources["offset"].constant if "offset" in sources else None, limit("ProgramTexelOffset")
    if offset is not None and op is not texture.TG4 and not all([~most <= c.number <= most for c in offset.components]):
        p.error(sources["offset"].loc, f"a texel offset must be from {~most} to {most}")
    if texel is None:
        return ir.Texture(name, signature.result, op, sampler, sources)
    pair = types.struct("sparse_result", [Member("code", types.INT), Member("texel", texel.type)])
    both = p.snapshot(ir.Texture(name, pair, op, sampler, sources))
    p.body.append(store(p, name, texel, child(p, name, both, 1)))
    return child(p, name, both, 0)


def _check_gather(p: Parser, sources: dict[str, ir.Rvalue]) -> None:
    if "offset" in sources and sources["offset"].constness < ir.SPECIALIZED:
        p.require(sources["offset"].loc, SHADER5, "an offset that is not constant")
    component = sources["component"].constant if "component" in sources else None
    if component is not None and component.bits > 3:
        p.error(sources["component"].loc, "the component must be 0, 1, 2 or 3")

"""What a call of a built-in function becomes: an expression, a texture operation, or a checked intrinsic."""

from __future__ import annotations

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
from nirshade.glsl.typenames import ATOMIC_FORMATS
from nirshade.hints import Final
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
_ATOMIC_MODES: Final = ("shader_storage", "shader_shared", "task_payload")
# The gates of those whose signatures are made to fit their arguments.
OPEN: Final = {
    "debugPrintfEXT": "EXT_debug_printf",
    **dict.fromkeys(["coopMatLoad", "coopMatStore", "coopMatMulAdd"], "KHR_cooperative_matrix"),
}
ENDINGS: Final = ("EmitMeshTasksEXT", "ignoreIntersectionEXT", "terminateRayEXT")


def inline(p: Parser, name: Token, signature: ir.Signature, arguments: list[ir.Rvalue]) -> ir.Rvalue | None:
    """None if it stays a call."""
    text, type = name.text, signature.result
    for i, param in enumerate(signature.params):
        if "const" in param.qualifiers:
            arguments[i] = _constant(p, arguments[i], f"argument {i + 1} of {text}")
    if "spirv_instruction" in signature.qualifiers:
        for key in filter(None, str(signature.qualifiers.get("spirv_needs") or "").split(",")):
            p.unit.declare(name, key)
        return None
    if text.startswith(("atomic", "imageAtomic", "controlBarrier", "memoryBarrier")):
        _check_order(p, name, [arguments[i] for i, one in enumerate(signature.params) if "const" in one.qualifiers])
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


def open_signature(p: Parser, name: Token, arguments: list[ir.Rvalue]) -> ir.Signature:
    p.require(name, OPEN[name.text], name.text)
    given = tuple([argument.type for argument in arguments])
    if name.text == "debugPrintfEXT":
        if given[:1] != (types.STRING,) or not all([type.components for type in given[1:]]):
            raise p.error(name, "debugPrintfEXT takes a string, and then scalars and vectors")
    elif functions.open_signature(name.text, given) is not None:
        from nirshade.glsl.parser import cooperative  # here, as most shaders start faster without it

        cooperative.check_call(p, name, arguments)
    signature = functions.open_signature(name.text, tuple([argument.type for argument in arguments]))
    if signature is None:
        raise p.error(name, f"{name.text} cannot take {len(arguments)} arguments")
    return signature


def _check_order(p: Parser, name: Token, order: list[ir.Rvalue]) -> None:
    """The scopes, and then pairs of storage and semantics, that an atomic or a barrier may end with."""
    numbers = [value.constant.bits for value in order if value.constant is not None]
    if len(numbers) < len(order):
        raise p.error(name, f"the scope and semantics of {name.text} cannot be specialization constants")
    count = 2 if name.text == "controlBarrier" else 1
    if not all([1 <= scope <= 6 for scope in numbers[:count]]):
        raise p.error(name, "a scope must be one of the gl_Scope constants")
    for i in range(count, len(numbers), 2):
        storage, semantics, is_load = numbers[i], numbers[i + 1], "Load" in name.text or i > count
        ordering = semantics & 0xE
        problems = {
            "has bits that mean nothing": storage & ~0x1940 or semantics & ~0xE00E,
            "can have only one of acquire, release and both": ordering.bit_count() > 1,
            "needs a kind of storage if and only if it acquires or releases": bool(storage) != bool(ordering),
            "cannot release in a load": is_load and ordering & 0xC,
            "cannot acquire in a store": "Store" in name.text and ordering & 0xA,
            "must acquire or release": name.text == "memoryBarrier" and not ordering,
            "must release to make available": semantics & 0x2000 and not ordering & 0xC,
            "must acquire to make visible": semantics & 0x4000 and not ordering & 0xA,
            "cannot be volatile in a barrier": semantics & 0x8000 and "Barrier" in name.text,
        }
        for problem in [problem for problem, holds in problems.items() if holds][:1]:
            p.error(order[i + 1].loc, f"the memory order of {name.text} {problem}")
    if 5 in numbers[:count] or any([number & 0xF000 for number in numbers[count:]]):
        p.use_vulkan_memory_model(name)


def _check_intrinsic(p: Parser, name: Token, arguments: list[ir.Rvalue]) -> None:
    text = name.text
    variable = ir.root(arguments[0]) if arguments else None
    if text in textures.IMAGE_FUNCTIONS:
        if variable is not None and text not in ("imageSize", "imageSamples", "subpassLoad"):
            _check_image_access(p, name, variable)
    elif text.startswith("atomic") and not text.startswith("atomicCounter"):
        if ir.storage(arguments[0]) not in _ATOMIC_MODES:
            raise p.error(arguments[0].loc, f"{text} only works on a buffer or shared variable")
        if text != "atomicLoad":
            check_writable(p, arguments[0])
    elif text == "coopMatStore":
        check_writable(p, arguments[1])
    elif text.startswith("interpolateAt"):
        if isinstance(arguments[0], ir.Swizzle):
            p.require(arguments[0].loc, "440", "a swizzle of the interpolant")
        if variable is None or variable.mode != "shader_in":
            raise p.error(arguments[0].loc, f"{text} only works on an input")
    elif text == "barrier" and p.unit.stage == "tesc":
        if p.signature is None or p.signature.name != p.unit.entry_point or p.constructs or p.returns:
            p.error(name, "here barrier() must be in main, outside all control flow and before any return")
    elif text.startswith("subgroup"):
        p.require_spirv(name, (1, 3), text)
        if text.endswith("Broadcast") and p.unit.spirv_version < (1, 5):
            arguments[1] = _constant(p, arguments[1], f"before SPIR-V 1.5, the invocation of {text}")
        size = arguments[-1].constant if "Clustered" in text else None
        if size is not None and size.bits.bit_count() != 1:
            p.error(arguments[-1].loc, "a cluster's size must be a power of two")


def _check_image_access(p: Parser, name: Token, image: ir.Variable) -> None:
    text, format = name.text, image.qualifiers.get("format")
    if not text.endswith("Store") and "writeonly" in image.qualifiers:
        p.error(name, f"'{image.name}' is writeonly, so {text} cannot read it")
    elif "Load" not in text and "readonly" in image.qualifiers:
        p.error(name, f"'{image.name}' is readonly, so {text} cannot write it")
    elif "Atomic" in text and image.mode == "uniform" and format not in ATOMIC_FORMATS and not p.language.is_opengl:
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

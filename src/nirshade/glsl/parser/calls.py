"""Chooses among the overloads of a function, and calls the one that fits."""

from __future__ import annotations

from nirshade.glsl import ir
from nirshade.glsl.builtins import functions, textures
from nirshade.glsl.log import Rejected, note, suggestion
from nirshade.glsl.parser import builtin_calls
from nirshade.glsl.parser.operators import check_writable, store
from nirshade.glsl.parser.state import Parser
from nirshade.glsl.parser.values import conversion_cost, convert, expression
from nirshade.glsl.tokens import Token
from nirshade.glsl.typenames import SHAPES, TYPE_NAMES, is_storage_image, is_unsized, named_type, type_name
from nirshade.hints import Final
from nirshade.nir import types
from nirshade.nir.types import ImageType, Type

_BEST_MATCH: Final = "400 ARB_gpu_shader5 ARB_gpu_shader_fp64 EXT_shader_implicit_conversions explicit_types"
_SHOWN: Final = 12  # candidates


def builtin_overloads(
    p: Parser, name: str, first: Type | None, likely: bool = False
) -> dict[tuple[Type, ...], ir.Signature]:
    """Those that the language has. A texture or image function has only those for its first argument.

    The `likely` ones are the few that are generic in the first argument's type, and mostly have an exact match.
    """
    image = first if name in textures.NAMES and isinstance(first, ImageType) else None
    only = image or (first if likely and first is not None and first.components else None)
    if (name, only) not in p.builtins:
        found = functions.overloads(name, p.language, only) if image is None else textures.overloads(name, image)
        p.builtins[name, only] = {signature.types: signature for signature, gate in found if p.language.has(gate)}
    return p.builtins[name, only]


def is_builtin(p: Parser, name: str) -> bool:
    return p.language.has(textures.gate_of(name)) if name in textures.NAMES else bool(builtin_overloads(p, name, None))


def call(p: Parser, name: Token, arguments: list[ir.Rvalue], marks: list[int]) -> ir.Rvalue:
    """`marks` has the length of the body after each argument."""
    if name.text == "nonuniformEXT" and len(arguments) == 1:
        p.require(name, "EXT_nonuniform_qualifier", "nonuniformEXT")
        return expression(p, name, arguments[0].type, name.text, arguments)
    if name.text in builtin_calls.OPEN and name.text not in p.functions:
        signature = builtin_calls.open_signature(p, name, arguments)
    else:
        signature = _resolve(p, name, tuple([argument.type for argument in arguments]))
    params = signature.params
    for param, argument in zip(params, arguments, strict=True):
        if param.mode in ("out", "inout"):
            check_writable(p, argument)
        if is_unsized(argument.type) and "place" not in param.qualifiers:
            raise p.error(argument.loc, "an array that has no size cannot be an argument")
    for i in range(len(arguments) - 2, -1, -1):
        is_place = params[i].mode in ("out", "inout") or "place" in params[i].qualifiers
        arguments[i] = p.as_of(marks[i], arguments[i], is_place)
    copies: list[tuple[ir.Rvalue, ir.Rvalue]] = []
    for i, param in enumerate(params):
        if param.mode == "out" and (arguments[i].type is not param.type or param.name == "texel"):
            place, arguments[i] = p.pin(arguments[i]), p.temporary(name, param.type, "out_tmp")
            copies.append((place, arguments[i]))
        else:
            arguments[i] = convert(p, arguments[i], param.type)
    result = builtin_calls.inline(p, name, signature, arguments) if signature.is_builtin else None
    if result is None:
        if not signature.is_builtin:
            _check_opaque_arguments(p, signature, arguments)
        target = None if signature.result is types.VOID else p.temporary(name, signature.result, "retval", True)
        p.body.append(ir.Call(name, signature, target, arguments))
        if signature.is_builtin and name.text in builtin_calls.ENDINGS:
            p.body.append(ir.Jump(name, "unreachable"))
        result = target or ir.Rvalue(name, types.VOID)
        if target is not None and "nonuniformEXT" in signature.qualifiers:
            result = expression(p, name, target.type, "nonuniformEXT", [target])
    elif result.constant is not None and p.language.version == 110:  # no call is a constant expression yet
        result = p.snapshot(result)
    for place, value in copies:
        p.body.append(store(p, name, place, convert(p, value, place.type)))
    return result


def _check_opaque_arguments(p: Parser, signature: ir.Signature, arguments: list[ir.Rvalue]) -> None:
    for param, argument in zip(signature.params, arguments, strict=True):
        variable = ir.root(argument)
        if isinstance(argument, ir.Expression) and argument.type.is_opaque and argument.op != "nonuniformEXT":
            p.error(
                argument.loc, f"{type_name(argument.type)} can only be constructed where a built-in function uses it"
            )
        elif variable is not None and is_storage_image(types.without_arrays(param.type)):
            for access in ("coherent", "volatile", "readonly", "writeonly"):
                if access in variable.qualifiers and access not in param.qualifiers:
                    p.error(argument.loc, f"'{variable.name}' is {access}, so the parameter must be too")


def _resolve(p: Parser, name: Token, given: tuple[Type, ...]) -> ir.Signature:
    own = p.functions.get(name.text, [])
    for signature in own:
        if signature.types == given:
            return signature
    is_hidden = bool(own) and not p.language.has("130 es")
    for likely in (True, False):
        builtins = {} if is_hidden else builtin_overloads(p, name.text, given[0] if given else None, likely)
        if given in builtins:
            return builtins[given]
    own_types = {signature.types for signature in own}
    candidates = own + [signature for key, signature in builtins.items() if key not in own_types]
    costs = {signature: cost for signature in candidates if (cost := _costs(p, signature, given))}
    best = [
        signature
        for signature, cost in costs.items()
        if all([other is signature or _is_better(cost, costs[other]) for other in costs])
    ]
    if best and (len(costs) == 1 or not own or p.language.has(_BEST_MATCH)):
        return best[0]
    if name.text in p.suspects:
        raise Rejected
    wanted = f"{name.text}({', '.join([type_name(type) for type in given])})"
    if costs:
        raise _with_candidates(p, name, f"the call {wanted} is ambiguous", list(costs), given)
    raise _no_overload(p, name, wanted, given, candidates)


def _costs(p: Parser, signature: ir.Signature, given: tuple[Type, ...]) -> list[int]:
    """Of converting each argument. Empty if it does not fit."""
    if len(signature.params) != len(given):
        return []
    costs: list[int] = []
    for param, type in zip(signature.params, given, strict=True):
        source, target = (param.type, type) if param.mode == "out" else (type, param.type)
        cost = conversion_cost(p.language, source, target)
        if cost < 0 or (cost and (param.mode == "inout" or "place" in param.qualifiers)):
            return []
        costs.append(cost)
    return costs


def _is_better(costs: list[int], others: list[int]) -> bool:
    return costs != others and all([a <= b for a, b in zip(costs, others, strict=True)])


def _no_overload(
    p: Parser, name: Token, wanted: str, given: tuple[Type, ...], candidates: list[ir.Signature]
) -> Rejected:
    text, language = name.text, p.language
    first = given[0] if given else None
    every = textures.overloads(text, first) if text in textures.NAMES and isinstance(first, ImageType) else []
    every += functions.overloads(text, None)
    shut = [(signature, gate) for signature, gate in every if not language.has(gate)]
    gates = [gate for signature, gate in shut if signature.types == given or not candidates]
    if text in textures.NAMES and not language.has(textures.gate_of(text)):
        gates = [textures.gate_of(text)]
    if gates:
        return p.error(name, f"{wanted} {language.lack(gates[0])}")
    if text in textures.NAMES and not candidates:
        for kind in ("sampler", "image"):
            for image, gate in [named_type(f"{kind}{shape}") for shape in SHAPES]:
                candidates += builtin_overloads(p, text, image).values() if language.has(gate) else []
    if candidates or text in textures.NAMES:
        return _with_candidates(p, name, f"no overload fits {wanted}", candidates, given)
    p.suspects.add(text)
    if text in TYPE_NAMES:
        gate = named_type(text)[1]
        return p.error(name, f"type '{text}' {'has no constructor' if language.has(gate) else language.lack(gate)}")
    known = [*p.functions, *functions.FUNCTIONS, *textures.NAMES, *TYPE_NAMES]
    known += [other for other, symbol in p.symbols.items() if symbol.type is not None]
    return p.error(name, f"there is no function '{text}'{suggestion(text, known)}")


def describe(signature: ir.Signature) -> str:
    params = [f"{param.mode} " * ("out" in param.mode) + type_name(param.type) for param in signature.params]
    return f"{type_name(signature.result)} {signature.name}({', '.join(params)})"


def _with_candidates(
    p: Parser, name: Token, message: str, candidates: list[ir.Signature], given: tuple[Type, ...]
) -> Rejected:
    def distance(signature: ir.Signature) -> int:
        misfits = [conversion_cost(p.language, a, b) != 0 for a, b in zip(given, signature.types, strict=False)]
        return sum(misfits) + 2 * abs(len(given) - len(signature.params))

    closest = sorted(candidates, key=distance)
    notes = [note(None if one.is_builtin else one.loc, f"candidate: {describe(one)}") for one in closest[:_SHOWN]]
    notes += [note(None, f"and {len(closest) - _SHOWN} more")] * (len(closest) > _SHOWN)
    return p.error(name, message, *notes)

"""The functions of a shader as a caller sees them, and the choice among overloads."""

from __future__ import annotations

import difflib
import re
from typing import Any, NamedTuple

from nirshade.debug.arguments import mismatch
from nirshade.debug.flatten import function_name
from nirshade.errors import UsageError
from nirshade.glsl.to_nir.functions import INITIALIZE_GLOBALS
from nirshade.nir import intrinsics
from nirshade.nir.ir import Call, Function, Instr, Shader, Value, Variable, deref_root
from nirshade.nir.types import PointerType, Type
from nirshade.nir.walk import instructions


class Parameter(NamedTuple):
    name: str
    type: Type
    is_in: bool
    is_out: bool


class Signature(NamedTuple):
    number: int  # among the shader's functions
    name: str
    result: Type
    parameters: tuple[Parameter, ...]

    @property
    def inputs(self) -> list[Parameter]:
        return [parameter for parameter in self.parameters if parameter.is_in]

    def resource(self, place: int) -> str:
        """The name that a texture or an image is bound under, as an argument."""
        return f"{self.name}:{self.parameters[place].name or place}"

    def __str__(self) -> str:
        shown = [f"{('in' * p.is_in + 'out ') * p.is_out}{p.type} {p.name}".rstrip() for p in self.parameters]
        return f"{self.result} {self.name}({', '.join(shown)})"


def find_signatures(shader: Shader, wanted: str, is_glsl: bool) -> list[Signature]:
    """`wanted` is a name, maybe with the types of one overload, as in "noise(vec3, float)"."""
    name, bracket, listed = re.sub(r"\b(in|out|inout|const)\s|\s", "", wanted).partition("(")
    found: dict[str, Signature] = {}
    for number, function in enumerate(shader.functions):
        if name and function_name(function) == name:
            parameters = [_parameter(shader, function, i, is_glsl) for i in range(len(function.params))]
            key = ",".join(parameter.type.name for parameter in parameters) + ")"
            found[key] = found.get(key) or Signature(number, name, function.result, tuple(parameters))
    if not found:
        known = sorted({function_name(function) for function in shader.functions} - {"", INITIALIZE_GLOBALS})
        close = difflib.get_close_matches(name, known, 1)
        hint = f"did you mean {close[0]!r}?" if close else f"it has {', '.join(known) or 'no names'}"
        lost = "" if is_glsl else " (optimising inlines functions, and stripping drops their names)"
        raise UsageError(f"the shader has no function {name!r} that can run; {hint}{lost}")
    if bracket and listed not in found:
        raise UsageError(f"there is no {wanted}; there is {' and '.join(map(str, found.values()))}")
    return [found[listed]] if bracket else list(found.values())


def _parameter(shader: Shader, function: Function, place: int, is_glsl: bool) -> Parameter:
    """SPIR-V passes a pointer in any case, so there it depends on what the function and its callers do with it."""
    param = function.params[place]
    if not isinstance(param.type, PointerType):
        return Parameter(param.name, param.type, True, False)
    if param.pointee.is_opaque or is_glsl:
        return Parameter(param.name, param.pointee, "writeonly" not in param.qualifiers, not param.pointee.is_opaque)
    is_in, is_out = _uses(instructions(function.body), param)
    for caller in shader.functions:
        instrs = instructions(caller.body)
        for call in [instr for instr in instrs if isinstance(instr, Call) and instr.callee is function]:
            copy = call.srcs[place]
            if isinstance(copy, Variable) and copy.name == "param":  # glslang's, for this call alone
                is_out, is_in = _uses([instr for instr in instrs if instr is not call], copy)
                return Parameter(param.name, param.pointee, is_in, is_out)
    return Parameter(param.name, param.pointee, is_in or not is_out, is_out)


def _uses(instrs: list[Instr], pointer: Value) -> tuple[bool, bool]:
    """Whether it is read, and whether it is written."""
    reads = writes = False
    for instr in [instr for instr in instrs if instr.op.kind != "deref"]:
        for i in [i for i, src in enumerate(instr.srcs) if deref_root(src) is pointer]:
            if isinstance(instr, Call):
                inner = _uses(instructions(instr.callee.body), instr.callee.params[i])
                reads, writes = reads or inner[0], writes or inner[1]
            else:
                reads, writes = (
                    reads or instr.op is not intrinsics.STORE_DEREF,
                    writes or instr.op is intrinsics.STORE_DEREF,
                )
    return reads, writes


def choose(signatures: list[Signature], given: tuple[Any, ...], named: dict[str, Any]) -> tuple[Signature, list[Any]]:
    """The overload that fits best, and a value for each of its inputs. Those that came by name leave `named`."""
    ranked: dict[tuple[int, int], list[Signature]] = {}
    for signature in signatures:
        rest = signature.inputs[len(given) :]
        if len(given) <= len(signature.inputs) and all(parameter.name in named for parameter in rest):
            values = [*given, *[named[parameter.name] for parameter in rest]]
            pairs = zip(signature.inputs, values, strict=True)
            costs = [mismatch(parameter.type, value) for parameter, value in pairs] if len(signatures) > 1 else []
            if None not in costs:
                total = sum(cost[0] for cost in costs if cost), sum(cost[1] for cost in costs if cost)
                ranked.setdefault(total, []).append(signature)
    best = ranked[min(ranked)] if ranked else []
    if len(best) != 1:
        listed = " or ".join(map(str, best or signatures))
        advice = (
            f'; choose one by its types, as in "{best[0].name}({", ".join(p.type.name for p in best[0].parameters)})"'
            if best
            else ""
        )
        raise UsageError(f"the arguments {'could be for' if best else 'do not fit'} {listed}{advice}")
    return best[0], [*given, *[named.pop(parameter.name) for parameter in best[0].inputs[len(given) :]]]

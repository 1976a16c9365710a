"""Lowers the built-in functions that NIR has no operation for, and those that a source declares as instructions."""

from __future__ import annotations

from nirshade.errors import InvalidIRError
from nirshade.glsl import ir
from nirshade.glsl.to_nir.rvalues import Rvalues
from nirshade.glsl.typenames import RAY_QUERY
from nirshade.hints import Final
from nirshade.nir import intrinsics, modes, types
from nirshade.nir.ir import Constant, Value
from nirshade.nir.op import NEXT_HANDLE, NEXT_SOURCE, foreign_op
from nirshade.nir.types import Type

# SPIR-V's name, where it is not GLSL's with KHR for EXT.
_NAMES: Final = {
    "SetMeshOutputsEXT": "SetMeshOutputsEXT",
    "assumeEXT": "AssumeTrueKHR",
    "clockRealtimeEXT": "ReadClockKHR",
    "clockRealtime2x32EXT": "ReadClockKHR",
    **{f"coopMat{name}": f"CooperativeMatrix{name}KHR" for name in ("Load", "Store", "MulAdd")},
}
# The last argument of these is the location of a variable whose mode starts so.
_LOCATED: Final = {"traceRayEXT": "ray_payload", "executeCallableEXT": "callable_data"}


class _Operands:
    def __init__(self, r: Rvalues) -> None:
        self.r = r
        self.srcs: list[Value] = []
        self.indices: list[int] = []

    def add(self, *srcs: Value) -> None:
        self.srcs += srcs
        self.indices += [NEXT_SOURCE] * len(srcs)

    def add_argument(self, param: ir.Variable, argument: ir.Rvalue) -> None:
        r = self.r
        if "spirv_literal" in param.qualifiers:
            bits = _bits(r.value(argument))
            self.indices += [bits & 0xFFFFFFFF, bits >> 32] if param.type.bit_size == 64 else [bits]
        elif "place" in param.qualifiers or param.type is RAY_QUERY:
            self.add(r.pointer(argument))
        elif param.type.is_opaque and not (isinstance(argument, ir.Expression) and argument.op == "deref_cast"):
            self.srcs.append(r.pointer(argument))
            self.indices.append(NEXT_HANDLE)
        else:
            self.add(r.value(argument))

    def emit(self, name: str, type: Type, flags: int = 0) -> Value:
        return self.r.b.emit(foreign_op(name), self.r.shared.type(type), self.srcs, tuple(self.indices), flags)


def _bits(value: Value) -> int:
    if not isinstance(value, Constant):
        raise InvalidIRError("SPIR-V needs a literal here, which a specialization constant is not")
    return value.bits


def lower_foreign(r: Rvalues, call: ir.Call) -> tuple[Value, list[Value]]:
    """Gives the result, and a value for each out parameter."""
    callee, name, operands = call.callee, call.callee.name, _Operands(r)
    pairs = [(param, arg) for param, arg in zip(callee.params, call.arguments, strict=True) if param.mode != "out"]
    outputs = [param.type for param in callee.params if "out" in param.mode]
    spirv = _NAMES.get(name) or f"{name[0].upper()}{name[1:-3]}KHR"
    if "spirv_instruction" in callee.qualifiers:
        if outputs:
            raise InvalidIRError(f"{name} is an instruction, so a parameter that it writes must be spirv_by_reference")
        for param, argument in pairs:
            operands.add_argument(param, argument)
        return operands.emit(str(callee.qualifiers["spirv_instruction"]), callee.result), []
    if name == "EmitMeshTasksEXT" or spirv in intrinsics.TERMINATORS.values():
        return _terminate(r, name if call.arguments else spirv, call.arguments), []
    flags = 0
    if name.startswith("coopMat"):
        flags = _cooperative(r, operands, name, call.arguments)
    elif name.startswith("clock"):
        operands.add(r.b.uint(intrinsics.SCOPES.index("device")))
    else:
        for param, argument in pairs:
            if "const" not in param.qualifiers:
                operands.add_argument(param, argument)
            elif name in _LOCATED:
                operands.add(_payload(r, _LOCATED[name], _bits(r.value(argument))))
            else:  # whether the intersection is the committed one
                operands.add(r.b.uint(_bits(r.value(argument))))
    result = operands.emit(f"Op{spirv}", outputs[0] if outputs else callee.result, flags)
    return result, [result] * len(outputs)


def _terminate(r: Rvalues, spirv: str, counts: list[ir.Rvalue]) -> Value:
    payloads = [variable for variable in r.b.shader.variables if variable.mode is modes.MEM_TASK_PAYLOAD]
    srcs = [*[r.value(count) for count in counts], *payloads]
    return r.b.emit(intrinsics.TERMINATE, types.VOID, srcs, (list(intrinsics.TERMINATORS.values()).index(spirv),))


def _payload(r: Rvalues, mode: str, location: int) -> Value:
    for variable in r.b.shader.variables:
        if variable.mode.name.startswith(mode) and variable.qualifiers.number("location", -1) == location:
            return variable
    raise InvalidIRError(f"no {mode.replace('_', ' ')} has the location {location}")


def _cooperative(r: Rvalues, operands: _Operands, name: str, arguments: list[ir.Rvalue]) -> int:
    """Gives the flags of the access, if it is one."""
    if name == "coopMatMulAdd":
        operands.add(*[r.value(matrix) for matrix in arguments[:3]])
        a, b, c = [matrix.type.child(0).base == "int" for matrix in arguments[:3]]
        operands.indices.append(a | b << 1 | c << 2 | c << 3 | sum([_bits(r.value(more)) for more in arguments[3:]]))
        return 0
    matrix, array, element, stride, layout = arguments
    pointer = r.pointer(ir.ArrayRef(array.loc, array, element))
    operands.add(pointer, *[r.value(matrix)] if name == "coopMatStore" else [], r.value(layout), r.value(stride))
    return r.accesses.get(pointer, 0)

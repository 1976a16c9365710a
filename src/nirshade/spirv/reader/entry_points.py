"""Entry points and their execution modes. They come early in a module but refer ahead, so they are read last."""

from __future__ import annotations

from nirshade.errors import InvalidIRError
from nirshade.hints import Final
from nirshade.nir import modes, structure, types
from nirshade.nir.ir import Constant, EntryPoint, Instr, Value, Variable
from nirshade.spirv import grammar
from nirshade.spirv.reader.binary import string
from nirshade.spirv.reader.state import Names, Reader, handles_global

_MODELS: Final = Names("execution model", grammar.EXECUTION_MODELS)
_MODES: Final = Names("execution mode", grammar.EXECUTION_MODES)
_STAGES: Final = {stage.execution_model: stage for stage in modes.STAGES}


@handles_global("EntryPoint", "ExecutionMode", "ExecutionModeId")
def _defer(r: Reader, w: list[int]) -> None:
    r.deferred.append(r.current)


def read_entry_points(r: Reader) -> None:
    for instruction in r.deferred:
        r.current, w = instruction, instruction.words
        id = w[1] if r.opcode_name == "EntryPoint" else w[0]
        if id not in r.functions:
            raise InvalidIRError(f"undefined id %{id}: the entry point's function is missing, or the module truncated")
        if r.opcode_name == "EntryPoint":
            _entry_point(r, w)
        else:
            for entry in r.shader.entry_points:
                if entry.function is r.functions[id]:
                    _execution_mode(r, entry, _MODES[w[1]], w[2:])
    for id, decorations in r.decorations.items():
        size = r.values.get(id)
        if decorations.get("builtin") == "WorkgroupSize" and size is not None and not isinstance(size, Variable):
            for entry in r.shader.entry_points:
                if entry.stage.has_workgroups:  # the built-in overrides the mode
                    entry.workgroup_size = _components(r, size)


def _entry_point(r: Reader, w: list[int]) -> None:
    model = _MODELS[w[0]]
    if model not in _STAGES:
        raise InvalidIRError(f"unsupported execution model {model}")
    name, after = string(w, 2)
    entry = EntryPoint(name, _STAGES[model], r.functions[w[1]])
    for variable in dict.fromkeys(r.operands(w[after:])):
        if not isinstance(variable, Variable) or variable.mode is modes.FUNCTION_TEMP:
            raise InvalidIRError("an entry point's interface must be global variables")
        entry.interface.append(variable)
    r.shader.entry_points.append(entry)


def _execution_mode(r: Reader, entry: EntryPoint, name: str, operands: list[int]) -> None:
    if name == "LocalSize":
        entry.workgroup_size = [r.shader.constant(types.UINT, extent) for extent in operands]
    elif name == "LocalSizeId":
        entry.workgroup_size = r.operands(operands)
    elif r.opcode_name == "ExecutionModeId":
        raise InvalidIRError(f"unsupported execution mode {name}")
    else:
        entry.modes.append((name, tuple(operands)))


def _components(r: Reader, size: Value) -> list[Value]:
    if isinstance(size, Constant):
        return list(size.parts)
    return list(size.srcs) if isinstance(size, Instr) and size.op is structure.VEC else r.b.parts(size)

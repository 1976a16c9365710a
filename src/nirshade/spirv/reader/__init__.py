"""SPIR-V to NIR. Each module here registers the handlers for one topic."""

from __future__ import annotations

from nirshade.errors import CompileError, Diagnostic, InvalidIRError
from nirshade.hints import Final
from nirshade.nir import types
from nirshade.nir.ir import Function, Param, Shader
from nirshade.nir.validate import validate_declarations
from nirshade.spirv.grammar import OPCODES
from nirshade.spirv.reader import images, operations
from nirshade.spirv.reader.annotations import qualifiers
from nirshade.spirv.reader.binary import Instruction, decode
from nirshade.spirv.reader.control_flow import read_body
from nirshade.spirv.reader.declarations import handle_mode
from nirshade.spirv.reader.entry_points import read_entry_points
from nirshade.spirv.reader.extended import unsupported
from nirshade.spirv.reader.state import GLOBAL_HANDLERS, Reader

__all__ = ["images", "operations", "read_spirv"]

_FUNCTION: Final = OPCODES["Function"]
_POINTER: Final = OPCODES["TypePointer"]
_PARAMETER: Final = OPCODES["FunctionParameter"]
_FUNCTION_END: Final = OPCODES["FunctionEnd"]


def read_spirv(data: bytes, file: str = "<spirv>") -> Shader:
    """The shader as written. Raises a CompileError with the word offset if the module is broken or unsupported."""
    shader = Shader()
    shader.spirv_version, instructions = decode(data, file)
    r = Reader(shader)
    try:
        _read_module(r, instructions)
    except InvalidIRError as error:
        message = str(error)
    except (IndexError, KeyError, ValueError):  # so that no handler has to count its words or look before it indexes
        message = f"Op{r.opcode_name} has missing or invalid operands"
    else:
        return shader
    raise CompileError(Diagnostic(message, file, word=r.current.at))


def _read_module(r: Reader, instructions: list[Instruction]) -> None:
    bodies: list[tuple[Function, list[Instruction]]] = []
    body: list[Instruction] | None = None
    r.referent_ids = {i.words[0]: i.words[2] for i in instructions if i.opcode == _POINTER and len(i.words) == 3}
    for instruction in instructions:
        opcode = instruction.opcode
        if body is None and opcode == _FUNCTION:
            body = []
            bodies.append((_declare_function(r, instruction), body))
        elif body is None:
            r.run(instruction, GLOBAL_HANDLERS, unsupported)
        elif opcode == _FUNCTION_END:
            body = None
        elif opcode == _PARAMETER:
            _declare_parameter(r, bodies[-1][0], instruction)
        else:
            body.append(instruction)
    if body is not None:
        r.current = instructions[-1]
        raise InvalidIRError("the module is truncated: it ends inside a function")
    read_entry_points(r)
    for id, type in r.types.items():
        if isinstance(type, types.ReferenceType) and type not in r.shader.referents:
            raise InvalidIRError(f"undefined id %{id}: only a forward declaration has it")
    shared = r.values
    r.b.is_global = False
    for function, contents in bodies:
        r.function, mark = function, len(shared)
        for id, param in r.parameters.get(function, []):
            r.define(id, param)
        read_body(r, contents)
        while len(shared) > mark:  # one function cannot use another's values
            shared.popitem()
        r.samplers.clear()
        r.texels.clear()
        r.derefs.clear()
    if not r.shader.entry_points:
        raise InvalidIRError("the module has no entry point; it may be truncated")
    validate_declarations(r.shader)


def _declare_function(r: Reader, instruction: Instruction) -> Function:
    r.current, w = instruction, instruction.words
    if w[1] in r.functions:
        raise InvalidIRError(f"id %{w[1]} is defined twice")
    function = r.functions[w[1]] = Function(r.names.get(w[1], ""), r.type(w[0]))
    if function.result.is_opaque:
        raise InvalidIRError("unsupported: a function returns an image or sampler")
    function.hints, function.qualifiers = w[2], qualifiers(r.decorations.get(w[1]))
    r.shader.functions.append(function)
    return function


def _declare_parameter(r: Reader, function: Function, instruction: Instruction) -> None:
    r.current, w = instruction, instruction.words
    type = r.type(w[0])
    if type.is_opaque:
        type = types.pointer(handle_mode(type), type)
    function.params.append(Param(r.names.get(w[1], ""), type, qualifiers(r.decorations.get(w[1]))))
    r.parameters.setdefault(function, []).append((w[1], function.params[-1]))

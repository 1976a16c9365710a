"""Extended instruction sets, and the instructions that pass through NIR as they are."""

from __future__ import annotations

from nirshade.errors import InvalidIRError
from nirshade.nir import types
from nirshade.nir.ir import Instr, Value
from nirshade.nir.op import NEXT_HANDLE, NEXT_SOURCE, NEXT_TYPE, foreign_op
from nirshade.spirv import grammar
from nirshade.spirv.common import GLSL_SET
from nirshade.spirv.reader.annotations import read_debug_info
from nirshade.spirv.reader.binary import string
from nirshade.spirv.reader.memory import access_flags
from nirshade.spirv.reader.state import EXTENDED_HANDLERS, GLOBAL_HANDLERS, Reader, handles, handles_global


@handles_global("ExtInstImport")
def _import(r: Reader, w: list[int]) -> None:
    name = r.sets[w[0]] = string(w, 1)[0]
    if name != GLSL_SET and not name.startswith(("NonSemantic.", "SPV_AMD_")) and "DebugInfo" not in name:
        raise InvalidIRError(f"unsupported extended instruction set {name}")


@handles("ExtInst", "ExtInstWithForwardRefsKHR")
@handles_global("ExtInst", "ExtInstWithForwardRefsKHR")
def _extended(r: Reader, w: list[int]) -> None:
    if w[2] not in r.sets:
        raise InvalidIRError(f"undefined id %{w[2]}")
    set_name, words = r.sets[w[2]], w[:2] + w[4:]
    name = f"{set_name}:{w[3]}"
    if name in EXTENDED_HANDLERS and not r.b.is_global:
        EXTENDED_HANDLERS[name](r, words)
    elif "DebugInfo" in set_name:
        read_debug_info(r, set_name, w[3], words)
    elif set_name.startswith("NonSemantic."):
        _non_semantic(r, name, words)
    elif set_name == GLSL_SET:
        raise InvalidIRError(f"unsupported {GLSL_SET} instruction {w[3]}")
    else:
        r.result(words, foreign_op(name), r.operands(w[4:]), (NEXT_SOURCE,) * len(w[4:]))


def _non_semantic(r: Reader, name: str, w: list[int]) -> None:
    """One that refers to a type, a function or another of its kind is dropped, as the extension allows."""
    if all(id in r.values and r.values[id].type is not types.VOID for id in w[2:]):
        instr = Instr(foreign_op(name), types.VOID, r.operands(w[2:]), (NEXT_SOURCE,) * len(w[2:]), 0, r.b.loc)
        (r.shader.annotations if r.b.is_global else r.b.region.instrs).append(instr)


def unsupported(r: Reader, w: list[int]) -> None:
    name = r.opcode_name
    raise InvalidIRError(f"Op{name} is not supported here" if name else f"unknown opcode {r.current.opcode}")


def pass_through(r: Reader, w: list[int]) -> None:
    """For an instruction in a function that has no handler: the grammar says which of its words are ids."""
    name = r.opcode_name
    letters = grammar.OPERANDS.get(name, "x")
    has_result = letters.startswith("TR")
    letters = letters.removeprefix("TR")
    if "x" in letters or "R" in letters or r.current.opcode in GLOBAL_HANDLERS or name.startswith("Function"):
        unsupported(r, w)
    if letters.endswith("*"):
        letters = letters[:-1] + letters[-2] * len(w)
    srcs: list[Value] = []
    indices, flags = [], 0
    for place, word in enumerate(w[2 * has_result :]):
        if letters[place] == "m":
            flags = access_flags(r, w, place + 2 * has_result)
            break
        if letters[place] == "i" and word in r.types:
            srcs.append(r.shader.undef(r.types[word]))
            indices.append(NEXT_TYPE)
        elif letters[place] == "i":
            srcs.append(r.pointer(word) if "m" in letters and not place else r.value(word))
            is_handle = isinstance(srcs[-1].type, types.PointerType) and srcs[-1].pointee.is_opaque
            indices.append(NEXT_HANDLE if is_handle else NEXT_SOURCE)
        else:
            indices.append(word)
    if has_result:
        r.result(w, foreign_op(f"Op{name}"), srcs, tuple(indices), flags)
    else:
        r.b.emit(foreign_op(f"Op{name}"), types.VOID, srcs, tuple(indices), flags)

"""Every instruction but control flow. Most are spelled by their row in NIR's tables."""

from __future__ import annotations

from collections.abc import Callable

from nirshade.errors import CompileError
from nirshade.hints import Final
from nirshade.nir import access, intrinsics, modes, structure, types
from nirshade.nir.ir import Call, Instr, Value
from nirshade.nir.layout import Layout
from nirshade.nir.op import NEXT_HANDLE, NEXT_TYPE, OPS, Op
from nirshade.nir.opcodes import PACKED_DOTS
from nirshade.spirv import grammar
from nirshade.spirv.common import ALIGNED, GLSL_SET, MAKE_AVAILABLE, MAKE_VISIBLE, MEMORY_ACCESS_BITS, to_mask
from nirshade.spirv.writer import images
from nirshade.spirv.writer.code import Code
from nirshade.spirv.writer.module import number_of, rearranged_operands


def write_instr(code: Code, instr: Instr) -> None:
    op = instr.op
    writer = WRITERS.get(op)
    if writer is not None:
        writer(code, instr)
    elif op.kind == "foreign":
        _foreign(code, instr)
    elif not op.spirv:
        raise CompileError(f"SPIR-V has no instruction for {op}")
    elif op.kind == "alu":
        _spelled(code, instr, op.spirv.partition("/")[0], rearranged_operands(instr, code.ids(instr.srcs)))
    else:
        kinds = op.indices or ()
        indices = [n if kinds[i] is intrinsics.SCAN else code.module.uint(n) for i, n in enumerate(instr.indices)]
        _spelled(code, instr, op.spirv, indices + code.ids(instr.srcs))


def _spelled(code: Code, instr: Instr, spelling: str, operands: list[int]) -> None:
    module = code.module
    if ":" in spelling:
        set_name, _, number = spelling.rpartition(":")
        code.define(instr, "ExtInst", [module.instruction_set(set_name), int(number), *operands])
    elif spelling.startswith("GLSL."):
        code.define(instr, "ExtInst", [module.instruction_set(GLSL_SET), grammar.GLSL_STD_450[spelling[5:]], *operands])
    elif instr.type is types.VOID:
        code.put(spelling, operands)
    else:
        code.define(instr, spelling, operands)


def _foreign(code: Code, instr: Instr) -> None:
    name, srcs = instr.op.name.removeprefix("Op"), iter(instr.srcs)
    _, colon, number = name.rpartition(":")
    if not (colon and number.isdecimal() and len(number) <= 10 and int(number) < 1 << 32):
        number_of(grammar.OPCODES, name, "instruction")
    operands = [word if word >= 0 else _foreign_operand(code, word, next(srcs)) for word in instr.indices]
    if grammar.OPERANDS.get(name, "").removeprefix("TR")[len(operands) :] == "m" and instr.srcs[0].type.depth:
        operands += _memory_operands(code, instr.srcs[0], instr.flags, instr.type is not types.VOID)
    _spelled(code, instr, name, operands)


def _foreign_operand(code: Code, word: int, src: Value) -> int:
    return (
        code.handle(src) if word == NEXT_HANDLE else code.module.type(src.type) if word == NEXT_TYPE else code.id(src)
    )


def _deref(code: Code, instr: Instr) -> None:
    """Written when something uses it."""


def _access(code: Code, instr: Instr) -> None:
    is_load, pointer, operands = instr.op is intrinsics.LOAD_DEREF, instr.srcs[0], code.ids(instr.srcs)
    if instr.flags or pointer.mode is modes.MEM_GLOBAL:
        operands += _memory_operands(code, pointer, instr.flags, is_load)
    _spelled(code, instr, "Load" if is_load else "Store", operands)


def _memory_operands(code: Code, pointer: Value, flags: int, is_load: bool) -> list[int]:
    mask, words = to_mask(flags, MEMORY_ACCESS_BITS), []
    if pointer.mode is modes.MEM_GLOBAL:
        mask |= ALIGNED
        words.append(max(access.alignment(flags), Layout(pointer.pointee).alignment))
    if flags & access.COHERENT:
        mask |= MAKE_VISIBLE if is_load else MAKE_AVAILABLE
        words.append(code.module.uint(access.coherent_scope(flags)))
    return [mask, *words] if mask else []


def _cast(code: Code, instr: Instr) -> None:
    """A reference and a pointer to its referent are one type in SPIR-V."""
    module, source = code.module, instr.srcs[0]
    if module.type(source.type) == module.type(instr.type):
        module.ids[instr] = code.id(source)
    else:
        name = "ConvertUToPtr" if source.type is types.UINT64 else "Bitcast"
        code.define(instr, "ConvertPtrToU" if instr.type is types.UINT64 else name, [code.id(source)])


def _packed_dot(code: Code, instr: Instr) -> None:
    code.define(instr, instr.op.spirv, [*code.ids(instr.srcs), 0])  # PackedVectorFormat4x8Bit


def _terminate(code: Code, instr: Instr) -> None:
    code.put(intrinsics.TERMINATORS[intrinsics.ENDING.words[instr.indices[0]]], code.ids(instr.srcs))


def _array_length(code: Code, instr: Instr) -> None:
    code.define(instr, "ArrayLength", [code.id(instr.srcs[0]), instr.indices[0]])


def _atomic(code: Code, instr: Instr) -> None:
    atomic, srcs = intrinsics.ATOMIC_OPS[instr.indices[0]], instr.srcs
    place = srcs[: len(srcs) - atomic.operands]
    pointer = code.id(place[0]) if len(place) == 1 else images.texel_pointer(code, place[0], place[1], place[2])
    scope_and_semantics = [code.module.uint(index) for index in instr.indices[1:]]
    _spelled(code, instr, atomic.spirv, [pointer, *scope_and_semantics, *reversed(code.ids(srcs[len(place) :]))])


def _reduction(code: Code, instr: Instr) -> None:
    scope, reduction = instr.indices
    operation = 3 if len(instr.srcs) == 2 else intrinsics.SCANS.index(instr.op)  # 3 is ClusteredReduce
    name = intrinsics.REDUCTIONS[intrinsics.REDUCTION_OP.words[reduction]]
    code.define(instr, f"GroupNonUniform{name}", [code.module.uint(scope), operation, *code.ids(instr.srcs)])


def _call(code: Code, instr: Instr) -> None:
    assert isinstance(instr, Call)
    code.define(instr, "FunctionCall", [code.module.function(instr.callee), *code.ids(instr.srcs)])


WRITERS: Final[dict[Op, Callable[[Code, Instr], None]]] = {
    **{op: _deref for op in OPS.values() if op.kind == "deref"},
    **{op: images.write_tex for op in OPS.values() if op.kind == "tex"},
    **{OPS[name]: images.write_query for name in images.QUERIES},
    **dict.fromkeys(intrinsics.SCANS, _reduction),
    **dict.fromkeys(intrinsics.ATOMICS, _atomic),
    intrinsics.LOAD_DEREF: _access,
    intrinsics.STORE_DEREF: _access,
    intrinsics.ARRAY_LENGTH: _array_length,
    intrinsics.IMAGE_LOAD: images.write_image_access,
    intrinsics.IMAGE_SPARSE_LOAD: images.write_image_access,
    intrinsics.IMAGE_STORE: images.write_image_access,
    **dict.fromkeys(PACKED_DOTS, _packed_dot),
    intrinsics.TERMINATE: _terminate,
    structure.DEREF_CAST: _cast,
    structure.CALL: _call,
}

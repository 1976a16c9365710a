"""Every instruction but control flow. Most are spelled by their row in NIR's tables."""

from __future__ import annotations

from collections.abc import Callable
from typing import Final

from nirshade.errors import CompileError
from nirshade.nir import intrinsics, structure, types
from nirshade.nir.ir import Call, Instr
from nirshade.nir.op import NEXT_HANDLE, OPS, Op
from nirshade.spirv import grammar
from nirshade.spirv.common import GLSL_SET, MEMORY_ACCESS_BITS, to_mask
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
    if spelling.startswith("GLSL."):
        code.define(instr, "ExtInst", [module.instruction_set(GLSL_SET), grammar.GLSL_STD_450[spelling[5:]], *operands])
    elif ":" in spelling:
        set_name, _, number = spelling.rpartition(":")
        code.define(instr, "ExtInst", [module.instruction_set(set_name), int(number), *operands])
    elif instr.type is types.VOID:
        code.put(spelling, operands)
    else:
        code.define(instr, spelling, operands)


def _foreign(code: Code, instr: Instr) -> None:
    name, srcs = instr.op.name.removeprefix("Op"), iter(instr.srcs)
    if not name.rpartition(":")[2].isdecimal() or ":" not in name:
        number_of(grammar.OPCODES, name, "instruction")
    operands = [
        word if word >= 0 else code.handle(next(srcs)) if word == NEXT_HANDLE else code.id(next(srcs))
        for word in instr.indices
    ]
    _spelled(code, instr, name, operands)


def _deref(code: Code, instr: Instr) -> None:
    """Written when something uses it."""


def _access(code: Code, instr: Instr) -> None:
    mask = to_mask(instr.flags, MEMORY_ACCESS_BITS) if instr.flags else 0
    operands = code.ids(instr.srcs)
    _spelled(
        code, instr, "Load" if instr.op is intrinsics.LOAD_DEREF else "Store", [*operands, mask] if mask else operands
    )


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
    structure.CALL: _call,
}

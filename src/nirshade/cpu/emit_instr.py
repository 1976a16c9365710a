"""Sends each instruction to its emitter, and has those of the small intrinsics."""

from __future__ import annotations

from collections.abc import Callable
from typing import Final

from nirshade.cpu import ops
from nirshade.cpu.emit_alu import emit_alu
from nirshade.cpu.emit_atomic import emit_atomic
from nirshade.cpu.emit_load import emit_load
from nirshade.cpu.emit_pair import emit_pair
from nirshade.cpu.emit_store import emit_store
from nirshade.cpu.gang import Gang
from nirshade.cpu.llvm_text import scalar_type
from nirshade.cpu.shapes import AFFINE
from nirshade.errors import CompileError
from nirshade.nir import structure
from nirshade.nir.ir import Instr
from nirshade.nir.op import Op


def emit_instr(gang: Gang, instr: Instr) -> list[str]:
    """The name of each component of the result."""
    emitter = _EMITTERS.get(instr.op)
    if emitter is not None:
        return emitter(gang, instr)
    if instr.op.kind == "alu" and instr.type.components == 1:
        return [emit_alu(gang, instr)]
    raise CompileError(f"the CPU back end cannot run {instr.op} of {instr.type} in a compute shader")


def _input(gang: Gang, instr: Instr) -> list[str]:
    pointer = gang.code.offset("%input", 8 * instr.indices[0])
    return [gang.code.op(f"load {scalar_type(instr.type)}, ptr {pointer}, !invariant.load !{{}}")]


def _fence(gang: Gang, instr: Instr) -> list[str]:
    gang.code.do("fence acq_rel")
    return []


def _ballot(gang: Gang, instr: Instr) -> list[str]:
    return [gang.wide_bits(gang.both(gang.active(), gang.vector(instr.srcs[0])))]


def _any_lane(gang: Gang, instr: Instr) -> list[str]:
    condition = gang.get(instr.srcs[0])
    return [condition if gang.divergence.is_uniform(instr.srcs[0]) else gang.any(gang.both(gang.active(), condition))]


def _set_inactive(gang: Gang, instr: Instr) -> list[str]:
    value, fallback = (gang.vector(src) for src in instr.srcs)
    return [value if gang.is_full else gang.blend(gang.active(), gang.type_of(instr), value, fallback)]


def _read_lane(gang: Gang, instr: Instr) -> list[str]:
    code, (value, lane) = gang.code, instr.srcs
    if gang.divergence.is_uniform(value):
        return [gang.get(value)]
    shape, vector = gang.divergence.shape(lane), gang.vector(value)
    element, type = gang.element_type(value.type), gang.vector_type(value.type)
    if gang.divergence.is_uniform(lane):
        scalar = code.op(f"extractelement {type} {vector}, i32 {gang.get(lane)}")
        return [scalar if element == scalar_type(value.type) else code.op(f"icmp slt {element} {scalar}, 0")]
    if shape.kind == AFFINE and shape.known == 32:
        return [code.shuffle(element, gang.lanes, vector, "poison", gang.divergence.transfer.values(shape))]
    lanes, result = gang.vector(lane), "poison"
    for i in range(gang.lanes):  # LLVM recognises this as a permutation where the CPU has one
        source = code.op(f"extractelement {gang.vector_type(lane.type)} {lanes}, i32 {i}")
        scalar = code.op(f"extractelement {type} {vector}, i32 {source}")
        result = code.op(f"insertelement {type} {result}, {element} {scalar}, i32 {i}")
    return [result]


_EMITTERS: Final[dict[Op, Callable[[Gang, Instr], list[str]]]] = {
    structure.EXTRACT: lambda gang, instr: [gang.get(instr.srcs[0], instr.indices[0])],
    ops.LANE: lambda gang, instr: ["0"],
    ops.GANG: lambda gang, instr: [gang.code.load("i32", gang.number)],
    ops.WORK_ITEM: lambda gang, instr: [gang.code.load("i32", gang.work_item[instr.indices[0]])],
    ops.BASE: lambda gang, instr: [gang.code.op(f"ptrtoint ptr %{ops.space_of(instr)} to i64")],
    ops.LOAD_INPUT: _input,
    ops.LOAD: emit_load,
    ops.LOAD_CONSTANT: emit_load,
    ops.LOAD_RARELY: emit_load,
    ops.LOAD_PAIR: emit_pair,
    ops.STORE: emit_store,
    ops.STORE_TABLE: emit_store,
    ops.ATOMIC: emit_atomic,
    ops.FENCE: _fence,
    ops.BALLOT: _ballot,
    ops.ANY_LANE: _any_lane,
    ops.SET_INACTIVE: _set_inactive,
    ops.READ_LANE: _read_lane,
}

"""Lets each thread count in a table of its own, and add that to the buffer when it has no work left.

Threads that count into the same few cache lines, as a histogram does, otherwise spend their time taking the lines from
each other. Nobody can tell when the additions arrive if the shader does nothing else with that memory.
"""

from __future__ import annotations

from typing import Final

from nirshade.cpu import abi, ops
from nirshade.cpu.descriptors import Descriptors
from nirshade.cpu.lower_explicit_io import Memory
from nirshade.nir import intrinsics, types
from nirshade.nir.builder import Builder
from nirshade.nir.expr import Expr
from nirshade.nir.ir import Instr, Shader, Value, made_by
from nirshade.nir.walk import rewrite, with_phis
from nirshade.passes.simplify import Simplifier

TABLE_BYTES: Final = 1 << 14  # for the start of a buffer; over more than this the threads seldom meet
_ADD: Final = intrinsics.ATOMIC_OP.words.index("iadd")


def opt_defer_counters(shader: Shader, descriptors: Descriptors, memory: Memory) -> bool:
    """Adds to `memory.counters`, which emit_kernel.py empties. The shader must have no dead code."""
    instrs = with_phis(shader.functions[0].body)
    used = {src for instr in instrs for src in instr.srcs}
    candidates = {
        start + abi.ADDRESS
        for slot, start in descriptors.slots.values()
        if slot.descriptors == 1 and not slot.is_aliased
    }
    counting: dict[Instr, int] = {}
    for instr in instrs:
        is_count = (
            instr.op is ops.ATOMIC and instr.indices[0] == _ADD and instr.type.bit_size == 32 and instr not in used
        )
        if instr.op is ops.LOAD_CONSTANT and ops.space_of(instr.srcs[0]) == "input":
            return False  # a descriptor that is chosen as the shader runs could be any of them
        for src in instr.srcs:
            word = made_by(src, ops.LOAD_INPUT)
            if word is not None and is_count and src is instr.srcs[0]:
                counting[instr] = word.indices[0]
            elif word is not None:
                candidates.discard(word.indices[0])

    def defer(b: Builder, instr: Instr) -> Value | None:
        word = counting.get(instr, -1)
        if word not in candidates:
            return None
        if word not in memory.counters:
            memory.counters.append(word)
        base, offset, ok = (Expr(b, src) for src in instr.srcs[:3])
        is_near = (offset & ~(TABLE_BYTES - 4)).eq(0)
        table = ops.Address.of(b, "counters", memory.counters.index(word) * TABLE_BYTES)
        table.plus(offset.to(types.UINT), ok & is_near).atomic(_ADD, instr.type, instr.srcs[3:])
        return ops.Address(base, offset, ok & ~is_near).atomic(_ADD, instr.type, instr.srcs[3:])

    return rewrite(shader, defer, Simplifier)

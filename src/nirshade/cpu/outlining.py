"""Cuts a very large kernel into functions, since several of LLVM's passes take quadratic time in one function.

A part is a run of instructions of one region. Values pass in and out through the gang's context, as they do across a
barrier. The caller's variables are copied in and out, and a jump out of the part is a number that it returns.
"""

from __future__ import annotations

import re
from typing import Final

from nirshade.cpu import ops
from nirshade.cpu.llvm_text import Code
from nirshade.nir.ir import Construct, Function, Instr, Jump, Region

_LARGE: Final = 6000  # instructions, past which a kernel is cut up
_PART: Final = 600
_WORTH_A_CALL: Final = 40
_UNMOVABLE: Final = 1 << 40  # the size of a barrier, since a gang resumes there by a jump
_POINTERS: Final = "%input %control %callback %scratch %shared %counters %constant %sink".split()


def plan_parts(function: Function) -> dict[Instr, Instr]:
    """The last instruction of each part, by its first."""
    sizes: dict[Instr, int] = {}
    parts: dict[Instr, Instr] = {}
    if _measure(function.body, sizes) % _UNMOVABLE > _LARGE:
        _divide(function.body, sizes, parts)
    return parts


def _measure(region: Region, sizes: dict[Instr, int]) -> int:
    total = 0
    for instr in region.instrs:
        inside = sum([_measure(inner, sizes) for inner in instr.regions]) if isinstance(instr, Construct) else 0
        sizes[instr] = _UNMOVABLE if instr.op is ops.BARRIER else 1 + inside
        total += sizes[instr]
    return total


def _divide(region: Region, sizes: dict[Instr, int], parts: dict[Instr, Instr]) -> None:
    run: list[Instr] = []
    size = 0
    for instr in region.instrs:
        stays = sizes[instr] > _PART or isinstance(instr, Jump)
        if stays or size >= _PART:
            if size >= _WORTH_A_CALL:
                parts[run[0]] = run[-1]
            run, size = [], 0
        if not stays:
            run.append(instr)
            size += sizes[instr]
        elif isinstance(instr, Construct):
            for inner in instr.regions:
                _divide(inner, sizes, parts)


def start_part(outer: Code) -> Code:
    part = Code(outer.vector_bits)
    part.declarations, part.helpers, part.count = outer.declarations, outer.helpers, outer.count
    return part


def call_part(outer: Code, part: Code) -> None:
    """The part was written as if it were in the outer function, with that one's names for variables and labels."""
    following, leave, text = part.label(), part.label(), "\n".join(part.lines)
    own = {line[:-1] for line in part.lines if line.endswith(":")}
    exits = [following, *sorted(set(re.findall(r"label %(\w+)", text)) - own)]
    borrowed = sorted(set(re.findall(r"%s\d+", text)) & outer.variables.keys())
    part.goto(following)
    for label in exits:
        part.start(label)
        part.goto(leave)
    part.start(leave)
    taken = part.op(f"phi i32 {', '.join([f'[{i}, %{label}]' for i, label in enumerate(exits)])}")
    for name in borrowed:
        type = outer.variables[name]
        part.entry += [f"{name} = alloca {type}", f"{name}.in = load {type}, ptr {name}.outer"]
        part.entry.append(f"store {type} {name}.in, ptr {name}")
        part.store(type, part.load(type, name), f"{name}.outer")
    part.do(f"ret i32 {taken}")
    parameters = ", ".join([f"ptr {name}" for name in _POINTERS + [f"{name}.outer" for name in borrowed]])
    outer.declarations[leave] = part.function(f"internal i32 @{leave}({parameters}) noinline")
    outer.count = part.count
    taken = outer.call("i32", leave, [("ptr", name) for name in _POINTERS + borrowed])
    cases = " ".join([f"i32 {i}, label %{label}" for i, label in enumerate(exits) if i])
    outer.do(f"switch i32 {taken}, label %{following} [{cases}]")
    outer.start(following)

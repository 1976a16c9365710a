"""Joins accesses to neighbouring members, such as a struct's vec3 and the float after it, into one."""

from __future__ import annotations

from nirshade.cpu import ops
from nirshade.nir.builder import Builder
from nirshade.nir.expr import Expr
from nirshade.nir.ir import Constant, Construct, Instr, Region, Shader, Value
from nirshade.nir.op import CAN_ELIMINATE
from nirshade.nir.walk import rewrite
from nirshade.passes.simplify import Simplifier


class _Group:
    """Accesses that cover `count` consecutive scalars from the constant `start` on, and the place of each."""

    def __init__(self, start: int) -> None:
        self.start = start
        self.count = 0
        self.places: dict[Instr, int] = {}
        self.parts: list[Value] = []


def opt_load_store_vectorize(shader: Shader) -> bool:
    groups: dict[Instr, _Group] = {}
    for function in shader.functions:
        _find_groups(function.body, groups)

    def join(b: Builder, instr: Instr) -> Value | None:
        group = groups.get(instr)
        if group is None or len(group.places) == 1:
            return None
        base, offset, ok, *stored = (Expr(b, src) for src in instr.srcs)
        place = group.places[instr]
        if instr.op is ops.STORE:
            group.parts += [value.view("uint").value for value in stored]
            if len(group.parts) == group.count:
                first = offset - place * stored[0].type.bit_size // 8
                ops.Address(base, first, ok).store([Expr(b, part) for part in group.parts])
            return instr
        if not place:
            group.parts = b.parts(ops.emit(b, instr.op, instr.type.resized(group.count), base, offset, ok).value)
        return b.vec(
            [b.bitcast(part, instr.type.scalar) for part in group.parts[place : place + instr.type.components]]
        )

    return rewrite(shader, join, Simplifier)


def _split(offset: Value, depth: int = 0) -> tuple[tuple[Value, ...], int]:
    """A sum's terms that are not constants, and the total of those that are."""
    if isinstance(offset, Constant):
        return (), offset.bits
    if not isinstance(offset, Instr) or offset.op.name != "iadd" or depth > 4:
        return (offset,), 0
    (left, a), (right, b) = (_split(src, depth + 1) for src in offset.srcs)
    return left + right, a + b


def _find_groups(region: Region, groups: dict[Instr, _Group]) -> None:
    """Loads move up to the first of their group and stores down to the last, so neither may cross the other."""
    open_groups: dict[object, _Group] = {}
    last_store: object = None
    for instr in region.instrs:
        is_store = instr.op is ops.STORE
        if is_store or instr.op is ops.LOAD or instr.op is ops.LOAD_CONSTANT:
            terms, start = _split(instr.srcs[1])
            type = instr.srcs[3].type if is_store else instr.type
            count, key = (
                len(instr.srcs) - 3 or type.components,
                (instr.op, instr.srcs[0], instr.srcs[2], terms, type.bit_size),
            )
            if (key if is_store else None) != last_store:
                open_groups.clear()
            last_store = key if is_store else None
            group = open_groups.get(key)
            if group is None or group.start + group.count * type.bit_size // 8 != start or group.count + count > 4:
                group = open_groups[key] = _Group(start)
            group.places[instr] = group.count
            group.count += count
            groups[instr] = group
        elif not instr.op.properties & CAN_ELIMINATE:
            open_groups.clear()
            for inner in instr.regions if isinstance(instr, Construct) else []:
                _find_groups(inner, groups)

"""Applies the rewrite rules in algebraic_rules.py."""

from __future__ import annotations

import math
from collections.abc import Callable
from typing import Final

from nirshade.nir import scalars
from nirshade.nir.builder import Builder
from nirshade.nir.ir import EXACT, NON_UNIFORM, Constant, Instr, Shader, Value
from nirshade.nir.op import COMMUTATIVE, OPS, Op
from nirshade.nir.types import Type
from nirshade.nir.walk import rewrite
from nirshade.passes.algebraic_rules import RULES, Pattern


def opt_algebraic(shader: Shader) -> bool:
    return rewrite(shader, apply_rules)


def _is_power_of_two(value: Value, root: Instr) -> bool:
    # GLSL.std.450 finds bits in 32-bit integers only.
    assert isinstance(value, Constant)
    return value.type.bit_size == 32 and all(part.bits.bit_count() == 1 for part in value.components)


def _has_exact_reciprocal(value: Value, root: Instr) -> bool:
    assert isinstance(value, Constant)
    splits = [math.frexp(part.number) for part in value.components]
    return all(abs(fraction) == 0.5 and abs(exponent) < 13 for fraction, exponent in splits)  # normal even as a half


def _has_result_type(value: Value, root: Instr) -> bool:
    return value.type is root.type


_TESTS: Final[dict[str, Callable[[Value, Instr], bool]]] = {
    "is_power_of_two": _is_power_of_two,
    "has_exact_reciprocal": _has_exact_reciprocal,
    "has_result_type": _has_result_type,
}


class Node:
    """A pattern taken apart: an operation with `sources`, a variable with a `name`, or else a `number`."""

    __slots__ = ("is_constant", "is_inexact", "name", "number", "op", "sources", "test")

    def __init__(self, pattern: Pattern) -> None:
        self.op: Op | None = None
        self.sources: list[Node] = []
        self.name = ""
        self.number: int | float = 0
        self.is_constant = False
        self.is_inexact = False
        self.test: Callable[[Value, Instr], bool] | None = None
        if isinstance(pattern, tuple):
            head = str(pattern[0])
            self.is_inexact = head.startswith("~")
            self.op = OPS[head.lstrip("~")]
            self.sources = [Node(source) for source in pattern[1:]]
        elif isinstance(pattern, str):
            self.is_constant = pattern.startswith("#")
            self.name, _, test = pattern.lstrip("#").rstrip(")").partition("(")
            self.test = _TESTS[test] if test else None
        else:
            self.number = pattern


_PATTERNS: Final[dict[str, list[tuple[Pattern, Pattern]]]] = {}
for _pattern, _replacement in RULES:
    assert isinstance(_pattern, tuple)
    _PATTERNS.setdefault(str(_pattern[0]).lstrip("~"), []).append((_pattern, _replacement))
_compiled: Final[dict[Op, list[tuple[Node, Node]]]] = {}


def apply_rules(b: Builder, instr: Instr) -> Value | None:
    op = instr.op
    rules = _compiled.get(op)
    if rules is None:
        rules = _compiled[op] = [(Node(pattern), Node(result)) for pattern, result in _PATTERNS.get(op.name, [])]
    if not rules or instr.flags & NON_UNIFORM:
        return None
    bound: dict[str, Value] = {}
    for pattern, replacement in rules:
        if _match_sources(pattern, instr, instr, bound):
            return b.bitcast(_build(b, replacement, instr.type, bound), instr.type)
    return None


def _match_sources(node: Node, instr: Instr, root: Instr, bound: dict[str, Value]) -> bool:
    """Leaves `bound` as it found it, unless it succeeds."""
    if node.is_inexact and (instr.flags | root.flags) & EXACT:
        return False
    srcs, mark = instr.srcs, len(bound)
    for swap in range(2 if instr.op.properties & COMMUTATIVE else 1):
        for i, source in enumerate(node.sources):
            if not _match(source, srcs[i ^ swap if i < 2 else i], root, bound):
                break
        else:
            return True
        while len(bound) > mark:
            bound.popitem()
    return False


def _match(node: Node, value: Value, root: Instr, bound: dict[str, Value]) -> bool:
    if node.op is not None:
        return isinstance(value, Instr) and value.op is node.op and _match_sources(node, value, root, bound)
    if node.name:
        if (node.is_constant and not isinstance(value, Constant)) or (node.test and not node.test(value, root)):
            return False
        return bound.setdefault(node.name, value) is value
    if not isinstance(value, Constant) or not value.type.components:
        return False
    bits = scalars.encode(node.number, value.type.base, value.type.bit_size)
    return all(part.bits == bits for part in value.components)


def _build(b: Builder, node: Node, type: Type, bound: dict[str, Value]) -> Value:
    """A number gets the type of a variable beside it, or else `type`."""
    if node.op is None:
        return bound[node.name] if node.name else b.shader.constant(type, node.number)
    named = [bound[source.name].type for source in node.sources if source.name]
    srcs = [_build(b, source, named[0] if named else type, bound) for source in node.sources]
    if node.op.name == "bcsel":
        return b.bcsel(srcs[0], srcs[1], srcs[2])
    if type.is_integer and srcs[0].type.is_integer and node.op.name != "find_lsb":
        return b.emit(node.op, type, srcs)  # with the signedness that is wanted, which saves a bitcast
    return b.alu(node.op.name, *srcs)

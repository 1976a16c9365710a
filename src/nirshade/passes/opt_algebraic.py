"""Applies the rewrite rules in algebraic_rules.py."""

from __future__ import annotations

import math
from collections.abc import Callable

from nirshade.hints import Final
from nirshade.nir import scalars
from nirshade.nir.builder import Builder
from nirshade.nir.ir import EXACT, NON_UNIFORM, Constant, Instr, Shader, Value
from nirshade.nir.op import COMMUTATIVE, OPS, SHARED, Op
from nirshade.nir.types import Type
from nirshade.nir.walk import rewrite
from nirshade.passes.algebraic_rules import LATE_RULES, RULES, Pattern
from nirshade.passes.range_analysis import is_always


def opt_algebraic(shader: Shader) -> bool:
    return rewrite(shader, apply_rules)


def _is_power_of_two(value: Value, root: Instr) -> bool:
    # GLSL.std.450 finds bits in 32-bit integers only.
    assert isinstance(value, Constant)
    return value.type.bit_size == 32 and all(part.bits.bit_count() == 1 for part in value.components)


def _is_low_mask(value: Value, root: Instr) -> bool:
    assert isinstance(value, Constant)
    return all(not part.bits & (part.bits + 1) for part in value.components)


def _has_exact_reciprocal(value: Value, root: Instr) -> bool:
    assert isinstance(value, Constant)
    splits = [math.frexp(part.number) for part in value.components]
    return all(abs(fraction) == 0.5 and abs(exponent) < 13 for fraction, exponent in splits)  # normal even as a half


TESTS: Final[dict[str, Callable[[Value, Instr], bool]]] = {
    "is_power_of_two": _is_power_of_two,
    "is_low_mask": _is_low_mask,
    "has_exact_reciprocal": _has_exact_reciprocal,
    "has_result_type": lambda value, root: value.type is root.type,
    "has_result_shape": lambda value, root: value.type.components == root.type.components,
    "is_32_bit": lambda value, root: value.type.bit_size == 32,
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
            self.test = TESTS[test] if test else None
        else:
            self.number = pattern
            self.is_constant = True


class Rule:
    """`inner`, `has_constant` and `has_twins` say what its root's sources must show, which turns most away cheaply."""

    __slots__ = ("conditions", "has_constant", "has_twins", "inner", "pattern", "replacement")

    def __init__(self, row: tuple[Pattern, ...]) -> None:
        self.pattern = Node(row[0])
        self.replacement = Node(row[1])
        self.conditions = [Node(condition) for condition in row[2:]]
        sources = self.pattern.sources
        names = [source.name for source in sources if source.name]
        self.inner = next((source.op for source in sources if source.op is not None), None)
        self.has_constant = any([source.is_constant for source in sources])
        self.has_twins = len(set(names)) < len(names)

    def match(self, b: Builder, instr: Instr) -> dict[str, Value] | None:
        """The value of each variable. The instruction must have the pattern's operation."""
        bound: dict[str, Value] = {}
        if not _match_sources(self.pattern, instr, instr, bound):
            return None
        for condition in self.conditions:
            left, right = _build_sources(b, condition, instr.type, bound)
            if not is_always(b.shader, str(condition.op), left, right):
                return None
        return bound

    def build(self, b: Builder, type: Type, bound: dict[str, Value]) -> Value:
        result = _build(b, self.replacement, type, bound)
        return b.bitcast(result, type) if type.is_integer and result.type.is_integer else result


class RuleSet:
    """The rules for an operation are taken apart when one is first met, which keeps start-up short."""

    def __init__(self, rows: list[tuple[Pattern, ...]]) -> None:
        self.rows: dict[str, list[tuple[Pattern, ...]]] = {}
        self.rules: dict[Op, list[Rule]] = {}
        for row in rows:
            assert isinstance(row[0], tuple)
            self.rows.setdefault(str(row[0][0]).lstrip("~"), []).append(row)

    def apply(self, b: Builder, instr: Instr) -> Value | None:
        rules = self.rules.get(instr.op)
        if rules is None:
            rules = self.rules[instr.op] = [Rule(row) for row in self.rows.get(instr.op.name, [])]
        if not rules or instr.flags & NON_UNIFORM:
            return None
        srcs, has_constant = instr.srcs, False
        inner: list[Op | None] = [None]
        for src in srcs:
            if isinstance(src, Instr):
                inner.append(src.op)
            elif isinstance(src, Constant):
                has_constant = True
        for rule in rules:
            if rule.inner in inner and (has_constant or not rule.has_constant):
                bound = None if rule.has_twins and len(set(srcs)) == len(srcs) else rule.match(b, instr)
                if bound is not None:
                    return rule.build(b, instr.type, bound)
        return None


_RULES: Final = RuleSet(RULES)
_LATE_RULES: Final = RuleSet(LATE_RULES)


def apply_rules(b: Builder, instr: Instr) -> Value | None:
    return _RULES.apply(b, instr)


def apply_late_rules(b: Builder, instr: Instr) -> Value | None:
    return _LATE_RULES.apply(b, instr)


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
        is_same = isinstance(value, Instr) and value.op is node.op and not value.flags & NON_UNIFORM
        return is_same and isinstance(value, Instr) and _match_sources(node, value, root, bound)
    if node.name:
        if (node.is_constant and not isinstance(value, Constant)) or (node.test and not node.test(value, root)):
            return False
        return bound.setdefault(node.name, value) is value
    if not isinstance(value, Constant) or not value.type.components:
        return False
    bits = scalars.encode(node.number, value.type.base, value.type.bit_size)
    return all(part.bits == bits for part in value.components)


def _build(b: Builder, node: Node, type: Type, bound: dict[str, Value]) -> Value:
    """`type` is what is wanted, as far as that is known."""
    op = node.op
    if op is None:
        return bound[node.name] if node.name else b.shader.constant(type, node.number)
    srcs = _build_sources(b, node, type, bound)
    if op.name == "bcsel":
        return b.bcsel(srcs[0], srcs[1], b.bitcast(srcs[2], srcs[1].type))
    result = op.result
    if result is not None and not result.base:  # a matrix product
        return b.emit(op, type, srcs)
    keeps_shape = result is not None and result.bit_size == SHARED and result.components == SHARED
    if keeps_shape and type.is_integer and srcs[0].type.is_integer and srcs[0].type.rebased(type.base) is type:
        return b.emit(op, type, srcs)  # with the signedness that is wanted, which saves a bitcast
    return b.alu(op.name, *srcs)


def _build_sources(b: Builder, node: Node, type: Type, bound: dict[str, Value]) -> list[Value]:
    """A number gets the type of the first source beside it that is not one, or else `type`."""
    first = int(str(node.op) == "bcsel")
    named = [bound[source.name].type for source in node.sources[first:] if source.name]
    type = named[0] if named else type
    built = [_build(b, source, type, bound) if source.op or source.name else None for source in node.sources]
    type = next((value.type for value in built[first:] if value is not None), type)
    return [value or _build(b, node.sources[i], type, bound) for i, value in enumerate(built)]

"""Reports a NaN that reaches an output or a buffer, at the operation that made it.

A NaN that is tested for, or that min or max drops, is no fault, and neither is one that came in as data. So an
operation that makes one only notes its operands, in an array of the invocation's own, and taints its result. They go
to the log if the taint arrives. The taint is the place and length of that record, which are the same in both.
"""

from __future__ import annotations

import math
from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np

from nirshade.debug.findings import Finding, Place
from nirshade.debug.flows import is_computation
from nirshade.debug.probe import Probe, Run, element
from nirshade.debug.shadows import Shadows, by_vector, is_componentwise, only_moves, worst
from nirshade.debug.words import from_words, is_small, show, to_words, vectors_of
from nirshade.nir import modes, types
from nirshade.nir.expr import Expr, fold
from nirshade.nir.flow import count, when
from nirshade.nir.ir import Constant, Instr, Value
from nirshade.nir.op import AluOp
from nirshade.nir.types import Type
from nirshade.nir.walk import with_phis

_COUNT, _INVOCATION, _SINK, _OPERANDS = range(4)  # the words of a record
_LENGTH_BITS = 8
_HANDED_ON = 1 << 31  # to another invocation, so the record is in the log already
# These give a NaN only if they get one.
_HARMLESS = """fneg fabs fmin fmax fclamp nmin nmax nclamp ffloor fceil ftrunc fround fround_even fsign fstep fradians
fdegrees ldexp frexp fquantize2f16 fatan fatan2 fsinh fcosh ftanh fasinh fexp fexp2 flength transpose bitcast""".split()
_BASIC = ("fadd", "fsub", "fmul", "fscale", "fdiv")  # never drop a NaN, and make one only of a zero or an infinity
_ARITHMETIC = {"+": "addition", "-": "subtraction", "*": "multiplication", "/": "division"}


class _Origin(NamedTuple):
    start: int
    place: Place
    operation: str
    operands: list[Type]


def _has_floats(type: Type) -> bool:
    return type.base == "float" or (not type.components and any(_has_floats(type.child(i)) for i in range(type.count)))


def _is_plain_nan(value: Value) -> bool:
    """As a constant expression gives. One with a payload is somebody's bits."""
    if not isinstance(value, Constant) or value.is_zero:
        return False
    if value.parts:
        return is_small(value.type) and any(map(_is_plain_nan, value.parts))
    return value.type.base == "float" and math.isnan(value.number) and not value.bits & 0x1FF


def _can_make_nan(instr: Instr) -> bool:
    name = instr.op.name
    if not is_computation(instr) or only_moves(instr) or not _has_floats(instr.type):
        return False
    if name in _HARMLESS or name[1:3] == "2f" or name.startswith("unpack"):
        return False
    if name not in _BASIC:
        return True
    constants = [part.number for src in instr.srcs if isinstance(src, Constant) for part in src.components]
    return not constants or not all(math.isfinite(x) and (x != 0 or name in ("fadd", "fsub")) for x in constants)


def _is_nan(vector: Expr) -> Expr:
    return vector.ne(vector) if vector.type.base == "float" else vector.constant(vector.type.rebased("bool"), 0)


def _has_nan(*values: Expr) -> Expr:
    return fold("bor", [part for value in values for leaf in vectors_of(value) for part in _is_nan(leaf).parts()])


def check_nans(p: Probe) -> None:
    constants = {src for instr in with_phis(p.function.body) for src in instr.srcs if _is_plain_nan(src)}
    _Nans(p).run([*filter(_can_make_nan, p.places), *constants])


class _Nans(Shadows):
    def __init__(self, p: Probe) -> None:
        super().__init__(p)
        self.origins: list[_Origin] = []
        self.sinks: list[tuple[str, Place]] = []
        self.size = 0
        self.notes = p.variable(modes.FUNCTION_TEMP, types.array(types.UINT, 1))
        self.log = p.buffer("Nans", lambda run: np.zeros(self.size, np.uint32))
        p.readers.append(self.read)

    def origin(self, operation: str, operands: list[Expr]) -> int:
        """Notes the operands, and gives the taint."""
        p, start, words = self.p, self.size, to_words(*operands)
        for i, word in enumerate(words, start + _OPERANDS):
            p.b.store(element(self.notes, p.constant(i)), word.value)
        self.origins.append(_Origin(start, p.place, operation, [operand.type for operand in operands]))
        self.size += _OPERANDS + len(words)
        self.notes.type = types.pointer(modes.FUNCTION_TEMP, types.array(types.UINT, self.size))
        return start << _LENGTH_BITS | _OPERANDS + len(words)

    def carries(self, instr: Instr) -> bool:
        """An integer that is made from a NaN is as bad, but a comparison is how a shader finds one."""
        return instr.type.base != "bool"

    def outside(self, value: Value) -> Expr:
        code = self.p.constant(self.origin("", []))
        return by_vector(lambda part: _is_nan(part).select(code, 0), self.p.expr(value))

    def compute(self, instr: Instr) -> Expr:
        p, result = self.p, self.p.expr(instr)
        if not _can_make_nan(instr):
            taint = self.inherited(instr)
            if instr.op.name in _BASIC:
                return self.filled(instr.type, 0).max(taint)
            return by_vector(lambda part: self.confined(part, taint), result)
        branch = p.b.push_if(_has_nan(result).value)
        taint, operands = self.inherited(instr), [p.expr(src) for src in instr.srcs]
        if is_componentwise(instr):
            is_new = _is_nan(result) & ~fold("bor", list(map(_is_nan, operands))) & taint.eq(0)
        else:
            is_new = ~_has_nan(*operands)
        with when(fold("bor", is_new.parts())):
            code = self.origin((instr.op.glsl if isinstance(instr.op, AluOp) else "") or instr.op.name, operands)
        taint = is_new.select(code, taint)
        p.b.push_else(branch, by_vector(lambda part: self.confined(part, taint), result).value)
        return p.expr(p.b.pop_if(branch, self.filled(instr.type, 0).value)[0])

    def confined(self, vector: Expr, taint: Expr) -> Expr:
        """A float is tainted only while it is a NaN."""
        if vector.type.base == "float":
            return _is_nan(vector).select(taint, 0)
        return self.filled(vector.type, 0).max(taint)

    def stored(self, instr: Instr, shadow: Expr) -> Expr:
        is_leaving = instr.srcs[0].mode is modes.MEM_SHARED and instr.srcs[-1] in self.tainted
        return self.hand_on(shadow) if is_leaving else shadow

    def hand_on(self, shadow: Expr) -> Expr:
        code = worst(shadow)
        with when(code.ne(0)), when(self.p.load(self.word(code, _COUNT)).eq(0)):
            self.copy_record(code)
        return by_vector(lambda part: part.ne(0).select(code | _HANDED_ON, 0), shadow)

    def word(self, code: Expr, number: Expr | int, array: Value | None = None) -> Value:
        return element(array or self.log, ((code & _HANDED_ON - 1) >> _LENGTH_BITS) + number)

    def copy_record(self, code: Expr) -> None:
        p = self.p
        with when(code < _HANDED_ON):
            p.b.store(self.word(code, _INVOCATION), p.number.value)
            with count(p.constant(_OPERANDS), code & (1 << _LENGTH_BITS) - 1) as i:
                p.b.store(self.word(code, i), p.b.load(self.word(code, i, self.notes)))

    def arrive(self, shadow: Expr, what: str, places: list[Place], which: Expr) -> None:
        p = self.p
        with when(shadow.ne(0)), when(p.atomic("iadd", self.word(shadow, _COUNT), p.constant(1)).eq(0)):
            p.b.store(self.word(shadow, _SINK), (which + len(self.sinks)).value)
            self.copy_record(shadow)
        self.sinks += [(what, place) for place in places]

    def read(self, run: Run) -> Iterator[Finding]:
        log = run.arrays[self.log.name]
        for origin in self.origins if log.any() else ():
            record = log[origin.start :]
            if record[_COUNT]:
                words = map(int, record[_OPERANDS:])
                operands = [from_words(type, words) for type in origin.operands]
                what, sink = self.sinks[record[_SINK]]
                message = f"{_cause(origin.operation, operands)}, which reaches {what}"
                finding = Finding("nan", message, [origin.place], [], {"operands": operands}, origin.operation)
                if sink.line and (sink.file, sink.line) != (origin.place.file, origin.place.line):
                    finding.locations.append(sink)
                    finding.notes.append("it is written here")
                yield run.sign(finding, int(record[_INVOCATION]), int(record[_COUNT]))


def _cause(operation: str, operands: list[Any]) -> str:
    shown = list(map(show, operands))
    if operation in _ARITHMETIC:
        return f"the {_ARITHMETIC[operation]} {f' {operation} '.join(shown)} makes a NaN"
    return f"{operation}({', '.join(shown)}) makes a NaN" if operation else "a constant expression is a NaN"

"""Arithmetic on NIR values in Python's own notation, for expansions and lowering passes."""

from __future__ import annotations

from nirshade.hints import Final, TypeAlias
from nirshade.nir import types
from nirshade.nir.builder import Builder
from nirshade.nir.ir import Value
from nirshade.nir.op import OPS, SHARED
from nirshade.nir.types import Type

_LETTERS: Final = {"float": "f", "int": "i", "uint": "u", "bool": "b"}
Operand: TypeAlias = "Expr | int | float"


class Expr:
    """A value and its builder. Its type picks the operation, a scalar widens to meet a vector, and a Python number
    takes the type of the other side. `==` is left alone, so compare with `eq` and `ne`.
    """

    __slots__ = ("b", "type", "value")

    def __init__(self, b: Builder, value: Value) -> None:
        self.b = b
        self.value = value
        self.type = value.type

    def like(self, other: Operand) -> Expr:
        return other if isinstance(other, Expr) else self.constant(self.type, other)

    def constant(self, type: Type, number: int | float) -> Expr:
        return Expr(self.b, self.b.shader.constant(type, number))

    def op(self, name: str, *others: Operand) -> Expr:
        srcs = [self.value] + [self.like(other).value for other in others]
        width = max([src.type.components for src in srcs])
        if width > 1:
            for i, operand in enumerate(OPS[name].sources):
                if operand.components == SHARED:
                    srcs[i] = self.b.splat(srcs[i], width)
        return Expr(self.b, self.b.alu(name, *srcs))

    def select(self, then: Operand, otherwise: Operand) -> Expr:
        """At least one side must be an Expr."""
        model = then if isinstance(then, Expr) else otherwise
        assert isinstance(model, Expr)
        srcs = [self.value, model.like(then).value, model.like(otherwise).value]
        width = max([src.type.components for src in srcs])
        if model.type.components:
            srcs = [self.b.splat(src, width) for src in srcs]
        return Expr(self.b, self.b.bcsel(srcs[0], srcs[1], self.b.bitcast(srcs[2], srcs[1].type)))

    def to(self, scalar: Type) -> Expr:
        """Converts each component by value."""
        type, own = scalar.resized(self.type.components), self.type
        if type is own or (own.is_integer and type.is_integer and own.bit_size == type.bit_size):
            return self.view(type.base)
        if own.base == "bool":
            return self.select(self.constant(type, 1), 0)
        if type.base == "bool":
            return self.ne(0)
        target = own.base if own.is_integer and type.is_integer else type.base
        return self.op(f"{_LETTERS[own.base]}2{_LETTERS[target]}{type.bit_size}").view(type.base)

    def view(self, base: str) -> Expr:
        """The same bits as another kind of number."""
        return self.bitcast(self.type.rebased(base))

    def bitcast(self, type: Type) -> Expr:
        return Expr(self.b, self.b.bitcast(self.value, type))

    def parts(self) -> list[Expr]:
        return [Expr(self.b, part) for part in self.b.parts(self.value)]

    def __getitem__(self, index: int) -> Expr:
        return Expr(self.b, self.b.extract(self.value, index))

    def _pick(self, floating: str, signed: str, unsigned: str = "", boolean: str = "") -> str:
        base = self.type.base
        return floating if base == "float" else boolean if base == "bool" else (base == "uint" and unsigned) or signed

    def __add__(self, other: Operand) -> Expr:
        return self.op(self._pick("fadd", "iadd"), other)

    def __sub__(self, other: Operand) -> Expr:
        return self.op(self._pick("fsub", "isub"), other)

    def __mul__(self, other: Operand) -> Expr:
        return self.op(self._pick("fmul", "imul"), other)

    def __truediv__(self, other: Operand) -> Expr:
        return self.op(self._pick("fdiv", "idiv", "udiv"), other)

    def __mod__(self, other: Operand) -> Expr:
        return self.op(self._pick("fmod", "imod", "umod"), other)

    def __neg__(self) -> Expr:
        return self.op(self._pick("fneg", "ineg"))

    def __and__(self, other: Operand) -> Expr:
        return self.op(self._pick("", "iand", "", "band"), other)

    def __or__(self, other: Operand) -> Expr:
        return self.op(self._pick("", "ior", "", "bor"), other)

    def __xor__(self, other: Operand) -> Expr:
        return self.op(self._pick("", "ixor", "", "bne"), other)

    def __invert__(self) -> Expr:
        return self.op(self._pick("", "inot", "", "bnot"))

    def __lshift__(self, other: Operand) -> Expr:
        return self.op("ishl", other)

    def __rshift__(self, other: Operand) -> Expr:
        return self.op(self._pick("", "ishr", "ushr"), other)

    def __lt__(self, other: Operand) -> Expr:
        return self.op(self._pick("flt", "ilt", "ult"), other)

    def __ge__(self, other: Operand) -> Expr:
        return self.op(self._pick("fge", "ige", "uge"), other)

    def __gt__(self, other: Operand) -> Expr:
        return self.like(other).op(self._pick("flt", "ilt", "ult"), self)

    def __le__(self, other: Operand) -> Expr:
        return self.like(other).op(self._pick("fge", "ige", "uge"), self)

    def eq(self, other: Operand) -> Expr:
        return self.op(self._pick("feq", "ieq", "", "beq"), other)

    def ne(self, other: Operand) -> Expr:
        return self.op(self._pick("fneu", "ine", "", "bne"), other)

    def abs(self) -> Expr:
        return self.op(self._pick("fabs", "iabs"))

    def min(self, other: Operand) -> Expr:
        return self.op(self._pick("fmin", "imin", "umin"), other)

    def max(self, other: Operand) -> Expr:
        return self.op(self._pick("fmax", "imax", "umax"), other)

    def clamp(self, low: Operand, high: Operand) -> Expr:
        return self.max(low).min(high)


def vec(parts: list[Expr]) -> Expr:
    b = parts[0].b
    return Expr(b, b.vec([part.value for part in parts]))


def matrix(columns: list[Expr]) -> Expr:
    b = columns[0].b
    return Expr(b, b.composite(types.matrix(columns[0].type, len(columns)), [column.value for column in columns]))


def fold(name: str, terms: list[Expr]) -> Expr:
    """Combines the terms from left to right with one binary operation."""
    result = terms[0]
    for term in terms[1:]:
        result = result.op(name, term)
    return result

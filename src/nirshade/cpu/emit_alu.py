"""LLVM for the ALU primitives. None of it can trap or make poison, whatever the inactive lanes hold."""

from __future__ import annotations

from collections.abc import Callable
from typing import Final

from nirshade.cpu.gang import Gang
from nirshade.cpu.llvm_text import literal, overload, scalar_type
from nirshade.cpu.transcendentals import APPROXIMATIONS
from nirshade.nir import scalars, types
from nirshade.nir.ir import EXACT, Constant, Instr


class _Alu:
    """One instruction, as scalars or as vectors. `a` are its sources, `t` the first one's type, `r` the result's."""

    def __init__(self, gang: Gang, instr: Instr) -> None:
        self.gang = gang
        self.code = gang.code
        self.instr = instr
        self.is_scalar = gang.divergence.is_scalar(instr)
        self.r = gang.type_of(instr)
        self.t = (
            self.like(gang.element_type(instr.srcs[0].type)) if not self.is_scalar else scalar_type(instr.srcs[0].type)
        )
        self.size = instr.srcs[0].type.bit_size
        self.contract = "" if instr.flags & EXACT else "contract"

    @property
    def a(self) -> list[str]:
        return [self.gang.held_as(src, self.is_scalar) for src in self.instr.srcs]

    def like(self, element: str) -> str:
        return element if self.is_scalar else f"<{self.gang.lanes} x {element}>"

    def number(self, element: str, bits: int) -> str:
        text = literal(element, bits)
        return text if self.is_scalar else f"splat ({element} {text})"

    def integer(self, number: int) -> str:
        return self.number(f"i{self.size}", number)

    def binary(self, opcode: str, a: str, b: str) -> str:
        return self.code.op(f"{opcode} {self.t} {a}, {b}")

    def select(self, condition: str, type: str, then: str, otherwise: str) -> str:
        return self.code.op(f"select {self.like('i1')} {condition}, {type} {then}, {type} {otherwise}")

    def cast(self, opcode: str, value: str, source: str, target: str) -> str:
        return value if source == target else self.code.op(f"{opcode} {source} {value} to {target}")

    def resize(self, value: str, size: int, new_size: int, extend: str) -> str:
        return self.cast(
            "trunc" if new_size < size else extend, value, self.like(f"i{size}"), self.like(f"i{new_size}")
        )

    def intrinsic(self, name: str, *extra: tuple[str, str]) -> str:
        return self.code.call(self.t, f"llvm.{name}.{overload(self.t)}", [*[(self.t, a) for a in self.a], *extra])

    def compare(self, predicate: str) -> str:
        bools = self.binary(predicate, *self.a)
        return bools if self.is_scalar else self.gang.to_mask(bools)

    def bcsel(self) -> str:
        gang, (condition, *arms) = self.gang, self.instr.srcs
        then, otherwise = (gang.held_as(arm, self.is_scalar) for arm in arms)
        if gang.divergence.is_uniform(condition):
            return self.code.op(f"select i1 {gang.get(condition)}, {self.r} {then}, {self.r} {otherwise}")
        return gang.blend(gang.get(condition), self.r, then, otherwise)

    def shift(self, opcode: str) -> str:
        value, count = self.a
        count = self.resize(count, self.instr.srcs[1].type.bit_size, self.size, "zext")
        return self.binary(opcode, value, self.binary("and", count, self.integer(self.size - 1)))

    def multiply_high(self, extend: str) -> str:
        size, wide = self.size, self.like(f"i{2 * self.size}")
        a, b = (self.resize(value, size, 2 * size, extend) for value in self.a)
        high = self.code.op(f"lshr {wide} {self.code.op(f'mul {wide} {a}, {b}')}, {self.number(f'i{2 * size}', size)}")
        return self.resize(high, 2 * size, size, extend)

    def divide(self, sign: str) -> str:
        (a, b), divisor = self.a, self.instr.srcs[1]
        if isinstance(divisor, Constant) and 0 < divisor.bits < (1 << self.size) - 1:
            return self.binary(f"{sign}div", a, b)
        is_zero = self.binary("icmp eq", b, self.integer(0))
        overflows = self.binary("icmp eq", b, self.integer(-1)) if sign == "s" else is_zero
        safe = self.select(self.code.op(f"or {self.like('i1')} {is_zero}, {overflows}"), self.t, self.integer(1), b)
        if self.is_scalar or self.size > 32:
            quotient = self.binary(f"{sign}div", a, safe)
        else:  # no CPU divides vectors of integers, but a double's quotient truncates to the right one
            wide = self.like("double")
            x, y = (self.cast(f"{sign}itofp", value, self.t, wide) for value in (a, safe))
            quotient = self.cast(f"fpto{sign}i", self.code.op(f"fdiv {wide} {x}, {y}"), wide, self.t)
        if sign == "s":
            quotient = self.select(overflows, self.t, self.binary("sub", self.integer(0), a), quotient)
        return self.select(is_zero, self.t, self.integer(0), quotient)

    def truncate(self, sign: str, value: str) -> str:
        return self.code.op(f"freeze {self.r} {self.cast(f'fpto{sign}i', value, self.t, self.r)}")

    def saturate(self, sign: str) -> str:
        (value,), type = self.a, self.instr.type
        low, high = scalars.integer_range("int" if sign == "s" else "uint", type.bit_size)
        result, source = self.truncate(sign, value), scalar_type(self.instr.srcs[0].type)
        for predicate, bound, limit in (("ole", low, low), ("oge", high + 1, high), ("uno", 0, 0)):
            beyond = self.binary(
                f"fcmp {predicate}", value, self.number(source, scalars.encode(bound, "float", self.size))
            )
            result = self.select(beyond, self.r, self.number(scalar_type(type), limit), result)
        return result

    def convert_float(self) -> str:
        (value,), size, half = self.a, self.instr.type.bit_size, self.like("half")
        if self.size == 16:
            return self.cast("fpext", self.cast("bitcast", value, self.t, half), half, self.r)
        if size == 16:
            return self.cast("bitcast", self.cast("fptrunc", value, self.t, half), half, self.r)
        return self.cast("fpext" if size > self.size else "fptrunc", value, self.t, self.r)

    def library(self, name: str) -> str:
        """The C library's function for doubles, a lane at a time."""
        code, sources = self.code, self.a
        if self.is_scalar:
            return code.call("double", name, [("double", source) for source in sources])
        result = "poison"
        for lane in range(self.gang.lanes):
            arguments = [("double", code.op(f"extractelement {self.t} {source}, i32 {lane}")) for source in sources]
            result = code.op(
                f"insertelement {self.t} {result}, double {code.call('double', name, arguments)}, i32 {lane}"
            )
        return result


_Emitter = Callable[[_Alu], str]


def _arithmetic(opcode: str) -> _Emitter:
    return lambda e: e.binary(f"{opcode} {e.contract}" if opcode in ("fadd", "fsub", "fmul") else opcode, *e.a)


def _comparison(predicate: str) -> _Emitter:
    return lambda e: e.compare(predicate)


def _intrinsic(name: str) -> _Emitter:
    return lambda e: e.intrinsic(name)


def _library(name: str) -> _Emitter:
    return lambda e: e.library(name)


_BINARY: Final = {
    "fadd": "fadd", "fsub": "fsub", "fmul": "fmul", "fdiv": "fdiv", "iadd": "add", "isub": "sub", "imul": "mul",
    "iand": "and", "ior": "or", "ixor": "xor", "band": "and", "bor": "or", "bne": "xor",
}  # fmt: skip
_PREDICATES: Final = {
    "flt": "fcmp olt", "fge": "fcmp oge", "feq": "fcmp oeq", "fneo": "fcmp one",
    "fltu": "fcmp ult", "fgeu": "fcmp uge", "fequ": "fcmp ueq", "fneu": "fcmp une",
    "ilt": "icmp slt", "ige": "icmp sge", "ult": "icmp ult", "uge": "icmp uge",
    "ieq": "icmp eq", "ine": "icmp ne", "beq": "icmp eq",
}  # fmt: skip
_INTRINSICS: Final = {
    "fabs": "fabs", "fsqrt": "sqrt", "fmin": "minnum", "fmax": "maxnum",
    "ffloor": "floor", "fceil": "ceil", "ftrunc": "trunc", "fround_even": "rint",
    "imin": "smin", "imax": "smax", "umin": "umin", "umax": "umax", "bitfield_reverse": "bitreverse",
}  # fmt: skip
# By the stem of the name, which goes on with the size.
_CONVERSIONS: Final[dict[str, _Emitter]] = {
    "f2f": _Alu.convert_float,
    "i2f": lambda e: e.cast("sitofp", e.a[0], e.t, e.r),
    "u2f": lambda e: e.cast("uitofp", e.a[0], e.t, e.r),
    "f2i": lambda e: e.saturate("s"),
    "f2u": lambda e: e.saturate("u"),
    "i2i": lambda e: e.resize(e.a[0], e.size, e.instr.type.bit_size, "sext"),
    "u2u": lambda e: e.resize(e.a[0], e.size, e.instr.type.bit_size, "zext"),
}
EMITTERS: Final[dict[str, _Emitter]] = {
    **{name: _arithmetic(opcode) for name, opcode in _BINARY.items()},
    **{name: _comparison(predicate) for name, predicate in _PREDICATES.items()},
    **{name: _intrinsic(function) for name, function in _INTRINSICS.items()},
    **{name: _library(name[1:]) for name in APPROXIMATIONS},
    **{f"{stem}{size}": emitter for stem, emitter in _CONVERSIONS.items() for size in types.BIT_SIZES["int"]},
    "f2i32_in_range": lambda e: e.truncate("s", e.a[0]),
    "bitcast": lambda e: e.cast("bitcast", e.a[0], e.t, e.r),
    "bcsel": _Alu.bcsel,
    "fneg": lambda e: e.code.op(f"fneg {e.t} {e.a[0]}"),
    "ffma": lambda e: e.intrinsic("fmuladd" if e.contract else "fma"),
    "ineg": lambda e: e.binary("sub", e.integer(0), e.a[0]),
    "inot": lambda e: e.binary("xor", e.a[0], e.integer(-1)),
    "bnot": lambda e: e.binary("xor", e.a[0], "true" if e.is_scalar else e.gang.all_lanes),
    "iabs": lambda e: e.intrinsic("abs", ("i1", "false")),
    "uclz": lambda e: e.intrinsic("ctlz", ("i1", "false")),
    "bit_count": lambda e: e.resize(e.intrinsic("ctpop"), e.size, e.instr.type.bit_size, "zext"),
    "ishl": lambda e: e.shift("shl"),
    "ishr": lambda e: e.shift("ashr"),
    "ushr": lambda e: e.shift("lshr"),
    "imul_high": lambda e: e.multiply_high("sext"),
    "umul_high": lambda e: e.multiply_high("zext"),
    "idiv": lambda e: e.divide("s"),
    "udiv": lambda e: e.divide("u"),
}


def emit_alu(gang: Gang, instr: Instr) -> str:
    return EMITTERS[instr.op.name](_Alu(gang, instr))

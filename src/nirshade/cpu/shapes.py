"""How a value varies across the lanes of a gang, and how each operation carries that on.

This is where most of the speed comes from: a uniform value is a scalar, an affine one is a scalar and constants, and
an affine address is a vector load or store.
"""

from __future__ import annotations

from typing import Final, NamedTuple

from nirshade.nir import scalars, structure
from nirshade.nir.evaluate import primitive_bits
from nirshade.nir.ir import Constant, Instr
from nirshade.nir.op import AluOp

UNIFORM: Final = 0  # the same in every lane
AFFINE: Final = 1  # an integer that is lane 0's value plus `offsets`, exactly
LIKELY: Final = 2  # a guess that `offsets` hold within each run of lanes, for the code to test where it would gain
VARYING: Final = 3


class Shape(NamedTuple):
    """The lowest `known` bits of an integer in lane 0 are `low`. A uniform shape has no `offsets`.

    A guess that `is_sure` needs no test. The start of a row is one, in a gang that covers several.
    """

    kind: int
    offsets: tuple[int, ...] = ()
    known: int = 0
    low: int = 0
    is_sure: bool = False


ANY_UNIFORM: Final = Shape(UNIFORM)
ANY_VARYING: Final = Shape(VARYING)

# These pass on their first source unchanged in most lanes, as a clamp or a wrap does.
_MOSTLY_IDENTITY: Final = frozenset(
    "imin imax umin umax iabs ior ixor iand bitcast u2u64 i2i64 u2u32 i2i32 i2f32 u2f32 f2i32 f2u32 f2i32_in_range "
    "fadd fsub fmul fdiv ffma fmin fmax ffloor ftrunc fround_even".split()
)
_BITWISE: Final = frozenset(["iand", "ior", "ixor", "ushr", "ishr", "u2u64", "i2i64"])


def constant_shape(constant: Constant) -> Shape:
    return Shape(UNIFORM, (), constant.type.bit_size, constant.bits) if constant.type.is_integer else ANY_UNIFORM


class Transfer:
    """A run is the lanes that lie in one row of the workgroup, which is all of them unless it is narrower."""

    def __init__(self, lanes: int, run: int) -> None:
        self.lanes = lanes
        self.run = run
        self.zeros = (0,) * lanes

    def offsets(self, shape: Shape) -> tuple[int, ...]:
        return shape.offsets or self.zeros

    def within_runs(self, shape: Shape) -> tuple[int, ...]:
        offsets = self.offsets(shape)
        return tuple([offset - offsets[i - i % self.run] for i, offset in enumerate(offsets)])

    def make(self, kind: int, offsets: list[int], size: int, known: int = 0, low: int = 0) -> Shape:
        wrapped = tuple([scalars.signed(offset % (1 << size), size) for offset in offsets])
        if kind == LIKELY:
            return Shape(LIKELY, self.within_runs(Shape(LIKELY, wrapped)))
        known = min(known, size)
        return Shape(AFFINE if any(wrapped) else UNIFORM, wrapped if any(wrapped) else (), known, low % (1 << known))

    def join(self, a: Shape, b: Shape) -> Shape:
        """What holds for a value that may be either."""
        kind = max(a.kind, b.kind)
        if kind == VARYING:
            return ANY_VARYING
        if kind < LIKELY and a.offsets == b.offsets:
            differing = a.low ^ b.low
            known = min(a.known, b.known, (differing & -differing).bit_length() - 1 if differing else 64)
            return Shape(kind, a.offsets, known, a.low % (1 << known))
        guess = self.within_runs(a)
        return Shape(LIKELY, guess) if guess == self.within_runs(b) else ANY_VARYING

    def alu(self, instr: Instr, srcs: list[Shape]) -> Shape:
        name, kind = instr.op.name, max([src.kind for src in srcs])
        if name == "bcsel" and kind != UNIFORM:
            return self.select(instr, srcs)
        if kind == VARYING or (kind != UNIFORM and instr.type.base == "bool"):
            return ANY_VARYING
        is_sure = all([src.kind < LIKELY or src.is_sure for src in srcs])
        if instr.type.is_integer and all(src.type.is_integer for src in instr.srcs):
            exact = self.integer(instr, srcs, kind)
            if exact is not None:
                return Shape(LIKELY, exact.offsets, 0, 0, is_sure) if exact.kind == LIKELY else exact
        if kind == UNIFORM:
            return ANY_UNIFORM
        guesses = [self.within_runs(src) for src in srcs]
        moving = [guess for guess in guesses if any(guess)]
        if not moving or (name in ("udiv", "idiv", "ushr", "ishr") and not any(guesses[1])):
            return Shape(LIKELY, self.zeros, 0, 0, is_sure and not moving)
        return Shape(LIKELY, moving[0]) if name in _MOSTLY_IDENTITY else ANY_VARYING

    def select(self, instr: Instr, srcs: list[Shape]) -> Shape:
        condition, a, b = srcs
        if instr.type.base == "bool" or VARYING in (a.kind, b.kind):
            return ANY_VARYING
        if condition.kind == UNIFORM and a.offsets == b.offsets:
            return self.join(a, b)
        moving = [arm for arm in (a, b) if arm.kind != UNIFORM]
        return Shape(LIKELY, self.within_runs(moving[0])) if moving else ANY_VARYING

    def integer(self, instr: Instr, srcs: list[Shape], kind: int) -> Shape | None:
        op, size = instr.op, instr.type.bit_size
        a, b = srcs[0], srcs[-1]
        if op is structure.BITCAST:
            return a
        assert isinstance(op, AluOp)
        if op.name == "iadd" or op.name == "isub":
            sign = 1 if op.name == "iadd" else -1
            offsets = [x + sign * y for x, y in zip(self.offsets(a), self.offsets(b), strict=True)]
            return self.make(kind, offsets, size, min(a.known, b.known), a.low + sign * b.low)
        if op.name in ("imul", "iand", "ior", "ixor") and isinstance(instr.srcs[0], Constant):
            a, b = b, a
        is_constant = [
            shape.kind < LIKELY and shape.known == src.type.bit_size
            for shape, src in zip(srcs, instr.srcs, strict=True)
        ]
        if all(is_constant):
            return self.each_lane(op, instr, [self.values(shape) for shape in srcs], size)
        has_constant = b.kind == UNIFORM and b.known == instr.srcs[-1].type.bit_size
        if op.name == "ineg" or (has_constant and op.name in ("imul", "ishl")):
            factor = -1 if op.name == "ineg" else b.low if op.name == "imul" else 1 << b.low % size
            zeros = (factor & -factor).bit_length() - 1 if factor else size
            return self.make(
                kind, [offset * factor for offset in self.offsets(a)], size, a.known + zeros, a.low * factor
            )
        if op.name in _BITWISE and kind < LIKELY and (has_constant or len(srcs) == 1):
            return self.bitwise(op, instr, a, b.low)
        return None

    def values(self, shape: Shape) -> list[int]:
        return [shape.low + offset for offset in self.offsets(shape)]

    def each_lane(self, op: AluOp, instr: Instr, columns: list[list[int]], known: int) -> Shape:
        masks = [(1 << src.type.bit_size) - 1 for src in instr.srcs]
        results = [
            primitive_bits(op, instr, [column[lane] & mask for column, mask in zip(columns, masks, strict=True)]) or 0
            for lane in range(self.lanes if any(len(set(column)) > 1 for column in columns) else 1)
        ]
        return self.make(AFFINE, [result - results[0] for result in results], instr.type.bit_size, known, results[0])

    def bitwise(self, op: AluOp, instr: Instr, shape: Shape, constant: int) -> Shape | None:
        """If no lane carries out of the known bits, the unknown ones are the same in all, before and after."""
        values = self.values(shape)
        if min(values) < 0 or max(values) >> shape.known:
            return None
        known, size = shape.known, instr.type.bit_size
        if op.name in ("ushr", "ishr"):
            known = max(known - constant % size, 0)
        elif op.name == "iand" and not constant >> known:
            known = size
        return self.each_lane(op, instr, [values, [constant] * self.lanes][: len(instr.srcs)], known)

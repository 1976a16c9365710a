"""What NIR's ALU operations mean, as Z3 terms. This is written apart from the folder, and a test compares the two.

Only primitives have a meaning here. Every other operation is taken down to those by NIR's own expansions.
"""

import z3

from nirshade.nir import structure
from nirshade.nir.builder import Builder
from nirshade.nir.expand import expand, per_child
from nirshade.nir.ir import Constant
from nirshade.nir.op import AluOp

NEAREST = z3.RNE()
FLOATS = {16: z3.Float16(), 32: z3.Float32(), 64: z3.Float64()}


def _count(n, a):
    """A shift count, which is taken modulo the size of what is shifted."""
    wide = z3.ZeroExt(64, n)
    return z3.Extract(a.size() - 1, 0, wide) & (a.size() - 1)


def _leading_zeros(a):
    count = z3.BitVecVal(a.size(), a.size())
    for bit in range(a.size()):
        count = z3.If(z3.Extract(bit, bit, a) == 1, z3.BitVecVal(a.size() - 1 - bit, a.size()), count)
    return count


def _unordered(a, b):
    return z3.Or(z3.fpIsNaN(a), z3.fpIsNaN(b))


MEANINGS = {
    "fneg": z3.fpNeg,
    "fabs": z3.fpAbs,
    # The sources are put in one order, since Z3 would otherwise have to find out for itself that these commute.
    "fadd": lambda a, b: z3.fpAdd(NEAREST, *sorted((a, b), key=z3.AstRef.get_id)),
    "fmul": lambda a, b: z3.fpMul(NEAREST, *sorted((a, b), key=z3.AstRef.get_id)),
    "fsub": lambda a, b: z3.fpSub(NEAREST, a, b),
    "fdiv": lambda a, b: z3.fpDiv(NEAREST, a, b),
    "fsqrt": lambda a: z3.fpSqrt(NEAREST, a),
    "fmin": lambda a, b: z3.If(z3.Or(b < a, z3.fpIsNaN(a)), b, a),
    "fmax": lambda a, b: z3.If(z3.Or(b > a, z3.fpIsNaN(a)), b, a),
    "ffloor": lambda a: z3.fpRoundToIntegral(z3.RTN(), a),
    "fceil": lambda a: z3.fpRoundToIntegral(z3.RTP(), a),
    "ftrunc": lambda a: z3.fpRoundToIntegral(z3.RTZ(), a),
    "fround_even": lambda a: z3.fpRoundToIntegral(NEAREST, a),
    "flt": z3.fpLT,
    "fge": z3.fpGEQ,
    "feq": z3.fpEQ,
    "fneu": lambda a, b: z3.Not(z3.fpEQ(a, b)),
    "fltu": lambda a, b: z3.Or(a < b, _unordered(a, b)),
    "fgeu": lambda a, b: z3.Or(a >= b, _unordered(a, b)),
    "fequ": lambda a, b: z3.Or(z3.fpEQ(a, b), _unordered(a, b)),
    "fneo": lambda a, b: z3.Or(a < b, a > b),
    "i2f32": lambda a: z3.fpSignedToFP(NEAREST, a, FLOATS[32]),
    "u2f32": lambda a: z3.fpUnsignedToFP(NEAREST, a, FLOATS[32]),
    "ilt": lambda a, b: a < b,
    "ige": lambda a, b: a >= b,
    "ult": z3.ULT,
    "uge": z3.UGE,
    "ieq": lambda a, b: a == b,
    "ine": lambda a, b: a != b,
    "bnot": z3.Not,
    "band": z3.And,
    "bor": z3.Or,
    "beq": lambda a, b: a == b,
    "bne": z3.Xor,
    "bcsel": z3.If,
    "ineg": lambda a: -a,
    "iabs": lambda a: z3.If(a < 0, -a, a),
    "iadd": lambda a, b: a + b,
    "isub": lambda a, b: a - b,
    "imul": lambda a, b: a * b,
    "idiv": lambda a, b: z3.If(b == 0, b, a / b),
    "udiv": lambda a, b: z3.If(b == 0, b, z3.UDiv(a, b)),
    "irem": lambda a, b: z3.If(b == 0, b, z3.SRem(a, b)),
    "imod": lambda a, b: z3.If(b == 0, b, a % b),
    "umod": lambda a, b: z3.If(b == 0, b, z3.URem(a, b)),
    "imin": lambda a, b: z3.If(a < b, a, b),
    "imax": lambda a, b: z3.If(a < b, b, a),
    "umin": lambda a, b: z3.If(z3.ULT(a, b), a, b),
    "umax": lambda a, b: z3.If(z3.ULT(a, b), b, a),
    "inot": lambda a: ~a,
    "iand": lambda a, b: a & b,
    "ior": lambda a, b: a | b,
    "ixor": lambda a, b: a ^ b,
    "ishl": lambda a, n: a << _count(n, a),
    "ishr": lambda a, n: a >> _count(n, a),
    "ushr": lambda a, n: z3.LShR(a, _count(n, a)),
    "uclz": _leading_zeros,
    "bitfield_reverse": lambda a: z3.Concat(*[z3.Extract(bit, bit, a) for bit in range(a.size())]),
}


def unknown(name, type):
    """A variable of this type, as a term or as nested lists of terms."""
    if type.count:
        return [unknown(f"{name}{i}", type.child(i)) for i in range(type.count)]
    if type.base == "float":
        return z3.FP(name, FLOATS[type.bit_size])
    return z3.Bool(name) if type.base == "bool" else z3.BitVec(name, type.bit_size)


def term(b, value, known):
    """`known` has the terms of the variables, and remembers others."""
    if value not in known:
        known[value] = _term(b, value, known)
    return known[value]


def _term(b, value, known):
    if isinstance(value, Constant):
        if value.parts:
            return [term(b, part, known) for part in value.parts]
        if value.type.base == "bool":
            return z3.BoolVal(bool(value.bits))
        bits = z3.BitVecVal(value.bits, value.type.bit_size)
        return z3.simplify(z3.fpBVToFP(bits, FLOATS[bits.size()])) if value.type.base == "float" else bits
    scratch = Builder(b.shader)
    lowered = None if value.op.name in MEANINGS else expand(scratch, value)
    if lowered is None and value.type.count and (isinstance(value.op, AluOp) or value.op is structure.BITCAST):
        lowered = per_child(scratch, value)
    if lowered is not None:
        return term(b, lowered, known)
    srcs = [term(b, src, known) for src in value.srcs]
    if value.op is structure.EXTRACT:
        part = srcs[0]
        for index in value.indices:
            part = part[index]
        return part
    if value.op is structure.VEC:
        return leaves(srcs)
    if value.op is structure.BITCAST:
        assert value.type.is_integer
        return srcs[0]
    return srcs if value.op is structure.COMPOSITE else MEANINGS[value.op.name](*srcs)


def leaves(terms):
    return [leaf for part in terms for leaf in leaves(part)] if isinstance(terms, list) else [terms]


def differ(a, b, ignores_sign_of_zero):
    """Z3 has a single NaN, which equals itself."""
    return z3.And(a != b, z3.Not(z3.fpEQ(a, b))) if ignores_sign_of_zero and z3.is_fp(a) else a != b


def find_example(conditions, effort):
    """A model, None if there is none, or "unknown". `effort` counts Z3's steps, so the answer does not vary."""
    solver = z3.Solver()
    solver.set(rlimit=effort)
    solver.add(*conditions)
    answer = solver.check()
    return solver.model() if answer == z3.sat else None if answer == z3.unsat else "unknown"

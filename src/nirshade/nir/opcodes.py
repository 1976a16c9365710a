"""The ALU operations. A row has the name, the signature (see op.Operand), the SPIR-V and GLSL spellings, and the
meaning: a primitive's value for one component, or an expansion into other rows.

In a SPIR-V spelling, `GLSL.` marks GLSL.std.450, and a name after `/` is the opcode with the operands swapped.
A value that raises or is NaN is not folded, and is left to the machine.
"""

from __future__ import annotations

import math
import operator
from collections.abc import Callable

from nirshade.hints import Final
from nirshade.nir import expansions as x
from nirshade.nir import scalars, types
from nirshade.nir.expr import Expr, fold, matrix, vec
from nirshade.nir.op import CAN_SPECULATE, COMMUTATIVE, OPS, PURE, AluOp

_COMMUTES: Final = PURE | COMMUTATIVE
_DIVIDES: Final = PURE & ~CAN_SPECULATE  # in SPIR-V, dividing an integer by zero is undefined behaviour


def primitive(
    name: str,
    signature: str,
    spirv: str,
    glsl: str,
    value: Callable[..., int | float],
    properties: int = PURE,
    sized: bool = False,
) -> None:
    OPS[name] = AluOp(name, signature, properties, spirv, glsl, value, sized, None)


def derived(
    name: str,
    signature: str,
    spirv: str,
    glsl: str,
    expansion: Callable[..., Expr | list[Expr]],
    properties: int = PURE,
) -> None:
    OPS[name] = AluOp(name, signature, properties, spirv, glsl, None, False, expansion)


def _divide(a: float, b: float) -> float:
    return a / b if b else a * math.copysign(math.inf, b)


def _fused(a: float, b: float, c: float, size: int) -> float:
    (na, da), (nb, db), (nc, dc) = a.as_integer_ratio(), b.as_integer_ratio(), c.as_integer_ratio()
    numerator = na * nb * dc + nc * da * db
    return scalars.ratio_to_double(numerator, da * db * dc, size) if numerator else a * b + c


def _rounding(to_integer: Callable[[float], int]) -> Callable[[float], float]:
    return lambda a: math.copysign(to_integer(a), a) if math.isfinite(a) else a


def _saturating(base: str) -> Callable[[float, int], int]:
    def convert(a: float, size: int) -> int:
        low, high = scalars.integer_range(base, size)
        return 0 if math.isnan(a) else low if a <= low else high if a >= high else int(a)

    return convert


def _quotient(a: int, b: int) -> int:
    return (abs(a) // abs(b)) * (1 if (a < 0) == (b < 0) else -1) if b else 0


# fmt: off
# Floats
primitive("fneg", "f -> f", "FNegate", "-", operator.neg)
primitive("fabs", "f -> f", "GLSL.FAbs", "abs", abs)
primitive("fadd", "f f -> f", "FAdd", "+", operator.add, _COMMUTES)
primitive("fsub", "f f -> f", "FSub", "-", operator.sub)
primitive("fmul", "f f -> f", "FMul", "*", operator.mul, _COMMUTES)
primitive("fdiv", "f f -> f", "FDiv", "/", _divide)
primitive("ffma", "f f f -> f", "GLSL.Fma", "fma", _fused, _COMMUTES, sized=True)
primitive("fsqrt", "f -> f", "GLSL.Sqrt", "sqrt", math.sqrt)
primitive("fmin", "f f -> f", "GLSL.FMin", "min", lambda a, b: b if b < a or math.isnan(a) else a)
primitive("fmax", "f f -> f", "GLSL.FMax", "max", lambda a, b: b if b > a or math.isnan(a) else a)
primitive("ffloor", "f -> f", "GLSL.Floor", "floor", _rounding(math.floor))
primitive("fceil", "f -> f", "GLSL.Ceil", "ceil", _rounding(math.ceil))
primitive("ftrunc", "f -> f", "GLSL.Trunc", "trunc", _rounding(math.trunc))
primitive("fround_even", "f -> f", "GLSL.RoundEven", "roundEven", _rounding(round))
derived("fround", "f -> f", "GLSL.Round", "round", lambda a: a.op("fround_even"))  # halves may go either way
derived("ffract", "f -> f", "GLSL.Fract", "fract", lambda a: a - a.op("ffloor"))
derived("fsign", "f -> f", "GLSL.FSign", "sign", lambda a: (a > 0).select(1, (a < 0).select(-1, a)))
derived("frsq", "f -> f", "GLSL.InverseSqrt", "inversesqrt", lambda a: a.like(1) / a.op("fsqrt"))
derived("fmod", "f f -> f", "FMod", "mod", lambda a, b: a - b * (a / b).op("ffloor"))
derived("frem", "f f -> f", "FRem", "", lambda a, b: a - b * (a / b).op("ftrunc"))
derived("fclamp", "f f f -> f", "GLSL.FClamp", "clamp", Expr.clamp)
derived("nmin", "f f -> f", "GLSL.NMin", "", Expr.min)  # a driver's fmin need not prefer the number to the NaN
derived("nmax", "f f -> f", "GLSL.NMax", "", Expr.max)
derived("nclamp", "f f f -> f", "GLSL.NClamp", "", Expr.clamp)
derived("flrp", "f f f -> f", "GLSL.FMix", "mix", lambda a, b, t: a * (t.like(1) - t) + b * t)
derived("fstep", "f f -> f", "GLSL.Step", "step", lambda edge, a: (a < edge).select(a.like(0), 1))
derived("fsmoothstep", "f f f -> f", "GLSL.SmoothStep", "smoothstep", x.smoothstep)
derived("fradians", "f -> f", "GLSL.Radians", "radians", lambda a: a * (math.pi / 180))
derived("fdegrees", "f -> f", "GLSL.Degrees", "degrees", lambda a: a * (180 / math.pi))
derived("ldexp", "f i? -> f", "GLSL.Ldexp", "ldexp", x.ldexp)
derived("frexp", "f -> *", "GLSL.FrexpStruct", "frexp", x.frexp)
derived("fmodf", "f -> *", "GLSL.ModfStruct", "modf", x.modf)
derived("fquantize2f16", "f -> f", "QuantizeToF16", "", x.quantize_to_half)

# Transcendentals
primitive("fsin", "f -> f", "GLSL.Sin", "sin", math.sin)
primitive("fcos", "f -> f", "GLSL.Cos", "cos", math.cos)
primitive("ftan", "f -> f", "GLSL.Tan", "tan", math.tan)
primitive("fasin", "f -> f", "GLSL.Asin", "asin", math.asin)
primitive("facos", "f -> f", "GLSL.Acos", "acos", math.acos)
primitive("fatan", "f -> f", "GLSL.Atan", "atan", math.atan)
primitive("fatan2", "f f -> f", "GLSL.Atan2", "atan", math.atan2)
primitive("fsinh", "f -> f", "GLSL.Sinh", "sinh", math.sinh)
primitive("fcosh", "f -> f", "GLSL.Cosh", "cosh", math.cosh)
primitive("ftanh", "f -> f", "GLSL.Tanh", "tanh", math.tanh)
primitive("fasinh", "f -> f", "GLSL.Asinh", "asinh", math.asinh)
primitive("facosh", "f -> f", "GLSL.Acosh", "acosh", math.acosh)
primitive("fatanh", "f -> f", "GLSL.Atanh", "atanh", math.atanh)
primitive("fexp", "f -> f", "GLSL.Exp", "exp", math.exp)
primitive("fexp2", "f -> f", "GLSL.Exp2", "exp2", math.exp2)
primitive("flog", "f -> f", "GLSL.Log", "log", math.log)
primitive("flog2", "f -> f", "GLSL.Log2", "log2", math.log2)
primitive("fpow", "f f -> f", "GLSL.Pow", "pow", lambda a, b: math.nan if a < 0 else math.pow(a, b))

# Comparisons. Those that end in u are also true when either side is NaN.
primitive("flt", "f f -> b", "FOrdLessThan/FOrdGreaterThan", "<", operator.lt)
primitive("fge", "f f -> b", "FOrdGreaterThanEqual/FOrdLessThanEqual", ">=", operator.ge)
primitive("feq", "f f -> b", "FOrdEqual", "==", operator.eq, _COMMUTES)
primitive("fneu", "f f -> b", "FUnordNotEqual", "!=", operator.ne, _COMMUTES)
primitive("fltu", "f f -> b", "FUnordLessThan/FUnordGreaterThan", "", lambda a, b: not a >= b)
primitive("fgeu", "f f -> b", "FUnordGreaterThanEqual/FUnordLessThanEqual", "", lambda a, b: not a < b)
primitive("fequ", "f f -> b", "FUnordEqual", "", lambda a, b: not (a < b or a > b), _COMMUTES)
primitive("fneo", "f f -> b", "FOrdNotEqual", "", lambda a, b: a < b or a > b, _COMMUTES)
derived("fisnan", "f -> b", "IsNan", "isnan", lambda a: a.ne(a))
derived("fisinf", "f -> b", "IsInf", "isinf", lambda a: a.abs().eq(math.inf))
primitive("ilt", "i i -> b", "SLessThan/SGreaterThan", "<", operator.lt)
primitive("ige", "i i -> b", "SGreaterThanEqual/SLessThanEqual", ">=", operator.ge)
primitive("ult", "u u -> b", "ULessThan/UGreaterThan", "<", operator.lt)
primitive("uge", "u u -> b", "UGreaterThanEqual/ULessThanEqual", ">=", operator.ge)
primitive("ieq", "i i -> b", "IEqual", "==", operator.eq, _COMMUTES)
primitive("ine", "i i -> b", "INotEqual", "!=", operator.ne, _COMMUTES)

# Booleans. The condition of bcsel is one scalar, or one for each component.
primitive("bnot", "b -> b", "LogicalNot", "!", operator.not_)
primitive("band", "b b -> b", "LogicalAnd", "&&", operator.and_, _COMMUTES)
primitive("bor", "b b -> b", "LogicalOr", "||", operator.or_, _COMMUTES)
primitive("beq", "b b -> b", "LogicalEqual", "==", operator.eq, _COMMUTES)
primitive("bne", "b b -> b", "LogicalNotEqual", "!=", operator.ne, _COMMUTES)
primitive("bcsel", "b * * -> *", "Select", "?:", lambda condition, a, b: a if condition else b)
derived("bany", "b -> bx1", "Any", "any", lambda a: fold("bor", a.parts()))
derived("ball", "b -> bx1", "All", "all", lambda a: fold("band", a.parts()))

# Integers. Results wrap, dividing by zero gives 0, and a shift count is taken modulo the bit size.
primitive("ineg", "i -> i", "SNegate", "-", operator.neg)
primitive("iabs", "i -> i", "GLSL.SAbs", "abs", abs)
primitive("iadd", "i i -> i", "IAdd", "+", operator.add, _COMMUTES)
primitive("isub", "i i -> i", "ISub", "-", operator.sub)
primitive("imul", "i i -> i", "IMul", "*", operator.mul, _COMMUTES)
primitive("imul_high", "i i -> i", "", "", lambda a, b, size: a * b >> size, _COMMUTES, sized=True)
primitive("umul_high", "u u -> u", "", "", lambda a, b, size: a * b >> size, _COMMUTES, sized=True)
primitive("idiv", "i i -> i", "SDiv", "/", _quotient, _DIVIDES)
primitive("udiv", "u u -> u", "UDiv", "/", _quotient, _DIVIDES)
derived("irem", "i i -> i", "SRem", "", lambda a, b: b.eq(0).select(0, a - a / b * b), _DIVIDES)
derived("umod", "u u -> u", "UMod", "%", lambda a, b: b.eq(0).select(0, a - a / b * b), _DIVIDES)
derived("imod", "i i -> i", "SMod", "%", x.imod, _DIVIDES)
primitive("imin", "i i -> i", "GLSL.SMin", "min", min, _COMMUTES)
primitive("imax", "i i -> i", "GLSL.SMax", "max", max, _COMMUTES)
primitive("umin", "u u -> u", "GLSL.UMin", "min", min, _COMMUTES)
primitive("umax", "u u -> u", "GLSL.UMax", "max", max, _COMMUTES)
derived("iclamp", "i i i -> i", "GLSL.SClamp", "clamp", Expr.clamp)
derived("uclamp", "u u u -> u", "GLSL.UClamp", "clamp", Expr.clamp)
derived("isign", "i -> i", "GLSL.SSign", "sign", lambda a: a.clamp(-1, 1))
derived("uadd_with_carry", "u u -> *", "IAddCarry", "uaddCarry", lambda a, b: [a + b, (a + b < a).to(a.type.scalar)])
derived("usub_with_borrow", "u u -> *", "ISubBorrow", "usubBorrow", lambda a, b: [a - b, (a < b).to(a.type.scalar)])
derived("imul_extended", "i i -> *", "SMulExtended", "imulExtended", lambda a, b: [a * b, a.op("imul_high", b)])
derived("umul_extended", "u u -> *", "UMulExtended", "umulExtended", lambda a, b: [a * b, a.op("umul_high", b)])

# Bits
primitive("inot", "i -> i", "Not", "~", operator.invert)
primitive("iand", "u u -> u", "BitwiseAnd", "&", operator.and_, _COMMUTES)
primitive("ior", "u u -> u", "BitwiseOr", "|", operator.or_, _COMMUTES)
primitive("ixor", "u u -> u", "BitwiseXor", "^", operator.xor, _COMMUTES)
primitive("ishl", "u u? -> u", "ShiftLeftLogical", "<<", lambda a, n, size: a << n % size, sized=True)
primitive("ishr", "i u? -> i", "ShiftRightArithmetic", ">>", lambda a, n, size: a >> n % size, sized=True)
primitive("ushr", "u u? -> u", "ShiftRightLogical", ">>", lambda a, n, size: a >> n % size, sized=True)
primitive("bit_count", "u -> i?", "BitCount", "bitCount", int.bit_count)
primitive("uclz", "u -> u", "", "", lambda a, size: size - a.bit_length(), sized=True)
primitive("bitfield_reverse", "u -> u", "BitReverse", "bitfieldReverse",
          lambda a, size: int(f"{a:0{size}b}"[::-1], 2), sized=True)
derived("ufind_msb", "u -> i?", "GLSL.FindUMsb", "findMSB", x.find_msb)
derived("ifind_msb", "i -> i?", "GLSL.FindSMsb", "findMSB", lambda a: x.find_msb((a < 0).select(~a, a)))
derived("find_lsb", "u -> i?", "GLSL.FindILsb", "findLSB", lambda a: x.find_msb(a & -a))
derived("ibitfield_extract", "i u?x1 u?x1 -> i", "BitFieldSExtract", "bitfieldExtract", x.bitfield_extract)
derived("ubitfield_extract", "u u?x1 u?x1 -> u", "BitFieldUExtract", "bitfieldExtract", x.bitfield_extract)
derived("bitfield_insert", "u u u?x1 u?x1 -> u", "BitFieldInsert", "bitfieldInsert", x.bitfield_insert)

# Conversions. From a float to an integer they saturate and NaN gives 0, as on GPUs.
for _size in types.BIT_SIZES["float"]:
    primitive(f"f2f{_size}", f"f -> f{_size}", "FConvert", "", operator.pos)
    primitive(f"i2f{_size}", f"i -> f{_size}", "ConvertSToF", "", operator.pos)
    primitive(f"u2f{_size}", f"u -> f{_size}", "ConvertUToF", "", operator.pos)
for _size in types.BIT_SIZES["int"]:
    primitive(f"i2i{_size}", f"i -> i{_size}", "SConvert", "", operator.pos)
    primitive(f"u2u{_size}", f"u -> u{_size}", "UConvert", "", operator.pos)
    primitive(f"f2i{_size}", f"f -> i{_size}", "ConvertFToS", "", _saturating("int"), sized=True)
    primitive(f"f2u{_size}", f"f -> u{_size}", "ConvertFToU", "", _saturating("uint"), sized=True)
# Cheaper, since a float out of range may give any integer.
primitive("f2i32_in_range", "f -> i32", "", "", _saturating("int"), sized=True)

# Packing
derived("pack_unorm_4x8", "f32x4 -> u32x1", "GLSL.PackUnorm4x8", "packUnorm4x8", lambda a: x.pack_normalized(a, False))
derived("pack_snorm_4x8", "f32x4 -> u32x1", "GLSL.PackSnorm4x8", "packSnorm4x8", lambda a: x.pack_normalized(a, True))
derived("pack_unorm_2x16", "f32x2 -> u32x1", "GLSL.PackUnorm2x16", "packUnorm2x16",
        lambda a: x.pack_normalized(a, False))
derived("pack_snorm_2x16", "f32x2 -> u32x1", "GLSL.PackSnorm2x16", "packSnorm2x16",
        lambda a: x.pack_normalized(a, True))
derived("pack_half_2x16", "f32x2 -> u32x1", "GLSL.PackHalf2x16", "packHalf2x16",
        lambda a: a.to(types.HALF).bitcast(types.UINT))
derived("pack_double_2x32", "u32x2 -> f64x1", "GLSL.PackDouble2x32", "packDouble2x32",
        lambda a: a.bitcast(types.DOUBLE))
derived("unpack_unorm_4x8", "u32x1 -> f32x4", "GLSL.UnpackUnorm4x8", "unpackUnorm4x8",
        lambda a: x.unpack_normalized(a, 4, False))
derived("unpack_snorm_4x8", "u32x1 -> f32x4", "GLSL.UnpackSnorm4x8", "unpackSnorm4x8",
        lambda a: x.unpack_normalized(a, 4, True))
derived("unpack_unorm_2x16", "u32x1 -> f32x2", "GLSL.UnpackUnorm2x16", "unpackUnorm2x16",
        lambda a: x.unpack_normalized(a, 2, False))
derived("unpack_snorm_2x16", "u32x1 -> f32x2", "GLSL.UnpackSnorm2x16", "unpackSnorm2x16",
        lambda a: x.unpack_normalized(a, 2, True))
derived("unpack_half_2x16", "u32x1 -> f32x2", "GLSL.UnpackHalf2x16", "unpackHalf2x16",
        lambda a: a.bitcast(types.HALF.resized(2)).to(types.FLOAT))
derived("unpack_double_2x32", "f64x1 -> u32x2", "GLSL.UnpackDouble2x32", "unpackDouble2x32",
        lambda a: a.bitcast(types.UINT.resized(2)))

# Vectors
derived("fscale", "f fx1 -> f", "VectorTimesScalar", "*", operator.mul)
derived("fdot", "f f -> fx1", "Dot", "dot", x.dot, _COMMUTES)
derived("flength", "f -> fx1", "GLSL.Length", "length", x.length)
derived("fdistance", "f f -> fx1", "GLSL.Distance", "distance", lambda a, b: x.length(a - b))
derived("fnormalize", "f -> f", "GLSL.Normalize", "normalize", lambda a: a * x.dot(a, a).op("frsq"))
derived("fcross", "fx3 fx3 -> fx3", "GLSL.Cross", "cross", x.cross)
derived("ffaceforward", "f f f -> f", "GLSL.FaceForward", "faceforward",
        lambda n, i, r: (x.dot(r, i) < 0).select(n, -n))
derived("freflect", "f f -> f", "GLSL.Reflect", "reflect", lambda i, n: i - x.dot(n, i) * 2 * n)
derived("frefract", "f f f?x1 -> f", "GLSL.Refract", "refract", x.refract)
derived("vector_extract", "* u?x1 -> *", "VectorExtractDynamic", "[]", x.vector_extract, _DIVIDES)
derived("vector_insert", "* * u?x1 -> *", "VectorInsertDynamic", "", x.vector_insert, _DIVIDES)

# Integer dot products, of vectors or of four bytes in a word. Those that saturate add the result to a third source.
for _name, _signs in (("sdot", "i i"), ("udot", "u u"), ("sudot", "i u")):
    _spirv = f"{_name[:-3].upper()}Dot"
    for _form, _sources in ((_name, _signs), (f"{_name}_4x8", _signs.replace(" ", "32x1 ") + "32x1")):
        derived(_form, f"{_sources} -> {_signs[0]}?x1", _spirv, "", x.integer_dot)
        derived(f"{_form}_add_sat", f"{_sources} {_signs[0]}?x1 -> {_signs[0]}?x1", f"{_spirv}AccSat", "",
                x.integer_dot_saturated)
PACKED_DOTS: Final = tuple([op for op in OPS.values() if "dot_4x8" in op.name])

# Matrices
derived("mat_scale", "* * -> *", "MatrixTimesScalar", "*", lambda m, s: matrix([column * s for column in m.parts()]))
derived("mat_times_vec", "* * -> *", "MatrixTimesVector", "*", x.matrix_times_vector)
derived("vec_times_mat", "* * -> *", "VectorTimesMatrix", "*", lambda v, m: vec([x.dot(v, c) for c in m.parts()]))
derived("mat_times_mat", "* * -> *", "MatrixTimesMatrix", "*",
        lambda a, b: matrix([x.matrix_times_vector(a, column) for column in b.parts()]))
derived("outer_product", "* * -> *", "OuterProduct", "outerProduct", lambda a, b: matrix([a * s for s in b.parts()]))
derived("transpose", "* -> *", "Transpose", "transpose", x.transpose)
derived("determinant", "* -> *", "GLSL.Determinant", "determinant", x.determinant)
derived("inverse", "* -> *", "GLSL.MatrixInverse", "inverse", x.inverse)
# fmt: on

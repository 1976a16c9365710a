"""What each operator of a GLSL IR expression is in NIR. Lowering and constant folding both come through here."""

from __future__ import annotations

import math
from collections.abc import Callable

from nirshade.errors import InvalidIRError
from nirshade.hints import Final
from nirshade.nir import opcodes, structure, types  # noqa: F401 (opcodes fills OPS)
from nirshade.nir.builder import Builder
from nirshade.nir.evaluate import evaluate
from nirshade.nir.expand import expand, per_child
from nirshade.nir.expr import Expr, fold
from nirshade.nir.ir import NON_UNIFORM, Constant, Instr, Shader, Value
from nirshade.nir.op import NEXT_SOURCE, NEXT_TYPE, OPS, SHARED, AluOp, Op, foreign_op
from nirshade.nir.types import CooperativeMatrixType, MatrixType, Type

# The ALU table, by GLSL's spelling, the number of sources, and the base of the first.
_ALU: Final = {
    (op.glsl, len(op.sources), op.sources[0].base): op
    for op in reversed(OPS.values())
    if isinstance(op, AluOp) and op.glsl
}
# These depend on where they run, so they are never constant.
INTRINSICS: Final = {
    **{
        f"{glsl}{grain.capitalize()}": f"{name}_{grain}".rstrip("_")
        for glsl, name in (("dFdx", "ddx"), ("dFdy", "ddy"), ("fwidth", "fwidth"))
        for grain in ("", "fine", "coarse")
    },
    "sparseTexelsResidentARB": "is_sparse_texels_resident",
}
NEVER_CONSTANT: Final = frozenset(
    [*INTRINSICS, "nonuniformEXT", "combine", "unsized_array_length", "deref", "deref_cast", "coopmat_length"]
)


def alu_op(spelling: str, srcs: list[Value]) -> Op:
    count, base = len(srcs), srcs[0].type.base
    either_sign = ("int", "uint") if srcs[0].type.is_integer else ()
    for key in (base, *either_sign, ""):
        op = _ALU.get((spelling, count, key))
        if op is not None:
            return op
    raise InvalidIRError(f"there is no operator {spelling} for ({', '.join([src.type.name for src in srcs])})")


def apply(b: Builder, spelling: str, type: Type, srcs: list[Value]) -> Value:
    if isinstance(type, CooperativeMatrixType) and spelling != "construct":
        return _cooperative(b, spelling, type, srcs)
    special = _SPECIAL.get(spelling)
    if special is not None:
        return special[1](b, type, srcs)
    if spelling in INTRINSICS and type.bit_size == 16:  # SPIR-V has derivatives of 32 bits only
        wide = type.rebased("float", 32)
        return _convert(b, type, [apply(b, spelling, wide, [_convert(b, wide, srcs)])])
    if spelling in INTRINSICS:
        return b.emit(OPS[INTRINSICS[spelling]], type, srcs)
    return _plain(b, spelling, type, srcs)


def _plain(b: Builder, spelling: str, type: Type, srcs: list[Value]) -> Value:
    """A scalar may meet a vector or a matrix, and a matrix is worked on by columns."""
    if isinstance(type, MatrixType) and spelling in ("+", "-", "*", "/"):
        columns = [_plain(b, spelling, type.column, [b.extract(src, i) for src in srcs]) for i in range(type.count)]
        return b.composite(type, columns)
    op = alu_op(spelling, srcs)
    if type.components > 1:
        for i, operand in enumerate(op.sources):
            if operand.base and operand.components == SHARED and srcs[i].type.components == 1:
                srcs = [*srcs[:i], b.splat(srcs[i], type.components), *srcs[i + 1 :]]
    return b.emit(op, type, srcs)


def foreign(b: Builder, name: str, type: Type, srcs: list[Value]) -> Value:
    return b.emit(foreign_op(f"Op{name}"), type, srcs, (NEXT_SOURCE,) * len(srcs))


def _cooperative(b: Builder, spelling: str, type: CooperativeMatrixType, srcs: list[Value]) -> Value:
    """SPIR-V spells an operation on a cooperative matrix as it does the same one on an element."""
    if any([src.type.components for src in srcs]):
        return foreign(b, "MatrixTimesScalar", type, srcs if srcs[0].type.depth else srcs[::-1])
    steps = Builder(b.shader)
    apply(steps, spelling, type.element, [b.shader.undef(src.type.child(0)) for src in srcs])
    for step in steps.region.instrs:
        srcs = [foreign(b, step.op.spirv, types.cooperative_matrix(step.type, type.shape), srcs)]
    return srcs[0]


def _cooperative_length(b: Builder, type: Type, srcs: list[Value]) -> Value:
    return b.emit(foreign_op("OpCooperativeMatrixLengthKHR"), type, [b.shader.undef(srcs[0].type)], (NEXT_TYPE,))


def _integer_dot(b: Builder, type: Type, srcs: list[Value]) -> Value:
    left, right, *start = srcs
    if left.type.base == "uint" and right.type.base == "int":
        left, right = right, left
    signs = left.type.base[0] + right.type.base[0]
    name = {"ii": "sdot", "uu": "udot"}.get(signs, "sudot") + "_4x8" * (not left.type.count) + "_add_sat" * len(start)
    return b.emit(OPS[name], type, [left, right, *start])


def _cast_address(b: Builder, type: Type, srcs: list[Value]) -> Value:
    if type is types.ACCELERATION_STRUCTURE:
        return foreign(b, "ConvertUToAccelerationStructureKHR", type, srcs)
    return b.emit(structure.DEREF_CAST, type, srcs)


def _multiply(b: Builder, type: Type, srcs: list[Value]) -> Value:
    left, right = srcs if srcs[0].type.count else srcs[::-1]
    if isinstance(left.type, MatrixType):
        name = "mat_times_vec" if right.type.components > 1 else "mat_times_mat" if right.type.count else "mat_scale"
    elif isinstance(right.type, MatrixType):
        name = "vec_times_mat"
    elif type.base == "float" and left.type.count and not right.type.count:
        name = "fscale"
    else:
        return _plain(b, "*", type, srcs)
    return b.emit(OPS[name], type, [left, right])


def _convert(b: Builder, type: Type, srcs: list[Value]) -> Value:
    if isinstance(type, MatrixType) and type is not srcs[0].type:
        return b.composite(type, [_convert(b, type.column, [column]) for column in b.parts(srcs[0])])
    return srcs[0] if type is srcs[0].type else Expr(b, srcs[0]).to(type.scalar).value


def _comparison(spelling: str, across: str, between: str) -> Callable[[Builder, Type, list[Value]], Value]:
    def compare(b: Builder, type: Type, srcs: list[Value]) -> Value:
        whole = srcs[0].type
        if whole.components:
            each = _plain(b, spelling, whole.rebased("bool"), srcs)
            return b.alu(across, each) if whole.count else each
        pairs = zip(b.parts(srcs[0]), b.parts(srcs[1]), strict=True)
        return fold(between, [Expr(b, compare(b, type, [left, right])) for left, right in pairs]).value

    return compare


def _bit_function(spelling: str) -> Callable[[Builder, Type, list[Value]], Value]:
    """Vulkan has these for 32 bits only."""

    def of_word(word: Expr) -> Expr:
        type = word.type if spelling == "bitfieldReverse" else word.type.rebased("int")
        return Expr(word.b, _plain(word.b, spelling, type, [word.value]))

    def compute(b: Builder, type: Type, srcs: list[Value]) -> Value:
        whole, size = Expr(b, srcs[0]), srcs[0].type.bit_size
        if size == 32:
            return _plain(b, spelling, type, srcs)
        if spelling == "findMSB" and whole.type.base == "int":
            whole = whole ^ (whole >> size - 1)
        low = whole.view("uint").to(types.UINT)
        result = of_word(low)
        if spelling == "bitfieldReverse":
            result = result >> 32 - size
        elif size == 64:
            high = of_word((whole.view("uint") >> 32).to(types.UINT))
            if spelling == "bitCount":
                result = result + high
            else:  # -1 stays what it is, and is the largest as unsigned
                result = result.op("imax" if spelling == "findMSB" else "umin", high | 32)
        return result.to(type.scalar).value

    return compute


def _bitfield(spelling: str) -> Callable[[Builder, Type, list[Value]], Value]:
    def compute(b: Builder, type: Type, srcs: list[Value]) -> Value:
        words = [_convert(b, src.type.rebased(src.type.base, 32), [src]) for src in srcs]
        return _convert(b, type, [_plain(b, spelling, type.rebased(type.base, 32), words)])

    return compute


def _select(b: Builder, type: Type, srcs: list[Value]) -> Value:
    return b.bcsel(b.splat(srcs[0], type.components or 1), srcs[1], srcs[2])


def pair_type(first: Type, second: Type) -> Type:
    """Of an operation that has two results."""
    return types.struct("ResType", [types.Member("", first), types.Member("", second)])


def _half_of_pair(b: Builder, name: str, srcs: list[Value], second: Type, half: int) -> Value:
    return b.extract(b.emit(OPS[name], pair_type(srcs[0].type, second), srcs), half)


def _high_product(b: Builder, type: Type, srcs: list[Value]) -> Value:
    return _half_of_pair(b, "umul_extended" if type.base == "uint" else "imul_extended", srcs, type, 1)


# The operators that are no plain row of the ALU table: the number of operands, or 0 for any, and how each is made.
_SPECIAL: Final[dict[str, tuple[int, Callable[[Builder, Type, list[Value]], Value]]]] = {
    "*": (2, _multiply),
    "matrixCompMult": (2, lambda b, type, srcs: _plain(b, "*", type, srcs)),
    "dot": (2, lambda b, type, srcs: _plain(b, "dot" if srcs[0].type.count else "*", type, srcs)),
    "^^": (2, lambda b, type, srcs: _plain(b, "!=", type, srcs)),
    "all_equal": (2, _comparison("==", "ball", "band")),
    "any_nequal": (2, _comparison("!=", "bany", "bor")),
    **{name: (1, _bit_function(name)) for name in ("bitCount", "findLSB", "findMSB", "bitfieldReverse")},
    "bitfieldExtract": (3, _bitfield("bitfieldExtract")),
    "bitfieldInsert": (4, _bitfield("bitfieldInsert")),
    "csel": (3, _select),
    "convert": (1, _convert),
    "bitcast": (1, lambda b, type, srcs: b.bitcast(srcs[0], type)),
    "construct": (0, lambda b, type, srcs: b.composite(type, srcs)),
    "nonuniformEXT": (1, lambda b, type, srcs: b.emit(structure.MOV, type, srcs, (), NON_UNIFORM)),
    "deref_cast": (1, _cast_address),
    "coopmat_length": (1, _cooperative_length),
    "dotEXT": (2, _integer_dot),
    "dotPacked4x8EXT": (2, _integer_dot),
    "dotAccSatEXT": (3, _integer_dot),
    "dotPacked4x8AccSatEXT": (3, _integer_dot),
    # Only Mesa's own IR has these.
    "rcp": (1, lambda b, type, srcs: (Expr(b, srcs[0]).like(1) / Expr(b, srcs[0])).value),
    "sat": (1, lambda b, type, srcs: Expr(b, srcs[0]).clamp(0, 1).value),
    "carry": (2, lambda b, type, srcs: _half_of_pair(b, "uadd_with_carry", srcs, type, 1)),
    "borrow": (2, lambda b, type, srcs: _half_of_pair(b, "usub_with_borrow", srcs, type, 1)),
    "imul_high": (2, _high_product),
    "frexp_sig": (1, lambda b, type, srcs: _half_of_pair(b, "frexp", srcs, type.rebased("int", 32), 0)),
    "frexp_exp": (1, lambda b, type, srcs: _half_of_pair(b, "frexp", srcs, type, 1)),
    "vector_extract": (2, lambda b, type, srcs: b.emit(OPS["vector_extract"], type, srcs)),
    "vector_insert": (3, lambda b, type, srcs: b.emit(OPS["vector_insert"], type, srcs)),
}
_SPELLINGS: Final = frozenset([*[key[0] for key in _ALU], *_SPECIAL, *INTRINSICS])


def has_operator(spelling: str) -> bool:
    return spelling in _SPELLINGS


def arity(spelling: str) -> int:
    """0 if any will do, or if the ALU table tells overloads apart by it."""
    if spelling in _SPECIAL:
        return _SPECIAL[spelling][0]
    return 2 if spelling == "combine" else int(spelling in NEVER_CONSTANT)


def fold_constants(shader: Shader, spelling: str, type: Type, srcs: list[Value]) -> Constant:
    first = srcs[0]
    is_resize = spelling == "convert" and first.type.is_integer and type.is_integer and not type.count
    if is_resize and isinstance(first, Constant):  # tables have thousands of these
        return shader.constant(type, first.number)
    result = apply(_Folder(shader), spelling, type, srcs)
    assert isinstance(result, Constant)
    return result


class _Folder(Builder):
    """NIR's folder leaves NaNs and overflows to the machine, but a constant expression has to have a value."""

    def insert(self, instr: Instr) -> Value:
        result = evaluate(self.shader, instr) or expand(self, instr)
        if result is not None:
            return result
        if instr.type.count:
            return per_child(self, instr)
        numbers = [src.number for src in instr.srcs if isinstance(src, Constant)]
        return self.shader.constant(instr.type, _exceptional(instr.op.name, numbers[0], numbers[-1]))


def _exceptional(name: str, first: float, last: float) -> float:
    if math.isnan(first) or math.isnan(last):
        return math.nan
    if name in ("fexp", "fexp2", "fcosh") or (name == "fpow" and first >= 0):
        return math.inf
    if name == "fsinh" or (name == "fatanh" and abs(first) == 1):
        return math.copysign(math.inf, first)
    return -math.inf if name in ("flog", "flog2") and first == 0 else math.nan

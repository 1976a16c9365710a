"""What a row of an operation table holds. The tables are in opcodes.py, intrinsics.py, structure.py and texture.py."""

from __future__ import annotations

from collections.abc import Callable

from nirshade.hints import TYPE_CHECKING, Final

if TYPE_CHECKING:
    from nirshade.nir.expr import Expr

CAN_ELIMINATE: Final = 1  # may go when its result is unused
CAN_REORDER: Final = 2  # the same sources give the same result, so value numbering applies
CAN_SPECULATE: Final = 4  # may run where the shader would not have run it
COMMUTATIVE: Final = 8  # in its first two sources
PURE: Final = CAN_ELIMINATE | CAN_REORDER | CAN_SPECULATE

OPS: Final[dict[str, Op]] = {}
_BASES: Final = {"f": "float", "i": "int", "u": "uint", "b": "bool", "*": ""}
SHARED: Final = 0
ANY: Final = -1


class Operand:
    """One word of a signature: a letter, then maybe a bit size, then maybe `x` and a number of components.

    The letter is f, i, u or b, or `*` for a type that the validator checks by a rule of its own. Both i and u accept
    any integer, and say how its bits are read. Operands that give no size or no components all share the same one,
    and the size `?` is free. So `u u?x1 -> u` shifts a vector by one scalar of any size.
    """

    __slots__ = ("base", "bit_size", "components")

    def __init__(self, word: str) -> None:
        size, _, components = word[1:].partition("x")
        self.base = _BASES[word[0]]
        self.bit_size = 1 if word[0] == "b" else ANY if size == "?" else int(size or SHARED)
        self.components = int(components or SHARED)


_operands: Final[dict[str, Operand]] = {}


def _operand(word: str) -> Operand:
    return _operands.get(word) or _operands.setdefault(word, Operand(word))


class Index:
    """A constant integer that is part of an instruction. If it is an enumeration, `words` names its values."""

    __slots__ = ("name", "words")

    def __init__(self, name: str, words: tuple[str, ...] = ()) -> None:
        self.name = name
        self.words = words


class Op:
    """An operation. `kind` is alu, deref, cast, tex, intrinsic, foreign or control.

    A signature that ends its sources with `...` takes any more of them, and one with no `->` has no result. `indices`
    is None for an operation that takes any number of unnamed ones.
    """

    __slots__ = ("indices", "is_variadic", "kind", "name", "properties", "result", "sources", "spirv")

    def __init__(
        self, kind: str, name: str, signature: str, properties: int, spirv: str, indices: tuple[Index, ...] | None
    ) -> None:
        sources, _, result = signature.partition("->")
        self.kind = kind
        self.name = name
        self.sources = [_operand(word) for word in sources.split() if word != "..."]
        self.is_variadic = "..." in sources
        self.result = _operand(result.strip()) if result else None
        self.properties = properties
        self.spirv = spirv
        self.indices = indices

    def __repr__(self) -> str:
        return self.name


class AluOp(Op):
    """A primitive has a `value` for one component; any other operation has an `expansion` into simpler ones.

    `value` takes Python numbers, and then the result's bit size if the operation is `sized`.
    """

    __slots__ = ("expansion", "glsl", "sized", "value")

    def __init__(
        self,
        name: str,
        signature: str,
        properties: int,
        spirv: str,
        glsl: str,
        value: Callable[..., int | float] | None,
        sized: bool,
        expansion: Callable[..., Expr | list[Expr]] | None,
    ) -> None:
        super().__init__("alu", name, signature, properties, spirv, ())
        self.glsl = glsl
        self.value = value
        self.sized = sized
        self.expansion = expansion


def define(
    kind: str, name: str, signature: str, properties: int = 0, spirv: str = "", indices: tuple[Index, ...] | None = ()
) -> Op:
    OPS[name] = Op(kind, name, signature, properties, spirv, indices)
    return OPS[name]


_foreign_ops: Final[dict[str, Op]] = {}
NEXT_SOURCE: Final = -1
NEXT_HANDLE: Final = -2
NEXT_TYPE: Final = -3
# How the names start of those that are known to have no effect. The arithmetic is that of cooperative matrices.
_WITHOUT_EFFECT: Final = tuple(
    """OpRayQueryGet OpConvert OpComposite OpCooperativeMatrixLoad OpCooperativeMatrixMulAdd OpCooperativeMatrixLength
    OpFConvert OpSConvert OpUConvert OpFAdd OpFSub OpFMul OpFDiv OpFNegate OpIAdd OpISub OpIMul OpSDiv OpUDiv OpSNegate
    OpMatrixTimesScalar OpBitcast""".split()
)


def foreign_op(name: str) -> Op:
    """A SPIR-V instruction that NIR carries without knowing what it does, so it is never moved.

    The name is the opcode's, or `SET:NUMBER` for an extended instruction. The indices are its operands in order:
    a literal word, NEXT_SOURCE, NEXT_HANDLE for the image or sampler that the next source points to, or NEXT_TYPE for
    the type of the next source.
    """
    if name not in _foreign_ops:
        properties = CAN_ELIMINATE if name.startswith(_WITHOUT_EFFECT) else 0
        _foreign_ops.setdefault(name, Op("foreign", name, "... -> *", properties, name, None))
    return _foreign_ops[name]

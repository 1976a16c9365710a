"""Makes rvalues, folding those that are constant, and converts between types."""

from __future__ import annotations

from nirshade import limits
from nirshade.glsl import ir
from nirshade.glsl.language import Language
from nirshade.glsl.operations import NEVER_CONSTANT, fold_constants
from nirshade.glsl.parser.state import Parser
from nirshade.glsl.tokens import Token
from nirshade.glsl.typenames import scalar_of, type_name, with_scalar
from nirshade.hints import Final
from nirshade.nir import types
from nirshade.nir.ir import Value
from nirshade.nir.types import CooperativeMatrixType, Type

_TREE_DEPTH: Final = 100  # past which an expression goes into a temporary, so that walking it stays shallow
_SPEC_OPERATORS: Final = frozenset("+ - * / % << >> & | ^ ~ ! && || ^^ < >=".split())
# How good an implicit conversion is; less is better.
_PROMOTION: Final = 1
_CONVERSION: Final = 2
_TO_DOUBLE: Final = 3


def number(p: Parser, loc: Token, type: Type, value: int | float) -> ir.Rvalue:
    return ir.Constant(loc, p.unit.constants.constant(type, value))


def expression(p: Parser, loc: Token, type: Type, op: str, sources: list[ir.Rvalue]) -> ir.Rvalue:
    constness = ir.RUNTIME if op in NEVER_CONSTANT else min([source.constness for source in sources])
    if constness and isinstance(type, CooperativeMatrixType):
        constness = ir.DERIVED
    if constness == ir.CONSTANT:
        constants: list[Value] = [source.constant for source in sources if source.constant is not None]
        folded = fold_constants(p.unit.constants, op, type, constants)
        return ir.Constant(loc, folded, p.has_mediump and any([is_highp(source) for source in sources]))
    if p.has_mediump and not constness:
        sources = [_with_precision(source) for source in sources]
    if constness == ir.SPECIALIZED and not _can_specialize(op, type, sources[0].type):
        constness = ir.DERIVED
    if op == "deref":  # a place, which has to stay one
        return ir.Expression(loc, type, op, [p.hold(s) if s.depth > _TREE_DEPTH else s for s in sources], constness)
    result = ir.Expression(loc, type, op, sources, constness)
    return p.hold(result) if result.depth > _TREE_DEPTH else result


def is_highp(constant: ir.Rvalue) -> bool:
    if isinstance(constant, ir.VarRef):
        return "mediump" not in constant.variable.qualifiers
    return isinstance(constant, ir.Constant) and constant.is_highp


def _with_precision(operand: ir.Rvalue) -> ir.Rvalue:
    """A highp constant makes its operation highp, as the result of a conversion does, and the text can say that."""
    if operand.constant is None or scalar_of(operand.type).bit_size != 32 or not is_highp(operand):
        return operand
    return ir.Expression(operand.loc, operand.type, "convert", [operand])


def _can_specialize(op: str, type: Type, first: Type) -> bool:
    """Whether OpSpecConstantOp has the operation, in every version of SPIR-V."""
    if op == "construct" or op == "csel" or (type is first and op == "convert"):
        return True
    if not first.components or not type.components:
        return False
    if op == "convert":
        if "float" in (first.base, type.base):
            return first.base == type.base
        return first.base != "uint" or type.bit_size in (1, first.bit_size)
    return first.base != "float" and (op in _SPEC_OPERATORS or (op.endswith("equal") and not first.count))


def swizzle(p: Parser, loc: Token, value: ir.Rvalue, picks: tuple[int, ...]) -> ir.Rvalue:
    if value.constant is not None:
        parts = [value.constant.components[i] for i in picks]
        whole = p.unit.constants.composite(value.type.resized(len(picks)), parts) if len(picks) > 1 else parts[0]
        return ir.Constant(loc, whole, is_highp(value))
    if isinstance(value, ir.Swizzle) and len(set(value.picks)) == len(value.picks):
        return ir.Swizzle(loc, value.base, tuple([value.picks[i] for i in picks]))
    return ir.Swizzle(loc, p.hold(value) if value.depth > _TREE_DEPTH else value, picks)


def span(p: Parser, value: ir.Rvalue, start: int, stop: int) -> ir.Rvalue:
    return value if stop - start == value.type.components else swizzle(p, value.loc, value, tuple(range(start, stop)))


def child(p: Parser, loc: Token, value: ir.Rvalue, index: int) -> ir.Rvalue:
    """A member, element, column or component."""
    if value.constant is not None and index < len(value.constant.parts):
        return ir.Constant(loc, value.constant.parts[index], is_highp(value))
    if isinstance(value.type, types.StructType):
        return ir.RecordRef(loc, value, index)
    if value.type.components:
        return swizzle(p, loc, value, (index,))
    return ir.ArrayRef(loc, value, number(p, loc, types.INT, index))


def conversion_cost(language: Language, source: Type, target: Type) -> int:
    """0 if the types are the same, and -1 if there is no implicit conversion."""
    if source is target:
        return 0
    old, new = scalar_of(source), scalar_of(target)
    if old.bit_size < 8 or new.bit_size < old.bit_size or (old.base == "float" and new.base != "float"):
        return -1
    if source.count != target.count or source.components != target.components:
        return -1
    if with_scalar(source, new) is not target:
        return -1
    if old.bit_size < 32:
        gate = "explicit_types float16_types int16_types"
    elif new.base == "float":
        gate = "120 EXT_shader_implicit_conversions explicit_types"
    elif new is types.UINT:
        gate = "400 ARB_gpu_shader5 EXT_shader_implicit_conversions explicit_types"
    else:
        gate = "explicit_types" if old is types.UINT and new is types.INT64 else ""
    if not language.has(gate) or (old.base, new.base, old.bit_size) == ("uint", "int", new.bit_size):
        return -1
    if new is types.INT or (old.base == "float" and (new is types.FLOAT or old is types.FLOAT)):
        return _PROMOTION
    return _TO_DOUBLE if new.bit_size == 64 and (new is types.DOUBLE or old.base != new.base) else _CONVERSION


def convert(p: Parser, value: ir.Rvalue, type: Type) -> ir.Rvalue:
    return value if value.type is type else expression(p, value.loc, type, "convert", [value])


def coerce(p: Parser, value: ir.Rvalue, type: Type, what: str, loc: Token | None = None) -> ir.Rvalue:
    """Converts implicitly. `what` has to have the type."""
    if conversion_cost(p.language, value.type, type) < 0:
        is_castable = scalar_of(type).base and scalar_of(value.type).base and type.count <= value.type.count
        hint = f"; convert it with {type}(...)" if is_castable else ""
        raise p.error(loc or value.loc, f"{what} must be {type_name(type)}, not {type_name(value.type)}{hint}")
    return convert(p, value, type)


def unify_scalars(p: Parser, left: ir.Rvalue, right: ir.Rvalue) -> tuple[ir.Rvalue, ir.Rvalue]:
    """Gives two operands the same kind of component, if one converts to the other's."""
    a, b = scalar_of(left.type), scalar_of(right.type)
    if a is not b:
        if conversion_cost(p.language, b, a) > 0:
            return left, convert(p, right, with_scalar(right.type, a))
        if conversion_cost(p.language, a, b) > 0:
            return convert(p, left, with_scalar(left.type, b)), right
    return left, right


def integer(p: Parser, value: ir.Rvalue, what: str, least: int = 0) -> int:
    if value.constant is None or not value.type.is_integer or value.type.count:
        raise p.error(value.loc, f"{what} must be a constant integer expression")
    result = int(value.constant.number)
    if not least <= result < 1 << 31:
        raise p.error(value.loc, f"{what} must be {f'at least {least}' if result < least else 'smaller'}, not {result}")
    return result


def default_of(p: Parser, value: ir.Rvalue, depth: int = 0) -> ir.Rvalue:
    """What a specialization constant expression is when nothing is specialised."""
    if depth > 2 * limits.NESTING:  # a step for each operation, and one for each name
        raise p.error(value.loc, f"specialization constants form a chain longer than the limit of {limits.NESTING}")
    depth += 1
    if isinstance(value, ir.Expression):
        return expression(
            p, value.loc, value.type, value.op, [default_of(p, source, depth) for source in value.sources]
        )
    if isinstance(value, ir.Swizzle):
        return swizzle(p, value.loc, default_of(p, value.base, depth), value.picks)
    if isinstance(value, (ir.RecordRef, ir.ArrayRef)):
        index = value.member if isinstance(value, ir.RecordRef) else integer(p, value.index, "the index")
        return child(p, value.loc, default_of(p, value.base, depth), index)
    if isinstance(value, ir.VarRef) and value.variable.initializer is not None:
        if value.variable not in p.spec_defaults:
            p.spec_defaults[value.variable] = default_of(p, value.variable.initializer, depth)
        return p.spec_defaults[value.variable]
    return value


def spec_length(p: Parser, size: ir.Rvalue) -> int:
    """Its place in `Unit.spec_lengths`. Sizes that are computed alike share one, so that their arrays have one type."""
    lengths = p.unit.spec_lengths
    for place in range(len(p.spec_lengths), len(lengths)):  # from the stage's earlier sources
        p.spec_lengths[_formula(p, lengths[place])] = place
    place = p.spec_lengths.setdefault(_formula(p, size), len(lengths))
    if place == len(lengths):
        lengths.append(p.spec_constant(size))
    return place


def _formula(p: Parser, node: ir.Node) -> int:
    """A number that is the same for specialization constants that are computed alike, whatever their names."""
    node = node.variable if isinstance(node, ir.VarRef) and node.constant is None else node
    if node not in p.formulas:
        key: object = node
        if isinstance(node, ir.Rvalue) and node.constant is not None:
            key = node.constant
        elif isinstance(node, ir.Variable) and node.initializer is not None:
            key = _formula(p, node.initializer)
            if "constant_id" not in node.qualifiers:
                p.formulas[node] = key
                return key
            key = (node.number("constant_id"), key)
        elif isinstance(node, (ir.Expression, ir.Swizzle)):
            step: object = node.op if isinstance(node, ir.Expression) else node.picks
            key = (step, node.type, *[_formula(p, operand) for operand in node.operands()])
        p.formulas[node] = p.formulas.setdefault(key, len(p.formulas))
    return p.formulas[node]

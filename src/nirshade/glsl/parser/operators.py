"""The typing rules of the operators, assignment included."""

from __future__ import annotations

from nirshade.glsl import ir
from nirshade.glsl.log import Rejected, note
from nirshade.glsl.parser.state import Parser
from nirshade.glsl.parser.values import coerce, expression, is_highp, number, unify_scalars
from nirshade.glsl.tokens import Token
from nirshade.glsl.typenames import SCALAR_GATES, is_numeric, is_unsized, parts_of, scalar_of, type_name
from nirshade.hints import Final
from nirshade.nir import types
from nirshade.nir.types import ArrayType, CooperativeMatrixType, MatrixType, ReferenceType, Type

INTEGERS: Final = "130 es300"
WHOLE_ARRAYS: Final = "120 es300"
_READ_ONLY: Final = {
    "uniform": "a uniform",
    "shader_in": "an input",
    "const_in": "const",
    "spec_constant": "const",
    "shader_record": "a shader record",
}
_WRITTEN_BY: Final = {"ray_hit_attrib": "rint", "task_payload": "task"}
_UNCHANGING: Final = ("auto", "temporary", "uniform", "shader_in", *ir.PARAMETER_MODES)
_SPECULATED_DEPTH: Final = 4


def _mismatch(p: Parser, token: Token, *operands: ir.Rvalue) -> Rejected:
    given = " and ".join([type_name(operand.type) for operand in operands])
    return p.error(token, f"operator '{token.text}' cannot take {given}")


def _check_arithmetic(p: Parser, token: Token, scalar: Type) -> None:
    if 1 < scalar.bit_size < 32:
        p.require(token, SCALAR_GATES[scalar.base, scalar.bit_size][0], f"arithmetic on {scalar}")


def unary(p: Parser, token: Token, value: ir.Rvalue) -> ir.Rvalue:
    op, type = token.text, value.type
    scalar = type.element if isinstance(type, CooperativeMatrixType) else scalar_of(type)
    if op == "~":
        p.require(token, INTEGERS, "operator '~'")
    if not (type is types.BOOL if op == "!" else type.is_integer if op == "~" else scalar.bit_size > 1):
        raise _mismatch(p, token, value)
    if value.constant is None:
        _check_arithmetic(p, token, scalar)
    return expression(p, token, type, "convert" if op == "+" else op, [value])


def binary(p: Parser, token: Token, op: str, left: ir.Rvalue, right: ir.Rvalue) -> ir.Rvalue:
    if not left.type.components or not right.type.components:
        special = _special_arithmetic(p, token, op, left, right)
        if special is not None:
            return special
    a, b = (left, right) if left.type is right.type or op in ("<<", ">>") else unify_scalars(p, left, right)
    type: Type | None = None
    if op in ("+", "-", "*", "/"):
        type = _arithmetic_type(op, a.type, b.type)
    elif op in ("<", ">", "<=", ">="):
        type = types.BOOL if a.type is b.type and a.type.components == 1 and a.type.bit_size > 1 else None
        if op in (">", "<="):
            op, a, b = "<" if op == ">" else ">=", b, a
    elif op in ("==", "!="):
        if a.type is b.type and is_numeric(a.type):
            check_whole(p, a)
            if a.type.depth and any([types.has_spec_length(part) for part in parts_of(a.type)]):
                raise p.error(token, "arrays whose size is a specialization constant cannot be compared whole")
            type, op = types.BOOL, "all_equal" if op == "==" else "any_nequal"
    elif op in ("&&", "||", "^^"):
        type = types.BOOL if a.type is types.BOOL and b.type is types.BOOL else None
    else:
        p.require(token, INTEGERS, f"operator '{token.text}'")
        if a.type.is_integer and b.type.is_integer:
            fits = b.type.components in (1, a.type.components)
            type = _arithmetic_type(op, a.type, b.type) if op not in ("<<", ">>") else a.type if fits else None
    if type is None:
        raise _mismatch(p, token, left, right)
    _check_arithmetic(p, token, a.type)
    return expression(p, token, type, op, [a, b])


def _special_arithmetic(p: Parser, token: Token, op: str, left: ir.Rvalue, right: ir.Rvalue) -> ir.Rvalue | None:
    for operand in (left, right):
        if isinstance(operand.type, ReferenceType):
            from nirshade.glsl.parser import references  # here, as most shaders start faster without it

            return references.arithmetic(p, token, op, left, right)
        if isinstance(operand.type, CooperativeMatrixType):
            from nirshade.glsl.parser import cooperative

            return cooperative.arithmetic(p, token, op, left, right)
    return None


def _arithmetic_type(op: str, a: Type, b: Type) -> Type | None:
    scalar = scalar_of(a)
    if scalar.bit_size < 8 or (a is not b and scalar is not scalar_of(b)):
        return None
    if a is scalar or b is scalar:
        return b if a is scalar else a
    if op == "*" and isinstance(a, MatrixType):
        if a.count != (b.column if isinstance(b, MatrixType) else b).components:
            return None
        return types.matrix(a.column, b.count) if isinstance(b, MatrixType) else a.column
    if op == "*" and isinstance(b, MatrixType):
        return a.resized(b.count) if a is b.column else None
    return a if a is b else None


def check_whole(p: Parser, value: ir.Rvalue) -> None:
    """For an array or struct that is copied or compared."""
    if is_unsized(value.type):
        raise p.error(value.loc, "an array that has no size can only be indexed")
    is_limited = value.type.depth and not p.language.has(WHOLE_ARRAYS)
    if is_limited and any([isinstance(part, ArrayType) for part in parts_of(value.type)]):
        p.require(value.loc, WHOLE_ARRAYS, "using a whole array")


def _is_harmless(value: ir.Rvalue) -> bool:
    """Whether it is cheap, and may be evaluated where the shader would not have."""
    if value.constness:
        return not isinstance(value, ir.ArrayRef) or value.index.constant is not None
    if isinstance(value, ir.VarRef):
        return value.variable.mode in _UNCHANGING
    if isinstance(value, ir.Expression) and value.op in ("/", "%", "deref"):
        return False
    is_plain = isinstance(value, (ir.Expression, ir.Swizzle, ir.RecordRef)) and value.depth <= _SPECULATED_DEPTH
    return is_plain and all([_is_harmless(operand) for operand in value.operands()])


def logical(p: Parser, token: Token, left: ir.Rvalue, right: ir.Rvalue, effects: list[ir.Node]) -> ir.Rvalue:
    """`&&` or `||`. `effects` are the statements that the right side needs."""
    if left.type is not types.BOOL or right.type is not types.BOOL or (not effects and _is_harmless(right)):
        return binary(p, token, token.text, left, right)
    known = number(p, token, types.BOOL, token.text == "||")
    if token.text == "&&":
        return _branch(p, token, left, right, effects, known, [])
    return _branch(p, token, left, known, [], right, effects)


def conditional(
    p: Parser,
    token: Token,
    test: ir.Rvalue,
    a: ir.Rvalue,
    before_a: list[ir.Node],
    b: ir.Rvalue,
    before_b: list[ir.Node],
) -> ir.Rvalue:
    if test.type is not types.BOOL:
        raise p.error(test.loc, f"the condition of '?:' must be bool, not {type_name(test.type)}")
    mark = len(p.body)
    a, b = unify_scalars(p, a, b)
    if len(p.body) > mark:  # a conversion went into a temporary, which belongs in its branch
        (before_a if isinstance(a, ir.VarRef) and a.variable is p.body[-1] else before_b).append(p.body.pop())
    if a.type is not b.type or a.type.is_opaque or a.type is types.STRING:
        raise p.error(token, f"the results of '?:' cannot be {type_name(a.type)} and {type_name(b.type)}")
    check_whole(p, a)
    if test.constant is not None and a.constant is not None and b.constant is not None:
        return ir.Constant(token, a.constant if test.constant.bits else b.constant, is_highp(a) or is_highp(b))
    is_selectable = a.type.components and not before_a and not before_b and _is_harmless(a) and _is_harmless(b)
    if is_selectable:
        return expression(p, token, a.type, "csel", [test, a, b])
    return _branch(p, token, test, a, before_a, b, before_b)


def _branch(
    p: Parser,
    token: Token,
    test: ir.Rvalue,
    a: ir.Rvalue,
    before_a: list[ir.Node],
    b: ir.Rvalue,
    before_b: list[ir.Node],
) -> ir.Rvalue:
    result = ir.Rvalue(token, types.VOID)
    if a.type is not types.VOID:
        result = p.temporary(token, a.type, "conditional_tmp")
        result.constness = min(test.constness, a.constness, b.constness, ir.DERIVED)
        before_a.append(store(p, token, result, a))
        before_b.append(store(p, token, result, b))
    p.body.append(ir.If(token, test, before_a, before_b))
    return result


def store(p: Parser, loc: Token, target: ir.Rvalue, value: ir.Rvalue) -> ir.Assign:
    """Without checks. A swizzle on the left becomes the mask."""
    if not isinstance(target, ir.Swizzle):
        return ir.Assign(loc, tuple(range(target.type.components)), target, value)
    mask, order = target.as_target()
    return ir.Assign(loc, mask, target.base, ir.Swizzle(loc, value, order) if order else value)


def check_writable(p: Parser, target: ir.Rvalue, loc: Token | None = None) -> None:
    loc, part, outermost_index = loc or target.loc, target, None
    while isinstance(part, ir.Selection):
        if isinstance(part, ir.Swizzle) and len(set(part.picks)) < len(part.picks):
            raise p.error(part.loc, "a swizzle that repeats a component cannot be written")
        if isinstance(part, ir.RecordRef) and "readonly" in part.field.qualifiers:
            raise p.error(loc, f"'{part.field.name}' is readonly, so it cannot be written")
        outermost_index = part.index if isinstance(part, ir.ArrayRef) else None
        part = part.base
    if ir.followed(part) is not None:
        return
    if not isinstance(part, ir.VarRef) or part.variable.mode == "temporary":
        raise p.error(loc, f"{'a constant' if part.constant else 'this'} cannot be written; expected a variable")
    variable = part.variable
    reason = "const" if "const" in variable.qualifiers else _READ_ONLY.get(variable.mode)
    if _WRITTEN_BY.get(variable.mode, p.unit.stage) != p.unit.stage:
        reason = "an input"
    if reason or target.type.is_opaque:
        notes = [] if variable.name.startswith("gl_") else [note(variable.loc, "it is declared here")]
        raise p.error(loc, f"'{variable.label}' is {reason or 'opaque'}, so it cannot be written", *notes)
    if variable.type.is_opaque:  # a parameter, which stands for the caller's uniform and is no copy of it
        raise p.error(loc, f"'{variable.label}' holds a sampler or image, so copy the member to change it")
    is_own = isinstance(outermost_index, ir.VarRef) and outermost_index.variable.name == "gl_InvocationID"
    if p.unit.stage == "tesc" and variable.mode == "shader_out" and "patch" not in variable.qualifiers and not is_own:
        raise p.error(loc, "an output for each vertex can only be written at the index gl_InvocationID")
    variable.is_written = True


def assign(p: Parser, token: Token, target: ir.Rvalue, value: ir.Rvalue, is_needed: bool) -> ir.Rvalue:
    """The target has been checked."""
    if token.text != "=":
        value = binary(p, token, token.text[:-1], target, value)
    check_whole(p, target)
    value = coerce(p, value, target.type, "the assigned value", token)
    result = p.snapshot(value) if is_needed else value
    p.body.append(store(p, token, target, result))
    return result


def increment(p: Parser, token: Token, target: ir.Rvalue, is_postfix: bool, is_needed: bool) -> ir.Rvalue:
    scalar = scalar_of(target.type)
    if scalar.bit_size < 8:
        raise _mismatch(p, token, target)
    check_writable(p, target)
    old = p.snapshot(target) if is_postfix and is_needed else target
    new = binary(p, token, token.text[0], old, number(p, token, scalar, 1))
    if is_needed and not is_postfix:
        new = p.snapshot(new)
    p.body.append(store(p, token, target, new))
    return old if is_postfix else new

"""The grammar of expressions, and of the types that they name."""

from __future__ import annotations

from nirshade.glsl import ir
from nirshade.glsl.builtins.variables import STRUCTS
from nirshade.glsl.literals import PRECEDENCE, integer_value, string_value
from nirshade.glsl.log import Rejected, note, suggestion
from nirshade.glsl.parser import operators, predeclared, selections
from nirshade.glsl.parser.calls import call
from nirshade.glsl.parser.constructors import construct
from nirshade.glsl.parser.keywords import KEYWORDS, is_reserved
from nirshade.glsl.parser.state import Parser
from nirshade.glsl.parser.values import child, default_of, integer, is_highp, number, spec_length
from nirshade.glsl.tokens import NAME, NUMBER, STRING, Token
from nirshade.glsl.typenames import DOUBLES, SCALAR_GATES, TYPE_NAMES, VULKAN, is_unsized, named_type
from nirshade.hints import Final
from nirshade.nir import types
from nirshade.nir.types import ArrayType, Type

ARRAYS_OF_ARRAYS: Final = "430 es310 ARB_arrays_of_arrays"
_ASSIGNMENTS: Final = frozenset("= += -= *= /= %= <<= >>= &= |= ^=".split())
_PREFIXES: Final = frozenset("+ - ! ~ ++ --".split())
_POSTFIXES: Final = frozenset("[ . ++ --".split())
_INTEGER_SUFFIXES: Final = {
    sign + width: types.vector("uint" if sign else "int", size)
    for sign in ("", "u")
    for width, size in (("", 32), ("l", 64), ("s", 16))
}
_FLOAT_SUFFIXES: Final = {
    "": (types.FLOAT, ""),
    "f": (types.FLOAT, "120 es300"),
    "lf": (types.DOUBLE, DOUBLES),
    "hf": (types.HALF, "float16_types"),
}


def parse_expression(p: Parser, is_needed: bool = True) -> ir.Rvalue:
    """With commas."""
    p.effect_start = -1 if is_needed else p.position
    value = parse_assignment(p)
    while p.accept(","):
        p.effect_start = -1 if is_needed else p.position
        was_constant, value = value.constant is not None, parse_assignment(p)
        stays = was_constant and value.constant is not None and not p.language.has("120 es300")
        if is_needed and not stays and value.type is not types.VOID and not value.type.is_opaque:
            if is_unsized(value.type):
                operators.check_whole(p, value)
            value = p.snapshot(value)
    return value


def _is_needed(p: Parser, start: int, effect_start: int) -> bool:
    return start != effect_start or p.token.text not in (";", ")", ",")


def parse_assignment(p: Parser) -> ir.Rvalue:
    p.nest()
    start, effect_start = p.position, p.effect_start
    value = _binary(p, 1)
    token = p.token
    if token.text == "?":
        p.advance()
        outer = p.swap_body([])
        first = parse_expression(p)
        p.expect(":")
        before_first = p.swap_body([])
        second = parse_assignment(p)
        value = operators.conditional(p, token, value, first, before_first, second, p.swap_body(outer))
    elif token.text in _ASSIGNMENTS:
        operators.check_writable(p, value, p.tokens[start])
        p.advance()
        mark = len(p.body)
        right = parse_assignment(p)
        value = operators.assign(p, token, p.as_of(mark, value, True), right, _is_needed(p, start, effect_start))
    p.nesting -= 1
    return value


def _binary(p: Parser, least: int) -> ir.Rvalue:
    left = _unary(p)
    while PRECEDENCE.get(p.token.text, 0) >= least:
        token = p.advance()
        tighter = PRECEDENCE[token.text] + 1
        p.nest()
        if token.text == "&&" or token.text == "||":
            outer = p.swap_body([])
            right = _binary(p, tighter)
            left = operators.logical(p, token, left, right, p.swap_body(outer))
        else:
            mark = len(p.body)
            right = _binary(p, tighter)
            left = operators.binary(p, token, token.text, p.as_of(mark, left), right)
        p.nesting -= 1
    return left


def _unary(p: Parser) -> ir.Rvalue:
    start, effect_start = p.position, p.effect_start
    if p.token.text in _PREFIXES:
        token = p.advance()
        p.nest()
        value = _unary(p)
        p.nesting -= 1
        if len(token.text) == 1:
            return operators.unary(p, token, value)
        return operators.increment(p, token, value, False, _is_needed(p, start, effect_start))
    value = _primary(p)
    while p.token.text in _POSTFIXES:
        token = p.advance()
        if token.text == "[":
            mark = len(p.body)
            at = parse_expression(p)
            p.expect("]")
            value = selections.index(p, token, p.as_of(mark, value, True), at)
        elif token.text != ".":
            value = operators.increment(p, token, value, True, _is_needed(p, start, effect_start))
        elif p.token.kind != NAME:
            raise p.unexpected("a member's name")
        elif p.token.text == "length" and p.peek().text == "(":
            value = selections.length(p, value, p.advance())
            p.advance()
            p.expect(")")
        else:
            value = selections.member(p, value, p.advance())
    is_vertex = value.type.components == 0 and types.without_arrays(value.type) is predeclared.PER_VERTEX
    if is_vertex and (p.token.text != ")" or p.peek().text not in (".", "[")):
        raise p.error(
            p.tokens[start], "a built-in block is only supported member by member, as in gl_in[0].gl_Position"
        )
    return value


def _primary(p: Parser) -> ir.Rvalue:
    token = p.token
    if token.kind == NAME:
        return _named(p, token)
    if token.kind == NUMBER:
        return _number(p, p.advance())
    if token.kind == STRING:
        p.require(token, "EXT_debug_printf", "a string")
        return ir.String(token, string_value(p.advance().text))
    if not p.accept("("):
        raise p.unexpected("an expression")
    value = parse_expression(p)
    p.expect(")")
    return value


def _named(p: Parser, token: Token) -> ir.Rvalue:
    text = token.text
    symbol, is_call = p.symbols.get(text), p.tokens[p.position + 1].text == "("
    if symbol is not None and symbol.variable is not None and not (is_call and p.language.version == 110):
        if is_call:
            raise p.error(token, f"'{text}' is a variable, not a function", note(symbol.loc, "it is declared here"))
        p.advance()
        variable = symbol.variable
        variable.is_used = True
        value = ir.VarRef(token, variable)
        if value.constant is not None and value.type.components:
            return ir.Constant(token, value.constant, is_highp(value))
        return value if symbol.member < 0 else child(p, token, value, symbol.member)
    if text == "true" or text == "false":
        return number(p, p.advance(), types.BOOL, text == "true")
    if at_type(p) and not (is_call and text.startswith("texture")):  # texture2D is a function in OpenGL
        type = parse_dimensions(p, parse_type_name(p))
        if p.token.text != "(":
            raise p.error(token, f"expected an expression, but '{text}' is a type")
        arguments, marks = _arguments(p)
        for i in range(len(arguments) - 2, -1, -1):
            arguments[i] = p.as_of(marks[i], arguments[i])
        return construct(p, token, type, arguments)
    if text in KEYWORDS and text != "nonuniformEXT" and is_reserved(text, p.language):
        raise p.unexpected("an expression")
    p.advance()
    if is_call:
        arguments, marks = _arguments(p)
        return call(p, token, arguments, marks)
    builtin = predeclared.reference(p, token) if text.startswith("gl_") else None
    if builtin is None:
        raise undeclared(p, token, [*p.symbols, *predeclared.names(p)])
    return builtin


def undeclared(p: Parser, token: Token, known: list[str], what: str = "declared") -> Rejected:
    text = token.text
    if text in p.suspects:
        return Rejected()
    p.suspects.add(text)
    if text in KEYWORDS and not p.language.has(KEYWORDS[text][0]):
        return p.unavailable(token)
    if text in TYPE_NAMES and text not in p.symbols and not p.language.has(named_type(text)[1]):
        return p.error(token, f"type '{text}' {p.language.lack(named_type(text)[1])}")
    if text in p.functions and what == "declared":
        return p.error(token, f"'{text}' is a function, so it needs its arguments")
    return p.error(token, f"'{text}' is not {what}{suggestion(text, known)}")


def _arguments(p: Parser) -> tuple[list[ir.Rvalue], list[int]]:
    """Also gives the length of the body after each."""
    p.advance()
    arguments: list[ir.Rvalue] = []
    marks: list[int] = []
    if p.token.text == "void" and p.peek().text == ")":
        p.advance()
    while p.token.text != ")" and (not arguments or p.token.text == ","):
        if arguments:
            p.advance()
        arguments.append(parse_assignment(p))
        marks.append(len(p.body))
    if not p.accept(")"):
        raise p.unexpected("',' or ')'")
    return arguments, marks


def _number(p: Parser, token: Token) -> ir.Rvalue:
    text = token.text.lower()
    if text.isdecimal() and len(text) < 10 and (text[0] != "0" or text == "0"):  # most are this plain
        return ir.Constant(token, p.unit.constants.scalar(types.INT, int(text)))
    if text.startswith("0x") or ("." not in text and "e" not in text):
        digits = text.rstrip("uls")
        type, value = _INTEGER_SUFFIXES.get(text[len(digits) :]), integer_value(digits[:100])
        if type is not None and value is not None:
            if type is not types.INT:
                p.require(token, SCALAR_GATES[type.base, type.bit_size][0], f"a {type} literal")
            if value >> type.bit_size:
                report = p.log.error if p.language.has("130 es300") else p.log.warn
                report(token, f"{token.text} does not fit in {type.bit_size} bits")
            return number(p, token, type, value)
        if not text.endswith("f") or not text[:-1].rstrip("lh").isdigit() or p.language.is_es or p.language.is_opengl:
            raise p.error(token, f"'{token.text}' is not a valid number")
    digits = text.rstrip("lhf")
    try:
        float_type, gate = _FLOAT_SUFFIXES[text[len(digits) :]]
        real = float(digits.replace("_", "?"))
    except (KeyError, ValueError):
        raise p.error(token, f"'{token.text}' is not a valid number") from None
    p.require(token, gate, "this suffix")
    return number(p, token, float_type, real)


def at_type(p: Parser) -> bool:
    symbol, text = p.symbols.get(p.token.text), p.token.text
    if symbol is not None:
        return symbol.type is not None
    if text in ("coopmat", "spirv_type"):
        return bool(p.at_keyword())
    if text in STRUCTS:
        return p.language.has("compatibility") or text == "gl_DepthRangeParameters"
    if text not in TYPE_NAMES or text in p.functions:
        return False
    gate = named_type(text)[1]
    return p.language.has(gate) or (VULKAN not in gate and is_reserved(text, p.language))


def parse_type_name(p: Parser) -> Type:
    token = p.token
    if not at_type(p):
        if token.kind != NAME or p.at_keyword():
            raise p.unexpected("a type")
        structs = [name for name, symbol in p.symbols.items() if symbol.type is not None]
        usable = [name for name in TYPE_NAMES if p.language.has(named_type(name)[1])]
        raise undeclared(p, token, structs + usable, "a type")
    if token.text == "spirv_type" and p.at_keyword():
        from nirshade.glsl.parser.spirv_intrinsics import parse_type  # here, since few shaders need it

        return parse_type(p)
    if token.text == "coopmat" and p.at_keyword():
        return _cooperative_matrix(p, p.advance())
    p.advance()
    symbol = p.symbols.get(token.text)
    if symbol is not None and symbol.type is not None:
        return symbol.type
    if token.text in STRUCTS:
        return predeclared.parse_type(token.text)
    type, gate = named_type(token.text)
    if gate:
        p.require(token, gate, f"type '{token.text}'")
    return type


def _cooperative_matrix(p: Parser, keyword: Token) -> Type:
    p.use_vulkan_memory_model(keyword)
    p.expect("<")
    p.nest()
    element, shape = parse_type_name(p), []
    for what, least in (("the scope", 0), ("the number of rows", 1), ("the number of columns", 1), ("the use", 0)):
        p.expect(",")
        shape.append(_extent(p, _binary(p, PRECEDENCE[">"] + 1), what, least))
    p.nesting -= 1
    p.expect(">")
    if shape[3][0] > 2:
        raise p.error(keyword, "the use must be gl_MatrixUseA, gl_MatrixUseB or gl_MatrixUseAccumulator")
    return types.cooperative_matrix(element, tuple(shape))


def parse_dimensions(p: Parser, element: Type) -> Type:
    """Any `[size]` that follow, the first being the outermost."""
    if p.token.text != "[":
        return element
    start = p.token
    sizes: list[tuple[int, int]] = []
    while p.accept("["):
        sizes.append((0, -1) if p.token.text == "]" else _extent(p, parse_assignment(p), "an array's size", 1))
        p.expect("]")
    if len(sizes) > 1 or isinstance(element, ArrayType):
        p.require(start, ARRAYS_OF_ARRAYS, "an array of arrays")
    if element is types.VOID:
        raise p.error(start, "an array cannot hold void")
    for count, spec in reversed(sizes):
        element = types.array(element, count, 0, spec)
    return element


def _extent(p: Parser, size: ir.Rvalue, what: str, least: int) -> tuple[int, int]:
    """A number that is part of a type, and its place in `spec_lengths` or -1."""
    if size.constness != ir.SPECIALIZED:
        return integer(p, size, what, least), -1
    default = default_of(p, size)
    is_derived = not (isinstance(size, ir.VarRef) and "constant_id" in size.variable.qualifiers)
    if is_derived and default.constant is not None and default.type.is_integer and not default.type.count:
        # The defaults need make no sense together, if the application always gives other values.
        default = default if least <= default.constant.number < 1 << 31 else number(p, size.loc, types.INT, least)
    return integer(p, default, what, least), spec_length(p, size)

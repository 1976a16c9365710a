"""The grammar of statements and of a whole source, and how the parser finds its feet after an error."""

from __future__ import annotations

from nirshade import limits
from nirshade.errors import InvalidIRError
from nirshade.glsl import ir
from nirshade.glsl.log import Rejected, note
from nirshade.glsl.parser import qualifiers
from nirshade.glsl.parser.calls import call
from nirshade.glsl.parser.declarations import parse_declaration
from nirshade.glsl.parser.expressions import at_type, parse_assignment, parse_expression
from nirshade.glsl.parser.keywords import PACK420
from nirshade.glsl.parser.operators import store
from nirshade.glsl.parser.specifiers import parse_specifier, set_default_precisions
from nirshade.glsl.parser.state import Parser, Symbol
from nirshade.glsl.parser.values import coerce, conversion_cost, convert, expression, integer, number
from nirshade.glsl.parser.variables import declare_variable
from nirshade.glsl.tokens import END, NAME, Token
from nirshade.glsl.typenames import type_name
from nirshade.hints import Final
from nirshade.nir import types
from nirshade.nir.types import Type

# SPIR-V's selection and loop controls. Those from 8 up take a number.
_SELECTION_HINTS: Final = {"flatten": 1, "dont_flatten": 2, "branch": 2}
_LOOP_HINTS: Final = {
    "unroll": 1,
    "dont_unroll": 2,
    "loop": 2,
    "dependency_infinite": 4,
    "dependency_length": 8,
    "min_iterations": 16,
    "max_iterations": 32,
    "iteration_multiple": 64,
    "peel_count": 128,
    "partial_count": 256,
}
_CONTRADICTIONS: Final = (1 | 2, 4 | 8, 2 | 128, 2 | 256)
_STOPS: Final = {"discard": "discard", "terminateInvocation": "terminate", "demote": "demote"}


def parse_unit(p: Parser) -> None:
    set_default_precisions(p)
    while p.token.kind != END:
        _guarded(p)


def _apply_directives(p: Parser) -> None:
    while p.directives and p.directives[-1][0] <= p.position:
        tokens = p.directives.pop()[1]
        words = [token.text for token in tokens]
        if words[0] == "extension":
            p.language.set_behavior(p.language.extensions() if words[1] == "all" else [words[1][3:]], words[3])
            p.builtins.clear()
            if words[1] in ("GL_EXT_ray_tracing", "GL_EXT_mesh_shader") and words[3] != "disable":
                p.require_spirv(tokens[1], (1, 4), words[1])
        elif words[1:] == ["use_vulkan_memory_model"]:
            p.use_vulkan_memory_model(tokens[1])
        elif words[1:2] in (["optimize"], ["debug"]) and not p.is_global:
            p.error(tokens[1], f"#pragma {words[1]} must be outside any function")
        elif words[1:] == ["STDGL", "invariant", "(", "all", ")"] and p.language.has("120 es"):
            if p.unit.stage == "frag" and p.language.has("es300"):
                p.error(tokens[1], "a fragment shader cannot make all its outputs invariant")
            p.is_all_invariant = True


def _guarded(p: Parser) -> None:
    """One statement, or one global declaration. After an error in it, parsing resumes at the next."""
    _apply_directives(p)
    start, body, scopes, constructs, nesting = p.position, p.body, len(p.scopes), len(p.constructs), p.nesting
    try:
        try:
            _global(p) if scopes == 1 else _statement(p)
        except InvalidIRError as error:  # one of NIR's limits
            raise p.error(p.tokens[start], str(error)) from None
    except Rejected:
        while len(p.scopes) > scopes:
            p.pop_scope()
        del p.constructs[constructs:]
        p.body, p.nesting = body, nesting
        failed = p.position
        p.seek(start)
        is_declaration = scopes == 1 or _at_declaration(p)
        _skip_statement(p, failed)
        if is_declaration:
            _suspect_declared(p, start)


def _skip_statement(p: Parser, failed: int) -> None:
    start = p.position
    while p.token.kind != END and not (p.token.text == "}" and p.position > start):
        text, previous = p.token.text, p.tokens[p.position - 1].text
        is_header = text == "(" and previous == "for"
        p.seek(p.after_group(p.position) if text == "{" or is_header else p.position + 1)
        is_body = text == "{" and previous in (")", "else", ";", "{", "}")
        if (text in (";", "}") or is_body) and p.position >= failed and p.token.text != "else":
            break


def _suspect_declared(p: Parser, start: int) -> None:
    for token, after in zip(p.tokens[start : p.position], p.tokens[start + 1 : p.position + 1], strict=True):
        is_declared = after.text in ("=", ";", ",", "[", "{") or (after.text == "(" and p.is_global)
        if token.kind == NAME and token.text not in p.symbols and is_declared:
            p.suspects.add(token.text)


def _global(p: Parser) -> None:
    if p.token.text == ";":
        p.advance()
        return
    signature = parse_declaration(p)
    if signature is None:
        return
    signature.body = []
    outer, p.signature, p.returns, errors = p.swap_body(signature.body), signature, 0, len(p.log.errors)
    p.push_scope()
    for param in signature.params:
        if param.name:
            p.declare(param.loc, Symbol(param.loc, param))
    _compound(p, p.language.version == 100)
    p.pop_scope()
    p.body, p.signature = outer, None
    if signature.result is not types.VOID and not p.returns and len(p.log.errors) == errors:
        p.error(signature.loc, f"'{signature.name}' has no return statement, but its result is {signature.result}")


def _compound(p: Parser, has_scope: bool) -> None:
    opening = p.expect("{")
    if has_scope:
        p.push_scope()
    while not p.accept("}"):
        if p.token.kind == END:
            raise p.log.fatal(p.token, "expected '}' before the end of the file", note(opening, "to match this '{'"))
        _guarded(p)
    if has_scope:
        p.pop_scope()


def _at_declaration(p: Parser) -> bool:
    token, after = p.token, p.peek()
    if token.kind != NAME:
        return False
    keyword = p.at_keyword()
    if keyword == "coopmat":
        return p.tokens[_after_parameters(p)].text != "("
    if keyword:
        return keyword in ("struct", "precision", "spirv_type") or (
            keyword in qualifiers.WORDS and (after.text != "(" or keyword != "nonuniformEXT")
        )
    if after.kind == NAME:  # a misspelt type, if it is not a type
        symbol = p.symbols.get(token.text)
        return symbol is None or symbol.variable is None or after.line == token.line
    if not at_type(p):
        return False
    position = p.position + 1
    while p.tokens[position].text == "[":
        position = p.after_group(position)
    return p.tokens[position].text != "("


def _after_parameters(p: Parser) -> int:
    """The place after the `<...>` that follows the current token."""
    position = p.position + 1
    while p.tokens[position].text not in (">", ""):
        position = p.after_group(position) if p.tokens[position].text == "(" else position + 1
    return min(position + 1, len(p.tokens) - 1)


def _statement(p: Parser) -> None:
    hints = _attributes(p) if p.token.text == "[" else {}
    token, keyword = p.token, p.at_keyword()
    if keyword in ("if", "switch", "for", "while", "do"):
        p.advance()
        p.constructs.append(keyword if keyword in ("if", "switch") else "loop")
        node = _if(p, token) if keyword == "if" else _switch(p, token) if keyword == "switch" else _loop(p, token)
        p.constructs.pop()
        node.hints = _hints(p, hints, _LOOP_HINTS if isinstance(node, ir.Loop) else _SELECTION_HINTS)
        p.body.append(node)
    elif token.text == "{":
        _compound(p, True)
    elif keyword in ("break", "continue", "return") or keyword in _STOPS:
        _jump(p, p.advance())
        p.expect(";")
    elif keyword in ("ignoreIntersectionEXT", "terminateRayEXT"):
        call(p, p.advance(), [], [])
        p.expect(";")
    elif keyword in ("case", "default", "else"):
        raise p.error(
            token, "this 'else' has no 'if'" if keyword == "else" else f"'{keyword}' must be directly in a switch"
        )
    else:
        _simple(p)


def _simple(p: Parser) -> None:
    if _at_declaration(p):
        parse_declaration(p)
    elif not p.accept(";"):
        parse_expression(p, False)
        p.expect(";")


def _attributes(p: Parser) -> dict[Token, int]:
    found: dict[Token, int] = {}
    while p.token.text == "[" and p.peek().text == "[":
        p.require(p.advance(), "EXT_control_flow_attributes", "an attribute")
        while p.token.text != "]":
            p.advance()
            name = p.advance()
            found[name] = 0
            if p.accept("("):
                found[name] = integer(p, parse_assignment(p), f"the argument of '{name.text}'")
                p.expect(")")
            if p.token.text != ",":
                break
        p.expect("]")
        p.expect("]")
    return found


def _hints(p: Parser, given: dict[Token, int], known: dict[str, int]) -> tuple[int, ...]:
    chosen: dict[int, int] = {}
    for token, value in given.items():
        bit = known.get(token.text, 0)
        if not bit or (bit > 8 and p.unit.spirv_version < (1, 4)) or (bit > 2 and p.unit.spirv_version < (1, 1)):
            p.log.warn(token, f"attribute '{token.text}' does not apply here, and is ignored")
        elif any([bit | other in _CONTRADICTIONS for other in chosen]):
            p.error(token, f"attribute '{token.text}' contradicts an earlier one")
        elif not value and token.text in ("dependency_length", "iteration_multiple"):
            p.error(token, f"attribute '{token.text}' needs a number that is at least 1")
        else:
            chosen[bit] = value
    return (sum(chosen), *[chosen[bit] for bit in sorted(chosen) if bit >= 8]) if chosen else ()


def _nested(p: Parser, has_scope: bool = True) -> list[ir.Node]:
    """A statement that another controls."""
    outer = p.swap_body([])
    if has_scope:
        p.push_scope()
    _compound(p, False) if p.token.text == "{" else _guarded(p)
    if has_scope:
        p.pop_scope()
    return p.swap_body(outer)


def _condition(p: Parser, may_declare: bool) -> ir.Rvalue:
    start = p.token
    if may_declare and _at_declaration(p):
        q = qualifiers.parse_qualifiers(p)
        type, name = parse_specifier(p), p.name()
        if p.token.text != "=":
            raise p.unexpected("'='")
        declare_variable(p, q, name, type)
        variable = p.symbols[name.text].variable
        assert variable is not None
        value: ir.Rvalue = ir.VarRef(name, variable)
    else:
        value = parse_expression(p)
    if value.type is not types.BOOL:
        hint = "; use any() or all()" if value.type.base == "bool" else ""
        raise p.error(start, f"a condition must be bool, not {type_name(value.type)}{hint}")
    return value


def _bracketed_condition(p: Parser, may_declare: bool) -> ir.Rvalue:
    """An error in it does not hide those in the statement that it controls."""
    opening, start, body, nesting = p.expect("("), p.position - 1, p.body, p.nesting
    try:
        value = _condition(p, may_declare)
    except Rejected:
        p.seek(p.after_group(start))
        p.body, p.nesting = body, nesting
        if p.token.kind == END:
            raise
        return number(p, opening, types.BOOL, True)
    p.expect(")")
    return value


def _if(p: Parser, token: Token) -> ir.If:
    if len(p.constructs) >= limits.NESTING - 1:
        raise p.log.fatal(token, f"statements nest deeper than the limit of {limits.NESTING}")
    condition, then = _bracketed_condition(p, False), _nested(p)
    return ir.If(token, condition, then, _nested(p, p.token.text != "if") if p.accept("else") else [])


def _break_unless(p: Parser, condition: ir.Rvalue) -> None:
    loc = condition.loc
    if condition.constant is None or not condition.constant.bits:
        p.body.append(ir.If(loc, expression(p, loc, types.BOOL, "!", [condition]), [ir.Jump(loc, "break")], []))


def _loop(p: Parser, token: Token) -> ir.Loop:
    loop, continues = ir.Loop(token, [], []), p.continues
    p.push_scope()
    if token.text == "do":
        _do_while(p, loop)
    else:
        if token.text == "for":
            p.expect("(")
            _simple(p)
        outer = p.swap_body(loop.body)
        if token.text == "while":
            _break_unless(p, _bracketed_condition(p, True))
        else:
            if p.token.text != ";":
                _break_unless(p, _condition(p, True))
            p.expect(";")
            p.body = loop.step
            if p.token.text != ")":
                parse_expression(p, False)
            p.expect(")")
        p.body = outer
        loop.body += _nested(p, p.token.text == "{" and not p.language.has("130 es"))
    p.pop_scope()
    p.continues = continues
    return loop


def _do_while(p: Parser, loop: ir.Loop) -> None:
    """A `continue` has to reach the test, but the step cannot break. So then the test sets a flag for the next turn."""
    continues = p.continues
    body = _nested(p)
    p.expect("while")
    flag = p.temporary(loop.loc, types.BOOL, "go_on") if p.continues > continues else None
    outer = p.swap_body(loop.body)
    if flag is not None:
        outer.append(store(p, loop.loc, flag, number(p, loop.loc, types.BOOL, True)))
        _break_unless(p, flag)
        p.body = loop.step
    loop.body += body
    condition = _bracketed_condition(p, False)
    _break_unless(p, condition) if flag is None else p.body.append(store(p, condition.loc, flag, condition))
    p.body = outer
    p.expect(";")


def _switch(p: Parser, token: Token) -> ir.Switch:
    p.expect("(")
    selector = parse_expression(p)
    p.expect(")")
    if not selector.type.is_integer or selector.type.count:
        raise p.error(selector.loc, f"a switch needs an integer, not {type_name(selector.type)}")
    selector = convert(p, selector, selector.type.rebased(selector.type.base, max(32, selector.type.bit_size)))
    node, outer = ir.Switch(token, selector, []), p.body
    seen: dict[int | None, Token] = {}
    label: Token | None = None  # the last one, while no statement has followed it
    opening = p.expect("{")
    p.push_scope()
    while not p.accept("}"):
        if p.token.text in ("case", "default"):
            if label is None:
                node.cases.append(ir.Case([], []))
                p.body = node.cases[-1].body
            label = p.advance()
            node.cases[-1].labels += _label(p, label, selector.type, seen)
        elif p.token.kind == END:
            raise p.log.fatal(p.token, "expected '}' before the end of the file", note(opening, "to match this '{'"))
        else:
            if not node.cases:
                p.error(p.token, "a statement in a switch needs a case before it")
            label = None
            _guarded(p)
    if label is not None:
        is_strict = p.language.is_opengl or (p.language.is_es and not p.language.is_vulkan)
        report = p.log.error if is_strict else p.log.warn
        report(label, "the last label of a switch has no statement")
    p.pop_scope()
    p.body = outer
    return node


def _label(p: Parser, keyword: Token, type: Type, seen: dict[int | None, Token]) -> list[int | None]:
    value: int | None = None
    try:
        if keyword.text == "case":
            given = parse_expression(p)
            if given.constant is None or not given.type.is_integer or given.type.count:
                raise p.error(given.loc, "a case must be a constant integer expression")
            if conversion_cost(p.language, type, given.type) < 0:
                coerce(p, given, type, "this case")
            value = int(p.unit.constants.constant(type, given.constant.number).number)
    except Rejected:
        while p.token.text not in (":", ";", "}", ""):
            p.advance()
        p.accept(":")
        return []
    p.expect(":")
    if seen.setdefault(value, keyword) is not keyword:
        p.error(keyword, "this label is repeated", note(seen[value], "the first one is here"))
    return [value]


def _jump(p: Parser, token: Token) -> None:
    kind, value = token.text, None
    if kind in _STOPS:
        p.require(token, "frag", f"'{kind}'")
    elif kind == "return":
        assert p.signature is not None
        p.returns += 1
        result = p.signature.result
        if (p.token.text == ";") != (result is types.VOID):
            raise p.error(token, f"'{p.signature.name}' must return {'no value' if result is types.VOID else result}")
        if result is not types.VOID:
            given = parse_expression(p)
            value = coerce(p, given, result, "the returned value")
            if given.type is not result:
                p.require(
                    given.loc, f"{PACK420} EXT_shader_implicit_conversions", f"returning {given.type} as {result}"
                )
    elif "loop" not in p.constructs and (kind == "continue" or "switch" not in p.constructs):
        raise p.error(token, f"'{kind}' must be in a loop{' or a switch' * (kind == 'break')}")
    p.continues += kind == "continue"
    p.body.append(ir.Jump(token, _STOPS.get(kind, kind), value))

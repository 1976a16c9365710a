"""The grammar of declarations, and the rules for declaring functions."""

from __future__ import annotations

from nirshade.glsl import ir
from nirshade.glsl.log import note
from nirshade.glsl.parser import varyings
from nirshade.glsl.parser.blocks import declare_reference, parse_block
from nirshade.glsl.parser.calls import builtin_overloads, describe, is_builtin
from nirshade.glsl.parser.expressions import at_type, parse_dimensions
from nirshade.glsl.parser.qualifiers import MEMORY, PRECISIONS, Qualified, allow_only, parse_qualifiers, place
from nirshade.glsl.parser.specifiers import parse_default_precision, parse_specifier, precision_of
from nirshade.glsl.parser.state import Parser
from nirshade.glsl.parser.variables import KEPT, declare_variable, mode_of, requalify
from nirshade.glsl.tokens import NAME, Token
from nirshade.glsl.typenames import ATOMIC_UINT, RAY_QUERY, is_storage_image, is_unsized, type_name
from nirshade.hints import Final
from nirshade.nir import types
from nirshade.nir.types import ArrayType, ReferenceType, Type

_OF_PARAMETERS: Final = ("in", "out", "inout", "const", "precise", "nonuniformEXT", "spirv_by_reference")


def parse_declaration(p: Parser) -> ir.Signature | None:
    """Gives a function's signature if its body comes next."""
    if p.at_keyword() == "precision":
        parse_default_precision(p)
        return None
    start = p.token
    q = parse_qualifiers(p)
    if q.words and p.token.text == ";" and p.is_global:
        if "spirv_execution_mode" not in q.words:
            varyings.declare_defaults(p, q, start)
        p.advance()
    elif q.storage == "buffer" and p.token.kind == NAME and p.peek().text == ";" and p.is_global:
        place(p, q, "buffer", "block")
        if "buffer_reference" not in q.layout:
            raise p.error(p.token, "only a buffer_reference block can be declared ahead of its members")
        declare_reference(p, p.name("the block's name"))
        p.advance()
    elif q.words and p.token.kind == NAME and p.token.text != "struct" and p.peek().text == "{":
        parse_block(p, q)
    elif q.words and p.token.kind == NAME and p.peek().text in (";", ",") and not at_type(p):
        requalify(p, q)
    else:
        is_definition = p.token.text == "struct"
        type = parse_specifier(p)
        if p.token.kind == NAME and p.peek().text == "(":
            if is_definition and p.language.has("es300"):
                p.error(start, "a struct cannot be defined in a function's result type")
            return _parse_function(p, q, type)
        _parse_variables(p, q, type, start)
    return None


def _parse_variables(p: Parser, q: Qualified, type: Type, start: Token) -> None:
    if q.ids:
        mode = mode_of(p, q, start)
        place(p, q, "const" if "const" in q.words else mode.removeprefix("shader_") if q.storage else "", "variable")
    if p.token.text == ";":
        if q.precision:
            precision_of(p, q, type, start)
        binding, offset = q.layout.get("binding"), q.layout.get("offset")
        if type is ATOMIC_UINT and isinstance(binding, int) and isinstance(offset, int):
            p.counter_offsets[binding] = offset
        elif is_unsized(type) and p.language.is_es:
            p.error(start, "the array needs a size")
    else:
        while True:
            name = p.name("a variable's name")
            declare_variable(p, q, name, parse_dimensions(p, type))
            if not p.accept(","):
                break
    p.expect(";")


def _parse_function(p: Parser, q: Qualified, result: Type) -> ir.Signature | None:
    name = p.name("a function's name")
    allow_only(p, q, "a function's result", PRECISIONS, ("precise", "nonuniformEXT", "spirv_instruction"))
    if is_unsized(result) or result.is_opaque:
        p.error(name, f"a function cannot return {type_name(result)}")
    elif isinstance(result, ArrayType):
        p.require(name, "120 es300", "returning an array")
    if not p.is_global and p.language.has("120 es"):
        p.error(name, "a function cannot be declared inside another")
    signature = ir.Signature(name, name.text, result, [])
    signature.qualifiers = precision_of(p, q, result, name) | q.flags(("precise", "nonuniformEXT"))
    if "spirv_instruction" in q.words:
        signature.qualifiers |= q.spirv
        signature.is_builtin = True
    p.advance()
    if p.token.text == "void" and p.peek().text == ")":
        p.advance()
    while p.token.text != ")" and (not signature.params or p.accept(",")):
        signature.params.append(_parse_parameter(p, signature.is_builtin))
    if not p.accept(")"):
        raise p.unexpected("',' or ')'")
    has_body = p.token.text == "{" and p.is_global and not signature.is_builtin
    signature = _declare_function(p, signature, has_body)
    if not has_body:
        p.expect(";")
    return signature if has_body else None


def _parse_parameter(p: Parser, is_instruction: bool) -> ir.Variable:
    q = parse_qualifiers(p)
    start = p.token
    if start.text == "struct" and p.language.has("es300"):
        p.error(start, "a struct cannot be defined in a parameter")
    type = parse_specifier(p)
    name = p.name("a parameter's name") if p.token.kind == NAME else None
    type = parse_dimensions(p, type)
    element = types.without_arrays(type)
    memory = MEMORY if is_storage_image(element) or isinstance(element, ReferenceType) else ()
    allow_only(p, q, "this parameter", _OF_PARAMETERS, PRECISIONS, memory, ("spirv_literal",) * is_instruction)
    mode = q.storage if q.storage in ("out", "inout") else "const_in" if "const" in q.words else "in"
    if "spirv_by_reference" in q.words and not is_instruction:
        mode = "inout"
    if element is RAY_QUERY:  # which is never copied
        mode = "in"
    if type is types.VOID or is_unsized(type):
        raise p.error(start, f"a parameter cannot be {type_name(type)}")
    if "out" in mode and (type.is_opaque or "const" in q.words):
        p.error(q.words[mode], f"a parameter that is {'opaque' if type.is_opaque else 'const'} cannot be '{mode}'")
    elif "out" in mode and isinstance(type, ArrayType):
        p.require(start, "120 es", f"an array that is '{mode}'")
    own = q.flags(KEPT) | precision_of(p, q, type, start)
    if is_instruction:
        own = q.flags(("spirv_literal",)) | ({"const": None} if "spirv_literal" in q.words else {})
        own |= {"place": None} if "spirv_by_reference" in q.words else {}
    return ir.Variable(name or start, name.text if name else "", type, mode, own)


def _declare_function(p: Parser, new: ir.Signature, has_body: bool) -> ir.Signature:
    name, text, symbol = new.loc, new.name, p.symbols.get(new.name)
    if text == "main" and (new.params or new.result is not types.VOID):
        p.error(name, "main must take nothing and return void")
    if (symbol is not None and (p.language.version != 110 or symbol.type is not None)) or text in p.block_names:
        p.suspects.add(text)
        p.error(name, f"'{text}' is already declared", *[note(symbol.loc, "the first one is here")] if symbol else [])
    if text.startswith("gl_"):
        p.error(name, "names that start with gl_ are reserved")
    may_overload = not p.language.has("es300") or not is_builtin(p, text)
    if p.language.is_es and (not may_overload or new.types in builtin_overloads(p, text, (*new.types, None)[0])):
        p.error(name, f"GLSL ES does not let the built-in function '{text}' be redefined")
    old = next((old for old in p.functions.setdefault(text, []) if old.types == new.types), None)
    if old is None:
        p.functions[text].append(new)
        p.unit.signatures.append(new)
        return new
    first = note(old.loc, "the first one is here")
    if old.result is not new.result or (p.language.is_es and old.qualifiers != new.qualifiers):
        p.error(name, f"'{describe(new)}' differs from an earlier declaration only in its result", first)
    elif [param.mode for param in old.params] != [param.mode for param in new.params]:
        p.error(name, f"the qualifiers of the parameters of '{text}' differ from an earlier declaration", first)
    elif old.body is not None and has_body:
        p.error(name, f"'{describe(new)}' is already defined", first)
    elif old.body is None and not has_body and p.language.version == 100:
        p.error(name, f"'{text}' is already declared", first)
    elif has_body:
        old.loc, old.params, old.qualifiers = name, new.params, old.qualifiers | new.qualifiers
        return old
    return new

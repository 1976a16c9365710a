"""Reads the declarations of NIR text; parse_function.py reads the bodies."""

from __future__ import annotations

from nirshade.errors import InvalidIRError
from nirshade.hints import Final
from nirshade.nir import modes, types
from nirshade.nir.ir import EntryPoint, Function, Param, Shader, SpecConstant
from nirshade.nir.parse_function import FunctionParser
from nirshade.nir.parse_terms import TermParser
from nirshade.nir.printer import FORMAT_VERSION
from nirshade.nir.tokens import Tokens
from nirshade.nir.types import Member
from nirshade.nir.validate import validate

_STAGES: Final = {stage.mesa_name: stage for stage in modes.STAGES}
_VERSIONS: Final = {f"1.{minor}": (1, minor) for minor in range(7)}


def parse_shader(text: str, file: str = "<nir>") -> Shader:
    """Raises a located CompileError unless the text is a valid shader."""
    tokens = Tokens(text, file)
    terms = TermParser(tokens, Shader())
    try:
        if not tokens.next_line() or not tokens.accept("nir"):
            raise tokens.error(f"NIR text starts with its format version, as in 'nir {FORMAT_VERSION}'")
        if tokens.integer() != FORMAT_VERSION:
            raise tokens.error(f"this release reads format version {FORMAT_VERSION}; a newer one wrote this text")
        while tokens.next_line():
            _declaration(terms, tokens.take())
        for spelling, reference in terms.references.items():
            if reference not in terms.shader.referents:
                raise tokens.error(f"there is no decl_ref for {spelling}", terms.lines[reference])
        for number, line in terms.extents.items():
            if number >= len(terms.shader.spec_constants):
                raise tokens.error(f"unknown specialization constant ${number}", line)
        validate(terms.shader)
    except InvalidIRError as error:
        raise tokens.error(str(error), terms.lines.get(error.culprit, 0)) from None
    return terms.shader


def _declaration(terms: TermParser, keyword: str) -> None:
    tokens, shader = terms.tokens, terms.shader
    if tokens.accept(":"):
        _header_line(tokens, shader, keyword)
    elif keyword == "decl_struct":
        _struct(terms)
    elif keyword == "decl_ref":
        reference = terms.reference()
        if reference in shader.referents:
            raise tokens.error(f"{reference} is declared twice")
        tokens.expect("=")
        shader.referents[reference] = terms.data_type()
    elif keyword == "decl_spec":
        type = terms.type()
        tokens.expect(f"${len(shader.spec_constants)}")
        name = "" if tokens.peek() == "=" else tokens.string()
        tokens.expect("=")
        instr = terms.operation(type, terms.inline)
        shader.spec_constants.append(SpecConstant(name, instr.op, type, instr.srcs, instr.indices))
        terms.lines[shader.spec_constants[-1]] = tokens.line
    elif keyword == "decl_var":
        shader.variables.append(terms.variable())
    elif keyword == "decl_annotation":
        shader.annotations.append(terms.operation(types.VOID, terms.inline))
        if shader.annotations[-1].op.kind != "foreign":
            raise tokens.error("an annotation must be a foreign instruction")
    elif keyword == "decl_function":
        _prototype(terms)
    elif keyword == "entry_point":
        _entry_point(terms)
    elif keyword == "impl":
        FunctionParser(terms, terms.find(terms.functions, "function")).parse()
    else:
        raise tokens.expected("a declaration", keyword)


def _header_line(tokens: Tokens, shader: Shader, key: str) -> None:
    if key == "spirv":
        version = tokens.take()
        if version not in _VERSIONS:
            raise tokens.expected("a SPIR-V version from 1.0 to 1.6", version)
        shader.spirv_version = _VERSIONS[version]
    elif key == "language":
        shader.language = (tokens.identifier(), tokens.integer())
    elif key == "memory_model":
        shader.memory_model = tokens.identifier()
    elif key == "capabilities":
        while tokens.peek():
            shader.capabilities.append(tokens.identifier())
    elif key == "extensions":
        while tokens.peek():
            shader.extensions.append(tokens.string())
    elif key == "source":
        name = tokens.string()
        shader.sources[name] = tokens.string()
    else:
        raise tokens.error(f"unknown header line '{key}'", tokens.line)


def _struct(terms: TermParser) -> None:
    tokens = terms.tokens
    spelling, name = terms.new_name(terms.structs)
    qualifiers = terms.qualifiers()
    tokens.expect("{")
    tokens.need_line()
    members = []
    while not tokens.accept("}"):
        type = terms.data_type()
        members.append(Member(tokens.name()[1], type, terms.qualifiers()))
        tokens.need_line()
    terms.structs[spelling] = types.struct(name, members, qualifiers)


def _prototype(terms: TermParser) -> None:
    tokens = terms.tokens
    result = terms.type()
    spelling, name = terms.new_name(terms.functions)
    function = terms.functions[spelling] = Function(name, result)
    terms.shader.functions.append(function)
    tokens.expect("(")
    while tokens.more(")"):
        type = terms.data_type()
        function.params.append(Param(tokens.name()[1], type, terms.qualifiers()))
    function.qualifiers = terms.qualifiers()
    if tokens.accept("hints"):
        tokens.expect("=")
        function.hints = tokens.integer()


def _entry_point(terms: TermParser) -> None:
    tokens = terms.tokens
    stage, name = terms.find(_STAGES, "stage"), tokens.string()
    tokens.expect("=")
    entry = EntryPoint(name, stage, terms.find(terms.functions, "function"))
    terms.shader.entry_points.append(entry)
    tokens.expect("{")
    tokens.need_line()
    while not tokens.accept("}"):
        key = tokens.take()
        if key not in ("interface", "workgroup_size", "mode"):
            raise tokens.expected("interface, workgroup_size or mode", key)
        tokens.expect(":")
        if key == "mode":
            mode, operands = tokens.identifier(), []
            while tokens.peek():
                operands.append(tokens.integer())
            entry.modes.append((mode, tuple(operands)))
        while tokens.peek():
            if key == "interface":
                entry.interface.append(terms.find(terms.variables, "variable"))
            else:
                entry.workgroup_size.append(terms.inline())
            tokens.accept(",")
        tokens.need_line()

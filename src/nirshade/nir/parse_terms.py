"""Reads the parts of NIR text that stand within one line: types, qualifiers, constants and operations."""

from __future__ import annotations

import functools
import itertools
from collections.abc import Callable, Container
from typing import Final, TypeVar

from nirshade import limits
from nirshade.nir import modes, scalars, structure, texture, types
from nirshade.nir.formats import FORMATS
from nirshade.nir.ir import Call, Constant, Function, Instr, Shader, String, Value, Variable
from nirshade.nir.op import NEXT_TYPE, OPS, Op, foreign_op
from nirshade.nir.printer import FLAG_WORDS
from nirshade.nir.qualifiers import NO_QUALIFIERS, Qualifiers
from nirshade.nir.tokens import Tokens
from nirshade.nir.types import CooperativeMatrixType, ImageType, ReferenceType, StructType, Type

T = TypeVar("T")

_SIMPLE_TYPES: Final = (types.VOID, types.SAMPLER, types.ACCELERATION_STRUCTURE, types.RAY_QUERY)
_NAMED_TYPES: Final = {type.name: type for type in [*types.VECTORS.values(), *types.MATRICES.values(), *_SIMPLE_TYPES]}
_FLAGS: Final = {name: flag for flag, name in FLAG_WORDS.items()}
_TEX_SOURCES: Final = {name: kind for kind, name in enumerate(texture.SOURCES)}


@functools.cache
def _image_types() -> dict[str, ImageType]:
    texels = [type for type in types.VECTORS.values() if type.components == 1 and type.base != "bool"]
    images = [
        types.image(kind, texel, dim, bool(is_array), bool(is_multisample), shadow)
        for kind, texel, dim in itertools.product(("texture", "sampler", "image"), texels, types.DIMS.values())
        for is_array, is_multisample, shadow in itertools.product((0, 1), repeat=3)
    ]
    return {image.name: image for image in images}


class TermParser:
    """Also holds what has been declared so far, by its spelling in the text."""

    def __init__(self, tokens: Tokens, shader: Shader) -> None:
        self.tokens = tokens
        self.shader = shader
        self.structs: dict[str, StructType] = {}
        self.references: dict[str, ReferenceType] = {}
        self.extents: dict[int, int] = {}  # the line where a type first names each specialization constant
        self.variables: dict[str, Variable] = {}
        self.functions: dict[str, Function] = {}
        self.lines: dict[object, int] = {}  # where each instruction and variable stands

    def find(self, table: dict[str, T], what: str) -> T:
        word = self.tokens.take()
        if word not in table:
            raise self.tokens.error(f"unknown {what} '{word}'") if word else self.tokens.expected(f"a {what}", word)
        return table[word]

    def new_name(self, taken: Container[str]) -> tuple[str, str]:
        spelling, name = self.tokens.name()
        if spelling in taken:
            raise self.tokens.error(f"{spelling} is declared twice")
        return spelling, name

    def data_type(self, depth: int = 0) -> Type:
        type = self.type(depth)
        if type is types.VOID:
            raise self.tokens.error(f"there can be no {type} here")
        return type

    def type(self, depth: int = 0) -> Type:
        tokens = self.tokens
        type = self._element_type(depth)
        lengths = []
        while type is not types.VOID and tokens.accept("["):
            (count, spec), stride = self._extent(), 0
            if tokens.accept("stride"):
                tokens.expect("=")
                stride = tokens.integer()
            tokens.expect("]")
            lengths.append((count, stride, spec))
        for count, stride, spec in reversed(lengths):
            type = types.array(type, count, stride, spec)
        return type

    def _extent(self) -> tuple[int, int]:
        """A number, and the specialization constant whose default it is, or -1."""
        tokens = self.tokens
        count = tokens.integer() if tokens.peek().isdigit() else 0
        if not tokens.accept("spec"):
            return count, -1
        tokens.expect("=")
        number = self._spec_number()
        self.extents.setdefault(number, tokens.line)
        return count, number

    def reference(self) -> ReferenceType:
        """It can be named before its `decl_ref`, as the members of a linked list need."""
        spelling, name = self.tokens.name()
        if spelling not in self.references:
            self.references[spelling] = types.reference(name, len(self.references))
            self.lines[self.references[spelling]] = self.tokens.line
        return self.references[spelling]

    def _cooperative_matrix(self) -> Type:
        self.tokens.expect("<")
        element, shape = self.find(_NAMED_TYPES, "type"), []
        for _ in range(4):
            self.tokens.expect(",")
            shape.append(self._extent())
        self.tokens.expect(">")
        return types.cooperative_matrix(element, tuple(shape))

    def _spec_number(self) -> int:
        word = self.tokens.take()
        if not word.startswith("$") or not word[1:].isdecimal() or len(word) > 10:
            raise self.tokens.expected("a specialization constant", word)
        return int(word[1:])

    def _element_type(self, depth: int) -> Type:
        tokens = self.tokens
        if tokens.peek() in _NAMED_TYPES:
            return _NAMED_TYPES[tokens.take()]
        if tokens.accept("struct"):
            return self.find(self.structs, "struct")
        if tokens.accept("ref"):
            return self.reference()
        if tokens.accept("coopmat"):
            return self._cooperative_matrix()
        if tokens.accept("ptr"):
            if depth > limits.TYPE_NESTING:
                raise tokens.error(f"types nest deeper than the limit of {limits.TYPE_NESTING}")
            tokens.expect("<")
            mode = self.find(modes.MODES, "mode")
            tokens.expect(",")
            pointee = self.data_type(depth + 1)
            tokens.expect(">")
            return types.pointer(mode, pointee)
        image = self.find(_image_types(), "type")
        shadow, format = image.shadow, ""
        if tokens.accept("<"):
            while tokens.more(">"):
                if tokens.accept("maybe_shadow"):
                    shadow = types.MAYBE_SHADOW
                else:
                    format = self.find(FORMATS, "format").name
        return types.image(image.kind, image.texel, image.dim, image.is_array, image.is_multisample, shadow, format)

    def qualifiers(self) -> Qualifiers:
        tokens = self.tokens
        if not tokens.accept("("):
            return NO_QUALIFIERS
        items: dict[str, int | str | None] = {}
        while tokens.more(")"):
            name = tokens.identifier()
            if not tokens.accept("="):
                items[name] = None
            elif name == "builtin":
                items[name] = tokens.identifier()
            else:
                items[name] = tokens.string() if tokens.peek().startswith('"') else tokens.integer()
        return Qualifiers(items)

    def variable(self) -> Variable:
        mode, type = self.find(modes.MODES, "mode"), self.data_type()
        if not mode.storage_class:
            raise self.tokens.error(f"only a back end may use the mode {mode.name}")
        spelling, name = self.new_name(self.variables)
        qualifiers = self.qualifiers()
        variable = Variable(name, mode, type, qualifiers, self.inline() if self.tokens.accept("=") else None)
        self.variables[spelling] = variable
        self.lines[variable] = self.tokens.line
        return variable

    def literal(self, type: Type) -> Constant:
        tokens = self.tokens
        if tokens.accept("zero"):
            return self.shader.zero(type)
        if type.count or isinstance(type, CooperativeMatrixType):
            tokens.expect("(")
            parts = []
            for i in range(type.count or 1):
                if i:
                    tokens.expect(",")
                parts.append(self.literal(type.child(i)))
            tokens.expect(")")
            return self.shader.composite(type, parts)
        if type is types.BOOL:
            return self.shader.scalar(type, self.find({"false": 0, "true": 1}, "boolean"))
        if not type.components:
            raise tokens.error(f"the only constant {type} is zero")
        if tokens.peek().startswith("0x"):
            return self.shader.scalar(type, tokens.integer(0, (1 << type.bit_size) - 1))
        if type.is_integer:
            low, high = scalars.integer_range(type.base, type.bit_size)
            return self.shader.constant(type, tokens.integer(low, high))
        word = tokens.take()
        try:
            return self.shader.constant(type, float(word))
        except ValueError:
            raise tokens.expected("a number", word) from None

    def inline(self) -> Value:
        """A value that is in no region."""
        tokens = self.tokens
        if tokens.peek().startswith("$"):
            number = self._spec_number()
            if number >= len(self.shader.spec_constants):
                raise tokens.error(f"unknown specialization constant ${number}")
            return self.shader.spec_constants[number]
        if tokens.peek().startswith('"'):
            return String(tokens.string())
        if tokens.accept("&"):
            return self.find(self.variables, "variable")
        type = self.data_type()
        return self.shader.undef(type) if tokens.accept("undefined") else self.literal(type)

    def operation(self, type: Type, source: Callable[[], Value]) -> Instr:
        tokens = self.tokens
        word = tokens.take()
        op = foreign_op(tokens.string()) if word == "foreign" else OPS.get(word.removeprefix("@"))
        if op is None or (op.kind == "control" and op is not structure.CALL and op is not structure.SPEC_CONSTANT):
            raise tokens.expected("an operation", word)
        instr = Call(self.find(self.functions, "function"), []) if op is structure.CALL else Instr(op, type, [])
        instr.type = type
        kinds = []
        while tokens.peek() not in ("", "[", "!"):
            if instr.srcs:
                tokens.expect(",")
            instr.srcs.append(source())
            if op.kind == "tex":
                tokens.expect("(")
                kinds.append(self.find(_TEX_SOURCES, "texture source"))
                tokens.expect(")")
        if kinds:
            order = sorted(range(len(kinds)), key=kinds.__getitem__)
            instr.srcs, instr.indices = [instr.srcs[i] for i in order], tuple(sorted(kinds))
        else:
            instr.indices = self.indices(op)
        instr.flags = self.flags()
        self.lines[instr] = tokens.line
        return instr

    def indices(self, op: Op) -> tuple[int, ...]:
        tokens = self.tokens
        found = []
        if op.indices:
            tokens.expect("[")
            for index in op.indices:
                tokens.accept(",")
                tokens.expect(index.name)
                tokens.expect("=")
                words = {word: i for i, word in enumerate(index.words)}
                found.append(self.find(words, index.name) if words else tokens.integer())
            tokens.expect("]")
        elif tokens.accept("["):
            while tokens.more("]"):
                found.append(tokens.integer(NEXT_TYPE if op.kind == "foreign" else 0))
        return tuple(found)

    def flags(self) -> int:
        flags = 0
        while self.tokens.accept("!"):
            flags |= self.find(_FLAGS, "flag")
        return flags

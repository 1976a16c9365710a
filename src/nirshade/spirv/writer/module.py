"""The module being written: its ids and sections, and the types and constants, which are declared on first use."""

from __future__ import annotations

import struct

from nirshade.errors import CompileError
from nirshade.hints import Final
from nirshade.nir import modes, scalars, structure, types
from nirshade.nir.formats import FORMATS
from nirshade.nir.ir import Constant, Function, Instr, Shader, SpecConstant, String, Undef, Value, Variable, deref_root
from nirshade.nir.qualifiers import SPIRV_DECORATIONS, Qualifiers
from nirshade.nir.types import (
    ArrayType,
    CooperativeMatrixType,
    ImageType,
    MatrixType,
    PointerType,
    ReferenceType,
    StructType,
    Type,
)
from nirshade.spirv import grammar
from nirshade.spirv.common import FLAG_DECORATIONS, ROUNDING_MODES, SIMPLE_TYPES

MAX_WORDS: Final = 0xFFFF
_GLOBAL: Final = grammar.STORAGE_CLASSES[modes.MEM_GLOBAL.storage_class]
_SIMPLE_TYPES: Final = {type: name for name, type in SIMPLE_TYPES.items()}


def put(section: list[int], name: str, operands: list[int]) -> None:
    if len(operands) >= MAX_WORDS:
        raise CompileError(f"Op{name} needs more than SPIR-V's limit of {MAX_WORDS} words")
    section.append((len(operands) + 1) << 16 | grammar.OPCODES[name])
    section += operands


def string_words(text: str) -> list[int]:
    raw = text.encode(errors="replace")  # a path need not be UTF-8
    count = len(raw) // 4 + 1
    return list(struct.unpack(f"<{count}I", raw.ljust(4 * count, b"\0")))


def literal_words(type: Type, bits: int) -> list[int]:
    if type.bit_size == 64:
        return [bits & 0xFFFFFFFF, bits >> 32]
    return [scalars.signed(bits, type.bit_size) & 0xFFFFFFFF if type.base == "int" else bits]


def number_of(table: dict[str, int], name: str, what: str) -> int:
    """For names that NIR carries without knowing them, and that NIR text can therefore misspell."""
    if name not in table:
        raise CompileError(f"SPIR-V has no {what} {name}")
    return table[name]


def rearranged_operands(instr: Instr, ids: list[int]) -> list[int]:
    """The operands of an ALU instruction, given the ids of its sources."""
    if instr.op is structure.SWIZZLE:
        return [ids[0], ids[-1], *instr.indices]
    return [ids[1], ids[0], *instr.indices] if instr.op is structure.INSERT else [*ids, *instr.indices]


class Module:
    def __init__(self, shader: Shader) -> None:
        self.shader = shader
        self.bound = 1
        self.ids: dict[Value | Type | Function, int] = {}
        self.shared: dict[object, int] = {}  # declarations that are told apart by their contents alone
        self.forward: dict[Type, int] = {}  # the pointer to each struct in global memory
        self.imports: list[int] = []
        self.strings: list[int] = []
        self.names: list[int] = []
        self.decorations: list[int] = []
        self.declarations: list[int] = []

    def new_id(self) -> int:
        self.bound += 1
        return self.bound - 1

    def declare(self, section: list[int], name: str, operands: list[int]) -> int:
        """For an instruction whose first operand is its id."""
        key = (name, *operands)
        if key not in self.shared:
            self.shared[key] = self.new_id()
            put(section, name, [self.shared[key], *operands])
        return self.shared[key]

    def string(self, text: str) -> int:
        return self.declare(self.strings, "String", string_words(text))

    def instruction_set(self, name: str) -> int:
        return self.declare(self.imports, "ExtInstImport", string_words(name))

    def function(self, function: Function) -> int:
        return self.ids.get(function) or self.ids.setdefault(function, self.new_id())

    def uint(self, number: int) -> int:
        return self.value(self.shader.scalar(types.UINT, number))

    def describe(self, id: int, name: str, qualifiers: Qualifiers, member: int = -1) -> None:
        prefix, target = ("Member", [id, member]) if member >= 0 else ("", [id])
        if name:
            put(self.names, f"{prefix}Name", target + string_words(name))
        for key, value in qualifiers.key:
            operands = [*target, number_of(grammar.DECORATIONS, SPIRV_DECORATIONS.get(key, key), "decoration")]
            if not isinstance(value, str):
                put(self.decorations, f"{prefix}Decorate", operands if value is None else [*operands, value])
            elif key == "builtin":
                put(self.decorations, f"{prefix}Decorate", [*operands, number_of(grammar.BUILTINS, value, "built-in")])
            else:
                put(self.decorations, f"{prefix}DecorateString", operands + string_words(value))

    def decorate(self, id: int, name: str, *operands: int) -> None:
        put(self.decorations, "Decorate", [id, grammar.DECORATIONS[name], *operands])

    def decorate_flags(self, id: int, flags: int) -> None:
        for flag, name in FLAG_DECORATIONS:
            if flags & flag:
                self.decorate(id, name)
        for flag, mode in ROUNDING_MODES:
            if flags & flag:
                self.decorate(id, "FPRoundingMode", mode)

    def storage_class(self, pointer: Value) -> int:
        """Before SPIR-V 1.3 a storage buffer was a Uniform whose block said BufferBlock."""
        name = pointer.mode.storage_class
        if pointer.mode is modes.MEM_SSBO:
            block = types.without_arrays(deref_root(pointer).pointee)
            if isinstance(block, StructType) and "buffer_block" in block.qualifiers:
                name = "Uniform"
        return grammar.STORAGE_CLASSES[name]

    def declare_references(self) -> None:
        """All are announced before any is defined, since a struct may hold one that leads back to it."""
        for referent in self.shader.referents.values():
            if isinstance(referent, StructType) and referent not in self.forward:
                self.forward[referent] = self.new_id()
                put(self.declarations, "TypeForwardPointer", [self.forward[referent], _GLOBAL])
        for referent, id in self.forward.items():
            put(self.declarations, "TypePointer", [id, _GLOBAL, self.type(referent)])

    def pointer_type(self, storage_class: int, pointee: Type) -> int:
        if storage_class == _GLOBAL and pointee in self.forward:
            return self.forward[pointee]
        return self.declare(self.declarations, "TypePointer", [storage_class, self.type(pointee)])

    def type(self, type: Type) -> int:
        id = self.ids.get(type)
        if id is None:
            id = self.ids[type] = self._declare_type(type)
        return id

    def _declare_type(self, type: Type) -> int:
        if isinstance(type, PointerType):
            return self.pointer_type(grammar.STORAGE_CLASSES[type.mode.storage_class], type.pointee)
        if isinstance(type, ReferenceType):
            return self.pointer_type(_GLOBAL, self.shader.referents[type])
        name, operands = self._type_instruction(type)
        id = self.new_id()
        put(self.declarations, name, [id, *operands])
        if isinstance(type, ArrayType) and type.stride:
            self.decorate(id, "ArrayStride", type.stride)
        elif isinstance(type, StructType):
            self.describe(id, type.name, type.qualifiers)
            for i, member in enumerate(type.members):
                self.describe(id, member.name, member.qualifiers, i)
        return id

    def _extent(self, count: int, spec: int) -> int:
        return self.value(self.shader.spec_constants[spec]) if spec >= 0 else self.uint(count)

    def _type_instruction(self, type: Type) -> tuple[str, list[int]]:
        if isinstance(type, StructType):
            return "TypeStruct", [self.type(member.type) for member in type.members]
        if isinstance(type, ArrayType):
            if not type.count:
                return "TypeRuntimeArray", [self.type(type.element)]
            length = self._extent(type.count, type.spec)
            return "TypeArray", [self.type(type.element), length]
        if isinstance(type, CooperativeMatrixType):
            return "TypeCooperativeMatrixKHR", [self.type(type.element), *[self._extent(n, s) for n, s in type.shape]]
        if isinstance(type, ImageType):
            if type.kind == "sampler":
                return "TypeSampledImage", [self.type(type.as_kind("texture"))]
            shape = [grammar.DIMS[type.dim.spirv], type.shadow, int(type.is_array), int(type.is_multisample)]
            format = grammar.IMAGE_FORMATS[FORMATS[type.format].spirv] if type.format else 0
            return "TypeImage", [self.type(type.texel), *shape, 2 if type.kind == "image" else 1, format]
        if type.count:
            return "TypeMatrix" if isinstance(type, MatrixType) else "TypeVector", [
                self.type(type.child(0)),
                type.count,
            ]
        if type.is_integer:
            return "TypeInt", [type.bit_size, int(type.base == "int")]
        return ("TypeFloat", [type.bit_size]) if type.base == "float" else (_SIMPLE_TYPES[type], [])

    def value(self, value: Value) -> int:
        id = self.ids.get(value)
        if id is None:
            id = self.ids[value] = self._declare_value(value)
        return id

    def add_constant(self, name: str, type: Type, operands: list[int]) -> int:
        type_id, id = self.type(type), self.new_id()
        put(self.declarations, name, [type_id, id, *operands])
        return id

    def _declare_value(self, value: Value) -> int:
        if isinstance(value, Constant):
            return self._declare_constant(value, "Constant")
        if isinstance(value, Undef):
            return self.add_constant("Undef", value.type, [])
        if isinstance(value, String):
            return self.string(value.text)
        if isinstance(value, Variable):
            return self.declare_variable(self.declarations, value)
        assert isinstance(value, SpecConstant)
        id = self._declare_spec_constant(value)
        if value.name:
            put(self.names, "Name", [id, *string_words(value.name)])
        return id

    def _declare_constant(self, constant: Constant, stem: str) -> int:
        type = constant.type
        if type is types.BOOL:
            return self.add_constant(f"{stem}{bool(constant.bits)}", type, [])
        if type.components == 1:
            return self.add_constant(stem, type, literal_words(type, constant.bits))
        if constant.is_zero and not type.components:
            return self.add_constant("ConstantNull", type, [])
        return self.add_constant("ConstantComposite", type, [self.value(part) for part in constant.parts])

    def _declare_spec_constant(self, spec: SpecConstant) -> int:
        if spec.op is structure.SPEC_CONSTANT:
            default = spec.srcs[0]
            id = self._declare_constant(
                default if isinstance(default, Constant) else self.shader.zero(spec.type), "SpecConstant"
            )
            self.decorate(id, "SpecId", spec.indices[0])
            return id
        ids = [self.value(src) for src in spec.srcs]
        if spec.op is structure.VEC or spec.op is structure.COMPOSITE:
            return self.add_constant("SpecConstantComposite", spec.type, ids)
        opcode = number_of(grammar.OPCODES, spec.op.spirv.partition("/")[0], "specialization constant operation")
        return self.add_constant("SpecConstantOp", spec.type, [opcode, *rearranged_operands(spec, ids)])

    def declare_variable(self, section: list[int], variable: Variable) -> int:
        storage_class = self.storage_class(variable)
        type = self.pointer_type(storage_class, variable.pointee)
        initial = variable.initializer
        initializer = [] if initial is None or isinstance(initial, Undef) else [self.value(initial)]
        if initializer and variable.mode is modes.MEM_SHARED:  # Vulkan allows only this spelling of zero
            initializer = [self.add_constant("ConstantNull", variable.pointee, [])]
        id = self.ids[variable] = self.new_id()
        put(section, "Variable", [type, id, storage_class, *initializer])
        self.describe(id, variable.name, variable.qualifiers)
        is_reference = isinstance(types.without_arrays(variable.pointee), ReferenceType)
        if is_reference and not variable.qualifiers.only("AliasedPointer", "RestrictPointer").key:
            self.decorate(id, "AliasedPointer")  # which older validators insist on
        return id

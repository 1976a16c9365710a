"""GL_EXT_spirv_intrinsics, with which a source spells SPIR-V's instructions, decorations, modes and types by number."""

from __future__ import annotations

from nirshade.glsl import ir
from nirshade.glsl.literals import string_value
from nirshade.glsl.parser.expressions import at_type, parse_assignment, parse_type_name
from nirshade.glsl.parser.state import Parser
from nirshade.glsl.parser.values import integer
from nirshade.glsl.tokens import STRING, Token
from nirshade.glsl.typenames import RAY_QUERY
from nirshade.hints import Final
from nirshade.nir import types
from nirshade.nir.qualifiers import SPIRV_DECORATIONS
from nirshade.nir.types import Type
from nirshade.spirv import grammar

_QUALIFIER_NAMES: Final = {spirv: name for name, spirv in SPIRV_DECORATIONS.items()}
_STORAGES: Final = {
    "UniformConstant": "uniform",
    "Input": "in",
    "Output": "out",
    "Workgroup": "shared",
    "RayPayloadKHR": "rayPayloadEXT",
    "IncomingRayPayloadKHR": "rayPayloadInEXT",
    "HitAttributeKHR": "hitAttributeEXT",
    "CallableDataKHR": "callableDataEXT",
    "IncomingCallableDataKHR": "callableDataInEXT",
    "TaskPayloadWorkgroupEXT": "taskPayloadSharedEXT",
}
_TYPES: Final = {
    "TypeBool": types.BOOL,
    "TypeSampler": types.SAMPLER,
    "TypeRayQueryKHR": RAY_QUERY,
    "TypeAccelerationStructureKHR": types.ACCELERATION_STRUCTURE,
}
_HINTS: Final = ("CounterBuffer", "UniformId")
# These shape a module or its control flow, which is the compiler's own work.
_NOT_CALLABLE: Final = tuple(
    """Type Constant SpecConstant Variable Function Label Branch Switch Return Kill Unreachable Phi LoopMerge
    SelectionMerge TerminateInvocation TerminateRayKHR IgnoreIntersectionKHR EmitMeshTasksEXT""".split()
)


class _Arguments:
    """What stands in the brackets. `needs` has a key of `Unit.layout` for each extension and capability."""

    def __init__(self, p: Parser, keyword: Token) -> None:
        self.p = p
        self.keyword = keyword
        self.needs: list[str] = []
        self.set = ""
        self.id = -1
        self.rest: list[int | str | Type] = []
        p.expect("(")
        self._read_one()
        while p.accept(","):
            self._read_one()
        p.expect(")")
        if self.id < 0 and self.rest and isinstance(self.rest[0], int):
            self.id = self.rest[0]
            del self.rest[0]

    def _read_one(self) -> None:
        p = self.p
        if p.peek().text != "=":
            self.rest.append(self._operand())
            return
        key = p.advance()
        p.advance()
        if key.text == "id":
            self.id = integer(p, parse_assignment(p), "'id'")
        elif key.text == "set":
            self.set = self._string()
        elif key.text in ("extensions", "capabilities"):
            p.expect("[")
            self._read_need(key.text)
            while p.accept(","):
                self._read_need(key.text)
            p.expect("]")
        else:
            raise p.error(key, f"expected extensions, capabilities, set or id, not '{key.text}'")

    def _read_need(self, key: str) -> None:
        if key == "extensions":
            token, name = self.p.token, self._string()
            if not name.isidentifier():
                raise self.p.error(token, f"{token.text} is not the name of an extension")
            self.needs.append(ir.EXTENSION + name)
        else:
            number = integer(self.p, parse_assignment(self.p), "a capability")
            self.needs.append(ir.CAPABILITY + self.name_of(number, grammar.CAPABILITIES, "capability"))

    def _string(self) -> str:
        if self.p.token.kind != STRING:
            raise self.p.unexpected("a string")
        return string_value(self.p.advance().text)

    def _operand(self) -> int | str | Type:
        p = self.p
        if p.token.kind == STRING:
            return self._string()
        if at_type(p) and p.peek().text != "(":
            return parse_type_name(p)
        value = parse_assignment(p)
        if self.keyword.text.endswith("_id") and (self.rest or self.id >= 0):
            return 0  # any value can stand here, and none is kept
        if value.constant is None or value.type.components != 1 or value.type.bit_size > 32:
            raise p.error(value.loc, f"an operand of {self.keyword.text} must be a constant scalar")
        return value.constant.bits

    def name_of(self, number: object, table: dict[str, int], what: str) -> str:
        for name, known in table.items():
            if known == number:
                return name
        raise self.p.error(self.keyword, f"SPIR-V has no {what} {number}")

    def require(self) -> None:
        for key in self.needs:
            self.p.unit.declare(self.keyword, key)


def parse_qualifier(p: Parser, keyword: Token, own: ir.QualifierMap) -> str:
    """Adds what it says to `own`. Gives the word that it stands for, which for a storage class is GLSL's own."""
    word = keyword.text
    if word in ("spirv_by_reference", "spirv_literal"):
        return word
    given = _Arguments(p, keyword)
    if word.endswith("_id"):
        _by_id(given)
        return word
    if word == "spirv_instruction":
        own[word], own["spirv_needs"] = _instruction(given), ",".join(given.needs) or None
        return word
    given.require()
    if word == "spirv_storage_class":
        name = given.name_of(given.id, grammar.STORAGE_CLASSES, "storage class")
        if name not in _STORAGES:
            raise p.error(keyword, f"the storage class {name} is not supported here")
        return _STORAGES[name]
    if word == "spirv_execution_mode" and all([isinstance(operand, int) for operand in given.rest]):
        name = given.name_of(given.id, grammar.EXECUTION_MODES, "execution mode")
        p.unit.declare(keyword, ir.EXECUTION_MODE + name, ",".join(map(str, given.rest)) or None)
    else:
        _decorate(given, own)
    return word


def _by_id(given: _Arguments) -> None:
    """NIR's decorations and modes have no operands but literals, so none of these can be kept."""
    p, keyword = given.p, given.keyword
    if keyword.text == "spirv_decorate_id":
        name = given.name_of(given.id, grammar.DECORATIONS, "decoration")
    else:
        name = given.name_of(given.id, grammar.EXECUTION_MODES, "execution mode")
    if name not in _HINTS:
        raise p.error(keyword, f"{keyword.text} does not support {name}")
    p.log.warn(keyword, f"{name} is only a hint, and is left out")


def _instruction(given: _Arguments) -> str:
    """The name of a foreign operation."""
    if given.set.replace(".", "_").isidentifier() and given.id >= 0:
        return f"{given.set}:{given.id}"
    name = given.name_of(given.id, grammar.OPCODES, "instruction")
    if name.startswith(_NOT_CALLABLE) or given.set or given.rest:
        raise given.p.error(given.keyword, f"a function cannot stand for {given.set or f'Op{name}'} in this way")
    return f"Op{name}"


def _decorate(given: _Arguments, own: ir.QualifierMap) -> None:
    name, word = given.name_of(given.id, grammar.DECORATIONS, "decoration"), given.keyword.text
    value = given.rest[0] if given.rest else None
    if len(given.rest) > 1 or isinstance(value, Type) or isinstance(value, str) != word.endswith("string"):
        raise given.p.error(given.keyword, f"{word} does not support these operands")
    own[_QUALIFIER_NAMES.get(name, name)] = (
        given.name_of(value, grammar.BUILTINS, "built-in") if name == "BuiltIn" else value
    )


def parse_type(p: Parser) -> Type:
    """Only the types that NIR has."""
    given = _Arguments(p, p.advance())
    given.require()
    name, rest = given.name_of(given.id, grammar.OPCODES, "instruction"), given.rest
    first, last = (rest[0], rest[-1]) if rest else (None, None)
    if name in _TYPES and not rest:
        return _TYPES[name]
    if isinstance(first, int) and (name, len(rest)) in (("TypeFloat", 1), ("TypeInt", 2)):
        return types.vector("float" if name == "TypeFloat" else "int" if last else "uint", first)
    if name == "TypeVector" and isinstance(first, Type) and isinstance(last, int):
        return first.resized(last)
    members = [types.Member(f"_{i}", type) for i, type in enumerate(rest) if isinstance(type, Type)]
    if name == "TypeStruct" and len(members) == len(rest):
        return types.struct("spirv_struct", members)
    is_address = name == "TypePointer" and first == grammar.STORAGE_CLASSES["PhysicalStorageBuffer"]
    if is_address and isinstance(last, Type) and last.components:
        reference = types.reference(f"{last.name}*")
        p.unit.referents[reference] = last
        return reference
    raise p.error(given.keyword, f"spirv_type does not support Op{name} with these operands")

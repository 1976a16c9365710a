"""What the reader knows so far, and the table of handlers that the other modules fill."""

from __future__ import annotations

from collections.abc import Callable

from nirshade.errors import InvalidIRError
from nirshade.hints import Final, TypeAlias
from nirshade.nir import modes, structure, types
from nirshade.nir.ir import Constant, Function, Instr, Shader, SpecConstant, Value
from nirshade.nir.op import Op
from nirshade.nir.typecheck import CheckingBuilder
from nirshade.nir.types import ReferenceType, Type
from nirshade.spirv import grammar
from nirshade.spirv.reader.binary import Instruction

Handler: TypeAlias = Callable[["Reader", list[int]], None]
Decorations: TypeAlias = "dict[str, int | str | None]"

# By opcode: outside functions, and inside them.
GLOBAL_HANDLERS: Final[dict[int, Handler]] = {}
HANDLERS: Final[dict[int, Handler]] = {}
# By `SET:NUMBER`. They get the words as if the set and the number were not there.
EXTENDED_HANDLERS: Final[dict[str, Handler]] = {}
OPCODE_NAMES: Final = {number: name for name, number in grammar.OPCODES.items()}


def register(spelling: str, handler: Handler) -> None:
    """For use inside functions, by an operation table's spelling."""
    if spelling.startswith("GLSL."):
        EXTENDED_HANDLERS[f"GLSL.std.450:{grammar.GLSL_STD_450[spelling[5:]]}"] = handler
    elif ":" in spelling:
        EXTENDED_HANDLERS[spelling] = handler
    else:
        HANDLERS[grammar.OPCODES[spelling]] = handler


def handles(*spellings: str) -> Callable[[Handler], Handler]:
    def add(handler: Handler) -> Handler:
        for spelling in spellings:
            register(spelling, handler)
        return handler

    return add


def handles_global(*names: str) -> Callable[[Handler], Handler]:
    def add(handler: Handler) -> Handler:
        for name in names:
            GLOBAL_HANDLERS[grammar.OPCODES[name]] = handler
        return handler

    return add


class Names:
    """One of the grammar's enumerations, from numbers to names."""

    def __init__(self, what: str, numbers: dict[str, int]) -> None:
        self.what = what
        self.names = {number: name for name, number in numbers.items()}

    def __getitem__(self, number: int) -> str:
        if number not in self.names:
            raise InvalidIRError(f"unknown {self.what} {number}")
        return self.names[number]


class _ModuleBuilder(CheckingBuilder):
    """Outside a function it makes specialization constants."""

    def __init__(self, shader: Shader) -> None:
        super().__init__(shader)
        self.is_global = True

    def insert(self, instr: Instr) -> Value:
        if self.is_global:
            instr = SpecConstant("", instr.op, instr.type, instr.srcs, instr.indices)
            self.shader.spec_constants.append(instr)
        return super().insert(instr)


class Reader:
    """The dictionaries are by SPIR-V id.

    NIR has no image or sampler values, so the id of a loaded one stands for the pointer that it was loaded from.
    """

    def __init__(self, shader: Shader) -> None:
        self.shader = shader
        self.b = _ModuleBuilder(shader)
        self.current = Instruction(0, [], 0)
        self.types: dict[int, Type] = {}
        self.values: dict[int, Value] = {}
        self.functions: dict[int, Function] = {}
        self.function = Function("")
        self.parameters: dict[Function, list[tuple[int, Value]]] = {}
        self.names: dict[int, str] = {}
        self.member_names: dict[tuple[int, int], str] = {}
        self.decorations: dict[int, Decorations] = {}
        self.member_decorations: dict[tuple[int, int], Decorations] = {}
        self.flags: dict[int, int] = {}
        self.sets: dict[int, str] = {}  # of extended instructions
        self.debug_files: dict[int, str] = {}
        self.last_source = ""
        self.samplers: dict[int, Value] = {}  # the sampler of an OpSampledImage, whose value is its texture
        self.texels: dict[int, list[Value]] = {}  # the image, coordinate and sample of an OpImageTexelPointer
        self.derefs: dict[int, tuple[Value, Type]] = {}  # an access chain into global memory, and its reference type
        self.referent_ids: dict[int, int] = {}  # of each pointer type, since a forward declaration does not say
        self.deferred: list[Instruction] = []  # entry points and their modes, which refer ahead

    def run(self, instruction: Instruction, handlers: dict[int, Handler], fallback: Handler) -> None:
        self.current = instruction
        handlers.get(instruction.opcode, fallback)(self, instruction.words)

    @property
    def opcode_name(self) -> str:
        return OPCODE_NAMES.get(self.current.opcode, "")

    def type(self, id: int) -> Type:
        type = self.types.get(id)
        if type is None:
            raise InvalidIRError(f"id %{id} is not a type" if id in self.values else f"undefined id %{id}")
        return type

    def value(self, id: int) -> Value:
        value = self.values.get(id)
        if value is None:
            if id in self.derefs:
                return self.b.emit(structure.DEREF_CAST, self.derefs[id][1], [self.derefs[id][0]])
            is_defined = id in self.types or id in self.functions or id in self.texels
            raise InvalidIRError(f"id %{id} cannot be used as a value" if is_defined else f"undefined id %{id}")
        return value

    def pointer(self, id: int) -> Value:
        """SPIR-V's pointers to global memory are references in NIR, except where they are followed."""
        value = self.derefs[id][0] if id in self.derefs else self.value(id)
        if isinstance(value.type, ReferenceType):
            type = types.pointer(modes.MEM_GLOBAL, self.shader.referents[value.type])
            return self.b.emit(structure.DEREF_CAST, type, [value])
        return value

    def operands(self, ids: list[int]) -> list[Value]:
        return [self.value(id) for id in ids]

    def integer(self, id: int) -> int:
        value = self.value(id)
        if not isinstance(value, Constant) or not value.type.is_integer or value.parts:
            raise InvalidIRError(f"id %{id} must be a constant integer")
        return value.bits

    def define(self, id: int, value: Value) -> None:
        if id in self.values or id in self.types:
            raise InvalidIRError(f"id %{id} is defined twice")
        self.values[id] = value

    def result(self, w: list[int], op: Op, srcs: list[Value], indices: tuple[int, ...] = (), flags: int = 0) -> None:
        """Adds the instruction whose type and id are the first two words."""
        flags |= self.flags.get(w[1], 0)
        self.define(w[1], self.b.insert(Instr(op, self.type(w[0]), srcs, indices, flags, self.b.loc)))

"""NIR's objects: values, instructions, structured control flow, functions and the shader.

Three rules make every pass a single forward sweep, with no use lists and no dominator tree:

- A construct (if, loop, switch) is an instruction that holds regions, and every region ends in one jump.
- A jump carries one source for each phi of the label that it goes to. So a use always comes after its definition.
- A value is visible only after itself in its own region, nested regions included. It leaves through a phi.

Constants, undefs, strings, variables, parameters and specialization constants are in no region, and visible in all.
"""

from __future__ import annotations

from nirshade import limits
from nirshade.errors import InvalidIRError
from nirshade.hints import Final
from nirshade.nir import scalars, structure, types
from nirshade.nir.modes import Mode, Stage
from nirshade.nir.op import Op
from nirshade.nir.qualifiers import NO_QUALIFIERS, Qualifiers
from nirshade.nir.types import PointerType, Type

EXACT: Final = 1  # precise, or NoContraction
MEDIUMP: Final = 2
NON_UNIFORM: Final = 4
NO_SIGNED_WRAP: Final = 8
NO_UNSIGNED_WRAP: Final = 16
VOLATILE: Final = 32
NON_TEMPORAL: Final = 64
SIGN_EXTEND: Final = 128
ZERO_EXTEND: Final = 256
ROUND_TO_EVEN: Final = 512
ROUND_TO_ZERO: Final = 1024
FLAG_NAMES: Final = {
    EXACT: "exact",
    MEDIUMP: "mediump",
    NON_UNIFORM: "non_uniform",
    NO_SIGNED_WRAP: "nsw",
    NO_UNSIGNED_WRAP: "nuw",
    VOLATILE: "volatile",
    NON_TEMPORAL: "non_temporal",
    SIGN_EXTEND: "sign_extend",
    ZERO_EXTEND: "zero_extend",
    ROUND_TO_EVEN: "rtne",
    ROUND_TO_ZERO: "rtz",
}


class Location:
    __slots__ = ("column", "file", "line")

    def __init__(self, file: str, line: int, column: int) -> None:
        self.file = file
        self.line = line
        self.column = column


def same_place(a: Location | None, b: Location | None) -> bool:
    if a is None or b is None:
        return a is b
    return a.line == b.line and a.column == b.column and a.file == b.file


class Value:
    __slots__ = ("type",)

    def __init__(self, type: Type) -> None:
        self.type = type

    @property
    def pointer(self) -> PointerType:
        """The type of a value that has to be a pointer."""
        if not isinstance(self.type, PointerType):
            raise InvalidIRError(f"expected a pointer, not {self.type}")
        return self.type

    @property
    def pointee(self) -> Type:
        return self.pointer.pointee

    @property
    def mode(self) -> Mode:
        return self.pointer.mode


class Constant(Value):
    """A scalar has unsigned `bits`, and a composite has `parts`. Get one from the Shader, which interns them."""

    __slots__ = ("bits", "is_zero", "parts")

    def __init__(self, type: Type, bits: int, parts: tuple[Constant, ...]) -> None:
        _check_size(type)
        self.type = type
        self.bits = bits
        self.parts = parts
        self.is_zero: bool = bits == 0 and all(part.is_zero for part in parts)

    @property
    def number(self) -> int | float:
        return scalars.decode(self.bits, self.type.base, self.type.bit_size)

    @property
    def components(self) -> tuple[Constant, ...]:
        return self.parts or (self,)


def _check_size(type: Type) -> None:
    if type.count > limits.CONSTANT_PARTS or type.scalars > limits.CONSTANT_SCALARS:
        sizes = f"{limits.CONSTANT_PARTS} elements and {limits.CONSTANT_SCALARS} scalars"
        raise InvalidIRError(f"a constant {type} is past the limits of {sizes}")


class Undef(Value):
    __slots__ = ()


class String(Value):
    __slots__ = ("text",)

    def __init__(self, text: str) -> None:
        self.type = types.STRING
        self.text = text


class Variable(Value):
    """As a value it is the pointer to its storage, which Mesa spells `deref_var`."""

    __slots__ = ("initializer", "name", "qualifiers")

    def __init__(
        self,
        name: str,
        mode: Mode,
        type: Type,
        qualifiers: Qualifiers = NO_QUALIFIERS,
        initializer: Value | None = None,
    ) -> None:
        self.type = types.pointer(mode, type)
        self.name = name
        self.qualifiers = qualifiers
        self.initializer = initializer


class Param(Value):
    __slots__ = ("name", "qualifiers")

    def __init__(self, name: str, type: Type, qualifiers: Qualifiers = NO_QUALIFIERS) -> None:
        self.type = type
        self.name = name
        self.qualifiers = qualifiers


class Instr(Value):
    """An instruction, which is also the value that it defines. Its type is void if it defines none."""

    __slots__ = ("flags", "indices", "loc", "op", "srcs")

    def __init__(
        self,
        op: Op,
        type: Type,
        srcs: list[Value],
        indices: tuple[int, ...] = (),
        flags: int = 0,
        loc: Location | None = None,
    ) -> None:
        self.type = type
        self.op = op
        self.srcs = srcs
        self.indices = indices
        self.flags = flags
        self.loc = loc


class SpecConstant(Instr):
    """A `spec_constant`, or an operation on constants and earlier specialization constants."""

    __slots__ = ("depth", "name")

    def __init__(self, name: str, op: Op, type: Type, srcs: list[Value], indices: tuple[int, ...] = ()) -> None:
        super().__init__(op, type, srcs, indices)
        self.name = name
        self.depth: int = 1 + max([src.depth for src in srcs if isinstance(src, SpecConstant)], default=0)
        if self.depth > limits.NESTING:  # what evaluates or writes one recurses
            raise InvalidIRError(f"specialization constants form a chain longer than the limit of {limits.NESTING}")


class Phi(Instr):
    """The jumps to its label supply its values. Its one source, if any, is its value on entering a loop or case."""

    __slots__ = ()

    def __init__(self, type: Type, initial: Value | None = None, flags: int = 0) -> None:
        super().__init__(structure.PHI, type, [] if initial is None else [initial], (), flags)


class Label:
    """A place that jumps go to."""

    __slots__ = ("phis",)

    def __init__(self) -> None:
        self.phis: list[Phi] = []


class Region(Label):
    __slots__ = ("instrs",)

    def __init__(self) -> None:
        self.phis = []
        self.instrs: list[Instr] = []

    @property
    def jump(self) -> Jump:
        last = self.instrs[-1]
        assert isinstance(last, Jump)
        return last


class Jump(Instr):
    __slots__ = ("target",)

    def __init__(self, op: Op, target: Label | None, srcs: list[Value], loc: Location | None = None) -> None:
        super().__init__(op, types.VOID, srcs, (), 0, loc)
        self.target = target


class Construct(Instr):
    """Structured control flow. What follows it runs when a `break` goes to `merge`, whose phis are its results."""

    __slots__ = ("merge", "regions")

    def __init__(self, op: Op, srcs: list[Value], regions: list[Region]) -> None:
        super().__init__(op, types.VOID, srcs)
        self.regions = regions
        self.merge = Label()


class If(Construct):
    """Its regions are then and else. Only their own last jumps may go to its merge."""

    __slots__ = ()

    def __init__(self, condition: Value) -> None:
        super().__init__(structure.IF, [condition], [Region(), Region()])


class Loop(Construct):
    """The body's phis are visible in the continue list too. The only way out of that list is its last jump."""

    __slots__ = ()

    def __init__(self) -> None:
        super().__init__(structure.LOOP, [], [Region(), Region()])

    @property
    def body(self) -> Region:
        return self.regions[0]

    @property
    def continue_list(self) -> Region:
        return self.regions[1]


class Switch(Construct):
    """`cases` has each region's values, as unsigned bits. The region numbered `default` also takes all others."""

    __slots__ = ("cases", "default")

    def __init__(self, selector: Value, cases: list[list[int]], default: int) -> None:
        super().__init__(structure.SWITCH, [selector], [Region() for _ in cases])
        self.cases = cases
        self.default = default


class Function:
    """`hints` is SPIR-V's function control mask, and `qualifiers` apply to the result."""

    __slots__ = ("body", "hints", "locals", "name", "params", "qualifiers", "result")

    def __init__(self, name: str, result: Type = types.VOID) -> None:
        self.name = name
        self.result = result
        self.params: list[Param] = []
        self.locals: list[Variable] = []
        self.body = Region()
        self.hints = 0
        self.qualifiers = NO_QUALIFIERS


class Call(Instr):
    __slots__ = ("callee",)

    def __init__(self, callee: Function, arguments: list[Value]) -> None:
        super().__init__(structure.CALL, callee.result, arguments)
        self.callee = callee


class EntryPoint:
    """`interface` has the variables that it declares, used or not. `modes` are SPIR-V's execution modes."""

    __slots__ = ("function", "interface", "modes", "name", "stage", "workgroup_size")

    def __init__(self, name: str, stage: Stage, function: Function) -> None:
        self.name = name
        self.stage = stage
        self.function = function
        self.interface: list[Variable] = []
        self.modes: list[tuple[str, tuple[int, ...]]] = []
        self.workgroup_size: list[Value] = []  # three constants or specialization constants, if it has workgroups


class Shader:
    """A module: one or more entry points, and all that they share."""

    def __init__(self) -> None:
        self.entry_points: list[EntryPoint] = []
        self.functions: list[Function] = []
        self.variables: list[Variable] = []
        self.spec_constants: list[SpecConstant] = []
        self.referents: dict[Type, Type] = {}  # what each reference type refers to
        self.annotations: list[Instr] = []  # non-semantic instructions outside any function
        self.spirv_version = (1, 0)
        self.capabilities: list[str] = []
        self.extensions: list[str] = []
        self.memory_model = "GLSL450"
        self.language = ("Unknown", 0)
        self.sources: dict[str, str] = {}  # text by file name, where it is known
        self._constants: dict[tuple[Type, object], Constant] = {}
        self._undefs: dict[Type, Undef] = {}

    def remove_variables(self, gone: set[Value]) -> None:
        self.variables = [variable for variable in self.variables if variable not in gone]
        for entry in self.entry_points:
            entry.interface = [variable for variable in entry.interface if variable not in gone]

    def scalar(self, type: Type, bits: int) -> Constant:
        key = (type, bits)
        return self._constants.get(key) or self._constants.setdefault(key, Constant(type, bits, ()))

    def composite(self, type: Type, parts: list[Constant]) -> Constant:
        if not parts:
            return self.scalar(type, 0)
        frozen = tuple(parts)
        key = (type, frozen)
        return self._constants.get(key) or self._constants.setdefault(key, Constant(type, 0, frozen))

    def constant(self, type: Type, number: int | float) -> Constant:
        """A scalar, or a vector with that number in every component."""
        part = self.scalar(type.scalar, scalars.encode(number, type.base, type.bit_size))
        return self.composite(type, [part] * type.count) if type.count else part

    def zero(self, type: Type) -> Constant:
        key = (type, None)
        if key not in self._constants:
            _check_size(type)
            self._constants[key] = self.composite(type, [self.zero(type.child(i)) for i in range(type.count)])
        return self._constants[key]

    def undef(self, type: Type) -> Undef:
        return self._undefs.get(type) or self._undefs.setdefault(type, Undef(type))


def made_by(value: Value, op: Op) -> Instr | None:
    """The value as an instruction, if it is one with that operation."""
    return value if isinstance(value, Instr) and value.op is op else None


def deref_path(pointer: Value) -> tuple[Value, list[Instr]]:
    """What a pointer is derived from, usually a variable, and the derefs that lead from there to it."""
    path: list[Instr] = []
    while isinstance(pointer, Instr) and pointer.op.kind == "deref":
        path.append(pointer)
        pointer = pointer.srcs[0]
    path.reverse()
    return pointer, path


def deref_root(pointer: Value) -> Value:
    while isinstance(pointer, Instr) and pointer.op.kind == "deref":
        pointer = pointer.srcs[0]
    return pointer


def deref_index(deref: Instr) -> int:
    """Which child a deref selects, or -1 if that is not a constant that is sure to be in range."""
    if deref.op is structure.DEREF_STRUCT:
        return deref.indices[0]
    parent, index = deref.srcs[0].pointee, deref.srcs[1]
    if deref.op is not structure.DEREF_ARRAY or not isinstance(index, Constant) or types.has_spec_length(parent):
        return -1
    return index.bits if index.bits < parent.count else -1

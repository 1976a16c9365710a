"""GLSL IR: Mesa's typed tree, between the parser and NIR.

An rvalue has no side effects, and is evaluated where the statement that holds it runs. Calls, assignments and anything
that short-circuits are statements, which leave their results in temporaries. Every conversion is explicit.
"""

from __future__ import annotations

from nirshade.glsl.tokens import Token
from nirshade.hints import Final, TypeAlias
from nirshade.nir import ir as nir
from nirshade.nir import types
from nirshade.nir.texture import TexOp
from nirshade.nir.types import Type

# When an rvalue is known. A DERIVED one depends on specialization constants alone, but SPIR-V cannot say how.
RUNTIME: Final = 0
DERIVED: Final = 1
SPECIALIZED: Final = 2
CONSTANT: Final = 3

PARAMETER_MODES: Final = ("in", "const_in", "out", "inout")
VARYING_MODES: Final = ("shader_in", "shader_out")
RESOURCE_MODES: Final = ("uniform", "shader_storage")
PAYLOAD_MODES: Final = (
    "ray_payload",
    "ray_payload_in",
    "ray_hit_attrib",
    "callable_data",
    "callable_data_in",
    "task_payload",
)
MODES: Final = (
    "auto",
    "temporary",
    "spec_constant",
    "shader_shared",
    "shader_record",
    *PAYLOAD_MODES,
    *VARYING_MODES,
    *RESOURCE_MODES,
    *PARAMETER_MODES,
)

# Keys of Variable.lengths, besides the numbers of members: its own dimension, and the one inside that.
OUTER: Final = -1
INNER: Final = -2

# Keys of Unit.layout that no layout qualifier sets. A name from SPIR-V follows each of the last three.
VULKAN_MEMORY_MODEL: Final = "gl_VulkanMemoryModel"
CAPABILITY: Final = "gl_Capability:"
EXTENSION: Final = "gl_Extension:"
EXECUTION_MODE: Final = "gl_ExecutionMode:"

# Under NIR's names, where it has them. A flag's value is None.
QualifierMap: TypeAlias = "dict[str, int | str | None]"


class Node:
    __slots__ = ("loc",)

    def __init__(self, loc: Token) -> None:
        self.loc = loc

    def operands(self) -> list[Rvalue]:
        return []

    def bodies(self) -> list[list[Node]]:
        return []


class Rvalue(Node):
    """`constant` is the value if `constness` is CONSTANT. A bare Rvalue is the result of a void call."""

    __slots__ = ("constant", "constness", "depth", "type")

    def __init__(self, loc: Token, type: Type, constness: int = RUNTIME, depth: int = 0) -> None:
        self.loc = loc
        self.type = type
        self.constness = constness
        self.depth = depth
        self.constant: nir.Constant | None = None


class Constant(Rvalue):
    """A literal has no precision, but what is folded from a `const` variable has that variable's."""

    __slots__ = ("is_highp", "value")

    def __init__(self, loc: Token, value: nir.Constant, is_highp: bool = False) -> None:
        super().__init__(loc, value.type, CONSTANT)
        self.value = self.constant = value
        self.is_highp = is_highp


class String(Rvalue):
    __slots__ = ("text",)

    def __init__(self, loc: Token, text: str) -> None:
        super().__init__(loc, types.STRING)
        self.text = text


class Variable(Node):
    """In a body it is its own declaration. A block without an instance name has no `name`.

    A temporary that is `const` gets one value, from its `initializer` or from a call, and needs no storage. Any other
    initializer is a constant, or for a `spec_constant` an expression of earlier ones.
    """

    __slots__ = ("initializer", "is_used", "is_written", "lengths", "mode", "name", "qualifiers", "type")

    def __init__(self, loc: Token, name: str, type: Type, mode: str, qualifiers: QualifierMap | None = None) -> None:
        self.loc = loc
        self.name = name
        self.type = type
        self.mode = mode
        self.qualifiers: QualifierMap = qualifiers or {}
        self.initializer: Rvalue | None = None
        self.is_used = False
        self.is_written = False
        self.lengths: dict[int, int] = {}  # that constant indices ask of its unsized arrays

    @property
    def is_value(self) -> bool:
        return self.mode == "temporary" and "const" in self.qualifiers

    @property
    def label(self) -> str:
        """What messages call it."""
        return self.name or types.without_arrays(self.type).name

    def number(self, qualifier: str, default: int = 0) -> int:
        value = self.qualifiers.get(qualifier)
        return value if isinstance(value, int) else default

    def operands(self) -> list[Rvalue]:
        return [] if self.initializer is None else [self.initializer]


class VarRef(Rvalue):
    __slots__ = ("variable",)

    def __init__(self, loc: Token, variable: Variable) -> None:
        super().__init__(loc, variable.type)
        self.variable = variable
        initializer = variable.initializer
        if variable.mode == "spec_constant":
            self.constness = SPECIALIZED
        elif "derived" in variable.qualifiers:
            self.constness = DERIVED
        elif initializer is not None and variable.mode == "auto" and "const" in variable.qualifiers:
            self.constness, self.constant = CONSTANT, initializer.constant


class Selection(Rvalue):
    """A part of `base`."""

    __slots__ = ("base",)

    def __init__(self, loc: Token, type: Type, base: Rvalue) -> None:
        super().__init__(loc, type, min(base.constness, SPECIALIZED), base.depth + 1)
        self.base = base

    def operands(self) -> list[Rvalue]:
        return [self.base]


class ArrayRef(Selection):
    """An element of an array, a column of a matrix or a component of a vector."""

    __slots__ = ("index",)

    def __init__(self, loc: Token, base: Rvalue, index: Rvalue) -> None:
        super().__init__(loc, base.type.child(0), base)
        self.index = index
        self.depth = max(self.depth, index.depth + 1)
        if index.constant is None:
            self.constness = min(self.constness, index.constness, DERIVED)

    def operands(self) -> list[Rvalue]:
        return [self.base, self.index]


class RecordRef(Selection):
    __slots__ = ("member",)

    def __init__(self, loc: Token, base: Rvalue, member: int) -> None:
        super().__init__(loc, base.type.child(member), base)
        self.member = member

    @property
    def field(self) -> types.Member:
        struct = self.base.type
        assert isinstance(struct, types.StructType)
        return struct.members[self.member]


class Swizzle(Selection):
    __slots__ = ("picks",)

    def __init__(self, loc: Token, base: Rvalue, picks: tuple[int, ...]) -> None:
        super().__init__(loc, base.type.resized(len(picks)), base)
        self.picks = picks

    def as_target(self) -> tuple[tuple[int, ...], tuple[int, ...]]:
        """The mask of a store to it, and the swizzle that puts the value in that order, or () if it is so already."""
        mask = tuple(sorted(self.picks))
        return mask, () if mask == self.picks else tuple([self.picks.index(i) for i in mask])


class Expression(Rvalue):
    """`op` is an operator or function as GLSL spells it, or one of the few others in operations.py."""

    __slots__ = ("op", "sources")

    def __init__(self, loc: Token, type: Type, op: str, sources: list[Rvalue], constness: int = RUNTIME) -> None:
        super().__init__(loc, type, constness, 1 + max([source.depth for source in sources]))
        self.op = op
        self.sources = sources

    def operands(self) -> list[Rvalue]:
        return self.sources


class Texture(Rvalue):
    """`sources` have NIR's names. It is sparse if its type is a struct: the residency code, then the texel."""

    __slots__ = ("op", "sampler", "sources")

    def __init__(self, loc: Token, type: Type, op: TexOp, sampler: Rvalue, sources: dict[str, Rvalue]) -> None:
        super().__init__(loc, type, RUNTIME, 1 + max([source.depth for source in [sampler, *sources.values()]]))
        self.op = op
        self.sampler = sampler
        self.sources = sources

    def operands(self) -> list[Rvalue]:
        return [self.sampler, *self.sources.values()]


class Assign(Node):
    """`mask` has the components of a scalar or vector that are written, rising, and `rhs` has one for each."""

    __slots__ = ("lhs", "mask", "rhs")

    def __init__(self, loc: Token, mask: tuple[int, ...], lhs: Rvalue, rhs: Rvalue) -> None:
        self.loc = loc
        self.mask = mask
        self.lhs = lhs
        self.rhs = rhs

    def operands(self) -> list[Rvalue]:
        return [self.lhs, self.rhs]


class Signature:
    """One overload of a function. It has no `body` if it is only declared, or if it `is_builtin`."""

    __slots__ = ("body", "is_builtin", "loc", "name", "params", "qualifiers", "result")

    def __init__(self, loc: Token, name: str, result: Type, params: list[Variable], is_builtin: bool = False) -> None:
        self.loc = loc
        self.name = name
        self.result = result
        self.params = params
        self.is_builtin = is_builtin
        self.qualifiers: QualifierMap = {}
        self.body: list[Node] | None = None

    @property
    def types(self) -> tuple[Type, ...]:
        return tuple([param.type for param in self.params])


class Call(Node):
    """An `out` or `inout` argument is copied back after the call, to where it was before the call."""

    __slots__ = ("arguments", "callee", "result")

    def __init__(self, loc: Token, callee: Signature, result: VarRef | None, arguments: list[Rvalue]) -> None:
        self.loc = loc
        self.callee = callee
        self.result = result
        self.arguments = arguments

    def operands(self) -> list[Rvalue]:
        return self.arguments if self.result is None else [*self.arguments, self.result]


class If(Node):
    """`hints` are as in NIR's constructs."""

    __slots__ = ("condition", "hints", "otherwise", "then")

    def __init__(self, loc: Token, condition: Rvalue, then: list[Node], otherwise: list[Node]) -> None:
        self.loc = loc
        self.condition = condition
        self.then = then
        self.otherwise = otherwise
        self.hints: tuple[int, ...] = ()

    def operands(self) -> list[Rvalue]:
        return [self.condition]

    def bodies(self) -> list[list[Node]]:
        return [self.then, self.otherwise]


class Loop(Node):
    """Repeats until a jump leaves it. `step` runs after the body and after `continue`, and has no jump of its own."""

    __slots__ = ("body", "hints", "step")

    def __init__(self, loc: Token, body: list[Node], step: list[Node]) -> None:
        self.loc = loc
        self.body = body
        self.step = step
        self.hints: tuple[int, ...] = ()

    def bodies(self) -> list[list[Node]]:
        return [self.body, self.step]


class Case:
    """`labels` has None for `default`. The body falls through into the next."""

    __slots__ = ("body", "labels")

    def __init__(self, labels: list[int | None], body: list[Node]) -> None:
        self.labels = labels
        self.body = body


class Switch(Node):
    __slots__ = ("cases", "hints", "selector")

    def __init__(self, loc: Token, selector: Rvalue, cases: list[Case]) -> None:
        self.loc = loc
        self.selector = selector
        self.cases = cases
        self.hints: tuple[int, ...] = ()

    def operands(self) -> list[Rvalue]:
        return [self.selector]

    def bodies(self) -> list[list[Node]]:
        return [case.body for case in self.cases]


class Jump(Node):
    """`kind` is break, continue, return, discard, terminate, demote or unreachable. Only a return has a value."""

    __slots__ = ("kind", "value")

    def __init__(self, loc: Token, kind: str, value: Rvalue | None = None) -> None:
        self.loc = loc
        self.kind = kind
        self.value = value

    def operands(self) -> list[Rvalue]:
        return [] if self.value is None else [self.value]


class Unit:
    """One source, or all those of a stage once they are linked.

    `initializers` run before the entry point. `layout` has what `layout(...) in;` and its kin declare. An array type's
    `spec` is a place in `spec_lengths`. `constants` only interns the values of Constant nodes, and holds `referents`.
    """

    def __init__(self, loc: Token, stage: str, version: int, is_es: bool) -> None:
        self.loc = loc
        self.stage = stage
        self.version = version
        self.is_es = is_es
        self.is_opengl = False
        self.has_precise = False
        self.spirv_version = (1, 0)
        self.entry_point = "main"
        self.variables: list[Variable] = []
        self.initializers: list[Node] = []
        self.signatures: list[Signature] = []
        self.layout: QualifierMap = {}
        self.layout_places: dict[str, Token] = {}
        self.feedback_strides: dict[int, int] = {}  # by buffer
        self.spec_lengths: list[Variable] = []
        self.constants = nir.Shader()
        self.sources: dict[str, str] = {}

    @property
    def referents(self) -> dict[Type, Type]:
        """The block that each buffer reference refers to."""
        return self.constants.referents

    def declare(self, loc: Token, key: str, value: int | str | None = None) -> None:
        self.layout[key], self.layout_places[key] = value, loc

    def main(self) -> Signature | None:
        for signature in self.signatures:
            if signature.name == self.entry_point and signature.body is not None and not signature.params:
                return signature
        return None


def root(value: Rvalue) -> Variable | None:
    """The variable that an rvalue is a part of, if any."""
    while isinstance(value, Selection):
        value = value.base
    return value.variable if isinstance(value, VarRef) else None


def declared(value: Rvalue) -> QualifierMap:
    """The qualifiers of the innermost variable or member that an rvalue is a part of."""
    while isinstance(value, Selection) and not isinstance(value, RecordRef):
        value = value.base
    if isinstance(value, RecordRef):
        return value.field.qualifiers.items
    return value.variable.qualifiers if isinstance(value, VarRef) else {}


def followed(value: Rvalue) -> Rvalue | None:
    """The buffer reference that an rvalue is reached through, if any. The expression `deref` gives its block."""
    while isinstance(value, Selection):
        value = value.base
    return value.sources[0] if isinstance(value, Expression) and value.op == "deref" else None


def storage(value: Rvalue) -> str:
    """The mode of the memory that an rvalue is a part of, or "" if it is only a value."""
    variable = root(value)
    return variable.mode if variable is not None else "" if followed(value) is None else "shader_storage"


def statements(body: list[Node]) -> list[Node]:
    """At any depth, in the order of the text."""
    found: list[Node] = []
    pending = body[::-1]
    while pending:
        found.append(pending.pop())
        for inner in reversed(found[-1].bodies()):
            pending += inner[::-1]
    return found


def references(node: Node) -> list[VarRef]:
    """In a node and its operands, but not in its bodies."""
    found: list[VarRef] = []
    pending = [node]
    while pending:
        node = pending.pop()
        if isinstance(node, VarRef):
            found.append(node)
        else:
            pending += node.operands()[::-1]
    return found

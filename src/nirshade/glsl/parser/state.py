"""What the parser knows at a point in a source: its place, the names in scope, and the statements made so far."""

from __future__ import annotations

from nirshade import limits
from nirshade.errors import Diagnostic
from nirshade.glsl import ir
from nirshade.glsl.language import Language
from nirshade.glsl.log import Log, Rejected, note
from nirshade.glsl.parser.keywords import KEYWORDS, is_reserved
from nirshade.glsl.tokens import END, NAME, Token
from nirshade.glsl.typenames import ORDERING
from nirshade.hints import Final
from nirshade.nir.types import STRING, VOID, Type

_CLOSERS: Final = {"(": ")", "[": "]", "{": "}"}


class Symbol:
    """A struct if it has a `type`. Otherwise a variable, or the `member` of a block that has no instance name."""

    __slots__ = ("depth", "hidden", "loc", "member", "type", "variable")

    def __init__(
        self, loc: Token, variable: ir.Variable | None = None, member: int = -1, type: Type | None = None
    ) -> None:
        self.loc = loc
        self.variable = variable
        self.member = member
        self.type = type
        self.depth = 0
        self.hidden: Symbol | None = None


class Scope:
    __slots__ = ("names", "precisions")

    def __init__(self, precisions: dict[Type, str]) -> None:
        self.names: list[str] = []
        self.precisions = precisions  # shared with the scope around it until one is set


class Parser:
    def __init__(self, tokens: list[Token], language: Language, unit: ir.Unit, log: Log) -> None:
        self.tokens = tokens
        self.position = 0
        self.token = tokens[0]
        self.language = language
        self.unit = unit
        self.log = log
        self.directives: list[tuple[int, list[Token]]] = []  # that are yet to take effect, the next one last

        self.symbols: dict[str, Symbol] = {}
        self.scopes = [Scope({})]
        self.functions: dict[str, list[ir.Signature]] = {}
        self.builtins: dict[tuple[str, Type | None], dict[tuple[Type, ...], ir.Signature]] = {}
        self.block_names: dict[str, dict[str, Token]] = {}  # by name, then by storage
        self.per_vertex: dict[str, list[str]] = {}  # the members that gl_PerVertex is redeclared with, by array
        self.defaults: dict[str, ir.QualifierMap] = {"uniform": {}, "buffer": {}, "shared": {}, "out": {}}
        self.spec_lengths: dict[int, int] = {}  # the place in the unit's, by formula
        self.formulas: dict[object, int] = {}  # by node, and by what a node computes
        self.constant_ids: dict[int, Token] = {}
        self.counter_offsets: dict[int, int] = {}  # the next one, by binding
        self.spec_defaults: dict[ir.Variable, ir.Rvalue] = {}
        self.suspects: set[str] = set()  # names whose declaration failed, so that errors about them are echoes
        self.is_all_invariant = False
        self.has_mediump = False  # so far, and until then no constant's precision matters
        self.may_raise_spirv = False  # no target has settled its version
        self.structs = 0

        self.body = unit.initializers
        self.signature: ir.Signature | None = None
        self.constructs: list[str] = []  # "if", "loop" or "switch" for each one around here
        self.continues = 0
        self.returns = 0
        self.nesting = 0
        self.effect_start = -1  # where an expression starts whose value nothing needs

    def advance(self) -> Token:
        token = self.token
        if token.kind != END:
            self.position += 1
            self.token = self.tokens[self.position]
        return token

    def seek(self, position: int) -> None:
        self.position = position
        self.token = self.tokens[position]

    def peek(self, ahead: int = 1) -> Token:
        return self.tokens[min(self.position + ahead, len(self.tokens) - 1)]

    def accept(self, text: str) -> bool:
        if self.token.text != text:
            return False
        self.advance()
        return True

    def expect(self, text: str) -> Token:
        if self.token.text == text:
            return self.advance()
        previous = self.tokens[self.position - 1]
        if text == ";" and self.position and (self.token.line != previous.line or self.token.text in ("}", "")):
            self.error(previous.just_after(), "expected ';'")
            return previous
        raise self.unexpected(f"'{text}'")

    def unexpected(self, wanted: str) -> Rejected:
        token = self.token
        if token.text in KEYWORDS and not self.language.has(KEYWORDS[token.text][0]):
            return self.unavailable(token)
        return self.error(token, f"expected {wanted}, not {f'{token.text!r}' if token.text else 'the end of the file'}")

    def unavailable(self, keyword: Token) -> Rejected:
        gate = KEYWORDS[keyword.text][0]
        if keyword.text == "subroutine":
            return self.error(keyword, "subroutines are not supported, since SPIR-V has none")
        reason = "is a reserved word" if gate == "never" else self.language.lack(gate)
        return self.error(keyword, f"'{keyword.text}' {reason}")

    def name(self, what: str = "a name") -> Token:
        if self.token.kind != NAME:
            raise self.unexpected(what)
        if is_reserved(self.token.text, self.language):
            raise self.error(self.token, f"expected {what}, but '{self.token.text}' is a reserved word")
        return self.advance()

    def at_keyword(self) -> str:
        """The current word, if it is a keyword of this language."""
        text = self.token.text
        return text if text in KEYWORDS and self.language.has(KEYWORDS[text][0]) else ""

    def after_group(self, position: int) -> int:
        """The place after the bracket that closes the one at `position`."""
        opener, depth = self.tokens[position].text, 0
        while self.tokens[position].kind != END:
            text = self.tokens[position].text
            depth += (text == opener) - (text == _CLOSERS[opener])
            position += 1
            if not depth:
                break
        return position

    def error(self, token: Token, message: str, *notes: Diagnostic) -> Rejected:
        return self.log.error(token, message, *notes)

    def require(self, token: Token, gate: str, what: str) -> None:
        """Parsing goes on either way, since what was meant is clear."""
        if not self.language.has(gate):
            self.error(token, f"{what} {self.language.lack(gate)}")
        elif self.language.warned and self.language.warned_extension(gate):
            self.log.warn(token, f"{what} uses GL_{self.language.warned_extension(gate)}")

    def require_spirv(self, token: Token, version: tuple[int, int], what: str) -> None:
        if self.may_raise_spirv:
            self.unit.spirv_version = max(self.unit.spirv_version, version)
        elif self.unit.spirv_version < version:
            target = "vulkan1.1" if version <= (1, 3) else "vulkan1.2"
            self.error(token, f"{what} needs SPIR-V {version[0]}.{version[1]}, so a target of {target} or later")

    def use_vulkan_memory_model(self, token: Token) -> None:
        if ir.VULKAN_MEMORY_MODEL not in self.unit.layout:
            self.require_spirv(token, (1, 3), "the Vulkan memory model")
            self.unit.declare(token, ir.VULKAN_MEMORY_MODEL)

    def nest(self) -> None:
        self.nesting += 1
        if self.nesting > limits.EXPRESSION_NESTING:
            raise self.log.fatal(self.token, f"this nests deeper than the limit of {limits.EXPRESSION_NESTING}")

    @property
    def is_global(self) -> bool:
        return len(self.scopes) == 1

    def push_scope(self) -> None:
        if len(self.scopes) >= limits.NESTING // 2:  # a loop or a conditional can become two constructs
            raise self.log.fatal(self.token, f"statements nest deeper than the limit of {limits.NESTING // 2}")
        self.scopes.append(Scope(self.scopes[-1].precisions))

    def pop_scope(self) -> None:
        for name in self.scopes.pop().names:
            hidden = self.symbols.pop(name).hidden
            if hidden is not None:
                self.symbols[name] = hidden

    def declare(self, name: Token, symbol: Symbol) -> None:
        text = name.text
        old = self.symbols.get(text)
        first = old.loc if old is not None and old.depth == len(self.scopes) - 1 else None
        if self.is_global and text in self.functions and (self.language.version != 110 or symbol.type):
            first = self.functions[text][0].loc
        if self.is_global and text in self.block_names:
            first = next(iter(self.block_names[text].values()))
        if text.startswith("gl_") and not self.language.has("EXT_spirv_intrinsics"):
            self.error(name, f"'{text}' cannot be declared: names that start with gl_ are reserved")
        if first is not None:
            self.suspects.add(text)
            self.error(name, f"'{text}' is already declared in this scope", note(first, "the first one is here"))
        else:
            symbol.depth, symbol.hidden = len(self.scopes) - 1, old
            self.symbols[text] = symbol
            self.scopes[-1].names.append(text)

    def temporary(self, loc: Token, type: Type, name: str = "tmp", is_value: bool = False) -> ir.VarRef:
        variable = ir.Variable(loc, name, type, "temporary", {"const": None} if is_value else None)
        self.body.append(variable)
        return ir.VarRef(loc, variable)

    def hold(self, value: ir.Rvalue) -> ir.Rvalue:
        """The value as it is now, in a form that is cheap to use again and that no later statement changes."""
        if value.constant is not None or (isinstance(value, ir.VarRef) and value.variable.is_value):
            return value
        if value.constness == ir.SPECIALIZED:
            return ir.VarRef(value.loc, self.spec_constant(value))
        held = self.snapshot(value)
        held.constness = value.constness
        return held

    def snapshot(self, value: ir.Rvalue) -> ir.VarRef:
        """A copy that is neither a constant nor an lvalue."""
        held = self.temporary(value.loc, value.type, is_value=True)
        held.variable.initializer = value
        return held

    def spec_constant(self, value: ir.Rvalue) -> ir.Variable:
        if isinstance(value, ir.VarRef):
            return value.variable
        variable = ir.Variable(value.loc, "", value.type, "spec_constant")
        variable.initializer = value
        self.unit.variables.append(variable)
        return variable

    def pin(self, place: ir.Rvalue) -> ir.Rvalue:
        """The same part of a variable, whatever later statements do to its indices."""
        if isinstance(place, ir.Selection):
            place.base = self.pin(place.base)
            if isinstance(place, ir.ArrayRef):
                place.index = self.hold(place.index)
        elif isinstance(place, ir.Expression) and place.op == "deref":
            held = self.snapshot(place.sources[0])
            held.variable.qualifiers |= dict.fromkeys(ORDERING.intersection(ir.declared(place.sources[0])))
            place.sources = [held]
        elif isinstance(place, ir.Expression) and place.type.is_opaque:  # a handle has no value to hold
            place.sources = [self.pin(one) if one.type.is_opaque else self.hold(one) for one in place.sources]
        elif not isinstance(place, ir.VarRef):
            return self.hold(place)
        return place

    def as_of(self, mark: int, value: ir.Rvalue, is_place: bool = False) -> ir.Rvalue:
        """Operands run from left to right, so one must not see the statements that came after `mark`."""
        if len(self.body) == mark or value.constness or value.type is VOID or value.type is STRING:
            return value
        later = self.body[mark:]
        del self.body[mark:]
        value = self.pin(value) if is_place or value.type.is_opaque else self.hold(value)
        self.body += later
        return value

    def swap_body(self, body: list[ir.Node]) -> list[ir.Node]:
        old, self.body = self.body, body
        return old

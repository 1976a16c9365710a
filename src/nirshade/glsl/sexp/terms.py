"""Reads types, constants and qualifiers, in our dialect and in Mesa's."""

from __future__ import annotations

import re

from nirshade.glsl import ir
from nirshade.glsl.builtins import variables
from nirshade.glsl.log import Log, suggestion
from nirshade.glsl.parser.predeclared import parse_type
from nirshade.glsl.parser.qualifiers import PRECISIONS
from nirshade.glsl.parser.variables import KEPT
from nirshade.glsl.sexp.syntax import Item, Syntax
from nirshade.glsl.typenames import TYPE_NAMES, component_count, named_type, scalar_of
from nirshade.hints import Final
from nirshade.nir import ir as nir
from nirshade.nir import types
from nirshade.nir.formats import FORMATS
from nirshade.nir.qualifiers import Qualifiers
from nirshade.nir.types import Member, StructType, Type

_OTHER_FLAGS: Final = "sys block row_major push_constant derived runtime_sized place spirv_literal spirv_needs".split()
_WORDS: Final = ("builtin", "spirv_instruction", "spirv_needs")
_FLAGS: Final = (*KEPT, *PRECISIONS, *ir.MODES, *_OTHER_FLAGS)
_NUMBERS: Final = """location location_frac index binding descriptor_set offset align input_attachment_index constant_id
    xfb_buffer xfb_stride xfb_offset stream gathered definition buffer_reference_align""".split()
_HEX: Final = re.compile("x(?:[0-9a-f]{2})*")
_CHOICES: Final = {"format": list(FORMATS), "packing": ["std140", "std430", "scalar"]}
# Mesa's words that are ours under another name, or that mean nothing here.
_MESA: Final = {
    "explicit_invariant": "invariant",
    "component": "location_frac",
    **{f"stream{n}": f"stream={n}" for n in (1, 2, 3)},
    **dict.fromkeys(["bindless", "bound", "smooth", "highp", "lowp", "mediump"], ""),
}
# Where Mesa's slots for locations start.
_SLOTS: Final = {("vert", "shader_in"): 15, ("frag", "shader_out"): 4}
_VARYING_SLOTS: Final = 32
_PATCH_SLOTS: Final = 64


class Terms(Syntax):
    """`is_mesa` until a `(shader ...)` form says that the text is ours."""

    def __init__(self, unit: ir.Unit, log: Log) -> None:
        super().__init__(log)
        self.unit = unit
        self.is_mesa = True
        self.structs: dict[str, Type] = {}
        self.variables: dict[str, ir.Variable] = {}
        self.references: dict[Type, Item] = {}  # where each was first named

    def variable(self, item: Item) -> ir.Variable:
        name = self.word(item, "a variable's name")
        if name not in self.variables:
            raise self.log.fatal(
                item.token, f"expected a variable that is declared, not '{name}'{suggestion(name, self.variables)}"
            )
        return self.variables[name]

    def type(self, item: Item) -> Type:
        if item.head == "reference":
            reference = types.reference(self.word(self.items(item, "(reference NAME)", 2)[1], "a name"))
            self.references.setdefault(reference, item)
            return reference
        if item.head == "coopmat":
            parts = self.items(item, "(coopmat TYPE SCOPE ROWS COLUMNS USE)", 6)
            shape = [self._extent(part.items or [part]) for part in parts[2:]]
            return types.cooperative_matrix(self.type(parts[1]), tuple(shape))
        if item.items is not None:
            parts = self.items(
                item, "a type's name or (array TYPE LENGTH)", *((3, 4) if item.head == "array" else (-1,))
            )
            element, (count, spec) = self._part_type(parts[1]), self._extent(parts[2:])
            return types.array(element, count, 0, spec)
        name = item.token.text
        if name in self.structs or name in TYPE_NAMES:
            return self.structs.get(name) or named_type(name)[0]
        if name in variables.STRUCTS:
            return parse_type(name)
        hint = (
            suggestion(name, TYPE_NAMES)
            or "; Mesa's dumps leave out structs and blocks, so add (struct () NAME (() TYPE MEMBER)...)"
        )
        raise self.log.fatal(item.token, f"expected a type that is defined, not '{name}'{hint}")

    def _part_type(self, item: Item) -> Type:
        type = self.type(item)
        if type is types.VOID:
            raise self.expected(item, "the type of an element or member")
        return type

    def _extent(self, parts: list[Item]) -> tuple[int, int]:
        """A number, and maybe the specialization constant whose default it is."""
        count = self.integer(parts[0], "a length")
        if len(parts) == 1:
            return count, -1
        length = self.variable(parts[1])
        if length.mode != "spec_constant":
            raise self.expected(parts[1], "a specialization constant")
        self.unit.spec_lengths += [length] * (length not in self.unit.spec_lengths)
        return count, self.unit.spec_lengths.index(length)

    def define_struct(self, item: Item) -> None:
        parts = item.items or []
        if len(parts) < 3:
            raise self.expected(item, "(struct (QUALIFIER...) NAME ((QUALIFIER...) TYPE MEMBER)...)")
        members: list[Member] = []
        for part in parts[3:]:
            own, type, name = self.items(part, "((QUALIFIER...) TYPE MEMBER)", 3)
            members.append(Member(self.word(name, "a name"), self._part_type(type), Qualifiers(self.qualifiers(own))))
        word = self.word(parts[2], "a name")
        self.structs[word] = types.struct(word.partition("@")[0], members, Qualifiers(self.qualifiers(parts[1])))

    def pairs(self, item: Item) -> ir.QualifierMap:
        words = [self.word(part, "a qualifier").partition("=") for part in self.items(item, "a list of qualifiers")]
        if not all([key for key, _, _ in words]):
            raise self.expected(item, "a name before each '='")
        return {
            key: (int(value) if value.isdecimal() and len(value) < 10 else value) if equals else None
            for key, equals, value in words
        }

    def qualifiers(self, item: Item) -> ir.QualifierMap:
        own: ir.QualifierMap = {}
        for part in self.items(item, "a list of qualifiers"):
            key, equals, value = self.word(part, "a qualifier").partition("=")
            if self.is_mesa:  # which runs the interpolation and the precision together
                key = next((key.removesuffix(word) for word in PRECISIONS if key.endswith(word)), key)
                key, equals, value = f"{_MESA.get(key, key)}{equals}{value}".partition("=")
                if not key or (key == "format" and value not in FORMATS):  # its number differs between releases
                    continue
            is_decoration = key[:1].isupper() and not self.is_mesa  # from spirv_decorate
            if (key in _NUMBERS or is_decoration) and value.isdecimal() and len(value) < 11 and int(value) < 1 << 32:
                own[key] = int(value)
            elif is_decoration and _HEX.fullmatch(value):
                own[key] = bytes.fromhex(value[1:]).decode(errors="replace")
            elif value in _CHOICES.get(key, []) or (key in _WORDS if value else key in _FLAGS or is_decoration):
                own[key] = value or None
            else:
                raise self.expected(part, "a qualifier")
        return own

    def from_mesa(self, variable: ir.Variable) -> None:
        """Mesa knows a built-in by its name, and prints a slot as the location."""
        own, stage = variable.qualifiers, self.unit.stage
        slot = variable.number("location", -1)
        own.pop("location", None)
        if variable.mode == "shader_storage":
            own["runtime_sized"] = None
        if variable.mode not in ir.VARYING_MODES:
            return
        rows = variables.VARIABLES.get(variable.name, [])
        builtin = rows[0][3] if rows else ""
        first = _SLOTS.get((stage, variable.mode), _PATCH_SLOTS if "patch" in own else _VARYING_SLOTS)
        if builtin:
            own["builtin"] = "VertexIndex" if builtin == "VertexId" and not self.unit.is_opengl else builtin
        elif slot >= first:
            own["location"] = slot - first

    def constant(self, type: Type, item: Item) -> nir.Constant:
        pool, count = self.unit.constants, type.count if type.depth else component_count(type)
        parts = self.items(item, f"a list of {count} values for {type}", count or -1)
        if not type.depth:
            values = [self._scalar(scalar_of(type), part) for part in parts]
            if isinstance(type, types.MatrixType):
                rows = type.column.components
                values = [pool.composite(type.column, values[i : i + rows]) for i in range(0, count, rows)]
            return pool.composite(type, values) if type.count else values[0]
        values = []
        for i, part in enumerate(parts):
            inner = self.items(part, "(MEMBER (constant ...))", 2)[1] if isinstance(type, StructType) else part
            _, name, numbers = self.items(inner, f"(constant {type.child(i)} (...))", 3)
            if self.type(name) is not type.child(i):
                raise self.expected(name, str(type.child(i)))
            values.append(self.constant(type.child(i), numbers))
        return pool.composite(type, values)

    def _scalar(self, type: Type, item: Item) -> nir.Constant:
        pool, text = self.unit.constants, self.word(item, "a number")
        if type.base != "float":
            return pool.constant(type, self.integer(item, f"a value of type {type}", -(1 << 63)))
        try:
            if text.startswith("nan:"):
                return pool.scalar(type, int(text[4:], 16) % (1 << type.bit_size))
            return pool.constant(type, float.fromhex(text) if "x" in text else float(text))
        except (ValueError, OverflowError):
            raise self.expected(item, "a number") from None

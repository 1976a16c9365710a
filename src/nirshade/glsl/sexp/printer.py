"""Writes a linked unit as S-expressions."""

from __future__ import annotations

import json
import math

from nirshade.glsl import ir
from nirshade.glsl.sexp import forms
from nirshade.glsl.typenames import scalar_of, type_name
from nirshade.hints import Final
from nirshade.nir import ir as nir
from nirshade.nir import scalars, types
from nirshade.nir.builtins import is_system_value
from nirshade.nir.types import ArrayType, CooperativeMatrixType, ReferenceType, StructType, Type

_MESA_OPERATORS: Final = {glsl: mesa for mesa, glsl in forms.OPERATORS.items()}
_BY_ARITY: Final = {key: mesa for mesa, key in forms.BY_ARITY.items()}
_HEADS: Final = {form.node: form.head for form in reversed(forms.FORMS)}
_OPTIONAL: Final = ("initializer", "result", "hints", "step", "continue", "value", "condition")


def print_unit(unit: ir.Unit) -> str:
    return _Printer(unit).print()


def _qualifiers(own: ir.QualifierMap) -> list[str]:
    """Only what spirv_decorate_string gives can be any text, so that is in hex."""
    words = {
        k: f"x{v.encode(errors='replace').hex()}" if isinstance(v, str) and k[0].isupper() else v
        for k, v in own.items()
    }
    return [key if value is None else f"{key}={value}" for key, value in sorted(words.items())]


def _letter(type: Type) -> str:
    scalar = type.element if isinstance(type, CooperativeMatrixType) else scalar_of(type)
    return (
        "d" if scalar is types.DOUBLE else scalar.base[0] + ("" if scalar.bit_size in (1, 32) else str(scalar.bit_size))
    )


def _number(constant: nir.Constant) -> str:
    """The fewest digits that give the same bits. A NaN has its bits written out."""
    number, type = constant.number, constant.type
    if not isinstance(number, float):
        return str(number)
    if math.isnan(number):
        return f"nan:{constant.bits:#x}"
    candidates = [float(f"{number:.{digits}g}") for digits in (6, 7, 8, 9, 17)]
    return repr(next(short for short in candidates if scalars.encode(short, "float", type.bit_size) == constant.bits))


class _Printer:
    def __init__(self, unit: ir.Unit) -> None:
        self.unit = unit
        self.names: dict[object, str] = {}
        self.counts: dict[tuple[bool, str], int] = {}
        self.structs: list[str] = []

    def print(self) -> str:
        unit = self.unit
        own: ir.QualifierMap = {key: getattr(unit, key) for key in forms.HEADER if getattr(unit, key)}
        own = {key: None if value is True else value for key, value in own.items()}
        own["spirv"] = f"{unit.spirv_version[0]}.{unit.spirv_version[1]}"
        own["format"] = forms.FORMAT_VERSION
        lines = [f"(shader ({' '.join(_qualifiers(own))}) ({' '.join(_qualifiers(unit.layout))}))"]
        for variable in unit.variables:
            self._add(lines, self.node(variable, ""))
        for reference, referent in unit.referents.items():
            self._add(lines, f"(referent {self.type(reference)} {self.type(referent)})")
        for node in unit.initializers:
            self._add(lines, self.node(node, ""))
        for signature in unit.signatures:
            params = "".join([f"\n      {self.node(param, '')}" for param in signature.params])
            result = " ".join(
                [self.type(signature.result), *[f"({word})" for word in _qualifiers(signature.qualifiers)]]
            )
            body = "" if signature.body is None else f"\n    {self.body(signature.body, '    ')}"
            self._add(lines, f"(function {signature.name}\n  (signature {result}\n    (parameters{params}){body}))")
        return "(\n" + "\n".join(lines) + "\n)\n"

    def _add(self, lines: list[str], text: str) -> None:
        lines += [*self.structs, text]
        self.structs = []

    def name(self, owner: object, wanted: str) -> str:
        """Names that clash get `@` and a number, as does a missing one."""
        if owner not in self.names:
            key = (isinstance(owner, Type), wanted)
            count = self.counts[key] = self.counts.get(key, 0) + 1
            self.names[owner] = wanted if wanted and count == 1 else f"{wanted}@{count}"
        return self.names[owner]

    def type(self, type: Type) -> str:
        if isinstance(type, ArrayType):
            spec = [] if type.spec < 0 else [self.unit.spec_lengths[type.spec]]
            return (
                f"(array {' '.join([self.type(type.element), str(type.count), *[self.name(v, v.name) for v in spec]])})"
            )
        if isinstance(type, ReferenceType):
            return f"(reference {type.name})"
        if isinstance(type, CooperativeMatrixType):
            lengths = self.unit.spec_lengths
            shape = [str(n) if at < 0 else f"({n} {self.name(lengths[at], lengths[at].name)})" for n, at in type.shape]
            return f"(coopmat {' '.join([type.element.name, *shape])})"
        if not isinstance(type, StructType):
            return type_name(type)
        if type not in self.names:
            members = [
                f"\n  (({' '.join(_qualifiers(m.qualifiers.items))}) {self.type(m.type)} {m.name})"
                for m in type.members
            ]
            own = " ".join(_qualifiers(type.qualifiers.items))
            self.structs.append(f"(struct ({own}) {self.name(type, type.name)}{''.join(members)})")
        return self.names[type]

    def body(self, body: list[ir.Node], indent: str) -> str:
        inner = indent + "  " * (len(indent) < 80)
        return "(" + "".join([f"\n{inner}{self.node(node, inner)}" for node in body]) + ")"

    def constant(self, constant: nir.Constant) -> str:
        type = constant.type
        if not type.depth:
            return f"({' '.join([_number(part) for column in constant.components for part in column.components])})"
        parts = [f"(constant {self.type(part.type)} {self.constant(part)})" for part in constant.parts]
        if isinstance(type, StructType):
            parts = [f"({member.name} {part})" for member, part in zip(type.members, parts, strict=True)]
        return f"({' '.join(parts)})"

    def _attributes(self, node: ir.Node, form: forms.Form) -> dict[str, object]:
        """What there is to say of a node. Optional parts that it lacks are left out."""
        if isinstance(node, ir.Texture):
            found: dict[str, object] = {"type": node.type, "sampler": node.sampler, **node.sources}
            if "ddx" in found:
                found["gradients"] = [found.pop("ddx"), found.pop("ddy")]
            if "tg4_offsets" in found:
                found["offset"] = found.pop("tg4_offsets")
            return found
        names = {name for row in forms.BY_HEAD[form.head] if row.node is form.node for name, _ in row.fields}
        found = {name: getattr(node, name, None) for name in names}
        return {name: value for name, value in found.items() if value or name not in _OPTIONAL}

    def node(self, node: ir.Node, indent: str) -> str:
        if isinstance(node, ir.Jump) and node.kind in ("break", "continue"):
            return node.kind
        head = (
            node.kind
            if isinstance(node, ir.Jump)
            else node.op.name
            if isinstance(node, ir.Texture)
            else _HEADS[type(node)]
        )
        values = self._attributes(node, forms.BY_HEAD[head][0])
        form = next(row for row in forms.BY_HEAD[head] if values.keys() <= {name for name, _ in row.fields})
        fields = [self.field(node, name, kind, values.get(name), indent) for name, kind in form.fields]
        return f"({' '.join([head, *fields])})"

    def field(self, node: ir.Node, name: str, kind: str, value: object, indent: str) -> str:
        if kind == "name":
            return self._word(node, value)
        if isinstance(value, ir.Node):
            return self.node(value, indent)
        if isinstance(value, Type):
            return self.type(value)
        if isinstance(value, nir.Constant):
            return self.constant(value)
        if isinstance(node, ir.Variable):
            mode = "sys" if node.mode == "shader_in" and _is_system_value(node) else node.mode
            return f"({' '.join([*_qualifiers(node.qualifiers), *[mode] * (mode != 'auto')])})"
        if kind == "body":
            return self.body(value if isinstance(value, list) else [], indent)
        if isinstance(node, ir.Switch) and kind == "cases":
            labels = [" ".join(["default" if n is None else str(n) for n in case.labels]) for case in node.cases]
            bodies = [self.body(case.body, indent + "  ") for case in node.cases]
            return "(" + "".join([f"\n{indent}  (case ({a}) {b})" for a, b in zip(labels, bodies, strict=True)]) + ")"
        if isinstance(value, list):
            text = " ".join([self.node(part, indent) for part in value])
            return text if kind == "rest" else f"({text})"
        if isinstance(value, tuple):
            text = " ".join(map(str, value)) if kind == "numbers" else "".join(["xyzw"[i] for i in value])
            return text if kind == "letters" else f"({text})"
        if kind == "flag":
            return str(int(isinstance(node, ir.Texture) and isinstance(node.type, StructType)))
        return {"text": json.dumps(value), "word": name, "level": "(constant int (0))"}.get(kind, kind)

    def _word(self, node: ir.Node, value: object) -> str:
        if isinstance(node, ir.Variable) or isinstance(value, ir.Variable):
            variable = node if isinstance(node, ir.Variable) else value
            assert isinstance(variable, ir.Variable)
            return self.name(variable, variable.name)
        if isinstance(value, ir.Signature):
            return f"__builtin_{value.name}" if value.is_builtin and not value.qualifiers else value.name
        if isinstance(node, ir.Expression):
            if node.op in ("convert", "bitcast"):
                return f"{'bitcast_' * (node.op == 'bitcast')}{_letter(node.sources[0].type)}2{_letter(node.type)}"
            return _BY_ARITY.get((node.op, len(node.sources))) or _MESA_OPERATORS.get(node.op, node.op)
        assert isinstance(value, types.Member)
        return value.name


def _is_system_value(variable: ir.Variable) -> bool:
    return is_system_value(str(variable.qualifiers.get("builtin")))

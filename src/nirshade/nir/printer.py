"""NIR as text, which parser.py reads back without loss. docs/nir.md describes the form."""

from __future__ import annotations

import json
import math

from nirshade.hints import Final
from nirshade.nir import builtins, scalars, structure, texture, types
from nirshade.nir.access import ACCESS_FLAG_NAMES
from nirshade.nir.ir import (
    FLAG_NAMES,
    Call,
    Constant,
    Construct,
    EntryPoint,
    Function,
    If,
    Instr,
    Jump,
    Label,
    Location,
    Loop,
    Phi,
    Region,
    Shader,
    SpecConstant,
    String,
    Switch,
    Value,
    Variable,
    same_place,
)
from nirshade.nir.qualifiers import Qualifiers
from nirshade.nir.types import ArrayType, CooperativeMatrixType, ImageType, PointerType, ReferenceType, StructType, Type

FORMAT_VERSION: Final = 1
FLAG_WORDS: Final = FLAG_NAMES | ACCESS_FLAG_NAMES


class Listing:
    """Shared by several printings of a shader that is changing, it keeps the numbers of its values and blocks the same.

    `places` has the line, from 0, of each instruction, variable and label in the latest text.
    """

    def __init__(self) -> None:
        self.values: dict[Value, int] = {}
        self.blocks: dict[Label, int] = {}
        self.places: dict[object, int] = {}


def print_shader(shader: Shader, debug: bool = True, listing: Listing | None = None) -> str:
    """Without `debug` the source text and lines are left out. With a listing, the text is only for people to read."""
    return _Printer(shader, debug, listing).print()


def quote(text: str) -> str:
    return json.dumps(text, ensure_ascii=False)


def literal(constant: Constant) -> str:
    type = constant.type
    if type.components != 1:
        return "zero" if constant.is_zero and not type.components else f"({', '.join(map(literal, constant.parts))})"
    number = constant.number
    if not isinstance(number, float):
        return str(number) if type.base != "bool" else "true" if number else "false"
    if math.isnan(number):
        return hex(constant.bits)
    for digits in range(1, 10 if type.bit_size < 64 else 1):
        short = float(f"{number:.{digits}g}")
        if scalars.encode(short, "float", type.bit_size) == constant.bits:
            return repr(short)
    return repr(number)


class _Names:
    """Gives each object its own name, with @N after it where another has the same one or it has none."""

    def __init__(self) -> None:
        self.given: dict[object, str] = {}
        self.counts: dict[str, int] = {}

    def get(self, owner: object, name: str) -> str:
        if owner not in self.given:
            count = self.counts.get(name, 0)
            self.counts[name] = count + 1
            stem = name if not name or (name.isascii() and name.isidentifier()) else quote(name)
            self.given[owner] = f"{stem}@{count}" if count or not name else stem
        return self.given[owner]


class _Printer:
    def __init__(self, shader: Shader, debug: bool, listing: Listing | None) -> None:
        self.shader = shader
        self.listing = listing
        self.places: dict[object, int] = {}
        self.debug = debug
        self.stages = {variable: entry.stage for entry in reversed(shader.entry_points) for variable in entry.interface}
        self.is_opengl = any(v.qualifiers.text("builtin") in ("VertexId", "InstanceId") for v in shader.variables)
        self.lines: list[str] = []
        self.structs: list[str] = []
        self.struct_names = _Names()
        self.reference_names = _Names()
        self.variable_names = _Names()
        self.function_names = _Names()
        self.spec_names: dict[Value, str] = {spec: f"${i}" for i, spec in enumerate(shader.spec_constants)}
        self.type_names: dict[Type, str] = {}
        self.names: dict[Value, str] = {}
        self.declared: list[Value] = []  # constants and variables that have a line in an open region
        self.path: list[Construct] = []
        self.phi_lines: dict[Phi, int] = {}
        self.incoming: dict[Phi, list[str]] = {}
        self.values = 0
        self.blocks = 0
        self.block = ""
        self.loc: Location | None = None

    def print(self) -> str:
        shader, add = self.shader, self.lines.append
        header = [
            f"nir {FORMAT_VERSION}",
            f"spirv: {shader.spirv_version[0]}.{shader.spirv_version[1]}",
            f"language: {shader.language[0]} {shader.language[1]}",
            f"memory_model: {shader.memory_model}",
            " ".join(["capabilities:", *shader.capabilities]),
            " ".join(["extensions:", *map(quote, shader.extensions)]),
            *[f"source: {quote(name)} {quote(text)}" for name, text in shader.sources.items() if self.debug],
            "",
        ]
        names = [self.reference_names.get(reference, reference.name) for reference in shader.referents]
        for name, referent in zip(names, shader.referents.values(), strict=True):
            add(f"decl_ref {name} = {self.type(referent)}")
        for spec in shader.spec_constants:
            name = f" {quote(spec.name)}" if spec.name else ""
            add(f"decl_spec {self.type(spec.type)} {self.spec_names[spec]}{name} = {self.operation(spec, True)}")
        for variable in shader.variables:
            self.places[variable] = len(self.lines)
            add(self.variable(variable))
        for annotation in shader.annotations:
            add(f"decl_annotation {self.operation(annotation, True)}")
        for function in shader.functions:
            add(self.prototype(function))
        for entry in shader.entry_points:
            self.entry_point(entry)
        for function in shader.functions:
            self.function(function)
        if self.listing is not None:
            self.listing.places = {owner: len(header) + len(self.structs) + i for owner, i in self.places.items()}
        return "\n".join(header + self.structs + self.lines) + "\n"

    def type(self, type: Type) -> str:
        if type not in self.type_names:
            self.type_names[type] = self.spell(type)
        return self.type_names[type]

    def spell(self, type: Type) -> str:
        if isinstance(type, ArrayType):
            lengths = ""
            while isinstance(type, ArrayType):
                parts = [str(type.count or ""), f"spec=${type.spec}" * (type.spec >= 0)]
                lengths += f"[{' '.join(filter(None, [*parts, f'stride={type.stride}' * (type.stride > 0)]))}]"
                type = type.element
            return self.type(type) + lengths
        if isinstance(type, PointerType):
            return f"ptr<{type.mode.name}, {self.type(type.pointee)}>"
        if isinstance(type, ReferenceType):
            return f"ref {self.reference_names.get(type, type.name)}"
        if isinstance(type, CooperativeMatrixType):
            shape = [f"{number} spec=${spec}" if spec >= 0 else str(number) for number, spec in type.shape]
            return f"coopmat<{', '.join([type.element.name, *shape])}>"
        if isinstance(type, ImageType):
            extras = ", ".join(filter(None, [type.format, "maybe_shadow" * (type.shadow == types.MAYBE_SHADOW)]))
            return f"{type.name}<{extras}>" if extras else type.name
        if isinstance(type, StructType):
            members = [
                f"    {self.type(member.type)} {_Names().get(member, member.name)}{_qualifiers(member.qualifiers)}"
                for member in type.members
            ]
            name = self.struct_names.get(type, type.name)
            self.structs += [f"decl_struct {name}{_qualifiers(type.qualifiers)} {{", *members, "}"]
            return f"struct {name}"
        return type.name

    def variable(self, variable: Variable) -> str:
        name = self.variable_names.get(variable, variable.name)
        text = f"decl_var {variable.mode.name} {self.type(variable.pointee)} {name}{_qualifiers(variable.qualifiers)}"
        if variable.initializer is not None:
            text += f" = {self.inline(variable.initializer)}"
        slots = builtins.slots(variable, self.stages[variable], self.is_opengl) if variable in self.stages else []
        return f"{text}  // {', '.join(slots)}" if slots else text

    def prototype(self, function: Function) -> str:
        params = ", ".join(
            f"{self.type(param.type)} {_Names().get(param, param.name)}{_qualifiers(param.qualifiers)}"
            for param in function.params
        )
        name = self.function_names.get(function, function.name)
        hints = f" hints={function.hints}" if function.hints else ""
        return f"decl_function {self.type(function.result)} {name} ({params}){_qualifiers(function.qualifiers)}{hints}"

    def entry_point(self, entry: EntryPoint) -> None:
        function = self.function_names.given[entry.function]
        self.lines += ["", f"entry_point {entry.stage.mesa_name} {quote(entry.name)} = {function} {{"]
        self.lines.append(" ".join(["    interface:", *[self.variable_names.given[v] for v in entry.interface]]))
        if entry.workgroup_size:
            self.lines.append(f"    workgroup_size: {', '.join(map(self.inline, entry.workgroup_size))}")
        self.lines += [" ".join(["    mode:", name, *map(str, operands)]) for name, operands in entry.modes]
        self.lines.append("}")

    def inline(self, value: Value) -> str:
        """A value that is in no region, written out in full."""
        if isinstance(value, SpecConstant):
            return self.spec_names[value]
        if isinstance(value, String):
            return quote(value.text)
        if isinstance(value, Variable):
            return f"&{self.variable_names.get(value, value.name)}"
        return f"{self.type(value.type)} {literal(value) if isinstance(value, Constant) else 'undefined'}"

    def function(self, function: Function) -> None:
        self.names, self.values, self.blocks, self.loc = {}, 0, 0, None
        self.lines += ["", f"impl {self.function_names.given[function]} {{"]
        for variable in function.locals:
            self.add(self.variable(variable), variable)
        self.start_block(function.body)
        for i, param in enumerate(function.params):
            self.add(f"{self.define(param)} = load_param {i}")
        self.contents(function.body)
        self.lines.append("}")
        for phi, line in self.phi_lines.items():
            self.lines[line] += f" {', '.join(self.incoming.get(phi, []))}".rstrip() + _flags(phi)
        self.phi_lines = {}

    def add(self, text: str, owner: object = None) -> None:
        if self.listing is not None and owner is not None:
            self.places[owner] = len(self.lines)
        self.lines.append("    " * (len(self.path) + 1) + text)

    def define(self, value: Value) -> str:
        if self.listing is not None:
            self.values = self.listing.values.setdefault(value, len(self.listing.values))
        self.names[value] = f"%{self.values}"
        self.values += 1
        return f"{self.type(value.type):<5} {self.names[value]}"

    def use(self, value: Value) -> str:
        if value not in self.names:
            if isinstance(value, (SpecConstant, String)):
                return self.inline(value)
            if isinstance(value, Instr):
                return "%undefined"  # only in a broken shader, which must still print
            if isinstance(value, Constant):
                text = literal(value)
                meaning = f"load_const {text if text[0] == '(' else f'({text})'}"
            else:
                meaning = f"deref_var {self.inline(value)}" if isinstance(value, Variable) else "undefined"
            self.add(f"{self.define(value)} = {meaning}")
            self.declared.append(value)
        return self.names[value]

    def start_block(self, label: Label) -> None:
        if self.listing is not None:
            self.blocks = self.listing.blocks.setdefault(label, len(self.listing.blocks))
        self.block = f"b{self.blocks}"
        self.blocks += 1
        self.add(f"block {self.block}:", label)
        for phi in label.phis:
            self.phi_lines[phi] = len(self.lines)
            self.add(f"{self.define(phi)} = phi", phi)

    def feed(self, phi: Phi, value: Value) -> None:
        self.incoming.setdefault(phi, []).append(f"{self.block}: {self.use(value)}")

    def contents(self, region: Region) -> None:
        mark = len(self.declared)
        for instr in region.instrs:
            if self.debug and not same_place(instr.loc, self.loc):
                loc = self.loc = instr.loc
                self.add(f"line {quote(loc.file)} {loc.line} {loc.column}" if loc else "line none")
            if isinstance(instr, Construct):
                self.construct(instr)
            elif isinstance(instr, Jump):
                self.jump(instr, region)
                self.places[instr] = len(self.lines) - 1
            else:
                text = self.operation(instr, False)
                self.add(text if instr.type is types.VOID else f"{self.define(instr)} = {text}", instr)
        while len(self.declared) > mark:
            del self.names[self.declared.pop()]

    def operation(self, instr: Instr, is_global: bool) -> str:
        op = instr.op
        srcs = [self.inline(src) if is_global else self.use(src) for src in instr.srcs]
        name, indices = op.name, [str(index) for index in instr.indices]
        if isinstance(instr, Call):
            name = f"call {self.function_names.given[instr.callee]}"
        elif op.kind == "tex":
            srcs = [f"{src} ({texture.SOURCES[kind]})" for src, kind in zip(srcs, instr.indices, strict=True)]
            indices = []
        elif op.kind == "foreign":
            name = f"foreign {quote(name)}"
        elif op.indices:
            name = f"@{name}" if op.kind == "intrinsic" else name
            indices = [
                f"{index.name}={index.words[value] if index.words else value}"
                for index, value in zip(op.indices, instr.indices, strict=True)
            ]
        elif op.kind == "intrinsic":
            name = f"@{name}"
        return f"{name} {', '.join(srcs)}".rstrip() + (f" [{', '.join(indices)}]" if indices else "") + _flags(instr)

    def construct(self, node: Construct) -> None:
        for region in node.regions:
            for phi in region.phis:
                for src in phi.srcs:
                    self.feed(phi, src)
        self.add(f"{self.operation(node, False)} {{", node)
        for i, region in enumerate(node.regions):
            if isinstance(node, Switch):
                self.add(" ".join(["case", *map(str, node.cases[i]), *["default"] * (i == node.default)]) + ":")
            elif i:
                self.add("} else {" if isinstance(node, If) else "} continue {")
            self.path.append(node)
            self.start_block(region)
            self.contents(region)
            self.path.pop()
        self.add("}")
        self.start_block(node.merge)

    def jump(self, jump: Jump, region: Region) -> None:
        target = jump.target
        if target is None:
            self.add(self.operation(jump, False))
            return
        for phi, src in zip(target.phis, jump.srcs, strict=False):
            self.feed(phi, src)
        if self.path and target is natural_target(self.path[-1], region):
            return
        # Ifs are not counted, and for a continue nor are switches.
        counted = [
            node for node in self.path if isinstance(node, Loop if jump.op is structure.CONTINUE else (Loop, Switch))
        ]
        levels = [len(counted) - i for i, node in enumerate(counted) if target is node.merge or target in node.regions]
        self.add(f"{jump.op} {levels[0]}" if levels and levels[0] > 1 else jump.op.name)


def natural_target(node: Construct, region: Region) -> Label | None:
    """Where a region goes when the text gives it no jump."""
    if isinstance(node, Loop):
        return node.continue_list if region is node.body else node.body
    return node.merge if isinstance(node, If) else None


def _qualifiers(qualifiers: Qualifiers) -> str:
    words = [
        name if value is None else f"{name}={value if isinstance(value, int) or name == 'builtin' else quote(value)}"
        for name, value in qualifiers.key
    ]
    return f" ({', '.join(words)})" if words else ""


def _flags(instr: Instr) -> str:
    return "".join([f" !{name}" for flag, name in FLAG_WORDS.items() if instr.flags & flag]) if instr.flags else ""

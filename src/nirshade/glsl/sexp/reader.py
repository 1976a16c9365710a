"""Reads a unit from S-expressions. It checks the shape of each form, and leaves most typing to the lowering."""

from __future__ import annotations

import json
import re

from nirshade.errors import InvalidIRError
from nirshade.glsl import flow, ir
from nirshade.glsl.builtins import functions, textures
from nirshade.glsl.language import STAGE_NAMES
from nirshade.glsl.log import Log, error_at, listing, suggestion
from nirshade.glsl.operations import NEVER_CONSTANT, arity, has_operator
from nirshade.glsl.options import TARGET_ENVS, Options
from nirshade.glsl.sexp import forms
from nirshade.glsl.sexp.syntax import Item
from nirshade.glsl.sexp.terms import Terms
from nirshade.glsl.tokens import Token, start_of
from nirshade.glsl.typenames import is_unsized
from nirshade.hints import Any, Final
from nirshade.nir import ir as nir
from nirshade.nir import texture, types
from nirshade.nir.op import OPS
from nirshade.nir.types import ImageType, StructType, Type
from nirshade.nir.validate import validate

_CONVERSION: Final = re.compile(r"(bitcast_)?[fdiub]\d*2[fdiub]\d*")
# A dump does not name its stage, but it declares these.
_TELLTALES: Final = {"gl_FragCoord": "frag", "gl_VertexID": "vert", "gl_LocalInvocationID": "comp"}


def read_unit(text: str, file: str, options: Options, log: Log) -> ir.Unit:
    unit = ir.Unit(start_of(file), options.stage or "", 460, False)
    unit.is_opengl, unit.entry_point = options.target_env == "opengl", options.entry_point or "main"
    unit.spirv_version = options.spirv_version or TARGET_ENVS.get(options.target_env or "", (1, 0))
    unit.has_precise, unit.sources = True, {file: text}
    reader = _Reader(unit, log)
    items = reader.parse(text, file)
    if len(items) != 1:
        raise log.fatal(items[1].token if items else unit.loc, "expected one list of declarations and functions")
    unit.stage = unit.stage or next((stage for name, stage in _TELLTALES.items() if f" {name})" in text), "")
    try:
        reader.read(reader.items(items[0], "a list of declarations and functions"))
    except InvalidIRError as error:
        raise log.fatal(unit.loc, str(error)) from None
    return unit


def check_lowered(shader: nir.Shader, unit: ir.Unit) -> None:
    try:
        validate(shader)
    except InvalidIRError as error:
        loc = error.culprit.loc if isinstance(error.culprit, nir.Instr) else None
        raise error_at(loc if isinstance(loc, Token) else unit.loc, error) from None


class _Reader(Terms):
    def __init__(self, unit: ir.Unit, log: Log) -> None:
        super().__init__(unit, log)
        self.body: list[ir.Node] = unit.initializers
        self.calls: list[ir.Call] = []

    def read(self, items: list[Item]) -> None:
        unit = self.unit
        if items and items[0].head == "shader":
            self._header(items.pop(0))
        if unit.stage not in STAGE_NAMES:
            raise self.log.fatal(unit.loc, "expected (shader (stage=...) ()) first, or a stage in the options")
        # Mesa prints some globals after the functions that use them.
        for item in sorted(items, key=lambda item: self.is_mesa and item.head not in ("declare", "struct", "constant")):
            if item.head == "function":
                self._function(item)
                continue
            self._statement(item)
            last = unit.initializers[-1] if unit.initializers and item.head == "declare" else None
            if isinstance(last, ir.Variable) and last.mode != "temporary":
                unit.variables.append(last)
                unit.initializers.pop()
        if self.is_mesa:  # its functions may use temporaries that are global
            unit.variables += [node for node in unit.initializers if isinstance(node, ir.Variable)]
            unit.initializers[:] = [node for node in unit.initializers if not isinstance(node, ir.Variable)]
        for reference, item in self.references.items():
            if reference not in unit.referents:
                raise self.log.fatal(item.token, f"expected a (referent (reference {reference}) TYPE)")
        signatures = {(signature.name, signature.types): signature for signature in reversed(unit.signatures)}
        for call in self.calls:
            given = tuple([argument.type for argument in call.arguments])
            found = signatures.get((call.callee.name, given))
            if found is None:
                raise self.log.fatal(call.loc, f"expected a function {call.callee.name}({', '.join(map(str, given))})")
            self._finish_call(call, found)

    def _header(self, item: Item) -> None:
        unit, self.is_mesa = self.unit, False
        _, fields, layout = self.items(item, "(shader (FIELD...) (LAYOUT...))", 3)
        own = self.pairs(fields)
        if own.get("format", forms.FORMAT_VERSION) != forms.FORMAT_VERSION:
            message = f"this release reads format version {forms.FORMAT_VERSION}; a newer one wrote this text"
            raise self.log.fatal(fields.token, message)
        for key in forms.HEADER:
            old = getattr(unit, key)
            new = key in own if isinstance(old, bool) else own.get(key, old)
            if type(new) is not type(old):
                raise self.expected(fields, f"a valid {key}")
            setattr(unit, key, new)
        versions = {f"1.{minor}": (1, minor) for minor in range(7)}
        unit.spirv_version = versions.get(str(own.get("spirv")), unit.spirv_version)
        unit.layout = self.pairs(layout)
        unit.layout_places = dict.fromkeys(unit.layout, layout.token)
        if any(
            [k.startswith(("local_size", "xfb", "vertices")) and not isinstance(v, int) for k, v in unit.layout.items()]
        ):
            raise self.expected(layout, "a number for each size")

    def _function(self, item: Item) -> None:
        outline = "(signature TYPE (parameters DECLARATION...) (INSTRUCTION...))"
        _, name, *signatures = (item.items or []) + [item] * (len(item.items or []) < 2)
        for one in signatures:
            parts = self.items(one, outline)
            at = next((i for i, part in enumerate(parts) if part.head == "parameters"), 0)
            if one.head != "signature" or at < 2 or len(parts) > at + 2:
                raise self.expected(one, outline)
            outer = dict(self.variables) if self.is_mesa else self.variables
            params = self._body(Item(one.token, (parts[at].items or [])[1:]))
            declared = [p for p in params if isinstance(p, ir.Variable) and p.mode in ir.PARAMETER_MODES]
            if len(declared) != len(params):
                raise self.expected(parts[at], "declarations that are in, const_in, out or inout")
            signature = ir.Signature(name.token, self.word(name, "a function's name"), self.type(parts[1]), declared)
            signature.qualifiers = {k: v for part in parts[2:at] for k, v in self.qualifiers(part).items()}
            signature.is_builtin = "spirv_instruction" in signature.qualifiers
            signature.body = self._body(parts[-1]) if len(parts) > at + 1 else None
            self.unit.signatures.append(signature)
            self.variables = outer

    def _body(self, item: Item) -> list[ir.Node]:
        outer, self.body = self.body, []
        for part in self.items(item, "a list of instructions"):
            self._statement(part)
        body, self.body = self.body, outer
        return body

    def _statement(self, item: Item) -> None:
        last = self.body[-1] if self.body else None
        if item.head == "struct":
            self.define_struct(item)
        elif item.head == "referent":
            _, reference, referent = self.items(item, "(referent (reference NAME) TYPE)", 3)
            if reference.head != "reference":
                raise self.expected(reference, "(reference NAME)")
            self.unit.referents[self.type(reference)] = self.type(referent)
        elif item.head == "constant" and self.is_mesa:  # a known value trails its declaration
            last = last if isinstance(last, ir.Variable) else self.unit.variables[-1] if self.unit.variables else None
            value = self._rvalue(item)
            if last is not None and last.type is value.type and last in self.unit.variables[-1:]:
                last.initializer = last.initializer or value
        else:
            node = self._node(item if item.items is not None else Item(item.token, [item]), False)
            for place in flow.written(node):
                variable = ir.root(place)
                if ir.followed(place) is not None:
                    continue
                if variable is None or (variable.is_value and isinstance(node, ir.Assign)):
                    raise self.log.fatal(place.loc, "expected a part of a variable that can be written")
                variable.is_written = True
            self.body.append(node)

    def _rvalue(self, item: Item) -> ir.Rvalue:
        node = self._node(item, True)
        assert isinstance(node, ir.Rvalue)
        return node

    def _node(self, item: Item, is_rvalue: bool) -> ir.Node:
        rows, parts = forms.BY_HEAD.get(item.head, []), (item.items or [])[1:]
        if not rows or issubclass(rows[0].node, ir.Rvalue) != is_rvalue:
            raise self.expected(
                item,
                ("an rvalue" if is_rvalue else "an instruction")
                + suggestion(item.head, forms.BY_HEAD).replace("; did you mean", " such as").rstrip("?"),
            )
        if item.head == "expression" and len(parts) > 2:
            parts = [*parts[:2], Item(item.token, parts[2:])]
        form = next((row for row in rows if len(row.fields) == len(parts)), None)
        if form is None:
            raise self.log.fatal(item.token, f"expected {listing([row.outline for row in rows])}")
        values = {name: self._field(name, kind, part) for (name, kind), part in zip(form.fields, parts, strict=True)}
        if form.node is ir.Texture:
            return self._texture(item, values)
        return self._build_rvalue(item, values) if is_rvalue else self._build_statement(item, values)

    def _field(self, name: str, kind: str, item: Item) -> Any:
        if kind in ("0", "1", "()") and (item.token.text == kind or item.items == []):
            return None
        if kind in ("rvalue", "level", "0", "1", "()"):
            return self._rvalue(item)
        if kind in ("rvalues", "rest", "pair"):
            return [self._rvalue(part) for part in self.items(item, f"a list of {name}", *[2] * (kind == "pair"))]
        if kind in ("mask", "letters"):
            words = self.items(item, "a mask such as (xy) or ()", 0, 1) if kind == "mask" else [item]
            letters = "".join([self.word(word, "some of xyzw") for word in words])
            if letters.strip("xyzw") or len(letters) > 4:
                raise self.expected(item, "some of xyzw")
            return tuple(["xyzw".index(letter) for letter in letters])
        if kind in ("flag", "word") and item.token.text not in (("0", "1") if kind == "flag" else (name,)):
            raise self.expected(item, "0 or 1" if kind == "flag" else f"'{name}'")
        if kind == "numbers":
            return tuple([self.integer(part, "a number") for part in self.items(item, "a list of numbers")])
        if kind == "cases":
            return [self._case(part) for part in self.items(item, "a list of cases")]
        if kind == "type":
            return self.type(item)
        return self._body(item) if kind == "body" else self.qualifiers(item) if kind == "qualifiers" else item

    def _case(self, item: Item) -> ir.Case:
        _, labels, body = self.items(item, "(case (LABEL...) (INSTRUCTION...))", 3)
        parts = self.items(labels, "a list of labels")
        return ir.Case(
            [None if p.token.text == "default" else self.integer(p, "a label", -(1 << 63)) for p in parts],
            self._body(body),
        )

    def _build_statement(self, item: Item, v: dict[str, Any]) -> ir.Node:
        loc, head = item.token, item.head
        if head == "declare":
            return self._declare(loc, v)
        if head == "assign":
            lhs, rhs, mask = v["lhs"], v["rhs"], v["mask"]
            mask = () if self.is_mesa and isinstance(lhs.type, types.MatrixType) else mask  # Mesa may leave one there
            if (
                bool(mask) != bool(lhs.type.components)
                or list(mask) != sorted(set(mask))
                or max(mask or [-1]) >= max(1, lhs.type.components)
            ):
                wanted = "a mask of rising components" if lhs.type.components else "the mask ()"
                raise self.log.fatal(loc, f"expected {wanted} for {lhs.type}")

            type = lhs.type.resized(len(mask)) if mask else lhs.type
            if rhs.type is not type or isinstance(lhs, ir.Swizzle):
                raise self.log.fatal(
                    rhs.loc, f"expected a value of type {type} and no swizzle on the left, not {rhs.type}"
                )
            return ir.Assign(loc, mask, lhs, rhs)
        if head == "call":
            return self._call(loc, self.word(v["callee"], "a function's name"), v.get("result"), v["arguments"])
        if head in forms.STATEMENT_CALLS:
            streams = [s for s in v.values() if s.constant is None or s.constant.bits]
            return self._call(loc, f"__builtin_{forms.STATEMENT_CALLS[head][len(streams)]}", None, streams)
        if head in ("if", "loop", "switch"):
            hints = v.pop("hints", ())
            node: ir.If | ir.Loop | ir.Switch
            if head == "loop":
                node = ir.Loop(loc, v["body"], v.get("step", []))
            else:
                node = ir.If(loc, *v.values()) if head == "if" else ir.Switch(loc, *v.values())
            node.hints = hints
            return node
        jump = ir.Jump(loc, head, v.get("value"))
        return ir.If(loc, v["condition"], [jump], []) if "condition" in v else jump

    def _declare(self, loc: Token, v: dict[str, Any]) -> ir.Variable:
        own, name = v["qualifiers"], self.word(v["name"], "a variable's name")
        modes = [mode for mode in (*ir.MODES, "sys") if own.pop(mode, 0) is None]
        if len(modes) > 1 or v["type"] is types.VOID:
            raise self.log.fatal(loc, "expected at most one mode, and a type other than void")
        mode = "shader_in" if modes == ["sys"] else "".join(modes) or "auto"
        variable = self.variables[name] = ir.Variable(v["name"].token, name.partition("@")[0], v["type"], mode, own)
        variable.initializer, variable.is_used = v.get("initializer"), not self.is_mesa
        initializer = variable.initializer
        if initializer is not None and not (
            initializer.type is variable.type and (initializer.constant or variable.is_value or mode == "spec_constant")
        ):
            raise self.log.fatal(initializer.loc, f"expected a constant of type {variable.type}")
        if (mode == "spec_constant" or "constant_id" in own) and (mode != "spec_constant" or initializer is None):
            raise self.log.fatal(loc, "expected a spec_constant with its default")
        if mode == "spec_constant" and self.body is not self.unit.initializers:
            raise self.log.fatal(loc, "expected a spec_constant only at the top level")
        if self.is_mesa:
            self.from_mesa(variable)
        return variable

    def _call(self, loc: Token, name: str, result: ir.Rvalue | None, arguments: list[ir.Rvalue]) -> ir.Call:
        if result is not None and not isinstance(result, ir.VarRef):
            raise self.log.fatal(result.loc, "expected (var_ref NAME) for the result")
        given = tuple([argument.type for argument in arguments])
        assumed = ir.Signature(
            loc, name, result.type if result else types.VOID, [functions.parameter("", t) for t in given]
        )
        call = ir.Call(loc, assumed, result, arguments)
        if name.startswith(("__builtin_", "__intrinsic_")):
            fitted = functions.open_signature(name.removeprefix("__builtin_"), given)
            if fitted is not None:
                return self._finish_call(call, fitted)
            for glsl in forms.INTRINSICS.get(name.removeprefix("__intrinsic_"), [name.removeprefix("__builtin_")]):
                image = given[0] if given and glsl in textures.IMAGE_FUNCTIONS else None
                for signature, _ in (
                    textures.overloads(glsl, image) if isinstance(image, ImageType) else functions.overloads(glsl, None)
                ):
                    if signature.types == given:
                        return self._finish_call(call, signature)
            raise self.log.fatal(loc, f"expected an intrinsic that is known, not {name}({', '.join(map(str, given))})")
        self.calls.append(call)
        return call

    def _finish_call(self, call: ir.Call, callee: ir.Signature) -> ir.Call:
        if call.result is not None and call.result.type is not callee.result:
            raise self.log.fatal(call.result.loc, f"expected a variable of type {callee.result} for the result")
        call.callee = callee
        return call

    def _build_rvalue(self, item: Item, v: dict[str, Any]) -> ir.Rvalue:
        loc, head = item.token, item.head
        if head == "var_ref":
            variable = self.variable(v["variable"])
            variable.is_used = True
            return ir.VarRef(loc, variable)
        if head == "constant":
            return ir.Constant(loc, self.constant(v["type"], v["value"]))
        if head == "expression":
            return self._expression(loc, v["type"], v["op"], v["sources"])
        if head == "string":
            try:
                return ir.String(loc, str(json.loads(v["text"].token.text)))
            except ValueError:
                raise self.expected(v["text"], "a quoted string") from None
        base, type = v["base"], v["base"].type
        if head == "swiz" and max(v["picks"]) < type.components:
            return ir.Swizzle(loc, base, v["picks"])
        if head == "array_ref" and not isinstance(type, StructType) and (type.count or type.depth):
            array, index = ir.root(base), v["index"].constant
            if array is not None and index is not None and is_unsized(type):
                array.lengths[ir.OUTER] = max(index.bits % (1 << 31) + 1, array.lengths.get(ir.OUTER, 0))
            return ir.ArrayRef(loc, base, v["index"])
        names = [member.name for member in type.members] if isinstance(type, StructType) else []
        if head == "record_ref" and v["field"].token.text in names:
            return ir.RecordRef(loc, base, names.index(v["field"].token.text))
        raise self.log.fatal(loc, f"expected a {head} of something that has that part, not of {type}")

    def _expression(self, loc: Token, type: Type, name: Item, sources: list[ir.Rvalue]) -> ir.Rvalue:
        word = self.word(name, "an operator")
        if word in forms.CALLED_OPERATORS:
            result = ir.VarRef(loc, ir.Variable(loc, "tmp", type, "temporary", {"const": None}))
            self.body += [
                result.variable,
                self._call(loc, f"__builtin_{forms.CALLED_OPERATORS[word]}", result, sources),
            ]
            return result
        op = forms.BY_ARITY[word][0] if word in forms.BY_ARITY else forms.OPERATORS.get(word, word)
        if _CONVERSION.fullmatch(word) or (word.startswith(("pack", "unpack")) and not has_operator(word)):
            op = "bitcast" if "t" in word or "pack" in word else "convert"
        if op == "*" and type.bit_size == 64:  # Mesa widens in a multiplication, for umulExtended
            sources = [
                s if s.type.bit_size != 32 else ir.Expression(loc, s.type.rebased(type.base, 64), "convert", [s])
                for s in sources
            ]
        op = "mod" if op == "%" and type.base == "float" else op
        if not has_operator(op) and op not in NEVER_CONSTANT:
            raise self.expected(name, "an operator")
        count = arity(op)
        if count not in (0, len(sources)):
            raise self.log.fatal(loc, f"expected {count} operand{'s' * (count > 1)} for {word}, not {len(sources)}")
        return ir.Expression(loc, type, op, sources)

    def _texture(self, item: Item, v: dict[str, Any]) -> ir.Rvalue:
        op, type, sampler = (
            OPS["texture_samples" if item.head == "samples" else item.head],
            v.pop("type"),
            v.pop("sampler"),
        )
        assert isinstance(op, texture.TexOp)
        v.pop("sparse", None)
        sources = {name: value for name, value in v.items() if value is not None}
        if "gradients" in sources:
            sources["ddx"], sources["ddy"] = sources.pop("gradients")
        if "offset" in sources and sources["offset"].type.depth:
            sources["tg4_offsets"] = sources.pop("offset")
        if not isinstance(sampler.type, ImageType):
            raise self.log.fatal(sampler.loc, f"expected a sampler, not {sampler.type}")
        if sampler.type.shadow and "comparator" in op.allows and "comparator" not in sources:
            raise self.log.fatal(item.token, f"expected a comparator for {sampler.type}; Mesa's dump of tg4 loses it")
        return ir.Texture(item.token, type, op, sampler, sources)

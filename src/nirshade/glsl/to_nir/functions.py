"""Lowers functions and their statements."""

from __future__ import annotations

from nirshade.errors import InvalidIRError
from nirshade.glsl import ir
from nirshade.glsl.log import error_at
from nirshade.glsl.to_nir.rvalues import Rvalues
from nirshade.glsl.to_nir.variables import Globals, decorations, is_constant
from nirshade.hints import Final
from nirshade.nir import intrinsics, modes, structure, types
from nirshade.nir import ir as nir
from nirshade.nir.builder import Builder
from nirshade.nir.ir import Value
from nirshade.nir.op import OPS, Op
from nirshade.nir.qualifiers import Qualifiers
from nirshade.nir.types import ImageType, Type

INITIALIZE_GLOBALS: Final = "initialize_globals"
_OUT: Final = Qualifiers({"writeonly": None})


def _builder(shader: nir.Shader, is_checked: bool) -> Builder:
    if not is_checked:
        return Builder(shader)
    from nirshade.nir.typecheck import CheckingBuilder  # here, since compiling GLSL starts faster without it

    return CheckingBuilder(shader)


class Functions:
    """A function is lowered once for each set of types that its opaque arguments have, since an image's format is part
    of its type in NIR but not in GLSL. `is_checked` is for IR that the parser did not make.

    `for_debugging` keeps what only debug/ can use: a declaration stores an undef, an `out` parameter is writeonly, a
    load is located at its variable's name, and what the user did not write, such as a temporary or the jump that ends a
    block, has no name or no location.
    """

    def __init__(self, shared: Globals, is_checked: bool, for_debugging: bool) -> None:
        self.shared = shared
        self.is_checked = is_checked
        self.for_debugging = for_debugging
        self.setup = ir.Signature(shared.unit.loc, INITIALIZE_GLOBALS, types.VOID, [])
        self.setup.body = shared.unit.initializers
        self.made: dict[tuple[ir.Signature, tuple[Type, ...]], nir.Function] = {}
        self.pending: list[tuple[ir.Signature, nir.Function]] = []

    def get(self, signature: ir.Signature, given: tuple[Type, ...]) -> nir.Function:
        if (signature, given) not in self.made:
            function = self.made[signature, given] = nir.Function(signature.name, self.shared.type(signature.result))
            function.qualifiers = decorations(signature.qualifiers)
            function.params = [nir.Param(p.name, type) for p, type in zip(signature.params, given, strict=True)]
            for variable, param in zip(signature.params, function.params, strict=True):
                if self.for_debugging and variable.mode == "out":
                    param.qualifiers = _OUT
            self.shared.shader.functions.append(function)
            self.pending.append((signature, function))
        return self.made[signature, given]

    def get_all(self) -> None:
        """Every function that is defined, and calls only such."""
        known: dict[ir.Signature, bool] = {}
        for signature in [*self.shared.unit.signatures, self.setup]:
            if _is_complete(signature, known):
                self.get(signature, tuple([self._passed_as(param) for param in signature.params]))

    def _passed_as(self, param: ir.Variable) -> Type:
        type = self.shared.type(param.type)
        if not param.type.is_opaque:
            return types.pointer(modes.FUNCTION_TEMP, type) if "out" in param.mode else type
        element = types.without_arrays(type)
        is_image = isinstance(element, ImageType) and element.kind == "image"
        return types.pointer(modes.IMAGE if is_image else modes.UNIFORM, type)

    def lower_pending(self) -> None:
        unit = self.shared.unit
        while self.pending:
            signature, function = self.pending.pop()
            body = signature.body or []
            if signature.name == unit.entry_point and not signature.params and unit.initializers:
                self.setup.loc = signature.loc
                body = [ir.Call(signature.loc, self.setup, None, []), *body]
            _Body(self, signature, function).lower(body)


def _is_complete(signature: ir.Signature, known: dict[ir.Signature, bool]) -> bool:
    if signature not in known:
        calls = [node for node in ir.statements(signature.body or []) if isinstance(node, ir.Call)]
        callees = [call.callee for call in calls if not call.callee.is_builtin]
        known[signature] = signature.body is not None and all([_is_complete(callee, known) for callee in callees])
    return known[signature]


class _Body(Rvalues):
    def __init__(self, functions: Functions, signature: ir.Signature, function: nir.Function) -> None:
        super().__init__(functions.shared, _builder(functions.shared.shader, functions.is_checked), function)
        self.functions = functions
        self.signature = signature
        self.precise: set[ir.Node] = set()
        if self.shared.unit.has_precise:
            from nirshade.glsl.flow import precise_statements

            self.precise = precise_statements(signature)
        self.targets: list[nir.Construct] = []

    def lower(self, body: list[ir.Node]) -> None:
        b, function = self.b, self.function
        b.enter(function.body)
        b.loc = self.signature.loc
        for variable, param in zip(self.signature.params, function.params, strict=True):
            if isinstance(param.type, types.PointerType):
                self.values[variable] = param
            else:
                b.store(self.variable(variable), param)
        if self.statements(body):
            self._end(
                structure.RETURN, None, [] if function.result is types.VOID else [b.shader.undef(function.result)]
            )

    def _end(self, op: Op, target: nir.Label | None, srcs: list[Value]) -> None:
        if self.functions.for_debugging:
            self.b.loc = None
        self.b.jump(op, target, srcs)

    def statements(self, body: list[ir.Node]) -> bool:
        """Whether control can reach their end."""
        for node in body:
            self.b.loc = node.loc
            self.exact = nir.EXACT if node in self.precise else 0
            try:
                if not self.statement(node):
                    return False
            except InvalidIRError as error:
                raise error_at(node.loc, error) from None
        return True

    def statement(self, node: ir.Node) -> bool:
        if isinstance(node, ir.Assign):
            value = self.value(node.rhs)
            self.store(self.pointer(node.lhs), value, node.mask)
        elif isinstance(node, ir.Variable):
            if node.is_value and node.initializer is not None:
                self.values[node] = self.value(node.initializer)
            elif not node.is_value and not is_constant(node):
                self._declare(node)
        elif isinstance(node, ir.Call):
            self._call(node)
        elif isinstance(node, ir.Jump):
            return self._jump(node)
        elif isinstance(node, ir.If):
            branch = nir.If(self.value(node.condition))
            self._add(branch, node.hints)
            for region, body in zip(branch.regions, node.bodies(), strict=True):
                self._region(region, body, structure.BREAK, branch.merge)
        elif isinstance(node, ir.Loop):
            loop = nir.Loop()
            self._add(loop, node.hints)
            self.targets.append(loop)
            self._region(loop.body, node.body, structure.CONTINUE, loop.continue_list)
            self._region(loop.continue_list, node.step, structure.REPEAT, loop.body)
            self.targets.pop()
        elif isinstance(node, ir.Switch):
            self._switch(node)
        return True

    def _declare(self, node: ir.Variable) -> None:
        pointer = self.variable(node)
        if self.functions.for_debugging and isinstance(pointer, nir.Variable):
            pointer.name = "" if node.mode == "temporary" else pointer.name
            self.b.store(pointer, self.b.shader.undef(pointer.pointee))

    def load(self, pointer: Value, node: ir.Rvalue) -> Value:
        variable, outer = ir.root(node) if self.functions.for_debugging else None, self.b.loc
        if variable is not None and variable.mode != "temporary":
            self.b.loc = ir.references(node)[0].loc
        value = super().load(pointer, node)
        self.b.loc = outer
        return value

    def _add(self, construct: nir.Construct, hints: tuple[int, ...]) -> None:
        construct.indices = hints
        self.b.add_construct(construct)

    def _region(self, region: nir.Region, body: list[ir.Node], op: Op, target: nir.Label) -> None:
        self.b.enter(region)
        if self.statements(body):
            self._end(op, target, [])
        self.b.leave()

    def _switch(self, node: ir.Switch) -> None:
        selector, cases = self.value(node.selector), node.cases
        if not any([None in case.labels for case in cases]):
            cases = [ir.Case([None], [ir.Jump(node.loc, "break")]), *cases]
        values = [[n % (1 << selector.type.bit_size) for n in case.labels if n is not None] for case in cases]
        switch = nir.Switch(selector, values, [None in case.labels for case in cases].index(True))
        self._add(switch, node.hints)
        self.targets.append(switch)
        for i, case in enumerate(cases):
            if i + 1 < len(cases):
                self._region(switch.regions[i], case.body, structure.FALLTHROUGH, switch.regions[i + 1])
            else:
                self._region(switch.regions[i], case.body, structure.BREAK, switch.merge)
        self.targets.pop()

    def _jump(self, node: ir.Jump) -> bool:
        b, kind = self.b, node.kind
        if kind == "demote" or (kind == "discard" and self.shared.unit.spirv_version >= (1, 6)):  # as glslang does
            b.emit(OPS["demote"], types.VOID, [])
            return True
        if kind == "return":
            b.jump(structure.RETURN, None, [] if node.value is None else [self.value(node.value)])
        elif kind == "break" or kind == "continue":
            around = [target for target in self.targets if kind == "break" or isinstance(target, nir.Loop)]
            if not around:
                raise InvalidIRError(f"{kind} is outside any loop")
            b.jump(OPS[kind], around[-1].merge if kind == "break" else around[-1].regions[1])
        else:
            if kind != "unreachable":  # which follows a call that has ended the invocation
                b.emit(intrinsics.TERMINATE, types.VOID, [], (int(kind == "terminate"),))
            b.jump(structure.UNREACHABLE)
        return False

    def _call(self, node: ir.Call) -> None:
        b, callee = self.b, node.callee
        pairs = list(zip(callee.params, node.arguments, strict=True))
        places = [
            (arg, self.pointer(arg.base if isinstance(arg, ir.Swizzle) else arg)) for p, arg in pairs if "out" in p.mode
        ]
        if callee.is_builtin:
            from nirshade.glsl.to_nir.intrinsics import lower_intrinsic

            result, outputs = lower_intrinsic(self, node)
        else:
            if callee.body is None:
                raise InvalidIRError(f"{callee.name} is never defined")
            arguments = [self._argument(param, argument) for param, argument in pairs]
            call = nir.Call(self.functions.get(callee, tuple([argument.type for argument in arguments])), arguments)
            call.loc = b.loc
            result = b.insert(call)
            outputs = [b.load(copy) for (param, _), copy in zip(pairs, arguments, strict=True) if "out" in param.mode]
        for (place, pointer), value in zip(places, outputs, strict=True):
            mask, order = place.as_target() if isinstance(place, ir.Swizzle) else ((), ())
            self.store(pointer, b.swizzle(value, order) if order else value, mask)
        if node.result is not None and node.result.variable.is_value:
            self.values[node.result.variable] = result
        elif node.result is not None:
            self.store(self.pointer(node.result), result)

    def _argument(self, param: ir.Variable, argument: ir.Rvalue) -> Value:
        if param.type.is_opaque:
            return self.pointer(argument)
        if "out" not in param.mode:
            return self.value(argument)
        copy = self.local(param.name, self.shared.type(param.type), param.qualifiers)
        if param.mode == "inout":
            self.b.store(copy, self.value(argument))
        return copy

"""What the builders of the pipeline's compute shaders share: their own resources, and their entry point."""

from __future__ import annotations

from nirshade.graphics import parameters
from nirshade.nir import intrinsics, modes, structure, types
from nirshade.nir.builder import Builder
from nirshade.nir.expr import Expr, Operand, vec
from nirshade.nir.flow import Local
from nirshade.nir.ir import EntryPoint, Function, Instr, Region, Shader, Value, Variable
from nirshade.nir.qualifiers import Qualifiers
from nirshade.nir.types import Member, Type
from nirshade.nir.walk import Lowering, rewrite

_BLOCK = Qualifiers({"block": None})
UVEC4 = types.UINT.resized(4)


class KernelBuilder:
    """Its resources are named `gl_*`, which no shader's own can be."""

    def __init__(self, shader: Shader | None, size: tuple[int, int, int] = (1, 1, 1)) -> None:
        """A prepared shader gives up its code, as `body`, for the kernel to put in its place."""
        self.shader = shader or Shader()
        self.shader.functions = self.shader.functions or [Function("main")]
        self.function = self.shader.functions[0]
        self.body: list[Instr] = self.function.body.instrs[:-1]
        self.function.body = Region()
        self.b = Builder(self.shader)
        self.b.enter(self.function.body)
        self.entry = EntryPoint("main", modes.COMPUTE, self.function)
        self.entry.workgroup_size = [self.b.uint(extent) for extent in size]
        if shader:  # those about floats still apply
            self.entry.modes = [mode for mode in shader.entry_points[0].modes if "Derivative" not in mode[0]]
        self.shader.entry_points = [self.entry]
        members = [Member(f"gl_{name}", type) for name, type in parameters.TYPES.items()]
        self._parameters = self.declare("gl_Parameters", modes.MEM_UBO, types.struct("", members, _BLOCK))

    def finish(self) -> Shader:
        self.b.jump(structure.RETURN)
        return self.shader

    def rewrite(self, region: Region, lower: Lowering) -> None:
        """Like `walk.rewrite`, for one region, and with this builder."""
        holder = Shader()
        holder.functions = [Function("")]
        holder.functions[0].body = region
        rewrite(holder, lower, lambda _: self.b)
        self.b.loc, self.b.flags = None, 0

    def declare(self, name: str, mode: modes.Mode, type: Type, **qualifiers: str) -> Variable:
        self.shader.variables.append(Variable(name, mode, type, Qualifiers(dict(qualifiers))))
        return self.shader.variables[-1]

    def buffer(self, name: str, members: dict[str, Type]) -> Variable:
        block = types.struct("", [Member(f"{name}_{member}", type) for member, type in members.items()], _BLOCK)
        return self.declare(name, modes.MEM_SSBO, block)

    def array(self, name: str, element: Type) -> Value:
        return self.b.deref_child(self.buffer(name, {"items": types.array(element, 0)}), 0)

    def image(self, name: str, texel: Type, samples: int) -> Image:
        type = types.image("image", texel, types.DIMS["2D"], is_multisample=samples > 1)
        return Image(self.b, self.declare(name, modes.IMAGE, type), texel.resized(4))

    def load(self, pointer: Value, index: Expr | None = None) -> Expr:
        return Expr(self.b, self.b.load(self.b.deref_array(pointer, index.value) if index else pointer))

    def store(self, array: Value, index: Expr, value: Expr) -> None:
        self.b.store(self.b.deref_array(array, index.value), value.value)

    def __getitem__(self, name: str) -> Expr:
        """One of the Parameters."""
        return self.load(self.b.deref_child(self._parameters, parameters.Parameters._fields.index(name)))

    def id(self, builtin: str) -> list[Expr]:
        variable = self.declare("", modes.SYSTEM_VALUE, types.UINT.resized(3), builtin=builtin)
        return self.load(variable).view("int").parts()

    def constant(self, number: int | float, type: Type | None = None) -> Expr:
        plain = types.BOOL if isinstance(number, bool) else types.INT if isinstance(number, int) else types.FLOAT
        return Expr(self.b, self.shader.constant(type or plain, number))

    def local(self, initial: Expr) -> Local:
        return Local(self.function, initial)


class Image:
    """A storage image in whatever format is bound."""

    def __init__(self, b: Builder, variable: Variable, texel: Type) -> None:
        self.b = b
        self.variable = variable
        self.texel = texel

    def _place(self, x: Expr, y: Expr, sample: Operand) -> list[Value]:
        return [self.variable, vec([x, y]).value, x.like(sample).value]

    def load(self, x: Expr, y: Expr, sample: Operand) -> Expr:
        return Expr(
            self.b, self.b.emit(intrinsics.IMAGE_LOAD, self.texel, [*self._place(x, y, sample), self.b.uint(0)])
        )

    def store(self, x: Expr, y: Expr, sample: Operand, texel: Expr) -> None:
        self.b.emit(intrinsics.IMAGE_STORE, types.VOID, [*self._place(x, y, sample), texel.value, self.b.uint(0)])

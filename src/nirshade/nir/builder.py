"""Makes instructions at the end of a region, and works out their types."""

from __future__ import annotations

from nirshade import limits
from nirshade.errors import InvalidIRError
from nirshade.nir import intrinsics, structure, texture, types
from nirshade.nir.ir import (
    NON_UNIFORM,
    Construct,
    If,
    Instr,
    Jump,
    Label,
    Location,
    Phi,
    Region,
    Shader,
    Switch,
    Value,
)
from nirshade.nir.op import ANY, OPS, SHARED, Op
from nirshade.nir.types import StructType, Type


class Builder:
    """New instructions get the current `loc`, and ALU instructions the current `flags`.

    Every instruction but control flow goes through `insert`, which a subclass overrides to simplify on creation.
    So use the value that a method returns, and do not assume that it is a new instruction.
    """

    def __init__(self, shader: Shader) -> None:
        self.shader = shader
        self.region = Region()
        self.loc: Location | None = None
        self.flags = 0
        self._outer: list[Region] = []

    def enter(self, region: Region) -> None:
        self._outer.append(self.region)
        self.region = region

    def leave(self) -> None:
        self.region = self._outer.pop()

    def insert(self, instr: Instr) -> Value:
        self.region.instrs.append(instr)
        return instr

    def emit(self, op: Op, type: Type, srcs: list[Value], indices: tuple[int, ...] = (), flags: int = 0) -> Value:
        return self.insert(Instr(op, type, srcs, indices, flags | self.flags if op.kind == "alu" else flags, self.loc))

    def alu(self, name: str, *srcs: Value) -> Value:
        op = OPS.get(name)
        if op is None:
            raise InvalidIRError(f"there is no operation {name or 'like that'} on {srcs[0].type}")
        return self.emit(op, result_type(op, list(srcs)), list(srcs))

    def uint(self, number: int) -> Value:
        return self.shader.constant(types.UINT, number)

    def bitcast(self, value: Value, type: Type) -> Value:
        return value if value.type is type else self.emit(structure.BITCAST, type, [value])

    def bcsel(self, condition: Value, then: Value, otherwise: Value) -> Value:
        return self.emit(OPS["bcsel"], then.type, [condition, then, otherwise])

    def composite(self, type: Type, parts: list[Value]) -> Value:
        if type.components == 1:
            return parts[0]
        return self.emit(structure.VEC if type.components else structure.COMPOSITE, type, parts)

    def vec(self, parts: list[Value]) -> Value:
        if len(parts) == 1:
            return parts[0]
        return self.composite(parts[0].type.resized(sum([part.type.components for part in parts])), parts)

    def splat(self, value: Value, components: int) -> Value:
        return value if value.type.components == components else self.vec([value] * components)

    def extract(self, value: Value, *path: int) -> Value:
        type = value.type
        for index in path:
            type = type.child(index)
        return self.emit(structure.EXTRACT, type, [value], path) if path and value.type.count else value

    def parts(self, value: Value) -> list[Value]:
        """Its children, or itself if it is a scalar."""
        if value.type.scalars > limits.SPLIT_SCALARS:
            limit = limits.SPLIT_SCALARS
            raise InvalidIRError(f"a {value.type} that is used whole is past the limit of {limit} scalars")
        return [self.extract(value, i) for i in range(value.type.components or value.type.count)]

    def swizzle(self, value: Value, picks: tuple[int, ...]) -> Value:
        if len(picks) == 1:
            return self.extract(value, picks[0])
        return self.emit(structure.SWIZZLE, value.type.resized(len(picks)), [value], picks)

    def trim(self, value: Value, components: int) -> Value:
        if value.type.components < components:
            raise InvalidIRError(f"expected at least {components} components, not {value.type}")
        return value if value.type.components == components else self.swizzle(value, tuple(range(components)))

    def deref_array(self, parent: Value, index: Value) -> Value:
        type = types.pointer(parent.mode, parent.pointee.child(0))
        return self.emit(structure.DEREF_ARRAY, type, [parent, index], (), non_uniform(parent) | non_uniform(index))

    def deref_child(self, parent: Value, index: int) -> Value:
        pointee = parent.pointee
        if not isinstance(pointee, StructType):
            return self.deref_array(parent, self.shader.constant(types.INT, index))
        if index >= pointee.count:
            raise InvalidIRError(f"struct {pointee} has no member {index}")
        type = types.pointer(parent.mode, pointee.child(index))
        return self.emit(structure.DEREF_STRUCT, type, [parent], (index,), non_uniform(parent))

    def deref_follower(self, pointer: Value, path: list[Instr]) -> Value:
        """Takes the same steps from another pointer."""
        for deref in path:
            if deref.op is structure.DEREF_STRUCT:
                pointer = self.deref_child(pointer, deref.indices[0])
            else:
                pointer = self.deref_array(pointer, deref.srcs[1])
        return pointer

    def load(self, pointer: Value, flags: int = 0) -> Value:
        return self.emit(intrinsics.LOAD_DEREF, pointer.pointee, [pointer], (), flags)

    def store(self, pointer: Value, value: Value, flags: int = 0) -> Value:
        return self.emit(intrinsics.STORE_DEREF, types.VOID, [pointer, value], (), flags)

    def tex(self, op: texture.TexOp, type: Type, sources: dict[str, Value], flags: int = 0) -> Value:
        kinds = tuple(sorted([texture.SOURCES.index(name) for name in sources]))
        return self.emit(op, type, [sources[texture.SOURCES[kind]] for kind in kinds], kinds, flags)

    def add_construct(self, construct: Construct) -> None:
        construct.loc = self.loc
        self.region.instrs.append(construct)

    def jump(self, op: Op, target: Label | None = None, srcs: list[Value] | None = None) -> None:
        self.region.instrs.append(Jump(op, target, srcs or [], self.loc))

    def push_if(self, condition: Value) -> If:
        node = If(condition)
        self.add_construct(node)
        self.enter(node.regions[0])
        return node

    def push_else(self, node: If, *results: Value) -> None:
        """Ends the then region, which gives `results` unless it has jumped away."""
        self._end_region(node, list(results))
        self.enter(node.regions[1])

    def pop_if(self, node: If, *results: Value) -> list[Phi]:
        if self.region is node.regions[0]:
            self.push_else(node)
        self._end_region(node, list(results))
        return node.merge.phis

    def add_block(self) -> Switch:
        """A construct that runs its one region once, for breaks to leave: a switch with only a default."""
        node = Switch(self.uint(0), [[]], 0)
        self.add_construct(node)
        return node

    def _end_region(self, node: Construct, results: list[Value]) -> None:
        if not self.region.instrs or not isinstance(self.region.instrs[-1], Jump):
            node.merge.phis = node.merge.phis or [Phi(result.type) for result in results]
            self.jump(structure.BREAK, node.merge, results)
        self.leave()


def non_uniform(value: Value) -> int:
    return value.flags & NON_UNIFORM if isinstance(value, Instr) else 0


def result_type(op: Op, srcs: list[Value]) -> Type:
    """The type that a regular signature gives. An integer result is signed as its first source is, if it can be."""
    result = op.result
    if result is None:
        return types.VOID
    if not result.base:
        raise InvalidIRError(f"{op} needs an explicit type")
    first = srcs[0].type
    if result.bit_size == SHARED:
        base = first.base if first.is_integer and result.base != "float" else result.base
        return types.vector(base, first.bit_size, result.components or first.components)
    size = 32 if result.bit_size == ANY else result.bit_size
    return types.vector(result.base, size, result.components or first.components)

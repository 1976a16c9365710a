"""Lowers rvalues, and the loads and stores of the places that they name."""

from __future__ import annotations

import math
from collections.abc import Container

from nirshade.errors import InvalidIRError
from nirshade.glsl import ir
from nirshade.glsl.builtins.textures import has_levels
from nirshade.glsl.operations import apply
from nirshade.glsl.to_nir import accesses
from nirshade.glsl.to_nir.variables import Globals, decorations, is_constant, relayout
from nirshade.hints import Final
from nirshade.nir import access, intrinsics, modes, structure, texture, types
from nirshade.nir import ir as nir
from nirshade.nir.builder import Builder, non_uniform
from nirshade.nir.ir import MEDIUMP, NON_UNIFORM, Value
from nirshade.nir.op import OPS
from nirshade.nir.types import StructType, Type

_PRIVATE: Final = (modes.FUNCTION_TEMP, modes.SHADER_TEMP)
_MEMORY: Final = (modes.MEM_SSBO, modes.MEM_GLOBAL, modes.MEM_SHARED, modes.MEM_UBO, modes.IMAGE)
# Their results are highp, whatever their operands are.
_HIGHP: Final = ("bitcast", "bitfieldReverse", "ldexp", "bitfieldInsert", "convert", "nonuniformEXT", "<<")


class Rvalues:
    """`values` has a pointer for each local variable, or the value of one that needs no storage."""

    def __init__(self, shared: Globals, b: Builder, function: nir.Function) -> None:
        self.shared = shared
        self.b = b
        self.function = function
        self.values: dict[ir.Variable, Value] = {}
        self.accesses: dict[Value, int] = {}  # the flags for a load or store through each pointer that has any
        self.exact = 0

    def local(self, name: str, type: Type, own: ir.QualifierMap | None = None) -> nir.Variable:
        made = nir.Variable(name, modes.FUNCTION_TEMP, type)
        if own and "mediump" in own:
            made.qualifiers = decorations({"mediump": None})
        self.function.locals.append(made)
        return made

    def variable(self, variable: ir.Variable) -> Value:
        found = self.values.get(variable) or self.shared.values.get(variable)
        if found is None:
            if variable.is_value:
                raise InvalidIRError(f"{variable.name} is used before it has its value")
            found = self.values[variable] = self.local(
                variable.name, self.shared.type(variable.type), variable.qualifiers
            )
        return self.b.deref_child(found, self.shared.members[variable]) if variable in self.shared.members else found

    def is_stored(self, node: ir.Rvalue) -> bool:
        """Whether it is a part of a variable that is in memory, and a pointer can reach it."""
        while isinstance(node, ir.Selection):
            if isinstance(node, ir.Swizzle) and (len(node.picks) > 1 or not node.base.type.count):
                return False
            node = node.base
        if not isinstance(node, ir.VarRef):
            return ir.followed(node) is not None
        return not (node.variable.is_value or node.variable.mode == "spec_constant" or is_constant(node.variable))

    def pointer(self, node: ir.Rvalue) -> Value:
        """To the place itself if it is one, and otherwise to a copy."""
        b = self.b
        if isinstance(node, ir.VarRef) and self.is_stored(node):
            variable = node.variable
            own = (
                ["workgroupcoherent", *variable.qualifiers] if variable.mode == "shader_shared" else variable.qualifiers
            )
            return self._qualify(self.variable(variable), own)
        if isinstance(node, ir.RecordRef):
            child = self._descend(b.deref_child(self.pointer(node.base), node.member))
            return self._qualify(child, node.field.qualifiers.items)
        if isinstance(node, ir.ArrayRef):
            return self._descend(b.deref_array(self.pointer(node.base), self.value(node.index)))
        if isinstance(node, ir.Swizzle) and len(node.picks) == 1:
            whole = self.pointer(node.base)
            return self._descend(b.deref_child(whole, node.picks[0])) if node.base.type.count else whole
        if isinstance(node, ir.Expression) and node.op == "deref":
            return self._qualify(self._follow(self.value(node.sources[0]), node.type), ir.declared(node.sources[0]))
        if isinstance(node, ir.Expression) and node.type.is_opaque and node.op == "nonuniformEXT":
            return _mark_non_uniform(self.pointer(node.sources[0]))
        value = self.value(node)
        if isinstance(value, nir.Constant):
            return self.shared.table(value, node.variable.name if isinstance(node, ir.VarRef) else "")
        copy = self.local("", value.type)
        b.store(copy, value)
        return copy

    def _follow(self, reference: Value, block: Type) -> Value:
        if self.shared.unit.referents.get(reference.type) is not block:
            raise InvalidIRError(f"{reference.type} does not refer to {block}")
        type = types.pointer(modes.MEM_GLOBAL, self.b.shader.referents[reference.type])
        pointer = self.b.emit(structure.DEREF_CAST, type, [reference])
        if isinstance(block, StructType):
            self.accesses[pointer] = access.aligned_to(block.qualifiers.number("buffer_reference_align") or 1)
        return pointer

    def _descend(self, deref: Value) -> Value:
        if self.accesses and isinstance(deref, nir.Instr) and deref.srcs[0] in self.accesses:
            self.accesses[deref] = accesses.after(deref, self.accesses[deref.srcs[0]])
        return deref

    def _qualify(self, pointer: Value, own: Container[str]) -> Value:
        if self.shared.has_vulkan_model:
            self.accesses[pointer] = accesses.declared(own, pointer.mode in _MEMORY, self.accesses.get(pointer, 0))
        return pointer

    def value(self, node: ir.Rvalue) -> Value:
        b = self.b
        if node.constant is not None:
            return self.shared.constant(node.constant)
        if isinstance(node, ir.Expression):
            return self._expression(node)
        if isinstance(node, ir.Texture):
            return self._texture(node)
        if isinstance(node, ir.String):
            return nir.String(node.text)
        if isinstance(node, ir.VarRef) and not self.is_stored(node):
            return self.variable(node.variable)
        if isinstance(node, ir.Swizzle) and (len(node.picks) > 1 or not self._is_shared(node)):
            whole = self.value(node.base)
            part = b.swizzle(whole, node.picks) if whole.type.count else b.splat(whole, len(node.picks))
            return _inherit(part, whole)
        if isinstance(node, ir.RecordRef) and not self.is_stored(node):
            return self._part(node.base, node.member)
        if isinstance(node, ir.ArrayRef) and not self.is_stored(node):
            index = node.index.constant
            if index is not None and index.bits < node.base.type.count:
                return self._part(node.base, index.bits)
            if node.base.type.components:
                whole, at = self.value(node.base), self.value(node.index)
                return b.emit(OPS["vector_extract"], node.type, [whole, at], (), non_uniform(whole) | non_uniform(at))
        if not isinstance(node, (ir.VarRef, ir.Selection)):
            raise InvalidIRError("a void call has no value")
        return self.load(self.pointer(node), node)

    def _part(self, node: ir.Rvalue, index: int) -> Value:
        whole = self.value(node)
        return _inherit(self.b.extract(whole, index), whole)

    def _is_shared(self, node: ir.Rvalue) -> bool:
        """Other invocations may be writing the rest of such a vector, so a component is loaded alone."""
        return ir.storage(node) in ("shader_storage", "shader_shared", "task_payload") and self.is_stored(node)

    def load(self, pointer: Value, node: ir.Rvalue) -> Value:
        flags = _flags(node) & (~MEDIUMP if pointer.pointee.depth else -1) | non_uniform(pointer)
        value = self.b.load(pointer, flags | self.accesses.get(pointer, 0))
        if value.type is node.type:
            return value
        is_builtin_array = isinstance(node.type, types.ArrayType) and not node.type.count
        return value if is_builtin_array else relayout(self.b, value, self.shared.type(node.type))

    def store(self, pointer: Value, value: Value, mask: tuple[int, ...] = ()) -> None:
        b, type = self.b, pointer.pointee
        if not mask or len(mask) == type.components:
            if isinstance(value, nir.Constant) and type.bit_size in (8, 16) and pointer.mode not in _PRIVATE:
                value = _narrowed(b, value)
            b.store(pointer, relayout(b, value, type), self.accesses.get(pointer, 0))
        elif len(mask) > 1 and pointer.mode in _PRIVATE:
            picks = tuple([type.count + mask.index(i) if i in mask else i for i in range(type.count)])
            b.store(pointer, b.emit(structure.SWIZZLE, type, [b.load(pointer), value], picks))
        else:
            for component, part in zip(mask, b.parts(value), strict=True):
                self.store(self._descend(b.deref_child(pointer, component)), part)

    def _expression(self, node: ir.Expression) -> Value:
        b, first = self.b, node.sources[0]
        if node.op == "unsized_array_length":
            array = self.pointer(first)
            if array.pointee.count:  # the linker has sized it
                return b.shader.constant(node.type, array.pointee.count)
            if not isinstance(array, nir.Instr) or array.op is not structure.DEREF_STRUCT:
                raise InvalidIRError("only the last member of a buffer has a length at run time")
            return b.bitcast(b.emit(intrinsics.ARRAY_LENGTH, types.UINT, array.srcs[:], array.indices), node.type)
        srcs = [self.value(source) for source in node.sources]
        some, every = 0, MEDIUMP
        for i, src in enumerate(srcs):
            flags = src.flags if isinstance(src, nir.Instr) else 0
            some |= flags
            every &= flags if node.sources[i].constant is None else MEDIUMP
        is_relaxed = some & every and node.type.bit_size == 32 and node.op not in _HIGHP and "ack" not in node.op
        outer, b.loc = b.loc, node.loc
        b.flags = (some & NON_UNIFORM) | (MEDIUMP if is_relaxed else 0) | (0 if node.type.is_integer else self.exact)
        result = apply(b, node.op, self.shared.type(node.type), srcs)
        b.loc, b.flags = outer, 0
        return result

    def _texture(self, node: ir.Texture) -> Value:
        b, op, sampler, is_non_uniform = self.b, node.op, node.sampler, False
        while isinstance(sampler, ir.Expression) and sampler.op == "nonuniformEXT":
            sampler, is_non_uniform = sampler.sources[0], True
        is_pair = isinstance(sampler, ir.Expression) and sampler.op == "combine"
        derefs = [self.pointer(part) for part in (sampler.operands() if is_pair else [sampler])]
        derefs = [_mark_non_uniform(deref) for deref in derefs] if is_non_uniform else derefs
        image = texture.image_of(derefs[0])
        sources: dict[str, Value] = {
            name: self.value(node.sources[name]) for name in texture.SOURCES if name in node.sources
        }
        sources["texture_deref"] = derefs[0]
        if "sampler_deref" in op.needs:
            sources["sampler_deref"] = derefs[-1]
        if op is texture.TEX and self.shared.unit.stage != "frag":  # there are no derivatives, so it is the base level
            op, sources["lod"] = texture.TXL, sources.pop("min_lod", b.shader.zero(types.FLOAT))
        elif op.is_integer and not has_levels(image):
            sources.pop("lod", None)
        if "comparator" in sources:
            sources.pop("component", None)
        elif op is texture.TG4:
            sources.setdefault("component", b.shader.zero(types.INT))
        type = self.shared.type(node.type)
        is_old_shadow = "comparator" in sources and op is not texture.TG4 and type.components == 4
        outer, b.loc = b.loc, node.loc
        is_relaxed = "coord" in sources and op is not texture.LOD and not isinstance(type, StructType)
        result = b.tex(op, type.scalar if is_old_shadow else type, sources, _flags(sampler) & MEDIUMP * is_relaxed)
        b.loc = outer
        return b.vec([result, result, result, b.shader.constant(result.type, 1)]) if is_old_shadow else result


def _mark_non_uniform(deref: Value) -> Value:
    if isinstance(deref, nir.Instr):
        deref.flags |= NON_UNIFORM
    return deref


def _inherit(part: Value, whole: Value) -> Value:
    if isinstance(part, nir.Instr) and isinstance(whole, nir.Instr):
        part.flags |= whole.flags & (MEDIUMP | NON_UNIFORM)
    return part


def _flags(node: ir.Rvalue) -> int:
    """What the declaration of a place says of the values that are loaded from it."""
    own, variable = ir.declared(node), ir.root(node)
    is_non_uniform = "nonuniformEXT" in own or (variable is not None and "nonuniformEXT" in variable.qualifiers)
    return MEDIUMP * ("mediump" in own) | NON_UNIFORM * is_non_uniform


def _narrowed(b: Builder, small: nir.Constant) -> Value:
    """A device that can only store small types can have no constant of them, so it is made from one of 32 bits."""
    if not small.type.components or any([math.isnan(part.number) for part in small.components]):
        return small
    wide = small.type.rebased(small.type.base, 32)
    parts = [b.shader.constant(wide.scalar, part.number) for part in small.components]
    return apply(b, "convert", small.type, [b.shader.composite(wide, parts) if wide.count else parts[0]])

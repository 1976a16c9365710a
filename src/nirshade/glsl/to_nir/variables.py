"""NIR's types, constants and global variables for those of a unit."""

from __future__ import annotations

from nirshade.errors import InvalidIRError
from nirshade.glsl import ir
from nirshade.glsl.layout import Packer
from nirshade.glsl.linker.bindings import is_loose
from nirshade.glsl.log import error_at
from nirshade.glsl.typenames import (
    ATOMIC_UINT,
    COHERENCE,
    RAY_QUERY,
    SAMPLER_SHADOW,
    has_scalar,
    is_block,
    named_type,
    with_element,
)
from nirshade.hints import Final
from nirshade.nir import ir as nir
from nirshade.nir import modes, structure, types
from nirshade.nir.builder import Builder
from nirshade.nir.builtins import is_system_value
from nirshade.nir.expr import Expr
from nirshade.nir.op import OPS
from nirshade.nir.qualifiers import SPIRV_DECORATIONS, Qualifiers
from nirshade.nir.types import ArrayType, CooperativeMatrixType, ImageType, Member, PointerType, StructType, Type

_MODES: Final = {
    "shader_in": modes.SHADER_IN,
    "shader_out": modes.SHADER_OUT,
    "shader_shared": modes.MEM_SHARED,
    "shader_storage": modes.MEM_SSBO,
    "shader_record": modes.SHADER_RECORD,
    **{mode.name.removeprefix("mem_"): mode for mode in modes.PAYLOADS},
}
_LAID_OUT: Final = (*ir.RESOURCE_MODES, "shader_shared", "shader_record")
_RENAMED: Final = {
    "xfb_offset": "offset",
    "perprimitiveEXT": "per_primitive",
    "pervertexEXT": "per_vertex",
    **dict.fromkeys(COHERENCE, "coherent"),
}
_STAND_INS: Final = {ATOMIC_UINT: types.UINT, SAMPLER_SHADOW: types.SAMPLER, RAY_QUERY: types.RAY_QUERY}


def decorations(own: ir.QualifierMap, has_vulkan_model: bool = False) -> Qualifiers:
    """The qualifiers that outlive the front end. One in upper case is a decoration that spirv_decorate named."""
    kept = {key: value for key, value in own.items() if key in SPIRV_DECORATIONS or key[0].isupper()}
    kept.update({_RENAMED[key]: value for key, value in own.items() if key in _RENAMED})
    if has_vulkan_model:  # where each access says these for itself
        kept.pop("coherent", None)
        kept.pop("volatile", None)
    elif "volatile" in kept and "builtin" not in kept:  # GLSL's volatile implies coherent, but SPIR-V's does not
        kept["coherent"] = None
    return Qualifiers(kept)


class SpecBuilder(Builder):
    """Makes specialization constants in place of instructions."""

    def insert(self, instr: nir.Instr) -> nir.Value:
        op, srcs = instr.op, instr.srcs
        if op is structure.BITCAST:  # which OpSpecConstantOp lacks
            op, srcs = OPS["iadd"], [srcs[0], self.shader.zero(srcs[0].type)]
        elif op is structure.VEC:
            srcs = [part for src in srcs for part in self.parts(src)]
        elif op is structure.EXTRACT and isinstance(srcs[0], nir.Constant):
            return srcs[0].parts[instr.indices[0]]
        elif op is structure.EXTRACT and isinstance(srcs[0], nir.Instr) and srcs[0].op is structure.VEC:
            return srcs[0].srcs[instr.indices[0]]
        self.shader.spec_constants.append(nir.SpecConstant("", op, instr.type, srcs, instr.indices))
        return self.shader.spec_constants[-1]


class Globals:
    """`values` has what each variable has become, and `members` its place in the block that gathers it, if one does."""

    def __init__(self, unit: ir.Unit, shader: nir.Shader) -> None:
        self.unit = unit
        self.shader = shader
        self.values: dict[ir.Variable, nir.Value] = {}
        self.members: dict[ir.Variable, int] = {}
        self.types: dict[Type, Type] = dict(_STAND_INS)
        if unit.spirv_version >= (1, 6):  # where a buffer cannot be combined with a sampler
            self.types |= {
                named_type(f"{p}samplerBuffer")[0]: named_type(f"{p}textureBuffer")[0] for p in ("", "i", "u")
            }
        self.constants: dict[nir.Constant, nir.Constant] = {}
        self.tables: dict[nir.Constant, nir.Variable] = {}
        self.has_vulkan_model = ir.VULKAN_MEMORY_MODEL in unit.layout

    def type(self, type: Type) -> Type:
        """Without what only the front end needs."""
        if type.depth and type not in self.types:
            self.types[type] = self._rebuild(type)
        return self.types.get(type, type)

    def _rebuild(self, type: Type) -> Type:
        if isinstance(type, ArrayType):
            return types.array(self.type(type.element), type.count, type.stride, self._spec(type.spec))
        if isinstance(type, CooperativeMatrixType):
            return types.cooperative_matrix(type.element, tuple([(n, self._spec(spec)) for n, spec in type.shape]))
        assert isinstance(type, StructType)
        members = [
            Member(m.name, self.type(m.type), decorations(m.qualifiers.items, self.has_vulkan_model))
            for m in type.members
        ]
        return types.struct(type.name, members, decorations(type.qualifiers.items))

    def _spec(self, place: int) -> int:
        length = self.values[self.unit.spec_lengths[place]] if place >= 0 else None
        return self.shader.spec_constants.index(length) if isinstance(length, nir.SpecConstant) else -1

    def constant(self, constant: nir.Constant) -> nir.Constant:
        if not constant.parts:
            return self.shader.scalar(constant.type, constant.bits)
        if constant not in self.constants:
            parts = [self.constant(part) for part in constant.parts]
            self.constants[constant] = self.shader.composite(self.type(constant.type), parts)
        return self.constants[constant]

    def table(self, constant: nir.Constant, name: str) -> nir.Variable:
        """Storage for a constant that is indexed at run time."""
        if constant not in self.tables:
            self.tables[constant] = nir.Variable(name, modes.SHADER_TEMP, constant.type, initializer=constant)
            self.shader.variables.append(self.tables[constant])
        return self.tables[constant]

    def declare_all(self) -> None:
        shader, layout = self.shader, self.unit.layout
        shader.memory_model = "Vulkan" if self.has_vulkan_model else shader.memory_model
        shader.capabilities = [key.removeprefix(ir.CAPABILITY) for key in layout if key.startswith(ir.CAPABILITY)]
        shader.extensions = [key.removeprefix(ir.EXTENSION) for key in layout if key.startswith(ir.EXTENSION)]
        for reference, referent in self.unit.referents.items():
            placed = self._place(referent, modes.MEM_GLOBAL) if isinstance(referent, StructType) else referent
            shader.referents[reference] = self.type(placed)
        groups: dict[object, list[ir.Variable]] = {}
        for variable in self.unit.variables:
            if is_loose(self.unit, variable):
                groups.setdefault((variable.mode, variable.type.is_opaque, variable.number("binding")), []).append(
                    variable
                )
            elif variable.mode != "spec_constant" and not is_constant(variable):
                self.values[variable] = self._declare(variable)
        for group in groups.values():
            self._gather(group)

    def _gather(self, group: list[ir.Variable]) -> None:
        first = group[0]
        is_buffer = first.mode == "shader_storage" or first.type.is_opaque
        members = [
            Member(v.name, self.type(v.type) if v.type.is_opaque else v.type, Qualifiers(v.qualifiers).only("offset"))
            for v in group
        ]
        name = f"gl_AtomicCounterBlock_{first.number('gathered')}" if first.type.is_opaque else "gl_DefaultUniformBlock"
        own = Qualifiers({"block": None, "packing": "std430" if is_buffer else "std140"})
        type = types.struct("" if first.mode == "shader_storage" else name, members, own)
        binding = Qualifiers(first.qualifiers).only("binding", "descriptor_set").items
        block = self._declare(ir.Variable(first.loc, "", type, "shader_storage" if is_buffer else "uniform", binding))
        for i, variable in enumerate(group):
            self.values[variable], self.members[variable] = block, i

    def _declare(self, variable: ir.Variable) -> nir.Variable:
        try:
            self.shader.variables.append(self._lower(variable))
        except InvalidIRError as error:
            raise error_at(variable.loc, error) from None
        return self.shader.variables[-1]

    def _lower(self, variable: ir.Variable) -> nir.Variable:
        type, own, mode = variable.type, dict(variable.qualifiers), _MODES.get(variable.mode, modes.SHADER_TEMP)
        element = types.without_arrays(type)
        if variable.mode in _LAID_OUT and isinstance(element, StructType) and is_block(type):
            if mode is modes.MEM_SHARED and sum([v.mode == variable.mode for v in self.unit.variables]) > 1:
                own["aliased"] = None
            if variable.mode == "uniform":
                mode = modes.MEM_PUSH_CONST if "push_constant" in own else modes.MEM_UBO
            type = with_element(type, self._place(element, mode))
        elif variable.mode == "uniform":
            if not self.unit.is_opengl:
                own.pop("location", None)
            mode = modes.ATOMIC_COUNTER if element is ATOMIC_UINT else modes.UNIFORM
            if isinstance(element, ImageType) and element.kind == "image":
                format, mode = str(own.get("format", "")), modes.IMAGE
                image = types.image(
                    "image", element.texel, element.dim, element.is_array, element.is_multisample, 0, format
                )
                type = with_element(type, image)
        elif variable.mode in ir.VARYING_MODES:
            mode = self._varying(variable, own, mode)
        else:
            keys = ("mediump", "location", "volatile" if mode is modes.MEM_SHARED else "")
            own = {key: value for key, value in own.items() if key in keys or key[0].isupper()}
        known = variable.initializer.constant if variable.initializer is not None else None
        kept = decorations(own, self.has_vulkan_model)
        return nir.Variable(variable.name, mode, self.type(type), kept, known and self.constant(known))

    def _place(self, block: StructType, mode: modes.Mode) -> Type:
        placed = Packer(block.qualifiers.text("packing")).place(block).type
        assert isinstance(placed, StructType)
        # The StorageBuffer class came with SPIR-V 1.3, and 8-bit storage needs it.
        is_old = mode is modes.MEM_SSBO and self.unit.spirv_version < (1, 3) and not has_scalar(block, "", 8)
        return types.struct(block.name, placed.members, Qualifiers({"buffer_block" if is_old else "block": None}))

    def _varying(self, variable: ir.Variable, own: ir.QualifierMap, mode: modes.Mode) -> modes.Mode:
        stage, builtin, buffer = self.unit.stage, str(own.get("builtin", "")), variable.number("xfb_buffer")
        own.pop("xfb_buffer", None)
        own.pop("xfb_stride", None)
        may_be_captured = mode is modes.SHADER_OUT and ("xfb_offset" in own or is_block(variable.type))
        if may_be_captured and buffer in self.unit.feedback_strides:
            own |= {"xfb_buffer": buffer, "xfb_stride": self.unit.feedback_strides[buffer]}
        if mode is modes.SHADER_IN:
            own.pop("invariant", None)
            if builtin and stage == "frag" and types.without_arrays(variable.type).is_integer:
                own["flat"] = None
        return modes.SYSTEM_VALUE if mode is modes.SHADER_IN and is_system_value(builtin) else mode


def relayout(b: Builder, value: nir.Value, type: Type) -> nir.Value:
    """Between a type as it lies in a block, where a bool is a uint, and the same type as a value."""
    if value.type is type:
        return value
    if type.components:
        return Expr(b, value).to(type.scalar).value
    if types.has_spec_length(type) and b.shader.spirv_version >= (1, 4) and not _has_bools(value.type, type):
        return b.emit(structure.COPY_LOGICAL, type, [value])
    if types.has_spec_length(type) or type.count != value.type.count or not type.count:
        raise InvalidIRError(f"{value.type} cannot be copied whole to or from a block; copy its elements")
    return b.composite(type, [relayout(b, part, type.child(i)) for i, part in enumerate(b.parts(value))])


def _has_bools(*given: Type) -> bool:
    return any([has_scalar(type, "bool") for type in given])


def is_nested_resource(variable: nir.Variable) -> bool:
    """Whether it is an array of arrays of descriptors, or a struct that holds one."""
    type = variable.pointee
    if isinstance(type, ArrayType) and isinstance(type.element, ArrayType):
        return type.is_opaque or variable.mode is modes.MEM_UBO or variable.mode is modes.MEM_SSBO
    return type.is_opaque and isinstance(types.without_arrays(type), StructType)


def suits_vulkan(shader: nir.Shader) -> bool:
    params = [param.type for function in shader.functions for param in function.params]
    passes_counter = any([isinstance(type, PointerType) and type.mode is modes.MEM_SSBO for type in params])
    return not passes_counter and not any([is_nested_resource(variable) for variable in shader.variables])


def is_constant(variable: ir.Variable) -> bool:
    return variable.mode == "auto" and "const" in variable.qualifiers and variable.initializer is not None

"""Types, constants and variables."""

from __future__ import annotations

from nirshade import limits
from nirshade.errors import InvalidIRError
from nirshade.hints import Final
from nirshade.nir import builtins, modes, structure, types
from nirshade.nir.evaluate import default_value, evaluate
from nirshade.nir.formats import FORMATS
from nirshade.nir.ir import Constant, Instr, SpecConstant, Undef, Value, Variable
from nirshade.nir.modes import Mode
from nirshade.nir.typecheck import check_instr, is_sized
from nirshade.nir.types import ImageType, Member, PointerType, ReferenceType, StructType, Type
from nirshade.spirv import grammar
from nirshade.spirv.common import SIMPLE_TYPES
from nirshade.spirv.reader.annotations import qualifiers
from nirshade.spirv.reader.state import HANDLERS, OPCODE_NAMES, Names, Reader, handles, handles_global

_STORAGE_CLASSES: Final = Names("storage class", grammar.STORAGE_CLASSES)
_MODES: Final = {mode.storage_class: mode for mode in reversed(modes.MODES.values())}
_DIMS: Final = {grammar.DIMS[dim.spirv]: dim for dim in types.DIMS.values()}
_FORMATS: Final = {0: "", **{grammar.IMAGE_FORMATS[row.spirv]: row.name for row in FORMATS.values()}}


def _define_type(r: Reader, id: int, type: Type) -> None:
    if id in r.types or id in r.values:
        raise InvalidIRError(f"id %{id} is defined twice")
    r.types[id] = type


def _data_type(r: Reader, id: int) -> Type:
    type = r.type(id)
    if type is types.VOID:
        raise InvalidIRError("there can be no void here")
    return type


@handles_global(*SIMPLE_TYPES)
def _simple_type(r: Reader, w: list[int]) -> None:
    _define_type(r, w[0], SIMPLE_TYPES[r.opcode_name])


@handles_global("TypeFunction")
def _function_type(r: Reader, w: list[int]) -> None:
    """A function's own instructions repeat all of this."""


@handles_global("TypeInt")
def _int_type(r: Reader, w: list[int]) -> None:
    _define_type(r, w[0], types.vector("int" if w[2] else "uint", w[1]))


@handles_global("TypeFloat")
def _float_type(r: Reader, w: list[int]) -> None:
    if len(w) > 2:
        raise InvalidIRError("unsupported floating-point encoding")
    _define_type(r, w[0], types.vector("float", w[1]))


@handles_global("TypeVector")
def _vector_type(r: Reader, w: list[int]) -> None:
    _define_type(r, w[0], r.type(w[1]).resized(w[2]))


@handles_global("TypeMatrix")
def _matrix_type(r: Reader, w: list[int]) -> None:
    _define_type(r, w[0], types.matrix(r.type(w[1]), w[2]))


def _extent(r: Reader, id: int) -> tuple[int, int]:
    """A number that is part of a type, and the place of the specialization constant that gives it, or -1."""
    value = r.value(id)
    if not value.type.is_integer or value.type.count:
        raise InvalidIRError(f"id %{id} must be an integer, not {value.type}")
    spec = r.shader.spec_constants.index(value) if isinstance(value, SpecConstant) else -1
    return int(default_value(r.shader, value).number), spec


@handles_global("TypeCooperativeMatrixKHR")
def _cooperative_matrix_type(r: Reader, w: list[int]) -> None:
    _define_type(r, w[0], types.cooperative_matrix(r.type(w[1]), tuple([_extent(r, w[i]) for i in range(2, 6)])))


@handles_global("TypeArray", "TypeRuntimeArray")
def _array_type(r: Reader, w: list[int]) -> None:
    count, spec = 0, -1
    if r.opcode_name == "TypeArray":
        count, spec = _extent(r, w[2])
        if spec >= 0 and not 0 < count < 1 << 31:  # the application may always give other values
            count = 1
        if not 0 < count < 1 << 32:
            raise InvalidIRError(f"an array cannot have the length {count}")
    stride = qualifiers(r.decorations.get(w[0])).number("ArrayStride")
    _define_type(r, w[0], types.array(_data_type(r, w[1]), count, stride, spec))


@handles_global("TypeStruct")
def _struct_type(r: Reader, w: list[int]) -> None:
    id = w[0]
    members = [
        Member(r.member_names.get((id, i), ""), _data_type(r, member), qualifiers(r.member_decorations.get((id, i))))
        for i, member in enumerate(w[1:])
    ]
    _define_type(r, id, types.struct(r.names.get(id, ""), members, qualifiers(r.decorations.get(id))))


@handles_global("TypeImage")
def _image_type(r: Reader, w: list[int]) -> None:
    id, texel, dim, depth, is_array, is_multisample, sampled, format = w[:8]
    if sampled not in (1, 2) or depth > types.MAYBE_SHADOW:
        raise InvalidIRError("an image type must say whether it is a texture or a storage image")
    kind = "texture" if sampled == 1 else "image"
    image = types.image(kind, r.type(texel), _DIMS[dim], bool(is_array), bool(is_multisample), depth, _FORMATS[format])
    _define_type(r, id, image)


@handles_global("TypeSampledImage")
def _sampled_image_type(r: Reader, w: list[int]) -> None:
    image = r.type(w[1])
    if not isinstance(image, ImageType) or image.kind != "texture":
        raise InvalidIRError(f"{image} cannot be sampled")
    _define_type(r, w[0], image.as_kind("sampler"))


def handle_mode(type: Type) -> Mode:
    element = types.without_arrays(type)
    return modes.IMAGE if isinstance(element, ImageType) and element.kind == "image" else modes.UNIFORM


@handles_global("TypeForwardPointer")
def _forward_pointer(r: Reader, w: list[int]) -> None:
    _define_type(r, w[0], types.reference(r.names.get(r.referent_ids[w[0]], ""), w[0]))


def _reference_type(r: Reader, id: int, referent: Type) -> None:
    forward = r.types.get(id)
    if not isinstance(forward, ReferenceType) or forward in r.shader.referents:
        _define_type(r, id, types.reference(referent.name + "*" * (not isinstance(referent, StructType)), id))
    r.shader.referents[r.types[id]] = referent


@handles_global("TypePointer")
def _pointer_type(r: Reader, w: list[int]) -> None:
    storage, pointee = _STORAGE_CLASSES[w[1]], r.type(w[2])
    mode = modes.IMAGE if storage == "Image" else _MODES.get(storage)
    if mode is None:
        raise InvalidIRError(f"unsupported storage class {storage}")
    if mode is modes.MEM_GLOBAL:
        _reference_type(r, w[0], _data_type(r, w[2]))
        return
    block = types.without_arrays(pointee)
    if mode is modes.UNIFORM:
        mode = handle_mode(pointee)
    elif mode is modes.MEM_UBO and isinstance(block, StructType) and "buffer_block" in block.qualifiers:
        mode = modes.MEM_SSBO
    _define_type(r, w[0], types.pointer(mode, pointee))


def _define_constant(r: Reader, id: int, value: Value) -> None:
    """Without a SpecId nobody can specialise a specialization constant, so it is a plain one."""
    decorations = qualifiers(r.decorations.get(id))
    if "SpecId" in decorations and isinstance(value, Constant) and value.type.components == 1:
        value = r.b.emit(structure.SPEC_CONSTANT, value.type, [value], (decorations.number("SpecId"),))
    if isinstance(value, SpecConstant):
        value.name = r.names.get(id, "")
    r.define(id, value)


@handles_global("ConstantTrue", "ConstantFalse", "SpecConstantTrue", "SpecConstantFalse")
def _boolean(r: Reader, w: list[int]) -> None:
    _define_constant(r, w[1], r.shader.constant(types.BOOL, r.opcode_name.endswith("True")))


@handles_global("Constant", "SpecConstant")
def _number(r: Reader, w: list[int]) -> None:
    type = r.type(w[0])
    if type.components != 1 or type is types.BOOL:
        raise InvalidIRError(f"a number cannot be {type}")
    bits = w[2] | w[3] << 32 if type.bit_size == 64 else w[2] & ((1 << type.bit_size) - 1)
    _define_constant(r, w[1], r.shader.scalar(type, bits))


@handles_global("ConstantComposite", "SpecConstantComposite")
def _composite(r: Reader, w: list[int]) -> None:
    type = r.type(w[0])
    parts = [r.shader.zero(part.type) if isinstance(part, Undef) else part for part in r.operands(w[2:])]
    instr = Instr(structure.VEC if type.components else structure.COMPOSITE, type, parts)
    check_instr(instr)
    _define_constant(r, w[1], evaluate(r.shader, instr) or r.b.insert(instr))


@handles_global("ConstantCompositeReplicateEXT", "SpecConstantCompositeReplicateEXT")
def _replicated(r: Reader, w: list[int]) -> None:
    _composite(r, replicated(r, w))


def replicated(r: Reader, w: list[int]) -> list[int]:
    """The words of the same composite with each part written out."""
    type = r.type(w[0])
    if types.has_spec_length(type) or type.count > limits.CONSTANT_PARTS:
        raise InvalidIRError(f"unsupported: a value is replicated to fill {type}, which is too long or not yet sized")
    return [w[0], w[1], *[w[2]] * (type.count or 1)]


@handles_global("ConstantNull")
def _null(r: Reader, w: list[int]) -> None:
    type = r.type(w[0])
    if not is_sized(type):
        raise InvalidIRError(f"there is no null {type}")
    r.define(w[1], r.shader.zero(type))


@handles_global("SpecConstantOp")
def _spec_constant_op(r: Reader, w: list[int]) -> None:
    if w[2] not in HANDLERS:
        raise InvalidIRError(f"unsupported specialization constant operation Op{OPCODE_NAMES[w[2]]}")
    HANDLERS[w[2]](r, [w[0], w[1], *w[3:]])
    _define_constant(r, w[1], r.values.pop(w[1]))


@handles("Undef")
@handles_global("Undef")
def _undef(r: Reader, w: list[int]) -> None:
    r.define(w[1], r.shader.undef(_data_type(r, w[0])))


@handles("Variable")
@handles_global("Variable")
def _variable(r: Reader, w: list[int]) -> None:
    type, own = r.type(w[0]), qualifiers(r.decorations.get(w[1]))
    if not isinstance(type, PointerType):
        raise InvalidIRError(f"a variable's type must be a pointer, not {type}")
    mode = type.mode
    if type.pointee.is_opaque and not mode.is_interface:
        raise InvalidIRError("unsupported: a variable holds an image or sampler; legalise HLSL output with spirv-opt")
    if mode is modes.SHADER_IN and builtins.is_system_value(own.text("builtin")):
        mode = modes.SYSTEM_VALUE
    variable = Variable(r.names.get(w[1], ""), mode, type.pointee, own, r.value(w[3]) if len(w) > 3 else None)
    (r.shader.variables if r.b.is_global else r.function.locals).append(variable)
    r.define(w[1], variable)

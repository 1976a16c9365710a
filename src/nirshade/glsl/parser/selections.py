"""Indexing, members, swizzles and `.length()`."""

from __future__ import annotations

from nirshade.glsl import ir
from nirshade.glsl.log import Rejected, suggestion
from nirshade.glsl.parser import predeclared
from nirshade.glsl.parser.keywords import PACK420, SHADER5
from nirshade.glsl.parser.operators import WHOLE_ARRAYS, binary
from nirshade.glsl.parser.state import Parser
from nirshade.glsl.parser.values import child, convert, expression, number, swizzle
from nirshade.glsl.tokens import Token
from nirshade.glsl.typenames import ATOMIC_UINT, ORDERING, is_block, is_storage_image, type_name
from nirshade.hints import Final
from nirshade.nir import types
from nirshade.nir.types import ArrayType, CooperativeMatrixType, ReferenceType, StructType

_LETTERS: Final = ("xyzw", "rgba", "stpq")


def index(p: Parser, token: Token, base: ir.Rvalue, at: ir.Rvalue) -> ir.Rvalue:
    type = base.type
    if isinstance(type, ReferenceType) and at.type.is_integer:
        return binary(p, token, "+", base, at)
    if isinstance(type, StructType) or not (type.count or type.depth):
        raise p.error(token, f"{type_name(type)} cannot be indexed")
    if not at.type.is_integer or at.type.count:
        raise p.error(at.loc, f"an index must be an integer, not {type_name(at.type)}")
    if at.constant is not None:
        place = int(at.constant.number)
        if place < 0 or (place >= type.count > 0 and not types.has_spec_length(type)):
            raise p.error(at.loc, f"the index {place} is out of range for {type_name(type)}")
        if not type.count and isinstance(type, ArrayType):
            _note_length(p, token, base, place + 1)
        return child(p, token, base, place)
    if isinstance(type, ArrayType):
        _check_dynamic_index(p, at.loc, base, type)
    if isinstance(base, ir.Swizzle):  # so that it stays an lvalue
        picks = [p.unit.constants.constant(at.type, pick) for pick in base.picks]
        table = ir.Constant(token, p.unit.constants.composite(at.type.resized(len(picks)), picks))
        if base.base.type.count and len(set(base.picks)) == len(picks):
            return ir.ArrayRef(token, base.base, ir.ArrayRef(token, table, at))
    return ir.ArrayRef(token, base, convert(p, at, at.type.rebased(at.type.base, max(32, at.type.bit_size))))


def _note_length(p: Parser, token: Token, array: ir.Rvalue, length: int) -> None:
    variable = ir.root(array)
    key = array.member if isinstance(array, ir.RecordRef) else ir.OUTER if isinstance(array, ir.VarRef) else ir.INNER
    if variable is not None:
        variable.lengths[key] = max(length, variable.lengths.get(key, 0))
        predeclared.check_length(p, token, variable.name, length)


def _is_runtime_array(array: ir.Rvalue) -> bool:
    variable = ir.root(array)
    if not isinstance(array, ir.RecordRef) or variable is None:
        return False
    return variable.mode in ("shader_storage", "shader_record") and array.member == array.base.type.count - 1


def _check_dynamic_index(p: Parser, loc: Token, base: ir.Rvalue, type: ArrayType) -> None:
    variable, element = ir.root(base), types.without_arrays(type)
    if variable is None:
        return
    is_resource = variable.mode in ir.RESOURCE_MODES and (element.is_opaque or is_block(element))
    if not type.count and not _is_runtime_array(base):
        if is_resource and isinstance(base, ir.VarRef) and p.language.has("vulkan"):
            p.require(loc, "EXT_nonuniform_qualifier", "a variable index into an array of resources with no size")
            variable.qualifiers["runtime_sized"] = None
        elif not (isinstance(base, ir.VarRef) and predeclared.is_per_vertex(p.unit.stage, variable)):
            raise p.error(loc, "an array needs a size before it can have an index that is not constant")
    if is_storage_image(element) or (is_resource and variable.mode == "shader_storage"):
        p.require(loc, "desktop", f"a variable index into an array of {type_name(element)}")
    elif element is not ATOMIC_UINT and (is_resource or element.is_opaque) and p.language.has("130 es300"):
        if not isinstance(element, StructType) or (is_resource and is_block(element)):
            p.require(loc, SHADER5, f"a variable index into an array of {type_name(element)}")
    elif variable.mode == "shader_out" and p.unit.stage == "frag" and not variable.name.startswith("gl_"):
        p.require(loc, "desktop", "a variable index into fragment outputs")


def _follow(p: Parser, loc: Token, reference: ir.Rvalue) -> ir.Rvalue:
    if ir.storage(reference) not in ir.RESOURCE_MODES and not ORDERING.isdisjoint(ir.declared(reference)):
        p.use_vulkan_memory_model(loc)  # the older one can only qualify the block's members
    return expression(p, loc, p.unit.referents[reference.type], "deref", [reference])


def member(p: Parser, base: ir.Rvalue, name: Token) -> ir.Rvalue:
    base = _follow(p, name, base) if isinstance(base.type, ReferenceType) else base
    type, text = base.type, name.text
    if type is predeclared.PER_VERTEX and isinstance(base, ir.ArrayRef) and isinstance(base.base, ir.VarRef):
        return ir.ArrayRef(name, predeclared.vertex_member(p, base.base.variable, name), base.index)
    if isinstance(type, StructType):
        for i, candidate in enumerate(type.members):
            if candidate.name == text:
                return child(p, name, base, i)
        if text in p.suspects:
            raise Rejected
        raise p.error(name, f"{type} has no member '{text}'{suggestion(text, [m.name for m in type.members])}")
    if not type.components:
        hint = "; did you mean 'length()'?" if text == "length" else "; index it first" if type.count else ""
        raise p.error(name, f"{type_name(type)} has no member '{text}'{hint}")
    if not type.count:
        p.require(name, PACK420, "a swizzle of a scalar")
    letters = next((letters for letters in _LETTERS if text[0] in letters), "")
    picks = tuple([letters.find(letter) for letter in text])
    if min(picks) < 0 or len(picks) > 4:
        raise p.error(name, f"'{text}' is not a swizzle: that is up to four letters of xyzw, of rgba or of stpq")
    if max(picks) >= type.components:
        raise p.error(name, f"{type} has no component '{letters[max(picks)]}'")
    return swizzle(p, name, base, picks)


def length(p: Parser, base: ir.Rvalue, name: Token) -> ir.Rvalue:
    type = base.type
    if isinstance(type, CooperativeMatrixType):
        return convert(p, expression(p, name, types.UINT, "coopmat_length", [base]), types.INT)
    if not isinstance(type, ArrayType):
        if isinstance(type, StructType) or not type.count:
            raise p.error(name, f"{type_name(type)} has no length")
        p.require(name, f"{PACK420} es310", "the length of a vector or matrix")
        return number(p, name, types.INT, type.count)
    p.require(name, WHOLE_ARRAYS, "length()")
    if type.spec >= 0:
        return convert(p, ir.VarRef(name, p.unit.spec_lengths[type.spec]), types.INT)
    if type.count:
        return number(p, name, types.INT, type.count)
    if ir.followed(base) is not None:
        raise p.error(name, "a reference does not know the length of its array")
    storage = ir.storage(base)
    is_sized_later = storage != "" and storage not in ir.VARYING_MODES and not type.is_opaque
    if not _is_runtime_array(base) and not (is_sized_later and p.language.has("430 ARB_shader_storage_buffer_object")):
        raise p.error(name, "the array has no size yet")
    return expression(p, name, types.INT, "unsized_array_length", [base])

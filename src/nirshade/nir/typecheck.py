"""Checks one instruction against its operation: by the signature, then by a rule where that says `*`."""

from __future__ import annotations

from collections.abc import Callable

from nirshade.errors import InvalidIRError
from nirshade.hints import Final, TypeAlias
from nirshade.nir import intrinsics, modes, texture, types
from nirshade.nir.builder import Builder
from nirshade.nir.ir import Call, Instr, Value
from nirshade.nir.op import ANY, NEXT_HANDLE, NEXT_SOURCE, NEXT_TYPE, SHARED, Op, Operand
from nirshade.nir.texture import TexOp
from nirshade.nir.types import (
    ArrayType,
    CooperativeMatrixType,
    MatrixType,
    PointerType,
    ReferenceType,
    StructType,
    Type,
)

Rule: TypeAlias = Callable[[Instr, list[Type]], bool]
_RULES: Final[dict[str, Rule]] = {}


def check_instr(instr: Instr) -> None:
    op = instr.op
    sources = [src.type for src in instr.srcs]
    rule = _RULES.get(op.name) or _RULES.get(op.kind)
    if not (_fits_indices(instr) and _fits_signature(op, sources, instr.type) and (not rule or rule(instr, sources))):
        given = ", ".join([source.name for source in sources])
        indices = f" with {list(instr.indices)}" if instr.indices else ""
        raise InvalidIRError(f"{op} cannot make {instr.type} from ({given}){indices}", instr)


class CheckingBuilder(Builder):
    """For input from outside: it checks each instruction as it comes, while its place is known."""

    def insert(self, instr: Instr) -> Value:
        check_instr(instr)
        return super().insert(instr)


def _fits_indices(instr: Instr) -> bool:
    declared = instr.op.indices
    if declared is None:
        return True
    if len(declared) != len(instr.indices):
        return False
    for i, index in enumerate(declared):
        if not 0 <= instr.indices[i] < (len(index.words) or 1 << 32):
            return False
    return True


def _fits_signature(op: Op, sources: list[Type], result: Type) -> bool:
    count = len(op.sources)
    if len(sources) < count or (len(sources) > count and not op.is_variadic) or types.VOID in sources:
        return False
    if op.result is None and result is not types.VOID:
        return False
    bit_size = components = 0
    for i in range(count + (op.result is not None)):
        operand: Operand | None = op.sources[i] if i < count else op.result
        type = sources[i] if i < count else result
        if operand is None or not operand.base:
            continue
        if operand.base != type.base and not (type.is_integer and operand.base in ("int", "uint")):
            return False
        if operand.bit_size == SHARED:
            bit_size = bit_size or type.bit_size
        if operand.components == SHARED:
            components = components or type.components
        if operand.bit_size != ANY and type.bit_size != (operand.bit_size or bit_size):
            return False
        has_own_rule = op.kind != "alu" and not operand.components and operand.bit_size == ANY  # a coordinate or size
        if type.components != (operand.components or components) and not has_own_rule:
            return False
    return True


def _rule(*names: str) -> Callable[[Rule], Rule]:
    def register(rule: Rule) -> Rule:
        for name in names:
            _RULES[name] = rule
        return rule

    return register


@_rule("mov", "spec_constant", *[op.name for op in intrinsics.SUBGROUP_MOVES])
def _keeps_type(instr: Instr, s: list[Type]) -> bool:
    return instr.type is s[0] and (instr.op.kind == "alu" or instr.type.components > 0)


@_rule("vote_eq")
def _takes_vector(instr: Instr, s: list[Type]) -> bool:
    return s[0].components > 0


@_rule(*[op.name for op in intrinsics.SCANS])
def _reduces(instr: Instr, s: list[Type]) -> bool:
    letter = intrinsics.REDUCTION_OP.words[instr.indices[1]][0]
    fits = s[0].is_integer if letter in "iu" else s[0].base.startswith(letter)
    return fits and instr.type is s[0] and len(s) <= 2 and all(size.is_integer for size in s[1:])


@_rule("bitcast")
def _same_bits(instr: Instr, s: list[Type]) -> bool:
    a, b = s[0], instr.type
    return a.bit_size > 1 and b.bit_size > 1 and a.bit_size * a.components == b.bit_size * b.components


def _is_address(type: Type) -> bool:
    return isinstance(type, ReferenceType) or (isinstance(type, PointerType) and type.mode is modes.MEM_GLOBAL)


@_rule("cast")
def _keeps_address(instr: Instr, s: list[Type]) -> bool:
    others = [type for type in (s[0], instr.type) if not _is_address(type)]
    return len(others) < 2 and all([t.is_integer and (t.bit_size, t.components) in ((64, 1), (32, 2)) for t in others])


@_rule(*[f"{sign}dot{form}" for sign in ("s", "u", "su") for form in ("", "_add_sat", "_4x8_add_sat")])
def _sums_products(instr: Instr, s: list[Type]) -> bool:
    is_wide_enough = s[0].count > 0 and instr.type.bit_size >= s[0].bit_size
    return (is_wide_enough or "4x8" in instr.op.name) and s[2:] in ([], [instr.type])


def _logically_match(a: Type, b: Type) -> bool:
    if a is b:
        return True
    if isinstance(a, ArrayType) and isinstance(b, ArrayType):
        return a.count == b.count and _logically_match(a.element, b.element)
    if isinstance(a, StructType) and isinstance(b, StructType) and a.count == b.count:
        return all(_logically_match(a.child(i), b.child(i)) for i in range(a.count))
    return False


@_rule("copy_logical")
def _copies_logically(instr: Instr, s: list[Type]) -> bool:
    return _logically_match(s[0], instr.type)


@_rule("vec")
def _gathers_components(instr: Instr, s: list[Type]) -> bool:
    type, total = instr.type, 0
    for part in s:
        if part.base != type.base or part.bit_size != type.bit_size:
            return False
        total += part.components
    return total == type.components > 1


@_rule("composite")
def _gathers_children(instr: Instr, s: list[Type]) -> bool:
    type = instr.type
    if isinstance(type, CooperativeMatrixType):
        return s == [type.element]
    is_aggregate = isinstance(type, (MatrixType, ArrayType, StructType))
    return is_aggregate and len(s) == type.count and all(part is type.child(i) for i, part in enumerate(s))


@_rule("swizzle")
def _picks_components(instr: Instr, s: list[Type]) -> bool:
    type, total = instr.type, 0
    for part in s:
        if part.components < 2 or part.base != type.base or part.bit_size != type.bit_size:
            return False
        total += part.components
    picks = instr.indices
    return len(s) <= 2 and len(picks) == type.components > 1 and min(picks) >= 0 and max(picks) < total


def _follow(type: Type, path: tuple[int, ...]) -> Type | None:
    for index in path:
        if index < 0 or (index >= type.count and not types.has_spec_length(type)):
            return None
        type = type.child(index)
    return type if path else None


@_rule("extract")
def _extracts(instr: Instr, s: list[Type]) -> bool:
    return _follow(s[0], instr.indices) is instr.type


@_rule("insert")
def _inserts(instr: Instr, s: list[Type]) -> bool:
    return instr.type is s[0] and _follow(s[0], instr.indices) is s[1]


@_rule("bcsel")
def _selects(instr: Instr, s: list[Type]) -> bool:
    return instr.type is s[1] and instr.type is s[2] and s[0].components in (1, instr.type.components)


@_rule("vector_extract")
def _extracts_component(instr: Instr, s: list[Type]) -> bool:
    return s[0].components > 1 and instr.type is s[0].scalar


@_rule("vector_insert")
def _inserts_component(instr: Instr, s: list[Type]) -> bool:
    return s[0].components > 1 and instr.type is s[0] and s[1] is s[0].scalar


@_rule("frexp", "fmodf", "uadd_with_carry", "usub_with_borrow", "imul_extended", "umul_extended")
def _makes_pair(instr: Instr, s: list[Type]) -> bool:
    pair = instr.type
    if not isinstance(pair, StructType) or pair.count != 2 or pair.child(0) is not s[0]:
        return False
    second = pair.child(1)
    return second.is_integer and second.components == s[0].components if instr.op.name == "frexp" else second is s[0]


def _product(left: Type, right: Type) -> Type | None:
    if not isinstance(left, MatrixType):
        return None
    if isinstance(right, MatrixType):
        return types.matrix(left.column, right.count) if _product(left, right.column) else None
    return left.column if right is left.column.resized(left.count) else None


def _transposed(type: Type) -> Type | None:
    return types.matrix(type.column.resized(type.count), type.column.count) if isinstance(type, MatrixType) else None


@_rule("mat_times_vec", "mat_times_mat")
def _multiplies(instr: Instr, s: list[Type]) -> bool:
    return instr.type is _product(s[0], s[1]) and isinstance(s[1], MatrixType) == (instr.op.name == "mat_times_mat")


@_rule("vec_times_mat")
def _multiplies_transposed(instr: Instr, s: list[Type]) -> bool:
    return s[0].components > 1 and instr.type is _product(_transposed(s[1]) or types.VOID, s[0])


@_rule("mat_scale")
def _scales(instr: Instr, s: list[Type]) -> bool:
    return isinstance(s[0], MatrixType) and instr.type is s[0] and s[1] is s[0].child(0).scalar


@_rule("outer_product")
def _makes_matrix(instr: Instr, s: list[Type]) -> bool:
    type = instr.type
    return isinstance(type, MatrixType) and s[0] is type.column and s[1] is type.column.resized(type.count)


@_rule("transpose")
def _transposes(instr: Instr, s: list[Type]) -> bool:
    return instr.type is _transposed(s[0])


@_rule("determinant", "inverse")
def _takes_square(instr: Instr, s: list[Type]) -> bool:
    return s[0] is _transposed(s[0]) and instr.type is (s[0] if instr.op.name == "inverse" else s[0].child(0).scalar)


@_rule("deref")
def _derives_pointer(instr: Instr, s: list[Type]) -> bool:
    parent, pointee = instr.srcs[0].pointee, instr.pointee
    if instr.mode is not instr.srcs[0].mode:
        return False
    if instr.op.name == "deref_ptr_as_array":
        return pointee is parent
    if isinstance(parent, StructType):
        return _follow(parent, instr.indices) is pointee
    has_elements = parent.count > 0 or isinstance(parent, (ArrayType, CooperativeMatrixType))
    return not instr.indices and has_elements and pointee is parent.child(0)


def is_sized(type: Type) -> bool:
    """Whether values of this type can exist."""
    if isinstance(type, ArrayType):
        return type.count > 0 and is_sized(type.element)
    if isinstance(type, StructType):
        return not type.count or is_sized(type.child(type.count - 1))
    return not type.is_opaque and type is not types.VOID


@_rule("load_deref")
def _loads(instr: Instr, s: list[Type]) -> bool:
    return instr.type is instr.srcs[0].pointee and is_sized(instr.type)


@_rule("store_deref")
def _stores(instr: Instr, s: list[Type]) -> bool:
    return s[1] is instr.srcs[0].pointee and not instr.srcs[0].mode.read_only


@_rule("interp_deref_at_centroid", "interp_deref_at_sample", "interp_deref_at_offset")
def _interpolates(instr: Instr, s: list[Type]) -> bool:
    return instr.type is instr.srcs[0].pointee and instr.srcs[0].mode is modes.SHADER_IN


@_rule("deref_buffer_array_length")
def _measures_array(instr: Instr, s: list[Type]) -> bool:
    block = instr.srcs[0].pointee
    array = _follow(block, instr.indices)
    is_buffer = isinstance(block, StructType) and instr.srcs[0].mode is modes.MEM_SSBO
    return is_buffer and isinstance(array, ArrayType) and not array.count


def _is_atomic(instr: Instr, scalar: Type, operands: list[Type]) -> bool:
    atomic = intrinsics.ATOMIC_OPS[instr.indices[0]]
    fits = (
        scalar.base == "float"
        if atomic.name[0] == "f"
        else scalar.is_integer or atomic.name in ("xchg", "load", "store")
    )
    return (
        fits
        and scalar.components == 1
        and scalar.bit_size > 1
        and operands == [scalar] * atomic.operands
        and instr.op.name.endswith("_swap") == (atomic.operands == 2)
        and instr.type is (types.VOID if atomic.name == "store" else scalar)
    )


@_rule("deref_atomic", "deref_atomic_swap")
def _is_deref_atomic(instr: Instr, s: list[Type]) -> bool:
    return _is_atomic(instr, instr.srcs[0].pointee, s[1:]) and not instr.srcs[0].mode.read_only


def _is_texel(instr: Instr, type: Type, image: types.ImageType) -> bool:
    is_sparse = isinstance(instr.type, StructType)
    if is_sparse and not (instr.type.count == 2 and instr.type.child(0).is_integer):
        return False
    return type.bit_size > 1 and type.is_integer == image.texel.is_integer


@_rule(*[f"image_deref_{name}" for name in "load sparse_load store atomic atomic_swap size samples levels".split()])
def _uses_image(instr: Instr, s: list[Type]) -> bool:
    op, image = instr.op, texture.image_of(instr.srcs[0])
    if op is intrinsics.IMAGE_SIZE:
        return image.kind == "image" and instr.type.components == texture.size_components(image)
    if op is intrinsics.IMAGE_SAMPLES or op is intrinsics.IMAGE_LEVELS:
        return image.kind == "image"
    if image.kind != "image" or s[1].components != texture.image_coord_components(image):
        return False
    if op is intrinsics.IMAGE_ATOMIC or op is intrinsics.IMAGE_ATOMIC_SWAP:
        return _is_atomic(instr, image.texel, s[3:])
    texel = s[3] if op is intrinsics.IMAGE_STORE else texture.texel_type(instr)
    return _is_texel(instr, texel, image) and isinstance(instr.type, StructType) == (op is intrinsics.IMAGE_SPARSE_LOAD)


@_rule("tex")
def _uses_texture(instr: Instr, s: list[Type]) -> bool:
    op, kinds = instr.op, instr.indices
    assert isinstance(op, TexOp)
    if len(kinds) != len(s) or list(kinds) != sorted(set(kinds)) or kinds[0] < 0 or kinds[-1] >= len(texture.SOURCES):
        return False
    sources = texture.tex_sources(instr)
    if not op.needs <= frozenset(sources) <= op.allows:
        raise InvalidIRError(f"{op} cannot have the sources {', '.join(sources)}", instr)
    image, texel = texture.image_of(sources["texture_deref"]), texture.texel_type(instr)
    for name, src in sources.items():
        if not _is_tex_source(op, image, name, src.type):
            raise InvalidIRError(f"the {name} of {op} on {image} cannot be {src.type}", instr)
    if image.kind == "image" or texel.components != texture.result_components(op, image, "comparator" in sources):
        return False
    if op is texture.TG4 and image.dim.sizes != 2:
        return False
    if "coord" not in sources:
        return instr.type.is_integer
    if op is texture.LOD:
        return instr.type.base == "float"
    return _is_texel(instr, texel, image) and image.is_multisample == (op is texture.TXF_MS)


def _is_tex_source(op: TexOp, image: types.ImageType, name: str, type: Type) -> bool:
    if name == "texture_deref":
        return True
    if name == "sampler_deref":
        held = type.pointee if isinstance(type, PointerType) else None
        return held is types.SAMPLER or (isinstance(held, types.ImageType) and held.kind == "sampler")
    if name == "tg4_offsets":
        return isinstance(type, ArrayType) and type.count == 4 and type.element.is_integer and type.element.count == 2
    is_integer = op.is_integer if name in ("coord", "lod") else name in ("component", "offset", "ms_index")
    components = image.dim.coordinates if name in ("ddx", "ddy", "offset") else 1
    if name == "coord":
        components = texture.coord_components(op, image)
    return type.components == components and (type.is_integer if is_integer else type.base == "float")


@_rule("printf")
def _prints(instr: Instr, s: list[Type]) -> bool:
    return s[0] is types.STRING


@_rule("terminate")
def _ends(instr: Instr, s: list[Type]) -> bool:
    if intrinsics.ENDING.words[instr.indices[0]] != "launch_mesh_workgroups":
        return not s
    return s[:3] == [types.UINT] * 3 and [src.mode for src in instr.srcs[3:]] in ([], [modes.MEM_TASK_PAYLOAD])


@_rule("foreign")
def _places_every_source(instr: Instr, s: list[Type]) -> bool:
    places = [word for word in instr.indices if word < 0]
    return len(places) == len(s) and all(
        word in (NEXT_SOURCE, NEXT_TYPE) or (word == NEXT_HANDLE and isinstance(type, PointerType))
        for word, type in zip(places, s, strict=True)
    )


@_rule("call")
def _matches_callee(instr: Instr, s: list[Type]) -> bool:
    assert isinstance(instr, Call)
    return instr.type is instr.callee.result and s == [param.type for param in instr.callee.params]

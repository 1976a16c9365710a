"""The built-in functions, but for those of textures and images.

A row has names, a signature, the kinds of component that it is repeated for, and a gate. In a signature T is a scalar
or vector of that kind, V is a vector, S is the scalar, M is a matrix and Q a square one; B, I, U, F, D and the like
are as wide as T with another kind, and X is T with the other signedness. `&` marks an out parameter, `@` one that is a
place in memory, and `#` a constant. An overload also needs the gates of its types.
"""

from __future__ import annotations

from nirshade.glsl import ir
from nirshade.glsl.language import WORKGROUP_STAGES, Language
from nirshade.glsl.tokens import start_of
from nirshade.glsl.typenames import ATOMIC_COUNTERS, IMAGES, SCALAR_GATES, named_type, scalar_of
from nirshade.hints import Final
from nirshade.nir import types
from nirshade.nir.types import MatrixType, Type

NOWHERE: Final = start_of("<built-in>")
_KINDS: Final = {
    "b": types.BOOL,
    **{f"{base[0]}{size}": type for (base, size, n), type in types.VECTORS.items() if n == 1 and size > 1},
}
_LIKE_T: Final = {"B": "b", "I": "i32", "U": "u32", "F": "f32", "D": "f64", "H": "f16"}
_FLOATS: Final = "f32 f64 f16"
_SINGLES: Final = "f32 f16"
_SIGNED: Final = "i32 i64 i16 i8"
_INTEGERS: Final = f"{_SIGNED} u32 u64 u16 u8"
_NUMBERS: Final = f"{_FLOATS} {_INTEGERS}"
_ALL: Final = f"{_NUMBERS} b"

_V120: Final = "120 es300"
_V130: Final = "130 es300"
_BITS: Final = "400 es310 ARB_gpu_shader5"
_ENCODING: Final = "330 es300 ARB_shader_bit_encoding ARB_gpu_shader5"
_PACKING: Final = "ARB_shading_language_packing"
_FP64: Final = "ARB_gpu_shader_fp64"
_ATOMICS: Final = "430 es310 ARB_shader_storage_buffer_object ARB_compute_shader"
_COMPUTE: Final = "430 es310 ARB_compute_shader"
_INTERPOLATION: Final = "frag & 400 es320 ARB_gpu_shader5 OES_shader_multisample_interpolation"
_COUNTER_OPS: Final = "Add Subtract Min Max And Or Xor Exchange".split()
_SUBGROUP: Final = "KHR_shader_subgroup_"


def _each(pattern: str, words: str | list[str]) -> str:
    return " ".join([pattern.format(word) for word in (words.split() if isinstance(words, str) else words)])


def _scans(operations: str) -> str:
    return _each("subgroup{0} subgroupInclusive{0} subgroupExclusive{0}", operations)


_SCOPES: Final = "KHR_memory_scope_semantics"
_ORDER: Final = "#int #int #int"  # a scope, the kinds of storage, and the semantics
_RAY: Final = "vec3 float vec3 float"
# The parameters and the gate of each atomic, without the explicit order that it may have.
_ATOMIC_ROWS: Final = [
    *[row for kinds, gate in (("i32 u32", _ATOMICS), ("i64 u64", "EXT_shader_atomic_int64")) for row in (
        (_each("atomic{}", "Add Min Max And Or Xor Exchange"), "S @S S", kinds, gate),
        ("atomicCompSwap", "S @S S S", kinds, gate),
    )],
    ("atomicAdd atomicExchange", "S @S S", "f32 f64", "EXT_shader_atomic_float"),
    ("atomicMin atomicMax", "S @S S", "f32 f64", "EXT_shader_atomic_float2"),
]  # fmt: skip

# fmt: off
_ROWS: Final = [
    ("radians degrees sin cos tan asin acos atan exp log exp2 log2", "T T", _SINGLES, ""),
    ("atan pow", "T T T", _SINGLES, ""),
    ("sinh cosh tanh asinh acosh atanh", "T T", _SINGLES, _V130),
    ("sqrt inversesqrt abs sign floor ceil fract normalize", "T T", _FLOATS, ""),
    ("trunc round roundEven", "T T", _FLOATS, _V130),
    ("abs sign", "T T", _SIGNED, _V130),
    ("mod min max step reflect", "T T T", _FLOATS, ""),
    ("mod min max", "T T S", _FLOATS, ""),
    ("min max", "T T T", _INTEGERS, _V130),
    ("min max", "T T S", _INTEGERS, _V130),
    ("clamp mix smoothstep faceforward", "T T T T", _FLOATS, ""),
    ("clamp", "T T S S", _FLOATS, ""),
    ("clamp", "T T T T", _INTEGERS, _V130),
    ("clamp", "T T S S", _INTEGERS, _V130),
    ("mix refract", "T T T S", _FLOATS, ""),
    ("mix", "T T T B", _FLOATS, _V130),
    ("mix", "T T T B", f"{_INTEGERS} b", "450 es310 EXT_shader_integer_mix int64_types explicit_types"),
    ("step", "T S T", _FLOATS, ""),
    ("smoothstep", "T S S T", _FLOATS, ""),
    ("modf", "T T &T", _FLOATS, _V130),
    ("isnan isinf", "B T", _FLOATS, _V130),
    ("fma", "T T T T", _FLOATS, f"400 es320 ARB_gpu_shader5 EXT_gpu_shader5 {_FP64}"),
    ("frexp", "T T &I", _FLOATS, f"{_BITS} {_FP64}"),
    ("ldexp", "T T I", _FLOATS, f"{_BITS} {_FP64}"),
    ("length", "S T", _FLOATS, ""),
    ("distance dot", "S T T", _FLOATS, ""),
    ("cross", "V3 V3 V3", _FLOATS, ""),
    ("ftransform", "vec4", "", "vert & compatibility"),
    *[(f"noise{n}", f"{f'vec{n}' if n > 1 else 'float'} T", "f32", "desktop & opengl") for n in range(1, 5)],

    ("matrixCompMult", "M M M", _FLOATS, ""),
    ("outerProduct", "M column row", _FLOATS, _V120),
    ("transpose", "transposed M", _FLOATS, _V120),
    ("determinant", "S Q", _FLOATS, "150 es300"),
    ("inverse", "Q Q", _FLOATS, "140 es300"),

    ("lessThan lessThanEqual greaterThan greaterThanEqual", "B V V", _NUMBERS, ""),
    ("equal notEqual", "B V V", _ALL, ""),
    ("any all", "S V", "b", ""),
    ("not", "V V", "b", ""),

    ("uaddCarry usubBorrow", "T T T &T", "u32", _BITS),
    ("umulExtended", "void T T &T &T", "u32", _BITS),
    ("imulExtended", "void T T &T &T", "i32", _BITS),
    ("bitfieldExtract", "T T int int", "i32 u32", _BITS),
    ("bitfieldInsert", "T T T int int", "i32 u32", _BITS),
    ("bitfieldReverse", "T T", "i32 u32", _BITS),
    ("bitCount findLSB findMSB", "I T", "i32 u32", _BITS),
    ("bitCount findLSB findMSB", "T T", "i8 i16 i64", "explicit_types"),
    ("bitCount findLSB findMSB", "X T", "u8 u16 u64", "explicit_types"),
    ("bitfieldReverse", "T T", "i8 i16 u8 u16", "explicit_types"),
    *[(name, f"{fields} int{n}_t int{n}_t", f"i{n} u{n}", "explicit_types")
      for name, fields in (("bitfieldExtract", "T T"), ("bitfieldInsert", "T T T")) for n in (8, 16)],

    ("floatBitsToInt", "T F", "i32", _ENCODING),
    ("floatBitsToUint", "T F", "u32", _ENCODING),
    ("intBitsToFloat", "F T", "i32", _ENCODING),
    ("uintBitsToFloat", "F T", "u32", _ENCODING),
    ("doubleBitsToInt64", "T D", "i64", ""),
    ("doubleBitsToUint64", "T D", "u64", ""),
    ("int64BitsToDouble", "D T", "i64", ""),
    ("uint64BitsToDouble", "D T", "u64", ""),
    ("float16BitsToInt16 halfBitsToInt16", "T H", "i16", ""),
    ("float16BitsToUint16 halfBitsToUint16", "T H", "u16", ""),
    ("int16BitsToFloat16 int16BitsToHalf", "H T", "i16", ""),
    ("uint16BitsToFloat16 uint16BitsToHalf", "H T", "u16", ""),

    ("dFdx dFdy fwidth", "T T", _SINGLES, "frag & desktop es300 OES_standard_derivatives"),
    (_each("{0}Fine {0}Coarse", "dFdx dFdy fwidth"), "T T", _SINGLES, "frag & 450 ARB_derivative_control"),
    ("interpolateAtCentroid", "T @T", "f32", _INTERPOLATION),
    ("interpolateAtSample", "T @T int", "f32", _INTERPOLATION),
    ("interpolateAtOffset", "T @T vec2", "f32", _INTERPOLATION),
    ("helperInvocationEXT", "bool", "", "frag & EXT_demote_to_helper_invocation"),
    ("sparseTexelsResidentARB", "bool int", "", "ARB_sparse_texture2"),
    ("EmitVertex EndPrimitive", "void", "", "geom"),
    ("EmitStreamVertex EndStreamPrimitive", "void #int", "", "geom & 400 ARB_gpu_shader5"),

    ("barrier", "void", "", f"{WORKGROUP_STAGES} tesc"),
    ("controlBarrier", f"void #int {_ORDER}", "", _SCOPES),
    ("memoryBarrier", f"void {_ORDER}", "", _SCOPES),
    ("memoryBarrier", "void", "", f"{IMAGES} {_ATOMICS}"),
    ("memoryBarrierAtomicCounter memoryBarrierBuffer memoryBarrierImage", "void", "", _COMPUTE),
    ("memoryBarrierShared groupMemoryBarrier", "void", "", WORKGROUP_STAGES),

    *_ATOMIC_ROWS,
    *[(names, f"{signature} {_ORDER}{' #int #int' * ('Swap' in names)}", kinds, _SCOPES)
      for names, signature, kinds, _ in _ATOMIC_ROWS],
    ("atomicLoad", f"S @S {_ORDER}", "i32 u32 i64 u64 f32 f64", _SCOPES),
    ("atomicStore", f"void @S S {_ORDER}", "i32 u32 i64 u64 f32 f64", _SCOPES),
    ("atomicCounter atomicCounterIncrement atomicCounterDecrement", "uint atomic_uint", "", ATOMIC_COUNTERS),
    (_each("atomicCounter{}", _COUNTER_OPS), "uint atomic_uint uint", "", "460"),
    (_each("atomicCounter{}ARB", _COUNTER_OPS), "uint atomic_uint uint", "", "ARB_shader_atomic_counter_ops"),
    ("atomicCounterCompSwap", "uint atomic_uint uint uint", "", "460"),
    ("atomicCounterCompSwapARB", "uint atomic_uint uint uint", "", "ARB_shader_atomic_counter_ops"),

    ("anyInvocation allInvocations allInvocationsEqual", "bool bool", "", "460"),
    ("anyInvocationARB allInvocationsARB allInvocationsEqualARB", "bool bool", "", "ARB_shader_group_vote"),
    ("subgroupBarrier subgroupMemoryBarrier subgroupMemoryBarrierBuffer subgroupMemoryBarrierImage", "void", "",
     f"{_SUBGROUP}basic"),
    ("subgroupMemoryBarrierShared", "void", "", f"{WORKGROUP_STAGES} & {_SUBGROUP}basic"),
    ("subgroupElect", "bool", "", f"{_SUBGROUP}basic"),
    ("subgroupAll subgroupAny", "bool bool", "", f"{_SUBGROUP}vote"),
    ("subgroupAllEqual", "bool T", _ALL, f"{_SUBGROUP}vote"),
    ("subgroupBroadcast", "T T uint", _ALL, f"{_SUBGROUP}ballot"),
    ("subgroupBroadcastFirst", "T T", _ALL, f"{_SUBGROUP}ballot"),
    ("subgroupBallot", "uvec4 bool", "", f"{_SUBGROUP}ballot"),
    ("subgroupInverseBallot", "bool uvec4", "", f"{_SUBGROUP}ballot"),
    ("subgroupBallotBitExtract", "bool uvec4 uint", "", f"{_SUBGROUP}ballot"),
    (_each("subgroupBallot{}", "BitCount InclusiveBitCount ExclusiveBitCount FindLSB FindMSB"), "uint uvec4", "",
     f"{_SUBGROUP}ballot"),
    ("subgroupShuffle subgroupShuffleXor", "T T uint", _ALL, f"{_SUBGROUP}shuffle"),
    ("subgroupShuffleUp subgroupShuffleDown", "T T uint", _ALL, f"{_SUBGROUP}shuffle_relative"),
    (_scans("Add Mul Min Max"), "T T", _NUMBERS, f"{_SUBGROUP}arithmetic"),
    (_scans("And Or Xor"), "T T", f"{_INTEGERS} b", f"{_SUBGROUP}arithmetic"),
    (_each("subgroupClustered{}", "Add Mul Min Max"), "T T #uint", _NUMBERS, f"{_SUBGROUP}clustered"),
    (_each("subgroupClustered{}", "And Or Xor"), "T T #uint", f"{_INTEGERS} b", f"{_SUBGROUP}clustered"),
    ("subgroupQuadBroadcast", "T T uint", _ALL, f"{_SUBGROUP}quad"),
    (_each("subgroupQuadSwap{}", "Horizontal Vertical Diagonal"), "T T", _ALL, f"{_SUBGROUP}quad"),
    ("subgroupRotate", "T T uint", _ALL, f"{_SUBGROUP}rotate"),
    ("subgroupClusteredRotate", "T T uint #uint", _ALL, f"{_SUBGROUP}rotate"),

    *[(f"dot{form}EXT", f"{result} {pair} {result * bool(form)}", kinds, "EXT_integer_dot_product")
      for form in ("", "AccSat")
      for result, pair, kinds in (("int", "V V", "i8 i16 i32"), ("uint", "V V", "u8 u16 u32"),
                                  ("int", "V X", "i8 i16 i32 u8 u16 u32"), ("S", "V V", "i64 u64"),
                                  ("int64_t", "V X", "i64 u64"))],
    *[(f"dotPacked4x8{form}EXT", f"{result} {pair} {result * bool(form)}", "i32 u32", "EXT_integer_dot_product")
      for form in ("", "AccSat") for result, pair in (("S", "S S"), ("int", "S X"))],
    ("clockRealtimeEXT", "uint64_t", "", "EXT_shader_realtime_clock"),
    ("clockRealtime2x32EXT", "uvec2", "", "EXT_shader_realtime_clock"),
    ("assumeEXT", "void bool", "", "EXT_expect_assume"),
    ("expectEXT", "T T T", f"{_INTEGERS} b", "EXT_expect_assume"),

    ("SetMeshOutputsEXT", "void uint uint", "", "mesh & EXT_mesh_shader"),
    ("EmitMeshTasksEXT", "void uint uint uint", "", "task & EXT_mesh_shader"),
    ("traceRayEXT", f"void accelerationStructureEXT uint uint uint uint uint {_RAY} #int", "",
     "rgen rchit rmiss & EXT_ray_tracing"),
    ("executeCallableEXT", "void uint #int", "", "rgen rchit rmiss rcall & EXT_ray_tracing"),
    ("reportIntersectionEXT", "bool float uint", "", "rint & EXT_ray_tracing"),
    ("ignoreIntersectionEXT terminateRayEXT", "void", "", "rahit & EXT_ray_tracing"),
    *[(_each("rayQuery{}EXT", names), f"{result} rayQueryEXT {rest}", "", "EXT_ray_query") for names, result, rest in (
        ("Initialize", "void", f"accelerationStructureEXT uint uint {_RAY}"),
        ("Terminate ConfirmIntersection", "void", ""),
        ("GenerateIntersection", "void", "float"),
        ("Proceed GetIntersectionCandidateAABBOpaque", "bool", ""),
        ("GetRayTMin", "float", ""),
        ("GetRayFlags", "uint", ""),
        ("GetWorldRayOrigin GetWorldRayDirection", "vec3", ""),
    )],
    *[(_each("rayQueryGetIntersection{}EXT", names), f"{result} rayQueryEXT #bool", "", "EXT_ray_query")
      for result, names in {
        "uint": "Type InstanceShaderBindingTableRecordOffset",
        "int": "InstanceCustomIndex InstanceId GeometryIndex PrimitiveIndex",
        "float": "T",
        "bool": "FrontFace",
        "vec2": "Barycentrics",
        "vec3": "ObjectRayOrigin ObjectRayDirection",
        "mat4x3": "ObjectToWorld WorldToObject",
    }.items()],
    ("rayQueryGetIntersectionTriangleVertexPositionsEXT", "void rayQueryEXT #bool &triangle", "",
     "EXT_ray_query & EXT_ray_tracing_position_fetch"),
]
# Each of these is a `pack` function, and with its types swapped an `unpack` one: the two names' ends, and the types.
_PACKS: Final = [
    ("Unorm2x16", "Unorm2x16", "uint vec2", f"400 es300 ARB_gpu_shader5 {_PACKING}"),
    ("Snorm2x16", "Snorm2x16", "uint vec2", f"420 es300 {_PACKING}"),
    ("Half2x16", "Half2x16", "uint vec2", f"420 es300 {_PACKING}"),
    ("Unorm4x8", "Unorm4x8", "uint vec4", f"{_BITS} {_PACKING}"),
    ("Snorm4x8", "Snorm4x8", "uint vec4", f"{_BITS} {_PACKING}"),
    ("Double2x32", "Double2x32", "double uvec2", ""),
    ("Float2x16", "Float2x16", "uint f16vec2", ""),
]
_BIT_PACKS: Final = [(16, 8), (32, 8), (32, 16), (64, 16), (64, 32)]
# fmt: on


def _index() -> dict[str, list[tuple[str, str, str]]]:
    rows = list(_ROWS)
    packs = list(_PACKS)
    for base in ("int", "uint"):
        for whole, part in _BIT_PACKS:
            pair = f"{types.vector(base, whole)} {types.vector(base, part, whole // part)}"
            named = f"{base.capitalize()}{whole // part}x{part}"
            packs += [(str(whole), str(part), pair, "explicit_types"), *[(named, named, pair, "")] * (part > 8)]
    for pack, unpack, pair, gate in packs:
        rows += [(f"pack{pack}", pair, "", gate), (f"unpack{unpack}", " ".join(pair.split()[::-1]), "", gate)]
    index: dict[str, list[tuple[str, str, str]]] = {}
    for names, signature, kinds, gate in rows:
        for name in names.split():
            index.setdefault(name, []).append((signature, kinds, gate))
    return index


FUNCTIONS: Final = _index()
_STORABLE: Final = {"pack", "unpa"}  # the packing functions also serve types that can only be stored


def parameter(word: str, type: Type, name: str = "") -> ir.Variable:
    qualifiers: ir.QualifierMap = {"@": {"place": None}, "#": {"const": None}}.get(word[:1], {})  # type: ignore[assignment]
    return ir.Variable(NOWHERE, name, type, "out" if word.startswith("&") else "in", qualifiers)


def open_signature(name: str, given: tuple[Type, ...]) -> ir.Signature | None:
    """Of a function whose overloads are too many to list, made to fit the arguments. The parser checks the rest."""
    marks = {"debugPrintfEXT": "", "coopMatLoad": "&@--#", "coopMatStore": "-@--#", "coopMatMulAdd": "---#"}.get(name)
    if marks is None or (marks and len(given) not in (len(marks), len(marks) - ("Mul" in name))):
        return None
    params = [parameter(marks[i : i + 1], type) for i, type in enumerate(given)]
    return ir.Signature(NOWHERE, name, given[2] if "Mul" in name else types.VOID, params, True)


def _type_gate(name: str, type: Type) -> str:
    scalar = scalar_of(type)
    gate, storage = SCALAR_GATES.get((scalar.base, scalar.bit_size), ("", ""))
    if isinstance(type, MatrixType) and type.count != type.column.count:
        return f"{gate} & {_V120}"
    if name.startswith("subgroup") and scalar.bit_size not in (0, 1, 32) and scalar is not types.DOUBLE:
        return f"{gate} & EXT_shader_subgroup_extended_types_{scalar.base.removeprefix('u')}{scalar.bit_size}"
    return f"{gate} {storage} explicit_types" if storage and name[:4] in _STORABLE else gate


def _shapes(words: list[str], scalar: Type) -> list[Type]:
    if "M" in words or "Q" in words:
        matrices = [type for type in types.MATRICES.values() if type.column.scalar is scalar]
        return [type for type in matrices if "M" in words or type.count == type.column.count]
    return [scalar.resized(n) for n in ((2, 3, 4) if "V" in words else (1, 2, 3, 4) if "T" in words else (1,))]


def _resolve(word: str, shape: Type) -> Type:
    if word in ("T", "V", "M", "Q"):
        return shape
    if word in _LIKE_T:
        return _KINDS[_LIKE_T[word]].resized(shape.components)
    if word == "X":
        return shape.rebased("int" if shape.base == "uint" else "uint")
    if word == "triangle":
        return types.array(types.FLOAT.resized(3), 3)
    if word == "S" or word == "V3":
        return scalar_of(shape).resized(3 if word == "V3" else 1)
    if isinstance(shape, MatrixType):
        row = shape.column.resized(shape.count)
        return shape.column if word == "column" else row if word == "row" else types.matrix(row, shape.column.count)
    return named_type(word)[0]


def overloads(name: str, language: Language | None, only: Type | None = None) -> list[tuple[ir.Signature, str]]:
    """With their gates. If a language is given, only those that it has. `only` picks one type for T, V, M or Q."""
    found: list[tuple[ir.Signature, str]] = []
    for signature, kinds, gate in FUNCTIONS.get(name, []):
        marked = signature.split()
        words = [word.lstrip("&@#") for word in marked]
        for kind in kinds.split() or ["f32"]:
            if only is not None and _KINDS[kind] is not scalar_of(only):
                continue
            if language is not None and not (language.has(gate) and language.has(_type_gate(name, _KINDS[kind]))):
                continue
            for shape in [shape for shape in _shapes(words, _KINDS[kind]) if only is None or shape is only]:
                resolved = [_resolve(word, shape) for word in words]
                whole = " & ".join([gate, *[_type_gate(name, type) for type in resolved]])
                if language is None or language.has(whole):
                    params = [parameter(word, type) for word, type in zip(marked[1:], resolved[1:], strict=True)]
                    found.append((ir.Signature(NOWHERE, name, resolved[0], params, True), whole))
    return found

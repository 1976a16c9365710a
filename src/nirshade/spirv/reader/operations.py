"""Arithmetic, composites, subgroups, and every other instruction that a row of NIR's tables spells out."""

from __future__ import annotations

from nirshade.errors import InvalidIRError
from nirshade.nir import intrinsics, structure, types
from nirshade.nir.ir import Call, Instr, Value
from nirshade.nir.op import OPS, AluOp, Op
from nirshade.nir.opcodes import PACKED_DOTS
from nirshade.nir.types import CooperativeMatrixType, Member, ReferenceType, Type
from nirshade.spirv.reader.declarations import replicated
from nirshade.spirv.reader.extended import pass_through
from nirshade.spirv.reader.memory import mark_non_uniform
from nirshade.spirv.reader.state import Handler, Reader, handles, register


def _arithmetic(r: Reader, w: list[int], op: Op, operands: list[int]) -> None:
    if isinstance(r.type(w[0]), CooperativeMatrixType) and op.name != "bcsel":
        pass_through(r, w)
    else:
        r.result(w, op, r.operands(operands))


def _alu(op: Op, is_swapped: bool) -> Handler:
    def read(r: Reader, w: list[int]) -> None:
        _arithmetic(r, w, op, [w[3], w[2]] if is_swapped else w[2:])

    return read


def _conversion(stem: str) -> Handler:
    def read(r: Reader, w: list[int]) -> None:
        _arithmetic(r, w, OPS[f"{stem}{r.type(w[0]).bit_size or 32}"], w[2:])

    return read


def _integer_dot(packed: Op) -> Handler:
    count, of_vectors = len(packed.sources), OPS[packed.name.replace("_4x8", "")]

    def read(r: Reader, w: list[int]) -> None:
        r.result(w, packed if len(w) > 2 + count else of_vectors, r.operands(w[2 : 2 + count]))

    return read


def _intrinsic(op: Op) -> Handler:
    declared = op.indices or ()
    first = 0 if op.result is None and ":" not in op.spirv else 2

    def read(r: Reader, w: list[int]) -> None:
        indices = tuple(
            [w[i] if kind is intrinsics.SCAN else r.integer(w[i]) for i, kind in enumerate(declared, first)]
        )
        srcs = r.operands(w[first + len(indices) :])
        if first:
            r.result(w, op, srcs, indices)
        else:
            r.b.emit(op, types.VOID, srcs, indices)

    return read


def _reduction(number: int) -> Handler:
    def read(r: Reader, w: list[int]) -> None:
        op = intrinsics.SCANS[0 if w[3] == 3 else w[3]]  # ClusteredReduce is a reduction with one more source
        r.result(w, op, r.operands(w[4:]), (r.integer(w[2]), number))

    return read


def _register_tables() -> None:
    for op in OPS.values():
        if op.kind == "intrinsic" and op.spirv:
            register(op.spirv, _intrinsic(op))
        elif isinstance(op, AluOp) and "Convert" in op.spirv:
            register(op.spirv, _conversion(op.name[:3]))
        elif isinstance(op, AluOp) and op.spirv:
            for i, spelling in enumerate(op.spirv.split("/")):
                register(spelling, _alu(op, i == 1))
    for op in PACKED_DOTS:
        register(op.spirv, _integer_dot(op))
    for number, spelling in enumerate(intrinsics.REDUCTIONS.values()):
        register(f"GroupNonUniform{spelling}", _reduction(number))


_register_tables()


@handles("Bitcast")
def _bitcast(r: Reader, w: list[int]) -> None:
    type, source = r.type(w[0]), r.value(w[2])
    if isinstance(type, ReferenceType) or isinstance(source.type, ReferenceType):
        r.result(w, structure.DEREF_CAST, [source])
    else:
        _arithmetic(r, w, structure.BITCAST, w[2:])


def _enters_cooperative_matrix(type: Type, path: list[int]) -> bool:
    for index in path:
        if not type.depth or isinstance(type, CooperativeMatrixType):
            return type.depth > 0
        type = type.child(index)
    return False


@handles("CopyObject")
def _copy(r: Reader, w: list[int]) -> None:
    source = r.value(w[2])
    if isinstance(source.type, types.PointerType):  # or an image or sampler, which NIR also has by its pointer
        r.define(w[1], source)
        if w[2] in r.samplers:
            r.samplers[w[1]] = r.samplers[w[2]]
        mark_non_uniform(r, w[1])
    else:
        r.result(w, structure.MOV, [source])


@handles("CompositeConstruct")
def _construct(r: Reader, w: list[int]) -> None:
    r.result(w, structure.VEC if r.type(w[0]).components else structure.COMPOSITE, r.operands(w[2:]))


@handles("CompositeConstructReplicateEXT")
def _construct_replicated(r: Reader, w: list[int]) -> None:
    _construct(r, replicated(r, w))


@handles("CopyLogical")
def _copy_logical(r: Reader, w: list[int]) -> None:
    """Two of SPIR-V's structs that look the same are one type here."""
    r.result(w, structure.MOV if r.value(w[2]).type is r.type(w[0]) else structure.COPY_LOGICAL, [r.value(w[2])])


@handles("CompositeExtract")
def _extract(r: Reader, w: list[int]) -> None:
    whole = r.value(w[2])
    if isinstance(whole.type, types.PointerType):  # it holds images, and so was never really loaded
        for index in w[3:]:
            whole = r.b.deref_child(whole, index)
        r.define(w[1], whole if whole.pointee.is_opaque else r.b.load(whole))
    elif _enters_cooperative_matrix(whole.type, w[3:]):
        pass_through(r, w)
    else:
        r.result(w, structure.EXTRACT, [whole], tuple(w[3:]))


@handles("CompositeInsert")
def _insert(r: Reader, w: list[int]) -> None:
    if _enters_cooperative_matrix(r.type(w[0]), w[4:]):
        pass_through(r, w)
    else:
        r.result(w, structure.INSERT, r.operands([w[3], w[2]]), tuple(w[4:]))


@handles("VectorShuffle")
def _shuffle(r: Reader, w: list[int]) -> None:
    first, second = r.value(w[2]), r.value(w[3])
    picks = [0 if pick == 0xFFFFFFFF else pick for pick in w[4:]]  # that one means any value
    if max(picks) < first.type.components:
        r.result(w, structure.SWIZZLE, [first], tuple(picks))
    else:
        r.result(w, structure.SWIZZLE, [first, second], tuple(picks))


def _split_float(r: Reader, w: list[int], name: str) -> None:
    """The older forms of modf and frexp, which store their second result."""
    value, pointer = r.value(w[2]), r.value(w[3])
    pair: Type = types.struct("ResType", [Member("", value.type), Member("", pointer.pointee)])
    both = r.b.emit(OPS[name], pair, [value], (), r.flags.get(w[1], 0))
    r.b.store(pointer, r.b.extract(both, 1))
    r.define(w[1], r.b.extract(both, 0))


@handles("GLSL.Modf")
def _modf(r: Reader, w: list[int]) -> None:
    _split_float(r, w, "fmodf")


@handles("GLSL.Frexp")
def _frexp(r: Reader, w: list[int]) -> None:
    _split_float(r, w, "frexp")


@handles("FunctionCall")
def _call(r: Reader, w: list[int]) -> None:
    if w[2] not in r.functions:
        raise InvalidIRError(f"undefined id %{w[2]}: the function is missing, or the module truncated")
    if any(id in r.samplers for id in w[3:]):
        raise InvalidIRError("the result of OpSampledImage cannot be passed to a function")
    call: Instr = Call(r.functions[w[2]], r.operands(w[3:]))
    call.flags, call.loc = r.flags.get(w[1], 0), r.b.loc
    result: Value = r.b.insert(call)
    r.define(w[1], result)

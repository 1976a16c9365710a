"""Builds each vector in the fewest instructions: from whole vectors, by one shuffle, or by arithmetic on vectors.

This runs last, since `simplify` sees furthest through scalars, and since it has to know what is used only once.
"""

from __future__ import annotations

from nirshade.hints import Final, TypeAlias
from nirshade.nir import types
from nirshade.nir.ir import EXACT, MEDIUMP, NON_UNIFORM, Constant, Function, Instr, Shader, Undef, Value
from nirshade.nir.op import OPS, AluOp
from nirshade.nir.structure import BITCAST, EXTRACT, INSERT, SWIZZLE, VEC
from nirshade.nir.types import Type
from nirshade.nir.walk import instructions
from nirshade.passes.opt_constant_folding import is_storage_only
from nirshade.passes.opt_copy_prop import trace_component
from nirshade.passes.opt_shrink import Shrink

Origin: TypeAlias = tuple[Value, int]  # a scalar or vector, and a place in it

_MOVES: Final = (VEC, SWIZZLE, INSERT, EXTRACT)
_MAX_DEPTH: Final = 4  # of the trees of scalar operations that are compared
_ALSO_BY_COMPONENT: Final = "fclamp iclamp uclamp flrp ffract fsign frsq fmod fstep fsmoothstep".split()


def opt_vectorize(shader: Shader) -> bool:
    return any([_Vectorize(shader, function).run(function) for function in shader.functions])


def _works_by_component(instr: Instr) -> bool:
    op = instr.op
    if isinstance(op, AluOp):
        return op.value is not None or op.name in _ALSO_BY_COMPONENT
    return op is BITCAST and instr.type.bit_size == instr.srcs[0].type.bit_size


def _origins(vector: Value) -> list[Origin]:
    return [trace_component(vector, i) for i in range(vector.type.components)]


def _is_moved(value: Value) -> bool:
    """Whether it is only components of other values."""
    return isinstance(value, Instr) and value.op in _MOVES and value.srcs[0].type.components > 0


def _is_fixed(value: Value) -> bool:
    return isinstance(value, (Constant, Undef))


def _sources(origins: list[Origin]) -> list[Value]:
    """Each once, and without the constants."""
    found: list[Value] = []
    for value, _ in origins:
        if value not in found and not _is_fixed(value):
            found.append(value)
    return found


def _is_whole(origins: list[Origin]) -> bool:
    first = origins[0][0]
    return first.type.components == len(origins) and origins == [(first, i) for i in range(len(origins))]


def _is_shuffle(origins: list[Origin]) -> bool:
    """The constants, if there are any, make up one of a shuffle's two vectors."""
    sources = _sources(origins)
    count = len(sources) + any([_is_fixed(value) for value, _ in origins])
    return bool(sources) and count <= 2 and all([source.type.count for source in sources])


def _runs(origins: list[Origin]) -> list[list[Origin]]:
    """Neighbours from the same vector stay together."""
    runs: list[list[Origin]] = []
    for origin in origins:
        value = origin[0]
        if runs and runs[-1][0][0] is value and value.type.count and not _is_fixed(value) and not _is_whole(runs[-1]):
            runs[-1].append(origin)
        else:
            runs.append([origin])
    return runs


def _gather_cost(origins: list[Origin]) -> int:
    if _is_whole(origins) or not _sources(origins):
        return 0
    if _is_shuffle(origins):
        return 1
    return 1 + sum([not _is_whole(run) and not _is_fixed(run[0][0]) for run in _runs(origins)])


def _row(origins: list[Origin]) -> tuple[Value, ...]:
    """The columns, if these are the same component of each of three or four like vectors."""
    first, place = origins[0]
    columns = tuple([value for value, index in origins if index == place and value.type is first.type])
    is_matrix = first.type.base == "float" and first.type.count > 0
    return columns if is_matrix and len(origins) == len(columns) and len(_sources(origins)) > 2 else ()


class _Vectorize(Shrink):
    def __init__(self, shader: Shader, function: Function) -> None:
        super().__init__(shader, function)
        self.rows: dict[Value, set[int]] = {}  # for a vector that reads across columns, all the rows read of those
        by_columns: dict[tuple[Value, ...], set[int]] = {}
        for instr in instructions(function.body):
            if instr.type.components > 2 and (instr.op is VEC or (instr.op is SWIZZLE and _is_moved(instr.srcs[0]))):
                origins = _origins(instr)
                columns = _row(origins)
                if columns:
                    self.rows[instr] = by_columns.setdefault(columns, set())
                    self.rows[instr].add(origins[0][1])

    def improve(self, instr: Instr) -> Value | None:
        op, type = instr.op, instr.type
        if type.components < 2 or op.kind != "alu" or instr.flags & NON_UNIFORM:
            return super().improve(instr)
        if op is VEC or op is SWIZZLE or op is INSERT:
            is_direct = not any([_is_moved(src) for src in instr.srcs])
            if (is_direct and op is not VEC) or is_storage_only(self.b.shader, type):
                return None
            return self.regather(instr)
        return self.unsplat(instr) or super().improve(instr)

    def regather(self, instr: Instr) -> Value | None:
        origins, type = _origins(instr), instr.type
        rows = self.rows.get(instr)
        if rows is not None and len(rows) > 1 and _row(origins):
            return self.transposed(_row(origins), max(rows) + 1, origins[0][1])
        if _is_shuffle(origins):
            return None if instr.op is SWIZZLE and self.moves(instr) == 1 else self.gather(origins)
        for base in _sources(origins):
            others = [i for i, origin in enumerate(origins) if origin != (base, i)]
            if base.type is type and len(others) == 1 and not origins[others[0]][0].type.count:
                srcs = [base, origins[others[0]][0]]
                return None if instr.srcs == srcs else self.b.emit(INSERT, type, srcs, (others[0],))
        if instr.op is VEC:
            parts = self.combine(instr.srcs)
            if len(parts) < len(instr.srcs):
                return self.b.vec(parts)
        cost = _gather_cost(origins)
        is_better = cost < self.moves(instr) or (cost == 1 and len(_runs(origins)) < len(instr.srcs))
        return self.gather(origins) if is_better else None

    def moves(self, instr: Instr) -> int:
        """The instructions that only move data, and that would go if this one did."""
        count, pending = 0, [instr]
        while pending and count < 16:
            count += 1
            for src in set(pending.pop().srcs):
                if isinstance(src, Instr) and src in self.sole_users and _is_moved(src):
                    pending.append(src)
        return count

    def gather(self, origins: list[Origin]) -> Value:
        b = self.b
        if _is_whole(origins):
            return origins[0][0]
        if not _is_shuffle(origins):
            return b.vec([b.swizzle(run[0][0], tuple([index for _, index in run])) for run in _runs(origins)])
        sources, scalar = _sources(origins), origins[0][0].type.scalar
        type = scalar.resized(len(origins))
        parts = [b.extract(value, index) if _is_fixed(value) else value for value, index in origins]
        constants = b.shader.composite(type, [p if isinstance(p, Constant) else b.shader.zero(scalar) for p in parts])
        origins = [(constants, i) if _is_fixed(origin[0]) else origin for i, origin in enumerate(origins)]
        first = sources[0]
        picks = tuple([index + (0 if value is first else first.type.count) for value, index in origins])
        return b.emit(SWIZZLE, type, sources + [constants] * any([_is_fixed(part) for part in parts]), picks)

    def transposed(self, columns: tuple[Value, ...], rows: int, row: int) -> Value:
        """Slang reads every matrix in a buffer this way, one number at a time. A product then absorbs the transpose."""
        b = self.b
        parts = [b.trim(column, rows) for column in columns]
        matrix = b.composite(types.matrix(parts[0].type, len(parts)), parts)
        type = types.matrix(parts[0].type.resized(len(parts)), rows)
        return b.extract(b.emit(OPS["transpose"], type, [matrix]), row)

    def combine(self, parts: list[Value]) -> list[Value]:
        """Each run of like scalar operations becomes one on vectors, where that saves instructions."""
        combined: list[Value] = []
        start = 0
        while start < len(parts):
            end = start + 1
            while end < len(parts) and self.alike(parts[start : end + 1]):
                end += 1
            run, start = parts[start:end], end
            is_worthwhile = len(run) > 1 and self.operation_cost(run, _MAX_DEPTH) < (len(run) == len(parts))
            combined += [self.operation(run, _MAX_DEPTH)] if is_worthwhile else run
        return combined

    def alike(self, scalars: list[Value]) -> list[Instr]:
        """The scalars, if each is the same operation and has no other use."""
        first = scalars[0]
        if not isinstance(first, Instr) or first.type.count or not _works_by_component(first):
            return []
        kinds = [src.type for src in first.srcs]
        found = [
            one
            for one in scalars
            if isinstance(one, Instr)
            and one.op is first.op
            and one.flags == first.flags
            and one in self.sole_users
            and [src.type for src in one.srcs] == kinds
        ]
        is_plain = not first.flags & ~(EXACT | MEDIUMP) and not is_storage_only(self.b.shader, kinds[0])
        return found if is_plain and len(set(found)) == len(scalars) else []

    def operands(self, scalars: list[Value]) -> list[list[Value]]:
        instrs = self.alike(scalars)
        return [[instr.srcs[i] for instr in instrs] for i in range(len(instrs[0].srcs))] if instrs else []

    def operation_cost(self, scalars: list[Value], depth: int) -> int:
        """The instructions added, less those that go."""
        operands = self.operands(scalars) if depth else []
        if not operands:
            return 1 << 16
        costs = [min(self.moving_cost(operand), self.operation_cost(operand, depth - 1)) for operand in operands]
        return 1 - len(scalars) + sum(costs)

    def moving_cost(self, scalars: list[Value]) -> int:
        origins = [trace_component(scalar, 0) for scalar in scalars]
        freed = {one for one, origin in zip(scalars, origins, strict=True) if origin[0].type.count}
        return _gather_cost(origins) - sum([one in self.sole_users for one in freed])

    def operation(self, scalars: list[Value], depth: int) -> Value:
        srcs = [
            self.operation(operand, depth - 1)
            if self.operation_cost(operand, depth - 1) < self.moving_cost(operand)
            else self.gather([trace_component(scalar, 0) for scalar in operand])
            for operand in self.operands(scalars)
        ]
        first = self.alike(scalars)[0]
        return self.emit_like(first, first.type.resized(len(scalars)), srcs)

    def emit_like(self, model: Instr, type: Type, srcs: list[Value]) -> Value:
        self.b.flags = model.flags & (EXACT | MEDIUMP)
        return self.b.emit(model.op, type, srcs, (), model.flags)

    def splatted(self, vector: Value) -> Value | None:
        """The scalar that is in all its components, if that is at hand."""
        if isinstance(vector, Constant):
            return vector.parts[0] if len(set(vector.parts)) == 1 else None
        if isinstance(vector, Instr) and vector.op is VEC and len(vector.srcs) == vector.type.components:
            return vector.srcs[0] if len(set(vector.srcs)) == 1 else None
        return None

    def unsplat(self, instr: Instr) -> Value | None:
        """Works on a scalar before it is widened, and not after."""
        srcs, op = instr.srcs, instr.op
        if not any([isinstance(src, Instr) and src.op is VEC for src in srcs]):
            return None
        is_scale = op.name == "fscale"
        if (not is_scale and not _works_by_component(instr)) or is_storage_only(self.b.shader, instr.type):
            return None
        scalars = [self.splatted(src) if src.type.count else src for src in srcs]
        known = [scalar for scalar in scalars if scalar is not None]
        if len(known) == len(srcs) and any([src.type.count and src in self.sole_users for src in srcs]):
            scalar = self.b.alu("fmul", *known) if is_scale else self.emit_like(instr, instr.type.scalar, known)
            return self.b.splat(scalar, instr.type.components)
        for i, scalar_or_none in enumerate(scalars if op.name == "fmul" else []):
            if scalar_or_none is not None and isinstance(srcs[i], Instr):
                return self.b.alu("fscale", srcs[1 - i], scalar_or_none)
        return None

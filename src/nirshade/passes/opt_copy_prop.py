"""Looks through the instructions that only move data, so that a use reads a value from where it was made."""

from __future__ import annotations

from collections.abc import Callable

from nirshade.hints import Final
from nirshade.nir import types
from nirshade.nir.builder import Builder
from nirshade.nir.ir import NON_UNIFORM, Constant, Instr, Shader, Undef, Value, made_by
from nirshade.nir.op import OPS, Op
from nirshade.nir.structure import BITCAST, COMPOSITE, COPY_LOGICAL, DEREF_CAST, EXTRACT, INSERT, MOV, SWIZZLE, VEC
from nirshade.nir.types import Type
from nirshade.nir.walk import rewrite

_MAX_CHAIN: Final = 64  # inserts to look back through, which keeps long chains linear


def opt_copy_prop(shader: Shader) -> bool:
    return rewrite(shader, propagate_copies)


def propagate_copies(b: Builder, instr: Instr) -> Value | None:
    handler = _HANDLERS.get(instr.op)
    return handler(b, instr) if handler and not instr.flags & NON_UNIFORM else None


def _mov(b: Builder, instr: Instr) -> Value | None:
    return instr.srcs[0]


def _cast(b: Builder, instr: Instr) -> Value | None:
    source = instr.srcs[0]
    if source.type is instr.type:
        return source
    if isinstance(source, Undef):
        return b.shader.undef(instr.type)
    inner = made_by(source, instr.op)
    return b.emit(instr.op, instr.type, [inner.srcs[0]]) if inner else None


def _address_cast(b: Builder, instr: Instr) -> Value | None:
    inner = made_by(instr.srcs[0], DEREF_CAST)
    if inner and inner.srcs[0].type.is_integer and instr.type.is_integer:
        return b.bitcast(inner.srcs[0], instr.type)
    return _cast(b, instr)


def trace_component(vector: Value, index: int) -> tuple[Value, int]:
    """The scalar or vector that a component first came from, and its place there."""
    for _ in range(_MAX_CHAIN):
        if not isinstance(vector, Instr) or vector.flags & NON_UNIFORM:
            break
        op, indices = vector.op, vector.indices
        if op is VEC or op is SWIZZLE:
            if op is SWIZZLE:
                index = indices[index]
            for part in vector.srcs:
                if index < part.type.components:
                    vector = part
                    break
                index -= part.type.components
        elif op is INSERT:
            vector, index = (vector.srcs[1], 0) if indices[0] == index else (vector.srcs[0], index)
        elif op is EXTRACT and vector.srcs[0].type.components:
            vector, index = vector.srcs[0], indices[0]
        else:
            break
    return vector, index


def _extract(b: Builder, instr: Instr) -> Value | None:
    whole, path = instr.srcs[0], instr.indices
    if isinstance(whole, Undef):
        return b.shader.undef(instr.type)
    if not isinstance(whole, Instr) or whole.flags & NON_UNIFORM:
        return None
    if whole.type.components:
        origin, index = trace_component(whole, path[0])
        return None if origin is whole else b.extract(origin, index)
    if whole.op is COMPOSITE and path[0] < len(whole.srcs):
        return b.extract(whole.srcs[path[0]], *path[1:])
    if whole.op is EXTRACT:
        return b.extract(whole.srcs[0], *whole.indices, *path)
    if whole.op is COPY_LOGICAL and not instr.type.depth:
        return b.extract(whole.srcs[0], *path)
    source: Value = whole
    for _ in range(_MAX_CHAIN):
        insert = made_by(source, INSERT)
        if insert is None or (len(path) < len(insert.indices) and insert.indices[: len(path)] == path):
            break
        if path[: len(insert.indices)] == insert.indices:
            return b.extract(insert.srcs[1], *path[len(insert.indices) :])
        source = insert.srcs[0]
    return None if source is whole else b.extract(source, *path)


def _gather(b: Builder, instr: Instr) -> Value | None:
    """Any instruction that rearranges components becomes a swizzle, if they come from at most two vectors."""
    origins = [trace_component(instr, i) for i in range(instr.type.components)]
    vectors: list[Value] = []
    for origin, _ in origins:
        if origin not in vectors:
            vectors.append(origin)
    if len(vectors) == 1 and vectors[0].type is instr.type and all(origins[i][1] == i for i in range(len(origins))):
        return vectors[0]
    if len(vectors) <= 2 and vectors[0].type.count and vectors[-1].type.count:
        picks = tuple([index + (0 if origin is vectors[0] else vectors[0].type.count) for origin, index in origins])
        is_same = instr.op is SWIZZLE and instr.srcs == vectors and instr.indices == picks
        return None if is_same else b.emit(SWIZZLE, instr.type, vectors, picks)
    is_flat = instr.op is VEC and len(instr.srcs) == len(origins)
    if not is_flat and all(isinstance(origin, Constant) or not origin.type.count for origin in vectors):
        return b.composite(instr.type, [b.extract(origin, index) for origin, index in origins])
    return None


def _insert(b: Builder, instr: Instr) -> Value | None:
    whole, part = instr.srcs
    if instr.type.components:
        return _gather(b, instr)
    earlier = made_by(whole, INSERT)
    if earlier and earlier.indices == instr.indices:
        return b.emit(INSERT, instr.type, [earlier.srcs[0], part], instr.indices)
    is_small = len(instr.indices) == 1 and whole.type.count <= 4 and not types.has_spec_length(whole.type)
    if is_small and (isinstance(whole, (Constant, Undef)) or made_by(whole, COMPOSITE)):
        parts = b.parts(whole)
        parts[instr.indices[0]] = part
        return b.composite(instr.type, parts)
    return None


def taken_apart(parts: list[Value]) -> tuple[Value, tuple[int, ...], Type] | None:
    """The value, and the path and type within it, of which these are the first children in order."""
    first = made_by(parts[0], EXTRACT) if parts else None
    if first is None:
        return None
    whole, prefix = first.srcs[0], first.indices[:-1]
    for i, src in enumerate(parts):
        part = made_by(src, EXTRACT)
        if part is None or part.srcs[0] is not whole or part.indices != (*prefix, i):
            return None
    type = whole.type
    for index in prefix:
        type = type.child(index)
    return whole, prefix, type


def _composite(b: Builder, instr: Instr) -> Value | None:
    """A composite that only puts back together what was taken apart is the original."""
    found = taken_apart(instr.srcs)
    return b.extract(found[0], *found[1]) if found is not None and found[2] is instr.type else None


def _select(b: Builder, instr: Instr) -> Value | None:
    _, then, otherwise = instr.srcs
    return otherwise if isinstance(then, Undef) else then if isinstance(otherwise, Undef) else None


_HANDLERS: Final[dict[Op, Callable[[Builder, Instr], Value | None]]] = {
    MOV: _mov,
    BITCAST: _cast,
    COPY_LOGICAL: _cast,
    DEREF_CAST: _address_cast,
    EXTRACT: _extract,
    INSERT: _insert,
    VEC: _gather,
    SWIZZLE: _gather,
    COMPOSITE: _composite,
    OPS["bcsel"]: _select,
}

"""Rewrites one ALU instruction in terms of simpler ones. The folder and the CPU back end share these."""

from __future__ import annotations

from nirshade.nir import structure, types
from nirshade.nir.builder import Builder
from nirshade.nir.expr import Expr, fold
from nirshade.nir.ir import EXACT, ROUND_TO_ZERO, Instr, Value
from nirshade.nir.op import AluOp
from nirshade.nir.types import Type


def expand(b: Builder, instr: Instr) -> Value | None:
    """Takes one step towards primitives, vec, composite, extract and same-size bitcasts. None if it is there."""
    op, srcs, type = instr.op, instr.srcs, instr.type
    if isinstance(op, AluOp):
        if op.expansion is not None:
            result = op.expansion(*operands(b, instr))
            if isinstance(result, Expr):
                return _fit(result, type)
            return b.composite(type, [_fit(part, type.child(i)) for i, part in enumerate(result)])
        if instr.flags & ROUND_TO_ZERO and op.name.startswith("f2f"):
            return _round_to_zero(Expr(b, srcs[0]), type)
        return None
    if op is structure.MOV:
        return srcs[0]
    if op is structure.SWIZZLE:
        pool = [part for src in srcs for part in b.parts(src)]
        return b.composite(type, [pool[i] for i in instr.indices])
    if op is structure.INSERT:
        return _insert(b, srcs[0], srcs[1], instr.indices)
    if op is structure.COPY_LOGICAL:
        return copy_logical(b, srcs[0], type)
    if op is structure.BITCAST and srcs[0].type.bit_size != type.bit_size:
        return _regroup_bits(Expr(b, srcs[0]).view("uint"), type)
    return None


def operands(b: Builder, instr: Instr) -> list[Expr]:
    """The sources, with integers signed as the operation reads them."""
    found = [Expr(b, src) for src in instr.srcs]
    return [src.view(kind.base) if kind.base else src for src, kind in zip(found, instr.op.sources, strict=True)]


def per_child(b: Builder, instr: Instr) -> Value:
    """Applies a component-wise instruction to each child in turn. Scalar sources go to all."""
    parts = [
        b.emit(instr.op, instr.type.child(i), [b.extract(src, i) for src in instr.srcs], instr.indices, instr.flags)
        for i in range(instr.type.count)
    ]
    return b.composite(instr.type, parts)


def copy_logical(b: Builder, value: Value, type: Type) -> Value:
    if value.type is type:
        return value
    return b.composite(type, [copy_logical(b, part, type.child(i)) for i, part in enumerate(b.parts(value))])


def _fit(result: Expr, type: Type) -> Value:
    return result.to(type.scalar).value if type.is_integer else result.value


def _insert(b: Builder, whole: Value, part: Value, path: tuple[int, ...]) -> Value:
    if not path:
        return part
    parts = b.parts(whole)
    parts[path[0]] = _insert(b, parts[path[0]], part, path[1:])
    return b.composite(whole.type, parts)


def _regroup_bits(source: Expr, type: Type) -> Value:
    """Lower-numbered components hold the lower bits."""
    old, new, parts = source.type.bit_size, type.bit_size, source.parts()
    unsigned = types.vector("uint", new)
    if new < old:
        fields = [(part >> shift).to(unsigned) for part in parts for shift in range(0, old, new)]
    else:
        shifted = [part.to(unsigned) << (i * old % new) for i, part in enumerate(parts)]
        fields = [fold("ior", shifted[i : i + new // old]) for i in range(0, len(parts), new // old)]
    return source.b.composite(type, [field.view(type.base).value for field in fields])


def _round_to_zero(source: Expr, type: Type) -> Value:
    source.b.flags |= EXACT
    nearest = source.to(type.scalar)
    went_up = nearest.to(source.type.scalar).abs() > source.abs()
    return went_up.select((nearest.view("uint") - 1).view("float"), nearest).value

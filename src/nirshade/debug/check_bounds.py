"""Reports indices and texel coordinates that are out of range, and integer division by zero.

The back end makes all of these harmless, which is just why they go unnoticed.
"""

from __future__ import annotations

from typing import Any

import numpy as np

from nirshade.cpu import abi
from nirshade.debug.findings import Finding
from nirshade.debug.flatten import is_hidden
from nirshade.debug.paths import ACCESSES, Path, access_kind
from nirshade.debug.probe import Probe, Run, resource_key
from nirshade.debug.words import show
from nirshade.nir import intrinsics, modes, structure, texture, types
from nirshade.nir.expr import Expr, fold, vec
from nirshade.nir.ir import Constant, Instr, Value, Variable, deref_index, deref_path
from nirshade.nir.layout import Layout

_DIVISIONS = {"idiv": "/", "udiv": "/", "irem": "%", "imod": "%", "umod": "%"}
_TEXEL_ACCESSES = (intrinsics.IMAGE_LOAD, intrinsics.IMAGE_STORE, *intrinsics.ATOMICS[2:], texture.TXF, texture.TXF_MS)


def memory_of(value: Any) -> np.ndarray[Any, Any] | None:
    """What is bound to a buffer, unless that is plain values or makes no sense."""
    try:
        return value if isinstance(value, np.ndarray) else np.asarray(memoryview(value))
    except (TypeError, ValueError):
        return None


def check_divisions(p: Probe) -> None:
    for instr in p.sweep():
        if instr.op.name in _DIVISIONS:
            _check_division(p, instr)


def _check_division(p: Probe, instr: Instr) -> None:
    divisor, place, sign = instr.srcs[1], p.place, _DIVISIONS[instr.op.name]

    def describe(run: Run, a: Any, b: Any) -> Finding:
        return Finding("division-by-zero", f"{show(a)} {sign} {show(b)}", [place], [], {"operands": [a, b]}, sign)

    if not isinstance(divisor, Constant) or any(part.is_zero for part in divisor.components):
        p.report(fold("bor", p.expr(divisor).eq(0).parts()), [p.expr(src) for src in instr.srcs], describe)


def check_bounds(p: Probe, is_reported: bool) -> None:
    """Fills `p.inside`, which other checks need even if this one is not to report."""
    for instr in p.sweep():
        check = _Check(p, instr, is_reported)
        if instr.op in ACCESSES or texture.uses_image(instr):
            check.pointer(instr.srcs[0])
        if instr.op in _TEXEL_ACCESSES and texture.image_of(instr.srcs[0]).dim.name != "Subpass":
            check.texel()
        elif instr.op.name in ("vector_extract", "vector_insert"):
            check.range(p.expr(instr.srcs[-1]), p.constant(instr.srcs[0].type.components), None, "component")


class _Check:
    def __init__(self, p: Probe, instr: Instr, is_reported: bool) -> None:
        self.p = p
        self.instr = instr
        self.is_reported = is_reported

    def range(self, index: Expr, size: Expr, array: Value | None, noun: str = "index") -> None:
        """Only the first thing that is wrong with an access is reported."""
        p, place, verb = self.p, self.p.place, access_kind(self.instr)
        wide = types.UINT64 if index.type.bit_size == 64 else types.UINT
        is_inside = fold("band", (index.to(wide) < size.to(wide)).parts())
        path = Path(array) if array else None

        def describe(run: Run, index: Any, size: Any, *outer: Any) -> Finding:
            name, details = path.text(outer) if path else "a vector", {"index": index.tolist(), "size": size.tolist()}
            limit = "size" if noun in ("index", "texel") else f"number of {noun}s"
            message = f"{verb} at {noun} {show(index)} of {name}, whose {limit} is {show(size)}"
            return Finding("out-of-bounds", message, [place], [], details, f"{verb} {path and path.text()}")

        earlier = p.inside.get(self.instr)
        if self.is_reported:
            outer = [p.expr(value) for value in path.indices(array)] if path and array else []
            p.report(~is_inside & earlier if earlier else ~is_inside, [index, size, *outer], describe)
        p.inside[self.instr] = is_inside & earlier if earlier else is_inside

    def pointer(self, pointer: Value) -> None:
        variable, path = deref_path(pointer)
        for deref in [] if is_hidden(variable) else path:
            if deref.op is structure.DEREF_ARRAY:
                size = self.bound_length(variable, deref.srcs[0]) if isinstance(variable, Variable) else None
                if size or (deref_index(deref) < 0 and deref.srcs[0].pointee.count):
                    size = size or self.p.constant(deref.srcs[0].pointee.count)
                    self.range(self.p.expr(deref.srcs[1]), size, deref.srcs[0])

    def bound_length(self, variable: Variable, array: Value) -> Expr | None:
        """The length of an array, if that depends on what is bound."""
        p, key, count = self.p, resource_key(variable), array.pointee.count
        if key not in p.resources:
            return None
        if array is variable and not count:
            inner = abi.descriptor_count(variable.pointee.child(0))
            return p.setting(
                lambda run: len(given) // inner if isinstance(given := run.given.get(key), (list, tuple)) else 0
            )
        if not isinstance(array, Instr) or array.op is not structure.DEREF_STRUCT or array.mode is not modes.MEM_SSBO:
            return None
        block = array.srcs[0]
        layout = Layout(block.pointee)
        last, offset = layout.last_array()
        if last is not layout.child(array.indices[0]):
            return None
        if block is not variable:  # in an array of buffers, or in a struct
            return None if count else p.expr(p.b.emit(intrinsics.ARRAY_LENGTH, types.UINT, [block], array.indices))

        def fitting(run: Run) -> int:
            """A buffer may end early in its last array, and that needs no padding after its last element."""
            memory = memory_of(run.given.get(key))
            if memory is None:
                return count
            whole = max((memory.nbytes - offset - last.child(0).size) // max(last.stride, 1) + 1, 0)
            return min(whole, count or (1 << 32) - 1)

        if count:
            return p.setting(fitting)
        return p.setting(fitting).max(p.expr(p.b.emit(intrinsics.ARRAY_LENGTH, types.UINT, [block], array.indices)))

    def texel(self) -> None:
        p, instr, deref = self.p, self.instr, self.instr.srcs[0]
        image, is_fetch = texture.image_of(deref), instr.op.kind == "tex"
        type = types.INT.resized(texture.size_components(image))
        given = texture.tex_sources(instr) if is_fetch else {"coord": instr.srcs[1], "ms_index": instr.srcs[2]}

        def query(op: texture.TexOp, intrinsic: Any, type: types.Type, **sources: Value) -> Expr:
            if is_fetch:
                return p.expr(p.b.tex(op, type, {"texture_deref": deref, **sources}))
            return p.expr(p.b.emit(intrinsic, type, [deref, *sources.values()]))

        level = {"lod": given["lod"]} if "lod" in given else {} if is_fetch else {"lod": p.b.uint(0)}
        if "lod" in given and not (isinstance(given["lod"], Constant) and given["lod"].is_zero):
            self.range(p.expr(given["lod"]), query(texture.QUERY_LEVELS, None, types.INT), deref, "level")
        sizes = query(texture.TXS, intrinsics.IMAGE_SIZE, type, **level).parts()
        if image.dim.name == "Cube":
            sizes = [*sizes[:2], sizes[2] * 6 if image.is_array else sizes[0].like(6)]
        coords = p.expr(given["coord"]).parts()[: len(sizes)]
        for axis, offset in enumerate(p.expr(given["offset"]).parts() if "offset" in given else []):
            coords[axis] += offset.to(coords[axis].type)
        self.range(vec(coords), vec(sizes), deref, "texel")
        if image.is_multisample:
            samples = query(texture.TEXTURE_SAMPLES, intrinsics.IMAGE_SAMPLES, types.INT)
            self.range(p.expr(given["ms_index"]), samples, deref, "sample")

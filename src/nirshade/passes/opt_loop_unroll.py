"""Unrolls loops whose number of trips is known. opt_dead_cf then straightens the copies."""

from __future__ import annotations

from nirshade.hints import Final
from nirshade.nir import intrinsics, modes, structure
from nirshade.nir.builder import Builder
from nirshade.nir.clone import Cloner
from nirshade.nir.ir import (
    Construct,
    Function,
    Instr,
    Jump,
    Loop,
    Phi,
    Shader,
    Value,
    deref_index,
    deref_path,
    deref_root,
)
from nirshade.nir.texture import uses_image
from nirshade.nir.walk import Sweep, flattened, instructions
from nirshade.passes.cost import Trial, code_size
from nirshade.passes.loop_analysis import continues, trip_count

UNROLL: Final = 1  # in SPIR-V's loop control
DONT_UNROLL: Final = 2
_MAX_TRIPS: Final = 32
_MAX_COST: Final = 320
_TEXEL_COST: Final = 60
_MAX_TRIPS_ASKED: Final = 256
_MAX_SIZE_ASKED: Final = 8192
_MAX_SIZE: Final = 1024  # of all the copies before they fold, past which it is not worth a trial
_MAX_PLAIN_SIZE: Final = 96  # the same, where no array is at stake
_GROWTH_FOR_ARRAYS: Final = 12  # a function may grow by one part in this many, to keep its arrays in registers


def opt_loop_unroll_for_size(shader: Shader) -> bool:
    """For drivers, which unroll for speed themselves: where it is asked for, frees an array, or makes no more code."""
    return any([_UnrollForSize(shader, function).run(function) for function in shader.functions])


def opt_loop_unroll(shader: Shader) -> bool:
    """For the CPU back end: every small innermost loop."""
    return any([_Unroll(Builder(shader)).run(function) for function in shader.functions])


def _cost(instr: Instr) -> int:
    if isinstance(instr, Loop) or instr.op is intrinsics.BARRIER:
        return _MAX_COST
    if uses_image(instr):
        return _TEXEL_COST
    return 0 if isinstance(instr, (Jump, Construct)) else instr.type.components or 1


class _Unroll(Sweep):
    def visit_construct(self, construct: Construct) -> None:
        super().visit_construct(construct)
        if isinstance(construct, Loop) and not (construct.indices and construct.indices[0] & DONT_UNROLL):
            trips = self.choose(construct)
            if trips:
                self.unroll(construct, trips)

    def choose(self, loop: Loop) -> int:
        """The number of copies to make, or 0."""
        cost = sum([_cost(instr) for region in loop.regions for instr in instructions(region)])
        most = min(_MAX_TRIPS, _MAX_COST // max(1, cost))
        return trip_count(self.b.shader, loop, most) if most > 1 and continues(loop) == [loop.body.jump] else 0

    def unroll(self, loop: Loop, trips: int) -> None:
        """The loop becomes a block for its breaks to leave, and so does each trip if it has continues."""
        b, (body, tail) = self.b, loop.regions
        b.region.instrs.pop()
        block = b.add_block()
        block.merge = loop.merge
        b.enter(block.regions[0])
        values = [phi.srcs[0] for phi in body.phis]
        for _ in range(trips):
            cloner = Cloner(b)
            cloner.values.update(zip(body.phis, values, strict=True))
            trip = b.add_block()
            trip.merge.phis = [Phi(phi.type, None, phi.flags) for phi in tail.phis]
            cloner.labels[tail] = trip.merge
            b.enter(trip.regions[0])
            cloner.copy_all(body.instrs)
            for jump in instructions(b.region):
                if isinstance(jump, Jump) and jump.target is trip.merge:
                    jump.op = structure.BREAK
            b.leave()
            cloner.values.update(zip(tail.phis, trip.merge.phis, strict=True))
            cloner.copy_all(tail.instrs[:-1])
            values = cloner.map(tail.jump.srcs)
        b.jump(structure.UNREACHABLE)
        b.leave()
        self.progress = True


def _indexed_array(instr: Instr) -> Value | None:
    """The local array that it loads or stores at an index that is not constant."""
    if instr.op is not intrinsics.LOAD_DEREF and instr.op is not intrinsics.STORE_DEREF:
        return None
    root, path = deref_path(instr.srcs[0])
    is_indexed = any([deref_index(deref) < 0 and not deref.srcs[0].pointee.components for deref in path])
    return root if is_indexed and root.mode is modes.FUNCTION_TEMP else None


class _UnrollForSize(_Unroll):
    def __init__(self, shader: Shader, function: Function) -> None:
        super().__init__(Builder(shader))
        self.allowance = code_size(function.body.instrs) // _GROWTH_FOR_ARRAYS
        self.indexings: dict[Value | None, int] = {}
        for instr in instructions(function.body):
            array = _indexed_array(instr)
            self.indexings[array] = self.indexings.get(array, 0) + 1

    def choose(self, loop: Loop) -> int:
        size = code_size([loop])
        if loop.indices and loop.indices[0] & UNROLL:
            return trip_count(self.b.shader, loop, min(_MAX_TRIPS_ASKED, _MAX_SIZE_ASKED // size))
        contents = flattened([loop])[1:]
        if any([isinstance(instr, Loop) for instr in contents]):
            return 0
        indexed = [_indexed_array(instr) for instr in contents]
        arrays = {array for array in set(indexed) if array and indexed.count(array) == self.indexings.get(array)}
        trips = trip_count(self.b.shader, loop, min(_MAX_TRIPS, (_MAX_SIZE if arrays else _MAX_PLAIN_SIZE) // size))
        limit = size + 2 * len(arrays) + (self.allowance if arrays else 0)
        unrolled = self.unrolled_size(loop, trips, arrays, limit) if trips else 0
        if not trips or unrolled > limit:
            return 0
        self.allowance -= max(0, unrolled - size)
        return trips

    def unrolled_size(self, loop: Loop, trips: int, arrays: set[Value], limit: int) -> int:
        """Past the limit if it is larger than that, or if it would not free the arrays after all."""
        trial, size = Trial(self.b.shader), 0
        values = [phi.srcs[0] for phi in loop.body.phis]
        is_tested_first = any([isinstance(instr, Construct) for instr in loop.body.instrs[:4]])
        for _ in range(trips - is_tested_first):
            for region in loop.regions:
                trial.values.update(zip(region.phis, values, strict=False))
                added = trial.measure(region.instrs[:-1])
                size += code_size(added)
                values = trial.map(region.jump.srcs)
                for instr in flattened(added):
                    if _indexed_array(instr) in arrays:
                        return limit + 1
                    if instr.op is intrinsics.LOAD_DEREF or instr.op is intrinsics.STORE_DEREF:
                        size -= code_size([instr]) * (deref_root(instr.srcs[0]) in arrays)
            if size > limit:
                break
        return size

"""Reports a barrier that only some of a workgroup's invocations reach.

Each invocation adds one to the barrier's count before it waits, and knows what the count must be afterwards. There are
two counts, used in turn, since some invocations may be back at the barrier before others have looked.
"""

from __future__ import annotations

from nirshade.debug.findings import Finding
from nirshade.debug.probe import Probe, Run, element
from nirshade.nir import intrinsics, modes, types
from nirshade.nir.ir import Instr


def is_workgroup_barrier(instr: Instr) -> bool:
    return instr.op is intrinsics.BARRIER and instr.indices[0] <= intrinsics.SCOPE_WORKGROUP


def check_barriers(p: Probe) -> None:
    for instr in p.sweep() if p.group_size > 1 else ():
        if is_workgroup_barrier(instr):
            _check(p)


def _check(p: Probe) -> None:
    place, size, passed = p.place, p.group_size, p.local()
    counts, times = p.variable(modes.MEM_SHARED, types.array(types.UINT, 2)), passed.get()
    p.atomic("iadd", element(counts, times & 1), p.constant(1))
    p.keep()
    passed.set(times + 1)
    missing = ((times >> 1) + 1) * size - p.load(element(counts, times & 1))

    def describe(run: Run, missing: int) -> Finding:
        message = f"only {max(size - int(missing), 1)} of the workgroup's {size} invocations reach this barrier"
        return Finding("divergent-barrier", message, [place])

    p.report(missing.ne(0), [missing], describe)

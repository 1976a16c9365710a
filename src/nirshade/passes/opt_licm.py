"""Moves what a loop computes afresh on every trip to just before the loop."""

from __future__ import annotations

from nirshade.nir.ir import Construct, Instr, Loop, Region, Shader, Value
from nirshade.passes.opt_cse import can_speculate


def opt_licm(shader: Shader) -> bool:
    return any([_hoist_within(function.body) for function in shader.functions])


def _hoist_within(region: Region) -> bool:
    progress = False
    old, region.instrs = region.instrs, []
    for instr in old:
        if isinstance(instr, Construct):
            progress |= any([_hoist_within(inner) for inner in instr.regions])
        if isinstance(instr, Loop):
            hoisted = _take_invariants(instr)
            progress |= bool(hoisted)
            region.instrs += hoisted
        region.instrs.append(instr)
    return progress


def _take_invariants(loop: Loop) -> list[Instr]:
    """From the loop's own regions only: what stands in an if may hardly ever run."""
    hoisted: list[Instr] = []
    inside: set[Value] = {phi for region in loop.regions for phi in region.phis}
    for region in loop.regions:
        kept = []
        for instr in region.instrs:
            if inside.isdisjoint(instr.srcs) and can_speculate(instr):
                hoisted.append(instr)
            else:
                kept.append(instr)
                inside.add(instr)
                if isinstance(instr, Construct):
                    inside.update(instr.merge.phis)
        region.instrs = kept
    return hoisted

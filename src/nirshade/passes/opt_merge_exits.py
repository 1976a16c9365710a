"""Sends the jumps out of a loop through its merge, where what follows the merge is a jump to the same place.

`for (...) { if (hit) return a; } return b;` is inlined as a loop in a block, with a break of two levels, for which
SPIR-V needs a flag and a test. After this the break is a plain one, and opt_dead_cf removes the block.
"""

from __future__ import annotations

from nirshade.nir import structure
from nirshade.nir.ir import Construct, If, Jump, Phi, Region, Shader, Value
from nirshade.nir.walk import flattened


def opt_merge_exits(shader: Shader) -> bool:
    return any([_merge_within(function.body) for function in shader.functions])


def _merge_within(region: Region) -> bool:
    last, progress = region.jump, False
    node = region.instrs[-2] if len(region.instrs) > 1 else None
    if isinstance(node, Construct) and not isinstance(node, If) and last.op is structure.BREAK:
        jumps = [instr for instr in flattened([node]) if isinstance(instr, Jump)]
        if last.target is not None and any([jump.target is last.target for jump in jumps]):
            progress = True
            for jump in jumps:
                if jump.target is node.merge:
                    carried: dict[Value, Value] = dict(zip(node.merge.phis, jump.srcs, strict=True))
                    jump.srcs = [carried.get(src, src) for src in last.srcs]
                elif jump.target is last.target:
                    jump.target = node.merge
            node.merge.phis = [Phi(phi.type, None, phi.flags) for phi in last.target.phis]
            last.srcs = list(node.merge.phis)
    for instr in region.instrs:
        if isinstance(instr, Construct):
            progress |= any([_merge_within(inner) for inner in instr.regions])
    return progress

"""Removes what no effect of the shader depends on: instructions, phis, and whole ifs and switches.

A loop stays even when nothing uses its results, since it may be one that never ends.
"""

from __future__ import annotations

from nirshade.nir import structure
from nirshade.nir.ir import VOLATILE, Construct, Function, Instr, Jump, Label, Loop, Phi, Region, Shader, Value
from nirshade.nir.op import CAN_ELIMINATE
from nirshade.nir.walk import keep_phis, labels


def opt_dce(shader: Shader) -> bool:
    return any([_Liveness(only_phis=False).run(function) for function in shader.functions])


def remove_dead_phis(function: Function) -> bool:
    return _Liveness(only_phis=True).run(function)


class _Liveness:
    def __init__(self, only_phis: bool) -> None:
        self.only_phis = only_phis
        self.live: set[Value] = set()
        self.pending: list[Value] = []
        self.parents: dict[Value, Construct] = {}
        self.phis: dict[Value, tuple[Label, int]] = {}
        self.jumps: dict[Label, list[Jump]] = {}
        self.progress = False

    def run(self, function: Function) -> bool:
        self.scan(function.body, None)
        live, pending = self.live, self.pending
        while pending:
            value = pending.pop()
            if value in live or not isinstance(value, Instr):
                continue
            live.add(value)
            if value in self.parents:
                pending.append(self.parents[value])
            if not isinstance(value, Jump) or value.target is None:
                pending += value.srcs
            if isinstance(value, Phi):
                label, place = self.phis[value]
                pending += [jump.srcs[place] for jump in self.jumps.get(label, [])]
        self.sweep(function.body)
        return self.progress

    def scan(self, region: Region, parent: Construct | None) -> None:
        for instr in region.instrs:
            if parent is not None:
                self.parents[instr] = parent
            if isinstance(instr, Construct):
                for label in labels(instr):
                    for place, phi in enumerate(label.phis):
                        self.phis[phi] = (label, place)
                        self.parents[phi] = instr
                for inner in instr.regions:
                    self.scan(inner, instr)
                is_needed = isinstance(instr, Loop)
            elif isinstance(instr, Jump) and instr.target is not None:
                self.jumps.setdefault(instr.target, []).append(instr)
                is_needed = parent is None or (
                    instr.target is not parent.merge and instr.op is not structure.FALLTHROUGH
                )
            else:
                is_needed = not instr.op.properties & CAN_ELIMINATE or bool(instr.flags & VOLATILE)
            if is_needed or self.only_phis:
                self.pending.append(instr)

    def sweep(self, region: Region) -> None:
        kept = [instr for instr in region.instrs if instr in self.live or isinstance(instr, Jump)]
        self.progress |= len(kept) < len(region.instrs)
        region.instrs = kept
        for instr in kept:
            if isinstance(instr, Construct):
                for label in labels(instr):
                    places = [i for i, phi in enumerate(label.phis) if phi in self.live]
                    if len(places) < len(label.phis):
                        keep_phis(label, self.jumps.get(label, []), places)
                        self.progress = True
                for inner in instr.regions:
                    self.sweep(inner)

"""Removes what no effect of the shader depends on: instructions, phis, and whole constructs.

A loop that might never end stays, even when nothing uses its results.
"""

from __future__ import annotations

from nirshade.nir.ir import VOLATILE, Construct, Function, If, Instr, Jump, Label, Loop, Phi, Region, Shader, Value
from nirshade.nir.op import CAN_ELIMINATE
from nirshade.nir.walk import keep_phis, labels


def opt_dce(shader: Shader) -> bool:
    return any([_remove_dead_code(shader, function) for function in shader.functions])


def remove_dead_phis(function: Function) -> bool:
    liveness = _Liveness(function, only_phis=True)
    liveness.sweep(function.body)
    return liveness.progress


def _is_needed(instr: Instr) -> bool:
    return not instr.op.properties & CAN_ELIMINATE or bool(instr.flags & VOLATILE)


def _remove_dead_code(shader: Shader, function: Function) -> bool:
    instrs = function.body.instrs
    if not any([isinstance(instr, Construct) for instr in instrs]):  # the usual case needs only a look backwards
        used: set[Value] = set()
        kept = []
        for instr in reversed(instrs):
            if instr in used or _is_needed(instr):
                used.update(instr.srcs)
                kept.append(instr)
        function.body.instrs = kept[::-1]
        return len(kept) < len(instrs)
    liveness = _Liveness(function, only_phis=False)
    for loop in liveness.loops:
        if loop not in liveness.live:
            from nirshade.passes.loop_analysis import is_finite

            if not is_finite(shader, loop):
                liveness.mark([loop])
    liveness.sweep(function.body)
    return liveness.progress


class _Liveness:
    def __init__(self, function: Function, only_phis: bool) -> None:
        self.only_phis = only_phis
        self.live: set[Value] = set()
        self.needed: list[Value] = []
        self.parents: dict[Value, Construct] = {}
        self.phis: dict[Value, tuple[Label, int]] = {}
        self.jumps: dict[Label, list[Jump]] = {}
        self.loops: list[Loop] = []
        self.progress = False
        self.scan(function.body, None)
        self.mark(self.needed)

    def mark(self, pending: list[Value]) -> None:
        live = self.live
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
            elif isinstance(value, Construct) and not isinstance(value, If):  # the ifs that decide where it goes
                pending += [jump for label in labels(value) for jump in self.jumps.get(label, [])]

    def scan(self, region: Region, parent: Construct | None) -> None:
        for instr in region.instrs:
            if parent is not None:
                self.parents[instr] = parent
            is_needed = self.only_phis
            if isinstance(instr, Construct):
                for label in labels(instr):
                    for place, phi in enumerate(label.phis):
                        self.phis[phi] = (label, place)
                        self.parents[phi] = instr
                for inner in instr.regions:
                    self.scan(inner, instr)
                if isinstance(instr, Loop):
                    self.loops.append(instr)
            elif isinstance(instr, Jump) and instr.target is not None:
                self.jumps.setdefault(instr.target, []).append(instr)
            elif _is_needed(instr):
                is_needed = True
            if is_needed:
                self.needed.append(instr)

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

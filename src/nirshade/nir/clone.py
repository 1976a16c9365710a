"""Copies instructions, for inlining and unrolling."""

from __future__ import annotations

from nirshade.nir.builder import Builder
from nirshade.nir.ir import Call, Construct, If, Instr, Jump, Label, Loop, Phi, Switch, Value
from nirshade.nir.walk import labels


class Cloner:
    """`values` and `labels` map what the copies should refer to. Whatever they lack is shared with the original."""

    def __init__(self, b: Builder) -> None:
        self.b = b
        self.values: dict[Value, Value] = {}
        self.labels: dict[Label, Label] = {}

    def map(self, srcs: list[Value]) -> list[Value]:
        values = self.values
        return [values.get(src, src) for src in srcs]

    def copy_all(self, instrs: list[Instr]) -> None:
        for instr in instrs:
            srcs = self.map(instr.srcs)
            self.b.loc = instr.loc
            if isinstance(instr, Construct):
                self.copy_construct(instr, srcs)
            elif isinstance(instr, Jump):
                self.copy_jump(instr, srcs)
            elif isinstance(instr, Call):
                call = Call(instr.callee, srcs)
                call.flags, call.loc = instr.flags, instr.loc
                self.values[instr] = self.b.insert(call)
            else:
                copy = Instr(instr.op, instr.type, srcs, instr.indices, instr.flags, instr.loc)
                self.values[instr] = self.b.insert(copy)

    def copy_jump(self, jump: Jump, srcs: list[Value]) -> None:
        target = jump.target
        self.b.jump(jump.op, target and self.labels.get(target, target), srcs)

    def copy_construct(self, old: Construct, srcs: list[Value]) -> None:
        new: Construct
        if isinstance(old, Switch):
            new = Switch(srcs[0], [list(values) for values in old.cases], old.default)
        else:
            new = If(srcs[0]) if isinstance(old, If) else Loop()
        new.indices = old.indices
        self.b.add_construct(new)
        for old_label, new_label in zip(labels(old), labels(new), strict=True):
            self.labels[old_label] = new_label
            for phi in old_label.phis:
                copy = Phi(phi.type, None, phi.flags)
                copy.srcs = self.map(phi.srcs)
                new_label.phis.append(copy)
                self.values[phi] = copy
        for old_region, new_region in zip(old.regions, new.regions, strict=True):
            self.b.enter(new_region)
            self.copy_all(old_region.instrs)
            self.b.leave()

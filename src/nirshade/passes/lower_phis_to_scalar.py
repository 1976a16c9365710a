"""Splits each phi of a vector, matrix, array or struct into one phi for each scalar."""

from __future__ import annotations

from collections.abc import Iterator

from nirshade.nir.builder import Builder
from nirshade.nir.ir import Construct, Jump, Label, Loop, Phi, Region, Shader, Value
from nirshade.nir.types import Type
from nirshade.nir.walk import Sweep, labels


def lower_phis_to_scalar(shader: Shader) -> bool:
    return any([_ScalarPhis(Builder(shader)).run(function) for function in shader.functions])


def _leaf_types(type: Type) -> list[Type]:
    if not type.count and not type.depth:
        return [type]
    return [leaf for i in range(type.count) for leaf in _leaf_types(type.child(i))]


class _ScalarPhis(Sweep):
    def __init__(self, b: Builder) -> None:
        super().__init__(b)
        self.old_phis: dict[Label, list[Phi]] = {}

    def leaves(self, value: Value) -> list[Value]:
        if not value.type.count and not value.type.depth:
            return [value]
        return [leaf for part in self.b.parts(value) for leaf in self.leaves(part)]

    def assemble(self, type: Type, leaves: Iterator[Value]) -> Value:
        if not type.count and not type.depth:
            return next(leaves)
        return self.b.composite(type, [self.assemble(type.child(i), leaves) for i in range(type.count)])

    def rebuild(self, label: Label) -> None:
        leaves = iter(label.phis)
        for phi in self.old_phis[label]:
            self.replace(phi, self.assemble(phi.type, leaves))

    def visit_jump(self, jump: Jump) -> None:
        if jump.target is not None:
            jump.srcs = [leaf for src in jump.srcs for leaf in self.leaves(src)]
        super().visit_jump(jump)

    def visit_construct(self, construct: Construct) -> None:
        for label in labels(construct):
            self.old_phis[label], label.phis = label.phis, []
            for phi in self.old_phis[label]:
                self.update_sources(phi)
                if phi.srcs:
                    label.phis += [Phi(leaf.type, leaf, phi.flags) for leaf in self.leaves(phi.srcs[0])]
                else:
                    label.phis += [Phi(type, None, phi.flags) for type in _leaf_types(phi.type)]
        self.b.region.instrs.append(construct)
        for region in construct.regions:
            self.visit_inside(construct, region)
        self.rebuild(construct.merge)

    def visit_inside(self, construct: Construct, region: Region) -> None:
        old, region.instrs = region.instrs, []
        self.b.enter(region)
        if isinstance(construct, Loop) and region is construct.continue_list:
            self.rebuild(construct.body)
        self.rebuild(region)
        self.visit_all(old)
        self.b.leave()

"""Moves the work that comes just before a break out of its loop.

In SIMD code the lanes leave on different trips, and `if (hit) { shade(); break; }` would run once for each of those
trips. After the loop it runs once for all. That changes which invocations run it together, so this is not for shaders
with subgroup operations or derivatives, nor for those that might release a lock there.
"""

from __future__ import annotations

from nirshade.hints import Final
from nirshade.nir import intrinsics, structure, types
from nirshade.nir.builder import Builder
from nirshade.nir.ir import Construct, If, Instr, Jump, Label, Loop, Phi, Region, Shader, Value
from nirshade.nir.types import PointerType
from nirshade.nir.walk import Sweep, instructions, labels, with_phis

_WORTHWHILE: Final = 8  # instructions, beyond two for each value that has to be carried out


def opt_sink_loop_exits(shader: Shader) -> bool:
    return any([_SinkExits(Builder(shader)).run(function) for function in shader.functions])


def _weight(instr: Instr) -> int:
    if instr.op.kind == "alu":
        return (instr.type.components or 1) * (4 if instr.op.spirv.startswith("GLSL.") else 1)
    return 0 if isinstance(instr, Jump) or instr.op.kind == "deref" else 8


def _branches(region: Region) -> list[Region]:
    """The sides of its ifs, and of theirs where those go on with the loop."""
    found = []
    for node in region.instrs:
        if isinstance(node, If):
            for inner in node.regions:
                found += _branches(inner) if inner.jump.target is node.merge else [inner]
    return found


class _SinkExits(Sweep):
    def visit_construct(self, construct: Construct) -> None:
        super().visit_construct(construct)
        if isinstance(construct, Loop):
            for region in _branches(construct.body):
                if region.jump.op is structure.BREAK:
                    self.consider(construct, region)

    def consider(self, loop: Loop, region: Region) -> None:
        contents = with_phis(region)
        own: set[Label | None] = {label for node in contents if isinstance(node, Construct) for label in labels(node)}
        for instr in contents:
            if instr.op is intrinsics.BARRIER or (
                isinstance(instr, Jump) and instr is not region.jump and instr.target not in own
            ):
                return
        earlier: set[Value] = {*with_phis(loop.body), *loop.body.phis}
        earlier.difference_update(contents)
        carried: list[Value] = list(dict.fromkeys([src for instr in contents for src in instr.srcs if src in earlier]))
        cost = sum([2 * (value.type.components or _WORTHWHILE) for value in carried])
        if sum(map(_weight, contents)) > _WORTHWHILE + cost and not any(
            isinstance(v.type, PointerType) for v in carried
        ):
            self.sink(loop, region, carried)

    def sink(self, loop: Loop, region: Region, carried: list[Value]) -> None:
        """The loop gets a new merge, and the old one becomes that of an if that runs the region for its lanes."""
        b, old, flag = self.b, loop.merge, Phi(types.BOOL)
        results = [Phi(phi.type, None, phi.flags) for phi in old.phis]
        copies = {value: Phi(value.type) for value in carried}
        loop.merge = Label()
        loop.merge.phis = [*results, flag, *copies.values()]
        for jump in instructions(loop.body):
            if isinstance(jump, Jump) and jump.target is old and jump is not region.jump:
                jump.target = loop.merge
                jump.srcs += [b.shader.constant(types.BOOL, 0), *[b.shader.undef(value.type) for value in carried]]
        for instr in with_phis(region):
            instr.srcs = [copies.get(src, src) for src in instr.srcs]
        node = If(flag)
        node.merge, node.loc = old, loop.loc
        node.regions[0].instrs = region.instrs
        node.regions[1].instrs = [Jump(structure.BREAK, old, list(results))]
        unused: list[Value] = [b.shader.undef(phi.type) for phi in results]
        region.instrs = [Jump(structure.BREAK, loop.merge, [*unused, b.shader.constant(types.BOOL, 1), *carried])]
        b.region.instrs.insert(b.region.instrs.index(loop) + 1, node)
        self.progress = True

"""Finds each value's shape, and the constructs in which the lanes can part ways."""

from __future__ import annotations

from nirshade.cpu import ops
from nirshade.cpu.shapes import AFFINE, ANY_UNIFORM, ANY_VARYING, UNIFORM, Shape, Transfer, constant_shape
from nirshade.nir import structure
from nirshade.nir.ir import Constant, Construct, Function, Instr, Jump, Label, Loop, Phi, Region, Value
from nirshade.nir.op import AluOp
from nirshade.nir.walk import labels


class Divergence:
    """A construct is `masked` if lanes can take different ways through it. All others use real branches.

    A uniform value is the same in the active lanes. So the counter of a loop that lanes leave early is still uniform,
    but a phi where lanes meet again is not: such a label is `blended`.
    """

    def __init__(self, function: Function, transfer: Transfer) -> None:
        self.transfer = transfer
        self.shapes: dict[Value, Shape] = {}
        self.masked: set[Construct] = set()
        self.owners: dict[Label, Construct] = {}
        self.jumps: dict[Label, list[Jump]] = {}
        self.crossed: dict[Jump, list[Construct]] = {}  # the constructs that it leaves on the way, innermost first
        self.by_column: set[Value] = set()  # vectors that are the same in each row of a gang that has several
        self._survey(function.body, [])
        self._changed = True
        while self._changed:
            self._changed = False
            self._visit(function.body)
        if transfer.run < transfer.lanes:
            self._find_columns(function.body)

    def shape(self, value: Value) -> Shape:
        return constant_shape(value) if isinstance(value, Constant) else self.shapes.get(value, ANY_UNIFORM)

    def is_uniform(self, value: Value) -> bool:
        return self.shape(value).kind == UNIFORM

    def is_scalar(self, value: Value) -> bool:
        """Whether lane 0's value is all that the code has to compute."""
        return self.shape(value).kind <= AFFINE

    def is_repeated(self, jump: Jump) -> bool:
        """Whether lanes can take it at different times on their way to one meeting."""
        assert jump.target is not None
        owner = self.owners[jump.target]
        leaves_own_loop = isinstance(owner, Loop) and jump.target is owner.merge
        return leaves_own_loop or any(isinstance(node, Loop) for node in self.crossed[jump])

    def is_blended(self, label: Label) -> bool:
        owner, jumps = self.owners[label], self.jumps.get(label, [])
        if owner not in self.masked or (isinstance(owner, Loop) and label is owner.body):
            return False
        is_entered = label is not owner.merge and not isinstance(owner, Loop)
        return len(jumps) + is_entered > 1 or any(self.is_repeated(jump) for jump in jumps)

    def _survey(self, region: Region, path: list[Construct]) -> None:
        for instr in region.instrs:
            if isinstance(instr, Construct):
                self.owners.update(dict.fromkeys(labels(instr), instr))
                for inner in instr.regions:
                    self._survey(inner, [instr, *path])
            elif isinstance(instr, Jump) and instr.target is not None:
                self.jumps.setdefault(instr.target, []).append(instr)
                self.crossed[instr] = path[: path.index(self.owners[instr.target])]

    def _mask(self, construct: Construct) -> None:
        self._changed |= construct not in self.masked
        self.masked.add(construct)

    def _visit(self, region: Region) -> None:
        for instr in region.instrs:
            if isinstance(instr, Construct):
                if instr.srcs and not self.is_uniform(instr.srcs[0]):
                    self._mask(instr)
                for inner in instr.regions:
                    self._join(inner)
                    self._visit(inner)
                if isinstance(instr, Loop):
                    self._join(instr.body)
                self._join(instr.merge)
            elif isinstance(instr, Jump):
                if instr.target is not None and not self.masked.isdisjoint(self.crossed[instr]):
                    self._mask(self.owners[instr.target])
            else:
                self.shapes[instr] = self._derive(instr)

    def _join(self, label: Label) -> None:
        is_blended = bool(label.phis) and self.is_blended(label)
        for i, phi in enumerate(label.phis):
            shape = (
                ANY_VARYING if is_blended else self._joined(phi, [jump.srcs[i] for jump in self.jumps.get(label, [])])
            )
            self._changed |= self.shapes.get(phi, shape) != shape
            self.shapes[phi] = shape

    def _joined(self, phi: Phi, sources: list[Value]) -> Shape:
        """Starts from the best case, by passing over what a back edge will bring, and only ever gets worse."""
        shape = self.shapes.get(phi)
        for source in phi.srcs + sources:
            if source in self.shapes or not isinstance(source, Instr):
                incoming = self.shape(source)
                shape = incoming if shape is None else self.transfer.join(shape, incoming)
        return shape or ANY_UNIFORM

    def _is_by_column(self, value: Value) -> bool:
        shape, run = self.shape(value), self.transfer.run
        return shape.offsets[run:] == shape.offsets[:-run] if shape.kind <= AFFINE else value in self.by_column

    def _find_columns(self, region: Region) -> None:
        for instr in region.instrs:
            if isinstance(instr, Construct):
                for inner in instr.regions:
                    self._find_columns(inner)
                for i, phi in enumerate(instr.merge.phis if instr not in self.masked else []):
                    if all([self._is_by_column(jump.srcs[i]) for jump in self.jumps.get(instr.merge, [])]):
                        self.by_column.add(phi)
            elif instr.op.kind == "alu" or instr.op in ops.CONSTANT_LOADS:
                self.by_column.update([instr] if all([self._is_by_column(src) for src in instr.srcs]) else [])

    def _derive(self, instr: Instr) -> Shape:
        op, srcs = instr.op, [self.shape(src) for src in instr.srcs]
        if isinstance(op, AluOp) or op is structure.BITCAST:
            return self.transfer.alu(instr, srcs)
        if op is ops.LANE:
            return Shape(AFFINE, tuple(range(self.transfer.lanes)), 32, 0)
        if op in (ops.BALLOT, ops.ANY_LANE) or (op is ops.READ_LANE and min(srcs[0].kind, srcs[1].kind) == UNIFORM):
            return ANY_UNIFORM
        is_uniform = op is not ops.ATOMIC and op is not ops.SET_INACTIVE and all(src.kind == UNIFORM for src in srcs)
        return ANY_UNIFORM if is_uniform else ANY_VARYING

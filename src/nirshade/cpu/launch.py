"""How a dispatch's invocations are dealt out to gangs."""

from __future__ import annotations

import math

from nirshade import limits
from nirshade.cpu.transcendentals import APPROXIMATIONS
from nirshade.errors import CompileError
from nirshade.nir import intrinsics, modes
from nirshade.nir.evaluate import default_value
from nirshade.nir.ir import Instr, Shader
from nirshade.nir.layout import round_up
from nirshade.nir.walk import call_order, instructions, used_variables

_SMALL = 200


def is_subgroup_op(instr: Instr) -> bool:
    op = instr.op
    if op.kind == "foreign":
        return op.name.startswith("OpSubgroup")
    return op is not intrinsics.BARRIER and bool(op.indices) and intrinsics.EXECUTION_SCOPE in (op.indices or ())


def _weight(instr: Instr) -> int:
    """Roughly the instructions that it becomes."""
    if instr.op.kind == "tex" or instr.op.name.startswith("image_deref"):
        return _SMALL // 2
    return (instr.type.components or 1) * (20 if instr.op.name in APPROXIMATIONS else 1)


class Launch:
    """What a compute shader can tell about the invocations around it, which limits how they may be grouped."""

    def __init__(self, shader: Shader) -> None:
        entry = shader.entry_points[0]
        self.size = [default_value(shader, extent).bits for extent in entry.workgroup_size]
        self.invocations = math.prod(self.size)
        if not 0 < self.invocations <= limits.WORKGROUP_INVOCATIONS:
            raise CompileError(
                f"a workgroup must have 1 to {limits.WORKGROUP_INVOCATIONS} invocations, not {self.size}"
            )
        variables = used_variables([entry.function])
        instrs = [instr for function in call_order([entry.function]) for instr in instructions(function.body)]
        self.is_small = sum(map(_weight, instrs)) <= _SMALL
        self.sees_subgroups = any(map(is_subgroup_op, instrs)) or any(
            "Subgroup" in variable.qualifiers.text("builtin") for variable in variables
        )
        self.sees_workgroup = (
            self.sees_subgroups
            or any(instr.op is intrinsics.BARRIER for instr in instrs)
            or any(variable.mode is modes.MEM_SHARED for variable in variables)
        )

    def choose(self, groups_x: int, best_lanes: int, subgroup_size: int) -> tuple[int, bool]:
        """The number of lanes, and whether to go by rows.

        Along a row of the whole grid y and z are uniform, accesses are contiguous, and even tiny workgroups fill every
        lane. So rows win unless the shader could tell, or the grid is so narrow that they leave more lanes empty.
        """
        if self.sees_subgroups:
            return subgroup_size, False
        best_lanes *= 2 if self.is_small else 1  # it has registers to spare, and compiles quickly even so
        lanes = min(best_lanes, max(4, 1 << (self.invocations - 1).bit_length()))
        row = groups_x * self.size[0]
        filled_by_rows = row / round_up(row, best_lanes)
        if self.sees_workgroup or filled_by_rows < 0.75 * self.invocations / round_up(self.invocations, best_lanes):
            return lanes, False
        return best_lanes, True

    def gangs(self, lanes: int, by_rows: bool) -> int:
        """In one work item."""
        return 1 if by_rows else -(-self.invocations // lanes)

    def items(self, groups: tuple[int, ...], lanes: int, by_rows: bool) -> tuple[int, int, int]:
        x, y, z = groups
        return (-(-x * self.size[0] // lanes), y * self.size[1], z * self.size[2]) if by_rows else (x, y, z)

"""How a dispatch's invocations are dealt out to gangs."""

from __future__ import annotations

import math

from nirshade import limits
from nirshade.cpu.lower_large_arrays import scalar_count
from nirshade.cpu.transcendentals import APPROXIMATIONS
from nirshade.errors import CompileError
from nirshade.nir import intrinsics, modes, structure, texture, types
from nirshade.nir.access import COHERENT
from nirshade.nir.evaluate import default_value
from nirshade.nir.ir import (
    VOLATILE,
    Constant,
    Instr,
    Loop,
    Shader,
    Value,
    Variable,
    deref_index,
    deref_path,
    deref_root,
)
from nirshade.nir.layout import round_up
from nirshade.nir.qualifiers import NO_QUALIFIERS
from nirshade.nir.types import StructType
from nirshade.nir.walk import instructions, used_variables

_BUSY = 400
_SPILLS = 7
_DEPTH = 5
_CACHE_WAYS = 8
_LANES_FOR_RECORDS = 16


def is_subgroup_op(instr: Instr) -> bool:
    op = instr.op
    if op.kind == "foreign":
        return op.name.startswith("OpSubgroup")
    return op is not intrinsics.BARRIER and intrinsics.EXECUTION_SCOPE in (op.indices or ())


def sees_subgroups(shader: Shader) -> bool:
    """The shader must have been inlined."""
    function = shader.entry_points[0].function
    builtins = [variable.qualifiers.text("builtin") for variable in used_variables([function])]
    return any(map(is_subgroup_op, instructions(function.body))) or any("Subgroup" in name for name in builtins)


def _weight(instr: Instr) -> int:
    """Roughly the instructions that it becomes."""
    return (instr.type.components or 1) * (20 if instr.op.name in APPROXIMATIONS else 1)


def _registers(instr: Instr) -> int:
    """Roughly the scalars that it loads for each lane, beyond the first."""
    if instr.op.kind == "tex" and instr.op is not texture.TXS:
        return _SPILLS
    if instr.op is not intrinsics.LOAD_DEREF or instr.srcs[0].mode not in (modes.MEM_SSBO, modes.MEM_GLOBAL):
        return 0
    return scalar_count(instr.type) - 1


def _follows_x(value: Value, depth: int = 0) -> bool:
    """Whether it is an invocation's x, give or take something."""
    if not isinstance(value, Instr) or depth > _DEPTH:
        return False
    if value.op is intrinsics.LOAD_DEREF:
        root, path = deref_path(value.srcs[0])
        is_id = isinstance(root, Variable) and "InvocationI" in root.qualifiers.text("builtin")
        return is_id and all(deref_index(deref) == 0 for deref in path)
    is_sum = value.op.name in ("iadd", "bitcast", "swizzle") or (value.op.name == "extract" and value.indices == (0,))
    return is_sum and any(_follows_x(src, depth + 1) for src in value.srcs)


def _own_scalars(instr: Instr) -> int:
    """How many it loads from the invocation's own element in an array of vectors or structs."""
    path = deref_path(instr.srcs[0])[1] if instr.op is intrinsics.LOAD_DEREF else []
    elements = [deref for deref in path if deref.op is structure.DEREF_ARRAY and _follows_x(deref.srcs[1])]
    return scalar_count(instr.type) if any(scalar_count(deref.pointee) > 1 for deref in elements) else 0


def _is_row_start(index: Value, depth: int = 0) -> bool:
    """Whether it has a term that is x times what may be a large power of two."""
    if not isinstance(index, Instr) or depth > _DEPTH:
        return False
    if index.op.name == "imul":
        is_round = all(src.bits % 128 == 0 for src in index.srcs if isinstance(src, Constant))
        return is_round and any(map(_follows_x, index.srcs))
    return index.op.name in ("iadd", "bitcast") and any(_is_row_start(src, depth + 1) for src in index.srcs)


def _may_wait(instr: Instr) -> bool:
    """Whether, in a loop, it could be watching for what another invocation does."""
    is_atomic = instr.op in intrinsics.ATOMICS
    if not is_atomic and instr.op is not intrinsics.LOAD_DEREF and instr.op is not intrinsics.IMAGE_LOAD:
        return False
    root = deref_root(instr.srcs[0])
    own = root.qualifiers if isinstance(root, Variable) else NO_QUALIFIERS
    if is_atomic or instr.flags & (COHERENT | VOLATILE):
        return "instrument" not in own  # nothing waits for the logs of debug/
    block = types.without_arrays(root.pointee)
    declared = [
        own,
        *[member.qualifiers for member in (block.members if isinstance(block, StructType) else [])],
    ]
    return any("coherent" in qualifiers or "volatile" in qualifiers for qualifiers in declared)


class Launch:
    """What a compute shader can tell about the invocations around it, which limits how they may be grouped."""

    def __init__(self, shader: Shader) -> None:
        """The shader must have been inlined."""
        entry = shader.entry_points[0]
        self.size = [default_value(shader, extent).bits for extent in entry.workgroup_size]
        self.invocations = math.prod(self.size)
        if not 0 < self.invocations <= limits.WORKGROUP_INVOCATIONS:
            raise CompileError(
                f"a workgroup must have 1 to {limits.WORKGROUP_INVOCATIONS} invocations, not {self.size}"
            )
        # How many invocations on the second row of a quad starts, or 0 if there are no derivatives.
        groupings = {"DerivativeGroupQuadsKHR": self.size[0], "DerivativeGroupLinearKHR": 2}
        self.quad_height = max([groupings.get(name, 0) for name, _ in entry.modes], default=0)
        variables = used_variables([entry.function])
        instrs = instructions(entry.function.body)
        loops = [loop for loop in instrs if isinstance(loop, Loop)]
        # A wider gang hides latency, and shares out what is uniform. But it has to compile, and records make it spill.
        is_busy = (
            bool(loops) or any(instr.op is intrinsics.BARRIER for instr in instrs) or sum(map(_weight, instrs)) > _BUSY
        )
        self.likes_width = is_busy and sum(map(_registers, instrs)) <= _SPILLS
        self.moves_records = not is_busy and sum(map(_own_scalars, instrs)) > _SPILLS
        repeated = [instr for loop in loops for region in loop.regions for instr in instructions(region)]
        self.may_wait = any(map(_may_wait, repeated))
        self.walks_rows = any(instr.op is structure.DEREF_ARRAY and _is_row_start(instr.srcs[1]) for instr in repeated)
        self.sees_subgroups = sees_subgroups(shader)
        self.sees_workgroup = (
            self.sees_subgroups
            or self.may_wait  # for a lock that another workgroup holds, which must then not be in the same gang
            or any(instr.op is intrinsics.BARRIER for instr in instrs)
            or any(variable.mode is modes.MEM_SHARED for variable in variables)
        )

    def choose(self, groups_x: int, best_lanes: int, subgroup_size: int) -> tuple[int, bool]:
        """The number of lanes, and whether to go by rows.

        Along a row of the whole grid y and z are uniform, accesses are contiguous, and even tiny workgroups fill every
        lane. So rows win unless the shader could tell, or the grid is so narrow that they leave more lanes empty.
        """
        if self.sees_subgroups or self.quad_height:
            return subgroup_size, False
        best_lanes *= 2 if self.likes_width else 1
        if self.moves_records:  # their members are parallel enough, and each lane adds code that transposes them
            best_lanes = min(best_lanes, _LANES_FOR_RECORDS)
        if self.walks_rows:  # if each lane has its own row, their cache lines may all compete for one set
            best_lanes = min(best_lanes, _CACHE_WAYS)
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

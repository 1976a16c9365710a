"""Routes a value through phis wherever it is used outside the region that defines it.

SPIR-V lets a value be used wherever its definition dominates, so the reader ends with this.
"""

from __future__ import annotations

from nirshade.nir import modes, types
from nirshade.nir.builder import Builder
from nirshade.nir.intrinsics import LOAD_DEREF, STORE_DEREF
from nirshade.nir.ir import MEDIUMP, Construct, Function, Instr, Region, Shader, SpecConstant, Value, Variable
from nirshade.nir.qualifiers import Qualifiers
from nirshade.passes.lower_vars_to_ssa import promote
from nirshade.passes.opt_dce import remove_dead_phis


def repair_ssa(shader: Shader, function: Function, temporaries: list[Variable]) -> None:
    """The function must have no phis yet. `temporaries` stand for the ones it wants, and become phis as well."""
    repair = _Repair()
    repair.find_escapes(function.body)
    if repair.variables:
        repair.add_stores(function.body)
    temporaries = [*temporaries, *repair.variables.values()]
    function.locals += temporaries
    promote(Builder(shader), function, set(temporaries))
    # They were never in the shader, and NVIDIA's compiler has crashed on a web of them.
    remove_dead_phis(function)


def temporary(type: types.Type, flags: int) -> Variable:
    return Variable("", modes.FUNCTION_TEMP, type, Qualifiers({"mediump": None} if flags & MEDIUMP else {}))


class _Repair:
    def __init__(self) -> None:
        self.visible: set[Value] = set()
        self.variables: dict[Value, Variable] = {}

    def find_escapes(self, region: Region) -> None:
        old, region.instrs = region.instrs, []
        for instr in old:
            self.add(instr, region)
            if isinstance(instr, Construct):
                for inner in instr.regions:
                    self.find_escapes(inner)
        self.visible.difference_update(region.instrs)

    def add(self, instr: Instr, region: Region) -> Instr:
        for i, src in enumerate(instr.srcs):
            if isinstance(src, Instr) and src not in self.visible and not isinstance(src, SpecConstant):
                if src.op.kind in ("deref", "cast"):  # few modules may have a phi of pointers, so derive it again
                    copy = Instr(src.op, src.type, list(src.srcs), src.indices, src.flags, instr.loc)
                else:
                    if src not in self.variables:
                        self.variables[src] = temporary(src.type, src.flags)
                    copy = Instr(LOAD_DEREF, src.type, [self.variables[src]])
                instr.srcs[i] = self.add(copy, region)
        region.instrs.append(instr)
        self.visible.add(instr)
        return instr

    def add_stores(self, region: Region) -> None:
        old, region.instrs = region.instrs, []
        for instr in old:
            region.instrs.append(instr)
            if instr in self.variables:
                region.instrs.append(Instr(STORE_DEREF, types.VOID, [self.variables[instr], instr]))
            elif isinstance(instr, Construct):
                for inner in instr.regions:
                    self.add_stores(inner)

"""The order in which the optimising passes run."""

from __future__ import annotations

from collections.abc import Callable
from typing import Final, TypeAlias

from nirshade.nir.ir import Shader
from nirshade.passes.inline_functions import inline_functions
from nirshade.passes.lower_global_vars_to_local import lower_global_vars_to_local
from nirshade.passes.lower_vars_to_ssa import lower_vars_to_ssa
from nirshade.passes.opt_dce import opt_dce
from nirshade.passes.opt_dead_cf import opt_dead_cf
from nirshade.passes.opt_peephole_select import opt_peephole_select
from nirshade.passes.opt_remove_phis import opt_remove_phis
from nirshade.passes.remove_dead_variables import remove_dead_variables
from nirshade.passes.simplify import simplify
from nirshade.passes.split_vars import split_vars

Pass: TypeAlias = Callable[[Shader], bool]
Observer: TypeAlias = Callable[[str, Shader], None]

# Checks to run after every pass that makes progress, in any pipeline. The tests put the validator here.
ALWAYS_AFTER_PASS: Final[list[Callable[[Shader], None]]] = []


class Pipeline:
    """Runs passes on a shader, and shows it to the observer after each one that changed it."""

    def __init__(self, shader: Shader, observer: Observer | None = None) -> None:
        self.shader = shader
        self.observer = observer

    def run(self, *passes: Pass) -> bool:
        progress = False
        for one in passes:
            if one(self.shader):
                progress = True
                for check in ALWAYS_AFTER_PASS:
                    check(self.shader)
                if self.observer is not None:
                    self.observer(one.__name__, self.shader)
        return progress

    def optimize(self) -> None:
        if len(self.shader.functions) > 1:  # a callee is cheaper to clean up once than in each copy
            self.run(split_vars, lower_vars_to_ssa, opt_dce, inline_functions)
        self.run(lower_global_vars_to_local)
        self.clean_up()

    def clean_up(self) -> None:
        """Repeats while the control flow or the variables change, since only that gives `simplify` more to do."""
        self.run(split_vars, lower_vars_to_ssa)
        while True:
            self.run(opt_remove_phis, simplify, opt_dce)
            changed = self.run(opt_remove_phis, opt_dead_cf, opt_peephole_select)
            if not self.run(remove_dead_variables, split_vars, lower_vars_to_ssa) and not changed:
                return

"""The order in which the optimising passes run.

Most shaders are small and plain, so a pass runs, and is imported, only if a look at the shader finds it work to do.
"""

from __future__ import annotations

from collections.abc import Callable

from nirshade.hints import Final, TypeAlias
from nirshade.nir import intrinsics
from nirshade.nir.ir import Construct, Loop, Shader, Value, deref_root
from nirshade.nir.walk import instructions

Pass: TypeAlias = Callable[[Shader], bool]
Observer: TypeAlias = Callable[[str, Shader], None]

# Checks to run after every pass that makes progress, in any pipeline. The tests put the validator here.
ALWAYS_AFTER_PASS: Final[list[Callable[[Shader], None]]] = []

_MODULES: Final = {"inline_single_calls": "inline_functions", "opt_loop_unroll_for_size": "opt_loop_unroll"}
_MAX_ROUNDS: Final = 8  # of the passes on memory and loops, each of which can give the others more to do
_found: Final[dict[str, Pass]] = {}


def find_pass(name: str) -> Pass:
    if name not in _found:
        _found[name] = getattr(__import__(f"nirshade.passes.{_MODULES.get(name, name)}", fromlist=[name]), name)
    return _found[name]


class _Survey:
    """What a shader has for the rarer passes to work on."""

    def __init__(self, shader: Shader) -> None:
        self.has_loops = self.reads_memory = self.stores_twice = False
        stored: set[Value] = set()
        for function in shader.functions:
            for instr in instructions(function.body):
                if instr.op is intrinsics.LOAD_DEREF:
                    self.reads_memory |= not instr.srcs[0].mode.read_only
                elif instr.op is intrinsics.STORE_DEREF:
                    root = deref_root(instr.srcs[0])
                    self.stores_twice |= root in stored
                    stored.add(root)
                elif isinstance(instr, Loop):
                    self.has_loops = True


class Pipeline:
    """Runs passes on a shader, and shows it to the observer after each one that changed it."""

    def __init__(self, shader: Shader, observer: Observer | None = None) -> None:
        self.shader = shader
        self.observer = observer

    def run(self, *passes: Pass | str) -> bool:
        progress = False
        for named in passes:
            one = find_pass(named) if isinstance(named, str) else named
            if one(self.shader):
                progress = True
                for check in ALWAYS_AFTER_PASS:
                    check(self.shader)
                if self.observer is not None:
                    self.observer(one.__name__, self.shader)
        return progress

    def has_constructs(self) -> bool:
        return any([isinstance(instr, Construct) for one in self.shader.functions for instr in one.body.instrs])

    def has_calls(self) -> bool:
        return len(self.shader.functions) > 1

    def optimize(self) -> None:
        if self.has_calls():  # a callee's variables become values first, so that they get no phis in a caller's loop
            self.run("split_vars", "lower_vars_to_ssa", "inline_single_calls")
        if self.has_calls():
            self.run("opt_pass_by_value")
            self.clean_up()
            if self.run("opt_inline_functions") | self.run("lower_global_vars_to_local"):
                self.clean_up()
        else:
            self.run("lower_global_vars_to_local")
            self.clean_up()
        for _ in range(_MAX_ROUNDS):
            survey = _Survey(self.shader)
            progress = survey.reads_memory and self.run("opt_copy_prop_vars", "opt_constant_arrays")
            progress |= survey.stores_twice and self.run("opt_dead_write_vars")
            if progress:
                self.clean_up()
            if survey.has_loops and self.run("opt_loop_unroll_for_size"):
                self.clean_up()
            elif not progress or not any([function.locals for function in self.shader.functions]):
                break
        if survey.has_loops:
            self.run("opt_licm")
        if self.has_constructs():
            self.run("opt_gcm")
        if self.run("opt_vectorize"):
            self.run("opt_dce")

    def clean_up(self) -> None:
        """Repeats while the control flow or the variables change, since only that gives `simplify` more to do."""
        self.run("split_vars", "lower_vars_to_ssa")
        while True:
            changed = self.has_constructs() and self.run("opt_remove_phis", "opt_dead_cf")
            changed |= self.run("simplify", "opt_dce")
            if self.has_constructs():
                changed = changed and self.run("opt_remove_phis", "opt_dead_cf")
                changed |= self.run("opt_merge_exits", "opt_peephole_select")
            else:
                changed = False
            if not self.run("remove_dead_variables", "split_vars", "lower_vars_to_ssa") and not changed:
                return

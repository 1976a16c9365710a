"""Runs a list of passes, checks what each leaves, and shows what each changed."""

from __future__ import annotations

import difflib
from collections.abc import Callable, Sequence
from typing import Final, TypeAlias

from nirshade.compiling import compiling
from nirshade.errors import Error, InvalidIRError, UsageError
from nirshade.nir.ir import Instr, Shader
from nirshade.nir.printer import Listing, print_shader
from nirshade.nir.validate import validate
from nirshade.passes.pipeline import Pipeline
from nirshade.rewriting.callbacks import check_name
from nirshade.spirv.requirements import declare_requirements

Pass: TypeAlias = "str | Callable[[Shader], object]"

BUILT_IN: Final = tuple(
    """optimize simplify opt_constant_folding opt_copy_prop opt_algebraic opt_cse opt_dce opt_dead_cf opt_remove_phis
    opt_merge_exits opt_peephole_select opt_copy_prop_vars opt_dead_write_vars opt_constant_arrays opt_licm opt_gcm
    opt_loop_unroll_for_size opt_loop_unroll opt_vectorize opt_shrink inline_single_calls opt_inline_functions
    inline_functions opt_pass_by_value split_vars lower_vars_to_ssa lower_global_vars_to_local remove_dead_variables
    lower_returns lower_variable_initializers lower_multilevel_breaks""".split()
)
_CONTEXT: Final = 4  # lines on each side of a broken instruction


class PassError(Error):
    """A pass left NIR that breaks a rule. The message shows the place, and `listing` has the whole module's text."""

    def __init__(self, message: str, listing: str = "") -> None:
        super().__init__(message)
        self.listing = listing


def to_text(module: Shader, debug: bool = False) -> str:
    """NIR text, with the source lines if `debug`."""
    with compiling:
        return print_shader(module, debug)


def run(module: Shader, passes: Sequence[Pass], after: Callable[[str, Shader], None] | None = None) -> None:
    """Changes the module in place. `after` gets the name of each pass that may have changed it, and the module."""
    for one in passes:
        if isinstance(one, str):
            check_name(one, BUILT_IN, "pass")
        elif not callable(one):
            raise UsageError(f"a pass is a name or a function of a module, not {one!r}")
    with compiling:
        for one in passes:
            if one == "optimize":
                Pipeline(module, after).optimize()
            elif isinstance(one, str):
                Pipeline(module, after).run(one)
            else:
                name = getattr(one, "__name__", type(one).__name__)
                _run_checked(module, one, name)
                if after is not None:
                    after(name, module)


def _run_checked(module: Shader, users_pass: Callable[[Shader], object], name: str) -> None:
    before = _requirements(module)
    try:
        users_pass(module)
        validate(module)
    except InvalidIRError as error:
        raise _explained(module, name, error) from None
    # Only what the pass has brought in, since SPIR-V that came from outside knows its own needs best.
    for declared, old, new in zip((module.capabilities, module.extensions), before, _requirements(module), strict=True):
        declared += [need for need in new if need not in old and need not in declared]


def _requirements(module: Shader) -> tuple[list[str], list[str]]:
    declared = module.capabilities, module.extensions
    declare_requirements(module)
    found = module.capabilities, module.extensions
    module.capabilities, module.extensions = declared
    return found


def _explained(module: Shader, name: str, error: InvalidIRError) -> PassError:
    culprit, listing = error.culprit, Listing()
    loc = culprit.loc if isinstance(culprit, Instr) else None
    message = f"{f'{loc.file}:{loc.line}: ' if loc else ''}in the pass {name}: {error}"
    try:
        text = print_shader(module, False, listing)
    except (LookupError, ValueError):  # too broken to print
        return PassError(message)
    if culprit not in listing.places:
        return PassError(message, text)
    lines, place = text.split("\n"), listing.places[culprit]
    shown = range(max(0, place - _CONTEXT), min(len(lines) - 1, place + _CONTEXT + 1))
    return PassError("\n".join([message, *[f"{'>' if i == place else ' '} {lines[i]}" for i in shown]]), text)


def changes(module: Shader, passes: Sequence[Pass]) -> list[tuple[str, str]]:
    """Runs the passes, and returns the name and a unified diff for each one that changed the module.

    A value keeps its number from pass to pass, so that only real changes show.
    """
    listing = Listing()
    found: list[tuple[str, str]] = []

    def lines() -> list[str]:
        with compiling:
            return print_shader(module, False, listing).split("\n")

    def record(name: str, _: Shader) -> None:
        old, latest[:] = list(latest), lines()
        diff = "\n".join(difflib.unified_diff(old, latest, f"before {name}", f"after {name}", lineterm=""))
        if diff:
            found.append((name, diff + "\n"))

    latest = lines()
    run(module, passes, record)
    return found

"""Cuts a module down to one of its entry points."""

from __future__ import annotations

from nirshade.nir.ir import EntryPoint, Shader, Value
from nirshade.nir.walk import call_order, used_variables


def select_entry_point(shader: Shader, entry: EntryPoint) -> bool:
    """Drops the functions and variables that only the others have. A resource that none of them has stays."""
    others = [other for other in shader.entry_points if other is not entry]
    if not others:
        return False
    theirs: set[Value] = set(used_variables([other.function for other in others]))
    theirs.update([variable for other in others for variable in other.interface])
    reached = set(call_order([entry.function]))
    shader.entry_points = [entry]
    shader.functions = [function for function in shader.functions if function in reached]
    shader.remove_variables(theirs - used_variables([entry.function]) - set(entry.interface))
    return True

"""Gives each resource its descriptor set and binding."""

from __future__ import annotations

import itertools

from nirshade.glsl import ir
from nirshade.glsl.linker.locations import first_free
from nirshade.glsl.log import Log, note
from nirshade.glsl.typenames import ATOMIC_UINT, binding_count, element_count, is_block, is_storage_image
from nirshade.nir import types
from nirshade.nir.types import ImageType


def is_loose(unit: ir.Unit, variable: ir.Variable) -> bool:
    """Whether Vulkan needs it gathered in a block, which is made of all those with the same binding."""
    if variable.mode not in ir.RESOURCE_MODES or is_block(variable.type):
        return False
    is_data = not variable.type.is_opaque or types.without_arrays(variable.type) is ATOMIC_UINT
    return variable.mode == "shader_storage" or (is_data and not unit.is_opengl)


def _kind(variable: ir.Variable) -> str:
    element = types.without_arrays(variable.type)
    if variable.mode == "shader_storage" or element is ATOMIC_UINT:
        return "ssbo"
    if not element.is_opaque:
        return "ubo"
    if isinstance(element, ImageType) and element.kind == "sampler":
        return "combined"  # which glslc has no base for
    return "image" if is_storage_image(element) else "texture" if isinstance(element, ImageType) else "sampler"


def resources(unit: ir.Unit) -> list[ir.Variable]:
    """Those that take bindings."""
    return [
        variable
        for variable in unit.variables
        if variable.mode in ir.RESOURCE_MODES and "push_constant" not in variable.qualifiers
        if variable.type.is_opaque or is_block(variable.type) or is_loose(unit, variable)
    ]


def assign_bindings(
    unit: ir.Unit, log: Log, bases: dict[str, int], is_allowed: bool, taken: dict[int, set[int]]
) -> None:
    """`taken` has the bindings of each set that other stages use. As in glslc, a base also moves explicit ones."""
    pushes = [variable for variable in unit.variables if "push_constant" in variable.qualifiers]
    if len(pushes) > 1:
        log.error(pushes[1].loc, "a stage can have only one push_constant block", note(pushes[0].loc, "the first"))
    open_ones: list[ir.Variable] = []
    for variable in resources(unit):
        own = variable.qualifiers
        if not unit.is_opengl:
            own.setdefault("descriptor_set", 0)
        if "binding" in own and "gathered" not in own and is_loose(unit, variable) and variable.type.is_opaque:
            own["gathered"] = own.pop("binding")  # OpenGL numbers counter buffers apart from storage buffers
        if "binding" in own:
            own["binding"] = variable.number("binding") + bases.get(_kind(variable), 0)
            take(unit, variable, taken)
        else:
            open_ones.append(variable)
    shared: dict[object, int] = {}
    latest: dict[tuple[int, int], int] = {}  # by set and base, so that no search starts over
    for variable in open_ones:
        if not is_allowed:
            log.error(variable.loc, f"'{variable.label}' needs a binding, as in layout(binding = 0)")
        is_gathered = is_loose(unit, variable) and variable.mode == "uniform"
        group = (_kind(variable), variable.qualifiers.get("gathered")) if is_gathered else variable
        if group not in shared:
            number, base = variable.number("descriptor_set"), bases.get(_kind(variable), 0)
            start = latest.get((number, base), base)
            shared[group] = latest[number, base] = first_free(
                taken.setdefault(number, set()), _span(unit, variable), start
            )
        variable.qualifiers["binding"] = shared[group]
    for variable in unit.variables:
        if is_loose(unit, variable) and variable.initializer is not None:
            log.warn(variable.loc, f"'{variable.name}' goes in a uniform block, which has no initial values")
            variable.initializer = None
    _check_counters(unit, log)


def take(unit: ir.Unit, variable: ir.Variable, taken: dict[int, set[int]]) -> None:
    start = variable.number("binding")
    taken.setdefault(variable.number("descriptor_set"), set()).update(range(start, start + _span(unit, variable)))


def _span(unit: ir.Unit, variable: ir.Variable) -> int:
    """In OpenGL each element of an array has a binding of its own."""
    return min(element_count(variable.type), 4096) if unit.is_opengl else binding_count(variable.type)


def _check_counters(unit: ir.Unit, log: Log) -> None:
    counters = [variable for variable in unit.variables if types.without_arrays(variable.type) is ATOMIC_UINT]
    counters.sort(key=lambda variable: (variable.number("binding"), variable.number("offset")))
    for first, second in itertools.pairwise(counters):
        end = first.number("offset") + 4 * element_count(first.type)
        if first.number("binding") == second.number("binding") and second.number("offset") < end:
            log.error(second.loc, f"'{second.name}' overlaps '{first.name}'", note(first.loc, "which is here"))

"""Checks the locations and transform feedback offsets that a stage gives, and assigns the locations that it leaves."""

from __future__ import annotations

from nirshade.glsl import ir
from nirshade.glsl.builtins.variables import limit
from nirshade.glsl.log import Log, note
from nirshade.glsl.parser.predeclared import is_per_vertex
from nirshade.glsl.parser.varyings import feedback_alignment, feedback_size
from nirshade.glsl.typenames import element_count, is_block, scalar_of
from nirshade.hints import Final
from nirshade.nir import types
from nirshade.nir.builtins import location_count, member_locations
from nirshade.nir.layout import round_up
from nirshade.nir.types import StructType, Type

_MOST_LOCATIONS: Final = 4096


def varyings(unit: ir.Unit, mode: str) -> list[ir.Variable]:
    """Those that take locations."""
    found = [v for v in unit.variables if v.mode == mode and "builtin" not in v.qualifiers]
    return [v for v in found if v.name not in ("gl_in", "gl_out")]


def vertex_type(unit: ir.Unit, variable: ir.Variable) -> Type:
    return variable.type.child(0) if is_per_vertex(unit.stage, variable) else variable.type


def pieces(unit: ir.Unit, variable: ir.Variable) -> list[tuple[int, int, Type]]:
    """The location, first component and type of a varying, or of each member of a block. Empty if it has none."""
    type = vertex_type(unit, variable)
    if isinstance(type, StructType) and is_block(type):
        if "location" not in variable.qualifiers and "location" not in type.members[0].qualifiers:
            return []
        places = zip(type.members, member_locations(type, variable.number("location")), strict=True)
        return [(location, member.qualifiers.number("location_frac"), member.type) for member, location in places]
    return [(variable.number("location"), variable.number("location_frac"), type)] * ("location" in variable.qualifiers)


def slots(location: int, component: int, type: Type) -> list[tuple[int, int]]:
    """Each location that it takes, with a mask of the components."""
    element = types.without_arrays(type)
    width = element.components * (2 if element.bit_size == 64 else 1)
    masks = [15] if not width else [15, (1 << width - 4) - 1] if width > 4 else [(1 << width) - 1 << component]
    return [(location + i, masks[i % len(masks)]) for i in range(min(location_count(type), _MOST_LOCATIONS))]


def check_locations(unit: ir.Unit, log: Log, is_linked: bool = True) -> None:
    for mode in ir.VARYING_MODES:
        may_alias = unit.stage == "vert" and mode == "shader_in" and unit.is_opengl and not unit.is_es
        may_alias |= unit.stage == "frag" and mode == "shader_out" and unit.is_opengl and not is_linked
        taken: dict[tuple[int, int], list[tuple[int, Type, ir.Variable]]] = {}
        for variable in [] if may_alias else varyings(unit, mode):
            for location, component, type in pieces(unit, variable):
                scalar = scalar_of(types.without_arrays(type))
                for slot, mask in slots(location, component, type):
                    sharers = taken.setdefault((variable.number("index"), slot), [])
                    for other_mask, other_scalar, other in sharers:
                        if mask & other_mask or (
                            scalar is not other_scalar and "float" in scalar.base + other_scalar.base
                        ):
                            message = f"'{variable.label}' and '{other.label}' cannot share location {slot}"
                            log.error(variable.loc, message, note(other.loc, f"'{other.label}' is here"))
                    sharers[:] = [*sharers[-3:], (mask, scalar, variable)]
    _check_feedback(unit, log)


def _check_feedback(unit: ir.Unit, log: Log) -> None:
    captured: list[tuple[int, int, Type, ir.Variable]] = []
    for variable in [variable for variable in unit.variables if variable.mode == "shader_out"]:
        block, buffer = types.without_arrays(variable.type), variable.number("xfb_buffer")
        if "xfb_offset" in variable.qualifiers:
            captured.append((buffer, variable.number("xfb_offset"), variable.type, variable))
        for member in block.members if isinstance(block, StructType) else []:
            if "xfb_offset" in member.qualifiers:
                captured.append((buffer, member.qualifiers.number("xfb_offset"), member.type, variable))
    most = 4 * limit("TransformFeedbackInterleavedComponents")
    ends: dict[int, int] = {}
    for buffer, offset, type, variable in sorted(captured, key=lambda capture: capture[:2]):
        stride, end = int(unit.layout.get(f"xfb_stride{buffer}") or most), offset + feedback_size(type)
        if offset < ends.get(buffer, 0):
            log.error(variable.loc, f"'{variable.label}' overlaps another output in transform feedback buffer {buffer}")
        elif end > stride or stride % feedback_alignment(type):
            log.error(variable.loc, f"'{variable.label}' does not fit a transform feedback stride of {stride}")
        ends[buffer] = end
    for key, stride_given in unit.layout.items():
        if key.startswith("xfb_stride") and stride_given not in range(0, most + 1, 4):
            log.error(unit.layout_places[key], f"xfb_stride must be a multiple of 4, and at most {most}")
    for buffer, end in ends.items():
        alignment = max([feedback_alignment(type) for at, _, type, _ in captured if at == buffer])
        unit.feedback_strides[buffer] = int(unit.layout.get(f"xfb_stride{buffer}") or round_up(end, alignment))


def first_free(taken: set[int], count: int, start: int = 0) -> int:
    """Also takes the run that it finds."""
    count = min(count, _MOST_LOCATIONS)
    while not taken.isdisjoint(range(start, start + count)):
        start += 1
    taken.update(range(start, start + count))
    return start


def taken_locations(unit: ir.Unit, mode: str) -> set[int]:
    return {slot for v in varyings(unit, mode) for piece in pieces(unit, v) for slot, _ in slots(*piece)}


def assign_locations(unit: ir.Unit, log: Log, is_allowed: bool) -> None:
    for mode in ir.VARYING_MODES:
        taken, variables, latest = taken_locations(unit, mode), varyings(unit, mode), 0
        is_color = unit.stage == "frag" and mode == "shader_out"
        for variable in [variable for variable in variables if not pieces(unit, variable)]:
            if (not is_allowed or (is_color and unit.is_es)) and not (is_color and len(variables) == 1):
                log.error(variable.loc, f"'{variable.label}' needs a location, as in layout(location = 0)")
            latest = first_free(taken, location_count(vertex_type(unit, variable)), latest)
            variable.qualifiers["location"] = latest
    loose = [v for v in unit.variables if v.mode == "uniform" and not is_block(v.type)] if unit.is_opengl else []
    start = check_uniform_locations(loose, log)
    for variable in [v for v in loose if "location" not in v.qualifiers and not v.type.is_opaque]:
        variable.qualifiers["location"] = start
        start += _uniform_locations(variable.type)


def check_uniform_locations(uniforms: list[ir.Variable], log: Log) -> int:
    """Returns the first location after all that they take."""
    owners: dict[int, ir.Variable] = {}
    for variable in [variable for variable in uniforms if "location" in variable.qualifiers]:
        for location in range(min(_uniform_locations(variable.type), _MOST_LOCATIONS)):
            other = owners.setdefault(variable.number("location") + location, variable)
            if other is not variable:
                message = f"the locations of '{variable.name}' and '{other.name}' overlap"
                log.error(variable.loc, message, note(other.loc, f"'{other.name}' is here"))
    return max(owners, default=-1) + 1


def _uniform_locations(type: Type) -> int:
    element = types.without_arrays(type)
    each = sum([_uniform_locations(m.type) for m in element.members]) if isinstance(element, StructType) else 1
    return element_count(type) * each

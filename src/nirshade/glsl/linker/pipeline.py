"""Matches each stage's outputs to the next one's inputs, and the resources that stages share."""

from __future__ import annotations

from typing import Final

from nirshade.errors import UsageError
from nirshade.glsl import ir
from nirshade.glsl.language import STAGE_NAMES
from nirshade.glsl.linker import bindings, locations, opengl
from nirshade.glsl.log import Log, note, suggestion
from nirshade.glsl.tokens import start_of
from nirshade.glsl.translation import Placement, Translation
from nirshade.glsl.typenames import is_block, type_name
from nirshade.nir import ir as nir
from nirshade.nir import types
from nirshade.nir.builtins import location_count
from nirshade.nir.types import ArrayType, StructType, Type
from nirshade.nir.walk import used_variables

_ORDER: Final = ["vert", "tesc", "tese", "geom", "frag"]
_BOUND: Final = ("binding", "descriptor_set", "gathered")
_OLD_COLORS: Final = {"gl_Color": "gl_FrontColor", "gl_SecondaryColor": "gl_FrontSecondaryColor"}


def link_pipeline(stages: list[Translation | tuple[str, nir.Shader]]) -> list[Translation | None]:
    """A stage that is not GLSL comes as its file's name and its NIR. It cannot change, so it gives None."""
    log = Log()
    units = [stage.link(log) if isinstance(stage, Translation) else _interface(*stage) for stage in stages]
    order = [_ORDER.index(unit.stage) if unit.stage in _ORDER else -1 for unit in units]
    if len(units) < 2 or -1 in order or order != sorted(set(order)):
        raise UsageError(f"link needs two or more shaders in the order {', '.join(_ORDER)}")
    for i in range(1, len(units)):
        _match_varyings(units[i - 1], units[i], log)
    if all([unit.is_opengl for unit in units]):
        opengl.check_program(units, log)
    _match_resources(units, log)
    log.check()
    placed: list[Translation | None] = []
    for stage, unit in zip(stages, units, strict=True):
        decided: list[Placement] = [
            (variable.mode, variable.label, "location", variable.number("location"))
            for variable in unit.variables
            if "location" in variable.qualifiers
        ]
        decided += [
            (v.mode, v.label, key, v.number(key))
            for v in bindings.resources(unit)
            for key in _BOUND
            if key in v.qualifiers
        ]
        placed.append(stage.placed(decided) if isinstance(stage, Translation) else None)
    return placed


def _interface(file: str, shader: nir.Shader) -> ir.Unit:
    entry, place = shader.entry_points[0], start_of(file)
    place.line = 0
    unit, used = ir.Unit(place, entry.stage.name, 0, False), used_variables([entry.function])
    for variable in shader.variables:
        mode = variable.mode.name if variable.mode.name in ir.VARYING_MODES else "uniform"
        block = types.without_arrays(variable.pointee)
        is_builtin = isinstance(block, StructType) and any(["builtin" in m.qualifiers for m in block.members])
        if ("binding" in variable.qualifiers or (mode != "uniform" and variable in entry.interface)) and not is_builtin:
            unit.variables.append(
                ir.Variable(place, variable.name, variable.pointee, mode, dict(variable.qualifiers.items))
            )
            unit.variables[-1].is_used = variable in used
    return unit


def _name(variable: ir.Variable) -> str:
    """A block goes by its own name, and not by its instance's."""
    name = types.without_arrays(variable.type).name if is_block(variable.type) else variable.name.rpartition(".")[2]
    return _OLD_COLORS.get(name, name)


def _are_alike(a: Type, b: Type) -> bool:
    if isinstance(a, ArrayType) and isinstance(b, ArrayType):
        return a.count == b.count and _are_alike(a.element, b.element)
    if isinstance(a, StructType) and isinstance(b, StructType):
        return a.count == b.count and all([_are_alike(a.child(i), b.child(i)) for i in range(a.count)])
    return a is b


def _match_varyings(producer: ir.Unit, consumer: ir.Unit, log: Log) -> None:
    outputs, stage = locations.varyings(producer, "shader_out"), STAGE_NAMES[producer.stage]
    by_name = {_name(output): output for output in outputs}
    by_place = {piece[:2]: (output, piece[2]) for output in outputs for piece in locations.pieces(producer, output)}
    by_slot = {
        slot: output
        for output in outputs
        for p in locations.pieces(producer, output)
        for slot, _ in locations.slots(*p)
    }
    taken = locations.taken_locations(producer, "shader_out") | locations.taken_locations(consumer, "shader_in")
    for variable in locations.varyings(consumer, "shader_in"):
        name, type, pieces = (
            _name(variable),
            locations.vertex_type(consumer, variable),
            locations.pieces(consumer, variable),
        )
        named, pairs = by_name.get(name), []
        if pieces and (named is None or locations.pieces(producer, named)):
            for location, component, part in pieces:
                if (location, component) in by_place:
                    pairs.append((*by_place[location, component], part))
                elif variable.is_used and (location not in by_slot or consumer.is_opengl):
                    notes = [note(named.loc, f"'{name}' has another location in the {stage} shader")] if named else []
                    notes = notes or [note(producer.loc, f"this is the {stage} shader")]
                    log.error(variable.loc, f"the {stage} shader has no output at location {location}", *notes)
        elif named is not None:
            pairs.append((named, locations.vertex_type(producer, named), type))
            given = pieces or locations.pieces(producer, named)
            count = max(location_count(type), location_count(pairs[0][1]))
            location = given[0][0] if given else locations.first_free(taken, count)
            for side in [
                one for one, unit in ((variable, consumer), (named, producer)) if not locations.pieces(unit, one)
            ]:
                side.qualifiers["location"] = location
        else:
            if variable.is_used and not name.startswith("gl_"):
                message = f"the {stage} shader has no output '{name}'{suggestion(name, by_name)}"
                log.error(variable.loc, message, note(producer.loc, f"this is the {stage} shader"))
            variable.qualifiers["location"] = locations.first_free(taken, location_count(type))
        for output, made, wanted in pairs:
            if producer.is_opengl and consumer.is_opengl:
                opengl.check_varying(producer, output, consumer, variable, log)
            # Vulkan lets an output have more components than its input.
            is_longer = bool(pieces) and made.components > wanted.components > 0 and made.scalar is wanted.scalar
            if not _are_alike(made, wanted) and not is_longer and not name.startswith("gl_"):
                problem = f"is {wanted}, but the {stage} shader's output is {made}"
                problem = problem if wanted.name != made.name else f"has other members than in the {stage} shader"
                log.error(variable.loc, f"input '{name}' {problem}", note(output.loc, f"'{_name(output)}' is here"))
    for output in [output for output in outputs if not locations.pieces(producer, output)]:
        output.qualifiers["location"] = locations.first_free(
            taken, location_count(locations.vertex_type(producer, output))
        )


def _match_resources(units: list[ir.Unit], log: Log) -> None:
    """One name is one resource, unless the sources bind it apart. Each stage has its own block of loose uniforms."""
    first: dict[str, ir.Variable] = {}
    taken: dict[int, set[int]] = {}
    everything = [
        (unit, variable) for unit in units for variable in unit.variables if variable.mode in ir.RESOURCE_MODES
    ]
    everything.sort(key=lambda pair: "binding" not in pair[1].qualifiers)
    twins: list[tuple[ir.Variable, ir.Variable]] = []
    for unit, variable in everything:
        other = first.setdefault(_name(variable), variable)
        if "binding" in variable.qualifiers:
            taken.setdefault(variable.number("descriptor_set"), set()).add(variable.number("binding"))
        elif other is not variable and "push_constant" not in variable.qualifiers:
            if not _are_alike(other.type, variable.type):
                message = f"'{_name(variable)}' is {type_name(variable.type)}, which is not what another stage declares"
                log.error(variable.loc, message, note(other.loc, f"there it is {type_name(other.type)}"))
            elif not bindings.is_loose(unit, variable) and variable in bindings.resources(unit):
                twins.append((variable, other))
    for unit in [unit for unit in units if unit.version]:
        for variable, other in twins:
            variable.qualifiers |= {key: other.qualifiers[key] for key in _BOUND if key in other.qualifiers}
        bindings.assign_bindings(unit, log, {}, True, taken)

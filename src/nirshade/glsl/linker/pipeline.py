"""Matches each stage's outputs to the next one's inputs, and the resources that stages share."""

from __future__ import annotations

from nirshade.errors import UsageError
from nirshade.glsl import ir
from nirshade.glsl.language import STAGE_NAMES
from nirshade.glsl.linker import bindings, opengl
from nirshade.glsl.linker.locations import (
    check_locations,
    first_free,
    pieces,
    slots,
    taken_locations,
    varyings,
    vertex_type,
)
from nirshade.glsl.log import Log, note, suggestion
from nirshade.glsl.tokens import start_of
from nirshade.glsl.translation import Placement, Translation
from nirshade.glsl.typenames import is_block, type_name
from nirshade.hints import Final
from nirshade.nir import ir as nir
from nirshade.nir import types
from nirshade.nir.builtins import location_count
from nirshade.nir.types import ArrayType, StructType, Type
from nirshade.nir.walk import used_variables

_ORDER: Final = ["vert", "tesc", "tese", "geom", "frag"]
_LOCATED: Final = ("location", "location_frac")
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
        _Boundary(units[i - 1], units[i], log).match()
    for unit in [] if log.errors else [unit for unit in units if unit.version]:
        check_locations(unit, log)  # again, since one that came from another stage may be taken here
    if all([unit.is_opengl for unit in units]):
        opengl.check_program(units, log)
    _match_resources(units, log)
    log.check()
    placed: list[Translation | None] = []
    for stage, unit in zip(stages, units, strict=True):
        decided: list[Placement] = [
            (v.mode, v.label, key, v.number(key)) for v in unit.variables for key in _LOCATED if key in v.qualifiers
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


class _Boundary:
    """Between one stage's outputs and the next one's inputs."""

    def __init__(self, producer: ir.Unit, consumer: ir.Unit, log: Log) -> None:
        self.producer = producer
        self.consumer = consumer
        self.log = log
        self.maker = f"the {STAGE_NAMES[producer.stage]} shader"
        self.taken = taken_locations(producer, "shader_out") | taken_locations(consumer, "shader_in")
        self.by_name: dict[str, ir.Variable] = {}
        self.by_place: dict[tuple[int, int], tuple[ir.Variable, Type]] = {}
        self.written: dict[int, int] = {}  # a mask of components for each location
        for output in varyings(producer, "shader_out"):
            self.by_name[_name(output)] = output
            for location, component, type in pieces(producer, output):
                self.by_place[location, component] = output, type
                for slot, mask in slots(location, component, type):
                    self.written[slot] = self.written.get(slot, 0) | mask

    def match(self) -> None:
        producer, consumer = self.producer, self.consumer
        for input in varyings(consumer, "shader_in"):
            name = _name(input)
            named = self.by_name.get(name)
            if pieces(consumer, input) and (named is None or pieces(producer, named)):
                self._by_location(input, named)
            elif named is not None:
                self._by_name(named, input)
            else:
                if input.is_used and not name.startswith("gl_"):
                    message = f"{self.maker} has no output '{name}'{suggestion(name, self.by_name)}"
                    self.log.error(input.loc, message, note(producer.loc, f"this is {self.maker}"))
                self._place_alone(consumer, input)
        for output in [output for output in varyings(producer, "shader_out") if not pieces(producer, output)]:
            self._place_alone(producer, output)

    def _place_alone(self, unit: ir.Unit, variable: ir.Variable) -> None:
        variable.qualifiers["location"] = first_free(self.taken, location_count(vertex_type(unit, variable)))

    def _by_location(self, input: ir.Variable, named: ir.Variable | None) -> None:
        for location, component, type in pieces(self.consumer, input):
            is_written = self.written.get(location, 0) >> component & 1
            if (location, component) in self.by_place:
                output, made = self.by_place[location, component]
                self._compare(output, made, input, type, True)
            elif input.is_used and (not is_written or self.consumer.is_opengl):
                where = f"location {location}{f', component {component}' * bool(component)}"
                hint = note(self.producer.loc, f"this is {self.maker}")
                hint = note(named.loc, f"'{_name(named)}' has another location in {self.maker}") if named else hint
                self.log.error(input.loc, f"{self.maker} has no output at {where}", hint)

    def _by_name(self, output: ir.Variable, input: ir.Variable) -> None:
        """At most one of them has a location, which the other takes."""
        sides = [(self.producer, output), (self.consumer, input)]
        made, wanted = vertex_type(self.producer, output), vertex_type(self.consumer, input)
        given = pieces(self.consumer, input)
        is_alike = self._compare(output, made, input, wanted, bool(given))
        given = given or pieces(self.producer, output)
        count = max(location_count(made), location_count(wanted))
        location, component = given[0][:2] if given else (first_free(self.taken, count), 0)
        for unit, variable in [side for side in sides if not pieces(*side)]:
            variable.qualifiers["location"] = location
            if component and not is_block(variable.type):
                variable.qualifiers["location_frac"] = component
            if given and is_alike and [one[:2] for one in pieces(unit, variable)] != [one[:2] for one in given]:
                other = output if variable is input else input
                message = f"the members of '{_name(variable)}' need the locations that they have in the other stage"
                self.log.error(variable.loc, message, note(other.loc, "that is here"))

    def _compare(self, output: ir.Variable, made: Type, input: ir.Variable, wanted: Type, is_located: bool) -> bool:
        """Vulkan lets an output have more components than an input that has a location."""
        if self.producer.is_opengl and self.consumer.is_opengl:
            opengl.check_varying(self.producer, output, self.consumer, input, self.log)
        is_longer = is_located and made.components > wanted.components > 0 and made.scalar is wanted.scalar
        if _are_alike(made, wanted) or is_longer or _name(input).startswith("gl_"):
            return True
        problem = f"is {wanted}, but {self.maker}'s output is {made}"
        problem = problem if wanted.name != made.name else f"has other members than in {self.maker}"
        self.log.error(input.loc, f"input '{_name(input)}' {problem}", note(output.loc, f"'{_name(output)}' is here"))
        return False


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
            bindings.take(unit, variable, taken)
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

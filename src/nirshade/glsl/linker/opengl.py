"""The rules of linking that only OpenGL has. There the stages of a program share one namespace of uniforms."""

from __future__ import annotations

from nirshade.glsl import ir
from nirshade.glsl.language import STAGE_NAMES
from nirshade.glsl.layout import Packer
from nirshade.glsl.linker import locations
from nirshade.glsl.log import Log, note
from nirshade.glsl.parser.qualifiers import INTERPOLATIONS
from nirshade.glsl.typenames import is_block
from nirshade.hints import Final
from nirshade.nir import ir as nir
from nirshade.nir import types
from nirshade.nir.types import StructType, Type

# A qualifier, and the desktop and ES versions from which the two sides of a varying may differ in it.
_MAY_DIFFER: Final = {"flat": (440, 310), "noperspective": (440, 310), "sample": (430, 310), "invariant": (420, 300)}
_OLD_COLORS: Final = {"gl_Color": "Color", "gl_SecondaryColor": "SecondaryColor"}


def _differs(log: Log, variable: ir.Variable, other: ir.Variable, what: str) -> None:
    message = f"'{variable.label}' differs in {what} from another stage's '{other.label}'"
    log.error(variable.loc, message, note(other.loc, "that is here"))


def _names(type: Type) -> list[str]:
    block = types.without_arrays(type)
    return [m.name for m in block.members] if isinstance(block, StructType) else []


def check_varying(producer: ir.Unit, output: ir.Variable, consumer: ir.Unit, input: ir.Variable, log: Log) -> None:
    version = max(producer.version, consumer.version)
    if input.name.startswith("gl_"):
        return
    for name, since in _MAY_DIFFER.items():
        if version < since[consumer.is_es] and (name in output.qualifiers) != (name in input.qualifiers):
            _differs(log, input, output, f"'{name}'")
    if is_block(input.type) and _names(input.type) != _names(output.type):
        _differs(log, input, output, "its members' names")
    if version <= 120 and input.is_used and not output.is_written and not consumer.is_es:
        message = f"'{input.label}' is read, but the {STAGE_NAMES[producer.stage]} shader never writes it"
        log.error(input.loc, message, note(output.loc, "it is declared here"))


def check_program(units: list[ir.Unit], log: Log) -> None:
    named = [{variable.name: variable for variable in unit.variables if variable.is_used} for unit in units]
    if units[0].stage == "vert" and units[0].version < 140 and not units[0].is_es and "gl_Position" not in named[0]:
        log.error(units[0].loc, "before GLSL 1.40 a vertex shader must write gl_Position")
    for name, stem in _OLD_COLORS.items() if units[-1].stage == "frag" else {}.items():
        for output in [named[-2].get(f"gl_{side}{stem}") for side in ("Front", "Back")]:
            input = named[-1].get(name)
            if (
                input
                and output
                and any([(key in input.qualifiers) != (key in output.qualifiers) for key in INTERPOLATIONS])
            ):
                _differs(log, input, output, "its interpolation")
    first: dict[tuple[str, str], ir.Variable] = {}
    for unit in units:
        for variable in [variable for variable in unit.variables if variable.mode in ir.RESOURCE_MODES]:
            label = types.without_arrays(variable.type).name if is_block(variable.type) else variable.name
            other = first.setdefault((variable.mode, label), variable)
            if other is not variable:
                _check_shared(unit, variable, other, log)
                other.qualifiers = variable.qualifiers | other.qualifiers
    locations.check_uniform_locations(list(first.values()), log)


def _bits(constant: nir.Constant | None) -> list[int]:
    if constant is None:
        return []
    return [bits for part in constant.parts for bits in _bits(part)] or [constant.bits]


def _placement(type: Type) -> list[object]:
    """The names and offsets within a block."""
    block = types.without_arrays(type)
    if not isinstance(block, StructType):
        return []
    return [
        (m.name, m.qualifiers.only("offset", "row_major", "matrix_stride").key, _placement(m.type))
        for m in block.members
    ]


def _laid_out(variable: ir.Variable) -> list[object]:
    block = types.without_arrays(variable.type)
    if not isinstance(block, StructType) or not is_block(block):
        return list(_names(block))
    packing = block.qualifiers.text("packing")
    return [packing, *_placement(Packer(packing).place(block).type)]


def _check_shared(unit: ir.Unit, variable: ir.Variable, other: ir.Variable, log: Log) -> None:
    for key in ("binding", "location", "offset"):
        if key in variable.qualifiers and key in other.qualifiers and variable.number(key) != other.number(key):
            _differs(log, variable, other, f"its {key}")
    if variable.type.name != other.type.name or _laid_out(variable) != _laid_out(other):
        _differs(log, variable, other, "its type or layout")
    if (
        variable.initializer
        and other.initializer
        and _bits(variable.initializer.constant) != _bits(other.initializer.constant)
    ):
        _differs(log, variable, other, "its initial value")
    is_compared = unit.is_es and (unit.version > 100 or (variable.is_used and other.is_used))
    if is_compared and ("mediump" in variable.qualifiers) != ("mediump" in other.qualifiers):
        _differs(log, variable, other, "its precision")

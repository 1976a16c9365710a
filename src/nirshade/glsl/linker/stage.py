"""Joins the units of one stage, and checks what can only be known of all of them together."""

from __future__ import annotations

from nirshade import limits
from nirshade.glsl import ir
from nirshade.glsl.builtins.variables import limit
from nirshade.glsl.language import STAGE_NAMES
from nirshade.glsl.log import Log, note, suggestion
from nirshade.glsl.parser.calls import describe
from nirshade.glsl.parser.constructors import completed
from nirshade.glsl.parser.predeclared import PER_VERTEX, is_per_vertex, vertex_count
from nirshade.glsl.typenames import is_block, is_unsized, with_element
from nirshade.hints import Final
from nirshade.nir import types
from nirshade.nir.types import ArrayType, Member, StructType, Type

_NEEDED: Final = {
    "tesc": {"vertices": "layout(vertices = N) out"},
    "tese": {"input_primitive": "layout(triangles) in, or quads or isolines"},
    "geom": {
        "input_primitive": "an input primitive, such as layout(triangles) in",
        "output_primitive": "an output primitive, such as layout(triangle_strip) out",
        "max_vertices": "layout(max_vertices = N) out",
    },
    "mesh": {
        "output_primitive": "an output primitive, such as layout(triangles) out",
        "max_vertices": "layout(max_vertices = N) out",
        "max_primitives": "layout(max_primitives = N) out",
    },
}
_MUST_AGREE: Final = ("location", "location_frac", "binding", "descriptor_set", "offset", "format", "constant_id")
_SAME_FLAGS: Final = ("centroid", "sample", "flat", "noperspective", "invariant")


def link_stage(units: list[ir.Unit], log: Log) -> ir.Unit:
    """The result may be a library, with no main."""
    unit = units[0]
    if len(units) > 1:
        _Merger(unit, log).merge(units[1:])
    main = unit.main()
    if main is not None:
        _check_layout(unit, main, log)
    check_calls(unit, log, [] if main is None else [main])
    unit.variables = [variable for variable in unit.variables if _is_kept(variable)]
    size_arrays(unit, log)
    check_outputs(unit, log)
    if "integer" in str(unit.layout.get("gl_FragCoord")) and not unit.is_opengl:
        _move_pixel_center(unit)
    return unit


def require_main(unit: ir.Unit, log: Log) -> None:
    if unit.main() is None:
        known = [signature.name for signature in unit.signatures]
        raise log.fatal(unit.loc, f"the shader has no 'void {unit.entry_point}()'{suggestion(unit.entry_point, known)}")


def _check_layout(unit: ir.Unit, main: ir.Signature, log: Log) -> None:
    for key, wanted in _NEEDED.get(unit.stage, {}).items():
        if key not in unit.layout:
            log.error(main.loc, f"a {STAGE_NAMES[unit.stage]} shader needs {wanted}")
    if unit.stage == "comp" and unit.is_opengl and not any([key.startswith("local_size") for key in unit.layout]):
        log.error(main.loc, "a compute shader needs layout(local_size_x = N) in")


def _is_kept(variable: ir.Variable) -> bool:
    if types.without_arrays(variable.type) is PER_VERTEX:
        return False
    return variable.is_used or variable.mode == "spec_constant" or not variable.name.startswith("gl_")


def _move_pixel_center(unit: ir.Unit) -> None:
    """Vulkan has no pixel_center_integer, so the source's gl_FragCoord becomes a global, less half a pixel."""
    unit.layout["gl_FragCoord"] = "origin_upper_left" if "upper" in str(unit.layout["gl_FragCoord"]) else ""
    for moved in [variable for variable in unit.variables if variable.name == "gl_FragCoord"]:
        loc, type, pool = moved.loc, moved.type, unit.constants
        given = ir.Variable(loc, moved.name, type, moved.mode, moved.qualifiers)
        given.is_used, moved.name, moved.mode, moved.qualifiers = True, "integer_frag_coord", "auto", {}
        half = ir.Constant(loc, pool.composite(type, [pool.constant(types.FLOAT, n) for n in (0.5, 0.5, 0, 0)]))
        value = ir.Expression(loc, type, "-", [ir.VarRef(loc, given), half])
        unit.variables.append(given)
        unit.initializers.insert(0, ir.Assign(loc, (0, 1, 2, 3), ir.VarRef(loc, moved), value))


class _Merger:
    def __init__(self, unit: ir.Unit, log: Log) -> None:
        self.unit = unit
        self.log = log
        self.variables: dict[ir.Variable, ir.Variable] = {}

    def merge(self, others: list[ir.Unit]) -> None:
        unit, log = self.unit, self.log
        for other in others:
            if other.is_es != unit.is_es:
                log.error(other.loc, "GLSL ES and desktop GLSL cannot be linked", note(unit.loc, "this is the other"))
            self._check_layouts(other)
            for key, value in other.layout.items():
                here = other.layout_places[key]
                if unit.layout.setdefault(key, value) != value:
                    log.error(here, f"'{here.text}' contradicts another source", note(unit.layout_places[key], "here"))
                unit.layout_places.setdefault(key, here)
            known = {_identity(variable): variable for variable in unit.variables}
            for variable in other.variables:
                key = _identity(variable)
                self._unify(known[key], variable) if key in known and key else unit.variables.append(variable)
            unit.version = max(unit.version, other.version)
            unit.spirv_version = max(unit.spirv_version, other.spirv_version)
            unit.initializers += other.initializers
            unit.signatures += other.signatures
            unit.sources |= other.sources
        self._redirect(self._definitions())

    def _check_layouts(self, other: ir.Unit) -> None:
        """Some declarations also say that what they leave out is the default."""
        for has, lacks in ((self.unit, other), (other, self.unit)):
            uses_coord = any([v.name == "gl_FragCoord" and v.is_used for v in lacks.variables])
            has_size = any([key.startswith("local_size") for key in lacks.layout])
            for key in has.layout.keys() - lacks.layout.keys():
                is_size = key.startswith("local_size_") and has_size and has.layout[key] != 1 and "_id" not in key
                if is_size or (key == "gl_FragCoord" and uses_coord):
                    here = has.layout_places[key]
                    self.log.error(here, f"'{here.text}' contradicts another source", note(lacks.loc, "which is this"))

    def _unify(self, first: ir.Variable, second: ir.Variable) -> None:
        self.variables[second] = first
        type = completed(first.type, second.type)
        differing = [k for k in _MUST_AGREE if first.number(k, second.number(k)) != second.number(k, first.number(k))]
        differing += [
            k for k in _SAME_FLAGS if (k in first.qualifiers) != (k in second.qualifiers) and first.name[:3] != "gl_"
        ]
        values = {v.initializer.constant for v in (first, second) if v.initializer is not None}
        problem = ""
        if first.mode != second.mode or type is not completed(second.type, first.type):
            problem = f"is {second.mode} {second.type} here, but {first.mode} {first.type} in another source"
        elif differing or len(values) > 1:
            problem = f"has another {differing[0] if differing else 'value'} in another source"
        if problem:
            self.log.error(second.loc, f"'{second.label}' {problem}", note(first.loc, "that is here"))
        first.type, first.initializer = type, first.initializer or second.initializer
        first.qualifiers = second.qualifiers | first.qualifiers
        first.is_used, first.is_written = first.is_used or second.is_used, first.is_written or second.is_written
        for key, length in second.lengths.items():
            first.lengths[key] = max(length, first.lengths.get(key, 0))

    def _definitions(self) -> dict[object, ir.Signature]:
        found: dict[object, ir.Signature] = {}
        for signature in sorted(self.unit.signatures, key=lambda signature: signature.body is None):
            first = found.setdefault((signature.name, signature.types), signature)
            if first is not signature and (signature.body is not None or describe(first) != describe(signature)):
                problem = "is defined twice" if signature.body is not None else "does not match its definition"
                self.log.error(
                    signature.loc, f"'{describe(signature)}' {problem}", note(first.loc, "the other is here")
                )
        self.unit.signatures = list(found.values())
        return found

    def _redirect(self, definitions: dict[object, ir.Signature]) -> None:
        unit = self.unit
        unit.spec_lengths[:] = [self.variables.get(variable, variable) for variable in unit.spec_lengths]
        bodies = [list[ir.Node](unit.variables), unit.initializers, *[s.body or [] for s in unit.signatures]]
        for node in [node for body in bodies for node in ir.statements(body)]:
            if isinstance(node, ir.Call) and not node.callee.is_builtin:
                node.callee = definitions.get((node.callee.name, node.callee.types), node.callee)
            for reference in ir.references(node):
                reference.variable = self.variables.get(reference.variable, reference.variable)


def _identity(variable: ir.Variable) -> str:
    """What makes globals of two sources the same one. Constants are private to a source."""
    if is_block(variable.type):
        return f"{variable.mode} {types.without_arrays(variable.type).name}"
    return "" if "const" in variable.qualifiers and "constant_id" not in variable.qualifiers else variable.name


def check_calls(unit: ir.Unit, log: Log, roots: list[ir.Signature]) -> None:
    """No function may recurse, and those that the roots reach must be defined."""
    done: set[ir.Signature] = set()

    def visit(body: list[ir.Node], chain: list[ir.Signature], needs_body: bool) -> None:
        for call in ir.statements(body):
            if not isinstance(call, ir.Call) or call.callee.is_builtin or call.callee in done:
                continue
            callee = call.callee
            if callee in chain:
                cycle = " -> ".join([one.name for one in [*chain[chain.index(callee) :], callee]])
                log.error(call.loc, f"GLSL does not allow recursion: {cycle}")
            elif len(chain) >= limits.CALL_DEPTH:
                raise log.fatal(call.loc, f"calls nest deeper than the limit of {limits.CALL_DEPTH}")
            elif callee.body is None and needs_body:
                log.error(call.loc, f"'{describe(callee)}' is never defined", note(callee.loc, "it is declared here"))
            else:
                visit(callee.body or [], [*chain, callee], needs_body)
                done.add(callee)

    visit(unit.initializers, [], bool(roots))
    for signature in roots + unit.signatures:
        if signature not in done:
            visit(signature.body or [], [signature], signature in roots)
            done.add(signature)


def size_arrays(unit: ir.Unit, log: Log) -> None:
    """An array that was given no size gets the least that its constant indices need."""
    nodes = [node for signature in unit.signatures for node in ir.statements(signature.body or [])]
    for variable in unit.variables + [node for node in nodes if isinstance(node, ir.Variable)]:
        type, lengths = variable.type, variable.lengths
        if not type.depth:
            continue
        block = types.without_arrays(type)
        if isinstance(block, StructType) and any([is_unsized(member.type) for member in block.members]):
            kept = block.count - 1 if variable.mode in ("shader_storage", "shader_record") else -1
            members = [
                Member(m.name, m.type if i == kept else _sized(m.type, lengths.get(i, 1)), m.qualifiers)
                for i, m in enumerate(block.members)
            ]
            type = with_element(type, types.struct(block.name, members, block.qualifiers))
        if isinstance(type, ArrayType) and "runtime_sized" not in variable.qualifiers:
            is_arrayed = variable.mode in ir.VARYING_MODES and is_per_vertex(unit.stage, variable)
            count = type.count or (is_arrayed and vertex_count(unit, variable.mode)) or lengths.get(ir.OUTER, 1)
            if count < lengths.get(ir.OUTER, 0) or (is_arrayed and vertex_count(unit, variable.mode) not in (0, count)):
                log.error(variable.loc, f"the size of '{variable.label}' does not suit its uses in all sources")
            type = types.array(_sized(type.element, lengths.get(ir.INNER, 1)), count, 0, type.spec)
        variable.type = type


def _sized(type: Type, count: int) -> Type:
    return types.array(type.element, count) if isinstance(type, ArrayType) and not type.count else type


def check_outputs(unit: ir.Unit, log: Log) -> None:
    written = {v.name: v for v in unit.variables if v.mode == "shader_out" and v.is_written}
    own = [name for name in written if not name.startswith("gl_")] if unit.stage == "frag" else []
    for first, others in (
        ("gl_FragColor", ["gl_FragData", *own]),
        ("gl_FragData", own),
        ("gl_ClipVertex", ["gl_ClipDistance", "gl_CullDistance"]),
    ):
        for other in [other for other in others if first in written and other in written][:1]:
            message = f"a shader cannot write both {first} and {other}"
            log.error(written[first].loc, message, note(written[other].loc, f"{other} is here"))
    distances = [written[name] for name in ("gl_ClipDistance", "gl_CullDistance") if name in written]
    if sum([variable.type.count for variable in distances]) > limit("CombinedClipAndCullDistances"):
        log.error(distances[-1].loc, "there are more distances than gl_MaxCombinedClipAndCullDistances")

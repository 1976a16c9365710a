"""Lowers a whole unit: its specialization constants, its functions, and its entry point with the execution modes."""

from __future__ import annotations

from nirshade.errors import InvalidIRError
from nirshade.glsl import ir
from nirshade.glsl.log import error_at
from nirshade.glsl.to_nir.functions import Functions
from nirshade.glsl.to_nir.rvalues import Rvalues
from nirshade.glsl.to_nir.variables import Globals, SpecBuilder, suits_vulkan
from nirshade.hints import Final
from nirshade.nir import ir as nir
from nirshade.nir import modes, structure, types

# SPIR-V's execution mode for each layout qualifier, where it is not the same words in camel case.
_MODES: Final = {
    "points": "InputPoints",
    "lines": "InputLines",
    "lines_adjacency": "InputLinesAdjacency",
    "triangles_adjacency": "InputTrianglesAdjacency",
    "max_vertices": "OutputVertices",
    "max_primitives": "OutputPrimitivesEXT",
    "vertices": "OutputVertices",
    "equal_spacing": "SpacingEqual",
    "fractional_even_spacing": "SpacingFractionalEven",
    "fractional_odd_spacing": "SpacingFractionalOdd",
    "cw": "VertexOrderCw",
    "ccw": "VertexOrderCcw",
}
_DEFAULTS: Final[dict[str, ir.QualifierMap]] = {
    "geom": {"invocations": 1},
    "tese": {"spacing": "equal_spacing", "winding": "ccw"},
}


def lower_unit(unit: ir.Unit, is_checked: bool, for_debugging: bool) -> nir.Shader:
    """Only the functions that the entry point reaches, unless `for_debugging`. Functions explains both flags."""
    shader = nir.Shader()
    shader.spirv_version = unit.spirv_version
    shader.language = ("ESSL" if unit.is_es else "GLSL", unit.version)
    shader.sources = dict(unit.sources)
    shared = Globals(unit, shader)
    _lower_spec_constants(shared)
    shared.declare_all()
    functions = Functions(shared, is_checked, for_debugging)
    main = unit.main()
    if main is not None:
        stage = next(stage for stage in modes.STAGES if stage.name == unit.stage)
        entry = nir.EntryPoint(unit.entry_point, stage, functions.get(main, ()))
        entry.interface = [variable for variable in shader.variables if variable.mode.is_interface]
        entry.modes = _execution_modes(unit)
        entry.workgroup_size = [_extent(shared, axis) for axis in "xyz"] if stage.has_workgroups else []
        shader.entry_points.append(entry)
    if for_debugging:
        functions.get_all()
    functions.lower_pending()
    if not (unit.is_opengl or for_debugging or suits_vulkan(shader)):
        from nirshade.glsl.to_nir.resources import lower_for_vulkan  # here, since few shaders need it

        lower_for_vulkan(shader)
    return shader


def _lower_spec_constants(shared: Globals) -> None:
    shader = shared.shader
    rvalues = Rvalues(shared, SpecBuilder(shader), nir.Function(""))
    made: dict[tuple[int, int, int], nir.Value] = {}
    for variable in shared.unit.variables:
        if variable.mode != "spec_constant" or variable.initializer is None:
            continue
        try:
            value, id = rvalues.value(variable.initializer), variable.number("constant_id", -1)
        except InvalidIRError as error:
            raise error_at(variable.loc, error) from None
        if id >= 0 and isinstance(value, nir.Constant):
            # A workgroup size may share its id with a constant. Until that is given, each has its own default.
            key = (id, value.bits, value.type.bit_size if value.type.is_integer else 0)
            if key not in made:
                made[key] = rvalues.b.emit(structure.SPEC_CONSTANT, value.type, [value], (id,))
            value = rvalues.b.bitcast(made[key], value.type)
        if isinstance(value, nir.SpecConstant) and (not value.name or value.name.startswith("gl_")):
            value.name = variable.name or value.name
        shared.values[variable] = value


def _extent(shared: Globals, axis: str) -> nir.Value:
    for variable in shared.unit.variables:
        if variable.name == f"gl_WorkGroupSize.{axis}":
            return shared.values[variable]
    return shared.shader.constant(types.UINT, int(shared.unit.layout.get(f"local_size_{axis}") or 1))


def _camel(words: str) -> str:
    return _MODES.get(words) or words.title().replace("_", "")


def _execution_modes(unit: ir.Unit) -> list[tuple[str, tuple[int, ...]]]:
    found: list[tuple[str, tuple[int, ...]]] = []
    for key, value in sorted((_DEFAULTS.get(unit.stage, {}) | unit.layout).items()):
        if key == "output_primitive":
            suffix = "EXT" if value in ("lines", "triangles") else ""  # which only a mesh shader has
            found.append((f"Output{str(value).title().replace('_', '')}{suffix}", ()))
        elif key.startswith(ir.EXECUTION_MODE):
            operands = [int(word) for word in str(value).split(",") if word.isdecimal()]
            found.append((key.removeprefix(ir.EXECUTION_MODE), tuple(operands)))
        elif not key.startswith(("local_size", "xfb_stride", "gl_")):
            found.append((_camel(key), (value,)) if isinstance(value, int) else (_camel(value or key), ()))
    if unit.stage == "frag":
        origin, depth = str(unit.layout.get("gl_FragCoord")), unit.layout.get("gl_FragDepth")
        names = ["OriginLowerLeft" if unit.is_opengl and "upper" not in origin else "OriginUpperLeft"]
        names += ["PixelCenterInteger"] * ("integer" in origin)
        builtins = [variable.qualifiers.get("builtin") for variable in unit.variables]
        if "FragDepth" in builtins:
            names += ["DepthReplacing", *[_camel(str(depth))] * (depth not in (None, "", "depth_any"))]
        names += ["StencilRefReplacingEXT"] * ("FragStencilRefEXT" in builtins)
        found += [(name, ()) for name in names if (name, ()) not in found]
    return [*found, ("Xfb", ())] if unit.feedback_strides else found

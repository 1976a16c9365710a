"""Declares each built-in variable when it is first named.

gl_PerVertex never becomes a block: each member is a variable, and `gl_in[i].x` is element i of one called `gl_in.x`.
So it is with the two blocks of a mesh shader.
"""

from __future__ import annotations

from nirshade.glsl import ir
from nirshade.glsl.builtins import variables as table
from nirshade.glsl.language import RAY_STAGES, STAGE_NAMES, WORKGROUP_STAGES
from nirshade.glsl.log import suggestion
from nirshade.glsl.parser.state import Parser, Symbol
from nirshade.glsl.parser.values import expression, number
from nirshade.glsl.tokens import Token
from nirshade.glsl.typenames import named_type
from nirshade.hints import Final
from nirshade.nir import types
from nirshade.nir.types import Member, Type

PER_VERTEX: Final = Type("gl_PerVertex")
MODES: Final = {"in": "shader_in", "out": "shader_out", "uniform": "uniform"}
PRIMITIVE_VERTICES: Final = {"points": 1, "lines": 2, "lines_adjacency": 4, "triangles": 3, "triangles_adjacency": 6}
# The arrays of built-in blocks: the mode, the stages, and the block's name.
ARRAYS: Final = {
    "gl_in": ("shader_in", "tesc tese geom", "gl_PerVertex"),
    "gl_out": ("shader_out", "tesc", "gl_PerVertex"),
    "gl_MeshVerticesEXT": ("shader_out", "mesh", "gl_MeshPerVertexEXT"),
    "gl_MeshPrimitivesEXT": ("shader_out", "mesh", "gl_MeshPerPrimitiveEXT"),
}
# The ray flags of these extensions need a capability, which nothing in NIR would show.
FLAG_CAPABILITIES: Final = {
    "EXT_ray_flags_primitive_culling": f"{ir.CAPABILITY}RayTraversalPrimitiveCullingKHR",
    "EXT_opacity_micromap": f"{ir.CAPABILITY}RayTracingOpacityMicromapEXT",
}
_LONGEST: Final = {
    "gl_ClipDistance": "ClipDistances",
    "gl_CullDistance": "CullDistances",
    "gl_TexCoord": "TextureCoords",
}


def is_per_vertex(stage: str, variable: ir.Variable) -> bool:
    """Whether a varying is an array with an element for each vertex of a primitive."""
    if stage == "mesh" or stage == "frag":
        return variable.mode == "shader_out" if stage == "mesh" else "pervertexEXT" in variable.qualifiers
    if "patch" in variable.qualifiers or ("builtin" in variable.qualifiers and "." not in variable.name):
        return False
    return (
        stage in ARRAYS["gl_in"][1] if variable.mode == "shader_in" else (variable.mode, stage) == ARRAYS["gl_out"][:2]
    )


def vertex_count(unit: ir.Unit, mode: str) -> int:
    """The size that all such arrays have, or 0 if no layout has given it yet or they can differ."""
    if unit.stage == "geom":
        return PRIMITIVE_VERTICES.get(str(unit.layout.get("input_primitive")), 0)
    count = (
        table.limit("PatchVertices") if mode == "shader_in" and unit.stage != "frag" else unit.layout.get("vertices")
    )
    return count if isinstance(count, int) else 0


def size_of(unit: ir.Unit, variable: ir.Variable) -> int:
    """The size of one such array, or 0 if no layout has given it yet."""
    if unit.stage == "frag":
        return variable.type.count if 0 < variable.type.count < 3 else 3
    if unit.stage != "mesh":
        return vertex_count(unit, variable.mode)
    is_per_primitive = "perprimitiveEXT" in variable.qualifiers or variable.name.startswith("gl_Primitive")
    return int(unit.layout.get("max_primitives" if is_per_primitive else "max_vertices") or 0)


def parse_type(text: str) -> Type:
    name, bracket, count = text.rstrip("]").partition("[")
    if name in table.STRUCTS:
        groups = [group.split() for group in table.STRUCTS[name].split(";")]
        type: Type = types.struct(
            name, [Member(field, parse_type(words[0])) for words in groups for field in words[1:]]
        )
    else:
        type = named_type(name)[0]
    return types.array(type, int(count or 0)) if bracket else type


def names(p: Parser) -> list[str]:
    stage = p.unit.stage
    here = [name for name, rows in table.VARIABLES.items() if any([stage in row[1] for row in rows])]
    return [*here, *table.CONSTANTS, *["gl_WorkGroupSize"] * (stage in WORKGROUP_STAGES)]


def check_length(p: Parser, token: Token, name: str, length: int) -> None:
    most = _LONGEST.get(name.rpartition(".")[2])
    if most is not None and length > table.limit(most):
        p.error(token, f"{name} cannot have more than gl_Max{most} elements, which is {table.limit(most)}")


def _add(p: Parser, token: Token, name: str, type: Type, mode: str, builtin: str = "") -> ir.Variable:
    variable = ir.Variable(token, name, type, mode, {"builtin": builtin} if builtin else {})
    if builtin.startswith("TessLevel"):
        variable.qualifiers["patch"] = None
    if name.startswith("gl_MeshPrimitivesEXT"):
        variable.qualifiers["perprimitiveEXT"] = None
    is_changing = builtin.startswith("Subgroup") or (builtin, p.unit.stage) == ("RayTmaxKHR", "rint")
    if is_changing and p.unit.stage in RAY_STAGES:  # while another shader is called
        variable.qualifiers["volatile"] = None
    if builtin == "HelperInvocation" and p.unit.spirv_version >= (1, 6):  # where a discard demotes
        variable.qualifiers["volatile"] = None
    if isinstance(type, types.ArrayType) and not type.count and is_per_vertex(p.unit.stage, variable):
        variable.type = types.array(type.element, size_of(p.unit, variable))
    if p.is_all_invariant and mode == "shader_out":
        variable.qualifiers["invariant"] = None
    p.unit.variables.append(variable)
    p.symbols[name] = Symbol(token, variable)
    return variable


def variable(p: Parser, token: Token, name: str, is_checked: bool = True) -> ir.Variable | None:
    """None if no language has it."""
    stage, symbol = p.unit.stage, p.symbols.get(name)
    if symbol is not None:
        return symbol.variable
    if name in ARRAYS and stage in ARRAYS[name][1]:
        return _add(p, token, name, types.array(PER_VERTEX, 0), ARRAYS[name][0])
    if name not in table.VARIABLES:
        return None
    row = next((row for row in table.VARIABLES[name] if stage in row[1]), None)
    if row is None:
        raise p.error(token, f"a {STAGE_NAMES[stage]} shader has no '{name}'")
    direction, _, type, builtin, gate = row
    if is_checked and p.language.is_vulkan and stage == "vert" and builtin in ("VertexId", "InstanceId"):
        p.error(token, f"Vulkan has no '{name}'; did you mean 'gl_{builtin[:-2]}Index'?")
    elif is_checked:
        p.require(token, gate, f"'{name}'")
    if direction == "out" and name in table.PER_VERTEX:
        _check_redeclared(p, token, "", name)
    if builtin == "VertexId" and not p.language.is_opengl:
        return variable(p, token, "gl_VertexIndex")
    for other in p.unit.variables if builtin else []:  # SPIR-V allows a built-in once, under whichever name
        if other.qualifiers.get("builtin") == builtin and other.mode == MODES[direction] and "." not in other.name:
            return other
    return _add(p, token, name, parse_type(type), MODES[direction], builtin)


def _check_redeclared(p: Parser, token: Token, array: str, name: str) -> None:
    if name not in p.per_vertex.get(array, [name]):
        raise p.error(token, f"'{name}' is not in the redeclaration of {block_name(array)}")


def block_name(array: str) -> str:
    return ARRAYS[array or "gl_out"][2]


def members_of(array: str) -> dict[str, tuple[str, str, str]]:
    return table.PER_PRIMITIVE if array == "gl_MeshPrimitivesEXT" else table.PER_VERTEX


def vertex_member(p: Parser, array: ir.Variable, token: Token, is_use: bool = True) -> ir.VarRef:
    text, name = token.text, f"{array.name}.{token.text}"
    members = members_of(array.name)
    if text not in members:
        raise p.error(token, f"{block_name(array.name)} has no member '{text}'{suggestion(text, members)}")
    symbol = p.symbols.get(name)
    member = symbol.variable if symbol is not None else None
    if member is None:
        type, builtin, gate = members[text]
        p.require(token, gate if is_use or not builtin else "", f"'{text}'")
        _check_redeclared(p, token, array.name, text)
        member = _add(p, token, name, types.array(parse_type(type), array.type.count), array.mode, builtin)
    member.is_used = True
    return ir.VarRef(token, member)


def reference(p: Parser, token: Token) -> ir.Rvalue | None:
    name = token.text
    if name in table.CONSTANTS:
        values, gate = table.CONSTANTS[name]
        p.require(token, gate, f"'{name}'")
        if gate in FLAG_CAPABILITIES:
            p.unit.declare(token, FLAG_CAPABILITIES[gate])
        type = types.UINT if values.endswith("u") else types.INT
        parts = [number(p, token, type, int(value.rstrip("u"))) for value in values.split(",")]
        return expression(p, token, type.resized(len(parts)), "construct", parts)
    if name.endswith("3x4EXT") and variable(p, token, name.replace("3x4", "")) is not None:
        matrix = use(p, token, name.replace("3x4", ""))
        return expression(p, token, named_type("mat3x4")[0], "transpose", [matrix])
    if name == "gl_WorkGroupSize" and p.unit.stage in WORKGROUP_STAGES:
        return _workgroup_size(p, token)
    if name.startswith("gl_InstanceID") and p.language.has("vert & vulkan & opengl"):  # Vulkan counts from the base
        index, base = use(p, token, "gl_InstanceIndex"), use(p, token, "gl_BaseInstance")
        return expression(p, token, types.INT, "-", [index, base])
    return None if variable(p, token, name) is None else use(p, token, name)


def use(p: Parser, token: Token, name: str) -> ir.VarRef:
    found = variable(p, token, name, False)
    assert found is not None
    found.is_used = True
    return ir.VarRef(token, found)


def _workgroup_size(p: Parser, token: Token) -> ir.Rvalue:
    if not any([key.startswith("local_size") for key in p.unit.layout]):
        raise p.error(token, "gl_WorkGroupSize cannot be used before a layout gives the size")
    parts = [workgroup_extent(p, token, axis) for axis in "xyz"]
    return p.hold(expression(p, token, types.UINT.resized(3), "construct", parts))


def workgroup_extent(p: Parser, token: Token, axis: str) -> ir.Rvalue:
    """The default of one that can be specialised is filled in afresh, since a later layout may give it."""
    size, id = p.unit.layout.get(f"local_size_{axis}"), p.unit.layout.get(f"local_size_{axis}_id")
    value = number(p, token, types.UINT, size if isinstance(size, int) else 1)
    if id is None:
        return value
    name = f"gl_WorkGroupSize.{axis}"
    extent = variable(p, token, name) or _add(p, token, name, types.UINT, "spec_constant")
    extent.qualifiers["constant_id"], extent.initializer = id, value
    return ir.VarRef(token, extent)

"""Built-in variables, and the slots that Mesa gives to them and to locations."""

from __future__ import annotations

from nirshade.hints import Final
from nirshade.nir import modes
from nirshade.nir.ir import Variable
from nirshade.nir.modes import Mode, Stage
from nirshade.nir.qualifiers import Qualifiers
from nirshade.nir.types import ArrayType, MatrixType, StructType, Type, without_arrays

# By SPIR-V's name: the slot as an output or a varying input, and the system value that it is as an input, if any.
# A built-in of an extension needs no row: it stays an input or output under its own name.
BUILTINS: Final = {
    "Position": ("VARYING_SLOT_POS", ""),
    "PointSize": ("VARYING_SLOT_PSIZ", ""),
    "ClipDistance": ("VARYING_SLOT_CLIP_DIST0", ""),
    "CullDistance": ("VARYING_SLOT_CULL_DIST0", ""),
    "TessLevelOuter": ("VARYING_SLOT_TESS_LEVEL_OUTER", ""),
    "TessLevelInner": ("VARYING_SLOT_TESS_LEVEL_INNER", ""),
    "ViewportIndex": ("VARYING_SLOT_VIEWPORT", ""),
    "PrimitiveShadingRateKHR": ("VARYING_SLOT_PRIMITIVE_SHADING_RATE", ""),
    "FragDepth": ("FRAG_RESULT_DEPTH", ""),
    "FragStencilRefEXT": ("FRAG_RESULT_STENCIL", ""),
    "SampleMask": ("FRAG_RESULT_SAMPLE_MASK", "SAMPLE_MASK_IN"),
    "PrimitiveId": ("VARYING_SLOT_PRIMITIVE_ID", "PRIMITIVE_ID"),
    "Layer": ("VARYING_SLOT_LAYER", "LAYER_ID"),
    "VertexId": ("", "VERTEX_ID"),
    "VertexIndex": ("", "VERTEX_ID"),
    "InstanceId": ("", "INSTANCE_ID"),
    "InstanceIndex": ("", "INSTANCE_INDEX"),
    "BaseVertex": ("", "FIRST_VERTEX"),
    "BaseInstance": ("", "BASE_INSTANCE"),
    "DrawIndex": ("", "DRAW_ID"),
    "ViewIndex": ("", "VIEW_INDEX"),
    "DeviceIndex": ("", "DEVICE_INDEX"),
    "InvocationId": ("", "INVOCATION_ID"),
    "TessCoord": ("", "TESS_COORD"),
    "PatchVertices": ("", "VERTICES_IN"),
    "FragCoord": ("", "FRAG_COORD"),
    "PointCoord": ("", "POINT_COORD"),
    "FrontFacing": ("", "FRONT_FACE"),
    "SampleId": ("", "SAMPLE_ID"),
    "SamplePosition": ("", "SAMPLE_POS"),
    "HelperInvocation": ("", "HELPER_INVOCATION"),
    "ShadingRateKHR": ("", "FRAG_SHADING_RATE"),
    "NumWorkgroups": ("", "NUM_WORKGROUPS"),
    "WorkgroupSize": ("", "WORKGROUP_SIZE"),
    "WorkgroupId": ("", "WORKGROUP_ID"),
    "LocalInvocationId": ("", "LOCAL_INVOCATION_ID"),
    "LocalInvocationIndex": ("", "LOCAL_INVOCATION_INDEX"),
    "GlobalInvocationId": ("", "GLOBAL_INVOCATION_ID"),
    "SubgroupSize": ("", "SUBGROUP_SIZE"),
    "NumSubgroups": ("", "NUM_SUBGROUPS"),
    "SubgroupId": ("", "SUBGROUP_ID"),
    "SubgroupLocalInvocationId": ("", "SUBGROUP_INVOCATION"),
    "SubgroupEqMask": ("", "SUBGROUP_EQ_MASK"),
    "SubgroupGeMask": ("", "SUBGROUP_GE_MASK"),
    "SubgroupGtMask": ("", "SUBGROUP_GT_MASK"),
    "SubgroupLeMask": ("", "SUBGROUP_LE_MASK"),
    "SubgroupLtMask": ("", "SUBGROUP_LT_MASK"),
    "BaryCoordKHR": ("", "BARYCENTRIC_PERSP_COORD"),
    "BaryCoordNoPerspKHR": ("", "BARYCENTRIC_LINEAR_COORD"),
    "CullPrimitiveEXT": ("VARYING_SLOT_CULL_PRIMITIVE", ""),
    **{
        f"Primitive{shape}IndicesEXT": ("VARYING_SLOT_PRIMITIVE_INDICES", "") for shape in ("Point", "Line", "Triangle")
    },
    "LaunchIdKHR": ("", "RAY_LAUNCH_ID"),
    "LaunchSizeKHR": ("", "RAY_LAUNCH_SIZE"),
    "WorldRayOriginKHR": ("", "RAY_WORLD_ORIGIN"),
    "WorldRayDirectionKHR": ("", "RAY_WORLD_DIRECTION"),
    "ObjectRayOriginKHR": ("", "RAY_OBJECT_ORIGIN"),
    "ObjectRayDirectionKHR": ("", "RAY_OBJECT_DIRECTION"),
    "RayTminKHR": ("", "RAY_T_MIN"),
    "RayTmaxKHR": ("", "RAY_T_MAX"),
    "ObjectToWorldKHR": ("", "RAY_OBJECT_TO_WORLD"),
    "WorldToObjectKHR": ("", "RAY_WORLD_TO_OBJECT"),
    "HitKindKHR": ("", "RAY_HIT_KIND"),
    "IncomingRayFlagsKHR": ("", "RAY_FLAGS"),
    "RayGeometryIndexKHR": ("", "RAY_GEOMETRY_INDEX"),
    "InstanceCustomIndexKHR": ("", "RAY_INSTANCE_CUSTOM_INDEX"),
    "CullMaskKHR": ("", "CULL_MASK"),
    "HitTriangleVertexPositionsKHR": ("", "RAY_TRIANGLE_VERTEX_POSITIONS"),
}


def is_system_value(builtin: str) -> bool:
    """Whether an input with this built-in comes from the machine and not from the stage before."""
    return builtin in BUILTINS and bool(BUILTINS[builtin][1])


def location_count(type: Type) -> int:
    if isinstance(type, (ArrayType, MatrixType)):
        return type.count * location_count(type.child(0))
    if isinstance(type, StructType):
        return sum(location_count(member.type) for member in type.members)
    return 2 if type.bit_size * type.components > 128 else 1


def member_locations(block: StructType, first: int) -> list[int]:
    """A member without a location follows on from the one before it."""
    locations = []
    for member in block.members:
        locations.append(member.qualifiers.number("location", first))
        first = locations[-1] + location_count(member.type)
    return locations


def slots(variable: Variable, stage: Stage, is_opengl: bool) -> list[str]:
    """Mesa's name for where an input, output or system value is; for a block, one for each member."""
    mode, own = variable.mode, variable.qualifiers
    if mode is not modes.SHADER_IN and mode is not modes.SHADER_OUT and mode is not modes.SYSTEM_VALUE:
        return []
    block = without_arrays(variable.pointee)
    if not isinstance(block, StructType) or "block" not in block.qualifiers:
        return [_slot(own, own.number("location"), "patch" in own, mode, stage, is_opengl)]
    return [
        _slot(member.qualifiers, location, "patch" in own or "patch" in member.qualifiers, mode, stage, is_opengl)
        for member, location in zip(block.members, member_locations(block, own.number("location")), strict=True)
    ]


def _slot(qualifiers: Qualifiers, location: int, is_patch: bool, mode: Mode, stage: Stage, is_opengl: bool) -> str:
    builtin = qualifiers.text("builtin")
    if builtin == "BaseVertex" and is_opengl:  # there it is 0 in a draw without indices
        return "SYSTEM_VALUE_BASE_VERTEX"
    if builtin:
        varying, system_value = BUILTINS.get(builtin, ("", ""))
        return f"SYSTEM_VALUE_{system_value}" if system_value and mode is not modes.SHADER_OUT else varying or builtin
    if stage is modes.VERTEX and mode is modes.SHADER_IN:
        return f"VERT_ATTRIB_GENERIC{location}"
    if stage is modes.FRAGMENT and mode is modes.SHADER_OUT:
        return f"FRAG_RESULT_DATA{location}"
    return f"VARYING_SLOT_{'PATCH' if is_patch else 'VAR'}{location}"

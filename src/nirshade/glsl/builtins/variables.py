"""The built-in variables, uniforms and constants."""

from __future__ import annotations

from nirshade.glsl.language import RAY_STAGES, WORKGROUP_STAGES
from nirshade.glsl.typenames import RAYS
from nirshade.hints import Final

_DRAWS: Final = "ARB_shader_draw_parameters"
_SAMPLES: Final = "400 es320 ARB_sample_shading OES_sample_variables"
_MASKS: Final = "400 es320 ARB_gpu_shader5 OES_sample_variables"
_CLIP: Final = "130 EXT_clip_cull_distance"
_CULL: Final = "450 ARB_cull_distance EXT_clip_cull_distance"
_OLD: Final = "compatibility"
_OLD_OUTPUT: Final = "legacy compatibility es100only"
_BASIC: Final = "KHR_shader_subgroup_basic"
_GRAPHICS: Final = "vert tesc tese geom frag"
_ANY: Final = f"{_GRAPHICS} {WORKGROUP_STAGES} {RAY_STAGES}"
_HITS: Final = "rint rahit rchit"
_MESH: Final = "EXT_mesh_shader"
_LAST: Final = "vert tese geom"

# The members of gl_PerVertex: the type, SPIR-V's BuiltIn, and the gate. One with no BuiltIn is an ordinary varying.
PER_VERTEX: Final = {
    "gl_Position": ("vec4", "Position", ""),
    "gl_PointSize": ("float", "PointSize", "desktop vert mesh EXT_geometry_point_size EXT_tessellation_point_size"),
    "gl_ClipDistance": ("float[]", "ClipDistance", _CLIP),
    "gl_CullDistance": ("float[]", "CullDistance", _CULL),
    **{f"gl_{side}{which}Color": ("vec4", "", _OLD) for side in ("Front", "Back") for which in ("", "Secondary")},
    "gl_ClipVertex": ("vec4", "", _OLD),
    "gl_TexCoord": ("vec4[]", "", _OLD),
    "gl_FogFragCoord": ("float", "", _OLD),
}
PER_PRIMITIVE: Final = {
    "gl_PrimitiveID": ("int", "PrimitiveId", ""),
    "gl_Layer": ("int", "Layer", ""),
    "gl_ViewportIndex": ("int", "ViewportIndex", ""),
    "gl_CullPrimitiveEXT": ("bool", "CullPrimitiveEXT", ""),
    "gl_PrimitiveShadingRateEXT": ("int", "PrimitiveShadingRateKHR", "EXT_fragment_shading_rate"),
}

# The name, the direction and the stages, then as above.
# fmt: off
_ROWS: Final = [
    *[(name, "out", _LAST, *row) for name, row in PER_VERTEX.items()],
    *[(name, "in", "frag", *PER_VERTEX[name])
      for name in ("gl_ClipDistance", "gl_CullDistance", "gl_TexCoord", "gl_FogFragCoord")],

    ("gl_VertexID", "in", "vert", "int", "VertexId", "opengl & 130 es300"),
    ("gl_InstanceID", "in", "vert", "int", "InstanceId", "opengl & 140 es300 ARB_draw_instanced"),
    ("gl_InstanceIDARB", "in", "vert", "int", "InstanceId", "opengl & ARB_draw_instanced"),
    ("gl_VertexIndex", "in", "vert", "int", "VertexIndex", "vulkan"),
    ("gl_InstanceIndex", "in", "vert", "int", "InstanceIndex", "vulkan"),
    *[(f"gl_{name}{suffix}", "in", "vert", "int", builtin, gate)
      for name, builtin in (("BaseVertex", "BaseVertex"), ("BaseInstance", "BaseInstance"), ("DrawID", "DrawIndex"))
      for suffix, gate in (("", "460"), ("ARB", _DRAWS))],
    *[(f"gl_{name}", "in", "vert", "vec4", "", _OLD) for name in ["Vertex", *[f"MultiTexCoord{i}" for i in range(8)]]],
    ("gl_Color", "in", "vert frag", "vec4", "", _OLD),
    ("gl_SecondaryColor", "in", "vert frag", "vec4", "", _OLD),
    ("gl_Normal", "in", "vert", "vec3", "", _OLD),
    ("gl_FogCoord", "in", "vert", "float", "", _OLD),

    ("gl_PatchVerticesIn", "in", "tesc tese", "int", "PatchVertices", ""),
    ("gl_InvocationID", "in", "tesc geom", "int", "InvocationId", "tesc 400 es ARB_gpu_shader5"),
    ("gl_TessCoord", "in", "tese", "vec3", "TessCoord", ""),
    *[(f"gl_TessLevel{name}", direction, stage, f"float[{count}]", f"TessLevel{name}", "")
      for name, count in (("Outer", 4), ("Inner", 2)) for direction, stage in (("out", "tesc"), ("in", "tese"))],
    ("gl_PrimitiveID", "in", "tesc tese frag", "int", "PrimitiveId", "tesc tese 150 es320 EXT_geometry_shader"),
    ("gl_PrimitiveID", "out", "geom", "int", "PrimitiveId", ""),
    ("gl_PrimitiveIDIn", "in", "geom", "int", "PrimitiveId", ""),
    ("gl_Layer", "out", _LAST, "int", "Layer", "geom ARB_shader_viewport_layer_array"),
    ("gl_Layer", "in", "frag", "int", "Layer", "430 es320 ARB_fragment_layer_viewport EXT_geometry_shader"),
    ("gl_ViewportIndex", "out", "geom", "int", "ViewportIndex", "410 ARB_viewport_array"),
    ("gl_ViewportIndex", "out", "vert tese", "int", "ViewportIndex", "ARB_shader_viewport_layer_array"),
    ("gl_ViewportIndex", "in", "frag", "int", "ViewportIndex", "430 ARB_fragment_layer_viewport"),
    ("gl_PrimitiveShadingRateEXT", "out", "vert geom", "int", "PrimitiveShadingRateKHR", "EXT_fragment_shading_rate"),

    ("gl_FragCoord", "in", "frag", "vec4", "FragCoord", ""),
    ("gl_FrontFacing", "in", "frag", "bool", "FrontFacing", ""),
    ("gl_PointCoord", "in", "frag", "vec2", "PointCoord", ""),
    ("gl_SampleID", "in", "frag", "int", "SampleId", _SAMPLES),
    ("gl_SamplePosition", "in", "frag", "vec2", "SamplePosition", _SAMPLES),
    ("gl_SampleMaskIn", "in", "frag", "int[1]", "SampleMask", _MASKS),
    ("gl_HelperInvocation", "in", "frag", "bool", "HelperInvocation", "450 es310"),
    ("gl_ShadingRateEXT", "in", "frag", "int", "ShadingRateKHR", "EXT_fragment_shading_rate"),
    *[(f"gl_BaryCoord{kind}EXT", "in", "frag", "vec3", f"BaryCoord{kind}KHR", "EXT_fragment_shader_barycentric")
      for kind in ("", "NoPersp")],
    ("gl_SampleMask", "out", "frag", "int[1]", "SampleMask", _SAMPLES),
    ("gl_FragDepth", "out", "frag", "float", "FragDepth", "desktop es300"),
    ("gl_FragDepthEXT", "out", "frag", "float", "FragDepth", "EXT_frag_depth"),
    ("gl_FragStencilRefARB", "out", "frag", "int", "FragStencilRefEXT", "ARB_shader_stencil_export"),
    ("gl_FragColor", "out", "frag", "vec4", "", _OLD_OUTPUT),
    ("gl_FragData", "out", "frag", "vec4[8]", "", _OLD_OUTPUT),

    ("gl_NumWorkGroups", "in", WORKGROUP_STAGES, "uvec3", "NumWorkgroups", ""),
    ("gl_WorkGroupID", "in", WORKGROUP_STAGES, "uvec3", "WorkgroupId", ""),
    ("gl_LocalInvocationID", "in", WORKGROUP_STAGES, "uvec3", "LocalInvocationId", ""),
    ("gl_GlobalInvocationID", "in", WORKGROUP_STAGES, "uvec3", "GlobalInvocationId", ""),
    ("gl_LocalInvocationIndex", "in", WORKGROUP_STAGES, "uint", "LocalInvocationIndex", ""),

    ("gl_DrawID", "in", "task mesh", "int", "DrawIndex", "460"),
    ("gl_DrawIDARB", "in", "task mesh", "int", "DrawIndex", _DRAWS),
    *[(f"gl_Primitive{shape}IndicesEXT", "out", "mesh", f"{type}[]", f"Primitive{shape}IndicesEXT", _MESH)
      for shape, type in (("Point", "uint"), ("Line", "uvec2"), ("Triangle", "uvec3"))],

    *[(f"gl_{name}", "in", stages, type, builtin, "EXT_ray_tracing") for name, stages, type, builtin in (
        ("LaunchIDEXT", RAY_STAGES, "uvec3", "LaunchIdKHR"),
        ("LaunchSizeEXT", RAY_STAGES, "uvec3", "LaunchSizeKHR"),
        ("PrimitiveID", _HITS, "int", "PrimitiveId"),
        ("InstanceID", _HITS, "int", "InstanceId"),
        ("InstanceCustomIndexEXT", _HITS, "int", "InstanceCustomIndexKHR"),
        ("GeometryIndexEXT", _HITS, "int", "RayGeometryIndexKHR"),
        ("WorldRayOriginEXT", f"{_HITS} rmiss", "vec3", "WorldRayOriginKHR"),
        ("WorldRayDirectionEXT", f"{_HITS} rmiss", "vec3", "WorldRayDirectionKHR"),
        ("ObjectRayOriginEXT", _HITS, "vec3", "ObjectRayOriginKHR"),
        ("ObjectRayDirectionEXT", _HITS, "vec3", "ObjectRayDirectionKHR"),
        ("RayTminEXT", f"{_HITS} rmiss", "float", "RayTminKHR"),
        ("RayTmaxEXT", f"{_HITS} rmiss", "float", "RayTmaxKHR"),
        ("IncomingRayFlagsEXT", f"{_HITS} rmiss", "uint", "IncomingRayFlagsKHR"),
        ("HitTEXT", "rahit rchit", "float", "RayTmaxKHR"),
        ("HitKindEXT", "rahit rchit", "uint", "HitKindKHR"),
        ("ObjectToWorldEXT", _HITS, "mat4x3", "ObjectToWorldKHR"),
        ("WorldToObjectEXT", _HITS, "mat4x3", "WorldToObjectKHR"),
    )],
    ("gl_CullMaskEXT", "in", f"{_HITS} rmiss", "uint", "CullMaskKHR", "EXT_ray_cull_mask"),
    ("gl_HitTriangleVertexPositionsEXT", "in", "rahit rchit", "vec3[3]", "HitTriangleVertexPositionsKHR",
     "EXT_ray_tracing_position_fetch"),

    ("gl_NumSubgroups", "in", WORKGROUP_STAGES, "uint", "NumSubgroups", _BASIC),
    ("gl_SubgroupID", "in", WORKGROUP_STAGES, "uint", "SubgroupId", _BASIC),
    ("gl_SubgroupSize", "in", _ANY, "uint", "SubgroupSize", _BASIC),
    ("gl_SubgroupInvocationID", "in", _ANY, "uint", "SubgroupLocalInvocationId", _BASIC),
    *[(f"gl_Subgroup{test}Mask", "in", _ANY, "uvec4", f"Subgroup{test}Mask", "KHR_shader_subgroup_ballot")
      for test in ("Eq", "Ge", "Gt", "Le", "Lt")],
    ("gl_ViewIndex", "in", f"{_GRAPHICS} mesh", "int", "ViewIndex", "EXT_multiview"),
    ("gl_DeviceIndex", "in", _ANY, "int", "DeviceIndex", "EXT_device_group"),

    ("gl_DepthRange", "uniform", _ANY, "gl_DepthRangeParameters", "", "opengl"),
    ("gl_NumSamples", "uniform", "frag", "int", "", f"opengl & {_SAMPLES}"),
    *[(f"gl_{name}Matrix{form}", "uniform", _ANY, "mat4[8]" if name == "Texture" else "mat4", "", _OLD)
      for name in ("ModelView", "Projection", "ModelViewProjection", "Texture")
      for form in ("", "Inverse", "Transpose", "InverseTranspose")],
    *[(f"gl_{name}", "uniform", _ANY, type, "", _OLD) for type, names in {
        "mat3": "NormalMatrix",
        "float": "NormalScale",
        "vec4[8]": """ClipPlane TextureEnvColor EyePlaneS EyePlaneT EyePlaneR EyePlaneQ ObjectPlaneS ObjectPlaneT
                      ObjectPlaneR ObjectPlaneQ""",
        "gl_PointParameters": "Point",
        "gl_MaterialParameters": "FrontMaterial BackMaterial",
        "gl_LightSourceParameters[8]": "LightSource",
        "gl_LightModelParameters": "LightModel",
        "gl_LightModelProducts": "FrontLightModelProduct BackLightModelProduct",
        "gl_LightProducts[8]": "FrontLightProduct BackLightProduct",
        "gl_FogParameters": "Fog",
    }.items() for name in names.split()],
]
# fmt: on
VARIABLES: Final[dict[str, list[tuple[str, str, str, str, str]]]] = {}
for _name, _direction, _stages, _type, _builtin, _gate in _ROWS:
    VARIABLES.setdefault(_name, []).append((_direction, _stages, _type, _builtin, _gate))

STRUCTS: Final = {
    "gl_DepthRangeParameters": "float near far diff",
    "gl_PointParameters": """float size sizeMin sizeMax fadeThresholdSize distanceConstantAttenuation
        distanceLinearAttenuation distanceQuadraticAttenuation""",
    "gl_MaterialParameters": "vec4 emission ambient diffuse specular; float shininess",
    "gl_LightSourceParameters": """vec4 ambient diffuse specular position halfVector; vec3 spotDirection;
        float spotExponent spotCutoff spotCosCutoff constantAttenuation linearAttenuation quadraticAttenuation""",
    "gl_LightModelParameters": "vec4 ambient",
    "gl_LightModelProducts": "vec4 sceneColor",
    "gl_LightProducts": "vec4 ambient diffuse specular",
    "gl_FogParameters": "vec4 color; float density start end scale",
}

_STAGES: Final = "Vertex TessControl TessEvaluation Geometry Fragment Combined".split()
_TESSELLATION: Final = "400 es320 ARB_tessellation_shader EXT_tessellation_shader"
# By gate: each constant's name after `gl_Max`, and its value or values.
_LIMITS: Final = {
    "": """VertexAttribs=64 VertexTextureImageUnits=32 CombinedTextureImageUnits=80 TextureImageUnits=32
        DrawBuffers=8""",
    "desktop": "VertexUniformComponents=4096 FragmentUniformComponents=4096 VaryingFloats=128",
    "compatibility": "Lights=8 ClipPlanes=8 TextureUnits=8 TextureCoords=8",
    "410 es": "VertexUniformVectors=1024 FragmentUniformVectors=1024 VaryingVectors=32",
    "es300": "VertexOutputVectors=32 FragmentInputVectors=32",
    "130": "VaryingComponents=128",
    "130 es300": "ProgramTexelOffset=7",
    _CLIP: "ClipDistances=8",
    _CULL: "CullDistances=8 CombinedClipAndCullDistances=8",
    "150 es320 EXT_geometry_shader": """VertexOutputComponents=128 FragmentInputComponents=128
        GeometryInputComponents=128 GeometryOutputComponents=128 GeometryTextureImageUnits=32
        GeometryOutputVertices=1024 GeometryTotalOutputComponents=1024 GeometryUniformComponents=4096
        GeometryVaryingComponents=128""",
    _TESSELLATION: """TessControlInputComponents=128 TessControlOutputComponents=128 TessControlTextureImageUnits=32
        TessControlUniformComponents=4096 TessControlTotalOutputComponents=4096 TessEvaluationInputComponents=128
        TessEvaluationOutputComponents=128 TessEvaluationTextureImageUnits=32 TessEvaluationUniformComponents=4096
        TessPatchComponents=120 PatchVertices=32 TessGenLevel=64""",
    "410 ARB_viewport_array": "Viewports=16",
    "420 es310 ARB_shader_image_load_store": " ".join([f"{stage}ImageUniforms=8" for stage in _STAGES])
    + " ImageUnits=8 ImageSamples=4 CombinedImageUnitsAndFragmentOutputs=16 CombinedShaderOutputResources=16",
    "420 es310 ARB_shader_atomic_counters": " ".join(
        [f"{stage}AtomicCounters=4096 {stage}AtomicCounterBuffers=8" for stage in _STAGES]
    )
    + " AtomicCounterBindings=8 AtomicCounterBufferSize=16384",
    "430 es310 ARB_compute_shader": """ComputeWorkGroupCount=65535,65535,65535 ComputeWorkGroupSize=1024,1024,1024
        ComputeUniformComponents=1024 ComputeTextureImageUnits=32 ComputeImageUniforms=8 ComputeAtomicCounters=4096
        ComputeAtomicCounterBuffers=8""",
    "440 ARB_enhanced_layouts": "TransformFeedbackBuffers=4 TransformFeedbackInterleavedComponents=64",
    "400 es320 OES_sample_variables": "Samples=4",
}
# By gate: a pattern for the names, and for each its middle and its value.
_ENUMERATIONS: Final = [
    (RAYS, "gl_RayFlags{}EXT", """None=0u Opaque=1u NoOpaque=2u TerminateOnFirstHit=4u SkipClosestHitShader=8u
        CullBackFacingTriangles=16u CullFrontFacingTriangles=32u CullOpaque=64u CullNoOpaque=128u"""),
    ("EXT_ray_flags_primitive_culling", "gl_RayFlagsSkip{}EXT", "Triangles=256u AABB=512u"),
    ("EXT_opacity_micromap", "gl_RayFlags{}EXT", "ForceOpacityMicromap2State=1024u"),
    (RAYS, "gl_HitKind{}FacingTriangleEXT", "Front=254u Back=255u"),
    ("EXT_ray_query", "gl_RayQuery{}EXT", """CandidateIntersection=0u CommittedIntersection=1u
        CommittedIntersectionNone=0u CommittedIntersectionTriangle=1u CommittedIntersectionGenerated=2u
        CandidateIntersectionTriangle=0u CandidateIntersectionAABB=1u"""),
    ("KHR_memory_scope_semantics", "gl_Scope{}", "Device=1 Workgroup=2 Subgroup=3 Invocation=4 QueueFamily=5"),
    ("KHR_memory_scope_semantics & EXT_ray_tracing", "gl_Scope{}", "ShaderCallEXT=6"),
    ("KHR_memory_scope_semantics", "gl_Semantics{}",
     "Relaxed=0 Acquire=2 Release=4 AcquireRelease=8 MakeAvailable=8192 MakeVisible=16384 Volatile=32768"),
    ("KHR_memory_scope_semantics", "gl_StorageSemantics{}", "None=0 Buffer=64 Shared=256 Image=2048 Output=4096"),
    ("KHR_cooperative_matrix", "gl_Matrix{}", "UseA=0 UseB=1 UseAccumulator=2 OperandsSaturatingAccumulation=16"),
    ("KHR_cooperative_matrix", "gl_CooperativeMatrixLayout{}", "RowMajor=0 ColumnMajor=1"),
    ("EXT_fragment_shading_rate", "gl_ShadingRateFlag{}PixelsEXT",
     "2Vertical=1 4Vertical=2 2Horizontal=4 4Horizontal=8"),
    ("130 es300", "gl_Min{}", "ProgramTexelOffset=-8"),
    *[(gate, "gl_Max{}", pairs) for gate, pairs in _LIMITS.items()],
]  # fmt: skip
CONSTANTS: Final = {
    pattern.replace("{}", name): (value, gate)
    for gate, pattern, pairs in _ENUMERATIONS
    for name, _, value in [pair.partition("=") for pair in pairs.split()]
}


def limit(name: str, axis: int = 0) -> int:
    return int(CONSTANTS[f"gl_Max{name}"][0].split(",")[axis])

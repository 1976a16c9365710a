"""The capabilities and extensions that nirshade understands. A module that declares any other is refused by name."""

from nirshade.hints import Final

_CORE: Final = """
    Matrix Shader Geometry Tessellation Float16 Float64 Int8 Int16 Int64 Int64Atomics AtomicStorage
    TessellationPointSize GeometryPointSize ClipDistance CullDistance SampleRateShading DerivativeControl
    InterpolationFunction TransformFeedback GeometryStreams MultiViewport ShaderLayer ShaderViewportIndex
    UniformDecoration

    ImageGatherExtended StorageImageMultisample ImageCubeArray ImageRect SampledRect InputAttachment SparseResidency
    MinLod Sampled1D Image1D SampledCubeArray SampledBuffer ImageBuffer ImageMSArray StorageImageExtendedFormats
    ImageQuery StorageImageReadWithoutFormat StorageImageWriteWithoutFormat
    UniformBufferArrayDynamicIndexing SampledImageArrayDynamicIndexing StorageBufferArrayDynamicIndexing
    StorageImageArrayDynamicIndexing

    GroupNonUniform GroupNonUniformVote GroupNonUniformArithmetic GroupNonUniformBallot GroupNonUniformShuffle
    GroupNonUniformShuffleRelative GroupNonUniformClustered GroupNonUniformQuad
"""
_NEVER: Final = (9, 9)
# Each extension after `SPV_`, the version that took it in, and its capabilities. A word in lower case is something
# else that needs it, as requirements.py calls that.
# fmt: off
EXTENSIONS: Final = [
    ("KHR_shader_draw_parameters", (1, 3), "DrawParameters"),
    ("KHR_multiview", (1, 3), "MultiView"),
    ("KHR_device_group", (1, 3), "DeviceGroup"),
    ("KHR_storage_buffer_storage_class", (1, 3), "storage_buffer_class"),
    ("KHR_variable_pointers", (1, 3), "VariablePointersStorageBuffer VariablePointers"),
    ("KHR_16bit_storage", (1, 3),
     "StorageBuffer16BitAccess UniformAndStorageBuffer16BitAccess StoragePushConstant16 StorageInputOutput16"),
    ("KHR_float_controls", (1, 4),
     "DenormPreserve DenormFlushToZero SignedZeroInfNanPreserve RoundingModeRTE RoundingModeRTZ"),
    ("KHR_8bit_storage", (1, 5), "StorageBuffer8BitAccess UniformAndStorageBuffer8BitAccess StoragePushConstant8"),
    ("EXT_descriptor_indexing", (1, 5), """ShaderNonUniform RuntimeDescriptorArray InputAttachmentArrayDynamicIndexing
     UniformTexelBufferArrayDynamicIndexing StorageTexelBufferArrayDynamicIndexing UniformBufferArrayNonUniformIndexing
     SampledImageArrayNonUniformIndexing StorageBufferArrayNonUniformIndexing StorageImageArrayNonUniformIndexing
     InputAttachmentArrayNonUniformIndexing UniformTexelBufferArrayNonUniformIndexing
     StorageTexelBufferArrayNonUniformIndexing"""),
    ("KHR_physical_storage_buffer", (1, 5), "PhysicalStorageBufferAddresses"),
    ("KHR_vulkan_memory_model", (1, 5), "VulkanMemoryModel VulkanMemoryModelDeviceScope"),
    ("EXT_demote_to_helper_invocation", (1, 6), "DemoteToHelperInvocation"),
    ("KHR_terminate_invocation", (1, 6), "terminate_invocation"),
    ("KHR_non_semantic_info", (1, 6), "printf"),
    ("KHR_integer_dot_product", (1, 6),
     "DotProduct DotProductInputAll DotProductInput4x8Bit DotProductInput4x8BitPacked"),
    *[(name, _NEVER, capabilities) for name, capabilities in {
        "KHR_compute_shader_derivatives": "ComputeDerivativeGroupQuadsKHR ComputeDerivativeGroupLinearKHR",
        "KHR_cooperative_matrix": "CooperativeMatrixKHR",
        "KHR_expect_assume": "ExpectAssumeKHR",
        "KHR_fragment_shader_barycentric": "FragmentBarycentricKHR",
        "KHR_fragment_shading_rate": "FragmentShadingRateKHR",
        "KHR_post_depth_coverage": "SampleMaskPostDepthCoverage",
        "KHR_quad_control": "QuadControlKHR",
        "KHR_ray_cull_mask": "RayCullMaskKHR",
        "KHR_ray_query": "RayQueryKHR",
        "KHR_ray_tracing": "RayTracingKHR",
        "KHR_ray_tracing_position_fetch": "RayTracingPositionFetchKHR RayQueryPositionFetchKHR",
        "KHR_shader_atomic_counter_ops": "AtomicStorageOps",
        "KHR_shader_ballot": "SubgroupBallotKHR",
        "KHR_shader_clock": "ShaderClockKHR",
        "KHR_subgroup_rotate": "GroupNonUniformRotateKHR",
        "KHR_subgroup_vote": "SubgroupVoteKHR",
        "KHR_workgroup_memory_explicit_layout": """WorkgroupMemoryExplicitLayoutKHR
            WorkgroupMemoryExplicitLayout8BitAccessKHR WorkgroupMemoryExplicitLayout16BitAccessKHR""",
        "EXT_fragment_fully_covered": "FragmentFullyCoveredEXT",
        "EXT_fragment_invocation_density": "FragmentDensityEXT",
        "EXT_fragment_shader_interlock":
            "FragmentShaderSampleInterlockEXT FragmentShaderPixelInterlockEXT FragmentShaderShadingRateInterlockEXT",
        "EXT_mesh_shader": "MeshShadingEXT",
        "EXT_opacity_micromap": "RayTracingOpacityMicromapEXT",
        "EXT_replicated_composites": "ReplicatedCompositesEXT",
        "EXT_shader_atomic_float_add": "AtomicFloat32AddEXT AtomicFloat64AddEXT",
        "EXT_shader_atomic_float_min_max": "AtomicFloat32MinMaxEXT AtomicFloat64MinMaxEXT",
        "EXT_shader_image_int64": "Int64ImageEXT",
        "EXT_shader_stencil_export": "StencilExportEXT",
        "EXT_shader_tile_image":
            "TileImageColorReadAccessEXT TileImageDepthReadAccessEXT TileImageStencilReadAccessEXT",
        "EXT_shader_viewport_index_layer": "ShaderViewportIndexLayerEXT",
        "AMD_gpu_shader_half_float_fetch": "Float16ImageAMD",
        "AMD_shader_ballot": "Groups",
        "AMD_shader_image_load_store_lod": "ImageReadWriteLodAMD",
        "AMD_texture_gather_bias_lod": "ImageGatherBiasLodAMD",
        "ARM_core_builtins": "CoreBuiltinsARM",
        "NV_ray_tracing": "RayTracingNV",
        "NV_shader_sm_builtins": "ShaderSMBuiltinsNV",
        "VALVE_mixed_float_dot_product": "DotProductFloat16AccFloat32VALVE DotProductFloat16AccFloat16VALVE",
    }.items()],
]
# fmt: on
# These have no capability, or are an older name for an extension above.
_OTHERS: Final = """KHR_no_integer_wrap_decoration KHR_relaxed_extended_instruction EXT_physical_storage_buffer
    GOOGLE_decorate_string GOOGLE_hlsl_functionality1 GOOGLE_user_type AMD_gcn_shader AMD_gpu_shader_half_float
    AMD_gpu_shader_int16 AMD_shader_early_and_late_fragment_tests AMD_shader_explicit_vertex_parameter
    AMD_shader_trinary_minmax NV_compute_shader_derivatives NV_fragment_shader_barycentric NV_shading_rate
    NV_viewport_array2 KHR_maximal_reconvergence KHR_subgroup_uniform_control_flow"""

SUPPORTED: Final = frozenset(
    [*_CORE.split(), "RayTraversalPrimitiveCullingKHR"]  # which ray tracing and ray queries both have
    + [name for _, _, names in EXTENSIONS for name in names.split() if name[0].isupper()]
)
KNOWN_EXTENSIONS: Final = frozenset([f"SPV_{name}" for name in [*[row[0] for row in EXTENSIONS], *_OTHERS.split()]])

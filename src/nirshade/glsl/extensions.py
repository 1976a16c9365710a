"""The extensions, without their `GL_` prefix. What each one adds is written in the gates of other tables."""

from __future__ import annotations

from nirshade.hints import Final

_EXPLICIT: Final = "EXT_shader_explicit_arithmetic_types"
_EXPLICIT_TYPES: Final = [f"{_EXPLICIT}_{t}" for t in "int8 int16 int32 int64 float16 float32 float64".split()]
_SUBGROUPS: Final = [
    f"KHR_shader_subgroup_{name}"
    for name in "vote arithmetic ballot shuffle shuffle_relative clustered quad rotate".split()
]
# OpenGL ES has each of these twice, as EXT and as OES. Gates use the EXT name.
_TWINS: Final = """geometry_shader geometry_point_size gpu_shader5 primitive_bounding_box shader_io_blocks
    tessellation_shader tessellation_point_size texture_buffer texture_cube_map_array""".split()

# By the gate of the languages that have them.
EXTENSIONS: Final = {
    "desktop": """
        ARB_arrays_of_arrays ARB_compatibility ARB_compute_shader ARB_conservative_depth ARB_cull_distance
        ARB_derivative_control ARB_draw_buffers ARB_draw_instanced ARB_enhanced_layouts ARB_explicit_attrib_location
        ARB_explicit_uniform_location ARB_fragment_coord_conventions ARB_fragment_layer_viewport ARB_fragment_shader
        ARB_gpu_shader5 ARB_gpu_shader_fp64 ARB_gpu_shader_int64 ARB_sample_shading ARB_separate_shader_objects
        ARB_shader_atomic_counters ARB_shader_atomic_counter_ops ARB_shader_bit_encoding ARB_shader_draw_parameters
        ARB_shader_group_vote ARB_shader_image_load_store ARB_shader_image_size ARB_shader_precision
        ARB_shader_stencil_export ARB_shader_storage_buffer_object ARB_shader_texture_image_samples
        ARB_shader_texture_lod ARB_shader_viewport_layer_array ARB_shading_language_420pack
        ARB_shading_language_include ARB_shading_language_packing ARB_sparse_texture2 ARB_sparse_texture_clamp
        ARB_tessellation_shader ARB_texture_cube_map_array ARB_texture_gather ARB_texture_multisample
        ARB_texture_query_levels ARB_texture_query_lod ARB_texture_rectangle ARB_uniform_buffer_object
        ARB_vertex_attrib_64bit ARB_vertex_shader ARB_viewport_array EXT_texture_array
        EXT_shader_image_load_formatted AMD_gpu_shader_half_float AMD_gpu_shader_int16
        """.split(),
    "es": """
        OES_standard_derivatives OES_texture_3D EXT_frag_depth EXT_shader_texture_lod EXT_draw_buffers
        EXT_shader_non_constant_global_initializers
        """.split(),
    "es300": """
        OES_sample_variables OES_shader_multisample_interpolation EXT_clip_cull_distance EXT_conservative_depth
        NV_shader_noperspective_interpolation
        """.split(),
    "es310": [
        *[f"{vendor}_{name}" for vendor in ("EXT", "OES") for name in _TWINS],
        *"OES_shader_image_atomic OES_texture_storage_multisample_2d_array EXT_shader_implicit_conversions".split(),
    ],
    "desktop es": ["GOOGLE_include_directive", "GOOGLE_cpp_style_line_directive", "EXT_shader_integer_mix"],
    "vulkan & 450 es320": """
        EXT_buffer_reference EXT_buffer_reference2 EXT_buffer_reference_uvec2 EXT_mesh_shader EXT_integer_dot_product
        EXT_fragment_shader_barycentric KHR_cooperative_matrix
        """.split(),
    "vulkan & 460": """
        EXT_ray_tracing EXT_ray_query EXT_ray_cull_mask EXT_ray_flags_primitive_culling EXT_ray_tracing_position_fetch
        EXT_opacity_micromap
        """.split(),
    "140 es310": [
        *"""
        KHR_shader_subgroup_basic KHR_vulkan_glsl EXT_control_flow_attributes EXT_control_flow_attributes2
        EXT_debug_printf EXT_demote_to_helper_invocation EXT_device_group EXT_multiview EXT_nonuniform_qualifier
        EXT_samplerless_texture_functions EXT_scalar_block_layout EXT_shader_16bit_storage EXT_shader_8bit_storage
        EXT_shader_atomic_float EXT_shader_atomic_int64 EXT_terminate_invocation EXT_fragment_shading_rate
        EXT_shader_subgroup_extended_types_int8 EXT_shader_subgroup_extended_types_int16
        EXT_shader_subgroup_extended_types_int64 EXT_shader_subgroup_extended_types_float16
        KHR_memory_scope_semantics EXT_null_initializer EXT_shared_memory_block EXT_spirv_intrinsics
        EXT_shader_realtime_clock EXT_shader_atomic_float2 EXT_expect_assume
        """.split(),
        *_SUBGROUPS,
        _EXPLICIT,
        *_EXPLICIT_TYPES,
    ],
}

# Enabling an extension makes these true in gates as well. A word in lower case stands for several extensions.
IMPLIED: Final = {
    _EXPLICIT: _EXPLICIT_TYPES,
    **{name: [name.rpartition("_")[2] + "_types", "explicit_types"] for name in _EXPLICIT_TYPES},
    **{name: ["KHR_shader_subgroup_basic"] for name in _SUBGROUPS},
    **{f"OES_{name}": [f"EXT_{name}"] for name in _TWINS},
    "EXT_geometry_shader": ["EXT_shader_io_blocks"],
    "EXT_tessellation_shader": ["EXT_shader_io_blocks"],
    "EXT_control_flow_attributes2": ["EXT_control_flow_attributes"],
    "EXT_buffer_reference2": ["EXT_buffer_reference"],
    "EXT_buffer_reference_uvec2": ["EXT_buffer_reference"],
    "KHR_cooperative_matrix": ["KHR_memory_scope_semantics"],
    "EXT_mesh_shader": ["EXT_shader_io_blocks"],
    "ARB_compatibility": ["compatibility"],
    "ARB_gpu_shader_int64": ["int64_types"],
    "AMD_gpu_shader_half_float": ["float16_types"],
    "AMD_gpu_shader_int16": ["int16_types"],
    **{f"EXT_shader_subgroup_extended_types_{t}": [f"{_EXPLICIT}_{t}"] for t in ("int8", "int16", "int64", "float16")},
}

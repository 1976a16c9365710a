"""The words that cannot be names. Types are in typenames.py."""

from __future__ import annotations

from nirshade.glsl.language import Language
from nirshade.glsl.typenames import ATOMIC_COUNTERS, IMAGES, TYPE_NAMES, VULKAN, named_type
from nirshade.hints import Final

BUFFERS: Final = "430 es310 ARB_shader_storage_buffer_object"
COMPUTE: Final = "430 es310 ARB_compute_shader"
TESSELLATION: Final = "400 es320 ARB_tessellation_shader EXT_tessellation_shader"
SHADER5: Final = "400 es320 ARB_gpu_shader5 EXT_gpu_shader5"
PACK420: Final = "420 ARB_shading_language_420pack"
_LAYOUT: Final = f"""140 es300 ARB_explicit_attrib_location ARB_explicit_uniform_location ARB_fragment_coord_conventions
    ARB_conservative_depth ARB_separate_shader_objects ARB_uniform_buffer_object ARB_compute_shader
    ARB_tessellation_shader {PACK420} {BUFFERS} {IMAGES} {ATOMIC_COUNTERS}"""
SPIRV_QUALIFIERS: Final = tuple(
    """spirv_instruction spirv_execution_mode spirv_execution_mode_id spirv_decorate spirv_decorate_id
    spirv_decorate_string spirv_storage_class spirv_by_reference spirv_literal""".split()
)

# The words, the gate where they mean something, and the gate where they are reserved even if they do not.
_ROWS: Final = [
    ("break continue do for while if else discard return struct true false const uniform in out inout", "", ""),
    ("attribute varying", "legacy compatibility es100only", ""),
    ("centroid", "120 es300", "120 es300"),
    ("invariant", "120 es", "120 es"),
    ("switch default", "130 es300", ""),
    ("case smooth", "130 es300", "130 es300"),
    ("flat", "130 es300", "130 es"),
    ("noperspective", "130 NV_shader_noperspective_interpolation", "130 es300"),
    ("highp mediump lowp precision", "130 es", "120 es"),
    ("layout", _LAYOUT, "140 es300"),
    ("patch", TESSELLATION, "400 es300"),
    ("sample", "400 es320 ARB_gpu_shader5 OES_shader_multisample_interpolation", "400 es300"),
    ("precise", SHADER5, "400 es310"),
    ("coherent restrict readonly writeonly", f"{IMAGES} {BUFFERS}", "420 es300"),
    ("volatile", f"{IMAGES} {BUFFERS}", ""),
    ("buffer", BUFFERS, "430 es310"),
    ("shared", f"{COMPUTE} EXT_mesh_shader", "430 es310"),
    ("nonuniformEXT", "EXT_nonuniform_qualifier", "never"),
    ("demote", "EXT_demote_to_helper_invocation", "never"),
    ("terminateInvocation", "EXT_terminate_invocation", "never"),
    ("""rayPayloadEXT rayPayloadInEXT hitAttributeEXT callableDataEXT callableDataInEXT shadercallcoherent
        ignoreIntersectionEXT terminateRayEXT""", "EXT_ray_tracing", "never"),
    ("perprimitiveEXT taskPayloadSharedEXT", "EXT_mesh_shader", "never"),
    ("pervertexEXT", "EXT_fragment_shader_barycentric", "never"),
    ("devicecoherent queuefamilycoherent workgroupcoherent subgroupcoherent nonprivate", "KHR_memory_scope_semantics",
     "never"),
    ("coopmat", "KHR_cooperative_matrix", "never"),
    (" ".join([*SPIRV_QUALIFIERS, "spirv_type"]), "EXT_spirv_intrinsics", "never"),
    ("""asm class union enum typedef template this goto inline noinline public static extern external interface long
        short half fixed unsigned input output hvec2 hvec3 hvec4 fvec2 fvec3 fvec4 sampler3DRect sizeof cast namespace
        using""", "never", ""),
    ("common partition active filter", "never", "130 es300"),
    ("superp", "never", "130 es"),
    ("resource", "never", "420 es300"),
    ("subroutine", "never", "400 es300"),
    ("packed", "never", "before140 es100only"),
    ("row_major image1DShadow image2DShadow image1DArrayShadow image2DArrayShadow", "never", "130 & before140"),
]  # fmt: skip
KEYWORDS: Final = {word: (gate, reserved) for words, gate, reserved in _ROWS for word in words.split()}
_ALWAYS_RESERVED: Final = frozenset(
    """double dvec2 dvec3 dvec4 sampler1D sampler3D sampler1DShadow sampler2DShadow sampler2DRect
    sampler2DRectShadow""".split()
)


def is_reserved(word: str, language: Language) -> bool:
    if word in KEYWORDS:
        return any([language.has(gate) for gate in KEYWORDS[word]])
    if word not in TYPE_NAMES:
        return False
    gate = named_type(word)[1]
    if VULKAN in gate:  # OpenGL's shaders often call a variable `sampler`
        return language.is_vulkan
    is_foreseen = ("image" in word and "MS" not in word and "CubeA" not in word) or word == "samplerBuffer"
    return language.has(gate) or word in _ALWAYS_RESERVED or (is_foreseen and language.has("130 es300"))

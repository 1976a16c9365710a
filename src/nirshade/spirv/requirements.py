"""Works out the capabilities and extensions that a shader needs, for input that does not list its own."""

from __future__ import annotations

from nirshade.hints import Final
from nirshade.nir import access, intrinsics, modes, structure, texture, types
from nirshade.nir.ir import NON_UNIFORM, Constant, Instr, Shader, SpecConstant, Variable, deref_root
from nirshade.nir.qualifiers import Qualifiers
from nirshade.nir.types import ArrayType, CooperativeMatrixType, ImageType, MatrixType, PointerType, StructType, Type
from nirshade.nir.walk import instructions
from nirshade.spirv.capabilities import EXTENSIONS

_DEVICE: Final = intrinsics.SCOPES.index("device")
_GROUP: Final = "GroupNonUniform"
# What needs each capability: operations, built-ins, qualifiers, execution modes, stages, variable modes and formats.
_NEEDED_BY: Final = {
    "Geometry": "geom",
    "Tessellation": "tesc tese",
    "ClipDistance": "ClipDistance",
    "CullDistance": "CullDistance",
    "SampleRateShading": "SampleId SamplePosition sample",
    "MultiViewport": "ViewportIndex",
    "DrawParameters": "BaseVertex BaseInstance DrawIndex",
    "MultiView": "ViewIndex",
    "DeviceGroup": "DeviceIndex",
    "StencilExportEXT": "FragStencilRefEXT",
    "FragmentShadingRateKHR": "ShadingRateKHR PrimitiveShadingRateKHR",
    "TransformFeedback": "Xfb",
    "AtomicStorage": "atomic_counter",
    "GeometryStreams": "stream emit_stream_vertex end_stream_primitive",
    "DerivativeControl": "ddx_fine ddy_fine fwidth_fine ddx_coarse ddy_coarse fwidth_coarse",
    "InterpolationFunction": "interp_deref_at_centroid interp_deref_at_sample interp_deref_at_offset",
    "DemoteToHelperInvocation": "demote is_helper_invocation",
    "ImageQuery": "txs lod query_levels texture_samples image_deref_size image_deref_samples image_deref_levels",
    "SparseResidency": "is_sparse_texels_resident image_deref_sparse_load",
    _GROUP: "elect NumSubgroups SubgroupId SubgroupSize SubgroupLocalInvocationId",
    f"{_GROUP}Vote": "vote_all vote_any vote_eq",
    f"{_GROUP}Ballot": """ballot inverse_ballot ballot_bitfield_extract ballot_bit_count ballot_find_lsb ballot_find_msb
        read_first_invocation read_invocation SubgroupEqMask SubgroupGeMask SubgroupGtMask SubgroupLeMask
        SubgroupLtMask""",
    f"{_GROUP}Shuffle": "shuffle shuffle_xor",
    f"{_GROUP}ShuffleRelative": "shuffle_up shuffle_down",
    f"{_GROUP}Arithmetic": "inclusive_scan exclusive_scan",
    f"{_GROUP}Quad": "quad_broadcast quad_swap",
    f"{_GROUP}RotateKHR": "rotate",
    "RayTracingKHR": "rgen rint rahit rchit rmiss rcall",
    "RayCullMaskKHR": "CullMaskKHR",
    "RayTracingPositionFetchKHR": "HitTriangleVertexPositionsKHR",
    "RayQueryPositionFetchKHR": "OpRayQueryGetIntersectionTriangleVertexPositionsKHR",
    "MeshShadingEXT": "task mesh per_primitive",
    "FragmentBarycentricKHR": "BaryCoordKHR BaryCoordNoPerspKHR per_vertex",
    "VulkanMemoryModel": "Vulkan",
    "ShaderClockKHR": "OpReadClockKHR",
    "ExpectAssumeKHR": "OpAssumeTrueKHR OpExpectKHR",
}
_CAPABILITY_OF: Final = {cause: name for name, causes in _NEEDED_BY.items() for cause in causes.split()}
# For a small type in each mode. The size in bits goes in the braces.
_STORAGE: Final = {
    modes.MEM_SSBO: "StorageBuffer{}BitAccess",
    modes.MEM_GLOBAL: "StorageBuffer{}BitAccess",
    modes.SHADER_RECORD: "StorageBuffer{}BitAccess",
    modes.MEM_UBO: "UniformAndStorageBuffer{}BitAccess",
    modes.MEM_PUSH_CONST: "StoragePushConstant{}",
    modes.SHADER_IN: "StorageInputOutput{}",
    modes.SHADER_OUT: "StorageInputOutput{}",
}
_SHARED_BLOCKS: Final = "WorkgroupMemoryExplicitLayout{}KHR"
# These came with open arrays of descriptors. glslang leaves out the older four of their kind.
_WITH_OPEN_ARRAYS: Final = [
    f"{kind}ArrayDynamicIndexing" for kind in ("InputAttachment", "UniformTexelBuffer", "StorageTexelBuffer")
]
_BASIC_FORMATS: Final = ("", "r32f", "r32i", "r32ui")
_DIMS: Final = {"1D": "1D", "2DRect": "Rect", "Buffer": "Buffer"}


def declare_requirements(shader: Shader) -> None:
    """Adds to those that it has. A name in lower case is no capability, and only leads to an extension."""
    finder = _Finder(shader)
    finder.run()
    needs = finder.needs | {_CAPABILITY_OF[cause] for cause in finder.causes if cause in _CAPABILITY_OF}
    needs.update(shader.capabilities)
    if "RayTracingKHR" not in needs and needs & {"RayTraversalPrimitiveCullingKHR", "RayTracingOpacityMicromapEXT"}:
        needs.add("RayQueryKHR")
    shader.capabilities = ["Shader", *sorted([name for name in needs if not name[:1].islower() and name != "Shader"])]
    needs |= finder.causes
    wanted = [name for name, core, causes in EXTENSIONS if shader.spirv_version < core and needs & set(causes.split())]
    shader.extensions = sorted({*shader.extensions, *[f"SPV_{name}" for name in wanted]})


class _Finder:
    def __init__(self, shader: Shader) -> None:
        self.shader = shader
        self.stage = shader.entry_points[0].stage.name if shader.entry_points else ""
        self.needs: set[str] = set()
        self.causes = {self.stage, shader.memory_model}
        self.causes.update([name for entry in shader.entry_points for name, _ in entry.modes])
        self.seen: set[tuple[Type, str]] = set()
        self.stored_sizes: set[int] = set()  # of the small types that have a storage capability

    def run(self) -> None:
        for variable in self.shader.variables:
            self._variable(variable)
        for referent in self.shader.referents.values():
            self.needs.add("PhysicalStorageBufferAddresses")
            self._type(referent, _STORAGE[modes.MEM_GLOBAL])
        for spec in self.shader.spec_constants:
            self._type(spec.type)
        for function in self.shader.functions:
            for type in [function.result, *[value.type for value in [*function.params, *function.locals]]]:
                self._type(type.pointee if isinstance(type, PointerType) else type)
            for instr in instructions(function.body):
                self._instr(instr)

    def _type(self, type: Type, storage: str = "") -> None:
        """A small type that is only stored needs no more than the `storage` capability."""
        if type.bit_size == 32 or (type, storage) in self.seen:
            return
        self.seen.add((type, storage))
        if isinstance(type, StructType):
            for member in type.members:
                self._qualifiers(member.qualifiers)
                self._type(member.type, storage)
        elif isinstance(type, (ArrayType, MatrixType)):
            self._type(type.child(0), storage)
            if isinstance(type, MatrixType) and type.column.bit_size == 16:
                self._type(type.column)
        elif isinstance(type, ImageType):
            self._image(type)
        elif isinstance(type, CooperativeMatrixType):
            self.needs.add("CooperativeMatrixKHR")
            self._type(type.element)
        elif type is types.RAY_QUERY or (type is types.ACCELERATION_STRUCTURE and self.stage[:1] != "r"):
            self.needs.add("RayQueryKHR")
        elif storage and 1 < type.bit_size < 32:
            self.needs.add(storage.format(type.bit_size))
            self.stored_sizes.add(type.bit_size)
        elif type.bit_size > 1:
            self.needs.add(f"{'Float' if type.base == 'float' else 'Int'}{type.bit_size}")

    def _image(self, image: ImageType) -> None:
        kind, dim = "Image" if image.kind == "image" else "Sampled", image.dim.name
        if dim == "Subpass":
            self.needs.add("InputAttachment")
        elif dim in _DIMS or (dim == "Cube" and image.is_array):
            self.needs.add(kind + _DIMS.get(dim, "CubeArray"))
        elif image.is_multisample and kind == "Image":
            self.needs.update(["StorageImageMultisample", *["ImageMSArray"] * image.is_array])
        is_basic = image.format in _BASIC_FORMATS or image.format.startswith("rgba")
        if not is_basic or image.format in ("rgba16", "rgba16_snorm"):
            self.needs.add("StorageImageExtendedFormats")

    def _qualifiers(self, own: Qualifiers) -> None:
        builtin, stage = own.text("builtin"), self.stage
        self.causes.update([builtin, *own.items])
        if builtin == "PointSize" and stage in ("tesc", "tese", "geom"):
            self.needs.add("GeometryPointSize" if stage == "geom" else "TessellationPointSize")
        elif builtin in ("Layer", "PrimitiveId") and stage == "frag":
            self.needs.add("Geometry")
        elif builtin in ("Layer", "ViewportIndex") and stage in ("vert", "tese"):
            self.needs.add(f"Shader{builtin}" if self.shader.spirv_version >= (1, 5) else "ShaderViewportIndexLayerEXT")

    def _variable(self, variable: Variable) -> None:
        type, mode = variable.pointee, variable.mode
        self.causes.add(mode.name)
        self._qualifiers(variable.qualifiers)
        block, storage = types.without_arrays(type), _STORAGE.get(mode, "")
        if mode is modes.MEM_SHARED and isinstance(block, StructType) and "block" in block.qualifiers:
            self.needs.add(_SHARED_BLOCKS.format(""))
            storage = _SHARED_BLOCKS.format("{}BitAccess")
        self._type(type, storage)
        if mode is modes.MEM_SSBO and isinstance(block, StructType) and "block" in block.qualifiers:
            self.causes.add("storage_buffer_class")
        if isinstance(type, ArrayType) and not type.count:
            self.needs.add("RuntimeDescriptorArray")

    def _instr(self, instr: Instr) -> None:
        op, srcs = instr.op, instr.srcs
        if instr.flags & NON_UNIFORM:
            self.needs.add("ShaderNonUniform")
        if instr.flags & access.COHERENT_IN[_DEVICE]:
            self.needs.add("VulkanMemoryModelDeviceScope")
        if op.kind == "deref":
            if isinstance(srcs[0], Variable) and op is structure.DEREF_ARRAY and not isinstance(srcs[1], Constant):
                self._descriptor_index(srcs[0], bool(instr.flags & NON_UNIFORM))
            return
        is_access = op is intrinsics.LOAD_DEREF or op is intrinsics.STORE_DEREF
        is_resize = op.name[:3] in ("f2f", "i2i", "u2u")
        for value in [instr, *srcs]:
            if value.type.bit_size != 32 and not isinstance(value.type, PointerType):
                is_moved = (is_access or is_resize) and not isinstance(value, Constant)
                if not is_moved or value.type.bit_size not in self.stored_sizes:
                    self._type(value.type)
        if op.kind == "tex":
            self._texture(instr)
        if op.kind in ("tex", "intrinsic", "foreign") and not is_access:
            self.causes.add(op.name)
            self._intrinsic(instr)
        elif op.spirv.startswith(("SDot", "UDot", "SUDot")):
            given = srcs[0].type
            form = "4x8BitPacked" if not given.count else "4x8Bit" if (given.count, given.bit_size) == (4, 8) else "All"
            self.needs.update(["DotProduct", f"DotProductInput{form}"])

    def _descriptor_index(self, variable: Variable, is_non_uniform: bool) -> None:
        element = types.without_arrays(variable.pointee)
        kind = {modes.MEM_UBO: "UniformBuffer", modes.MEM_SSBO: "StorageBuffer"}.get(variable.mode, "")
        if element is types.SAMPLER:
            kind = "SampledImage"
        elif isinstance(element, ImageType):
            is_storage = element.kind == "image"
            texels = "StorageTexelBuffer" if is_storage else "UniformTexelBuffer"
            kind = {"Subpass": "InputAttachment", "Buffer": texels}.get(element.dim.name, "")
            kind = kind or ("StorageImage" if is_storage else "SampledImage")
        if kind and is_non_uniform:
            self.needs.add(f"{kind}ArrayNonUniformIndexing")
        if not variable.pointee.count and f"{kind}ArrayDynamicIndexing" in _WITH_OPEN_ARRAYS:
            self.needs.add(f"{kind}ArrayDynamicIndexing")

    def _texture(self, instr: Instr) -> None:
        sources = texture.tex_sources(instr)
        if "tg4_offsets" in sources or not isinstance(sources.get("offset"), (Constant, SpecConstant, type(None))):
            self.needs.add("ImageGatherExtended")
        self.needs.update(
            ["MinLod"] * ("min_lod" in sources) + ["SparseResidency"] * isinstance(instr.type, StructType)
        )

    def _intrinsic(self, instr: Instr) -> None:
        op = instr.op
        is_scoped = self.shader.memory_model == "Vulkan" and op.indices is not None
        if is_scoped and (intrinsics.MEMORY_SCOPE, _DEVICE) in zip(op.indices or (), instr.indices, strict=True):
            self.needs.add("VulkanMemoryModelDeviceScope")
        if op in (intrinsics.IMAGE_LOAD, intrinsics.IMAGE_SPARSE_LOAD, intrinsics.IMAGE_STORE):
            image = texture.image_of(instr.srcs[0])
            if not image.format and image.dim.name != "Subpass":
                self.needs.add(f"StorageImage{'Write' if op is intrinsics.IMAGE_STORE else 'Read'}WithoutFormat")
        elif op is intrinsics.SCANS[0]:
            self.needs.add(_GROUP + ("Clustered" if len(instr.srcs) == 2 else "Arithmetic"))
        elif op is intrinsics.TERMINATE and intrinsics.ENDING.words[instr.indices[0]] == "terminate_invocation":
            self.causes.add("terminate_invocation")
        elif op.indices and op.indices[0] is intrinsics.ATOMIC_OP:
            name = intrinsics.ATOMIC_OPS[instr.indices[0]].name
            type = instr.srcs[-1].type if name == "store" else instr.type
            if name[0] == "f":
                self.needs.add(f"AtomicFloat{type.bit_size}{'Add' if name == 'fadd' else 'MinMax'}EXT")
            elif type.bit_size == 64 and type.is_integer:
                self.needs.add("Int64Atomics")
            elif deref_root(instr.srcs[0]).mode is modes.ATOMIC_COUNTER and name not in ("inc", "dec", "load"):
                self.needs.add("AtomicStorageOps")

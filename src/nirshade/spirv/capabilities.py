"""The capabilities that nirshade understands. A module that declares any other is refused by name."""

from typing import Final

SUPPORTED: Final = frozenset(
    """
    Matrix Shader Geometry Tessellation Float16 Float64 Int8 Int16 Int64 Int64Atomics AtomicStorage AtomicStorageOps
    TessellationPointSize GeometryPointSize ClipDistance CullDistance SampleRateShading DerivativeControl
    InterpolationFunction TransformFeedback GeometryStreams MultiViewport ShaderLayer ShaderViewportIndex
    ShaderViewportIndexLayerEXT UniformDecoration DrawParameters DeviceGroup MultiView FragmentShadingRateKHR
    SampleMaskPostDepthCoverage StencilExportEXT FragmentFullyCoveredEXT FragmentDensityEXT FragmentBarycentricKHR
    DemoteToHelperInvocation CoreBuiltinsARM ShaderSMBuiltinsNV ShaderClockKHR
    FragmentShaderSampleInterlockEXT FragmentShaderPixelInterlockEXT FragmentShaderShadingRateInterlockEXT
    TileImageColorReadAccessEXT TileImageDepthReadAccessEXT TileImageStencilReadAccessEXT

    ImageGatherExtended StorageImageMultisample ImageCubeArray ImageRect SampledRect InputAttachment SparseResidency
    MinLod Sampled1D Image1D SampledCubeArray SampledBuffer ImageBuffer ImageMSArray StorageImageExtendedFormats
    ImageQuery StorageImageReadWithoutFormat StorageImageWriteWithoutFormat Float16ImageAMD ImageGatherBiasLodAMD
    ImageReadWriteLodAMD Int64ImageEXT

    UniformBufferArrayDynamicIndexing SampledImageArrayDynamicIndexing StorageBufferArrayDynamicIndexing
    StorageImageArrayDynamicIndexing InputAttachmentArrayDynamicIndexing UniformTexelBufferArrayDynamicIndexing
    StorageTexelBufferArrayDynamicIndexing ShaderNonUniform RuntimeDescriptorArray UniformBufferArrayNonUniformIndexing
    SampledImageArrayNonUniformIndexing StorageBufferArrayNonUniformIndexing StorageImageArrayNonUniformIndexing
    InputAttachmentArrayNonUniformIndexing UniformTexelBufferArrayNonUniformIndexing
    StorageTexelBufferArrayNonUniformIndexing

    Groups GroupNonUniform GroupNonUniformVote GroupNonUniformArithmetic GroupNonUniformBallot GroupNonUniformShuffle
    GroupNonUniformShuffleRelative GroupNonUniformClustered GroupNonUniformQuad GroupNonUniformRotateKHR
    SubgroupBallotKHR SubgroupVoteKHR

    StorageBuffer16BitAccess UniformAndStorageBuffer16BitAccess StoragePushConstant16 StorageInputOutput16
    StorageBuffer8BitAccess UniformAndStorageBuffer8BitAccess StoragePushConstant8
    VariablePointersStorageBuffer VariablePointers
    DenormPreserve DenormFlushToZero SignedZeroInfNanPreserve RoundingModeRTE RoundingModeRTZ
    AtomicFloat32AddEXT AtomicFloat64AddEXT AtomicFloat32MinMaxEXT AtomicFloat64MinMaxEXT
    """.split()
)

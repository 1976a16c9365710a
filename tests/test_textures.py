"""Every texture operation on every dimension, from SPIR-V to NIR and back."""

import itertools
import re

import pytest
from references import assemble, check_valid, disassemble, glslc
from support import round_trip

import nirshade
from nirshade.nir import texture
from nirshade.nir.op import OPS
from nirshade.nir.walk import instructions
from nirshade.spirv.reader import read_spirv

# Mesa's counts, written out so that they do not come from the code under test: coordinates, then sizes.
DIMS = {"1D": (1, 1), "2D": (2, 2), "3D": (3, 3), "Cube": (3, 2), "Rect": (2, 2), "Buffer": (1, 1), "MS": (2, 2)}
MIPMAPPED = ("1D", "2D", "3D", "Cube")
# The instruction, the dimensions that it takes, and the size of its result, where 0 is that of a size query.
OPERATIONS = {
    "tex": ("ImageSampleImplicitLod %f4 %sampled %floats", (*MIPMAPPED, "Rect"), 4),
    "txb": ("ImageSampleImplicitLod %f4 %sampled %floats Bias %half", MIPMAPPED, 4),
    "txl": ("ImageSampleExplicitLod %f4 %sampled %floats Lod %half", MIPMAPPED, 4),
    "txd": ("ImageSampleExplicitLod %f4 %sampled %floats Grad %step{n} %step{n}", (*MIPMAPPED, "Rect"), 4),
    "tex shadow": ("ImageSampleDrefImplicitLod %f1 %sampled %floats %half", ("1D", "2D", "Cube", "Rect"), 1),
    "txf": ("ImageFetch %f4 %image %ints", ("1D", "2D", "3D", "Rect", "Buffer"), 4),
    "txf_ms": ("ImageFetch %f4 %image %ints Sample %one", ("MS",), 4),
    "txs": ("ImageQuerySize %i{size} %image", ("Rect", "Buffer", "MS"), 0),
    "txs lod": ("ImageQuerySizeLod %i{size} %image %one", MIPMAPPED, 0),
    "lod": ("ImageQueryLod %f2 %sampled %floats", MIPMAPPED, 2),
    "tg4": ("ImageGather %f4 %sampled %floats %one", ("2D", "Cube", "Rect"), 4),
    "tg4 shadow": ("ImageDrefGather %f4 %sampled %floats %half", ("2D", "Cube", "Rect"), 4),
    "query_levels": ("ImageQueryLevels %i1 %image", MIPMAPPED, 1),
    "texture_samples": ("ImageQuerySamples %i1 %image", ("MS",), 1),
}
CASES = [
    (name, dim, is_array)
    for (name, (_, dims, _)), is_array in itertools.product(OPERATIONS.items(), (0, 1))
    for dim in dims
    if not (is_array and dim in ("3D", "Rect", "Buffer"))
]


def module(instruction, dim, is_array, sampled=1):
    """The coordinates always have four components, which SPIR-V allows and the reader has to trim."""
    vectors = "".join(f"%f{n} = OpTypeVector %f1 {n}\n%i{n} = OpTypeVector %i1 {n}\n" for n in (2, 3, 4))
    can_sample = sampled == 1 and dim != "Buffer"
    load = "%sampled = OpLoad %combined %variable %image = OpImage %texture %sampled"
    load = load if can_sample else "%image = OpLoad %texture %variable"
    capabilities = (
        "Shader Sampled1D Image1D SampledRect SampledBuffer ImageBuffer ImageCubeArray "
        "ImageQuery ImageMSArray StorageImageMultisample"
    )
    return assemble(f"""
        {"".join(f"OpCapability {name} " for name in capabilities.split())}
        OpMemoryModel Logical GLSL450 OpEntryPoint Fragment %main "main" OpExecutionMode %main OriginUpperLeft
        %void = OpTypeVoid %function = OpTypeFunction %void %f1 = OpTypeFloat 32 %i1 = OpTypeInt 32 1 {vectors}
        %half = OpConstant %f1 0.5 %one = OpConstant %i1 1 %floats = OpConstantNull %f4 %ints = OpConstantNull %i4
        %step1 = OpConstantNull %f1 %step2 = OpConstantNull %f2 %step3 = OpConstantNull %f3
        %texture = OpTypeImage %f1 {dim.replace("MS", "2D")} 0 {is_array} {int(dim == "MS")} {sampled}
        {"Unknown" if sampled == 1 else "R32f"}
        {"%combined = OpTypeSampledImage %texture" * can_sample}
        %pointer = OpTypePointer UniformConstant {"%combined" if can_sample else "%texture"}
        %variable = OpVariable %pointer UniformConstant
        %main = OpFunction %void None %function %start = OpLabel
        {load}
        %result = Op{instruction.format(n=DIMS[dim][0], size=DIMS[dim][1] + is_array)}
        OpReturn OpFunctionEnd""")


def only_operation(data):
    (found,) = [
        instr for instr in instructions(read_spirv(data).functions[0].body) if instr.op.kind in ("tex", "intrinsic")
    ]
    return found


@pytest.mark.parametrize(("name", "dim", "is_array"), CASES)
def test_coordinate_count_and_result_size(name, dim, is_array):
    instruction, _, size = OPERATIONS[name]
    op, original = name.split()[0], module(instruction, dim, is_array)
    written = check_valid(nirshade.compile(original, optimize=False).to_spirv(), "spv1.3")
    for tex in (only_operation(original), only_operation(written)):
        coord, image = texture.tex_sources(tex).get("coord"), texture.image_of(tex.srcs[0])
        coordinates = 0 if "Query" in instruction and op != "lod" else DIMS[dim][0] + (is_array and op != "lod")
        assert tex.op.name == op
        assert (coord.type.components if coord else 0) == texture.coord_components(tex.op, image) == coordinates
        assert (
            tex.type.components
            == texture.result_components(tex.op, image, "shadow" in name)
            == (size or DIMS[dim][1] + is_array)
        )
        assert ("sampler_deref" in texture.tex_sources(tex)) == ("%sampled" in instruction)


def test_every_texture_operation_has_cases():
    assert {name.split()[0] for name in OPERATIONS} == {op.name for op in OPS.values() if op.kind == "tex"}


@pytest.mark.parametrize(
    ("instruction", "dim", "is_array", "op", "coordinates"),
    [
        ("ImageQuerySamples %i1 %image", "MS", 0, "image_deref_samples", 0),
        ("ImageQuerySize %i{size} %image", "Cube", 1, "image_deref_size", 0),
        ("ImageRead %f4 %image %ints", "1D", 1, "image_deref_load", 2),
        ("ImageRead %f4 %image %ints", "Cube", 1, "image_deref_load", 3),
        ("ImageRead %f4 %image %ints Sample %one", "MS", 1, "image_deref_load", 3),
    ],
)
def test_storage_images_get_intrinsics(instruction, dim, is_array, op, coordinates):
    original = module(instruction, dim, is_array, sampled=2)
    found = only_operation(check_valid(nirshade.compile(original, optimize=False).to_spirv(), "spv1.3"))
    assert found.op.name == op
    assert not coordinates or found.srcs[1].type.components == coordinates


@pytest.mark.parametrize(
    ("call", "sources"),
    [
        ("textureProj(flat_, v)", "coord projector"),
        ("vec4(textureProjOffset(shadow, v, ivec2(1), 2.0))", "coord projector comparator bias offset"),
        ("textureGatherOffset(flat_, v.xy, ivec2(v.zw), 3)", "coord component offset"),
        (
            "textureGatherOffsets(shadow, v.xy, v.z, ivec2[](ivec2(1), ivec2(2), ivec2(3), ivec2(4)))",
            "coord comparator tg4_offsets",
        ),
        ("textureGradClampARB(flat_, v.xy, v.zw, v.wz, 1.0)", "coord ddx ddy min_lod"),
        ("(sparseTexelsResidentARB(sparseTextureLodARB(flat_, v.xy, 1.0, color)) ? color : v)", "coord lod"),
        ("texture(sampler2D(maps[nonuniformEXT(int(v.x))], how), v.xy)", "coord"),
    ],
)
def test_named_sources(call, sources):
    extensions = "ARB_sparse_texture2", "ARB_sparse_texture_clamp", "EXT_nonuniform_qualifier"
    original = glslc(
        "".join(f"#extension GL_{name} : require\n" for name in extensions)
        + f"""layout(binding = 0) uniform sampler2D flat_; layout(binding = 1) uniform sampler2DShadow shadow;
        layout(binding = 2) uniform texture2D maps[]; layout(binding = 3) uniform sampler how;
        layout(location = 0) in vec4 v; layout(location = 0) out vec4 color; void main() {{ color = {call}; }}""",
        "frag",
    )
    shader = round_trip(original)
    (line,) = [line for line in shader.to_nir().splitlines() if "(texture_deref)" in line]
    assert re.findall(r"\((\w+)\)", line) == ["texture_deref", "sampler_deref", *sources.split()]
    before, after = disassemble(original), disassemble(shader.to_spirv())
    assert re.findall(r"OpImage\w+", before) == re.findall(r"OpImage\w+", after)
    if "nonuniform" in call:
        assert f"OpDecorate {re.search(r'(%[0-9]+) = OpSampledImage', after)[1]} NonUniform" in after

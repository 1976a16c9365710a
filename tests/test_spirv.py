"""What survives the trip through NIR, and what the reader says about modules that it cannot take."""

import random
import re
import struct

import numpy as np
import pytest
from references import assemble, check_valid, disassemble, glslc, vulkan
from support import buffers, compute_module, round_trip, uints

import nirshade
from nirshade import limits
from nirshade.nir.op import OPS
from nirshade.spirv.writer.instructions import WRITERS

# A shader, and what its NIR must say.
STAGES = {
    "vert": (
        """#extension GL_EXT_multiview : require
        layout(location = 2, component = 1) in float weight;
        layout(location = 1, xfb_buffer = 1, xfb_offset = 4) noperspective out vec2 uv;
        invariant gl_Position;
        void main() { gl_Position = vec4(gl_VertexIndex, gl_InstanceIndex, gl_BaseVertex + gl_BaseInstance,
        gl_DrawID + gl_ViewIndex);
                      gl_ClipDistance[1] = weight; uv = vec2(1); }""",
        """VERT_ATTRIB_GENERIC2 location_frac=1 VARYING_SLOT_VAR1 noperspective xfb_buffer=1 invariant VARYING_SLOT_POS
        VARYING_SLOT_CLIP_DIST0 SYSTEM_VALUE_VERTEX_ID SYSTEM_VALUE_INSTANCE_INDEX SYSTEM_VALUE_FIRST_VERTEX
        SYSTEM_VALUE_BASE_INSTANCE SYSTEM_VALUE_DRAW_ID SYSTEM_VALUE_VIEW_INDEX""",
    ),
    "tesc": (
        """layout(vertices = 3) out; layout(location = 3) patch out vec4 shared_;
        layout(location = 4) out Block { mat2 m; float next; } each[];
        void main() { gl_TessLevelOuter[gl_InvocationID] = gl_PatchVerticesIn + gl_PrimitiveID; barrier();
                      shared_ = gl_in[0].gl_Position; each[gl_InvocationID].next = 1; }""",
        (
            "SYSTEM_VALUE_INVOCATION_ID SYSTEM_VALUE_VERTICES_IN SYSTEM_VALUE_PRIMITIVE_ID "
            "TESS_LEVEL_OUTER VARYING_SLOT_PATCH3 VARYING_SLOT_VAR6"
        ),
    ),
    "tese": (
        (
            "layout(quads, fractional_odd_spacing, cw) in; "
            "void main() { gl_Position = vec4(gl_TessCoord, gl_TessLevelInner[1]); }"
        ),
        "SYSTEM_VALUE_TESS_COORD TESS_LEVEL_INNER SpacingFractionalOdd",
    ),
    "geom": (
        """layout(points, invocations = 2) in; layout(points, max_vertices = 2) out;
            layout(location = 0, stream = 1) out float f;
        void main() { f = 1; gl_Layer = gl_InvocationID; gl_PrimitiveID = gl_PrimitiveIDIn; gl_ViewportIndex = 1;
        EmitStreamVertex(1); EndStreamPrimitive(1); }""",
        (
            "VARYING_SLOT_LAYER VARYING_SLOT_PRIMITIVE_ID SYSTEM_VALUE_PRIMITIVE_ID "
            "VARYING_SLOT_VIEWPORT stream=1 @emit_stream_vertex"
        ),
    ),
    "frag": (
        """#extension GL_EXT_fragment_shading_rate : require
        #extension GL_EXT_debug_printf : require
        #extension GL_EXT_demote_to_helper_invocation : require
        #extension GL_EXT_terminate_invocation : require
        #extension GL_ARB_fragment_shader_interlock : require
        layout(location = 0) centroid in mediump vec2 uv; layout(location = 0, index = 1) out vec4 color;
        layout(depth_less) out float gl_FragDepth;
        layout(input_attachment_index = 2, set = 1, binding = 3) uniform subpassInput below;
        void main() { beginInvocationInterlockARB(); endInvocationInterlockARB();
            precise float p = uv.x * uv.y + 1; if (!gl_FrontFacing) discard; if (gl_Layer > 1) demote;
            if (uv.x > 9) terminateInvocation;
            gl_SampleMask[0] = gl_SampleMaskIn[0] + gl_SampleID + gl_ShadingRateEXT; gl_FragDepth = p;
            debugPrintfEXT("p \\"é\\" %f", p);
            color = subpassLoad(below) + gl_FragCoord + vec4(gl_SamplePosition, fwidthFine(interpolateAtOffset(uv,
            gl_PointCoord))); }""",
        """SYSTEM_VALUE_FRONT_FACE SYSTEM_VALUE_SAMPLE_MASK_IN FRAG_RESULT_SAMPLE_MASK SYSTEM_VALUE_SAMPLE_ID
            SYSTEM_VALUE_SAMPLE_POS
        SYSTEM_VALUE_LAYER_ID FRAG_RESULT_DEPTH FRAG_RESULT_DATA0 FRAG_SHADING_RATE descriptor_set=1 binding=3 index=1
        input_attachment_index=2 centroid mediump !exact @terminate @demote @printf OpBeginInvocationInterlockEXT""",
    ),
}


def interface(module):
    """Decorations of named things, modes and capabilities."""
    lines = [line.strip() for line in disassemble(module).splitlines()]
    pattern = (
        r"Op(Capability|Extension|ExecutionMode|MemberName|(Member)?Decorate "
        r"%[a-zA-Z]\w* (?!RelaxedPrecision|NoContraction))"
    )
    return sorted(line for line in lines if re.match(pattern, line))


@pytest.mark.parametrize("stage", STAGES)
@pytest.mark.parametrize("version", ["1.0", "1.3", "1.4", "1.6"])
def test_built_ins_and_decorations(stage, version):
    source, words = STAGES[stage]
    original = glslc(source, stage, "--target-env=vulkan1.3", f"--target-spv=spv{version}")
    shader = round_trip(original)
    assert [word for word in words.split() if word not in shader.to_nir()] == []
    written = shader.to_spirv()
    assert written[4:8] == original[4:8]
    assert interface(written) == interface(original)
    assert written == nirshade.compile(original).to_spirv()
    for name in ("NoContraction", "RelaxedPrecision", "DebugPrintf"):
        assert (name in disassemble(written)) == (name in disassemble(original))


def test_opengl_vertex_ids():
    module = glslc(
        "void main() { gl_Position = vec4(gl_VertexID, gl_InstanceID, gl_BaseVertex, 1); }",
        "vert",
        "--target-env=opengl",
    )
    shader = nirshade.compile(module)
    assert re.findall(r"SYSTEM_VALUE_(\w+)", shader.to_nir()) == ["VERTEX_ID", "INSTANCE_ID", "BASE_VERTEX"]
    assert interface(check_valid(shader.to_spirv(), "opengl4.5")) == interface(module)


def test_source_lines_are_kept_on_request():
    module = glslc("#version 450\nlayout(location = 0) out float f;\nvoid main() {\n  f = 1; // größe\n}", "frag", "-g")
    shader = round_trip(module)
    assert 'line "<stdin>" 4 0' in shader.to_nir()
    assert re.search(r"größe.*OpLine %\d+ 4 0\s+OpStore", disassemble(shader.to_spirv(debug=True)), re.S)
    assert "OpLine" not in disassemble(shader.to_spirv())


def test_specialization_constants_stay_symbolic():
    declarations = """layout(local_size_x_id = 0) in; layout(constant_id = 1) const int TAPS = 2;
        layout(constant_id = 2) const bool ON = false;
        layout(constant_id = 3) const double GAIN = 1.5; const ivec2 BOTH = ivec2(TAPS, TAPS * 3).yx;
        shared uint tile[gl_WorkGroupSize.x];"""
    body = (
        "uint own[BOTH.x + 1]; for (int k = 0; k < own.length(); k++) own[k] = k; "
        "v[i] = own[own.length() - 1] + tile.length() * 100 + (ON ? uint(GAIN * 1000) : 0);"
    )
    shader = nirshade.compile(round_trip(compute_module(body, buffers("uint v") + declarations)).to_spirv())
    partly = nirshade.compile(check_valid(shader.specialize({0: 2, "ON": True}).to_spirv()))
    assert [(spec.name, spec.default) for spec in partly.reflect().spec_constants] == [("TAPS", 2), ("GAIN", 1.5)]
    for variant, expected in [
        (shader, [106, 0]),
        (partly, [1706] * 2),
        (partly.specialize({"TAPS": 5, 3: 2}), [2215] * 2),
    ]:
        result = uints(0, 0)
        variant.dispatch(1, {"v": result})
        assert result.tolist() == expected
    for values in ({"TAP": 1}, {"TAPS": 1.5}, {"TAPS": 1 << 31}, {"ON": 2}, {"GAIN": "x"}):
        with pytest.raises(nirshade.UsageError, match=next(iter(values))):
            shader.specialize(values)
    with pytest.raises(nirshade.CompileError, match="length -2"):
        shader.specialize({"TAPS": -1})


def kernel(body, declarations="", head=""):
    """One invocation for each word of %v, which it reads as %x and replaces with %result."""
    return assemble(f"""OpCapability Shader {head} OpMemoryModel Logical GLSL450
        OpEntryPoint GLCompute %main "main" %id OpExecutionMode %main LocalSize 8 1 1
        OpDecorate %id BuiltIn LocalInvocationIndex OpDecorate %v DescriptorSet 0 OpDecorate %v Binding 0
        OpDecorate %block Block OpMemberDecorate %block 0 Offset 0 OpDecorate %words ArrayStride 4
        %void = OpTypeVoid %function = OpTypeFunction %void %bool = OpTypeBool %uint = OpTypeInt 32 0
        {"".join(f"%c{n} = OpConstant %uint {n} " for n in range(6))}
        %words = OpTypeRuntimeArray %uint %block = OpTypeStruct %words %to_block = OpTypePointer StorageBuffer %block
        %to_word = OpTypePointer StorageBuffer %uint %input = OpTypePointer Input %uint
        %v = OpVariable %to_block StorageBuffer %id = OpVariable %input Input {declarations}
        %main = OpFunction %void None %function %start = OpLabel
        %i = OpLoad %uint %id %mine = OpAccessChain %to_word %v %c0 %i %x = OpLoad %uint %mine
        {body} OpStore %mine %result OpReturn OpFunctionEnd""")


AWKWARD = {
    "a loop of one block": """OpBranch %loop %loop = OpLabel %a = OpPhi %uint %c0 %start %b %loop %n =
        OpPhi %uint %c1 %start %a %loop
        %b = OpIAdd %uint %a %c1 %more = OpULessThan %bool %b %x OpLoopMerge %done %loop None
        OpBranchConditional %more %loop %done
        %done = OpLabel %result = OpIAdd %uint %a %n""",
    "a do-while with two continues": """OpBranch %loop %loop = OpLabel %a = OpPhi %uint %c0 %start %c %latch %odd =
        OpBitwiseAnd %uint %a %c1
        %skip = OpIEqual %bool %odd %c0 OpLoopMerge %done %latch None OpBranchConditional %skip %latch %body
        %body = OpLabel %b = OpIAdd %uint %a %c2 OpBranch %latch
        %latch = OpLabel %d = OpPhi %uint %a %loop %b %body %c = OpIAdd %uint %d %c1 %stop =
        OpUGreaterThan %bool %c %x OpBranchConditional %stop %done %loop
        %done = OpLabel %result = OpIMul %uint %a %c""",
    "an early exit from an if": """%big = OpUGreaterThan %bool %x %c1 OpSelectionMerge %done None
        OpBranchConditional %big %then %done
        %then = OpLabel %huge = OpUGreaterThan %bool %x %c4 OpBranchConditional %huge %done %rest %rest = OpLabel
        OpBranch %done
        %done = OpLabel %result = OpPhi %uint %c1 %start %c2 %then %c3 %rest""",
    "a conditional fallthrough through the default": """OpSelectionMerge %done None
        OpSwitch %x %other 1 %first 2 %first 5 %last 6 %done
        %first = OpLabel %is_one = OpIEqual %bool %x %c1 OpBranchConditional %is_one %other %done
        %other = OpLabel %a = OpPhi %uint %c1 %start %c2 %first OpBranch %last
        %last = OpLabel %b = OpPhi %uint %c5 %start %a %other OpBranch %done
        %done = OpLabel %result = OpPhi %uint %c4 %start %c3 %first %b %last""",
    "a pointer made in a loop and used after it": """OpBranch %loop %loop = OpLabel %a =
        OpPhi %uint %c0 %start %b %latch
        %far = OpIAdd %uint %a %c5 %farther = OpIAdd %uint %far %c3 %there = OpAccessChain %to_word %v %c0 %farther
        %more = OpULessThan %bool %a %x OpLoopMerge %done %latch None OpBranchConditional %more %latch %done
        %latch = OpLabel %b = OpIAdd %uint %a %c1 OpBranch %loop %done = OpLabel %result = OpLoad %uint %there""",
    "both branches to one block, and dead blocks": """%big = OpUGreaterThan %bool %x %c1
        OpSelectionMerge %next None OpBranchConditional %big %same %same
        %same = OpLabel OpBranch %next %next = OpLabel OpBranch %loop %loop = OpLabel OpLoopMerge %done %never None
        OpBranch %done
        %never = OpLabel OpBranch %loop %dead = OpLabel OpUnreachable %done = OpLabel %result = OpIAdd %uint %x %c3""",
}


@pytest.mark.parametrize("name", AWKWARD)
def test_awkward_control_flow(name):
    module = check_valid(kernel(AWKWARD[name]))
    expected = vulkan().run(module, (1,), [np.arange(16, dtype="u4")])[0]
    for variant in (module, round_trip(module).to_spirv(), nirshade.compile(module, optimize=False).to_spirv()):
        for optimize in (False, True):
            result = np.arange(16, dtype="u4")
            nirshade.compile(variant, optimize=optimize).dispatch(1, {(0, 0): result})
            np.testing.assert_array_equal(result, expected)


@pytest.mark.parametrize("name", AWKWARD)
def test_reading_leaves_no_unused_phis(name):
    text = nirshade.compile(kernel(AWKWARD[name]), optimize=False).to_nir()
    assert [phi for phi in re.findall(r"(%\d+) = phi", text) if len(re.findall(rf"{phi}\b", text)) == 1] == []


def test_variable_pointers_pass_through():
    body = (
        "%big = OpUGreaterThan %bool %x %c1 %first = OpAccessChain %to_word %v %c0 %c0 %p = "
        "OpSelect %to_word %big %mine %first %result = OpLoad %uint %p"
    )
    shader = round_trip(kernel(body, head="OpCapability VariablePointersStorageBuffer"))
    with pytest.raises(nirshade.CompileError, match="variable pointers"):
        shader.dispatch(1, {(0, 0): np.zeros(8, "u4")})


def test_several_entry_points():
    module = assemble("""OpCapability Shader OpMemoryModel Logical GLSL450
        OpEntryPoint Vertex %a "go" %out OpEntryPoint GLCompute %b "go" OpEntryPoint GLCompute %c "wide"
        OpExecutionMode %b LocalSize 1 1 1 OpExecutionMode %c LocalSize 8 4 1 OpName %out "out"
        OpDecorate %out Location 0
        %void = OpTypeVoid %function = OpTypeFunction %void %float = OpTypeFloat 32 %pointer =
        OpTypePointer Output %float %out = OpVariable %pointer Output
        %a = OpFunction %void None %function %1 = OpLabel OpReturn OpFunctionEnd
        %b = OpFunction %void None %function %2 = OpLabel OpReturn OpFunctionEnd
        %c = OpFunction %void None %function %3 = OpLabel OpReturn OpFunctionEnd""")
    assert disassemble(round_trip(module).to_spirv()).count("OpEntryPoint") == 3
    wide = nirshade.compile(module, entry_point="wide")
    assert wide.reflect().workgroup_size == [8, 4, 1]
    assert "%out" not in disassemble(check_valid(wide.to_spirv()))
    assert nirshade.compile(module, entry_point="go", stage="vert").reflect().outputs[0].name == "out"
    with pytest.raises(nirshade.CompileError, match=r"more than one entry point go; the shader has go \(vert\)"):
        nirshade.compile(module, entry_point="go")
    with pytest.raises(nirshade.UsageError, match="choose one with entry_point"):
        nirshade.compile(module).dispatch(1)


def test_every_operation_can_be_written():
    only_for_back_ends = {"imul_high", "umul_high", "uclz", "f2i32_in_range"}
    missing = {op.name for op in OPS.values() if op.kind != "control" and not op.spirv and op not in WRITERS}
    assert missing == only_for_back_ends


def words_of(module):
    return list(struct.unpack(f"<{len(module) // 4}I", module))


def bytes_of(words, order="<"):
    return struct.pack(f"{order}{len(words)}I", *words)


PLAIN = "%result = OpIAdd %uint %x %c1"


def test_an_index_that_folds_to_a_negative_constant():
    body = "for (int k = 0; k < 2; k++) if (k + v[0] > 0) v[k + 1] = v[k - 1] + own[k - 1].x + own[0][k - 1] + 7;"
    module = compute_module(f"own[0] = uvec2(10, 20); {body}", buffers("uint v") + "shared uvec2 own[2];")
    result = uints(0, 0, 0)
    nirshade.compile(round_trip(module).to_spirv()).dispatch(1, {"v": result})
    assert result.tolist() == [0, 0, 27]


def test_byte_swapped_modules_are_read():
    module = kernel(PLAIN)
    assert nirshade.compile(bytes_of(words_of(module), ">")).to_spirv() == nirshade.compile(module).to_spirv()


@pytest.mark.parametrize(
    ("make", "message", "opcode"),
    [
        (lambda: bytes_of([0x07230204]) + kernel(PLAIN)[4:], "wrong magic number 0x07230204", None),
        (lambda: kernel(PLAIN)[:-6], "truncated", None),
        (lambda: kernel(PLAIN)[:-12], "truncated", 62),
        (lambda: kernel(PLAIN)[:-4], "truncated", 253),
        (lambda: kernel(PLAIN)[:4] + bytes_of([0x20000]) + kernel(PLAIN)[8:], "version 2.0", None),
        (lambda: kernel("%result = OpIAdd %uint %x %nothing"), "undefined id %", 128),
        (lambda: kernel("%result = OpFAdd %uint %x %x"), "fadd cannot make uint from", 129),
        (lambda: kernel(PLAIN, head="OpCapability Kernel"), "unsupported capability Kernel", 17),
        (
            lambda: kernel(f"{PLAIN} OpBranch %again %again = OpLabel OpBranch %again %end = OpLabel"),
            "not structured",
            249,
        ),
        (lambda: kernel(f"{PLAIN} %r = OpFunctionCall %void %main"), "recursive", None),
    ],
)
def test_bad_modules_get_a_cause_and_an_offset(make, message, opcode):
    module = make()
    with pytest.raises(nirshade.CompileError, match=re.escape(message)) as caught:
        nirshade.compile(module)
    (diagnostic,) = caught.value.diagnostics
    assert f"at word {diagnostic.word}" in str(caught.value)
    assert opcode is None or struct.unpack_from("<H", module, 4 * diagnostic.word) == (opcode,)


@pytest.mark.parametrize(
    ("data", "message"), [(b"", "the file is empty"), (b"#version 450\nvoid main() {}\n", "GLSL text, not SPIR-V")]
)
def test_what_is_no_module_is_named(data, message):
    with pytest.raises(nirshade.CompileError, match=message):
        nirshade.compile(data)


@pytest.mark.parametrize("seed", range(6))
def test_damaged_modules_give_a_result_or_a_compile_error(seed):
    originals = [kernel(body) for body in AWKWARD.values()] + [
        glslc(source, stage) for stage, (source, _) in STAGES.items()
    ]
    chance, outcomes = random.Random(seed), set()
    for _ in range(400):
        words = words_of(chance.choice(originals))
        at = chance.randrange(5, len(words))
        words[at] = chance.choice(
            [chance.choice(words), words[at] + 1, max(words[at] - 1, 0), 0, chance.randrange(60)]
        ) % (1 << 32)
        try:
            shader = nirshade.compile(bytes_of(words))
            shader.to_spirv(), shader.to_nir(), shader.reflect()
            outcomes.add("result")
        except nirshade.CompileError:
            outcomes.add("error")
    assert outcomes == {"result", "error"}


def nested_ifs(depth):
    opening = "".join(
        f"OpSelectionMerge %m{n} None OpBranchConditional %big %t{n} %m{n} %t{n} = OpLabel " for n in range(depth)
    )
    closing = "".join(f"OpBranch %m{n} %m{n} = OpLabel " for n in reversed(range(depth)))
    return kernel(f"{PLAIN} %big = OpUGreaterThan %bool %x %c1 {opening} OpStore %mine %c0 {closing}")


def test_nesting_up_to_the_limit():
    shader = nirshade.compile(nested_ifs(limits.NESTING))
    assert nirshade.compile(shader.to_nir(), language="nir").to_spirv() == shader.to_spirv()
    with pytest.raises(nirshade.CompileError, match="deeper than the limit"):
        nirshade.compile(nested_ifs(limits.NESTING + 1))


@pytest.mark.parametrize("optimize", [False, True])
def test_a_table_too_long_for_one_instruction(optimize):
    source = f"""#version 450\nlayout(binding = 0) buffer B {{ int v[]; }};
    const int table[] = int[]({",".join(str(i % 1000) for i in range(65_533))});
    void main() {{ v[gl_WorkGroupID.x] = table[v[gl_WorkGroupID.x]]; }}"""
    shader, values = nirshade.compile(source, stage="comp", optimize=optimize), np.int32([1, 256, 4321, 65_532])
    nirshade.compile(check_valid(shader.to_spirv())).dispatch(4, {"v": values})
    assert values.tolist() == [1, 256, 321, 532]
    assert "int[65533]" in shader.to_nir()

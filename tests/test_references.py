"""Buffer references on the CPU: how arrays are passed, and that no address reaches anything else."""

import numpy as np
import pytest
from references import assemble, glslc
from support import every_isa

import nirshade

HEAD = """#version 460
#extension GL_EXT_buffer_reference2 : require
#extension GL_EXT_buffer_reference_uvec2 : require
#extension GL_EXT_shader_explicit_arithmetic_types : require
layout(local_size_x = 16) in;
layout(buffer_reference, buffer_reference_align = 4) buffer Floats { float v[]; };
layout(buffer_reference, buffer_reference_align = 4) buffer Word { uint w; };
"""
every_route = pytest.mark.parametrize("route", ["glsl", "glsl -O0", "spirv", "spirv -O0"])


def build(declarations, body, route="glsl"):
    source = f"{HEAD}{declarations}\nvoid main() {{ uint i = gl_GlobalInvocationID.x;\n{body}\n}}"
    return nirshade.compile(glslc(source) if "spirv" in route else source, stage="comp", optimize="-O0" not in route)


def saxpy(route="glsl"):
    return build("layout(push_constant) uniform P { Floats x, y; float a; };", "y.v[i] += a * x.v[i];", route)


@every_route
def test_an_array_is_the_value_of_a_reference(route):
    x, whole = np.arange(20, dtype=np.float32), np.ones(40, np.float32)
    saxpy(route).dispatch(4, {"x": x, "y": whole[:30], "a": 2})
    assert whole.tolist() == [*(1 + 2 * x), *[1] * 20]


@every_route
def test_a_linked_list(route):
    shader = build(
        """layout(buffer_reference) buffer Node;
        struct Link { Node next; int weight; };
        layout(buffer_reference, buffer_reference_align = 8) buffer Node { Link link; int value; };
        layout(binding = 0) buffer Heads { Node heads[]; }; layout(binding = 1) buffer Sums { int sums[]; };""",
        """for (Node node = heads[i]; uint64_t(node) != 0; ) {
            Link link = node.link; sums[i] += link.weight * node.value; node = link.next;
        }""",
        route,
    )
    nodes, sums = np.zeros(16, shader.dtype("Node")), np.zeros(16, np.int32)
    heads = np.array([nirshade.address(nodes[i:]) for i in range(16)], np.uint64)
    nodes["value"], nodes["link"]["weight"], nodes["link"]["next"][:-1] = range(16), 2, heads[1:]
    shader.dispatch(1, {"heads": heads, "sums": sums})
    assert not sums.any()  # the nodes were not passed
    shader.dispatch(1, {"heads": heads, "sums": sums, "references": [nodes]})
    assert sums.tolist() == [2 * sum(range(i, 16)) for i in range(16)]


@every_isa
@pytest.mark.parametrize("count", [0, 1, 3, 4, 5, 23])
def test_wild_addresses_read_zero_and_write_nothing(count, isa):
    shader = build(
        "layout(binding = 0) buffer A { uint64_t at[]; }; layout(binding = 1) buffer R { uint seen[]; };",
        "Word word = Word(at[i]); seen[i] = word.w; word.w += 1000; atomicAdd(word.w, 1000);",
    )
    rng, memory = np.random.default_rng(count), np.arange(1, 257, dtype=np.uint32)
    passed = [memory[start : start + rng.integers(12)] for start in rng.integers(240, size=count)]
    start, allowed = nirshade.address(memory), np.isin(memory, np.concatenate([[], *passed]))
    wild = [0, 1, 4, (1 << 64) - 4, 1 << 63, start - 4, start + (1 << 32), *range(start + 1, start + 1024, 4)]
    at = np.array([*range(start, start + 1024, 4), *wild], np.uint64)
    seen, before = np.ones(len(at), np.uint32), memory.copy()
    shader.dispatch(-(-len(at) // 16), {"at": at, "seen": seen, "references": passed}, isa=isa)
    assert seen.tolist() == [*(before * allowed), *[0] * len(wild)]
    assert (memory == before + 2000 * allowed).all()


def test_an_access_stays_in_the_array_that_its_reference_points_into():
    shader = build(
        """layout(buffer_reference) buffer Pair { vec2 a; vec4 b; float rest[3]; };
        layout(push_constant) uniform P { Pair p; };""",
        "p.a = vec2(1); p.b = vec4(2); p.rest[i] = 3;",
    )
    for length, written in [(1, []), (7, [1, 1]), (10, [1, 1, 0, 0, 2, 2, 2, 2, 3, 3])]:
        memory = np.zeros(16, np.float32)
        shader.dispatch(1, {"p": memory[:length], "references": [memory[length:]]})
        assert np.trim_zeros(memory, "b").tolist() == written


@every_route
def test_arithmetic_and_conversions(route):
    shader = build(
        "layout(push_constant) uniform P { Word words[2]; };",
        """Word last = words[0] + 15, mine = Word(uvec2(last - i));
        words[1][i].w = mine.w + 100 * uint(mine - words[0]);""",
        route,
    )
    source, target = np.arange(16, dtype=np.uint32), np.zeros(16, np.uint32)
    shader.dispatch(1, {"words": [source, target]})
    assert (target == 101 * source[::-1]).all()


def test_a_bound_buffer_is_reachable_and_is_not_taken_for_constant():
    shader = build(
        """layout(push_constant) uniform P { uint64_t at; };
        layout(binding = 0) buffer A { uint a[]; }; layout(binding = 1) buffer B { uint b[]; };""",
        "uint before = a[i]; Word(at)[i].w = 7; b[i] = before * 10 + a[i];",
    )
    a, b = np.ones(16, np.uint32), np.zeros(16, np.uint32)
    shader.dispatch(1, {"at": nirshade.address(a), "a": a, "b": b})
    assert b.tolist() == [17] * 16


def test_read_only_memory_is_never_written():
    frozen, x = np.ones(16, np.float32), np.ones(16, np.float32)
    frozen.flags.writeable = False
    saxpy().dispatch(1, {"x": x, "y": nirshade.address(frozen), "a": 2, "references": [frozen]})
    assert (frozen == 1).all()


@pytest.mark.parametrize(
    ("resources", "message"),
    [
        ({"y": np.zeros(4)}, "'Floats' or 'v' needs an array of float32, a structured array or bytes, not float64"),
        ({"y": bytes(16)}, "P.y is read-only"),
        ({"y": np.zeros(8, np.float32)[::2]}, "P.y needs a C-contiguous array"),
        ({"y": [1.0]}, "P.y needs an array, an address or None, not list"),
        ({"y": -1}, "P.y is Floats, which cannot be -1"),
        ({"y": None, "references": np.zeros(4)}, "'references' needs a list of arrays"),
        ({"y": None, "references": [3]}, r"references\[0\] needs an array"),
    ],
)
def test_wrong_arguments(resources, message):
    with pytest.raises(nirshade.ResourceError, match=message):
        saxpy().dispatch(1, {"x": None, "a": 1, **resources})


@pytest.mark.parametrize("optimize", [False, True])
def test_pointers_as_slang_has_them(optimize):
    """Doubles p[i - 1].second, through a pointer that leaves the block where it is made and is passed to a call."""
    module = assemble(
        """OpCapability Shader
        OpCapability PhysicalStorageBufferAddresses
        OpMemoryModel PhysicalStorageBuffer64 GLSL450
        OpEntryPoint GLCompute %main "main" %push %index
        OpExecutionMode %main LocalSize 8 1 1
        OpMemberName %P 0 "p"
        OpDecorate %index BuiltIn LocalInvocationIndex
        OpDecorate %P Block
        OpMemberDecorate %P 0 Offset 0
        OpMemberDecorate %Pair 0 Offset 0
        OpMemberDecorate %Pair 1 Offset 4
        OpDecorate %to_pair ArrayStride 8
        %void = OpTypeVoid
        %fn = OpTypeFunction %void
        %uint = OpTypeInt 32 0
        %0 = OpConstant %uint 0
        %1 = OpConstant %uint 1
        %Pair = OpTypeStruct %uint %uint
        %to_pair = OpTypePointer PhysicalStorageBuffer %Pair
        %to_uint = OpTypePointer PhysicalStorageBuffer %uint
        %P = OpTypeStruct %to_pair
        %to_P = OpTypePointer PushConstant %P
        %to_p = OpTypePointer PushConstant %to_pair
        %in_uint = OpTypePointer Input %uint
        %push = OpVariable %to_P PushConstant
        %index = OpVariable %in_uint Input
        %poke_fn = OpTypeFunction %void %to_uint
        %poke = OpFunction %void None %poke_fn
        %target = OpFunctionParameter %to_uint
        %body = OpLabel
        %old = OpLoad %uint %target Aligned 4
        %new = OpIAdd %uint %old %old
        OpStore %target %new Aligned 4
        OpReturn
        OpFunctionEnd
        %main = OpFunction %void None %fn
        %entry = OpLabel
        OpSelectionMerge %after None
        OpSwitch %0 %inside
        %inside = OpLabel
        %i = OpLoad %uint %index
        %before = OpISub %uint %i %1
        %member = OpAccessChain %to_p %push %0
        %base = OpLoad %to_pair %member
        %second = OpPtrAccessChain %to_uint %base %before %1
        OpBranch %after
        %after = OpLabel
        %done = OpFunctionCall %void %poke %second
        OpReturn
        OpFunctionEnd""",
        "1.5",
    )
    memory = np.ones((10, 2), np.uint32)
    shader = nirshade.compile(module, optimize=optimize)
    shader.dispatch(1, {"p": memory[2:], "references": [memory[1:8]]})
    assert memory.T.tolist() == [[1] * 10, [1, *[2] * 8, 1]]


def test_a_long_chain_of_references_can_be_written_through():
    source = f"""#version 460
    #extension GL_EXT_buffer_reference : require
    layout(buffer_reference, buffer_reference_align = 8) buffer Node {{ Node next; uint count; }};
    layout(push_constant) uniform Push {{ Node first; }};
    void main() {{ first{".next" * 151}.count += 5; }}"""
    ring = np.zeros((2, 2), np.uint64)
    ring[:, 0] = nirshade.address(ring[1]), nirshade.address(ring[0])
    nirshade.compile(source, stage="comp").dispatch(1, {"first": ring})
    assert ring[:, 1].tolist() == [0, 5]

"""What the whole pipeline makes of small shaders, and above all what it must leave alone.

Each case says how often some SPIR-V instructions occur. The compute ones also have to keep their results on lavapipe.
"""

import re

import numpy as np
import pytest
from references import check_valid, disassemble, glslc, vulkan

import nirshade

HEAD = """#version 460
#extension GL_EXT_control_flow_attributes : require
#extension GL_KHR_shader_subgroup_arithmetic : require
"""
COMPUTE = """layout(local_size_x = 4) in;
layout(binding = 0) buffer A { int a[64]; };
layout(binding = 0) buffer Same { int same[64]; };
layout(binding = 1) buffer F { vec4 f[16]; };
layout(binding = 2) restrict buffer Apart { int apart[64]; };
layout(binding = 3) buffer C { coherent int shown[64]; };
shared int tile[4];
#define i gl_LocalInvocationIndex
"""
LONG = "x = x * x + 3; x ^= x >> 3; x = x * x + 5; x ^= x >> 5; x = x * x + 7; x ^= x >> 7; " * 2

# The body of main, with whatever goes before it ahead of a ||||, and the counts that it must come to.
COMPUTE_CASES = {
    "a store is forwarded": ("a[i] = 5; apart[i] = 1; a[i + 4] = a[i] + 1;", "IAdd=1 Load=1"),
    "a load is reused in a branch": ("int x = a[i]; if (x > 9) apart[i] = a[i];", "Load=2"),
    "another binding may be the same buffer": ("a[i] = 5; same[i] = 6; a[i + 4] = a[i];", "Load=2 Store=3"),
    "another index may be the same": (
        "a[i] = 5; a[apart[0] * 0 + int(f[0].x > 99.0) + i] = 6; apart[i] = a[i];",
        "Load=3",
    ),
    "a later trip may have stored": ("a[i] = 1; for (int n = 0; n < apart[9]; n++) a[i] += a[i];", "Load=3"),
    "a branch may have stored": ("a[i] = 1; if (i > 1) same[i] = 2; apart[i] = a[i];", "Load=2"),
    "an atomic is a write": ("a[i] = 1; atomicAdd(same[i], 2); apart[i] = a[i];", "Load=2"),
    "coherent memory is read again": ("shown[i] = 1; shown[i] = 2; a[i] = shown[i] + shown[i];", "Load=3 Store=3"),
    "a barrier lets others write": (
        "tile[i] = 1; barrier(); if (i == 0) tile[1] = 7; barrier(); a[i] = tile[i]; barrier(); tile[i] = 2;",
        "Load=2 Store=4",
    ),
    "an overwritten store goes": ("if (i > 1) a[i] = 1; a[i] = 2;", "Store=1 SelectionMerge=0"),
    "a store that is read stays": ("a[i] = 1; apart[i] = same[i]; a[i] = 2;", "Store=3"),
    "a store before an exit stays": ("a[i] = 1; if (i > 1) return; a[i] = 2;", "Store=2"),
    "a loop with no effect goes": ("int s = 0; for (int n = 0; n < int(i); n++) s += a[n]; a[i] = 1;", "LoopMerge=0"),
    "a loop that might not end stays": ("for (int n = 0; n != a[60] * 2; n += 2) {} a[i] = 1;", "LoopMerge=1"),
    "unrolling is asked for": (
        "[[unroll]] for (int n = 0; n < 6; n++) { if (a[n + 32] > 35) continue; apart[i] += n; }",
        "LoopMerge=0",
    ),
    "unrolling frees an array": (
        "int t[3]; for (int n = 0; n < 3; n++) t[n] = a[i + 4 * n]; apart[i] = t[0] * t[2] - t[1];",
        "LoopMerge=0 Variable=0",
    ),
    "unrolling would only add code": (
        f"int x = a[i]; for (int n = 0; n < 4; n++) {{ {LONG} }} a[i] = x;",
        "LoopMerge=1",
    ),
    "unrolling is refused": ("[[dont_unroll]] for (int n = 0; n < 2; n++) a[i] += n;", "LoopMerge=1"),
    "a large function stays, and takes values": (
        f"int g(int x) {{ {LONG} return x; }} |||| a[i] = g(a[i]) + g(a[i + 4]) * g(a[i + 8]);",
        "FunctionCall=3 Variable=0",
    ),
    "constant arguments make it small": (
        f"int g(int x, int m) {{ if (m == 2) {{ {LONG} }} return x + m; }} |||| a[i] = g(a[i], 0) * g(a[i + 4], 1);",
        "FunctionCall=0 ShiftRightArithmetic=0",
    ),
    "a call that stays may write": (
        f"int g(inout int x) {{ {LONG} return a[i] = x; }} |||| int y = a[i]; g(y); g(y); g(y); apart[i] = a[i] + y;",
        "FunctionCall=3",
    ),
    "a return from a loop needs no flag": (
        "int g() { for (int n = 0; n < a[9]; n++) if (a[n] > 2 + i) return n; return -1; } |||| apart[i] = g();",
        "Switch=0 Phi=2",
    ),
    "nested ifs join": ("if (i > 0) { if (i < 3) a[i] = 0; }", "SelectionMerge=1"),
    "a branch knows its condition": ("if (i > 1) { a[i] = 0; if (i > 1) apart[i] = 1; }", "SelectionMerge=1"),
    "a division is not speculated": ("int d = a[i]; apart[i] = d != 0 ? 12 / d : 0;", "SelectionMerge=1"),
    "both sides share their work": (
        "int x = a[i]; if (x > 1) apart[i] = x * x; else a[i] = x * x;",
        "IMul=1",
    ),
    "a subgroup sum stays on its side": (
        "if (i > 1) a[i] = subgroupAdd(1); else apart[i] = subgroupAdd(1);",
        "GroupNonUniformIAdd=2",
    ),
    "ranges decide": (
        "if (i < 4u) a[i] = min(a[i] & 7, 9) / 2 + abs(int(i % 8u));",
        "SelectionMerge=0 ExtInst=0 SDiv=0",
    ),
    "scalars become a vector": (
        "vec4 v = f[i], w = f[i + 4]; f[i] = vec4(v.x * w.y + 1.0, v.y * w.x + 2.0, v.z * w.z + 3.0, v.w * w.w + 4.0);",
        "FMul=1 FAdd=1 VectorShuffle=1 CompositeExtract=0",
    ),
    "rows become a transpose": (
        """vec4 p = f[i], q = f[i + 4], r = f[i + 8];
        f[i].xyz = f[12].xyz * mat3(p.x, q.x, r.x, p.y, q.y, r.y, p.z, q.z, r.z);""",
        "MatrixTimesVector=1 Transpose=0 CompositeConstruct=1",
    ),
    "tables are shared": (
        "const int T[3] = int[](4, 2, 9); |||| for (int n = 0; n < a[3]; n++) apart[i] += T[n] * T[i % 3];",
        "Variable=1 Store=1",
    ),
}
FRAGMENT = """layout(location = 0) in vec4 v; layout(location = 0) out vec4 o;
layout(binding = 0) uniform sampler2D s; layout(binding = 1) uniform U { vec4 u[8]; };
"""
GEOMETRY = "layout(points) in; layout(points, max_vertices = 2) out; layout(location = 0) out float o;"
RAYS = """#extension GL_EXT_ray_tracing : require
layout(binding = 0) uniform accelerationStructureEXT scene; layout(binding = 1) buffer B { float b; };
layout(location = 0) rayPayloadEXT float payload;
"""
OTHER_CASES = {
    "stores to components join": ("frag", FRAGMENT, "o = v; o.w = 1.0;", "Store=1"),
    "a sample stays on its side": (
        "frag",
        FRAGMENT,
        "if (v.x > 0.0) o = texture(s, v.xy) + dFdx(v); else o = texture(s, v.xy) - dFdx(v);",
        "ImageSampleImplicitLod=2 DPdx=2 SelectionMerge=1",
    ),
    "a guarded read is not speculated": ("frag", FRAGMENT, "o = v.x < 8.0 ? u[int(v.x)] : v;", "SelectionMerge=1"),
    "nor is it hoisted over a discard": (
        "frag",
        FRAGMENT,
        "int n = int(v.x); if (v.y > 0.0) o = u[n]; if (n > 7) discard; o += u[n];",
        "AccessChain=2",
    ),
    "a copy of constant memory is read in place": ("frag", FRAGMENT, "vec4 t[8] = u; o = t[int(v.x)];", "Variable=0"),
    "a struct changes its layout in one step": (
        "comp",
        "struct S { int x[2], n; }; layout(binding = 0) uniform U { S u; }; layout(binding = 1) buffer B { S b; };",
        "S s = u; b = s;",
        "CopyLogical=1 CompositeExtract=0",
    ),
    "a callee has to know that its texture is not uniform": (
        "frag",
        f"#extension GL_EXT_nonuniform_qualifier : require\n{FRAGMENT} layout(binding = 2) uniform sampler2D many[4];",
        f"""int g(sampler2D t, int x) {{ {LONG} return int(texelFetch(t, ivec2(x), 0).x); }}
        |||| o = vec4(g(many[nonuniformEXT(int(v.x))], g(s, g(s, int(v.y)))));""",
        "FunctionCall=0",
    ),
    "each vertex has its outputs": ("geom", GEOMETRY, "o = 1.0; EmitVertex(); o = 1.0; EmitVertex();", "Store=2"),
    "a patch is read after its barrier": (
        "tesc",
        "layout(vertices = 2) out; layout(location = 0) patch out float p;",
        "p = 1.0; barrier(); if (gl_InvocationID == 1) p = 2.0; barrier(); gl_TessLevelInner[0] = p;",
        "Load=2 Store=3",
    ),
    "a ray reads and writes memory": (
        "rgen",
        RAYS,
        "payload = b = 1.0; traceRayEXT(scene, 0, 255, 0, 0, 0, vec3(0), 0.0, vec3(1), 9.0, 0); b += payload;",
        "Load=3 Store=3",
    ),
}


def optimised(stage, declarations, text, counts):
    before, _, body = text.rpartition("||||")
    original = glslc(f"{HEAD}{declarations}{before}\nvoid main() {{ {body} }}", stage, "--target-env=vulkan1.2")
    ours = check_valid(nirshade.compile(original).to_spirv())
    code = disassemble(ours).partition(" OpFunction ")[2]
    wanted = dict(pair.split("=") for pair in counts.split())
    assert {name: str(len(re.findall(rf"\bOp{name}\b", code))) for name in wanted} == wanted, code
    return original, ours


@pytest.mark.parametrize("name", COMPUTE_CASES)
def test_compute(name):
    modules = optimised("comp", COMPUTE, *COMPUTE_CASES[name])
    numbers = np.arange(64, dtype=np.int32)
    buffers = [numbers, numbers.astype(np.float32), numbers % 5, numbers]
    np.testing.assert_equal(*[vulkan().run(module, (1, 1, 1), buffers) for module in modules])


@pytest.mark.parametrize("name", OTHER_CASES)
def test_other_stages(name):
    optimised(*OTHER_CASES[name])


def test_a_tree_of_calls_stays_small():
    levels = "".join(f"float f{n + 1}(float x) {{ return f{n}(x) * f{n}(x + 1.0); }}" for n in range(60))
    source = f"{HEAD}{FRAGMENT} float f0(float x) {{ return sin(x); }} {levels} void main() {{ o = vec4(f60(v.x)); }}"
    plain, small = (nirshade.compile(source, stage="frag", optimize=optimize).to_spirv() for optimize in (False, True))
    assert len(check_valid(small)) < 3 * len(plain)

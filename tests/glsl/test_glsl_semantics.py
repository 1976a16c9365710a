"""What GLSL means, checked by running it as written, optimised, and after a trip through each text and SPIR-V."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from references import check_valid, glslc

import nirshade

HEAD = """#version 460
#extension GL_EXT_shader_explicit_arithmetic_types : require
layout(local_size_x = 1) in;
layout(binding = 0) buffer Data { uint v[]; };
"""
# Globals, the body of main, and the first words of the buffer afterwards. It starts as 5, 0, 0...
CASES = {
    "operands run left to right": (
        "uint f(uint a, uint b, uint c) { return a * 100 + b * 10 + c; }",
        "uint i = v[0]; v[1] = f(i, i++, i); v[2] = i + (i = 1); uint a[2] = {0, 0}; i = 0; a[i] = ++i; v[3] = a[0];",
        [5, 556, 7, 1],
    ),
    "inout is copied, to where it was": (
        "uint g, k; void f(inout uint x, out uvec2 y) { x += 1; v[1] = g; k = 1; y = uvec2(7, 8); }",
        "g = 3; k = 0; uvec3 w[2] = {uvec3(0), uvec3(0)}; f(g, w[k].zx); v[2] = g; v[3] = w[0].x; v[4] = w[0].z;",
        [5, 3, 4, 8, 7],
    ),
    "short circuits": (
        "bool f() { v[1] += 1; return true; }",
        "bool b = v[0] > 9 && f(); b = b || f(); v[2] = b ? v[3]++ + 4 : v[4]++;",
        [5, 1, 4, 1, 0],
    ),
    "continue reaches the test of a do loop": (
        "",
        "uint i = 0; do { if (i % 2 == 0) continue; v[1] += i; } while (++i < v[0]); v[2] = i;",
        [5, 4, 5],
    ),
    "switch falls through a default in the middle": (
        "",
        """for (int i = -1; i < 3; i++) { switch (i) { case -1: continue; default: v[2 + i] += 1;
        case 1: v[2 + i] += 10; break; case 2: v[4] = 7; } v[2 + i] += 100; }""",
        [5, 0, 111, 110, 107],
    ),
    "an initializer sees the outer name": ("", "uint x = v[0]; { uint x = x + 1; v[1] = x; } v[2] = x;", [5, 6, 5]),
    "constants fold at their own width": (
        "const float BIG = 16777216.0, NAN = 0.0 / 0.0;",
        "v[1] = uint(BIG + 1.0) & 1; v[2] = uint(isnan(NAN)); v[3] = uint8_t(200) + uint8_t(v[0] * 20);",
        [5, 0, 1, 44],
    ),
    "matrix constructors": (
        "",
        """mat3 m = mat3(mat2(v[0])); mat2 n = mat2(vec3(1, 2, v[0]), 4);
        v[1] = uint(m[1][1] + m[2][2] + m[0][1]); v[2] = uint((n * vec2(1, 10)).x);
        v[3] = uint((vec2(1, 10) * n).x);""",
        [5, 6, 51, 21],
    ),
    "constant tables and global initializers": (
        "struct S { uint a[2]; }; const S T[] = {S(uint[](1, 2)), S(uint[](3, 4))}; uint g = v[0] - 4;",
        "v[1] = T[g].a[g]; v[2] = T.length(); v[3] = uint(T[g] == T[1]); v[4] = v.length();",
        [5, 4, 2, 1, 8],
    ),
    "pasted tokens are scanned again": (
        "#define J(a, b) a##b\n#define X(a, b) J(a, b)\n#define N 3\n#define SELF SELF\n",
        "X(uvec, N) t = uvec3(J(1, 2)); uint SELF = 2, kN = 9; v[1] = t.z + SELF; v[2] = J(k, N) J(,);",
        [5, 14, 9],
    ),
    "out parameters of built-ins": (
        "",
        "uint hi, lo; umulExtended(v[0], 0x80000001u, hi, lo); v[1] = hi; int e; frexp(float(v[0]), e); v[2] = e;",
        [5, 2, 3],
    ),
}


def run(shader):
    words = np.array([5, 0, 0, 0, 0, 0, 0, 0], np.uint32)
    shader.dispatch(1, {(0, 0): words})
    return words.tolist()


@pytest.mark.parametrize("name", CASES)
def test_result(name):
    declarations, body, expected = CASES[name]
    source = f"{HEAD}{declarations}\nvoid main() {{ {body} }}"
    shader = nirshade.compile(source, stage="comp", optimize=False)
    again = nirshade.compile(shader.to_glsl_ir(), language="glsl-ir", optimize=False)
    assert again.to_nir() == shader.to_nir()
    for form in (shader, nirshade.compile(check_valid(nirshade.compile(source, stage="comp").to_spirv()))):
        assert run(form)[: len(expected)] == expected


def test_specialization_sizes_arrays():
    body = "uint a[2 * N + 1]; v[1] = a.length(); v[2] = M;"
    source = f"{HEAD}layout(constant_id = 3) const int N = 2; const uint M = uint(N) << 2; void main() {{ {body} }}"
    shader = nirshade.compile(check_valid(nirshade.compile(source, stage="comp").to_spirv()))
    assert run(shader)[1:3] == [5, 8]
    assert run(shader.specialize({"N": 4}))[1:3] == [9, 16]


@pytest.mark.parametrize("order", [1, -1])
def test_a_workgroup_size_that_shares_an_id_keeps_its_own_default(order):
    both = "".join(["layout(local_size_x_id = 0) in;", "layout(constant_id = 0) const int N = 32;"][::order])
    source = f"{HEAD}{both} void main() {{ v[1] = N; v[2] = gl_WorkGroupSize.x; }}"
    shader = nirshade.compile(check_valid(nirshade.compile(source, stage="comp").to_spirv()))
    assert run(shader)[1:3] == [32, 1]
    assert run(shader.specialize({"N": 4}))[1:3] == [4, 4]


def test_sizes_that_are_computed_alike_give_one_type_in_every_source():
    head = f"{HEAD}layout(constant_id = 0) const int N = 2; const int M = N * 2; shared uint s[M]; void f(uint a[M]);"
    sources = [
        f"{head} void main() {{ uint a[N * 2]; a[v[0]] = 7; f(a); v[1] = s[5]; }}",
        f"{head} void f(uint a[M]) {{ s = a; v[2] = a.length(); }}",
    ]
    shader = nirshade.compile(check_valid(nirshade.compile(sources, stage="comp").to_spirv()))
    assert run(shader.specialize({"N": 3}))[1:3] == [7, 6]


def test_arrays_of_a_size_not_yet_known_are_not_compared():
    source = f"{HEAD}layout(constant_id = 0) const int N = 2; struct {{ uint a[N]; }} s, t; bool same = s == t;"
    with pytest.raises(nirshade.CompileError, match="cannot be compared whole"):
        nirshade.check(source, stage="comp")


def test_opengl_dialect_runs_by_name():
    source = "layout(local_size_x = 1) in; uniform uint k; uniform bool on; buffer B { uint v[]; };"
    shader = nirshade.compile(f"#version 430\n{source} void main() {{ v[0] = on ? k : 1u; }}", stage="comp")
    words = np.zeros(1, np.uint32)
    shader.dispatch(1, {"B": words, "k": 7, "on": True})
    assert words[0] == 7
    check_valid(shader.to_spirv())


def test_precise_reaches_back():
    body = "float t = float(v[0]) * 3.0; precise float r = t + 1.0; v[1] = uint(r); v[2] = uint(float(v[3]) / 7.0);"
    lines = nirshade.compile(f"{HEAD}void main() {{ {body} }}", stage="comp", optimize=False).to_nir().splitlines()
    assert [op for op in ("fmul", "fadd", "fdiv") for line in lines if op in line and "exact" in line] == [
        "fmul",
        "fadd",
    ]


def test_precise_on_a_definition_counts_after_a_prototype():
    text = "float f(float x); precise float f(float x) { return x * x + x; } void main() { v[1] = uint(f(v[0])); }"
    assert nirshade.compile(HEAD + text, stage="comp", optimize=False).to_nir().count("!exact") == 2


EXPRESSIONS = st.recursive(
    st.sampled_from(["X", "3u", "0xffffffffu", "17u"]),
    lambda e: (
        st.builds("({} {} {})".format, e, st.sampled_from("+-*&|^"), e)
        | st.builds("({} < {} ? {} : ~{})".format, e, e, e, e)
        | st.builds("{}({}, {})".format, st.sampled_from(["min", "max"]), e, e)
    ),
    max_leaves=10,
)


@settings(max_examples=20)
@given(EXPRESSIONS)
def test_folding_agrees_with_running(expression):
    body = f"const uint c = {expression.replace('X', '5u')}; v[1] = c; v[2] = {expression.replace('X', 'v[0]')};"
    words = run(nirshade.compile(f"{HEAD}void main() {{ {body} }}", stage="comp"))
    assert words[1] == words[2]


MEMBERS = st.lists(
    st.tuples(
        st.sampled_from(["", "layout(row_major)"]),
        st.sampled_from(["float", "vec2", "vec3", "dvec3", "bool", "mat2", "mat2x3", "mat4x3", "S"]),
        st.sampled_from(["", "", "[3]", "[2][2]"]),
    ),
    min_size=1,
    max_size=8,
)


@settings(max_examples=15)
@given(MEMBERS, st.sampled_from(["std140", "std430", "scalar"]))
def test_offsets_are_glslc_s(members, packing):
    fields = "".join(f"{order} {type} m{i}{size};" for i, (order, type, size) in enumerate(members))
    source = f"""#version 460\n#extension GL_EXT_scalar_block_layout : require
    struct S {{ vec3 a; mat2 m; float b; }}; layout(binding = 0, {packing}) buffer B {{ {fields} }}; void main() {{}}"""
    ours, theirs = nirshade.compile(source, stage="comp"), nirshade.compile(glslc(source))
    assert ours.reflect().resources[0].members == theirs.reflect().resources[0].members

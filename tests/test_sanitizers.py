"""Each sanitizer finds its faults at the right lines, and keeps silent about correct shaders."""

import json
import pickle
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from references import glslc
from support import EXTENSIONS, every_isa, uints

import nirshade
from nirshade.debug.probe import Probe
from nirshade.nir.validate import validate

DATA = "layout(binding = 0) buffer Data { uint v[]; }; layout(binding = 1) coherent buffer Floats { float f[]; };"


@pytest.fixture(autouse=True)
def validated(monkeypatch):
    finish = Probe.finish
    monkeypatch.setattr(Probe, "finish", lambda p, **options: (finish(p, **options), validate(p.shader)))


def source(body, declarations="", size=1):
    """Line 1 is the first of the body."""
    return (
        f"#version 460\n{EXTENSIONS}layout(local_size_x = {size}) in; {DATA}\n#line 100\n{declarations}\n"
        f"void main() {{ uint i = gl_LocalInvocationIndex, g = gl_GlobalInvocationID.x;\n#line 1\n{body}\n}}"
    )


def findings(shader, groups=1, resources=None, **options):
    resources = {(0, 0): np.arange(256, dtype=np.uint32), (0, 1): np.zeros(256, np.float32)} | (resources or {})
    try:
        shader.dispatch(groups, resources, **{"sanitize": True} | options)
    except nirshade.SanitizerError as error:
        return error.findings
    return []


def check(body, declarations="", size=1, *arguments, **options):
    return findings(nirshade.compile(source(body, declarations, size), stage="comp"), *arguments, **options)


def summary(found):
    return sorted({(finding.kind, *sorted({place.line for place in finding.locations})) for finding in found})


TILE = "shared uint tile[64];"
LOCK = """for (bool done = false; !done;) if (atomicCompSwap(v[0], 0u, 1u) == 0u) {
    FENCE f[0] += 1.0; FENCE atomicExchange(v[0], 0u); done = true; }"""
LAST_GROUP = """f[g + 1] = float(g); memoryBarrierBuffer(); barrier();
    if (i == 0) is_last = atomicAdd(v[0], 1u) == gl_NumWorkGroups.x - 1;
    barrier();
    if (is_last && i == 0) for (uint k = 1; k <= 64 * gl_NumWorkGroups.x; k++) f[0] += f[k];"""

# The body, the declarations, the workgroup's size, the number of workgroups, and each kind with its lines.
CASES = {
    "read past the end": ("v[0] = v[256];", "", 1, 1, [("out-of-bounds", 1)]),
    "negative local index": ("uint a[3] = uint[](1, 2, 3);\nv[0] = a[int(v[0]) - 1];", "", 1, 1, [("out-of-bounds", 2)]),
    "inner index": ("t[0][v[4]] = 1u;", "shared uint t[4][4];", 1, 1, [("out-of-bounds", 1)]),
    "shared read past the end": ("tile[i] = i; barrier();\nv[i] = tile[i + 1];", TILE, 64, 1, [("out-of-bounds", 2)]),
    "vector component": ("v[0] = uvec3(v[0], 2, 3)[v[3]];", "", 1, 1, [("out-of-bounds", 1)]),
    "guarded index": ("if (g < 250 && v[g + 6] > 0) f[g] = 1.0;", "", 64, 8, []),
    "division": ("v[1] = 7u / v[0];\nv[2] = (uvec2(7) % uvec2(1, v[0])).x;", "", 1, 1, [("division-by-zero", 1), ("division-by-zero", 2)]),
    "guarded division": ("v[1] = v[0] == 0 ? 0 : 7u / v[0]; f[0] = 1.0 / f[0];", "", 1, 1, []),
    "unwritten component": ("uvec3 a; a.xy = uvec2(1);\nuvec3 b = a * 2;\nv[0] = b.z;", "", 1, 1, [("uninitialized", 2, 3)]),
    "written components": ("uvec4 a; a.xy = uvec2(1); uvec4 b = a * 2; v[0] = b.x + b.y;", "", 1, 1, []),
    "unwritten on one path": ("uint a; if (v[0] > 0) a = 1;\nif (a > 0) v[1] = 0;", "", 1, 1, [("uninitialized", 2)]),
    "unwritten index": ("uint a[4]; a[v[1]] = 1;\nv[a[v[2]] & 1] = 0;", "", 1, 1, [("uninitialized", 2)]),
    "unwritten in a later trip": ("for (int k = 0; k < 2; k++) { uint a; if (k == 0) a = 1;\nv[k] = a; }", "", 1, 1, [("uninitialized", 2)]),
    "unwritten out parameter": ("uint a = 1; set(a);\nv[0] = a;", "void set(out uint x) { if (v[0] > 0) x = 1; }", 1, 1, [("uninitialized", 1, 2)]),
    "unwritten global": ("v[0] = total;", "uint total;", 1, 1, [("uninitialized", 1)]),
    "unwritten but unneeded": ("uint t; bool hit = v[0] > 0; if (hit) t = 1; if (hit && t > 0) v[1] = 0; v[2] = hit ? t : 0;", "", 1, 1, []),
    "half a struct": ("S a; a.x = 1; S b = a; v[0] = b.x;", "struct S { uint x; mat2 m; };", 1, 1, []),
    "unwritten shared": ("if (i < 63) tile[i] = 1; barrier();\nv[i] = tile[63 - i];", TILE, 64, 1, [("uninitialized", 2)]),
    "uncleared counter": ("atomicAdd(tile[0], 1); barrier();\nv[i] = tile[0];", TILE, 64, 1, [("uninitialized", 2)]),
    "shuffled": ("uint a; if (i == 0) a = 5; v[i] = subgroupBroadcast(a, 0);", "", 16, 1, []),
    "nan": ("float a = sqrt(f[0] - 1.0);\nvec2 b = normalize(vec2(a * 2.0, 1));\nf[1] = b.y;", "", 1, 1, [("nan", 1, 3)]),
    "nan in a matrix": ("mat2 m = inverse(mat2(f[0]));\nf[1] = (m * vec2(1)).x;", "", 1, 1, [("nan", 1, 2)]),
    "nan as an integer": ("float a = log(f[0] - 1.0);\nv[0] = uint(a) + 1;", "", 1, 1, [("nan", 1, 2)]),
    "constant nan": ("f[0] = 0.0 / 0.0;", "", 1, 1, [("nan", 1)]),
    "nan through shared": ("s[i] = f[0] / float(i); barrier();\nif (i == 9) f[1] = s[0];", "shared float s[64];", 64, 1, [("nan", 1, 2)]),
    "nan through a subgroup": ("float a = f[0] / float(i);\na = subgroupAdd(a);\nif (i == 9) f[1] = a;", "", 16, 1, [("nan", 1, 3)]),
    "handled nan": ("float a = f[0] / f[0]; f[1] = isnan(a) ? 0.0 : a; f[2] = max(a, 1.0); f[3] = vec2(a, 1).y;", "", 1, 1, []),
    "nan as data": ("f[0] = uintBitsToFloat(~v[0]) * 2.0; f[1] = intBitsToFloat(-1);", "", 1, 1, []),
    "early return": ("if (i > 40) return;\nbarrier();", "", 64, 1, [("divergent-barrier", 2)]),
    "barrier on each side": ("if (i < 32) barrier();\nelse barrier();", "", 64, 1, [("divergent-barrier", 1), ("divergent-barrier", 2)]),
    "uneven loop": ("for (uint k = i; k < 100; k += 64)\nbarrier();", "", 64, 1, [("divergent-barrier", 2)]),
    "barrier by workgroup": ("for (uint k = 0; k < gl_WorkGroupID.x; k++) barrier();", "", 40, 5, []),
    "two writers": ("f[i / 2] = float(i);", "", 2, 1, [("race", 1)]),
    "two groups write": ("if (i == 0) f[0] = float(g);", "", 64, 2, [("race", 1)]),
    "same value": ("f[0] = 1.0; tile[0] = 7u; barrier(); v[g] = tile[0];", TILE, 64, 4, []),
    "write after read": ("tile[i] = i; barrier();\nv[i] = tile[0];\nif (i == 63) tile[0] = 9;", TILE, 64, 1, [("race", 2, 3)]),
    "first lane's read": ("tile[i] = i; barrier();\nif (i < 2) v[i] = tile[0];\nif (i == 1) tile[0] = 9;", TILE, 64, 1, [("race", 2, 3)]),
    "a barrier is no help between groups": ("v[g] = uint(f[0]); barrier(); v[g] += uint(f[0]); barrier();\nif (g == 127) f[0] = 1.0;", "", 64, 2, [("race", 1, 2)]),
    "a barrier orders a buffer": ("f[g] = 1.0; memoryBarrierBuffer(); barrier(); v[g] = uint(f[g ^ 33]);", "", 64, 4, []),
    "a fence is no barrier": ("tile[i] = i; memoryBarrierShared();\nv[i] = tile[i ^ 1];", TILE, 64, 1, [("race", 1, 2)]),
    "components": ("t[i / 4][i % 4] = i; barrier(); v[i] = t[i / 4].w;", "shared uvec4 t[16];", 64, 1, []),
    "a component and the whole": ("if (i == 0) t = uvec4(1);\nif (i == 1) t.z = 2;", "shared uvec4 t;", 2, 1, [("race", 1, 2)]),
    "atomics": ("f[atomicAdd(v[0], 1)] = float(g); atomicMax(v[1], g);", "", 64, 4, []),
    "atomic and plain": ("atomicAdd(v[0], 1);\nf[g] = float(v[0]);", "", 1, 2, [("race", 1, 2)]),
    "subgroup barrier": ("tile[i] = i; subgroupBarrier(); v[i] = tile[i ^ 3];", TILE, 64, 1, []),
    "subgroup barrier too narrow": ("tile[i] = 0; barrier();\ntile[i] = i; subgroupBarrier();\nv[i] = tile[i ^ 16];", TILE, 64, 1, [("race", 2, 3)]),
    "lock": (LOCK.replace("FENCE", "memoryBarrierBuffer();"), "", 8, 8, []),
    "lock without fences": (LOCK.replace("FENCE", ""), "", 1, 8, [("race", 2)]),
    "compare-and-swap loop": ("uint old = v[0], seen; do { seen = old; old = atomicCompSwap(v[0], seen, seen * 3 + g); } while (old != seen);", "", 8, 4, []),
    "last group sums": (LAST_GROUP, "shared bool is_last;", 64, 3, []),
    "compaction": ("if (i == 0) n = 0; tile[i] = 0; memoryBarrierShared(); barrier();\ntile[atomicAdd(n, 1)] = i;\nv[i] = tile[63 - i];", TILE + "shared uint n;", 64, 1, [("race", 2, 3)]),
}  # fmt: skip


@pytest.mark.parametrize("name", CASES)
def test_cases(name):
    *arguments, expected = CASES[name]
    assert summary(check(*arguments)) == expected


@pytest.mark.parametrize("name", ["unwritten component", "unwritten but unneeded", "nan", "write after read", "lock"])
def test_spirv(name):
    body, declarations, size, groups, expected = CASES[name]
    text = source(body, declarations, size)
    assert summary(findings(nirshade.compile(glslc(text, "comp", "-g")), groups)) == expected
    stripped = findings(nirshade.compile(glslc(text, "comp", "-O")), groups)
    assert {(finding.kind, finding.locations[0].line) for finding in stripped} <= {(row[0], None) for row in expected}
    assert stripped or not expected or expected[0][0] == "uninitialized"  # which an optimiser may fill in


@every_isa
def test_races_agree_with_a_model(isa):
    """Random accesses to one buffer in two phases. The shader is the same for all, and the table says what it does."""
    shader = nirshade.compile(
        source(
            """for (uint phase = 0; phase < 2; phase++) {
                for (uint k = 0; k < 2; k++) {
                    uint step = v[(g * 2 + phase) * 2 + k];
                    if (step / 4 == 1) v[192 + g] += uint(f[step % 4]);
                    if (step / 4 == 2) f[step % 4] = float(1 + g * 4 + phase * 2 + k);
                    if (step / 4 == 3) atomicAdd(f[step % 4], 1000.0);
                }
                barrier();
            }""",
            size=24,
        ),
        stage="comp",
    )
    random, outcomes = np.random.default_rng(list(isa.encode())), set()
    for _ in range(400):
        table = np.zeros(256, np.uint32)
        slots = random.choice(192 if random.random() < 0.5 else 96, random.integers(2, 7), replace=False)
        table[slots] = random.choice([4, 4, 4, 5, 8, 9, 12, 13], len(slots))
        steps = [(slot // 4, slot // 2 % 2, *divmod(int(table[slot]), 4)) for slot in slots]
        is_racy = any(
            a != b
            and (a // 24 != b // 24 or phase == other_phase)
            and cell == other_cell
            and (kind != other or kind == 2)
            for a, phase, kind, cell in steps
            for b, other_phase, other, other_cell in steps
        )
        assert bool(findings(shader, 2, {(0, 0): table}, isa=isa, sanitize="race", threads=1)) == is_racy, steps
        outcomes.add(is_racy)
    assert outcomes == {False, True}


def test_a_finding_has_its_values_stack_and_count():
    shader = nirshade.compile(source("put(g);", "void put(uint at) {\nv[at] = 1; }", 8), stage="comp", file="a.comp")
    data = np.zeros(6, np.uint32)
    with pytest.raises(nirshade.SanitizerError) as caught:
        shader.dispatch(1, {"v": data}, sanitize=True)
    (finding,) = pickle.loads(pickle.dumps(caught.value)).findings
    assert (finding.details, finding.invocation, finding.count) == ({"index": 6, "size": 6}, (6, 0, 0), 2)
    assert [(place.file, place.line, place.function) for place in finding.locations[0].stack] == [
        ("a.comp", 101, "put"),
        ("a.comp", 1, "main"),
    ]
    assert "v[at] = 1;" in str(caught.value)
    assert data.all()


def test_a_nan_has_the_operands_of_the_invocation_that_it_escaped_from():
    (finding,) = check("float a = sqrt(-1.0 - float(g)); if (g == 77) f[0] = a;", "", 64, 2)
    assert (finding.details["operands"], finding.invocation) == ([-78], (77, 0, 0))


def test_a_race_names_both_invocations():
    (finding,) = check("if (g == 3) f[7] = 1.0;\nif (g == 70) v[0] = uint(f[7]);", "", 64, 2)
    assert {finding.invocation, finding.details["other"]} == {(3, 0, 0), (70, 0, 0)}
    assert "f[7]" in finding.message


def test_two_bindings_of_one_array_race():
    shader = nirshade.compile(source("f[g] = float(v[g]);", size=8), stage="comp")
    memory = np.ones(16, np.uint32)
    assert not findings(shader, 1, {(0, 0): memory, (0, 1): memory.view(np.float32)})
    assert summary(findings(shader, 1, {(0, 0): memory[1:], (0, 1): memory.view(np.float32)})) == [("race", 1)]


def test_bounds_follow_what_is_bound():
    declarations = """layout(binding = 2) buffer Short { uint bins[8]; };
    layout(binding = 3) buffer Many { uint w[]; } many[];
    layout(binding = 4, r32ui) uniform uimage2D image; layout(binding = 5) uniform usampler2D tex;"""
    body = """bins[v[0]] = 1;\nmany[v[1]].w[v[2]] = 1;
    imageStore(image, ivec2(v[3], 1), uvec4(1));\nv[7] = texelFetch(tex, ivec2(v[4], 0), int(v[5])).x;"""
    shader = nirshade.compile(source(body, declarations), stage="comp")
    texture = nirshade.Texture([np.zeros((4, 4, 1), np.uint32), np.zeros((2, 2, 1), np.uint32)], "nearest")
    bound = {
        "bins": uints(0, 0, 0),
        "many": [uints(0), uints(0, 0)],
        "image": np.zeros((2, 3), np.uint32),
        "tex": texture,
    }
    for indices, expected in [
        ((2, 1, 1, 2, 1, 1), []),
        ((3, 2, 0, 3, 2, 1), [(1, 3, 3), (2, 2, 2), (3, [3, 1], [3, 2]), (4, [2, 0], [2, 2])]),
        ((0, 0, 1, 0, 0, 2), [(2, 1, 1), (4, 2, 2)]),
    ]:
        found = findings(shader, 1, bound | {(0, 0): uints(*indices, 0, 0)})
        assert [(one.locations[0].line, one.details["index"], one.details["size"]) for one in found] == expected


def test_kinds_can_be_chosen():
    body = "v[300] = 1; f[0] = sqrt(f[0] - 1.0);"
    assert summary(check(body, sanitize=["nan"])) == [("nan", 1)]
    with nirshade.Watch(sanitize=True):
        assert len(check(body, sanitize=None)) == 2
        assert not check(body, sanitize=False)
    with pytest.raises(nirshade.UsageError, match="no sanitizer 'nans'"):
        check(body, sanitize="nans")


@pytest.mark.parametrize("name", ["scan", "transpose", "particles"])
def test_a_kernel_is_clean_unchanged_and_needs_its_barriers(name):
    text = (Path(__file__).parents[1] / f"benchmarks/kernels/{name}.comp").read_text()
    rows, random = json.loads(text.splitlines()[0].partition("bench:")[2])["resources"], np.random.default_rng(0)
    plain = {(0, i): (random.random(shape) * 9).astype(dtype) for i, (_, dtype, shape, _) in enumerate(rows)}
    checked = {key: array.copy() for key, array in plain.items()}
    shader = nirshade.compile(text, stage="comp")
    shader.dispatch(2, plain)
    shader.dispatch(2, checked, sanitize=True)
    assert all(np.allclose(plain[key], checked[key], 1e-5) for key in plain)
    pieces = text.split("barrier();")
    for gone in range(1, len(pieces)):
        broken = nirshade.compile("barrier();".join(pieces[:gone]) + "barrier();".join(pieces[gone:]), stage="comp")
        assert findings(broken, 2, checked, sanitize="race")


def test_nothing_is_imported_when_off():
    script = f"""import sys, nirshade, numpy
nirshade.compile({source("v[0] = 1;")!r}, stage="comp").dispatch(1, {{"v": numpy.zeros(1, "u4")}})
nirshade.render("void mainImage(out vec4 c, vec2 p) {{ c = vec4(1); }}", (2, 2))
assert "nirshade.debug" not in sys.modules"""
    subprocess.run([sys.executable, "-c", script], check=True)

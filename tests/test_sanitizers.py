"""Each sanitizer finds its faults at the right lines, and keeps silent about correct shaders."""

import json
import pickle
import re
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


def read_cases():
    """By name: the body, the declarations, the workgroup's size, the number of workgroups, and the summary."""
    text, cases = (Path(__file__).parent / "data/sanitizers.txt").read_text(), {}
    for name, size, groups, found, code in re.findall(r"^== (.*) \((\d+) x (\d+)\): (.*)\n((?:.+\n)+)", text, re.M):
        declarations = "shared uint tile[64];" + "".join(re.findall(r"^\+(.*)", code, re.M))
        rows = [(kind, *map(int, lines)) for kind, *lines in map(str.split, found.split(",")) if lines]
        cases[name] = re.sub(r"(?m)^\+.*\n", "", code), declarations, int(size), int(groups), rows
    return cases


CASES = read_cases()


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
    for _ in range(200):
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


def test_buffer_references():
    declarations = """layout(buffer_reference, buffer_reference_align = 4) buffer Words { uint w[]; };
    layout(push_constant) uniform Push { Words from, to; uint shift; };"""
    body = "Words both[2]; both[0] = from; both[1] = to;\nboth[v[1]].w[g] = both[v[0]].w[g + shift] + 1;"
    text = source(body, declarations, 4).replace("\n", "\n#extension GL_EXT_buffer_reference : require\n", 1)
    shader, a, b = nirshade.compile(text, stage="comp"), np.zeros(5, np.uint32), np.zeros(4, np.uint32)
    assert not findings(shader, 1, {"from": a, "to": b, "shift": 1})
    assert summary(findings(shader, 1, {"from": a, "to": a, "shift": 1})) == [("race", 2)]
    (overrun,) = findings(shader, 1, {"from": a, "to": b, "shift": 2})
    assert (overrun.kind, overrun.details) == ("out-of-bounds", {"index": 20, "size": 20})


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

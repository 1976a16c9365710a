"""Users' own passes, and `nirshade dump`."""

import pickle
import random
import re
import runpy
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from random_shaders import INPUT_WORDS, WORDS_EACH, TypedShader
from references import check_valid, disassemble, glslc, vulkan
from support import uints

import nirshade
from nirshade import rewriting
from nirshade.cli import main
from nirshade.rewriting import REMOVE, Expr, PassError, each, operands, rule, types, walk, when

ROOT = Path(__file__).parents[1]
GUARD = ROOT / "examples/guard_divisions.py"
SOURCE = """#version 450
layout(local_size_x = 4) in;
layout(binding = 0) buffer Data { uint v[]; };
layout(constant_id = 0) const uint TOP = 12u;
uint share(uint x) { return TOP / x; }
void main() {
    uint i = gl_GlobalInvocationID.x;
    switch (v[i]) { case 9: return; default: break; }
    for (uint n = 0; n < v[4]; n++) v[i] = share(v[i]) + 1u;
}
"""


@pytest.fixture(scope="module")
def shader():
    return nirshade.compile(SOURCE, stage="comp", file="share.comp")


def results(shader, **more):
    data = uints(1, 2, 3, 9, 1)
    shader.dispatch(1, {"v": data, **more})
    return data[:4].tolist()


def test_a_changed_shader_is_a_whole_shader(shader, tmp_path, monkeypatch):
    monkeypatch.setenv("NIRSHADE_CACHE", str(tmp_path))
    changed = shader.apply(rule(("udiv", "a", "b"), ("imul", "a", "b")))
    assert results(shader) == [13, 7, 5, 9]
    assert results(changed) == results(pickle.loads(pickle.dumps(changed))) == [13, 25, 37, 9]
    assert results(changed.specialize({"TOP": 2})) == [3, 5, 7, 9]
    assert results(nirshade.compile(changed.to_nir(), language="nir")) == [13, 25, 37, 9]
    assert changed.reflect() == shader.reflect()
    module = check_valid(changed.to_spirv())
    assert vulkan().run(module, (1, 1, 1), [uints(1, 2, 3, 9, 1)])[0][:4].tolist() == [13, 25, 37, 9]


def test_a_callback_can_keep_replace_remove_or_build_after(shader):
    @each("udiv")
    def doubled(b, instr):
        return Expr(b, b.insert(instr)) * 2

    @each("store_deref")
    def only_large(b, instr):
        if instr.srcs[0].mode.name == "mem_ssbo":
            with when(Expr(b, instr.srcs[1]) > 6):
                b.insert(instr)

    assert results(shader.apply(each()(lambda b, instr: None), each("alu")(lambda b, instr: instr))) == results(shader)
    assert results(shader.apply(doubled)) == [25, 13, 9, 9]
    assert results(shader.apply(only_large)) == [13, 7, 3, 9]
    assert results(shader.apply("optimize", each("store_deref")(lambda b, instr: REMOVE))) == [1, 2, 3, 9]


def test_rules_with_functions_and_conditions(shader):
    assert results(shader.apply(rule(("iadd", "a", 1), lambda a: a + 1, only_if=lambda a: False))) == results(shader)
    assert results(shader.apply(rule(("udiv", "a", "b"), lambda a, b: (a / b).min(5)))) == [6, 6, 5, 9]
    assert results(shader.apply(rule(("udiv", "a", "b"), ("bcsel", ("ult", "b", 2), 0, "b")))) == [1, 3, 4, 9]


def test_a_pass_brings_its_capabilities():
    @each("imul")
    def widened(b, instr):
        x, y = [operand.view("uint").to(types.UINT64) for operand in operands(b, instr)]
        return (x * y).min(0xFFFFFFFF).to(instr.type)

    changed = nirshade.compile(glslc(SOURCE.replace("TOP / x", "0x7fffffffu * x"))).apply(widened)
    assert "Int64" in disassemble(check_valid(changed.to_spirv()))
    assert results(changed) == [0x80000000, 0xFFFFFFFF, 0, 9]


@pytest.mark.parametrize(
    ("callback", "message", "line"),
    [
        (lambda b, instr: b.alu("fadd", *instr.srcs), "float cannot take the place of udiv", "udiv"),
        (lambda b, instr: b.alu("iadd", instr.srcs[0], b.shader.constant(types.FLOAT, 1)), "iadd cannot make", "iadd"),
        (lambda b, instr: b.alu("uadd", *instr.srcs), "there is no operation uadd on uint", "udiv"),
        (lambda b, instr: REMOVE, "source 0 of return is not visible", "return %undefined"),
        (lambda b, instr: 3, "must return a value, None or REMOVE, not 3", "udiv"),
        (lambda b, instr: b.trim(instr.srcs[0], 2), "expected at least 2 components", "udiv"),
        (lambda b, instr: b.push_if(b.shader.constant(types.BOOL, 1)) and None, "was not ended", "udiv"),
    ],
)
def test_errors_show_the_instruction_in_place(shader, callback, message, line):
    with pytest.raises(PassError, match=rf"share.comp:5: in the pass <lambda>: .*{message}") as caught:
        shader.apply(each("udiv")(callback))
    (marked,) = [text for text in str(caught.value).splitlines() if text.startswith(">")]
    assert line in marked
    assert marked[2:] in caught.value.listing.splitlines()


@pytest.mark.parametrize(
    ("attempt", "message"),
    [
        (lambda shader: shader.apply("opt_dec"), "no pass 'opt_dec'; did you mean 'opt_dce'"),
        (lambda shader: shader.apply(3), "a pass is a name or a function"),
        (lambda shader: each("fdivide"), "no operation 'fdivide'; did you mean 'fdiv'"),
        (lambda shader: walk(shader.module(), "texture"), "no operation 'texture'"),
        (lambda shader: walk(shader), r"needs a module, as from shader.module\(\)"),
        (lambda shader: rule(("fadd", "a"), "a"), "fadd takes 2 sources, not 1"),
        (lambda shader: rule(("fneg", "a"), "b"), "no variable in the pattern called 'b'"),
        (lambda shader: rule(("fneg", "a(odd)"), "a"), "no test 'odd'"),
        (lambda shader: rule("a", "a"), "a pattern is a tuple"),
        (lambda shader: rewriting.add_buffer(shader.module(), "more", binding=0), "binding 0 is taken"),
    ],
)
def test_mistakes(shader, attempt, message):
    with pytest.raises(nirshade.UsageError, match=message):
        attempt(shader)


def test_guarding_divisions():
    guard = runpy.run_path(str(GUARD))["guard_divisions"]
    source = """#version 450
        layout(binding = 0) buffer Data { vec2 f; int i, j; };
        void main() { f = vec2(3.0) / f; i = 7 / i + 9 % j; }"""
    guarded = nirshade.compile(source, stage="comp").apply(guard)
    data = np.array([0.0, 2.0, 0, 0], np.float32).view(np.int32)
    on_lavapipe = vulkan().run(check_valid(guarded.to_spirv()), (1, 1, 1), [data])[0]
    guarded.dispatch(1, {"Data": data})
    assert data.view(np.float32).tolist() == on_lavapipe.view(np.float32).tolist() == [0, 1.5, 0, 0]


def test_counting_texture_reads():
    script = ROOT / "examples/count_texture_reads.py"
    assert subprocess.check_output([sys.executable, script], text=True) == "picture: 8 reads\nmask: 8 reads\n"
    example = runpy.run_path(str(script))
    counting = nirshade.compile(example["BLUR"], stage="comp").apply("inline_functions", example["count_texture_reads"])
    check_valid(counting.to_spirv())
    assert [resource.binding for resource in counting.reflect().resources] == [0, 1, 2, 3]


@pytest.mark.parametrize("seed", range(3))
def test_built_in_passes_work_in_any_order(seed):
    case = TypedShader(seed + 40)
    original = glslc(case.source)
    data, empty = np.arange(INPUT_WORDS, dtype=np.uint32) * 77, np.zeros(case.invocations * WORDS_EACH, np.uint32)
    passes = random.Random(seed).sample(rewriting.BUILT_IN[1:], len(rewriting.BUILT_IN) - 1)
    ours = check_valid(nirshade.compile(original, optimize=False).apply(*passes).to_spirv())
    expected, result = (vulkan().run(module, case.groups, [data, empty])[1] for module in (original, ours))
    np.testing.assert_array_equal(result, expected)


def test_the_manual(shader, monkeypatch):
    monkeypatch.chdir(ROOT)
    page = (ROOT / "docs/passes.md").read_text("utf-8")
    assert [name for name in rewriting.BUILT_IN if f"`{name}`" not in page] == []
    names, guide = {}, (ROOT / "docs/rewriting.md").read_text("utf-8")
    exec("\n".join(re.findall(r"^```python\n(.*?)^```", guide, re.M | re.S)), names)
    assert names["values"].tolist() == [9, 0, 4, 100]

    @each("udiv")
    def widen(b, instr):
        return b.alu("iadd", instr.srcs[0], b.shader.constant(types.FLOAT, 1))

    with pytest.raises(PassError) as caught:
        shader.apply(widen)
    assert f"```text\n{str(caught.value).splitlines()[0]}\n" in guide


@pytest.fixture
def dump(tmp_path, capsys):
    (tmp_path / "share.comp").write_text(SOURCE)

    def run(*flags):
        assert main(["dump", str(tmp_path / "share.comp"), *flags]) == 0
        return capsys.readouterr().out

    return run


def test_dump_runs_chosen_passes(dump):
    assert "call share" in dump("--passes", "lower_vars_to_ssa")
    assert "call share" not in dump("--passes", "lower_vars_to_ssa,inline_functions")
    assert "bcsel" in dump("--passes", f"{GUARD}:guard_divisions,optimize")
    for wrong in ("opt_dec", f"{GUARD}:nothing"):
        with pytest.raises(SystemExit, match="2"):
            dump("--passes", wrong)


def test_dump_shows_only_what_changed(dump):
    lines = dump("--diff", "--passes", f"opt_licm,{GUARD}:guard_divisions,opt_gcm").splitlines()
    assert [line for line in lines if line.startswith("+++")][-1] in ("+++ after guard_divisions", "+++ after opt_gcm")
    lines = dump("--diff", "--passes", f"{GUARD}:guard_divisions").splitlines()
    assert [line.split()[-1][0] for line in lines if line.startswith("- ")] == ["%", "%"]  # the division and the return
    assert sum(line.startswith("+ ") and "bcsel" in line for line in lines) == 2


def test_dump_draws_the_control_flow(dump):
    text = dump("--graphviz")
    nodes = dict(re.findall(r'^(n\d+) \[label="(.*)"\];$', text, re.M))
    edges = re.findall(r"^(n\d+) -> (n\d+) \[(.*)\];$", text, re.M)
    assert {end for edge in edges for end in edge[:2]} == set(nodes)
    assert sum("dashed" in style for _, _, style in edges) == 1
    assert {style for start, _, style in edges if "switch" in nodes[start]} == {'label="9"', 'label="default"'}
    assert all(label.startswith("block b") for label in nodes.values())

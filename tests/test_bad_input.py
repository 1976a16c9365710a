"""Whatever a reader is given, the outcome is a result or a located CompileError, and what runs stays in its arrays.

NIRSHADE_MUTANTS=200000 makes the mutation tests that long.
"""

import os
import subprocess
import sys
from pathlib import Path

import mutations
import numpy as np
import oversized
import pytest
from oversized import ONE, SET, V, glsl, ir, nir

import nirshade

MUTANTS = int(os.environ.get("NIRSHADE_MUTANTS", 1000))


def output_of(script, *arguments):
    """In a new interpreter, since the scripts fork and this one has threads."""
    command = [sys.executable, Path(__file__).with_name(script), *map(str, arguments)]
    done = subprocess.run(command, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


@pytest.mark.parametrize("language", mutations.LANGUAGES)
def test_mutants_compile_or_are_refused(language):
    tally = output_of("mutants.py", language, MUTANTS)
    assert "compiled" in tally
    assert "refused" in tally


@pytest.mark.parametrize("language", mutations.LANGUAGES)
def test_compute_mutants_keep_within_their_arrays(language):
    assert "ran" in output_of("mutants.py", language, MUTANTS // 100, "--run")


@pytest.mark.long
@pytest.mark.parametrize("language", mutations.LANGUAGES)
def test_limits(language):
    assert output_of("oversized.py", f"{language} ").startswith("ok")


def test_every_limit_is_in_the_manual():
    page = (Path(__file__).parents[1] / "docs/limits.md").read_text("utf-8")
    for name, limit in vars(oversized.limits).items():
        assert not name.isupper() or f"{limit:,}" in page or f"{limit >> 20} MiB" in page.replace(" 0 MiB", ""), name


LOCAL_LENGTH = f"(declare (spec_constant) int n {ONE}) (declare () (array int 1 n) a) {SET}"
# fmt: off
REFUSED = [
    ("glsl", glsl("v = c[v];", "uniform int c[1 << 30], d;"), "offset of 'd' is past the limit"),
    ("glsl", glsl("", "uniform sampler2D s[1 << 30][1 << 30];"), "length or stride is past the limit"),
    ("glsl", glsl('"\\' * 200_000), "expected"),
    ("glsl", glsl("", "#extension XX_EXT_multiview : require"), "not supported"),
    ("glsl", glsl("texture2DMS(v);"), "has no constructor"),
    ("glsl-ir", ir(SET, "", "gl_Capability:"), "no capability"),
    ("glsl-ir", ir(SET, "", "=1"), "a name before each '='"),
    ("glsl-ir", ir(SET, "", "sideways"), "no execution mode Sideways"),
    ("glsl-ir", ir(SET, "(struct (block) S (() void x))"), "type of an element or member"),
    ("glsl-ir", ir(SET, "(struct (block) S (() sampler2D x)) (declare (uniform) S s)"), "cannot hold sampler2D"),
    ("glsl-ir", ir(LOCAL_LENGTH), "only at the top level"),
    ("nir", nir('foreign "Set:99999999999"'), "no instruction"),
    ("nir", nir("string %s = undefined\n@printf %s"), "unknown type"),
]
# fmt: on


@pytest.mark.parametrize(("language", "source", "message"), REFUSED, ids=[row[2] for row in REFUSED])
def test_refusals(language, source, message):
    with pytest.raises(nirshade.CompileError, match=message) as caught:
        nirshade.compile(source, language=language, stage="comp", file="given").to_spirv()
    assert caught.value.diagnostics[0].file == "given"


def test_a_lone_surrogate_can_be_written():
    source = ir(f'(call __builtin_debugPrintfEXT ((string "a\\ud800b") {V}))')
    assert b"a?b" in nirshade.compile(source, language="glsl-ir").to_spirv()


ROW, LAST, MATRIX = "int[2147483648]", "uint 2147483647", "coopmat<int, 3, 8, 8, 2>"
WRAPS_AROUND = f"""ptr<mem_global, {ROW}[2147483648]> %a = deref_cast uint64_t 8
ptr<mem_global, {ROW}> %r = deref_array %a, {LAST}
ptr<mem_global, int> %e = deref_array %r, {LAST}
@store_deref %e, %v"""


@pytest.mark.parametrize(
    ("body", "declarations", "message"),
    [
        (WRAPS_AROUND, "decl_ref R = int", "past the limit"),
        ('ivec2 %w = vec %v, %v\nforeign "OpNop" %w [-1]', "", "cannot run"),
        ('int %x = foreign "OpSubgroupReadInvocationKHR" %v [-1]\n@store_deref %p, %x', "", "cannot make"),
        ("int %x = query_levels &t (texture_deref)\n@store_deref %p, %x", "decl_var shader_in texture2D t", "be bound"),
        (
            "ptr<mem_shared, int> %e = deref_array &m, %v\nint %x = @load_deref %e\n@store_deref %p, %x",
            f"decl_var mem_shared {MATRIX} m",
            "does not support coopmat",
        ),
    ],
)
def test_what_cannot_run_is_refused(body, declarations, message):
    with pytest.raises(nirshade.CompileError, match=message):
        nirshade.compile(nir(body, declarations), language="nir").dispatch(1, {"b": np.zeros(1, np.int32)})


def test_the_older_subgroup_instructions_pass_their_check():
    body = """bool %all = foreign "OpSubgroupAllKHR" %c [-1]
    bool %any = foreign "OpSubgroupAnyKHR" %all [-1]
    bool %same = foreign "OpSubgroupAllEqualKHR" %any [-1]
    uvec4 %votes = foreign "OpSubgroupBallotKHR" %same [-1]
    uint %low = extract %votes [0]
    uint %first = foreign "OpSubgroupFirstInvocationKHR" %low [-1]
    uint %read = foreign "OpSubgroupReadInvocationKHR" %first, uint 2 [-1, -1]
    int %x = bitcast %read
    @store_deref %p, %x"""
    result = np.zeros(1, np.int32)
    nirshade.compile(nir(body, size="uint 3"), language="nir").dispatch(1, {"b": result})
    assert result[0] == 0b111


def test_a_struct_in_the_storage_of_atomic_counters_is_a_buffer():
    declarations = "decl_struct S {\nint n (offset=0)\n}\ndecl_var atomic_counter struct S s (binding=1, offset=0)"
    body = "ptr<atomic_counter, int> %q = deref_struct &s [member=0]\nint %x = @load_deref %q\n@store_deref %p, %x"
    result = np.zeros(1, np.int32)
    nirshade.compile(nir(body, declarations), language="nir").dispatch(1, {"b": result, "s": np.int32([7])})
    assert result[0] == 7

import json
import pickle
import re

import pytest

import nirshade
from nirshade.cli import main


def errors(source, stage="frag", **options):
    with pytest.raises(nirshade.CompileError) as caught:
        nirshade.compile(source, stage=stage, **options)
    return [diagnostic for diagnostic in caught.value.diagnostics if diagnostic.severity == "error"]


@pytest.mark.parametrize(
    ("body", "column", "message"),
    [
        ("float speed; sped = 1.0;", 14, "'sped' is not declared; did you mean 'speed'?"),
        ("vec3 n = normalise(vec3(1));", 10, "there is no function 'normalise'; did you mean 'normalize'?"),
        ("flaot x = 1.0; x += x;", 1, "'flaot' is not a type; did you mean 'float'?"),
        ("vec2 a; a.z;", 11, "vec2 has no component 'z'"),
        ("int i = 1.5; i++;", 9, "the value of 'i' must be int, not float; convert it with int(...)"),
        ("vec2(1) + vec3(1);", 9, "operator '+' cannot take vec2 and vec3"),
        ("gl_FragCoord.x = 1.0;", 1, "'gl_FragCoord' is an input, so it cannot be written"),
        ("subgroupElect();", 1, "subgroupElect() needs GL_KHR_shader_subgroup_basic"),
        ("float a[2]; a[2];", 15, "the index 2 is out of range for float[2]"),
        ("int i = 1", 10, "expected ';'"),
    ],
)
def test_one_fault_is_one_error(body, column, message):
    (error,) = errors(f"#version 450\nvoid main() {{\n{body}\n}}")
    assert (error.line, error.column, error.message) == (3, column, message)


def test_independent_errors_are_all_reported():
    source = "#version 450\nuniform vec5 u;\nvoid main() {\nif (u.x + no) {\nbreak;\n}\nfloat f = );\nf = g();\n}"
    assert [error.line for error in errors(source)] == [2, 5, 7, 8]


def test_candidates_come_closest_first():
    (error,) = errors("#version 450\nvoid f(int a, int b) {}\nvoid f(vec2 a) {}\nvoid main() { f(vec3(1)); }")
    assert [(note.line, note.message) for note in error.notes] == [
        (3, "candidate: void f(vec2)"),
        (2, "candidate: void f(int, int)"),
    ]


def test_macro_and_include_chain(tmp_path):
    (tmp_path / "a.glsl").write_text("#define BAD nope\nfloat f() { return BAD; }\n")
    (error,) = errors('#version 450\n#include "a.glsl"\nvoid main() {}', file=str(tmp_path / "m.frag"))
    assert str(error).replace(f"{tmp_path}/", "").splitlines() == [
        "a.glsl:2:20: error: 'nope' is not declared",
        "    2 | float f() { return BAD; }",
        "      |                    ^~~",
        "a.glsl:1:13: note: in the expansion of macro 'BAD'",
        "    1 | #define BAD nope",
        "      |             ^~~~",
        "m.frag:2:10: note: in the file included from here",
        '    2 | #include "a.glsl"',
        "      |          ^~~~~~~~",
    ]


def test_include_cycle_guard_and_once(tmp_path):
    (tmp_path / "a.h").write_text('#include "b.h"\n')
    (tmp_path / "b.h").write_text('#include "a.h"\n')
    source = "#include <a.h>\n#include <a.h>\nvoid main() { f(); }"
    assert "include cycle: a.h -> b.h -> a.h" in errors(source, include_dirs=[tmp_path])[0].message
    for text in (
        '#pragma once\n#include "b.h"\nvoid f() {}',
        '#ifndef A\n#define A\n#include "b.h"\nvoid f() {}\n#endif',
    ):
        (tmp_path / "a.h").write_text(text)
        shader = nirshade.compile(source, stage="frag", include_dirs=[tmp_path])
    (tmp_path / "a.h").unlink()  # a shader keeps what it read
    assert pickle.loads(pickle.dumps(shader)).to_spirv() == shader.to_spirv()


def test_lines_survive_bom_crlf_continuations_and_preprocessing():
    source = (
        '\ufeff#version 450\r\n/* größe\r\n*/ float a\\\r\nb; // \\\r\nx\r\n#line 40 "z.h"\r\nvoid main() { ab = q; }'
    )
    for text in (source, nirshade.preprocess(source)[0]):
        assert [(error.file, error.line, error.column) for error in errors(text)] == [("z.h", 40, 20)]


@pytest.mark.parametrize(
    ("body", "warned"),
    [
        ("float x; return x;", True),
        ("float s; for (int i = 0; i < n; i++) s += 1.0; return s;", True),
        ("float x; if (n > 0) x = 1.0; else return x; return 0.0;", True),
        ("float x; if (n > 0) x = 1.0; return x;", False),
        ("float x; for (int i = 0; i < n; i++) { if (i > 0) return x; x = 1.0; } return 0.0;", False),
        ("float x; modf(1.5, x); return x;", False),
    ],
)
def test_only_certain_reads_are_warned_of(body, warned):
    assert len(nirshade.check(f"float f(int n) {{ {body} }}", stage="frag")) == warned


def test_long_chains_are_within_limits():
    chain = "".join(f"if (x == {i}.0) c = {i}.0; else " for i in range(400))
    source = f"in float x; out float c; void main() {{ {chain} c = {' + '.join(['x'] * 5000)}; }}"
    assert nirshade.compile(source, stage="frag", optimize=False).to_nir().count("fadd") == 4999


def test_check_command(tmp_path, capsys):
    (tmp_path / "a b.frag").write_text("float f() { float x; return x; }\n")
    (tmp_path / "bad.vert").write_text("void f() { discard; }\n")
    assert main(["check", str(tmp_path / "a b.frag")]) == 0
    assert re.match(r".*a b.frag:1:29: warning: 'x' is read", capsys.readouterr().err)
    assert main(["check", "--json", str(tmp_path / "bad.vert")]) == 1
    (found,) = json.loads(capsys.readouterr().out)
    assert (found["severity"], found["line"], found["column"]) == ("error", 1, 12)

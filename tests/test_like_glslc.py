"""nirshade-glslc beside glslc, on the same command lines: the same exit status, files, and dependency rules."""

import os
import subprocess
from pathlib import Path

import pytest
from references import tool

import nirshade
from nirshade.cli.glslc import main

BARE = "#version 460\nvoid main() {}\n"
FILES = {
    "s.frag": '#version 450\n#include "d/t.glsl"\nlayout(binding = 1) uniform U { vec4 u; };\nvoid main() { T = u; }\n',
    "d/t.glsl": "layout(location = 0) out vec4 T;\n",
    "d/v.vert": BARE,
    "n.glsl": BARE,
    "r.rgen": BARE.replace("void", "#extension GL_EXT_ray_tracing : require\nvoid"),
    "bad.frag": "#version 450\nvoid main() { x; }\n",
    "empty.frag": "",
}


def outcome(folder, run, monkeypatch):
    for name, text in FILES.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(text)
    monkeypatch.chdir(folder)
    status, new = run(), sorted(set(os.listdir()) - {*FILES, "d"})
    rules = [Path(name).read_text() for name in new if name.endswith(".d")]
    modules = [nirshade.load(name).reflect().resources for name in new if name.endswith(".spv")]
    return status, new, rules, [[resource.binding for resource in resources] for resources in modules]


@pytest.mark.parametrize(
    "line",
    [
        "s.frag",
        "-c d/v.vert s.frag",
        "-c bad.frag s.frag",
        "-c empty.frag",
        "-c n.glsl",
        "-c -fshader-stage=vert n.glsl",
        "-c --target-env=vulkan1.2 r.rgen",
        "-MD s.frag",
        "-MD -c d/v.vert",
        "-MD -E s.frag -o expanded",
        "-MD -MT a -MT b -MF x.d s.frag -o x.spv",
        "-M s.frag -o x.d",
        "-M s.frag -o x.d -MF x.d",
        "-c s.frag -fubo-binding-base 0x10",
        "-c s.frag -fubo-binding-base 010",
        "-c s.frag -fubo-binding-base vert 3",
        "-c s.frag -O2",
        "s.frag d/v.vert",
    ],
)
def test_the_same_outcome(line, tmp_path, monkeypatch):
    tool("glslc", "--version")
    theirs = outcome(tmp_path / "theirs", lambda: subprocess.run(["glslc", *line.split()]).returncode, monkeypatch)
    assert outcome(tmp_path / "ours", lambda: main(line.split()), monkeypatch) == theirs


def test_one_output_replaces_another_only_with_a_warning(tmp_path, monkeypatch, capsys):
    line = "-c --target-env=vulkan1.2 r.rgen ./r.rgen"
    assert outcome(tmp_path, lambda: main(line.split()), monkeypatch)[:2] == (0, ["r.spv"])
    assert "warning: some inputs have the same output" in capsys.readouterr().err


def test_a_stage_s_binding_base_follows_any_name(tmp_path, monkeypatch):
    (tmp_path / "S.FRAG.glsl").write_text(FILES["s.frag"])
    line = "-fubo-binding-base frag 4 S.FRAG.glsl"
    assert outcome(tmp_path, lambda: main(line.split()), monkeypatch)[3] == [[5]]

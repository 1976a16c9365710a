import os
import sys
from pathlib import Path

import pytest
from references import check_valid, tool

import nirshade
from nirshade.cli.glslc import main

SHADER = """#version 450
#include "my tint.glsl"
layout(location = 0) out vec4 c;
void main() { c = TINT; }
"""


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    root = tmp_path / "a folder"
    root.mkdir()
    monkeypatch.chdir(root)
    Path("s.frag").write_text(SHADER)
    Path("my tint.glsl").write_text("#define TINT vec4(1)\n")
    return root


@pytest.mark.parametrize(
    ("arguments", "output"),
    [("s.frag", "a.spv"), ("-c -O -g s.frag", "s.frag.spv"), ("-x glsl -Os --target-env=vulkan1.3 s.frag -oo", "o")],
)
def test_output_names_and_silence(arguments, output, capsys):
    assert main(arguments.split()) == 0
    check_valid(Path(output).read_bytes())
    assert capsys.readouterr() == ("", "")


def test_formats_and_dependencies(capsysbinary):
    assert main(["-c", "-MD", "-mfmt=c", "s.frag", "-o", "$o #.inc"]) == 0
    assert Path("$o #.inc").read_text().startswith("{0x07230203,0x00010000,")
    assert Path("$o #.inc.d").read_text() == "$$o\\ \\#.inc: s.frag my\\ tint.glsl\n"
    assert main(["-M", "-MT", "t", "s.frag"]) == 0
    assert capsysbinary.readouterr().out == b"t: s.frag my\\ tint.glsl\n"


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("", "no input files"),
        ("-x hlsl s.frag", "HLSL is not supported"),
        ("-S s.frag", "unsupported argument: '-S'"),
        ("none.frag", "cannot open 'none.frag'"),
        ("s.frag -o s.frag", "is an input"),
        ("new.comp", "extension not supported: GL_EXT_unheard_of"),
        ("-Werror -std=460 s.frag", "forced"),
    ],
)
def test_failure_leaves_the_files(arguments, message, capsys):
    Path("new.comp").write_text("#version 450\n#extension GL_EXT_unheard_of : require\nvoid main() {}")
    Path("a.spv").write_text("old")
    assert main(arguments.split()) == 1
    assert message in capsys.readouterr().err
    assert (Path("a.spv").read_text(), Path("s.frag").read_text()) == ("old", SHADER)


def test_automatic_bindings_are_glslc_s():
    Path("u.frag").write_text("""#version 450
    uniform sampler2D a; layout(binding = 1) uniform sampler2D b; uniform U { vec2 u; };
    uniform texture2D t; uniform sampler s; in vec2 p; in vec2 q; out vec4 c;
    void main() { c = texture(a, p) + texture(sampler2D(t, s), p) + texture(b, q + u); }""")
    flags = (
        "-fauto-bind-uniforms -fauto-map-locations -ftexture-binding-base 4 -fubo-binding-base frag 9 u.frag".split()
    )
    assert main(flags) == 0
    ours, theirs = nirshade.load("a.spv").reflect(), nirshade.compile(tool("glslc", *flags, "-o", "-")).reflect()
    assert {r.name: r.binding for r in ours.resources} == {r.name: r.binding for r in theirs.resources}
    assert ours.inputs == theirs.inputs


def test_cmake_and_ninja(folder):
    command = folder / "nirshade-glslc"
    command.write_text(f'#!/bin/sh\nexec "{sys.executable}" -c "from nirshade.cli.glslc import run; run()" "$@"\n')
    command.chmod(0o755)
    Path("CMakeLists.txt").write_text("""cmake_minimum_required(VERSION 3.21)
project(shaders NONE)
add_custom_command(OUTPUT s.spv DEPFILE s.d DEPENDS s.frag VERBATIM
  COMMAND ${Vulkan_GLSLC_EXECUTABLE} -O -MD -MF s.d -o s.spv ${CMAKE_SOURCE_DIR}/s.frag)
add_custom_target(shaders ALL DEPENDS s.spv)
""")
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("PYTHONPATH", str(Path(nirshade.__file__).parents[1]))
        tool("cmake", "-G", "Ninja", "-B", "build", f"-DVulkan_GLSLC_EXECUTABLE={command}")
        assert b"Generating s.spv" in tool("ninja", "-C", "build")
        first = check_valid(Path("build/s.spv").read_bytes())
        assert b"no work to do" in tool("ninja", "-C", "build")
        Path("my tint.glsl").write_text("#define TINT vec4(2)\n")
        os.utime("my tint.glsl", ns=(0, Path("build/s.spv").stat().st_mtime_ns + 1))
        assert b"Generating s.spv" in tool("ninja", "-C", "build")
        assert Path("build/s.spv").read_bytes() != first
        assert b"no work to do" in tool("ninja", "-C", "build")

"""The manual's examples run, and so does the demo."""

import os
import re
import shlex
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from PIL import Image
from references import check_valid, tool
from support import uints

import nirshade
from nirshade.cli import main
from nirshade.testing.runner import run_script

ROOT = Path(__file__).parents[1]


def snippets(page, language):
    return re.findall(rf"^```{language}\n(.*?)^```", (ROOT / page).read_text("utf-8"), re.M | re.S)


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    shutil.copytree(ROOT / "examples", tmp_path / "examples")
    monkeypatch.chdir(tmp_path)


def is_the_mandelbrot_set(picture):
    height, width, _ = picture.shape
    return picture[height // 2, width * 6 // 10].tolist() == [0, 0, 0, 255] and picture[0, 0, :3].all()


def is_the_readmes_picture(path):
    ours, shown = (
        np.asarray(Image.open(one).convert("RGB").resize((80, 45)), int) for one in (path, ROOT / "docs/orbits.png")
    )
    return abs(ours - shown).mean() < 1.5


def test_the_drawing_snippets():
    names = {}
    exec("\n".join(snippets("docs/drawing.md", "python")), names)
    assert is_the_readmes_picture("orbits.png")
    assert np.allclose(names["triangle"][58, 80], [85, 85, 85, 255], atol=4)


def test_the_texture_snippets():
    names = {}
    exec("\n".join(snippets("docs/textures.md", "python")), names)
    assert np.allclose(names["colors"], [[0.25, 0.25, 0.25, 1], [0.5, 0.5, 0.5, 1]], atol=0.01)


def test_the_script_example():
    Path("example.shader_test").write_text(snippets("docs/scripts.md", "shader_test")[0])
    assert run_script("example.shader_test").status == "pass"


@pytest.mark.parametrize("page", ["README.md", "docs/python.md"])
def test_python_snippets(page):
    names = {}
    exec("\n".join(snippets(page, "python")), names)
    assert is_the_mandelbrot_set(names["picture"])


def test_the_readmes_commands():
    for line in snippets("README.md", "sh")[1].replace("\\\n", "").splitlines():
        assert main(shlex.split(line, comments=True)[1:]) == 0
    check_valid(Path("small.spv").read_bytes())
    assert is_the_mandelbrot_set(np.asarray(Image.open("mandelbrot.png")))


@pytest.mark.parametrize("page", ["functions", "glsl", "glsl-ir", "vulkan"])
def test_snippets_that_check_themselves(page):
    code = "\n".join(snippets(f"docs/{page}.md", "python"))
    assert "assert" in code
    exec(code, {})


def run_in_shell(script):
    """With the commands defined as functions, so that they need not be installed."""
    commands = f'nirshade() {{ "{sys.executable}" -m nirshade "$@"; }}'
    subprocess.run(["sh", "-ec", f"{commands}\n{script}"], check=True)


def test_the_commands_page():
    shutil.copytree(ROOT / "docs", "docs")
    run_in_shell("".join(snippets("docs/commands.md", "sh")))
    check_valid(Path("build/spirv/bugs/smooth.comp.spv").read_bytes())
    assert is_the_readmes_picture("blurred.png")
    assert Image.open("orbits.gif").n_frames == 20


def test_the_commands_that_watch_passes(capsys):
    outputs = []
    for line in snippets("docs/passes.md", "sh")[0].splitlines():
        assert main(shlex.split(line.partition("|")[0], comments=True)[1:]) == 0
        outputs.append(capsys.readouterr().out.split()[0])
    assert outputs == ["---", "nir", "---", "digraph"]


@pytest.fixture
def project(folder, monkeypatch):
    """A shader to build, with nirshade-glslc on the path."""
    Path("nirshade-glslc").write_text(f'#!/bin/sh\nexec "{sys.executable}" -m nirshade.cli.glslc "$@"')
    Path("nirshade-glslc").chmod(0o755)
    monkeypatch.setenv("PATH", os.getcwd(), prepend=os.pathsep)
    shutil.copy("examples/blur.comp", ".")


def test_the_cmake_example(project):
    head = "cmake_minimum_required(VERSION 3.21)\nproject(blur NONE)\n"
    Path("CMakeLists.txt").write_text(head + snippets("docs/builds.md", "cmake")[0])
    tool("cmake", "-G", "Ninja", "-B", "build", f"-DVulkan_GLSLC_EXECUTABLE={shutil.which('nirshade-glslc')}")
    tool("cmake", "--build", "build")
    assert check_valid(Path("build/blur.spv").read_bytes())


def test_the_command_of_the_meson_example(project):
    """Meson is not among the reference tools, so its placeholders are filled in here."""
    target, command = snippets("docs/builds.md", "meson")[0].split("command:")
    files = {f"@{key.upper()}@": file for key, file in re.findall(r"(\w+): '(.*?)'", target)}
    tool(*[files.get(word, word) for word in re.findall("'(.*?)'", command)])
    assert Path("blur.d").read_text() == "blur.spv: blur.comp\n"
    assert check_valid(Path("blur.spv").read_bytes())


def test_the_makefile_example(project):
    Path("Makefile").write_text(snippets("docs/builds.md", "make")[0])
    tool("make", "blur.comp.spv")
    run_in_shell(snippets("docs/builds.md", "text")[0])
    assert check_valid(Path("blur.comp.spv").read_bytes())
    assert Path("blur.d").read_text() == "blur.spv: blur.comp\n"


def test_the_nir_example():
    shader, data = nirshade.compile(snippets("docs/nir.md", "nir")[0], language="nir"), uints(3)
    shader.dispatch(1, {"words": data})
    assert data[0] == 192
    check_valid(shader.to_spirv())


def test_the_demo():
    subprocess.run([sys.executable, "examples/demo.py"], check=True, capture_output=True)
    assert is_the_readmes_picture("build/orbits.png")


def test_the_contributing_page_quotes_the_source():
    source = "".join(path.read_text("utf-8") for path in (ROOT / "src").rglob("*.py"))
    lines = "".join(snippets("docs/contributing.md", "python")).splitlines()
    assert lines
    assert [line for line in lines if line not in source] == []


def test_links():
    for page in [ROOT / "README.md", *(ROOT / "docs").glob("*.md")]:
        for file, anchor in re.findall(r"\]\((?!http)([^#)]*)#?([^)]*)\)", page.read_text("utf-8")):
            target = page.parent / file if file else page
            assert target.exists(), (page.name, file)
            headings = re.findall(r"^#+ (.*)", target.read_text("utf-8"), re.M) if anchor else [""]
            assert anchor in [re.sub(r"[^\w -]", "", one.lower()).replace(" ", "-") for one in headings], page.name

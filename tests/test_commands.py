import json
import os
import subprocess
import sys

import numpy as np
import pytest
from PIL import Image
from references import check_valid
from support import buffers, compute_module

from nirshade.cli import main

SCALE = (
    buffers("float x")
    + "layout(push_constant) uniform Push { float gain; }; layout(constant_id = 0) const int BIAS = 0;"
)


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "my scale.spv").write_bytes(compute_module("x[i] = x[i] * gain + BIAS;", SCALE, (4,)))
    return tmp_path


def test_compile_dump_and_reflect(folder, capsys):
    assert main(["dump", "my scale.spv", "-O0", "-o", "scale.nir"]) == 0
    assert main(["compile", "scale.nir", "--spec", "BIAS=2"]) == 0
    assert main(["compile", "my scale.spv", "--spec", "0=2", "-o", "direct.spv"]) == 0
    assert capsys.readouterr() == ("", "")
    assert check_valid((folder / "scale.nir.spv").read_bytes()) == (folder / "direct.spv").read_bytes()
    assert main(["reflect", "direct.spv"]) == 0
    assert json.loads(capsys.readouterr().out)["workgroup_size"] == [4, 1, 1]
    assert main(["dump", "my scale.spv", "--after-each-pass"]) == 0
    assert "// ======== after lower_vars_to_ssa\nnir 1\n" in capsys.readouterr().out


def test_run_on_arrays(capsys):
    np.save("in.npy", np.arange(8, dtype="f4"))
    options = "--groups 2 -i x=in.npy --set gain=2 --spec BIAS=1 -o x=out.npy"
    assert main(["run", "my scale.spv", *options.split()]) == 0
    assert np.load("out.npy").tolist() == list(range(1, 17, 2))
    assert np.load("in.npy").tolist() == list(range(8))
    assert main(["run", "my scale.spv", "--zeros", "0.0=float:3", "--set", 'Push={"gain": 2}', "--spec", "0=5"]) == 0
    assert capsys.readouterr().out == "0.0 = [5. 5. 5.]\n"


def test_run_on_pictures(folder):
    declarations = "layout(binding = 0) uniform sampler2D source; layout(binding = 1, rgba32f) uniform image2D target;"
    body = "imageStore(target, ivec2(i, 0), textureLod(source, vec2(0.3 + i * 0.5, 0.5), 0).bgra);"
    (folder / "swap.spv").write_bytes(compute_module(body, declarations, (2,)))
    Image.fromarray(np.array([[[10, 20, 30], [40, 50, 60]]], "u1")).save("in.png")
    options = "-i source=in.png --filter nearest --zeros target=float32:1,2,4 -o target=out.png"
    assert main(["run", "swap.spv", *options.split()]) == 0
    assert np.asarray(Image.open("out.png")).tolist() == [[[30, 20, 10, 255], [60, 50, 40, 255]]]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["compile", "bad.spv", "-o", "old"], "bad.spv: error: wrong magic number"),
        (["compile", "none.spv", "-o", "old"], "none.spv: error: No such file"),
        (["compile", "my scale.spv", "-o", "no/such.spv"], "no/such.spv: error: No such file"),
        (["dump", "bad.nir", "-o", "old"], "bad.nir:2:1: error: expected a declaration"),
        (["run", "my scale.spv", "--set", "gain=1"], "'x' (set 0, binding 0) is missing"),
        (["run", "my scale.spv", "-i", "x=bad.npy"], "bad.npy cannot be read as a NumPy array"),
        (["run", "my scale.spv", "--zeros", "x=float32:4", "-o", "x=old"], "old must end in .npy"),
    ],
)
def test_bad_input_exits_with_1_and_loses_nothing(folder, capsys, arguments, message):
    for name in ("bad.spv", "bad.npy", "old"):
        (folder / name).write_text("precious words")
    (folder / "bad.nir").write_text("nir 1\nnonsense\n")
    before = sorted(os.listdir())
    assert main(arguments) == 1
    assert message in capsys.readouterr().err
    assert (folder / "old").read_text() == "precious words"
    assert sorted(os.listdir()) == before


@pytest.mark.parametrize(
    "arguments",
    [
        [],
        ["compile"],
        ["compile", "my scale.spv"],
        ["dump", "my scale.spv", "-o", "my scale.spv"],
        ["run", "my scale.spv", "--groups", "x"],
        ["run", "my scale.spv", "--zeros", "x=float32:4", "--set", "x=[1]"],
        ["render", "my scale.spv", "--stage", "comp"],
    ],
)
def test_bad_usage_exits_with_2(arguments):
    with pytest.raises(SystemExit) as caught:
        main(arguments)
    assert caught.value.code == 2


def test_as_a_process_writing_to_a_pipe():
    check_valid(
        subprocess.run(
            [sys.executable, "-m", "nirshade", "compile", "my scale.spv", "-o", "/dev/stdout"], capture_output=True
        ).stdout
    )

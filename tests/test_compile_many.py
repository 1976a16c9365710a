"""compile_many and `nirshade compile` with many files, on processes and on a Dask cluster."""

import os
import pickle
import signal
import threading
import time
from concurrent.futures import Executor, Future
from pathlib import Path

import pytest
from distributed import Client, LocalCluster

import nirshade
from nirshade import batch
from nirshade.cli import main

SHADER = """#version 450
#include "lib/gain.glsl"
#ifdef BROKEN
#include "absent.glsl"
#endif
layout(constant_id = 0) const float offset = 0;
layout(location = 0) out vec4 colour;
void main() { colour = vec4(gain() + offset); }
"""


@pytest.fixture(autouse=True)
def project(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    files = {
        "my shaders/a.frag": SHADER,
        "my shaders/lib/gain.glsl": "#include <base.glsl>\nfloat gain() { return BASE * GAIN; }\n",
        "my shaders/deep/computed.frag": SHADER.replace('#include "', '#define NAME "../').replace(
            "#ifdef", "#include NAME\n#ifdef"
        ),
        "my shaders/bad.frag": "#version 450\nvoid main() { oops; }",
        "system/base.glsl": "#define BASE 2.0\n",
    }
    for name, text in files.items():
        Path(name).parent.mkdir(parents=True, exist_ok=True)
        Path(name).write_text(text)


class Elsewhere(Executor):
    """Runs each task from its pickle, in a folder without the files."""

    def submit(self, function, /, *arguments):
        future, here = Future(), os.getcwd()
        os.chdir("system")
        future.set_result(pickle.loads(pickle.dumps(function(*pickle.loads(pickle.dumps(arguments))))))
        os.chdir(here)
        return future


def alone(file, gain, debug=False):
    return nirshade.load(file, defines={"GAIN": gain}, include_dirs=["system"]).to_spirv(debug)


@pytest.mark.parametrize("how", [{"processes": 1}, {"processes": 2}, {"executor": Elsewhere()}])
def test_outcomes(how):
    file, computed = "my shaders/a.frag", "my shaders/deep/computed.frag"
    jobs = [(file, {"defines": {"GAIN": gain}}) for gain in range(40)]
    jobs += [computed, (file, {"debug": True}), (file, {"specialize": {"offset": 1}})]
    jobs += ["my shaders/bad.frag", "absent.frag", (file, {"defines": {"BROKEN": 1}})]
    *good, specialized, bad, absent, broken = nirshade.compile_many(
        jobs, defines={"GAIN": 7}, include_dirs=["system"], **how
    )
    assert [one.spirv for one in good] == [
        *[alone(file, i) for i in range(40)],
        alone(computed, 7),
        alone(file, 7, True),
    ]
    assert nirshade.compile(specialized.spirv).reflect().spec_constants == []
    assert (bad.spirv, bad.error.diagnostics[0].line) == (None, 2)
    assert isinstance(absent.error, FileNotFoundError)
    assert "absent.glsl" in str(broken.error)


def test_a_job_that_kills_its_process_is_the_only_one_lost(monkeypatch):
    compile = batch._compile
    monkeypatch.setattr(batch, "_compile", lambda task: os._exit(1) if "bad" in task.source.file else compile(task))
    if not hasattr(os, "fork") or batch.process_pool(1)._mp_context.get_start_method() != "fork":
        pytest.skip("the workers would not have the patch")
    jobs = ["my shaders/a.frag"] * 20 + ["my shaders/bad.frag"] + ["my shaders/a.frag"] * 20
    outcomes = nirshade.compile_many(jobs, processes=2, defines={"GAIN": 1}, include_dirs=["system"])
    assert [i for i, one in enumerate(outcomes) if one.error] == [20]


def test_the_command(capsys):
    files = ["my shaders/a.frag", "my shaders/bad.frag", "my shaders/deep/computed.frag"]
    assert main(["compile", *files, "-DGAIN=3", "-Isystem", "-j2", "-o", "out"]) == 1
    assert "bad.frag:2:15: error" in capsys.readouterr().err
    made = {str(path): path.read_bytes() for path in Path("out").rglob("*.spv")}
    assert made == {"out/a.frag.spv": alone(files[0], 3), "out/deep/computed.frag.spv": alone(files[2], 3)}
    for arguments in (["-o", files[0]], ["-o", "-"], ["--link", files[0]]):
        with pytest.raises(SystemExit, match="2"):
            main(["compile", *files, *arguments])


def test_a_cluster_with_no_shared_disk_that_loses_a_worker():
    files = [f"my shaders/{i}.frag" for i in range(400)]
    for i, file in enumerate(files):
        Path(file).write_text(f"#version 450\n#define GAIN {i}\n{SHADER.partition(chr(10))[2]}")
    with (
        LocalCluster(n_workers=2, threads_per_worker=1, host="127.0.0.1", dashboard_address=None) as cluster,
        Client(cluster) as client,
    ):
        client.run(os.chdir, os.path.abspath("system"))
        victim, done_by_then = next(iter(client.run(os.getpid).values())), []

        def kill_midway():
            deadline = time.monotonic() + 60
            while not os.path.exists("out/10.frag.spv") and time.monotonic() < deadline:
                time.sleep(0.002)
            os.kill(victim, signal.SIGKILL)
            done_by_then.append(len(os.listdir("out")))

        killer = threading.Thread(target=kill_midway)
        killer.start()
        status = main(["compile", *files, "-Isystem", "-o", "out", "--cluster", cluster.scheduler_address])
        killer.join()
    assert (status, len(os.listdir("out"))) == (0, len(files))
    assert done_by_then[0] < len(files)
    assert Path("out/399.frag.spv").read_bytes() == nirshade.load(files[-1], include_dirs=["system"]).to_spirv()


def test_a_job_that_is_no_job_is_named():
    with pytest.raises(nirshade.UsageError, match="a job is a path, or a pair"):
        nirshade.compile_many([("a.comp", "b.comp")])

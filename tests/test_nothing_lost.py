"""Outputs, the code cache, threads and forks, when things go wrong or happen at once."""

import errno
import gc
import os
import signal
import subprocess
import sys
import threading
import traceback
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pytest

import nirshade
from nirshade.cli import glslc, main
from nirshade.cpu import cache, jit
from nirshade.cpu.abi import Footprint
from nirshade.runtime import threads

pytestmark = [pytest.mark.skipif(os.name != "posix", reason="needs POSIX"), pytest.mark.filterwarnings("ignore:.*fork")]

COMPUTE = "#version 450\nlayout(binding = 0) buffer B { uint v[]; }; void main() { v[gl_GlobalInvocationID.x] *= 2; }"
VERTEX = "#version 450\nlayout(location = 0) in vec2 p; void main() { gl_Position = vec4(p, 0, 1); }"
FRAGMENT = '#version 450\n#include "one.glsl"\nlayout(location = 0) out vec4 c; void main() { c = ONE; }'
COMMANDS = {
    "compile": "compile s.frag -o {}",
    "dump": "dump s.frag -o {}",
    "reflect": "reflect s.frag -o {}",
    "render": "render s.frag -s 2x2 -o {}",
    "run": "run s.comp --zeros v=uint32:4 -o v={}",
    "glslc": "s.frag -o {}",
}
every_command = pytest.mark.parametrize("command", COMMANDS)


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for name, text in {"s.comp": COMPUTE, "s.frag": FRAGMENT, "one.glsl": "#define ONE vec4(1)\n"}.items():
        Path(name).write_text(text)


def run(command, output):
    try:
        return (glslc.main if command == "glslc" else main)(COMMANDS[command].format(output).split())
    except SystemExit as exit:
        return exit.code


def written(command):
    name = "out.npy" if command == "run" else "out.png"
    assert run(command, name) == 0
    return Path(name)


def in_a_child(action):
    """Whether it returned true, in time."""
    child = os.fork()
    if not child:
        try:
            signal.alarm(60)
            os._exit(0 if action() else 1)
        except BaseException:
            traceback.print_exc()
        finally:
            os._exit(1)
    return os.waitpid(child, 0)[1] == 0


def drop_root():
    """To which no file is read-only. The current folder stays within reach."""
    os.chmod(".", 0o777)
    if os.getuid() == 0:
        os.setuid(65534)


@every_command
def test_a_failure_leaves_the_old_file(command, monkeypatch, capsys):
    output = written(command)
    output.write_text("old")
    before = sorted(os.listdir())

    def fail(*_):
        raise OSError(errno.ENOSPC, "No space left on device")

    with monkeypatch.context() as patch:
        patch.setattr(os, "replace", fail)
        assert run(command, output) == 1
    assert output.name in capsys.readouterr().err
    for name in ("s.comp", "s.frag"):
        Path(name).write_text("#version 450\nnonsense")
    assert run(command, output) == 1
    assert (output.read_text(), sorted(os.listdir())) == ("old", before)


@every_command
def test_pipes_devices_and_descriptors(command, capfdbinary):
    expected = written(command).read_bytes()
    os.mkfifo("pipe")
    with ThreadPoolExecutor(1) as pool:
        received = pool.submit(Path("pipe").read_bytes)
        status = run(command, "pipe")
        if status:
            Path("pipe").write_bytes(b"")
    assert (status, received.result()) == (0, expected)
    assert run(command, os.devnull) == run(command, "-") == run(command, "/dev/stdout") == 0
    assert capfdbinary.readouterr().out == expected * 2
    Path("log").write_bytes(b"earlier")
    with open("log", "ab") as log:
        assert run(command, f"/dev/fd/{log.fileno()}") == 0
    assert Path("log").read_bytes() == b"earlier" + expected


@every_command
def test_no_command_overwrites_its_input(command):
    source = Path("s.comp" if command == "run" else "one.glsl" if command != "render" else "s.frag")
    before, alias = source.read_text(), "alias.npy"
    os.symlink(source, alias)
    assert run(command, source)
    assert run(command, alias)
    assert source.read_text() == before


def test_links_and_modes_are_kept():
    Path("real").write_text("old")
    os.chmod("real", 0o640)
    os.symlink("real", "link")
    assert run("reflect", "link") == 0
    assert (os.readlink("link"), os.stat("real").st_mode & 0o777, Path("real").read_text()[0]) == ("real", 0o640, "{")
    assert run("reflect", "missing/") == 1
    assert not os.path.exists("missing")


def test_a_read_only_file_is_not_replaced(capsys):
    output = written("reflect")
    output.write_text("old")
    output.chmod(0o444)
    assert in_a_child(lambda: drop_root() or (run("reflect", output) and "out.png" in capsys.readouterr().err))
    assert output.read_text() == "old"


def test_a_picture_keeps_its_rate_and_names_what_it_cannot_be():
    animation = nirshade.render("s.frag", (2, 2), frames=2, frame_rate=5)
    assert animation[::-1].frame_rate == 5
    with pytest.raises(nirshade.UsageError, match="cannot be saved as EPS"):
        animation[0].save("out.eps")
    assert not os.path.exists("out.eps")


def doubles(shader=None):
    data = np.arange(5000, dtype="u4")
    (shader or nirshade.load("s.comp")).dispatch(len(data), {"v": data}, threads=2)
    return np.array_equal(data, 2 * np.arange(len(data)))


@pytest.fixture
def home(monkeypatch):
    monkeypatch.setenv("NIRSHADE_CACHE", "cache")
    return Path("cache")


def test_the_cache_is_keyed_by_includes_defines_and_constants(home):
    Path("s.comp").write_text("""#version 450\n#include "n.glsl"
    layout(constant_id = 0) const uint C = 0; buffer B { uint v; }; void main() { v = N + D + C; }""")
    seen = np.zeros(1, "u4")
    for included, defined, constant in [(1, 10, 100), (2, 10, 100), (2, 20, 100), (2, 20, 200), (1, 10, 100)]:
        Path("n.glsl").write_text(f"#define N {included}")
        nirshade.load("s.comp", defines={"D": defined}).specialize({0: constant}).dispatch(1, {"v": seen})
        assert seen == included + defined + constant
    assert len(os.listdir(home)) == 4


def test_the_cache_is_keyed_by_a_compiler_whose_files_look_the_same(monkeypatch, tmp_path):
    monkeypatch.setattr(nirshade, "__path__", [str(tmp_path)])
    identities = []
    for text in ("x = 1", "x = 2"):
        Path("new").write_text(text)
        os.utime("new", (1, 1))
        os.replace("new", "module.py")
        identities.append(cache._compiler_identity.__wrapped__())
    assert identities[0] != identities[1]


def test_concurrent_writers_and_evictions_never_show_half_an_entry(home):
    def churn(number):
        entry = cache.Entry("one key")
        for _ in range(50):
            entry.write([bytes([number]) * 50_000], Footprint(number, 0, 0, 0))
            found = entry.read()
            assert found is None or found[0] == [bytes([found[1][0]]) * 50_000]
            cache.evict(home, 0)
        return True

    with ThreadPoolExecutor(3) as pool:
        assert all(pool.map(lambda number: in_a_child(lambda: churn(number)), range(3)))
    assert os.listdir(home) == []


def test_eviction_takes_only_the_cache_s_own_files(home):
    assert doubles()
    for name in ("my.kernel", "notes.tmp", ".nirshade-0123456789abcdef.tmp"):
        (home / name).write_text("x")
    cache.evict(home, 0)
    assert sorted(os.listdir(home)) == ["my.kernel", "notes.tmp"]


def test_an_entry_is_private_and_trusted_only_then(home):
    entry = cache.Entry("key")
    home.mkdir()
    os.symlink(os.path.abspath("s.comp"), entry.path)
    entry.write([b"code"], Footprint(0, 0, 0, 0))
    assert (Path("s.comp").read_text(), entry.path.lstat().st_mode & 0o777) == (COMPUTE, 0o600)
    assert entry.read()[0] == [b"code"]
    entry.path.chmod(0o666)
    assert entry.read() is None


def test_a_read_only_home(home):
    assert doubles()  # which also imports all that the child needs
    shader = nirshade.compile(COMPUTE + " ", stage="comp")
    home.chmod(0o555)
    assert in_a_child(lambda: drop_root() or doubles(shader))
    assert len(os.listdir(home)) == 1


def test_no_home_at_all(monkeypatch):
    for name in ("NIRSHADE_CACHE", "HOME", "XDG_CACHE_HOME"):
        monkeypatch.delenv(name, raising=False)
    monkeypatch.setattr("pwd.getpwuid", {}.__getitem__)
    before = os.listdir()
    assert doubles()
    assert os.listdir() == before


def draws(vertex, fragment, size=40):
    target = np.zeros((size, size, 4), "u1")
    nirshade.draw(vertex, fragment, {"p": [(-1, -1), (3, -1), (-1, 3)]}, color=target, threads=2)
    return (target == 255).all()


def test_first_uses_from_several_threads():
    compute, vertex, fragment = nirshade.load("s.comp"), nirshade.compile(VERTEX, stage="vert"), nirshade.load("s.frag")
    module, start, limit = nirshade.load("s.comp").to_spirv(), threading.Barrier(6), sys.getrecursionlimit()
    uses = [lambda: doubles(compute), lambda: draws(vertex, fragment), lambda: compute.to_spirv() == module]

    def work(first):
        start.wait()
        return all(uses[(first + i) % 3]() for i in range(9))

    interval = sys.getswitchinterval()
    sys.setswitchinterval(1e-5)
    try:
        with ThreadPoolExecutor(6) as pool:
            assert all(pool.map(work, range(6)))
    finally:
        sys.setswitchinterval(interval)
    assert (gc.isenabled(), sys.getrecursionlimit()) == (True, limit)


def test_a_fork_while_another_thread_compiles(monkeypatch):
    shader, compile_kernel, is_inside = nirshade.load("s.comp"), jit.compile_kernel, threading.Event()

    def linger(*arguments):
        is_inside.set()
        threading.Event().wait(0.1)
        return compile_kernel(*arguments)

    monkeypatch.setattr(jit, "compile_kernel", linger)
    with ThreadPoolExecutor(1) as pool:
        first = pool.submit(doubles, shader)
        is_inside.wait()
        assert in_a_child(lambda: gc.isenabled() and doubles(shader) and shader.to_spirv() and doubles())
    assert first.result()


FIRST_USES = """
import sys, numpy, nirshade
from nirshade.compiling import compiling

class Spy:
    def find_spec(name, *_):
        if name.startswith("nirshade") and not compiling.depth:
            print(name)

sys.meta_path.insert(0, Spy)
shader, resources = nirshade.load("s.comp"), {"v": numpy.zeros(1, "u4")}
shader.to_spirv(), shader.to_nir(), shader.to_glsl_ir(), shader.reflect(), shader.dtype("B"), shader.apply()
shader.dispatch(1, resources), shader.dispatch(1, resources, sanitize=True), shader.function("main")
nirshade.preprocess("x"), nirshade.render("s.frag", (1, 1), sanitize=True)
"""


def test_no_import_can_be_cut_in_half_by_a_fork():
    assert subprocess.run([sys.executable, "-c", FIRST_USES], capture_output=True, check=True).stdout == b""


def test_no_more_threads_can_start(monkeypatch):
    def refuse(_):
        raise RuntimeError("can't start new thread")

    monkeypatch.setattr(threads._Pool, "current", threads._Pool.current)
    pool = threads._Pool()
    monkeypatch.setattr(threading.Thread, "start", refuse)
    assert doubles()
    assert pool.offers.empty()


@pytest.mark.skipif(sys.platform != "linux", reason="elsewhere multiprocessing needs the guard")
def test_compile_many_from_a_script_without_a_guard():
    Path("build.py").write_text(
        "import multiprocessing, nirshade\nmultiprocessing.set_start_method('spawn', force=True)\n"
        "print([one.error for one in nirshade.compile_many(['s.comp', 's.frag'], processes=2)])"
    )
    assert subprocess.run([sys.executable, "build.py"], capture_output=True, text=True).stdout == "[None, None]\n"


def test_a_closed_standard_output(monkeypatch):
    monkeypatch.setattr(sys, "stdout", None)
    assert written("compile").stat().st_size
    sys.stdout.close()


def test_two_outputs_of_a_run_cannot_be_one_file():
    assert run("run", "a.npy -o v=./a.npy") == 2

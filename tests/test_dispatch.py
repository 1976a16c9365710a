"""Threads, stopping, the cache, and code for other machines."""

import os
import pickle
import signal
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from references import vulkan
from support import compute, compute_module, every_isa, uints

import nirshade
from nirshade.cpu import cache, jit
from nirshade.cpu.target import Target, find_target

DOUBLE = "v[i] *= 2;"


def doubled(shader, count=1000, **options):
    data = np.arange(count, dtype="u4")
    shader.dispatch(count, {"v": data}, **options)
    return np.array_equal(data, 2 * np.arange(count))


@pytest.mark.parametrize("threads", [1, 2, 7])
def test_any_number_of_threads(threads):
    assert doubled(compute(DOUBLE), threads=threads)


def test_one_shader_from_several_threads():
    shader = compute(DOUBLE)
    with ThreadPoolExecutor(4) as pool:
        assert all(pool.map(lambda count: doubled(shader, count), range(1, 200, 7)))


@pytest.mark.skipif(not hasattr(os, "fork"), reason="no fork here")
@pytest.mark.filterwarnings("ignore:.*fork")
def test_after_a_fork():
    shader = compute(DOUBLE)
    assert doubled(shader)
    child = os.fork()
    if not child:
        os._exit(0 if doubled(shader) else 1)
    assert os.waitpid(child, 0)[1] == 0


def test_pickling():
    assert doubled(pickle.loads(pickle.dumps(compute(DOUBLE))))


@pytest.mark.parametrize(
    "options",
    [
        {"groups": (1, 2, 3, 4)},
        {"groups": -1},
        {"groups": 1.5},
        {"groups": 1 << 32},
        {"threads": 0},
        {"subgroup_size": 5},
        {"timeout": 0},
        {"isa": "z80"},
    ],
)
def test_wrong_options(options):
    with pytest.raises(nirshade.UsageError, match=next(iter(options))):
        compute(DOUBLE).dispatch(**{"groups": 1, "resources": {"v": uints(1)}, **options})


def test_no_workgroups():
    data = uints(1)
    compute(DOUBLE).dispatch((0, 5), {"v": data})
    assert data[0] == 1


ENDLESS = [
    ("while (true) {}", 1),
    ("while (v[0] == 0) { barrier(); }", 4),
    ("if (gl_WorkGroupID.x == 63 && i % 2 == 0) while (v[0] == 0) v[1]++;", 64),
    ("v[1] = i;", (1 << 20, 1 << 20)),
]


@pytest.mark.parametrize(("body", "groups"), ENDLESS)
def test_timeout(body, groups):
    with pytest.raises(nirshade.ShaderTimeoutError, match=r"0\.05 s") as caught:
        compute(f"v[1] = 1; {body}", size=(64,)).dispatch(groups, {"v": uints(0, 0)}, timeout=0.05)
    assert isinstance(caught.value, TimeoutError)


@every_isa
def test_values_outlive_a_poll(isa):
    data = np.arange(64, dtype=np.uint32)
    body = "uint x = v[i], sum = 0; for (uint k = 0; k < 1u << 21; k++) sum += x ^ k; v[i] = sum + x;"
    compute(body, size=(64,)).dispatch(1, {"v": data}, isa=isa)
    assert np.array_equal(data, np.arange(64) + sum(range(1 << 21)) % (1 << 32))


@pytest.mark.parametrize("groups", [1, 8])
def test_ctrl_c(tmp_path, groups):
    (tmp_path / "spin.spv").write_bytes(compute_module("v[1] = 1; while (v[0] == 0) {}", size=(64,)))
    script = f"""if True:
        import nirshade, numpy, signal, threading
        signal.signal(signal.SIGINT, signal.default_int_handler)
        data = numpy.zeros(2, "u4")
        def announce():
            while not data[1]: pass
            print("running", flush=True)
        threading.Thread(target=announce, daemon=True).start()
        shader = nirshade.load("spin.spv")
        try:
            shader.dispatch({groups}, {{"v": data}})
        except KeyboardInterrupt:
            data[0] = 1
            shader.dispatch({groups}, {{"v": data}})
            print("interrupted")"""
    with subprocess.Popen([sys.executable, "-c", script], cwd=tmp_path, stdout=subprocess.PIPE, text=True) as child:
        try:
            assert child.stdout.readline() == "running\n"
            child.send_signal(signal.SIGINT)
            assert child.communicate(timeout=60)[0] == "interrupted\n"
        finally:
            child.kill()


@pytest.fixture
def compilations(tmp_path, monkeypatch):
    monkeypatch.setenv("NIRSHADE_CACHE", str(tmp_path / "cache"))
    calls, compile_kernel = [], jit.compile_kernel
    monkeypatch.setattr(jit, "compile_kernel", lambda *arguments: calls.append(1) or compile_kernel(*arguments))
    return calls


def test_the_cache_is_used_and_keyed(compilations, tmp_path):
    assert doubled(compute(DOUBLE))
    assert doubled(compute(DOUBLE))
    assert len(compilations) == 1
    assert not doubled(compute("v[i] *= 3;"))
    assert doubled(compute(DOUBLE, optimize=False))
    assert len(compilations) == 3
    assert (tmp_path / "cache").stat().st_mode & 0o077 == 0
    cache.evict(tmp_path / "cache", max(path.stat().st_size for path in (tmp_path / "cache").iterdir()))
    assert len(list((tmp_path / "cache").iterdir())) == 1


def test_a_corrupt_entry_is_replaced(compilations, tmp_path):
    assert doubled(compute(DOUBLE))
    (entry,) = (tmp_path / "cache").iterdir()
    entry.write_bytes(entry.read_bytes()[:-100])
    assert doubled(compute(DOUBLE))
    assert doubled(compute(DOUBLE))
    assert len(compilations) == 2


def test_a_cache_that_cannot_be_written_does_no_harm(compilations, tmp_path):
    (tmp_path / "cache").write_text("a file where the folder should be")
    assert doubled(compute(DOUBLE))


ARM = Target("aarch64-unknown-linux-gnu", "generic", "+neon", 128, False, True)


@pytest.mark.parametrize(("isa", "register"), [("avx512", "%zmm"), ("avx2", "%ymm"), ("sse", "%xmm"), ("arm", ".4s")])
def test_code_for_other_machines(isa, register, monkeypatch):
    target = ARM if isa == "arm" else find_target(isa)
    monkeypatch.setattr("nirshade.runtime.program.find_target", lambda _: target)
    program = compute(
        "for (uint k = 0; k < v[i]; k++) if (v[k * k] > i) v[i] = uint(sin(v[i]));", size=(64,)
    )._make_program()
    (text, *_), _ = program.llvm(program.variant((1, 1, 1), program.bind({"v": uints(1)}), 16, isa))
    assert register in jit.target_machine(target).emit_assembly(jit.optimize(text, target))


def test_importing_is_cheap():
    script = (
        "import nirshade, sys; nirshade.compile; print([name for name in ('numpy', 'llvmlite') if name in sys.modules])"
    )
    assert subprocess.run([sys.executable, "-c", script], capture_output=True, text=True).stdout == "[]\n"


def test_a_kernel_that_is_cut_into_functions():
    steps = range(1, 900)
    lines = [f"x = x * {2 * k + 1} + (x >> 7) ^ first; {'if (x % 23 == 0) break;' * (k % 100 == 0)}" for k in steps]
    lines.insert(450, "if (x % 11 == 0) { v[i] = 0; return; }")
    loop = f"for (uint n = 0; n < first % 3; n++) {{ {''.join(lines * 2)} }}"
    body = f"uint x = v[i], first = x; barrier(); {loop} v[i] = x;"
    module, data = compute_module(body, size=(64,)), np.arange(128, dtype=np.uint32)
    (expected,) = vulkan().run(module, (2,), [data])
    shader = nirshade.compile(module)
    program = shader._make_program()
    (text, *_), _ = program.llvm(program.variant((2, 1, 1), program.bind({"v": data}), 16, "host"))
    assert text.count("define internal i32") > 5
    shader.dispatch(2, {"v": data})
    assert np.array_equal(data, expected)

"""Compiling beside glslc and spirv-opt. Every module that nirshade writes here goes through spirv-val."""

import contextlib
import functools
import os
import random
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

import references
from measure import in_turn, row, seconds

import nirshade

COMMAND = [sys.executable, str(Path(nirshade.__file__).parents[1] / "bin/nirshade-glslc")]
STAGES = {".vert", ".frag", ".comp", ".geom", ".tesc", ".tese", ".mesh", ".task", ".rgen", ".rchit", ".rmiss", ".rahit"}
TARGET = "--target-env=vulkan1.2"
FLOATS = "FLOAT_TYPE=float FLOAT_TYPEV2=vec2 FLOAT_TYPEV4=vec4 FLOAT_TYPEV8=mat2x4 D_TYPE=float ACC_TYPE=float"
FLOATS += " ACC_TYPEV2=vec2 ACC_TYPEV4=vec4 ACC_TYPE_VEC4=vec4"
# The largest of llama.cpp's shaders, with one set of the defines that its build gives each.
LLAMA = {
    "mul_mm": "DATA_A_F32=1 B_TYPE=vec4 B_TYPEV4=vec4 B_TYPE_SCALAR=float LOAD_VEC_A=4 LOAD_VEC_B=4",
    "mul_mmq": "DATA_A_Q5_0=1",
    "flash_attn": "DATA_A_IQ4_NL=1 D_TYPEV4=vec4 Q_TYPE=float",
    "mul_mat_vec": "DATA_A_Q8_0=1 B_TYPE=float B_TYPEV2=vec2 B_TYPEV4=vec4",
    "mul_mat_vec_q4_k": "DATA_A_Q4_K=1 B_TYPE=float B_TYPEV2=vec2 B_TYPEV4=vec4",
    "mul_mat_vecq": "DATA_A_Q4_0=1",
    "conv2d_mm": "A_TYPE=float B_TYPE=float UNROLL=[[unroll]] USE_COLLECTIVES=1",
}


def run(*command):
    subprocess.run(command, check=True, stderr=subprocess.DEVNULL)


def both(arguments, rounds):
    """nirshade goes last, so what is left in the folder is its own."""
    with tempfile.TemporaryDirectory() as folder, contextlib.chdir(folder):
        times = in_turn(lambda: run("glslc", *arguments), lambda: run(*COMMAND, *arguments), rounds)
        for module in Path().glob("*.spv"):
            references.check_valid(module.read_bytes())
    return times


def accepted_sources(options):
    """Those of the corpus that glslc takes."""
    paths = sorted(path for path in Path(options.corpus, "glsl").resolve().rglob("*") if path.suffix in STAGES)
    with tempfile.TemporaryDirectory() as folder:
        tried = subprocess.run(["glslc", TARGET, "-c", *paths], capture_output=True, text=True, cwd=folder)
    return [path for path in paths if f"{path}:" not in tried.stderr and "descriptorheap" not in str(path)]


def one_file(options):
    if not options.corpus:
        return []
    paths = random.Random(0).sample(accepted_sources(options), 20)
    pairs = {f"{path.parent.name}/{path.name}": both([TARGET, "-O", path, "-o", "a.spv"], 9) for path in paths}
    return [row("One GLSL file of the samples, as a command, plain Python", "`glslc -O`", pairs)]


def glsl_corpus(options):
    if not options.corpus:
        return []
    paths = accepted_sources(options)
    os.sched_setaffinity(0, [min(os.sched_getaffinity(0))])
    times = both([TARGET, "-O", "-c", *paths], 3)
    return [row(f"{len(paths)} of them in one command on one core, mypyc", "`glslc -O -c`", {"all": times})]


def spirv_corpus(options):
    """spirv-opt's start-up is its time for an empty shader, which takes away its reading and writing of files too."""
    if not options.corpus:
        return []
    theirs, modules = 0, []
    with tempfile.TemporaryDirectory() as folder:
        empty, command = Path(folder, "empty.spv"), [shutil.which("spirv-opt"), "-O", "--scalar-block-layout"]
        empty.write_bytes(references.glslc("void main() {}"))
        for path in sorted(Path(options.corpus).rglob("*.spv")):
            with contextlib.suppress(subprocess.CalledProcessError, nirshade.CompileError):
                optimised = nirshade.compile(path.read_bytes()).to_spirv()
                runs = [functools.partial(run, *command, one, "-o", f"{folder}/out.spv") for one in (path, empty)]
                whole, start_up = in_turn(*runs, 2)
                theirs += whole - start_up
                references.check_valid(optimised)
                modules.append(path.read_bytes())
    ours = min(seconds(lambda: [nirshade.compile(module).to_spirv() for module in modules]) for _ in range(2))
    what = f"{len(modules)} SPIR-V modules in one process, mypyc"
    return [row(what, "`spirv-opt -O`, less its start-up", {"all": (theirs, ours)})]


def llama(options):
    if not options.llama:
        return []
    pairs = {}
    for name, defines in LLAMA.items():
        arguments = [f"-D{define}" for define in f"{FLOATS} {defines}".split()]
        pairs[name] = both([TARGET, "-O", Path(options.llama, f"{name}.comp").resolve(), *arguments, "-o", "a.spv"], 5)
    return [row("llama.cpp's large shaders, as commands, mypyc", "`glslc -O`", pairs)]

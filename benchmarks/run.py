"""Measures nirshade beside each peer, checks the results, and writes the tables of docs/performance.md.

`make bench` runs it, after installing the plain and the mypyc build where it looks for them.
"""

import argparse
import importlib
import json
import os
import re
import subprocess
import sys
import tempfile
from pathlib import Path

ROOT = Path(__file__).parents[1]
sys.path.append(str(ROOT / "tests"))

# By name: the module whose function of that name measures it, and the build that it measures.
SECTIONS = {
    "kernels": ("running", "plain"),
    "avx2": ("running", "plain"),
    "toys": ("pictures", "plain"),
    "mesh": ("pictures", "plain"),
    "first_run": ("running", "wheel"),
    "one_workgroup": ("running", "plain"),
    "function_call": ("debugging", "plain"),
    "sanitizers": ("debugging", "plain"),
    "one_file": ("compiling", "plain"),
    "glsl_corpus": ("compiling", "wheel"),
    "spirv_corpus": ("compiling", "wheel"),
    "llama": ("compiling", "wheel"),
    "growth": ("growth", "wheel"),
}


def parse():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("sections", nargs="*", metavar="SECTION", help=f"some of {', '.join(SECTIONS)}")
    parser.add_argument("--corpus", help="the folder shaders/ of Sascha Willems' Vulkan samples")
    parser.add_argument("--llama", help="llama.cpp's folder ggml/src/ggml-vulkan/vulkan-shaders")
    parser.add_argument("--kernels", default=ROOT / "benchmarks/kernels", help="a folder of other kernels")
    parser.add_argument("--plain", default=ROOT / "build/plain", help="where the plain build is installed")
    parser.add_argument("--wheel", default=ROOT / "build/installed", help="where the mypyc build is installed")
    parser.add_argument("--write", action="store_true", help="put the rows that were measured in the page")
    parser.add_argument("--child", nargs=2, help=argparse.SUPPRESS)
    return parser.parse_args()


def measure(name, options):
    """In a process of its own, since the build and lavapipe's settings are chosen as one starts."""
    environment = {"PYTHONPATH": str(getattr(options, SECTIONS[name][1]))}
    environment |= {"MESA_SHADER_CACHE_DISABLE": "true", "NIRSHADE_CACHE": "off"}
    with tempfile.TemporaryDirectory() as folder:
        command = [sys.executable, *sys.argv, "--child", name, f"{folder}/rows"]
        subprocess.run(command, env=os.environ | environment, check=True)
        return json.loads(Path(folder, "rows").read_text())


def main():
    options = parse()
    if options.child:
        name, output = options.child
        importlib.import_module("references").use_installed_tools()
        Path(output).write_text(json.dumps(getattr(importlib.import_module(SECTIONS[name][0]), name)(options)))
        return
    page = ROOT / "docs/performance.md"
    for name in options.sections or SECTIONS:
        print(f"{name}:", flush=True)
        lines = [f"| {' | '.join(cells)} <!-- {name} --> |\n" for cells in measure(name, options)]
        print("".join(lines) or "  its input is missing; see --help\n")
        if options.write and lines:
            rows = re.compile(rf"(^\|.*<!-- {name} --> \|\n)+", re.M)
            page.write_text(rows.sub(lambda _, lines=lines: "".join(lines), page.read_text("utf-8")), "utf-8")


if __name__ == "__main__":
    main()

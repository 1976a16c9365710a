"""With NIRSHADE_MYPYC=1, builds the hot packages with mypyc. Without it the package is plain Python."""

import os
from pathlib import Path

from setuptools import setup

# The public interface and the commands stay interpreted, since compiled classes lose their docstrings.
COMPILED = ["cpu", "glsl", "nir", "passes", "spirv"]
TABLES = {"grammar.py", "algebraic_rules.py", "opcodes.py", "translation.py", "options.py"}  # data, and what is pickled


def extensions() -> list:
    if os.environ.get("NIRSHADE_MYPYC") != "1":
        return []
    from mypyc.build import mypycify

    files = [path for package in COMPILED for path in sorted(Path("src/nirshade", package).rglob("*.py"))]
    chosen = [str(path) for path in files if path.name not in TABLES]
    modules = mypycify(chosen, opt_level="1", debug_level="0", multi_file=True, group_name="nirshade")
    for module in modules if os.name == "posix" else []:  # so that calls between its files are direct
        module.extra_compile_args = [*module.extra_compile_args, "-fvisibility=hidden", "-fno-plt"]
    return modules


setup(ext_modules=extensions())

"""nirshade-glslc loads little, and its short cut to the bytecode is never a stale one."""

import compileall
import subprocess
import sys
from pathlib import Path

from nirshade.cli.quick_imports import QuickImporter

LOADED = """import sys
before = set(sys.modules)
from nirshade.cli.glslc import main
assert main(["-O", "-fshader-stage=comp", sys.argv[1], "-o", sys.argv[2]]) == 0
print(*set(sys.modules) - before)"""


def test_what_is_dear_stays_unloaded(tmp_path):
    shader = Path(__file__).parents[1] / "examples/mandelbrot.comp"
    loaded = subprocess.check_output([sys.executable, "-c", LOADED, shader, tmp_path / "a.spv"], text=True).split()
    assert "nirshade.glsl.translation" in loaded
    assert not {"typing", "dataclasses", "argparse", "numpy", "llvmlite", "rich"}.intersection(loaded)


def test_only_current_bytecode_is_taken(tmp_path):
    def find():
        return QuickImporter().find_spec("nirshade.sample", [str(tmp_path)])

    source = tmp_path / "sample.py"
    source.write_text("answer = 42")
    assert find() is None
    compileall.compile_file(source, quiet=True, invalidation_mode=compileall.py_compile.PycInvalidationMode.TIMESTAMP)
    module = type(sys)("nirshade.sample")
    module.__spec__ = find()
    module.__spec__.loader.exec_module(module)
    assert module.answer == 42
    source.write_text("answer = 420")
    assert find() is None

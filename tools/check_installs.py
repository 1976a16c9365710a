"""Installs nirshade in each way for each Python that is given, and runs main_job.py outside the checkout.

A mypyc wheel is tried if `make wheel` has left one for that Python.
"""

import os
import subprocess
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
ENVIRONMENT = {name: value for name, value in os.environ.items() if name not in ("PYTHONPATH", "NIRSHADE_MYPYC")}


def run(*command: object, folder: Path = ROOT) -> str:
    done = subprocess.run([*map(str, command)], cwd=folder, env=ENVIRONMENT, capture_output=True, text=True)
    if done.returncode:
        raise SystemExit(f"{' '.join(done.args)} failed:\n{done.stdout}{done.stderr}")
    return done.stdout.strip()


def check(python: str, packages: dict[str, list[object]]) -> None:
    """The first install brings the dependencies into an empty environment, and only the last brings pytest."""
    with tempfile.TemporaryDirectory(prefix="nirshade é ") as home:
        run(python, "-m", "venv", Path(home, "venv"))
        own = Path(home, "venv", "Scripts" if os.name == "nt" else "bin", "python")
        tag = run(own, "-c", "import sys; print('cp%d%d' % sys.version_info[:2])")
        compiled = {f"the mypyc wheel for {tag}": [wheel] for wheel in ROOT.glob(f"dist/*-{tag}-*.whl")}
        for way, package in (compiled | packages).items():
            folder = Path(home, way)
            folder.mkdir()
            run(own, "-m", "pip", "install", "--no-compile", *package, folder=folder)
            run(own, "-I", ROOT / "tools" / "main_job.py", folder=folder)
            run(own, "-m", "pip", "uninstall", "--yes", "nirshade", folder=folder)
            print(f"{run(own, '--version')}, from {way}: ok", flush=True)


with tempfile.TemporaryDirectory() as dist, ThreadPoolExecutor() as pool:
    run(sys.executable, "-m", "build", "--no-isolation", "--outdir", dist)
    (wheel,), (source,) = Path(dist).glob("*-py3-none-any.whl"), Path(dist).glob("*.tar.gz")
    packages = {
        "the plain wheel": [wheel],
        "the source package": [source],
        "a git URL": [f"git+{ROOT.as_uri()}", "pytest"],
    }
    list(pool.map(lambda python: check(python, packages), sys.argv[1:] or [sys.executable]))

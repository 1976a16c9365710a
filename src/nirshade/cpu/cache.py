"""Keeps compiled kernels on disk. A cache that cannot be read or written only makes things slower."""

from __future__ import annotations

import contextlib
import functools
import hashlib
import marshal
import os
import re
import sys
from pathlib import Path
from typing import Final

import llvmlite
import platformdirs

from nirshade.cpu.abi import Footprint
from nirshade.files import replace

MAX_BYTES: Final = 256 << 20
_SUFFIX: Final = ".kernel"
_OWN_FILE: Final = re.compile(r"[0-9a-f]{64}\.kernel|\.nirshade-\w+\.tmp")  # the second, if its writer was killed


def folder() -> Path | None:
    chosen = os.environ.get("NIRSHADE_CACHE")
    if chosen == "off":
        return None
    try:
        return Path(chosen or platformdirs.user_cache_path("nirshade", appauthor=False)).expanduser()
    except RuntimeError:  # the user has no home, as in a container
        return None


@functools.cache
def _compiler_identity() -> str:
    """Changes whenever this package or LLVM does, in a development checkout too.

    Some installers give every file the same mtime, but none chooses a ctime or an inode. Hashing takes thrice as long.
    """
    facts: list[object] = [llvmlite.__version__, marshal.version, sys.modules["nirshade"].__version__]
    for place, folders, names in os.walk(sys.modules["nirshade"].__path__[0]):
        folders[:] = sorted(set(folders) - {"__pycache__"})
        for name in sorted([name for name in names if name.endswith(".py") and name[0] != "."]):
            status = os.stat(os.path.join(place, name))
            facts.append((name, status.st_size, status.st_mtime_ns, status.st_ctime_ns, status.st_ino))
    return repr(facts)


class Entry:
    """`key` must describe everything else that shapes the code."""

    def __init__(self, key: str) -> None:
        home = folder()
        self.name = hashlib.sha256((_compiler_identity() + key).encode()).hexdigest() if home else ""
        self.path = home / (self.name + _SUFFIX) if home else None

    def _checksum(self, payload: bytes) -> bytes:
        return hashlib.sha256(self.name.encode() + payload).digest()

    def read(self) -> tuple[list[bytes], Footprint] | None:
        if self.path is None:
            return None
        try:
            with self.path.open("rb") as file:
                status = os.fstat(file.fileno())  # this is code that will run, so nobody else may have written it
                is_own = not hasattr(os, "getuid") or (status.st_uid == os.getuid() and not status.st_mode & 0o022)
                checksum, payload = file.read(32), file.read()
        except OSError:
            return None
        if not is_own or checksum != self._checksum(payload):
            return None
        object_files, sizes = marshal.loads(payload)
        return object_files, Footprint(*sizes)

    def write(self, object_files: list[bytes], footprint: Footprint) -> None:
        if self.path is None:
            return
        payload = marshal.dumps((object_files, list(footprint)))
        with contextlib.suppress(OSError):
            self.path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
            replace(self.path, self._checksum(payload) + payload, 0o600)
            if self.name.startswith("0"):  # one write in sixteen, since it looks at every entry
                evict(self.path.parent, MAX_BYTES)


def evict(home: Path, limit: int) -> None:
    """Removes the oldest entries until the rest fit."""
    entries = []
    for path in home.iterdir():
        if _OWN_FILE.fullmatch(path.name):
            with contextlib.suppress(FileNotFoundError):  # another process was quicker
                entries.append((path.lstat(), path))
    total = 0
    for status, path in sorted(entries, key=lambda entry: -entry[0].st_mtime):
        total += status.st_size
        if total > limit:
            path.unlink(missing_ok=True)

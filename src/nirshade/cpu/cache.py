"""Keeps compiled kernels on disk. A cache that cannot be read or written only makes things slower."""

from __future__ import annotations

import contextlib
import functools
import hashlib
import marshal
import os
from pathlib import Path
from typing import Final

import llvmlite
import platformdirs

from nirshade.cpu.abi import Footprint
from nirshade.files import write_whole

MAX_BYTES: Final = 256 << 20
_SUFFIX: Final = ".kernel"


def folder() -> Path | None:
    chosen = os.environ.get("NIRSHADE_CACHE")
    if chosen == "off":
        return None
    return Path(chosen) if chosen else platformdirs.user_cache_path("nirshade", appauthor=False)


@functools.cache
def _compiler_identity() -> str:
    """Changes whenever this package or LLVM does, in a development checkout too."""
    files = sorted(path for path in Path(__file__).parents[1].rglob("*.py"))
    return repr(
        [
            llvmlite.__version__,
            marshal.version,
            *[(path.name, path.stat().st_size, path.stat().st_mtime_ns) for path in files],
        ]
    )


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
                # This is code that will run, so it must be the user's own.
                is_own = not hasattr(os, "getuid") or os.fstat(file.fileno()).st_uid == os.getuid()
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
            write_whole(self.path, self._checksum(payload) + payload, private=True)
            if self.name.startswith("0"):  # one write in sixteen, since it looks at every entry
                evict(self.path.parent, MAX_BYTES)


def evict(home: Path, limit: int) -> None:
    """Removes the oldest entries until the rest fit."""
    entries = [(path.stat(), path) for path in home.glob(f"*{_SUFFIX}")]
    total = 0
    for status, path in sorted(entries, key=lambda entry: -entry[0].st_mtime):
        total += status.st_size
        if total > limit:
            path.unlink(missing_ok=True)

"""The interpreter settings that the compiler runs under."""

from __future__ import annotations

import _thread
import gc
import sys

from nirshade import limits
from nirshade.errors import CompileError, InvalidIRError

_FRAMES = 12 * limits.NESTING  # passes recurse into nested control flow, a few frames to a level


class _Compiling:
    """A context that pauses the garbage collector, which saves a quarter of the time, and allows deep recursion.

    Both settings are the whole interpreter's, so the last thread to leave puts them back.
    """

    def __init__(self) -> None:
        self.lock = _thread.allocate_lock()
        self.users = 0
        self.saved = (True, 0)

    def __enter__(self) -> None:
        with self.lock:
            if not self.users:
                self.saved = (gc.isenabled(), sys.getrecursionlimit())
                gc.disable()
                sys.setrecursionlimit(self.saved[1] + _FRAMES)
            self.users += 1

    def __exit__(self, kind: object, error: BaseException | None, traceback: object) -> None:
        with self.lock:
            self.users -= 1
            if not self.users:
                sys.setrecursionlimit(self.saved[1])
                if self.saved[0]:
                    gc.enable()
        if isinstance(error, InvalidIRError):  # a limit, or a specialization that makes no sense
            raise CompileError(str(error)) from error


compiling = _Compiling()

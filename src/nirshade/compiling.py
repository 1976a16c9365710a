"""The lock and the interpreter settings that the compiler runs under."""

from __future__ import annotations

import _thread
import gc
import os
import sys

from nirshade import limits
from nirshade.errors import CompileError, InvalidIRError

_FRAMES = 12 * limits.NESTING  # passes recurse into nested control flow, a few frames to a level


class _Compiling:
    """A context that pauses the garbage collector, which saves a quarter of the time, and allows deep recursion.

    One thread is in it at a time. Those settings are the whole interpreter's, types are interned, and LLVM has a lock
    of its own anyway. A fork waits its turn too, so that a child never inherits half a compile or a lock that is held.
    """

    def __init__(self) -> None:
        self.lock = _thread.RLock()
        self.depth = 0
        self.saved = (True, 0)

    def __enter__(self) -> None:
        self.lock.acquire()
        self.depth += 1
        if self.depth == 1:
            self.saved = (gc.isenabled(), sys.getrecursionlimit())
            gc.disable()
            sys.setrecursionlimit(self.saved[1] + _FRAMES)

    def __exit__(self, kind: object, error: BaseException | None, traceback: object) -> None:
        try:
            self.depth -= 1
            if not self.depth:
                sys.setrecursionlimit(self.saved[1])
                if self.saved[0]:
                    gc.enable()
        finally:
            self.lock.release()
        if isinstance(error, InvalidIRError):  # a limit, or a specialization that makes no sense
            raise CompileError(str(error)) from error


compiling = _Compiling()
if hasattr(os, "register_at_fork"):
    _release = compiling.lock.release
    os.register_at_fork(before=compiling.lock.acquire, after_in_parent=_release, after_in_child=_release)

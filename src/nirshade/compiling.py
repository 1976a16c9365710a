"""The lock and the interpreter settings that the compiler runs under."""

from __future__ import annotations

import _thread
import functools
import gc
import os
import sys
from collections.abc import Callable

from nirshade import limits
from nirshade.errors import CompileError, Diagnostic, InvalidIRError
from nirshade.hints import TYPE_CHECKING

if TYPE_CHECKING:
    from typing import ParamSpec, TypeVar

    P = ParamSpec("P")
    T = TypeVar("T")

_FRAMES = 12 * limits.NESTING  # passes recurse into nested control flow, a few frames to a level
_STACK_BYTES = 16 << 20


class _Compiling:
    """A context that pauses the garbage collector, which saves a quarter of the time, and allows deep recursion.

    One thread is in it at a time. Those settings are the whole interpreter's, types are interned, and LLVM has a lock
    of its own anyway. A fork waits its turn too, so that a child never inherits half a compile or a lock that is held.
    """

    def __init__(self) -> None:
        self.lock = _thread.RLock()
        self.depth = 0
        self.owner = 0
        self.saved = (True, 0)

    def __enter__(self) -> None:
        self.lock.acquire()
        self.depth += 1
        if self.depth == 1:
            self.owner = _thread.get_ident()
            self.saved = (gc.isenabled(), sys.getrecursionlimit())
            gc.disable()
            sys.setrecursionlimit(self.saved[1] + _FRAMES)

    def __exit__(self, kind: object, error: BaseException | None, traceback: object) -> None:
        try:
            self.depth -= 1
            if not self.depth:
                self.owner = 0
                sys.setrecursionlimit(self.saved[1])
                if self.saved[0]:
                    gc.enable()
        finally:
            self.lock.release()
        if isinstance(error, InvalidIRError):  # a limit, or a specialization that makes no sense
            raise CompileError(str(error)) from error


class Blaming:
    """A context in which an error that has no place of its own is put down to a file."""

    def __init__(self, file: str) -> None:
        self.file = file

    def __enter__(self) -> None:
        pass

    def __exit__(self, kind: object, error: BaseException | None, traceback: object) -> None:
        if isinstance(error, InvalidIRError):
            raise CompileError(Diagnostic(str(error), self.file)) from error
        if isinstance(error, CompileError):
            error.diagnostics[0].file = error.diagnostics[0].file or self.file


compiling = _Compiling()
if hasattr(os, "register_at_fork"):
    _release = compiling.lock.release
    os.register_at_fork(before=compiling.lock.acquire, after_in_parent=_release, after_in_child=_release)


def compiles(function: Callable[P, T]) -> Callable[P, T]:
    """Runs a function in the `compiling` context, with enough stack.

    Compiled code and LLVM recurse on the machine's stack, of which a thread may have as little as 128 KiB. So any
    thread but the main one hands the call to a new thread that has more, unless it is in the compiler already.
    """

    @functools.wraps(function)
    def call(*args: P.args, **kwargs: P.kwargs) -> T:
        threading = sys.modules.get("threading")  # which a program without threads need not load
        if threading is None or _thread.get_ident() in (threading.main_thread().ident, compiling.owner):
            with compiling:
                return function(*args, **kwargs)
        from concurrent.futures import Future

        future: Future[T] = Future()

        def work() -> None:
            try:
                with compiling:
                    result = function(*args, **kwargs)
                future.set_result(result)
            except BaseException as error:
                future.set_exception(error)

        with compiling.lock:  # the size is the whole interpreter's too
            usual = threading.stack_size(_STACK_BYTES)
            try:
                _thread.start_new_thread(work, ())
            finally:
                threading.stack_size(usual)
        return future.result()

    return call

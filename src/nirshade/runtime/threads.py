"""Runs a kernel on several threads, the caller's among them, and stops it at Ctrl-C or the timeout."""

from __future__ import annotations

import contextlib
import ctypes
import math
import numbers
import os
import struct
import threading
from collections.abc import Iterator
from itertools import accumulate
from queue import Empty, SimpleQueue
from time import monotonic

from nirshade.cores import core_count
from nirshade.cpu import abi
from nirshade.cpu.abi import Footprint
from nirshade.cpu.jit import NativeFunction
from nirshade.errors import ShaderTimeoutError, UsageError

MAX_THREADS = 1024
_CHUNKS_PER_THREAD = 32  # enough to even out the load, and few enough that claiming them costs nothing
_WORTH_WAKING = 100e-6  # seconds of work; for less, waking another thread takes longer than it saves
_Control = ctypes.c_uint64 * (abi.CANCELLED + 1)
_Callback = ctypes.CFUNCTYPE(None)


class Budget:
    """The threads and the time that one call may use, over all of its kernels."""

    def __init__(self, threads: int | None, timeout: float | None) -> None:
        if threads is not None and threads not in range(1, MAX_THREADS + 1):
            raise UsageError(f"threads must be from 1 to {MAX_THREADS}, not {threads!r}")
        if timeout is not None and not (isinstance(timeout, numbers.Real) and float(timeout) > 0):
            raise UsageError(f"timeout must be a positive number of seconds, not {timeout!r}")
        self.threads = int(threads or core_count())
        self.timeout = timeout
        self.seconds_left = timeout or math.inf


class Kernel:
    def __init__(self, function: NativeFunction, footprint: Footprint) -> None:
        self.function = function
        *self.offsets, self.size = accumulate([size + -size % 64 for size in footprint], initial=0)
        self.seconds_per_item = math.inf  # last time, counting every thread

    def run(self, words: list[int], items: tuple[int, int, int], budget: Budget) -> None:
        start = monotonic()
        run = _Run(self, words, items, budget.threads, start, start + budget.seconds_left)
        try:
            watcher = _spare_watchers.pop()
        except IndexError:
            watcher = _Watcher()
        watcher.run = run
        try:
            if run.items * self.seconds_per_item > _WORTH_WAKING:
                run.call_helpers()
            began = monotonic()
            run.work(watcher.callback)
            self.seconds_per_item = (monotonic() - began) * (1 + run.joined) / run.items
        except BaseException as error:
            run.cancel(error)
        watcher.run = None
        if run.has_called:
            run.join()
        if run.error is not None:
            raise run.error
        _spare_watchers.append(watcher)
        if run.control[abi.CANCELLED]:
            raise ShaderTimeoutError(f"the shader was stopped at its timeout of {budget.timeout:g} s")
        budget.seconds_left -= monotonic() - start


class _Run:
    def __init__(
        self, kernel: Kernel, words: list[int], items: tuple[int, int, int], threads: int, start: float, deadline: float
    ) -> None:
        self.kernel = kernel
        self.items = items[0] * items[1] * items[2]
        self.threads = min(threads, self.items)
        self.start = start
        self.deadline = deadline
        self.input = struct.pack(f"{len(words)}Q", *words)
        self.control = _Control(0, self.items, self.items // (self.threads * _CHUNKS_PER_THREAD) or 1, *items[:2])
        self.has_called = False
        self.joined = 0
        self.is_closed = False
        self.working: set[int] = set()  # the helpers that are, by thread
        self.finishes: SimpleQueue[None] = SimpleQueue()
        self.error: BaseException | None = None

    def work(self, callback: object = None) -> None:
        kernel, start = self.kernel, 0
        if kernel.size:
            memory = bytearray(kernel.size + 64)
            start = ctypes.addressof(ctypes.c_char.from_buffer(memory)) + 63 & -64
        kernel.function.call(self.input, self.control, callback, *[start + offset for offset in kernel.offsets])

    def call_helpers(self) -> None:
        if not self.has_called and self.threads > 1:
            self.has_called = True
            _Pool.current.offer(self, self.threads - 1)

    def help(self) -> None:
        """A thread that wakes after the caller has finished does nothing, so the caller need not wait for it."""
        self.working.add(threading.get_ident())
        try:
            if not self.is_closed:
                self.joined += 1
                self.work()
        except BaseException as error:
            self.cancel(error)
        self.working.remove(threading.get_ident())
        self.finishes.put(None)

    def check_clock(self) -> None:
        now = monotonic()
        if now >= self.deadline:
            self.control[abi.CANCELLED] = 1
        elif now - self.start > _WORTH_WAKING and self.control[abi.NEXT_ITEM] < self.items:
            self.call_helpers()  # it was expected to be short

    def cancel(self, error: BaseException) -> None:
        self.error = self.error or error
        self.control[abi.CANCELLED] = 1

    def join(self) -> None:
        """The helpers write to the caller's arrays, so none may outlive the call, whatever interrupts it."""
        while True:
            try:
                self.is_closed = True
                if not self.working:
                    return
                try:
                    self.finishes.get(timeout=min(max(self.deadline - monotonic(), 0.001), 0.1))
                except Empty:
                    self.check_clock()
            except BaseException as error:
                self.cancel(error)


class _Watcher:
    """The calling thread's kernel calls back now and then, which lets Python run its signal handlers."""

    def __init__(self) -> None:
        self.run: _Run | None = None
        steps = self._watch()
        next(steps)
        self.callback = _Callback(steps.__next__)

    def _watch(self) -> Iterator[None]:
        """ctypes swallows what a callback raises, and a function could be interrupted before it reaches its `try`.

        A generator is inside it already.
        """
        try:
            while True:
                yield
                assert self.run is not None
                self.run.check_clock()
        except GeneratorExit:
            return
        except BaseException as error:
            assert self.run is not None
            self.run.cancel(error)
        yield


class _Pool:
    """Threads that wait for runs to help with. An executor's futures would take longer than a small run does."""

    current: _Pool

    def __init__(self) -> None:
        self.offers: SimpleQueue[_Run] = SimpleQueue()
        self.size = 0
        _Pool.current = self

    def offer(self, run: _Run, helpers: int) -> None:
        with contextlib.suppress(RuntimeError):  # at a limit on threads, or as the interpreter exits, fewer must do
            while self.size < helpers:
                threading.Thread(target=self._serve, name="nirshade", daemon=True).start()
                self.size += 1
        for _ in range(min(helpers, self.size)):
            self.offers.put(run)

    def _serve(self) -> None:
        while True:
            self.offers.get().help()


_spare_watchers: list[_Watcher] = []
_Pool()
if hasattr(os, "register_at_fork"):  # a child has none of its parent's threads
    os.register_at_fork(after_in_child=_Pool)

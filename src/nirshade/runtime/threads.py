"""Runs a kernel on several threads, the caller's among them, and stops it at Ctrl-C or the timeout."""

from __future__ import annotations

import ctypes
import functools
import math
import os
import time
from collections.abc import Iterator
from concurrent.futures import Future, ThreadPoolExecutor, wait
from itertools import accumulate

from nirshade.cpu import abi
from nirshade.cpu.abi import Footprint
from nirshade.cpu.jit import NativeFunction
from nirshade.errors import ShaderTimeoutError, UsageError

MAX_THREADS = 1024
_CHUNKS_PER_THREAD = 32  # enough to even out the load, and few enough that claiming them costs nothing
_WORTH_WAKING = 200e-6  # seconds of work; for less, waking another thread takes longer than it saves
_Control = ctypes.c_uint64 * (abi.CANCELLED + 1)
_Callback = ctypes.CFUNCTYPE(None)


def core_count() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


@functools.cache
def _pool(process: int) -> ThreadPoolExecutor:
    """By process id, because a forked child has none of its parent's threads."""
    return ThreadPoolExecutor(MAX_THREADS, "nirshade")


class Budget:
    """The threads and the time that one call may use, over all of its kernels."""

    def __init__(self, threads: int | None, timeout: float | None) -> None:
        if threads is not None and threads not in range(1, MAX_THREADS + 1):
            raise UsageError(f"threads must be from 1 to {MAX_THREADS}, not {threads!r}")
        if timeout is not None and not timeout > 0:
            raise UsageError(f"timeout must be a positive number of seconds, not {timeout!r}")
        self.threads = threads or core_count()
        self.timeout = timeout
        self.seconds_left = timeout or math.inf


class Kernel:
    def __init__(self, function: NativeFunction, footprint: Footprint) -> None:
        self.function = function
        self.footprint = footprint
        self.seconds_per_item = math.inf  # last time, counting every thread

    def run(self, words: list[int], items: tuple[int, int, int], budget: Budget) -> None:
        total, start = math.prod(items), time.monotonic()
        dispatch = _Dispatch(self, words, items, min(budget.threads, total), start + budget.seconds_left)
        try:
            if total * self.seconds_per_item > _WORTH_WAKING:
                dispatch.start_helpers()
            dispatch.work_and_wait()
        except BaseException as error:
            dispatch.cancel(error)
        dispatch.join()
        if dispatch.timed_out:
            raise ShaderTimeoutError(f"the shader was stopped at its timeout of {budget.timeout:g} s")
        seconds = time.monotonic() - start
        budget.seconds_left -= seconds
        self.seconds_per_item = seconds * (1 + len(dispatch.helpers)) / total


class _Dispatch:
    def __init__(
        self, kernel: Kernel, words: list[int], items: tuple[int, int, int], threads: int, deadline: float
    ) -> None:
        self.kernel = kernel
        self.threads = threads
        self.deadline = deadline
        self.input = (ctypes.c_uint64 * len(words))(*words)
        self.control = _Control()
        self.control[abi.ITEMS] = math.prod(items)
        self.control[abi.CHUNK] = max(math.prod(items) // (threads * _CHUNKS_PER_THREAD), 1)
        self.control[abi.ITEMS_X], self.control[abi.ITEMS_Y], _ = items
        self.helpers: list[Future[None]] = []
        self.error: BaseException | None = None
        self.timed_out = False

    def start_helpers(self) -> None:
        while len(self.helpers) < self.threads - 1:
            self.helpers.append(_pool(os.getpid()).submit(self.work))

    def work(self, callback: object = None) -> None:
        sizes = [size + -size % 64 for size in self.kernel.footprint]
        memory = bytearray(sum(sizes) + 64)
        start = ctypes.addressof(ctypes.c_char.from_buffer(memory))
        self.kernel.function.call(
            self.input, self.control, callback, *accumulate(sizes[:-1], initial=start + -start % 64)
        )

    def work_and_wait(self) -> None:
        watcher = self.watch()
        next(watcher)
        self.work(_Callback(watcher.__next__))
        running = [helper for helper in self.helpers if not helper.cancel()]
        while running and not self.control[abi.CANCELLED]:
            running = list(wait(running, min(self.deadline - time.monotonic(), 0.1)).not_done)
            if running:
                self.check_clock()

    def watch(self) -> Iterator[None]:
        """The kernel resumes this now and then, which lets Python run its signal handlers.

        ctypes swallows what a callback raises, and a function could be interrupted before it reaches its `try`. A
        generator is inside it already.
        """
        try:
            while True:
                yield
                self.check_clock()
                self.start_helpers()  # in case it was expected to be short
        except GeneratorExit:
            return
        except BaseException as error:
            self.cancel(error)
        yield

    def check_clock(self) -> None:
        if time.monotonic() >= self.deadline:
            self.timed_out = True
            self.control[abi.CANCELLED] = 1

    def cancel(self, error: BaseException) -> None:
        self.error = self.error or error
        self.control[abi.CANCELLED] = 1

    def join(self) -> None:
        """The helpers write to the caller's arrays, so none may outlive the call, whatever interrupts it."""
        for helper in self.helpers:
            while not helper.done():
                try:
                    wait([helper])
                except BaseException as error:
                    self.cancel(error)
            self.error = self.error or (None if helper.cancelled() else helper.exception())
        if self.error is not None:
            raise self.error

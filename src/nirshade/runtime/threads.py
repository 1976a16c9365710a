"""Runs a kernel on several threads, the caller's among them, and stops it at Ctrl-C or the timeout."""

from __future__ import annotations

import ctypes
import functools
import math
import os
import time
from collections.abc import Iterator
from concurrent.futures import Future, ThreadPoolExecutor, wait

import numpy as np

from nirshade.cpu import abi
from nirshade.cpu.abi import Footprint
from nirshade.cpu.jit import NativeFunction
from nirshade.errors import ShaderTimeoutError

MAX_THREADS = 1024
_CHUNKS_PER_THREAD = 32  # enough to even out the load, and few enough that claiming them costs nothing
_Callback = ctypes.CFUNCTYPE(None)


def core_count() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


@functools.cache
def _pool(process: int) -> ThreadPoolExecutor:
    """By process id, because a forked child has none of its parent's threads."""
    return ThreadPoolExecutor(MAX_THREADS, "nirshade")


class _Run:
    def __init__(self, function: NativeFunction, footprint: Footprint, words: list[int], control: list[int]) -> None:
        self.function = function
        self.footprint = footprint
        self.input = (ctypes.c_uint64 * len(words))(*words)
        self.control = (ctypes.c_uint64 * len(control))(*control)
        self.error: BaseException | None = None

    def work(self, callback: object = None) -> None:
        scratch, shared, context = (size + -size % 64 for size in self.footprint)
        memory = np.zeros(scratch + shared + context + 64, np.uint8)
        start = memory.__array_interface__["data"][0]
        start += -start % 64
        self.function.call(self.input, self.control, callback, start, start + scratch, start + scratch + shared)

    def cancel(self, error: BaseException) -> None:
        self.error = self.error or error
        self.control[abi.CANCELLED] = 1

    def watch(self, deadline: float, timeout: float | None) -> Iterator[None]:
        """The kernel resumes this now and then, which lets Python run its signal handlers.

        ctypes swallows what a callback raises, and a function could be interrupted before it reaches its `try`. A
        generator is inside it already.
        """
        try:
            while time.monotonic() < deadline:
                yield
            raise _timed_out(timeout)
        except GeneratorExit:
            return
        except BaseException as error:
            self.cancel(error)
        yield


def _timed_out(timeout: float | None) -> ShaderTimeoutError:
    return ShaderTimeoutError(f"the shader was stopped at its timeout of {timeout:g} s")


def run(
    function: NativeFunction,
    footprint: Footprint,
    words: list[int],
    items: tuple[int, int, int],
    threads: int,
    timeout: float | None,
) -> None:
    total = math.prod(items)
    threads = min(threads, total)
    control = {abi.NEXT_ITEM: 0, abi.ITEMS: total, abi.CHUNK: max(total // (threads * _CHUNKS_PER_THREAD), 1)}
    control |= {abi.ITEMS_X: items[0], abi.ITEMS_Y: items[1], abi.CANCELLED: 0}
    job = _Run(function, footprint, words, [control[i] for i in range(len(control))])
    deadline = time.monotonic() + (math.inf if timeout is None else timeout)
    watcher = job.watch(deadline, timeout)
    next(watcher)
    helpers: list[Future[None]] = []
    try:
        for _ in range(threads - 1):
            helpers.append(_pool(os.getpid()).submit(job.work))
        job.work(_Callback(watcher.__next__))
        helpers = [helper for helper in helpers if not helper.cancel()]
        while helpers and job.error is None and wait(helpers, min(deadline - time.monotonic(), 0.1)).not_done:
            if time.monotonic() >= deadline:
                raise _timed_out(timeout)
    except BaseException as error:
        job.cancel(error)
    while not all(
        helper.done() for helper in helpers
    ):  # they write to the caller's arrays, so none may outlive the call
        try:
            wait(helpers)
        except BaseException as error:
            job.cancel(error)
    if job.error is not None:
        raise job.error
    for helper in helpers:
        helper.result()

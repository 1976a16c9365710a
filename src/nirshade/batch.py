"""`compile_many`: shaders to SPIR-V on many cores or machines. A job carries every file that it needs."""

from __future__ import annotations

import collections
import os
import re
from collections.abc import Iterable, Iterator, Mapping
from concurrent.futures import BrokenExecutor, Executor, Future
from itertools import islice
from typing import Any, NamedTuple, TypeAlias

from nirshade.compiling import compiling
from nirshade.cores import core_count, process_pool
from nirshade.errors import Diagnostic, Error, UsageError
from nirshade.glsl.log import Log
from nirshade.glsl.preprocessor.includes import Includes
from nirshade.inputs import read_files, source_of
from nirshade.shader import Shader
from nirshade.source import Source

Path: TypeAlias = "str | os.PathLike[str]"
Job: TypeAlias = "Path | tuple[Path, Mapping[str, Any]]"

_CHUNK = 8  # jobs to a task, which share the cost of sending it, and of sending what they all include
_AHEAD = 512  # tasks that may be waiting, which keeps a cluster busy and the memory bounded
_MOST_INCLUDES = 500
_INCLUDE = re.compile(r'#[ \t]*include\b[ \t]*(?:"([^"\n]*)"|<([^>\n]*)>|)')


class Compiled(NamedTuple):
    """One job's outcome: either `spirv` or `error` is None."""

    file: str
    spirv: bytes | None
    error: Exception | None = None
    warnings: tuple[Diagnostic, ...] = ()


class _Task(NamedTuple):
    source: Source
    optimize: bool
    debug: bool
    specialize: Mapping[Any, Any] | None


def compile_many(
    jobs: Iterable[Job], executor: Executor | None = None, *, processes: int | None = None, **options: Any
) -> list[Compiled]:
    """Compiles each file to SPIR-V. The outcomes are in the jobs' order, and one that fails does not stop the rest.

    A job is a path, or a pair of a path and options of its own, whose `defines` add to the common ones. The options are
    `load`'s, with `debug` as for `to_spirv`, and `specialize`, a mapping as for `Shader.specialize`. The `executor`'s
    workers need no access to the files. Without one there are that many `processes`, or one for each core.
    """
    return list(compile_each(jobs, executor, processes=processes, **options))


def compile_each(
    jobs: Iterable[Job], executor: Executor | None = None, *, processes: int | None = None, **options: Any
) -> Iterator[Compiled]:
    """Like `compile_many`, but gives each outcome as soon as it and all before it are there."""
    if isinstance(jobs, (str, bytes, os.PathLike)):
        raise UsageError("jobs must be a list of files, not one file")
    reader, listed = _Reader(), list(jobs)
    processes = min(processes or core_count(), len(listed))
    is_remote = executor is not None or processes > 1
    tasks = (reader.task(job, options, is_remote) for job in listed)
    if not is_remote:
        yield from (outcome for task in tasks for outcome in _run([task]))
        return
    pool, size = _Pool(executor, processes), max(min(len(listed) // (8 * processes or 1), _CHUNK), 1)
    waiting: collections.deque[tuple[list[_Task | Compiled], Future[list[Compiled]]]] = collections.deque()
    try:
        while (chunk := list(islice(tasks, size))) or waiting:
            if chunk:
                waiting.append((chunk, pool.submit(chunk)))
            while waiting and (not chunk or len(waiting) > _AHEAD or waiting[0][1].done()):
                yield from pool.outcomes(*waiting.popleft())
    finally:
        for _, future in waiting:
            future.cancel()
        pool.close()


def _run(tasks: list[_Task | Compiled]) -> list[Compiled]:
    return [task if isinstance(task, Compiled) else _compile(task) for task in tasks]


def _compile(task: _Task) -> Compiled:
    try:
        shader = Shader(task.source, task.optimize)
        module = (shader.specialize(task.specialize) if task.specialize else shader).to_spirv(task.debug)
    except Exception as error:  # even a fault in the compiler costs only this job
        return Compiled(task.source.file, None, error.with_traceback(None))
    return Compiled(task.source.file, module, None, tuple(shader.warnings))


class _Pool:
    """If a worker dies, its jobs get another try, one at a time, so that only one that kills workers is lost."""

    def __init__(self, executor: Executor | None, processes: int) -> None:
        self.processes = 0 if executor else processes
        self.executor = executor or process_pool(processes)

    def submit(self, tasks: list[_Task | Compiled]) -> Future[list[Compiled]]:
        try:
            return self.executor.submit(_run, tasks)
        except BrokenExecutor:
            if not self.processes:
                raise
            self.executor = process_pool(self.processes)
            return self.executor.submit(_run, tasks)

    def outcomes(self, tasks: list[_Task | Compiled], future: Future[list[Compiled]]) -> list[Compiled]:
        if future.exception() is None:
            return future.result()
        return [task if isinstance(task, Compiled) else self._retry(task) for task in tasks]

    def _retry(self, task: _Task) -> Compiled:
        try:
            return self.submit([task]).result()[0]
        except Exception as error:
            return Compiled(task.source.file, None, error)

    def close(self) -> None:
        if self.processes:
            self.executor.shutdown(cancel_futures=True)


class _Reader:
    """Reads each file once, however many permutations it has."""

    def __init__(self) -> None:
        self.files: dict[str, bytes] = {}
        self.included: dict[tuple[str, tuple[str, ...]], dict[str, str] | None] = {}

    def task(self, job: Job, common: Mapping[str, Any], is_remote: bool) -> _Task | Compiled:
        path, own = job if isinstance(job, (tuple, list)) and len(job) == 2 else (job, {})
        if not isinstance(path, (str, bytes, os.PathLike)) or not isinstance(own, Mapping):
            raise UsageError(f"a job is a path, or a pair of a path and a mapping of options, not {job!r}")
        file, options = os.fsdecode(path), {**common, **own}
        options["defines"] = {**(common.get("defines") or {}), **(own.get("defines") or {})}
        settings = options.pop("optimize", True), options.pop("debug", False), options.pop("specialize", None)
        try:
            if file not in self.files:
                self.files[file] = read_files(file)[1][0]
            source = source_of([self.files[file]], file=[file], **options)
            if is_remote and source.translation and source.language == "glsl":
                self._attach_includes(source, settings[1])
        except (Error, OSError) as error:
            return Compiled(file, None, error)
        return _Task(source, *settings)

    def _attach_includes(self, source: Source, is_exact: bool) -> None:
        translation = source.translation
        assert translation is not None
        key = (source.file, translation.includes.folders)
        if key not in self.included:
            self.included[key] = _scan(*translation.texts[0], Includes(key[1]))
        texts = self.included[key]
        if texts is None or (texts and is_exact):  # a module with debug information has the text of each
            with compiling:
                translation.preprocess(*translation.texts[0], Log())
            texts = translation.includes.texts
        translation.includes = Includes(key[1], texts)


def _scan(file: str, text: str, includes: Includes) -> dict[str, str] | None:
    """All that could be included, under any defines, or None if only the preprocessor can tell."""
    pending = [(file, text)]
    while pending:
        file, text = pending.pop()
        for found in _INCLUDE.finditer(text):
            known = len(includes.texts)
            try:
                path = found.lastindex and includes.find(found[found.lastindex], file if found[1] else None)
            except OSError:
                return None
            if not found.lastindex or known > _MOST_INCLUDES:  # a cycle through ".." has ever longer paths
                return None
            if path and len(includes.texts) > known:
                pending.append((path, includes.texts[path]))
    return includes.texts

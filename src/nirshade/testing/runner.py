"""Runs `.shader_test` scripts."""

from __future__ import annotations

import os
from collections.abc import Iterator, Sequence
from functools import partial
from typing import Any, NamedTuple

from nirshade.cores import core_count, process_pool
from nirshade.errors import Error
from nirshade.testing.piglit import Piglit
from nirshade.testing.script import Script, ScriptError, Unsupported
from nirshade.testing.vkrunner import VkRunner


class Outcome(NamedTuple):
    """`status` is "pass", "fail" or "skip". For the last two, `message` says where and why."""

    path: str
    status: str
    message: str = ""


def run_script(path: str | os.PathLike[str], *, via_spirv: bool = False, **options: Any) -> Outcome:
    """Runs a script as piglit or VkRunner would.

    `options`, such as `timeout` and `sanitize`, go to each draw and dispatch. With `via_spirv` each shader goes out as
    optimised SPIR-V, and is read back before it runs.
    """
    path = os.fspath(path)
    try:
        script = Script(path)
        (Piglit if script.is_piglit else VkRunner)(script, via_spirv, options).run()
    except ScriptError as error:
        place = f"{path}:{error.line}" if error.line else path
        return Outcome(path, "skip" if isinstance(error, Unsupported) else "fail", f"{place}: {error}")
    except (Error, OSError) as error:
        return Outcome(path, "fail", str(error) if path in str(error) else f"{path}: {error}")
    return Outcome(path, "pass")


def run_scripts(paths: Sequence[str], jobs: int | None = None, **options: Any) -> Iterator[Outcome]:
    """In order, on that many processes, or one for each core."""
    jobs = min(jobs or core_count(), len(paths))
    if jobs <= 1:
        yield from (run_script(path, **options) for path in paths)
        return
    pool, options = process_pool(jobs), {"threads": 1} | options
    try:
        yield from pool.map(partial(run_script, **options), paths)
    finally:
        pool.shutdown(cancel_futures=True)

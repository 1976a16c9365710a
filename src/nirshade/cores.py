"""How many cores this process may use, and processes to use them with."""

import os
import sys
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from concurrent.futures import Executor

_MOST_ON_WINDOWS = 61  # that ProcessPoolExecutor can wait for


def core_count() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def process_pool(processes: int) -> "Executor":
    """Forks on Linux, which Python 3.14 no longer does unasked: any other way runs the user's script again."""
    import multiprocessing
    from concurrent.futures import ProcessPoolExecutor

    context = multiprocessing.get_context("fork" if sys.platform == "linux" else None)
    return ProcessPoolExecutor(min(processes, _MOST_ON_WINDOWS) if sys.platform == "win32" else processes, context)

"""Runs compiled shaders on NumPy arrays: checks and binds what the caller gives, and keeps the threads."""

from nirshade.hints import Any

# Each `nirshade.Watch` that is entered. It is here so that a plain run can look without importing debug/.
WATCHES: list[Any] = []

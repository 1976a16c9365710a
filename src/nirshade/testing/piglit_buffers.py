"""piglit's commands for storage buffers and atomic counters."""

from __future__ import annotations

from typing import Any

import numpy as np

from nirshade.runtime.bound import Array
from nirshade.testing.machine import Machine, command
from nirshade.testing.script import Failure
from nirshade.testing.values import COMPARISONS, dtype_of, named_type, numbers, show


class BufferCommands(Machine):
    def __init__(self, *arguments: Any) -> None:
        super().__init__(*arguments)
        self.buffers: dict[tuple[str, int], Array] = {}  # by "ssbo" or "atomic counter", and binding

    def _buffer(self, kind: str, binding: str, offset: int, values: Array) -> Array:
        """The part that those values would take."""
        buffer = self.buffers.get((kind, int(binding)), np.zeros(0, np.uint8))
        if offset + values.nbytes > len(buffer):
            raise Failure(f"{kind} buffer {binding} has only {len(buffer)} bytes")
        return np.ndarray(values.shape, values.dtype, buffer, offset)

    @command(r"ssbo (\d+) (\d{1,9})")
    def make_buffer(self, binding: str, size: str) -> None:
        self.buffers["ssbo", int(binding)] = np.zeros(int(size), np.uint8)

    @command(r"ssbo (\d+) subdata (\w+) (\d+) (.*)")
    def set_data(self, binding: str, type: str, offset: str, text: str) -> None:
        values = numbers(text, dtype_of(named_type(type)))
        self._buffer("ssbo", binding, int(offset), values)[:] = values

    @command(r"probe ssbo (\w+) (\d+) (\d+) ([=!<>]=|[<>]) (.*)")
    def probe_buffer(self, type: str, binding: str, offset: str, test: str, text: str, kind: str = "ssbo") -> None:
        expected = numbers(text, dtype_of(named_type(type)), 1)
        actual = self._buffer(kind, binding, int(offset), expected)
        if not COMPARISONS[test](actual, expected).all():
            place = f"{kind} buffer {binding} at offset {offset}"
            raise Failure(f"{place}: expected {test} {show(expected)}, but got {show(actual)}")

    @command(r"atomic counter(?:s| buffer (\d+)) (\d{1,8})")
    def make_counters(self, binding: str, count: str) -> None:
        self.buffers["atomic counter", int(binding or 0)] = np.zeros(4 * int(count), np.uint8)

    @command(r"atomic counter (\d+) (\d+) (\d+)")
    def set_counter(self, binding: str, index: str, text: str) -> None:
        values = numbers(text, np.uint32)
        self._buffer("atomic counter", binding, 4 * int(index), values)[:] = values

    @command(r"probe atomic counter (\d+) ([=!<>]=|[<>]) (.*)")
    def probe_counter(self, index: str, test: str, text: str) -> None:
        self.probe_buffer("uint", "0", str(4 * int(index)), test, text, "atomic counter")

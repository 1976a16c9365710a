"""The instruction sets that code can be generated for."""

from __future__ import annotations

import functools
from typing import Final, NamedTuple

import llvmlite.binding as llvm

from nirshade.errors import UsageError


class Target(NamedTuple):
    triple: str
    cpu: str
    features: str
    vector_bits: int
    has_mask_registers: bool
    converts_halves: bool

    @property
    def lanes(self) -> int:
        """Two registers to a value, which hides most of the latency of a chain of dependent operations."""
        return self.vector_bits // 16


# From widest to narrowest: the feature that the host needs, LLVM's name for that level, and its vector width.
_X86_LEVELS: Final = {
    "avx512": ("avx512vl", "x86-64-v4", 512),
    "avx2": ("avx2", "x86-64-v3", 256),
    "sse": ("sse2", "x86-64", 128),
}
ISAS: Final = ("host", *_X86_LEVELS)


@functools.cache
def _host_features() -> dict[str, bool]:
    return dict(llvm.get_host_cpu_features())


def can_run(isa: str) -> bool:
    return isa == "host" or _host_features().get(_X86_LEVELS[isa][0], False)


@functools.cache
def find_target(isa: str) -> Target:
    """Any of them can be compiled for anywhere; see `can_run`."""
    if isa not in ISAS:
        raise UsageError(f"isa must be one of {', '.join(ISAS)}, not {isa!r}")
    triple, host = llvm.get_process_triple(), _host_features()
    if isa != "host":
        _, cpu, bits = _X86_LEVELS[isa]
        return Target(f"x86_64-{triple.partition('-')[2]}", cpu, "", bits, bits == 512, bits > 128)
    bits = next((bits for feature, _, bits in _X86_LEVELS.values() if host.get(feature)), 128)
    features = ",".join(f"{'+' if present else '-'}{name}" for name, present in sorted(host.items()))
    converts_halves = host.get("f16c", triple.startswith(("aarch64", "arm64")))
    return Target(triple, llvm.get_host_cpu_name(), features, bits, bits == 512, converts_halves)

"""A compute shader that is ready to run, with a kernel for each variant that it has been asked for."""

from __future__ import annotations

import math
import operator
from collections.abc import Callable, Mapping, Sequence
from typing import Any

from nirshade.compiling import compiles, compiling
from nirshade.cpu import cache, compiler, jit
from nirshade.cpu.abi import Footprint, Variant
from nirshade.cpu.launch import Launch
from nirshade.cpu.target import can_run, find_target
from nirshade.errors import UsageError
from nirshade.nir import modes
from nirshade.nir.ir import Shader
from nirshade.passes.select_entry_point import select_entry_point
from nirshade.runtime.interface import Interface
from nirshade.runtime.rebinding import Inputs, Rebinder
from nirshade.runtime.threads import Budget, Kernel

SUBGROUP_SIZES = (4, 8, 16, 32, 64)
_PLANS = 64


def select_compute(shader: Shader) -> Shader:
    compute = [entry for entry in shader.entry_points if entry.stage is modes.COMPUTE]
    if len(compute) != 1:
        listed = ", ".join(f"{entry.name} ({entry.stage.name})" for entry in shader.entry_points) or "no main"
        advice = "choose one with entry_point" if compute else "only compute shaders can be dispatched"
        raise UsageError(f"the shader has {listed}; {advice}")
    select_entry_point(shader, compute[0])
    return shader


class Program:
    @compiles
    def __init__(self, read: Callable[[], Shader], identity: str, optimize: bool) -> None:
        """`read` gives a fresh copy of the shader, and `identity` is the same only for the same shader."""
        self._read = read
        self._identity = identity
        self._optimize = optimize
        self._kernels: dict[Variant, Kernel] = {}
        shader = self._prepare(optimize)
        self._spare = [shader]
        self.launch = Launch(shader)
        self.interface = Interface(shader if optimize else self._prepare(True), shader)
        self.bind = Rebinder(self.interface).bind

    def _prepare(self, optimize: bool) -> Shader:
        shader = select_compute(self._read())
        compiler.prepare(shader, optimize)
        return shader

    def llvm(self, variant: Variant) -> tuple[list[str], Footprint]:
        with compiling:
            shader = self._spare.pop() if self._spare else self._prepare(self._optimize)
            return compiler.generate(shader, self.launch, variant, find_target(variant.isa))

    def _kernel(self, variant: Variant) -> Kernel:
        """One that is ready does not wait for whatever another thread is compiling."""
        return self._kernels.get(variant) or self._new_kernel(variant)

    @compiles
    def _new_kernel(self, variant: Variant) -> Kernel:
        if variant not in self._kernels:
            target = find_target(variant.isa)
            entry = cache.Entry(repr((self._identity, variant, target)))
            compiled = entry.read()
            if compiled is None:
                modules, footprint = self.llvm(variant)
                compiled = jit.compile_kernel(modules, target), footprint
                entry.write(*compiled)
            self._kernels[variant] = Kernel(jit.NativeFunction(compiled[0]), compiled[1])
        return self._kernels[variant]

    def variant(self, groups: tuple[int, ...], inputs: Inputs, subgroup_size: int, isa: str) -> Variant:
        lanes, by_rows = self.launch.choose(max(groups[0], 1), find_target(isa).lanes, subgroup_size)
        return Variant(inputs.slots, lanes, by_rows, isa, self._optimize)

    def dispatch(
        self,
        groups: int | Sequence[int],
        resources: Mapping[Any, Any],
        timeout: float | None,
        threads: int | None,
        subgroup_size: int,
        isa: str,
    ) -> None:
        if not isinstance(groups, (int, tuple)):
            groups = self.group_counts(groups)
        self.run(groups, self.bind(resources), Budget(threads, timeout), subgroup_size, isa)

    def run(self, groups: int | tuple[int, ...], inputs: Inputs, budget: Budget, subgroup_size: int, isa: str) -> None:
        try:
            plan = inputs.plans[groups, subgroup_size, isa]
        except (KeyError, TypeError):
            plan = self._plan(groups, inputs, subgroup_size, isa)
            if len(inputs.plans) < _PLANS:
                inputs.plans[groups, subgroup_size, isa] = plan
        kernel, counts, items = plan
        if kernel:
            kernel.run(counts + inputs.words, items, budget)

    def _plan(self, groups: Any, inputs: Inputs, subgroup_size: int, isa: str) -> tuple[Kernel | None, list[int], Any]:
        counts = self.group_counts(groups)
        if subgroup_size not in SUBGROUP_SIZES:
            raise UsageError(f"subgroup_size must be one of {SUBGROUP_SIZES}, not {subgroup_size!r}")
        variant = self.variant(counts, inputs, subgroup_size, isa)
        if not can_run(isa):
            raise UsageError(f"this CPU cannot run {isa} code")
        kernel = self._kernel(variant) if all(counts) else None
        return kernel, list(counts), self.launch.items(counts, variant.lanes, variant.by_rows)

    def group_counts(self, groups: Any) -> tuple[int, ...]:
        try:
            counts = [operator.index(count) for count in (groups if hasattr(groups, "__len__") else [groups])]
        except TypeError:
            counts = []
        if not 1 <= len(counts) <= 3 or min(counts) < 0:
            raise UsageError(f"groups must be one to three counts of workgroups, not {groups!r}")
        counts += [1] * (3 - len(counts))
        extents = [count * size for count, size in zip(counts, self.launch.size, strict=True)]
        if max(extents) > (1 << 32) - 64 or math.prod(extents) >= 1 << 62:
            raise UsageError(f"{groups!r} workgroups have more invocations than 32-bit ids can count")
        return tuple(counts)

"""A vertex or fragment shader that is ready to be built into kernels."""

from __future__ import annotations

from collections.abc import Callable, Hashable, Mapping
from typing import Any, TypeVar

from nirshade.compiling import compiles
from nirshade.cpu import compiler
from nirshade.cpu.launch import sees_subgroups
from nirshade.graphics import varyings
from nirshade.graphics.fragment import writes_memory
from nirshade.nir import modes
from nirshade.nir.ir import Shader
from nirshade.nir.walk import instructions
from nirshade.runtime.interface import Interface, unknown_resource
from nirshade.runtime.program import Program

State = TypeVar("State", bound=Hashable)


class Stage:
    @compiles
    def __init__(self, read: Callable[[], Shader], identity: str, optimize: bool) -> None:
        """As for a Program. The shader has one entry point."""
        self._read = read
        self._identity = identity
        self._optimize = optimize
        self._programs: dict[Hashable, Program] = {}
        shader = self._prepare()
        self._spare = [shader]
        self.interface = Interface(shader, shader)
        self.declared = [variable for variable in shader.variables if variable.mode is modes.SHADER_IN]
        self.inputs = varyings.used_leaves(shader, modes.SHADER_IN)
        self.outputs = varyings.used_leaves(shader, modes.SHADER_OUT)
        self.modes = {name for name, _ in shader.entry_points[0].modes}
        self.writes_memory = any(map(writes_memory, instructions(shader.functions[0].body)))
        self.sees_subgroups = sees_subgroups(shader)

    def _prepare(self) -> Shader:
        shader = self._read()
        compiler.prepare(shader, self._optimize)
        return shader

    def program(self, build: Callable[[Shader, State], Shader], state: State) -> Program:
        def read() -> Shader:
            return build(self._spare.pop() if self._spare else self._prepare(), state)

        if state not in self._programs:
            self._programs.setdefault(state, Program(read, self._identity + repr(state), self._optimize))
        return self._programs[state]


def share_out(given: Mapping[Any, Any], optional: Mapping[str, Any], stages: list[Stage]) -> list[dict[Any, Any]]:
    """Each stage's resources. Stages may declare different members of one block, as is usual for push constants."""
    interfaces = [stage.interface for stage in stages]
    shares: list[dict[Any, Any]] = [{} for _ in stages]
    optional = {**optional, **{r.name: value for one in interfaces for r, value in one.defaults.items()}}
    for key, value in {**optional, **given}.items():
        if key not in optional and not isinstance(key, tuple) and not any(one.has(key) for one in interfaces):
            raise unknown_resource(key, interfaces)
        for share, interface in zip(shares, interfaces, strict=True):
            if interface.has(key):
                share[key] = value
                if isinstance(value, Mapping):
                    others = {m for one in interfaces for m in one.members(key)} - {*interface.members(key)}
                    share[key] = {member: part for member, part in value.items() if member not in others}
    return shares

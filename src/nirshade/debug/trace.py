"""Records what one invocation does, line by line."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import Any, NamedTuple

from nirshade.debug.events import Events
from nirshade.debug.findings import Place
from nirshade.debug.flatten import is_declaration, is_hidden
from nirshade.debug.paths import Path
from nirshade.debug.probe import Probe, Run
from nirshade.debug.words import is_small, show
from nirshade.errors import printable
from nirshade.nir import intrinsics
from nirshade.nir.expr import Expr
from nirshade.nir.flow import when
from nirshade.nir.ir import Construct, Instr, Jump, Value, Variable, deref_root

_CODE_WIDTH = 72  # columns, past which a line pushes its own values out, but not those of the others


@dataclass
class Step:
    """One visit to a line. `values` has what it assigned, by name, and what it returned under "return"."""

    place: Place
    values: dict[str, Any] = field(default_factory=dict)

    @property
    def line(self) -> int | None:
        return self.place.line


@dataclass
class Trace:
    """What an invocation did. As a string it is the source of those lines, in order, with their values."""

    who: str
    steps: list[Step]
    is_cut_short: bool = False  # because the log was full

    def history(self, name: str) -> list[Any]:
        """Each value that was assigned to it."""
        return [step.values[name] for step in self.steps if name in step.values]

    def __str__(self) -> str:
        codes = [(step.place.source or step.place.function).expandtabs(4) for step in self.steps]
        width = max([len(code) for code in codes if len(code) <= _CODE_WIDTH], default=0)
        lines, scope = [f"trace of {self.who}" + ", which did not run" * (not self.steps)], None
        for step, code in zip(self.steps, codes, strict=True):
            place = step.place
            if scope != (place.file, place.caller):
                scope = (place.file, place.caller)
                lines.append(f"{place.file}: {' > '.join(frame.function for frame in reversed(place.stack))}")
            values = ", ".join(f"{name} = {show(value)}" for name, value in step.values.items())
            lines.append(f"{place.line or '':5} | " + (f"{code:{width}}  // {values}" if values else code))
        return printable("\n".join(lines + ["... and more, which did not fit in the log"] * self.is_cut_short))


class _Site(NamedTuple):
    place: Place
    name: Path | str | None
    has_value: bool


class Tracer:
    def __init__(self, p: Probe) -> None:
        self.p = p
        self.events = Events[_Site](p)
        with p.at_start():
            self.is_traced = p.number.eq(p.setting(lambda run: run.traced))
        last: object = None  # the line of the last event, if control can only have come from there
        for instr in p.sweep():
            line = (p.place.file, p.place.line, p.place.caller)
            if self.assignment(instr):
                last = line
            elif p.place.line and line != last and not is_declaration(instr):
                last = line
                self.record(None, [])
            if isinstance(instr, (Construct, Jump)):
                last = None

    def assignment(self, instr: Instr) -> bool:
        p = self.p
        if instr in p.results:
            self.record("return", [], p.expr(instr.srcs[0]))
        elif instr.op is intrinsics.IMAGE_STORE:
            path = Path(instr.srcs[0])
            path.steps.append(None)
            self.record(path, [*Path(instr.srcs[0]).indices(instr.srcs[0]), instr.srcs[1]], p.expr(instr.srcs[3]))
        elif instr.op is intrinsics.STORE_DEREF and not is_declaration(instr):
            variable, path = deref_root(instr.srcs[0]), Path(instr.srcs[0])
            is_temporary = isinstance(variable, Variable) and not variable.name and not variable.mode.is_interface
            if is_hidden(variable) or is_temporary or not (p.place.function or p.place.caller or p.place.line):
                return False
            self.record(path, path.indices(instr.srcs[0]), p.expr(instr.srcs[1]))
        else:
            return False
        return True

    def record(self, name: Path | str | None, indices: list[Value], value: Expr | None = None) -> None:
        values = [value] if value and is_small(value.type) else []
        site = _Site(self.p.place, name, bool(values))
        with when(self.is_traced):
            self.events.record(site, [*map(self.p.expr, indices), *values])

    def read(self, run: Run) -> Trace:
        steps: list[Step] = []
        for site, values in self.events.read(run):
            value = values.pop() if site.has_value else ...
            name = site.name.text(map(show, values)) if isinstance(site.name, Path) else site.name
            if not steps or not _is_same_line(steps[-1].place, site.place) or name in steps[-1].values:
                steps.append(Step(site.place))
            if name:
                steps[-1].values[name] = value
        return Trace(run.grid.name(run.traced), steps, self.events.is_full(run))


def _is_same_line(a: Place, b: Place) -> bool:
    return bool(b.line) and (a.file, a.line, a.caller) == (b.file, b.line, b.caller)

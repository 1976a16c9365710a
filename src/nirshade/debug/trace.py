"""Records what one invocation does, line by line."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np

from nirshade.debug.events import Events
from nirshade.debug.findings import Place
from nirshade.debug.flatten import is_declaration, is_hidden
from nirshade.debug.paths import Path
from nirshade.debug.probe import Probe, Run, element
from nirshade.debug.words import is_small, show
from nirshade.errors import printable
from nirshade.nir import intrinsics, modes
from nirshade.nir.expr import Expr
from nirshade.nir.flow import Local, when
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
        self.events = Events[_Site](p, has_one_writer=True)
        self.is_traced = self.choose()
        owed: Place | None = None  # a line that has begun, and has assigned nothing so far
        last: Place | None = None  # of the last event, if control can only have come from there
        for instr in p.sweep():
            if p.place.line and not is_declaration(instr) and not _is_same_line(owed or last, p.place):
                if owed:
                    self.record(owed, None, [])
                owed = p.place
            if self.assignment(instr):
                owed, last = None, p.place
            if isinstance(instr, (Construct, Jump)) or instr.op.name in ("terminate", "demote"):
                if owed:
                    self.record(owed, None, [])
                owed = last = None

    def choose(self) -> Expr:
        """A vertex may be shaded several times at once, and only the first is followed."""
        p = self.p
        with p.at_start():
            chosen = Local(p.function, p.number.eq(p.setting(lambda run: run.traced)))
            if p.stage is modes.VERTEX:
                tickets = p.buffer("Tickets", lambda run: np.zeros(1, np.uint32))
                with when(chosen.get()):
                    chosen.set(p.atomic("iadd", element(tickets, p.constant(0)), p.constant(1)).eq(0))
            return chosen.get()

    def assignment(self, instr: Instr) -> bool:
        p, target = self.p, instr.srcs[0] if instr.srcs else instr
        if instr in p.results:
            self.record(p.place, "return", [], p.expr(target))
        elif instr.op is intrinsics.IMAGE_STORE:
            indices, path = Path(target).indices(target), Path(target)
            path.steps.append(None)
            self.record(p.place, path, [*indices, instr.srcs[1]], p.expr(instr.srcs[3]))
        elif instr.op is intrinsics.STORE_DEREF and not is_declaration(instr):
            variable, path = deref_root(target), Path(target)
            is_temporary = isinstance(variable, Variable) and not variable.name and not variable.mode.is_interface
            if is_hidden(variable) or is_temporary or not (p.place.function or p.place.caller or p.place.line):
                return False
            self.record(p.place, path, path.indices(target), p.expr(instr.srcs[1]))
        else:
            return False
        return True

    def record(self, place: Place, name: Path | str | None, indices: list[Value], value: Expr | None = None) -> None:
        values = [value] if value and is_small(value.type) else []
        with when(self.is_traced):
            self.events.record(_Site(place, name, bool(values)), [*map(self.p.expr, indices), *values])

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


def _is_same_line(a: Place | None, b: Place) -> bool:
    return a is not None and bool(b.line) and (a.file, a.line, a.caller) == (b.file, b.line, b.caller)

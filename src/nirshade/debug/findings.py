"""What the sanitizers report."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Any

from nirshade.errors import Diagnostic

KINDS = ("out-of-bounds", "division-by-zero", "divergent-barrier", "race", "uninitialized", "nan")


@dataclass(frozen=True)
class Place:
    """A point in a run of a shader. Without debug lines, SPIR-V gives no `line`, `column` or `source`."""

    file: str
    line: int | None
    column: int | None
    function: str
    caller: Place | None = field(repr=False)
    source: str = field(repr=False, compare=False)

    @property
    def stack(self) -> list[Place]:
        """This place, then the call that led to it, and so on outwards."""
        return [self, *(self.caller.stack if self.caller else [])]

    def diagnostic(self, message: str, severity: str = "note") -> Diagnostic:
        column = self.column or (self.line and len(self.source) - len(self.source.lstrip()) + 1)
        return Diagnostic(message, self.file, self.line, column, severity=severity, source_line=self.source)


@dataclass
class Finding:
    """One fault, with the values of one of the `count` times that it happened.

    `locations` starts where the fault is, and `notes` says what each later one is. `details` depend on the kind:
    `index` and `size`, `operands`, or the `other` invocation of a race.
    """

    kind: str
    message: str
    locations: list[Place]
    notes: list[str] = field(default_factory=list)
    details: dict[str, Any] = field(default_factory=dict)
    subject: str = ""  # the variable or the operation
    invocation: tuple[int, ...] = ()
    count: int = 1
    who: str = ""  # the invocation, in words

    def diagnostic(self) -> Diagnostic:
        first, repeats = self.locations[0], f", {self.count} times in all" * (self.count > 1)
        where = f"in {first.function}, " * bool(first.function)
        top = first.diagnostic(f"{self.kind}: {self.message} ({where}{self.who}{repeats})", "error")
        for place, note in zip(self.locations, ["", *self.notes], strict=True):
            top.notes += [place.diagnostic(note)] * bool(note)
            for callee, call in zip(place.stack, place.stack[1:], strict=False):
                top.notes.append(call.diagnostic(f"{callee.function or 'it'} is called from {call.function or 'here'}"))
        return top

    def __str__(self) -> str:
        return self.diagnostic().render()


def merged(findings: Iterable[Finding]) -> list[Finding]:
    """One for each kind, subject and line, or pair of lines for a race. Likely causes come before their effects."""
    known: dict[object, Finding] = {}
    for finding in findings:
        places = finding.locations if finding.kind == "race" else finding.locations[:1]
        lines = frozenset((place.file, place.line, place.function) for place in places)
        first = known.setdefault((finding.kind, finding.subject, lines), finding)
        first.count += finding.count * (first is not finding)
    return sorted(known.values(), key=lambda finding: KINDS.index(finding.kind))

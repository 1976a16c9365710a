"""Counts how often each line and each branch of a shader's sources runs."""

from __future__ import annotations

import functools
import os
import zlib
from collections import Counter
from collections.abc import Iterator
from typing import TypeAlias

import numpy as np

from nirshade.debug.flatten import is_declaration
from nirshade.debug.probe import Probe, Run, element
from nirshade.files import read_text
from nirshade.glsl.tokens import Token
from nirshade.nir import types
from nirshade.nir.ir import Constant, Construct, Instr, Jump, Shader
from nirshade.nir.walk import instructions

# A line is (file, line). A branch is (file, line, column, arm), where the column is that of its if, loop or switch.
Point: TypeAlias = "tuple[str, int] | tuple[str, int, int, int]"


class Coverage:
    """`counts` has every line and branch that could run, by the real path of its file, with the times that it did.

    A source that came from no file has a name in angle brackets.
    """

    def __init__(self) -> None:
        self.counts: Counter[Point] = Counter()

    @property
    def files(self) -> list[str]:
        return sorted({point[0] for point in self.counts})

    def lines(self, file: str | os.PathLike[str]) -> dict[int, int]:
        return {point[1]: count for point, count in self._of(file) if len(point) == 2}

    def branches(self, file: str | os.PathLike[str]) -> dict[tuple[int, ...], int]:
        """By line, column and arm. An if has then and else, and a loop's test has leaving and going on."""
        return {point[1:]: count for point, count in self._of(file) if len(point) > 2}

    def _of(self, file: str | os.PathLike[str]) -> list[tuple[Point, int]]:
        name = _real(os.fspath(file))
        return sorted(item for item in self.counts.items() if item[0][0] == name)

    def to_lcov(self) -> str:
        """A tracefile, for genhtml and for coverage services. It has only the sources that are files."""
        rows = []
        for file in [file for file in self.files if os.path.isabs(file) and file.isprintable()]:
            lines, branches = self.lines(file), self.branches(file)
            reached = {key[:2] for key, count in branches.items() if count}
            rows += ["TN:", f"SF:{file}"]
            for (line, column, arm), count in branches.items():
                rows.append(f"BRDA:{line},{column},{arm},{count if (line, column) in reached else '-'}")
            rows += [f"BRF:{len(branches)}", f"BRH:{sum(map(bool, branches.values()))}"]
            rows += [f"DA:{line},{count}" for line, count in lines.items()]
            rows += [f"LF:{len(lines)}", f"LH:{sum(map(bool, lines.values()))}", "end_of_record"]
        return "".join(f"{row}\n" for row in rows)

    def __str__(self) -> str:
        """A table. Under "Missed", a star marks a line that ran, but not all of its branches."""
        rows = [("File", "Lines", "Branches", "Missed")]
        totals: tuple[list[int], list[int]] = ([], [])
        for file in self.files:
            lines, branches = self.lines(file), self.branches(file)
            partial = {key[0] for key, count in branches.items() if not count and lines.get(key[0])}
            shown = os.path.relpath(file) if file.startswith(os.getcwd() + os.sep) else file
            rows.append((shown, _share([*lines.values()]), _share([*branches.values()]), _missed(lines, partial)))
            totals[0].extend(lines.values())
            totals[1].extend(branches.values())
        rows.append(("Total", _share(totals[0]), _share(totals[1]), ""))
        a, b, c = (max(len(row[i]) for row in rows) for i in range(3))
        return "\n".join(f"{row[0]:{a}}  {row[1]:>{b}}  {row[2]:>{c}}  {row[3]}".rstrip() for row in rows)


def _real(file: str) -> str:
    return file if file.startswith("<") else os.path.realpath(file)


def _share(counts: list[int]) -> str:
    hit = sum(map(bool, counts))
    return f"{hit}/{len(counts)} {100 * hit // len(counts):3}%" if counts else "-"


def _missed(lines: dict[int, int], partial: set[int]) -> str:
    spans: list[str] = []
    first = 0  # of the lines that did not run, just before this one
    for line, count in lines.items():
        if not count and first:
            spans[-1] = f"{first}-{line}"
        elif not count or line in partial:
            spans.append(f"{line}*" if count else str(line))
        first = 0 if count else first or line
    return ", ".join(spans)


def _line(instr: Instr) -> tuple[str, int] | None:
    return (instr.loc.file, instr.loc.line) if instr.loc and instr.loc.line and not is_declaration(instr) else None


def _arms(instr: Instr) -> Iterator[tuple[str, int, int, int]]:
    if isinstance(instr, Construct) and instr.loc and _line(instr) and instr.srcs and len(instr.regions) > 1:
        for arm in () if isinstance(instr.srcs[0], Constant) else range(len(instr.regions)):
            yield instr.loc.file, instr.loc.line, instr.loc.column, arm


def survey(shader: Shader) -> list[Point]:
    """All that could run, in functions that nothing calls too."""
    instrs = [instr for function in shader.functions for instr in instructions(function.body)]
    texts = functools.cache(_text)
    own = [instr for instr in instrs if not isinstance(instr.loc, Token) or _is_users(instr.loc, texts(instr.loc.file))]
    return [point for instr in own for point in [_line(instr), *_arms(instr)] if point]


def _text(file: str) -> list[str] | None:
    return read_text(file).split("\n") if os.path.isfile(file) else None


def _is_users(token: Token, lines: list[str] | None) -> bool:
    """As opposed to what nirshade has put around a file's text, or has written itself."""
    if lines is None:
        return token.file.startswith("<glsl") or not token.file.startswith("<")
    return token.source.text.split()[:1] == "".join(lines[token.line - 1 : token.line]).split()[:1]


class Counters:
    """One for each stretch of code with no branch in it, and one for each arm."""

    def __init__(self, p: Probe, points: list[Point]) -> None:
        self.p = p
        self.points = points
        self.size = 0
        self.buffer = p.buffer("Counts", lambda run: np.zeros(self.size, np.uint64), types.UINT64)
        self.counters: dict[tuple[Point, object], list[int]] = {}  # by the call stack too
        texts = {file: text.encode(errors="replace") for file, text in p.shader.sources.items()}
        self.names = {
            file: f"{file[:-1]} {zlib.crc32(texts.get(file, b'')):08x}>" if file.startswith("<") else _real(file)
            for file in {point[0] for point in points}
        }
        current = -1
        for instr in p.sweep():
            if line := _line(instr):
                current = self.count() if current < 0 else current
                self.counters.setdefault((line, p.place.caller), []).append(current)
            for arm in _arms(instr):
                assert isinstance(instr, Construct)
                with p.at_start(instr.regions[arm[3]]):
                    self.counters[arm, instr] = [self.count()]
            if isinstance(instr, (Construct, Jump)) or instr.op.name == "demote":
                current = -1

    def count(self) -> int:
        self.p.atomic("iadd", element(self.buffer, self.p.constant(self.size)), self.p.constant(1, types.UINT64))
        self.size += 1
        return self.size - 1

    def read(self, run: Run) -> Counter[Point]:
        """A line has run as often as the part of it that ran most."""
        counts, times = Counter(dict.fromkeys(self.points, 0)), run.arrays[self.buffer.name].tolist()
        for (point, _), counters in self.counters.items():
            if point in counts:
                counts[point] += max(times[counter] for counter in counters)
        return Counter({(self.names[point[0]], *point[1:]): count for point, count in counts.items()})  # type: ignore[misc]

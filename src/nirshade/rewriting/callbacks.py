"""Finding instructions, and making a pass of a function that handles one."""

from __future__ import annotations

import enum
import functools
from collections.abc import Callable, Iterable
from difflib import get_close_matches
from typing import Final, TypeAlias

from nirshade.errors import InvalidIRError, UsageError
from nirshade.nir.builder import Builder
from nirshade.nir.expr import Expr
from nirshade.nir.ir import Instr, Shader, Value
from nirshade.nir.op import OPS
from nirshade.nir.types import VOID
from nirshade.nir.walk import flattened, instructions, rewrite


class Removal(enum.Enum):
    REMOVE = "REMOVE"


REMOVE: Final = Removal.REMOVE
Result: TypeAlias = "Expr | Value | Removal | None"
Callback: TypeAlias = Callable[[Builder, Instr], Result]


def check_name(name: str, known: Iterable[str], what: str) -> None:
    known = list(known)
    if name not in known:
        close = get_close_matches(name, known, 1) if isinstance(name, str) else []
        raise UsageError(f"there is no {what} {name!r}" + (f"; did you mean {close[0]!r}?" if close else ""))


def _selector(operations: tuple[str, ...]) -> Callable[[Instr], bool]:
    for name in operations:
        check_name(name, [*OPS, *{op.kind for op in OPS.values()}, "foreign"], "operation")
    # "tex" is both a kind and its plainest operation, and stands for the kind.
    return lambda instr: not operations or instr.op.name in operations or instr.op.kind in operations


def walk(module: Shader, *operations: str) -> list[Instr]:
    """The instructions of every function, in the order of the text: all, or those with these operations or kinds."""
    if not isinstance(module, Shader):
        raise UsageError(f"walk needs a module, as from shader.module(), not {module!r}")
    is_wanted = _selector(operations)
    return [instr for function in module.functions for instr in instructions(function.body) if is_wanted(instr)]


def each(*operations: str) -> Callable[[Callback], Callable[[Shader], None]]:
    """Makes a pass that calls `callback(b, instr)` for each such instruction, with a builder placed just before it.

    The callback returns None to keep the instruction, a value to take its place, or REMOVE. It can `b.insert(instr)`
    to build after it. What it builds is not offered to it again, and nor is control flow.
    """
    is_wanted = _selector(operations)

    def decorate(callback: Callback) -> Callable[[Shader], None]:
        @functools.wraps(callback)
        def run(module: Shader) -> None:
            failures: list[InvalidIRError] = []

            def lower(b: Builder, instr: Instr) -> Value | None:
                return _offer(callback, b, instr, failures) if not failures and is_wanted(instr) else None

            rewrite(module, lower)
            if failures:  # only now is the function whole again, and so fit to be shown
                raise failures[0]

        return run

    return decorate


def _offer(callback: Callback, b: Builder, instr: Instr, failures: list[InvalidIRError]) -> Value | None:
    region, mark = b.region, len(b.region.instrs)
    try:
        result = _replacement(instr, callback(b, instr))
        if b.region is not region:
            raise InvalidIRError("a construct that was begun here was not ended")
    except InvalidIRError as error:
        failures.append(InvalidIRError(str(error), instr))
        while b.region is not region:
            b.leave()
        del region.instrs[mark:]
        return None
    return instr if result is None and instr in flattened(region.instrs[mark:]) else result


def _replacement(instr: Instr, result: object) -> Value | None:
    """As `rewrite` takes it, where the instruction itself means that it goes."""
    value = result.value if isinstance(result, Expr) else result
    if value is None or value is instr:
        return None
    if value is REMOVE:
        return instr
    if not isinstance(value, Value):
        raise InvalidIRError(f"a callback must return a value, None or REMOVE, not {value!r}")
    if value.type is instr.type or instr.type is VOID:
        return value
    raise InvalidIRError(f"{value.type} cannot take the place of {instr.op}, which makes {instr.type}")

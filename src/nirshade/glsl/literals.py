"""Reads numbers and strings, and knows how tightly each binary operator binds, for the preprocessor and the parser."""

from __future__ import annotations

from nirshade.hints import Final

PRECEDENCE: Final = {
    operator: level
    for level, operators in enumerate("|| ;^^ ;&& ;| ;^ ;& ;== != ;< > <= >= ;<< >> ;+ - ;* / %".split(";"), 1)
    for operator in operators.split()
}
_ESCAPES: Final = {"n": "\n", "t": "\t", "r": "\r", "a": "\a", "b": "\b", "f": "\f", "v": "\v"}


def integer_value(digits: str) -> int | None:
    """Of a decimal, octal or hexadecimal literal without its suffix."""
    base = 16 if digits[:2] in ("0x", "0X") else 8 if digits.startswith("0") else 10
    try:
        return int(digits, base) if digits.isalnum() and digits[:2] not in ("0o", "0O") else None
    except ValueError:
        return None


def string_value(literal: str) -> str:
    pieces = [piece.split("\\") for piece in literal[1:-1].split("\\\\")]
    return "\\".join([head + "".join([_ESCAPES.get(s[:1], s[:1]) + s[1:] for s in rest]) for head, *rest in pieces])

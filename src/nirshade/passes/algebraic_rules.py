"""The rewrite rules of opt_algebraic, as pairs of a pattern and its replacement.

A tuple is an operation and its sources, a letter is any value, and a number is a constant with that number in every
component. `#b` must be a constant, and `#b(test)` one that passes a test of opt_algebraic. Sources that commute are
tried both ways round.

No rule may change a result. The one exception is the sign of a zero, and such a rule starts with `~`, which keeps it
away from exact instructions. So `a * 0.0` is not here, since `a` may be NaN. Nor may a rule make the code longer.
"""

from __future__ import annotations

from typing import Final, TypeAlias

Pattern: TypeAlias = "str | int | float | tuple[Pattern, ...]"

a: Final = "a"
b: Final = "b"
c: Final = "c"

_INVERSES: Final = [
    ("ilt", "ige"), ("ult", "uge"), ("ieq", "ine"), ("beq", "bne"),
    ("flt", "fgeu"), ("fge", "fltu"), ("feq", "fneu"), ("fneo", "fequ"),
]  # fmt: skip

RULES: Final[list[tuple[Pattern, Pattern]]] = [
    # Floats
    (("~fadd", a, 0.0), a),
    (("~fsub", a, 0.0), a),
    (("~fsub", 0.0, a), ("fneg", a)),
    (("fadd", a, ("fneg", b)), ("fsub", a, b)),
    (("fsub", a, ("fneg", b)), ("fadd", a, b)),
    (("fmul", a, 1.0), a),
    (("fmul", a, -1.0), ("fneg", a)),
    (("fmul", ("fneg", a), ("fneg", b)), ("fmul", a, b)),
    (("fscale", a, 1.0), a),
    (("fdiv", a, "#b(has_exact_reciprocal)"), ("fmul", a, ("fdiv", 1.0, b))),
    (("fneg", ("fneg", a)), a),
    (("~fneg", ("fsub", a, b)), ("fsub", b, a)),
    (("fabs", ("fneg", a)), ("fabs", a)),
    (("fabs", ("fabs", a)), ("fabs", a)),
    # Integers
    (("iadd", a, 0), a),
    (("iadd", ("iadd", a, "#b"), "#c"), ("iadd", a, ("iadd", b, c))),
    (("iadd", a, ("ineg", b)), ("isub", a, b)),
    (("iadd", ("isub", a, b), b), a),
    (("isub", a, 0), a),
    (("isub", 0, a), ("ineg", a)),
    (("isub", a, a), 0),
    (("isub", ("iadd", a, b), b), a),
    (("isub", a, ("ineg", b)), ("iadd", a, b)),
    (("ineg", ("ineg", a)), a),
    (("imul", a, 0), 0),
    (("imul", a, 1), a),
    (("imul", a, -1), ("ineg", a)),
    (("imul", ("imul", a, "#b"), "#c"), ("imul", a, ("imul", b, c))),
    (("idiv", a, 1), a),
    (("udiv", a, "#b(is_power_of_two)"), ("ushr", a, ("find_lsb", b))),
    (("umod", a, "#b(is_power_of_two)"), ("iand", a, ("isub", b, 1))),
    (("iabs", ("ineg", a)), ("iabs", a)),
    *[((op, a, a), a) for op in ("imin", "imax", "umin", "umax", "fmin", "fmax")],
    (("umax", a, 0), a),
    (("umin", a, 0), 0),
    # Bits
    (("iand", a, a), a),
    (("iand", a, 0), 0),
    (("iand", a, -1), a),
    (("iand", ("iand", a, "#b"), "#c"), ("iand", a, ("iand", b, c))),
    (("ior", a, a), a),
    (("ior", a, 0), a),
    (("ior", a, -1), -1),
    (("ixor", a, a), 0),
    (("ixor", a, 0), a),
    (("ixor", ("ixor", a, b), b), a),
    (("inot", ("inot", a)), a),
    *[((op, a, 0), a) for op in ("ishl", "ishr", "ushr")],
    *[((op, 0, a), 0) for op in ("ishl", "ishr", "ushr")],
    # Comparisons
    *[((op, a, a), 0) for op in ("ilt", "ult", "ine", "flt", "bne")],
    *[((op, a, a), 1) for op in ("ige", "uge", "ieq", "beq")],
    (("ult", a, 0), 0),
    (("uge", a, 0), 1),
    *[(("bnot", (op, a, b)), (inverse, a, b)) for pair in _INVERSES for op, inverse in (pair, pair[::-1])],
    # Booleans, where 1 is true
    (("bnot", ("bnot", a)), a),
    (("band", a, a), a),
    (("band", a, 1), a),
    (("band", a, 0), 0),
    (("bor", a, a), a),
    (("bor", a, 0), a),
    (("bor", a, 1), 1),
    (("beq", a, 1), a),
    (("bne", a, 0), a),
    (("bcsel", 1, a, b), a),
    (("bcsel", 0, a, b), b),
    (("bcsel", a, b, b), b),
    (("bcsel", ("bnot", a), b, c), ("bcsel", a, c, b)),
    (("bcsel", "a(has_result_type)", b, 0), ("band", a, b)),
    (("bcsel", "a(has_result_type)", b, a), ("band", a, b)),
    (("bcsel", "a(has_result_type)", 1, b), ("bor", a, b)),
    (("bcsel", "a(has_result_type)", a, b), ("bor", a, b)),
    (("bcsel", "a(has_result_type)", 0, 1), ("bnot", a)),
    (("ine", ("bcsel", "a(has_result_type)", 1, 0), 0), a),
]

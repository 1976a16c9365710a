"""The rewrite rules of opt_algebraic: a pattern, its replacement, and any comparisons that must be known to hold.

A tuple is an operation and its sources, a letter is any value, and a number is a constant with that number in every
component. `#b` must be a constant, and `b(test)` must pass a test of opt_algebraic. Sources that commute are tried both
ways round. range_analysis decides the comparisons.

No rule may change a result, and the tests prove that of each. The one exception is the sign of a zero, and such a rule
starts with `~`, which keeps it away from exact instructions. So `a * 0.0` is not here, since `a` may be NaN. Nor may a
rule make the code longer.
"""

from __future__ import annotations

from nirshade.hints import Final, TypeAlias

Pattern: TypeAlias = "str | int | float | tuple[Pattern, ...]"

a: Final = "a"
b: Final = "b"
c: Final = "c"
d: Final = "d"

_CHOICE: Final = ("bcsel", "a(has_result_shape)", "#b", "#c")
_INVERSES: Final = [
    ("ilt", "ige"), ("ult", "uge"), ("ieq", "ine"), ("beq", "bne"),
    ("flt", "fgeu"), ("fge", "fltu"), ("feq", "fneu"), ("fneo", "fequ"),
]  # fmt: skip


def _reversed_bits() -> Pattern:
    """As the radical inverse of a Hammersley sequence is always written: halves swap, then bits, pairs and so on."""
    word = "a(is_32_bit)"
    bits: Pattern = ("ior", ("ishl", word, 16), ("ushr", word, 16))
    for shift, mask in ((1, 0x55555555), (2, 0x33333333), (4, 0x0F0F0F0F), (8, 0x00FF00FF)):
        bits = ("ior", ("ishl", ("iand", bits, mask), shift), ("ushr", ("iand", bits, mask << shift), shift))
    return bits


RULES: Final[list[tuple[Pattern, ...]]] = [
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
    (("~fabs", a), a, ("fgeu", a, 0.0)),
    (("fmul", ("fneg", a), "#b"), ("fmul", a, ("fneg", b))),
    (("fscale", ("fneg", a), "#b"), ("fscale", a, ("fneg", b))),
    (("fdiv", ("fneg", a), ("fneg", b)), ("fdiv", a, b)),
    (("~fmax", a, b), a, ("fge", a, b)),
    (("~fmax", a, b), b, ("fge", b, a)),
    (("~fmin", a, b), a, ("fge", b, a)),
    (("~fmin", a, b), b, ("fge", a, b)),
    (("~fclamp", a, b, c), a, ("fge", a, b), ("fge", c, a)),
    *[((op, (op, a)), (op, a)) for op in ("ffloor", "fceil", "ftrunc", "fround_even")],
    # Matrices. A driver may add the products in another order, so exact ones are left as they are.
    (("transpose", ("transpose", a)), a),
    (("~vec_times_mat", a, ("transpose", b)), ("mat_times_vec", b, a)),
    (("~mat_times_vec", ("transpose", a), b), ("vec_times_mat", b, a)),
    # Integers
    (("iadd", a, 0), a),
    (("iadd", ("iadd", a, "#b"), "#c"), ("iadd", a, ("iadd", b, c))),
    (("iadd", a, ("ineg", b)), ("isub", a, b)),
    (("iadd", ("isub", a, b), b), a),
    (("iadd", ("isub", a, "#b"), "#c"), ("iadd", a, ("isub", c, b))),
    (("isub", ("iadd", a, "#b"), "#c"), ("iadd", a, ("isub", b, c))),
    (("isub", ("isub", a, "#b"), "#c"), ("isub", a, ("iadd", b, c))),
    (("isub", ("isub", "#a", b), "#c"), ("isub", ("isub", a, c), b)),
    (("iadd", ("isub", "#a", b), "#c"), ("isub", ("iadd", a, c), b)),
    (("isub", a, ("isub", a, b)), b),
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
    (("iabs", a), a, ("ige", a, 0)),
    (("udiv", a, b), 0, ("ult", a, b)),
    (("umod", a, b), a, ("ult", a, b)),
    (("idiv", a, "#b(is_power_of_two)"), ("ushr", a, ("find_lsb", b)), ("ige", a, 0), ("ige", b, 0)),
    (("irem", a, "#b(is_power_of_two)"), ("iand", a, ("isub", b, 1)), ("ige", a, 0), ("ige", b, 0)),
    (("imod", a, "#b(is_power_of_two)"), ("iand", a, ("isub", b, 1)), ("ige", b, 0)),
    *[((f"{s}max", a, b), x, (f"{s}ge", x, y)) for s in "iu" for x, y in ((a, b), (b, a))],
    *[((f"{s}min", a, b), y, (f"{s}ge", x, y)) for s in "iu" for x, y in ((a, b), (b, a))],
    *[((f"{s}clamp", a, b, c), a, (f"{s}ge", a, b), (f"{s}ge", c, a)) for s in "iu"],
    *[(("bcsel", (f"{s}lt", a, b), a, b), (f"{s}min", a, b)) for s in "iu"],
    *[(("bcsel", (f"{s}lt", a, b), b, a), (f"{s}max", a, b)) for s in "iu"],
    # Bits
    (("iand", a, a), a),
    (("iand", a, 0), 0),
    (("iand", a, -1), a),
    (("iand", ("iand", a, "#b"), "#c"), ("iand", a, ("iand", b, c))),
    (("iand", a, "#b(is_low_mask)"), a, ("uge", b, a)),
    (("ior", ("ior", a, "#b"), "#c"), ("ior", a, ("ior", b, c))),
    (("ixor", ("ixor", a, "#b"), "#c"), ("ixor", a, ("ixor", b, c))),
    (_reversed_bits(), ("bitfield_reverse", a)),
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
    *[((op, a, b), 1, (op, a, b)) for op in ("ilt", "ige", "ult", "uge")],
    *[((op, a, b), 0, (inverse, a, b)) for pair in _INVERSES[:2] for op, inverse in (pair, pair[::-1])],
    (("flt", a, "#b"), 0, ("fgeu", a, b)),
    (("flt", "#a", b), 0, ("fgeu", a, b)),
    (("ieq", a, "#b"), 0, ("ult", a, b)),
    (("ine", a, "#b"), 1, ("ult", a, b)),
    *[((op, ("iadd", a, "#b"), "#c"), (op, a, ("isub", c, b))) for op in ("ieq", "ine")],
    *[((op, ("isub", a, b), 0), (op, a, b)) for op in ("ieq", "ine")],
    *[((op, _CHOICE, "#d"), ("bcsel", a, (op, b, d), (op, c, d))) for op in ("ieq", "ine", "feq", "fneu")],
    *[((op, _CHOICE), ("bcsel", a, (op, b), (op, c))) for op in ("i2f32", "u2f32", "fneg")],
    *[(("bnot", (op, a, b)), (inverse, a, b)) for pair in _INVERSES for op, inverse in (pair, pair[::-1])],
    # Booleans, where 1 is true
    (("bnot", ("bnot", a)), a),
    (("band", a, a), a),
    (("band", a, 1), a),
    (("band", a, 0), 0),
    (("bor", a, a), a),
    (("bor", a, 0), a),
    (("bor", a, 1), 1),
    (("band", a, ("bnot", a)), 0),
    (("bor", a, ("bnot", a)), 1),
    (("band", a, ("band", a, b)), ("band", a, b)),
    (("bor", a, ("bor", a, b)), ("bor", a, b)),
    (("beq", a, 0), ("bnot", a)),
    (("bne", a, 1), ("bnot", a)),
    (("beq", a, 1), a),
    (("bne", a, 0), a),
    (("bcsel", 1, a, b), a),
    (("bcsel", 0, a, b), b),
    (("bcsel", a, b, b), b),
    (("bcsel", a, ("bcsel", a, b, c), d), ("bcsel", a, b, d)),
    (("bcsel", a, b, ("bcsel", a, c, d)), ("bcsel", a, b, d)),
    (("bcsel", ("bnot", a), b, c), ("bcsel", a, c, b)),
    (("bcsel", "a(has_result_type)", b, 0), ("band", a, b)),
    (("bcsel", "a(has_result_type)", b, a), ("band", a, b)),
    (("bcsel", "a(has_result_type)", 1, b), ("bor", a, b)),
    (("bcsel", "a(has_result_type)", a, b), ("bor", a, b)),
    (("bcsel", "a(has_result_type)", 0, 1), ("bnot", a)),
]

# These make operations that the CPU back end would only expand again, so they wait until SPIR-V is all that is left.
LATE_RULES: Final[list[tuple[Pattern, ...]]] = [
    (("flength", ("fsub", a, b)), ("fdistance", a, b)),
    *[((f"{s}min", (f"{s}max", a, b), c), (f"{s}clamp", a, b, c), (f"{s}ge", c, b)) for s in "fiu"],
]

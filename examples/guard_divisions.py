"""A pass that makes every division by zero give zero: python examples/guard_divisions.py IN OUT.spv"""

import sys
from pathlib import Path

import nirshade
from nirshade.rewriting import Builder, Expr, Instr, each


@each("fdiv", "fmod", "frem", "idiv", "imod", "irem", "udiv", "umod")
def guard_divisions(b: Builder, instr: Instr) -> Expr:
    divisor = Expr(b, instr.srcs[1])
    is_zero = divisor.eq(0)
    # Dividing an integer by zero is undefined even if the result goes unused, so the divisor has to change too.
    instr.srcs[1] = is_zero.select(1, divisor).value
    return is_zero.select(0, Expr(b, b.insert(instr)))


if __name__ == "__main__":
    source, target = sys.argv[1:]
    Path(target).write_bytes(nirshade.load(source).apply(guard_divisions).to_spirv())

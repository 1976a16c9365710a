"""Between one short vector for each lane, as memory has them, and one long vector for each component.

Given only the end result, LLVM finds shuffles that cost about three times as much as the usual 4x4 transposition,
done in each 128-bit part of a register at once.
"""

from __future__ import annotations

from nirshade.cpu.llvm_text import Code


def _transpose(code: Code, element: str, width: int, vectors: list[str]) -> list[str]:
    def mix(a: str, b: str, picks: tuple[int, ...]) -> str:
        """Within each four: 0 to 3 are a's, and 4 to 7 are b's."""
        return code.shuffle(
            element, width, a, b, [part + pick % 4 + pick // 4 * width for part in range(0, width, 4) for pick in picks]
        )

    a, b, c, d = vectors
    low, high = ([mix(a, b, picks), mix(c, d, picks)] for picks in ((0, 4, 1, 5), (2, 6, 3, 7)))
    return [mix(left, right, picks) for left, right in (low, high) for picks in ((0, 1, 4, 5), (2, 3, 6, 7))]


def rows_to_columns(code: Code, element: str, count: int, rows: list[str], parts: int) -> list[str]:
    """`parts` is the number of 128-bit parts in a register."""
    width = min(4 * parts, len(rows))
    if count < 4:
        rows = [code.shuffle(element, count, row, "poison", [min(i, count) for i in range(4)]) for row in rows]
    registers = [
        _transpose(
            code,
            element,
            width,
            [code.concatenate(element, 4, rows[first + i : first + width : 4])[0] for i in range(4)],
        )
        for first in range(0, len(rows), width)
    ]
    return [code.concatenate(element, width, [register[i] for register in registers])[0] for i in range(count)]


def columns_to_rows(code: Code, element: str, lanes: int, columns: list[str], parts: int) -> list[str]:
    width, rows = min(4 * parts, lanes), []
    for first in range(0, lanes, width):
        pieces = [
            code.shuffle(element, lanes, column, "poison", list(range(first, first + width))) for column in columns
        ]
        mixed = _transpose(code, element, width, pieces + ["poison"] * (4 - len(columns)))
        for part in range(0, width, 4):
            rows += [
                code.shuffle(element, width, vector, "poison", list(range(part, part + len(columns))))
                for vector in mixed
            ]
    return rows

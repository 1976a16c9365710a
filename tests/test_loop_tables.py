"""What depends only on a loop's trip is looked up, and comes out as it does when it is computed."""

import numpy as np
import pytest
from support import compute, every_isa

from nirshade.cpu import opt_loop_tables

DECLARATIONS = """layout(binding = 0) buffer Data { uint v[]; };
layout(binding = 1) uniform Settings { uint seed; };
shared uint neighbours[24];
uint mixed(uint k) { for (int r = 0; r < 6; r++) k = (k ^ k >> 7) * 0x9E3779B1u + seed; return k; }"""
LOOPS = {
    "plain": "for (uint k = 0; k < 50; k++) x = x * 3 + mixed(k);",
    "left early": "for (uint k = 0; k < 50; k++) { if (mixed(k) % 64 == i) break; x += mixed(k + 1); }",
    "continued": "for (uint k = 0, m = 1; k < 50; k++, m = mixed(m)) { if ((x & 1) == 0) continue; x += m >> 1; }",
    "a counter that varies": "for (uint k = 0, m = 1; k < 50; k++) { m += x & 1; x += mixed(k) + mixed(m); }",
    "a condition": "for (uint k = 0; k < 50; k++) if (mixed(k) > seed << 28) x += i; else x *= 5;",
    "a uniform if": "for (uint k = 0; k < 50; k++) { uint m = k; if (k % 3 == 0) m = mixed(k); x = x * 3 + m; }",
    "nested": "for (uint j = 0; j < 40; j++) for (uint k = 0; k < 40; k++) x = x * mixed(j) + mixed(k);",
    "entered by some": "if (i > 30) for (uint k = 0; k < 50; k++) x = x * 3 + mixed(k);",
    "beside an array": "uint a[9] = uint[](1, 2, 3, 4, 5, 6, 7, 8, 9);"
    "for (uint k = 0; k < 50; k++) x += a[x % 9] += mixed(k);",
    "with barriers": "for (uint k = 0; k < 50; k++) { neighbours[i % 24] = x; barrier();"
    "x = neighbours[(i + 1) % 24] + mixed(k); barrier(); }",
    "wide": "for (uint k = 0; k < 50; k++) x += uint((uint64_t(mixed(k)) << 20) / (i + 1));",
    "before a loop that is skipped": "for (uint k = 0; k < 50; k++) { x += mixed(k);"
    "if (i == 99) { uint m = k; while (m != 1001) m += 2; x += m; } }",
}


@every_isa
@pytest.mark.parametrize("loop", LOOPS.values(), ids=LOOPS)
def test_a_table_changes_nothing(loop, isa):
    results = [np.arange(72, dtype=np.uint32) * 7 + 1 for _ in range(2)]
    for result, optimize in zip(results, (True, False), strict=True):
        shader = compute(f"uint x = v[i]; {loop} v[i] = x;", DECLARATIONS, (24,), optimize=optimize)
        shader.dispatch(3, {"v": result, "seed": 8}, isa=isa, timeout=20)
    np.testing.assert_array_equal(*results)


@pytest.mark.skipif(not opt_loop_tables.__file__.endswith(".py"), reason="compiled code cannot be watched")
@pytest.mark.parametrize("loop", LOOPS.values(), ids=LOOPS)
def test_each_of_them_has_a_table(loop, monkeypatch):
    filled, fill = [], opt_loop_tables._Tabulate.fill
    monkeypatch.setattr(opt_loop_tables._Tabulate, "fill", lambda *arguments: filled.append(fill(*arguments)))
    compute(f"uint x = v[i]; {loop} v[i] = x;", DECLARATIONS, (24,)).dispatch(1, {"v": bytearray(4), "seed": 8})
    assert filled


def test_a_table_is_filled_anew_for_each_dispatch():
    shader = compute(f"uint x = i; {LOOPS['plain']} v[i] = x + i;", DECLARATIONS, (24,))
    results = [np.zeros(24, np.uint32) for _ in range(3)]
    for result, seed in zip(results, (1, 2, 1), strict=True):
        shader.dispatch(1, {"v": result, "seed": seed})
    assert results[0][0] == results[2][0] != results[1][0]

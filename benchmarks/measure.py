"""What the benchmarks share: timing two sides in turn, and the rows that they report."""

import statistics
import time

import numpy as np


def seconds(*steps):
    start = time.perf_counter()
    for step in steps:
        step()
    return time.perf_counter() - start


def in_turn(theirs, ours, rounds, pick=min):
    """Each side's seconds. They alternate, so that both meet the same noise."""
    pairs = [(seconds(theirs), seconds(ours)) for _ in range(rounds)]
    return tuple(map(pick, zip(*pairs, strict=True)))


def row(what, beside, pairs):
    """From both sides' seconds by name: how many times as fast nirshade is, with the extremes if there are several."""
    ratios = {name: theirs / ours for name, (theirs, ours) in pairs.items()}
    worst, best = min(ratios, key=ratios.get), max(ratios, key=ratios.get)
    theirs, ours = (f"{statistics.geometric_mean(side) * 1e3:.3g}" for side in zip(*pairs.values(), strict=True))
    spread = f"{ratios[worst]:.2g} (`{worst}`) to {ratios[best]:.2g} (`{best}`)" if len(ratios) > 1 else ""
    for name, (one, other) in pairs.items():
        print(f"  {name:40} {one * 1e3:10.3f} ms {other * 1e3:10.3f} ms {one / other:7.2f}")
    cells = [what, beside, *[np.format_float_positional(float(n), trim="-") for n in (theirs, ours)]]
    return [*cells, f"**{statistics.geometric_mean(ratios.values()):.2f}**", spread]

"""Renders a shader on the CPU, draws the result in the terminal, and saves it as build/orbits.png."""

import sys
import time
from pathlib import Path

import numpy as np
from PIL import Image

import nirshade

SIZE = (1280, 720)

seconds = []
for _ in range(2):  # the first call also compiles
    start = time.perf_counter()
    picture = nirshade.render(Path(__file__).with_name("orbits.glsl"), SIZE, time=1.0)
    seconds.append(time.perf_counter() - start)

for row in np.asarray(Image.fromarray(picture).resize((78, 22))):
    if sys.stdout.isatty():
        print("".join(f"\x1b[48;2;{red};{green};{blue}m " for red, green, blue, _ in row) + "\x1b[0m")
    else:
        print("".join(" .:-=+*#%@"[green * 10 // 256] for green in row[:, 1].tolist()))

output = Path("build/orbits.png")
output.parent.mkdir(exist_ok=True)
picture.save(output)
print(f"{SIZE[0]}x{SIZE[1]} pixels in {seconds[1] * 1e3:.0f} ms ({seconds[0] * 1e3:.0f} ms the first time): {output}")

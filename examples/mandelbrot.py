"""Runs a compute shader on the CPU, draws the result in the terminal, and saves it as build/mandelbrot.png."""

import sys
import time
from pathlib import Path

import numpy as np
from PIL import Image

import nirshade

WIDTH, HEIGHT = 1280, 960

shader = nirshade.load(Path(__file__).with_name("mandelbrot.comp"))
picture = np.zeros((HEIGHT, WIDTH, 4), np.uint8)
resources = {"picture": picture, "view": {"centre": (-0.6, 0.0), "width": 3.2}}

seconds = []
for _ in range(2):  # the first dispatch also compiles
    start = time.perf_counter()
    shader.dispatch((WIDTH // 8, HEIGHT // 8), resources)
    seconds.append(time.perf_counter() - start)

for row in np.asarray(Image.fromarray(picture).resize((78, 29))):
    if sys.stdout.isatty():
        print("".join(f"\x1b[48;2;{red};{green};{blue}m " for red, green, blue, _ in row) + "\x1b[0m")
    else:
        print("".join(" .:-=+*#%@"[green * 10 // 256] for green in row[:, 1].tolist()))

output = Path("build/mandelbrot.png")
output.parent.mkdir(exist_ok=True)
Image.fromarray(picture).save(output)
print(f"{WIDTH}x{HEIGHT} pixels in {seconds[1] * 1e3:.1f} ms ({seconds[0] * 1e3:.0f} ms the first time): {output}")

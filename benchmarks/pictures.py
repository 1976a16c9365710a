"""Shadertoy shaders and a mesh beside llvmpipe, at 1280x720."""

import json
import re
import sys
from pathlib import Path

import llvmpipe
import numpy as np
from measure import in_turn, row

import nirshade
from nirshade.rendering import shadertoy

SIZE, TIME = (1280, 720), 7.3
KODI = Path("/usr/share/kodi/addons/visualization.shadertoy/resources")
COVER = "#version 330\nin vec2 corner; void main() { gl_Position = vec4(corner, 0, 1); }"
VERTEX = """#version 330
in vec3 position, normal; uniform mat4 transform; out vec3 facing;
void main() { gl_Position = transform * vec4(position, 1); facing = normal; }"""
FRAGMENT = """#version 330
in vec3 facing; out vec4 colour;
void main() { colour = vec4(0.1 + max(dot(normalize(facing), vec3(0.48, 0.6, 0.64)), 0) * vec3(0.9, 0.6, 0.3), 1); }"""


def check(name, ours, theirs, source=""):
    """Over blocks of pixels, and loosely if there is a hash made of sines, which any other sine makes different."""
    errors = (ours.astype(float) - theirs).reshape(45, 16, 80, 16, 4).mean((1, 3))
    if abs(errors).mean() > (16 if re.search(r"fract\s*\(\s*(sin|cos)", source) else 2):
        sys.exit(f"{name}: the pictures differ by {abs(errors).mean():.1f} in 255")


def sound():
    """Shadertoy's row of frequencies and row of samples."""
    x = np.arange(512) / 512
    rows = np.stack([0.9 * np.exp(-2 * x) * (0.75 + 0.25 * np.sin(40 * x)), 0.5 + 0.3 * np.sin(25 * x)])
    return nirshade.Texture((255 * rows[..., None]).astype(np.uint8), wrap="clamp_to_edge")


def toy(path, channels):
    textures = shadertoy.channel_textures(
        [sound() if name == "audio" else KODI / name if name else None for name in channels]
    )
    fragment = shadertoy.complete(path.read_text(errors="replace"), ["sampler2D"] * 4)
    uniforms = shadertoy.uniforms(SIZE, TIME, round(30 * TIME), 30, [0, 0], textures)
    corners = {"corner": np.float32([(-1, -1), (3, -1), (-1, 3)])}
    scene = llvmpipe.Scene(COVER, fragment, SIZE, corners, np.arange(3, dtype=np.uint32), uniforms, False)

    def render():
        return nirshade.render(path, SIZE, time=TIME, channels=textures)

    scene.draw()
    check(path.name, render(), scene.pixels()[::-1], fragment)
    return in_turn(scene.draw, render, 5)


def toys(options):
    if not KODI.exists():
        return []
    channels = {preset[1]: preset[2:6] for preset in json.loads((KODI / "presets.json").read_text())["presets"]}
    paths = [path for path in sorted(KODI.glob("shaders/*.glsl")) if not path.name.startswith("main_")]
    pairs = {path.name.split(".")[0]: toy(path, channels.get(path.name, ["audio", "tex00.png"])) for path in paths}
    return [row(f"Kodi's {len(pairs)} Shadertoy shaders at 1280x720", "llvmpipe", pairs)]


def mesh(options):
    """A torus, with its triangles in order and shuffled. Both sides clear their targets each time."""
    around, through = np.meshgrid(np.linspace(0, 2 * np.pi, 501), np.linspace(0, 2 * np.pi, 101), indexing="ij")
    centre = np.stack([np.cos(around), np.sin(around), 0 * around], -1).reshape(-1, 3)
    normal = centre * np.cos(through).reshape(-1, 1) + np.sin(through).reshape(-1, 1) * (0, 0, 1)
    attributes = {"position": np.float32(centre + 0.4 * normal), "normal": np.float32(normal)}
    at = np.arange(len(centre), dtype=np.uint32).reshape(around.shape)
    triangles = np.stack([at[:-1, :-1], at[1:, :-1], at[1:, 1:], at[:-1, :-1], at[1:, 1:], at[:-1, 1:]], -1).reshape(
        -1, 3
    )
    view = [[1, 0, 0, 0], [0, np.cos(1), np.sin(1), 0.2], [0, -np.sin(1), np.cos(1), -3], [0, 0, 0, 1]]
    uniforms = {"transform": (np.array([[1.3, 0, 0, 0], [0, 2.3, 0, 0], [0, 0, -1.2, -2.2], [0, 0, -1, 0]]) @ view).T}
    shaders = [
        nirshade.compile(text, stage=stage, target_env="opengl")
        for text, stage in ((VERTEX, "vert"), (FRAGMENT, "frag"))
    ]
    colour, depth = np.zeros((*SIZE[::-1], 4), np.uint8), np.ones(SIZE[::-1], np.float32)
    pairs = {}
    for name, indices in (("ordered", triangles), ("shuffled", np.random.default_rng(0).permutation(triangles))):
        scene = llvmpipe.Scene(VERTEX, FRAGMENT, SIZE, attributes, indices.ravel(), uniforms, True)

        def draw(indices=indices):
            colour[:], depth[:] = 0, 1
            nirshade.draw(*shaders, attributes, uniforms, [colour], depth, indices)

        pairs[name] = in_turn(scene.draw, draw, 15)
        check(name, colour, scene.pixels())
    return [row("A depth-tested mesh of 100,000 triangles", "llvmpipe", pairs)]

"""What a new user does first, with whichever nirshade is installed. It writes into the current folder."""

import importlib.util
import os
import subprocess
import sys
import sysconfig
from pathlib import Path

import numpy as np
from PIL import Image

import nirshade

scripts = Path(sysconfig.get_path("scripts"))
assert Path(nirshade.__file__).is_relative_to(sys.prefix), f"{nirshade.__file__} is not an installed copy"
assert Path(nirshade.__file__).with_name("py.typed").exists()
os.environ["NIRSHADE_CACHE"] = "cache"

Path("square.comp").write_text("""#version 450
layout(local_size_x = 8) in; layout(binding = 0) buffer Data { float v[]; };
float square(float x) { return x * x; }
void main() { v[gl_GlobalInvocationID.x] = square(v[gl_GlobalInvocationID.x]); }
""")
Path("ramp.glsl").write_text("void mainImage(out vec4 c, vec2 p) { c = vec4(floor(p) * 0.2, iTime, 1); }")

subprocess.run([scripts / "nirshade-glslc", "-O", "-c", "square.comp"], check=True)
values = np.arange(16, dtype=np.float32)
nirshade.load("square.comp.spv").dispatch(2, {"v": values})
assert values.tolist() == [i * i for i in range(16)]
assert nirshade.load("square.comp").function("square")(3.0, sanitize=True) == 9
assert [one.error for one in nirshade.compile_many(["square.comp"])] == [None]

subprocess.run([scripts / "nirshade", "render", "ramp.glsl", "--size", "3x2", "--time", "1"], check=True)
assert np.asarray(Image.open("ramp.png"))[0, 2].tolist() == [102, 51, 255, 255]

Path("green.shader_test").write_text("""[vertex shader passthrough]
[fragment shader]
#version 450
layout(location = 0) out vec4 c;
void main() { c = vec4(0, 1, 0, 1); }
[test]
draw rect -1 -1 2 2
probe all rgba 0 1 0 1
""")
if importlib.util.find_spec("pytest"):  # which finds the plugin by its entry point, and fails if it collects nothing
    subprocess.run([sys.executable, "-m", "pytest", "--quiet", "--shader-lcov", "shaders.info"], check=True)
    assert "DA:5," in Path("shaders.info").read_text("utf-8")

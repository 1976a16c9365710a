"""How time and memory grow with the input. Each measurement is a process of its own.

usage: growth.py KIND LINES [run]
"""

import resource
import subprocess
import sys
import time

import nirshade

HEAD = "#version 450\nlayout(local_size_x = 64) in;\nlayout(binding = 0) buffer Data { float v[]; };\n"
MAIN = "void main() {{\nfloat x = v[gl_GlobalInvocationID.x];\n{}\nv[gl_GlobalInvocationID.x] = x;\n}}"


def each(template, count):
    return "\n".join(template.format(i=i, next=i + 1) for i in range(count))


def call_tree(lines):
    """Trees of 50 levels, in each of which a function calls the one below it twice."""
    level = "float f{t}_{{next}}(float x) {{{{ return f{t}_{{i}}(x) * f{t}_{{i}}(x + {t}.0); }}}}"
    trees = [f"float f{t}_0(float x) {{ return sin(x); }}\n{each(level.format(t=t), 49)}" for t in range(lines // 50)]
    return "\n".join(trees), each("x = f{i}_49(x);", lines // 50)


# From the number of lines: what goes before main, and what goes in it.
KINDS = {
    "straight code": lambda n: ("", each("x = x * v[{i}] + {i}.5;", n)),
    "ifs in a row": lambda n: ("", each("if (x > {i}.0) v[{i}] = x; else x += v[{next}];", n)),
    "functions": lambda n: (
        each("float f{i}(float x) {{ return x * x + {i}.5; }}", n // 2),
        each("x = f{i}(x);", n // 2),
    ),
    "macros": lambda n: (each("#define M{i}(x) (x * x + {i}.5)", n // 2), each("x = M{i}(x);", n // 2)),
    "one constant array": lambda n: (f"const float table[] = float[]({each('{i}.5,', n)} 0.0);", "x = table[int(x)];"),
    "call trees": call_tree,
}


def peak_megabytes():
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / (1 << 20 if sys.platform == "darwin" else 1 << 10)


def measure(kind, lines, runs):
    import numpy as np

    if kind == "memory":
        shader = nirshade.compile(HEAD + MAIN.format("x += 1.0;"), stage="comp")
        data = np.ones(lines, np.float32)
        shader.dispatch(1, {"v": data})
    else:
        before, body = KINDS[kind](lines)
        source = f"{HEAD}{before}\n{MAIN.format(body)}"
        nirshade.compile(HEAD + MAIN.format(""), stage="comp").to_spirv()
    memory, start = peak_megabytes(), time.process_time()
    if kind == "memory":
        shader.dispatch(lines // 64, {"v": data})
        assert data[64:].min() == data[64:].max() == 2
    elif runs:
        nirshade.compile(source, stage="comp").dispatch(1, {"v": np.zeros(lines + 64, np.float32)})
    else:
        nirshade.compile(source, stage="comp").to_spirv()
    print(time.process_time() - start, peak_megabytes() - memory)


def measured(*arguments):
    return list(map(float, subprocess.check_output([sys.executable, __file__, *map(str, arguments)]).split()))


def growth(options):
    rows = []
    for kind in KINDS:
        (time_before, memory_before), (time_after, memory_after) = (
            measured(kind, lines) for lines in (10_000, 100_000)
        )
        cells = [f"{time_before:.2f}", f"{time_after:.1f}", f"{memory_before:.0f}", f"{memory_after:.0f}"]
        rows.append([f"{kind.capitalize()}", *cells])
        print(" ", *rows[-1])
    rows.append(["A dispatch over 4 GB, beyond its array", "", "", "", f"{measured('memory', 1 << 30)[1]:.0f}"])
    return rows


if __name__ == "__main__":
    measure(sys.argv[1], int(sys.argv[2]), len(sys.argv) > 3)

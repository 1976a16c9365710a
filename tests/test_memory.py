"""Loads, stores, atomics and barriers: every access pattern gives what a plain loop would, and stays in bounds."""

import mmap

import numpy as np
import pytest
from support import RUNNABLE_ISAS, buffers, compute, every_isa, uints

# Indices in GLSL and in NumPy at once, over uint x and y.
PATTERNS = [
    "x", "x + 5", "x - 3", "70 - x", "x * 2 + 1", "x * 3", "x * 40", "x / 2", "x ^ 1", "x ^ n", "x % n",
    "x & 7", "x >> 4", "y * 24 + x", "y * n + x", "x * n + y", "min(x + 9, n)", "max(x, 3) - 3",
    "x * x", "x * 1073741824 + x", "x + 4294967290", "y", "n * n",
]  # fmt: skip
GUARD = 0xDEADBEEF


def indices(pattern, width, height):
    y, x = np.indices((height, width), np.uint32)
    names = {"x": x, "y": y, "n": np.full_like(x, 20), "min": np.minimum, "max": np.maximum}
    return eval(pattern.replace("/", "//"), names).ravel()


@pytest.mark.parametrize(
    ("size", "sync"), [((8, 4), ""), ((8, 4), "barrier();"), ((24, 2), "barrier();"), ((3, 1), "barrier();")]
)
@pytest.mark.parametrize("components", [1, 2, 3, 4])
def test_access_patterns(size, sync, components):
    width, height, length, type = 48, 4, 61, ["uint", "uvec2", "uvec3", "uvec4"][components - 1]
    patterns = PATTERNS[components % 2 :: 2] if components > 1 else PATTERNS
    body = f"uint x = i, y = gl_GlobalInvocationID.y, n = limit[0], me = y * {width} + x; {sync}"
    for k, pattern in enumerate(patterns):
        body += f"loaded[{k * width * height} + me] = source[{pattern}];"
        body += f"if (x % {k + 2} != 1 || {k % 2} == 0) targets[{k}].words[{pattern}] = {type}(({pattern}) + 1);"
    declarations = buffers(f"{type} source", f"{type} loaded", "uint limit")
    declarations += f"layout(binding = 3, scalar) buffer T {{ {type} words[]; }} targets[{len(patterns)}];"
    source = np.arange(1, length * components + 1, dtype="u4").reshape(length, components)
    loaded = np.zeros((len(patterns), width * height, components), "u4")
    targets = np.full((len(patterns), length + 16, components), GUARD, "u4")
    resources = {
        "source": source,
        "loaded": loaded,
        "limit": uints(20),
        "targets": [target[8:-8] for target in targets],
    }
    isa = RUNNABLE_ISAS[(components + size[0]) % len(RUNNABLE_ISAS)]
    compute(body, declarations, size).dispatch((width // size[0], height // size[1]), resources, isa=isa)

    for k, pattern in enumerate(patterns):
        index = indices(pattern, width, height)
        inside = index < length
        np.testing.assert_array_equal(loaded[k], np.where(inside[:, None], source[index % length], 0), pattern)
        written = index[inside & ((indices("x", width, height) % (k + 2) != 1) | (k % 2 == 0))]
        expected = np.full_like(targets[k], GUARD)
        expected[8 + written] = written[:, None] + 1
        np.testing.assert_array_equal(targets[k], expected, pattern)


@pytest.mark.parametrize("type", ["uint8_t", "int16_t", "float16_t", "uint64_t", "double"])
def test_other_widths(type):
    dtype = {"double": "f8"}.get(type, type.removesuffix("_t"))
    data, result = np.arange(100).astype(dtype), np.zeros(100, dtype)
    compute("r[i] = d[i] + d[i * i % 100] + d[2];", buffers(f"{type} d", f"{type} r"), (64,)).dispatch(
        2, {"d": data, "r": result}
    )
    np.testing.assert_array_equal(result, data + data[np.arange(100) ** 2 % 100] + 2)


@every_isa
def test_arrays_are_bounded_too(isa):
    declarations = """
        layout(binding = 0) buffer Data { uint before, fixed_[4], after; uint v[]; };
        shared uint tile[4], neighbour[4];
        const uint table[4] = uint[](1, 2, 3, 4);"""
    body = """
        uint own[4] = uint[](5, 5, 5, 5), other[4] = uint[](9, 9, 9, 9);
        int k = int(i) - 2;
        own[k] = 6; other[v[8] & 3] = 9; tile[k] = 7; fixed_[k] = 8;
        barrier();
        v[i] = own[k] * 1000 + tile[k] * 100 + fixed_[k] * 10 + table[k] + (other[i & 3] - 9) + neighbour[i & 3];"""
    data = np.zeros(6 + 9, "u4")
    compute(body, declarations, (8,)).dispatch(1, {"Data": data}, isa=isa)
    assert data.tolist() == [0, 8, 8, 8, 8, 0, 0, 0, 6781, 6782, 6783, 6784, 0, 0, 0]


def test_an_empty_buffer_reads_as_zeros():
    result = np.ones(64, "u4")
    shader = compute(
        "r[i] = d[i] + d[0] + d[i * i] + d.length(); d[i] = 1; atomicAdd(d[0], 1);", buffers("uint d", "uint r"), (64,)
    )
    shader.dispatch(1, {"d": np.zeros(0, "u4"), "r": result})
    assert not result.any()


def test_a_buffer_past_four_gigabytes():
    words = np.frombuffer(mmap.mmap(-1, 5 << 30), "u4")  # only the pages that are touched ever exist
    start = len(words) - 40
    compute(f"v[{start}u + i] = v.length() - i; v[i * 20000000u] += 1;", size=(64,)).dispatch(1, {"v": words})
    np.testing.assert_array_equal(words[start:], len(words) - np.arange(40))
    assert words[::20000000][:64].tolist() == [1] * 64


@every_isa
def test_structs_of_mixed_members(isa):
    declarations = (
        "struct S { vec3 a; int b; float c, d; uint e, f; double g; }; layout(binding = 0) buffer B { S items[]; };"
    )
    shader = compute(
        "S s = items[i]; if (i != 70) items[i] = S(s.a.zxy, int(s.e), s.d, s.c, s.f, s.b, s.g + 1);",
        declarations,
        (32,),
    )
    old = np.zeros(90, shader.dtype("S"))
    for k, name in enumerate("abcdefg"):
        old[name] = np.arange(old[name].size).reshape(old[name].shape) + 1000 * k
    new, expected = old.copy(), old.copy()
    shader.dispatch(3, {"items": new}, isa=isa)
    for name, source in zip("bcdef", "edcfb", strict=True):
        expected[name] = old[source]
    expected["a"], expected["g"] = old["a"][:, [2, 0, 1]], old["g"] + 1
    expected[70] = old[70]
    np.testing.assert_array_equal(new, expected)


def test_bindings_may_alias():
    data = np.arange(16, dtype="u4")
    shader = compute("uint old = a[i]; b[i] = old + 1; b[i] = a[i] * 2;", buffers("uint a", "uint b"), (16,))
    shader.dispatch(1, {"a": data, "b": data})
    np.testing.assert_array_equal(data, (np.arange(16) + 1) * 2)


def test_layouts_of_matrices_and_nested_arrays():
    declarations = """
        struct Pair { float a; vec2 b; };
        layout(binding = 0, std140) uniform Wide { float head; Pair grid[2][2]; mat2 m; layout(row_major) mat2x3 r;
        float tail[2]; };
        layout(binding = 1) buffer Out { float o[]; };"""
    body = (
        "Pair p = grid[1][i]; o[0] = p.a; o[1] = p.b.y; o[2] = m[1][0]; o[3] = r[1][2]; "
        "o[4] = (r * vec2(1, 0)).y; o[5] = tail[1];"
    )
    result = np.zeros(6, "f4")
    compute(body, declarations).dispatch(1, {"Wide": np.arange(48, dtype="f4"), "o": result})
    assert result.tolist() == [12, 15, 24, 37, 32, 44]


def test_large_arrays_are_copied_and_initialised():
    declarations = "struct Big { uint n[5000]; }; layout(binding = 0) buffer Data { Big big[2]; }; shared Big tile;"
    body = (
        "uint own[300] = uint[300]("
        + ", ".join(map(str, range(300)))
        + "); own[big[0].n[1]] = 7; big[1] = big[0]; big[1].n[0] = own[1] + own[big[0].n[299]];"
    )
    data = np.arange(10000, dtype="u4")
    compute(body, declarations).dispatch(1, {"Data": data})
    assert data[5000] == 7 + 299
    np.testing.assert_array_equal(data[5001:], np.arange(1, 5000))


ATOMICS = {
    "Add": np.add,
    "Min": np.minimum,
    "Max": np.maximum,
    "And": np.bitwise_and,
    "Or": np.bitwise_or,
    "Xor": np.bitwise_xor,
}


@pytest.mark.parametrize("type", ["int", "uint", "uint64_t"])
@pytest.mark.parametrize("bin", ["i % 3", "0"])
@pytest.mark.parametrize("is_shared", [False, True])
def test_atomics(type, bin, is_shared):
    dtype = {"int": "i4", "uint": "u4", "uint64_t": "u8"}[type]
    data = np.random.default_rng(0).integers(0, 1 << 64, 100 if is_shared else 100_000, "u8").astype(dtype)
    bins = np.full((len(ATOMICS), 3), 0x0FF0, dtype)
    expected, chosen = bins.copy(), np.flatnonzero(np.arange(len(data)) % 7)
    for row, function in zip(expected, ATOMICS.values(), strict=True):
        function.at(row, chosen % 3 * (bin != "0"), data[chosen])
    place = "tile" if is_shared else "bins"
    body = (
        "if (i % 7 != 0) {"
        + "".join(f"atomic{name}({place}[{3 * k} + {bin}], d[i]);" for k, name in enumerate(ATOMICS))
        + "}"
    )
    if is_shared:
        body = f"if (i < 18) tile[i] = bins[i]; barrier(); {body} barrier(); if (i < 18) bins[i] = tile[i];"
    shader = compute(body, buffers(f"{type} d", f"{type} bins") + f"shared {type} tile[18];", (100,))
    shader.dispatch(len(data) // 100, {"d": data, "bins": bins})
    np.testing.assert_array_equal(bins, expected)


@pytest.mark.parametrize(
    ("size", "body"),
    [
        (1, "while (atomicCompSwap(lock, 0, 1) != 0) {} WORK"),
        (1, "while (turn != i) {} WORK turn = i + 1;"),
        (8, "while (true) if (atomicCompSwap(lock, 0, 1) == 0) { WORK break; }"),
    ],
)
def test_locks(size, body):
    work = "total = total * 3 % 1000 + 1; memoryBarrierBuffer(); atomicExchange(lock, 0);"
    shader = compute(
        body.replace("WORK", work), "layout(binding = 0) coherent buffer B { uint lock, turn, total; };", (size,)
    )
    data, expected = uints(0, 0, 0), 0
    shader.dispatch(64 // size, {"B": data}, timeout=60)
    for _ in range(64):
        expected = expected * 3 % 1000 + 1
    assert data[2] == expected


@pytest.mark.parametrize("bins", [3, 4096, 5000])
def test_counting_into_a_buffer(bins):
    data = np.random.default_rng(0).integers(0, bins + 9, 64_000, "u4")
    counts = np.full(bins + 9, 7, "u4")
    shader = compute("atomicAdd(c[d[i]], 1); atomicAdd(c[2], 2);", buffers("uint d", "uint c"), (64,))
    shader.dispatch(1000, {"d": data, "c": counts[:bins]})
    counts[2] -= 128_000
    np.testing.assert_array_equal(counts, 7 + np.bincount(data[data < bins], minlength=bins + 9))


@pytest.mark.parametrize("through", ["c", "same"])
def test_a_count_is_seen_by_a_later_read(through):
    counts, seen = uints(1), uints(0)
    shader = compute(f"atomicAdd(c[0], 5); seen[0] = {through}[0];", buffers("uint c", "uint same", "uint seen"))
    shader.dispatch(1, {"c": counts, "same": counts, "seen": seen})
    assert seen[0] == 6


def test_atomics_that_change_nothing_return_what_was_there():
    body = """
        uint bit = 1u << i % 32;
        if ((atomicOr(marks[i / 32 % 4], bit) & bit) == 0) atomicAdd(firsts[0], 1);
        seen[i] = atomicMax(marks[4 + i % 2], i % 8);"""
    marks, firsts, seen = uints(0, 0, 0, 0, 8, 9), uints(0), np.zeros(64_000, "u4")
    shader = compute(body, buffers("uint marks", "uint firsts", "uint seen"), (64,))
    shader.dispatch(1000, {"marks": marks, "firsts": firsts, "seen": seen})
    assert firsts[0] == 128
    np.testing.assert_array_equal(seen, 8 + np.arange(64_000) % 2)


@every_isa
def test_atomics_return_what_was_there(isa):
    body = """
        if (i % 3 != 0) slots[atomicAdd(counts[0], 1)] = i;
        uint seen = counts[1];
        while (true) { uint old = atomicCompSwap(counts[1], seen, seen + 2); if (old == seen) break; seen = old; }
        atomicAdd(counts[3], atomicExchange(counts[2], i));
        atomicAdd(total[0], 0.5);"""
    counts, slots, total = np.zeros(4, "u4"), np.zeros(2000, "u4"), np.zeros(1, "f4")
    shader = compute(body, buffers("uint counts", "uint slots", "float total"), (60,))
    shader.dispatch(50, {"counts": counts, "slots": slots, "total": total}, isa=isa)
    assert (counts[0], counts[1], counts[2] + counts[3], total[0]) == (2000, 6000, sum(range(3000)), 1500)
    assert sorted(slots) == [i for i in range(3000) if i % 3]


@every_isa
@pytest.mark.parametrize("size", [2, 50, 256])
def test_a_scan_with_private_arrays_and_early_returns(size, isa):
    body = f"""
        uint me = gl_LocalInvocationIndex, history[9], steps = 0;
        if (i >= v.length()) return;
        tile[me] = v[i];
        for (uint span = 1; span < {size}; span *= 2) {{
            barrier();
            history[steps++] = me >= span ? tile[me - span] : 0;
            barrier();
            tile[me] += history[steps - 1];
        }}
        for (uint k = 0; k < steps; k++) v[i] += history[k];"""
    data = np.arange(3 * size - 1, dtype="u4")
    expected = np.concatenate([np.cumsum(data[start : start + size]) for start in range(0, len(data), size)])
    compute(body, buffers("uint v") + f"shared uint tile[{size}];", (size,)).dispatch(3, {"v": data}, isa=isa)
    np.testing.assert_array_equal(data, expected)


@pytest.mark.parametrize("sync", ["", "barrier();"])
@pytest.mark.parametrize(
    ("size", "groups"),
    [((1, 1, 1), (5, 3, 2)), ((3, 5, 2), (7, 2, 2)), ((32, 2, 2), (2, 2, 3)), ((1, 64, 1), (1, 3, 1))],
)
def test_ids(size, groups, sync):
    body = f"""{sync}
        uvec3 id = gl_GlobalInvocationID, all = gl_NumWorkGroups * gl_WorkGroupSize;
        uint me = (id.z * all.y + id.y) * all.x + id.x;
        v[2 * me] += uvec4(gl_LocalInvocationID, gl_LocalInvocationIndex); v[2 * me + 1] += uvec4(gl_WorkGroupID, 1);"""
    z, y, x = np.indices([extent * count for extent, count in zip(size, groups, strict=True)][::-1])
    result = np.zeros((*x.shape, 8), "u4")
    compute(body, buffers("uvec4 v"), size).dispatch(groups, {"v": result})
    local = [x % size[0], y % size[1], z % size[2]]
    index = (local[2] * size[1] + local[1]) * size[0] + local[0]
    np.testing.assert_array_equal(
        result, np.stack([*local, index, x // size[0], y // size[1], z // size[2], x * 0 + 1], -1)
    )


@every_isa
def test_what_depends_only_on_x_in_a_gang_of_several_rows(isa):
    body = """uint x = gl_LocalInvocationID.x, y = gl_LocalInvocationID.y; barrier();
    float a = angles[x * x % 8]; if (angles[0] > 0) a += 1.0;
    float b = y == 2 ? 0.0 : sin(a); if (x > y) b += cos(a);
    waves[y * 8 + x] = b;"""
    angles, waves = np.float32([1, 9e4, 3, 4, 54321.5, 6, 7, 8]), np.zeros((8, 8), np.float32)
    declarations = buffers("readonly float angles", "float waves")
    compute(body, declarations, (8, 8)).dispatch(1, {"angles": angles, "waves": waves}, isa=isa)
    y, x = np.indices((8, 8))
    a = angles[x * x % 8].astype(float) + 1
    np.testing.assert_allclose(waves, np.sin(a) * (y != 2) + np.cos(a) * (x > y), atol=1e-2 if isa == "sse" else 3e-6)

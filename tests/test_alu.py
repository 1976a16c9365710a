"""Every ALU row: folding and running agree to the bit, and both agree with lavapipe."""

import itertools
import math

import numpy as np
import pytest
from references import check_valid, vulkan
from support import RUNNABLE_ISAS, buffers, compute, compute_module, every_isa

import nirshade
from nirshade.cpu.emit_alu import EMITTERS
from nirshade.cpu.transcendentals import APPROXIMATIONS
from nirshade.nir import modes, scalars, structure, types
from nirshade.nir.builder import Builder, result_type
from nirshade.nir.evaluate import evaluate
from nirshade.nir.ir import EXACT, EntryPoint, Function, Instr, Shader, Variable
from nirshade.nir.op import OPS, AluOp
from nirshade.nir.printer import print_shader
from nirshade.nir.qualifiers import Qualifiers

ALU = [op for op in OPS.values() if isinstance(op, AluOp)]
FLOATS = [
    0.0,
    -0.0,
    1.0,
    -1.5,
    0.5,
    2.5,
    3.14159,
    1e-7,
    1e-40,
    65519.0,
    65520.0,
    -2147483904.0,
    4e9,
    1e30,
    math.inf,
    -math.inf,
    math.nan,
]


def edge_values(type):
    if type.base == "float":
        return [scalars.encode(number, "float", type.bit_size) for number in FLOATS]
    top = 1 << type.bit_size - 1
    numbers = [
        0,
        1,
        2,
        7,
        -1,
        -2,
        -7,
        top,
        top - 1,
        top + 1,
        33,
        0x5A5A5A5A5A5A5A5A,
        (1 << 24) + 1,
        (1 << 60) + (1 << 36) + 1,
    ]
    return sorted({number % (2 * top) for number in numbers})


def scalar_cases():
    """Each component-wise row with a regular signature, at each bit size that it takes."""
    for op in ALU:
        operands = [*op.sources, op.result]
        if all(operand.base and not operand.components for operand in operands) and op.name != "f2i32_in_range":
            for size in types.BIT_SIZES[op.sources[0].base]:
                is_same_float = op.name == f"f2f{size}"
                if not is_same_float and (op.name != "fquantize2f16" or size == 32):
                    yield op, [types.vector(source.base, 1 if source.base == "bool" else size) for source in op.sources]


def kernel(cases):
    """Applies case k to word k of the sources' records, for the result's word k. All words have 64 bits."""
    shader, function = Shader(), Function("main")
    entry = EntryPoint("main", modes.COMPUTE, function)
    b = Builder(shader)
    entry.workgroup_size = [b.uint(16), b.uint(1), b.uint(1)]
    words = types.array(types.array(types.UINT64, len(cases), 8), 0, 8 * len(cases))
    block = types.struct("", [types.Member("words", words, Qualifiers({"offset": 0}))], Qualifiers({"block": None}))
    arrays = [Variable("", modes.MEM_SSBO, block, Qualifiers({"binding": i})) for i in range(4)]
    id = Variable("id", modes.SYSTEM_VALUE, types.UINT.resized(3), Qualifiers({"builtin": "GlobalInvocationId"}))
    shader.variables, shader.functions, shader.entry_points = [*arrays, id], [function], [entry]
    b.enter(function.body)
    b.flags = EXACT
    rows = [b.deref_array(b.deref_child(array, 0), b.extract(b.load(id), 0)) for array in arrays]
    for k, (op, sources) in enumerate(cases):
        srcs = []
        for row, type in zip(rows, sources, strict=False):
            word = b.load(b.deref_child(row, k))
            if type.base == "bool":
                srcs.append(b.alu("ine", word, shader.zero(word.type)))
            else:
                srcs.append(b.bitcast(b.alu(f"u2u{type.bit_size}", word), type))
        result = b.alu(op.name, *srcs)
        if result.type.base == "bool":
            result = b.bcsel(result, b.uint(1), b.uint(0))
        b.store(b.deref_child(rows[3], k), b.alu("u2u64", b.bitcast(result, result.type.rebased("uint"))))
    b.jump(structure.RETURN)
    return nirshade.compile(print_shader(shader), language="nir", optimize=False)


CASES = list(scalar_cases())
SHARES = 12


@pytest.mark.parametrize("share", range(SHARES))
@pytest.mark.parametrize("isa", RUNNABLE_ISAS[1:] if "sse" in RUNNABLE_ISAS else RUNNABLE_ISAS)
def test_folding_and_running_agree(share, isa):
    cases, count = CASES[share::SHARES], 304
    arrays = np.zeros((4, count, len(cases)), np.uint64)
    for k, (_, sources) in enumerate(cases):
        combinations = list(itertools.product(*map(edge_values, sources)))
        chosen = np.random.default_rng(k).permutation(max(len(combinations), count))[:count] % len(combinations)
        arrays[: len(sources), :, k] = np.array(combinations, np.uint64)[chosen].T
    kernel(cases).dispatch(count // 16, {(0, i): array for i, array in enumerate(arrays)}, isa=isa)

    shader = Shader()
    for k, (op, sources) in enumerate(cases):
        folds = 0
        for *inputs, ran in {tuple(row) for row in arrays[:, :, k].T.tolist()}:
            srcs = [shader.scalar(type, bits) for type, bits in zip(sources, inputs, strict=False)]
            folded = evaluate(shader, Instr(op, result_type(op, srcs), srcs))
            if folded is not None:
                folds += 1
                actual = shader.scalar(folded.type, ran)
                # The sign of a zero that min or max chooses is free, and a half's function is rounded twice.
                slack = op.name in APPROXIMATIONS and folded.type is types.HALF
                is_zero = (
                    "min" in op.name or "max" in op.name or "clamp" in op.name or "smooth" in op.name
                ) and actual.number == folded.number
                assert abs(ran - folded.bits) <= slack or is_zero, (
                    op,
                    [src.number for src in srcs],
                    actual.number,
                    folded.number,
                )
        assert folds, (op, sources)


def test_every_primitive_has_code():
    assert [op for op in ALU if op.value and op.name not in EMITTERS] == []


# Over vec4 a, b, c (in 0.1 to 0.9 or its negative), ivec4 m, n and uvec4 p, q. The result is converted to a vec4.
EXPRESSIONS = """
    sign(a); fract(a * 9); floor(a * 9); ceil(a * 9); trunc(a * 9); roundEven(a * 9); round(a * 9); mod(a * 9, b);
    inversesqrt(abs(a)); clamp(a, -0.3, 0.4); mix(a, b, c); mix(a, b, lessThan(a, c)); step(a, b);
    smoothstep(-0.5, 0.6, a);
    radians(a); degrees(a); fma(a, b, c); ldexp(a, m % 8); frexp(a * 99, m) + m; modf(a * 9, b) * 2 + b;
    dot(a, b); length(a); length(a.x); distance(a, b); normalize(a); cross(a.xyz, b.xyz).xyzx; faceforward(a, b, c);
    reflect(a, b); refract(normalize(a), normalize(b), c.x + 1.0); a[p.x % 4]; isnan(a);
    isinf(a * 1e30 * (b * 1e30 + 1e20 * c));
    any(lessThan(a, b)); all(lessThan(a, b + 1)); not(lessThanEqual(a, b)); notEqual(m, n); greaterThan(p, q);
    mat4(a, b, c, a.wzyx) * b; a * mat4(c, b, a, b.wzyx); (mat2(a) * mat2(b))[1].xyxy; (mat4x2(a, b) * 3.0)[2].xyxy;
    transpose(mat2x4(a, b))[3].xyxy; outerProduct(a, b.xyz)[2]; determinant(mat2(a)); determinant(mat3(a, b, c.x));
    determinant(mat4(a, b, c, a * b)); inverse(mat2(a) + mat2(3))[0].xyxy; inverse(mat3(a, b, c.x) + mat3(4))[1].xyzx;
    inverse(mat4(a, b, c, a * b) + mat4(5))[2]; abs(m) % (abs(n) % 9 + 1); m / ((n & 15) + 1); p / (q % 999 + 1);
    p % (q % 999 + 1);
    sign(m); clamp(m, -9999, 99999); clamp(p, 9u, 999999u); bitCount(p); findLSB(p << 9); findMSB(p >> 9);
    findMSB(m >> 9);
    bitfieldReverse(p) >> 12; bitfieldExtract(m, int(q.x % 9), int(q.y % 17));
    bitfieldExtract(p, int(q.x % 9), int(q.y % 17));
    bitfieldInsert(p, q, int(q.x % 9), int(q.y % 9)) & 0xffff; uaddCarry(p, q, q) % 999 + q * 1000;
    usubBorrow(p, q, q) % 999 + q * 1000;
    (umulExtended(p, q, p, q), p % 999 + q % 999); (imulExtended(m, n, m, n), (m & 999) + (n & 999));
    unpackUnorm4x8(p.x); unpackSnorm4x8(p.x); unpackUnorm2x16(p.x).xyxy; unpackSnorm2x16(p.x).xyxy;
    unpackUnorm4x8(packUnorm4x8(a * 2)); unpackSnorm4x8(packSnorm4x8(a * 2));
    unpackUnorm2x16(packUnorm2x16(a.xy * 2)).xyxy;
    unpackSnorm2x16(packSnorm2x16(a.xy * 2)).xyxy; unpackHalf2x16(packHalf2x16(round(a.xy * 99))).xyxy;
    (unpackDouble2x32(packDouble2x32(p.xy >> 2) * 2.0lf) >> 12).xyxy; ivec4(a * 99); uvec4(abs(a) * 99);
    dvec4(a) / dvec4(b)
""".split(";")


@pytest.mark.parametrize("share", range(4))
def test_built_in_functions_agree_with_lavapipe(share):
    expressions = [text.strip() for text in EXPRESSIONS[share::4]]
    load = (
        "vec4 a = f[3 * i], b = f[3 * i + 1], c = f[3 * i + 2]; "
        "uvec4 p = u[2 * i], q = u[2 * i + 1]; ivec4 m = ivec4(p), n = ivec4(q);"
    )
    body = "".join(
        f"{{ {load} r[i * {len(expressions)} + {k}] = vec4({text}); }}\n" for k, text in enumerate(expressions)
    )
    module = compute_module(body, buffers("vec4 f", "uvec4 u", "vec4 r"), (32,))
    random = np.random.default_rng(share)
    floats = (random.uniform(0.1, 0.9, (96, 4)) * random.choice([-1, 1], (96, 4))).astype("f4")
    arrays = [floats, random.integers(0, 1 << 32, (64, 4), np.uint32), np.zeros((32, len(expressions), 4), "f4")]
    expected = vulkan().run(module, (1,), arrays)[2]
    shader = nirshade.compile(module)
    rewritten = vulkan().run(check_valid(shader.to_spirv()), (1,), arrays)[2]
    shader.dispatch(1, {(0, i): array for i, array in enumerate(arrays)})
    for k, text in enumerate(expressions):
        np.testing.assert_allclose(arrays[2][:, k], expected[:, k], rtol=2e-5, atol=2e-5, err_msg=text)
        np.testing.assert_allclose(rewritten[:, k], expected[:, k], rtol=2e-5, atol=2e-5, err_msg=text)


WIDE = np.concatenate([np.geomspace(1e-44, 3e38, 3000), np.linspace(0, 4, 3000)])
SIGNED = np.concatenate([-WIDE, WIDE])
# The function, NumPy's, the inputs, and the bound in units in the last place.
TRANSCENDENTALS = [
    ("exp2", np.exp2, SIGNED, 2), ("exp", np.exp, np.append(SIGNED, np.linspace(-104, 89, 999)), 2),
    ("log2", np.log2, SIGNED, 3), ("log", np.log, SIGNED, 2),
    ("sin", np.sin, np.linspace(-100, 100, 9999), 3), ("cos", np.cos, np.linspace(-100, 100, 9999), 3),
    ("tan", np.tan, np.linspace(-100, 100, 9999), 5),
    ("asin", np.arcsin, SIGNED, 4), ("acos", np.arccos, SIGNED, 4), ("atan", np.arctan, SIGNED, 3),
    ("sinh", np.sinh, SIGNED, 6), ("cosh", np.cosh, SIGNED, 6), ("tanh", np.tanh, SIGNED, 4),
    ("asinh", np.arcsinh, SIGNED, 5), ("acosh", np.arccosh, SIGNED, 5), ("atanh", np.arctanh, SIGNED, 5),
]  # fmt: skip


def apply(expression, *columns, isa="host", type="float"):
    arrays = [np.ascontiguousarray(column) for column in columns] + [np.zeros_like(columns[0])]
    shader = compute(
        f"r[i] = {expression};", buffers(*[f"{type} {name}" for name in [*"xy"[: len(columns)], "r"]]), (64,)
    )
    shader.dispatch(-(-len(arrays[0]) // 64), {(0, i): array for i, array in enumerate(arrays)}, isa=isa)
    return arrays[-1]


@pytest.mark.parametrize(
    ("name", "reference", "inputs", "ulps"), TRANSCENDENTALS, ids=[row[0] for row in TRANSCENDENTALS]
)
@pytest.mark.parametrize("isa", sorted({"host", RUNNABLE_ISAS[-1]}))
def test_transcendentals(name, reference, inputs, ulps, isa):
    x = np.append(inputs, [np.inf, -np.inf, np.nan]).astype("f4")
    with np.errstate(all="ignore"):
        expected = reference(x.astype("f8")).astype("f4")
    actual, is_finite = apply(f"{name}(x[i])", x, isa=isa), np.isfinite(expected)
    np.testing.assert_array_equal(actual[~is_finite], expected[~is_finite])
    np.testing.assert_array_max_ulp(actual[is_finite], expected[is_finite], ulps)


def test_sine_stays_a_sine_far_out():
    x = np.geomspace(100, 3e38, 5000).astype("f4")
    actual = apply("sin(x[i])", x)
    assert np.abs(actual).max() <= 1
    np.testing.assert_allclose(actual[x < 1e5], np.sin(x[x < 1e5].astype("f8")), atol=1e-6)


def test_two_argument_functions():
    numbers = np.array([0.0, -0.0, 1e-9, 0.3, 1, -1, 2.5, -7, 30, np.inf], "f4")
    x, y = (grid.ravel() for grid in np.meshgrid(numbers, numbers))
    np.testing.assert_allclose(apply("atan(x[i], y[i])", x, y), np.arctan2(x, y), rtol=1e-6)
    x, y = x[(x > 0) & (x < 9) & np.isfinite(y)], y[(x > 0) & (x < 9) & np.isfinite(y)]
    with np.errstate(over="ignore"):
        np.testing.assert_allclose(apply("pow(x[i], y[i])", x, y), x**y, rtol=2e-5)
    for power in (7.0, 0.25, 2.5):
        np.testing.assert_allclose(apply(f"pow(x[i], {power})", x), x**power, rtol=1e-6)


@every_isa
def test_precise_arithmetic_is_not_fused(isa):
    x = np.random.default_rng(0).random(256, "f4")
    shader = compute("precise float p = x[i] * x[i] - 0.3; x[i] = p;", buffers("float x"), (256,))
    result = x.copy()
    shader.dispatch(1, {"x": result}, isa=isa)
    np.testing.assert_array_equal(result, x * x - np.float32(0.3))


@every_isa
def test_every_half_converts_exactly(isa):
    halves = np.arange(1 << 16, dtype="u2").view("f2")
    wide, between = np.zeros(1 << 16, "f4"), np.zeros(1 << 16, "f2")
    shader = compute(
        "w[i] = h[i]; b[i] = float16_t(float(h[i]) * 0.50048828125);",
        buffers("float16_t h", "float w", "float16_t b"),
        (256,),
    )
    shader.dispatch(256, {"h": halves, "w": wide, "b": between}, isa=isa)
    with np.errstate(invalid="ignore"):
        np.testing.assert_array_equal(wide, halves.astype("f4"))
        np.testing.assert_array_equal(between, (wide * np.float32(0.50048828125)).astype("f2"))

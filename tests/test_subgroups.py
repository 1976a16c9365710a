import numpy as np
import pytest
from references import check_valid, vulkan
from support import buffers, compute, compute_module, every_isa

import nirshade
from nirshade.cpu.lower_subgroups import LOWERINGS
from nirshade.nir import intrinsics
from nirshade.nir.op import OPS

SCANS = [
    f"subgroup{kind}{name}({value})"
    for kind in ("", "Inclusive", "Exclusive")
    for name, value in [
        ("Add", "x"),
        ("Mul", "x | 1"),
        ("Min", "int(x)"),
        ("Max", "x"),
        ("And", "x"),
        ("Or", "x & 99"),
        ("Xor", "x"),
        ("Add", "float(x % 9)"),
        ("Or", "x % 5 == 0"),
        ("And", "x % 5 != 0"),
    ]
]
ANYWHERE = """
    subgroupElect(); subgroupAll(x % 9 != 0); subgroupAny(x % 9 == 0); subgroupAllEqual(uvec2(i / 8, 1));
    subgroupAllEqual(x);
    subgroupBallot(x % 2 == 0).x; subgroupBroadcastFirst(x); subgroupBallotBitCount(subgroupBallot(true));
    subgroupBallotInclusiveBitCount(subgroupBallot(true)); subgroupBallotExclusiveBitCount(subgroupBallot(true));
    subgroupBallotFindLSB(subgroupBallot(true)); subgroupBallotFindMSB(subgroupBallot(true));
    subgroupInverseBallot(uvec4(0x55));
    subgroupBallotBitExtract(uvec4(0x35), x % 4); subgroupClusteredAdd(x, 4); subgroupMax(vec2(x % 99, 1)).x;
    gl_SubgroupID;
    gl_NumSubgroups; gl_SubgroupSize; gl_SubgroupInvocationID; gl_SubgroupEqMask.x; gl_SubgroupLtMask.x;
    gl_SubgroupGeMask.x
""".split(";")
CONVERGED = """
    subgroupBroadcast(x, 3); subgroupShuffle(x, x % gl_SubgroupSize); subgroupShuffleXor(x, 3);
    subgroupShuffle(x % 2 == 0, 1);
    subgroupShuffleUp(x, 1) * uint(gl_SubgroupInvocationID > 0);
    subgroupShuffleDown(x, 2) * uint(gl_SubgroupInvocationID < 2);
    subgroupQuadBroadcast(x, 2); subgroupQuadSwapHorizontal(x); subgroupQuadSwapVertical(x); subgroupQuadSwapDiagonal(x)
""".split(";")


@every_isa
@pytest.mark.parametrize(
    ("expressions", "condition"),
    [(SCANS, "x % 4 != 0"), (ANYWHERE, "x % 3 != 0"), (CONVERGED, "true")],
    ids=["scans", "votes", "moves"],
)
def test_agrees_with_lavapipe(expressions, condition, isa):
    stores = "".join(f"r[{64 * k} + i] = uint({text});" for k, text in enumerate(expressions))
    module = compute_module(f"uint x = d[i]; if ({condition}) {{ {stores} }}", buffers("uint d", "uint r"), (32,))
    data, result = np.random.default_rng(1).integers(0, 1 << 32, 64, "u4"), np.zeros((len(expressions), 64), "u4")
    expected = vulkan().run(module, (2,), [data, result])[1]
    shader = nirshade.compile(module)
    np.testing.assert_array_equal(vulkan().run(check_valid(shader.to_spirv()), (2,), [data, result])[1], expected)
    shader.dispatch(2, {"d": data, "r": result}, subgroup_size=vulkan().subgroup_size, isa=isa)
    for text, ours, theirs in zip(expressions, result, expected, strict=True):
        np.testing.assert_array_equal(ours, theirs, text)


@pytest.mark.parametrize("size", [None, 4, 32, 64])
def test_subgroup_size(size):
    result = np.zeros((70, 3), "u4")
    body = (
        "v[i] = uvec3(gl_SubgroupSize, subgroupAdd(1), "
        "subgroupBallotBitCount(subgroupBallot(true) & gl_SubgroupLeMask));"
    )
    compute(body, buffers("uvec3 v"), (70,)).dispatch(1, {"v": result}, **({"subgroup_size": size} if size else {}))
    size = size or 16
    assert result.tolist() == [[size, min(size, 70 - i // size * size), i % size + 1] for i in range(70)]


def test_every_subgroup_operation_is_lowered():
    rows = {op.name for op in OPS.values() if intrinsics.EXECUTION_SCOPE in (op.indices or ())}
    assert rows - {"barrier"} == set(LOWERINGS)

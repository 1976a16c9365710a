"""Random shaders give the same results on our back end, on lavapipe, and on lavapipe from our SPIR-V."""

import os

import numpy as np
import pytest
from random_shaders import INPUT_WORDS, WORDS_EACH, RandomShader, TypedShader
from references import check_valid, glslc, vulkan
from support import RUNNABLE_ISAS

import nirshade

FIRST, COUNT = map(int, os.environ.get("RANDOM_SHADERS", "0,24").split(","))


@pytest.mark.parametrize("seed", range(FIRST, FIRST + COUNT))
@pytest.mark.parametrize("kind", [RandomShader, TypedShader])
def test_three_ways(kind, seed):
    case = kind(seed)
    original = glslc(case.source)
    data = np.random.default_rng(seed).integers(0, 1 << (32 if seed % 2 else 4), INPUT_WORDS, np.uint32)
    empty = np.zeros(case.invocations * WORDS_EACH, np.uint32)
    expected = vulkan().run(original, case.groups, [data, empty])[1]

    # spirv-opt's output has the phis and the merged blocks that glslang's lacks.
    module = [glslc(case.source, "comp", "-O"), original, case.source][seed % 3]
    for optimize in (True, False) if seed % 4 == 0 else (True,):
        shader = nirshade.compile(module, stage="comp", optimize=optimize)
        result = empty.copy()
        shader.dispatch(case.groups, {(0, 0): data, (0, 1): result}, isa=RUNNABLE_ISAS[seed % len(RUNNABLE_ISAS)])
        np.testing.assert_array_equal(result, expected)

        text = shader.to_nir()
        parsed = nirshade.compile(text, language="nir", optimize=False)
        assert parsed.to_nir() == text
        ours = check_valid(shader.to_spirv())
        assert parsed.to_spirv() == ours
        if optimize and seed % 2:  # only SPIR-V gets some passes, and the reader should take whatever they make
            check_valid(nirshade.compile(ours).to_spirv())
        np.testing.assert_array_equal(vulkan().run(ours, case.groups, [data, empty])[1], expected)

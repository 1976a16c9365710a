"""Random shaders give the same results on our back end, on lavapipe, and on lavapipe from our SPIR-V."""

import os

import numpy as np
import pytest
from random_shaders import INPUT_WORDS, WORDS_EACH, RandomShader
from references import check_valid, glslc, vulkan
from support import RUNNABLE_ISAS

import nirshade

FIRST, COUNT = map(int, os.environ.get("RANDOM_SHADERS", "0,60").split(","))


@pytest.mark.parametrize("seed", range(FIRST, FIRST + COUNT))
def test_three_ways(seed):
    case = RandomShader(seed)
    original = glslc(case.source)
    data = np.random.default_rng(seed).integers(0, 1 << (32 if seed % 2 else 4), INPUT_WORDS, np.uint32)
    empty = np.zeros(case.invocations * WORDS_EACH, np.uint32)
    expected = vulkan().run(original, case.groups, [data, empty])[1]

    # spirv-opt's output has the phis and the merged blocks that glslang's lacks.
    module = glslc(case.source, "comp", "-O") if seed % 3 == 0 else original
    for optimize in (True, False) if seed % 4 == 0 else (True,):
        shader = nirshade.compile(module, optimize=optimize)
        result = empty.copy()
        shader.dispatch(case.groups, {(0, 0): data, (0, 1): result}, isa=RUNNABLE_ISAS[seed % len(RUNNABLE_ISAS)])
        np.testing.assert_array_equal(result, expected)

        text = shader.to_nir()
        parsed = nirshade.compile(text, language="nir", optimize=False)
        assert parsed.to_nir() == text
        ours = check_valid(shader.to_spirv())
        assert parsed.to_spirv() == ours
        np.testing.assert_array_equal(vulkan().run(ours, case.groups, [data, empty])[1], expected)

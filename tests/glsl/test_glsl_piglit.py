"""piglit's compile tests, from Debian's package: each shader says whether a compiler must accept it."""

import functools
import re
from pathlib import Path

import pytest
from references import piglit_files

import nirshade
from nirshade.glsl.extensions import EXTENSIONS

SHARDS = 4
KNOWN = {f"GL_{name}" for names in EXTENSIONS.values() for name in names}


def setting(text, key):
    found = re.search(rf"\b{key}:[ \t]*(.*)", text)
    return found[1].strip() if found else ""


@functools.cache
def shaders():
    return sorted(name for name in piglit_files() if re.search(r"\.(vert|tesc|tese|geom|frag|comp)$", name))


def outcome(text, stage):
    attempt = nirshade.compile if setting(text, "check_link").startswith("true") else nirshade.check
    try:
        attempt(text, stage=stage, target_env="opengl")
    except nirshade.CompileError:
        return "fail"
    return "pass"


@pytest.mark.long
@pytest.mark.parametrize("shard", range(SHARDS))
def test_compile_tests(shard):
    count, wrong = 0, []
    for name in shaders()[shard::SHARDS]:
        text = Path(name).read_text(errors="replace")
        expected = setting(text, "expect_result")
        if expected and set(setting(text, "require_extensions").split()) <= KNOWN:
            count += 1
            wrong += [] if expected.startswith(outcome(text, name[-4:])) else [name]
    assert count > 11_000 / SHARDS
    assert len(wrong) <= count * 0.005, "\n".join(wrong)

import os

import pytest
import references
from hypothesis import settings

from nirshade.nir.validate import validate
from nirshade.passes import pipeline

os.environ["MESA_SHADER_CACHE_DISABLE"] = "true"
os.environ["NIRSHADE_CACHE"] = "off"

references.use_installed_tools()
settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
settings.load_profile("seeded")
pipeline.ALWAYS_AFTER_PASS.append(validate)


def pytest_addoption(parser):
    parser.addoption("--compiled", action="store_true", help="insist that the mypyc build is the one under test")


def pytest_configure(config):
    if config.getoption("--compiled") and pipeline.__file__.endswith(".py"):
        raise pytest.UsageError(f"{pipeline.__file__} is not compiled")

"""The outside tools that nirshade is compared with. A test that lacks one is skipped, except in CI."""

import contextlib
import ctypes
import functools
import os
import shutil
import subprocess
from pathlib import Path

import pytest
import vulkan_device

TOOLS = Path(__file__).parents[1] / ".tools"


def use_installed_tools():
    """Those of tools/install_references.sh, ahead of any others."""
    os.environ["PATH"] = f"{TOOLS / 'bin'}{os.pathsep}{os.environ['PATH']}"
    for driver in TOOLS.glob("share/vulkan/icd.d/lvp_icd*.json"):
        os.environ["VK_DRIVER_FILES"] = str(driver)
    with contextlib.suppress(OSError):  # by its path, so that the vulkan package finds it without LD_LIBRARY_PATH
        ctypes.CDLL(str(TOOLS / "lib/libvulkan.so.1"))


def lacking(what):
    if os.environ.get("CI"):
        pytest.fail(f"{what} is not installed")
    pytest.skip(f"{what} is not installed; see tools/install_references.sh")


def tool(name, *arguments, input=None):
    if not shutil.which(name):
        lacking(name)
    done = subprocess.run([name, *map(str, arguments)], input=input, capture_output=True)
    assert done.returncode == 0, (done.stdout + done.stderr).decode(errors="replace")
    return done.stdout


@functools.cache
def glslc(source, stage="comp", *flags):
    """glslang's SPIR-V. The source gets a #version if it has none."""
    text = source if "#version" in source else f"#version 460\n{source}"
    return tool(
        "glslc", f"-fshader-stage={stage}", "--target-env=vulkan1.1", *flags, "-", "-o", "-", input=text.encode()
    )


def assemble(text, version="1.3"):
    return tool("spirv-as", "--target-env", f"spv{version}", "-", "-o", "-", input=text.encode())


def disassemble(module):
    return tool("spirv-dis", "-", input=module).decode()


def check_valid(module, environment="vulkan1.4"):
    tool("spirv-val", "--scalar-block-layout", "--target-env", environment, "-", input=module)
    return module


def vulkan():
    try:
        return vulkan_device.device()
    except Exception as error:  # the binding raises its own classes, or OSError without a loader
        lacking(f"a Vulkan driver ({type(error).__name__})")


def piglit_files():
    listed = shutil.which("dpkg") and subprocess.run(["dpkg", "-L", "piglit"], capture_output=True, text=True).stdout
    return (listed or lacking("piglit")).splitlines()

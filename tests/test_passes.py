"""What single passes do, from the cases in data/passes.txt. test_random_shaders.py checks that they keep meaning."""

import importlib
import os
import re
import textwrap
from pathlib import Path

import pytest

from nirshade.nir.parser import parse_shader
from nirshade.nir.printer import print_shader
from nirshade.nir.validate import validate

PATH = Path(__file__).parent / "data/passes.txt"
CASES = re.findall(r"^==== (.*?): (.*?)\n(.*?)>>>>\n(.*?)(?=^====|\Z)", PATH.read_text(), re.M | re.S)
SHADER = """nir 1
decl_struct Cell {{
    uint n
    uint[2] list
}}
decl_var shader_in uint in0
decl_var shader_in vec4 v
decl_var shader_in bool c
decl_var shader_out uint out0
decl_var shader_out vec4 color
decl_function uint pick ()
decl_function void main ()
entry_point MESA_SHADER_VERTEX "main" = main {{
}}
impl pick {{
{pick}
}}
impl main {{
{main}
}}
"""


@pytest.mark.parametrize(("name", "passes", "before", "after"), CASES, ids=[case[0] for case in CASES])
def test_case(name, passes, before, after):
    main, _, pick = before.partition("----\n")
    shader = parse_shader(SHADER.format(main=main, pick=pick or "unreachable"))
    for one in passes.split():
        text = print_shader(shader)
        progress = getattr(importlib.import_module(f"nirshade.passes.{one}"), one)(shader)
        validate(shader)
        assert progress == (print_shader(shader) != text)
    actual = textwrap.dedent(print_shader(shader).partition("impl main {\n")[2].removesuffix("}\n"))
    if os.environ.get("UPDATE"):
        PATH.write_text(PATH.read_text().replace(f"{before}>>>>\n{after}", f"{before}>>>>\n{actual}"))
    else:
        assert actual == after

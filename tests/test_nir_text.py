"""NIR text: what it keeps, and what the parser and the validator say about broken text."""

import json
import random
import re
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st
from references import check_valid

import nirshade
from nirshade.nir import types
from nirshade.nir.ir import Shader
from nirshade.nir.parse_terms import TermParser
from nirshade.nir.printer import literal
from nirshade.nir.tokens import Tokens

# Written by format version 1. Every later release has to read it.
STORED = (Path(__file__).parent / "data/format-1.nir").read_text("utf-8")


def parse(text):
    return nirshade.compile(text, language="nir", optimize=False, file="t.nir")


def test_stored_text_reads_back_unchanged():
    assert parse(STORED).to_nir() == STORED
    check_valid(parse(STORED).to_spirv(debug=True))


def test_a_file_as_windows_saves_it(tmp_path):
    path = tmp_path / "Größe 1.NIR"
    path.write_bytes(b"\xef\xbb\xbf// gr\xf6\xdfe\r\n" + STORED.replace("\n", "\r\n").encode())
    assert nirshade.load(path, optimize=False).to_nir() == STORED


@given(st.sampled_from([type for type in types.VECTORS.values() if type.components == 1]), st.data())
def test_constants_keep_every_bit(type, data):
    shader = Shader()
    constant = shader.scalar(type, data.draw(st.integers(0, (1 << type.bit_size) - 1)))
    tokens = Tokens(literal(constant), "")
    tokens.next_line()
    assert TermParser(tokens, shader).literal(type) is constant


@given(st.text(st.characters(codec="utf-8", exclude_characters="\0")))
def test_any_name_survives(name):
    shader = parse(STORED.replace("tile", json.dumps(f"{name}!")))
    assert parse(shader.to_nir()).to_spirv() == shader.to_spirv()
    assert f"{name}!".encode() in shader.to_spirv()


HEAD = """nir 1
decl_var shader_temp uint x
decl_function void main ()
entry_point MESA_SHADER_VERTEX "main" = main {
}
impl main {
"""


@pytest.mark.parametrize(
    ("text", "place", "message"),
    [
        ("impl", "1:1", "starts with its format version"),
        ("nir 99", "1:5", "format version 1"),
        (HEAD + "uint %0 = iadd %1, %1\n}", "7:16", "unknown value '%1'"),
        (HEAD + "uint %0 = frobnicate\n}", "7:11", "expected an operation, not 'frobnicate'"),
        (HEAD + "uint %0 = load_const (-1)\n}", "7:23", "an integer from 0 to"),
        (HEAD + "float %0 = fadd uint 1, uint 2\n}", "7:1", "fadd cannot make float from (uint, uint)"),
        (HEAD + "@store_deref &x, int 1\n}", "7:1", "store_deref cannot"),
        (HEAD + "break\n}", "7:1", "nothing to break"),
        (HEAD + "return uint 1\n}", "7:1", "return must carry ()"),
        (HEAD + "if bool true {\nuint %0 = @load_deref &x\n}\n@store_deref &x, %0\n}", "10:1", "not visible here"),
        (HEAD + "if bool true {\nblock a:\n}\nuint %0 = phi a: uint 1\n}", "9:1", "break must carry (uint)"),
        (HEAD + "loop {\n} continue {\nbreak\n}\n}", "9:1", "break cannot go there"),
        (HEAD + "switch uint 1 {\ncase 1:\nbreak\n}\n}", "7:1", "a default"),
        (HEAD + "@terminate [spelling=kill]\n}", "7:1", "unreachable must follow"),
        (HEAD + "loop {", "7:1", "ends inside braces"),
    ],
)
def test_errors_are_located(text, place, message):
    with pytest.raises(nirshade.CompileError, match=f"^t.nir:{place}: error: .*{re.escape(message)}"):
        parse(text)


@pytest.mark.parametrize("seed", range(3))
def test_damaged_text_gives_a_result_or_a_compile_error(seed):
    chance, outcomes = random.Random(seed), set()
    for _ in range(300):
        words = re.findall(r"[\w%$@.]+|\s+|.", STORED)
        words[chance.randrange(len(words))] = chance.choice([*words, "", "-1", "99999999999"])
        try:
            shader = nirshade.compile("".join(words), language="nir")
            shader.to_spirv(), shader.to_nir(), shader.reflect()
            outcomes.add("result")
        except nirshade.CompileError:
            outcomes.add("error")
    assert outcomes == {"result", "error"}

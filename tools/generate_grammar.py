"""Writes src/nirshade/spirv/grammar.py from the JSON grammar of SPIRV-Headers.

usage: generate_grammar.py INCLUDE/spirv/unified1
"""

import json
import sys
from pathlib import Path
from typing import Any

ENUMERATIONS = {
    "Capability": "CAPABILITIES",
    "Decoration": "DECORATIONS",
    "BuiltIn": "BUILTINS",
    "ExecutionModel": "EXECUTION_MODELS",
    "ExecutionMode": "EXECUTION_MODES",
    "MemoryModel": "MEMORY_MODELS",
    "StorageClass": "STORAGE_CLASSES",
    "Dim": "DIMS",
    "ImageFormat": "IMAGE_FORMATS",
    "SourceLanguage": "SOURCE_LANGUAGES",
}
LETTERS = {"IdResultType": "T", "IdResult": "R", "LiteralInteger": "l", "ImageOperands": "li*", "MemoryAccess": "m"}
HEADER = '''"""SPIR-V's names and numbers. Made by tools/generate_grammar.py; do not edit.

The data is from the Khronos Group's SPIRV-Headers (MIT licence), revision {major_version}.{minor_version}.{revision}.
In a list of operands, T is the result type, R the result, i an id, l a literal word, m memory operands, and x
anything else; a `*` repeats the one before it.
"""

from nirshade.hints import Final
'''


def operand_letters(operand: dict[str, str], kinds: dict[str, Any]) -> str:
    kind = kinds[operand["kind"]]
    is_plain_enum = "enumerants" in kind and not any("parameters" in item for item in kind["enumerants"])
    letter = LETTERS.get(operand["kind"], "i" if kind["category"] == "Id" else "l" if is_plain_enum else "x")
    return letter + "*" * (operand.get("quantifier") == "*")


def table(name: str, rows: dict[str, Any]) -> str:
    lines = [f"    {json.dumps(key)}: {json.dumps(value)}," for key, value in rows.items()]
    return "\n".join([f"\n{name}: Final = {{", *lines, "}\n"])


def main(folder: Path) -> None:
    core = json.loads((folder / "spirv.core.grammar.json").read_text())
    glsl = json.loads((folder / "extinst.glsl.std.450.grammar.json").read_text())
    kinds = {kind["kind"]: kind for kind in core["operand_kinds"]}
    instructions = {row["opname"][2:]: row for row in core["instructions"] if row["class"] != "@exclude"}
    operands = {
        name: "".join(operand_letters(operand, kinds) for operand in row.get("operands", []))
        for name, row in instructions.items()
    }
    text = HEADER.format(**core)
    text += table("OPCODES", {name: row["opcode"] for name, row in instructions.items()})
    text += table("OPERANDS", operands)
    text += table("GLSL_STD_450", {row["opname"]: row["opcode"] for row in glsl["instructions"]})
    for kind, name in ENUMERATIONS.items():
        text += table(name, {item["enumerant"]: item["value"] for item in kinds[kind]["enumerants"]})
    (Path(__file__).parents[1] / "src/nirshade/spirv/grammar.py").write_text(text)


if __name__ == "__main__":
    main(Path(sys.argv[1]))

"""Replaces ALU instructions on constants by their values."""

from __future__ import annotations

from nirshade.hints import Final
from nirshade.nir.builder import Builder
from nirshade.nir.evaluate import evaluate
from nirshade.nir.ir import Constant, Instr, Shader, Value
from nirshade.nir.types import Type
from nirshade.nir.walk import rewrite

_ARITHMETIC: Final = {
    ("float", 16): "Float16",
    ("int", 16): "Int16",
    ("uint", 16): "Int16",
    ("int", 8): "Int8",
    ("uint", 8): "Int8",
}
# These execution modes ask for arithmetic that is not the folder's.
_OTHER_ARITHMETIC: Final = ("DenormFlushToZero", "RoundingModeRTZ")


def opt_constant_folding(shader: Shader) -> bool:
    return rewrite(shader, fold_constants)


def fold_constants(b: Builder, instr: Instr) -> Value | None:
    if instr.op.kind != "alu" or not instr.srcs or not isinstance(instr.srcs[0], Constant):
        return None
    shader = b.shader
    if is_storage_only(shader, instr.type):
        return None
    is_float = instr.type.base == "float" or instr.srcs[0].type.base == "float"
    if is_float and any(name in shader.capabilities for name in _OTHER_ARITHMETIC):
        return None
    return evaluate(shader, instr)


def is_storage_only(shader: Shader, type: Type) -> bool:
    """Whether the shader may only load, store and convert this type, and so can have no constant or phi of it."""
    return 1 < type.bit_size < 32 and _ARITHMETIC[type.base, type.bit_size] not in shader.capabilities

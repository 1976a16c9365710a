"""Cuts a module's bytes into instructions."""

from __future__ import annotations

import array
import struct

from nirshade.errors import CompileError, Diagnostic
from nirshade.spirv.common import MAGIC


class Instruction:
    """`words` are the operands, and `at` is the word offset in the module."""

    __slots__ = ("at", "opcode", "words")

    def __init__(self, opcode: int, words: list[int], at: int) -> None:
        self.opcode = opcode
        self.words = words
        self.at = at


def decode(data: bytes, file: str) -> tuple[tuple[int, int], list[Instruction]]:
    """The version and the instructions, in either byte order."""

    def error(message: str, at: int) -> CompileError:
        return CompileError(Diagnostic(message, file, word=at))

    packed = array.array("I", data[: len(data) & ~3])
    if packed and packed[0] != MAGIC:
        packed.byteswap()
        if packed[0] != MAGIC:
            raise error(f"wrong magic number 0x{data[3::-1].hex()}: SPIR-V starts with 0x{MAGIC:08x}", 0)
    words: list[int] = packed.tolist()
    if len(data) % 4 or len(words) < 5:
        raise error(f"the module is truncated: it has {len(data)} bytes", len(words))
    version = (words[1] >> 16, words[1] >> 8 & 0xFF)
    if not (1, 0) <= version <= (1, 6):
        raise error(f"unsupported SPIR-V version {version[0]}.{version[1]}", 1)
    instructions, at, total = [], 5, len(words)
    while at < total:
        first = words[at]
        end = at + (first >> 16)
        if end == at:
            raise error("an instruction has a word count of 0", at)
        if end > total:
            raise error(f"the module is truncated: an instruction of {end - at} words has only {total - at}", at)
        instructions.append(Instruction(first & 0xFFFF, words[at + 1 : end], at))
        at = end
    return version, instructions


def string(words: list[int], start: int) -> tuple[str, int]:
    """The literal string that starts there, and the place of the word after it."""
    raw = struct.pack(f"<{max(len(words) - start, 0)}I", *words[start:])
    length = raw.index(0)
    return raw[:length].decode(errors="replace"), start + length // 4 + 1

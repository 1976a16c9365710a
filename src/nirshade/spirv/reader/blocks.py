"""Groups a function's instructions into SPIR-V's basic blocks."""

from __future__ import annotations

from nirshade.errors import InvalidIRError
from nirshade.hints import Final
from nirshade.nir.intrinsics import TERMINATORS
from nirshade.spirv.grammar import OPCODES
from nirshade.spirv.reader.binary import Instruction
from nirshade.spirv.reader.state import Reader

BRANCH: Final = OPCODES["Branch"]
BRANCH_CONDITIONAL: Final = OPCODES["BranchConditional"]
SWITCH: Final = OPCODES["Switch"]
LOOP_MERGE: Final = OPCODES["LoopMerge"]
_SELECTION_MERGE: Final = OPCODES["SelectionMerge"]
_LABEL: Final = OPCODES["Label"]
_PHI: Final = OPCODES["Phi"]
_TERMINATORS: Final = frozenset(
    [BRANCH, BRANCH_CONDITIONAL, SWITCH]
    + [OPCODES[name] for name in ("Return", "ReturnValue", "Unreachable", *TERMINATORS.values())]
)


class Block:
    __slots__ = ("body", "id", "is_read", "merge", "phis", "terminator")

    def __init__(self, label: Instruction) -> None:
        self.id = label.words[0]
        self.phis: list[Instruction] = []
        self.body: list[Instruction] = []
        self.merge: Instruction | None = None
        self.terminator = label
        self.is_read = False


def split_blocks(r: Reader, instructions: list[Instruction]) -> dict[int, Block]:
    """By label, the first block first. Between blocks there can only be debug instructions, which are dropped."""
    blocks: dict[int, Block] = {}
    block: Block | None = None
    for instruction in instructions:
        opcode = instruction.opcode
        if opcode == _LABEL:
            r.current = instruction
            if block is not None:
                raise InvalidIRError(f"block %{block.id} has no terminator")
            block = Block(instruction)
            if blocks.setdefault(block.id, block) is not block:
                raise InvalidIRError(f"id %{block.id} is defined twice")
        elif block is None:
            continue
        elif opcode in _TERMINATORS:
            block.terminator, block = instruction, None
        elif opcode == _PHI:
            block.phis.append(instruction)
        elif opcode == LOOP_MERGE or opcode == _SELECTION_MERGE:
            block.merge = instruction
        else:
            block.body.append(instruction)
    if block is not None or not blocks:
        raise InvalidIRError("a function has no body, or its last block has no terminator")
    return blocks

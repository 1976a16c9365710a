"""Says what a pointer points to, as the source would."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from typing import Any

from nirshade.nir import intrinsics, structure, types
from nirshade.nir.ir import Constant, Instr, Value, Variable, deref_path
from nirshade.nir.types import StructType, Type
from nirshade.runtime.dtypes import field_names

_LOAD = intrinsics.ATOMIC_OP.words.index("load")
DEREF_ATOMICS = (intrinsics.DEREF_ATOMIC, intrinsics.DEREF_ATOMIC_SWAP)
ACCESSES = (intrinsics.LOAD_DEREF, intrinsics.STORE_DEREF, *DEREF_ATOMICS)


def access_kind(instr: Instr) -> str:
    if instr.op in intrinsics.ATOMICS:
        return "atomic read" if instr.indices[0] == _LOAD else "atomic write"
    return "write" if instr.op in (intrinsics.STORE_DEREF, intrinsics.IMAGE_STORE) else "read"


def step_name(parent: Type, child: int) -> str:
    if isinstance(parent, StructType):
        return f".{field_names(parent)[child]}"
    return f".{'xyzw'[child]}" if child < parent.components else f"[{child}]"


class Path:
    """A variable and the steps into it. An index that is known only as the shader runs is a step of None."""

    def __init__(self, pointer: Value) -> None:
        root, derefs = deref_path(pointer)
        self.variable = root.name if isinstance(root, Variable) else ""
        self.steps: list[str | None] = []
        for deref in derefs:
            index = deref.indices[0] if deref.op is structure.DEREF_STRUCT else deref.srcs[1]
            index = int(index.number) if isinstance(index, Constant) else index
            self.steps.append(
                step_name(deref.srcs[0].pointee, index) if isinstance(index, int) and index >= 0 else None
            )
        block = types.without_arrays(root.pointee)
        if not self.variable and not (isinstance(block, StructType) and all(m.name for m in block.members)):
            own = root.qualifiers if isinstance(root, Variable) and "binding" in root.qualifiers else None
            self.variable = f"<binding {own.number('descriptor_set')}.{own.number('binding')}>" if own else "<unnamed>"

    def indices(self, pointer: Value) -> list[Value]:
        return [deref.srcs[1] for deref, step in zip(deref_path(pointer)[1], self.steps, strict=True) if step is None]

    def text(self, indices: Iterable[Any] = (), suffix: Sequence[str] = ()) -> str:
        """An index that is not given shows as dots."""
        given = iter(indices)
        steps = [step or f"[{next(given, '...')}]" for step in self.steps]
        return "".join([self.variable, *steps, *suffix]).removeprefix(".")

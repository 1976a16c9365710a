"""Which accesses to memory may meet, for opt_copy_prop_vars and opt_dead_write_vars.

Only the modes listed here are reasoned about. Whatever else has an effect (a barrier, an atomic, an image store, an
emitted vertex, a call, a traced ray, a store in any other mode) may read and write all memory but the function's own
variables, and those too if it is given a pointer to them. Between such effects another invocation's access to the
same place would be a data race, unless it is coherent or volatile, and such accesses count as effects themselves.
"""

from __future__ import annotations

from nirshade.hints import Final, TypeAlias
from nirshade.nir import modes, structure, types
from nirshade.nir.intrinsics import LOAD_DEREF, STORE_DEREF
from nirshade.nir.ir import Constant, Construct, Instr, Jump, Value, Variable, deref_root
from nirshade.nir.op import CAN_ELIMINATE
from nirshade.nir.qualifiers import Qualifiers
from nirshade.nir.types import PointerType, StructType, Type
from nirshade.passes.opt_cse import is_plain_access

Path: TypeAlias = tuple[int | Value, ...]  # members and constant indices are numbers


class Place:
    """Where a pointer points. Places of different `group`s never meet."""

    __slots__ = ("group", "key", "path", "root")

    def __init__(self, root: Value, path: Path) -> None:
        self.root = root
        self.path = path
        self.key: tuple[Value, Path] = (root, path)
        self.group: object = root if is_local(root) else None


def is_local(root: Value) -> bool:
    return isinstance(root, Variable) and root.mode is modes.FUNCTION_TEMP


_TRACKED: Final = (modes.FUNCTION_TEMP, modes.SHADER_TEMP, modes.SHADER_OUT, modes.MEM_SHARED, modes.MEM_SSBO)


def _says(root: Variable, *names: str) -> bool:
    return _has_any(root.qualifiers, names) or _members_say(root.pointee, names)


def _has_any(qualifiers: Qualifiers, names: tuple[str, ...]) -> bool:
    return any([name in qualifiers for name in names])


def _members_say(type: Type, names: tuple[str, ...]) -> bool:
    block = types.without_arrays(type)
    members = block.members if isinstance(block, StructType) else []
    return any([_has_any(member.qualifiers, names) or _members_say(member.type, names) for member in members])


class Places:
    def __init__(self) -> None:
        self.known: dict[Value, Place | None] = {}

    def of_access(self, instr: Instr) -> Place | None:
        """None unless it is a plain load or store of memory that is reasoned about."""
        is_access = instr.op is LOAD_DEREF or instr.op is STORE_DEREF
        return self.of_pointer(instr.srcs[0]) if is_access and is_plain_access(instr) else None

    def of_pointer(self, pointer: Value) -> Place | None:
        if pointer not in self.known:
            self.known[pointer] = self._find(pointer)
        return self.known[pointer]

    def _find(self, pointer: Value) -> Place | None:
        if isinstance(pointer, Variable):
            is_tracked = pointer.mode in _TRACKED and not _says(pointer, "coherent", "volatile")
            return Place(pointer, ()) if is_tracked else None
        if not isinstance(pointer, Instr):  # a parameter, which has no way to reach the callee's own variables
            return Place(pointer, ()) if pointer.mode is modes.FUNCTION_TEMP else None
        step: int | Value
        if pointer.op is structure.DEREF_STRUCT:
            step = pointer.indices[0]
        elif pointer.op is structure.DEREF_ARRAY:
            index = pointer.srcs[1]
            step = index.bits if isinstance(index, Constant) else index
        else:
            return None
        parent = self.of_pointer(pointer.srcs[0])
        return parent and Place(parent.root, (*parent.path, step))


def has_effect(instr: Instr) -> bool:
    return not instr.op.properties & CAN_ELIMINATE and not isinstance(instr, (Construct, Jump))


def locals_given(instr: Instr) -> list[Value] | None:
    """The function's own variables that it has pointers into, or None if it could have any."""
    roots = [deref_root(src) for src in instr.srcs if isinstance(src.type, PointerType)]
    if any([isinstance(root, Instr) and root.mode is modes.FUNCTION_TEMP for root in roots]):
        return None
    return [root for root in roots if is_local(root)]


def may_alias(a: Place, b: Place) -> bool:
    if a.root is not b.root:
        return a.root.mode is b.root.mode and _roots_may_alias(a.root, b.root)
    # Two elements of an array of buffers can be the same buffer, at any offsets.
    bindings = a.root.pointee.depth - types.without_arrays(a.root.pointee).depth if a.root.mode is modes.MEM_SSBO else 0
    if a.path[:bindings] != b.path[:bindings]:
        return True
    for i in range(min(len(a.path), len(b.path))):
        x, y = a.path[i], b.path[i]
        if isinstance(x, int) and isinstance(y, int) and x != y:
            return False
    return True


def _roots_may_alias(a: Value, b: Value) -> bool:
    if not isinstance(a, Variable) or not isinstance(b, Variable):
        return not is_local(a) and not is_local(b)
    if a.mode is modes.MEM_SSBO:
        return not _is_restrict(a) and not _is_restrict(b)
    block = types.without_arrays(a.pointee)  # shared blocks all lie at the same address
    return a.mode is modes.MEM_SHARED and isinstance(block, StructType) and "block" in block.qualifiers


def _is_restrict(buffer: Variable) -> bool:
    block = types.without_arrays(buffer.pointee)
    members = block.members if isinstance(block, StructType) else []
    return "restrict" in buffer.qualifiers or all(["restrict" in member.qualifiers for member in members])


def contains(outer: Place, inner: Place) -> bool:
    return outer.root is inner.root and inner.path[: len(outer.path)] == outer.path

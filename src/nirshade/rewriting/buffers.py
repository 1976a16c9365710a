"""A buffer for a pass to record things in."""

from __future__ import annotations

from nirshade.errors import UsageError
from nirshade.nir import intrinsics, modes, types
from nirshade.nir.builder import Builder
from nirshade.nir.expr import Expr, Operand
from nirshade.nir.ir import Shader, Variable
from nirshade.nir.qualifiers import Qualifiers
from nirshade.nir.types import Member, Type


def add_buffer(
    module: Shader, name: str, type: Type = types.UINT, *, set: int = 0, binding: int | None = None
) -> Variable:
    """Declares `buffer { type name[]; }` in std430, by default at the first binding after those of its set."""
    if type.bit_size < 32:
        raise UsageError(f"the buffer's elements must be scalars or vectors of 32 or 64 bits, not {type}")
    resources = [variable.qualifiers for variable in module.variables if "binding" in variable.qualifiers]
    taken = [resource.number("binding") for resource in resources if resource.number("descriptor_set") == set]
    if binding in taken:
        raise UsageError(f"set {set}, binding {binding} is taken")
    stride = type.bit_size // 8 * (4 if type.components == 3 else type.components)
    member = Member(name, types.array(type, 0, stride), Qualifiers({"offset": 0}))
    block = types.struct(f"{name}_block", [member], Qualifiers({"block": None}))
    place = Qualifiers({"descriptor_set": set, "binding": max(taken, default=-1) + 1 if binding is None else binding})
    module.variables.append(Variable("", modes.MEM_SSBO, block, place))
    return module.variables[-1]


def element(b: Builder, buffer: Variable, index: Expr | int) -> Expr:
    """A pointer to an element of a buffer from `add_buffer`."""
    offset = index.value if isinstance(index, Expr) else b.uint(index)
    return Expr(b, b.deref_array(b.deref_child(buffer, 0), offset))


def atomic_add(pointer: Expr, amount: Operand) -> Expr:
    """Returns what was there before."""
    b, type = pointer.b, pointer.value.pointee
    value = amount if isinstance(amount, Expr) else pointer.constant(type, amount)
    scope = intrinsics.SCOPES.index("queue_family" if b.shader.memory_model == "Vulkan" else "device")
    indices = (intrinsics.ATOMIC_OP.words.index("iadd" if type.is_integer else "fadd"), scope, 0)
    return Expr(b, b.emit(intrinsics.DEREF_ATOMIC, type, [pointer.value, value.value], indices))

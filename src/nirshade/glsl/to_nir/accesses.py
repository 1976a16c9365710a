"""What the path to a place says of the loads and stores there: their alignment, and their part in the memory model."""

from __future__ import annotations

from collections.abc import Container

from nirshade.glsl.typenames import COHERENCE
from nirshade.hints import Final
from nirshade.nir import access
from nirshade.nir.ir import VOLATILE, Instr
from nirshade.nir.types import ArrayType, StructType

_ALIGNMENTS: Final = sum(access.ALIGNED_TO.values())


def declared(own: Container[str], is_memory: bool, outer: int = 0) -> int:
    """The flags that the qualifiers of a variable or member add to `outer`. The widest scope wins."""
    flags = outer | VOLATILE * ("volatile" in own)
    if not is_memory:
        return flags
    for word, scope in COHERENCE.items():
        if word in own or outer & access.COHERENT_IN[scope] or (word == "coherent" and flags & VOLATILE):
            return flags & ~access.COHERENT | access.COHERENT_IN[scope] | access.NON_PRIVATE
    return flags | access.NON_PRIVATE * ("nonprivate" in own)


def after(deref: Instr, flags: int) -> int:
    """The flags of a child, given those of its parent."""
    multiple, parent = access.alignment(flags), deref.srcs[0].pointee
    if not multiple:
        return flags
    if isinstance(parent, StructType):
        offset = parent.members[deref.indices[0]].qualifiers.number("offset")
    else:
        # Whatever the index, as in glslang: many shaders leave the default of 16 on arrays that are less aligned.
        offset = parent.stride if isinstance(parent, ArrayType) else parent.bit_size // 8 or 1
    return flags & ~_ALIGNMENTS | access.aligned_to(multiple | offset)

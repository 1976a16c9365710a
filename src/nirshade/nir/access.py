"""The instruction flags that say how a load or a store reaches memory. The others are in ir.py."""

from __future__ import annotations

from nirshade.hints import Final
from nirshade.nir.intrinsics import SCOPES

# In the Vulkan memory model it is the access that is coherent, within a scope, and not the variable.
NON_PRIVATE: Final = 1 << 16
COHERENT_IN: Final = tuple([1 << 17 + scope for scope in range(len(SCOPES))])
COHERENT: Final = sum(COHERENT_IN)
# What an address is known to be a multiple of.
ALIGNED_TO: Final = {1 << power: 1 << 24 + power for power in range(9)}

ACCESS_FLAG_NAMES: Final = {
    NON_PRIVATE: "non_private",
    **{COHERENT_IN[i]: f"coherent_{scope}" for i, scope in enumerate(SCOPES)},
    **{flag: f"align{size}" for size, flag in ALIGNED_TO.items()},
}


def aligned_to(multiple: int) -> int:
    """The flag for an address that is a multiple of any positive number."""
    return ALIGNED_TO[min(multiple & -multiple, max(ALIGNED_TO))]


def alignment(flags: int) -> int:
    """0 if they promise none."""
    return min([size for size, flag in ALIGNED_TO.items() if flags & flag], default=0)


def coherent_scope(flags: int) -> int:
    return [bool(flags & flag) for flag in COHERENT_IN].index(True)

"""Whether an earlier access is sure to have happened before the present one, in any order that a GPU might run them.

An access leaves a stamp: its invocation, its site, and up to three of that invocation's clocks.

- `epoch` counts workgroup barriers, and orders accesses within a workgroup.
- `step` counts the subgroup barriers since, and orders them within a subgroup.
- `clock` counts memory barriers, and is passed on through atomics, as Lamport's is. It orders any two invocations.

A clock that outgrows its field stays at the top, where it counts as earlier. So it can hide a race, but not invent one.
"""

from __future__ import annotations

import numpy as np

from nirshade.debug.check_barriers import is_workgroup_barrier
from nirshade.debug.probe import Probe, element
from nirshade.nir import intrinsics, modes, types
from nirshade.nir.expr import Expr, fold
from nirshade.nir.ir import Instr

_ORDERING = 0x1E  # the memory semantics Acquire, Release, AcquireRelease and SequentiallyConsistent
_MAILBOXES = 1 << 12  # addresses that collide pass on more than they should, which again can only hide a race
_LEAST_BITS = 14  # of a clock, for a stamp to be worth squeezing into one word
_UMAX = intrinsics.REDUCTION_OP.words.index("umax")


def _is_fence(instr: Instr) -> bool:
    if instr.op in intrinsics.ATOMICS:
        return bool(instr.indices[2] & _ORDERING)
    return instr.op is intrinsics.MEMORY_BARRIER


class Clocks:
    """Only those that the shader can advance exist."""

    def __init__(self, p: Probe, can_acquire: bool) -> None:
        self.p = p
        barriers = [instr for instr in p.places if instr.op is intrinsics.BARRIER and p.group_size > 1]
        self.epoch = p.local() if any(map(is_workgroup_barrier, barriers)) else None
        self.step = None if all(map(is_workgroup_barrier, barriers)) else p.local()
        self.clock = p.local() if can_acquire and any(map(_is_fence, p.places)) else None
        self.running = [clock for clock in (self.epoch, self.step, self.clock) if clock]
        if self.clock:
            self.known = p.local()  # whatever was stamped with a lower clock may have been handed over
            self.mailboxes = p.buffer("Clocks", lambda run: np.zeros(_MAILBOXES, np.uint32))
            self.pooled = [
                (own, p.variable(modes.MEM_SHARED, types.UINT)) for own in (self.clock, self.known) if barriers
            ]

    def advance(self, instr: Instr) -> None:
        p = self.p
        if self.clock and _is_fence(instr):
            self.clock.set(self.clock.get() + 1)
        if instr.op is not intrinsics.BARRIER or p.group_size == 1:
            return
        if self.epoch and is_workgroup_barrier(instr):
            self.epoch.set(self.epoch.get() + 1)
            if self.step:
                self.step.set(0)
        elif self.step:  # some of the subgroup may have passed more of them
            indices = (intrinsics.SCOPE_SUBGROUP, _UMAX)
            self.step.set(p.expr(p.b.emit(intrinsics.SCANS[0], types.UINT, [self.step.get().value], indices)) + 1)
        for own, pool in self.pooled if self.clock else ():
            p.atomic("umax", pool, own.get())
        p.keep()
        for own, pool in self.pooled if self.clock else ():
            own.set(p.load(pool))

    def exchange(self, address: Expr, releases: bool, acquires: bool) -> None:
        """Around an atomic access."""
        p = self.p
        if self.clock:
            mailbox = element(self.mailboxes, address % _MAILBOXES)
            if releases:
                p.atomic("umax", mailbox, self.clock.get())
            p.keep()
            if acquires:
                self.known.set(self.known.get().max(p.atomic("umax", mailbox, p.constant(0))))
                self.clock.set(self.clock.get().max(self.known.get()))


class Stamps:
    """The form of the stamps on shared memory, or on buffers. From the lowest bit: site, clocks, invocation.

    Sites count from 1, so that 0 is no stamp.
    """

    def __init__(self, clocks: Clocks, sites: int, is_shared: bool) -> None:
        p = self.p = clocks.p
        self.clocks = clocks
        self.is_shared = is_shared
        self.site_bits = sites.bit_length()
        spare = 32 - self.site_bits - (p.group_size - 1).bit_length()
        is_short = is_shared and spare >= _LEAST_BITS * len(clocks.running)
        self.type = types.UINT if is_short else types.UINT64
        self.low_bits = min(self.site_bits + spare, 31) if is_short else 32
        self.clock_bits = (self.low_bits - self.site_bits) // max(len(clocks.running), 1)
        self.shifts = {clock: self.site_bits + i * self.clock_bits for i, clock in enumerate(clocks.running)}

    @property
    def me(self) -> Expr:
        return self.p.local_number if self.is_shared else self.p.number

    def now(self, site: int) -> Expr:
        times = [clock.get().min((1 << self.clock_bits) - 1) << shift for clock, shift in self.shifts.items()]
        return (self.me.to(self.type) << self.low_bits) + fold("iadd", [self.p.constant(site), *times]).to(self.type)

    def owner(self, stamp: Expr) -> Expr:
        return (stamp >> self.low_bits).to(types.UINT)

    def _local_owner(self, stamp: Expr) -> Expr:
        return self.owner(stamp) if self.is_shared else self.owner(stamp) - (self.p.number - self.p.local_number)

    def is_foreign(self, stamp: Expr) -> Expr:
        """Whether it is from another workgroup."""
        if self.is_shared:
            return self.p.constant(0, types.BOOL)
        return stamp.ne(0) & (self._local_owner(stamp) >= self.p.group_size)

    def is_unordered(self, stamp: Expr) -> Expr:
        p, clocks, low = self.p, self.clocks, stamp.to(types.UINT)
        times = {clock: low >> shift & (1 << self.clock_bits) - 1 for clock, shift in self.shifts.items()}
        reasons = [low.eq(0) if self.low_bits == 32 else stamp.eq(0), self.owner(stamp).eq(self.me)]
        if clocks.epoch:
            reasons.append((times[clocks.epoch] < clocks.epoch.get()) & ~self.is_foreign(stamp))
        if clocks.step:
            size = p.system_value("SubgroupSize")
            is_near = ((self._local_owner(stamp) ^ p.local_number) < size) & ~self.is_foreign(stamp)
            reasons.append((times[clocks.step] < clocks.step.get()) & is_near)
        if clocks.clock:
            reasons.append(times[clocks.clock] < clocks.known.get())
        return ~fold("bor", reasons)

    def decode(self, stamp: int, finder: int) -> tuple[int, int]:
        """The site and the invocation, given the invocation that found the stamp."""
        first = finder - finder % self.p.group_size if self.is_shared else 0
        return stamp & (1 << self.site_bits) - 1, first + (stamp >> self.low_bits)

"""Turns derefs into byte offsets, each with the condition that all its indices are in bounds.

A private array is interleaved by lane, so that when all lanes use the same index the access is contiguous.
"""

from __future__ import annotations

from nirshade import limits
from nirshade.cpu import abi, ops
from nirshade.cpu.descriptors import Descriptors, checked_index
from nirshade.cpu.lower_large_arrays import scalar_count
from nirshade.cpu.ops import Address
from nirshade.errors import CompileError
from nirshade.nir import intrinsics, modes, structure, types
from nirshade.nir.builder import Builder
from nirshade.nir.expr import Expr
from nirshade.nir.ir import Constant, Instr, Shader, Value, Variable, deref_path, made_by
from nirshade.nir.layout import Layout, round_up
from nirshade.nir.walk import rewrite
from nirshade.passes.simplify import Simplifier

_SPACES = {modes.MEM_SHARED: "shared", modes.MEM_CONSTANT: "constant", modes.FUNCTION_TEMP: "scratch"}
_ATOMIC_LOAD = intrinsics.ATOMIC_OP.words.index("load")


class Memory:
    """Gives each variable of the kernel's own a place. The size of `scratch` is for one lane.

    Gangs that take turns at barriers each need their own private variables: there are `copies` of each, side by side.
    """

    def __init__(self, copies: int) -> None:
        self.copies = copies
        self.sizes = dict.fromkeys(_SPACES.values(), 0)
        self.constants = bytearray()
        self.counters: list[int] = []  # for each table of opt_defer_counters, the input word with its buffer's address
        self.offsets: dict[Variable, int] = {}

    def place(self, variable: Variable, layout: Layout) -> int:
        if variable not in self.offsets:
            space = _SPACES[variable.mode]
            start = round_up(self.sizes[space], 64 if space == "shared" else layout.alignment)
            start = self.offsets[variable] = 0 if "aliased" in variable.qualifiers and space == "shared" else start
            size = round_up(layout.size, layout.alignment) * (self.copies if space == "scratch" else 1)
            self.sizes[space] = max(self.sizes[space], start + size)
            limit = (
                min(limits.PRIVATE_BYTES * self.copies, limits.SHARED_BYTES)
                if space == "scratch"
                else limits.SHARED_BYTES
            )
            if self.sizes[space] > limit:
                raise CompileError(
                    f"{variable.name or 'an array'} takes {space} memory past the limit of {limit} bytes"
                )
            if space == "constant":
                assert isinstance(variable.initializer, Constant)
                self.constants = self.constants.ljust(self.sizes[space], b"\0")
                self._write(variable.initializer, layout, start)
        return self.offsets[variable]

    def _write(self, constant: Constant, layout: Layout, offset: int) -> None:
        if constant.type.components == 1:
            self.constants[offset : offset + layout.size] = constant.bits.to_bytes(layout.size, "little")
        for i, part in enumerate(() if constant.is_zero else constant.parts):
            self._write(part, layout.child(i), offset + layout.offset(i))


def lower_explicit_io(shader: Shader, descriptors: Descriptors, lanes: int, copies: int) -> Memory:
    memory = Memory(copies)

    def lower(b: Builder, instr: Instr) -> Value | None:
        op = instr.op
        if op is intrinsics.LOAD_DEREF:
            return _Access(b, instr, memory, descriptors, lanes).load_all()
        if op is intrinsics.STORE_DEREF:
            _Access(b, instr, memory, descriptors, lanes).store_all(Expr(b, instr.srcs[1]))
            return instr
        if op is intrinsics.DEREF_ATOMIC or op is intrinsics.DEREF_ATOMIC_SWAP:
            access = _Access(b, instr, memory, descriptors, lanes)
            return access.at(access.address, access.layout).atomic(instr.indices[0], instr.type, instr.srcs[1:])
        if op is intrinsics.ARRAY_LENGTH:
            access, member = _Access(b, instr, memory, descriptors, lanes), instr.indices[0]
            return access.length(access.layout.child(member), access.layout.offset(member)).to(instr.type).value
        return None

    rewrite(shader, lower, Simplifier)
    return memory


class _Access:
    """Follows the derefs of an instruction's first source. `address` and `layout` are where they lead."""

    def __init__(self, b: Builder, instr: Instr, memory: Memory, descriptors: Descriptors, lanes: int) -> None:
        self.b = b
        self.lanes = 0  # if interleaved
        self.size: Expr | None = None  # of the bound buffer
        variable, path = deref_path(instr.srcs[0])
        cast = made_by(variable, structure.DEREF_CAST)
        self.is_global = cast is not None
        if cast is not None:
            base, self.layout = Expr(b, cast.srcs[0]), Layout(variable.pointee)
            is_atomic_load = instr.op is intrinsics.DEREF_ATOMIC and instr.indices[0] == _ATOMIC_LOAD
            self.size = descriptors.room_at(base, instr.op is not intrinsics.LOAD_DEREF and not is_atomic_load)
            if self.layout.size > limits.REFERENT_BYTES:
                raise CompileError(f"{variable.pointee} is past the limit of {limits.REFERENT_BYTES} bytes")
            if self.layout.size >= abi.HUGE:
                self.size = self.size.to(types.UINT64)
            self.address = Address(base, self.size.like(0), self.size.constant(types.BOOL, 1))
        elif variable.mode in _SPACES and isinstance(variable, Variable):
            self.layout = Layout(variable.pointee)
            self.address = Address.of(b, _SPACES[variable.mode], memory.place(variable, self.layout))
            self.lanes = lanes if variable.mode is modes.FUNCTION_TEMP else 0
            if self.lanes and memory.copies > 1:
                gang = ops.emit(b, ops.GANG, types.UINT, indices=(memory.copies,))
                self.address = self.address.plus(gang * round_up(self.layout.size, self.layout.alignment))
        elif variable in descriptors.slots or not isinstance(variable, Variable):
            descriptor, block, path = descriptors.find(b, instr.srcs[0])
            self.layout = Layout(block)
            self.address = descriptor.address()
            self.size = descriptor.word(abi.SIZE, descriptor.offset_type)
        else:
            raise CompileError(f"a compute shader on the CPU cannot use the {variable.mode.name} {variable.name}")
        if instr.op is not intrinsics.ARRAY_LENGTH and scalar_count(instr.srcs[0].pointee) > limits.VALUE_SCALARS:
            raise CompileError(
                f"copying a whole {instr.srcs[0].pointee} is past the limit of {limits.VALUE_SCALARS} scalars"
            )
        # The runtime has checked that a buffer holds all of its block but the last array, which may be cut short.
        # Behind a reference nothing is known, unless an element of that array has been found to fit.
        self.is_known_to_fit = not self.is_global
        self.open_array, self.open_offset = self.layout.last_array() if self.size else (None, 0)
        for deref in path:
            if deref.op is structure.DEREF_PTR_AS_ARRAY:
                raise CompileError("the CPU back end does not support variable pointers")
            if not self.layout.children:
                raise CompileError(f"the CPU back end does not support {self.layout.type}")
            if deref.op is structure.DEREF_STRUCT:
                self.address = self.address.plus(self.layout.offset(deref.indices[0]))
                self.layout = self.layout.child(deref.indices[0])
            else:
                self.address = self.element(self.address, self.layout, Expr(b, deref.srcs[1]))
                self.is_known_to_fit |= self.layout is self.open_array
                self.layout = self.layout.child(0)

    def length(self, array: Layout, offset: int) -> Expr:
        """How many whole strides the buffer has from the offset on, as Vulkan counts a runtime array."""
        assert self.size is not None
        return (self.size.max(offset) - offset) / max(array.stride, 1)

    def element(self, address: Address, layout: Layout, index: Expr) -> Address:
        count: Expr | int = layout.type.count
        if layout is self.open_array:  # the last element needs no padding after it
            assert self.size is not None
            first_end = min(self.open_offset + layout.child(0).size, (1 << self.size.type.bit_size) - 1)
            fitting = (self.size >= first_end).select((self.size - first_end) / max(layout.stride, 1) + 1, 0)
            count = fitting.min(layout.type.count) if layout.type.count else fitting
        unsigned, ok = checked_index(index, count, address.offset.type)
        return address.plus(unsigned * layout.stride, ok)

    def at(self, address: Address, layout: Layout) -> Address:
        """Of a scalar or a contiguous vector."""
        if self.is_global and self.size is not None:
            address = address.plus(0, (address.base & layout.alignment - 1).eq(0))
            return address if self.is_known_to_fit else address.plus(0, address.offset + layout.size <= self.size)
        if not self.lanes:
            return address
        return Address(
            address.base, address.offset * self.lanes + ops.lane(self.b, self.lanes) * layout.size, address.ok
        )

    def is_one_access(self, layout: Layout) -> bool:
        type = layout.type
        return type.components == 1 or (type.components > 0 and not self.lanes and layout.stride == layout.alignment)

    def child_address(self, address: Address, layout: Layout, index: int) -> Address:
        if layout is self.open_array:
            return self.element(address, layout, ops.constant(self.b, types.UINT, index))
        return address.plus(layout.offset(index))

    def load_all(self) -> Value:
        return self.load(self.address, self.layout)

    def load(self, address: Address, layout: Layout) -> Value:
        type = layout.type
        if not self.is_one_access(layout):
            parts = [self.load(self.child_address(address, layout, i), layout.child(i)) for i in range(type.count)]
            return self.b.composite(type, parts)
        if type.base == "bool":
            return self.at(address, layout).load(type.rebased("uint", 32)).ne(0).value
        return self.at(address, layout).load(type).value

    def store_all(self, value: Expr) -> None:
        self.store(self.address, self.layout, value)

    def store(self, address: Address, layout: Layout, value: Expr) -> None:
        if self.is_one_access(layout):
            self.at(address, layout).store((value.to(types.UINT) if value.type.base == "bool" else value).parts())
        else:
            for i, part in enumerate(value.parts()):
                self.store(self.child_address(address, layout, i), layout.child(i), part)

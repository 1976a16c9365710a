"""The block being written, and the pointers and handles that its instructions need."""

from __future__ import annotations

from nirshade.nir import structure, types
from nirshade.nir.ir import NON_UNIFORM, Constant, Instr, Location, Value, same_place
from nirshade.nir.types import Type
from nirshade.spirv.writer.module import Module, put


class Block:
    """`phis` can be filled in after `words`."""

    __slots__ = ("id", "phis", "words")

    def __init__(self, id: int) -> None:
        self.id = id
        self.phis: list[int] = []
        self.words: list[int] = []


class Code:
    """Derefs and images are written where they are first needed, so that a chain of derefs is one instruction."""

    def __init__(self, module: Module, debug: bool) -> None:
        self.module = module
        self.debug = debug
        self.blocks: list[Block] = []
        self.block = Block(0)
        self.loc: Location | None = None
        self.in_scope: dict[object, int] = {}  # what was written on demand in the regions around here
        self.in_block: dict[object, int] = {}

    def start(self, block: Block) -> None:
        self.blocks.append(block)
        self.block, self.loc, self.in_block = block, None, {}

    def locate(self, loc: Location | None) -> None:
        if self.debug and not same_place(loc, self.loc):
            self.loc = loc
            self.put("Line" if loc else "NoLine", [self.module.string(loc.file), loc.line, loc.column] if loc else [])

    def put(self, name: str, operands: list[int]) -> None:
        put(self.block.words, name, operands)

    def add(self, name: str, type: int, operands: list[int], flags: int = 0) -> int:
        id = self.module.new_id()
        put(self.block.words, name, [type, id, *operands])
        if flags:
            self.module.decorate_flags(id, flags)
        return id

    def define(self, instr: Instr, name: str, operands: list[int]) -> None:
        self.module.ids[instr] = self.add(name, self.module.type(instr.type), operands, instr.flags)

    def ids(self, values: list[Value]) -> list[int]:
        return [self.id(value) for value in values]

    def id(self, value: Value) -> int:
        if not isinstance(value, Instr) or value.op.kind != "deref":
            return self.module.value(value)
        if value not in self.in_scope:
            self.in_scope[value] = self._access_chain(value)
        return self.in_scope[value]

    def _access_chain(self, deref: Instr) -> int:
        module, name = self.module, "AccessChain"
        base: Value = deref
        indices: list[int] = []
        while isinstance(base, Instr) and base.op.kind == "deref" and name == "AccessChain":
            if base.op is structure.DEREF_STRUCT:
                indices.append(module.value(module.shader.scalar(types.INT, base.indices[0])))
            elif base.op is structure.DEREF_ARRAY:
                indices.append(self._index(base.srcs[1]))
            else:
                name = "PtrAccessChain"
                indices.append(self.id(base.srcs[1]))
                self._give_stride(base)
            base = base.srcs[0]
        type = module.pointer_type(module.storage_class(deref), deref.pointee)
        return self.add(name, type, [self.id(base), *reversed(indices)], deref.flags)

    def _index(self, index: Value) -> int:
        """SPIR-V refuses a negative constant even where nothing runs it. The largest is just as far out of bounds."""
        most = (1 << index.type.bit_size - 1) - 1
        is_negative = isinstance(index, Constant) and index.bits > most
        return self.id(self.module.shader.scalar(index.type, most) if is_negative else index)

    def _give_stride(self, deref: Instr) -> None:
        module = self.module
        type = module.type(deref.type)
        if deref.indices[0] and ("stride", type) not in module.shared:
            module.shared["stride", type] = deref.indices[0]
            module.decorate(type, "ArrayStride", deref.indices[0])

    def derive(self, cache: dict[object, int], name: str, type: Type, operands: list[int], *derefs: Value) -> int:
        """An image, sampler or sampled image, which is NonUniform if a deref behind it is."""
        key = (name, *operands)
        if key not in cache:
            is_non_uniform = any(isinstance(deref, Instr) and deref.flags & NON_UNIFORM for deref in derefs)
            cache[key] = self.add(name, self.module.type(type), operands, NON_UNIFORM * is_non_uniform)
        return cache[key]

    def handle(self, deref: Value) -> int:
        return self.derive(self.in_scope, "Load", deref.pointee, [self.id(deref)], deref)

"""Where a texel is in a bound image, and how its bits stand for a colour."""

from __future__ import annotations

from nirshade.cpu import abi
from nirshade.cpu.descriptors import Descriptor, checked_index
from nirshade.cpu.ops import Address
from nirshade.nir import types
from nirshade.nir.expansions import from_normalized, to_normalized
from nirshade.nir.expr import Expr, fold, vec
from nirshade.nir.types import ImageType, Type


class Texels:
    """One level of an image. Its axes are, from the fastest: sample, x, y, z or layer."""

    def __init__(self, descriptor: Descriptor, image: ImageType, level: Expr | None = None) -> None:
        self.descriptor = descriptor
        self.image = image
        slot = descriptor.slot
        self.encoding = slot.encoding or image.texel.base
        self.bits = slot.bits or (32,)
        self.bytes = sum(self.bits) // 8
        self.word_bits = 64 if self.bits[0] == 64 else 8 * next(size for size in (4, 2, 1) if self.bytes % size == 0)
        self.sizes = [descriptor.word(abi.EXTENT + axis) for axis in range(image.dim.sizes)]
        self.start = descriptor.address()
        if level is not None:
            level, exists = checked_index(level, descriptor.word(abi.LEVELS), types.UINT)
            first: Expr | int = 0
            if slot.has_levels:
                self.sizes = [(size >> level).max(size.min(1)) for size in self.sizes]
                first = (
                    descriptor.word(level.min(abi.MAX_LEVELS - 1) + abi.LEVEL_STARTS, descriptor.offset_type)
                    * self.bytes
                )
            self.start = self.start.plus(first, exists)
        if image.is_array or image.dim.name == "Cube":
            self.sizes.append(descriptor.word(abi.LAYERS))

    def size(self) -> Expr:
        """As a size query gives it."""
        sizes = self.sizes
        if self.image.dim.name == "Cube":
            sizes = [*sizes[:2], sizes[2] / 6] if self.image.is_array else sizes[:2]
        return self.start.ok.select(vec(sizes), 0)

    def locate(self, coords: list[Expr], sample: Expr | None = None) -> Address:
        """Checks every coordinate against its size."""
        sizes = self.sizes
        if sample is not None and self.image.is_multisample:
            coords, sizes = [sample, *coords], [self.descriptor.word(abi.SAMPLES), *sizes]
        checked = [checked_index(coord, size, types.UINT) for coord, size in zip(coords, sizes, strict=True)]
        return self._address([coord for coord, _ in checked], sizes).plus(0, fold("band", [ok for _, ok in checked]))

    def locate_inside(self, coords: list[Expr]) -> Address:
        """For coordinates that are certain to be below their sizes."""
        return self._address(coords, self.sizes)

    def _address(self, coords: list[Expr], sizes: list[Expr]) -> Address:
        type = self.descriptor.offset_type
        index = coords[-1].to(type)
        for coord, size in zip(coords[-2::-1], sizes[-2::-1], strict=True):
            index = index * size.to(type) + coord.to(type)
        return self.start.plus(index * self.bytes)

    def read(self, address: Address) -> Expr:
        return address.load(types.vector("uint", self.word_bits, self.bytes * 8 // self.word_bits))

    def channel(self, words: Expr, index: int) -> Expr:
        """A normalized one is still an integer."""
        bits, (place, shift) = self.bits[index], divmod(sum(self.bits[:index]), self.word_bits)
        word = words[place] if bits == 64 else words[place].to(types.UINT)
        size = word.type.bit_size
        if self.encoding in ("int", "snorm"):
            return (word << size - shift - bits).view("int") >> size - bits
        field = word >> shift if shift + bits == size else word >> shift & (1 << bits) - 1
        return self._decode_float(field, bits) if "float" in self.encoding else field

    def _decode_float(self, field: Expr, bits: int) -> Expr:
        if bits == 32:
            return field.view("float")
        half = field << 15 - bits if bits < 16 else field  # the small ones are halves without a sign or the low bits
        return half.to(types.vector("uint", 16)).view("float").to(types.FLOAT)

    def color(self, channels: list[Expr], type: Type, ok: Expr) -> Expr:
        """Fills in the channels that the format lacks, with an alpha of 1 if the texel exists."""
        zero = channels[0].like(0)
        full = [*channels, zero, zero][:3] + (channels[3:] or [ok.select(zero.like(1), 0)])
        return vec(full[: type.components]).to(type.scalar)

    def load(self, address: Address, type: Type) -> Expr:
        words = self.read(address)
        channels = [self.channel(words, index) for index in range(len(self.bits))]
        if "norm" in self.encoding:
            channels = [
                from_normalized(part, self.bits[i], self.encoding == "snorm") for i, part in enumerate(channels)
            ]
        return self.color(channels, type, address.ok)

    def store(self, address: Address, color: Expr) -> None:
        parts = color.parts()
        parts += [parts[0].like(0)] * (len(self.bits) - len(parts))
        words: list[list[Expr]] = [[] for _ in range(self.bytes * 8 // self.word_bits)]
        position = 0
        for part, bits in zip(parts, self.bits, strict=False):
            words[position // self.word_bits].append(self._encode(part, bits) << position % self.word_bits)
            position += bits
        address.store([fold("ior", fields).to(types.vector("uint", self.word_bits)) for fields in words])

    def _encode(self, channel: Expr, bits: int) -> Expr:
        if bits == 64:
            return channel.to(types.UINT64)
        if self.encoding in ("int", "uint"):
            return channel.to(types.UINT) & (1 << bits) - 1
        number = channel.to(types.FLOAT)
        if "norm" in self.encoding:
            field = to_normalized(number, bits, self.encoding == "snorm").view("uint")
            return field & (1 << bits) - 1 if self.encoding == "snorm" else field
        if bits == 32:
            return number.view("uint")
        if bits == 16:
            return number.to(types.HALF).view("uint").to(types.UINT)
        half = (number < 0).select(0, number).to(types.HALF).view("uint").to(types.UINT)
        return (half & 0x7FFF) >> 15 - bits

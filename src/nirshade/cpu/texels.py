"""Where a texel is in a bound image, and how its bits stand for a colour."""

from __future__ import annotations

from typing import Final

from nirshade.cpu import abi, ops
from nirshade.cpu.abi import Look
from nirshade.cpu.descriptors import Descriptor, checked_index
from nirshade.cpu.ops import Address
from nirshade.nir import types
from nirshade.nir.expansions import from_normalized, to_normalized
from nirshade.nir.expr import Expr, fold, vec
from nirshade.nir.ir import made_by
from nirshade.nir.types import ImageType, Type

# The curved part of sRGB is x + (x - 1) times this polynomial, to 1 part in 25,000. That is exact at 1.
_SRGB: Final = [0.144646678, -0.40666206, 0.49255862, -0.398750151, 0.482077272, 0.963531287, -0.000846232088]


def _from_srgb(x: Expr) -> Expr:
    curve = x.like(_SRGB[0])
    for coefficient in _SRGB[1:]:
        curve = curve * x + coefficient
    return (x <= 0.04045).select(x * (1 / 12.92), curve * (x - 1) + x)


def _to_srgb(x: Expr) -> Expr:
    return (x > 0.0031308).select(x.op("fpow", 1 / 2.4) * 1.055 - 0.055, x * 12.92)


class View:
    """An image as one instruction sees it: the descriptor, the shader's type for it, and what is bound."""

    def __init__(self, descriptor: Descriptor, image: ImageType, look: Look) -> None:
        self.descriptor = descriptor
        self.image = image
        self.look = look
        self.encoding = look.encoding or image.texel.base
        self.bits = look.bits or (32,)
        self.is_normalized = self.encoding in ("unorm", "snorm", "srgb")

    def color(self, channels: list[Expr], ok: Expr) -> list[Expr]:
        """Fills in the channels that the format lacks, with an alpha of 1 if the texel exists, and swizzles."""
        zero = channels[0].like(0)
        one = ok.select(zero.like(1), 0)
        choices = [*[*channels, zero, zero][:3], *(channels[3:] or [one]), zero, one]
        return [choices["rgba01".index(letter)] for letter in self.look.swizzle]


class Texels:
    """One level of an image. Its axes are, from the fastest: sample, x, y, z or layer."""

    def __init__(self, view: View, level: Expr | None = None, is_sure: bool = False) -> None:
        """`is_sure` says that the level exists, and is the same in all lanes that have the same image."""
        descriptor, image = view.descriptor, view.image
        self.view = view
        self.descriptor = descriptor
        self.image = image
        self.encoding = view.encoding
        self.bits = view.bits
        self.bytes = sum(self.bits) // 8
        self.word_bits = 64 if self.bits[0] == 64 else 8 * next(size for size in (4, 2, 1) if self.bytes % size == 0)
        self.sizes = [descriptor.word(abi.EXTENT + axis) for axis in range(image.dim.sizes)]
        self.start, looks = descriptor.address(), descriptor.slot.looks
        if len(looks) > 1:  # inactive lanes load too, and theirs may be an image with smaller texels
            self.start = self.start.plus(0, descriptor.word(abi.LOOK).eq(looks.index(view.look)))
        self.is_uniform = made_by(self.start.base.value, ops.LOAD_INPUT) is not None and (level is None or is_sure)
        if level is not None:
            level, exists = checked_index(level, descriptor.word(abi.LEVELS), types.UINT)
            if view.look.has_levels:
                self.sizes = [(size >> level).max(size.min(1)) for size in self.sizes]
                self.start.base = descriptor.word(level.min(abi.MAX_LEVELS - 1) + abi.LEVEL_ADDRESSES, types.UINT64)
            self.start = self.start.plus(0, None if is_sure else exists)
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

    def read(self, address: Address, is_rare: bool = False) -> Expr:
        type = types.vector("uint", self.word_bits, self.bytes * 8 // self.word_bits)
        if is_rare:
            return ops.emit(address.ok.b, ops.LOAD_RARELY, type, address.base, address.offset, address.ok)
        return address.load(type)

    def can_read_pairs(self) -> bool:
        """It takes one small word to a texel, and the same unchanging image in every lane."""
        return self.bytes in (1, 2, 4) and self.is_uniform and self.start.is_constant

    def read_pair(self, address: Address) -> list[Expr]:
        """The texel there, and the one to its right."""
        type, ok = types.vector("uint", self.word_bits, 2), address.ok & (self.sizes[0] > 1)
        return ops.emit(ok.b, ops.LOAD_PAIR, type, address.base, address.offset, ok).parts()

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

    def decode(self, words: Expr, index: int) -> Expr:
        """A channel as the number that it stands for."""
        field, bits = self.channel(words, index), self.bits[index]
        if self.encoding == "srgb" and index < 3:
            return _from_srgb(field.view("int").to(types.FLOAT) * (1 / ((1 << bits) - 1)))
        return from_normalized(field, bits, self.encoding == "snorm") if self.view.is_normalized else field

    def load(self, address: Address, type: Type) -> Expr:
        words = self.read(address)
        color = self.view.color([self.decode(words, index) for index in range(len(self.bits))], address.ok)
        return vec(color[: type.components]).to(type.scalar)

    def store(self, address: Address, color: Expr) -> None:
        parts = color.parts()
        parts += [parts[0].like(0)] * (len(self.bits) - len(parts))
        if self.encoding == "srgb":
            parts[:3] = [_to_srgb(part.to(types.FLOAT)) for part in parts[:3]]
        words: list[list[Expr]] = [[] for _ in range(self.bytes * 8 // self.word_bits)]
        position = 0
        for part, bits in zip(parts, self.bits, strict=False):
            words[position // self.word_bits].append(self._encode(part, bits) << position % self.word_bits)
            position += bits
        address.store([fold("ior", fields).to(types.vector("uint", self.word_bits)) for fields in words])

    def _encode(self, channel: Expr, bits: int) -> Expr:
        if bits == 64:
            return channel.to(types.UINT64)
        if self.encoding in ("int", "uint"):  # one that does not fit is clamped, as lavapipe does
            whole = channel.to(types.UINT)
            if bits < 32 and self.encoding == "int":
                return whole.view("int").clamp(-1 << bits - 1, (1 << bits - 1) - 1).view("uint") & (1 << bits) - 1
            return whole.min((1 << bits) - 1) if bits < 32 else whole
        number = channel.to(types.FLOAT)
        if self.view.is_normalized:
            field = to_normalized(number, bits, self.encoding == "snorm").view("uint")
            return field & (1 << bits) - 1 if self.encoding == "snorm" else field
        if bits == 32:
            return number.view("uint")
        if bits == 16:
            return number.to(types.HALF).view("uint").to(types.UINT)
        half = (number < 0).select(0, number).to(types.HALF).view("uint").to(types.UINT)
        return (half & 0x7FFF) >> 15 - bits

"""Runs any compute shader on arrays of awkward sizes and contents, and checks that it keeps within them."""

import ctypes
import math
import mmap
import random

import numpy as np
from mutations import EDGES

import nirshade
from nirshade.cpu import abi
from nirshade.cpu.target import ISAS, can_run
from nirshade.nir import types
from nirshade.nir.formats import FORMATS

_PATTERN = 0xA5
_FENCE = 16 * mmap.PAGESIZE
_LARGEST = 1 << 20  # bytes; a block that needs more is given too few, and has to be refused
_FLOATS = np.array([0.25, 0.99, 1, -1, 7.5, 1e9, -1e30, np.inf, np.nan], np.float32).view(np.uint32).tolist()
_WORDS = [*range(12), *EDGES, *_FLOATS, (1 << 32) - 2, (1 << 30) + 1]
_libc = ctypes.CDLL(None)


class Arrays:
    """Each array lies in guard bytes, between pages that cannot be touched. Some lie right against such a page, so that
    a stray read shows too.
    """

    def __init__(self, chance):
        self.chance = chance
        self.guards = []
        self.addresses = []

    def new(self, shape, dtype):
        size = math.prod(shape) * np.dtype(dtype).itemsize
        room = (size // mmap.PAGESIZE + 3) * mmap.PAGESIZE
        whole = np.frombuffer(mmap.mmap(-1, room + 2 * _FENCE), np.uint8)
        for fence in (whole.ctypes.data, whole.ctypes.data + _FENCE + room):
            assert _libc.mprotect(ctypes.c_void_p(fence), ctypes.c_size_t(_FENCE), 0) == 0
        inside, start = whole[_FENCE:-_FENCE], self.chance.choice((0, mmap.PAGESIZE, room - size, room - size))
        inside[:] = _PATTERN
        self.guards += [inside[:start], inside[start + size :]]
        words = np.resize(np.array(self.chance.choices(_WORDS, k=64), np.uint32), size // 8 * 2 + 2)
        if self.addresses:
            words.view(np.uint64)[[0, *range(2, len(words) // 2, 2)]] = self.chance.choice(self.addresses)
        inside[start : start + size] = words.view(np.uint8)[:size]
        return inside[start : start + size].view(dtype).reshape(shape)

    def referents(self):
        """They point into themselves, at their edges too."""
        arrays = [self.new((size,), np.uint64) for size in (4, 32)]
        self.addresses = [
            a.ctypes.data + offset for a in arrays for offset in (0, 0, 0, -8, a.nbytes - 8, a.nbytes - 1)
        ]
        for array in arrays:
            array[::2] = self.chance.choices(self.addresses, k=len(array) // 2)
        return arrays

    def descriptor(self, resource):
        pick, type = self.chance.choice, resource.type
        if type is types.SAMPLER:
            return nirshade.Sampler(pick(abi.FILTERS), pick(abi.WRAPS))
        if not isinstance(type, types.ImageType):
            size = min(resource.least_bytes, _LARGEST) + pick((0, 1, 5, 19, 64)) * max(resource.layout.alignment, 1)
            return self.new((size,), np.uint8)
        extents = [pick((1, 2, 3, 8, 13)) for _ in range(type.dim.sizes)]
        shape = [2] * type.is_array + ([6, extents[0], extents[0]] if type.dim.name == "Cube" else extents)
        shape += [4] * type.is_multisample
        if type.kind == "image" and type.format:
            format = FORMATS[type.format]
            kind = {"unorm": "uint", "snorm": "int"}.get(format.encoding, format.encoding)
            channels, dtype = (1, "uint32") if format.is_packed else (len(format.bits), f"{kind}{format.bits[0]}")
            return self.new((*shape, channels), dtype)
        dtypes = (
            ("uint8", "float16", "float32")
            if type.texel.base == "float"
            else (f"{type.texel.base}{n}" for n in (8, 16, 32))
        )
        array = self.new((*shape, pick((1, 2, 3, 4))), pick(list(dtypes)))
        if type.kind == "image":
            return array
        return nirshade.Texture(array, pick(abi.FILTERS), pick(abi.WRAPS), mipmaps=pick((False, True)))


def run(shader, seed):
    """How the run ended, or None if the shader cannot be run with what is made for it here."""
    chance = random.Random(seed)
    arrays = Arrays(chance)
    try:
        interface = shader._form("program", shader._make_program).interface
        given = {"references": arrays.referents()} if interface.referents else {}
        for resource in interface.resources:
            count = min(abi.descriptor_count(resource.variable.pointee) or 2, 8) if resource.is_array else 1
            values = [arrays.descriptor(resource) for _ in range(count)]
            given[resource.binding or resource.name] = values if resource.is_array else values[0]
        isa = chance.choice([isa for isa in ISAS if can_run(isa)])
        with np.errstate(all="ignore"):  # mip levels are averaged from NaNs
            shader.dispatch(chance.choice((1, 3, (2, 2, 2))), given, timeout=0.02, threads=1, isa=isa)
        outcome = "ran"
    except nirshade.ShaderTimeoutError:
        outcome = "timed out"
    except (nirshade.CompileError, nirshade.UsageError):
        outcome = None
    assert all((guard == _PATTERN).all() for guard in arrays.guards), "the shader wrote outside an array"
    return outcome

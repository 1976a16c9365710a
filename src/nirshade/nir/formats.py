"""The texel formats that a storage image can declare."""

from __future__ import annotations

from nirshade.hints import Final


class Format:
    """`encoding` is float, ufloat, unorm, snorm, int or uint. `bits` lists the channels from red on."""

    __slots__ = ("bits", "encoding", "name", "spirv")

    def __init__(self, name: str, spirv: str, encoding: str, bits: tuple[int, ...]) -> None:
        self.name = name
        self.spirv = spirv
        self.encoding = encoding
        self.bits = bits

    @property
    def is_packed(self) -> bool:
        """Whether the channels share one 32-bit word."""
        return self.bits[0] % 8 != 0

    @property
    def base(self) -> str:
        """The kind of number that a shader sees."""
        return self.encoding if self.encoding in ("int", "uint") else "float"


def plain_format(encoding: str, size: int, channels: int) -> Format:
    stem = f"{'rgba'[:channels]}{size}"
    suffix = {"float": "f", "unorm": "", "snorm": "_snorm", "int": "i", "uint": "ui"}[encoding]
    return Format(stem + suffix, stem.capitalize() + suffix.replace("_s", "S"), encoding, (size,) * channels)


_SIZES: Final = {"float": (16, 32), "unorm": (8, 16), "snorm": (8, 16), "int": (8, 16, 32), "uint": (8, 16, 32)}
FORMATS: Final = {
    row.name: row
    for row in [
        *[plain_format(encoding, size, n) for encoding, sizes in _SIZES.items() for size in sizes for n in (1, 2, 4)],
        plain_format("int", 64, 1),
        plain_format("uint", 64, 1),
        Format("r11f_g11f_b10f", "R11fG11fB10f", "ufloat", (11, 11, 10)),
        Format("rgb10_a2", "Rgb10A2", "unorm", (10, 10, 10, 2)),
        Format("rgb10_a2ui", "Rgb10a2ui", "uint", (10, 10, 10, 2)),
    ]
}

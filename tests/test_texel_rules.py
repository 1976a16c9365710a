"""What a store makes of a value that its format cannot hold."""

import numpy as np
import pytest
from support import buffers, compute


@pytest.mark.parametrize(
    ("format", "dtype", "given", "stored"),
    [
        ("r8ui", "u1", [255, 256, 300, 2**32 - 1], [255] * 4),
        ("r16ui", "u2", [0, 300, 70000, 2**31], [0, 300, 65535, 65535]),
        ("r8i", "i1", [-1, 128, -200, -(2**31)], [-1, 127, -128, -128]),
        ("r16i", "i2", [-200, 70000, -70000, 2**31 - 1], [-200, 32767, -32768, 32767]),
        ("rgb10_a2ui", "u4", [0, 2, 4, 1024], [0, 0x80200802, 0xC0401004, 0xFFFFFFFF]),
        ("r8", "u1", [np.nan, np.inf, -np.inf, 0.99999], [0, 255, 0, 255]),
        ("r8_snorm", "i1", [np.nan, np.inf, -np.inf, -2], [0, 127, -127, -127]),
        ("r11f_g11f_b10f", "u4", [-1, -np.inf, -0.0, np.inf], [0, 0, 0, 0xF83E07C0]),
    ],
)
def test_a_value_out_of_range(format, dtype, given, stored):
    prefix = "u" if format.endswith("ui") else "i" if format.endswith("i") else ""
    declarations = buffers(f"{prefix}vec4 v") + f"layout(binding = 1, {format}) uniform {prefix}image1D image;"
    values, texels = np.repeat(np.array(given, f"{prefix or 'f'}4"), 4), np.zeros(4, dtype)
    compute("imageStore(image, int(i), v[i]);", declarations, (4,)).dispatch(1, {"v": values, "image": texels})
    assert texels.tolist() == stored

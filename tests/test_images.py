"""Storage images and textures on the CPU."""

import numpy as np
import pytest
from references import vulkan
from support import buffers, compute, compute_module
from vulkan_device import StorageImage, for_nirshade

import nirshade
from nirshade.nir.formats import FORMATS

RANDOM = np.random.default_rng(0)


def beside_lavapipe(module, groups, resources, isa="host"):
    expected = vulkan().run(module, groups, resources)
    nirshade.compile(module).dispatch(groups, for_nirshade(resources), isa=isa)
    return expected


def vulkan_format(format):
    packed = {"r11f_g11f_b10f": "B10G11R11_UFLOAT", "rgb10_a2": "A2B10G10R10_UNORM", "rgb10_a2ui": "A2B10G10R10_UINT"}
    if format.is_packed:
        return f"{packed[format.name]}_PACK32"
    channels = "".join(f"{letter}{bits}" for letter, bits in zip("RGBA", format.bits, strict=False))
    return f"{channels}_{({'float': 'sfloat', 'int': 'sint'}).get(format.encoding, format.encoding).upper()}"


@pytest.mark.parametrize(
    "format", [format for format in FORMATS.values() if format.bits != (64,)], ids=lambda format: format.name
)
def test_storage_formats(format):
    prefix = format.base[0].strip("f")
    declarations = (
        buffers(f"{prefix}vec4 colors") + f"layout(binding = 1, {format.name}) uniform {prefix}image2D image;"
    )
    body = (
        "ivec2 at = ivec2(i % 8, i / 8); imageStore(image, at, colors[i]); "
        "memoryBarrierImage(); colors[i] = imageLoad(image, at);"
    )
    if prefix:
        colors = RANDOM.integers(-2 * (prefix == "i"), 4 if format.is_packed else 120, (32, 4)).astype(f"{prefix}4")
    else:  # exact in the smallest floats, and never half way between two normalized values
        colors = (RANDOM.choice([-24, -5, 0, 1, 3, 7, 13, 16, 40], (32, 4)) / 16).astype("f4")
    kind = "u" if format.is_packed else {"unorm": "u", "snorm": "i"}.get(format.encoding, format.encoding[0])
    pixels = (
        np.zeros((4, 8, 1), "u4")
        if format.is_packed
        else np.zeros((4, 8, len(format.bits)), f"{kind}{format.bits[0] // 8}")
    )
    resources = [colors, StorageImage(pixels, vulkan_format(format))]
    expected = beside_lavapipe(compute_module(body, declarations, (32,)), (1,), resources)
    np.testing.assert_array_equal(pixels, expected[1])
    np.testing.assert_allclose(colors, expected[0], rtol=2e-7)


@pytest.mark.parametrize(
    ("suffix", "shape", "coord", "index", "size"),
    [
        ("1D", (5,), "3", (3,), [5]),
        ("Buffer", (5,), "3", (3,), [5]),
        ("1DArray", (2, 5), "ivec2(3, 1)", (1, 3), [5, 2]),
        ("3D", (2, 3, 5), "ivec3(4, 2, 1)", (1, 2, 4), [5, 3, 2]),
        ("2DArray", (2, 3, 5), "ivec3(4, 2, 1)", (1, 2, 4), [5, 3, 2]),
        ("Cube", (6, 3, 3), "ivec3(1, 2, 4)", (4, 2, 1), [3, 3]),
        ("CubeArray", (2, 6, 3, 3), "ivec3(1, 2, 10)", (1, 4, 2, 1), [3, 3, 2]),
        ("2DMSArray", (2, 3, 5, 4), "ivec3(4, 2, 1), 3", (1, 2, 4, 3), [5, 3, 2]),
    ],
)
def test_storage_image_dimensions(suffix, shape, coord, index, size):
    declarations = buffers("ivec4 v") + f"layout(binding = 1, r32i) uniform iimage{suffix} image;"
    outside = coord.replace("3", "9") if coord == "3" else coord.replace("(", "(100 + ")
    body = f"""imageStore(image, {coord}, ivec4(7)); imageStore(image, {outside}, ivec4(9));
        v[0] = ivec4(imageAtomicAdd(image, {coord}, 2), imageAtomicCompSwap(image, {coord}, 9, 11), 0, 0);
        v[1] = imageLoad(image, {outside}); v[2].{"xyz"[: len(size)]} = imageSize(image);"""
    result, pixels = np.zeros((3, 4), "i4"), np.zeros((*shape, 1), "i4")
    compute(body, declarations).dispatch(1, {"v": result, "image": pixels})
    assert result.tolist() == [[7, 9, 0, 0], [0, 0, 0, 0], [*size, 0, 0, 0][:4]]
    assert pixels[index] == pixels.sum() == 11


def test_the_lanes_that_a_shaders_own_check_turns_away_are_still_checked():
    declarations = buffers("uint v") + "layout(binding = 1, r32ui) uniform uimage1D image;"
    shader = compute("uint j = v[i]; if (j < imageSize(image)) v[i] = imageLoad(image, int(j)).x;", declarations, (16,))
    data = np.array([1, 400_000_000] * 8, "u4")
    shader.dispatch(1, {"v": data, "image": np.array([5, 6], "u4")})
    assert data.tolist() == [6, 400_000_000] * 8


def test_separate_samplers_and_arrays_of_textures():
    declarations = (
        buffers("float v") + "layout(binding = 1) uniform texture2D maps[]; layout(binding = 2) uniform sampler how;"
    )
    shader = compute(
        "v[i] = textureLod(sampler2D(maps[nonuniformEXT(i)], how), vec2(0.6, 0.5), 0).x;", declarations, (4,)
    )
    maps, result = [np.array([[0, 1 + i]], "f4") for i in range(3)], np.ones(4, "f4")
    shader.dispatch(1, {"v": result, "maps": maps, "how": nirshade.Sampler("nearest")})
    assert result.tolist() == [1, 2, 3, 0]
    shader.dispatch(1, {"v": result, "maps": [nirshade.Texture(pixels, "linear") for pixels in maps]})
    np.testing.assert_allclose(result, [0.7, 1.4, 2.1, 0], rtol=1e-6)

"""A call of each texture function that a sampler type has, and textures to call them on."""

import numpy as np
from vulkan_images import Sampled

SHAPES = {"1D": (16,), "2D": (8, 16), "3D": (4, 8, 16), "Cube": (6, 8, 8)}
MIPMAPPED = ["1D", "1DArray", "2D", "2DArray", "3D", "Cube", "CubeArray"]
FLOAT_TYPES = [f"sampler{dim}" for dim in MIPMAPPED] + [f"sampler{dim}Shadow" for dim in MIPMAPPED if dim != "3D"]
# What the calls take. A point is 4 floats of position, then a layer, a reference, a level of detail, and a fraction.
INPUTS = "vec3 p = a.xyz; float q = a.w, layer = b.x, ref = b.y, lod = b.z; int level = int(b.w * 3);"


def random_texture(random, type, dtype="f4", channels=4, levels=4, **options):
    dim = type.partition("sampler")[2]
    shape = SHAPES["Cube" if "Cube" in dim else dim[:2]]
    fixed, shrinking = (3,) * ("Array" in dim) + shape[: "Cube" in dim], shape["Cube" in dim :]
    shapes = [
        (*fixed, *[max(size >> level, 1) for size in shrinking], 1 if "Shadow" in dim else channels)
        for level in range(levels)
    ]
    if np.dtype(dtype).kind == "f":
        return Sampled(type, [random.random(shape).astype(dtype) for shape in shapes], **options)
    limits = np.iinfo(dtype)
    arrays = [random.integers(max(limits.min, -99999), min(limits.max, 99999), shape, dtype) for shape in shapes]
    return Sampled(type, arrays, **options)


def random_points(random, count):
    """Away from where nearest filtering could round either way."""
    position = (random.integers(-40, 72, (count, 3)) + random.uniform(0.2, 0.8, (count, 3))) / 32
    layer, lod = (random.integers(-1, 4, count) + random.choice([-0.3, 0.2, 0.4], count) for _ in range(2))
    q, reference, fraction = random.choice([0.5, 2, -4], count), random.uniform(-0.1, 1.1, count), random.random(count)
    return np.column_stack([position, q, layer, reference, lod, fraction]).astype("f4")


def _vector(prefix, *parts):
    """Each part is a swizzle or a scalar."""
    count = sum(len(part.partition(".")[2]) or 1 for part in parts)
    return f"{prefix}vec{count}({', '.join(parts)})" if count > 1 else f"{'int' if prefix else 'float'}({parts[0]})"


def calls(type, is_implicit=False):
    """Expressions in `tex` and INPUTS. The implicit ones need derivatives."""
    is_cube, is_array, is_shadow = (word in type for word in ("Cube", "Array", "Shadow"))
    count = 3 if is_cube else int(type.partition("sampler")[2][0])
    axes, is_plain = "xyz"[:count], not is_cube and not is_array
    p, layer = f"p.{axes}", ["layer"] * is_array
    reference = ["0"] * (count == 1 and not is_array) + ["ref"] if is_shadow else []
    place = _vector("", p, *layer)
    coord = f"{place}, ref" if is_cube and is_array and is_shadow else _vector("", p, *layer, *reference)
    projected, offset = f"{_vector('', p, *reference, '1')} * q", f"ivec3(-3, 2, 1).{axes}"
    # Powers of two along one axis, for which lavapipe's approximate logarithm is exact.
    steps = f"vec3(exp2(floor(lod)) / 16, 0, 0).{axes}, vec3(0, 0.001, 0).{axes}"
    if is_implicit:
        forms = [("", ""), ("", ", lod")][: 1 + (not is_shadow or not is_array or count == 1)]
    else:
        forms = [("Lod", ", lod")] * (not is_shadow or is_plain or count == 1) + [("Grad", f", {steps}")] * (
            not is_cube
        )
    found = []
    for name, extra in forms:
        moved = f", {offset}{extra}" if is_implicit else f"{extra}, {offset}"
        found += [f"texture{name}(tex, {coord}{extra})"] + [f"texture{name}Offset(tex, {coord}{moved})"] * (not is_cube)
        if is_plain:  # the offset goes with one of the two forms
            has_offset = (name, extra) == forms[0]
            found.append(f"textureProj{name}{'Offset' * has_offset}(tex, {projected}{moved if has_offset else extra})")
    if is_implicit:
        return found
    if count == 2 or is_cube:
        before, after = (", ref", "") if is_shadow else ("", ", 1")
        offsets = "ivec2[](ivec2(0), ivec2(1, 2), ivec2(-2, 0), ivec2(3))"
        gathers = [("", ""), ("Offset", ", ivec2(level, -5)"), ("Offsets", f", {offsets}")][: 1 if is_cube else 3]
        found += [f"textureGather{name}(tex, {place}{before}{extra}{after})" for name, extra in gathers]
    if not is_cube and not is_shadow:
        texel = _vector("i", f"(fract(p) * vec3(3, 2, 1)).{axes}", *["level"] * is_array)
        found += [f"texelFetch(tex, {texel}, level)", f"texelFetchOffset(tex, {texel}, level, ivec3(1, 0, 0).{axes})"]
    padding = ", 0" * (3 - (2 if is_cube else count) - is_array)
    return [*found, f"vec4(textureSize(tex, level){padding}, textureQueryLevels(tex))"]


def assert_agree(ours, theirs, labels, tolerance):
    """The first axis follows the labels."""
    wrong = {
        label: f"{(~close).sum()} values, up to {np.abs(mine - reference).max():.3g}"
        for label, mine, reference in zip(labels, ours, theirs, strict=True)
        if not (close := np.isclose(mine, reference, 0, tolerance)).all()
    }
    assert not wrong, "\n".join(f"{label}: {fault}" for label, fault in wrong.items())

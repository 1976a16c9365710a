"""Every overload in the tables is called, and must give valid SPIR-V and GLSL IR that reads back."""

import pytest
from references import check_valid

import nirshade
from nirshade.glsl.builtins import functions, textures, variables
from nirshade.glsl.language import Language
from nirshade.glsl.typenames import TYPE_NAMES, named_type, type_name
from nirshade.nir.types import ImageType

EXTENSIONS = [name for name in Language(460, "", None).extensions() if name != "ARB_compatibility"]
LAYOUTS = {
    "vert": "",
    "frag": "",
    "comp": "",
    "geom": "layout(points) in; layout(points, max_vertices = 1) out;",
    "tesc": "layout(vertices = 3) out;",
    "tese": "layout(quads) in;",
    "mesh": "layout(triangles, max_vertices = 3, max_primitives = 1) out;",
    **dict.fromkeys(["task", "rgen", "rint", "rahit", "rchit", "rmiss", "rcall"], ""),
}


def language(stage):
    found = Language(460, "compatibility", None)
    found.set_stage(stage)
    found.set_behavior(EXTENSIONS, "enable")
    return found


def check(stage, declarations, statements):
    head = "".join(f"#extension GL_{name} : require\n" for name in EXTENSIONS)
    source = f"#version 460 compatibility\n{head}{LAYOUTS[stage]}\n{declarations}\nvoid main() {{\n{statements}\n}}"
    shader = nirshade.compile(source, stage=stage, optimize=False, spirv_version=(1, 5))
    check_valid(shader.to_spirv(), "spv1.5")
    assert nirshade.compile(shader.to_glsl_ir(), language="glsl-ir", optimize=False).to_nir() == shader.to_nir()


def call(signature, first=""):
    names, setup = [], ""
    is_ordered = "tomic" in signature.name or "Barrier" in signature.name
    order = {"memoryBarrier": [2, 64, 8], "controlBarrier": [2, 2, 0, 0]}.get(signature.name, [2, 0, 0, 0, 0])
    for i, param in enumerate(signature.params):
        type = type_name(param.type)
        if "const" in param.qualifiers and is_ordered:
            names.append(str(order.pop(0)))
        elif "const" in param.qualifiers:
            names.append(f"{type}({', '.join(['ivec2(1)'] * 4) if param.type.depth else 1})")
        elif first and not i:
            names.append(first)
        elif type == "accelerationStructureEXT":
            names.append(f"{type}(uvec2(0))")
        else:
            names.append(f"a{i}")
            setup += f"{type} a{i};"
    return f"{{ {setup} {signature.name}({', '.join(names)}); }}"


@pytest.mark.parametrize("stage", ["frag", "comp", "geom"])
def test_functions(stage):
    declarations, calls, here, elsewhere = {}, [], language(stage), language("frag")
    for name in functions.FUNCTIONS:
        for signature, gate in functions.overloads(name, here):
            first, place = signature.params[0] if signature.params else None, ""
            if first and ("place" in first.qualifiers or first.type.name == "atomic_uint"):
                place = f"place_{first.type}"
                storage = (
                    "layout(binding = 0) uniform {} {};" if first.type.is_opaque else "buffer B{1} {{ {0} {1}; }};"
                )
                place, storage = (f"in_{place}", "in {} {};") if "interpolate" in name else (place, storage)
                declarations[place] = storage.format(first.type, place)
            if stage == "frag" or not elsewhere.has(gate):
                calls.append(call(signature, place))
    assert len(calls) > (3000 if stage == "frag" else 3)
    check(stage, "\n".join(declarations.values()), "\n".join(calls))


@pytest.mark.parametrize("kind", ["sampler", "texture", "image", "subpassInput"])
def test_textures_and_images(kind):
    declarations, calls, here = [], [], language("frag")
    for name in sorted(name for name in TYPE_NAMES if kind in name and isinstance(named_type(name)[0], ImageType)):
        image = named_type(name)[0]
        formats = {"float": "r32f", "int": "r32i", "uint": "r32ui"}
        layout = {"image": formats[image.texel.base], "subpassInput": "input_attachment_index = 0"}.get(kind, "set = 0")
        declarations.append(f"layout({layout}) uniform {name} the_{name};")
        for function in sorted(textures.NAMES):
            calls += [call(one, f"the_{name}") for one, gate in textures.overloads(function, image) if here.has(gate)]
    assert len(calls) >= len(declarations)
    check("frag", "\n".join(declarations), "\n".join(calls))


@pytest.mark.parametrize("stage", LAYOUTS)
def test_variables(stage):
    here = language(stage)
    names = [name for name, rows in variables.VARIABLES.items() for row in rows if stage in row[1] and here.has(row[4])]
    uses = [f"{name}{'[0]' * ('[' in variables.VARIABLES[name][0][2])};" for name in names if "Rate" not in name]
    check(
        stage, "", "\n".join(uses + [f"{name};" for name, (_, gate) in variables.CONSTANTS.items() if here.has(gate)])
    )


def test_multisample_operations_keep_mesa_s_names():
    source = """#version 450
    uniform sampler2DMSArray t; layout(rgba8) uniform image2DMS i; out vec4 c;
    void main() { c = texelFetch(t, textureSize(t), gl_SampleID) * textureSamples(t) * imageSamples(i); }"""
    text = nirshade.compile(source, stage="frag").to_nir()
    assert all(word in text for word in ("txf_ms", "ms_index", "txs", "texture_samples", "image_deref_samples"))


def test_storing_small_types_needs_no_arithmetic():
    source = """#version 450\n#extension GL_EXT_shader_16bit_storage : require
    buffer B { float16_t h[]; }; void main() { h[0] = float16_t(float(h[1]) * 2.0); }"""
    shader = nirshade.compile(source, stage="comp")
    check_valid(shader.to_spirv())
    assert "capabilities: Shader StorageBuffer16BitAccess\n" in shader.to_nir()


def test_a_stored_small_vector_is_not_built_from_small_scalars():
    source = """#version 450\n#extension GL_EXT_shader_16bit_storage : require
    buffer B { float x; f16vec4 h; }; void main() { h = f16vec4(vec4(x)); }"""
    check_valid(nirshade.compile(source, stage="comp").to_spirv())

"""Modern Vulkan, from our GLSL front end and from glslc's SPIR-V. The shaders are in tests/data/vulkan."""

import re
from pathlib import Path

import numpy as np
import pytest
from references import assemble, check_valid, disassemble, tool
from support import round_trip

import nirshade
from nirshade.cli.glslc import main as glslc_main

FOLDER = Path(__file__).parents[1] / "data/vulkan"
every_shader = pytest.mark.parametrize("path", sorted(FOLDER.iterdir()), ids=lambda path: path.name)
both_forms = pytest.mark.parametrize("optimize", [False, True])


def from_glslc(path):
    return tool("glslc", "--target-env=vulkan1.3", path, "-o", "-")


def with_extensions(names, text):
    return "#version 460\n" + "".join(f"#extension GL_{name} : require\n" for name in names.split()) + text


@every_shader
@both_forms
def test_what_each_needs_survives_every_form(path, optimize):
    expected = re.search("// expect: (.*)", path.read_text())[1].split()
    ours = nirshade.load(path, optimize=optimize)
    from_text = nirshade.compile(ours.to_glsl_ir(), language="glsl-ir", optimize=optimize)
    assert (from_text.to_glsl_ir(), from_text.to_nir()) == (ours.to_glsl_ir(), ours.to_nir())
    for shader in (ours, nirshade.compile(from_glslc(path), optimize=optimize)):
        parsed = nirshade.compile(shader.to_nir(), language="nir", optimize=False)
        assert parsed.to_nir() == shader.to_nir()
        listing = disassemble(check_valid(parsed.to_spirv()))
        assert [word for word in expected if word not in listing] == []


@every_shader
def test_the_interface_is_glslc_s(path):
    def interface(shader):
        found = shader.reflect()
        varyings = [(one.name, one.type, one.location) for one in found.inputs + found.outputs]
        resources = [one._replace(qualifiers=[]) for one in found.resources + found.push_constants]
        payloads = sorted((one.kind, one.type) for one in found.payloads or [])
        referents = {one.name: [member[:7] for member in one.members] for one in found.references or []}
        return found.stage, found.execution_modes, sorted(varyings), sorted(resources), payloads, referents

    assert interface(nirshade.load(path, target_env="vulkan1.3")) == interface(round_trip(from_glslc(path)))


def test_reflection_of_rays_and_references():
    camera = nirshade.load(FOLDER / "camera.rgen").reflect()
    assert [(one.kind, one.binding) for one in camera.resources][::2] == [
        ("acceleration_structure", 0),
        ("shader_record", None),
    ]
    assert [one[1:] for one in camera.payloads] == [
        ("ray_payload", "Hit", 0),
        ("ray_payload", "float", 3),
        ("callable_data", "vec3", 0),
    ]
    tree = nirshade.load(FOLDER / "tree.vert").specialize({"CHILDREN": 4}).reflect()
    root = tree.push_constants[0].members[1]
    node = tree.references[root.reference]
    assert (root.type, root.offset, root.size, node.size) == ("Node", 8, 8, 112)
    assert [member.reference for member in node.members] == [None, 1, None, root.reference]


def test_specializing_resizes_cooperative_matrices():
    shader = nirshade.load(FOLDER / "tiles.comp").specialize({"SIZE": 8})
    check_valid(shader.to_spirv())
    assert set(re.findall(r"coopmat<\w+, 3, ([^>]*), \d>", shader.to_nir())) == {"8, 8"}


def test_the_glslc_command_knows_the_stages(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    assert glslc_main(["-c", "--target-env=vulkan1.2", *map(str, FOLDER.iterdir())]) == 0
    assert {path.name.split(".")[0] for path in tmp_path.glob("*.spv")} == {path.stem for path in FOLDER.iterdir()}


@both_forms
def test_shared_blocks_overlap(optimize):
    results = np.zeros(4, np.uint32)
    nirshade.load(FOLDER / "views.comp", optimize=optimize).dispatch(1, {"results": results})
    assert results.tolist() == [16, 12, 8, 4]


def test_a_null_initializer_clears_shared_memory_for_each_workgroup():
    text = "shared uint n = {}; buffer B { uint seen[]; }; void main() { n += 5; seen[gl_WorkGroupID.x] = n; }"
    shader, seen = nirshade.compile(with_extensions("EXT_null_initializer", text), stage="comp"), np.zeros(9, np.uint32)
    assert "OpConstantNull" in disassemble(check_valid(shader.to_spirv()))
    shader.dispatch(9, {"seen": seen}, threads=1)
    assert (seen == 5).all()


def integer_kernel(statement, a, b, result):
    """`statement` computes r[i] from a[i] and b[i]. Checks that folding gives what running does."""
    head = with_extensions(
        "EXT_integer_dot_product EXT_shader_explicit_arithmetic_types EXT_scalar_block_layout",
        "".join(
            f"layout(scalar) buffer {name.upper()} {{ {glsl_type(array)} {name}[]; }};"
            for name, array in zip("abr", (a, b, result), strict=True)
        ),
    )
    folded, constant = result.copy(), ""
    for i in range(8):
        values = {name: literal(array, i) for name, array in zip("abr", (a, b, result), strict=True)}
        constant += f"r[{i}] = {re.sub(r'([abr])_i', lambda m, values=values: values[m[1]], statement)};"
    running = f"uint i = gl_WorkGroupID.x; r[i] = {statement.replace('_i', '[i]')};"
    for body, target, groups in ((constant, folded, 1), (running, result, len(result))):
        module = check_valid(nirshade.compile(f"{head} void main() {{ {body} }}", stage="comp").to_spirv())
        nirshade.compile(module).dispatch(groups, {"a": a, "b": b, "r": target})
    assert folded[:8].tolist() == result[:8].tolist()
    return result.tolist()


def glsl_type(array):
    kind, bits = array.dtype.kind, 8 * array.itemsize
    return f"{kind}{bits}vec{array.shape[1]}" if array.ndim > 1 else f"{array.dtype.name}_t"


def literal(array, i):
    return f"{glsl_type(array)}({', '.join(f'{n % (1 << 64)}ul' for n in np.ravel(array[i]).tolist())})"


def edgy(rng, dtype, shape):
    info = np.iinfo(dtype)
    edges = rng.choice(np.array([info.min, info.max, 0, 1], dtype), shape)
    return np.where(rng.random(shape) < 0.5, edges, rng.integers(info.min, info.max, shape, dtype))


@pytest.mark.parametrize("signs", ["ii", "uu", "iu", "ui"])
@pytest.mark.parametrize("form", ["Packed4x8", "1x4", "2x3", "8x2"])
def test_integer_dot_products(signs, form):
    size, count = (1, 4) if form == "Packed4x8" else map(int, form.split("x"))
    rng, dtype = np.random.default_rng(size), np.dtype(f"{min(signs)}{max(size, 4)}")
    a, b = (edgy(rng, f"{sign}{size}", (64, count)) for sign in signs)
    start, info = edgy(rng, dtype, 64), np.iinfo(dtype)
    exact = (a.astype(object) * b.astype(object)).sum(1)
    if form == "Packed4x8":
        a, b = a.view(f"{signs[0]}4").ravel(), b.view(f"{signs[1]}4").ravel()
    name = f"dot{form if form == 'Packed4x8' else ''}"
    wrapped = (exact - info.min) % (1 << info.bits) + info.min
    assert integer_kernel(f"{name}EXT(a_i, b_i)", a, b, start.copy()) == wrapped.tolist()
    saturated = np.array(integer_kernel(f"{name}AccSatEXT(a_i, b_i, r_i)", a, b, start.copy()), object)
    is_defined = wrapped == exact
    assert (saturated == np.clip(exact + start.astype(object), info.min, info.max))[is_defined].all()


@pytest.mark.parametrize("dtype", ["i1", "u1", "i2", "u2", "i8", "u8"])
def test_bit_functions_of_other_sizes(dtype):
    rng, bits = np.random.default_rng(1), 8 * int(dtype[1])
    a = edgy(rng, dtype, 64) >> rng.integers(bits, size=64).astype(dtype) << rng.integers(bits, size=64).astype(dtype)
    expected = {
        "bitCount": [(n % (1 << bits)).bit_count() for n in a.tolist()],
        "findLSB": [(n & -n).bit_length() - 1 for n in a.tolist()],
        "findMSB": [max(n, ~n).bit_length() - 1 for n in a.tolist()],
    }
    for name, numbers in expected.items():
        assert integer_kernel(f"{name}(a_i)", a, a, np.zeros(64, f"i{dtype[1]}")) == numbers
    if bits < 64:
        mirrored = np.array([int(f"{n % (1 << bits):0{bits}b}"[::-1], 2) for n in a.tolist()]).astype(dtype)
        assert integer_kernel("bitfieldReverse(a_i)", a, a, np.zeros_like(a)) == mirrored.tolist()
        field = integer_kernel(f"bitfieldExtract(a_i, int{bits}_t(1), int{bits}_t(7))", a, a, np.zeros_like(a))
        assert field == (a << bits - 8 >> bits - 7).tolist()


def test_a_small_unsigned_integer_is_promoted_to_int():
    a = np.full(64, 0xF0, "u1")
    assert integer_kernel("bitfieldExtract(a_i, 4, 4)", a, a, np.zeros(64, "i4")) == [-1] * 64


@both_forms
def test_storing_a_small_constant_needs_no_arithmetic_capability(optimize):
    text = """layout(binding = 0) buffer B { float16_t h; int16_t s; u8vec2 v; };
    void main() { h = float16_t(-1.5); s = int16_t(-4); v = u8vec2(uvec2(1, 200)); }"""
    source = with_extensions("EXT_shader_8bit_storage EXT_shader_16bit_storage", text)
    shader = nirshade.compile(source, stage="comp", optimize=optimize)
    assert not re.search("Capability (Float16|Int16|Int8)", disassemble(check_valid(shader.to_spirv())))
    block = np.zeros(1, shader.dtype("B"))
    shader.dispatch(1, {"B": block})
    assert (block["h"][0], block["s"][0], block["v"][0].tolist()) == (-1.5, -4, [1, 200])


QUERY = "uniform accelerationStructureEXT s; void main() { rayQueryEXT q; rayQueryTerminateEXT(q); }"


@pytest.mark.parametrize(
    ("shader", "message"),
    [
        (lambda: nirshade.load(FOLDER / "tiles.comp"), "does not support cooperative matrices"),
        (lambda: nirshade.compile(with_extensions("EXT_ray_query", QUERY), stage="comp"), "not support ray queries"),
        (lambda: nirshade.load(FOLDER / "camera.rgen"), "only compute shaders can be dispatched"),
        (lambda: nirshade.load(FOLDER / "meshlet.mesh"), "only compute shaders can be dispatched"),
    ],
)
def test_what_cannot_run_says_so(shader, message):
    with pytest.raises(nirshade.Error, match=message):
        shader().dispatch(1)


REFERENCE = "layout(buffer_reference) buffer R { int x; int rest[]; }; uniform U { R r; };"
TILE = "coopmat<float, gl_ScopeSubgroup, 8, 8, gl_MatrixUseA>"
MESH = "layout(points, max_vertices = 2, max_primitives = 1) out;"
ORDER = "shared uint n; void f() {{ atomicStore(n, 1u, gl_ScopeDevice, {}); }}"


@pytest.mark.parametrize(
    ("stage", "extensions", "text", "message"),
    [
        ("rgen", "EXT_ray_tracing", "void main() { executeCallableEXT(0, 4); }", "no callable data has the location 4"),
        ("rgen", "EXT_ray_tracing", "hitAttributeEXT vec2 a;", "needs a ray intersection shader"),
        ("rchit", "EXT_ray_tracing", "hitAttributeEXT vec2 a; void f() { a.x = 1; }", "'a' is an input"),
        ("rchit", "EXT_ray_tracing", "rayPayloadInEXT float a; rayPayloadInEXT int b;", "only one variable of this"),
        ("rchit", "EXT_ray_tracing", "void f() { terminateRayEXT; }", "needs a ray any-hit shader"),
        ("rmiss", "EXT_ray_tracing", "layout(shaderRecordEXT) buffer R { int a; }; void f() { a++; }", "shader record"),
        ("frag", "EXT_ray_query", "void f() { rayQueryEXT a, b; a = b; }", "'a' is opaque"),
        ("mesh", "EXT_mesh_shader", "void main() {}", "needs an output primitive"),
        ("mesh", "EXT_mesh_shader", f"{MESH} out float a[3];", "3 elements, but there are 2"),
        ("mesh", "EXT_mesh_shader", "taskPayloadSharedEXT int a; void f() { a = 1; }", "'a' is an input"),
        ("comp", "EXT_buffer_reference", f"{REFERENCE} bool b = r == r;", "'==' cannot take R and R"),
        ("comp", "EXT_buffer_reference", f"{REFERENCE} int n = r.rest.length();", "does not know the length"),
        ("comp", "EXT_buffer_reference", f"{REFERENCE} R s = R(1);", "R cannot be made from int"),
        ("comp", "EXT_buffer_reference2", f"{REFERENCE} R s = r + 1;", "R has no size"),
        ("frag", "EXT_buffer_reference", f"{REFERENCE} flat in R s;", "input cannot be R"),
        ("comp", "KHR_cooperative_matrix", f"{TILE} a, b = coopMatMulAdd(a, a, a);", "uses are A, B and accumulator"),
        ("comp", "KHR_cooperative_matrix", f"buffer B {{ {TILE} a; }};", "a block cannot hold coopmat"),
        ("comp", "KHR_cooperative_matrix", f"{TILE} a, b = a + 1.0;", r"'\+' cannot take coopmat"),
        ("comp", "KHR_memory_scope_semantics", ORDER.format("64, gl_SemanticsAcquire"), "cannot acquire in a store"),
        ("comp", "KHR_memory_scope_semantics", ORDER.format("0, gl_SemanticsRelease"), "needs a kind of storage"),
        ("comp", "EXT_shared_memory_block", "shared S { int a; }; shared int b;", "all must be"),
        ("comp", "EXT_null_initializer", "shared int a = 1;", "cannot have an initializer"),
        ("comp", "EXT_spirv_intrinsics", "spirv_instruction(id = 249) void f();", "cannot stand for OpBranch"),
        ("comp", "EXT_spirv_intrinsics", "spirv_instruction(id = 65000) void f();", "has no instruction 65000"),
        ("comp", "NV_mesh_shader", "", "extension not supported: GL_NV_mesh_shader"),
    ],
)
def test_mistakes(stage, extensions, text, message):
    with pytest.raises(nirshade.CompileError, match=message) as caught:
        nirshade.compile(with_extensions(extensions, text), stage=stage)
    assert caught.value.diagnostics[0].line


def test_a_target_that_is_too_old_is_named():
    with pytest.raises(nirshade.CompileError, match=r"GL_EXT_ray_tracing needs SPIR-V 1\.4, so a target of vulkan1\.2"):
        nirshade.load(FOLDER / "tone.rcall", target_env="vulkan1.1")


def test_an_unknown_spirv_extension_is_refused_by_name():
    with pytest.raises(nirshade.CompileError, match="unsupported extension SPV_XYZ_time_travel"):
        nirshade.compile(assemble('OpCapability Shader\nOpExtension "SPV_XYZ_time_travel"'))


def test_glsl_ir_text_has_a_format_version():
    shader = nirshade.load(FOLDER / "tone.rcall")
    text = shader.to_glsl_ir()
    assert " format=1 " in text
    assert nirshade.compile(text.replace(" format=1", ""), language="glsl-ir").to_nir() == shader.to_nir()
    with pytest.raises(nirshade.CompileError, match="reads format version 1; a newer one wrote this text"):
        nirshade.compile(text.replace("format=1", "format=2"), language="glsl-ir")

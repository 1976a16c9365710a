"""Reads the qualifiers of a declaration, and knows where each may stand."""

from __future__ import annotations

from nirshade.glsl import ir
from nirshade.glsl.language import RAY_STAGES, STAGE_NAMES, WORKGROUP_STAGES
from nirshade.glsl.log import suggestion
from nirshade.glsl.parser.expressions import parse_assignment
from nirshade.glsl.parser.keywords import BUFFERS, PACK420, SPIRV_QUALIFIERS
from nirshade.glsl.parser.predeclared import PRIMITIVE_VERTICES
from nirshade.glsl.parser.state import Parser
from nirshade.glsl.parser.values import integer
from nirshade.glsl.tokens import NAME, Token
from nirshade.glsl.typenames import ATOMIC_COUNTERS, COHERENCE, IMAGES, VULKAN
from nirshade.hints import Final
from nirshade.nir.formats import FORMATS

INTERPOLATIONS: Final = ("smooth", "flat", "noperspective")
AUXILIARIES: Final = ("centroid", "sample", "patch", "perprimitiveEXT", "pervertexEXT")
MEMORY: Final = (*COHERENCE, "nonprivate", "volatile", "restrict", "readonly", "writeonly")
PRECISIONS: Final = ("highp", "mediump", "lowp")
# The mode that each stands for, and the stages that have it.
PAYLOADS: Final = {
    "rayPayloadEXT": ("ray_payload", "rgen rahit rchit rmiss"),
    "rayPayloadInEXT": ("ray_payload_in", "rahit rchit rmiss"),
    "hitAttributeEXT": ("ray_hit_attrib", "rint rahit rchit"),
    "callableDataEXT": ("callable_data", "rgen rchit rmiss rcall"),
    "callableDataInEXT": ("callable_data_in", "rcall"),
    "taskPayloadSharedEXT": ("task_payload", "task mesh"),
}
_STORAGES: Final = ("in", "out", "inout", "attribute", "varying", "uniform", "buffer", "shared", *PAYLOADS)
# In the order that they must have before GLSL 4.20. A declaration has one of each group.
_GROUPS: Final = [
    ("precise",), ("invariant",), INTERPOLATIONS, ("layout",), AUXILIARIES, ("const",), _STORAGES, PRECISIONS
]  # fmt: skip
_RANKS: Final = {word: rank for rank, group in enumerate(_GROUPS) for word in group}
WORDS: Final = frozenset([*_RANKS, *MEMORY, *SPIRV_QUALIFIERS, "nonuniformEXT"])
ENHANCED: Final = "440 ARB_enhanced_layouts"
_ANY_ORDER: Final = f"{PACK420} es310"
UNIFORM_BLOCKS: Final = "140 es300 ARB_uniform_buffer_object"
_BLOCKED: Final = "uniform buffer shared"


class Layout:
    """A layout qualifier. `key` is where it is kept; those that exclude each other share one, and are its value.

    `places` has words of the form STORAGE.FORM, where the form is variable, block, member or default.
    """

    def __init__(self, key: str, has_value: bool, gate: str, storages: str, forms: str, stages: str) -> None:
        self.key = key
        self.has_value = has_value
        self.gate = gate
        self.places = [f"{storage}.{form}" for storage in storages.split() for form in forms.split()]
        self.stages = stages


# The names, with `=` if they take a value; their key if it is not the name; then as in Layout.
# fmt: off
_ROWS: Final = [
    ("location=", "", "", "in out uniform", "variable block member", ""),
    ("location=", "", "", "ray_payload ray_payload_in callable_data callable_data_in", "variable block", ""),
    ("component=", "location_frac", ENHANCED, "in out", "variable member", ""),
    ("index=", "", "330 ARB_explicit_attrib_location", "out", "variable", "frag"),
    ("binding=", "", f"{_ANY_ORDER} {ATOMIC_COUNTERS} {IMAGES} {BUFFERS} KHR_vulkan_glsl", "uniform buffer",
     "variable block", ""),
    ("set=", "descriptor_set", VULKAN, "uniform buffer", "variable block", ""),
    ("offset=", "", f"{ENHANCED} {ATOMIC_COUNTERS} KHR_vulkan_glsl", _BLOCKED, "variable member", ""),
    ("align=", "", f"{ENHANCED} KHR_vulkan_glsl", _BLOCKED, "block member", ""),
    ("shared packed", "packing", f"opengl & {UNIFORM_BLOCKS} {BUFFERS}", "uniform buffer", "block default", ""),
    ("std140", "packing", f"{UNIFORM_BLOCKS} {BUFFERS}", _BLOCKED, "block default", ""),
    ("std430", "packing", f"{BUFFERS} KHR_vulkan_glsl", _BLOCKED, "block default", ""),
    ("scalar", "packing", "EXT_scalar_block_layout", _BLOCKED, "block default", ""),
    ("row_major column_major", "matrices", f"{UNIFORM_BLOCKS} {BUFFERS}", _BLOCKED, "block member default", ""),
    ("push_constant", "", VULKAN, "uniform", "block", ""),
    ("buffer_reference buffer_reference_align=", "", "EXT_buffer_reference", "buffer", "block", ""),
    ("shaderrecordext", "", "EXT_ray_tracing", "buffer", "block", RAY_STAGES),
    ("primitive_culling", "", "EXT_ray_flags_primitive_culling", "layout", "default", ""),
    ("input_attachment_index=", "", VULKAN, "uniform", "variable", "frag"),
    ("constant_id=", "", "140 es310", "const", "variable", ""),
    (" ".join([name for name in FORMATS if "64" not in name]), "format", IMAGES, "uniform", "variable", ""),
    ("xfb_buffer= xfb_stride=", "", ENHANCED, "out", "variable block member default", "vert tesc tese geom"),
    ("xfb_offset=", "", ENHANCED, "out", "variable block member", "vert tesc tese geom"),
    ("stream=", "", "400 ARB_gpu_shader5 KHR_vulkan_glsl", "out", "variable block member default", "geom"),
    ("origin_upper_left pixel_center_integer", "", "150 ARB_fragment_coord_conventions", "in", "variable", "frag"),
    ("depth_any depth_greater depth_less depth_unchanged", "depth", "420 ARB_conservative_depth EXT_conservative_depth",
     "out", "variable", "frag"),
    ("early_fragment_tests", "", IMAGES, "in", "default", "frag"),
    ("local_size_x= local_size_y= local_size_z=", "", "", "in", "default", WORKGROUP_STAGES),
    ("local_size_x_id= local_size_y_id= local_size_z_id=", "", "", "in", "default", WORKGROUP_STAGES),
    ("vertices=", "", "", "out", "default", "tesc"),
    ("triangles quads isolines", "input_primitive", "", "in", "default", "tese"),
    ("equal_spacing fractional_even_spacing fractional_odd_spacing", "spacing", "", "in", "default", "tese"),
    ("cw ccw", "winding", "", "in", "default", "tese"),
    ("point_mode", "", "", "in", "default", "tese"),
    (" ".join(PRIMITIVE_VERTICES), "input_primitive", "", "in", "default", "geom"),
    ("points line_strip triangle_strip", "output_primitive", "", "out", "default", "geom"),
    ("max_vertices=", "", "", "out", "default", "geom mesh"),
    ("max_primitives=", "", "", "out", "default", "mesh"),
    ("points lines triangles", "output_primitive", "", "out", "default", "mesh"),
    ("invocations=", "", "400 es ARB_gpu_shader5", "in", "default", "geom"),
]
# fmt: on
_LAYOUTS: Final[dict[str, list[Layout]]] = {}
for _names, _key, _gate, _storages, _forms, _stages in _ROWS:
    for _name in _names.split():
        _row = Layout(_key or _name.rstrip("="), _name[-1] == "=", _gate, _storages, _forms, _stages)
        _LAYOUTS.setdefault(_name.rstrip("="), []).append(_row)
# Within a declaration a later qualifier overrides an earlier, but one of these may only repeat it.
_UNCHANGING: Final = ("input_primitive", "output_primitive", "spacing", "winding")


class Qualified:
    """`words` has each qualifier's token. `layout` is empty until `place` says what is being declared.

    `spirv` has what the qualifiers of GL_EXT_spirv_intrinsics say: decorations, or an instruction and what it needs.
    """

    __slots__ = ("ids", "layout", "places", "precision", "spirv", "storage", "words")

    def __init__(self) -> None:
        self.words: dict[str, Token] = {}
        self.storage = ""
        self.precision = ""
        self.ids: list[tuple[Token, str, int | None]] = []
        self.layout: ir.QualifierMap = {}
        self.places: dict[str, Token] = {}
        self.spirv: ir.QualifierMap = {}

    def flags(self, *groups: tuple[str, ...]) -> ir.QualifierMap:
        return {word: None for group in groups for word in self.words if word in group}


def parse_qualifiers(p: Parser) -> Qualified:
    q, last = Qualified(), -1
    while p.token.text in WORDS and p.at_keyword():
        token = p.advance()
        word, rank = token.text, _RANKS.get(token.text, -1)
        rival = next((other for other in _GROUPS[rank] if other in q.words), "") if rank >= 0 else ""
        if word == "layout":
            if rival:
                p.require(token, f"{_ANY_ORDER} KHR_vulkan_glsl", "a second layout(...)")
            _parse_layout(p, q)
        elif word in SPIRV_QUALIFIERS:
            from nirshade.glsl.parser.spirv_intrinsics import parse_qualifier  # here, since few shaders need it

            word = parse_qualifier(p, token, q.spirv)
        elif rival:
            p.error(token, f"'{word}' is repeated" if rival == word else f"'{word}' cannot go with '{rival}'")
        if 0 <= rank < last:
            p.require(token, _ANY_ORDER, f"'{word}' after '{_latest(q, last)}'")
        q.words[word], last = token, last if word == "layout" else max(rank, last)  # as Mesa, which lets it go first
        q.storage = word if word in _STORAGES else q.storage
        q.precision = word if word in PRECISIONS else q.precision
    return q


def _latest(q: Qualified, rank: int) -> str:
    return next(word for word in _GROUPS[rank] if word in q.words)


def _parse_layout(p: Parser, q: Qualified) -> None:
    p.expect("(")
    seen: list[str] = []
    is_exact = p.language.is_es and not p.language.is_vulkan  # glslang never minds the case
    while not seen or p.accept(","):
        if p.token.kind != NAME:
            raise p.unexpected("a layout qualifier")
        token = p.advance()
        name, value = token.text if is_exact else token.text.lower(), None
        if name not in _LAYOUTS:
            raise p.error(token, f"there is no layout qualifier '{token.text}'{suggestion(name, _LAYOUTS)}")
        if _LAYOUTS[name][0].has_value:
            p.expect("=")
            start = p.position
            value = integer(p, parse_assignment(p), f"'{name}'")
            if p.position > start + 1 or p.tokens[start].kind == NAME:
                p.require(p.tokens[start], f"{ENHANCED} KHR_vulkan_glsl", "an expression in a layout qualifier")
            if name in seen:
                p.require(token, f"{ENHANCED} {_ANY_ORDER}", f"a second '{name}'")
        seen.append(name)
        q.ids.append((token, name, value))
    p.expect(")")


def place(p: Parser, q: Qualified, storage: str, form: str) -> None:
    """Checks that the layout qualifiers apply to what is declared, and fills in `q.layout`."""
    stage = p.unit.stage
    for token, name, value in q.ids:
        rows = [row for row in _LAYOUTS[name] if f"{storage}.{form}" in row.places and stage in (row.stages or stage)]
        if not rows:
            what = {"default": f"a bare '{storage}'", "member": f"a member of a {storage or 'struct'} block"}
            thing = what.get(form, f"this {storage} {form}".replace("  ", " ")).replace("struct block", "struct")
            p.error(token, f"layout qualifier '{name}' cannot be on {thing} in a {STAGE_NAMES[stage]} shader")
            continue
        row = rows[0]
        p.require(token, row.gate, f"layout qualifier '{name}'")
        new = value if row.has_value else None if row.key == name else name
        if row.key in _UNCHANGING and q.layout.get(row.key, new) != new:
            p.error(token, f"'{name}' contradicts an earlier qualifier")
        q.layout[row.key], q.places[row.key] = new, token


def allow_only(p: Parser, q: Qualified, what: str, *groups: tuple[str, ...]) -> None:
    """Any declaration can have spirv_decorate."""
    for word, token in q.words.items():
        if not any([word in group for group in groups]) and not word.startswith("spirv_decorate"):
            p.error(token, f"{what} cannot be '{word}'" if word != "layout" else f"{what} cannot have a layout")

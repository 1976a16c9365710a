"""Every form of the text, and the names that operators, intrinsics and qualifiers have in it.

A row is a head, a class and its fields. A field is the attribute that holds it, and after a colon its kind if that is
not `rvalue`. Rows with one head differ in length. The printer takes the first row that loses nothing.
"""

from __future__ import annotations

from nirshade.glsl import ir
from nirshade.hints import Final


class Form:
    def __init__(self, head: str, node: type, fields: str) -> None:
        self.head = head
        self.node = node
        self.fields = [(word.partition(":")[0], word.partition(":")[2] or "rvalue") for word in fields.split()]

    @property
    def outline(self) -> str:
        return f"({' '.join([self.head, *[name for name, _ in self.fields]])})"


# The pieces of the texture forms. What an operation lacks is written as 0, 1 or ().
_PIECES: Final = {
    "T": "type:type",
    "S": "sampler",
    "P": "coord",
    "sp": "sparse:flag",
    "off": "offset:0",
    "proj": "projector:1",
    "cmp": "comparator:()",
    "clamp": "min_lod:()",
    "grad": "gradients:pair",
    "level": "lod:level",
    "sample": "ms_index",
}
# Each as Mesa prints it today, then as the readers of Mesa 22.3 and of 2013 took it. Ours adds tg4's comparator.
_TEXTURES: Final = {
    "tex": ["T S P sp off proj cmp clamp", "T S P off proj cmp"],
    "txb": ["T S P sp off proj cmp clamp bias", "T S P off proj cmp bias"],
    "txl": ["T S P sp off proj cmp lod", "T S P off proj cmp lod"],
    "txd": ["T S P sp off proj cmp clamp grad", "T S P off proj cmp grad"],
    "txf": ["T S P sp off level", "T S P off level"],
    "txf_ms": ["T S P sp off sample", "T S P sp sample", "T S P sample"],
    "txs": ["T S level"],
    "lod": ["T S P off proj cmp", "T S P"],
    "tg4": ["T S P sp off component:level", "T S P sp off component:level cmp"],
    "query_levels": ["T S"],
    "texture_samples": ["T S"],
    "samples": ["T S"],
}
_DECLARE: Final = "qualifiers:qualifiers type:type name:name"
_BRANCHES: Final = "condition then:body otherwise:body"
FORMS: Final = [
    Form("declare", ir.Variable, _DECLARE),
    Form("declare", ir.Variable, f"{_DECLARE} initializer"),
    Form("assign", ir.Assign, "mask:mask lhs rhs"),
    Form("call", ir.Call, "callee:name arguments:rvalues"),
    Form("call", ir.Call, "callee:name result arguments:rvalues"),
    Form("if", ir.If, _BRANCHES),
    Form("if", ir.If, f"{_BRANCHES} hints:numbers"),
    Form("loop", ir.Loop, "body:body"),
    Form("loop", ir.Loop, "body:body continue:word step:body"),
    Form("loop", ir.Loop, "body:body continue:word step:body hints:numbers"),
    Form("switch", ir.Switch, "selector cases:cases"),
    Form("switch", ir.Switch, "selector cases:cases hints:numbers"),
    *[Form(kind, ir.Jump, "") for kind in "break continue return discard terminate demote unreachable".split()],
    Form("return", ir.Jump, "value"),
    Form("discard", ir.Jump, "condition"),
    Form("barrier", ir.Call, ""),
    Form("emit-vertex", ir.Call, "stream"),
    Form("end-primitive", ir.Call, "stream"),
    Form("var_ref", ir.VarRef, "variable:name"),
    Form("array_ref", ir.ArrayRef, "base index"),
    Form("record_ref", ir.RecordRef, "base field:name"),
    Form("swiz", ir.Swizzle, "picks:letters base"),
    Form("expression", ir.Expression, "type:type op:name sources:rest"),
    Form("constant", ir.Constant, "type:type value:values"),
    Form("string", ir.String, "text:text"),
    *[
        Form(head, ir.Texture, " ".join([_PIECES.get(word, word) for word in row.split()]))
        for head, rows in _TEXTURES.items()
        for row in rows
    ],
]
BY_HEAD: Final[dict[str, list[Form]]] = {}
for _form in FORMS:
    BY_HEAD.setdefault(_form.head, []).append(_form)

# Mesa's name for each operator that GLSL spells otherwise. Conversions are named for their types, as in `f2i`.
OPERATORS: Final = {
    "rsq": "inversesqrt",
    "lrp": "mix",
    "round_even": "roundEven",
    "bit_count": "bitCount",
    "find_msb": "findMSB",
    "find_lsb": "findLSB",
    "bitfield_reverse": "bitfieldReverse",
    "bitfield_extract": "bitfieldExtract",
    "bitfield_insert": "bitfieldInsert",
    "vector": "construct",
    "ssbo_unsized_array_length": "unsized_array_length",
}
# And those that also depend on the number of operands.
BY_ARITY: Final = {"neg": ("-", 1), "atan2": ("atan", 2)}
# Expressions in Mesa that are calls here.
CALLED_OPERATORS: Final = {
    f"interpolate_at_{place}": f"interpolateAt{place.title()}" for place in ("centroid", "offset", "sample")
}

_ATOMICS: Final = {"Add": "add", "And": "and", "Or": "or", "Xor": "xor", "Min": "min", "Max": "max"}
_ALL_ATOMICS: Final = {**_ATOMICS, "Exchange": "exchange", "CompSwap": "comp_swap"}
# After `__intrinsic_`: the built-in functions that each of Mesa's intrinsics can be.
INTRINSICS: Final = {
    **{f"atomic_{mesa}": [f"atomic{glsl}", f"atomicCounter{glsl}"] for glsl, mesa in _ALL_ATOMICS.items()},
    **{f"image_atomic_{mesa}": [f"imageAtomic{glsl}"] for glsl, mesa in _ALL_ATOMICS.items()},
    **{f"image_{name}": [f"image{name.title()}"] for name in ("load", "store", "size", "samples")},
    **{
        f"memory_barrier{'_' * bool(name)}{name}": [f"memoryBarrier{name.title().replace('_', '')}"]
        for name in ("", "atomic_counter", "buffer", "image", "shared")
    },
    "group_memory_barrier": ["groupMemoryBarrier"],
    "atomic_read": ["atomicCounter"],
    "atomic_increment": ["atomicCounterIncrement"],
    "atomic_predecrement": ["atomicCounterDecrement"],
    "vote_any": ["anyInvocation"],
    "vote_all": ["allInvocations"],
    "vote_eq": ["allInvocationsEqual"],
    "helper_invocation": ["helperInvocationEXT"],
}
# The calls that have forms of their own, with the stream as 0 or given.
STATEMENT_CALLS: Final = {
    "barrier": ["barrier"],
    "emit-vertex": ["EmitVertex", "EmitStreamVertex"],
    "end-primitive": ["EndPrimitive", "EndStreamPrimitive"],
}
FORMAT_VERSION: Final = 1  # which is also that of text that gives none
# What `(shader ...)` holds. A dump from Mesa has none, and so takes them from the options.
HEADER: Final = ("stage", "version", "is_es", "is_opengl", "has_precise", "entry_point")

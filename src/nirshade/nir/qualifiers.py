"""What a variable, struct or member says about itself besides its type: bindings, locations, layout, access."""

from __future__ import annotations

from nirshade.hints import Final

# NIR's name, SPIR-V's decoration. A decoration without a row keeps its SPIR-V name and passes through.
SPIRV_DECORATIONS: Final = {
    "builtin": "BuiltIn",
    "descriptor_set": "DescriptorSet",
    "binding": "Binding",
    "location": "Location",
    "location_frac": "Component",
    "index": "Index",
    "input_attachment_index": "InputAttachmentIndex",
    "flat": "Flat",
    "noperspective": "NoPerspective",
    "centroid": "Centroid",
    "sample": "Sample",
    "patch": "Patch",
    "per_primitive": "PerPrimitiveEXT",
    "per_vertex": "PerVertexKHR",
    "invariant": "Invariant",
    "mediump": "RelaxedPrecision",
    "offset": "Offset",
    "xfb_buffer": "XfbBuffer",
    "xfb_stride": "XfbStride",
    "stream": "Stream",
    "readonly": "NonWritable",
    "writeonly": "NonReadable",
    "coherent": "Coherent",
    "volatile": "Volatile",
    "restrict": "Restrict",
    "aliased": "Aliased",
    "block": "Block",
    "buffer_block": "BufferBlock",
    "row_major": "RowMajor",
    "column_major": "ColMajor",
    "matrix_stride": "MatrixStride",
}


class Qualifiers:
    """An immutable mapping from a qualifier's name to its number or string, or to None if it is only a flag."""

    __slots__ = ("items", "key")

    def __init__(self, items: dict[str, int | str | None]) -> None:
        self.key = tuple(sorted(items.items()))
        self.items = dict(self.key)

    def __contains__(self, name: str) -> bool:
        return name in self.items

    def number(self, name: str, default: int = 0) -> int:
        value = self.items.get(name)
        return value if isinstance(value, int) else default

    def text(self, name: str) -> str:
        value = self.items.get(name)
        return value if isinstance(value, str) else ""

    def only(self, *names: str) -> Qualifiers:
        return Qualifiers({name: value for name, value in self.key if name in names})


NO_QUALIFIERS: Final = Qualifiers({})

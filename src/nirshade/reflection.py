"""A shader's interface as plain objects and as JSON. docs/reflection.md describes the fields."""

from __future__ import annotations

import json
import math
from typing import Final, NamedTuple

from nirshade.nir import builtins, modes, structure, types
from nirshade.nir.evaluate import default_value
from nirshade.nir.ir import EntryPoint, Shader, Variable
from nirshade.nir.layout import Layout
from nirshade.nir.qualifiers import Qualifiers
from nirshade.nir.types import ArrayType, ImageType, MatrixType, StructType, Type

FORMAT_VERSION: Final = 1
_BLOCK_KINDS: Final = {
    modes.MEM_UBO: "uniform_buffer",
    modes.MEM_SSBO: "storage_buffer",
    modes.MEM_PUSH_CONST: "push_constant",
    modes.ATOMIC_COUNTER: "atomic_counter",
    modes.SHADER_RECORD: "shader_record",
}
_HANDLE_KINDS: Final = {types.SAMPLER: "sampler", types.ACCELERATION_STRUCTURE: "acceleration_structure"}
_IMAGE_KINDS: Final = {"sampler": "combined_image_sampler", "texture": "sampled_image", "image": "storage_image"}


class Member(NamedTuple):
    name: str
    type: str
    offset: int
    size: int
    array_stride: int | None
    matrix_stride: int | None
    row_major: bool | None
    members: list[Member] | None  # of a struct, or of the elements of an array of structs
    reference: int | None  # for a buffer reference or an array of them, its place in `Reflection.references`


class Reference(NamedTuple):
    name: str
    type: str  # of what it refers to
    size: int
    members: list[Member] | None


class Payload(NamedTuple):
    name: str
    kind: str
    type: str
    location: int | None


class Varying(NamedTuple):
    name: str
    type: str
    location: int
    component: int
    qualifiers: list[str]
    members: list[Varying] | None  # of a block


class Resource(NamedTuple):
    name: str
    kind: str
    type: str
    set: int | None
    binding: int | None
    used: bool
    array: list[int] | None  # the lengths, outermost first; 0 if left open
    qualifiers: list[str]
    instance: str | None
    size: int | None
    members: list[Member] | None
    format: str | None
    location: int | None
    input_attachment_index: int | None


class SpecConstant(NamedTuple):
    name: str
    id: int
    type: str
    default: bool | int | float


class Reflection(NamedTuple):
    """One entry point's view. A field that does not apply is None, and is left out of the JSON."""

    version: int
    stage: str
    entry_point: str
    entry_points: list[dict[str, str]]
    workgroup_size: list[int] | None
    execution_modes: dict[str, list[int]]
    inputs: list[Varying]
    outputs: list[Varying]
    builtins: list[str]
    resources: list[Resource]
    push_constants: list[Resource]
    spec_constants: list[SpecConstant]
    payloads: list[Payload] | None
    references: list[Reference] | None

    def to_json(self) -> str:
        return json.dumps(_plain(self), indent=2) + "\n"


def _plain(value: object) -> object:
    if isinstance(value, (Reflection, Resource, Member, Varying, SpecConstant, Reference, Payload)):
        return {name: _plain(field) for name, field in value._asdict().items() if field is not None}
    if isinstance(value, float) and not math.isfinite(value):
        return str(value)  # JSON has no such numbers
    return [_plain(item) for item in value] if isinstance(value, list) else value


def reflect(shader: Shader, entry: EntryPoint, used: set[Variable]) -> Reflection:
    interface = [variable for variable in shader.variables if variable in entry.interface]
    varyings = [variable for variable in interface if variable.mode.storage_class in ("Input", "Output")]
    places = {reference: i for i, reference in enumerate(_references(shader))}
    resources = [
        _resource(variable, variable in used, places)
        for variable in shader.variables
        if variable.mode.is_interface and variable.mode.storage_class not in ("Input", "Output")
        if variable.mode not in modes.PAYLOADS
    ]
    payloads = [
        Payload(v.name, v.mode.name.removeprefix("mem_"), v.pointee.name, _optional(v.qualifiers, "location"))
        for v in shader.variables
        if v.mode in modes.PAYLOADS and (v in interface or v in used or len(shader.entry_points) == 1)
    ]
    references = [
        Reference(reference.name, referent.name, _declared_size(Layout(referent)), _members(Layout(referent), places))
        for reference, referent in [(reference, shader.referents[reference]) for reference in places]
    ]
    specs = [
        (spec, default_value(shader, spec).number)
        for spec in shader.spec_constants
        if spec.op is structure.SPEC_CONSTANT
    ]
    return Reflection(
        version=FORMAT_VERSION,
        stage=entry.stage.name,
        entry_point=entry.name,
        entry_points=[{"name": other.name, "stage": other.stage.name} for other in shader.entry_points],
        workgroup_size=[default_value(shader, extent).bits for extent in entry.workgroup_size] or None,
        execution_modes={name: list(operands) for name, operands in entry.modes},
        inputs=[_varying(v) for v in varyings if v.mode is not modes.SHADER_OUT and not _builtins(v)],
        outputs=[_varying(v) for v in varyings if v.mode is modes.SHADER_OUT and not _builtins(v)],
        builtins=list(dict.fromkeys([name for variable in varyings for name in _builtins(variable)])),
        resources=[resource for resource in resources if resource.kind != "push_constant"],
        push_constants=[resource for resource in resources if resource.kind == "push_constant"],
        spec_constants=[
            SpecConstant(
                spec.name, spec.indices[0], spec.type.name, bool(number) if spec.type is types.BOOL else number
            )
            for spec, number in specs
        ],
        payloads=payloads or None,
        references=references or None,
    )


def _references(shader: Shader) -> list[Type]:
    """Those to blocks, and those that are in memory. SPIR-V also has one for each step of an access."""
    blocks = [r for r, to in shader.referents.items() if isinstance(to, StructType) and "block" in to.qualifiers]
    found, pending = set[Type](), [*blocks, *[variable.pointee for variable in shader.variables]]
    while pending:
        type = types.without_arrays(pending.pop())
        if type not in found:
            found.add(type)
            pending += [member.type for member in type.members] if isinstance(type, StructType) else []
            pending += [shader.referents[type]] if type in shader.referents else []
    return sorted([reference for reference in shader.referents if reference in found], key=lambda one: one.name)


def _flags(qualifiers: Qualifiers) -> list[str]:
    return [name for name, value in qualifiers.key if value is None]


def _optional(qualifiers: Qualifiers, name: str) -> int | None:
    return qualifiers.number(name) if name in qualifiers else None


def _builtins(variable: Variable) -> list[str]:
    block = types.without_arrays(variable.pointee)
    members = block.members if isinstance(block, StructType) else []
    return [
        name
        for name in [own.text("builtin") for own in [variable.qualifiers, *[m.qualifiers for m in members]]]
        if name
    ]


def _varying(variable: Variable) -> Varying:
    own, block = variable.qualifiers, types.without_arrays(variable.pointee)
    location, members = own.number("location"), None
    if isinstance(block, StructType) and block.members:
        members = [
            Varying(
                member.name,
                member.type.name,
                at,
                member.qualifiers.number("location_frac"),
                _flags(member.qualifiers),
                None,
            )
            for member, at in zip(block.members, builtins.member_locations(block, location), strict=True)
        ]
        location = members[0].location
    name = variable.name or (block.name if members else "")
    return Varying(name, variable.pointee.name, location, own.number("location_frac"), _flags(own), members)


def _kind(variable: Variable, element: Type) -> str:
    if not isinstance(element, ImageType):
        return _BLOCK_KINDS.get(variable.mode, _HANDLE_KINDS.get(element, "uniform"))
    if element.dim.name == "Buffer":
        return "storage_texel_buffer" if element.kind == "image" else "uniform_texel_buffer"
    return {"Subpass": "input_attachment", "Tile": "tile_image"}.get(element.dim.name) or _IMAGE_KINDS[element.kind]


def _resource(variable: Variable, is_used: bool, places: dict[Type, int]) -> Resource:
    own, element, lengths = variable.qualifiers, variable.pointee, []
    while isinstance(element, ArrayType):
        lengths.append(element.count)
        element = element.element
    kind, flags = _kind(variable, element), _flags(own)
    block = Layout(element) if isinstance(element, StructType) and variable.mode in _BLOCK_KINDS else None
    if block and isinstance(element, StructType):  # glslang puts a block's memory qualifiers on every member
        access = ("coherent", "readonly", "restrict", "volatile", "writeonly")
        flags += [name for name in access if name not in own and all(name in m.qualifiers for m in element.members)]
    is_bound = kind not in ("push_constant", "shader_record") and (kind != "uniform" or "binding" in own)
    return Resource(
        name=(block and element.name) or variable.name,
        kind=kind,
        type=element.name,
        set=own.number("descriptor_set") if is_bound else None,
        binding=own.number("binding") if is_bound else None,
        used=is_used,
        array=lengths or None,
        qualifiers=flags,
        instance=variable.name if block else None,
        size=_declared_size(block) if block else None,
        members=_members(block, places) if block else None,
        format=element.format or None if isinstance(element, ImageType) else None,
        location=_optional(own, "location"),
        input_attachment_index=_optional(own, "input_attachment_index"),
    )


def _declared_size(layout: Layout) -> int:
    """With the padding after an array's last element or a matrix's last vector, but none after a struct."""
    type = layout.type
    if isinstance(type, StructType):
        return max([layout.offset(i) + _declared_size(layout.child(i)) for i in range(type.count)], default=0)
    if isinstance(type, MatrixType):
        return max(type.count * layout.stride, type.column.count * layout.child(0).stride)
    return type.count * layout.stride if isinstance(type, ArrayType) else layout.size


def _members(layout: Layout, places: dict[Type, int]) -> list[Member] | None:
    while isinstance(layout.type, ArrayType):
        layout = layout.child(0)
    if not isinstance(layout.type, StructType):
        return None
    return [
        Member(
            name=member.name,
            type=member.type.name,
            offset=layout.offset(i),
            size=_declared_size(layout.child(i)),
            array_stride=layout.child(i).stride if isinstance(member.type, ArrayType) else None,
            matrix_stride=_optional(member.qualifiers, "matrix_stride"),
            row_major="row_major" in member.qualifiers if "matrix_stride" in member.qualifiers else None,
            members=_members(layout.child(i), places),
            reference=places.get(types.without_arrays(member.type)),
        )
        for i, member in enumerate(layout.type.members)
    ]

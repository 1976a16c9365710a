"""Turns buffer references into 64-bit integers. The only deref_casts that remain make pointers of those."""

from __future__ import annotations

from nirshade.errors import CompileError
from nirshade.nir import structure, types
from nirshade.nir.builder import Builder
from nirshade.nir.expr import Expr
from nirshade.nir.ir import Constant, Instr, Shader, Undef, Value, deref_path, made_by
from nirshade.nir.layout import Layout
from nirshade.nir.types import ArrayType, Member, PointerType, ReferenceType, StructType, Type
from nirshade.nir.walk import rewrite, with_phis


def lower_references(shader: Shader) -> bool:
    if not shader.referents:
        return False
    function, known = shader.functions[0], dict[Type, Type]()
    for variable in shader.variables + function.locals:
        variable.type = _retype(variable.type, known)
        variable.initializer = variable.initializer and _revalue(shader, variable.initializer, known)
    for instr in with_phis(function.body):
        instr.type = _retype(instr.type, known)
        instr.srcs = [_revalue(shader, src, known) for src in instr.srcs]
    shader.referents = {}
    rewrite(shader, _lower_cast)
    return True


def _retype(type: Type, known: dict[Type, Type]) -> Type:
    if type not in known:
        made = types.UINT64 if isinstance(type, ReferenceType) else type
        if isinstance(type, PointerType):
            made = types.pointer(type.mode, _retype(type.pointee, known))
        elif isinstance(type, ArrayType):
            made = types.array(_retype(type.element, known), type.count, type.stride)
        elif isinstance(type, StructType):
            members = [Member(member.name, _retype(member.type, known), member.qualifiers) for member in type.members]
            made = types.struct(type.name, members, type.qualifiers)
        known[type] = made
    return known[type]


def _revalue(shader: Shader, value: Value, known: dict[Type, Type]) -> Value:
    type = _retype(value.type, known) if isinstance(value, (Constant, Undef)) else value.type
    if type is value.type:
        return value
    parts = [_revalue(shader, part, known) for part in value.parts] if isinstance(value, Constant) else []
    return (
        shader.composite(type, [part for part in parts if isinstance(part, Constant)]) if parts else shader.zero(type)
    )


def _lower_cast(b: Builder, instr: Instr) -> Value | None:
    if instr.op is structure.DEREF_PTR_AS_ARRAY and made_by(deref_path(instr)[0], structure.DEREF_CAST):
        address = _address_of(b, instr)  # the index may be negative, and leave what the pointer points to
    elif instr.op is structure.DEREF_CAST:
        source = instr.srcs[0]
        address = _address_of(b, source) if source.type.depth else b.bitcast(source, types.UINT64)
    else:
        return None
    return b.emit(structure.DEREF_CAST, instr.type, [address]) if instr.type.depth else b.bitcast(address, instr.type)


def _address_of(b: Builder, pointer: Value) -> Value:
    root, path = deref_path(pointer)
    cast = made_by(root, structure.DEREF_CAST)
    if cast is None:
        raise CompileError("the CPU back end does not support variable pointers")
    address, layout = Expr(b, cast.srcs[0]), Layout(root.pointee)
    for deref in path:
        if deref.op is structure.DEREF_STRUCT:
            address, layout = address + layout.offset(deref.indices[0]), layout.child(deref.indices[0])
            continue
        index = Expr(b, deref.srcs[1]).view("int").to(types.UINT64)
        if deref.op is structure.DEREF_ARRAY:
            address, layout = address + index * layout.stride, layout.child(0)
        else:
            address = address + index * deref.indices[0]
    return address.value

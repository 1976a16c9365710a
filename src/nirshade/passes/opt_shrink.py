"""Loads only the part of a value that is used, drops casts that SPIR-V does not need, and applies the late rules."""

from __future__ import annotations

from nirshade.hints import Final
from nirshade.nir import structure, types
from nirshade.nir.intrinsics import LOAD_DEREF
from nirshade.nir.ir import NON_UNIFORM, Function, Instr, Shader, Value, made_by
from nirshade.nir.walk import sole_users
from nirshade.passes.opt_algebraic import apply_late_rules
from nirshade.passes.opt_copy_prop import taken_apart
from nirshade.passes.opt_cse import is_plain_access
from nirshade.passes.simplify import Resimplify

# SPIR-V lets the sources and the result of these differ in signedness.
_ANY_SIGN: Final = frozenset(
    "iadd isub imul ineg inot iand ior ixor ishl ishr ushr ieq ine ilt ige ult uge i2f32 u2f32 deref_array".split()
)


def opt_shrink(shader: Shader) -> bool:
    return any([Shrink(shader, function).run(function) for function in shader.functions])


def _uncast(value: Value) -> Value:
    if not isinstance(value, Instr) or value.op is not structure.BITCAST or value.flags & NON_UNIFORM:
        return value
    source = value.srcs[0].type
    is_same_size = source.bit_size == value.type.bit_size
    return value.srcs[0] if is_same_size and source.is_integer and value.type.is_integer else value


class Shrink(Resimplify):
    """opt_vectorize adds to this sweep, so as not to need another."""

    def __init__(self, shader: Shader, function: Function) -> None:
        super().__init__(shader)
        self.sole_users = sole_users(function.body)

    def replace(self, old: Value, new: Value) -> None:
        super().replace(old, new)
        if old in self.sole_users and self.b.region.instrs[-1:] == [new]:
            self.sole_users[new] = self.sole_users[old]

    def visit(self, instr: Instr) -> None:
        if instr not in self.replacements:
            result = self.improve(instr)
            if result is None:
                super().visit(instr)
            else:
                self.replace(instr, result)

    def improve(self, instr: Instr) -> Value | None:
        op = instr.op
        if op is LOAD_DEREF or op is structure.EXTRACT:
            user = self.sole_users.get(instr)
            if user is not None and user.op is structure.EXTRACT and not (instr.flags | user.flags) & NON_UNIFORM:
                self.take_part(instr, user)
        elif op.name in _ANY_SIGN:
            srcs = [_uncast(src) for src in instr.srcs]
            if srcs != instr.srcs:
                instr.srcs, self.progress = srcs, True
        elif op is structure.BITCAST and _uncast(instr) is not instr:
            source = instr.srcs[0]
            if isinstance(source, Instr) and source in self.sole_users and source.op.name in _ANY_SIGN:
                return self.b.emit(source.op, instr.type, list(source.srcs), (), source.flags)
        elif op is structure.COMPOSITE and instr.type.depth and self.b.shader.spirv_version >= (1, 4):
            return self.copy_whole(instr)
        return apply_late_rules(self.b, instr)

    def copy_whole(self, instr: Instr) -> Value | None:
        """A struct or array that is put together from the parts of one with another layout is a logical copy."""
        copies = [made_by(src, structure.COPY_LOGICAL) for src in instr.srcs]
        found = taken_apart([copy.srcs[0] if copy else src for copy, src in zip(copies, instr.srcs, strict=True)])
        if found is None or type(found[2]) is not type(instr.type) or found[2].count != instr.type.count:
            return None
        if types.has_spec_length(found[2]) or types.has_spec_length(instr.type):
            return None
        return self.b.emit(structure.COPY_LOGICAL, instr.type, [self.b.extract(found[0], *found[1])])

    def take_part(self, whole: Instr, user: Instr) -> None:
        """Gives the one user of a value what it wants, in one step. The value is left for opt_dce."""
        b, path, last = self.b, user.indices, user
        following = self.sole_users.get(last)
        while following is not None and following.op is structure.EXTRACT and not following.flags & NON_UNIFORM:
            path, last = path + following.indices, following
            following = self.sole_users.get(last)
        source = whole.srcs[0]
        if whole.op is structure.EXTRACT:
            part = b.emit(structure.EXTRACT, last.type, [source], whole.indices + path)
        elif is_plain_access(whole) and (isinstance(source, Instr) or whole.type.depth):
            for index in path:
                source = b.deref_child(source, index)
            part = b.load(source, whole.flags)
        else:
            return
        self.replace(last, part)

"""Gives specialization constants their final values, and resizes the arrays that depend on them."""

from __future__ import annotations

from nirshade.errors import InvalidIRError
from nirshade.nir import structure, types
from nirshade.nir.evaluate import default_value
from nirshade.nir.ir import Constant, Instr, Shader, SpecConstant, Undef, Value
from nirshade.nir.typecheck import check_instr
from nirshade.nir.types import ArrayType, CooperativeMatrixType, Member, PointerType, StructType, Type
from nirshade.nir.walk import with_phis


def specialize(shader: Shader, values: dict[int, int], freeze: bool = False) -> bool:
    """`values` has bits by constant id. Those not given stay open, or with `freeze` take their defaults."""
    if not shader.spec_constants or not (values or freeze):
        return False
    _Specializer(shader).run(values, freeze)
    return True


class _Specializer:
    def __init__(self, shader: Shader) -> None:
        self.shader = shader
        self.old = shader.spec_constants
        self.places: dict[Value, int] = {}
        self.defaults: dict[Value, Constant] = {}
        self.values: dict[Value, Value] = {}
        self.types: dict[Type, Type] = {}

    def run(self, given: dict[int, int], freeze: bool) -> None:
        shader = self.shader
        shader.spec_constants = []
        for spec in self.old:
            self.update(spec)
            if spec.op is structure.SPEC_CONSTANT:
                is_known = freeze or spec.indices[0] in given
                if spec.indices[0] in given:
                    spec.srcs = [shader.scalar(spec.type, given[spec.indices[0]])]
            else:
                is_known = not any(isinstance(src, SpecConstant) for src in spec.srcs)
            value = default_value(shader, spec, self.defaults)
            if is_known:
                self.values[spec] = value
            else:
                self.places[spec] = len(shader.spec_constants)
                shader.spec_constants.append(spec)
        for variable in shader.variables + [local for function in shader.functions for local in function.locals]:
            variable.type = self.retype(variable.type)
            variable.initializer = variable.initializer and self.value(variable.initializer)
        shader.referents = {reference: self.retype(referent) for reference, referent in shader.referents.items()}
        for entry in shader.entry_points:
            entry.workgroup_size = [self.value(extent) for extent in entry.workgroup_size]
        for annotation in shader.annotations:
            self.update(annotation)
        for function in shader.functions:
            function.result = self.retype(function.result)
            for param in function.params:
                param.type = self.retype(param.type)
        instrs = [instr for function in shader.functions for instr in with_phis(function.body)]
        for instr in instrs:
            self.update(instr)
        if any(old is not new for old, new in self.types.items()):
            for instr in instrs:
                check_instr(instr)

    def update(self, instr: Instr) -> None:
        instr.type = self.retype(instr.type)
        instr.srcs = [self.value(src) for src in instr.srcs]

    def value(self, value: Value) -> Value:
        if isinstance(value, Undef):
            return self.shader.undef(self.retype(value.type))
        return self.constant(value) if isinstance(value, Constant) else self.values.get(value, value)

    def constant(self, constant: Constant) -> Constant:
        type = self.retype(constant.type)
        if type is constant.type:
            return constant
        if constant.is_zero:
            return self.shader.zero(type)
        if type.count != constant.type.count:
            raise InvalidIRError(f"a constant {constant.type} cannot become {type}")
        return self.shader.composite(type, [self.constant(part) for part in constant.parts])

    def retype(self, type: Type) -> Type:
        if type.depth and type not in self.types:
            self.types[type] = self.rebuild(type)
        return self.types.get(type, type)

    def rebuild(self, type: Type) -> Type:
        if isinstance(type, PointerType):
            return types.pointer(type.mode, self.retype(type.pointee))
        if isinstance(type, StructType):
            members = [Member(member.name, self.retype(member.type), member.qualifiers) for member in type.members]
            return types.struct(type.name, members, type.qualifiers)
        if isinstance(type, CooperativeMatrixType):
            return types.cooperative_matrix(type.element, tuple([self.extent(n, place) for n, place in type.shape]))
        assert isinstance(type, ArrayType)
        count, place = self.extent(type.count, type.spec)
        if place >= 0:  # it is still open, and its default need make no sense
            count = count if 0 < count < 1 << 31 else 1
        elif count < 1 and type.spec >= 0:
            raise InvalidIRError(f"specialization gives an array the length {count}")
        return types.array(self.retype(type.element), count, type.stride, place)

    def extent(self, count: int, place: int) -> tuple[int, int]:
        if place < 0:
            return count, place
        spec = self.old[place]
        return int(default_value(self.shader, spec, self.defaults).number), self.places.get(spec, -1)

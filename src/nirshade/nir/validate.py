"""Checks that a shader keeps the rules in ir.py. It runs on what comes from outside, and after each pass in tests."""

from __future__ import annotations

from nirshade import limits
from nirshade.errors import InvalidIRError
from nirshade.nir import intrinsics, modes, structure, types
from nirshade.nir.ir import (
    Call,
    Constant,
    Construct,
    Function,
    If,
    Instr,
    Jump,
    Label,
    Loop,
    Region,
    Shader,
    SpecConstant,
    String,
    Switch,
    Undef,
    Value,
    Variable,
)
from nirshade.nir.typecheck import check_instr, is_sized
from nirshade.nir.types import ArrayType, CooperativeMatrixType, ImageType, StructType, Type
from nirshade.nir.walk import call_order


def validate(shader: Shader) -> None:
    """Raises InvalidIRError, whose `culprit` is the instruction or variable at fault where there is one."""
    validate_declarations(shader)
    visible: set[Value] = {*shader.variables, *shader.spec_constants}
    functions = set(shader.functions)
    for function in shader.functions:
        visible.update(function.params, function.locals)
        _FunctionValidator(function, visible, functions).check_region(function.body)
        visible.difference_update(function.params, function.locals)


def validate_declarations(shader: Shader) -> None:
    """Everything but the insides of functions."""
    earlier: set[Value] = set()
    for spec in shader.spec_constants:
        check_instr(spec)
        if spec.op.kind != "alu" and spec.op is not structure.SPEC_CONSTANT:
            raise InvalidIRError(f"{spec.op} cannot make a specialization constant", spec)
        if not all(isinstance(src, (Constant, Undef)) or src in earlier for src in spec.srcs):
            raise InvalidIRError("a specialization constant may use only constants and earlier ones", spec)
        earlier.add(spec)
    for reference, referent in shader.referents.items():
        if referent.is_opaque or not _has_valid_lengths(shader, referent):
            raise InvalidIRError(f"{reference} cannot refer to {referent}")
    for variable in shader.variables:
        _check_variable(shader, variable, False)
    for function in shader.functions:
        for variable in function.locals:
            _check_variable(shader, variable, True)
    call_order(shader.functions)
    if not shader.entry_points:
        raise InvalidIRError("the shader has no entry point")
    for entry in shader.entry_points:
        if entry.function.params or entry.function.result is not types.VOID:
            raise InvalidIRError(f"entry point {entry.name} must take and return nothing")
        size = entry.workgroup_size
        if len(size) != 3 * entry.stage.has_workgroups or not all(_is_count(extent) for extent in size):
            raise InvalidIRError(f"entry point {entry.name} needs a workgroup size if and only if it has workgroups")


def _is_count(value: Value) -> bool:
    return isinstance(value, (Constant, SpecConstant)) and value.type.is_integer and value.type.components == 1


def _check_variable(shader: Shader, variable: Variable, is_local: bool) -> None:
    mode, type, initial = variable.mode, variable.pointee, variable.initializer
    element = types.without_arrays(type)
    is_image = isinstance(element, ImageType) and element.kind == "image"
    problem = ""
    if (mode is modes.FUNCTION_TEMP) != is_local or mode is modes.MEM_GLOBAL:
        problem = "is in the wrong scope for its mode"
    elif initial is not None and (initial.type is not type or not isinstance(initial, (Constant, SpecConstant, Undef))):
        problem = "has an initializer that is not a constant of its type"
    elif mode is modes.MEM_SHARED and initial is not None and not (isinstance(initial, Constant) and initial.is_zero):
        problem = "can only be initialized to zero"
    elif mode is modes.MEM_UBO or mode is modes.MEM_SSBO or mode is modes.MEM_PUSH_CONST:
        problem = "" if isinstance(element, StructType) and not type.is_opaque else "must be a block of plain data"
    elif (mode is modes.IMAGE) != is_image and mode is not modes.TILE_IMAGE:
        problem = "must be in mode image if and only if it is a storage image"
    elif not mode.is_interface and (type.is_opaque or not is_sized(type)):
        problem = "cannot hold an image, a sampler or a runtime array"
    if problem or not _has_valid_lengths(shader, type):
        problem = problem or "has an array whose length is no integer specialization constant"
        raise InvalidIRError(f"{mode.name} variable {variable.name or type} {problem}", variable)


def _has_valid_lengths(shader: Shader, type: Type) -> bool:
    if isinstance(type, (ArrayType, CooperativeMatrixType)):
        specs = shader.spec_constants
        places = [type.spec] if isinstance(type, ArrayType) else [spec for _, spec in type.shape]
        is_valid = all([place < 0 or (place < len(specs) and _is_count(specs[place])) for place in places])
        return is_valid and _has_valid_lengths(shader, type.element)
    return not isinstance(type, StructType) or all(_has_valid_lengths(shader, m.type) for m in type.members)


class _FunctionValidator:
    def __init__(self, function: Function, visible: set[Value], functions: set[Function]) -> None:
        self.functions = functions
        self.function = function
        self.visible = visible
        self.seen: set[Value] = set()
        self.path: list[tuple[Construct, Region]] = []

    def check_region(self, region: Region) -> None:
        if not region.instrs or not isinstance(region.instrs[-1], Jump):
            raise InvalidIRError("a region does not end in a jump", self.path[-1][0] if self.path else None)
        defined: list[Value] = []
        for i, instr in enumerate(region.instrs):
            self.check_sources(instr)
            check_instr(instr)
            if instr in self.seen:
                raise InvalidIRError("an instruction stands in two places", instr)
            self.seen.add(instr)
            if isinstance(instr, Jump):
                if instr is not region.instrs[-1]:
                    raise InvalidIRError("a jump is not last in its region", instr)
                self.check_jump(instr)
            elif isinstance(instr, Construct):
                self.check_construct(instr)
                defined += instr.merge.phis
                self.visible.update(instr.merge.phis)
            else:
                if isinstance(instr, Call) and instr.callee not in self.functions:
                    raise InvalidIRError("the callee is not in the shader", instr)
                if instr.op is intrinsics.TERMINATE and region.instrs[i + 1].op is not structure.UNREACHABLE:
                    raise InvalidIRError("unreachable must follow terminate", instr)
                defined.append(instr)
                self.visible.add(instr)
        self.visible.difference_update(defined)

    def check_sources(self, instr: Instr) -> None:
        for i, src in enumerate(instr.srcs):
            if src not in self.visible and not isinstance(src, (Constant, Undef, String)):
                raise InvalidIRError(f"source {i} of {instr.op} is not visible here", instr)

    def check_construct(self, construct: Construct) -> None:
        if len(self.path) >= limits.NESTING:
            raise InvalidIRError(f"control flow nests deeper than the limit of {limits.NESTING}", construct)
        if isinstance(construct, Switch):
            values = [value for case in construct.cases for value in case]
            if len(set(values)) != len(values) or not 0 <= construct.default < len(construct.regions):
                raise InvalidIRError("a switch needs distinct cases and a default", construct)
        self.check_phis(construct.merge, False)
        for region in construct.regions:
            self.check_phis(region, not isinstance(construct, Loop) or region is construct.body)
            if isinstance(construct, If) and region.phis:
                raise InvalidIRError("a branch of an if cannot have phis", construct)
        for region in construct.regions:
            self.visible.update(region.phis)
            self.path.append((construct, region))
            self.check_region(region)
            self.path.pop()
            if not isinstance(construct, Loop):
                self.visible.difference_update(region.phis)
        for region in construct.regions:
            self.visible.difference_update(region.phis)

    def check_phis(self, label: Label, is_entered: bool) -> None:
        for phi in label.phis:
            self.check_sources(phi)
            if [src.type for src in phi.srcs] != [phi.type] * is_entered:
                raise InvalidIRError("a phi has the wrong value on entry", phi)

    def check_jump(self, jump: Jump) -> None:
        if not self.is_legal(jump):
            raise InvalidIRError(f"{jump.op} cannot go there from here", jump)
        if jump.target is not None:
            wanted = [phi.type for phi in jump.target.phis]
        else:
            wanted = [self.function.result] * (jump.op is structure.RETURN and self.function.result is not types.VOID)
        if [src.type for src in jump.srcs] != wanted:
            raise InvalidIRError(f"{jump.op} must carry ({', '.join(map(str, wanted))})", jump)

    def is_legal(self, jump: Jump) -> bool:
        op, target = jump.op, jump.target
        if op is structure.UNREACHABLE:
            return target is None
        for depth, (node, region) in enumerate(reversed(self.path)):
            if isinstance(node, Loop) and region is node.continue_list:
                return op is structure.REPEAT and depth == 0 and target is node.body
            if op is structure.BREAK and target is node.merge:
                return depth == 0 or not isinstance(node, If)
            if op is structure.CONTINUE and isinstance(node, Loop) and target is node.continue_list:
                return True
            if op is structure.FALLTHROUGH:
                return isinstance(node, Switch) and target in node.regions[node.regions.index(region) + 1 :][:1]
        return op is structure.RETURN and target is None

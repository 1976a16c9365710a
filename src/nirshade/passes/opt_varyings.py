"""Between linked stages, removes the varyings that nothing reads and passes constant ones across.

`plan_varyings` looks at all the stages, and says for each what `apply_plan` should make private before it is optimised.
The plan holds for any values of the specialization constants, so the stages still fit after either is specialised.
Built-ins, whatever transform feedback captures, and the outputs of the last stage are left alone.
"""

from __future__ import annotations

from nirshade.hints import Final, TypeAlias
from nirshade.nir import builtins, modes, types
from nirshade.nir.intrinsics import LOAD_DEREF, STORE_DEREF
from nirshade.nir.ir import Constant, Shader, Value, Variable, deref_root
from nirshade.nir.modes import Mode
from nirshade.nir.qualifiers import Qualifiers
from nirshade.nir.types import ArrayType, StructType, Type
from nirshade.nir.walk import used_variables, with_phis
from nirshade.passes.pipeline import Pipeline

Slot: TypeAlias = tuple[int, int]  # a location and a component
# By its mode's name and first slot, each varying that goes, with the bits of its components if it is a constant.
Plan: TypeAlias = dict[tuple[str, Slot], tuple[int, ...]]

_PATCHES: Final = 1 << 32  # where the locations of per-patch varyings are counted from


def plan_varyings(stages: list[Shader]) -> list[Plan]:
    """The stages are as written and in order, and are used up."""
    if any([len(shader.entry_points) != 1 for shader in stages]):
        return [{} for _ in stages]
    plans: list[Plan] = [{} for _ in stages]
    free = [_removable(shader) for shader in stages]

    def carry_out(i: int, plan: Plan) -> None:
        plans[i].update(plan)
        if apply_plan(stages[i], plan):
            Pipeline(stages[i]).optimize()

    for shader in stages:
        Pipeline(shader).optimize()
    for i in range(1, len(stages)):
        carry_out(i, _constant_inputs(stages[i - 1], stages[i], free[i]))
    for i in range(len(stages) - 1, 0, -1):
        producer, consumer = stages[i - 1], stages[i]
        used, inputs = used_variables([consumer.entry_points[0].function]), _varyings(consumer, modes.SHADER_IN)
        unused = [variable for variable in inputs if variable in free[i] and variable not in used]
        read = {slot for variable, slots in inputs.items() if variable not in unused for slot in slots}
        outputs = _varyings(producer, modes.SHADER_OUT)
        unread = [v for v, slots in outputs.items() if v in free[i - 1] and read.isdisjoint(slots)]
        plans[i].update({("shader_in", min(inputs[variable])): () for variable in unused})
        carry_out(i - 1, {("shader_out", min(outputs[variable])): () for variable in unread})
    return plans


def apply_plan(shader: Shader, plan: Plan) -> bool:
    moved: set[Value] = set()
    for mode in (modes.SHADER_IN, modes.SHADER_OUT) if plan else ():
        for variable, slots in _varyings(shader, mode).items():
            bits = plan.get((mode.name, min(slots)))
            if bits is not None:
                moved.add(variable)
                variable.qualifiers = variable.qualifiers.only("mediump")
                variable.initializer = _constant(shader, variable.pointee, bits) if bits else variable.initializer
    instrs = [instr for function in shader.functions for instr in with_phis(function.body)] if moved else []
    for pointer in [*moved, *[instr for instr in instrs if instr.op.kind == "deref" and deref_root(instr) in moved]]:
        pointer.type = types.pointer(modes.SHADER_TEMP, pointer.pointee)
    for entry in shader.entry_points:
        entry.interface = [variable for variable in entry.interface if variable not in moved]
    return bool(moved)


def _constant(shader: Shader, type: Type, bits: tuple[int, ...]) -> Constant:
    if isinstance(type, ArrayType):  # one for each vertex
        return shader.composite(type, [_constant(shader, type.element, bits)] * type.count)
    parts = [shader.scalar(type.scalar, part) for part in bits[: type.components]]
    return shader.composite(type, parts) if type.count else parts[0]


def _qualifiers(variable: Variable) -> list[Qualifiers]:
    block = types.without_arrays(variable.pointee)
    return [variable.qualifiers, *[m.qualifiers for m in (block.members if isinstance(block, StructType) else [])]]


def _says(variable: Variable, *names: str) -> bool:
    return any([name in qualifiers for qualifiers in _qualifiers(variable) for name in names])


def _vertex_type(shader: Shader, variable: Variable) -> Type:
    """Without the array that has an element for each vertex."""
    stage, type = shader.entry_points[0].stage.name, variable.pointee
    arrayed = ("tesc", "tese", "geom") if variable.mode is modes.SHADER_IN else ("tesc", "mesh")
    is_arrayed = _says(variable, "per_vertex") or (stage in arrayed and not _says(variable, "patch"))
    return type.element if is_arrayed and isinstance(type, ArrayType) else type


def _varyings(shader: Shader, mode: Mode) -> dict[Variable, list[Slot]]:
    found: dict[Variable, list[Slot]] = {}
    for variable in shader.variables:
        if variable.mode is mode and _says(variable, "location") and not _says(variable, "builtin"):
            type, own = _vertex_type(shader, variable), variable.qualifiers
            first, start = own.number("location"), own.number("location_frac")
            spans = [(first, builtins.location_count(type))]
            if isinstance(type, StructType):
                counts = [builtins.location_count(member.type) for member in type.members]
                spans = list(zip(builtins.member_locations(type, first), counts, strict=True))
            is_narrow = type.components and type.bit_size <= 32
            components = range(start, start + type.components if is_narrow else 4)
            patch = _PATCHES * _says(variable, "patch")
            slots = [(patch + at + i, c) for at, count in spans for i in range(count) for c in components]
            found[variable] = slots or [(patch + first, start)]
    return found


def _can_be_private(type: Type) -> bool:
    """Not if its length is open, or if the shader might have a narrow type only for its interface."""
    if types.has_spec_length(type) or (not type.count and (type.depth or type.bit_size < 32)):
        return False
    children = type.count if isinstance(type, StructType) else min(1, type.count)
    return all([_can_be_private(type.child(i)) for i in range(children)])


def _removable(shader: Shader) -> set[Value]:
    """The varyings whose only meaning is their value in the next stage."""
    stage = shader.entry_points[0].stage
    # An input that is shaded for each sample has the whole shader run for each sample.
    special = ("xfb_buffer", "offset", "sample", "per_vertex", "PassthroughNV")
    everything = {**_varyings(shader, modes.SHADER_IN), **_varyings(shader, modes.SHADER_OUT)}
    found: set[Value] = {v for v in everything if not _says(v, *special) and _can_be_private(v.pointee)}
    for function in shader.functions:
        for instr in with_phis(function.body):
            for root in [deref_root(src) for src in instr.srcs if src.type.depth and deref_root(src) in found]:
                if instr.op is LOAD_DEREF and root.mode is modes.SHADER_OUT:
                    is_block = isinstance(types.without_arrays(root.pointee), StructType)
                    if is_block or stage is modes.TESS_CTRL:  # whose invocations read each other's outputs
                        found.discard(root)
                elif instr.op.kind != "deref" and instr.op is not LOAD_DEREF and instr.op is not STORE_DEREF:
                    found.discard(root)
    return found


def _constant_inputs(producer: Shader, consumer: Shader, free: set[Value]) -> Plan:
    outputs = _varyings(producer, modes.SHADER_OUT)
    stored: dict[Value, set[Value | None]] = {v: {v.initializer} if v.initializer else set() for v in outputs}
    for function in producer.functions:
        for instr in with_phis(function.body):
            if instr.op.kind != "deref" and instr.op is not LOAD_DEREF:
                for root in [deref_root(src) for src in instr.srcs if src.type.depth and deref_root(src) in stored]:
                    assert isinstance(root, Variable)
                    is_whole = instr.op is STORE_DEREF and instr.srcs[0].pointee is _vertex_type(producer, root)
                    stored[root].add(instr.srcs[1] if is_whole else None)
    plan: Plan = {}
    values = {min(slots): next(iter(stored[v])) for v, slots in outputs.items() if len(stored[v]) == 1}
    for variable, slots in _varyings(consumer, modes.SHADER_IN).items():
        value, type = values.get(min(slots)), _vertex_type(consumer, variable)
        fits = value is not None and value.type.components >= type.components > 0 and value.type.scalar is type.scalar
        is_plain = variable in free and not variable.name.startswith("gl_")  # OpenGL clamps its colours on the way
        if fits and is_plain and isinstance(value, Constant):
            plan["shader_in", min(slots)] = tuple([part.bits for part in value.components])
    return plan

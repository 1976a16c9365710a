"""Makes a compute shader of one function: each invocation loads its arguments, calls it, and stores what it gives.

A workgroup is one invocation, so a call has no neighbours. The back end still runs many at once, as a row of the grid.
"""

from __future__ import annotations

from contextlib import nullcontext
from typing import NamedTuple

from nirshade.cpu.lower_derivatives import DERIVATIVES
from nirshade.debug.arguments import plain_type
from nirshade.debug.flatten import regions
from nirshade.debug.probe import HIDDEN, element, hidden_buffer
from nirshade.debug.signatures import Signature
from nirshade.debug.widen_floats import convert, widen_floats
from nirshade.glsl.to_nir.functions import INITIALIZE_GLOBALS
from nirshade.nir import intrinsics, modes, structure, texture, types
from nirshade.nir.builder import Builder
from nirshade.nir.clone import Cloner
from nirshade.nir.expr import Expr
from nirshade.nir.flow import when
from nirshade.nir.ir import Call, Construct, EntryPoint, Function, Instr, Loop, Shader, Value, Variable, deref_root
from nirshade.nir.op import CAN_ELIMINATE
from nirshade.nir.qualifiers import Qualifiers
from nirshade.nir.types import Type
from nirshade.nir.walk import call_order, instructions, rewrite, used_variables
from nirshade.passes.specialize import specialize

INPUT_MODES = (modes.SHADER_IN, modes.SYSTEM_VALUE)
GLOBAL_MODES = (*INPUT_MODES, modes.SHADER_OUT, modes.SHADER_TEMP)


class Wrapping(NamedTuple):
    """Buffer `gl_Argument{i}` is for parameter i, and `gl_Global{i}` for the variable at that place in the shader.

    Each that is in `varying` has a value for each invocation, and the others have one for all. `gl_Result{i}` are the
    returned value, the out parameters and the `outputs`. `gl_Discarded` says which invocations have none.
    """

    signature: Signature
    globals: tuple[int, ...]
    outputs: tuple[int, ...]
    varying: tuple[str, ...]
    wide: tuple[str, ...]  # the buffers that hold doubles for floats
    widens: bool


def discards(function: Function) -> bool:
    instrs = [instr for reached in call_order([function]) for instr in instructions(reached.body)]
    return any(instr.op.name in ("terminate", "demote") for instr in instrs)


def wrap_function(shader: Shader, wrapping: Wrapping) -> Shader:
    specialize(shader, {}, freeze=True)
    callee, variables = shader.functions[wrapping.signature.number], list(shader.variables)
    setup = _initializers(shader)
    _prune(setup, used_variables([callee]), {variables[i] for i in wrapping.globals})
    shader.functions = call_order([callee, setup])
    _forget_unreached_features(shader)
    _make_private(shader)
    _remove_neighbours(shader)
    if wrapping.widens:
        widen_floats(shader)
    main, b = Function(""), Builder(shader)
    b.enter(main.body)
    invocation = Variable("", modes.SYSTEM_VALUE, types.UINT.resized(3), Qualifiers({"builtin": "GlobalInvocationId"}))
    shader.variables.append(invocation)
    index = Expr(b, b.load(invocation))[0]

    def load(name: str, type: Type) -> Value:
        buffer = hidden_buffer(shader, name, plain_type(type, name in wrapping.wide))
        return convert(b, b.load(element(buffer, index if name in wrapping.varying else index.like(0))), type)

    def store(name: str, value: Value) -> None:
        type = plain_type(value.type)
        b.store(element(hidden_buffer(shader, name, type), index), convert(b, value, type))

    for i in wrapping.globals:
        b.store(variables[i], load(f"gl_Global{i}", variables[i].pointee))
    b.insert(Call(setup, []))
    arguments: list[Value] = []
    for i, (param, declared) in enumerate(zip(callee.params, wrapping.signature.parameters, strict=True)):
        if not isinstance(param.type, types.PointerType):
            arguments.append(load(f"gl_Argument{i}", param.type))
            continue
        is_local = param.mode is modes.FUNCTION_TEMP
        arguments.append(
            made := Variable(param.name if is_local else wrapping.signature.resource(i), param.mode, param.pointee)
        )
        (main.locals if is_local else shader.variables).append(made)
        if declared.is_in and not param.pointee.is_opaque:
            b.store(made, load(f"gl_Argument{i}", param.pointee))
    is_discarded = _lower_discards(shader, callee)
    results = [b.insert(Call(callee, arguments))][: callee.result is not types.VOID]
    results += [b.load(arg) for arg, p in zip(arguments, wrapping.signature.parameters, strict=True) if p.is_out]
    results += [b.load(variables[i]) for i in wrapping.outputs]
    if is_discarded:
        store("gl_Discarded", b.load(is_discarded))
    with when(~Expr(b, b.load(is_discarded))) if is_discarded else nullcontext():
        for i, result in enumerate(results):
            store(f"gl_Result{i}", result)
    b.jump(structure.RETURN)
    shader.functions = call_order([main])
    shader.entry_points = [EntryPoint("main", modes.COMPUTE, main)]
    shader.entry_points[0].workgroup_size = [b.uint(1)] * 3
    return shader


def _initializers(shader: Shader) -> Function:
    """The code that gives globals their first values. glslang has it at the start of main."""
    for function in shader.functions:
        if function.name == INITIALIZE_GLOBALS:
            return function
    body = shader.entry_points[0].function.body.instrs if shader.entry_points else []
    written: set[Value] = set()
    end = 0
    for i, instr in enumerate(body):
        if instr.op is intrinsics.STORE_DEREF and instr.srcs[0].mode is modes.SHADER_TEMP:
            if instr.srcs[0] in written or not isinstance(instr.srcs[0], Variable):
                break
            written.add(instr.srcs[0])
            end = i + 1
        elif isinstance(instr, (Construct, Call)) or instr.type is types.VOID:
            break
    setup, b = Function(INITIALIZE_GLOBALS), Builder(shader)
    b.enter(setup.body)
    Cloner(b).copy_all(body[:end])
    b.jump(structure.RETURN)
    return setup


def _prune(setup: Function, needed: set[Variable], given: set[Variable]) -> None:
    """Even a trace should not ask for the uniforms of a global that the function has no use for."""
    live: set[Value] = set(needed)
    kept: list[Instr] = []
    for instr in reversed(setup.body.instrs):
        is_initializer = instr.op is intrinsics.STORE_DEREF and instr.srcs[0].mode is modes.SHADER_TEMP
        if is_initializer and (deref_root(instr.srcs[0]) not in live or instr.srcs[0] in given):
            continue
        if instr in live or not instr.op.properties & CAN_ELIMINATE:
            kept.append(instr)
            inner = (
                [one for region in instr.regions for one in instructions(region)]
                if isinstance(instr, Construct)
                else []
            )
            for one in [instr, *inner]:
                live.update(
                    one.srcs, map(deref_root, one.srcs), used_variables([one.callee]) if isinstance(one, Call) else ()
                )
    setup.body.instrs = kept[::-1]


def _forget_unreached_features(shader: Shader) -> None:
    """The back end refuses a shader that declares these, but only foreign instructions can use them."""
    if not any(instr.op.kind == "foreign" for function in shader.functions for instr in instructions(function.body)):
        shader.capabilities = [one for one in shader.capabilities if one not in ("RayQueryKHR", "CooperativeMatrixKHR")]


def _make_private(shader: Shader) -> None:
    derefs = [i for function in shader.functions for i in instructions(function.body) if i.op.kind == "deref"]
    for variable in shader.variables:
        if variable.mode is modes.SHADER_OUT:
            variable.initializer = variable.initializer or shader.zero(variable.pointee)
    for pointer in [*derefs, *shader.variables]:
        if pointer.mode in GLOBAL_MODES:
            pointer.type = types.pointer(modes.SHADER_TEMP, pointer.pointee)


def _remove_neighbours(shader: Shader) -> None:
    """As if all four pixels of a quad had the same inputs."""

    def lower(b: Builder, instr: Instr) -> Value | None:
        if instr.op.name in DERIVATIVES or instr.op is texture.LOD or instr.op.name == "is_helper_invocation":
            return shader.zero(instr.type)
        if instr.op.name.startswith("interp_deref"):
            return b.load(instr.srcs[0])
        if instr.op is not texture.TEX and instr.op is not texture.TXB:
            return None
        sources = {name: src for name, src in texture.tex_sources(instr).items() if name != "bias"}
        sources["lod"] = sources.pop("min_lod", shader.zero(types.FLOAT))
        return b.tex(texture.TXL, instr.type, sources, instr.flags)

    rewrite(shader, lower)


def _lower_discards(shader: Shader, root: Function) -> Variable | None:
    """A discard sets a flag, and every function returns once that is set."""
    leaving = [function for function in call_order([root]) if discards(function)]
    if not leaving:
        return None
    flag = Variable("", modes.SHADER_TEMP, types.BOOL, HIDDEN, shader.zero(types.BOOL))
    shader.variables.append(flag)
    b = Builder(shader)
    for function in leaving:
        nothing: list[Value] = [] if function.result is types.VOID else [shader.zero(function.result)]
        loops = [node for node in instructions(function.body) if isinstance(node, Loop)]
        tails = [region for loop in loops for region in regions(loop.continue_list)]  # which cannot return
        for region in regions(function.body):
            old, region.instrs = region.instrs, []
            b.enter(region)
            for instr in old:
                b.loc = instr.loc
                is_discard = instr.op.name in ("terminate", "demote")
                b.store(flag, shader.constant(types.BOOL, 1)) if is_discard else region.instrs.append(instr)
                if (is_discard or (isinstance(instr, Call) and instr.callee in leaving)) and region not in tails:
                    with when(Expr(b, b.load(flag))):
                        b.jump(structure.RETURN, None, list(nothing))
            b.leave()
    return flag

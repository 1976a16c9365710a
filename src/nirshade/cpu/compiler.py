"""The steps from a compute shader's NIR to LLVM IR."""

from __future__ import annotations

from nirshade import limits
from nirshade.cpu import abi, ops
from nirshade.cpu.descriptors import Descriptors
from nirshade.cpu.emit_kernel import emit_kernel
from nirshade.cpu.launch import Launch
from nirshade.cpu.lower_alu import lower_alu
from nirshade.cpu.lower_compute_system_values import lower_compute_system_values
from nirshade.cpu.lower_derivatives import lower_derivatives
from nirshade.cpu.lower_explicit_io import lower_explicit_io
from nirshade.cpu.lower_images import lower_images
from nirshade.cpu.lower_large_arrays import lower_large_arrays
from nirshade.cpu.lower_references import lower_references
from nirshade.cpu.lower_subgroups import lower_subgroups
from nirshade.cpu.opt_defer_counters import opt_defer_counters
from nirshade.cpu.opt_load_store_vectorize import opt_load_store_vectorize
from nirshade.cpu.opt_loop_tables import opt_loop_tables
from nirshade.cpu.shapes import Transfer
from nirshade.cpu.target import Target
from nirshade.errors import CompileError
from nirshade.nir import intrinsics
from nirshade.nir.builder import Builder
from nirshade.nir.ir import Instr, Shader, Value
from nirshade.nir.walk import Sweep, instructions, rewrite
from nirshade.passes.inline_functions import inline_functions
from nirshade.passes.lower_atomics_to_ssbo import lower_atomics_to_ssbo
from nirshade.passes.lower_global_vars_to_local import lower_global_vars_to_local
from nirshade.passes.lower_phis_to_scalar import lower_phis_to_scalar
from nirshade.passes.lower_returns import lower_returns
from nirshade.passes.lower_samplers import lower_samplers
from nirshade.passes.lower_variable_initializers import lower_variable_initializers
from nirshade.passes.lower_vars_to_ssa import lower_vars_to_ssa
from nirshade.passes.opt_dce import opt_dce
from nirshade.passes.opt_licm import opt_licm
from nirshade.passes.opt_loop_unroll import opt_loop_unroll
from nirshade.passes.opt_peephole_select import opt_peephole_select
from nirshade.passes.opt_remove_phis import opt_remove_phis
from nirshade.passes.opt_sink_loop_exits import opt_sink_loop_exits
from nirshade.passes.pipeline import Pipeline
from nirshade.passes.simplify import Simplifier
from nirshade.passes.specialize import specialize


def prepare(shader: Shader, optimize: bool) -> None:
    """Makes one function of a shader with one entry point. This much does not depend on what is bound."""
    for name, _ in shader.entry_points[0].modes:
        if name in ("DenormFlushToZero", "RoundingModeRTZ"):
            raise CompileError(f"the CPU back end does not support the execution mode {name}")
    for name, feature in (("RayQueryKHR", "ray queries"), ("CooperativeMatrixKHR", "cooperative matrices")):
        if name in shader.capabilities:
            raise CompileError(f"the CPU back end does not support {feature}")
    shader.capabilities = ["Shader", "Float16", "Int8", "Int16"]  # which tell the folder what it may do
    specialize(shader, {}, freeze=True)
    rewrite(shader, _drop_non_semantic)
    pipeline = Pipeline(shader)
    pipeline.run(lower_vars_to_ssa, opt_dce)
    inline_functions(shader, always=True)
    if len(shader.functions) > 1:
        raise CompileError(
            f"inlining every call passes the limit of {limits.INLINED_INSTRUCTIONS} instructions "
            f"or {limits.NESTING} levels"
        )
    pipeline.run(lower_samplers, lower_atomics_to_ssbo)
    pipeline.run(lower_returns, lower_global_vars_to_local, lower_variable_initializers)
    if optimize:
        pipeline.clean_up()
        while pipeline.run(opt_loop_unroll):
            pipeline.clean_up()
    else:
        pipeline.run(lower_vars_to_ssa, opt_dce)


def _drop_non_semantic(b: Builder, instr: Instr) -> Value | None:
    return instr if instr.op is intrinsics.DEBUG_PRINTF or instr.op.name.startswith("NonSemantic.") else None


def _simplify_every_lane(shader: Shader) -> bool:
    """Unlike `simplify` it assumes nothing of an if's condition: inactive lanes load too, and need their checks."""
    return Sweep(Simplifier(shader)).run(shader.entry_points[0].function)


def generate(shader: Shader, launch: Launch, variant: abi.Variant, target: Target) -> tuple[list[str], abi.Footprint]:
    """Uses up a prepared shader."""
    function, lanes = shader.entry_points[0].function, variant.lanes
    gangs, descriptors = launch.gangs(lanes, variant.by_rows), Descriptors(shader, variant.slots)
    lower_references(shader)
    lower_large_arrays(shader)
    if variant.optimize and not launch.sees_subgroups and not launch.may_wait:
        Pipeline(shader).run(opt_sink_loop_exits)
    opt_dce(shader)
    lower_compute_system_values(shader, launch, lanes, variant.by_rows)
    lower_subgroups(shader, lanes)
    lower_images(shader, descriptors)
    lower_derivatives(shader, launch, lanes)
    takes_turns = any(instr.op is ops.BARRIER for instr in instructions(function.body))
    memory = lower_explicit_io(shader, descriptors, lanes, gangs if takes_turns else 1)
    if variant.optimize:
        opt_load_store_vectorize(shader)
    lower_phis_to_scalar(shader)
    lower_alu(shader, target.converts_halves)
    opt_dce(shader)
    if variant.optimize:
        Pipeline(shader).run(opt_remove_phis, opt_peephole_select, opt_licm, _simplify_every_lane, opt_dce)
        opt_defer_counters(shader, descriptors, memory)
        if opt_loop_tables(shader, memory, lanes):
            opt_dce(shader)
    width = launch.size[0]
    is_narrow = not variant.by_rows and 4 <= width < min(lanes, launch.invocations) and lanes % width == 0
    return emit_kernel(
        function, variant.optimize, memory, target, Transfer(lanes, width if is_narrow else lanes), gangs
    )

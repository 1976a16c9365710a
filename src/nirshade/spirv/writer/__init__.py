"""NIR to SPIR-V. The same shader always gives the same bytes."""

from __future__ import annotations

import struct

from nirshade.hints import Final
from nirshade.nir import structure, types
from nirshade.nir.evaluate import default_value
from nirshade.nir.ir import Constant, EntryPoint, Shader
from nirshade.nir.walk import used_variables
from nirshade.spirv import grammar
from nirshade.spirv.common import MAGIC, PHYSICAL_ADDRESSING
from nirshade.spirv.writer.code import Code
from nirshade.spirv.writer.control_flow import write_function
from nirshade.spirv.writer.instructions import write_instr
from nirshade.spirv.writer.module import Module, number_of, put, string_words

_SOURCE_CHUNK: Final = 60_000  # characters, each at most one word


def write_spirv(shader: Shader, debug: bool = False) -> bytes:
    """The shader must have been through lower_multilevel_breaks. `debug` keeps the source lines and text."""
    module = Module(shader)
    module.declare_references()
    for spec in shader.spec_constants:
        if spec.op is structure.SPEC_CONSTANT:
            module.value(spec)
    for variable in shader.variables:
        module.value(variable)
    annotations = Code(module, False)
    for annotation in shader.annotations:
        write_instr(annotations, annotation)
    functions: list[int] = []
    for function in shader.functions:
        write_function(module, function, debug, functions)

    needs: list[int] = []
    for name in shader.capabilities:
        put(needs, "Capability", [number_of(grammar.CAPABILITIES, name, "capability")])
    for name in shader.extensions:
        put(needs, "Extension", string_words(name))
    entries: list[int] = []
    addressing = PHYSICAL_ADDRESSING if "PhysicalStorageBufferAddresses" in shader.capabilities else 0
    put(entries, "MemoryModel", [addressing, number_of(grammar.MEMORY_MODELS, shader.memory_model, "memory model")])
    for entry in shader.entry_points:
        _entry_point(module, entry, entries)
    for entry in {entry.function: entry for entry in shader.entry_points}.values():  # modes belong to the function
        _execution_modes(module, entry, entries)
    sources = _sources(module, debug)

    major, minor = shader.spirv_version
    words = [MAGIC, major << 16 | minor << 8, 0, module.bound, 0, *needs, *module.imports, *entries, *module.strings]
    for section in (sources, module.names, module.decorations, module.declarations, annotations.block.words, functions):
        words += section
    return struct.pack(f"<{len(words)}I", *words)


def _entry_point(module: Module, entry: EntryPoint, out: list[int]) -> None:
    shader = module.shader
    listed, used = set(entry.interface), used_variables([entry.function])
    interface = entry.interface + [
        variable for variable in shader.variables if variable in used and variable not in listed
    ]
    if shader.spirv_version < (1, 4):
        interface = [variable for variable in interface if variable.mode.storage_class in ("Input", "Output")]
    head = [grammar.EXECUTION_MODELS[entry.stage.execution_model], module.function(entry.function)]
    put(out, "EntryPoint", head + string_words(entry.name) + [module.value(variable) for variable in interface])


def _execution_modes(module: Module, entry: EntryPoint, out: list[int]) -> None:
    id = module.function(entry.function)
    for name, operands in entry.modes:
        put(out, "ExecutionMode", [id, number_of(grammar.EXECUTION_MODES, name, "execution mode"), *operands])
    if not entry.stage.has_workgroups:
        return
    shader, size = module.shader, entry.workgroup_size
    known = [extent.bits for extent in size if isinstance(extent, Constant)]
    is_shared = all(other.workgroup_size in ([], size) for other in shader.entry_points)
    if len(known) == 3:
        put(out, "ExecutionMode", [id, grammar.EXECUTION_MODES["LocalSize"], *known])
    elif shader.spirv_version >= (1, 6) or not is_shared or any(extent.type is not types.UINT for extent in size):
        ids = [module.value(extent) for extent in size]
        put(out, "ExecutionModeId", [id, grammar.EXECUTION_MODES["LocalSizeId"], *ids])
    else:  # LocalSizeId needs a Vulkan 1.3 feature, and the built-in works everywhere
        defaults = [default_value(shader, extent).bits for extent in size]
        put(out, "ExecutionMode", [id, grammar.EXECUTION_MODES["LocalSize"], *defaults])
        if "workgroup_size" not in module.shared:
            ids = [module.value(extent) for extent in size]
            module.shared["workgroup_size"] = module.add_constant("SpecConstantComposite", types.UINT.resized(3), ids)
            module.decorate(module.shared["workgroup_size"], "BuiltIn", grammar.BUILTINS["WorkgroupSize"])


def _sources(module: Module, debug: bool) -> list[int]:
    shader = module.shader
    language = [number_of(grammar.SOURCE_LANGUAGES, shader.language[0], "source language"), shader.language[1]]
    out: list[int] = []
    for file, text in shader.sources.items() if debug else []:
        put(out, "Source", [*language, module.string(file), *string_words(text[:_SOURCE_CHUNK])])
        for start in range(_SOURCE_CHUNK, len(text), _SOURCE_CHUNK):
            put(out, "SourceContinued", string_words(text[start : start + _SOURCE_CHUNK]))
    if not out and any(language):
        put(out, "Source", language)
    return out

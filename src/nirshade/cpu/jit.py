"""LLVM IR to an object file, and an object file to a function that can be called."""

from __future__ import annotations

import ctypes
import functools
import itertools
from typing import Any

import llvmlite.binding as llvm

from nirshade.cpu.target import Target

_KERNEL = ctypes.CFUNCTYPE(None, *[ctypes.c_void_p] * 7)
# Each with our value and LLVM's own. The search for better addressing took an eighth of the time, and gained nothing.
_OPTIONS = (("disable-lsr", "true", "false"), ("cgp-max-address-users-to-scan", "0", "100"))
_libraries = itertools.count()
# Libraries to unload at the next link. LLVM is then only ever entered under `compiling`, which a fork waits for.
_retired: list[Any] = []


@functools.cache
def target_machine(target: Target) -> Any:
    llvm.initialize_all_targets()
    llvm.initialize_all_asmprinters()
    description = llvm.Target.from_triple(target.triple)
    return description.create_target_machine(target.cpu, target.features, opt=1, reloc="pic", codemodel="small")


@functools.cache
def _linker() -> Any:
    llvm.initialize_native_target()
    return llvm.create_lljit_compiler(use_jit_link=True)


def optimize(text: str, target: Target) -> Any:
    """NIR has done the optimising. LLVM's full middle end would double the time, and repack the masks."""
    machine = target_machine(target)
    module = llvm.parse_assembly(text, llvm.create_context())
    module.triple, module.data_layout = target.triple, str(machine.target_data)
    module.verify()
    passes = llvm.create_new_module_pass_manager()
    passes.add_sroa_pass()
    passes.add_simplify_cfg_pass()
    passes.run(module, llvm.create_pass_builder(machine, llvm.create_pipeline_tuning_options(2)))
    return module


def compile_object(text: str, target: Target) -> bytes:
    module = optimize(text, target)
    for name, ours, _ in _OPTIONS:
        llvm.set_option("nirshade", f"-{name}={ours}")
    try:
        return bytes(target_machine(target).emit_object(module))
    finally:  # they are the whole process's, and Numba may share it
        for name, _, usual in _OPTIONS:
            llvm.set_option("nirshade", f"-{name}={usual}")


def compile_kernel(modules: list[str], target: Target) -> list[bytes]:
    return [compile_object(modules[0], target), *[_compile_helper(text, target) for text in modules[1:]]]


@functools.cache
def _compile_helper(text: str, target: Target) -> bytes:
    return compile_object(text, target)


class NativeFunction:
    """The code stays loaded for as long as this object lives. A call releases the GIL."""

    def __init__(self, object_files: list[bytes]) -> None:
        self._library: Any = None
        self._retired = _retired
        _retired.clear()
        builder = llvm.JITLibraryBuilder().add_current_process().export_symbol("kernel")
        for object_file in object_files:
            builder.add_object_img(object_file)
        self._library = builder.link(_linker(), f"kernel{next(_libraries)}")
        self.call = _KERNEL(self._library["kernel"])

    def __del__(self) -> None:
        self._retired.append(self._library)

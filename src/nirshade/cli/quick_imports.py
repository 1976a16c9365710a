"""Loads the compiler's own bytecode directly, for `nirshade-glslc`.

importlib takes longer to find and open its 130 modules than a usual shader takes to compile. Whatever is not a plain
module with bytecode that is up to date (PEP 552) is left to importlib.
"""

from __future__ import annotations

import marshal
import os
import sys
from _frozen_importlib import ModuleSpec
from _frozen_importlib_external import MAGIC_NUMBER
from collections.abc import Sequence
from types import ModuleType


class QuickImporter:
    def find_spec(self, name: str, path: Sequence[str] | None, target: object = None) -> ModuleSpec | None:
        package, _, leaf = name.rpartition(".")
        # In the mypyc wheel a source only stands beside its compiled module.
        if not path or not name.startswith("nirshade.") or not str(sys.modules[package].__file__).endswith(".py"):
            return None
        try:
            source = os.stat(f"{path[0]}/{leaf}.py")
            with open(f"{path[0]}/__pycache__/{leaf}.{sys.implementation.cache_tag}.pyc", "rb", buffering=0) as file:
                data = file.read()
        except OSError:
            return None
        header = MAGIC_NUMBER + (source.st_size << 64 | int(source.st_mtime) % 2**32 << 32).to_bytes(12, "little")
        return ModuleSpec(name, self, loader_state=data) if data.startswith(header) else None  # type: ignore[arg-type]

    def create_module(self, spec: ModuleSpec) -> None:
        pass

    def exec_module(self, module: ModuleType) -> None:
        assert module.__spec__ is not None
        exec(marshal.loads(module.__spec__.loader_state[16:]), vars(module))

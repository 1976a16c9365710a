"""Passes of your own: walk NIR, build instructions, write rules, and hand any of them to `Shader.apply`.

docs/rewriting.md is the guide. The classes here are the compiler's own, which the release wheel compiles, so use them
through callbacks and do not subclass them or give them new attributes.
"""

from nirshade.nir import types
from nirshade.nir.builder import Builder
from nirshade.nir.expand import operands
from nirshade.nir.expr import Expr, vec
from nirshade.nir.flow import count, when
from nirshade.nir.ir import Call, Constant, Function, If, Instr, Loop, Switch, Value, Variable, deref_root
from nirshade.nir.ir import Shader as Module
from nirshade.nir.texture import tex_sources
from nirshade.rewriting.buffers import add_buffer, atomic_add, element
from nirshade.rewriting.callbacks import REMOVE, each, walk
from nirshade.rewriting.graphviz import to_graphviz
from nirshade.rewriting.rules import rule
from nirshade.rewriting.running import BUILT_IN, Pass, PassError, changes, run, to_text

__all__ = [
    "BUILT_IN",
    "REMOVE",
    "Builder",
    "Call",
    "Constant",
    "Expr",
    "Function",
    "If",
    "Instr",
    "Loop",
    "Module",
    "Pass",
    "PassError",
    "Switch",
    "Value",
    "Variable",
    "add_buffer",
    "atomic_add",
    "changes",
    "count",
    "deref_root",
    "each",
    "element",
    "operands",
    "rule",
    "run",
    "tex_sources",
    "to_graphviz",
    "to_text",
    "types",
    "vec",
    "walk",
    "when",
]

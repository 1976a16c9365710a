"""A module's control flow in Graphviz's language."""

from __future__ import annotations

import textwrap

from nirshade.compiling import compiling
from nirshade.nir import structure
from nirshade.nir.ir import Construct, If, Jump, Label, Loop, Region, Shader, Switch
from nirshade.nir.printer import Listing, print_shader


def to_graphviz(module: Shader) -> str:
    """A box for each block, with its NIR text, and a cluster for each function. `dot -Tsvg` draws it."""
    listing = Listing()
    with compiling:
        graph = _Graph(print_shader(module, False, listing).split("\n"), listing.places)
        for i, function in enumerate(module.functions):
            graph.lines += [f"subgraph cluster_{i} {{", f'label="{_escaped(function.name)}";']
            graph.region(function.body)
            graph.lines.append("}")
    return "\n".join(["digraph nir {", 'node [shape=box, fontname="monospace"];', *graph.lines, "}", ""])


def _escaped(text: str) -> str:
    shown = "".join(c if c.isprintable() else "?" for c in text)
    return shown.replace("\\", "\\\\").replace('"', '\\"').replace("&", "&amp;")


class _Graph:
    def __init__(self, text: list[str], places: dict[object, int]) -> None:
        self.text = text
        self.places = places
        self.lines: list[str] = []

    def region(self, region: Region) -> None:
        block: Label = region
        for instr in region.instrs:
            if isinstance(instr, (Construct, Jump)):
                body = textwrap.dedent("\n".join(self.text[self.places[block] : self.places[instr] + 1]))
                label = "".join(_escaped(line.removesuffix(" {")) + "\\l" for line in body.split("\n"))
                self.lines.append(f'n{self.places[block]} [label="{label}"];')
            if isinstance(instr, Jump) and instr.target is not None:
                self.edge(block, instr.target, "style=dashed, constraint=false" * (instr.op is structure.REPEAT))
            elif isinstance(instr, Construct):
                for i, inner in enumerate(instr.regions):
                    if not (isinstance(instr, Loop) and i):
                        self.edge(block, inner, f'label="{_reason(instr, i)}"')
                    self.region(inner)
                block = instr.merge

    def edge(self, start: Label, end: Label, style: str) -> None:
        self.lines.append(f"n{self.places[start]} -> n{self.places[end]} [{style}];")


def _reason(construct: Construct, side: int) -> str:
    if isinstance(construct, Switch):
        return ", ".join([*map(str, construct.cases[side]), *["default"] * (side == construct.default)])
    return ("true", "false")[side] if isinstance(construct, If) else ""

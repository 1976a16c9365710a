"""Runs one draw: the vertex kernel on a group of instances, then setup and raster on each batch of its primitives."""

from __future__ import annotations

import functools
import re
from collections.abc import Mapping
from typing import Any, Final

import numpy as np

from nirshade.compiling import compiling
from nirshade.cpu.target import find_target
from nirshade.errors import ResourceError, UsageError
from nirshade.graphics import batch
from nirshade.graphics.assembly import Assembly
from nirshade.graphics.attributes import Attributes
from nirshade.graphics.fragment import FragmentState, fragment_kernel
from nirshade.graphics.options import Options
from nirshade.graphics.parameters import PACKING, Parameters
from nirshade.graphics.raster import block_size
from nirshade.graphics.setup import GANG, SetupState, setup_kernel
from nirshade.graphics.stage import Stage, share_out
from nirshade.graphics.targets import Targets
from nirshade.graphics.varyings import CULLED, POINT_SIZE, POSITION, Word
from nirshade.graphics.vertex import VertexState, vertex_kernel
from nirshade.nir.layout import round_up
from nirshade.runtime.bound import Array
from nirshade.runtime.program import Program
from nirshade.runtime.rebinding import Inputs
from nirshade.runtime.threads import Budget

_GROUP_WORDS: Final = 1 << 22  # of shaded vertices, past which instances go in several groups
_SUBGROUP_SIZE: Final = 16
_LARGE: Final = 100_000  # pixels of the target for each primitive
_TILES_PER_THREAD: Final = 16
_TILE_HEIGHT: Final = 32  # at most, so that a tile of the targets stays in cache
_spare_batches: list[Array] = []  # since fresh memory costs page faults


@functools.cache
def _setup_program(state: SetupState) -> Program:
    with compiling:
        return Program(lambda: setup_kernel(state), repr(state), True)


def _bind(program: Program, given: Mapping[Any, Any], own: Mapping[str, Any]) -> Inputs:
    interface = program.interface
    try:
        return program.bind({**given, **{name: value for name, value in own.items() if interface.has(name)}})
    except ResourceError as error:  # which calls a target by the kernel's name for it
        message = re.sub(r"\w+ 'gl_Color(\d+)'", r"colour target \1", str(error))
        raise ResourceError(re.sub(r"\w+ 'gl_Depth'", "the depth target", message)) from None


class Pipeline:
    def __init__(self, vertex: Stage, fragment: Stage, origin: str | None) -> None:
        """`origin` is where the fragment shader has its coordinates start, "upper" or "lower", if it says."""
        self.vertex = vertex
        self.fragment = fragment
        self.origin = origin
        self.used = list(dict.fromkeys(leaf.variable for leaf in vertex.inputs))
        self.written = [word for leaf in vertex.outputs for word in leaf.words]
        self.read = [word for leaf in fragment.inputs for word in leaf.words]

    def is_opengl(self, options: Options) -> bool:
        return options.convention == "opengl" if options.convention else self.origin == "lower"

    def _header(self, corners: int) -> tuple[Word, ...]:
        has_size, culls = corners == 1 and POINT_SIZE in self.written, ("CullDistance", 0) in self.written
        return (POINT_SIZE,) * has_size + (CULLED,) * culls

    def _lanes(self, numbers: Parameters, primitives: int, isa: str) -> int:
        """A wide gang hides more latency, but takes longer to compile and is mostly empty on small triangles."""
        if self.fragment.sees_subgroups:
            return _SUBGROUP_SIZE
        is_large = (numbers.right - numbers.left) * (numbers.bottom - numbers.top) >= _LARGE * primitives
        return min(find_target(isa).lanes, 16) * (2 if is_large else 1)

    def _fragment_state(self, corners: int, targets: Targets, options: Options, lanes: int) -> FragmentState:
        is_opengl, enabled = self.is_opengl(options), options.clip_distances
        clips = [word for word in self.written if word[0] == "ClipDistance" and (enabled is None or word[1] in enabled)]
        return FragmentState(
            tuple(dict.fromkeys([*POSITION, *self._header(corners), *clips, *self.read])),
            tuple(clips),
            corners,
            targets.samples,
            options.color_states(targets),
            options.depth_state(targets),
            lanes,
            is_opengl,
            self.origin == ("upper" if is_opengl else "lower"),
            bool(options.sample_shading),
            bool(options.alpha_to_coverage),
        )

    def draw(
        self,
        assembly: Assembly,
        instances: range,
        base_vertex: int,
        attributes: Attributes,
        resources: Mapping[Any, Any],
        targets: Targets,
        options: Options,
        budget: Budget,
        isa: str,
    ) -> None:
        (primitives, corners), vertices = assembly.corners.shape, assembly.vertices
        numbers = options.parameters(targets, self.is_opengl(options))
        lanes = self._lanes(numbers, primitives * len(instances), isa)
        state = self._fragment_state(corners, targets, options, lanes)
        has_list = not isinstance(vertices, range)
        shading = self.vertex.program(vertex_kernel, VertexState(tuple(attributes.states), state.record, has_list))
        setup = _setup_program(SetupState(corners, self._header(corners)))
        raster = self.fragment.program(fragment_kernel, state)

        words = round_up(len(state.record), 4)
        if len(vertices) * words >= 1 << 29:
            raise UsageError(f"{len(vertices)} vertices of {4 * words} bytes pass the limit of 2 GB for one draw")
        group = max(min(_GROUP_WORDS // max(len(vertices) * words, primitives, 1), len(instances)), 1)
        numbers, tiles = _tiled(numbers, lanes, budget.threads)
        numbers = numbers._replace(
            vertices=len(vertices),
            first_vertex=vertices.start if isinstance(vertices, range) else 0,
            base_vertex=base_vertex,
            base_instance=instances.start,
            record_size=words // 4,
            primitives=primitives,
            halves_quads=assembly.halves_quads,
        )
        packed = np.empty(PACKING.size, np.uint8)
        try:
            scratch = _spare_batches.pop()
        except IndexError:
            scratch = np.empty(batch.BYTES, np.uint8)
        own = targets.resources() | {f"gl_Attribute{i}": array for i, array in enumerate(attributes.arrays)}
        own |= {"gl_Parameters": packed, "gl_Batch": scratch, "gl_Corners": assembly.corners, "gl_VertexList": vertices}
        own["gl_Shaded"] = np.empty(group * len(vertices) * words, np.uint32)
        depths = {"near": numbers.near, "far": numbers.near + numbers.depth_span, "diff": numbers.depth_span}
        state_uniforms = {"gl_DepthRange": depths, "gl_NumSamples": targets.samples}
        for_vertex, for_fragment = share_out(resources, state_uniforms, [self.vertex, self.fragment])
        bindings = {
            shading: _bind(shading, for_vertex, own),
            setup: _bind(setup, {}, own),
            raster: _bind(raster, for_fragment, own),
        }

        def run(program: Program, x: int, y: int, subgroup_size: int, **changes: Any) -> None:
            PACKING.pack_into(packed.data, 0, *numbers._replace(**changes))
            program.run((x, y, 1), bindings[program], budget, subgroup_size, isa)

        for first in instances[::group] if primitives else ():
            count = min(group, instances.stop - first)
            run(shading, len(vertices), count, _SUBGROUP_SIZE, first_instance=first)
            for start in range(0, count * primitives, batch.CAPACITY):
                size = min(batch.CAPACITY, count * primitives - start)
                run(setup, -(-size // GANG), 1, lanes, batch_start=start)
                run(raster, *tiles, lanes, batch_size=size)
        _spare_batches.append(scratch)


def _tiled(numbers: Parameters, lanes: int, threads: int) -> tuple[Parameters, tuple[int, int]]:
    """Tiles are bands, unless that leaves too few: each one more has to look at every primitive's box."""
    across, down = block_size(lanes)
    width, height = max(numbers.right - (numbers.left & -across), 0), max(numbers.bottom - (numbers.top & -down), 0)
    wanted = threads * _TILES_PER_THREAD
    tile_height = min(round_up(height // wanted or 1, down), _TILE_HEIGHT)
    rows = -(-height // tile_height)
    tile_width = round_up(-(-width // max(wanted // (rows or 1), 1)) or 1, 64)
    return numbers._replace(tile_width=tile_width, tile_height=tile_height), (-(-width // tile_width), rows)

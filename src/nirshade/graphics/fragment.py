"""The raster kernel: runs the fragment shader on each covered block, between the tests before it and the writes."""

from __future__ import annotations

from collections.abc import Callable
from contextlib import AbstractContextManager, nullcontext
from typing import Final, NamedTuple

from nirshade.cpu.launch import is_subgroup_op, sees_subgroups
from nirshade.cpu.lower_derivatives import DERIVATIVES
from nirshade.errors import CompileError
from nirshade.graphics import batch, varyings
from nirshade.graphics.attachments import ColorState, ColorTarget, DepthState, DepthTarget, has_sample
from nirshade.graphics.interpolation import Interpolator, Offset
from nirshade.graphics.kernel import KernelBuilder
from nirshade.graphics.raster import Raster, block_size
from nirshade.graphics.varyings import Leaf, Word
from nirshade.nir import intrinsics, modes, structure, texture, types
from nirshade.nir.builder import Builder
from nirshade.nir.expr import Expr, fold, vec
from nirshade.nir.flow import when
from nirshade.nir.ir import Instr, Jump, Shader, Value, deref_path
from nirshade.nir.walk import instructions


class FragmentState(NamedTuple):
    record: tuple[Word, ...]
    clip_distances: tuple[Word, ...]
    corners: int
    samples: int
    colors: tuple[ColorState, ...]
    depth: DepthState | None
    lanes: int
    is_opengl: bool
    flips_y: bool  # whether gl_FragCoord counts from the last row
    shades_samples: bool
    alpha_to_coverage: bool


def writes_memory(instr: Instr) -> bool:
    if instr.op is intrinsics.STORE_DEREF:
        return instr.srcs[0].mode.is_interface and instr.srcs[0].mode is not modes.SHADER_OUT
    return instr.op is intrinsics.IMAGE_STORE or instr.op in intrinsics.ATOMICS


def _needs_quad(instr: Instr) -> bool:
    return instr.op.name in DERIVATIVES or instr.op in (texture.TEX, texture.TXB, texture.LOD) or is_subgroup_op(instr)


def fragment_kernel(shader: Shader, state: FragmentState) -> Shader:
    kernel = _Fragments(shader, state)
    with kernel.raster.blocks():
        kernel.block()
    return kernel.k.finish()


class _Fragments:
    def __init__(self, shader: Shader, state: FragmentState) -> None:
        self.state = state
        instrs = instructions(shader.functions[0].body)
        self.modes = {name for name, _ in shader.entry_points[0].modes}
        self.inputs, self.outputs = (varyings.used_leaves(shader, mode) for mode in (modes.SHADER_IN, modes.SHADER_OUT))
        self.inputs += [leaf for leaf in varyings.used_leaves(shader, modes.SYSTEM_VALUE) if leaf.builtin in BUILTINS]
        self.has_helpers = any(map(_needs_quad, instrs))
        self.writes = set(filter(writes_memory, instrs))
        replaces_depth = any(leaf.builtin == "FragDepth" for leaf in self.outputs)
        self.tests_early = "EarlyFragmentTests" in self.modes or not (self.writes or replaces_depth)
        self.shades_samples = state.samples > 1 and (
            state.shades_samples
            or any(
                "sample" in leaf.qualifiers or leaf.builtin in ("SampleId", "SamplePosition") for leaf in self.inputs
            )
        )
        has_subgroups = sees_subgroups(shader)
        varyings.make_private(shader, self.inputs + self.outputs)
        k = self.k = KernelBuilder(shader, (*block_size(state.lanes), 1))
        self.raster = Raster(k, state.lanes, batch.edge_count(state.corners), state.samples, has_subgroups)
        provoking = state.corners - 1 if state.is_opengl else 0
        self.values = Interpolator(self.raster, state.record, state.corners, provoking)
        self.depth = DepthTarget(self.raster, state.depth) if state.depth else None
        self.sample = self.coverage = k.constant(0)  # of the invocation
        self.at = self.values.centre
        self.is_helper = k.local(k.constant(False))

    def block(self) -> None:
        r = self.raster
        has_tests = self.depth or self.state.clip_distances or r.samples > 1  # which an empty block should skip
        with self.where(r.coverage) if has_tests else nullcontext():
            covered = passed = self.clipped(r.coverage)
            if self.depth and self.tests_early:
                passed = self.depth_tested(covered, None)
                if "EarlyFragmentTests" in self.modes:
                    self.write(passed, [], None)
            with r.each_sample() if self.shades_samples else nullcontext(self.sample) as self.sample:
                own = self.sample.like(1) << self.sample if self.shades_samples else self.sample.like(-1)
                self.at = self.values.at_sample(self.sample) if self.shades_samples else self.values.centre
                self.coverage, passed = (passed if "PostDepthCoverage" in self.modes else covered) & own, passed & own
                with self.where(passed):
                    self.is_helper.set(passed.eq(0) if self.has_helpers else 0)
                    self.shade()
                    self.finish(self.is_helper.get().select(0, passed))

    def where(self, coverage: Expr) -> AbstractContextManager[None]:
        return when(self.raster.in_quad(coverage.ne(0)) if self.has_helpers else coverage.ne(0))

    def filtered(self, coverage: Expr, keeps: Callable[[Expr], Expr]) -> Expr:
        left = self.k.local(coverage)
        with self.raster.each_sample() as sample:
            left.set(keeps(sample).select(left.get(), left.get() & ~(sample.like(1) << sample)))
        return left.get()

    def clipped(self, coverage: Expr) -> Expr:
        values = self.values

        def is_in_depth(sample: Expr) -> Expr:
            z = values.plane("z", values.at_sample(sample))
            return (z >= 0) & (z <= 1)

        def is_unclipped(sample: Expr) -> Expr:
            weights = values.weights(values.at_sample(sample), True)
            return fold("band", [values.blend(word, weights) >= 0 for word in self.state.clip_distances])

        left = self.k.local(self.filtered(coverage, is_unclipped) if self.state.clip_distances else coverage)
        with when((self.raster["flags"] & batch.CROSSES_DEPTH_PLANE).ne(0)):
            left.set(self.filtered(left.get(), is_in_depth))
        return left.get()

    def window_depth(self, z: Expr) -> Expr:
        return z * self.k["depth_span"] + self.k["near"]

    def sample_depth(self, sample: Expr, replaced: Expr | None) -> Expr:
        if not replaced:
            return self.window_depth(self.values.plane("z", self.values.at_sample(sample)).clamp(0, 1))
        near, far = (self.window_depth(replaced.like(end)) for end in (0, 1))
        return self.k["clips_depth"].ne(0).select(replaced, replaced.clamp(near.min(far), near.max(far))).clamp(0, 1)

    def depth_tested(self, coverage: Expr, replaced: Expr | None) -> Expr:
        depth = self.depth
        assert depth is not None
        return self.filtered(coverage, lambda sample: depth.passes(self.sample_depth(sample, replaced), sample))

    def shade(self) -> None:
        b = self.k.b
        for leaf in self.inputs:
            b.store(leaf.pointer(b), self.input(leaf).value)
        varyings.clear(b, self.outputs)
        block = b.add_block()
        block.regions[0].instrs = [*self.k.body, Jump(structure.BREAK, block.merge, [])]
        for instr in instructions(block.regions[0]):
            if isinstance(instr, Jump) and instr.op is structure.UNREACHABLE:  # as follows a terminate
                instr.op, instr.target = structure.BREAK, block.merge
        self.k.rewrite(block.regions[0], self.lower)

    def lower(self, b: Builder, instr: Instr) -> Value | None:
        name = instr.op.name
        if name in ("terminate", "demote"):
            self.is_helper.set(1)
            return instr
        if name == "is_helper_invocation":
            return self.is_helper.get().value
        if name.startswith("interp_deref"):
            return self.interpolate(instr)
        if instr.op is intrinsics.IMAGE_LOAD and texture.image_of(instr.srcs[0]).dim.name == "Subpass":
            instr.srcs[1] = (vec([self.raster.x, self.raster.y]) + Expr(b, instr.srcs[1]).to(types.INT)).value
        if name.startswith("ddy") and self.state.flips_y and not self.state.is_opengl:  # its y runs up the picture
            return (-Expr(b, b.insert(instr))).value
        if instr not in self.writes:
            return None
        node = b.push_if((~self.is_helper.get()).value)
        b.insert(instr)
        if instr.type is types.VOID:
            b.pop_if(node)
            return instr
        b.push_else(node, instr)
        return b.pop_if(node, b.shader.zero(instr.type))[0]

    def interpolate(self, instr: Instr) -> Value:
        """All of the variable, into a copy, since the index may be dynamic. What is not read is dead code."""
        b, (variable, path), where = self.k.b, deref_path(instr.srcs[0]), Expr(self.k.b, instr.srcs[-1])
        if instr.op.name.endswith("offset"):
            at = (where.to(types.FLOAT) + 0.5).parts()
        elif instr.op.name.endswith("sample"):
            at = self.values.at_sample(where.to(types.INT))
        else:
            at = self.values.centroid(self.coverage)
        pointer: Value = self.k.local(Expr(b, b.shader.zero(variable.pointee))).variable
        for leaf in self.inputs:
            if leaf.variable is variable:
                b.store(leaf.pointer(b, pointer), self.input(leaf, at).value)
        return b.load(b.deref_follower(pointer, path))

    def input(self, leaf: Leaf, at: Offset | None = None) -> Expr:
        if leaf.builtin in BUILTINS:
            return BUILTINS[leaf.builtin](self).to(leaf.type.scalar)
        if leaf.builtin not in ("", "ClipDistance", "CullDistance"):
            raise CompileError(f"the built-in {leaf.builtin} has no value in a fragment shader on the CPU")
        is_centroid = "centroid" in leaf.qualifiers and not self.shades_samples
        return self.values.input(leaf, at or (self.values.centroid(self.coverage) if is_centroid else self.at))

    def frag_coord(self) -> Expr:
        r, shift = self.raster, 0.5 * ("PixelCenterInteger" in self.modes)
        x, y = r.x.to(types.FLOAT) + self.at[0], r.y.to(types.FLOAT) + self.at[1]
        y = self.k["height"].to(types.FLOAT) - y if self.state.flips_y else y
        z, q = (self.values.plane(name, self.at) for name in "zq")  # depth_clamp comes after the shader
        return vec([x - shift, y - shift, self.window_depth(z), q])

    def point_coord(self) -> Expr:
        if self.state.corners > 1:
            return self.k.constant(0, types.FLOAT.resized(2))
        s, t = (self.values.plane(name, self.at) for name in "uv")
        return vec([s, t.like(1) - t if self.state.is_opengl else t])

    def builtin_output(self, name: str) -> Expr | None:
        return next((self.k.load(leaf.pointer(self.k.b)) for leaf in self.outputs if leaf.builtin == name), None)

    def colour(self, location: int, index: int = 0) -> Expr | None:
        channels: dict[int, Expr] = {}
        for leaf in self.outputs:
            is_here = leaf.first // 4 == location or leaf.variable.name == "gl_FragColor"  # which goes to every target
            if not leaf.builtin and is_here and leaf.variable.qualifiers.number("index") == index:
                value = self.k.load(leaf.pointer(self.k.b)).to(types.vector(leaf.type.base, 32))
                channels.update(enumerate(value.parts(), leaf.first % 4))
        model = next(iter(channels.values()), None)
        return model and vec([channels.get(i, model.like(int(i == 3))).view(model.type.base) for i in range(4)])

    def finish(self, coverage: Expr) -> None:
        mask, first = self.builtin_output("SampleMask"), self.colour(0)
        if mask and (self.state.samples > 1 or not self.state.is_opengl):
            coverage &= mask.view("int")
        if self.state.alpha_to_coverage and first and first.type.base == "float":
            coverage &= (coverage.like(1) << (first[3].clamp(0, 1) * self.state.samples + 0.5).to(types.INT)) - 1
        replaced = self.builtin_output("FragDepth")
        if self.depth and not self.tests_early:
            coverage = self.depth_tested(coverage, replaced)
        colours = [(state, self.colour(state.location)) for state in self.state.colors]
        targets = [ColorTarget(self.raster, s, colour, self.colour(s.location, 1)) for s, colour in colours if colour]
        self.write(coverage, targets, replaced, "EarlyFragmentTests" not in self.modes)

    def write(self, coverage: Expr, targets: list[ColorTarget], replaced: Expr | None, has_depth: bool = True) -> None:
        r = self.raster  # with one sample, the test is the one that shading began with, and mostly folds away
        with r.each_sample() as sample, when(has_sample(coverage, sample) if r.samples > 1 else coverage.ne(0)):
            if self.depth and has_depth:
                self.depth.write(self.sample_depth(sample, replaced), sample)
            for target in targets:
                target.write(sample)


BUILTINS: Final[dict[str, Callable[[_Fragments], Expr]]] = {
    "FragCoord": _Fragments.frag_coord,
    "PointCoord": _Fragments.point_coord,
    "FrontFacing": lambda f: f.raster["flags"] & batch.FACES_FRONT,
    "PrimitiveId": lambda f: f.raster["number"],
    "SampleId": lambda f: f.sample,
    "SamplePosition": lambda f: vec(f.at),
    "SampleMask": lambda f: f.coverage,
    "HelperInvocation": lambda f: f.is_helper.get(),
    **{name: lambda f: f.k.constant(0) for name in ("Layer", "ViewportIndex", "ViewIndex")},
}

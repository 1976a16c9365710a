"""Calls one function of a shader over NumPy arrays."""

from __future__ import annotations

import functools
import math
from collections.abc import Mapping
from typing import Any

import numpy as np

from nirshade.compiling import compiles
from nirshade.debug.arguments import (
    as_bytes,
    batch_shape,
    common_shape,
    plain_type,
    stored_dtype,
    to_array,
    to_result,
    with_addresses,
)
from nirshade.debug.dispatch import Programs
from nirshade.debug.grid import Grid
from nirshade.debug.instruments import Request, Sanitize, Session
from nirshade.debug.signatures import Signature, choose, find_signatures
from nirshade.debug.trace import Trace
from nirshade.debug.wrap_function import GLOBAL_MODES, INPUT_MODES, Wrapping, discards, wrap_function
from nirshade.errors import ResourceError, UsageError
from nirshade.nir import modes, types
from nirshade.nir.types import Type
from nirshade.nir.walk import used_variables
from nirshade.passes.specialize import specialize
from nirshade.runtime.bind_buffer import bind_referent
from nirshade.runtime.bound import Array, view
from nirshade.runtime.interface import REFERENCES, Interface, checked_resources
from nirshade.source import Source

_WORTH_A_VARIANT = 1 << 16  # numbers


class Functions:
    """Those of one shader, with the code that has been built for them."""

    def __init__(self, source: Source, optimize: bool) -> None:
        self.source = source
        self.optimize = optimize
        self.shader = source.read(for_debugging=True)
        specialize(self.shader, {}, freeze=True)
        self.globals = {
            i: variable for i, variable in enumerate(self.shader.variables) if variable.mode in GLOBAL_MODES
        }
        self.names = {i: v.name or types.without_arrays(v.pointee).name for i, v in self.globals.items()}
        self._built: dict[Wrapping, Programs] = {}

    def __reduce__(self) -> tuple[type[Functions], tuple[Source, bool]]:
        return Functions, (self.source, self.optimize)

    def programs(self, wrapping: Wrapping) -> Programs:
        if wrapping not in self._built:
            wrap = functools.partial(wrap_function, wrapping=wrapping)
            self._built.setdefault(wrapping, Programs(self.source, self.optimize, wrap, repr(wrapping)))
        return self._built[wrapping]


class Function:
    """A function of a shader, with all its overloads. Get one from `Shader.function`, which has the details."""

    @compiles
    def __init__(self, owner: Functions, name: str, defaults: dict[str, Any]) -> None:
        self._owner = owner
        self._name = name
        self._defaults = defaults
        self._signatures = find_signatures(owner.shader, name, owner.source.translation is not None)
        self._facts = {signature: self._study(signature) for signature in self._signatures}
        _widens(defaults.get("precision", "f32"))

    def _study(self, signature: Signature) -> tuple[tuple[int, ...], bool]:
        """The outputs to return, which are those of the stage if it has no others, and whether it can discard."""
        function = self._owner.shader.functions[signature.number]
        is_silent = signature.result is types.VOID and not any(p.is_out for p in signature.parameters)
        used = used_variables([function]) if is_silent else set()
        outputs = [i for i, v in self._owner.globals.items() if v.mode is modes.SHADER_OUT and v in used]
        return tuple(outputs), discards(function)

    def __reduce__(self) -> tuple[type[Function], tuple[Functions, str, dict[str, Any]]]:
        return Function, (self._owner, self._name, self._defaults)

    def __repr__(self) -> str:
        return f"<nirshade function {'; '.join(map(str, self._signatures))}>"

    def __call__(self, /, *arguments: Any, **named: Any) -> Any:
        return self._run(arguments, None, **self._with_defaults(named))

    def trace(self, /, *arguments: Any, at: Any = (), **named: Any) -> Trace:
        """Calls it, and gives each line that ran for the element `at` of the batch, or else for the first."""
        trace: Trace = self._run(arguments, at, **self._with_defaults(named))
        return trace

    def _with_defaults(self, named: dict[str, Any]) -> dict[str, Any]:
        common, own = (checked_resources(one.get("resources") or {}) for one in (self._defaults, named))
        return self._defaults | named | {"resources": common | own}

    def _run(
        self,
        arguments: tuple[Any, ...],
        traced: Any,
        /,
        *,
        resources: Mapping[Any, Any],
        precision: str = "f32",
        sanitize: Sanitize = None,
        timeout: float | None = None,
        threads: int | None = None,
        isa: str = "host",
        **named: Any,
    ) -> Any:
        owner, widens = self._owner, _widens(precision)
        signature, values = choose(self._signatures, arguments, named)
        bound = {**resources, **named}
        batch = _Batch(widens)
        places = [i for i, parameter in enumerate(signature.parameters) if parameter.is_in]
        for i, parameter, value in zip(places, signature.inputs, values, strict=True):
            name = parameter.name or f"argument {i + 1}"
            if not _can_be_passed(parameter.type):
                raise UsageError(f"{name} of {signature.name} is {parameter.type}, which cannot be passed from Python")
            if parameter.type.is_opaque:
                bound[signature.resource(i)] = value
            else:
                batch.add(f"gl_Argument{i}", name, parameter.type, value)
        given = [i for i, name in owner.names.items() if name in bound]
        for i in given:
            batch.add(f"gl_Global{i}", owner.names[i], owner.globals[i].pointee, bound[owner.names[i]])
        bound = {key: value for key, value in bound.items() if key not in owner.names.values()}
        missing = [i for i, variable in owner.globals.items() if variable.mode in INPUT_MODES and i not in given]
        shape, (outputs, may_discard) = common_shape(batch.shapes), self._facts[signature]
        varying = batch.bind(shape, bound)

        wrapping = Wrapping(signature, tuple(sorted(given + missing)), outputs, varying, tuple(batch.wide), widens)
        shader, program = owner.programs(wrapping).get(Request.of(sanitize, traced is not None), bound)
        batch.bind_referents(program.interface, bound)
        used = {resource.name for resource in program.interface.resources if resource.is_used}
        for i in [i for i in missing if f"gl_Global{i}" in used]:
            raise ResourceError(
                f"{signature.name} needs the input {owner.names[i]}, which is {owner.globals[i].pointee}"
            )

        kinds = [signature.result][: signature.result is not types.VOID]
        kinds += [p.type for p in signature.parameters if p.is_out] + [owner.globals[i].pointee for i in outputs]
        kinds = [plain_type(kind, widens) for kind in kinds]
        arrays = [(np.zeros if may_discard else np.empty)(shape, stored_dtype(kind)) for kind in kinds]
        discarded = np.zeros(shape if may_discard else 0, np.uint32)
        bound |= {f"gl_Result{i}": as_bytes(array) for i, array in enumerate(arrays)}
        bound |= {"gl_Discarded": discarded} if may_discard else {}
        with Session() as session:
            bound |= session.hidden(shader, program.interface, bound, Grid("element", shape, (), "C"), traced)
            program.dispatch(math.prod(shape), bound, timeout, threads, 16, isa)
        results = [to_result(kind, array) for kind, array in zip(kinds, arrays, strict=True)]
        results = [_masked(result, discarded) for result in results] if may_discard else results
        if outputs:
            results = [{owner.names[i]: result for i, result in zip(outputs, results, strict=True)}]
        return session.checked(session.trace or (tuple(results) if len(results) > 1 else next(iter(results), None)))


class _Batch:
    """The values that may differ from one call to the next, by the names of their buffers."""

    def __init__(self, widens: bool) -> None:
        self.widens = widens
        self.arrays: dict[str, tuple[Array, int]] = {}  # with the number of axes that are the batch's
        self.wide: list[str] = []  # doubles, which the shader rounds faster than NumPy would copy them
        self.shapes: dict[str, tuple[int, ...]] = {}
        self.referred: list[tuple[Type, Array, str]] = []

    def _refer(self, reference: Type, target: Any, name: str) -> int:
        array = view(target, name, "an array, an address or None")
        self.referred.append((reference, array, name))
        return array.ctypes.data

    def add(self, buffer: str, name: str, type: Type, value: Any) -> None:
        value = with_addresses(type, value, name, self._refer)
        is_wide = isinstance(value, np.ndarray) and value.dtype == np.float64 and value.size > _WORTH_A_VARIANT
        self.wide += [buffer] * is_wide
        array = to_array(plain_type(type, self.widens or is_wide), value, name)
        shape = self.shapes[name + "'" * (name in self.shapes)] = batch_shape(array, type)
        self.arrays[buffer] = array, len(shape)

    def bind(self, shape: tuple[int, ...], bound: dict[Any, Any]) -> tuple[str, ...]:
        """Gives the buffers that have a value for each call."""
        varying = tuple(name for name, (array, axes) in self.arrays.items() if math.prod(array.shape[:axes]) != 1)
        for name, (array, axes) in self.arrays.items():
            bound[name] = as_bytes(np.broadcast_to(array, shape + array.shape[axes:]) if name in varying else array)
        return varying

    def bind_referents(self, interface: Interface, bound: dict[Any, Any]) -> None:
        """Checks the arrays that were given for references, and lets the shader reach them."""
        for reference, array, name in self.referred:
            bind_referent(interface.referents[reference], array, name)
        if self.referred:
            if not interface.lists_references(REFERENCES):
                raise ResourceError(f"a reference cannot be given an array while a resource is called '{REFERENCES}'")
            bound[REFERENCES] = interface.listed_references(bound) + [array for _, array, _ in self.referred]


@functools.cache
def _can_be_passed(type: Type) -> bool:
    """Not a ray query and its kin, and not a struct that holds textures."""
    item = types.without_arrays(type)
    if isinstance(item, types.StructType):
        return not item.is_opaque and all(_can_be_passed(member.type) for member in item.members)
    is_data = item.components or isinstance(item, (types.MatrixType, types.ReferenceType))
    return bool(is_data or isinstance(item, types.ImageType) or item is types.SAMPLER)


def _widens(precision: str) -> bool:
    if precision not in ("f32", "f64"):
        raise UsageError(f'precision must be "f32" or "f64", not {precision!r}')
    return precision == "f64"


def _masked(result: Array, discarded: Array) -> Any:
    mask = discarded.astype(bool).reshape(discarded.shape + (1,) * (result.ndim - discarded.ndim))
    return np.ma.masked_array(result, np.broadcast_to(mask, result.shape).copy())[()]

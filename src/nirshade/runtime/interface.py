"""A shader's resources as binding needs them: their names, their layouts, and what the shader does to each."""

from __future__ import annotations

import difflib
from collections.abc import Mapping
from typing import Any

from nirshade.cpu import abi
from nirshade.errors import ResourceError
from nirshade.nir import intrinsics, modes, structure, types
from nirshade.nir.ir import Constant, Shader, Value, Variable, deref_path, deref_root
from nirshade.nir.layout import Layout
from nirshade.nir.types import StructType, Type
from nirshade.nir.walk import instructions, with_phis
from nirshade.runtime.dtypes import field_names, scalar_dtypes

REFERENCES = "references"  # the key of the arrays that only addresses lead to
_WRITES = (intrinsics.STORE_DEREF, intrinsics.IMAGE_STORE)
_BLOCK_WORDS = {
    modes.MEM_UBO: "uniform block",
    modes.MEM_SSBO: "buffer",
    modes.MEM_PUSH_CONST: "push block",
    modes.MEM_GLOBAL: "the target of reference",
}
_LOAD = intrinsics.ATOMIC_OP.words.index("load")


class Resource:
    """`aliases` are the other variables at the same binding, and `referents` stand for what references refer to."""

    def __init__(self, variable: Variable) -> None:
        self.variable = variable
        self.is_array = abi.is_descriptor_array(variable)
        self.type = types.without_arrays(variable.pointee) if self.is_array else variable.pointee
        self.layout = Layout(self.type)
        last, offset = self.layout.last_array()
        self.least_bytes = offset if last is not None and variable.mode is modes.MEM_SSBO else self.layout.size
        own = variable.qualifiers
        self.binding = (own.number("descriptor_set"), own.number("binding")) if "binding" in own else None
        block = self.type if isinstance(self.type, StructType) and variable.mode is not modes.UNIFORM else None
        self.names = [name for name in (variable.name, block and block.name) if name]
        self.members = field_names(block) if block and not self.is_array else []
        self.name = (
            self.names[0] if self.names else "push_constants" if variable.mode is modes.MEM_PUSH_CONST else "the block"
        )
        what = _BLOCK_WORDS.get(variable.mode, self.type.name)
        shown = self.names + (self.members if len(self.members) == 1 and block and block.members[0].name else [])
        self.label = what + (f" '{shown[0]}'" if shown else "") + "".join(f" or '{name}'" for name in shown[1:])
        self.label += f" (set {self.binding[0]}, binding {self.binding[1]})" if self.binding else ""
        members = block.members if block else []
        self.is_restrict = "restrict" in own or (
            bool(members) and all("restrict" in member.qualifiers for member in members)
        )
        self.is_used = False
        self.is_written = False
        self.unused_members = frozenset(range(len(members)))
        self.aliases: list[Resource] = []
        self.referents: dict[Type, Resource] = {}
        self.scalars = scalar_dtypes(self.layout)
        self.accepted_records: set[object] = set()


class Interface:
    def __init__(self, shader: Shader, running: Shader) -> None:
        """Both have one function. The optimised `shader` tells what is used, and the one `running` what is written."""
        self.resources = [Resource(variable) for variable in abi.resources(shader)]
        self.referents = {
            reference: Resource(Variable("", modes.MEM_GLOBAL, type)) for reference, type in running.referents.items()
        }
        self._by_key: dict[object, list[Resource]] = {}
        self._by_member: dict[object, list[Resource]] = {}
        for resource in self.resources:
            resource.referents = self.referents
            is_push = resource.variable.mode is modes.MEM_PUSH_CONST
            for key in {*resource.names, resource.binding, "push_constants" if is_push else None} - {None}:
                self._by_key.setdefault(key, []).append(resource)
            for member in resource.members:
                self._by_member.setdefault(member, []).append(resource)
        for resource in self.resources:
            sharing = self._by_key.get(resource.binding, [])
            resource.aliases = [other for other in sharing if other is not resource and _are_alike(resource, other)]
            resource.scalars = resource.scalars.union(*[scalar_dtypes(alias.layout) for alias in resource.aliases])
        self.defaults: dict[Resource, Any] = {
            one: plain_value(one.variable.initializer) for one in self.resources if one.variable.initializer
        }
        self._find_uses(shader)
        self._find_writes(running)

    def _find_writes(self, shader: Shader) -> None:
        written = set()
        for instr in instructions(shader.functions[0].body):
            if instr.op in _WRITES or (instr.op in intrinsics.ATOMICS and instr.indices[0] != _LOAD):
                written.add(deref_root(instr.srcs[0]))
        for resource, variable in zip(self.resources, abi.resources(shader), strict=True):
            resource.is_written = variable in written
        for referent in self.referents.values():
            referent.is_written = any(root.type is referent.variable.type for root in written)
        self.writes_references = any(root.mode is modes.MEM_GLOBAL for root in written)

    def _find_uses(self, shader: Shader) -> None:
        by_variable: dict[Value, Resource] = {resource.variable: resource for resource in self.resources}
        for instr in with_phis(shader.functions[0].body):
            for src in instr.srcs if instr.op.kind != "deref" else []:
                root, path = deref_path(src)
                if root in by_variable:
                    resource = by_variable[root]
                    resource.is_used = True
                    members = [deref.indices[0] for deref in path if deref.op is structure.DEREF_STRUCT]
                    resource.unused_members = resource.unused_members - {members[0]} if members else frozenset()

    def has(self, key: object) -> bool:
        return key in self._by_key or key in self._by_member or self.lists_references(key)

    def lists_references(self, key: object) -> bool:
        return key == REFERENCES and bool(self.referents) and key not in self._by_key and key not in self._by_member

    def listed_references(self, given: Mapping[Any, Any]) -> list[Any]:
        """The arrays that are given only so that addresses may lead to them."""
        listed = given.get(REFERENCES, ()) if self.lists_references(REFERENCES) else ()
        if not isinstance(listed, (list, tuple)):
            raise ResourceError(f"'{REFERENCES}' needs a list of arrays, not {type(listed).__name__}")
        return list(listed)

    def unset_type(self, name: str, given: Mapping[Any, Any]) -> Type | None:
        """That of the resource or member with this name, if there is one and nothing given stands for it."""
        for resource in self._by_key.get(name) or self._by_member.get(name, []):
            if not given.keys() & {name, resource.binding, *resource.names}:
                return resource.type if name in resource.names else resource.type.child(resource.members.index(name))
        return None

    def members(self, key: object) -> list[str]:
        """Of the block with that key."""
        return [member for resource in self._by_key.get(key, []) for member in resource.members]

    def assign(self, given: Mapping[Any, Any]) -> dict[Resource, Any]:
        """What the caller means for each resource."""
        values: dict[Resource, Any] = {}
        by_member: dict[Resource, dict[str, Any]] = {}
        for key, value in given.items():
            if isinstance(key, tuple) or self.lists_references(key):
                meant = self._by_key.get(key, [])  # as in Vulkan, a binding that the shader lacks is harmless
            else:
                if not self.has(key):
                    raise unknown_resource(key, [self])
                meant = [self._only(key, self._by_key.get(key) or self._by_member[key])]
                is_whole_buffer = meant[0].variable.mode is modes.MEM_SSBO and len(meant[0].members) == 1
                if key not in self._by_key and not is_whole_buffer:
                    by_member.setdefault(meant[0], {})[key] = value
                    continue
            for resource in meant:
                if values.setdefault(resource, value) is not value:
                    raise ResourceError(f"{resource.label} is given twice")
        for resource, members in by_member.items():
            if resource.is_written:
                raise ResourceError(
                    f"{resource.label} has several members and is written, so bind one array to all of it"
                )
            if values.setdefault(resource, members) is not members:
                raise ResourceError(f"{resource.label} is given both whole and by member")
        for resource, value in list(values.items()):
            for alias in resource.aliases:
                values.setdefault(alias, value)
        return self.defaults | values

    def _only(self, key: object, found: list[Resource]) -> Resource:
        if any(other is not found[0] and other not in found[0].aliases for other in found):
            raise ResourceError(f"{key!r} could be {' or '.join(resource.label for resource in found)}")
        return found[0]


def checked_resources(given: Any) -> dict[Any, Any]:
    """A copy of them."""
    if not isinstance(given, (dict, Mapping)):  # the first is much quicker to test for
        raise ResourceError(f"resources must be a mapping from names or (set, binding), not {type(given).__name__}")
    return dict(given)


def plain_value(constant: Value) -> Any:
    assert isinstance(constant, Constant)
    return [plain_value(part) for part in constant.parts] if constant.parts else constant.number


def unknown_resource(key: object, interfaces: list[Interface]) -> ResourceError:
    resources = [resource for interface in interfaces for resource in interface.resources]
    resources = [resource for resource in resources if "instrument" not in resource.variable.qualifiers]  # of debug/
    close = difflib.get_close_matches(str(key), [name for r in resources for name in r.names + r.members], 1)
    labels = ", ".join(dict.fromkeys(resource.label for resource in resources)) or "none"
    hint = f"did you mean {close[0]!r}?" if close else f"it has {labels}"
    return ResourceError(f"the shader has no resource {key!r}; {hint}")


def _are_alike(a: Resource, b: Resource) -> bool:
    """OpenGL numbers each kind of resource separately, and Vulkan lets a texture and its sampler share a binding."""
    is_same_kind = a.variable.mode is b.variable.mode and (a.type is types.SAMPLER) == (b.type is types.SAMPLER)
    return is_same_kind or {a.variable.mode, b.variable.mode} == {modes.MEM_UBO, modes.MEM_SSBO}

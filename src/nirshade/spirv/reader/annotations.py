"""Names, decorations, source lines, and what a module says that it needs."""

from __future__ import annotations

from nirshade.errors import InvalidIRError
from nirshade.hints import Final
from nirshade.nir.ir import Location, String
from nirshade.nir.qualifiers import NO_QUALIFIERS, SPIRV_DECORATIONS, Qualifiers
from nirshade.spirv import grammar
from nirshade.spirv.capabilities import KNOWN_EXTENSIONS, SUPPORTED
from nirshade.spirv.common import FLAG_DECORATIONS, PHYSICAL_ADDRESSING, ROUNDING_MODES
from nirshade.spirv.reader.binary import string
from nirshade.spirv.reader.state import Decorations, Names, Reader, handles, handles_global

_CAPABILITIES: Final = Names("capability", grammar.CAPABILITIES)
_DECORATIONS: Final = Names("decoration", grammar.DECORATIONS)
_BUILTINS: Final = Names("built-in", grammar.BUILTINS)
_MEMORY_MODELS: Final = Names("memory model", grammar.MEMORY_MODELS)
_LANGUAGES: Final = Names("source language", grammar.SOURCE_LANGUAGES)
_QUALIFIER_NAMES: Final = {spirv: name for name, spirv in SPIRV_DECORATIONS.items()}
_FLAGS: Final = {_QUALIFIER_NAMES.get(name, name): flag for flag, name in FLAG_DECORATIONS}
_DEBUG_INFO: Final = "NonSemantic.Shader.DebugInfo"


def qualifiers(decorations: Decorations | None) -> Qualifiers:
    return Qualifiers(decorations) if decorations else NO_QUALIFIERS


@handles_global("Capability")
def _capability(r: Reader, w: list[int]) -> None:
    name = _CAPABILITIES[w[0]]
    if name not in SUPPORTED:
        raise InvalidIRError(f"unsupported capability {name}")
    if name not in r.shader.capabilities:
        r.shader.capabilities.append(name)


@handles_global("Extension")
def _extension(r: Reader, w: list[int]) -> None:
    name = string(w, 0)[0]
    if name not in KNOWN_EXTENSIONS:
        raise InvalidIRError(f"unsupported extension {name}")
    r.shader.extensions.append(name)


@handles_global("MemoryModel")
def _memory_model(r: Reader, w: list[int]) -> None:
    if w[0] not in (0, PHYSICAL_ADDRESSING):
        raise InvalidIRError("unsupported addressing model: only Logical and PhysicalStorageBuffer64 are")
    r.shader.memory_model = _MEMORY_MODELS[w[1]]


@handles("Nop")
@handles_global("Nop", "SourceExtension", "ModuleProcessed", "DecorationGroup")
def _nothing(r: Reader, w: list[int]) -> None:
    """These say nothing about what the shader does."""


@handles_global("DecorateId")
def _hint(r: Reader, w: list[int]) -> None:
    if _DECORATIONS[w[1]] not in ("UniformId", "CounterBuffer"):
        raise InvalidIRError(f"unsupported decoration {_DECORATIONS[w[1]]}")


@handles_global("Name")
def _name(r: Reader, w: list[int]) -> None:
    r.names[w[0]] = string(w, 1)[0]


@handles_global("MemberName")
def _member_name(r: Reader, w: list[int]) -> None:
    r.member_names[w[0], w[1]] = string(w, 2)[0]


def _decoration(r: Reader, w: list[int]) -> Decorations:
    name = _DECORATIONS[w[0]]
    value: int | str | None = w[1] if len(w) > 1 else None
    if name == "BuiltIn":
        value = _BUILTINS[w[1]]
    elif name in ("UserSemantic", "UserTypeGOOGLE"):
        value = string(w, 1)[0]
    elif len(w) > 2:
        raise InvalidIRError(f"unsupported decoration {name}")
    return {_QUALIFIER_NAMES.get(name, name): value}


def _apply(r: Reader, id: int, decorations: Decorations) -> None:
    r.decorations.setdefault(id, {}).update(decorations)
    for name, value in decorations.items():
        flag = _FLAGS.get(name, 0)
        if name == "FPRoundingMode":
            flag = sum([flag for flag, mode in ROUNDING_MODES if mode == value])
            if not flag:
                raise InvalidIRError("unsupported rounding mode: only RTE and RTZ are")
        if flag:
            r.flags[id] = r.flags.get(id, 0) | flag


@handles_global("Decorate", "DecorateString")
def _decorate(r: Reader, w: list[int]) -> None:
    _apply(r, w[0], _decoration(r, w[1:]))


@handles_global("MemberDecorate", "MemberDecorateString")
def _decorate_member(r: Reader, w: list[int]) -> None:
    r.member_decorations.setdefault((w[0], w[1]), {}).update(_decoration(r, w[2:]))


@handles_global("GroupDecorate")
def _decorate_group(r: Reader, w: list[int]) -> None:
    for id in w[1:]:
        _apply(r, id, dict(r.decorations.get(w[0], {})))


@handles_global("GroupMemberDecorate")
def _decorate_member_group(r: Reader, w: list[int]) -> None:
    for i in range(1, len(w), 2):
        r.member_decorations.setdefault((w[i], w[i + 1]), {}).update(r.decorations.get(w[0], {}))


@handles_global("String")
def _string(r: Reader, w: list[int]) -> None:
    r.define(w[0], String(string(w, 1)[0]))


def _text(r: Reader, id: int) -> str:
    value = r.value(id)
    if not isinstance(value, String):
        raise InvalidIRError(f"id %{id} must be a string")
    return value.text


def _add_source(r: Reader, file: str, text: str) -> None:
    r.last_source = file
    r.shader.sources[file] = text


@handles_global("Source")
def _source(r: Reader, w: list[int]) -> None:
    r.shader.language = (_LANGUAGES.names.get(w[0], "Unknown"), w[1])
    if len(w) > 3:
        _add_source(r, _text(r, w[2]), string(w, 3)[0])


@handles_global("SourceContinued")
def _source_continued(r: Reader, w: list[int]) -> None:
    r.shader.sources[r.last_source] += string(w, 0)[0]


@handles("Line")
@handles_global("Line")
def _line(r: Reader, w: list[int]) -> None:
    r.b.loc = Location(_text(r, w[0]), w[1], w[2])


@handles("NoLine")
@handles_global("NoLine")
def _no_line(r: Reader, w: list[int]) -> None:
    r.b.loc = None


def read_debug_info(r: Reader, set_name: str, number: int, w: list[int]) -> None:
    """Keeps the sources and lines. The rest describes variables and scopes that no longer exist after optimising."""
    if not set_name.startswith(_DEBUG_INFO):
        return
    if number == 35:  # DebugSource
        r.debug_files[w[1]] = _text(r, w[2])
        if len(w) > 3:
            _add_source(r, r.debug_files[w[1]], _text(r, w[3]))
    elif number == 102:  # DebugSourceContinued
        r.shader.sources[r.last_source] += _text(r, w[2])
    elif number == 103:  # DebugLine
        r.b.loc = Location(r.debug_files[w[2]], r.integer(w[3]), r.integer(w[5]))
    elif number == 104:  # DebugNoLine
        r.b.loc = None

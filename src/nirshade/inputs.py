"""Turns the arguments of `compile` and `load` into a Source."""

from __future__ import annotations

import os
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

from nirshade.errors import UsageError
from nirshade.glsl.options import Options
from nirshade.nir.modes import STAGES
from nirshade.source import Source

if TYPE_CHECKING:
    from nirshade.glsl.translation import Translation

Text = str | bytes | bytearray | memoryview
_LANGUAGES = {".spv": "spirv", ".nir": "nir", ".ir": "glsl-ir"}
_STAGES = [stage.name for stage in STAGES]


def read_files(paths: str | os.PathLike[str] | Sequence[str | os.PathLike[str]]) -> tuple[list[str], list[bytes]]:
    names = [os.fspath(path) for path in ([paths] if isinstance(paths, (str, os.PathLike)) else paths)]
    contents = []
    for name in names:
        with open(name, "rb") as file:
            contents.append(file.read())
    return names, contents


def _decoded(content: Text) -> str:
    return content if isinstance(content, str) else str(content, "utf-8-sig", "replace")


def source_of(
    source: Text | Sequence[Text],
    *,
    language: str | None = None,
    file: str | Sequence[str] | None = None,
    stage: str | None = None,
    entry_point: str | None = None,
    **options: Any,
) -> Source:
    """`options` are for GLSL. Other input takes them too, so that one call serves any file."""
    contents = [source] if isinstance(source, Text) else list(source)
    names = [file] if isinstance(file, str) else list(file or [])

    if not contents or len(names) not in (0, len(contents)):
        raise UsageError("there must be at least one source, and a file name for each or for none")
    if language is None and names and not isinstance(file, str):
        language = _LANGUAGES.get(os.path.splitext(names[0])[1].lower(), "glsl")
    language = language or ("glsl" if isinstance(contents[0], str) else "spirv")
    names = names or [f"<{language}{f' {i + 1}' * (len(contents) > 1)}>" for i in range(len(contents))]
    if len(contents) > 1 and language != "glsl":
        raise UsageError("only GLSL can have several sources")
    if language in ("glsl", "glsl-ir"):
        texts = tuple(zip(names, map(_decoded, contents), strict=True))
        return Source(_translation(texts, language, stage, entry_point, **options), language, names[0])
    Options(stage, entry_point, **options)  # refuses what makes no sense
    content = bytes(contents[0]) if language == "spirv" and not isinstance(contents[0], str) else _decoded(contents[0])
    return Source(content, language, names[0], stage, entry_point)


def translation_of(source: Text | Sequence[Text], *, language: str | None = None, **options: Any) -> Translation:
    translation = source_of(source, language=language or "glsl", **options).translation
    if translation is None:
        raise UsageError(f"this needs GLSL, not {language}")
    return translation


def _translation(
    texts: tuple[tuple[str, str], ...], language: str, stage: str | None, entry_point: str | None, **options: Any
) -> Translation:

    from nirshade.glsl.translation import Translation

    suffixes = [os.path.splitext(name.lower().removesuffix(".glsl").removesuffix(".ir"))[1][1:] for name, _ in texts]
    named = list(dict.fromkeys([suffix for suffix in suffixes if suffix in _STAGES]))
    if stage is None and len(named) > 1:
        raise UsageError(f"the sources are of different stages, {' and '.join(named)}; join stages with link()")
    return Translation(texts, language, Options(stage or "".join(named) or None, entry_point, **options))

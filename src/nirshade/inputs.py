"""Turns the arguments of `compile` and `load` into a Source."""

from __future__ import annotations

import os
from collections.abc import Iterable, Sequence

from nirshade.compiling import compiling
from nirshade.errors import CompileError, UsageError
from nirshade.files import check_size, decoded, read_bytes
from nirshade.glsl.options import Options
from nirshade.hints import TYPE_CHECKING, Any
from nirshade.nir.modes import STAGES
from nirshade.source import Source

if TYPE_CHECKING:
    from nirshade.glsl.translation import Translation

Text = str | bytes | bytearray | memoryview
_LANGUAGES = {".spv": "spirv", ".nir": "nir", ".ir": "glsl-ir"}
_PATH = (str, bytes, os.PathLike)
_STAGES = [stage.name for stage in STAGES]


def read_files(paths: str | os.PathLike[str] | Sequence[str | os.PathLike[str]]) -> tuple[list[str], list[bytes]]:
    names = _names(paths)
    return names, [read_bytes(name) for name in names]


def _names(paths: str | os.PathLike[str] | Sequence[str | os.PathLike[str]]) -> list[str]:
    return [os.fsdecode(path) for path in ([paths] if isinstance(paths, _PATH) else paths)]


def language_of(file: str | os.PathLike[str]) -> str:
    return _LANGUAGES.get(os.path.splitext(file)[1].lower(), "glsl")


def stage_of(file: str) -> str | None:
    suffix = os.path.splitext(file.lower().removesuffix(".glsl").removesuffix(".ir"))[1][1:]
    return suffix if suffix in _STAGES else None


def explained(error: CompileError, source: Source) -> CompileError:
    """The same error, unless the input is another kind of file than it was taken for."""
    from nirshade import mistakes

    if isinstance(source.content, (str, bytes)):
        texts = {source.file: _decoded(source.content[: mistakes.HEAD])}
    else:
        texts = dict(source.content.texts) | source.content.includes.texts
    return mistakes.explained(error, source.language, texts)


def _decoded(content: Text) -> str:
    return content if isinstance(content, str) else decoded(content)


def source_of(
    source: Text | Sequence[Text],
    *,
    language: str | None = None,
    file: str | os.PathLike[str] | Sequence[str] | None = None,
    stage: str | None = None,
    entry_point: str | None = None,
    **options: Any,
) -> Source:
    """`options` are for GLSL. Other input takes them too, so that one call serves any file."""
    contents = list(source) if isinstance(source, Iterable) and not isinstance(source, Text) else [source]
    names = _names(file or [])
    if not all(isinstance(content, Text) for content in contents):
        raise UsageError(f"a source must be text or bytes, not {type(source).__name__}; `load` takes a path")
    if not contents or len(names) not in (0, len(contents)):
        raise UsageError("there must be at least one source, and a file name for each or for none")
    if language is None and names and not isinstance(file, _PATH):
        language = language_of(names[0])
    language = language or ("glsl" if isinstance(contents[0], str) else "spirv")
    names = names or [f"<{language}{f' {i + 1}' * (len(contents) > 1)}>" for i in range(len(contents))]
    for content, name in zip(contents, names, strict=True):
        check_size(content, name)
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
    with compiling:  # so that no fork cuts the import in half
        from nirshade.glsl.translation import Translation

    named = list(dict.fromkeys([own for name, _ in texts if (own := stage_of(name))]))
    if stage is None and len(named) > 1:
        raise UsageError(f"the sources are of different stages, {' and '.join(named)}; join stages with link()")
    return Translation(texts, language, Options(stage or "".join(named) or None, entry_point, **options))

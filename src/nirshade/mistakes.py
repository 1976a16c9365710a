"""Names what a file really is, once reading it as something else has failed."""

from __future__ import annotations

import re
from collections.abc import Mapping

from nirshade.errors import CompileError, Diagnostic

HEAD = 1 << 16  # of a file, which is enough to tell, and keeps the refusal of a huge one quick
# By how a file starts: the languages that it can be mistaken for, a pattern, and what to say.
_SIGNATURES = (
    ("glsl glsl-ir nir", r"\x03\x02#\x07|\x07#\x02\x03", "this is binary SPIR-V, not text; such a file ends in .spv"),
    (
        "spirv",
        r"\ufffd\ufffd\x03\x00",
        "this SPIR-V has been converted to UTF-16 text, as PowerShell's > does; write it with -o instead",
    ),
    (
        "glsl glsl-ir nir spirv script",
        r"\ufffd\ufffd.{0,40}\x00|([^\x00]\x00){4}|(\x00[^\x00]){4}",
        "this is UTF-16 text; save it as UTF-8",
    ),
    (
        "glsl glsl-ir nir spirv",
        r"(?:\s*+;[^\n]*+)*+\s*+OpCapability\s",
        "this is SPIR-V assembly; assemble it with spirv-as",
    ),
    (
        "glsl",
        r"[^\n(){};#]+\.(?i:glsl|spv|vert|frag|comp)\Z",
        "this is a file's name, not its text; `load` reads a file",
    ),
)
# By words that GLSL does not have.
_DIALECTS = (
    (
        r"\bcbuffer\s+\w|:\s*(?:(?i:SV_[a-z])|register\s*\()|\[\s*numthreads"
        r"|\b(?:float|half)[234]\s+\w+\s*(?:\([^()]*\)\s*)?:\s*[A-Z]"
        r"|\b(?:RW\w+|StructuredBuffer|Texture[123]D)\s*<|\bSamplerState\s+\w",
        "this is HLSL, which nirshade does not read; compile it to SPIR-V with dxc",
    ),
    (
        r"@(?:vertex|fragment)\s+fn\s|@workgroup_size\(",
        "this is WGSL, which nirshade does not read; compile it to SPIR-V first",
    ),
)
_COMMENT = r"//[^\n]*|/\*.*?(?:\*/|\Z)"
_GLSL = r"#[ \t]*version\b"


def placeholder(data: bytes) -> str:
    """What to say of a file of any format that has no content of its own, or else nothing."""
    if re.match(rb"version \S{0,20}git-lfs", data):
        return "this is a Git LFS pointer, not the file itself; fetch that with `git lfs pull`"
    return "" if data.strip() or len(data) >= HEAD else "the file is empty"


def misfit(text: str, language: str) -> str:
    """What to say of a file that is clearly not in that language, or else nothing."""
    for languages, pattern, message in _SIGNATURES:
        if language in languages.split() and re.match(pattern, text[:HEAD], re.S):
            return message
    return placeholder(text[:HEAD].encode(errors="replace"))


def explained(error: CompileError, language: str, texts: Mapping[str, str]) -> CompileError:
    """`texts` has every file that was read, by name. The error stays as it is if none of them is to blame."""
    first = error.diagnostics[0]
    has_magic_number = language == "spirv" and first.word != 0
    if first.file is None or first.file not in texts or has_magic_number:
        return error
    if message := misfit(texts[first.file], language):
        return CompileError(Diagnostic(message, first.file))
    is_glsl = any(re.search(_GLSL, text[:HEAD]) for text in texts.values())  # which may share a header with HLSL
    suspect = (first.source_line or "") if is_glsl else texts[first.file]
    code = re.sub(_COMMENT, " ", suspect[:HEAD], flags=re.S)
    for pattern, message in _DIALECTS:
        if re.search(pattern, code):
            return CompileError(Diagnostic(message, first.file, first.line, first.column), first)
    if language == "spirv" and is_glsl:
        advice = 'give it as a str or with language="glsl", or in a file that does not end in .spv'
        return CompileError(Diagnostic(f"this is GLSL text, not SPIR-V; {advice}", first.file))
    return error

"""Carries out the directives of a source and of the files that it includes."""

from __future__ import annotations

import os

from nirshade import limits
from nirshade.glsl.extensions import EXTENSIONS
from nirshade.glsl.language import DESKTOP_VERSIONS, ES_VERSIONS, Language
from nirshade.glsl.log import Log, listing, note, suggestion
from nirshade.glsl.options import Options
from nirshade.glsl.preprocessor.conditions import Condition
from nirshade.glsl.preprocessor.includes import Includes
from nirshade.glsl.preprocessor.macros import Macros, predefined
from nirshade.glsl.tokens import END, NAME, STRING, Lexer, Token, has_more_tokens, spell, start_of
from nirshade.hints import Final

PRAGMA_STAGES: Final = {
    "vertex": "vert",
    "tesscontrol": "tesc",
    "tesseval": "tese",
    "geometry": "geom",
    "fragment": "frag",
    "compute": "comp",
    "task": "task",
    "mesh": "mesh",
    "raygen": "rgen",
    "intersect": "rint",
    "anyhit": "rahit",
    "closest": "rchit",
    "miss": "rmiss",
    "callable": "rcall",
}
_CONDITIONALS: Final = ("if", "ifdef", "ifndef", "elif", "else", "endif")
_OTHERS: Final = ("define", "undef", "include", "version", "extension", "pragma", "line", "error")
_BEHAVIORS: Final = ["require", "enable", "warn", "disable"]
_TOO_MANY_TOKENS: Final = f"the source is past the limit of {limits.SOURCE_TOKENS} tokens"
_FILE_NAMES: Final = "vulkan GOOGLE_cpp_style_line_directive GOOGLE_include_directive ARB_shading_language_include"


class Directive:
    """A #version, #extension or #pragma, without its `#`. It takes effect before the token numbered `position`."""

    def __init__(self, position: int, tokens: list[Token]) -> None:
        self.position = position
        self.tokens = tokens


class _Conditional:
    def __init__(self, token: Token, is_done: bool) -> None:
        self.token = token
        self.is_done = is_done  # no later group may be taken
        self.is_skipped = True  # the group at hand
        self.has_else = False


class Preprocessor:
    """After `run` it has the `tokens`, the `directives` that the parser needs, the `language`, and maybe a `stage`."""

    def __init__(self, options: Options, includes: Includes, log: Log) -> None:
        self.options = options
        self.includes = includes
        self.log = log
        self.macros = Macros(log)
        self.tokens: list[Token] = []
        self.directives: list[Directive] = []
        self.language = Language(110, "", options.target_env)
        self.stage: str | None = None
        self.unexpanded: list[Token] = []
        self.extensions: set[str] = set()
        self.open_files: list[str] = []
        self.seen: set[str] = set()
        self.read_once: set[str] = set()
        self.files = 0
        self.characters = 0

    def run(self, text: str, file: str) -> None:
        lexer = self._open(text, file, None)
        first = lexer.next_line(False) or []
        has_version = [token.text for token in first[:2]] == ["#", "version"]
        self._choose_language(first[1:] if has_version else [], start_of(file))
        if not has_version:
            lexer.position = 0
        for name, value in self.options.defines:
            self._read(Lexer(f"#define {name} {value}".replace("\n", " "), "<command line>"))
        self._read(lexer)
        self._flush()
        self.tokens.append(self.tokens[-1].just_after().respelled(END, "") if self.tokens else lexer.end())

    def _open(self, text: str, path: str, included_at: Token | None) -> Lexer:
        self.characters += len(text)
        if self.characters > limits.SOURCE_CHARACTERS:
            message = f"the source is past the limit of {limits.SOURCE_CHARACTERS} characters"
            raise self.log.fatal(included_at or start_of(path), message)
        if "\0" in text[:64]:
            raise self.log.fatal(start_of(path), "this is not UTF-8 text; it may be UTF-16, or a binary file")
        lexer = Lexer(text, path, included_at)
        if lexer.open_comment is not None:
            raise self.log.fatal(lexer.open_comment, "this comment has no end")
        if len(text) > limits.SOURCE_TOKENS and has_more_tokens("\n".join(lexer.lines), limits.SOURCE_TOKENS):
            raise self.log.fatal(start_of(path), _TOO_MANY_TOKENS)
        return lexer

    def _choose_language(self, tokens: list[Token], start: Token) -> None:
        options, words, place = self.options, [token.text for token in tokens[1:]], tokens[1:2] or tokens or [start]
        if options.version is not None:
            forced = [options.version[:3], *options.version[3:].split()]
            if tokens and forced != words and forced != [*words, "core"] and [*forced, "core"] != words:
                self.log.warn(place[0], f"the version is forced to be {' '.join(forced)}")
            words = forced
        elif not tokens:
            words = ["110"] if options.target_env else ["460", "compatibility"]
        version = int(words[0]) if words and words[0].isdecimal() and len(words[0]) == 3 else 0
        profile = " ".join(words[1:])
        if version not in DESKTOP_VERSIONS and version not in ES_VERSIONS:
            known = listing([*map(str, DESKTOP_VERSIONS), "100", *[f"{es} es" for es in ES_VERSIONS[1:]]])
            raise self.log.fatal(place[0], f"the version must be {known}")
        profiles = [""] if version < 150 else ["es"] if version in ES_VERSIONS else ["", "core", "compatibility"]
        if profile not in profiles:
            wanted = listing([f"'{name}'" if name else "nothing" for name in profiles])
            raise self.log.fatal((tokens or place)[-1], f"version {version} must be followed by {wanted}")
        language = self.language = Language(version, "es" if version == 100 else profile, options.target_env)
        if language.is_vulkan and (not language.has("140 es310") or profile == "compatibility"):
            raise self.log.fatal(place[0], "Vulkan needs a #version of at least 140 or 310 es, and the core profile")
        if tokens:
            self.directives.append(Directive(0, tokens))
        self.extensions = set(language.extensions())
        self._predefine(language)

    def _predefine(self, language: Language) -> None:
        table = self.macros.table
        flags = {
            "GL_ES": "es",
            "GL_es_profile": "es300",
            "GL_core_profile": "150",
            "GL_compatibility_profile": "150 & compatibility",
            "GL_FRAGMENT_PRECISION_HIGH": "130 es",
        }
        names = [name for name, gate in flags.items() if language.has(gate)]
        table.update(dict.fromkeys(names + [f"GL_{name}" for name in self.extensions], predefined(1)))
        table["__VERSION__"] = predefined(language.version)
        if language.has("vulkan & 140 es310"):
            table["VULKAN"] = predefined(100)

    def _flush(self) -> None:
        """Text waits until the macros are about to change, so that a macro's arguments can span conditionals."""
        self.macros.expand(self.unexpanded, self.tokens)
        self.unexpanded = []

    def _read(self, lexer: Lexer) -> None:
        self.open_files.append(os.path.abspath(lexer.path))
        is_repeat = lexer.included_at is not None and self.open_files[-1] in self.seen
        self.seen.add(self.open_files[-1])
        conditionals: list[_Conditional] = []
        is_skipping = False
        while (line := lexer.next_line(is_skipping)) is not None:
            if is_repeat:
                self.macros.count_made(line[0], len(line))
            else:
                self.macros.written += len(line)
            if self.macros.written > limits.SOURCE_TOKENS:
                raise self.log.fatal(line[0], _TOO_MANY_TOKENS)
            if line[0].text != "#":
                self.unexpanded += [] if is_skipping else line
            elif len(line) > 1 and line[1].text in _CONDITIONALS:
                is_skipping = not self._conditional(line[1], line[2:], conditionals, is_skipping)
            elif len(line) > 1 and not is_skipping:
                self._directive(lexer, line[1], line[2:])
        if conditionals:
            raise self.log.fatal(conditionals[-1].token, f"this #{conditionals[-1].token.text} has no #endif")
        self.open_files.pop()

    def _conditional(self, keyword: Token, rest: list[Token], stack: list[_Conditional], is_skipping: bool) -> bool:
        """Whether the lines that follow are taken."""
        name = keyword.text
        if name.startswith("if"):
            stack.append(_Conditional(keyword, is_skipping))
        elif not stack or (stack[-1].has_else and name != "endif"):
            raise self.log.fatal(keyword, f"#{name} after #else" if stack else f"#{name} without #if")
        if name == "else" or name == "endif":
            self._expect_end(keyword, rest)
        if name == "endif":
            stack.pop()
            return not stack or not stack[-1].is_skipped
        top = stack[-1]
        top.has_else = name == "else"
        is_taken = not top.is_done and (top.has_else or self._holds(keyword, rest))
        top.is_done |= is_taken
        top.is_skipped = not is_taken
        return is_taken

    def _holds(self, keyword: Token, rest: list[Token]) -> bool:
        if keyword.text.endswith("def"):
            name = self._macro_name(keyword, rest)
            self._expect_end(keyword, rest[1:])
            return (name.text in self.macros.table) == (keyword.text == "ifdef")
        condition = self._expression(keyword, rest)
        value = condition.value()
        condition.finish()
        return value != 0

    def _expression(self, keyword: Token, rest: list[Token]) -> Condition:
        expanded: list[Token] = []
        self.macros.expand(rest, expanded, True)
        return Condition(expanded, rest[-1] if rest else keyword, self.log, self.language.is_es)

    def _expect_end(self, keyword: Token, rest: list[Token]) -> None:
        if rest:
            report = self.log.error if self.language.is_es or self.language.is_opengl else self.log.warn
            report(rest[0], f"unexpected '{rest[0].text}' at the end of #{keyword.text}")

    def _macro_name(self, keyword: Token, rest: list[Token]) -> Token:
        if not rest or rest[0].kind != NAME:
            raise self.log.fatal(rest[0] if rest else keyword, f"expected a macro's name after #{keyword.text}")
        return rest[0]

    def _directive(self, lexer: Lexer, keyword: Token, rest: list[Token]) -> None:
        name = keyword.text
        self._flush()
        if name == "define" or name == "undef":
            self._change_macro(keyword, self._macro_name(keyword, rest), rest[1:])
        elif name == "include":
            self._include(lexer, keyword, rest)
        elif name == "extension":
            self._extension(keyword, rest)
        elif name == "pragma":
            self._pragma(keyword, rest)
        elif name == "line":
            self._line(lexer, keyword, rest)
        elif name == "error":
            raise self.log.fatal(keyword, f"#error {spell(rest)}")
        elif name == "version":
            raise self.log.fatal(keyword, "#version must come first, after nothing but comments")
        else:
            self.log.error(keyword, f"unknown directive #{name}{suggestion(name, _CONDITIONALS + _OTHERS)}")

    def _has_named(self, *extensions: str) -> bool:
        return any([token.text[3:] in extensions for directive in self.directives for token in directive.tokens])

    def _change_macro(self, keyword: Token, name: Token, rest: list[Token]) -> None:
        text = name.text
        is_reserved = text.startswith("GL_") and not self._has_named("EXT_spirv_intrinsics")  # whose headers do that
        if is_reserved or text in ("defined", "__LINE__", "__FILE__", "__VERSION__"):
            self.log.error(name, f"the name '{text}' is reserved, so #{keyword.text} cannot change it")
        elif keyword.text == "define":
            self.macros.define(name, rest)
        else:
            self._expect_end(keyword, rest)
            self.macros.table.pop(text, None)

    def _include(self, lexer: Lexer, keyword: Token, rest: list[Token]) -> None:
        if rest and rest[0].kind == NAME:
            written, rest = rest, []
            self.macros.expand(written, rest)
        text = spell(rest)
        is_quoted = len(rest) == 1 and rest[0].kind == STRING
        if not is_quoted and not (text.startswith("<") and text.endswith(">")):
            raise self.log.fatal(rest[0] if rest else keyword, 'expected "FILE" or <FILE> after #include')
        name, beside, place = text[1:-1], lexer.path if is_quoted else None, rest[0]
        try:
            path = self.includes.find(name, beside)
        except OSError as error:
            raise self.log.fatal(place, f"cannot read '{error.filename}': {error.strerror}") from None
        if path is None:
            tried = listing([f"'{tried}'" for tried in self.includes.candidates(name, beside)], "and")
            hint = f"looked for {tried}" if tried else "no include folder is given"
            raise self.log.fatal(place, f"cannot find the included file '{name}'", note(None, hint))
        identity = os.path.abspath(path)
        if identity in self.read_once:
            return
        if self.open_files.count(identity) > 1:  # a guard would have left it empty the second time
            start = len(self.open_files) - 1 - self.open_files[::-1].index(identity)
            cycle = " -> ".join([os.path.basename(file) for file in [*self.open_files[start:], identity]])
            raise self.log.fatal(place, f"include cycle: {cycle}; use #pragma once or an include guard")
        self.files += 1
        if len(self.open_files) > limits.INCLUDE_DEPTH or self.files > limits.INCLUDES:
            message = f"includes are past the limits of {limits.INCLUDE_DEPTH} deep and {limits.INCLUDES} in all"
            raise self.log.fatal(place, message)
        self._read(self._open(self.includes.texts[path], path, place))

    def _extension(self, keyword: Token, rest: list[Token]) -> None:
        if len(rest) != 3 or rest[0].kind != NAME or rest[1].text != ":" or rest[2].text not in _BEHAVIORS:
            raise self.log.fatal(keyword, f"expected '#extension NAME : BEHAVIOR', with {listing(_BEHAVIORS)}")
        name, behavior = rest[0].text, rest[2].text
        if name == "all" and behavior in ("require", "enable"):
            self.log.error(rest[2], "the behavior for 'all' must be warn or disable")
        elif name == "all" or (name.startswith("GL_") and name[3:] in self.extensions):
            self.directives.append(Directive(len(self.tokens), [keyword, *rest]))
        else:
            gates = [gate for gate, names in EXTENSIONS.items() if name[3:] in names and name.startswith("GL_")]
            notes = [note(None, f"it {self.language.lack(gate)}") for gate in gates]
            if behavior == "require":
                raise self.log.fatal(rest[0], f"extension not supported: {name}", *notes)
            self.log.warn(rest[0], f"extension not supported: {name}", *notes)

    def _pragma(self, keyword: Token, rest: list[Token]) -> None:
        words = [token.text for token in rest]
        if words == ["once"]:
            self.read_once.add(self.open_files[-1])
            return
        if words[:1] == ["shader_stage"]:
            stage = PRAGMA_STAGES.get("".join(words[2:-1]))
            if stage is None or self.stage not in (None, stage):
                raise self.log.fatal(rest[0], f"a shader has one stage: {listing(list(PRAGMA_STAGES))}")
            self.stage = stage
        self.directives.append(Directive(len(self.tokens), [keyword, *rest]))

    def _line(self, lexer: Lexer, keyword: Token, rest: list[Token]) -> None:
        operands = self._expression(keyword, rest)
        number = operands.value()
        if not 0 <= number < 1 << 31:
            raise self.log.fatal(rest[0], f"{number} is not a line number")
        if operands.rest[-1].kind == STRING:
            if self.language.is_opengl and not self._has_named(*_FILE_NAMES.split()):
                self.log.error(operands.rest[-1], f"a file name in #line {self.language.lack(_FILE_NAMES)}")
            lexer.file = operands.rest.pop().text[1:-1]
        elif operands.rest[-1].kind != END:
            self.macros.source_number = operands.value()
        operands.finish()
        # Before GLSL 3.30 the number is that of the directive's own line.
        lexer.line_shift = number + (not self.language.has("330 es")) - lexer.position

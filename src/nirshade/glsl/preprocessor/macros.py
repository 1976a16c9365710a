"""Defines and expands macros, by the rules of C++ that GLSL refers to."""

from __future__ import annotations

from nirshade import limits
from nirshade.glsl.log import Log, note
from nirshade.glsl.tokens import END, NAME, NUMBER, STRING, Token, is_one_token, kind_of, spell, start_of
from nirshade.hints import Final

_NOWHERE: Final = start_of("")


class Macro:
    """`params` is None if it is object-like. `name` is None if it is predefined."""

    __slots__ = ("body", "is_plain", "name", "params")

    def __init__(self, name: Token | None, params: list[str] | None, body: list[Token]) -> None:
        self.name = name
        self.params = params
        self.body = body
        self.is_plain = not params and not any([token.text == "##" for token in body])


def predefined(number: int) -> Macro:
    return Macro(None, None, [_NOWHERE.respelled(NUMBER, str(number))])


class Macros:
    def __init__(self, log: Log) -> None:
        self.log = log
        self.table: dict[str, Macro] = dict.fromkeys(["__LINE__", "__FILE__"], predefined(0))
        self.source_number = 0
        self.active: set[str] = set()
        self.depth = 0
        self.written = 0  # tokens that have been read, counting each file once
        self.made = 0
        self.made_before = 0  # the macro that is being expanded at the outermost level

    def define(self, name: Token, rest: list[Token]) -> None:
        params: list[str] | None = None
        if rest and rest[0].text == "(" and not rest[0].is_spaced:
            params = self._parameters(rest)
            rest = rest[max(2, 2 * len(params) + 1) :]
        for edge in rest[:1] + rest[-1:]:
            if edge.text == "##":
                raise self.log.fatal(edge, "'##' needs a token on each side")
        old = self.table.get(name.text)
        if old is not None and (old.params != params or spell(old.body) != spell(rest)):
            self.log.error(name, f"macro '{name.text}' is redefined", note(old.name, "it was first defined here"))
        self.table[name.text] = Macro(name, params, rest)

    def _parameters(self, tokens: list[Token]) -> list[str]:
        params: dict[str, None] = {}
        if len(tokens) > 1 and tokens[1].text == ")":
            return []
        for i in range(1, len(tokens) - 1, 2):
            name, after = tokens[i], tokens[i + 1]
            if name.kind != NAME or name.text in params:
                raise self.log.fatal(name, f"expected the name of a new macro parameter, not '{name.text}'")
            params[name.text] = None
            if after.text == ")":
                return list(params)
            if after.text != ",":
                raise self.log.fatal(after, f"expected ',' or ')' after a macro parameter, not '{after.text}'")
        raise self.log.fatal(tokens[-1], "the macro's parameters lack their ')'")

    def expand(self, tokens: list[Token], out: list[Token], in_condition: bool = False) -> None:
        """The work list is a stack of what is yet to be read. An END token on it marks where a macro's result ends."""
        table, work = self.table, tokens[::-1]
        while work:
            token = work.pop()
            if token.kind == END:
                self.active.discard(token.text)
            elif in_condition and token.text == "defined":
                out.append(self._defined(token, work))
            elif token.text not in table or token.is_frozen:
                out.append(token)
            elif token.text in self.active:
                out.append(token.respelled(NAME, token.text))
                out[-1].is_frozen = True
            elif not self._replace(token, table[token.text], work, in_condition):
                out.append(token)

    def _peek(self, work: list[Token]) -> str:
        while work and work[-1].kind == END:
            self.active.discard(work.pop().text)
        return work[-1].text if work else ""

    def _defined(self, operator: Token, work: list[Token]) -> Token:
        is_bracketed = self._peek(work) == "("
        operand = [work.pop() for _ in range(3 if is_bracketed else 1) if self._peek(work)]
        if len(operand) == (3 if is_bracketed else 1) and (not is_bracketed or operand[2].text == ")"):
            name = operand[is_bracketed]
            if name.kind == NAME:
                return operator.respelled(NUMBER, str(int(name.text in self.table)))
        raise self.log.fatal(operator, "expected 'defined NAME' or 'defined(NAME)'")

    def _replace(self, use: Token, macro: Macro, work: list[Token], in_condition: bool) -> bool:
        if macro.name is None:
            number = {"__LINE__": use.line, "__FILE__": self.source_number}.get(use.text)
            work.append(use.respelled(NUMBER, macro.body[0].text if number is None else str(number)))
            return True
        if not self.active and not self.depth:
            self.made_before = self.made
        arguments: dict[str, list[Token]] = {}
        if macro.params is not None:
            if self._peek(work) != "(":
                return False
            arguments = self._arguments(use, macro, macro.params, work)
        if macro.is_plain:
            result = [_placed(token, use) for token in macro.body]
        else:
            result = self._substitute(use, macro.body, arguments, in_condition)
        self._count(use, len(result) + 1)
        self.active.add(use.text)
        work.append(_NOWHERE.respelled(END, use.text))
        work += result[::-1]
        return True

    def _count(self, use: Token, tokens: int) -> None:
        if self.made + tokens - self.made_before > limits.MACRO_TOKENS:
            raise self.log.fatal(use, f"macros expand to more than the limit of {limits.MACRO_TOKENS} tokens")
        self.count_made(use, tokens)

    def count_made(self, place: Token, tokens: int) -> None:
        self.made += tokens
        limit = min(limits.MACRO_TOKENS + limits.EXPANSION * self.written, limits.EXPANDED_TOKENS)
        if self.made > limit:
            raise self.log.fatal(place, f"macros and repeated includes make more than the limit of {limit} tokens")

    def _arguments(self, use: Token, macro: Macro, params: list[str], work: list[Token]) -> dict[str, list[Token]]:
        work.pop()
        found: list[list[Token]] = [[]]
        depth = 0
        while self._peek(work) != ")" or depth:
            if not work:
                raise self.log.fatal(use, f"the arguments of macro '{use.text}' lack their ')'")
            token = work.pop()
            depth += (token.text == "(") - (token.text == ")")
            if depth > limits.EXPRESSION_NESTING:
                raise self.log.fatal(token, f"brackets nest deeper than the limit of {limits.EXPRESSION_NESTING}")
            if token.text == "," and not depth:
                found.append([])
            else:
                found[-1].append(token)
        work.pop()
        count = 0 if not params and found == [[]] else len(found)
        if count != len(params):
            message = f"macro '{use.text}' takes {len(params)} argument{'s' * (len(params) != 1)}, not {count}"
            raise self.log.fatal(use, message, note(macro.name, "it is defined here"))
        return dict(zip(params, found, strict=False))

    def _substitute(
        self, use: Token, body: list[Token], arguments: dict[str, list[Token]], in_condition: bool
    ) -> list[Token]:
        result: list[Token] = []
        expanded: dict[str, list[Token]] = {}
        has_left = False  # an empty argument leaves nothing to paste onto
        for i, token in enumerate(body):
            before = body[i - 1].text if i else ""
            if token.text == "##":
                continue
            if token.text not in arguments:
                piece = [_placed(token, use)]
            elif before == "#":
                self._count(use, sum([len(word.text) for word in arguments[token.text]]) // 8)
                quoted = spell(arguments[token.text]).replace("\\", "\\\\").replace('"', '\\"')
                piece = [result.pop().respelled(STRING, f'"{quoted}"')]
            elif before == "##" or (i + 1 < len(body) and body[i + 1].text == "##"):
                piece = arguments[token.text]
            else:
                if token.text not in expanded:
                    expanded[token.text] = self._expand_argument(use, arguments[token.text], in_condition)
                piece = expanded[token.text]
            if before == "##" and has_left and piece:
                piece = [self._paste(result.pop(), piece[0]), *piece[1:]]
            has_left = bool(piece) or (before == "##" and has_left)
            result += piece
            if len(result) > limits.MACRO_TOKENS:
                self._count(use, len(result))
        return result

    def _expand_argument(self, use: Token, tokens: list[Token], in_condition: bool) -> list[Token]:
        if self.depth >= limits.EXPRESSION_NESTING:
            raise self.log.fatal(use, f"macro arguments nest deeper than the limit of {limits.EXPRESSION_NESTING}")
        out: list[Token] = []
        self.depth += 1
        self.expand(tokens, out, in_condition)
        self.depth -= 1
        return out

    def _paste(self, left: Token, right: Token) -> Token:
        text = left.text + right.text
        self._count(left, len(text) // 8)
        if not is_one_token(text):
            raise self.log.fatal(left, f"pasting '{left.text}' and '{right.text}' does not give one token")
        return left.respelled(kind_of(text), text)


def _placed(token: Token, use: Token) -> Token:
    copy = Token(token.kind, token.text, use.file, use.line, use.column, use.source, token.is_spaced)
    copy.use, copy.spelling = use, token
    return copy

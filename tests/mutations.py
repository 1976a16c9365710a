"""Makes damaged shaders from the valid ones in data/seeds.txt. A language and a number always give the same mutant."""

import itertools
import random
import re
import struct
from collections import defaultdict
from pathlib import Path
from typing import NamedTuple

import nirshade
from nirshade.glsl.builtins import functions, textures, variables
from nirshade.glsl.typenames import TYPE_NAMES
from nirshade.nir import modes, types
from nirshade.nir.formats import FORMATS
from nirshade.nir.op import OPS
from nirshade.spirv import grammar

LANGUAGES = ("spirv", "glsl", "glsl-ir", "nir")
EDGES = [
    0,
    1,
    2,
    3,
    4,
    5,
    7,
    8,
    16,
    31,
    32,
    33,
    64,
    255,
    256,
    65535,
    65536,
    1 << 29,
    (1 << 31) - 1,
    1 << 31,
    (1 << 32) - 1,
]
_NUMBERS = [
    *map(str, EDGES),
    *"-1 -2147483648 4294967296 18446744073709551616 0xffffffff 1e39 0.0 -0.5 1u 08 ² ٣".split(),
]
_CHARACTERS = [*"\0\t\r\n \"#$%&'()*,-./09:;<=>@[\\]_{}é\u2028\ufeff", "\\\n", "/*", "//", "##"]
_TOKEN = re.compile(r'(\s*)("[^"\n]*"|[%$@]?[\w@]+(?:(?<=\d)\.\w*)?|[-+*/<>=!&|^#]+|\S)')
_CLOSERS = {"(": ")", "[": "]", "{": "}"}


class Seed(NamedTuple):
    content: str | bytes
    options: dict


def glsl_seeds():
    for block in (Path(__file__).parent / "data/seeds.txt").read_text().split("\n== ")[1:]:
        heading, _, body = block.partition("\n")
        name, *words = heading.split()
        version = next((word for word in words if word.isdecimal()), 460)
        extensions = "".join(f"#extension GL_{word} : require\n" for word in words if "_" in word)
        options = {"stage": name.partition(".")[2], "target_env": "opengl" if "opengl" in words else None}
        yield Seed(f"#version {version}\n{extensions}{body}\n", options)


def seeds(language):
    """The optimised forms have phis and constants where the others have variables and calls."""
    found = []
    for seed in glsl_seeds():
        plain, optimized = (nirshade.compile(seed.content, optimize=flag, **seed.options) for flag in (False, True))
        if language == "glsl":
            found.append(seed)
        elif language == "glsl-ir":
            found.append(Seed(plain.to_glsl_ir(), seed.options))
        elif language == "nir":
            found += [Seed(plain.to_nir(), {}), Seed(optimized.to_nir(debug=seed.options["stage"] == "frag"), {})]
        else:
            found += [Seed(plain.to_spirv(), {}), Seed(optimized.to_spirv(debug=seed.options["stage"] == "frag"), {})]
    return found


class Mutator:
    """A seed is cut into a list of pieces, which one to three of `self.edits` change in place."""

    def __init__(self, seeds):
        self.seeds = seeds
        self.pieces = [self.cut(seed.content) for seed in seeds]

    def mutant(self, number):
        self.random = chance = random.Random(number)
        which = chance.randrange(len(self.seeds))
        pieces = list(self.pieces[which])
        for edit in chance.choices(self.edits, k=chance.choice((1, 1, 1, 2, 2, 3))):
            if pieces:
                edit(pieces, chance.randrange(len(pieces)))
        content = self.join(pieces)
        if chance.random() < 0.06:
            at = chance.randrange(len(content) + 1)
            rest = content[at + chance.choice((0, 1, 1, 1, 1, 4, len(content))) :]
            content = content[:at] + self.noise() + rest
        return Seed(content, self.seeds[which].options)

    def delete(self, pieces, at):
        del pieces[at]

    def repeat(self, pieces, at):
        pieces.insert(self.random.choice((at, self.random.randrange(len(pieces)))), pieces[at])

    def swap(self, pieces, at):
        other = self.random.choice((at - 1, self.random.randrange(len(pieces))))
        pieces[at], pieces[other] = pieces[other], pieces[at]

    def splice(self, pieces, at):
        other = self.random.choice(self.pieces)
        start, count = self.random.randrange(len(other)), self.random.randint(1, 6)
        pieces[at : at + self.random.choice((0, count))] = other[start : start + count]


class TextMutator(Mutator):
    """The pieces are pairs of white space and a token."""

    def __init__(self, seeds):
        super().__init__(seeds)
        self.followers = defaultdict(list)
        for pieces in self.pieces:
            for (_, first), (_, second) in itertools.pairwise(pieces):
                self.followers[_kind(first)].append(second)
        families = [TYPE_NAMES, functions.FUNCTIONS, textures.NAMES, variables.VARIABLES, FORMATS, modes.MODES]
        families += [[type.name for type in types.VECTORS.values()], grammar.BUILTINS, grammar.EXECUTION_MODES]
        families += [[prefix + name for name in OPS] for prefix in ("", "@")]
        self.kin = {word: family for family in map(sorted, families) for word in family}
        self.edits = [self.delete, self.repeat, self.swap, self.splice, self.line, self.line]
        self.edits += [self.follower, self.relative, self.number, self.namesake, self.group] * 3

    def cut(self, text):
        return _TOKEN.findall(text)

    def join(self, pieces):
        return "".join([space + token for space, token in pieces]) + "\n"

    def noise(self):
        return self.random.choice(_CHARACTERS)

    def _replace(self, pieces, at, choices):
        """The first token from there on for which `choices` has any."""
        for i in range(at - len(pieces), at):
            if found := choices(i):
                pieces[i] = (
                    pieces[i][0] or " " * (not pieces[i - (i > -len(pieces))][1].endswith("=")),
                    self.random.choice(found),
                )
                return

    def follower(self, pieces, at):
        """A token that some seed has after the same one."""
        self._replace(pieces, at, lambda i: i > -len(pieces) and self.followers.get(_kind(pieces[i - 1][1])))

    def relative(self, pieces, at):
        """Another type, operation, function or built-in."""
        self._replace(pieces, at, lambda i: self.kin.get(pieces[i][1]))

    def number(self, pieces, at):
        numbers = self.random.choice((_NUMBERS, _NUMBERS[:8]))
        self._replace(pieces, at, lambda i: pieces[i][1][0].isdigit() and numbers)

    def namesake(self, pieces, at):
        """Another of this shader's values, names or operators."""
        kind = _kind(pieces[at][1])
        self._replace(pieces, at, lambda i: kind not in "()[]{};," and [t for _, t in pieces if _kind(t) == kind])

    def group(self, pieces, at):
        """Deletes or repeats what is in a pair of brackets, or puts another such in its place."""
        if span := _group(pieces, at, _CLOSERS):
            other = self.random.choice((pieces, pieces, self.random.choice(self.pieces)))
            theirs = _group(other, self.random.randrange(len(other)), pieces[span.start][1])
            new = other[theirs] if theirs else []
            pieces[span] = self.random.choice(([], pieces[span] * 2, pieces[span] + new, new, new, new))

    def line(self, pieces, at):
        """Deletes, repeats, moves or splices whole lines or statements."""
        lines, foreign = _lines(pieces), self.random.choice(_lines(self.random.choice(self.pieces)))
        at = self.random.randrange(len(lines))
        if self.random.random() < 0.25:
            lines.insert(at, foreign)
        else:
            self.random.choice((self.delete, self.repeat, self.swap))(lines, at)
        pieces[:] = [piece for line in lines for piece in line]


def _kind(token):
    if token[0].isdigit():
        return "0"
    if token[0] in "%$":
        return token[0]
    return "a" if token.isalpha() and len(token) < 3 else "+" if token[0] in "-+*/<>!&|^" else token


def _group(pieces, at, openers):
    start = next((i for i in range(at, len(pieces)) if pieces[i][1] in openers), len(pieces))
    depth = 0
    for i in range(start, len(pieces)):
        depth += (pieces[i][1] == pieces[start][1]) - (pieces[i][1] == _CLOSERS[pieces[start][1]])
        if not depth:
            return slice(start, i + 1)
    return None


def _lines(pieces):
    starts = [i for i, (space, _) in enumerate(pieces) if not i or "\n" in space or pieces[i - 1][1] == ";"]
    return [pieces[start:end] for start, end in zip(starts, [*starts[1:], None], strict=True)]


class SpirvMutator(Mutator):
    """The pieces are instructions, each a tuple of its opcode and operands."""

    def __init__(self, seeds):
        super().__init__(seeds)
        self.opcodes = sorted(set(grammar.OPCODES.values()))
        shapes = defaultdict(list)
        for name, opcode in grammar.OPCODES.items():
            shapes[grammar.OPERANDS.get(name)].append(opcode)
        self.alike = {opcode: family for family in shapes.values() for opcode in family}
        self.edits = [self.delete, self.repeat, self.swap, self.splice, self.resize, self.opcode, self.opcode]
        self.edits += [self.operand, self.operand, self.neighbour] * 3

    def cut(self, module):
        words, at, pieces = struct.unpack(f"<{len(module) // 4}I", module), 5, []
        while at < len(words):
            pieces.append((words[at] & 0xFFFF, *words[at + 1 : at + (words[at] >> 16)]))
            at += words[at] >> 16
        return pieces

    def join(self, pieces):
        words = [0x07230203, 0x10000 | self.random.choice((0, 3, 4, 6)) << 8, 0, 1000, 0]
        for piece in pieces:
            words += (len(piece) << 16 | piece[0], *piece[1:])
        return struct.pack(f"<{len(words)}I", *words)

    def noise(self):
        return self.random.randbytes(1)

    def _set(self, pieces, at, choose):
        words = list(pieces[at])
        if len(words) > 1:
            i = self.random.randrange(1, len(words))
            words[i] = choose(i, words[i]) % (1 << 32)
            pieces[at] = tuple(words)

    def operand(self, pieces, at):
        """An edge value, a flipped bit, or any id."""
        pick = self.random.choice
        self._set(
            pieces,
            at,
            lambda _, old: pick((pick(EDGES), old + 1, old - 1, old ^ 1 << pick(range(32)), pick(range(48)))),
        )

    def neighbour(self, pieces, at):
        """What another instruction of that kind has there, which is likely to be an id of the right sort."""
        alike = (
            [piece for piece in pieces if piece[0] == pieces[at][0] and piece != pieces[at]] or pieces[:at] or pieces
        )
        other = self.random.choice(alike)
        self._set(pieces, at, lambda i, _: other[min(i, len(other) - 1)])

    def opcode(self, pieces, at):
        choices = self.random.choice((self.opcodes, self.alike[pieces[at][0]]))
        pieces[at] = (self.random.choice(choices), *pieces[at][1:])

    def resize(self, pieces, at):
        more = [self.random.randrange(40) for _ in range(self.random.randint(1, 3))]
        pieces[at] = self.random.choice((pieces[at][:-1] or pieces[at], (*pieces[at], *more)))


def mutator(language, seeds):
    return (SpirvMutator if language == "spirv" else TextMutator)(seeds)

"""Writes LLVM IR as text, which is several times faster than building llvmlite's objects and printing those."""

from __future__ import annotations

import struct
from collections.abc import Iterable

from nirshade.nir import scalars
from nirshade.nir.types import Type


def scalar_type(type: Type) -> str:
    """A half is only ever moved or converted, so it is held as its bits."""
    return {32: "float", 64: "double"}.get(type.bit_size * (type.base == "float"), f"i{type.bit_size}")


def literal(element: str, bits: int) -> str:
    if element == "float":  # LLVM spells a float as the double of the same value, payload included
        if bits >> 23 & 0xFF == 0xFF:
            bits = (bits >> 31) << 63 | 0x7FF << 52 | (bits & 0x7FFFFF) << 29
        else:
            bits = int.from_bytes(struct.pack("<d", scalars.decode(bits, "float", 32)), "little")
    if element in ("float", "double"):
        return f"0x{bits:016X}"
    size = int(element[1:])
    return str(scalars.signed(bits % (1 << size), size))


def constant_vector(element: str, numbers: Iterable[int]) -> str:
    return f"<{', '.join([f'{element} {literal(element, number)}' for number in numbers])}>"


def overload(type: str) -> str:
    """How a type is spelled in the name of an intrinsic."""
    count, _, element = type.strip("<>").rpartition(" x ")
    return f"{'v' if count else ''}{count}{({'float': 'f32', 'double': 'f64', 'ptr': 'p0'}).get(element, element)}"


class Code:
    """One function's body. Methods that make a value return its name.

    `helpers` are the modules of the functions that it calls, by name. Each is compiled only once in a process.
    """

    def __init__(self, vector_bits: int) -> None:
        self.vector_bits = vector_bits
        self.declarations: dict[str, str] = {}
        self.helpers: dict[str, str] = {}
        self.variables: dict[str, str] = {}  # the type of each alloca
        self.entry: list[str] = []
        self.lines: list[str] = []
        self.count = 0
        self._temporaries: dict[tuple[str, object], str] = {}

    def name(self, stem: str = "%t") -> str:
        self.count += 1
        return f"{stem}{self.count}"

    def do(self, text: str) -> None:
        self.lines.append(text)

    def op(self, text: str) -> str:
        self.count += 1
        self.lines.append(f"%t{self.count} = {text}")
        return f"%t{self.count}"

    def label(self) -> str:
        return self.name("b")

    def start(self, label: str) -> None:
        self.lines.append(f"{label}:")

    def goto(self, label: str) -> None:
        self.lines.append(f"br label %{label}")

    def fall_into(self, label: str) -> None:
        self.goto(label)
        self.start(label)

    def branch(self, condition: str, then: str, otherwise: str, is_likely: bool = False) -> None:
        weights = ', !prof !{!"branch_weights", i32 2000, i32 1}' if is_likely else ""
        self.lines.append(f"br i1 {condition}, label %{then}, label %{otherwise}{weights}")

    def go_on_if(self, condition: str, otherwise: str, is_likely: bool = False) -> None:
        following = self.label()
        self.branch(condition, following, otherwise, is_likely)
        self.start(following)

    def alloca(self, type: str, initial: str = "zeroinitializer") -> str:
        name = self.name("%s")
        self.variables[name] = type
        self.entry.append(f"{name} = alloca {type}")
        if initial:
            self.entry.append(f"store {type} {initial}, ptr {name}")
        return name

    def temporary(self, type: str, role: object) -> str:
        """Stack space that every access shares, so that the frame does not grow with the shader."""
        if (type, role) not in self._temporaries:
            self._temporaries[type, role] = self.alloca(type, "")
        return self._temporaries[type, role]

    def load(self, type: str, pointer: str, align: int = 0) -> str:
        return self.op(f"load {type}, ptr {pointer}, align {align}" if align else f"load {type}, ptr {pointer}")

    def store(self, type: str, value: str, pointer: str, align: int = 0) -> None:
        self.do(
            f"store {type} {value}, ptr {pointer}, align {align}" if align else f"store {type} {value}, ptr {pointer}"
        )

    def offset(self, pointer: str, bytes: int | str, type: str = "i64") -> str:
        return self.op(f"getelementptr i8, ptr {pointer}, {type} {bytes}") if bytes else pointer

    def call(self, result: str, function: str, arguments: list[tuple[str, str]], flags: str = "") -> str:
        if function not in self.declarations:
            listed, rarity = ", ".join([type for type, _ in arguments]), "cold" * (function in self.helpers)
            self.declarations[function] = f"declare {flags} {result} @{function}({listed}) nounwind {rarity}"
        text = f"call {flags} {result} @{function}({', '.join([f'{type} {value}' for type, value in arguments])})"
        if result != "void":
            return self.op(text)
        self.do(text)
        return ""

    def both(self, a: str, b: str) -> str:
        return b if a == "true" else a if b == "true" else self.op(f"and i1 {a}, {b}")

    def splat(self, element: str, value: str, count: int) -> str:
        if not value.startswith("%"):
            return f"splat ({element} {value})"
        type = f"<{count} x {element}>"
        first = self.op(f"insertelement {type} poison, {element} {value}, i32 0")
        return self.op(f"shufflevector {type} {first}, {type} poison, <{count} x i32> zeroinitializer")

    def shuffle(self, element: str, count: int, first: str, second: str, picks: list[int]) -> str:
        if picks == list(range(count)):
            return first
        type = f"<{count} x {element}>"
        mask = f"<{', '.join([f'i32 {pick}' for pick in picks])}>"
        return self.op(f"shufflevector {type} {first}, {type} {second}, <{len(picks)} x i32> {mask}")

    def concatenate(self, element: str, count: int, parts: list[str]) -> tuple[str, int]:
        """Joins vectors of one length. Returns the whole and its length, which is padded to a power of two of them."""
        while len(parts) > 1:
            pairs = zip(parts[::2], [*parts[1::2], "poison"], strict=False)
            parts = [self.shuffle(element, count, a, b, list(range(2 * count))) for a, b in pairs]
            count *= 2
        return parts[0], count

    def function(self, header: str) -> str:
        return "\n".join([f"define {header} #0 {{", "entry:", *self.entry, *self.lines, "}"])

    def module(self, header: str, *globals: str) -> str:
        return "\n".join(
            [
                "@zeros = private constant [32 x i8] zeroinitializer, align 32",
                *globals,
                self.function(header),
                *self.declarations.values(),
                f'attributes #0 = {{ nounwind "probe-stack"="inline-asm" "prefer-vector-width"="{self.vector_bits}"',
                f'  "min-legal-vector-width"="{self.vector_bits}" }}',
            ]
        )

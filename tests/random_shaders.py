"""Seeded compute shaders with nested control flow, whose results every correct implementation must agree on.

Conditions and loop bounds are a mix of uniform and divergent ones. Each invocation writes only its own words, and
barriers stand only where all invocations arrive.
"""

import random

INPUT_WORDS = 1024
WORDS_EACH = 8
SIZES = [(1, 1), (4, 1), (5, 3), (8, 4), (16, 2), (24, 1), (32, 1), (64, 1), (4, 8)]


class RandomShader:
    def __init__(self, seed):
        self.random = random.Random(seed)
        self.size = self.random.choice(SIZES)
        self.groups = (self.random.randint(1, 5), self.random.randint(1, 2), 1)
        self.per_group = self.size[0] * self.size[1]
        self.invocations = self.per_group * self.groups[0] * self.groups[1]
        self.has_barriers = self.random.random() < 0.4
        self.counters = []
        self.functions = 0
        self.names = 0
        self.budget = 0  # compound statements still allowed, which keeps compile times short
        self.source = self.program()

    def pick(self, *choices):
        return self.random.choice(choices)

    def uniform(self):
        return self.pick(f"{self.random.randrange(9)}u", f"data[{self.random.randrange(64)}]", "gl_WorkGroupID.x", "u")

    def leaf(self):
        ids = ("id", "gl_LocalInvocationID.x", "gl_LocalInvocationID.y", "gl_GlobalInvocationID.x")
        return self.pick(
            "a", "b", "c", "pair.x", "cell.n", self.pick(*ids), self.uniform(), self.pick("a", *self.counters)
        )

    def value(self, depth=2):
        if not depth:
            return self.leaf()
        x, y = self.value(depth - 1), self.value(self.random.randrange(depth))
        return self.pick(
            x,
            f"({x} {self.pick('+', '-', '*', '^', '&', '|', '+')} {y})",
            f"({x} {self.pick('+', '*', '^', '&', '|', '/', '%', '>>', '<<')} {self.random.randint(1, 17)}u)",
            f"({x} {self.pick('/', '%')} (({y} & 15u) + 1u))",
            f"({x} >> ({y} & 31u))",
            f"{self.pick('min', 'max')}({x}, {y})",
            f"uint({self.pick('min', 'max')}(int({x}), int({y}) - 9))",
            f"({self.condition(0)} ? {x} : {y})",
            x,
            f"({x} + {y})",
            f"data[{x} % {INPUT_WORDS}u]",
            f"data[min(id * {self.pick(1, 1, 2, 3)}u + ({self.leaf()} & 7u), {INPUT_WORDS - 1}u)]",
            f"local[{x} & 3u]",
            f"pair[{x} & 1u]",
        )

    def condition(self, depth=1):
        test = self.pick(
            f"({self.uniform()} & 1u) == 0u",
            f"({self.leaf()} & {self.pick(1, 2, 3, 7)}u) != 0u",
            f"{self.leaf()} % 3u == 1u",
            f"id < {self.random.randrange(self.invocations + 1)}u",
            f"{self.leaf()} < {self.leaf()}",
            "flag",
        )
        return f"({test} {self.pick('&&', '||')} {self.condition(0)})" if depth and self.random.random() < 0.3 else test

    def simple(self):
        choices = [
            f"{self.pick('a', 'b', 'c', 'pair.y', 'cell.n')} {self.pick('=', '+=', '^=')} {self.value()};",
            f"{self.pick('a', 'b', 'c')} = {self.pick('a', 'b', 'c')} * 3u + {self.value(1)};",
            f"local[{self.value(1)} & 3u] += {self.value(1)};",
            f"u = u * 5u + {self.uniform()};",
            f"flag = {self.condition()};",
            "{ uint t = a; a = b; b = c; c = t; pair = pair.yx; }",
            f"cell = Cell(cell.v.y, uvec2({self.value(1)}, cell.n));",
            f"result[id * {WORDS_EACH}u + {self.random.randrange(4)}u] += {self.value(1)};",
        ]
        if self.functions:
            choices += [f"{{ uint t = f{self.random.randrange(self.functions)}({self.value(1)}, c); b += t; }}"]
        return self.pick(*choices)

    def block(self, depth, exits, is_converged=False):
        statements = [self.statement(depth, exits, is_converged) for _ in range(self.random.randint(1, 2))]
        return "{\n" + "\n".join(statements) + "\n}"

    def statement(self, depth, exits, is_converged):
        roll = self.random.random()
        if is_converged and roll < 0.3:
            return self.exchange(depth)
        if not depth or roll < 0.25 or self.budget <= 0:
            return self.simple()
        self.budget -= 1
        if roll < 0.5 and exits:
            return (
                f"if ({self.condition()}) {{ {self.pick('', self.simple(), self.simple() * 3)} {self.pick(*exits)} }}"
            )
        if roll < 0.7:
            otherwise = self.pick("", f" else {self.block(depth - 1, exits)}")
            return f"if ({self.condition()}) {self.block(depth - 1, exits)}{otherwise}"
        return self.loop(depth, exits) if roll < 0.88 else self.switch(depth, exits)

    def exchange(self, depth):
        swap = (
            f"tile[me] = {self.value(1)}; barrier(); "
            f"a += tile[(me + {self.uniform()} % 64u) % {self.per_group}u]; barrier();"
        )
        if not depth:
            return swap
        self.names += 1
        n, inner = f"n{self.names}", self.block(depth - 1, [], True)
        return self.pick(
            swap, f"if (data[3] % 3u != 0u) {inner}", f"for (uint {n} = data[5] % 3u; {n} < 3u; {n}++) {inner}"
        )

    def loop(self, depth, exits):
        self.names += 1
        n, bound = f"n{self.names}", self.pick("3u", f"({self.uniform()} & 3u)", f"({self.leaf()} & 3u)")
        self.counters.append(n)
        body = self.block(depth - 1, sorted({*exits, "break;", "continue;"}))
        self.counters.pop()
        return self.pick(
            f"for (uint {n} = 0u; {n} < {bound}; {n}++) {body}",
            f"for (uint {n} = id & 3u; {n} < 9u; {n} += {self.pick('4u', '(a & 3u) + 2u')}) {body}",
            f"{{ uint {n} = 0u; do {body} while (++{n} < {bound}); }}",
            f"{{ uint {n} = 0u; while (true) {{ if ({n}++ >= {bound}) break; {body} }} }}",
        )

    def switch(self, depth, exits):
        labels = [f"case {value}u:" for value in range(self.random.randint(1, 3))] + self.pick([], ["default:"])
        self.random.shuffle(labels)
        inside = sorted({*exits, "break;"})
        cases = [
            f"{label} {self.block(depth - 1, inside)} {self.pick('', 'break;', self.pick(*inside))}" for label in labels
        ]
        return f"switch ({self.pick(self.uniform(), self.leaf())} & 3u) {{\n" + "\n".join(cases) + "\n}"

    def program(self):
        state = (
            "uint u = data[1], local[4] = uint[](a, 2u, b, 4u); bool flag = a > b; "
            "uvec2 pair = uvec2(b, 7u); Cell cell = Cell(a, pair);"
        )
        summary = "local[0] + local[3] + pair.x + pair.y * 3u + cell.n + cell.v.x + u + uint(flag)"
        functions = []
        for number in range(self.random.randrange(3)):
            self.budget = 3
            body = self.block(3, ["return a + b;"])
            functions.append(
                f"uint f{number}(uint a, inout uint b) {{ uint c = 1u; {state}\n{body}\nreturn c + {summary}; }}"
            )
            self.functions += 1
        self.budget = 14
        exits = [] if self.has_barriers else ["return;"]
        body = "\n".join(self.block(4, exits, self.has_barriers) for _ in range(3))
        newline = "\n"
        return f"""#version 450
layout(local_size_x = {self.size[0]}, local_size_y = {self.size[1]}) in;
layout(binding = 0) readonly buffer Data {{ uint data[]; }};
layout(binding = 1) buffer Result {{ uint result[]; }};
struct Cell {{ uint n; uvec2 v; }};
shared uint tile[{self.per_group}];
uint id;
{newline.join(functions)}
void main() {{
id = gl_GlobalInvocationID.y * gl_NumWorkGroups.x * {self.size[0]}u + gl_GlobalInvocationID.x;
uint me = gl_LocalInvocationIndex, a = data[id], b = id, c = 5u;
{state}
{body}
result[id * {WORDS_EACH}u + 4u] = a; result[id * {WORDS_EACH}u + 5u] = b; result[id * {WORDS_EACH}u + 6u] = c;
result[id * {WORDS_EACH}u + 7u] = {summary};
}}
"""

"""Seeded compute shaders with nested control flow, whose results every correct implementation must agree on.

Conditions and loop bounds are a mix of uniform and divergent ones. Each invocation writes only its own words, and
barriers stand only where all invocations arrive.
"""

import random

INPUT_WORDS = 1024
WORDS_EACH = 8
SIZES = [(1, 1), (4, 1), (5, 3), (8, 4), (16, 2), (24, 1), (32, 1), (64, 1), (4, 8)]


class RandomShader:
    BUDGET = 14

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

    def declarations(self):
        return ""

    def more_state(self):
        """Statements that declare more variables, and a sum to add to the summary."""
        return "", "0u"

    def program(self):
        declarations, (more_state, more_summary) = self.declarations(), self.more_state()
        state = (
            "uint u = data[1], local[4] = uint[](a, 2u, b, 4u); bool flag = a > b; "
            "uvec2 pair = uvec2(b, 7u); Cell cell = Cell(a, pair); "
        ) + more_state
        summary = f"local[0] + local[3] + pair.x + pair.y * 3u + cell.n + cell.v.x + u + uint(flag) + {more_summary}"
        functions = []
        for number in range(self.random.randrange(3)):
            self.budget = 3
            body = self.block(3, ["return a + b;"])
            functions.append(
                f"uint f{number}(uint a, inout uint b) {{ uint c = 1u; {state}\n{body}\nreturn c + {summary}; }}"
            )
            self.functions += 1
        self.budget = self.BUDGET
        exits = [] if self.has_barriers else ["return;"]
        body = "\n".join(self.block(4, exits, self.has_barriers) for _ in range(3))
        newline = "\n"
        return f"""#version 450
#extension GL_EXT_control_flow_attributes : require
layout(local_size_x = {self.size[0]}, local_size_y = {self.size[1]}) in;
layout(binding = 0) readonly buffer Data {{ uint data[]; }};
layout(binding = 1) buffer Result {{ uint result[]; }};
struct Cell {{ uint n; uvec2 v; }};
shared uint tile[{self.per_group}];
uint id;
{declarations}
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


VECTORS = {"float": 1, "vec2": 2, "vec3": 3, "vec4": 4}
NAMED = {size: name for name, size in VECTORS.items()}
MATRICES = {"mat2": 2, "mat3": 3}
LIMIT = 8  # of a stored float's magnitude


class TypedShader(RandomShader):
    """Adds floats, vectors, matrices, arrays, structs and functions of them, and memory that is read back.

    Every float is a whole number, and is wrapped before it can grow past 24 bits. So no operation rounds, and neither
    fusing nor the order of a sum can change a result. An expression comes with a bound on its magnitude.
    """

    BUDGET = 7

    def __init__(self, seed):
        self.helpers = []  # the name, result and parameters of each function without effects
        self.places = {}  # by type, what can be read and assigned; {n} stands for an index below n
        self.index = lambda count: f"{self.pick(self.leaf(), 'a', 'id', *self.counters)} % {count}u"
        super().__init__(seed)

    def place(self, type):
        indices = [self.pick(str(self.random.randrange(n)), self.index(n)) if n else "" for n in range(5)]
        return self.pick(*self.places[type]).format(*indices)

    def number(self):
        return f"{self.pick(0, 0, 1, 1, -1, 2, 4, self.random.randint(-LIMIT, LIMIT))}.0"

    def swizzle(self, size, source):
        return "".join(self.random.choices("xyzw"[:source], k=size))

    def small(self, type, depth, limit=LIMIT):
        text, bound = self.typed(type, depth)
        if bound <= limit:
            return text
        if type in MATRICES:
            return f"wrapped({text})"
        return self.pick(f"wrapped({text})", f"clamp({text}, -8.0, 8.0)", f"min(max({text}, -3.0), 8.0)")

    def typed(self, type, depth):
        if not depth:
            constant = f"{type}({self.number()})"
            return self.pick(constant, *[self.place(type) for _ in range(4)] if type in self.places else []), LIMIT
        x, y = (self.small(type, self.random.randrange(depth), 256) for _ in range(2))
        scalar = self.small("float", self.random.randrange(depth), 256)
        helpers = [helper for helper in self.helpers if helper[1] == type]
        choices = [
            lambda: (f"({x} {self.pick('+', '-')} {y})", 512),
            lambda: (f"({x} * {self.pick(y, scalar)})", 1 << 18),
            lambda: (f"(-{x if x[0] != '-' else y + ' * 1.0'})".replace("(--", "(- -"), 256),
            lambda: (f"({self.test()} ? {x} : {y})", 256),
            *[lambda: (self.call(self.pick(*helpers), depth), LIMIT)] * (2 if helpers else 0),
        ]
        choices += self.matrices(type, x, depth) if type in MATRICES else self.vectors(type, x, y, depth)
        return self.pick(*choices)()

    def call(self, helper, depth):
        name, _, parameters = helper
        return f"{name}({', '.join(self.small(type, self.random.randrange(depth)) for type in parameters)})"

    def matrices(self, type, x, depth):
        size = MATRICES[type]
        column, cells = NAMED[size], [self.place(NAMED[4]) for _ in range(size)]
        rows = [f"{cell}.{'xyz'[row]}" for row in range(size) for cell in cells]
        return [
            lambda: (f"transpose({x})", 256),
            lambda: (f"{type}({', '.join(self.small(column, depth - 1) for _ in range(size))})", LIMIT),
            lambda: (f"{type}({', '.join(rows)})", LIMIT),
            lambda: (f"outerProduct({self.small(column, depth - 1)}, {self.small(column, 0)})", 64),
            lambda: (f"{type}({self.small(self.pick(*MATRICES), depth - 1)})", LIMIT),
        ]

    def vectors(self, type, x, y, depth):
        size, other = VECTORS[type], self.pick("vec2", "vec3", "vec4")
        p, q, sign = self.small(other, depth - 1), self.small(other, 0), self.pick("+", "-", "*")
        picks = [self.swizzle(size, VECTORS[other]) for _ in range(2)]
        by_lane = [f"({p}).{i} {sign} ({q}).{j}" for i, j in zip(*picks, strict=True)]
        choices = [
            lambda: (f"{self.pick('min', 'max')}({x}, {self.pick(y, self.number())})", 256),
            lambda: (f"{self.pick('abs', 'floor', 'sign')}({x})", 256),
            lambda: (f"floor({x} {self.pick('* 0.5', '/ 4.0', '* -0.25')})", 256),
            lambda: (f"mix({x}, {y}, step({self.number()}, {self.small(type, 0)}))", 256),
            lambda: (f"({p}).{picks[0]}", LIMIT),
            lambda: (f"{type}({', '.join(by_lane)})", 64),
            lambda: (f"{type}({', '.join(self.small('float', depth - 1) for _ in range(size))})", LIMIT),
            lambda: (f"{type}(dot({p}, {q}))", 256),
            lambda: (f"{type}({self.integer()})", 256),
        ]
        if size > 2:
            parts = [self.small(NAMED[size - 1], depth - 1), self.small("float", 0)]
            choices += [lambda: (f"{type}({', '.join(self.random.sample(parts, 2))})", LIMIT)] * 2
        if size in (2, 3):
            factors = [x, self.small(f"mat{size}", depth - 1)]
            choices += [lambda: (f"({' * '.join(self.random.sample(factors, 2))})", 1 << 13)] * 2
        return choices + [lambda: (f"cross({x}, {y})", 1 << 17)] * (size == 3)

    def integer(self):
        """A signed expression below 256, of the kinds that range analysis follows."""
        x = f"int({self.small('float', 0)})"
        x = self.pick(x, f"({x} & {self.pick(3, 7, 12)})", f"clamp({x}, {self.pick(-9, -2, 0)}, 5)", f"abs({x})")
        x = self.pick(x, f"({x} {self.pick('+', '-', '*')} {self.random.randint(0, 9)})", f"({x} >> 1)")
        return self.pick(x, f"({x} / 4)", f"max({x}, {self.pick(-8, 0, 3)})", f"int({x} < {self.pick(0, 4, 8)})")

    def test(self):
        return f"{self.small('float', 0)} {self.pick('<', '>=', '==', '!=')} {self.small('float', 0)}"

    def condition(self, depth=1):
        return self.pick(super().condition(depth), self.test())

    def assignment(self, depth=2):
        type = self.pick(*self.places)
        return f"{self.place(type)} = {self.small(type, self.random.randint(0, depth))};"

    def simple(self):
        if self.random.random() < 0.55:
            return f"{{ {' '.join(self.assignment() for _ in range(self.random.randint(1, 3)))} }}"
        self.names += 1
        n, word = f"n{self.names}", lambda: f"{self.pick('result', 'same')}[id * {WORDS_EACH}u + {self.index(2)}]"
        loop = f"{self.pick('', '[[unroll]]')} for (int {n} = 0; {n} < {self.pick(1, 2, 3)}; {n}++)"
        leave = self.pick("continue", "break", "c++")
        return self.pick(
            super().simple(),
            f"a += uint({self.integer()});",
            f"{{ {word()} = {self.value(1)}; {word()} {self.pick('=', '+=')} b; c ^= {word()}; }}",
            f"{{ c += {word()}; atomicAdd({word()}, 3u); b += {word()}; }}",
            f"{loop} {{ if ({self.test()}) {leave}; list[{n}] = {self.small('float', 1)}; }}",
            f"{loop} f = wrapped(f + TABLE[{n}] * {self.pick(f'list[{n}]', f'item.p[{n}]', '2.0')});",
            f"{{ float copy[4] = list; {self.assignment(1)} f = copy[{self.index(4)}]; }}",
            f"{{ Item old = item; {self.assignment(1)} items[{self.index(2)}] = old; item = items[{self.index(2)}]; }}",
            f"turn({self.pick('v3', 'item.p', 'items[1].p')}, f, {self.small('vec2', 1)});",
            f"{{ {' '.join(f'spare.{axis} = {self.small(NAMED[1], 0)};' for axis in self.swizzle(5, 4))} }}",
        )

    def helper(self, name):
        result, parameters = self.pick(*VECTORS, "mat2"), [self.pick(*VECTORS, "mat2") for _ in range(2)] + ["float"]
        self.places = {"vec4": ["w"]}
        for i, type in enumerate(parameters):
            self.places.setdefault(type, []).append(f"p{i}")
        leave = f"if ({self.test()}) return {self.small(result, 1)};"
        steps = [
            self.pick(
                self.assignment(1), leave, f"for (int i = 0; i < int(p2); i++) {{ {self.assignment(1)} {leave} }}"
            )
            for _ in range(self.random.randrange(3))
        ]
        head = f"{result} {name}({', '.join(f'{type} p{i}' for i, type in enumerate(parameters))})"
        text = f"{head} {{ vec4 w = vec4(p2, 1, 2, -p2); {' '.join(steps)} return {self.small(result, 1)}; }}"
        self.helpers.append((name, result, parameters))
        return text

    def declarations(self):
        index, self.index = self.index, lambda count: f"uint(p2 + 8.0) % {count}u"
        helpers = [self.helper(f"g{number}") for number in range(self.random.randrange(4))]
        self.index = index
        self.places = {
            "float": ["f", "list[{4}]", "item.w[{2}]", "v4[{4}]", "m3[{3}].y", "items[{2}].p.z", "spare[{4}]"],
            "vec2": ["v2", "v4.wx", "item.m[{2}]", "v3.yz", "spare.zw"],
            "vec3": ["v3", "item.p", "m3[{3}]", "v4.xyz", "items[{2}].p"],
            "vec4": ["v4", "v4.wzyx", "spare"],
            "mat2": ["item.m", "items[{2}].m"],
            "mat3": ["m3"],
        }
        wraps = [f"{type} wrapped({type} x) {{ return x - 16.0 * floor(x / 16.0 + 0.5); }}" for type in VECTORS]
        return "\n".join(
            [
                "layout(binding = 1) buffer Same { uint same[]; };",
                "struct Item { vec3 p; float w[2]; mat2 m; };",
                "const float TABLE[3] = float[](3.0, -1.0, 2.0);",
                "vec4 spare = vec4(1, 2, 3, 4);",
                *wraps,
                "mat2 wrapped(mat2 m) { return mat2(wrapped(m[0]), wrapped(m[1])); }",
                "mat3 wrapped(mat3 m) { return mat3(wrapped(m[0]), wrapped(m[1]), wrapped(m[2])); }",
                "void turn(inout vec3 p, out float old, vec2 by) {",
                "old = p.x; by.x = wrapped(by.x + spare.y); p = vec3(by, p.y); spare.x = by.y; }",
                *helpers,
            ]
        )

    def more_state(self):
        state = (
            "float f = float(a & 7u), list[4] = float[](f, 1.0, -f, 3.0); vec2 v2 = vec2(b & 3u, f); "
            "vec3 v3 = vec3(v2, -2.0); vec4 v4 = vec4(uvec4(a, b, a >> 3, u) & 7u); "
            "mat3 m3 = mat3(v3, v4.xyz, v4.wzx); "
            "Item item = Item(v4.yzw, float[](2.0, f), mat2(v4)), items[2] = Item[](item, item);"
        )
        total = (
            "f + list[0] + 3.0 * list[2] + dot(v2, vec2(5, 7)) + dot(v3 + item.p, m3 * vec3(1, 2, 3)) + item.w[1] + "
            "dot(v4 + 2.0 * spare, vec4(1, 3, 9, 27)) + dot(item.m * items[1].m[0], items[0].p.xz)"
        )
        return state, f"uint(int({total}))"

"""Every rewrite rule is proved with Z3, from the optimiser's own table and through its own matcher and builder.

A rule is proved at each bit size for which Z3 finishes, which must include the smallest. At every size it is also run
on edge values and random ones. PROOF_EFFORT gives Z3 more steps, and with -s the sizes that it gave up on are printed.
"""

import itertools
import math
import os
import random

import proofs
import pytest
import z3
from test_alu import edge_values

from nirshade.nir import scalars, types
from nirshade.nir.builder import Builder
from nirshade.nir.evaluate import evaluate
from nirshade.nir.ir import EXACT, Constant, Instr, Param, Shader
from nirshade.nir.op import OPS
from nirshade.nir.typecheck import check_instr
from nirshade.passes import range_analysis
from nirshade.passes.algebraic_rules import LATE_RULES, RULES
from nirshade.passes.opt_algebraic import TESTS, Rule, RuleSet

EFFORT = int(os.environ.get("PROOF_EFFORT", 1_000_000))
ALL_RULES = RULES + LATE_RULES
MATRIX_SOURCES = {"transpose": "m", "vec_times_mat": "vm", "mat_times_vec": "mv"}
VECTOR_OPS = ("flength", "fscale")


def passing_values(test, type):
    """The bits of all the scalars that pass a test of constants, found by asking it."""
    if type.base == "float":
        numbers = [sign * base * 2.0**power for sign in (1, -1) for base in (1, 1.5) for power in range(-140, 141)]
        candidates = {scalars.encode(number, "float", type.bit_size) for number in numbers}
    else:
        candidates = {(1 << power) + step for power in range(type.bit_size + 1) for step in (-1, 0, 1)}
    shader = Shader()
    return [
        bits
        for bits in sorted({*candidates, *edge_values(type)})
        if bits < 1 << type.bit_size and test(shader.scalar(type, bits), Instr(OPS["mov"], type, []))
    ]


class Instance:
    """A rule's two sides at one size. Its variables, the constant ones too, are parameters."""

    def __init__(self, row, size, width=1, signedness="uint"):
        self.rule, self.b, self.size, self.width, self.signedness = (
            Rule(row),
            Builder(Shader()),
            size,
            width,
            signedness,
        )
        self.variables, self.nodes = {}, {}
        self.before = self.build(self.rule.pattern, self.type_of("b" if "has_result_type" in str(row) else "u"))
        self.after = self.rule.build(self.b, self.before.type, self.variables)
        self.conditions = [self.build(node, None) for node in self.rule.conditions]
        for instr in self.b.region.instrs:
            check_instr(instr)
        assert self.after.type is self.before.type

    def type_of(self, letter, width=None):
        if letter == "m":
            return types.matrix(self.type_of("v"), 2)
        base = {"b": "bool", "f": "float", "v": "float"}.get(letter, self.signedness)
        return types.vector(base, 1 if base == "bool" else self.size, 2 if letter == "v" else width or self.width)

    def build(self, node, type):
        if node.name:
            if node.test or node.is_constant:
                self.nodes[node.name] = node
            return self.variables.setdefault(node.name, Param(node.name, type))
        if node.op is None:
            return self.b.shader.constant(type, node.number)
        name = node.op.name
        if name == "bcsel":
            condition = self.build(node.sources[0], self.type_of("b"))
            return self.b.bcsel(condition, *[self.build(source, type) for source in node.sources[1:]])
        letters = MATRIX_SOURCES.get(name) or [source.base[0] for source in node.op.sources]
        width = 2 if name in VECTOR_OPS else type and type.components > 1 and type.components
        kinds = [self.type_of(letter, node.op.sources[i].components or width) for i, letter in enumerate(letters)]
        srcs = [self.build(source, kind) for source, kind in zip(node.sources, kinds, strict=True)]
        if name in MATRIX_SOURCES:
            return self.b.emit(node.op, self.type_of("m" if name == "transpose" else "v"), srcs)
        return self.b.alu(name, *srcs)

    def allowed(self, name):
        """The bits that a variable may have, or None if any."""
        node = self.nodes.get(name)
        return (
            passing_values(node.test, self.variables[name].type.scalar)
            if node and node.is_constant and node.test
            else None
        )

    def counterexample(self, effort):
        """A constant that has to pass a test is tried with each value that does, which is far quicker for Z3."""
        choices = {name: self.allowed(name) for name in self.variables if self.allowed(name) is not None}
        answers = []
        for chosen in itertools.product(*choices.values()):
            known = {variable: proofs.unknown(name, variable.type) for name, variable in self.variables.items()}
            for name, bits in zip(choices, chosen, strict=True):
                known[self.variables[name]] = proofs.term(self.b, self.constant(name, lambda bits=bits: bits), {})
            old, new = (proofs.leaves(proofs.term(self.b, side, known)) for side in (self.before, self.after))
            differences = [proofs.differ(*pair, self.rule.pattern.is_inexact) for pair in zip(old, new, strict=True)]
            given = proofs.leaves([proofs.term(self.b, condition, known) for condition in self.conditions])
            answers.append(proofs.find_example([*given, z3.Or(differences)], effort))
            if answers[-1] is not None:
                break
        return answers[-1]

    def constant(self, name, pick, type=None):
        type = type or self.variables[name].type
        parts = [self.constant(name, pick, type.child(i)) for i in range(type.count)]
        return self.b.shader.composite(type, parts) if parts else self.b.shader.scalar(type, pick())

    def samples(self, count):
        chance = random.Random(0)
        pools = {}
        for name, variable in self.variables.items():
            scalar = variable.type.child(0).scalar
            pools[name] = self.allowed(name) or [
                *edge_values(scalar),
                *[chance.getrandbits(scalar.bit_size) for _ in range(8)],
            ]
        for _ in range(count):
            yield {
                v: self.constant(name, lambda name=name: chance.choice(pools[name]))
                for name, v in self.variables.items()
            }

    def value(self, value, inputs):
        """None stands for NaN, which is not folded."""
        if isinstance(value, Instr) and value not in inputs:
            srcs = [self.value(src, inputs) for src in value.srcs]
            inputs[value] = (
                evaluate(self.b.shader, Instr(value.op, value.type, srcs, value.indices)) if all(srcs) else None
            )
        return inputs.get(value, value)

    def check_on_values(self, count):
        for inputs in self.samples(count):
            conditions = [self.value(condition, inputs) for condition in self.conditions]
            old, new = self.value(self.before, inputs), self.value(self.after, inputs)
            if old and new and all(holds and all(part.bits for part in holds.components) for holds in conditions):
                for x, y in zip(scalars_of(old), scalars_of(new), strict=True):
                    are_nans = x.type.base == "float" and math.isnan(x.number) and math.isnan(y.number)
                    assert x is y or are_nans or (self.rule.pattern.is_inexact and x.number == y.number)


def scalars_of(constant):
    return [leaf for part in constant.parts for leaf in scalars_of(part)] or [constant]


def sizes_of(row):
    names = set(str(row[0]).replace("~", "").split("'")) & set(OPS)
    if "is_32_bit" in str(row) or "is_power_of_two" in str(row):
        return [32]
    bases = {source.base for name in names for source in OPS[name].sources}
    if "float" in bases or names & set(MATRIX_SOURCES):
        return list(types.BIT_SIZES["float"])
    return list(types.BIT_SIZES["int"]) if bases - {"bool"} else [32]


def name_of(row):
    return str(row).replace("'", "").replace(",", "")[:100]


@pytest.mark.parametrize("row", ALL_RULES, ids=name_of)
def test_rule_is_right(row):
    found = None
    for size in sizes_of(row):
        instance = Instance(row, size)
        instance.check_on_values(25)
        is_smallest = size == sizes_of(row)[0]
        found = found if isinstance(found, str) else instance.counterexample(100 * EFFORT if is_smallest else EFFORT)
        if isinstance(found, str) and not is_smallest:
            print(f"\nnot proved at {size} bits: {name_of(row)}")
            instance.check_on_values(200)
        else:
            assert found is None, f"at {size} bits"
    Instance(row, 32, 3, "int").check_on_values(10)


@pytest.mark.parametrize(
    "row",
    [
        (("fmul", "a", 0.0), 0.0),
        (("~fmul", "a", 0.0), 0.0),
        (("fadd", "a", 0.0), "a"),  # without the ~
        (("feq", "a", "a"), 1),
        (("bnot", ("flt", "a", "b")), ("fge", "a", "b")),
        (("fdiv", "a", "#b"), ("fmul", "a", ("fdiv", 1.0, "b"))),
        (("idiv", "a", "#b(is_power_of_two)"), ("ishr", "a", ("find_lsb", "b"))),
        (("ilt", "a", ("iadd", "a", 1)), 1),
        (("iabs", "a"), "a", ("uge", "a", 0)),
        (("iand", "a", "#b"), "a", ("uge", "b", "a")),
        (("mat_times_vec", ("transpose", "a"), "b"), ("mat_times_vec", "a", "b")),
    ],
    ids=name_of,
)
def test_a_wrong_rule_fails(row):
    assert isinstance(Instance(row, sizes_of(row)[0]).counterexample(100 * EFFORT), z3.ModelRef)


@pytest.mark.parametrize("row", ALL_RULES, ids=name_of)
def test_rule_fires_on_its_pattern(row):
    instance = Instance(row, 32)

    def fill(value, inputs):
        is_fixed = isinstance(value, Param) and (instance.conditions or value.name in instance.nodes)
        if isinstance(value, Instr) and value not in inputs:
            inputs[value] = Instr(value.op, value.type, [fill(src, inputs) for src in value.srcs])
        return inputs[value] if is_fixed or isinstance(value, Instr) else value

    filled = (fill(instance.before, inputs) for inputs in instance.samples(300))
    fired = next(instr for instr in filled if RuleSet([row]).apply(instance.b, instr))
    fired.flags = EXACT
    assert (RuleSet([row]).apply(instance.b, fired) is None) == instance.rule.pattern.is_inexact


def test_every_test_of_a_rule_is_used():
    assert all(f"({name})" in str(ALL_RULES) for name in TESTS)


@pytest.mark.parametrize("name", proofs.MEANINGS)
def test_z3_and_the_folder_agree(name):
    row = ((name, *"abc"[: len(OPS[name].sources)]),) * 2
    instance = Instance(row, 16)
    for inputs in instance.samples(40):
        folded = instance.value(instance.before, dict(inputs))
        known = {variable: proofs.term(instance.b, constant, {}) for variable, constant in inputs.items()}
        meant = proofs.term(instance.b, instance.before, known)
        wrong = (
            proofs.differ(meant, proofs.term(instance.b, folded, {}), False) if folded else z3.Not(z3.fpIsNaN(meant))
        )
        assert z3.is_false(z3.simplify(wrong))


INTEGER_OPS = "iadd isub imul imin imax umin umax iand ior ixor ushr ishr udiv umod imod iclamp uclamp".split()
FLOAT_OPS = "fmin fmax fclamp fabs fneg fsqrt fmul".split()


@pytest.mark.parametrize("seed", range(20))
def test_range_analysis_bounds_every_value(seed):
    chance, is_float = random.Random(seed), seed % 4 == 0
    type = types.FLOAT if is_float else types.vector("int", 8)
    instance = Instance((("fneg" if is_float else "ineg", "a"), "a"), type.bit_size, signedness="int")
    b, pool = instance.b, [instance.variables["a"]] * 4
    for _ in range(120):
        op = OPS[chance.choice(FLOAT_OPS if is_float else INTEGER_OPS)]
        number = chance.choice([0, 1, 2, 3, 7, -1, -4, chance.randint(-128, 127)])
        pool.append(
            b.alu(
                op.name,
                *[chance.choice([*pool[-6:], pool[0], *[b.shader.constant(type, number)] * 4]) for _ in op.sources],
            )
        )
    for inputs in instance.samples(30):
        for instr in pool[4:]:
            value = instance.value(instr, inputs)
            if is_float:
                low, high, is_number = range_analysis.float_range(b.shader, instr)
                assert value is None or (not is_number if math.isnan(value.number) else low <= value.number <= high)
            for base in () if is_float else ("int", "uint"):
                low, high = range_analysis.integer_range(b.shader, instr, base)
                assert isinstance(value, Constant)
                assert low <= scalars.decode(value.bits, base, 8) <= high

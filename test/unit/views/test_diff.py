"""--diff on random programs with variables and control flow, and on what it once got wrong.

A program is a tree of statements, which a few lines of Python run. All of its variables have one
type and one initial value, so that only their use tells them apart.
"""

import copy
import itertools
import operator
import os
import random
from dataclasses import dataclass, field

import numpy as np
import pytest

from tosa_translate import Builder, load, translate
from tosa_translate.views.diff import differences

COUNT = int(os.environ.get("TOSA_TRANSLATE_DIFF_PROGRAMS", "150"))
T = "tensor<i32>"
ARITHMETIC = {"add": operator.add, "sub": operator.sub, "bitwise_xor": operator.xor}
VARIABLES = range(4)


@dataclass
class Statement:
    kind: str
    result: str
    operands: list
    visible: list
    number: int = 0  # a constant's value, or a variable
    blocks: list = field(default_factory=list)  # each a list that ends with a "yield"

    def walk(self):
        return [self, *(s for block in self.blocks for inner in block for s in inner.walk())]


def random_block(rng, names, visible, depth):
    block, visible = [], list(visible)
    kinds = [*ARITHMETIC, "const", "read", "read", "write", "write"] + ["if", "loop"] * (depth < 2)
    for _ in range(rng.randint(2, 5 if depth else 10)):
        kind, result = rng.choice(kinds), f"v{next(names)}"
        count = {"const": 0, "read": 0, "write": 1, "loop": 1}.get(kind, 2)
        operands = rng.choices(visible, range(1, len(visible) + 1), k=count)
        block.append(Statement(kind, result, operands, list(visible), rng.choice(VARIABLES)))
        inner = {"if": [visible] * 2, "loop": [[*visible, f"{result}x"]]}.get(kind, [])
        block[-1].blocks = [random_block(rng, names, these, depth + 1) for these in inner]
        visible += [result] * (kind != "write")
    return [*block, Statement("yield", "", [rng.choice(visible[-3:])], visible)]


def evaluate(block, values, state):
    for s in block:
        operands = [values[name] for name in s.operands]
        if s.kind == "yield":
            return operands[0]
        if s.kind == "write":
            state[s.number] = operands[0]
        elif s.kind == "if":
            values[s.result] = evaluate(s.blocks[operands[0] <= operands[1]], values, state)
        elif s.kind == "loop":
            values[s.result] = operands[0]
            for _ in range(3):
                values[f"{s.result}x"] = values[s.result]
                values[s.result] = evaluate(s.blocks[0], values, state)
        elif s.kind in ARITHMETIC:
            values[s.result] = ARITHMETIC[s.kind](*operands)
        else:
            values[s.result] = s.number if s.kind == "const" else state[s.number]
    raise AssertionError


def outputs(program):
    state = dict.fromkeys(VARIABLES, 0)
    return [evaluate(program, {"a": a, "b": b}, state) for a, b in [(3, 50), (700, -9), (41, 42)]]


def text(program, symbols):
    def constant(name, number):
        return f'%{name} = "tosa.const"() <{{values = dense<{number}> : {T}}}> : () -> {T}\n'

    def statement(s, end="tosa.yield"):
        r, operands = s.result, ", ".join(f"%{name}" for name in s.operands)
        bodies = ["".join(map(statement, block)) for block in s.blocks]
        if s.kind == "if":
            return (
                f"%{r}c = tosa.greater {operands} : ({T}, {T}) -> tensor<i1>\n"
                f"%{r} = tosa.cond_if %{r}c : tensor<i1> -> {T} {{\n{bodies[0]}}} else {{\n"
                f"{bodies[1]}}}\n"
            )
        if s.kind == "loop":
            return (
                f"%{r}n, %{r} = tosa.while_loop (%{r}i = %three, %{r}x = {operands})"
                f" : ({T}, {T}) -> ({T}, {T}) {{\n"
                f"%{r}c = tosa.greater_equal %{r}i, %one : ({T}, {T}) -> tensor<i1>\n"
                f"tosa.yield %{r}c : tensor<i1>\n}} do {{\n^bb0(%{r}i: {T}, %{r}x: {T}):\n"
                f"%{r}j = tosa.sub %{r}i, %one : ({T}, {T}) -> {T}\n"
                + "".join(map(statement, s.blocks[0][:-1]))
                + f"tosa.yield %{r}j, %{s.blocks[0][-1].operands[0]} : {T}, {T}\n}}\n"
            )
        return {
            "const": constant(r, s.number),
            "read": f"%{r} = tosa.variable_read @{symbols[s.number]} : {T}\n",
            "write": f"tosa.variable_write @{symbols[s.number]}, {operands} : {T}\n",
            "yield": f"{end} {operands} : {T}\n",
        }.get(s.kind, f"%{r} = tosa.{s.kind} {operands} : ({T}, {T}) -> {T}\n")

    return (
        "".join(f"tosa.variable @{symbol} = dense<0> : {T}\n" for symbol in sorted(symbols))
        + f"func.func @main(%a: {T}, %b: {T}) -> {T} {{\n{constant('one', 1)}{constant('three', 3)}"
        + "".join(statement(s, "return") for s in program)
        + "}\n"
    )


def must_precede(first, second):
    these, those = first.walk(), second.walk()
    accesses = ([s for s in side if s.kind in ("read", "write")] for side in (these, those))
    return any(first.result in s.operands for s in those) or any(
        x.number == y.number and "write" in (x.kind, y.kind)
        for x, y in itertools.product(*accesses)
    )


def reorder(rng, block):
    for _ in range(5 * len(block)):
        i = rng.randrange(len(block) - 2)
        if not must_precede(block[i], block[i + 1]):
            block[i : i + 2] = block[i + 1], block[i]
    for s in block:
        for inner in s.blocks:
            reorder(rng, inner)


def mutate(rng, program):
    """Changes an operand, a number or a kind; or swaps, repeats or removes a write."""
    block = rng.choice([program, *(b for s in program for t in s.walk() for b in t.blocks)])
    s, way = block[i := rng.randrange(len(block))], rng.randrange(4)
    if way == 0 and s.operands:
        s.operands[rng.randrange(len(s.operands))] = rng.choice(s.visible)
    elif way == 1 and s.kind in ("write", "read") and i and block[i - 1].result not in s.operands:
        block[i - 1 : i + 1] = s, block[i - 1]
    elif way == 2 and s.kind == "write":
        block.insert(-1, s) if rng.random() < 0.5 else block.pop(i)
    elif s.kind in ARITHMETIC:
        s.kind = rng.choice(list(ARITHMETIC))
    else:
        s.number, s.blocks = rng.choice(VARIABLES), s.blocks[::-1]


def test_random_programs():
    changed = 0
    for seed in range(COUNT):
        rng = random.Random(seed)
        program = random_block(rng, itertools.count(), ["a", "b"], 0)
        graph = load(text(program, "pqrs"))
        reorder(rng, reordered := copy.deepcopy(program))
        assert outputs(reordered) == outputs(program)
        source = text(reordered, rng.sample("pqrs", 4))
        assert differences(graph, load(source)) == [], seed
        assert differences(load(translate(source)), graph) == [], seed
        for _ in range(8):
            mutate(rng, mutant := copy.deepcopy(program))
            if outputs(mutant) != outputs(program):
                changed += 1
                assert differences(graph, load(text(mutant, rng.sample("pqrs", 4)))), seed
    assert changed > COUNT // 2


def delay_lines(names, step=1):
    """Pairs of variables that nothing tells apart: each pair only delays the input."""
    b = Builder()
    x = b.input("f32", ())
    for name in sorted(name for pair in names for name in pair):
        b.variable(name, 0.0)
    old = {first: b.variable_read(first) for first, _ in names}
    for first, second in names[::step]:
        b.variable_write(second, old[first])
        b.variable_write(first, x)
    return b.build(x)


def test_variables_that_are_used_alike():
    assert differences(delay_lines(["ab", "cd", "ef"]), delay_lines(["af", "eb", "cd"], -1)) == []


def rings(lengths, seed):
    """Each variable hands its value to the next of its ring. Names and order are random."""
    b, dice = Builder(), random.Random(seed)
    x = b.input("f32", ())
    names = iter(dice.sample([f"v{n}" for n in range(sum(lengths))], sum(lengths)))
    groups = [[next(names) for _ in range(length)] for length in lengths]
    steps = [(ring[n - 1], ring[n]) for ring in groups for n in range(len(ring))]
    for name, _ in sorted(steps):
        b.variable(name, 0.0)
    old = {name: b.variable_read(name) for name, _ in dice.sample(steps, len(steps))}
    for source, target in dice.sample(steps, len(steps)):
        b.variable_write(target, b.add(old[source], x))
    return b.build(x)


@pytest.mark.parametrize("lengths", [[6], [3] * 40, [60, 60], [2, 4, 3, 3, 6, 2]])
def test_rings_of_variables(lengths):
    for seed in range(1, 5):
        assert differences(rings(lengths, 0), rings(lengths, seed)) == []
    assert differences(rings(lengths, 0), rings([*lengths[:-1], 1, lengths[-1] - 1], 1))


def with_effects(*names):
    b = Builder()
    x = b.input("f32", ())
    for name in names:
        b.custom([x], [], operator_name=name, domain_name="d")
    return b.build(x)


def test_effects_count_and_have_an_order():
    assert differences(with_effects("f", "g"), with_effects("f", "g")) == []
    assert "has no partner" in differences(with_effects("f", "f"), with_effects("f"))[0]
    assert "'f' against 'g'" in differences(with_effects("f", "g"), with_effects("g", "f"))[0]


def test_two_calls_of_a_custom_operator_are_two_values():
    def graph(second):
        b = Builder()
        drawn = [b.custom([], [("f32", ())], operator_name="rand", domain_name="d") for _ in "ab"]
        return b.build(b.sub(*drawn[0], *drawn[second]))

    assert differences(graph(0), graph(1))


NAN = float("nan")
OTHER_NAN = np.array([0x7FC00001] * 5, np.uint32).view(np.float32)


@pytest.mark.parametrize(
    ("dtype", "these", "those", "words"),
    [
        ("f32", [NAN] * 5, [1] * 5, "5 of 5 values, by NaN against a number in 5"),
        ("bf16", [1, 2, 3, 4, 5], [1, 2, 3, 6, NAN], "by up to 2, by NaN against a number in 1"),
        ("f32", [NAN] * 5, OTHER_NAN, "5 of 5 values, in the bits of a NaN in 5"),
        ("f32", [NAN], OTHER_NAN[:1], "1 of 1 values, in the bits of a NaN in 1"),
        ("f32", [0.0] * 5, [-0.0] * 5, "5 of 5 values, in the sign of zero"),
        ("f16", [np.inf] * 5, [1] * 5, "by up to inf"),
        ("i64", [2**62] * 5, [2**62 + 1] * 5, "by up to 1"),
        ("i64", [2**63 - 1] * 5, [-(2**63)] * 5, "by up to 1.84467e+19"),
    ],
)
def test_how_constants_differ(dtype, these, those, words):
    graphs = [(b := Builder()).build(b.const(values, dtype)) for values in (these, those)]
    assert differences(*graphs)[0].splitlines()[0].endswith(words)

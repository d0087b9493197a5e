"""What the optimizer promises besides its patterns, which test/lit/optimize has."""

import itertools
import math
import random
import tracemalloc

import numpy as np
import pytest

from tosa_translate import Builder, load, pipeline, save, translate
from tosa_translate.options import Options
from tosa_translate.passes.optimize.rearrangements import Step, shortened, transposed
from tosa_translate.support.diagnostics import Report
from tosa_translate.support.progress import Progress

RNG = np.random.default_rng(0)


def weights(*shape):
    return RNG.random(shape, np.float32)


def kinds(graph):
    return [op.kind for op in graph.operators if not op.kind.traits.constant]


def constants(graph):
    return [t for op in graph.operators for t in op.outputs if t.data and t.type.size > 100]


def rearrange(array, chain):
    for step in chain:
        assert array.shape == step.before
        array = array.transpose(step.perms) if step.perms else array.reshape(step.after)
    return array


def test_a_shortened_chain_moves_every_element_as_the_chain_does():
    choose, removed = random.Random(0), 0
    shapes = [
        shape
        for rank in range(1, 5)
        for shape in itertools.product([1, 2, 3, 4, 6, 12, 24], repeat=rank)
        if math.prod(shape) == 24
    ]
    for _ in range(2000):
        shape, chain = choose.choice(shapes), ()
        array = np.arange(24).reshape(shape)
        for _ in range(choose.randrange(1, 6)):
            perms = choose.sample(range(len(shape)), len(shape))
            step = choose.choice([transposed(shape, perms), Step(shape, choose.choice(shapes))])
            shape, chain = step.after, (*chain, step)
        np.testing.assert_array_equal(rearrange(array, shortened(chain)), rearrange(array, chain))
        removed += len(chain) - len(shortened(chain))
    assert removed > 2000


def test_large_constants_are_computed_right_a_piece_at_a_time():
    stored, scale, shift = weights(700, 300), weights(300, 1), weights(300, 700)
    b = Builder()
    folded = b.add(b.mul(b.transpose(b.const(stored), perms=(1, 0)), scale), shift)
    graph = load(b.build(b.sub(b.input("f32", (300, 700)), folded)), optimize=True)
    (constant,) = constants(graph)
    np.testing.assert_array_equal(constant.numpy(), stored.T * scale + shift)


@pytest.mark.parametrize("kind", ["conv2d", "depthwise_conv2d", "matmul"])
def test_large_weights_take_the_scales_and_shifts_on_both_sides(kind):
    shape = {"conv2d": (200, 2, 2, 300), "depthwise_conv2d": (30, 20, 300, 2)}.get(kind)
    stored = weights(*shape or (1, 300, 700))
    b, channels = Builder(), {"conv2d": 200, "depthwise_conv2d": 600, "matmul": 700}[kind]
    x = b.input("f32", (1, 30, 20, 300) if shape else (1, 1, 300))
    before, after = weights(2, 300), weights(2, channels)
    y = getattr(b, kind)(b.add(b.mul(x, before[0]), before[1]), stored)
    graph = load(b.build(b.add(b.mul(y, after[0]), after[1])), fast_math=True)

    assert kinds(graph) == ([kind] if shape else [kind, "add"])
    operands = [t.numpy() for op in graph.operators for t in op.inputs if t in constants(graph)]
    axes = {"conv2d": "ohwi", "depthwise_conv2d": "hwio", "matmul": "nio"}[kind]
    outputs = "io" if kind == "depthwise_conv2d" else "o"
    factors = after[0].reshape(300, 2) if len(outputs) == 2 else after[0]
    scaled = np.einsum(f"{axes},i,{outputs}->{axes}", stored, before[0], factors)
    bias = np.einsum(f"{axes},i->{outputs}", stored, before[1]).ravel() * after[0] + after[1]
    np.testing.assert_allclose(operands[0], scaled, rtol=1e-6)
    np.testing.assert_allclose(operands[1].ravel(), bias, rtol=1e-4)


def test_large_constants_are_pooled_only_if_equal_to_the_end():
    first = weights(200_000)
    other = first.copy()
    other[-1] += 1
    b = Builder()
    parts = [b.input("f32", (1,)), *map(b.const, (first, other, first.copy()))]
    graph = load(b.build(b.concat(parts, axis=0)), optimize=True)
    assert [t.numpy()[-1] for t in constants(graph)] == [first[-1], other[-1]]


def test_a_shared_large_constant_is_not_stored_twice():
    b = Builder()
    x, shared = b.input("f32", (1, 64, 64)), b.const(weights(1, 64, 64))
    y = b.mul(b.matmul(x, shared), 2.0)
    graph = load(b.build(b.matmul(y, b.transpose(shared, perms=(0, 2, 1)))), fast_math=True)
    assert len(constants(graph)) == 1


def test_memory_grows_by_less_than_twice_the_largest_constant(tmp_path):
    b = Builder()
    x = b.input("f32", (1, 1, 1024))
    for _ in range(6):
        matrix = b.transpose(b.const(weights(1, 1024, 1024)), perms=(0, 2, 1))
        x = b.tanh(b.mul(b.matmul(x, b.mul(matrix, 0.5)), weights(1024)))
    save(b.build(x), tmp_path / "in.tosa")
    load(tmp_path / "in.tosa", fast_math=True)  # for the imports
    tracemalloc.start()
    translate(tmp_path / "in.tosa", tmp_path / "out.tosa", fast_math=True)
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert kinds(load(tmp_path / "out.tosa")) == ["matmul", "tanh"] * 6
    assert peak < 2 * 4 * 1024 * 1024


def test_an_undefined_result_of_large_constants_is_left_to_the_consumer():
    terms = np.arange(200_000, dtype=np.int32)
    terms[-1] = 2**30
    b = Builder()
    graph = b.build(b.add(b.const(terms + 5), b.const(terms)))
    assert kinds(load(translate(graph, optimize=True))) == ["add"]


def test_no_profile_is_added():
    """Two transposes of f32 could be one of i8, but that needs the integer profile."""
    b = Builder()
    x, y = (b.transpose(b.input("f32", (2, 3)), perms=(1, 0)) for _ in range(2))
    graph = b.build(b.cast(b.add(x, y), "i8"))
    assert "i8" not in [
        op.outputs[0].dtype
        for op in load(graph, optimize=True, profiles=["PRO-FP"]).operators
        if op.kind == "transpose"
    ]


LOCATED = """
!a = tensor<2x3xf32>
!b = tensor<3x2xf32>
func.func @main(%x: !a) -> !a {
  %0 = tosa.transpose %x {perms = array<i32: 1, 0>} : (!a) -> !b loc("in")
  %1 = tosa.exp %0 : (!b) -> !b loc("exp")
  %2 = tosa.tanh %1 : (!b) -> !b loc("tanh")
  %3 = tosa.transpose %2 {perms = array<i32: 1, 0>} : (!b) -> !a loc("out")
  return %3 : !a
}
"""


def test_operators_keep_their_locations():
    graph = load(translate(LOCATED, optimize=True, keep_locations=True))
    assert [op.location for op in graph.operators] == ['loc("exp")', 'loc("tanh")']


def test_a_terminal_is_told_what_went():
    pipeline.load(load(LOCATED), Options(optimize=True), report := Report(), Progress())
    assert report.remarks == [("optimized 4 operators to 2: removed 2 transpose", True)]

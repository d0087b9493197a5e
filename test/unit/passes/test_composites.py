"""Composites are found in any spelling, and equal computations then quantize equally."""

import needs
import numpy as np
import pytest
from float_graphs import Network, decibels, float_graph, normal_samples, outputs_for
from tools import reference_outputs

from tosa_translate import load, translate
from tosa_translate.build.op_builder import OpBuilder
from tosa_translate.interpreter import Interpreter
from tosa_translate.ir.dtypes import F32, I8, I32
from tosa_translate.ir.graph import Graph, Tensor, TensorType, copy_graph
from tosa_translate.passes.composites import find_composites, lower_composites

SHAPE = 2, 6, 8
CAUSAL = np.tril(np.ones((1, 6, 6), bool))


def kinds(graph):
    return [op.kind for op in graph.walk() if not op.kind.traits.constant]


def zero_point(b, dtype, value):
    return b.constant(dtype, [value], (1, 1, 1))


BOUNDS = {"min_val": -100, "max_val": 127}
COMPOSITES = {
    "softmax": lambda b, x: b.create("softmax", x, axes=(2,)),
    "log_softmax": lambda b, x: b.create("log_softmax", x, axes=(0, 2)),
    "layer_norm": lambda b, x: b.create("norm", x, axes=(1, 2), epsilon=0.1, centers=True),
    "rms_norm": lambda b, x: b.create("norm", x, axes=(1,), epsilon=1e-5, centers=False),
    "quantize_in_i32": lambda b, x: b.create(
        "quantize", x, 64.0, zero_point(b, I32, -3), dtype=I8, rounds_first=True, **BOUNDS
    ),
    "quantize_rounding_first": lambda b, x: b.create(
        "quantize", x, 64.0, zero_point(b, F32, 3), dtype=I8, rounds_first=True, **BOUNDS
    ),
    "quantize_rounding_last": lambda b, x: b.create(
        "quantize", x, 64.0, zero_point(b, F32, 3), dtype=I8, rounds_first=False, **BOUNDS
    ),
    "dequantize": lambda b, x: b.create(
        "dequantize", b.cast(x, I8), 0.1, zero_point(b, I32, 5), dtype=F32
    ),
}


@needs.arm
@pytest.mark.parametrize("name", COMPOSITES)
def test_the_kernel_gives_what_the_reference_model_makes_of_the_lowering(name):
    graph = Graph()
    graph.main.inputs = [Tensor(TensorType(F32, SHAPE))]
    graph.main.outputs = [COMPOSITES[name](OpBuilder(graph.operators), graph.inputs[0])]
    x = np.random.default_rng(0).integers(-300, 300, SHAPE).astype(np.float32) / 128  # has ties
    (expected,) = Interpreter(graph).run([x])
    lower_composites(graph, {})
    (actual,) = reference_outputs(translate(graph), [x])
    np.testing.assert_allclose(actual, expected, rtol=0 if "quantize" in name else 1e-5)


def half_to_even(n, x):
    """As torch-mlir rounds."""
    floor = n.floor(x)
    fraction = n.sub(x, floor)
    is_even = n.equal(floor, n.mul(n.floor(n.mul(floor, 0.5)), 2.0))
    down = n.logical_or(n.greater(0.5, fraction), n.logical_and(n.equal(fraction, 0.5), is_even))
    return n.select(down, floor, n.ceil(x))


def bounded(n, x):
    return n.minimum(n.maximum(x, -128), 127)


QUANTIZERS = {
    "in floats": lambda n, x: n.quantize(x, np.int8, 1 / 64, 3),
    "wrapping in i32": lambda n, x: n.cast(n.add(n.cast(n.mul(x, 64.0), "i32"), 3), "i8"),
    "bounded in i32": lambda n, x: n.cast(
        bounded(n, n.add(n.cast(n.mul(64.0, x), "i32"), 3)), "i8"
    ),
    "by floats": lambda n, x: n.cast(bounded(n, n.add(half_to_even(n, n.mul(x, 64.0)), 3)), "i8"),
    "around a reshape": lambda n, x: n.cast(n.sub(n.reshape(n.mul(x, 64.0), [96]), 3), "i8"),
    "for each channel": lambda n, x: n.cast(n.mul(x, np.arange(1, 9, dtype=np.float32)), "i8"),
}


@pytest.mark.parametrize("name", QUANTIZERS)
def test_a_conversion_that_is_found_keeps_every_bit(name):
    graph = load(float_graph(([SHAPE], lambda n, x: n.dequantize(QUANTIZERS[name](n, x), 0.1, 5))))
    ties = {"x": np.random.default_rng(0).integers(-400, 400, (8, *SHAPE)).astype("f") / 128}
    (expected,), found = outputs_for(graph, ties), copy_graph(graph)
    assert find_composites(found, exact=True)
    assert [kind for kind in kinds(found) if kind != "reshape"] == ["quantize", "dequantize"]
    assert np.array_equal(outputs_for(found, ties)[0], expected)
    lower_composites(found, {})
    assert np.array_equal(outputs_for(load(found), ties)[0], expected)


def over(n, x, y):
    return n.mul(x, n.reciprocal(y))


def centered(n, x):
    return n.sub(x, n.mean(x, 2))


def variance(n, x):
    return n.mean(n.mul(centered(n, x), centered(n, x)), 2)


def by_moments(n, x):
    spread = n.sub(n.mean(n.mul(x, x), 2), n.mul(n.mean(x, 2), n.mean(x, 2)))
    return n.mul(centered(n, x), n.rsqrt(n.add(spread, 1e-5)))


def scaled_apart(n, x):
    factor = n.rsqrt(n.add(variance(n, x), 1e-5))
    return n.sub(n.mul(x, factor), n.mul(n.mean(x, 2), factor))


def log_sum_exp(n, x):
    gaps = n.sub(x, n.reduce_max(x, 2))
    return n.sub(gaps, n.log(n.reduce_sum(n.exp(gaps), 2)))


def attention(shares):
    return lambda n, x: n.matmul(shares(n, n.mul(n.matmul(x, n.transpose(x, (0, 2, 1))), 0.25)), x)


def guarded(n, logits):
    """As PyTorch keeps NaN out of a row that is wholly masked."""
    is_empty = n.reduce_all(n.equal(logits, -np.inf), 2)
    return n.select(is_empty, 0.0, n.softmax(logits, 2))


def added(fill):
    return np.where(CAUSAL, 0, fill).astype(np.float32)


SPELLINGS = {
    "softmax": [
        lambda n, x: n.softmax(x, 2),
        lambda n, x: over(n, n.exp(x), n.reduce_sum(n.exp(x), 2)),
        lambda n, x: over(n, n.exp(x), n.tile(n.reduce_sum(n.exp(x), 2), (1, 1, 8))),
        lambda n, x: n.exp(log_sum_exp(n, x)),
    ],
    "log_softmax": [log_sum_exp, lambda n, x: n.log(n.softmax(x, 2))],
    "layer_norm": [
        lambda n, x: n.layer_norm(x, 2),
        lambda n, x: over(n, centered(n, x), n.pow(n.add(variance(n, x), 1e-5), 0.5)),
        by_moments,
        scaled_apart,
    ],
    "attention": [
        attention(lambda n, s: n.softmax(n.select(CAUSAL, s, -np.inf), 2)),
        attention(lambda n, s: n.softmax(n.select(~CAUSAL, np.finfo("f").min, s), 2)),
        attention(lambda n, s: n.softmax(n.add(s, added(-1e4)), 2)),
        attention(lambda n, s: guarded(n, n.add(s, added(-np.inf)))),
        attention(lambda n, s: n.select(CAUSAL, n.softmax(n.add(s, added(-1e9)), 2), 0.0)),
    ],
}


@pytest.mark.parametrize(("mode", "least"), [("int8", 30), ("int16", 60)])
@pytest.mark.parametrize("name", SPELLINGS)
def test_spellings_quantize_equally(name, mode, least):
    graphs = [load(float_graph(([SHAPE], function))) for function in SPELLINGS[name]]
    samples, others = normal_samples(graphs[0], 32), normal_samples(graphs[0], 4, seed=1)
    quantized = [load(graph, quantize=mode, calibration=samples) for graph in graphs]
    first, *rest = (outputs_for(graph, others)[0] for graph in quantized)
    assert decibels(outputs_for(graphs[0], others)[0], first) > least
    assert [np.array_equal(first, other) for other in rest] == [True] * len(rest)


LOOKALIKES = {
    "a sum of something else": lambda n, x: over(n, n.exp(x), n.reduce_sum(n.exp(n.abs(x)), 2)),
    "a sum plus 1": lambda n, x: over(n, n.exp(x), n.add(n.reduce_sum(n.exp(x), 2), 1)),
    "no root": lambda n, x: over(n, x, n.add(n.mean(n.mul(x, x), 2), 1e-5)),
    "no square": lambda n, x: n.mul(x, n.rsqrt(n.add(n.mean(n.abs(x), 2), 1e-5))),
    "centered only below": lambda n, x: n.mul(x, n.rsqrt(n.add(variance(n, x), 1e-5))),
}


@pytest.mark.parametrize("name", LOOKALIKES)
def test_what_only_looks_alike_is_left(name):
    graph = load(float_graph(([SHAPE], LOOKALIKES[name])), fast_math=True)
    assert not find_composites(graph, exact=False)


def test_a_transpose_moves_through_a_composite():
    def function(n, x):
        return n.transpose(n.layer_norm(n.softmax(n.transpose(x, (2, 0, 1)), 0), 1), (1, 2, 0))

    graph = load(float_graph(([SHAPE], function)))
    samples = normal_samples(graph, 16)
    result = load(graph, quantize="int16", calibration=samples, consumer="reference-model")
    assert "transpose" not in kinds(result)
    assert decibels(outputs_for(graph, samples)[0], outputs_for(result, samples)[0]) > 40


@pytest.mark.parametrize(("mode", "least"), [("int8", 28), ("int16", 55)])
@pytest.mark.parametrize("dtype", ["bool", "f32"])
def test_a_mask_that_is_an_input_may_hide_a_whole_row(dtype, mode, least):
    n = Network()
    x, mask = n.input("f32", SHAPE), n.input(dtype, (2, 6, 6))
    addend = n.select(mask, 0.0, -np.inf) if dtype == "bool" else mask
    graph = load(n.build(attention(lambda n, s: guarded(n, n.add(s, addend)))(n, x)))
    keep = n.numbers(16, 2, 6, 6) > 0
    keep[:, 0, 3] = False
    masks = keep if dtype == "bool" else np.where(keep, 0, -np.inf).astype(np.float32)
    samples = {"in0": n.numbers(16, *SHAPE), "in1": masks}
    (actual,) = outputs_for(load(graph, quantize=mode, calibration=samples), samples)
    assert not actual[:, 0, 3].any()
    assert decibels(outputs_for(graph, samples)[0], actual) > least

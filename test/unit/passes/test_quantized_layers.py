"""Each kind of layer, over random scales and zero points: right to a step, and with no overflow.

The interpreter refuses every overflow that TOSA leaves unpredictable. TOSA_TRANSLATE_SEEDS=100
makes this a long sweep.
"""

import os

import needs
import numpy as np
import pytest
from float_graphs import (
    COMPOSED,
    EXACT,
    SMOOTH,
    Network,
    decibels,
    float_graph,
    normal_samples,
    outputs_for,
)
from tools import reference_outputs

from tosa_translate import load, translate
from tosa_translate.interpreter import Interpreter

SEEDS = range(int(os.environ.get("TOSA_TRANSLATE_SEEDS", "3")))
LAYERS = EXACT | SMOOTH
SMOOTH_INT16_ERROR = 2**-9
"""Of the result's range."""

pytestmark = pytest.mark.filterwarnings("ignore:.*tosa.pow")


def random_inputs(shapes, dtype, random):
    """Anywhere, in a narrow band, at both limits, and all at one limit."""
    low, high = np.iinfo(dtype).min, np.iinfo(dtype).max
    draws = [
        lambda shape: random.integers(low, high + 1, shape),
        lambda shape: random.integers(low // 8, high // 8, shape) + high // 2,
        lambda shape: random.choice([low, high], shape),
        lambda shape: np.full(shape, low),
        lambda shape: np.full(shape, high),
    ]
    return [[draw(shape).astype(dtype) for shape in shapes] for draw in draws]


def between_quantizers(name, dtype, seed, spread):
    """The layer between dequantize and quantize, and inputs for it.

    The inputs reach to about 5 and the output's range fits its values, each within `spread` times.
    """
    shapes, function = LAYERS[name]
    random, steps = np.random.default_rng(seed), 2 ** np.iinfo(dtype).bits

    def encoding(width):
        scale = float(np.float32(width / steps * spread ** random.uniform(-1, 1)))
        return scale, int(random.integers(-128, 128)) if dtype is np.int8 else 0

    n = Network(seed, quantized=True)
    result = function(n, *(n.dequantize(n.input(dtype, shape), *encoding(10)) for shape in shapes))
    samples = random_inputs(shapes, dtype, random)
    (values,) = Interpreter(load(n.build(result), expand_pow=True)).run(samples[0])
    width = 2 * np.abs(values[np.isfinite(values)]).max(initial=1e-6)
    return load(n.build(n.quantize(result, dtype, *encoding(width))), expand_pow=True), samples


def quantized(graph, dtype, **options):
    result = load(graph, quantize=np.dtype(dtype).name, **options)
    assert all(tensor.dtype.category != "float" for op in result.walk() for tensor in op.outputs)
    return result


@pytest.mark.parametrize("dtype", [np.int8, np.int16])
@pytest.mark.parametrize("name", LAYERS)
def test_within_one_step(name, dtype):
    allowed = 2**16 * SMOOTH_INT16_ERROR if name in SMOOTH and dtype is np.int16 else 1
    for seed in SEEDS:
        graph, samples = between_quantizers(name, dtype, seed, spread=3)
        floats, integers = Interpreter(graph), Interpreter(quantized(graph, dtype))
        for inputs in samples:
            (expected,), (actual,) = floats.run(inputs), integers.run(inputs)
            assert np.abs(actual.astype(int) - expected).max() <= allowed, seed


@pytest.mark.parametrize("dtype", [np.int8, np.int16])
@pytest.mark.parametrize("name", LAYERS)
def test_no_overflow_at_absurd_scales(name, dtype):
    for seed in SEEDS:
        graph, samples = between_quantizers(name, dtype, seed, spread=1e8)
        integers = Interpreter(quantized(graph, dtype))
        for inputs in samples:
            assert integers.run(inputs)[0].dtype == dtype


@pytest.mark.parametrize("ratio", [1e3, 1e7, 1e12])
@pytest.mark.parametrize("dtype", [np.int8, np.int16])
def test_a_result_far_beyond_its_range_saturates(dtype, ratio):
    n = Network(quantized=True)
    x = n.dequantize(n.input(dtype, (1, 5, 12)), 1.0, 0)
    graph = n.build(n.quantize(n.matmul(x, n.weights(1, 12, 7, axis=2)), dtype, 1 / ratio, 0))
    inputs = random_inputs([(1, 5, 12)], dtype, n.random)[0]
    (expected,), (actual,) = (Interpreter(g).run(inputs) for g in (graph, quantized(graph, dtype)))
    assert np.abs(actual.astype(int) - expected).max() <= 1


@pytest.mark.parametrize(("mode", "least"), [("int8", 28), ("int16", 38)])
@pytest.mark.parametrize("name", LAYERS | COMPOSED)
def test_calibrated(name, mode, least):
    """On other inputs than the samples."""
    graph = load(float_graph((LAYERS | COMPOSED)[name]), expand_pow=True)
    result = load(graph, quantize=mode, calibration=normal_samples(graph, 24))
    others = normal_samples(graph, 4, seed=1)
    least -= 5 * (name == "long_softmax")  # most of its probabilities are under two steps
    least = 28 if name == "varying_weights" else least  # which are int8 in either mode
    assert decibels(*outputs_for(graph, others), *outputs_for(result, others)) > least


@needs.arm
@pytest.mark.parametrize("dtype", [np.int8, np.int16])
@pytest.mark.parametrize("name", LAYERS)
def test_the_reference_model_agrees(name, dtype):
    graph, samples = between_quantizers(name, dtype, seed=0, spread=3)
    result = quantized(graph, dtype, tosa_version="1.0")
    (expected,) = reference_outputs(translate(result), samples[0])
    np.testing.assert_array_equal(Interpreter(result).run(samples[0])[0], expected)

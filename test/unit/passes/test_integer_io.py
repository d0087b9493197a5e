"""`--integer-io` finds each exporter's quantize and dequantize, and nothing else."""

import numpy as np
import pytest

from tosa_translate import Builder, TranslationError, load, translate
from tosa_translate.interpreter import Interpreter


def tflite(b, x):
    return b.cast(b.add(b.cast(b.mul(x, 16), "i32"), -3), "i8")


def clamped(b, x, low=-128):
    return b.cast(b.clamp(b.add(b.mul(x, 16), -3), min_val=low, max_val=127), "i8")


def torch_mlir(b, x):
    x = b.mul(x, 16)
    floor = b.floor(x)
    fraction, is_even = b.sub(x, floor), b.equal(floor, b.mul(b.floor(b.mul(floor, 0.5)), 2))
    down = b.logical_or(b.greater(0.5, fraction), b.logical_and(b.equal(fraction, 0.5), is_even))
    rounded = b.select(down, floor, b.ceil(x))
    return b.cast(b.clamp(b.add(rounded, -3), min_val=-128, max_val=127), "i8")


def transposed_inside(b, x):
    return b.cast(b.add(b.transpose(b.cast(b.mul(x, 16), "i32"), (1, 0)), -3), "i8")


def in_floats(b, q):
    return b.mul(b.sub(b.cast(q, "f32"), 5), 0.25)


def in_integers(b, q):
    return b.mul(b.cast(b.sub(b.cast(q, "i32"), 5), "f32"), 0.25)


def by_adding(b, q):
    return b.mul(b.add(b.cast(q, "f32"), -5), 0.25)


def by_subtracting(b, x):
    return b.cast(b.sub(b.cast(b.mul(x, 16), "i32"), 3), "i8")


def scales(graph):
    return [graph.quantization[t][:2] for t in graph.inputs + graph.outputs]


@pytest.mark.parametrize("optimize", [False, True])
@pytest.mark.parametrize("dequantize", [in_floats, in_integers, by_adding])
@pytest.mark.parametrize(
    "quantize",
    [
        tflite,
        by_subtracting,
        clamped,
        torch_mlir,
        transposed_inside,
        lambda b, x: clamped(b, x, -9),
    ],
)
def test_the_application_gets_the_same_numbers(quantize, dequantize, optimize):
    b = Builder()
    q = quantize(b, b.transpose(b.input("f32", (4, 6)), (1, 0)))
    q = b.table(q, np.random.default_rng(0).integers(-128, 128, 256))
    graph = b.build(b.reshape(dequantize(b, q), (24,)))
    integer = load(graph, integer_io=True, optimize=optimize)
    assert scales(integer) == [(1 / 16, -3), (0.25, 5)]
    assert not any(t.dtype.floating for op in integer.operators for t in op.outputs)
    steps = np.arange(-120, 120, 10).reshape(4, 6)
    (expected,) = Interpreter(load(graph)).run([(steps / 16).astype(np.float32)])
    (result,) = Interpreter(integer).run([(steps - 3).astype(np.int8)])
    np.testing.assert_equal((result.astype(int) - 5) * 0.25, expected)


def test_i16_ends_keep_their_names():
    b = Builder()
    q = b.reverse(b.cast(b.mul(b.input("f32", (4,), name="sound"), 1024), "i16"), 0)
    graph = load(b.build(echo=b.mul(b.cast(q, "f32"), 0.5)), integer_io=True)
    ends = [(t.name, t.dtype) for t in graph.inputs + graph.outputs]
    assert ends == [("sound", "i16"), ("echo", "i16")]
    assert scales(graph) == [(1 / 1024, 0), (0.5, 0)]


def test_one_tensor_at_three_ends_has_each_scale():
    b = Builder()
    q = tflite(b, b.input("f32", (4,)))
    graph = load(b.build(in_floats(b, q), b.mul(b.cast(q, "f32"), 2)), integer_io=True)
    assert scales(graph) == [(1 / 16, -3), (0.25, 5), (2, 0)]


def test_integer_ends_are_left_alone():
    b = Builder()
    graph = b.build(b.reverse(b.input("i8", (4,)), 0))
    assert translate(graph, integer_io=True) == translate(graph)


@pytest.mark.parametrize(
    "other_use", [lambda b, x: b.cast(b.exp(x), "i32"), lambda b, x: b.cast(b.mul(x, 3), "i8")]
)
def test_an_input_with_another_use_stays(other_use):
    b = Builder()
    x = b.input("f32", (4,))
    with pytest.warns(UserWarning, match="the input 'TosaInput_0' stays f32"):
        graph = load(b.build(in_floats(b, tflite(b, x)), other_use(b, x)), integer_io=True)
    assert (graph.inputs[0].dtype, graph.outputs[0].dtype) == ("f32", "i8")


def test_a_float_graph_is_refused():
    b = Builder()
    with pytest.raises(TranslationError, match="--quantize"):
        translate(b.build(b.mul(b.input("f32", (4,)), 2)), integer_io=True)

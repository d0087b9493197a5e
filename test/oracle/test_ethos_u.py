"""Vela compiles what `--consumer` writes, and Arm's reference model gives the same integers."""

import statistics

import needs
import numpy as np
import pytest
import vela
from npu_graphs import LAYERS, random_graph
from tools import SHARED, reference_outputs

from tosa_translate import Builder, TranslationError, load, translate

pytestmark = [needs.arm, needs.vela]

MODELS = SHARED / "consumers" / "models"
RNG = np.random.default_rng(0)


def random_inputs(file):
    ends = load(file).inputs
    return [RNG.integers(*t.dtype.range, t.shape, t.dtype.numpy, endpoint=True) for t in ends]


def assert_taken(plain, files, npu, samples):
    """Gives the cycles of the last file."""
    expected = [reference_outputs(plain, inputs) for inputs in samples]
    for file in dict.fromkeys(files):
        result = vela.compile(file, npu)
        assert result.wholly_on_npu, result.message
        for inputs, outputs in zip(samples, expected, strict=True):
            np.testing.assert_equal(reference_outputs(file, inputs), outputs)
    return result.cycles


@pytest.mark.parametrize("dtype", ["i8", "i16"])
@pytest.mark.parametrize("name", LAYERS)
def test_layers(name, dtype):
    graph, inputs = random_graph(len(name + dtype), [name, name], dtype)
    files = [translate(graph, consumer="ethos-u55", optimize=each) for each in (False, True)]
    assert_taken(translate(graph), files, "ethos-u55", [inputs])


def weights(*shape):
    return RNG.integers(-7, 8, shape, np.int8)


def rescaled(b, x, dtype="i8"):
    return b.rescale(x, multiplier=1 << 14, shift=20, output_type=dtype, scale32=x.dtype != "i48")


def sliced_into_a_batch(b):
    images = b.slice(b.input("i8", (3, 4, 6, 6, 3)), (1, 1, 0, 0, 0), (1, 2, 6, 6, 3))
    return rescaled(b, b.conv2d(b.reshape(images, (2, 6, 6, 3)), weights(4, 3, 3, 3)))


def sliced_volume(b):
    volume = b.slice(b.input("i8", (1, 4, 6, 6, 3)), (0, 1, 0, 0, 0), (1, 2, 6, 6, 3))
    return rescaled(b, b.conv3d(volume, weights(4, 1, 3, 3, 3)))


def transposed_weights(b):
    weight = b.transpose(b.const(weights(4, 3, 3, 3)), (0, 2, 3, 1))
    return rescaled(b, b.conv2d(b.input("i8", (1, 6, 6, 3)), weight))


def varying_bias(b):
    bias = b.cast(b.input("i8", (4,)), "i32")
    return rescaled(b, b.conv2d(b.input("i8", (1, 6, 6, 3)), weights(4, 3, 3, 3), bias))


def weight_zero_point(b):
    window = {"stride": (4, 4), "pad": (1, 3, 1, 3), "weight_zp": 5}
    return rescaled(b, b.conv2d(b.input("i8", (1, 8, 8, 3)), weights(4, 4, 4, 3), **window))


def i48_rescaled_twice(b):
    sums = b.conv2d(b.input("i16", (1, 4, 4, 3)), weights(4, 1, 1, 3))
    return b.concat([b.cast(rescaled(b, sums), "i16"), rescaled(b, sums, "i16")], 3)


def branch(b):
    x = b.cast(b.input("i16", (4,)), "i32")
    return b.cond_if(b.greater(b.reduce_sum(x, 0), 0), lambda x: b.add(x, 1), b.abs, [x])[0]


def counted_loop(b):
    start = [b.const(0, "i32"), b.cast(b.input("i8", (4,)), "i32")]
    more, step = lambda i, x: b.greater(3, i), lambda i, x: (b.add(i, 1), b.mul(x, 3))
    return b.while_loop(more, step, start)[1]


def transposed_row(b):
    window = {"stride": (2, 2), "out_pad": (3, -1, 2, 1)}
    return b.transpose_conv2d(b.input("i8", (1, 1, 4, 3)), weights(2, 2, 3, 3), **window)


def long_transpose(b):
    return b.transpose(b.input("i32", (2, 2, 17000)), (1, 0, 2))


def reversed_channels(b):
    return b.reverse(b.input("i8", (1, 3, 4, 5)), 3)


def wide_argmax(b):
    return b.argmax(b.input("i8", (2, 1000)), 1)


@pytest.mark.parametrize(
    "make",
    [
        *(sliced_into_a_batch, sliced_volume, transposed_weights, varying_bias, weight_zero_point),
        *(i48_rescaled_twice, branch, counted_loop, long_transpose, reversed_channels, wide_argmax),
        transposed_row,
    ],
)
def test_what_vela_refuses_or_crashes_on(make):
    b = Builder()
    plain = translate(b.build(make(b)))
    assert not vela.compile(plain, "ethos-u55").wholly_on_npu
    file = translate(plain, consumer="ethos-u55")
    assert_taken(plain, [file], "ethos-u55", [random_inputs(plain)])


def test_a_phase_with_no_pixels_on_the_u85():
    b, window = Builder(), {"stride": (2, 3), "out_pad": (0, 0, -2, -2)}
    result = b.transpose_conv2d(b.input("i8", (1, 4, 2, 3)), weights(2, 3, 3, 3), **window)
    plain = translate(b.build(result))
    assert not vela.compile(plain, "ethos-u85").wholly_on_npu
    file = translate(plain, consumer="ethos-u85")
    assert_taken(plain, [file], "ethos-u85", [random_inputs(plain)])


@pytest.mark.parametrize(
    ("npu", "make"),
    [
        ("ethos-u55", lambda b, x: b.gather(x, b.input("i32", (1, 2)))),
        ("ethos-u55", lambda b, x: b.bitwise_xor(x, b.input("i8", x.shape))),
        ("ethos-u55", lambda b, x: b.cast(x, "bool")),
        ("ethos-u85", lambda b, x: b.cast(x, "f32")),
        ("ethos-u85", lambda b, x: b.conv3d(*[b.reshape(x, (1, 2, 2, 2, 2))] * 2)),
    ],
)
def test_vela_refuses_what_we_refuse(npu, make):
    b = Builder()
    graph = b.build(make(b, b.input("i8", (1, 4, 4))))
    with pytest.raises(TranslationError, match=f"{npu} does not take"):
        translate(graph, consumer=npu)
    assert not vela.compile(translate(graph), npu).wholly_on_npu


@needs.shared
@pytest.mark.parametrize(("npu", "most"), [("ethos-u55", 1), ("ethos-u65", None), ("ethos-u85", 1)])
def test_keras_models(npu, most):
    ratios = []
    for case in needs.shared_cases("consumers/models"):
        shapes = {0: (1, 28, 28, 1)} if case["flags"] else None
        plain = translate(MODELS / case["file"], integer_io=True, input_shapes=shapes)
        files = [translate(plain, consumer=npu, optimize=each) for each in (False, bool(most))]
        cycles = assert_taken(plain, files, npu, [random_inputs(plain) for _ in range(most or 0)])
        if most:
            ratios.append(cycles / case["tflite"][vela.ACCELERATORS[npu]]["cycles"])
    assert not most or statistics.geometric_mean(ratios) < most


@needs.shared
@pytest.mark.parametrize("case", needs.shared_cases("consumers/models"), ids=lambda c: c["name"])
def test_integer_ends_have_the_recorded_values(case):
    shapes = {0: (1, 28, 28, 1)} if case["flags"] else None
    options = {"consumer": "ethos-u55", "integer_io": True, "optimize": True}
    file = translate(MODELS / case["file"], input_shapes=shapes, **options)
    io, graph, prefix = np.load(MODELS / case["io"]), load(file), "q" * case["float_ends"]
    inputs = [io[f"{prefix}in{i}"].view(t.dtype.numpy) for i, t in enumerate(graph.inputs)]
    for index, output in enumerate(reference_outputs(file, inputs)):
        assert output.tobytes() == io[f"{prefix}out{index}"].astype(output.dtype).tobytes()


@needs.shared
@pytest.mark.parametrize("name", ["mobilenet_v2_int8", "kws_a16w8", "convnet_debug"])
def test_executorch_files(name):
    path = SHARED / "executorch" / f"{name}.tosa"
    files = [translate(path, consumer="ethos-u55", optimize=each) for each in (False, True)]
    assert_taken(path, files, "ethos-u55", [random_inputs(path)])

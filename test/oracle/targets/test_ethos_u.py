"""What Vela makes of a `--consumer` file computes the integers of Arm's reference model."""

import statistics

import comparing
import needs
import npu
import numpy as np
import pytest
import vela
from npu_graphs import LAYERS, random_graph, weighted
from npu_tangles import random_tangle
from tools import SHARED, reference_outputs

from tosa_translate import Builder, TranslationError, load, translate

pytestmark = [needs.arm, needs.vela]

MODELS = SHARED / "consumers" / "models"
NPUS = "ethos-u55", "ethos-u85"
RNG = np.random.default_rng(0)


def assert_all_right(graph, samples, npus=NPUS, may_refuse=False):
    plain = translate(graph)
    expected = [comparing.outputs(plain, sample) for sample in samples]
    for name in npus:
        outcome = npu.outcome(plain, name, samples, expected)
        is_excused = may_refuse and name == "ethos-u55" and outcome.startswith(npu.REFUSED)
        assert outcome == npu.RIGHT or is_excused, (name, outcome)


@pytest.mark.parametrize("dtype", ["i8", "i16"])
@pytest.mark.parametrize("name", LAYERS)
def test_layers(name, dtype):
    graph, inputs = random_graph(len(name + dtype), [name, name], dtype)
    assert_all_right(graph, [inputs])


@pytest.mark.parametrize("seed", range(60))
def test_random_layers(seed):
    graph, inputs = random_graph(seed)
    assert_all_right(graph, [inputs])


@pytest.mark.parametrize("seed", range(120))
def test_random_operators(seed):
    graph, inputs = random_tangle(seed)
    assert_all_right(graph, [inputs], may_refuse=True)


@pytest.mark.parametrize("configuration", vela.CONFIGURATIONS)
def test_every_size_and_memory_mode(configuration):
    b, rng = Builder(), np.random.default_rng(0)
    x = b.input("i8", (1, 48, 40, 3))
    for channels, stride in (24, 1), (40, 2), (130, 2):
        window = {"stride": (stride, stride), "pad": (1, 2 - stride) * 2}
        x = weighted(b, x, rng, "conv2d", (channels, 3, 3, x.shape[3]), channels, **window)
        x = weighted(b, x, rng, "depthwise_conv2d", (3, 3, channels, 1), channels, pad=(1,) * 4)
    graph = b.build(b.reshape(x, (12, 10, 130)))  # a raw file would drop the leading 1
    assert_all_right(graph, [npu.random_inputs(graph)], [configuration])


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


def bool_ends(b):
    return b.logical_not(b.input("bool", (2, 5)))


def wide_argmax(b):
    return b.argmax(b.input("i8", (2, 1000)), 1)


@pytest.mark.parametrize(
    "make",
    [
        *(sliced_into_a_batch, sliced_volume, transposed_weights, varying_bias, weight_zero_point),
        *(i48_rescaled_twice, branch, counted_loop, long_transpose, reversed_channels, wide_argmax),
        *(transposed_row, bool_ends),
    ],
)
def test_what_vela_refuses_or_crashes_on(make):
    b = Builder()
    graph = b.build(make(b))
    assert not vela.compile(translate(graph), "ethos-u55").wholly_on_npu
    assert_all_right(graph, [npu.random_inputs(graph)])


@pytest.mark.parametrize(
    ("name", "make"),
    [
        ("ethos-u55", lambda b, x: b.gather(x, b.input("i32", (1, 2)))),
        ("ethos-u55", lambda b, x: b.bitwise_xor(x, b.input("i8", x.shape))),
        ("ethos-u85", lambda b, x: b.conv3d(*[b.reshape(x, (1, 2, 2, 2, 2))] * 2)),
    ],
)
def test_vela_refuses_what_we_refuse(name, make):
    b = Builder()
    graph = b.build(make(b, b.input("i8", (1, 4, 4))))
    with pytest.raises(TranslationError, match=f"{name} does not take"):
        translate(graph, consumer=name)
    assert not vela.compile(translate(graph), name).wholly_on_npu


def keras_model(case):
    shapes = {0: (1, 28, 28, 1)} if case["flags"] else None
    return load(MODELS / case["file"], integer_io=True, input_shapes=shapes)


@needs.shared
@pytest.mark.parametrize("case", needs.shared_cases("consumers/models"), ids=lambda c: c["name"])
def test_keras_models(case):
    graph = keras_model(case)
    assert_all_right(graph, [npu.random_inputs(graph)], vela.ACCELERATORS)


@needs.shared
@pytest.mark.parametrize("name", NPUS)
def test_keras_models_take_no_more_cycles_than_their_tflite(name):
    ratios = []
    for case in needs.shared_cases("consumers/models"):
        file = translate(keras_model(case), consumer=name)
        source = case["tflite"][vela.ACCELERATORS[name]]["cycles"]
        ratios.append(vela.compile(file, name).cycles / source)
    assert statistics.geometric_mean(ratios) < 1


@needs.shared
@pytest.mark.parametrize("case", needs.shared_cases("consumers/models"), ids=lambda c: c["name"])
def test_integer_ends_have_the_recorded_values(case):
    shapes = {0: (1, 28, 28, 1)} if case["flags"] else None
    file = translate(MODELS / case["file"], input_shapes=shapes, consumer="ethos-u55")
    io, graph, prefix = np.load(MODELS / case["io"]), load(file), "q" * case["float_ends"]
    inputs = [io[f"{prefix}in{i}"].view(t.dtype.numpy) for i, t in enumerate(graph.inputs)]
    for index, output in enumerate(reference_outputs(file, inputs)):
        assert output.tobytes() == io[f"{prefix}out{index}"].astype(output.dtype).tobytes()


@needs.shared
@pytest.mark.parametrize("name", ["mobilenet_v2_int8", "kws_a16w8", "convnet_debug"])
def test_executorch_files(name):
    graph = load(SHARED / "executorch" / f"{name}.tosa")
    assert_all_right(graph, [npu.random_inputs(graph)])

"""--quantize as a user meets it: samples, ends, messages, and awkward models."""

import json
import re
import tracemalloc

import numpy as np
import pytest
from float_graphs import (
    COMPOSED,
    EXACT,
    IMAGE,
    ROWS,
    SEQUENCE,
    Network,
    decibels,
    float_graph,
    normal_samples,
    outputs_for,
)
from tools import ours

from tosa_translate import TranslationError, load, save, translate

RESIDUAL = COMPOSED["residual"]


def quantized(graph, mode="int8", samples=None, **options):
    samples = normal_samples(graph, 16) if samples is None else samples
    return load(graph, quantize=mode, calibration=samples, **options)


def snr(graph, result, samples=None):
    samples = samples or normal_samples(graph, 4, seed=1)
    return decibels(outputs_for(graph, samples)[0], outputs_for(result, samples)[0])


def kinds(graph):
    return [op.kind for op in graph.operators if not op.kind.traits.constant]


def error_of(graph, **options):
    with pytest.raises(TranslationError) as caught:
        load(graph, quantize="int8", **options)
    return str(caught.value)


# The command


def test_the_command(tmp_path):
    graph = float_graph(RESIDUAL)
    save(graph, tmp_path / "m.mlir")
    np.savez(tmp_path / "s.npz", **(samples := normal_samples(graph, 16)))
    flags = "--quantize", "int8", "--calibration", "s.npz", "--integer-io", "--scales", "s.json"
    done = ours("m.mlir", "-o", "m.tosa", *flags, "--consumer", "ethos-u55", cwd=tmp_path)
    assert "on the 16 samples" in done.stderr.decode()
    printed = float(re.search(r"signal-to-noise ratio ([\d.]+) dB", done.stderr.decode())[1])

    result, scales = load(tmp_path / "m.tosa"), json.loads((tmp_path / "s.json").read_text())
    assert {t.dtype for t in result.inputs + result.outputs} == {"i8"}
    (source,), (target,) = scales["inputs"], scales["outputs"]
    integers = np.rint(samples["in0"] / source["scale"]) + source["zero_point"]
    (actual,) = outputs_for(result, {"in0": integers.clip(-128, 127).astype(np.int8)})
    actual = (actual.astype(float) - target["zero_point"]) * target["scale"]
    (expected,) = outputs_for(graph, samples)
    typical = min(np.median(list(map(decibels, expected, actual))), decibels(expected, actual))
    assert typical == pytest.approx(printed, abs=0.2)


def test_every_source_of_the_same_samples_gives_the_same_bytes(tmp_path):
    graph = float_graph(RESIDUAL)
    samples = normal_samples(graph, 70)
    np.savez(tmp_path / "s.npz", **samples)

    def one_array_refilled():
        buffer = np.empty(IMAGE, np.float32)
        for sample in samples["in0"]:
            buffer[...] = sample
            yield buffer

    sources = samples, tmp_path / "s.npz", list(samples["in0"]), one_array_refilled()
    assert len({translate(graph, quantize="int8", calibration=each) for each in sources}) == 1


def test_memory_does_not_grow_with_the_samples():
    graph = float_graph(([(1, 32, 32, 4)], lambda n, x: n.conv(x, 4)))

    def peak(count):
        random = np.random.default_rng(0)
        tracemalloc.start()
        quantized(graph, samples=(random.normal(size=(1, 32, 32, 4)) for _ in range(count)))
        result = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        return result

    assert peak(512) < 1.2 * peak(128)


# The ends


@pytest.mark.parametrize("mode", ["int8", "int16"])
def test_a_float_input_saturates(mode):
    graph = float_graph(EXACT["scale"])
    far = np.where(np.arange(120).reshape(1, *ROWS) % 2, 1e30, -40).astype(np.float32)
    (result,) = outputs_for(quantized(graph, mode), {"in0": far})
    assert (np.sign(result) == np.sign(far)).all()
    assert np.abs(result).min() > 1


def test_integer_io_now_or_later():
    graph = float_graph(RESIDUAL)
    now, later = quantized(graph, integer_io=True), load(quantized(graph), integer_io=True)
    samples = {"in0": np.random.default_rng(0).integers(-128, 128, (2, *IMAGE), np.int8)}
    np.testing.assert_array_equal(outputs_for(now, samples), outputs_for(later, samples))


@pytest.mark.parametrize("integer_io", [False, True])
def test_ports_of_every_kind_keep_their_places(integer_io):
    n = Network()
    ids, x = n.input("i32", (1, 5), name="ids"), n.input("f16", SEQUENCE, name="x")
    n.input("f32", (3,), name="unused")
    keep = n.input("bool", (1, 5, 1), name="keep")
    y = n.add(n.gather(n.numbers(1, 9, 12), ids), n.cast(x, "f32"))
    y = n.linear(n.select(keep, y, 0.0), 4)
    outputs = {"y": y, "best": n.argmax(y, 2), "twice": n.mul(y, 2.0), "again": y, "same": x}
    graph = n.build(**outputs, fixed=n.const(n.numbers(2)), positive=n.greater(n.tanh(y), 0.1))
    random = np.random.default_rng(0)
    samples = {
        "in0": random.integers(0, 9, (16, 1, 5), np.int32),
        "in1": random.normal(size=(16, *SEQUENCE)).astype(np.float16),
        "in2": np.zeros((16, 3), np.float32),
        "in3": random.random((16, 1, 5, 1)) < 0.8,
    }
    result = quantized(graph, samples=samples, integer_io=integer_io)
    ports = list(zip(graph.inputs + graph.outputs, result.inputs + result.outputs, strict=True))
    for old, new in ports:
        is_converted = integer_io and old.dtype.category == "float"
        assert (new.name, new.dtype) == (old.name, "i8" if is_converted else old.dtype)
    if integer_io:
        y, _, twice, *_ = (result.quantization.get(port) for port in result.outputs)
        assert twice.scale == pytest.approx(2 * y.scale)
        return
    for expected, actual in zip(
        outputs_for(graph, samples), outputs_for(result, samples), strict=True
    ):
        if expected.dtype.kind == "f":
            assert decibels(expected, actual) > 32
        else:
            assert np.mean(expected == actual) > 0.95


@pytest.mark.parametrize("dtype", [np.int8, np.int32])
def test_an_integer_input_that_is_cast_to_float(dtype):
    n = Network()
    graph = n.build(n.conv(n.mul(n.add(n.cast(n.input(dtype, IMAGE), "f32"), -3.0), 0.02), 4))
    samples = {"in0": np.random.default_rng(0).integers(-100, 100, (16, *IMAGE), dtype)}
    assert snr(graph, quantized(graph, samples=samples), samples) > 33


@pytest.mark.parametrize("mode", ["int8", "int16"])
@pytest.mark.parametrize("dtype", [np.float32, np.int32])
def test_an_attention_mask_as_an_input(dtype, mode):
    n = Network()
    scores, mask = n.input("f32", ROWS), n.input(dtype, (2, 1, 12))
    keep = mask if dtype is np.float32 else n.cast(mask, "f32")
    graph = n.build(n.softmax(n.add(scores, n.mul(n.sub(1.0, keep), -3.4e38)), 2))
    lengths = n.random.integers(1, 13, (16, 2, 1, 1))
    samples = {"in0": n.numbers(16, *ROWS), "in1": (np.arange(12) < lengths).astype(dtype)}
    (expected,), (actual,) = (
        outputs_for(each, samples) for each in (graph, quantized(graph, mode, samples))
    )
    assert decibels(expected, actual) > 35
    assert not actual[expected == 0].any()


def test_an_integer_graph_is_left_alone():
    graph = quantized(float_graph(RESIDUAL), integer_io=True)
    assert translate(graph, quantize="int8") == translate(graph, optimize=True)


# What is written


def test_a_relu_and_a_concat_cost_no_rescale():
    case = [IMAGE], lambda n, x: n.concat([n.relu(n.conv(x, 4)), n.relu(n.conv(x, 3))], 3)
    written = kinds(quantized(float_graph(case), integer_io=True))
    assert written == ["conv2d", "rescale", "conv2d", "rescale", "concat"]


def test_an_activation_is_one_table():
    graph = float_graph(([SEQUENCE], lambda n, x: n.gelu(n.linear(x, 4))))
    written = [kind for kind in kinds(quantized(graph, integer_io=True)) if kind != "reshape"]
    assert written == ["conv2d", "rescale", "table"]


def test_the_steps_of_a_recurrent_network_share_their_weights():
    result = quantized(float_graph(COMPOSED["counted_loop"]))
    weights = [op.inputs[1] for op in result.operators if op.kind == "conv2d"]
    assert len(weights) == 3
    assert len(set(weights)) == 1


def test_tensors_keep_their_names():
    graph = load(float_graph(COMPOSED["gates"]))
    (name,) = (op.outputs[0].name for op in graph.operators if op.kind == "tanh")
    result = quantized(graph)
    (twin,) = (op.outputs[0] for op in result.operators if op.outputs[0].name == name)
    assert twin.dtype == "i8"
    assert result.quantization[twin].scale == pytest.approx(2 / 255, rel=0.05)


def test_the_u55_gets_int8_matrix_products():
    graph = float_graph(COMPOSED["filled_attention"])
    for consumer, dtype in ("ethos-u55", "i8"), ("ethos-u85", "i16"):
        result = quantized(graph, "int16", integer_io=True, consumer=consumer)
        assert {op.inputs[0].dtype for op in result.operators if op.kind == "matmul"} == {dtype}


# The model's own scales


def model_with_scales(weights, steps, zero_point=0):
    n = Network()
    x = n.dequantize(n.quantize(n.input("f32", IMAGE), np.int8, 0.03, -5), 0.03, -5)
    real = n.mul(n.cast(n.sub(n.cast(n.const(weights), "i32"), zero_point), "f32"), steps)
    y = n.relu(n.conv2d(x, real, n.numbers(len(weights))))
    return n.build(n.dequantize(n.quantize(y, np.int8, 0.02, -128), 0.02, -128))


@pytest.mark.parametrize("with_samples", [False, True])
@pytest.mark.parametrize("zero_point", [0, 100])
def test_the_models_scales_and_weights_are_kept(zero_point, with_samples):
    weights = np.random.default_rng(0).integers(-60, 60, (4, 3, 3, 6), np.int8)
    steps = np.array([1, 2, 3, 5], np.float32).reshape(4, 1, 1, 1) / 4000
    graph = model_with_scales(weights, steps, zero_point)
    samples = normal_samples(graph, 8) if with_samples else None
    result = load(graph, quantize="int8", calibration=samples, integer_io=True)
    assert kinds(result) == ["conv2d", "rescale"]
    conv = next(op for op in result.operators if op.kind == "conv2d")
    written = conv.inputs[1].numpy().astype(int) - conv.inputs[4].numpy()
    np.testing.assert_array_equal(written, weights.astype(int) - zero_point)
    source, target = (result.quantization[port] for port in result.inputs + result.outputs)
    assert (source.zero_point, target.zero_point) == (-5, -128)
    assert (source.scale, target.scale) == pytest.approx((0.03, 0.02))


def test_weights_that_cannot_be_kept_are_reported(tmp_path):
    weights = np.random.default_rng(0).integers(-60, 60, (4, 3, 3, 6), np.int8)
    graph = model_with_scales(weights, np.linspace(1e-3, 2e-3, 6, dtype=np.float32))
    with pytest.warns(UserWarning, match="integer weights were rounded again"):
        assert snr(graph, load(graph, quantize="int8")) > 30
    save(graph, tmp_path / "m.tosa")
    text = ours(tmp_path / "m.tosa", "--quantize", "int8", "--check").stderr.decode()
    assert 25 < float(re.search(r"on 8 random inputs:\n.* ratio ([\d.]+) dB", text)[1]) < 60


def test_a_float_model_needs_samples():
    message = error_of(float_graph(RESIDUAL))
    assert "no scale for its input" in message
    assert "--calibration" in message


def test_a_gap_in_the_models_scales_needs_samples():
    n = Network(quantized=True)
    graph = n.build(n.conv(n.conv(n.dequantize(n.input("i8", IMAGE), 0.03, 2), 4), 4))
    assert "conv2d cannot be quantized: the model has no scale for its result" in error_of(graph)
    samples = {"in0": n.random.integers(-128, 128, (16, *IMAGE), np.int8)}
    assert snr(graph, quantized(graph, samples=samples), samples) > 35


# Bad input


def test_an_operator_with_no_integer_form(tmp_path):
    n = Network()
    x = n.tanh(n.input("f32", (1, 4, 4)))
    save(n.build(n.abs(n.rfft2d(x)[0])), path := tmp_path / "m.mlir")
    line = 1 + next(i for i, text in enumerate(path.read_text().split("\n")) if "rfft2d" in text)
    samples = {"in0": np.random.default_rng(0).normal(size=(8, 1, 4, 4))}
    message = error_of(path, calibration=samples)
    assert re.search(rf"m.mlir:{line}:\d+: error: tosa.rfft2d cannot be quantized", message)
    cut = re.search(r"--outputs (\S+) cuts", message)[1]
    assert "table" in kinds(quantized(path, samples=samples, outputs=[cut]))


def test_a_loop_that_depends_on_the_data():
    n = Network()
    (y,) = n.while_loop(
        lambda h: n.greater(9.0, h), lambda h: n.add(h, 1.0), [n.input("f32", (1,))]
    )
    assert "while_loop cannot be quantized" in error_of(n.build(y), calibration=np.ones((8, 1)))


def test_dynamic_sizes():
    n = Network()
    graph = n.build(n.tanh(n.input("f32", (None, 4))))
    samples = {"in0": np.random.default_rng(0).normal(size=(8, 2, 4))}
    assert "--input-shape" in error_of(graph)
    assert quantized(graph, samples=samples).outputs[0].shape == (2, 4)
    assert quantized(graph, samples=samples, input_shapes={0: (2, 4)}).outputs[0].shape == (2, 4)


@pytest.mark.parametrize(("value", "word"), [(np.nan, "NaN"), (np.inf, "infinity")])
def test_a_sample_that_is_not_finite(value, word, tmp_path):
    graph = float_graph(EXACT["add"])
    samples = normal_samples(graph, 8)
    samples["in1"][5, 1, 2, 3] = value
    np.savez(tmp_path / "s.npz", **samples)
    message = error_of(graph, calibration=tmp_path / "s.npz")
    assert f"s.npz: error: sample 5 has {word} in the input TosaInput_1" in message


def test_a_constant_with_nan():
    graph = float_graph(([(2,)], lambda n, x: n.add(x, [1.0, np.nan])))
    assert "it holds NaN" in error_of(graph, calibration=normal_samples(graph, 8))


def test_a_model_that_makes_nan():
    graph = float_graph(([ROWS], lambda n, x: n.log(x)))
    message = error_of(graph, calibration=normal_samples(graph, 8))
    assert "tosa.log cannot be quantized: it gives NaN for sample 0" in message


def test_samples_of_the_wrong_shape():
    assert "has the shape" in error_of(float_graph(RESIDUAL), calibration=np.zeros((8, 1, 6, 7, 7)))


@pytest.mark.parametrize(
    ("rows", "said"), [([0], "1 sample: too few"), ([0, 1, 2], "3 samples: too few")]
)
def test_too_few_samples(rows, said):
    graph = float_graph(EXACT["conv2d"])
    with pytest.warns(UserWarning, match=said):
        quantized(graph, samples=normal_samples(graph, 3)["in0"][rows])


# Awkward numbers


def _two_layers(change):
    def function(n, x):
        weights, bias = n.numbers(8, 3, 3, 6) / 8, n.numbers(8)
        change(weights, bias)
        return n.add(n.conv(n.relu(n.conv2d(x, weights, bias, pad=(1, 1, 1, 1))), 6), x)

    return float_graph(([IMAGE], function))


AWKWARD = {
    "always_zero": lambda weights, bias: bias.fill(-1e3),
    "no_weights": lambda weights, bias: weights.fill(0),
    "nothing_at_all": lambda weights, bias: (weights.fill(0), bias.fill(0)),
    "constant_channel": lambda weights, bias: weights[2].fill(0),
    "vanishing_filter": lambda weights, bias: weights[2].fill(1e-38),
    "bias_past_i32": lambda weights, bias: (weights[2].fill(1e-12), bias[2:3].fill(2)),
    "huge_negative_bias": lambda weights, bias: bias[2:3].fill(-1e30),
    "huge_weights": lambda weights, bias: np.multiply(weights, 1e22, out=weights),
}


@pytest.mark.parametrize("mode", ["int8", "int16"])
@pytest.mark.parametrize("name", AWKWARD)
def test_awkward_weights(name, mode):
    graph = _two_layers(AWKWARD[name])
    assert snr(graph, quantized(graph, mode)) > 30


@pytest.mark.parametrize("size", [1e-18, 1e18])
def test_inputs_of_any_size(size):
    graph = float_graph(([IMAGE], lambda n, x: n.conv2d(x, n.weights(4, 3, 3, 6))))
    samples = {"in0": normal_samples(graph, 16)["in0"] * np.float32(size)}
    assert snr(graph, quantized(graph, samples=samples), samples) > 35


# What gains accuracy


@pytest.mark.filterwarnings("ignore:.*ratio is poor")
def test_equalization_saves_a_weak_channel(monkeypatch):
    def function(n, x):
        strengths = np.array([100] + [1] * 7, np.float32)
        hidden = n.conv2d(x, n.numbers(8, 1, 1, 6) * strengths[:, None, None, None])
        return n.conv2d(n.relu(hidden), n.numbers(4, 1, 1, 8) / strengths)

    graph = float_graph(([IMAGE], function))
    equalized = snr(graph, quantized(graph))
    monkeypatch.setattr("tosa_translate.passes.quantize.equalization._MOST_GAIN", 1.0)
    assert equalized > snr(graph, quantized(graph)) + 8


def test_rounding_weights_together_beats_rounding_each():
    weights = Network().numbers(16, 3, 3, 6)
    graph = float_graph(([IMAGE], lambda n, x: n.conv2d(x, weights)))
    plain = float_graph(([IMAGE], lambda n, x: n.conv2d(x, _nearest_int8(weights))))
    noise = normal_samples(graph, 40)["in0"]
    smooth = noise.mean((2, 3), keepdims=True) * 7 + noise / 10 + 1
    result = quantized(graph, "int16", smooth[:32])
    others = {"in0": smooth[32:]}
    assert snr(graph, result, others) > snr(graph, plain, others) + 6


def _nearest_int8(weights):
    steps = np.abs(weights).max((1, 2, 3), keepdims=True) / 127
    return np.rint(weights / steps) * steps


def test_a_rare_outlier_is_clipped():
    graph = float_graph(([(64, 1024)], lambda n, x: n.clamp(n.mul(x, 2.0), -1e3, 1e3)))
    samples = normal_samples(graph, 64)
    samples["in0"][3, 0, 0] = 20
    result = quantized(graph, samples=samples, integer_io=True)
    assert 4 < result.quantization[result.inputs[0]].scale * 255 < 20

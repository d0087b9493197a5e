"""--quantize auto, and what is said of a result that falls short."""

import re
from pathlib import Path

import numpy as np
import pytest
from float_graphs import Network, decibels
from quantizing import quantize
from running import floats

from tosa_translate import Runner, run, translate

IMAGE = (1, 12, 12, 16)
SAMPLES, OTHERS = [floats(32, *IMAGE)], floats(16, *IMAGE, seed=1)


@pytest.fixture(autouse=True)
def in_a_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def network(loudness=0):
    """After its first layers, the signal passes one convolution beneath a louder pattern."""
    n = Network()
    x = n.relu(n.conv(n.input("f32", IMAGE, name="x"), 32))
    x = n.relu(n.conv(n.relu(n.conv(x, 32)), 16))
    if loudness:
        tone, weights = n.numbers(*IMAGE) * loudness, n.weights(16, 1, 1, 16, axis=0)
        filtered = np.einsum("nyxc,oc->nyxo", tone, run(_constant(weights))[0][:, 0, 0])
        x = n.sub(n.conv2d(n.add(x, tone), weights), filtered)
    return n.build(y=n.conv(x, 8))


def _constant(weights):
    n = Network()
    return n.build(n.const(weights.numpy()))


def operand_types(graph):
    return [op.inputs[0].dtype for op in graph.operators if op.kind == "conv2d"]


def test_an_easy_model_stays_in_int8():
    result = quantize(graph := network(), SAMPLES, "auto")
    assert (result.status, result.wide_share) == (0, 0)
    assert "i16" not in {tensor.dtype for tensor in result.graph.main.tensors()}
    assert result.snr(graph, OTHERS) > 25


@pytest.mark.parametrize("loudness", [100, 300])
def test_only_what_needs_it_is_widened(loudness):
    graph = network(loudness)
    assert quantize(graph, SAMPLES, "int8", "--min-snr=0").snr(graph, OTHERS) < 18
    result = quantize(graph, SAMPLES, "auto")
    assert operand_types(result.graph)[:4] == ["i8", "i8", "i8", "i16"]
    assert 0 < result.wide_share < 15
    assert result.snr(graph, OTHERS) > 20


def test_a_higher_goal_widens_more():
    graph, shares = network(), []
    for goal in 25, 38, 48:
        result = quantize(graph, SAMPLES, "auto", f"--min-snr={goal}")
        assert result.snr(graph, OTHERS) > goal
        shares.append(result.wide_share)
    assert shares[0] < shares[1] <= shares[2] == 100


def test_a_goal_beyond_int8_weights_takes_two_parts():
    graph = network()
    plain = quantize(graph, SAMPLES, "int16").snr(graph, OTHERS)
    result = quantize(graph, SAMPLES, "auto", f"--min-snr={plain + 6}")
    assert "in two parts" in result.text
    assert result.snr(graph, OTHERS) > plain + 6


def test_a_goal_out_of_reach_is_an_error():
    result = quantize(network(), SAMPLES, "auto", "--min-snr=120")
    assert (result.status, Path("q.tosa").exists()) == (1, False)
    assert re.search(r"(?s)error: .* most is lost .*the least is 120 dB", result.text)


def test_where_nothing_is_faster_it_gives_the_file_of_int16():
    n = Network()
    graph = n.build(n.tanh(n.input("f32", IMAGE)))
    options = {"calibration": SAMPLES[0], "min_snr": 60}
    assert translate(graph, quantize="auto", **options) == translate(
        graph, quantize="int16", **options
    )


def test_the_report_is_on_samples_that_had_no_part_in_the_ranges():
    """Only the samples that are held out have a louder first channel, which then saturates."""
    held_out, samples = [4, 9, 13, 18, 23, 27], SAMPLES[0].copy()
    assert "on 6 of the 32 samples, held out" in quantize(network(), [samples], "auto").text
    usual = Path("q.tosa").read_bytes()
    samples[held_out] = floats(6, *IMAGE, seed=2)
    result = quantize(graph := network(), [samples], "auto")
    assert Path("q.tosa").read_bytes() == usual
    assert result.figures == [pytest.approx(result.snr(graph, samples[held_out]), abs=0.3)]


def test_the_same_input_gives_the_same_bytes():
    graph = network(loudness=100)
    sources = SAMPLES[0], list(SAMPLES[0]), iter(SAMPLES[0])
    assert len({translate(graph, quantize="auto", calibration=each) for each in sources}) == 1


def test_a_poor_result_names_its_cause_and_a_remedy():
    graph = network(loudness=300)
    result = quantize(graph, SAMPLES, "int8")
    assert result.status == 1
    assert re.search(r"m.mlir:\d+:\d+: error: .* the 8-bit \w+ of tosa.(add|conv)", result.text)
    promised = float(re.search(r"--quantize auto .* can reach ([\d.]+) dB", result.text)[1])
    widened = quantize(graph, SAMPLES, "auto", f"--min-snr={promised - 1}")
    assert widened.snr(graph, OTHERS) > promised - 1 > 20


# Outputs that join values of unlike size


def detector():
    n = Network()
    x = n.relu(n.conv(n.input("f32", IMAGE), 8))
    boxes, scores = n.mul(n.conv(x, 4), 200.0), n.sigmoid(n.conv(x, 3))
    return n.build(found=n.reshape(n.concat([boxes, scores], 3), (1, 144, 7)))


def test_auto_keeps_the_scores_beside_the_boxes():
    result = quantize(graph := detector(), SAMPLES, "auto", "--integer-io")
    (expected,), (actual,) = run(graph, OTHERS), result.run(OTHERS)
    boxes, scores = (decibels(expected[..., s], actual[..., s]) for s in (np.s_[:4], np.s_[4:]))
    assert min(boxes, scores) > 20
    assert result.figures == pytest.approx([boxes, scores], abs=4)


def test_int8_refuses_to_lose_them_and_names_a_cut_that_works():
    result = quantize(detector(), SAMPLES, "int8")
    assert result.status == 1
    assert "they share one scale with far larger values" in result.text
    cut, promised = re.search(r"--outputs (\S+) leaves .* about ([\d.]+) dB", result.text).groups()
    result = quantize("m.mlir", SAMPLES, "int8", "--outputs", cut)
    assert [tensor.shape[-1] for tensor in result.graph.outputs] == [4, 3]
    assert min(result.figures) == pytest.approx(float(promised), abs=2)


def test_a_function_at_the_end_that_loses_it_is_cut_off():
    """It is 1 for one sample, and next to 0 for all others."""
    n = Network()
    graph = n.build(n.sigmoid(n.sub(n.mul(n.conv(n.input("f32", IMAGE), 1), 2.0), 30.0)))
    samples = SAMPLES[0].copy()
    samples[0] *= 3.5
    result = quantize(graph, [samples], "auto")
    assert result.status == 1
    cut = re.search(r"--outputs (\S+) leaves the rest", result.text)[1]
    assert quantize("m.mlir", [samples], "auto", "--outputs", cut).figures[0] > 20


# Features of unlike size

SIZES = np.logspace(-2, 4, 12, dtype=np.float32)
TABLES = {
    "in_the_weights": lambda n, x: n.matmul(x, n.numbers(1, 12, 16) / SIZES[:, None]),
    "standardized": lambda n, x: n.linear(n.mul(n.sub(x, SIZES), 1 / SIZES), 16),
    "clipped": lambda n, x: n.linear(n.clamp(n.mul(n.sub(x, SIZES), 1 / SIZES), -2, 2), 16),
}


@pytest.mark.parametrize(("mode", "least"), [("int8", 28), ("int16", 40), ("auto", 28)])
@pytest.mark.parametrize("name", TABLES)
def test_each_feature_gets_its_own_scale(name, mode, least):
    n = Network()
    graph = n.build(n.linear(n.relu(TABLES[name](n, n.input("f32", (1, 1, 12)))), 3))
    samples, others = ((floats(64, 1, 1, 12, seed=seed) + 1) * SIZES for seed in (0, 1))
    assert quantize(graph, [samples], mode).snr(graph, others) > least
    result = quantize(graph, [samples], mode, "--integer-io", "--min-snr=28")
    assert result.status == 1
    assert "the features of the input TosaInput_0 differ in size" in result.text


# Spectra


@pytest.mark.parametrize("spelling", ["root", "logarithm", "pairs"])
def test_a_spectrum_keeps_its_quiet_parts(spelling):
    n = Network()
    x = n.input("f32", (1, 64, 2))
    if spelling == "pairs":
        energy = n.reduce_sum(n.mul(x, x), 2)
    else:
        real, imaginary = (n.slice(x, (0, 0, index), (1, 64, 1)) for index in (0, 1))
        energy = n.add(n.mul(real, real), n.mul(imaginary, imaginary))
    y = n.pow(energy, 0.5) if spelling == "root" else n.mul(n.log(n.add(energy, 1e-10)), 0.5)
    samples = floats(32, 1, 64, 2) * np.logspace(0, -2.7, 64, dtype=np.float32)[:, None]
    (expected,) = run(graph := n.build(y), samples)
    (actual,) = quantize(graph, [samples], "int16").run(samples)
    ratios = actual / expected if spelling == "root" else np.exp(actual - expected)
    assert np.median(np.abs(ratios[:, :, -8:] - 1)) < 0.03


@pytest.mark.parametrize("mode", ["auto", "int16", "int8"])
def test_a_score_that_no_sample_makes_fire_still_can(mode):
    n = Network()
    graph = n.build(score=n.sigmoid(n.add(n.reduce_sum(n.input("f32", (4, 8)), 1), -4.0)))
    samples = np.random.default_rng(0).uniform(-1, 1, (32, 4, 8)).astype(np.float32)
    samples -= samples.mean(2, keepdims=True) * 0.7
    with pytest.warns(UserWarning, match="no sample makes a score in 'score' fire") as caught:
        file = translate(graph, quantize=mode, calibration=samples)
    (score,) = Runner(file).run(np.ones((4, 8), np.float32))
    assert ("int8 will keep it there" in str(caught[0].message)) == (mode == "int8")
    assert (score.min() > 0.9) == (mode != "int8")

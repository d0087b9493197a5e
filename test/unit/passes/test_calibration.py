"""Calibration cannot mislead, and a result that is of no use is an error."""

import re

import numpy as np
import pytest
from float_graphs import Network, decibels
from running import floats
from tools import ours

from tosa_translate import TranslationError, load, run, save

SAMPLES = floats(64, 1, 1, 16)


@pytest.fixture(autouse=True)
def in_a_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def network(last=lambda n, y: y):
    n = Network()
    x = n.input("f32", (1, 1, 16), name="x")
    return n.build(last(n, n.linear(x, 12)))


def quantize(graph, samples, *flags, mode="int8"):
    """The exit status, and what it printed."""
    save(graph, "m.tosa")
    np.save("s", samples)
    arguments = "m.tosa", "-o", "q.tosa", "--quantize", mode, "--calibration", "s.npy", *flags
    done = ours(*arguments, check=False)
    return done.returncode, done.stderr.decode()


def printed(text):
    return float(re.search(r"signal-to-noise ratio (-?[\d.]+) dB", text)[1])


def typical(graph, samples):
    return np.median(list(map(decibels, run(graph, samples)[0], run("q.tosa", samples)[0])))


@pytest.mark.parametrize(
    ("samples", "message"),
    [
        (SAMPLES[[0] * 9], "the 9 samples are all the same"),
        (np.zeros((1, 1, 16)), "each sample is one constant"),
        (np.ones((9, 1, 1, 16)) * floats(9, 1, 1, 1), "each sample is one constant"),
    ],
)
def test_constant_samples(samples, message):
    with pytest.raises(TranslationError, match=message):
        load(network(), quantize="int8", calibration=samples)


def test_one_input_that_is_always_zero():
    n = Network()
    graph = n.build(n.add(*(n.input("f32", (1, 1, 16), name=name) for name in ("x", "state"))))
    with pytest.raises(TranslationError, match="the input state is always 0"):
        load(graph, quantize="int8", calibration=[SAMPLES, 0 * SAMPLES])


def test_the_range_is_printed():
    status, text = quantize(network(), SAMPLES)
    assert status == 0 and "warning" not in text
    assert f"input x: from {SAMPLES.min():.4g} to {SAMPLES.max():.4g}" in text


def test_bytes_for_floats_are_remarked_on():
    pixels = np.uint8(SAMPLES.clip(0) * 60)
    assert "gets uint8 values as they are" in quantize(network(), pixels)[1]
    _, text = quantize(network(), pixels, "--mean", "0", "--std", "255")
    assert "uint8" not in text and f"from 0 to {pixels.max() / 255:.4g}" in text


@pytest.mark.parametrize(("value", "status"), [(9999, 1), (-1e20, 1), (40, 0)])
def test_an_outlier_is_named_and_does_not_raise_the_figure(value, status, tmp_path):
    samples = SAMPLES.copy()
    samples[37, 0, 0, 3] = value
    graph = network()
    outcome, text = quantize(graph, samples)
    assert (outcome, (tmp_path / "q.tosa").exists()) == (status, not status)
    assert f"sample 37 (s.npy) has {value:g} in the input x" in text
    _, text = quantize(graph, samples, "--min-snr", "-500")
    assert printed(text) == pytest.approx(typical(graph, SAMPLES), abs=1.5)


def test_loud_samples_do_not_speak_for_the_quiet_ones():
    n = Network()
    graph = n.build(n.negate(n.input("f32", (1, 1, 16), name="x")))
    samples = SAMPLES * np.float32([1, 0.1, 0.1, 0.1] * 16).reshape(-1, 1, 1, 1)
    assert printed(quantize(graph, samples)[1]) == pytest.approx(typical(graph, samples), abs=0.3)


def test_a_detector_that_seldom_fires_is_no_failure():
    n = Network()
    graph = n.build(n.sigmoid(n.sub(n.reduce_sum(n.input("f32", (1, 1, 16)), 2), 7.0)))
    status, text = quantize(graph, SAMPLES * 1.5)
    assert status == 0 and printed(text) > 25 and typical(graph, SAMPLES) < 10


def test_min_snr_is_a_requirement():
    figure = printed(quantize(network(), SAMPLES)[1])
    outcomes = [quantize(network(), SAMPLES, f"--min-snr={figure + step}") for step in (-1, 1)]
    assert [status for status, _ in outcomes] == [0, 1]
    with pytest.raises(TranslationError, match="no use without --quantize"):
        load(network(), min_snr=20)


def test_an_integer_output_that_is_mostly_wrong():
    graph = network(lambda n, y: n.cast(n.mul(y, 1e5), "i32"))
    status, text = quantize(graph, SAMPLES)
    assert status == 1 and re.search(r"error: .* [\d.]+% equal for TosaOutput_0", text)
    assert quantize(graph, SAMPLES, "--min-snr", "0")[0] == 0

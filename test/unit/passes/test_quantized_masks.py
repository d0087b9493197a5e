"""A mask's fill, such as -1e9, must not take the steps that the real values need."""

import numpy as np
import onnx
import pytest
from float_graphs import decibels
from onnx_models import model
from quantizing import quantize
from running import floats

from tosa_translate import run

WEIGHTS = floats(16, 20, seed=9) / 8
FILLS = -1e4, -1e9, -np.inf


@pytest.fixture(autouse=True)
def in_a_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def samples(seed):
    keep = np.random.default_rng(seed).random((64, 4, 20)) < 0.6
    keep[..., 0] = True
    return floats(64, 4, 16, seed=seed), keep


def masked(tail, result, fill, mode):
    """What the command said, and the outputs of the float model and of the quantized one."""
    text = f"(float[4,16] x, bool[4,20] keep) => ({result} y)"
    text += f"{{ a = MatMul(x, w) t = Where(keep, a, fill) {tail} }}"
    onnx.save(model(text, w=WEIGHTS, fill=np.array(fill, np.float32)), "m.onnx")
    done, others = quantize("m.onnx", samples(0), mode), samples(1)
    return done.text, run("m.onnx", *others)[0], done.run(*others)[0]


@pytest.mark.parametrize("mode", ["int8", "auto"])
@pytest.mark.parametrize("fill", FILLS)
@pytest.mark.parametrize("tail", ["y = Sigmoid(t)", "y = Exp(t)", "l = LogSoftmax(t) y = Exp(l)"])
def test_a_function_that_is_flat_at_the_fill(tail, fill, mode):
    _, expected, actual = masked(tail, "float[4,20]", fill, mode)
    assert decibels(expected, actual) > 24
    assert not actual[expected == 0].any()


@pytest.mark.parametrize("mode", ["int8", "int16"])
@pytest.mark.parametrize("fill", FILLS)
def test_argmax_never_takes_what_is_masked(fill, mode):
    _, expected, actual = masked("y = ArgMax <axis = 1, keepdims = 0> (t)", "int64[4]", fill, mode)
    assert np.mean(expected == actual) > 0.95
    assert np.take_along_axis(samples(1)[1], actual[..., None], 2).all()


@pytest.mark.parametrize("tail", ["y = Identity(t)", "y = LogSoftmax(t)"])
def test_fills_in_an_output_saturate_and_it_says_so(tail):
    text, expected, actual = masked(tail, "float[4,20]", -1e9, "int8")
    keep = samples(1)[1]
    assert "without the fills of a mask, which saturate" in text
    assert decibels(expected[keep], actual[keep]) > 25
    assert actual[~keep].max() < expected[keep].min() - 8


@pytest.mark.parametrize(("mode", "least"), [("int8", 0.7), ("int16", 0.93), ("auto", 0.95)])
def test_top_k(mode, least):
    text = """(float[1,16] x) => (float[1,8] values, int64[1,8] indices) <int64[1] k = {8}> {
      a = MatMul(x, w)
      values, indices = TopK(a, k)
    }"""
    onnx.save(model(text, w=floats(16, 300) / 4), "m.onnx")
    others = floats(64, 1, 16, seed=2)
    values, indices = quantize("m.onnx", [floats(64, 1, 16, seed=1)], mode).run(others)
    expected = run("m.onnx", others)
    assert decibels(expected[0], values) > 30
    assert np.mean(expected[1] == indices) > least
    assert (np.diff(values) <= 0).all()
    assert all(len(set(row)) == 8 for row in indices[:, 0])

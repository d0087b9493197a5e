"""What only some models need of the quantizer: Vela must compile it, and to the right numbers."""

import json

import comparing
import needs
import npu
import numpy as np
import pytest
import vela
from float_graphs import COMPOSED, Network, decibels, float_graph, normal_samples
from running import floats
from stateful_models import MODELS, with_a_variable
from tools import run_reference

from tosa_translate import Runner, load, translate

pytestmark = [needs.vela, pytest.mark.parametrize("name", ["ethos-u55", "ethos-u85"])]

SEQUENCE = floats(32, 1, 1, 8)


@needs.arm
@pytest.mark.parametrize(
    ("case", "mode", "min_snr"),
    [
        ("magnitude", "int8", None),
        ("magnitude", "int16", None),
        ("root_mean_square", "int16", None),
        ("log_of_energy", "auto", None),
        ("residual", "auto", 36),  # narrow copies of wide tensors
        ("residual", "auto", 52),  # convolutions in two parts
        ("norm_then_linears", "auto", 38),
        ("filled_attention", "auto", 25),
    ],
)
def test_layers(case, mode, min_snr, name, tmp_path):
    graph, path = float_graph(COMPOSED[case]), tmp_path / "m.tosa"
    options = {"calibration": normal_samples(graph, 32), "min_snr": min_snr, "integer_io": True}
    translate(graph, path, quantize=mode, consumer=name, **options)
    sample = npu.random_inputs(load(path))
    expected = run_reference(path, sample, 1)
    assert comparing.difference(comparing.outputs(path.read_bytes(), sample), expected) is None
    assert npu.fault(path.read_bytes(), name, [sample], [expected]) is None


def loud_channels():
    """Some channels lie far from 0, and the next filters have small weights for them."""
    n, is_loud = Network(), np.arange(32) % 8 == 0
    x = n.linear(n.input("f32", (1, 12, 16)), 32)
    x = n.add(n.mul(x, n.tanh(n.linear(x, 32))), is_loud.reshape(1, 1, 32) * 60.0)
    return n.build(n.matmul(x, n.numbers(1, 32, 64) * np.where(is_loud, 0.01, 1)[:, None]))


@needs.arm
def test_a_narrow_copy_has_a_scale_and_a_shift_for_each_channel(name, tmp_path):
    graph, path, scales = loud_channels(), tmp_path / "m.tosa", tmp_path / "scales.json"
    options = {"calibration": [floats(32, 1, 12, 16)], "integer_io": True, "consumer": name}
    translate(graph, path, scales=scales, quantize="int8", **options)
    kernels = [op for op in load(path).operators if op.kind == "depthwise_conv2d"]
    assert any(op.inputs[2].numpy().any() for op in kernels) == (name == "ethos-u55")
    others = floats(8, 1, 12, 16, seed=1)
    assert decibels(Runner(graph).run(others)[0], Runner(path, scales=scales).run(others)[0]) > 30
    sample = npu.random_inputs(load(path))
    assert npu.fault(path.read_bytes(), name, [sample], [run_reference(path, sample, 1)]) is None


@pytest.mark.parametrize("mode", ["int8", "int16"])
@pytest.mark.parametrize("case", [*MODELS, "variable"])
def test_state_over_a_sequence(case, mode, name, tmp_path):
    graph, pairs = MODELS[case]() if case in MODELS else (with_a_variable(), None)
    path, scales = tmp_path / "m.tosa", tmp_path / "scales.json"
    options = {"calibration": [SEQUENCE], "state": pairs, "integer_io": True}
    translate(graph, path, scales=scales, quantize=mode, consumer=name, **options)
    assert json.loads(scales.read_text())["state"]
    compiled = vela.compile(path, name)
    assert compiled.wholly_on_npu
    expected, actual = (Runner(f, scales=scales).run(SEQUENCE) for f in (path, compiled.file))
    np.testing.assert_array_equal(actual[0], expected[0])

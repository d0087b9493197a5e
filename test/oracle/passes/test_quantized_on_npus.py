"""What only some models need of the quantizer: Vela must compile it, and to the right numbers."""

import json

import comparing
import needs
import npu
import numpy as np
import pytest
import vela
from float_graphs import COMPOSED, float_graph, normal_samples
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

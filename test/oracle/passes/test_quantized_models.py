"""Trained models, against what ExecuTorch makes of them. bench/quantize.py gives the full table."""

import comparing
import needs
import npu
import numpy as np
import pytest
from quantized_models import cycles, quantize, reference_snr
from tools import SHARED
from vela import ACCELERATORS

from tosa_translate import load

FOLDER = SHARED / "quantize"
SAMPLES = 12
NPUS = "ethos-u55", "ethos-u85"

pytestmark = [
    needs.shared,
    pytest.mark.parametrize("case", needs.shared_cases("quantize"), ids=lambda case: case["name"]),
]


@needs.arm
def test_accuracy(case, tmp_path):
    peer = case["peer"]
    # A dozen samples are within about 1.5 dB of the hundred.
    least = peer["pt2e_sqnr_db"] - 3 if case["calibration"] else 42
    test = dict(np.load(FOLDER / case["test"]))
    assert reference_snr(*quantize(FOLDER, case, tmp_path), test, SAMPLES) > least


@needs.vela
@pytest.mark.parametrize("name", NPUS)
def test_cycles(case, name, tmp_path):
    ours, theirs = cycles(FOLDER, case, tmp_path, name), case["peer"]["vela"][ACCELERATORS[name]]
    assert ours
    assert not theirs or ours <= 1.1 * theirs


@needs.arm
@needs.vela
@pytest.mark.parametrize("mode", ["int8", "int16", "auto"])
def test_what_vela_makes_of_it_computes_the_same(case, mode, tmp_path):
    mode = mode if case["calibration"] else "int8"
    goal = {"min_snr": 44} if mode == "auto" else {}  # so that it mixes the types
    plain = quantize(FOLDER, case, tmp_path, mode, **goal)[0].read_bytes()
    samples = [npu.random_inputs(load(plain))]
    expected = [comparing.outputs(plain, samples[0])]
    assert [npu.outcome(plain, name, samples, expected) for name in NPUS] == [npu.RIGHT] * 2

"""Trained models, against what ExecuTorch makes of them. bench/quantize.py gives the full table."""

import needs
import numpy as np
import pytest
from quantized_models import cycles, quantize, reference_snr
from tools import SHARED
from vela import ACCELERATORS

FOLDER = SHARED / "quantize"
SAMPLES = 12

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
@pytest.mark.parametrize("npu", ["ethos-u55", "ethos-u85"])
def test_cycles(case, npu, tmp_path):
    ours, theirs = cycles(FOLDER, case, tmp_path, npu), case["peer"]["vela"][ACCELERATORS[npu]]
    assert ours
    assert not theirs or ours <= 1.1 * theirs

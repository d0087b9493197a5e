"""Softmax, norms and masked attention, as torch-mlir, TensorFlow and Arm's converter spell them."""

import needs
import numpy as np
import pytest
from export_composites import SHAPE
from float_graphs import decibels
from tools import ORACLES, ROOT, TORCH_PYTHON, reference_outputs, run

from tosa_translate import translate

pytestmark = [needs.arm, needs.torch, needs.tensorflow, needs.tflite]

COMPUTATIONS = {"softmax", "log_softmax", "layer_norm", "rms_norm", "unit_length", "attention"}
NARROW = {"narrow_f64": True, "narrow_i64": True}


def export(folder):
    script = ROOT / "test/support/export_composites.py"
    run(TORCH_PYTHON, script, "torch", folder)
    run(ORACLES["tensorflow"] / "bin/python", script, "tensorflow", folder)
    converter = ORACLES["tflite"] / "bin/tosa-converter-for-tflite"
    for path in folder.glob("*.tflite"):
        run(converter, path, "--text", "-o", path.with_suffix(".mlir"))
    return sorted(folder.glob("*.mlir"))


@pytest.mark.filterwarnings("ignore")
def test_equal_computations_quantize_equally(tmp_path):
    x, *samples = np.random.default_rng(0).normal(0.5, 1, (33, *SHAPE)).astype(np.float32)
    first = {}
    for path in export(tmp_path):
        (expected,) = reference_outputs(translate(path, **NARROW), [x])
        for mode, least in ("int8", 35), ("int16", 70):
            model = translate(path, quantize=mode, calibration=samples, **NARROW)
            (actual,) = reference_outputs(model, [x])
            assert decibels(expected, actual) > least, (path.name, mode)
            known = first.setdefault((path.name.partition(".")[0], mode), actual)
            assert np.array_equal(actual, known), (path.name, mode)
    assert {computation for computation, _ in first} == COMPUTATIONS

"""Quantizes the trained models of a cases.json, and judges them by the reference model and Vela."""

import json

import numpy as np
import vela
from tools import run_reference

from tosa_translate import load, translate


def quantize(folder, case, scratch, mode="int8", **options):
    """The file, with integer ends, and their scales."""
    options |= {flag[2:].replace("-", "_"): True for flag in case["flags"]}
    options["calibration"] = case["calibration"] and folder / case["calibration"]
    model, scales = scratch / "model.tosa", scratch / "scales.json"
    translate(
        folder / case["file"], model, scales=scales, quantize=mode, integer_io=True, **options
    )
    return model, json.loads(scales.read_text())


def reference_snr(model, scales, test, samples=None):
    """In dB, over all outputs and the first `samples` of the arrays in `test`, or all."""
    dtypes = [np.dtype(tensor.dtype.numpy) for tensor in load(model).inputs]
    signal = noise = 0.0
    for sample in range(samples or len(test["in0"])):
        inputs = []
        for index, (port, dtype) in enumerate(zip(scales["inputs"], dtypes, strict=True)):
            steps = np.rint(test[f"in{index}"][sample] * np.float32(1 / port["scale"]))
            limits = np.iinfo(dtype)
            inputs.append((steps + port["zero_point"]).clip(limits.min, limits.max).astype(dtype))
        outputs = run_reference(model, inputs, len(scales["outputs"]))
        for index, (port, integers) in enumerate(zip(scales["outputs"], outputs, strict=True)):
            expected = test[f"out{index}"][sample].astype(np.float64)
            actual = (integers.astype(np.float64) - port["zero_point"]) * port["scale"]
            signal += np.square(expected).sum()
            noise += np.square(actual - expected).sum()
    return 10 * np.log10(signal / max(noise, 1e-30))


def cycles(folder, case, scratch, npu):
    """Vela's estimate; None unless the whole model runs on the NPU."""
    result = vela.compile(quantize(folder, case, scratch, consumer=npu)[0], npu)
    return result.cycles if result.wholly_on_npu else None

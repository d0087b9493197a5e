"""Sends a .tflite file through Vela and the simulator, and judges it by TFLite's own kernels."""

import tempfile
from pathlib import Path

import npu
import tflite_kernels
import vela

ON_CPU = "not wholly on the NPU"


def outcomes(path, configurations, count=2):
    """The runtime that judged, and for each configuration `npu.RIGHT`, `ON_CPU` or a fault."""
    with tempfile.TemporaryDirectory() as folder:
        model = Path(folder, "model.tflite")
        model.write_bytes(content := tflite_kernels.without_float_ends(path.read_bytes()))
        compiled = [vela.compile(model, *configuration.split()) for configuration in configurations]
        if not any(each.wholly_on_npu for each in compiled):
            return None, [ON_CPU] * len(compiled)
    samples = tflite_kernels.random_samples(content, count)
    runtime, expected = tflite_kernels.judged(content, samples)
    return runtime, [_outcome(each, samples, expected) for each in compiled]


def _outcome(compiled, samples, expected):
    if not compiled.wholly_on_npu:
        return ON_CPU
    is_raw = compiled.file.startswith(b"PK")  # it has no ranks and no signs

    def comparable(outputs, wanted):
        pairs = zip(outputs, wanted, strict=True)
        return [got.view(w.dtype).reshape(w.shape) if is_raw else got for got, w in pairs], wanted

    return npu.difference(compiled.file, samples, expected, comparable) or npu.RIGHT

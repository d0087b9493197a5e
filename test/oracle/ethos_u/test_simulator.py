"""On what Vela makes of a .tflite file, the simulator equals TFLite's kernels bit for bit."""

import needs
import npu
import numpy as np
import pytest
import vela
from running import tosa_run
from tflite_files import Subgraph, Tensor, model
from tflite_models import ON_CPU, outcomes
from tools import SHARED

pytestmark = [needs.vela, needs.tflite_micro]

EACH_NPU = list(vela.ACCELERATORS)
PUBLISHED = [
    *("coral_mobilenet_v1_uint8", "emza_yolo_fastest", "mlperf_ic_int8", "mlperf_kws_int8"),
    *("mlperf_vww_int8", "tflm_dtln_int8", "tflm_hello_int8", "tflm_mnist_lstm_int8"),
]


def chain(operators, dtype, path):
    """Writes a model of these builtin operators, each on the result of the one before.

    Vela divides a MUL's scales in f32, and the kernels in f64. With these, no result shows that.
    """
    half, is_narrow = -np.iinfo(dtype).min, dtype == "int8"
    unit = (2**-8, -128) if is_narrow else (2**-15, 0)
    fixed = {"TANH": (1 / half, 0), "LOGISTIC": unit, "SOFTMAX": unit}
    window = {"stride_w": 1, "stride_h": 1, "filter_width": 3, "filter_height": 3}
    options = {
        "ADD": ("Add", {}),
        "MUL": ("Mul", {}),
        "SOFTMAX": ("Softmax", {"beta": 1.0}),
        "LEAKY_RELU": ("LeakyRelu", {"alpha": 0.2}),
        "AVERAGE_POOL_2D": ("Pool2D", window),
    }
    graph = Subgraph([x := Tensor(dtype, (1, 6, 5, 20), 8 / half, 3 * is_narrow, "x")])
    for name in operators:
        encoding = fixed.get(name, (11 / half, -5 * is_narrow))
        encoding = (x.scale, x.zero_point) if name == "AVERAGE_POOL_2D" else encoding
        inputs = [x, *graph.inputs] if name in ("ADD", "MUL") else [x]
        table, fields = options.get(name, (None, {}))
        x = graph.add(
            name, inputs, Tensor(dtype, x.shape, *encoding, name.lower()), table, **fields
        )
    graph.outputs = [x]
    path.write_bytes(model(graph))
    return path


@pytest.mark.parametrize("dtype", ["int8", "int16"])
@pytest.mark.parametrize(
    "operators",
    ["TANH", "LOGISTIC", "SOFTMAX", "LEAKY_RELU", "TANH ADD", "TANH MUL", "AVERAGE_POOL_2D"],
)
def test_operators(operators, dtype, tmp_path):
    file = chain(operators.split(), dtype, tmp_path / "m.tflite")
    assert outcomes(file, EACH_NPU) == ("TFLite Micro", [npu.RIGHT] * 3)


@needs.shared
@pytest.mark.parametrize(
    "path",
    [
        *(SHARED / "published" / f"{name}.tflite" for name in PUBLISHED),
        *sorted(SHARED.glob("consumers/models/*.tflite")),
    ],
    ids=lambda path: path.stem,
)
def test_models(path):
    lacks_kernels = path.stem in ("coral_mobilenet_v1_uint8", "autoencoder")
    runtime = "LiteRT" if lacks_kernels else "TFLite Micro"
    assert outcomes(path, EACH_NPU) == (runtime, [npu.RIGHT] * 3)


@needs.shared
def test_variables_and_an_unused_input_in_each_layout():
    layouts = [f"ethos-u85 {flags}" for flags in ("", vela.RAW, vela.SEPARATE_IO)]
    for name, reason in ("mnist_lstm_int8", "variables"), ("seanet_tconv_16x8", "inputs' memory"):
        *usual, separate = outcomes(SHARED / "published" / f"tflm_{name}.tflite", layouts)[1]
        assert usual == [npu.RIGHT] * 2
        assert separate.startswith(npu.STOPS)
        assert reason in separate


def test_an_operator_on_the_cpu_is_named(tmp_path):
    file = chain(["TANH", "L2_NORMALIZATION"], "int8", tmp_path / "m.tflite")
    assert outcomes(file, EACH_NPU[:1])[1] == [ON_CPU]
    (tmp_path / "m_vela.tflite").write_bytes(vela.compile(file).file)
    status, _, errors = tosa_run(tmp_path / "m_vela.tflite", "--random")
    assert status == 2
    assert "left to the CPU: operator 1 (L2_NORMALIZATION, for 'l2_normalization')" in errors

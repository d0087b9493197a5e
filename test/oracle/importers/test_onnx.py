"""ONNX input, judged by ONNX Runtime."""

import sys
from pathlib import Path

import needs
import numpy as np
import onnx
import pytest
from running import floats, tosa_run
from tools import ONNXRUNTIME_PYTHON, SHARED, ours, reference_outputs
from tools import run as run_process

from tosa_translate import TranslationError, load, run, translate
from tosa_translate.importers.onnx.messages import Request
from tosa_translate.importers.onnx.model import load as load_onnx
from tosa_translate.support.diagnostics import Refusal

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")

RECORD = """
import numpy as np, onnxruntime as ort
options = ort.SessionOptions()
options.graph_optimization_level = ort.GraphOptimizationLevel.ORT_DISABLE_ALL
inputs = dict(np.load("io.npz"))
outputs = ort.InferenceSession("m.onnx", options).run(None, inputs)
np.savez("io.npz", **inputs, **{f"out{i}": array for i, array in enumerate(outputs)})
"""


@pytest.fixture(autouse=True)
def in_a_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def model(text, opset=19, **weights):
    parsed = onnx.parser.parse_model(f'<ir_version: 9, opset_import: ["": {opset}]> g {text}')
    parsed.graph.initializer.extend(map(onnx.numpy_helper.from_array, weights.values(), weights))
    return parsed


def assert_like_onnxruntime(inputs, *flags):
    np.savez("io.npz", **inputs)
    run_process(ONNXRUNTIME_PYTHON, "-c", RECORD)
    status, out, err = tosa_run("m.onnx", "io.npz", *flags)
    assert status == 0 and "matches" in out, out + err


CLASSIFIER = """
(float[batch,3,6,6] image, float[batch,1] offset) => (float[batch,5] scores)
<int64[1] zero = {0}, int64[1] one = {1}, int64[1] rest = {-1}> {
  [features] c = Conv <pads = [1, 1, 1, 1]> (image, filters)
  r = Relu(c)
  sizes = Shape(r)
  count = Slice(sizes, zero, one)
  flat_sizes = Concat <axis = 0> (count, rest)
  flat = Reshape(r, flat_sizes)
  [head] product = MatMul(flat, matrix)
  scores = Add(product, offset)
}"""


def classifier():
    return model(CLASSIFIER, filters=floats(4, 3, 3, 3) / 4, matrix=floats(144, 5) / 8)


@needs.onnxruntime
def test_named_sizes_and_external_weights():
    onnx.save(classifier(), "m.onnx", save_as_external_data=True, location="w", size_threshold=99)
    inputs = {"image": floats(2, 3, 6, 6), "offset": floats(2, 1)}
    assert_like_onnxruntime(inputs, "--input-shape", "image=2x3x6x6")
    Path("w").unlink()
    with pytest.raises(TranslationError, match="cannot read its external weights"):
        translate("m.onnx")


def test_names_are_kept():
    graph = load(classifier().SerializeToString(), input_shapes={"batch": [3]})
    ports = [(tensor.name, tensor.shape) for tensor in graph.inputs + graph.outputs]
    assert ports == [("image", (3, 3, 6, 6)), ("offset", (3, 1)), ("scores", (3, 5))]
    assert [op.location for op in graph.operators if op.kind == "conv2d"] == ['loc("features")']


@needs.onnxruntime
def test_an_old_opset_keeps_its_meaning():
    text = "(float[2,3,4] x) => (float[2,3,4] y) { y = Softmax <axis = 1> (x) }"
    onnx.save(model(text, opset=11), "m.onnx")
    assert_like_onnxruntime({"x": floats(2, 3, 4)})


UNSIGNED = """
(uint8[16] pixels, float[16] x) => (float[16] a, float[16] b, uint8[16] q, float[16] c, uint8[16] d)
<float scale = {0.125}, uint8 zero = {130}> {
  a = Cast <to = 1> (pixels)
  b = DequantizeLinear(pixels, scale, zero)
  q = QuantizeLinear(x, scale, zero)
  real = DequantizeLinear(q, scale, zero)
  real_weights = DequantizeLinear(weights, scale)
  c = Add(real, real_weights)
  d = Cast <to = 2> (a)
}"""


@needs.onnxruntime
def test_unsigned_integers_keep_their_values():
    pixels = np.arange(0, 256, 17, dtype=np.uint8)
    onnx.save(model(UNSIGNED, weights=pixels[::-1]), "m.onnx")
    assert_like_onnxruntime({"pixels": pixels, "x": 12 * floats(16)})


CORRECTED = """
(float[2,12,4,6] x) => (float[2,3,8,12] a, float[2,12,12,12] b, float[2,12,2,9] c)
<float[4] whole = {1, 1, 3, 2}, float[4] halves = {1, 1, 0.5, 1.5}> {
  a = DepthToSpace <blocksize = 2, mode = "CRD"> (x)
  b = Resize <coordinate_transformation_mode = "asymmetric", nearest_mode = "floor"> (x, , whole)
  c = Resize <coordinate_transformation_mode = "asymmetric", nearest_mode = "floor"> (x, , halves)
}"""


@needs.onnxruntime
@needs.arm
def test_pixel_shuffle_and_nearest_resize():
    onnx.save(model(CORRECTED), "m.onnx")
    np.savez("io.npz", x=(x := floats(2, 12, 4, 6)))
    run_process(ONNXRUNTIME_PYTHON, "-c", RECORD)
    for index, array in enumerate(reference_outputs(translate("m.onnx"), [x])):
        assert np.array_equal(array, np.load("io.npz")[f"out{index}"])


QUANTIZE = """
import numpy as np
from onnxruntime.quantization import CalibrationDataReader, QuantType, quantize_static
class Samples(CalibrationDataReader):
    left = iter([dict(np.load("io.npz"))])
    def get_next(self):
        return next(self.left, None)
quantize_static("float.onnx", "m.onnx", Samples(), per_channel=True,
                activation_type=QuantType.QUInt8)
"""


@needs.onnxruntime
def test_a_model_that_onnxruntime_quantized():
    text = "(float[1,3,6,6] x) => (float[1,4,4,4] y) { c = Conv(x, w, b) y = Relu(c) }"
    onnx.save(model(text, w=floats(4, 3, 3, 3), b=floats(4)), "float.onnx")
    np.savez("io.npz", **(inputs := {"x": floats(1, 3, 6, 6)}))
    run_process(ONNXRUNTIME_PYTHON, "-c", QUANTIZE)
    assert_like_onnxruntime(inputs, "--quantize=int8", "--atol=0.1", "--dump=all.npz")
    assert any(array.dtype == np.int32 and array.ndim == 4 for array in np.load("all.npz").values())


UNLOWERED = """
(float[1,1,2,2] x) => (float[1,1] y) <int64[4] sizes = {1, 1, 4, 4}> {
  positive = Relu(x)
  [up] large = Resize <mode = "nearest"> (positive, , , sizes)
  ["the determinant"] y = Det(large)
}"""


def test_each_node_that_does_not_lower_is_named():
    with pytest.raises(TranslationError) as caught:
        translate(content := model(UNLOWERED).SerializeToString())
    helps = {
        d.message.removesuffix(" does not lower to TOSA"): d.help for d in caught.value.diagnostics
    }
    assert helps.keys() == {"Resize node 'up'", "Det node 'the determinant'"}
    assert helps["Resize node 'up'"].endswith("--outputs positive")
    x = floats(1, 1, 2, 2)
    assert np.array_equal(run(content, x, outputs=["positive"])[0], np.maximum(x, 0))


def test_a_crash_of_the_lowering_is_a_message():
    text = '(float x) => (float z) { [bad] y = Einsum <equation = "->"> (x) z = Neg(y) }'
    with pytest.raises(TranslationError, match=r"(?s)Einsum node 'bad' does not lower.*crashes"):
        translate(model(text).SerializeToString())


@pytest.mark.parametrize(
    ("content", "shapes", "message"),
    [
        (classifier().SerializeToString()[:200], None, "damaged or cut short"),
        (
            classifier().SerializeToString(),
            None,
            r"image \[batch, 3, 6, 6\].* --input-shape image=1x3x6x6",
        ),
        (classifier().SerializeToString(), {"picture": [1]}, "no input is called 'picture'"),
        (classifier().SerializeToString(), {0: [1, 4, 6, 6]}, "does not fit input image"),
    ],
    ids=range(4),
)
def test_errors(content, shapes, message):
    with pytest.raises(TranslationError, match=message):
        translate(content, input_shapes=shapes)


@pytest.mark.parametrize(
    ("type", "node", "constant", "message"),
    [
        ("uint8", "Max(x, x)", [0], "unsigned"),
        ("float", 'Pad <mode = "wrap"> (x, c)', [1] * 8, "never ends"),
        ("float", "IsInf <detect_negative = 0> (x)", [0], "both signs"),
        ("float", "Resize(x, , c)", np.float32([1, 1, 1.5, 2]), "other pixels"),
        ("float", 'Resize <mode = "linear"> (x, , c)', np.float32([1, 1, 0.6, 1]), "other points"),
    ],
)
def test_what_would_lower_wrongly_is_refused(type, node, constant, message):
    parsed = model(f"({type}[1,1,4,4] x) => ({type}[] y) {{ y = {node} }}", c=np.array(constant))
    with pytest.raises(Refusal, match=f"node 'y' does not lower .*{message}"):
        load_onnx(parsed.SerializeToString(), Request(None, {}, []))


def test_without_the_extra(monkeypatch):
    content = classifier().SerializeToString()
    monkeypatch.setitem(sys.modules, "onnx", None)
    with pytest.raises(TranslationError, match=r"pip install 'tosa-translate\[onnx\]'"):
        translate(content)


@needs.shared
@needs.arm
@pytest.mark.parametrize("case", needs.shared_cases("onnx"), ids=lambda case: case["file"])
def test_shared_models(case, tmp_path):
    folder = SHARED / "onnx"
    done = ours(folder / case["file"], "-o", "-", *case["flags"], check=case["expect"] == "ok")
    assert all(word in done.stderr.decode() for word in case["error_mentions"])
    if case["io"]:
        needs.assert_recorded_outputs(done.stdout, folder / case["io"], tmp_path, 1e-4, 1e-5)
    else:
        assert done.returncode == 1

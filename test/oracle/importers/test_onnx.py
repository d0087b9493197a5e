"""ONNX input, judged by ONNX Runtime."""

from pathlib import Path

import needs
import numpy as np
import onnx
import onnx_operator_tests
import pytest
from onnx_models import BRANCH, LOOP, classifier, model
from onnx_runtime import as_in_file, difference, outputs_of
from running import floats, tosa_run
from tools import ONNXRUNTIME_PYTHON, SHARED, ours, reference_outputs
from tools import run as run_process

from tosa_translate import TranslationError, load, run, translate

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")


@pytest.fixture(autouse=True)
def in_a_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def assert_like_onnxruntime(inputs, *flags):
    """Of m.onnx, by tosa-run."""
    outputs = {f"out{index}": array for index, array in enumerate(outputs_of("m.onnx", inputs))}
    np.savez("io.npz", **inputs, **outputs)
    status, out, err = tosa_run("m.onnx", "io.npz", *flags)
    assert status == 0 and "matches" in out, out + err


def checked(parsed, inputs, tolerance=1e-5, **options):
    """Its graph, once the interpreter and the reference model have agreed with ONNX Runtime."""
    graph = load(content := translate(parsed.SerializeToString(), **options))
    arrays, expected = (
        as_in_file(graph, inputs.values()),
        outputs_of(parsed.SerializeToString(), inputs),
    )
    for outputs in run(content, *arrays), reference_outputs(content, arrays):
        for got, wanted in zip(outputs, expected, strict=True):
            assert difference(got, wanted, rtol=tolerance, atol=tolerance) is None
    return graph


def kinds(graph):
    return [op.kind for op in graph.walk()]


@needs.onnxruntime
def test_named_sizes_and_external_weights():
    onnx.save(classifier(), "m.onnx", save_as_external_data=True, location="w", size_threshold=99)
    inputs = {"image": floats(2, 3, 6, 6), "offset": floats(2, 1)}
    assert_like_onnxruntime(inputs, "--input-shape", "image=2x3x6x6")
    Path("w").unlink()
    with pytest.raises(TranslationError, match="cannot read its external weights"):
        translate("m.onnx")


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


RESIZED = """
(float[2,12,4,6] x) => (float[2,3,8,12] a, float[2,12,12,12] b, float[2,12,2,9] c)
<float[4] whole = {1, 1, 3, 2}, float[4] halves = {1, 1, 0.5, 1.5}> {
  a = DepthToSpace <blocksize = 2, mode = "CRD"> (x)
  b = Resize <coordinate_transformation_mode = "asymmetric", nearest_mode = "floor"> (x, , whole)
  c = Resize <coordinate_transformation_mode = "asymmetric", nearest_mode = "floor"> (x, , halves)
}"""


@needs.onnxruntime
@needs.arm
def test_pixel_shuffle_and_nearest_resize():
    graph = checked(model(RESIZED), {"x": floats(2, 12, 4, 6)}, tolerance=0)
    assert kinds(graph).count("resize") == 2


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


QOPERATORS = """
import numpy as np
from onnxruntime.quantization import *
class Samples(CalibrationDataReader):
    left = iter([dict(np.load("io.npz"))])
    def get_next(self):
        return next(self.left, None)
quantize_static("float.onnx", "m.onnx", Samples(), QuantFormat.QOperator, per_channel=True,
                activation_type=QuantType.QUInt8, reduce_range=True)
"""

RESIDUAL = """
(float[1,3,6,6] x) => (float[1,3,1,1] y) {
  c = Conv <pads = [1, 1, 1, 1]> (x, w, b)
  s = Add(c, x)
  p = MaxPool <kernel_shape = [2, 2]> (s)
  y = GlobalAveragePool(p)
}"""


@needs.onnxruntime
def test_qoperators_keep_their_scales_on_an_npu():
    onnx.save(model(RESIDUAL, w=floats(3, 3, 3, 3) / 5, b=floats(3)), "float.onnx")
    np.savez("io.npz", **(inputs := {"x": floats(1, 3, 6, 6)}))
    run_process(ONNXRUNTIME_PYTHON, "-c", QOPERATORS)
    assert_like_onnxruntime(inputs, "--quantize=int8", "--atol=0.02")
    graph = load("m.onnx", quantize="int8", integer_io=True, consumer="ethos-u55")
    weights = {tensor.name: tensor for tensor in onnx.load("m.onnx").graph.initializer}
    scale = onnx.numpy_helper.to_array(weights["x_scale"])
    assert graph.quantization[graph.inputs[0]].scale == pytest.approx(scale)


@needs.onnxruntime
@needs.arm
class TestControlFlow:
    @pytest.mark.parametrize("rate", [16000, 8000])
    def test_a_branch_on_an_input(self, rate):
        assert "cond_if" in kinds(checked(model(BRANCH), {"x": floats(4), "rate": np.array(rate)}))

    @pytest.mark.parametrize(("count", "loops"), [(1, 0), (5, 0), (1500, 1)])
    def test_a_counted_loop_is_unrolled_unless_it_is_long(self, count, loops):
        graph = checked(model(LOOP % count), {"x": floats(3)}, tolerance=1e-4)
        assert kinds(graph).count("while_loop") == loops

    @pytest.mark.parametrize("start", [0.1, 3.0, 500.0])
    def test_a_loop_that_ends_by_its_data(self, start):
        text = """
        (float x) => (float y) <float most = {100}, int64 trips = {7}> {
          first = Less(x, most)
          y = Loop(trips, first, x) <body = trip (int64 i, bool go, float a) => (bool on, float b) {
            b = Add(a, a)
            on = Less(b, most)
          }>
        }"""
        assert checked(model(text), {"x": np.array(start, np.float32)}).version == "1.0"

    def test_a_loop_that_fills_a_sequence(self):
        text = """
        (float[3,2] x) => (float[3,2] y) <int64 count = {3}, bool always = {1}> {
          none = SequenceEmpty()
          parts = SplitToSequence <keepdims = 0> (x)
          all = Loop(count, always, none) <
            body = trip (int64 i, bool go, seq(float[2]) a) => (bool on, seq(float[2]) b) {
              on = Identity(go)
              part = SequenceAt(parts, i)
              grown = Exp(part)
              b = SequenceInsert(a, grown)
          }>
          y = ConcatFromSequence <axis = 0, new_axis = 1> (all)
        }"""
        checked(model(text), {"x": floats(3, 2)})

    @pytest.mark.parametrize("steps", [4, 1100])
    def test_scan_along_other_axes_and_backwards(self, steps):
        text = f"""
        (float[2] start, float[2,{steps}] x) => (float[2] total, float[2,{steps}] y) {{
          total, y = Scan(start, x) <num_scan_inputs = 1, scan_input_axes = [1],
            scan_input_directions = [1], scan_output_axes = [-1], scan_output_directions = [1],
            body = step (float[2] a, float[2] item) => (float[2] b, float[2] row) {{
              b = Max(a, item)
              row = Sub(b, item)
          }}>
        }}"""
        checked(model(text), {"start": floats(2), "x": floats(2, steps)})

    def test_a_long_recurrence_is_a_loop(self):
        text = """
        (float[1200,2,3] x, int32[2] lengths) => (float[1200,2,2,4] y, float[2,2,4] last) {
          y, last = GRU <hidden_size = 4, direction = "bidirectional"> (x, w, r, , lengths)
        }"""
        parsed = model(text, w=floats(2, 12, 3), r=floats(2, 12, 4) / 4)
        graph = checked(parsed, {"x": floats(1200, 2, 3), "lengths": np.int32([1200, 700])}, 1e-4)
        assert kinds(graph).count("while_loop") == 2

    def test_the_model_s_own_functions(self):
        text = """
        (float[4] x) => (float[4] y) { y = local.Leak <slope = 0.25> (x) }
        <domain: "local", opset_import: ["": 19]>
        Leak <slope> (a) => (b) { b = LeakyRelu <alpha: float = @slope> (a) }"""
        checked(model(text), {"x": floats(4)})


EMBEDDING = """
(int64[1,5] ids, int64[1,5] mask) => (float[1,5,8] y, int64[1,5] best)
<int64 one = {1}, int64[1] last = {-1}> {
  counts = CumSum(mask, one)
  positions = Mul(counts, mask)
  words = Gather(table, ids)
  places = Gather(table, positions)
  sum = Add(words, places)
  hidden = Sub(one, mask)
  column = Unsqueeze(hidden, last)
  penalty = Cast <to = 1> (column)
  y = Sub(sum, penalty)
  best = ArgMax <axis = 2, keepdims = 0> (y)
}"""


@needs.onnxruntime
@needs.arm
class TestNumbers:
    def test_indices_and_masks_are_i32(self):
        inputs = {"ids": np.int64([[3, -1, 0, 7, 7]]), "mask": np.int64([[1, 1, 1, 0, 0]])}
        graph = checked(model(EMBEDDING, table=floats(20, 8)), inputs)
        assert graph.version == "1.0"
        assert [t.dtype for t in graph.inputs + graph.outputs] == ["i32", "i32", "f32", "i32"]

    def test_a_hash_of_indices_keeps_all_64_bits(self):
        text = """
        (int64[3] ids) => (float[3,8] a, float[3,8] b)
        <int64 prime = {1000000007}, int64 rows = {20}> {
          a = Gather(table, ids)
          mixed = Mul(ids, prime)
          bucket = Mod(mixed, rows)
          b = Gather(table, bucket)
        }"""
        checked(model(text, table=floats(20, 8)), {"ids": np.int64([5, 19, 11])})

    def test_i64_data_stays_i64(self):
        text = """
        (int64[2] now, int64[2] then) => (float[2] y, int64[2] z) {
          z = Sub(now, then)
          y = Cast <to = 1> (now)
        }"""
        inputs = {"now": np.int64([1700000000123, -(2**40)]), "then": np.int64([1000, 1])}
        assert checked(model(text), inputs).inputs[0].dtype == "i64"
        with pytest.raises(TranslationError, match="--narrow-i64"):
            translate(model(text).SerializeToString(), tosa_version="1.0")
        small = {"now": np.int64([77, -5]), "then": np.int64([1000, 1])}
        assert checked(model(text), small, narrow_i64=True).version == "1.0"

    @pytest.mark.parametrize("step", ["Floor(q)", "Ceil(q)", "Cast <to = 6> (q)", "Equal(q, n)"])
    def test_a_whole_quotient_is_whole(self, step):
        kind = {"Cast": "int32", "Equa": "bool"}.get(step[:4], "float")
        text = f"""
        (float[2000] x, float[2000] d, float[2000] n) => ({kind}[2000] y) {{
          r = Div(x, d)
          square = Mul(n, n)
          root = Sqrt(square)
          q = Min(r, root)
          y = {step}
        }}"""
        n, d = np.random.default_rng(0).integers(1, 4000, (2, 2000)).astype(np.float32)
        checked(model(text), {"x": n * d, "d": d, "n": n}, tolerance=0)

    def test_sums_of_f16_do_not_overflow(self):
        text = "(float16[1,1,128,128] x) => (float16[1,1,1,1] y) { y = GlobalAveragePool(x) }"
        checked(model(text), {"x": np.full((1, 1, 128, 128), 100, np.float16)})

    @pytest.mark.parametrize("type", ["int4", "uint4"])
    def test_four_bits(self, type):
        text = f"""
        (float[2,6] x) => (float[2,6] y)
        <{type}[2] zero = {{19}}, float[2] scale = {{0.25, 0.5}}> {{
          q = QuantizeLinear <axis = 0> (x, scale, zero)
          y = DequantizeLinear <axis = 0> (q, scale, zero)
        }}"""
        checked(model(text, opset=21), {"x": 3 * floats(2, 6)}, tolerance=0)

    def test_a_large_mask_is_computed_and_not_stored(self):
        text = """
        (float[700,700] x) => (float[700,700] y) <int64[2] sizes = {700, 700}> {
          ones = ConstantOfShape <value = float[1] {1}> (sizes)
          mask = Trilu(ones)
          y = Mul(x, mask)
        }"""
        checked(model(text), {"x": floats(700, 700)}, tolerance=0)
        assert len(translate(model(text).SerializeToString())) < 20_000


@needs.onnxruntime
def test_where_we_differ_from_onnx_s_own_test_so_does_onnx_runtime():
    (case,) = (
        each for each in onnx_operator_tests.cases() if each.name == onnx_operator_tests.DISPUTED
    )
    content, (x,) = onnx_operator_tests.as_exported(case)
    (expected,) = outputs_of(content, {"x": x})
    assert difference(run(content, x)[0], expected) is None


def public_cases(folder, suffix=".onnx"):
    cases = [case for case in needs.shared_cases(folder) if case["file"].endswith(suffix)]
    return pytest.mark.parametrize("case", cases, ids=lambda case: case["file"])


@needs.shared
@needs.arm
@needs.onnxruntime
@public_cases("published")
def test_published_models(case):
    """On noise, which is far from what they were trained on. So only large errors count."""
    path, rng, inputs = SHARED / "published" / case["file"], np.random.default_rng(0), {}
    for port in case["inputs"]:
        inputs[port["name"]] = np.asarray(
            rng.uniform(port["low"], port["high"], port["shape"]), port["dtype"]
        )
    expected = outputs_of(str(path), inputs)
    shapes = {name: array.shape for name, array in inputs.items() if case["dynamic"]}
    values = {name: inputs.pop(name) for name in list(inputs) if inputs[name].dtype == np.int64}
    content = translate(path, input_shapes=shapes, input_values=values)
    assert load(content).version == "1.0"
    for got, wanted in zip(reference_outputs(content, inputs.values()), expected, strict=True):
        step = 1 / 256 if case["scheme"] == "quantized" else 1e-4 * abs(wanted).max()
        assert difference(got, wanted, rtol=1e-3, atol=max(step, 1e-6)) is None


@needs.shared
@needs.arm
@public_cases("reports-0.2")
def test_reported_models(case, tmp_path):
    folder = SHARED / "reports-0.2"
    done = ours(folder / case["file"], "-o", "-", *case["flags"], check=case["expect"] == "ok")
    if done.returncode:
        assert all(word in done.stderr.decode() for word in case["error_mentions"])
        return
    needs.assert_recorded_outputs(done.stdout, folder / case["io"], tmp_path, 1e-4, 1e-5)
    if case["npu"]:
        samples = case["calibration"] and folder / case["calibration"]
        translate(
            folder / case["file"],
            quantize="auto",
            calibration=samples,
            integer_io=True,
            consumer=case["npu"],
            min_snr=samples and 30,
        )


@needs.shared
@needs.arm
def test_the_shared_detector(tmp_path):
    content = translate(SHARED / "onnx" / "detector.onnx")
    needs.assert_recorded_outputs(
        content, SHARED / "onnx" / "detector.io.npz", tmp_path, 1e-4, 1e-5
    )

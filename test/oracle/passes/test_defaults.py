"""With no flag, Arm's reference model gives the exporter's numbers."""

import needs
import numpy as np
import pytest
from tools import SHARED, reference_outputs

from tosa_translate import Builder, TranslationError, load, run, translate

pytestmark = needs.arm

BASES = np.float32([-3, -1.5, -1, -0.0, 0, 0.5, 1.25, 2])


@pytest.mark.parametrize(
    "exponents", [[2], [-3], [0], [17], [-20], [2, 3, 4, 0, 0, 5, 33, 1], [3] * 5 + [0.5] * 3]
)
@pytest.mark.parametrize("stored", ["f32", "f16"])
def test_whole_powers(exponents, stored):
    row = f"tensor<{len(exponents)}x"
    source = f"""func.func @main(%x: tensor<8xf32>) -> tensor<8xf32> {{
      %c = arith.constant dense<{[*map(float, exponents)]}> : {row}{stored}>
      %e = tosa.cast %c : ({row}{stored}>) -> {row}f32>
      %y = tosa.pow %x, %e : (tensor<8xf32>, {row}f32>) -> tensor<8xf32>
      return %y : tensor<8xf32>
    }}"""
    bases = BASES if min(exponents) >= 0 else np.where(BASES == 0, 4, BASES)
    (result,) = reference_outputs(translate(source), [bases])
    np.testing.assert_allclose(result, np.float64(bases) ** exponents, 1e-5)


def quantize_chain(marks, zero_point, dtype, second="%1", type="!w"):
    return f"""!f = tensor<6xf32> !w = tensor<6xi32>
    module attributes {{{marks}}} {{ func.func @main(%x: !f) -> (tensor<6x{dtype}>, {type}) {{
      %steps = arith.constant dense<10.0> : tensor<1xf32>
      %zero = arith.constant dense<{zero_point}> : tensor<1xi32>
      %0 = tosa.mul %x, %steps {{shift = 0 : i8}} : (!f, tensor<1xf32>) -> !f
      %1 = tosa.cast %0 : (!f) -> !w
      %2 = tosa.add %1, %zero : (!w, tensor<1xi32>) -> !w
      %3 = tosa.cast %{2 if zero_point else 1} : (!w) -> tensor<6x{dtype}>
      return %3, {second} : tensor<6x{dtype}>, {type}
    }} }}"""


@pytest.mark.parametrize(
    ("zero_point", "dtype"), [(-5, np.int8), (0, np.int8), (0, np.int16), (100, np.uint8)]
)
def test_a_quantize_chain_from_tflite_saturates(zero_point, dtype):
    x, limits = np.float32([-4e3, -20, 0.32, 12, 20, 1e5]), np.iinfo(dtype)
    spelling = f"{'ui' if limits.min == 0 else 'i'}{limits.bits}"
    steps = np.rint(x * 10).astype(np.int32)
    for marks, expected in (
        ("tfl.schema_version = 3 : i32", (steps + zero_point).clip(limits.min, limits.max)),
        ("", (steps + zero_point).astype(dtype)),
    ):
        model = translate(quantize_chain(marks, zero_point, spelling))
        result, other_use = reference_outputs(model, [x])
        assert (result.view(dtype).tolist(), other_use.tolist()) == (list(expected), list(steps))


def test_saturating_keeps_the_names_of_the_tensors():
    def kinds(marks):
        graph = load(quantize_chain(marks, -5, "i8", second="%zero", type="tensor<1xi32>"))
        return {op.outputs[0].name: op.kind for op in graph.operators}

    assert kinds("tfl.schema_version = 3 : i32") == kinds("") | {"saturated": "clamp"}


def test_i4_weights_with_minus_8():
    b = Builder()
    weights = b.const(np.int8([-8, 3, 7]).reshape(1, 1, 1, 3), "i4")
    graph = b.build(b.conv2d(b.input("i8", (1, 1, 1, 3)), weights, np.int32([0])))
    (result,) = reference_outputs(translate(graph), [np.int8([[[[1, 2, 10]]]])])
    assert result.item() == 68


def test_a_stored_file_with_an_undefined_result_still_opens():
    b = Builder()
    graph = b.build(b.intdiv(b.input("i32", (2,)), 0))
    stored = translate(graph, validate=False)
    with pytest.warns(UserWarning, match="a divisor is 0"):
        assert translate(load(stored), validate=False) == stored
    with pytest.warns(UserWarning, match="a divisor is 0"):
        assert b"tosa.intdiv" in translate(stored, format="mlir")
    with pytest.raises(TranslationError, match="a divisor is 0"):
        translate(stored)


FAULTS = SHARED / "faults-0.2"
CASES = [
    case
    for case in needs.shared_cases("faults-0.2")
    if "--calibration" not in case["flags"] or not case["file"].endswith(".onnx")
]


@needs.shared
@pytest.mark.parametrize("case", CASES, ids=lambda case: case["file"])
def test_public_case(case, tmp_path):
    needs.assert_case(FAULTS, case, tmp_path)


@needs.shared
@pytest.mark.parametrize("mode", ["int8", "int16", "auto"])
@pytest.mark.parametrize("kind", ["quant_masked_argmax", "quant_topk"])
def test_indices_survive_quantizing(kind, mode):
    name = FAULTS / f"{kind}_a"
    content = translate(f"{name}.onnx", quantize=mode, calibration=f"{name}.cal.npz")
    inputs, expected = needs.shared_runner().load_io(f"{name}.io.npz")
    np.testing.assert_array_equal(run(content, *inputs)[0], expected[0])


@needs.shared
@pytest.mark.parametrize(("mode", "least"), [("int8", 33), ("int16", 70), ("auto", 30)])
def test_masked_attention_keeps_its_scores(mode, least):
    samples = FAULTS / "masked_attention_a.npz"
    translate(FAULTS / "masked_attention_a.mlir", quantize=mode, calibration=samples, min_snr=least)

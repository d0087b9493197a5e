"""--input-value, on MLIR and on a .tosa file."""

import numpy as np
import pytest
from running import tosa_run
from tools import ours

from tosa_translate import TranslationError, load, run, translate

SUM = """
func.func @main(%x: tensor<2x2xi32>, %gain: tensor<?x2xi32>, %bits: tensor<1xui8>)
    -> (tensor<2x2xi32>, tensor<1xui8>) {
  %0 = tosa.add %x, %gain : (tensor<2x2xi32>, tensor<?x2xi32>) -> tensor<2x2xi32>
  return %0, %bits : tensor<2x2xi32>, tensor<1xui8>
}"""
FIXED = {"input_shapes": {1: [2, 2]}}
X, BITS = np.zeros((2, 2), np.int32), np.uint8([200])


@pytest.mark.parametrize(
    "value",
    [
        "1,2,3,4",
        " [[1, 2], [3, 4]] ",
        "1.0,2,3,4e0",
        "+1,2.,.3e1,04",
        [1, 2, 3, 4],
        np.arange(1, 5).reshape(2, 2),
    ],
)
def test_spellings_of_a_value(value):
    content = translate(SUM, **FIXED)
    assert run(content, X, BITS, input_values={1: value})[0].tolist() == [[1, 2], [3, 4]]


def test_one_number_fills_the_input_and_the_others_keep_their_signs():
    graph = load(SUM, input_values={"%x": 7, 1: [[1, 2]]})
    assert [tensor.shape for tensor in graph.inputs] == [(1,)]
    assert graph.unsigned_io == {("input", 0), ("output", 1)}
    assert run(graph, BITS)[0].tolist() == [[8, 9], [8, 9]]


def test_indices_count_the_model_s_own_inputs():
    graph = load(SUM, input_values={0: 7}, **FIXED)
    assert [tensor.shape for tensor in graph.inputs] == [(2, 2), (1,)]


def test_the_commands_take_a_file(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "m.mlir").write_text(SUM)
    np.save("gain.npy", [[5, 6]])
    ours("m.mlir", "--input-value", "1=gain.npy", "--input-value=2=255", "-o", "m.tosa")
    assert [array.tolist() for array in run("m.tosa", X)] == [[[5, 6], [5, 6]], [-1]]
    assert tosa_run("m.mlir", "--input-value", "1=gain.npy", "--random").status == 0


@pytest.mark.parametrize(
    ("values", "message"),
    [
        ({"rate": 1}, "--input-value: no input is called 'rate'"),
        ({0: "1.5"}, "1.5 does not fit int32"),
        ({2: "256"}, "256 does not fit uint8"),
        ({0: "1,2,3"}, r"\[3\] does not fit the input's \[2, 2\]"),
        ({0: "many"}, "'many' is no value"),
        ({0: np.zeros(4, "V4")}, "is no value"),
        ({0: "missing.npy"}, "cannot read it"),
    ],
)
def test_errors(values, message):
    with pytest.raises(TranslationError, match=message):
        translate(SUM, input_values=values)

"""tosa-run --against."""

import re
from pathlib import Path

import numpy as np
import pytest
from running import difference_model, floats, tosa_run

from tosa_translate import Builder, save, translate


@pytest.fixture(autouse=True)
def in_a_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    np.savez("x", in0=floats(8, 1, 4, 6, 6))


def network(path, *, gain=1.0, high=6.0, perms=(0, 3, 1, 2), extra=False):
    """Two blocks as PyTorch exports them: NCHW, with the batch norm apart."""
    b = Builder()
    x = b.input("f32", (1, 4, 6, 6))
    for block in range(2):
        weights = floats(4, 3, 3, 4, seed=block) / 6 * (gain if block else 1)
        x = b.conv2d(b.transpose(x, (0, 2, 3, 1)), weights, floats(4), pad=(1, 1, 1, 1))
        x = b.transpose(x, (0, 3, 1, 2) if block else perms)
        x = b.negate(x) if extra and not block else x
        x = b.add(b.mul(x, 1 + floats(1, 4, 1, 1) / 4), floats(1, 4, 1, 1, seed=3))
        x = b.clamp(x, 0.0, high if block == 0 else 6.0)
    save(b.build(x), path)
    return path


def first_difference(out):
    """The operator, and the line of the file that the message points at."""
    ((file, line, kind),) = re.findall(r"(?m)^  (\S+?):(\d+):\d+: tosa\.(\w+) \w+$", out)
    return kind, Path(file).read_text().splitlines()[int(line) - 1] if int(line) else None


def ratios(out):
    """For each row of the table: the original's operator, and the ratio."""
    rows = re.findall(r"(?m)^ *~?(-?[\d.]+) +\S+ +\S+ \(\w+\) +\S+ \((\w+)\)", out)
    return [(kind, float(ratio)) for ratio, kind in rows]


def test_a_model_and_its_translation_are_equal():
    translate(network("a.mlir"), "a.tosa")
    status, out, _ = tosa_run("a.tosa", "x.npz", "--against", "a.mlir")
    assert status == 0 and out.startswith("13 tensors are paired, and 13 of them are equal")


@pytest.mark.parametrize(
    ("change", "kind", "nth"),
    [
        ({"gain": 1.01}, "conv2d", 1),
        ({"high": 1.0}, "clamp", 0),
        ({"perms": (0, 3, 2, 1)}, "transpose", 1),
        ({"extra": True}, "negate", 0),
    ],
)
def test_the_changed_operator_is_the_first(change, kind, nth):
    status, out, _ = tosa_run(network("b.mlir", **change), "x.npz", "--against", network("a.mlir"))
    lines = [line for line in Path("b.mlir").read_text().splitlines() if f"tosa.{kind}" in line]
    assert (status, first_difference(out)) == (1, (kind, lines[nth]))


def test_a_change_is_found_through_the_optimizer():
    network("a.mlir")
    translate(network("b.mlir", gain=1.01), "b.tosa", fast_math=True)
    _, out, _ = tosa_run("b.tosa", "x.npz", "--against", "a.mlir")
    assert first_difference(out)[0] == "conv2d"
    assert [ratio > 100 for _, ratio in ratios(out)] == [True, True, False, False]


@pytest.mark.parametrize("written", [False, True])
def test_folded_and_transposed_tensors_are_paired(written):
    translate(network("a.mlir"), "b.tosa", fast_math=True)
    model = ["b.tosa"] if written else ["a.mlir", "--fast-math"]
    status, out, _ = tosa_run(*model, "x.npz", "--against", "a.mlir")
    assert status == 0 and "first differ" not in out
    assert [kind for kind, ratio in ratios(out) if ratio > 100] == ["add", "clamp"] * 2


@pytest.mark.parametrize(
    "arguments",
    [
        "a.mlir --quantize int8 --calibration x.npz --against a.mlir",
        "q.tosa --against a.mlir --scales s.json",
        "a.mlir --against q.tosa --scales s.json",
        "q.tosa --against a.mlir",
    ],
)
def test_a_quantized_model_gets_a_ratio_for_each_layer(arguments):
    options = {"quantize": "int8", "calibration": "x.npz", "integer_io": True}
    translate(network("a.mlir"), "q.tosa", scales="s.json", **options)
    model, *flags = arguments.split()
    status, out, err = tosa_run(model, "x.npz", *flags)
    is_estimated = len(flags) == 2
    assert status == 1 and ("no known scale" in err) == is_estimated
    assert [kind for kind, _ in ratios(out)].count("clamp") >= 2
    assert all((15 if is_estimated else 28) < ratio < 55 for _, ratio in ratios(out))
    assert is_estimated or tosa_run(model, "x.npz", *flags, "--atol", 0.5).status == 0


CANCELLING = """
func.func @main(%x: tensor<4xf32>) -> tensor<4xf32> {
  %big = "tosa.const"() <{values = dense<1.0e7> : tensor<1xf64>}> : () -> tensor<1xf64>
  %0 = tosa.cast %x : (tensor<4xf32>) -> tensor<4xf64>
  %1 = tosa.add %0, %big : (tensor<4xf64>, tensor<1xf64>) -> tensor<4xf64>
  %2 = tosa.sub %1, %big : (tensor<4xf64>, tensor<1xf64>) -> tensor<4xf64> loc("norm.py":12:3)
  %3 = tosa.cast %2 : (tensor<4xf64>) -> tensor<4xf32>
  %4 = tosa.abs %3 : (tensor<4xf32>) -> tensor<4xf32>
  return %4 : tensor<4xf32>
}
"""


@pytest.mark.parametrize("model", ["w.mlir --narrow-f64", "n.tosa"])
def test_narrowing_is_compared_with_true_f64(model):
    Path("w.mlir").write_text(CANCELLING)
    translate(CANCELLING, "n.tosa", narrow_f64=True)
    status, out, _ = tosa_run(*model.split(), "--random", "--against", "w.mlir")
    assert status == 1
    assert re.search(r"against w\.mlir:6:\d+: tosa\.sub \w+, from norm\.py:12\n", out)


def test_a_difference_in_a_loop_is_found_in_its_body():
    for path, step in ("a.mlir", 2.0), ("b.mlir", 3.0):
        b = Builder()
        _, x = b.while_loop(
            lambda i, _, b=b: b.greater(b.const(np.int32(3)), i),
            lambda i, x, b=b, step=step: (b.add(i, 1), b.mul(b.abs(x), step)),
            [b.const(np.int32(0)), b.input("f32", (4,))],
        )
        save(b.build(x), path)
    assert first_difference(tosa_run("a.mlir", "--random", "--against", "b.mlir").out)[0] == "mul"


def test_models_with_other_inputs_are_refused():
    status, _, err = tosa_run(network("a.mlir"), "x.npz", "--against", difference_model())
    assert status == 2 and "it has 2 inputs, and the first model has 1" in err

"""PyTorch programs, judged by PyTorch. It has an environment of its own, and starts slowly."""

import json
from pathlib import Path

import needs
import numpy as np
import pytest
from onnx_runtime import as_in_file, difference
from tools import SHARED, TORCH_PYTHON, reference_outputs, run, run_reference

from tosa_translate import Runner, load

THROUGH_TORCH_MLIR = """
import numpy, torch, tosa_translate
from torch_mlir import fx

torch.manual_seed(0)
layers = torch.nn.Conv2d(3, 8, 3), torch.nn.ReLU(), torch.nn.Flatten(), torch.nn.Linear(288, 5)
model, x = torch.nn.Sequential(*layers).eval(), torch.randn(1, 3, 8, 8)
tosa_translate.translate(fx.export_and_import(model, x, output_type="tosa"), "model.tosa")
numpy.savez("io.npz", x=x.numpy(), y=model(x).detach().numpy())
"""


@needs.torch
@needs.arm
def test_through_torch_mlir_in_one_process(tmp_path):
    run(TORCH_PYTHON, "-c", THROUGH_TORCH_MLIR, cwd=tmp_path)
    arrays = np.load(tmp_path / "io.npz")
    (result,) = run_reference(tmp_path / "model.tosa", [arrays["x"]])
    np.testing.assert_allclose(result, arrays["y"], rtol=1e-4, atol=1e-5)


PROGRAMS = Path(__file__).parents[2] / "support" / "pytorch_programs.py"


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    """What `pytorch_programs` leaves."""
    made = tmp_path_factory.mktemp("pytorch")
    done = run(TORCH_PYTHON, PROGRAMS, SHARED / "pytorch", cwd=made)
    assert done.stderr == b""
    return made


def assert_recorded(model, io):
    arrays, graph = np.load(io), load(model)
    inputs, expected = ([arrays[key] for key in sorted(arrays) if key[0] == side] for side in "io")
    if graph.variables:  # the first axis is that of the calls
        runner = Runner(model)
        outputs = map(
            np.stack, zip(*(runner.run(*row) for row in zip(*inputs, strict=True)), strict=True)
        )
    else:
        outputs = reference_outputs(model, as_in_file(graph, inputs))
    assert graph.version == "1.0"
    for got, wanted in zip(outputs, expected, strict=True):
        assert difference(got, wanted) is None


def said(folder, name):
    return json.loads((folder / "messages.json").read_text())[name]


@needs.torch
@needs.arm
def test_programs(folder):
    """One test, so that one process of a parallel run pays for the fixture."""
    for name in "attention", "counter", "dynamic", "quantized", "changes_input", "branch":
        assert_recorded(folder / f"{name}.tosa", folder / f"{name}.npz")
        assert (folder / f"{name}.live.tosa").read_bytes() == (folder / f"{name}.tosa").read_bytes()
    assert [tensor.name for tensor in load(folder / "attention.tosa").inputs] == ["ids", "mask"]
    assert list(load(folder / "counter.tosa").variables) == ["total", "inner.ring"]
    assert "changes its input 'x'" in said(folder, "changes_input")
    assert "--input-shape x=1x4" in said(folder, "no sizes")
    assert "PyTorch cannot export it to ONNX" in said(folder, "unexportable")
    assert "torch.export.save" in said(folder, "checkpoint")
    assert "damaged or cut short" in said(folder, "cut short")

    integer = load(folder / "quantized.tosa", quantize="int8", integer_io=True)
    (weights,) = (op.inputs[1].numpy() for op in integer.operators if op.kind == "conv2d")
    assert (
        weights.ravel().tolist()
        == np.load(folder / "weights.npy").transpose(0, 2, 3, 1).ravel().tolist()
    )
    assert integer.quantization[integer.inputs[0]][:2] == (pytest.approx(0.03), -3)

    for name in "samples", "weight", "constant":
        assert "needs unsafe unpickling" in said(folder, name)
    for name in "size", "operator", "keyword":
        assert "could run code from it" in said(folder, name)
    assert said(folder, "guard") == said(folder, "nesting") == ""
    assert said(folder, "faults") == []
    assert not (folder / "ran").exists()

    for case in needs.shared_cases("pytorch"):
        assert_recorded(folder / f"{case['file']}.tosa", SHARED / "pytorch" / case["io"])

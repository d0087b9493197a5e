"""From a PyTorch model to the reference model, with no MLIR file between."""

import needs
import numpy as np
from tools import TORCH_PYTHON, run, run_reference

PROGRAM = """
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
def test_one_process(tmp_path):
    run(TORCH_PYTHON, "-c", PROGRAM, cwd=tmp_path)
    arrays = np.load(tmp_path / "io.npz")
    (result,) = run_reference(tmp_path / "model.tosa", [arrays["x"]])
    np.testing.assert_allclose(result, arrays["y"], rtol=1e-4, atol=1e-5)

"""Marks for the tests that need something from outside, and access to the public test files."""

import importlib.util
import json
from functools import cache

import pytest
from tools import ARM, SHARED, TORCH_PYTHON, VELA

arm = pytest.mark.skipif(
    not ARM.exists(), reason="no tosa-tools environment; scripts/test makes it"
)
vela = pytest.mark.skipif(not VELA.exists(), reason="no Vela environment; scripts/test makes it")
torch = pytest.mark.skipif(not TORCH_PYTHON.exists(), reason="no PyTorch; see scripts/test --torch")
shared = pytest.mark.skipif(
    not SHARED.exists(), reason="the public test files are not in ../shared"
)


def shared_cases(folder):
    path = SHARED / folder / "cases.json"
    return json.loads(path.read_text()) if path.exists() else []


@cache
def shared_runner():
    """The public files' own driver of the reference model, which reads a .tosa without our code."""
    spec = importlib.util.spec_from_file_location(
        "run_reference", SHARED / "format/run_reference.py"
    )
    module = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(module)
    return module


_outputs = {}


def assert_recorded_outputs(model, io, folder, rtol=1e-5, atol=1e-6):
    """Many inputs translate to the same bytes, which need to run only once."""
    runner = shared_runner()
    inputs, expected = runner.load_io(io)
    if (model, io) not in _outputs:
        (folder / "model.tosa").write_bytes(model)
        _outputs[model, io] = runner.run(folder / "model.tosa", inputs, ARM)
    assert runner.mismatch(_outputs[model, io], expected, rtol, atol) is None

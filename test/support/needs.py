"""Marks for the tests that need something from outside, and access to the public test files."""

import importlib.util
import json
from functools import cache

import pytest
from tools import ARM, SHARED, is_available, ours


def _oracle(name, remedy):
    return pytest.mark.skipif(not is_available(name), reason=f"no {name}; {remedy}", oracle=name)


arm = _oracle("arm", "scripts/test installs Arm's tosa-tools")
vela = _oracle("vela", "scripts/test installs it")
tflite_micro = _oracle("tflite-micro", "scripts/test installs it")
onnxruntime = _oracle("onnxruntime", "scripts/test installs it")
vulkan = _oracle("vulkan", "scripts/test --all installs the ML SDK and lavapipe")
torch = _oracle("torch", "scripts/test --all installs it")
executorch = _oracle("executorch", "scripts/test --all installs it")
tensorflow = _oracle("tensorflow", "scripts/test --all installs it")
tflite = _oracle("tflite", "scripts/test --all installs Arm's converter")
gcc = _oracle("gcc", "install gcc and g++ with the system's package manager")
graphviz = _oracle("graphviz", "install it with the system's package manager")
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


def assert_case(folder, case, scratch):
    """An entry of a cases.json: the recorded outputs, or an error with its words."""
    model, succeeds = scratch / "m.tosa", case["expect"] != "error"
    done = ours(folder / case["file"], "-o", model, *case["flags"], check=succeeds)
    if succeeds:
        assert_recorded_outputs(model.read_bytes(), folder / case["io"], scratch)
    else:
        assert (done.returncode, model.exists()) == (1, False)
        assert [word for word in case["error_mentions"] if word not in done.stderr.decode()] == []

"""Where the tests find the outside tools and the public test files, and how they run them."""

import json
import os
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np

ROOT = Path(__file__).resolve().parents[2]
ENVS = Path(os.environ.get("TOSA_TRANSLATE_ENVS", ROOT / ".envs"))
SHARED = Path(os.environ.get("TOSA_TRANSLATE_SHARED", ROOT.parent / "shared"))

ARM = ENVS / "arm" / "bin"
VELA = Path(sys.executable).with_name("vela")
VULKAN = ENVS / "vulkan" / "bin"
MESA = ENVS / "mesa"
TORCH_PYTHON = ENVS / "torch" / "bin" / "python"
EXECUTORCH_PYTHON = ENVS / "executorch" / "bin" / "python"
ONNXRUNTIME_PYTHON = ENVS / "onnxruntime" / "bin" / "python"
TFLITE_MICRO_PYTHON = ENVS / "tflite-micro" / "bin" / "python"

ORACLES = {
    "arm": ARM,
    "vela": VELA,
    "vulkan": MESA,
    "torch": TORCH_PYTHON,
    "executorch": EXECUTORCH_PYTHON,
    "onnxruntime": ONNXRUNTIME_PYTHON,
    "tflite-micro": TFLITE_MICRO_PYTHON,
    "tensorflow": ENVS / "tensorflow",
    "tflite": ENVS / "tflite",
    "gcc": Path(shutil.which("g++") or ENVS / "no-gcc"),
    "graphviz": Path(shutil.which("dot") or ENVS / "no-graphviz"),
}
"""For each outside tool, a path that exists if it is installed."""


ORACLES_ARE_REQUIRED = bool(os.environ.get("TOSA_TRANSLATE_REQUIRE_ORACLES"))
"""If so, a test fails where it would skip for want of an outside tool."""


def is_available(oracle):
    return ORACLES[oracle].exists()


def arm_file(name):
    """A native program or the schema from Arm's wheel. It starts faster than its script."""
    return next(ARM.parent.glob(f"lib/python*/site-packages/tosa_tools/bin/{name}"))


def run(*command, check=True, **keywords):
    if "input" not in keywords:
        keywords.setdefault("stdin", subprocess.DEVNULL)
    done = subprocess.run([str(word) for word in command], capture_output=True, **keywords)  # noqa: PLW1510
    assert not (check and done.returncode), (done.stderr + done.stdout).decode(errors="replace")[
        :4000
    ]
    return done


def ours(*arguments, **keywords):
    """Our command, as a process."""
    return run(sys.executable, "-m", "tosa_translate", *arguments, **keywords)


def run_description(desc, *flags):
    """Arm's reference model on a desc.json. With gdb on its PATH, a failure would take seconds."""
    command = arm_file("tosa_reference_model"), "--test_desc", desc, *flags
    return run(*command, check=False, env={"PATH": ""}, cwd=Path(desc).parent, timeout=600)


def run_reference(model, inputs=(), outputs=1):
    """The outputs of a .tosa file that has the default names, for inputs of numpy's own types."""
    input_names = [f"TosaInput_{i}" for i in range(len(inputs))]
    return _run_named(model, inputs, input_names, [f"TosaOutput_{i}" for i in range(outputs)])


def reference_outputs(model, inputs=()):
    """As `run_reference`, for a file with any names. Our reader is asked for nothing but those."""
    from tosa_translate import load

    graph = load(model, validate=False)
    names = ([tensor.name for tensor in side] for side in (graph.inputs, graph.outputs))
    return _run_named(model, inputs, *names)


def _run_named(model, inputs, input_names, output_names):
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        (folder / "m.tosa").write_bytes(model if isinstance(model, bytes) else model.read_bytes())
        desc = {"tosa_file": "m.tosa"}
        for side, names in ("ifm", input_names), ("ofm", output_names):
            desc[f"{side}_name"] = names
            desc[f"{side}_file"] = [f"{side}{i}.npy" for i in range(len(names))]
        for file, array in zip(desc["ifm_file"], inputs, strict=True):
            np.save(folder / file, np.array(array, order="C"))
        (folder / "desc.json").write_text(json.dumps(desc))
        done = run_description(folder / "desc.json", "--tosa_level", "NONE")
        assert done.returncode == 0, (done.stdout + done.stderr).decode(errors="replace")[:4000]
        return [np.load(folder / file) for file in desc["ofm_file"]]

"""Where the tests find the outside tools and the public test files, and how they run them."""

import json
import os
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np

ROOT = Path(__file__).resolve().parents[2]
ENVS = Path(os.environ.get("TOSA_TRANSLATE_ENVS", ROOT / ".envs"))
SHARED = Path(os.environ.get("TOSA_TRANSLATE_SHARED", ROOT.parent / "shared"))

ARM = ENVS / "arm" / "bin"
VELA = ENVS / "vela" / "bin" / "vela"
TORCH_PYTHON = ENVS / "torch" / "bin" / "python"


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
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        (folder / "m.tosa").write_bytes(model if isinstance(model, bytes) else model.read_bytes())
        desc = {"tosa_file": "m.tosa"}
        for side, prefix, count in (
            ("ifm", "TosaInput", len(inputs)),
            ("ofm", "TosaOutput", outputs),
        ):
            desc[f"{side}_name"] = [f"{prefix}_{i}" for i in range(count)]
            desc[f"{side}_file"] = [f"{side}{i}.npy" for i in range(count)]
        for file, array in zip(desc["ifm_file"], inputs, strict=True):
            np.save(folder / file, array)
        (folder / "desc.json").write_text(json.dumps(desc))
        done = run_description(folder / "desc.json", "--tosa_level", "NONE")
        assert done.returncode == 0, (done.stdout + done.stderr).decode(errors="replace")[:4000]
        return [np.load(folder / file) for file in desc["ofm_file"]]

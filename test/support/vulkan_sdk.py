"""Drives Arm's ML SDK for Vulkan: converts a .tosa file, and runs it on lavapipe."""

import json
import os
import tempfile
from pathlib import Path

import numpy as np
from tools import MESA, VULKAN, run

from tosa_translate import load
from tosa_translate.ir.packing import numpy_dtype

_PROGRAMS = {
    "model-converter": "model_converter",
    "vgf_dump": "vgf_lib",
    "scenario-runner": "scenario_runner",
}


class Refused(Exception):
    """One of the tools failed. The text is its own."""


def _package(name):
    return next(VULKAN.parent.glob(f"lib/python*/site-packages/{name}"))


def _call(program, *arguments, folder, env=None):
    """The native program, which starts faster than its script."""
    path = _package(_PROGRAMS[program]) / "binaries" / "bin" / program
    done = run(path, *arguments, check=False, cwd=folder, env=env, timeout=300)
    if done.returncode:
        lines = (done.stderr + done.stdout).decode(errors="replace").splitlines()
        said = [line[:300] for line in lines if "backward compatible" not in line]
        raise Refused(f"{program} exited with {done.returncode}: {' '.join(said[:3])}")
    return done.stdout


def _convert(model, folder):
    (folder / "m.tosa").write_bytes(model)
    _call("model-converter", "-i", "m.tosa", "-o", "m.vgf", folder=folder)


def refusal(model):
    """The converter's message for the bytes of a .tosa file, or None if it takes them."""
    with tempfile.TemporaryDirectory() as folder:
        try:
            _convert(model, Path(folder))
        except Refused as error:
            return str(error)
    return None


def _lavapipe(cache):
    layers = _package("emulation_layer") / "deploy"
    return os.environ | {
        "VK_ICD_FILENAMES": str(next(MESA.glob("share/vulkan/icd.d/lvp*.json"))),
        "VK_LAYER_PATH": str(layers / "share" / "vulkan" / "explicit_layer.d"),
        "VK_INSTANCE_LAYERS": "VK_LAYER_ML_Graph_Emulation:VK_LAYER_ML_Tensor_Emulation",
        "LD_LIBRARY_PATH": os.pathsep.join(map(str, [layers / "lib", MESA / "lib"])),
        "XDG_CACHE_HOME": str(cache),
    }


def outputs(model, inputs):
    """What lavapipe computes for the bytes of a .tosa file. Raises `Refused`."""
    types = [tensor.type for tensor in load(model, validate=False).outputs]
    with tempfile.TemporaryDirectory() as name:
        _convert(model, folder := Path(name))
        scenario = json.loads(
            _call("vgf_dump", "-i", "m.vgf", "--scenario-template", folder=folder)
        )
        for tensor in (each["tensor"] for each in scenario["resources"] if "tensor" in each):
            side = "src" if "src" in tensor else "dst"
            index = int(tensor[side].rpartition("_")[2])
            tensor[side] = str(folder / f"{side}{index}.npy")
            if side == "src":
                array = np.ascontiguousarray(inputs[index]).reshape(tensor["dims"])
                is_numpys_own = array.dtype.type.__module__ == "numpy"
                np.save(tensor[side], array if is_numpys_own else array.view(f"V{array.itemsize}"))
        (folder / "scenario.json").write_text(json.dumps(scenario))
        arguments = "--scenario", "scenario.json", "--log-level", "error"
        _call("scenario-runner", *arguments, folder=folder, env=_lavapipe(folder))
        try:
            return [
                np.load(folder / f"dst{index}.npy").view(numpy_dtype(dtype)).reshape(shape)
                for index, (dtype, shape) in enumerate(types)
            ]
        except (OSError, ValueError) as error:
            raise Refused(f"an output is missing, or has another type: {error}") from None

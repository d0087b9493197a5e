"""Runs the `sh` and `python` examples of a page of the manual, in their order.

A word after the language names an outside tool that the example needs: ```python torch runs in
that tool's environment, and ```sh vulkan with that tool on the PATH. Without the tool, the rest of
the page is skipped.
"""

import os
import re
import shutil
import sys
from pathlib import Path

import pytest
from tools import ARM, ENVS, MESA, ORACLES, ROOT, VULKAN, is_available, run

TFLITE = ORACLES["tflite"] / "bin"


def examples(text):
    return re.findall(r"(?ms)^```(sh|python) ?(\w*)\n(.*?)^```", text)


def run_examples(text, folder):
    shutil.copytree(ROOT / "examples", folder / "examples")
    folders = Path(sys.executable).parent, ARM, VULKAN, TFLITE, os.environ["PATH"]
    environment = os.environ | {"PATH": os.pathsep.join(map(str, folders)), "MESA": str(MESA)}
    for language, tool, code in examples(text):
        if tool and not is_available(tool):
            pytest.skip(f"the rest of the page needs {tool}; see scripts/test --all")
        python = ENVS / tool / "bin" / "python" if tool else sys.executable
        command = ["bash", "-euo", "pipefail", "-c"] if language == "sh" else [python, "-c"]
        run(*command, code, cwd=folder, env=environment)

"""Runs the `sh` and `python` examples of a page of the manual, in their order.

A word after the language names an outside tool that the example needs: ```python torch runs in
that tool's environment, and ```sh vulkan with that tool on the PATH. Without the tool, the rest of
the page is skipped.

A `text` block after an example, under the same heading, is a part of what that example prints.
In it, `...` stands for anything.
"""

import os
import re
import shutil
import subprocess
import sys
from pathlib import Path
from subprocess import DEVNULL, PIPE, STDOUT

import pytest
from tools import ARM, ENVS, MESA, ORACLES, ROOT, VULKAN, is_available

TFLITE = ORACLES["tflite"] / "bin"


def examples(text):
    """Each is its language, its tool, its code, and the outputs that the page shows for it."""
    found, is_near = [], False
    blocks = re.findall(r"(?ms)^(#+) |^```(\w+) ?(\w*)\n(.*?)^```", text)
    for heading, language, tool, code in blocks:
        if language in ("sh", "python"):
            found.append((language, tool, code, []))
        elif language == "text" and is_near:
            found[-1][-1].append(code)
        is_near = not heading and (is_near or language in ("sh", "python"))
    return found


def is_part_of(printed, shown):
    """In whole lines."""
    pattern = "(?s:.*)".join(map(re.escape, shown.split("...")))
    return bool(re.search(f"(?m)^{pattern}", printed))


def run_examples(text, folder, *, compare=True):
    shutil.copytree(ROOT / "examples", folder / "examples")
    folders = Path(sys.executable).parent, ARM, VULKAN, TFLITE, os.environ["PATH"]
    for language, tool, code, outputs in examples(text):
        if tool and not is_available(tool):
            pytest.skip(f"the rest of the page needs {tool}; see scripts/test --all")
        python = ENVS / tool / "bin" / "python" if tool else sys.executable
        command = ["bash", "-euo", "pipefail", "-c"] if language == "sh" else [python, "-c"]
        first = [python.parent] if tool == "torch" else []  # its tosa-translate has the extra
        path = os.pathsep.join(map(str, [*first, *folders]))
        environment = os.environ | {"PATH": path, "MESA": str(MESA)}
        pipes = {"stdin": DEVNULL, "stdout": PIPE, "stderr": STDOUT, "text": True}
        done = subprocess.run([*command, code], cwd=folder, env=environment, check=False, **pipes)
        assert done.returncode == 0, f"{code}\n{done.stdout}"
        for shown in outputs if compare else ():
            assert is_part_of(done.stdout, shown), f"shown:\n{shown}\nprinted:\n{done.stdout}"

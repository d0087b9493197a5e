"""Runs the `sh`, `python` and `c` examples of a page of the manual, in their order, in one folder.

A word after the language names an outside tool that the example needs: ```python torch runs in
that tool's environment, and ```sh vulkan with that tool on the PATH. Without the tool, the rest of
the section is left out. The other sections still run, and the test then counts as skipped.

A `c` example is a firmware's `main`. It is linked with the C files that earlier examples wrote, and
runs on the stand-in for the Ethos-U driver.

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
from typing import NamedTuple

import boards
import pytest
from tools import ARM, ENVS, MESA, ORACLES, ROOT, VULKAN, is_available, run

TFLITE = ORACLES["tflite"] / "bin"
LANGUAGES = "sh", "python", "c"


class Block(NamedTuple):
    section: int  # the number of headings before it
    language: str
    tool: str
    code: str


def blocks(text):
    found, section = [], 0
    parts = re.findall(r"(?ms)^(#+) |^```(\w*) ?([\w-]*)\n(.*?)^```", text)
    for heading, language, tool, code in parts:
        if heading:
            section += 1
        else:
            found.append(Block(section, language, tool, code))
    return found


def _sorted_out(text):
    """The examples, each with the outputs that the page shows for it; and all other blocks."""
    found, others = [], []
    for block in blocks(text):
        is_near = bool(found) and found[-1][0].section == block.section
        if block.language in LANGUAGES:
            found.append((block, []))
        elif block.language == "text" and is_near:
            found[-1][1].append(block.code)
        else:
            others.append(block)
    return found, others


def examples(text):
    return _sorted_out(text)[0]


def unchecked_blocks(text):
    """Those that are neither run nor compared with an example's output."""
    return _sorted_out(text)[1]


def is_part_of(printed, shown):
    """In whole lines."""
    pattern = "(?s:.*)".join(map(re.escape, shown.split("...")))
    return bool(re.search(f"(?m)^{pattern}", printed))


def _run_script(example, folder):
    tool = example.tool
    python = ENVS / tool / "bin" / "python" if tool else sys.executable
    command = ["bash", "-euo", "pipefail", "-c"] if example.language == "sh" else [python, "-c"]
    first = [python.parent] if tool == "torch" else []  # its tosa-translate has the extra
    folders = *first, Path(sys.executable).parent, ARM, VULKAN, TFLITE, os.environ["PATH"]
    environment = os.environ | {"PATH": os.pathsep.join(map(str, folders)), "MESA": str(MESA)}
    pipes = {"stdin": DEVNULL, "stdout": PIPE, "stderr": STDOUT, "text": True}
    command.append(example.code)
    done = subprocess.run(command, cwd=folder, env=environment, check=False, **pipes)
    return done.returncode, done.stdout


def _run_firmware(example, folder):
    (folder / "main.c").write_text(example.code)
    sources = *folder.glob("*.c"), boards.FIRMWARE / "driver.c"
    run("gcc", *boards.STRICT, *sources, "-o", folder / "firmware")
    status, errors = boards.serve([folder / "firmware"], folder)
    return status, errors.decode()


def run_examples(text, folder, *, compare=True):
    shutil.copytree(ROOT / "examples", folder / "examples")
    missing = {}  # the tool that a section lacks
    for example, outputs in examples(text):
        if example.tool and not is_available(example.tool):
            missing.setdefault(example.section, example.tool)
        if example.section in missing:
            continue
        runner = _run_firmware if example.language == "c" else _run_script
        status, printed = runner(example, folder)
        assert status == 0, f"{example.code}\n{printed}"
        for shown in outputs if compare else ():
            assert is_part_of(printed, shown), f"shown:\n{shown}\nprinted:\n{printed}"
    if missing:
        tools = ", ".join(sorted(set(missing.values())))
        pytest.skip(f"some sections need {tools}, and the others passed; see scripts/test --all")

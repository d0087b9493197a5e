"""The `sh` and `python` examples of the manual run, in the order of their page."""

import os
import re
import shutil
import sys
from pathlib import Path

import needs
import pytest
from tools import ARM, ROOT, run

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
NEED_A_FRAMEWORK = {"recipes.md"}


def examples(page):
    return re.findall(r"(?ms)^```(sh|python)\n(.*?)^```", page.read_text())


@needs.arm
@pytest.mark.parametrize(
    "page",
    [p for p in PAGES if examples(p) and p.name not in NEED_A_FRAMEWORK],
    ids=lambda p: p.name,
)
def test_examples(page, tmp_path):
    shutil.copytree(ROOT / "examples", tmp_path / "examples")
    path = os.pathsep.join([str(Path(sys.executable).parent), str(ARM), os.environ["PATH"]])
    for language, code in examples(page):
        command = ["bash", "-euo", "pipefail", "-c"] if language == "sh" else [sys.executable, "-c"]
        run(*command, code, cwd=tmp_path, env=os.environ | {"PATH": path})


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links(page):
    for target in re.findall(r"\]\((?!https?:)([^)#]+)", page.read_text()):
        assert (page.parent / target).exists(), target

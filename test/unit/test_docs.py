"""The manual's examples print what it shows (see support/manual.py), and its links work."""

import contextlib
import re

import needs
import pytest
from manual import examples, run_examples
from tools import ROOT

from tosa_translate.importers.tflite.function_table import PLAIN

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


@needs.arm
@needs.vela
@pytest.mark.parametrize(
    "page", [p for p in PAGES if examples(p.read_text())], ids=lambda p: p.name
)
def test_examples(page, tmp_path):
    run_examples(page.read_text(), tmp_path)


@pytest.mark.parametrize(
    ("shown", "is_right"),
    [("one 1", True), ("one ...\nthree", True), ("one 2", False), ("one", False), ("wo", False)],
)
def test_an_output_that_is_not_printed_fails(shown, is_right, tmp_path):
    page = f"```sh\necho one 1; echo two >&2; echo three\n```\nSo:\n```text\n{shown}\n```\n"
    with contextlib.nullcontext() if is_right else pytest.raises(AssertionError, match="shown"):
        run_examples(page, tmp_path)


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links(page):
    for target in re.findall(r"\]\((?!https?:)([^)#]+)", page.read_text()):
        assert (page.parent / target).exists(), target


def test_the_files_that_the_architecture_names_exist():
    files = {
        str(path)
        for top in ("tosa_translate", "test", "scripts")
        for path in (ROOT / top, *(ROOT / top).rglob("*"))
    }
    named = re.findall(r"`([\w/]+(?:\.py|/))`", (ROOT / "docs/architecture.md").read_text())
    missing = [name for name in named if not any(f.endswith(f"/{name.rstrip('/')}") for f in files)]
    assert len(named) > 40
    assert missing == []


def test_the_page_on_tflite_lists_the_operators_that_are_read():
    page = (ROOT / "docs/tflite.md").read_text()
    table = page[page.index("## Operators") : page.index("All others are refused")]
    assert set(re.findall(r"`(\w+)`", table)) == set(PLAIN)

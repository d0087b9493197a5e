"""The manual's examples run (test/support/manual.py says how), and its links lead somewhere."""

import re

import needs
import pytest
from manual import examples, run_examples
from tools import ROOT

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


@needs.arm
@needs.vela
@pytest.mark.parametrize(
    "page", [p for p in PAGES if examples(p.read_text())], ids=lambda p: p.name
)
def test_examples(page, tmp_path):
    run_examples(page.read_text(), tmp_path)


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links(page):
    for target in re.findall(r"\]\((?!https?:)([^)#]+)", page.read_text()):
        assert (page.parent / target).exists(), target

"""The manual's examples print what it shows (see support/manual.py), and its links work."""

import contextlib
import re

import needs
import pytest
from manual import examples, run_examples, unchecked_blocks
from surface import surface
from tools import ORACLES, ROOT

from tosa_translate.importers.tflite.function_table import PLAIN

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
FOR_DEVELOPERS = "contributing.md", "measurements.md"
SET_UP = r"\$ (pip install |python3 -m venv |micromamba create |export \w+=|scripts/test\b)"


def name_of(page):
    return page.name


def prose_of(text):
    return re.sub(r"(?ms)^```.*?^```", "", text)


@needs.vela
@pytest.mark.parametrize("page", [p for p in PAGES if examples(p.read_text())], ids=name_of)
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


def test_a_missing_tool_leaves_out_only_the_rest_of_its_section(tmp_path, monkeypatch):
    monkeypatch.setitem(ORACLES, "torch", tmp_path / "absent")
    page = "```sh torch\nfalse\n```\n```sh\nfalse\n```\n## Next\n```sh\ntouch ran\n```\n"
    with pytest.raises(pytest.skip.Exception, match="torch"):
        run_examples(page, tmp_path)
    assert (tmp_path / "ran").exists()


def is_set_up(block):
    lines = block.code.replace("\\\n", "").splitlines()
    return all(re.match(SET_UP, line) for line in lines)


def code_that_is_not_tested(text, *, for_developers=False):
    found = re.findall(r"(?m)^ +```.*|(?<=\n\n) {4}.*", prose_of(text))  # indented blocks
    for block in unchecked_blocks(text):
        is_allowed = block.language == "console" and (for_developers or is_set_up(block))
        if not is_allowed:
            found.append(block.code)
    return found


@pytest.mark.parametrize("page", PAGES, ids=name_of)
def test_only_set_up_and_developers_commands_are_not_run(page):
    for_developers = page.name in FOR_DEVELOPERS
    assert code_that_is_not_tested(page.read_text(), for_developers=for_developers) == []


@pytest.mark.parametrize(
    ("page", "is_tested"),
    [
        ("```console\n$ pip install a \\\n    b\n```\n", True),
        ("```sh\necho 1\n```\n```text\n1\n```\n", True),
        ("```console\n$ tosa-run model.tosa\n```\n", False),
        ("```text\n1\n```\n", False),
        ("```sh\necho 1\n```\n## Next\n```text\n1\n```\n", False),
        ("```\ntosa-run\n```\n", False),
        ("```json\n{}\n```\n", False),
        ("So:\n\n    tosa-run\n", False),
    ],
)
def test_what_counts_as_tested(page, is_tested):
    assert (code_that_is_not_tested(page) == []) is is_tested


def anchors_of(page):
    """As GitHub makes them."""
    headings = re.findall(r"(?m)^#+ (.*)", prose_of(page.read_text()))
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


@pytest.mark.parametrize("page", [*PAGES, ROOT / "CHANGELOG.md"], ids=name_of)
def test_links(page):
    for link in re.findall(r"\]\((?!https?:)([^)]+)\)", prose_of(page.read_text())):
        path, _, anchor = link.partition("#")
        target = page.parent / path if path else page
        assert target.exists(), link
        assert not anchor or anchor in anchors_of(target), link


def test_the_readme_links_every_page():
    readme, *others = PAGES
    assert [page.name for page in others if f"](docs/{page.name})" not in readme.read_text()] == []


def test_the_manual_names_every_flag_and_keyword():
    words = set(re.findall(r"[\w-]+", "".join(page.read_text() for page in PAGES)))
    names = {name.split()[1].partition("=")[0] for name in surface() if " " in name}
    assert names - words == {"-h"}


@pytest.mark.parametrize("name", ["architecture.md", "contributing.md"])
def test_the_files_that_a_page_names_exist(name):
    files = {
        str(path)
        for top in ("tosa_translate", "test", "scripts", "docs")
        for path in (ROOT / top, *(ROOT / top).rglob("*"))
    }
    named = re.findall(r"`([\w/]+(?:\.py|/))`", (ROOT / "docs" / name).read_text())
    missing = [name for name in named if not any(f.endswith(f"/{name.rstrip('/')}") for f in files)]
    assert len(named) > 20
    assert missing == []


def test_the_reference_lists_the_tflite_operators_that_are_read():
    page = (ROOT / "docs/inputs.md").read_text()
    table = page[page.index("### TFLite operators") : page.index("All others are refused")]
    assert set(re.findall(r"`(\w+)`", table)) == set(PLAIN)

"""What was written against an earlier release keeps working. test/frozen has each release's."""

import json
import shutil
import sys

import models
import needs
import numpy as np
import pytest
from manual import run_examples
from surface import surface
from tools import ROOT, run

FROZEN = ROOT / "test/frozen"
TOSA_RUN = sys.executable, "-m", "tosa_translate.run"


def still_accepts(old, new):
    """Whether each call that the old parameters allowed still means the same."""
    kept = [parameter for parameter in new if parameter[0] in {name for name, *_ in old}]
    added = [parameter for parameter in new if parameter not in kept]
    positional = [[p for p in these if p[1].startswith("POSITIONAL")] for these in (old, new)]
    return (
        kept == old
        and positional[1][: len(positional[0])] == positional[0]
        and all(len(p) == 3 or p[1].startswith("VAR") for p in added)
    )


def test_what_counts_as_a_break():
    a, b = ["a", "POSITIONAL_OR_KEYWORD"], ["b", "POSITIONAL_OR_KEYWORD", "0"]
    assert still_accepts([a], [a, b])
    assert not any(still_accepts(*pair) for pair in (([b], [a, b]), ([a, b], [a]), ([], [a])))


@pytest.mark.parametrize("path", sorted(FROZEN.glob("*/surface.json")), ids=lambda p: p.parent.name)
def test_names_parameters_and_flags(path):
    released, now = json.loads(path.read_text()), surface()
    assert not released.keys() - now.keys()
    for name, old in released.items():
        assert still_accepts(old, now[name]) if isinstance(old, list) else now[name] == old, name


@needs.arm
@needs.vela
@pytest.mark.parametrize(
    "path", sorted(FROZEN.glob("*/manual/*.md")), ids=lambda p: f"{p.parts[-3]}/{p.name}"
)
def test_the_examples_of_its_manual(path, tmp_path):
    run_examples(path.read_text(), tmp_path, compare=False)  # messages may change


@pytest.mark.parametrize("path", sorted(FROZEN.glob("*/desc.json")), ids=lambda p: p.parent.name)
def test_its_description_still_runs(path, tmp_path):
    for name in "desc.json", "loop.tosa":
        shutil.copy(path.parent / name, tmp_path)
    for index, array in enumerate(models.RICH_INPUTS):
        np.save(tmp_path / f"in{index}.npy", array)
    run(*TOSA_RUN, "--test_desc", tmp_path / "desc.json")
    assert [np.load(tmp_path / f"out{i}.npy").tolist() for i in (0, 1)] == models.RICH_OUTPUTS


@pytest.mark.parametrize(
    ("model", "scales"),
    [
        ("0.2.0/digits.tosa", "scales.json"),
        ("0.3.0/variable.tosa", "variable.scales.json"),
        pytest.param("0.3.0/digits.tflite", "digits.scales.json", marks=needs.vela),
        pytest.param("0.3.0/state.tflite", "state.scales.json", marks=needs.vela),
    ],
)
def test_its_scales_still_give_the_same_floats(model, scales):
    """The .npz file has the outputs that the release computed, with state carried across."""
    path = FROZEN / model
    done = run(*TOSA_RUN, path, path.with_suffix(".npz"), "--scales", path.with_name(scales))
    verdicts = done.stdout.splitlines()
    assert verdicts
    assert all(b"matches exactly" in verdict for verdict in verdicts)

"""The operator cases of Arm's generator keep their outputs, exactly, on every route through us."""

import json

import needs
import pytest
from tools import ENVS, ROOT, arm_file, run
from torch_mlir import ir

from tosa_translate import translate

CASES = ENVS / "cases"
NAMES = (
    [c["name"] for c in json.loads(p.read_text())] if (p := CASES / "cases.json").exists() else []
)
NEWER_THAN_THE_BINDINGS = (b"tosa.argmin",)

pytestmark = [
    needs.shared,
    needs.arm,
    pytest.mark.filterwarnings("ignore::UserWarning"),
    pytest.mark.parametrize("name", NAMES),
]


def check(model, name, folder):
    needs.assert_recorded_outputs(model, CASES / name / "io.npz", folder, rtol=0, atol=0)


def test_every_route(name, tmp_path):
    theirs = CASES / name / "arm.tosa"
    check(translate(CASES / name / "model.mlir"), name, tmp_path)

    rewritten = translate(theirs)
    check(rewritten, name, tmp_path)
    assert translate(translate(theirs, format="json")) == rewritten

    printed = translate(theirs, format="mlir")
    check(translate(printed), name, tmp_path)
    run(arm_file("tosa-opt"), input=printed)
    if not any(word in printed for word in NEWER_THAN_THE_BINDINGS):
        assert ir.Module.parse(printed, ir.Context()).operation.verify()


def test_flatc_both_ways(name, tmp_path):
    theirs, schema = CASES / name / "arm.tosa", ROOT / "schema/tosa-1.1-draft.fbs"
    run(arm_file("flatc"), "-t", "--raw-binary", "-o", tmp_path, schema, "--", theirs)
    assert translate(tmp_path / "arm.json") == translate(theirs)
    translate(theirs, tmp_path / "ours.json")
    run(arm_file("flatc"), "-b", "-o", tmp_path, arm_file("tosa.fbs"), tmp_path / "ours.json")
    assert translate(tmp_path / "ours.tosa") == translate(theirs)

"""flatc's word on schema/*.fbs and on what we write."""

import json
import runpy

import models
import needs
import numpy as np
import pytest
from tools import ROOT, arm_file, ours, run, run_description

from tosa_translate import translate
from tosa_translate.ir.dtypes import DRAFT, RELEASE, VERSIONS


def fbs(version):
    return ROOT / f"schema/tosa-{version}.fbs"


@pytest.mark.parametrize("version", VERSIONS)
def test_the_files_are_what_the_code_says(version):
    assert fbs(version).read_text() == runpy.run_path(ROOT / "scripts/write_schemas.py")["text"](
        version
    )


@needs.arm
def test_each_schema_conforms():
    arms = arm_file("tosa.fbs")
    for base, later in (arms, fbs(DRAFT)), (fbs(DRAFT), arms), (fbs(RELEASE), fbs(DRAFT)):
        run(arm_file("flatc"), "--conform", base, later)


@needs.arm
@pytest.mark.parametrize("version", VERSIONS)
def test_flatc_reads_our_binary_as_our_json_and_the_other_way(version, tmp_path):
    for name in "m.tosa", "ours.json":
        translate(models.RICH, tmp_path / name, tosa_version=version, keep_locations=True)
    flatc = arm_file("flatc")
    run(flatc, "-t", "--strict-json", "--raw-binary", fbs(version), "--", "m.tosa", cwd=tmp_path)
    theirs, our_text = ((tmp_path / name).read_text() for name in ("m.json", "ours.json"))
    assert json.loads(theirs) == json.loads(our_text)
    run(flatc, "-b", fbs(version), "ours.json", cwd=tmp_path)
    assert translate(tmp_path / "ours.tosa", format="json").decode() == our_text


@needs.arm
@pytest.mark.parametrize("name", ["m.tosa", "m.json"])
def test_the_reference_model_runs_our_description(name, tmp_path):
    (tmp_path / "run").mkdir()
    flags = "-o", name, "--desc", "run/desc.json", "--retain-graph-input-output-names"
    ours(*flags, input=models.RICH.encode(), cwd=tmp_path)
    for index, array in enumerate(models.RICH_INPUTS):
        np.save(tmp_path / f"run/in{index}.npy", array)
    assert run_description(tmp_path / "run/desc.json", "--operator_fbs", fbs(DRAFT)).returncode == 0
    assert [np.load(tmp_path / f"run/out{i}.npy").tolist() for i in (0, 1)] == models.RICH_OUTPUTS

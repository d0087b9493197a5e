"""tosa-run --test_desc, beside Arm's reference model."""

import json
import random
import shutil

import needs
import numpy as np
import pytest
from running import ACCUMULATOR, identity_model, tosa_run
from tools import run_description

from tosa_translate import Builder, translate
from tosa_translate.testgen.cases import Selection, operator_cases
from tosa_translate.testgen.files import write_test

pytestmark = [needs.arm, pytest.mark.filterwarnings("ignore::UserWarning")]


def arrays(folder):
    loaded = {path.name: np.load(path) for path in folder.glob("*.npy")}
    return {name: (array.dtype, array.shape, array.tobytes()) for name, array in loaded.items()}


def status_of_both(folder, *flags):
    """They must also leave the same files."""
    theirs = shutil.copytree(folder, folder.with_name(f"{folder.name}_reference"))
    status = tosa_run("--test_desc", folder / "desc.json", *flags).status
    assert status == run_description(theirs / "desc.json", *flags).returncode, folder.name
    assert arrays(folder) == arrays(theirs), folder.name
    return status


def test_every_type_and_some_faults(tmp_path):
    cases = list(operator_cases(Selection(0, (2, 4), 64, ranks=[3, 4])))
    chosen = [case for case in cases if case.call.kind == "identity" and len(case.call.shape) == 3]
    chosen = [case for case in chosen if not case.fault]
    chosen += random.Random(0).sample([case for case in cases if case.fault], 12)
    assert len(chosen) > 20
    for case in chosen:
        write_test(str(tmp_path), 0, False, case)
        assert status_of_both(tmp_path / case.name) == (2 if case.fault else 0)


@pytest.mark.parametrize(
    ("values", "flags", "status"),
    [
        ([1, 2], [], 0),
        ([[1, 2]], [], 0),
        ([1, 2], ["--initialize_variable_tensor_from_numpy", "1"], 0),
        ([2**31 - 1, 0], [], 1),
    ],
)
def test_variables_and_overflow(values, flags, status, tmp_path):
    (folder := tmp_path / "test").mkdir()
    translate(ACCUMULATOR, folder / "m.tosa", desc=(desc := folder / "desc.json"))
    variables = {"variable_name": ["Variable_0"], "variable_file": ["v.npy"]}
    desc.write_text(json.dumps(json.loads(desc.read_text()) | variables))
    np.save(folder / "in0.npy", np.int32(values))
    np.save(folder / "v.npy", np.int32([100, 200]))
    assert status_of_both(folder, *flags) == status


@pytest.mark.parametrize(
    ("rank", "flags", "status"), [(1, [], 1), (1, ["--tosa_level", "NONE"], 0), (7, [], 2)]
)
def test_past_the_level(rank, flags, status, tmp_path):
    (folder := tmp_path / "test").mkdir()
    b = Builder()
    graph = b.build(b.concat([b.input("i8", (1,) * rank)] * 65, 0))
    translate(graph, folder / "m.tosa", desc=folder / "desc.json")
    np.save(folder / "in0.npy", np.ones((1,) * rank, np.int8))
    assert status_of_both(folder, *flags) == status


@pytest.mark.parametrize("dtype", ["bs32_fp4e2m1", "bs32_fp6e2m3"])
def test_packed_and_block_scaled_files(dtype, tmp_path):
    (folder := tmp_path / "test").mkdir()
    translate(identity_model(dtype, (2, 32)), folder / "m.tosa", desc=folder / "desc.json")
    width = 24 if "fp6" in dtype else 16
    np.save(folder / "in0.npy", np.arange(2 * width, dtype=np.uint8).reshape(2, width))
    with open(folder / "in0_scale.npy", "wb") as file:
        header = {"descr": "<V1", "fortran_order": False, "shape": (2, 1)}
        np.lib.format.write_array_header_1_0(file, header)
        file.write(bytes([127, 130]))
    assert status_of_both(folder) == 0

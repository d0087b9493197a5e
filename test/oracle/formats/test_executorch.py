"""ExecuTorch's own files, and ExecuTorch itself with our serializer in place of Arm's."""

import needs
import numpy as np
import pytest
from tools import EXECUTORCH_PYTHON, ROOT, SHARED, ours, reference_outputs, run

from tosa_translate import TranslationError, load
from tosa_translate.views.diff import differences

pytestmark = needs.arm


@pytest.fixture(scope="module")
def lowered(tmp_path_factory):
    folder = tmp_path_factory.mktemp("executorch")
    run(EXECUTORCH_PYTHON, ROOT / "test/support/lower_with_executorch.py", cwd=folder)
    return folder / "arm.tosa", folder / "ours.tosa"


@needs.executorch
def test_our_serializer_gives_the_outputs_of_arms(lowered):
    by_arm, by_us = lowered
    assert by_arm.read_bytes() != by_us.read_bytes()
    image = np.random.default_rng(0).integers(-128, 128, (1, 3, 8, 8), np.int8)
    (expected,), (found,) = (reference_outputs(path, [image]) for path in lowered)
    assert found.tolist() == expected.tolist()
    assert len(np.unique(found)) > 5
    assert differences(load(by_arm), load(by_us)) == []


@needs.executorch
def test_an_error_names_the_line_and_the_module(lowered):
    note = r"from \S*lower_with_executorch.py:\d+, module depthwise \(Conv2d\)"
    with pytest.raises(TranslationError, match=note):
        load(lowered[0], profiles=["PRO-FP"])


@needs.shared
@pytest.mark.parametrize("case", needs.shared_cases("executorch"), ids=lambda case: case["file"])
def test_public_files(case, tmp_path):
    done = ours(SHARED / "executorch" / case["file"], "-o", tmp_path / "out.tosa")
    assert not done.stderr
    model = (tmp_path / "out.tosa").read_bytes()
    needs.assert_recorded_outputs(model, SHARED / "executorch" / case["io"], tmp_path)

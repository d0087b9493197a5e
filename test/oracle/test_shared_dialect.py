"""The public graphs and operator tests of every LLVM era."""

import re
import zipfile

import needs
import pytest
from tools import SHARED

from tosa_translate import TranslationError, translate

pytestmark = [needs.shared, pytest.mark.filterwarnings("ignore::UserWarning")]

GRAPHS = SHARED / "dialect/graphs"
REFUSALS = {
    "cond_if_inputs": "generic",
    "runtime_padding": "padding",
    "runtime_perms": "permutation",
}


@needs.arm
@pytest.mark.parametrize(
    "case", needs.shared_cases("dialect/graphs"), ids=lambda case: case["file"]
)
def test_graph(case, tmp_path):
    path = GRAPHS / case["file"]
    if case["expect"] == "ok":
        needs.assert_recorded_outputs(translate(path), GRAPHS / case["io"], tmp_path)
    else:
        with pytest.raises(TranslationError, match=REFUSALS[path.name.split(".")[0]]):
            translate(path)

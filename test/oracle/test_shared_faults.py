"""The public samples of faults that release 0.1.0 had."""

import needs
import pytest
from tools import SHARED, ours

from tosa_translate import TranslationError, translate

pytestmark = [needs.shared, needs.arm]

FAULTS = SHARED / "faults"


@pytest.mark.parametrize("case", needs.shared_cases("faults"), ids=lambda case: case["file"])
def test_case(case, tmp_path):
    """Where a warning would do, we give the right numbers."""
    needs.assert_case(FAULTS, case, tmp_path)


@pytest.mark.parametrize(
    ("bytecode", "text"),
    [("sparse", "sparse"), ("affine_set", "affine_set"), ("slash", "distinct")],
)
def test_bytecode_gives_the_same_file(bytecode, text):
    assert translate(FAULTS / f"{bytecode}.mlirbc") == translate(FAULTS / f"{text}.mlir")


def test_an_encoding_must_be_dismissed():
    with pytest.raises(TranslationError, match="--ignore-attribute encoding"):
        translate(FAULTS / "encoding.mlir")
    ignored = translate(FAULTS / "encoding.mlir", ignore_attributes=["encoding"])
    assert ignored == translate(FAULTS / "distinct.mlir")


def test_a_flag_that_contradicts_its_type(tmp_path):
    done = ours(FAULTS / "rescale_flag.mlir", "-o", tmp_path / "m.tosa")
    assert b"warning: tosa.rescale: input_unsigned is false, but the type is ui8" in done.stderr

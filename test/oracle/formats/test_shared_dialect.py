"""The public graphs and operator tests of every LLVM era."""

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


# Each is a fault of the upstream test itself, which only checks syntax.
TRUE_REASONS = (
    "TOSA has no type index",
    "arithmetic_right_shift: TOSA does not have it for input1 f32",
    "assert_equal_shape: the shapes must be equal",
    "concat_shape: there must be an input, and none may be empty",
    "conv2d: output is i32, and must be i8, to go with bias",
    "fully_connected: the input has 19 columns, and the weight 28",
    "matmul_t: TOSA does not have it for A fp8e4m3, B fp8e5m2, output f16",
    "mul: TOSA does not have it for input1 i16, output i16",
    "mul: the shift must be 0, and is 1",
    "pad: its padding is not a constant",
    "slice: size must be 1 or more; it has 0",
    "slice: start must not be negative",
    "table: table is i16, and must be i32",
)


def outcome(content):
    try:
        return translate(content)
    except TranslationError as error:
        return tuple(d.message for d in error.diagnostics if d.severity == "error")


@pytest.mark.parametrize(
    "era", sorted((SHARED / "dialect/eras").glob("*.zip")), ids=lambda p: p.stem
)
def test_upstream_operator_tests(era):
    """Default text, generic text and bytecode give the same bytes, or the same true refusal."""
    with zipfile.ZipFile(era) as archive:
        stems = [n.removesuffix(".mlirbc") for n in archive.namelist() if n.endswith(".mlirbc")]
        assert stems
        for stem in stems:
            forms = (
                archive.read(stem + suffix) for suffix in (".mlir", ".generic.mlir", ".mlirbc")
            )
            first, *others = map(outcome, forms)
            assert others == [first, first], stem
            for message in first if isinstance(first, tuple) else ():
                assert any(reason in message for reason in TRUE_REASONS), stem

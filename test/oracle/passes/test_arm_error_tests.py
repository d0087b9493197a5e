"""Validation against a sample of Arm's generated tests. scripts/error_conditions.py runs more."""

import runpy

import needs
import pytest
from tools import ARM, ROOT

pytestmark = needs.arm

INVALID = [
    "add", "argmax", "clamp", "cond_if", "fft2d", "gather", "matmul", "negate", "pad", "rescale",
    "slice", "transpose",
]  # fmt: skip
VALID = ["add", "clamp", "cond_if", "const_shape", "gather", "matmul", "negate"]


@pytest.fixture
def results(tmp_path):
    script = runpy.run_path(str(ROOT / "scripts/error_conditions.py"))
    generator = script["Generator"](ARM, per_condition=2)
    return lambda ops, kind: list(map(script["examine"], generator.tests(ops, kind, tmp_path)))


def test_invalid_tests_are_refused_by_the_rule_under_test(results):
    invalid = results(INVALID, "negative")
    assert [str(result) for result in invalid if not result.errors] == []
    conditions = {result.condition for result in invalid}
    assert len(conditions) >= 40
    # Some tests break a second rule too, which may be the one that is reported.
    assert {result.condition for result in invalid if result.is_named} == conditions


def test_valid_tests_are_accepted(results):
    valid = results(VALID, "positive")
    assert {result.operator for result in valid} == set(VALID)
    assert [str(result) for result in valid if result.errors] == []

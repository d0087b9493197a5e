"""A short seeded run of the fuzzer. docs/contributing.md says how to make a long one."""

import fuzzing
import pytest


@pytest.mark.parametrize("kind", ["text", "bytecode", "tosa", "json", "tflite"])
def test_mutants_are_translated_or_refused(kind):
    translated, faults = fuzzing.fuzz(kind, count=600)
    assert faults == []
    assert 0 < translated < 600

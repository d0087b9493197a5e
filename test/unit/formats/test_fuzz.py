"""A short seeded run of the fuzzer. docs/contributing.md says how to make a long one."""

import fuzzing
import pytest

COUNTS = dict.fromkeys(["text", "bytecode", "tosa", "json", "tflite", "onnx", "sizes"], 600)
COUNTS |= dict.fromkeys(["arrays", "tables", "images", "descriptions", "values"], 150)
"""The other kinds need Vela or PyTorch, and run among the tests of those."""


@pytest.mark.parametrize("kind", COUNTS)
def test_mutants_are_accepted_or_refused(kind):
    accepted, faults = fuzzing.fuzz(kind, COUNTS[kind])
    assert faults == []
    assert 0 < accepted < COUNTS[kind]

"""For an Ethos-U, variables become inputs and outputs, which the scales file pairs."""

import json
from pathlib import Path

import numpy as np
import pytest
from running import ACCUMULATOR, tosa_run
from tools import ours

from tosa_translate import Builder, Runner, load, run, translate

SAMPLES = np.array([[1, 2], [-10, 20], [100, -200], [7, 7]], np.int32)


@pytest.fixture(autouse=True)
def _in_an_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def two_variables(b, x):
    b.variable("last", np.array([3, 4], np.int32))
    b.variable("before", np.array([5, 5], np.int32))
    last, before = b.variable_read("last"), b.variable_read("before")
    b.variable_write("before", last)
    b.variable_write("last", x)
    return b.sub(x, before)


def read_after_write(b, x):
    b.variable("sum", np.array([1, 2], np.int32))
    b.variable_write("sum", b.add(b.variable_read("sum"), x))
    return b.mul(b.variable_read("sum"), 2)


def never_written(b, x):
    b.variable("offset", np.array([1, 2], np.int32))
    return b.add(b.variable_read("offset"), x)


def flag(b, x):
    b.variable("was_positive", np.array([True, False]))
    result = b.select(b.variable_read("was_positive"), x, b.negate(x))
    b.variable_write("was_positive", b.greater(x, 0))
    return result


def written_in_a_branch(b, x):
    def remember(x):
        b.variable_write("kept", x)
        return x

    b.variable("kept", np.array([9, 9], np.int32))
    b.cond_if(b.greater(b.reduce_sum(x, 0), 5), remember, b.abs, [x])
    return b.variable_read("kept")


def written_in_a_loop(b, x):
    def step(i, x):
        b.variable_write("sum", b.add(b.variable_read("sum"), x))
        return b.add(i, 1), x

    b.variable("sum", np.array([0, 1], np.int32))
    b.while_loop(lambda i, x: b.greater(3, i), step, [b.const(0, "i32"), x])
    return b.variable_read("sum")


@pytest.mark.parametrize("consumer", ["ethos-u55", "ethos-u85"])
@pytest.mark.parametrize(
    "make",
    [two_variables, read_after_write, never_written, flag, written_in_a_branch, written_in_a_loop],
)
def test_the_file_and_its_scales_compute_what_the_variables_did(make, consumer):
    b = Builder()
    graph = b.build(make(b, b.input("i32", (2,))))
    translate(graph, "m.tosa", consumer=consumer, scales="scales.json")
    written = load("m.tosa")
    assert not written.variables
    assert len(written.inputs) == len(written.outputs) == 1 + len(graph.variables)
    expected = run(graph, SAMPLES)
    np.testing.assert_equal(run("m.tosa", SAMPLES, scales="scales.json"), expected)
    np.testing.assert_equal(run(graph, SAMPLES, scales="scales.json"), expected)
    np.testing.assert_equal(Runner(graph, consumer=consumer).run(SAMPLES), expected)


def test_the_pairs_follow_the_models_own_inputs_and_outputs():
    b = Builder()
    graph = b.build(two_variables(b, b.input("i32", (2,))))
    translate(graph, "m.tosa", consumer="ethos-u55", scales="scales.json")
    assert json.loads(Path("scales.json").read_text())["state"] == [
        {"name": "last", "input": 1, "output": 1, "initial": [3, 4]},
        {"name": "before", "input": 2, "output": 2, "initial": 5},
    ]


def test_without_a_scales_file_the_pairs_are_printed():
    Path("m.mlir").write_text(ACCUMULATOR)
    done = ours("m.mlir", "--consumer", "ethos-u85", "-o", "m.tosa")
    assert b"output 1 to input 1: the variable 'sum', at first 1" in done.stderr


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"input": 0}, "is not among the last inputs and outputs"),
        ({"initial": [1, 2, 3]}, "one integer, or a list of 2, that fit i32"),
        ({"initial": 1 << 31}, "one integer, or a list of 2, that fit i32"),
        ({"initial": 0.5}, "one integer, or a list of 2, that fit i32"),
    ],
)
def test_a_state_that_does_not_fit(change, message):
    translate(ACCUMULATOR, "m.tosa", consumer="ethos-u55", scales="scales.json")
    fields = json.loads(Path("scales.json").read_text())
    fields["state"][0] |= change
    Path("scales.json").write_text(json.dumps(fields))
    status, _, errors = tosa_run("m.tosa", "--random", "--scales", "scales.json")
    assert status == 2
    assert errors.startswith("scales.json: error: ")
    assert message in errors

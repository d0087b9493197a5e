"""The interpreter against Arm's reference model, and against recorded outputs.

scripts/check_interpreter.py does the same for all of tosa-testgen's tests.
"""

import json
import random

import judge
import needs
import numpy as np
import pytest
from tools import ENVS, SHARED

from tosa_translate import Builder, load
from tosa_translate.cli import arguments
from tosa_translate.cli.command import options_from
from tosa_translate.interpreter import Interpreter, array_dtype, join_scales, split_scales
from tosa_translate.interpreter.kernel import KERNELS
from tosa_translate.ir.dtypes import SCALE
from tosa_translate.options import Options
from tosa_translate.passes.finalize.naming import name_everything
from tosa_translate.testgen.cases import Selection, operator_cases
from tosa_translate.testgen.graphs import graph_cases

pytestmark = [needs.arm, pytest.mark.filterwarnings("ignore::UserWarning")]

SEED = 11
AGREED = judge.IDENTICAL, judge.CLOSE


def disagreements(cases):
    verdicts = {}
    for case in cases:
        graph, arrays = case.make(SEED)
        name_everything(graph)
        verdicts[case.name] = judge.verdict(graph, arrays)
    assert len(verdicts) >= 20
    return {name: verdict for name, verdict in verdicts.items() if verdict not in AGREED}


def test_each_variant_of_each_operator():
    groups, chance = {}, random.Random(SEED)
    for case in operator_cases(Selection(SEED, (1, 8), 512, negative=False)):
        groups.setdefault((case.call.kind, case.call.variant), []).append(case)
    cases = (chance.choice(group) for (kind, _), group in groups.items() if kind != "custom")
    assert not disagreements(cases)


def test_random_graphs():
    assert not disagreements(graph_cases(20, None))


@pytest.mark.parametrize("kind", ["tanh", "conv2d"])
def test_the_judge_notices_a_small_error(kind, monkeypatch):
    right, b = KERNELS[kind], Builder()
    monkeypatch.setitem(
        KERNELS, kind, lambda call: lambda *xs: right(call)(*xs) * np.float32(1.0001)
    )
    x = np.float32([[[[0.5, 0.25]]]])
    graph = b.build(b.tanh(b.conv2d(b.input("f32", x.shape), x)))
    name_everything(graph)
    assert judge.verdict(graph, [x]).startswith(f"{kind} gives")


def operands(graph, arrays):
    """From the arrays of an .npz, in which a block-scaled tensor is two."""
    arrays = iter(arrays)
    for tensor in graph.inputs:
        values = next(arrays).astype(array_dtype(tensor.dtype.element))
        is_scaled = tensor.dtype.category == "scaled"
        yield join_scales(values, next(arrays).astype(array_dtype(SCALE))) if is_scaled else values


@needs.shared
@pytest.mark.skipif(not (ENVS / "cases").exists(), reason="scripts/test makes Arm's cases")
def test_the_cases_of_arms_generator():
    """Where the outputs are the recorded ones, the model need not run again."""
    runner, verdicts = needs.shared_runner(), {}
    for case in json.loads((ENVS / "cases/cases.json").read_text()):
        folder = ENVS / "cases" / case["name"]
        graph, (inputs, expected) = load(folder / "arm.tosa"), runner.load_io(folder / "io.npz")
        inputs = list(operands(graph, inputs))
        outputs = Interpreter(graph).run(inputs)
        parts = [p for x in outputs for p in (split_scales(x) if x.dtype.names else [x])]
        if runner.mismatch(parts, expected):
            verdicts[case["name"]] = judge.verdict(graph, inputs)
    assert not {name: verdict for name, verdict in verdicts.items() if verdict not in AGREED}


def recorded_cases():
    """The file, the flags, its inputs and outputs, and the tolerances."""
    for case in needs.shared_cases("models"):
        if case["expect"] == "ok" and "custom" not in case["name"]:
            flags = [f"--{need}" for need in case["needs"] if need.startswith(("narrow", "expand"))]
            flags += [f"--function={case['function']}"] * bool(case["function"])
            io, tolerances = f"{case['name']}.io.npz", (case["rtol"], case["atol"])
            yield "models", case["files"][-1], flags, io, tolerances
    folders = "reports faults executorch onnx format/old dialect/graphs consumers/models"
    for folder in [*folders.split(), "consumers/vulkan"]:
        cases = [c for c in needs.shared_cases(folder) if c.get("expect", "ok") == "ok" and c["io"]]
        for case in {case["io"]: case for case in cases}.values():  # one spelling of each graph
            yield folder, case["file"], case.get("flags", []), case["io"], (1e-4, 1e-5)


@needs.shared
@pytest.mark.parametrize("case", list(recorded_cases()), ids=lambda case: "/".join(case[:2]))
def test_recorded_outputs(case):
    folder, file, flags, io, tolerances = case
    options = options_from(arguments.parse([file, "--check", *flags]))._asdict().items()
    keywords = {name: value for name, value in options if value != Options._field_defaults[name]}
    graph, runner = load(SHARED / folder / file, **keywords), needs.shared_runner()
    inputs, expected = runner.load_io(SHARED / folder / io)
    outputs = Interpreter(graph).run(list(operands(graph, inputs)))
    assert runner.mismatch(outputs, expected, *tolerances) is None

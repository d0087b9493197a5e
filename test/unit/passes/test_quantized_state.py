"""--state, and float variables: what a run leaves must suit the next one as it is."""

import json
from pathlib import Path

import numpy as np
import pytest
from float_graphs import decibels
from quantizing import quantize
from running import floats, tosa_run
from stateful_models import MODELS, fed_back, state_flags, with_a_variable

from tosa_translate import Runner, TranslationError, load, save, translate

SAMPLES, OTHERS = floats(64, 1, 1, 8), floats(40, 1, 1, 8, seed=1)
MODES = [("int8", 22), ("int16", 35), ("auto", 20)]


@pytest.fixture(autouse=True)
def in_a_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.mark.parametrize(("mode", "least"), MODES)
@pytest.mark.parametrize("name", MODELS)
def test_declared_state(name, mode, least):
    graph, pairs = MODELS[name]()
    result = quantize(graph, [SAMPLES], mode, "--integer-io", *state_flags(pairs))
    scales = json.loads(Path("q.json").read_text())
    positions = [(graph.inputs[e["input"]], graph.outputs[e["output"]]) for e in scales["state"]]
    assert {source.name: target.name for source, target in positions} == pairs
    for entry in scales["state"]:
        source, target = scales["inputs"][entry["input"]], scales["outputs"][entry["output"]]
        assert source["scale"] == target["scale"]
        assert source["zero_point"] == target["zero_point"] == entry["initial"]
    expected = fed_back(Runner(graph).run, graph, pairs, OTHERS)
    by_hand = fed_back(Runner("q.tosa", scales="q.json").run, graph, pairs, OTHERS)
    assert decibels(expected, by_hand) > least
    np.testing.assert_array_equal(result.run(OTHERS)[0], by_hand)


def test_samples_may_hold_the_state_and_it_is_ignored():
    graph, pairs = MODELS["recurrent"]()
    sources = [SAMPLES], [SAMPLES, np.zeros((64, 1, 1, 16))], {"x": SAMPLES}, iter(SAMPLES)
    files = {translate(graph, quantize="int8", calibration=each, state=pairs) for each in sources}
    assert len(files) == 1


def test_tosa_run_compares_over_a_sequence():
    graph, pairs = MODELS["cache"]()
    quantize(graph, [SAMPLES], "int16", "--integer-io", *state_flags(pairs))
    np.save("others", OTHERS)
    arguments = "q.tosa", "others.npy", "--scales", "q.json", "--against", "m.mlir"
    assert [tosa_run(*arguments, "--atol", atol).status for atol in (0.2, 1e-6)] == [0, 1]


@pytest.mark.parametrize("samples", [[SAMPLES], [SAMPLES, np.zeros((64, 1, 1, 16))]])
def test_without_the_flag_the_error_names_it(samples):
    result = quantize(MODELS["recurrent"]()[0], samples, "auto")
    assert result.status == 1
    assert "--state INPUT=OUTPUT" in result.text


@pytest.mark.parametrize(
    ("pairs", "message"),
    [
        ({"c": "next_keys"}, "no input is called 'c'"),
        ({"keys": "c"}, "no output is called 'c'"),
        ({"x": "next_keys"}, "x=next_keys pairs a tensor<1x1x8xf32> with a tensor<1x6x8xf32>"),
        ({"keys": 1, "values": "out1"}, "values=next_keys overlaps another pair"),
        (["keys"], "state maps inputs to outputs"),
    ],
)
def test_bad_pairs(pairs, message):
    with pytest.raises(TranslationError, match=message):
        load(MODELS["cache"]()[0], state=pairs)


def test_a_pair_with_unlike_scales():
    graph, pairs = MODELS["recurrent"]()
    samples = [SAMPLES, floats(64, 1, 1, 16) * 9]
    save(load(graph, quantize="int8", calibration=samples), "float_ends.tosa")
    with pytest.raises(TranslationError, match="h=next_h have unlike scales"):
        load("float_ends.tosa", integer_io=True, state=pairs)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"input": 7}, "is not the position of one"),
        ({"output": 0}, "pairs a tensor<1x1x16xi8> with a tensor<1x1x4xi8>"),
        ({"initial": 300}, '"initial"'),
    ],
)
def test_a_scales_file_with_a_bad_pair(change, message):
    graph, pairs = MODELS["recurrent"]()
    quantize(graph, [SAMPLES], "int8", "--integer-io", *state_flags(pairs))
    scales = json.loads(Path("q.json").read_text())
    scales["state"][0] |= change
    Path("q.json").write_text(json.dumps(scales))
    with pytest.raises(TranslationError, match=message):
        Runner("q.tosa", scales="q.json")


@pytest.mark.parametrize("consumer", [(), ("--integer-io", "--consumer", "ethos-u55")])
@pytest.mark.parametrize(("mode", "least"), MODES)
def test_a_float_variable(mode, least, consumer):
    """Its initial value counts: the first output is as good as the others."""
    result = quantize(graph := with_a_variable(), [SAMPLES], mode, *consumer)
    assert all(variable.dtype.is_integer for variable in result.graph.variables.values())
    assert len(result.graph.variables) == (not consumer)
    assert min(result.snr(graph, OTHERS), result.snr(graph, OTHERS[:1])) > least

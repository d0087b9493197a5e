"""Each operator and type against TFLite's reference kernels, on random files."""

import os

import needs
import npu
import pytest
from tflite_operators import GENERATORS, I16, QUANTIZED, case, fault, our_outputs, signless
from tools import reference_outputs

from tosa_translate import translate
from tosa_translate.importers.tflite.function_table import PLAIN

CASES = int(os.environ.get("TOSA_TRANSLATE_TFLITE_CASES", "6"))

pytestmark = [needs.tflite_micro, pytest.mark.filterwarnings("ignore::UserWarning")]


def in_the_reference_model(file, samples):
    return [reference_outputs(file, signless(sample)) for sample in samples]


def optimized(file, samples):
    return our_outputs(translate(file, optimize=True), samples)


@pytest.mark.parametrize(("name", "type"), GENERATORS)
def test_random_files(name, type):
    faults = {seed: fault(case(name, type, seed)) for seed in range(CASES)}
    faults["optimized"] = fault(case(name, type, CASES), optimized)
    assert {seed: found for seed, found in faults.items() if found} == {}


def test_an_lstm_s_cell_is_clipped_where_it_saturates():
    """To -32767, although its clip lies further out."""
    assert fault(case("UNIDIRECTIONAL_SEQUENCE_LSTM", I16, 39)) is None


@needs.arm
@pytest.mark.parametrize(("name", "type"), GENERATORS)
def test_in_the_reference_model(name, type):
    """It starts anew for each sample, so only the first tells of a layer with state."""
    drawn = case(name, type, 0)
    assert fault(drawn._replace(samples=drawn.samples[:1]), in_the_reference_model) is None


def test_every_operator_is_drawn_or_has_a_model():
    in_models = {"IF", "WHILE", "STABLEHLO_COMPOSITE", "DENSIFY", "CALL_ONCE", "VAR_HANDLE"}
    in_models |= {"READ_VARIABLE", "ASSIGN_VARIABLE"}
    assert set(PLAIN) - {name for name, _ in GENERATORS} == in_models


_NEEDS_BOOLS_OR_GATHERS = "it has no bool tensors", "tosa.gather", "tosa.scatter"


@needs.vela
@pytest.mark.parametrize(("name", "type"), [key for key in GENERATORS if key[1] in QUANTIZED])
def test_on_an_npu(name, type):
    drawn = case(name, type, 0)
    samples = list(map(signless, drawn.samples))
    expected = our_outputs(translate(drawn.model), drawn.samples)
    u55, u85 = (
        npu.outcome(drawn.model, each, samples, expected, optimize=True)
        for each in ("ethos-u55", "ethos-u85")
    )
    if name == "DEQUANTIZE" or (name, type) == ("SQRT", I16):
        assert "an NPU has no floats" in u55 and "an NPU has no floats" in u85
    else:
        assert u85 == npu.RIGHT
        assert u55 == npu.RIGHT or any(reason in u55 for reason in _NEEDS_BOOLS_OR_GATHERS)

"""Each operator and type against TFLite's reference kernels, on random files."""

import os

import needs
import npu
import numpy as np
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


@needs.vela
@pytest.mark.parametrize(("name", "type"), [key for key in GENERATORS if key[1] in QUANTIZED])
def test_on_an_npu(name, type):
    drawn = case(name, type, 0)
    samples = list(map(signless, drawn.samples))
    expected = our_outputs(translate(drawn.model), drawn.samples)
    if name == "DEQUANTIZE":  # which is left to the application
        expected = [[x ^ np.int8(-128 * (type == "uint8")) for x in each] for each in samples]
    u55, u85 = (
        npu.outcome(drawn.model, each, samples, expected) for each in ("ethos-u55", "ethos-u85")
    )
    if (name, type) == ("SQRT", I16):  # the kernel computes in floats, so it needs samples
        assert "has no scale" in u55 and "has no scale" in u85
    else:
        assert u85 == npu.RIGHT
        assert u55 == npu.RIGHT or "tosa.gather" in u55 or "tosa.scatter" in u55

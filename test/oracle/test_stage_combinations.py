"""Random graphs go through every combination of the stages that rewrite.

The reference model judges each file. An exact stage keeps the plain translation's outputs, and
quantizing stays near them. A stage may refuse a graph only for one of `reasons_to_refuse`.

TOSA_TRANSLATE_COMBINATIONS=N tries N graphs of each kind, each in every combination.
"""

import itertools
import math
import os
import random
import sys

import comparing
import judge
import needs
import npu
import numpy as np
import pytest
import stage_graphs

from tosa_translate import TranslationError, load, translate
from tosa_translate.ir.graph import copy_graph
from tosa_translate.passes.quantize.partition import partition
from tosa_translate.support.diagnostics import Refusal
from tosa_translate.targets import CONSUMERS, is_npu

pytestmark = [needs.arm, pytest.mark.filterwarnings("ignore")]

STAGES = "legalize", "cut", "optimize", "consumer", "quantize"
COMBINATIONS = [c for n in range(len(STAGES)) for c in itertools.combinations(STAGES, n + 1)]
COUNT = int(os.environ.get("TOSA_TRANSLATE_COMBINATIONS", "0"))

FLOAT_TOLERANCE = 0.01  # folding may round a function of a constant otherwise than the model does
LEAST_DECIBELS = 6  # of signal over error, after quantizing


def every_value(graph, inputs):
    """By name, for the inputs and the results of the outermost block."""
    graph = copy_graph(graph)
    results = [t for op in graph.operators for t in op.outputs if not t.is_constant]
    graph.main.outputs = list(dict.fromkeys(results + graph.outputs))
    arrays = inputs + comparing.outputs(translate(graph), inputs)
    return {t.name: array for t, array in zip(graph.inputs + graph.outputs, arrays, strict=True)}


def options_for(stages, graph, chance):
    options = {}
    if "legalize" in stages:
        options |= {"legalize": True, "tosa_version": chance.choice([None, "1.0"])}
    if "cut" in stages:
        results = [t for op in graph.operators for t in op.outputs if not t.is_constant]
        names = [tensor.name for tensor in results if tensor.dtype != "i48"]
        for side in (
            chance.choice([["outputs"], ["inputs"], ["inputs", "outputs"]]) if names else ()
        ):
            options[side] = sorted({*chance.choices(names, k=2)})
    if "optimize" in stages:
        options["optimize"] = True
    if "consumer" in stages:
        options["consumer"] = chance.choice(CONSUMERS)
    if "quantize" in stages:
        options["quantize"] = chance.choice(["int8", "int16", "auto"])
    elif is_npu(options.get("consumer")) and any(t.dtype.floating for t in graph.main.tensors()):
        options["quantize"] = "auto"  # as it would be anyway, but with samples
    return options


def decibels(got, wanted):
    got, wanted = got.astype(float), wanted.astype(float)
    return 10 * np.log10((np.square(wanted).sum() + 1e-2) / (np.square(got - wanted).sum() + 1e-9))


def names_and_shapes(graph):
    return [(tensor.name, tensor.shape) for tensor in graph.inputs + graph.outputs]


def real(arrays, tensors, graph):
    scales = [graph.quantization.get(tensor) for tensor in tensors]
    pairs = zip(arrays, scales, strict=True)
    return [q.scale * (array.astype(float) - q.zero_point) if q else array for array, q in pairs]


def stored(arrays, tensors, graph):
    """As the graph takes them, which may be as integers."""
    for array, tensor in zip(arrays, tensors, strict=True):
        if array.dtype.kind == "i" or not (q := graph.quantization.get(tensor)):
            yield array
        else:
            steps = np.rint(np.nan_to_num(array.astype(float)) / q.scale) + q.zero_point
            yield steps.clip(*tensor.dtype.range).astype(tensor.dtype.numpy)


def reasons_to_refuse(graph, inputs, options):
    """Parts of the messages for which this graph and these inputs give cause."""
    reasons = []
    if options.get("consumer") not in (None, "reference-model"):
        reasons.append(f"{options['consumer']} does not take")
    if "quantize" in options and any(op.regions for op in graph.operators):
        reasons.append("it has floats in regions that cannot be inlined")
    if "quantize" in options and any(np.ptp(array.astype(float)) == 0 for array in inputs):
        reasons.append("so the samples show nothing of the ranges of real values")
    exponents = [op.inputs[1] for op in graph.walk() if op.kind == "pow"]
    are_whole = [t.numpy() % 1 == 0 for t in exponents if t.is_constant]
    if "quantize" in options and any(each.any() and not each.all() for each in are_whole):
        reasons.append("it holds NaN")  # for the sign of a negative base's fractional power
    return reasons


def fault(graph, values, options, is_network):
    """What is wrong with the graph that these options give, or None."""
    cut = load(graph, inputs=options.get("inputs"), outputs=options.get("outputs"))
    inputs = [values[tensor.name] for tensor in cut.inputs]
    wanted = [values[name] for name in options.get("outputs") or [t.name for t in graph.outputs]]
    if "quantize" in options:
        samples = {tensor.name: values[tensor.name] for tensor in cut.inputs}
        options = options | {"calibration": samples, "min_snr": -math.inf}
    try:
        result = load(graph, **options)
    except TranslationError as error:
        errors = [each.message for each in error.diagnostics if each.severity == "error"]
        reasons = reasons_to_refuse(cut, inputs, options)
        is_expected = all(any(reason in message for reason in reasons) for message in errors)
        return None if is_expected else str(error)
    if names_and_shapes(result) != names_and_shapes(cut):
        return "the inputs or outputs have changed"
    inputs, wanted = npu.as_held(result, "input", inputs), npu.as_held(result, "output", wanted)
    got = judge.reference(result, list(stored(inputs, result.inputs, result)))
    if "quantize" not in options:
        return comparing.difference(got, wanted, FLOAT_TOLERANCE)
    worst = min(map(decibels, real(got, result.outputs, result), wanted))
    return f"it is off by {worst:.1f} dB" if is_network and worst < LEAST_DECIBELS else None


@pytest.mark.parametrize("seed", range(COUNT or 4))
@pytest.mark.parametrize("make", stage_graphs.KINDS)
def test_stages_keep_the_numbers(make, seed):
    graph, inputs = make(seed)
    values, chance, faults = (
        every_value(graph, inputs),
        random.Random(f"{make.__name__} {seed}"),
        [],
    )
    for stages in COMBINATIONS if COUNT else COMBINATIONS[seed::4]:
        options = options_for(stages, graph, chance)
        print(options)  # pytest shows it with a traceback
        if found := fault(graph, values, options, make is stage_graphs.network):
            faults.append(f"{options}: {found}")
    assert not faults


def test_an_unexplained_refusal_is_a_fault(monkeypatch):
    def refuse(op):
        raise Refusal("it is broken")

    monkeypatch.setattr(sys.modules[partition.__module__], "_check_values", refuse)
    graph, inputs = stage_graphs.network(0)
    found = fault(graph, every_value(graph, inputs), {"quantize": "int8"}, is_network=False)
    assert "it is broken" in found
